//! Arithmetic and logic on integers and predicates.

use gpusim_ir::machine::{Alu, Class, FirstStep, Modifier, Operation, Reg, Value};
use gpusim_ir::semantics::alu::lookup;
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Arithmetic, Combine, Compare, Opcode, PermuteMode, Product, Type, Video, VideoForm, VideoOp};

use super::inputs::{Addend, Input};
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::PREDICATES;

pub const COMBINES: [(&str, Combine); 3] = [("AND", Combine::And), ("OR", Combine::Or), ("XOR", Combine::Xor)];
pub const ORDERED_COMPARES: [(&str, Compare); 6] = [
    ("EQ", Compare::Eq),
    ("NE", Compare::Ne),
    ("LT", Compare::Lt),
    ("LE", Compare::Le),
    ("GT", Compare::Gt),
    ("GE", Compare::Ge),
];
/// The tables of `LOP3` that give its first, second and third operands.
const TABLES: [u32; 3] = [0xf0, 0xcc, 0xaa];

impl Decoder<'_, '_> {
    fn integer(&mut self, opcode: Opcode, ty: Type, class: CostClass, results: &[Reg], inputs: &[Input]) -> Decoded {
        self.emit(Operation::integer(opcode, ty), class, results, inputs)
    }

    /// Signed unless it has `.U32`.
    fn word_type(&mut self) -> Type {
        if self.has("U32") { Type::U32 } else { Type::S32 }
    }

    pub(super) fn copy(&mut self) -> Decoded {
        let (result, value) = (self.result()?, self.word()?);
        self.emit(Operation::Copy, CostClass::Copy, &[result], &[value])
    }

    pub(super) fn add3(&mut self) -> Decoded {
        if self.has("64") {
            // An immediate is extended by its sign, as nvdisasm prints it.
            let (results, addends) = (self.results(2)?, [self.addend(2)?, self.addend(2)?, self.addend(2)?]);
            let op = Alu::Add3Pairs { increment: negations(&addends) };
            return self.emit(Operation::Alu(op), CostClass::IntAdd, &results, &addends.map(Addend::for_adder));
        }
        let is_extended = self.has("X");
        let results = [self.result()?, self.any_predicate_result()?, self.any_predicate_result()?];
        let addends = [self.addend(1)?, self.addend(1)?, self.addend(1)?];
        let carries = [self.predicate_if(is_extended)?, self.predicate_if(is_extended)?];
        self.sum(CostClass::IntAdd, results, addends, carries)
    }

    fn sum(&mut self, class: CostClass, results: [Reg; 3], addends: [Addend; 3], [p, q]: [Input; 2]) -> Decoded {
        let has_carries = !(p.is(0) && q.is(0) && results[1].is_discarded() && results[2].is_discarded());
        let mut terms: Vec<_> = addends.iter().filter(|addend| !addend.input.is(0)).cloned().collect();
        terms.sort_by_key(|term| term.is_negated);
        let result = &results[..1];
        match &terms[..] {
            _ if has_carries => {}
            [] => return self.emit(Operation::Copy, class, result, &[Input::of(0)]),
            [a] if !a.is_negated => return self.emit(Operation::Copy, class, result, std::slice::from_ref(&a.input)),
            [a] => return self.integer(Opcode::Neg, Type::S32, class, result, std::slice::from_ref(&a.input)),
            [a, b] if !a.is_negated => {
                let opcode = if b.is_negated { Opcode::Sub } else { Opcode::Add };
                return self.integer(opcode, Type::U32, class, result, &[a.input.clone(), b.input.clone()]);
            }
            _ => {}
        }
        let increment = negations(&addends);
        let [a, b, c] = addends.map(Addend::for_adder);
        self.emit(Operation::Alu(Alu::Add3 { increment }), class, &results, &[a, b, c, p, q])
    }

    /// `VIADD`, which Hopper runs on the multiplier's pipe.
    pub(super) fn add(&mut self) -> Decoded {
        let (class, result) = (CostClass::IntMultiply, self.result()?);
        if self.has("16x2") {
            let inputs = [self.addend(1)?, self.addend(1)?].map(Addend::signed_halves);
            return self.integer(Opcode::Add, Type::U16x2, class, &[result], &inputs);
        }
        let addends = [self.addend(1)?, self.addend(1)?, nothing()];
        self.sum(
            class,
            [result, Reg::DISCARDED_PREDICATE, Reg::DISCARDED_PREDICATE],
            addends,
            [Input::of(0), Input::of(0)],
        )
    }

    pub(super) fn multiply_add(&mut self) -> Decoded {
        // These only name the use that the operands make of it.
        self.one_of(&[("MOV", ()), ("IADD", ()), ("SHL", ())]);
        let part = self.one_of(&[("WIDE", Product::Wide), ("HI", Product::High)]).unwrap_or(Product::Low);
        let (ty, is_extended) = (self.word_type(), self.has("X"));
        let mut results = self.results(if part == Product::Wide { 2 } else { 1 })?;
        let carry = self.any_predicate_result()?;
        let (a, b) = (self.word()?, self.word()?);
        let (c, p) = (self.addend(if part == Product::Low { 1 } else { 2 })?, self.predicate_if(is_extended)?);
        let class = if part == Product::Low { CostClass::IntMultiply } else { CostClass::IntMultiplyWide };
        let has_carries = !(p.is(0) && carry.is_discarded());
        match part {
            Product::Low if a.is(0) || b.is(0) || b.is(1) => {
                let product = if b.is(1) { Addend { input: a, is_negated: false } } else { nothing() };
                self.sum(
                    class,
                    [results[0], carry, Reg::DISCARDED_PREDICATE],
                    [product, c, nothing()],
                    [p, Input::of(0)],
                )
            }
            _ if !has_carries && c.input.is(0) => self.integer(Opcode::Mul(part), ty, class, &results, &[a, b]),
            Product::Low if !has_carries => self.integer(Opcode::Mad(part), ty, class, &results, &[a, b, c.signed()]),
            Product::Wide if !has_carries && !c.is_negated => {
                self.integer(Opcode::Mad(part), ty, class, &results, &[a, b, c.input])
            }
            _ => {
                results.push(carry);
                let op = Alu::MultiplyAdd { is_signed: ty.is_signed(), part, increment: c.is_negated.into() };
                self.emit(Operation::Alu(op), class, &results, &[a, b, c.for_adder(), p])
            }
        }
    }

    pub(super) fn shift_add(&mut self) -> Decoded {
        let (is_high, is_extended, extends_sign) = (self.has("HI"), self.has("X"), self.has("SX32"));
        let results = [self.result()?, self.any_predicate_result()?];
        // Its first operand's sign applies after the shift.
        let is_inverted = self.operands.front_mut().is_some_and(|first| std::mem::take(&mut first.is_inverted));
        let (a, b) = (self.addend(1)?, self.addend(1)?);
        let high = if is_high && !extends_sign { self.word()? } else { Input::of(0) };
        let (shift, p) = (self.number_below(32)?, self.predicate_if(is_extended)?);
        if !is_high && !is_inverted && p.is(0) && results[1].is_discarded() {
            let factor = Input::of(if a.is_negated { u32::MAX << shift } else { 1 << shift });
            return self.integer(
                Opcode::Mad(Product::Low),
                Type::U32,
                CostClass::Logic,
                &results[..1],
                &[a.input, factor, b.signed()],
            );
        }
        let (inverts, increment) = (is_inverted || a.is_negated, u8::from(a.is_negated) + u8::from(b.is_negated));
        let op = Alu::ShiftAdd { shift, is_high, extends_sign, inverts, increment };
        self.emit(Operation::Alu(op), CostClass::Logic, &results, &[a.input, high, b.for_adder(), p])
    }

    pub(super) fn logic(&mut self) -> Decoded {
        self.all_of(&["LUT"])?;
        let (test, result) = (self.any_predicate_result()?, self.result()?);
        let [a, b, c] = [self.word()?, self.word()?, self.word()?];
        let (table, p) = (self.number_below(256)?, self.predicate()?);
        if !test.is_discarded() {
            return self.emit(Operation::Alu(Alu::Logic(table)), CostClass::Logic, &[result, test], &[a, b, c, p]);
        }
        let [x, y, _] = TABLES;
        let simple = [(x & y, Opcode::And), (x | y, Opcode::Or), (x ^ y, Opcode::Xor)];
        match simple.into_iter().find(|&(own, _)| c.is(0) && own == lookup(table, x, y, 0) & 0xff) {
            Some((_, opcode)) => self.integer(opcode, Type::B32, CostClass::Logic, &[result], &[a, b]),
            None => self.integer(Opcode::Lop3(table), Type::B32, CostClass::Logic, &[result], &[a, b, c]),
        }
    }

    pub(super) fn predicate_logic(&mut self) -> Decoded {
        self.all_of(&["LUT"])?;
        let results = [self.predicate_result()?, self.predicate_result()?];
        let mut input = || match self.suffix() {
            Some("SIGN") => Ok(self.word()?.with(Modifier::Field { from: 31, bits: 1 })),
            Some(_) => Err(Unknown::Operands),
            None => self.predicate(),
        };
        let inputs = [input()?, input()?, input()?];
        let tables = [self.number_below(256)?, self.number_below(256)?];
        self.emit(Operation::Alu(Alu::PredicateLogic(tables)), CostClass::Compare, &results, &inputs)
    }

    pub(super) fn funnel_shift(&mut self) -> Decoded {
        let left = self.required(&[("L", true), ("R", false)])?;
        let ty = self.required(&[("U32", Type::U32), ("S32", Type::S32), ("U64", Type::U64), ("S64", Type::S64)])?;
        let (wraps, is_high, class) = (self.has("W"), self.has("HI"), CostClass::Shift);
        let (result, low, shift, high) = ([self.result()?], self.word()?, self.word()?, self.word()?);
        match (left, is_high, wraps) {
            (true, false, false) => self.integer(Opcode::Shl, Type::B32, class, &result, &[low, shift]),
            (false, true, false) => {
                let ty = if ty.is_signed() { Type::S32 } else { Type::U32 };
                self.integer(Opcode::Shr, ty, class, &result, &[high, shift])
            }
            (true, true, true) | (false, false, true) if ty.bits() == 32 => self.integer(
                Opcode::FunnelShift { left, clamps: false },
                Type::B32,
                class,
                &result,
                &[low, high, shift],
            ),
            _ => {
                self.emit(Operation::Alu(Alu::Funnel { ty, left, is_high, wraps }), class, &result, &[low, high, shift])
            }
        }
    }

    pub(super) fn compare_integers(&mut self) -> Decoded {
        let (compare, ty, combine) = (self.required(&ORDERED_COMPARES)?, self.word_type(), self.required(&COMBINES)?);
        let results = [self.predicate_result()?, self.predicate_result()?];
        let inputs = [self.word()?, self.word()?, self.predicate()?];
        if !self.has("EX") {
            return self.set_predicates(Arithmetic::new(Opcode::Add, ty), (compare, combine), results, inputs);
        }
        // The lower words' outcome is left out where it is true.
        let ([a, b, other], lower) = (inputs, if self.operands.is_empty() { Input::of(1) } else { self.predicate()? });
        let op = Alu::CompareExtended { compare, is_signed: ty.is_signed(), combine };
        self.emit(Operation::Alu(op), CostClass::Compare, &results, &[a, b, other, lower])
    }

    /// `like` gives the type and the modifiers.
    pub(super) fn set_predicates(
        &mut self,
        like: Arithmetic,
        (compare, combine): (Compare, Combine),
        results: [Reg; 2],
        inputs: [Input; 3],
    ) -> Decoded {
        let combine = (!inputs[2].is((combine == Combine::And).into())).then_some(combine);
        let paired = !results[1].is_discarded();
        let op = Arithmetic { opcode: Opcode::Setp { compare, combine, paired }, ..like };
        let class = match like.ty {
            Type::F64 => CostClass::Double,
            Type::F16x2 | Type::Bf16x2 => CostClass::Half,
            _ => CostClass::Compare,
        };
        self.emit(
            Operation::Compute(op),
            class,
            &results[..1 + usize::from(paired)],
            &inputs[..2 + usize::from(combine.is_some())],
        )
    }

    pub(super) fn select(&mut self) -> Decoded {
        let (result, values) = (self.result()?, [self.word()?, self.word()?]);
        self.choose(result, values)
    }

    /// The predicate is the next operand.
    pub(super) fn choose(&mut self, result: Reg, [a, b]: [Input; 2]) -> Decoded {
        let is_inverted = self.operands.front_mut().is_some_and(|next| std::mem::take(&mut next.is_inverted));
        let inputs = if is_inverted { [b, a, self.predicate()?] } else { [a, b, self.predicate()?] };
        self.integer(Opcode::Selp, Type::B32, CostClass::Logic, &[result], &inputs)
    }

    pub(super) fn integer_min_max(&mut self, opcode: &str) -> Decoded {
        let ty =
            self.one_of(&[("U32", Type::U32), ("S16x2", Type::S16x2), ("U16x2", Type::U16x2)]).unwrap_or(Type::S32);
        let mut minimum = Arithmetic::new(Opcode::Min, ty);
        minimum.modifiers.relu = self.has("RELU");
        let result = self.result()?;
        let is_pair = matches!(ty, Type::S16x2 | Type::U16x2);
        if opcode == "VIMNMX" && is_pair && !minimum.modifiers.relu && self.is_predicate_next() {
            return self.min_max_with_outcomes(minimum, result);
        }
        let signed = if is_pair { Addend::signed_halves } else { Addend::signed };
        let (first, inputs) = match opcode {
            "VIMNMX3" => (FirstStep::MinMax, vec![self.word()?, self.word()?, self.word()?]),
            "VIADDMNMX" => (FirstStep::Add, vec![signed(self.addend(1)?), signed(self.addend(1)?), self.word()?]),
            _ => (FirstStep::None, vec![self.word()?, self.word()?]),
        };
        self.min_or_max(minimum, first, result, inputs)
    }

    fn min_max_with_outcomes(&mut self, minimum: Arithmetic, result: Reg) -> Decoded {
        let (low, high) = (self.predicate_result()?, self.predicate_result()?);
        // ptxas names one predicate twice where it wants only the lower half's.
        let results = [result, low, if high == low { Reg::DISCARDED_PREDICATE } else { high }];
        let inputs = [self.word()?, self.word()?, self.predicate()?];
        self.emit(Operation::Alu(Alu::MinMaxOfHalves { minimum }), CostClass::MinMax, &results, &inputs)
    }

    /// The next operand says which.
    pub(super) fn min_or_max(
        &mut self,
        minimum: Arithmetic,
        first: FirstStep,
        result: Reg,
        mut inputs: Vec<Input>,
    ) -> Decoded {
        let is_minimum = self.predicate()?;
        let op = match (first, is_minimum.constant()) {
            (FirstStep::None, Some(1)) => Operation::Compute(minimum),
            (FirstStep::None, Some(_)) => Operation::Compute(Arithmetic { opcode: Opcode::Max, ..minimum }),
            _ => {
                inputs.push(is_minimum);
                Operation::Alu(Alu::MinMax { minimum, first })
            }
        };
        self.emit(op, CostClass::MinMax, &[result], &inputs)
    }

    /// Those that are each just one of PTX's.
    pub(super) fn bits(&mut self, opcode: &str) -> Decoded {
        use CostClass::{BitCount, BitField, BitReverse, IntMultiply, Logic};
        use PermuteMode::*;
        let (opcode, ty, class) = match opcode {
            "IABS" => (Opcode::Abs, Type::S32, Logic),
            "POPC" => (Opcode::Popc, Type::B32, BitCount),
            "FLO" => (Opcode::Bfind { shift_amount: self.has("SH") }, self.word_type(), BitCount),
            "BREV" => (Opcode::Brev, Type::B32, BitReverse),
            "BMSK" => (Opcode::Bmsk { clamps: !self.has("W") }, Type::B32, Logic),
            "SGXT" => (Opcode::Szext { clamps: !self.has("W") }, self.word_type(), Logic),
            "VABSDIFF" => (Opcode::Sad, self.word_type(), BitField),
            "VABSDIFF4" => {
                self.all_of(&["U8"])?;
                let (a, b, accumulates) = ([0, 1, 2, 3], [4, 5, 6, 7], self.has("ACC"));
                let form = VideoForm::Simd { lanes: 4, a, b, mask: 0b1111, accumulates };
                let video = Video { op: VideoOp::AbsoluteDifference, a_signed: false, b_signed: false, form };
                (Opcode::Video(video), Type::U32, BitField)
            }
            "PRMT" => {
                let modes = [("F4E", F4e), ("B4E", B4e), ("RC8", Rc8), ("ECL", Ecl), ("ECR", Ecr), ("RC16", Rc16)];
                (Opcode::Prmt(self.one_of(&modes).unwrap_or(Index)), Type::B32, Logic)
            }
            _ => {
                let signs = [("S8", Type::S32), ("U8", Type::U32), ("S16", Type::S32), ("U16", Type::U32)];
                let half = self.has("2A").then(|| self.required(&[("LO", Product::Low), ("HI", Product::High)]));
                let (a, b) = (self.required(&signs)?, self.required(&signs)?);
                match half.transpose()? {
                    Some(half) => (Opcode::Dp2a(half, b), a, IntMultiply),
                    None => self.all_of(&["4A"]).map(|()| (Opcode::Dp4a(b), a, IntMultiply))?,
                }
            }
        };
        let result = self.result()?;
        let count = Arithmetic::new(opcode, ty).operand_types().len();
        let mut inputs = (0..count).map(|_| self.word()).collect::<Decoded<Vec<_>>>()?;
        if let Opcode::Prmt(_) = opcode {
            inputs.swap(1, 2);
        }
        self.integer(opcode, ty, class, &[result], &inputs)
    }

    pub(super) fn pack_predicates(&mut self) -> Decoded {
        let byte = self.one_of(&[("B0", 0), ("B1", 1), ("B2", 2), ("B3", 3)]).unwrap_or(0);
        let (result, first, others) = (self.result()?, self.predicate_file()?, self.word()?);
        let (mask, predicates) = self.masked_predicates(first, byte)?;
        let inputs: Vec<_> =
            [others].into_iter().chain(predicates.into_iter().map(|reg| Value::Reg(reg).into())).collect();
        self.emit(Operation::Alu(Alu::PackPredicates { mask }), CostClass::Logic, &[result], &inputs)
    }

    pub(super) fn unpack_predicates(&mut self) -> Decoded {
        let first = self.predicate_file()?;
        let bytes = [None, Some("B1"), Some("B2"), Some("B3")];
        let suffix = self.suffix();
        let (byte, bits) = (bytes.iter().position(|&own| own == suffix).ok_or(Unknown::Operands)?, self.word()?);
        let (mask, predicates) = self.masked_predicates(first, byte as u32)?;
        self.emit(Operation::Alu(Alu::UnpackPredicates { mask }), CostClass::Compare, &predicates, &[bits])
    }

    /// The number of its first predicate.
    fn predicate_file(&mut self) -> Decoded<usize> {
        match self.name()? {
            "PR" => Ok(0),
            "UPR" => Ok(PREDICATES),
            _ => Err(Unknown::Operands),
        }
    }

    /// Those that the next operand has a bit for, and those bits in this byte of a word.
    fn masked_predicates(&mut self, first: usize, byte: u32) -> Decoded<(u32, Vec<Reg>)> {
        let mask = u32::from(self.number_below(1 << PREDICATES)?);
        let numbers = (0..PREDICATES).filter(|number| mask >> number & 1 != 0);
        Ok((mask << (8 * byte), numbers.map(|number| Reg::new(Class::Predicate, first + number)).collect()))
    }
}

fn negations(addends: &[Addend]) -> u8 {
    addends.iter().filter(|addend| addend.is_negated).count() as u8
}

fn nothing() -> Addend {
    Addend { input: Input::of(0), is_negated: false }
}
