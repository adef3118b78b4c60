//! The common arithmetic instructions as loops over all 32 lanes.
//!
//! The host and the GPU agree on floats except for NaNs and flushing to zero. A loop that meets either declines,
//! and the instruction goes through the reference semantics.

use super::formulas::{
    HALF_INFINITY, fma_down, from_half, or_decline, permute, quotient, rounded_up, signed_quotient, to_half,
};
use super::select::{EQUAL, GREATER, LESS, UNORDERED, VectorLoop};
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, any_bit, any_lane, each_lane};
use crate::exec::registers::{AlignedRow, DecodedOperand, Registers};
use gpusim_ir::semantics::alu::lookup;
use gpusim_ir::vectorized;
use gpusim_ir::{Arithmetic, Combine, Opcode, Type, Types};

type Loop = fn(&VectorOp, &mut Registers, &[AlignedRow], Lanes) -> bool;

#[derive(Clone, Copy, Debug)]
pub struct VectorOp {
    body: Loop,
    /// What `body` calls if it is there to look out for `.ftz`.
    unflushed: Loop,
    /// How many operands `.ftz` applies to, and whether to the result.
    flushed_operands: u8,
    flushes_result: bool,
    /// For a comparison, the outcomes that make it true; and the table of a `lop3`.
    wanted: u8,
    /// How it combines them with its last operand.
    combine: Option<Combine>,
    negates_product: bool,
    negates_addend: bool,
    results: [DecodedOperand; 2],
    operands: [DecodedOperand; 6],
}

impl VectorOp {
    pub fn new(
        kernel: VectorLoop,
        op: Option<&Arithmetic>,
        negated: [bool; 4],
        results: &[DecodedOperand],
        operands: &[DecodedOperand],
    ) -> Self {
        use VectorLoop::*;
        let flushing = op.filter(|op| op.modifiers.ftz);
        let flushed = |types: Types| types.iter().filter(|&&ty| ty == Type::F32).count() as u8;
        VectorOp {
            body: if flushing.is_some() { flushing_loop() } else { loop_for(kernel) },
            unflushed: loop_for(kernel),
            flushed_operands: flushing.map_or(0, |op| flushed(op.operand_types())),
            flushes_result: flushing.is_some_and(|op| flushed(op.result_types()) > 0),
            wanted: match kernel {
                CompareU(wanted) | CompareS(wanted) | CompareU64(wanted) | CompareS64(wanted) | CompareF32(wanted)
                | CompareF64(wanted) | Lookup(wanted) => wanted,
                _ => 0,
            },
            combine: op.and_then(|op| if let Opcode::Setp { combine, .. } = op.opcode { combine } else { None }),
            negates_product: negated[0],
            negates_addend: negated[2],
            results: std::array::from_fn(|word| results.get(word).copied().unwrap_or_default()),
            operands: std::array::from_fn(|word| operands.get(word).copied().unwrap_or_default()),
        }
    }

    /// Returns false, having changed nothing, where the reference semantics must take over.
    #[inline(always)]
    pub fn run(&self, registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) -> bool {
        (self.body)(self, registers, constants, lanes)
    }
}

/// A value in each lane, held in one row or two.
trait Lane: Copy + Default {
    const WORDS: usize;
    fn from_words(low: u32, high: u32) -> Self;
    fn words(self) -> [u32; 2];
    #[inline(always)]
    fn is_nan(self) -> bool {
        false
    }
}

macro_rules! lane {
    ($ty:ty, $words:literal, |$bits:ident| $from:expr, |$value:ident| $to:expr $(, $is_nan:expr)?) => {
        impl Lane for $ty {
            const WORDS: usize = $words;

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

struct Warp<'a> {
    op: &'a VectorOp,
    registers: &'a mut Registers,
    constants: &'a [AlignedRow],
    lanes: Lanes,
}

impl Warp<'_> {
    #[inline(always)]
    fn row(&self, word: usize) -> &Row {
        self.registers.row(self.constants, self.op.operands[word])
    }

    #[inline(always)]
    fn operand<T: Lane>(&self, word: usize) -> [T; WARP_SIZE] {
        let (low, high) = (self.row(word), self.row(word + T::WORDS - 1));
        each_lane(|lane| T::from_words(low[lane], high[lane]))
    }

    /// Whether the test holds in a lane that takes part.
    #[inline(always)]
    fn any_active(&self, test: impl Fn(usize) -> bool) -> bool {
        any_lane(&test) && any_lane(|lane| self.lanes.has(lane) & test(lane))
    }

    /// Runs the loop that ignores `.ftz`, and takes its result back if that would have mattered.
    #[inline(always)]
    fn without_flushing(self) -> bool {
        let VectorOp { unflushed, flushed_operands, flushes_result, results: [result, _], .. } = *self.op;
        for word in 0..flushed_operands.into() {
            let row = self.row(word);
            if self.any_active(|lane| is_tiny(row[lane])) {
                return false;
            }
        }
        if !flushes_result {
            return unflushed(self.op, self.registers, self.constants, self.lanes);
        }
        let old = *self.registers.row(self.constants, result);
        let has_run = unflushed(self.op, self.registers, self.constants, self.lanes);
        let new = self.registers.row(self.constants, result);
        if has_run && self.any_active(|lane| is_tiny(new[lane])) {
            self.registers.set_row(result, Lanes::ALL, &old);
            return false;
        }
        has_run
    }

    #[inline(always)]
    fn finish<T: Lane>(self, values: [T; WARP_SIZE]) -> bool {
        if self.any_active(|lane| values[lane].is_nan()) {
            return false;
        }
        self.registers.set_row(self.op.results[0], self.lanes, &each_lane(|lane| values[lane].words()[0]));
        if T::WORDS == 2 {
            self.registers.set_row(self.op.results[1], self.lanes, &each_lane(|lane| values[lane].words()[1]));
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
        let (product, addend) = (self.op.negates_product, self.op.negates_addend);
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
        if !any_bit(|lane| a[lane] >> INDEX_BITS | b[lane] >> (u32::BITS - INDEX_BITS)) {
            let product = each_lane(|lane| a[lane].wrapping_mul(b[lane]));
            return self.add_with_carry(&product, &[0; WARP_SIZE]);
        }
        let widen = |word: u32| if is_signed { word as i32 as u64 } else { word.into() };
        self.add_wide(|a, b| widen(a).wrapping_mul(widen(b)))
    }

    #[inline(always)]
    fn add_with_carry(self, a: &Row, a_high: &Row) -> bool {
        let (b, b_high) = (self.row(2), self.row(3));
        let low = each_lane(|lane| a[lane].wrapping_add(b[lane]));
        let high = each_lane(|lane| a_high[lane].wrapping_add(b_high[lane]).wrapping_add((low[lane] < a[lane]).into()));
        self.registers.set_row(self.op.results[0], self.lanes, &low);
        self.registers.set_row(self.op.results[1], self.lanes, &high);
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
        let has_modifiers = self.op.negates_product || self.op.negates_addend;
        !has_modifiers && !any_lane(|lane| self.lanes.has(lane) & declines(lane)) && self.finish(values)
    }

    #[inline(always)]
    fn copy_pair(self) -> bool {
        let (low, high) = (*self.row(0), *self.row(1));
        self.registers.set_row(self.op.results[0], self.lanes, &low);
        self.registers.set_row(self.op.results[1], self.lanes, &high);
        true
    }

    #[inline(always)]
    fn look_up(self) -> bool {
        let table = self.op.wanted;
        self.ternary(
            #[inline(always)]
            |a, b, c| lookup(table, a, b, c),
        )
    }

    #[inline(always)]
    fn select(self) -> bool {
        let (first, a, mut b) = (self.registers.predicate(self.op.operands[2]), *self.row(0), *self.row(1));
        first.blend(&mut b, &a);
        self.finish(b)
    }

    #[inline(always)]
    fn compare<T: Lane + PartialOrd>(self) -> bool {
        let (a, b, wanted) = (self.operand::<T>(0), self.operand::<T>(T::WORDS), self.op.wanted);
        // What holds for unordered operands is the opposite of something that does not.
        let flip = if u32::from(wanted) & UNORDERED != 0 { u32::MAX } else { 0 };
        let ordered = match (u32::from(wanted) ^ flip) % UNORDERED {
            LESS => Lanes::matching(|lane| a[lane] < b[lane]),
            EQUAL => Lanes::matching(|lane| a[lane] == b[lane]),
            GREATER => Lanes::matching(|lane| a[lane] > b[lane]),
            both if both == LESS | EQUAL => Lanes::matching(|lane| a[lane] <= b[lane]),
            both if both == GREATER | EQUAL => Lanes::matching(|lane| a[lane] >= b[lane]),
            both if both == LESS | GREATER => Lanes::matching(|lane| (a[lane] < b[lane]) | (a[lane] > b[lane])),
            0 => Lanes::NONE,
            _ => Lanes::matching(|lane| (a[lane] <= b[lane]) | (a[lane] > b[lane])),
        };
        let other = || self.registers.predicate(self.op.operands[2 * T::WORDS]).0;
        let holds = Lanes(match self.op.combine {
            None => ordered.0 ^ flip,
            Some(Combine::And) => (ordered.0 ^ flip) & other(),
            Some(Combine::Or) => (ordered.0 ^ flip) | other(),
            Some(Combine::Xor) => ordered.0 ^ flip ^ other(),
        });
        self.registers.set_predicate(self.op.results[0], self.lanes, holds);
        true
    }

    #[inline(always)]
    fn logic(self, f: impl Fn(u32, u32) -> u32) -> bool {
        let [a, b] = [0, 1].map(|index| self.registers.predicate(self.op.operands[index]).0);
        self.registers.set_predicate(self.op.results[0], self.lanes, Lanes(f(a, b)));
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
                fn $name(op: &VectorOp, registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) -> bool {
                    let $warp = Warp { op, registers, constants, lanes };
                    $body
                }
                $name as Loop
            })*
        }
    };
}

vectorized! {
    fn flushing_loop() -> Loop {
        #[multiversion::inherit_target]
        fn body(op: &VectorOp, registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) -> bool {
            Warp { op, registers, constants, lanes }.without_flushing()
        }
        body as Loop
    }
}

vectorized! {
    fn loop_for(kernel: VectorLoop) -> Loop {
        loops!(kernel, |warp| {
            Copy => warp.unary(|a: u32| a),
            CopyPair => warp.copy_pair(),
            Lookup(_) => warp.look_up(),
            Permute => warp.ternary(permute),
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
            FunnelLeft => warp.ternary(|low: u32, high: u32, by: u32| high << (by % 32) | low >> 1 >> (31 - by % 32)),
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
            FmaF32 => warp.signed(f32::mul_add),
            FmaDownF32 => warp.signed(fma_down),
            DivF32 => warp.binary(|a: f32, b: f32| a / b),
            RcpF32 => warp.unary(|a: f32| 1.0 / a),
            SqrtF32 => warp.unary(f32::sqrt),
            RsqrtF32 => warp.unary(|a: f32| (1.0 / f64::from(a).sqrt()) as f32),
            Ex2F32 => warp.unary(|a: f32| f64::from(a).exp2() as f32),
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
