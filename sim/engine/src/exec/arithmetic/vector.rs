//! The common arithmetic instructions as loops over all 32 lanes.
//!
//! The host and the GPU agree on floats except for NaNs and flushing to zero. A loop that meets either declines,
//! and the instruction goes through the reference semantics.

use super::formulas::{
    HALF_INFINITY, exp2, fma_down, from_half, or_decline, permute, quotient, rounded_up, signed_quotient, to_half,
};
use super::op::{Form, Loop, Rows, VectorOp, Warp};
use super::select::{EQUAL, GREATER, LESS, UNORDERED, VectorLoop};
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use crate::simd::{Vector, has_avx2};
use gpusim_ir::semantics::alu::lookup;
use gpusim_ir::{Combine, vectorized};

/// A value in each lane, held in one row or two.
trait Lane: Copy + Default {
    const WORDS: usize;
    fn from_words(low: u32, high: u32) -> Self;
    fn words(self) -> [u32; 2];
    const IS_FLOAT: bool;
    #[inline(always)]
    fn is_nan(self) -> bool {
        false
    }
}

macro_rules! lane {
    ($ty:ty, $words:literal, |$bits:ident| $from:expr, |$value:ident| $to:expr $(, $is_nan:expr)?) => {
        impl Lane for $ty {
            const WORDS: usize = $words;
            const IS_FLOAT: bool = false $(|| { _ = $is_nan; true })?;

            #[inline(always)]
            fn from_words(low: u32, high: u32) -> Self {
                let $bits = u64::from(high) << 32 | u64::from(low);
                $from
            }

            #[inline(always)]
            fn words(self) -> [u32; 2] {
                let $value = self;
                let bits: u64 = $to;
                [bits as u32, (bits >> 32) as u32]
            }

            $(#[inline(always)]
            fn is_nan(self) -> bool {
                $is_nan(self)
            })?
        }
    };
}

lane!(u32, 1, |bits| bits as u32, |value| value.into());
lane!(i32, 1, |bits| bits as i32, |value| value as u64);
lane!(u64, 2, |bits| bits, |value| value);
lane!(i64, 2, |bits| bits as i64, |value| value as u64);
lane!(f32, 1, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into(), f32::is_nan);
lane!(f64, 2, |bits| f64::from_bits(bits), |value| value.to_bits(), f64::is_nan);

/// Subnormal, or the smallest normal number, to which a subnormal one may have rounded.
#[inline(always)]
fn is_tiny(bits: u32) -> bool {
    (bits & 0x7fff_ffff).wrapping_sub(1) < 0x0080_0000
}

/// The lanes in which a sum has wrapped round since it was `before`.
#[inline(always)]
fn wrapped<const AVX2: bool>(before: Vector<AVX2>, after: Vector<AVX2>) -> Lanes {
    Lanes::ALL - after.max(before).equals(after).signs()
}

/// The upper word of a pair that is shifted left by less than a word.
#[inline(always)]
fn funnel_left(low: u32, high: u32, by: u32) -> u32 {
    high << (by % 32) | low >> 1 >> (31 - by % 32)
}

impl<const AVX2: bool> Warp<'_, '_, AVX2> {
    #[inline(always)]
    fn operand<T: Lane>(&self, word: usize) -> [T; WARP_SIZE] {
        let (low, high) = (self.row(word), self.row(word + T::WORDS - 1));
        each_lane(|lane| T::from_words(low[lane], high[lane]))
    }

    /// Whether the test holds in a lane that takes part.
    #[inline(always)]
    fn any_active(&self, test: impl Fn(usize) -> bool) -> bool {
        let holds = Vector::<AVX2>::test(test);
        !holds.is_zero() && !(holds.signs() & self.lanes).is_empty()
    }

    /// Runs the loop that ignores `.ftz`, and takes its result back if that would have mattered.
    #[inline(always)]
    fn without_flushing(mut self) -> bool {
        let Form { flushed_operands, flushes_result, .. } = self.op.form;
        for word in 0..flushed_operands.into() {
            let row = self.row(word);
            if self.any_active(|lane| is_tiny(row[lane])) {
                return false;
            }
        }
        if !flushes_result {
            return self.run_unflushed();
        }
        let old = *self.result(0);
        let has_run = self.run_unflushed();
        let new = *self.result(0);
        if has_run && self.any_active(|lane| is_tiny(new[lane])) {
            *self.result(0) = old;
            return false;
        }
        has_run
    }

    #[inline(always)]
    fn finish<T: Lane>(mut self, values: [T; WARP_SIZE]) -> bool {
        let low = each_lane(|lane| values[lane].words()[0]);
        let may_have_nan = T::IS_FLOAT && (T::WORDS == 2 || Vector::<AVX2>::of(&low).has_nan());
        if may_have_nan && self.any_active(|lane| values[lane].is_nan()) {
            return false;
        }
        self.set(0, &low);
        if T::WORDS == 2 {
            self.set(1, &each_lane(|lane| values[lane].words()[1]));
        }
        true
    }

    #[inline(always)]
    fn unary<A: Lane, R: Lane>(self, f: impl Fn(A) -> R) -> bool {
        let a = self.operand(0);
        self.finish(each_lane(
            #[inline(always)]
            |lane| f(a[lane]),
        ))
    }

    #[inline(always)]
    fn binary<A: Lane, B: Lane, R: Lane>(self, f: impl Fn(A, B) -> R) -> bool {
        let (a, b) = (self.operand(0), self.operand(A::WORDS));
        self.finish(each_lane(
            #[inline(always)]
            |lane| f(a[lane], b[lane]),
        ))
    }

    #[inline(always)]
    fn ternary<A: Lane, R: Lane>(self, f: impl Fn(A, A, R) -> R) -> bool {
        let (a, b, c) = (self.operand(0), self.operand(A::WORDS), self.operand(2 * A::WORDS));
        self.finish(each_lane(
            #[inline(always)]
            |lane| f(a[lane], b[lane], c[lane]),
        ))
    }

    /// A fused multiply-add, whose product and addend may be negated.
    #[inline(always)]
    fn signed<T: Lane>(self, f: impl Fn(T, T, T) -> T) -> bool {
        let negate = |value: T, negates: bool| {
            let mut words = value.words();
            words[T::WORDS - 1] ^= u32::from(negates) << 31;
            T::from_words(words[0], words[1])
        };
        let (product, addend) = (self.op.form.negates_product, self.op.form.negates_addend);
        if !product && !addend {
            return self.ternary(f);
        }
        self.ternary(
            #[inline(always)]
            |a, b, c| f(negate(a, product), b, negate(c, addend)),
        )
    }

    /// The 64-bit sum of the third operand and `f` of the first two's words. It leaves the words in their rows.
    #[inline(always)]
    fn add_wide(self, f: impl Fn(u32, u32) -> u64) -> bool {
        let (a, b) = (self.row(0), self.row(1));
        let (low, high) =
            (each_lane(|lane| f(a[lane], b[lane]) as u32), each_lane(|lane| (f(a[lane], b[lane]) >> 32) as u32));
        self.add_with_carry(&low, &high)
    }

    /// Nearly all of these index an array, by a product that fits one word.
    #[inline(always)]
    fn add_product(self, is_signed: bool) -> bool {
        const INDEX_BITS: u32 = 26;
        let (a, b) = (self.row(0), self.row(1));
        let beyond = |row, bits: u32| Vector::<AVX2>::of(row) & Vector::splat(u32::MAX << bits);
        if (beyond(a, INDEX_BITS) | beyond(b, u32::BITS - INDEX_BITS)).is_zero() {
            let product = each_lane(|lane| a[lane].wrapping_mul(b[lane]));
            return self.add_with_carry(&product, &[0; WARP_SIZE]);
        }
        let widen = |word: u32| if is_signed { word as i32 as u64 } else { word.into() };
        self.add_wide(|a, b| widen(a).wrapping_mul(widen(b)))
    }

    #[inline(always)]
    fn add_with_carry(mut self, a: &Row, a_high: &Row) -> bool {
        let (b, b_high) = (self.row(2), self.row(3));
        let low = each_lane(|lane| a[lane].wrapping_add(b[lane]));
        let high = each_lane(|lane| a_high[lane].wrapping_add(b_high[lane]).wrapping_add((low[lane] < a[lane]).into()));
        self.set(0, &low);
        self.set(1, &high);
        true
    }

    /// An operation on pairs of f16, whose result f64 holds well enough to round once. Infinities are declined.
    #[inline(always)]
    fn halves(self, count: usize, f: impl Fn(f64, f64, f64) -> f64) -> bool {
        let (a, b, c) = (*self.row(0), *self.row(1), *self.row(count - 1));
        let mut values = [0; WARP_SIZE];
        for shift in [0, 16] {
            for (lane, value) in values.iter_mut().enumerate() {
                let wide = f(from_half(a[lane] >> shift), from_half(b[lane] >> shift), from_half(c[lane] >> shift));
                *value |= to_half(wide) << shift;
            }
        }
        let is_special =
            |pair: u32| (pair & HALF_INFINITY == HALF_INFINITY) | (pair >> 16 & HALF_INFINITY == HALF_INFINITY);
        let declines =
            |lane: usize| is_special(a[lane]) | is_special(b[lane]) | is_special(c[lane]) | is_special(values[lane]);
        let has_modifiers = self.op.form.negates_product || self.op.form.negates_addend;
        !has_modifiers && !self.any_active(declines) && self.finish(values)
    }

    #[inline(always)]
    fn copy_pair(mut self) -> bool {
        let (low, high) = (*self.row(0), *self.row(1));
        self.set(0, &low);
        self.set(1, &high);
        true
    }

    /// Two rows, any third, the increment and the carries that come in. It gives its own carries as [`Alu::Add3`] does.
    ///
    /// [`Alu::Add3`]: gpusim_ir::machine::Alu::Add3
    #[inline(always)]
    fn add_up(mut self, first: Row, second: Row, third: Option<Row>) -> bool {
        let Form { increment, carries: [takes_carries, gives_carries], .. } = self.op.form;
        let mut small = Vector::<AVX2>::splat(increment.into());
        if takes_carries {
            small = small + (Vector::mask(self.predicate(3)) & Vector::splat(1));
            if third.is_some() && !self.predicate(4).is_empty() {
                small = small + (Vector::mask(self.predicate(4)) & Vector::splat(1));
            }
        }
        let first = Vector::of(&first);
        let two = first + Vector::of(&second);
        let three = match third {
            Some(third) => two + Vector::of(&third),
            None => two,
        };
        let sum = three + small;
        self.set(0, &sum.row());
        if gives_carries {
            let (a, b, c) = (wrapped(first, two), wrapped(two, three), wrapped(three, sum));
            self.set_predicate(1, a | b | c);
            self.set_predicate(2, a & b | (a | b) & c);
        }
        true
    }

    #[inline(always)]
    fn add_three(self) -> bool {
        let (a, b, c) = (*self.row(0), *self.row(1), *self.row(2));
        self.add_up(a, b, Some(c))
    }

    /// Adds the third operand to `f` of the first two and the shift.
    #[inline(always)]
    fn add_to_third(self, f: impl Fn(u32, u32, u32) -> u32) -> bool {
        let (a, b, c, shift) = (self.row(0), self.row(1), *self.row(2), u32::from(self.op.form.wanted) % u32::BITS);
        let first = each_lane(|lane| f(a[lane], b[lane], shift));
        self.add_up(first, c, None)
    }

    #[inline(always)]
    fn shift_pair(self, f: impl Fn(u32, u32, u32) -> u32) -> bool {
        let limit = self.op.form.wanted.into();
        self.ternary(
            #[inline(always)]
            |low, high, by: u32| f(low, high, by.min(limit)),
        )
    }

    /// It declines unless the whole warp is there, as otherwise lanes may have to wait for others.
    #[inline(always)]
    fn shuffle(mut self) -> bool {
        if self.lanes != Lanes::ALL {
            return false;
        }
        let (values, sources) = (self.row(0), self.row(1));
        let [moved] = Vector::<AVX2>::transposed(|lane| [values[sources[lane] as usize % WARP_SIZE]]);
        self.set_predicate(1, Lanes(self.row(2)[0]));
        self.set(0, &moved.row());
        true
    }

    #[inline(always)]
    fn look_up(self) -> bool {
        let table = self.op.form.wanted;
        self.ternary(
            #[inline(always)]
            |a, b, c| lookup(table, a, b, c),
        )
    }

    #[inline(always)]
    fn select(self) -> bool {
        let (a, b) = (Vector::<AVX2>::of(self.row(0)), Vector::of(self.row(1)));
        let picked = a.over(b, self.predicate(2));
        self.finish(picked.row())
    }

    #[inline(always)]
    fn compare<T: Lane + PartialOrd>(mut self) -> bool {
        let (a, b, wanted) = (self.operand::<T>(0), self.operand::<T>(T::WORDS), self.op.form.wanted);
        // What holds for unordered operands is the opposite of something that does not.
        let flip = if u32::from(wanted) & UNORDERED != 0 { u32::MAX } else { 0 };
        let ordered = match (u32::from(wanted) ^ flip) % UNORDERED {
            LESS => Vector::<AVX2>::test(|lane| a[lane] < b[lane]).signs(),
            EQUAL => Vector::<AVX2>::test(|lane| a[lane] == b[lane]).signs(),
            GREATER => Vector::<AVX2>::test(|lane| a[lane] > b[lane]).signs(),
            both if both == LESS | EQUAL => Vector::<AVX2>::test(|lane| a[lane] <= b[lane]).signs(),
            both if both == GREATER | EQUAL => Vector::<AVX2>::test(|lane| a[lane] >= b[lane]).signs(),
            both if both == LESS | GREATER => {
                Vector::<AVX2>::test(|lane| (a[lane] < b[lane]) | (a[lane] > b[lane])).signs()
            }
            0 => Lanes::NONE,
            _ => Vector::<AVX2>::test(|lane| (a[lane] <= b[lane]) | (a[lane] > b[lane])).signs(),
        };
        let other = || self.predicate(2 * T::WORDS).0;
        let holds = Lanes(match self.op.form.combine {
            None => ordered.0 ^ flip,
            Some(Combine::And) => (ordered.0 ^ flip) & other(),
            Some(Combine::Or) => (ordered.0 ^ flip) | other(),
            Some(Combine::Xor) => ordered.0 ^ flip ^ other(),
        });
        self.set_predicate(0, holds);
        true
    }

    #[inline(always)]
    fn logic(mut self, f: impl Fn(u32, u32) -> u32) -> bool {
        let [a, b] = [0, 1].map(|index| self.predicate(index).0);
        self.set_predicate(0, Lanes(f(a, b)));
        true
    }
}

/// A function for each kernel, compiled for the instruction set of the one that they are written in.
macro_rules! loops {
    ($kernel:expr, |$warp:ident| { $($name:ident $(($ignored:pat))? => $body:expr,)* }) => {
        match $kernel {
            $(VectorLoop::$name $(($ignored))? => {
                // Profiles show the name.
                #[allow(non_snake_case)]
                #[multiversion::inherit_target]
                fn $name(op: &VectorOp, rows: &mut Rows, lanes: Lanes) -> bool {
                    let $warp = Warp::<{ has_avx2!() }> { op, rows, lanes };
                    $body
                }
                $name as Loop
            })*
        }
    };
}

vectorized! {
    pub(super) fn flushing_loop() -> Loop {
        #[multiversion::inherit_target]
        fn body(op: &VectorOp, rows: &mut Rows, lanes: Lanes) -> bool {
            Warp::<{ has_avx2!() }> { op, rows, lanes }.without_flushing()
        }
        body as Loop
    }
}

vectorized! {
    pub(super) fn loop_for(kernel: VectorLoop) -> Loop {
        loops!(kernel, |warp| {
            Copy => warp.unary(|a: u32| a),
            CopyPair => warp.copy_pair(),
            Lookup(_) => warp.look_up(),
            Permute => warp.ternary(permute),
            Shuffle => warp.shuffle(),
            Add3(_) => warp.add_three(),
            MadCarrying(_) => warp.add_to_third(|a, b, _| a.wrapping_mul(b)),
            ShiftAdd(_) => warp.add_to_third(|low, _, shift| low << shift),
            ShiftAddHigh(_) => warp.add_to_third(funnel_left),
            ShiftAddSign(_) => warp.add_to_third(|low, _, shift| funnel_left(low, (low as i32 >> 31) as u32, shift)),
            ShiftPairLeft(_) => warp.shift_pair(|low, high, by| high.unbounded_shl(by) | low.unbounded_shr(32_u32.wrapping_sub(by)) | low.unbounded_shl(by.wrapping_sub(32))),
            ShiftPairRight(_) => warp.shift_pair(|low, high, by| low.unbounded_shr(by) | high.unbounded_shl(32_u32.wrapping_sub(by)) | high.unbounded_shr(by.wrapping_sub(32))),
            AddMinS => warp.ternary(|a: i32, b, c: i32| a.wrapping_add(b).min(c)),
            AddMaxS => warp.ternary(|a: i32, b, c: i32| a.wrapping_add(b).max(c)),
            AddMinU => warp.ternary(|a: u32, b, c: u32| a.wrapping_add(b).min(c)),
            AddMaxU => warp.ternary(|a: u32, b, c: u32| a.wrapping_add(b).max(c)),
            Min3S => warp.ternary(|a: i32, b, c: i32| a.min(b).min(c)),
            Max3S => warp.ternary(|a: i32, b, c: i32| a.max(b).max(c)),
            Add => warp.binary(u32::wrapping_add),
            Sub => warp.binary(u32::wrapping_sub),
            Neg => warp.unary(u32::wrapping_neg),
            Mul => warp.binary(u32::wrapping_mul),
            Mad => warp.ternary(|a: u32, b, c: u32| a.wrapping_mul(b).wrapping_add(c)),
            MulHighU => warp.binary(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
            MulHighS => warp.binary(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
            MulWideU => warp.binary(|a: u32, b: u32| u64::from(a) * u64::from(b)),
            MulWideS => warp.binary(|a: i32, b: i32| i64::from(a) * i64::from(b)),
            MulWideU16 => warp.binary(|a: u32, b: u32| (a & 0xffff) * (b & 0xffff)),
            MadWideU => warp.add_product(false),
            MadWideS => warp.add_product(true),
            DivU => warp.binary(|a: u32, b: u32| if b == 0 { u32::MAX } else { quotient(a, b) }),
            RemU => warp.binary(|a: u32, b: u32| if b == 0 { u32::MAX } else { a.wrapping_sub(quotient(a, b).wrapping_mul(b)) }),
            DivS => warp.binary(|a: i32, b: i32| if b == 0 { -1 } else { signed_quotient(a, b) }),
            RemS => warp.binary(|a: i32, b: i32| if b == 0 { -1 } else { a.wrapping_sub(signed_quotient(a, b).wrapping_mul(b)) }),
            Abs => warp.unary(i32::wrapping_abs),
            FunnelLeft => warp.ternary(funnel_left),
            FunnelRight => warp.ternary(|low: u32, high: u32, by: u32| low >> (by % 32) | high << 1 << (31 - by % 32)),
            ExtractU => warp.ternary(|a: u32, from: u32, bits: u32| a.unbounded_shr(from % 256) & !u32::MAX.unbounded_shl(bits % 256)),
            AddHalves => warp.halves(2, |a, b, _| a + b),
            SubHalves => warp.halves(2, |a, b, _| a - b),
            MulHalves => warp.halves(2, |a, b, _| a * b),
            FmaHalves => warp.halves(3, |a, b, c| a * b + c),
            MinU => warp.binary(u32::min),
            MinS => warp.binary(i32::min),
            MaxU => warp.binary(u32::max),
            MaxS => warp.binary(i32::max),
            And => warp.binary(|a: u32, b: u32| a & b),
            Or => warp.binary(|a: u32, b: u32| a | b),
            Xor => warp.binary(|a: u32, b: u32| a ^ b),
            Not => warp.unary(|a: u32| !a),
            Shl => warp.binary(u32::unbounded_shl),
            ShrU => warp.binary(u32::unbounded_shr),
            ShrS => warp.binary(|a: i32, b: u32| a >> b.min(31)),
            Popc => warp.unary(u32::count_ones),
            Clz => warp.unary(u32::leading_zeros),
            Brev => warp.unary(u32::reverse_bits),
            Select => warp.select(),
            Add64 => warp.add_wide(|low, high| u64::from(high) << 32 | u64::from(low)),
            Sub64 => warp.binary(u64::wrapping_sub),
            Mul64 => warp.binary(u64::wrapping_mul),
            Mad64 => warp.ternary(|a: u64, b, c: u64| a.wrapping_mul(b).wrapping_add(c)),
            Shl64 => warp.binary(u64::unbounded_shl),
            ShrU64 => warp.binary(u64::unbounded_shr),
            ShrS64 => warp.binary(|a: i64, b: u32| a >> b.min(63)),
            AndPredicate => warp.logic(|a, b| a & b),
            OrPredicate => warp.logic(|a, b| a | b),
            XorPredicate => warp.logic(|a, b| a ^ b),
            NotPredicate => warp.logic(|a, _| !a),
            CompareU(_) => warp.compare::<u32>(),
            CompareS(_) => warp.compare::<i32>(),
            CompareU64(_) => warp.compare::<u64>(),
            CompareS64(_) => warp.compare::<i64>(),
            CompareF32(_) => warp.compare::<f32>(),
            CompareF64(_) => warp.compare::<f64>(),
            AddF32 => warp.binary(|a: f32, b: f32| a + b),
            SubF32 => warp.binary(|a: f32, b: f32| a - b),
            MulF32 => warp.binary(|a: f32, b: f32| a * b),
            FmaF32 => warp.ternary(f32::mul_add),
            SignedFmaF32 => warp.signed(f32::mul_add),
            FmaDownF32 => warp.signed(fma_down),
            DivF32 => warp.binary(|a: f32, b: f32| a / b),
            RcpF32 => warp.unary(|a: f32| 1.0 / a),
            SqrtF32 => warp.unary(f32::sqrt),
            RsqrtF32 => warp.unary(|a: f32| (1.0 / f64::from(a).sqrt()) as f32),
            Ex2F32 => warp.unary(exp2),
            NegF32 => warp.unary(|a: f32| -a),
            AbsF32 => warp.unary(f32::abs),
            // Equal operands differ only as zeros of opposite signs, of which the negative is the smaller.
            MinF32 => warp.binary(|a: f32, b: f32| if a == b { f32::from_bits(a.to_bits() | b.to_bits()) } else { or_decline(if a < b { a } else { b }, !a.is_nan()) }),
            MaxF32 => warp.binary(|a: f32, b: f32| if a == b { f32::from_bits(a.to_bits() & b.to_bits()) } else { or_decline(if a > b { a } else { b }, !a.is_nan()) }),
            SaturateF32 => warp.unary(|a: f32| if a >= 1.0 { 1.0 } else if a > 0.0 { a } else { 0.0 }),
            TruncateF32 => warp.unary(f32::trunc),
            AddF64 => warp.binary(|a: f64, b: f64| a + b),
            SubF64 => warp.binary(|a: f64, b: f64| a - b),
            MulF64 => warp.binary(|a: f64, b: f64| a * b),
            FmaF64 => warp.signed(f64::mul_add),
            DivF64 => warp.binary(|a: f64, b: f64| a / b),
            NegF64 => warp.unary(|a: f64| -a),
            AbsF64 => warp.unary(f64::abs),
            F32FromU16 => warp.unary(|a: u32| f32::from(a as u16)),
            F32FromU => warp.unary(|a: u32| a as f32),
            F32FromS => warp.unary(|a: i32| a as f32),
            F32UpFromU => warp.unary(|a: u32| rounded_up(a.into())),
            F32UpFromS => warp.unary(|a: i32| rounded_up(a.into())),
            F32FromHalf => warp.unary(|a: u32| or_decline(from_half(a) as f32, a & HALF_INFINITY != HALF_INFINITY)),
            NearestF32 => warp.unary(f32::round_ties_even),
            FloorF32 => warp.unary(f32::floor),
            UFromF32 => warp.unary(|a: f32| a as u32),
            SFromF32 => warp.unary(|a: f32| a as i32),
            F64FromS => warp.unary(|a: i32| f64::from(a)),
            F64FromF32 => warp.unary(|a: f32| f64::from(a)),
            F32FromF64 => warp.unary(|a: f64| a as f32),
        })
    }
}
