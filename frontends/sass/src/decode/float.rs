//! Arithmetic on floats, doubles and pairs of halves.

use gpusim_ir::machine::{Alu, FirstStep, Modifier, Operation, Reg, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Arithmetic, Combine, Compare, Modifiers, Opcode, Product, Rounding, Type};

use super::inputs::Input;
use super::integer::{COMBINES, ORDERED_COMPARES};
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::Term;

const UNORDERED_COMPARES: [(&str, Compare); 8] = [
    ("EQU", Compare::Equ),
    ("NEU", Compare::Neu),
    ("LTU", Compare::Ltu),
    ("LEU", Compare::Leu),
    ("GTU", Compare::Gtu),
    ("GEU", Compare::Geu),
    ("NUM", Compare::Num),
    ("NAN", Compare::Nan),
];

impl Decoder<'_, '_> {
    pub(super) fn rounding(&mut self) -> Rounding {
        let modes = [("RN", Rounding::Nearest), ("RZ", Rounding::Zero), ("RM", Rounding::Down), ("RP", Rounding::Up)];
        self.one_of(&modes).unwrap_or(Rounding::Nearest)
    }

    /// By the opcode's first letter.
    fn float_type(&mut self, opcode: &str) -> Type {
        match &opcode[..1] {
            "D" => Type::F64,
            "H" if self.has("BF16_V2") => Type::Bf16x2,
            "H" => Type::F16x2,
            _ => Type::F32,
        }
    }

    /// With the rounding and the modifiers that it has.
    fn rounded(&mut self, opcode: &str) -> Arithmetic {
        let ty = self.float_type(opcode);
        let opcode = match &opcode[1..4] {
            "ADD" => Opcode::Add,
            "MUL" => Opcode::Mul(Product::Low),
            _ => Opcode::Fma,
        };
        let mut op = Arithmetic { rounding: Some(self.rounding()), ..Arithmetic::new(opcode, ty) };
        if ty != Type::F64 {
            op.modifiers = Modifiers { ftz: self.has("FTZ"), saturate: self.has("SAT"), ..op.modifiers };
        }
        op
    }

    fn float_inputs(&mut self, op: &Arithmetic) -> Decoded<Vec<Input>> {
        op.operand_types().into_iter().map(|ty| self.typed(ty)).collect()
    }

    pub(super) fn float_arithmetic(&mut self, opcode: &str) -> Decoded {
        let op = self.rounded(opcode);
        let class = if op.ty == Type::F64 { CostClass::Double } else { CostClass::Float };
        let (results, mut inputs) = (self.results(op.ty.words())?, self.float_inputs(&op)?);
        let scales = [("D2", -1), ("D4", -2), ("D8", -3), ("M2", 1), ("M4", 2), ("M8", 3)];
        if opcode == "FMUL"
            && let Some(exponent) = self.one_of(&scales)
        {
            return self.emit(Operation::Alu(Alu::ScaledMultiply { multiply: op, exponent }), class, &results, &inputs);
        }
        // The commonest negations have operations of their own, which are quicker.
        let mut take_sign = |index: usize| {
            let negation = (0, Modifier::Sign { ty: op.ty, clears: false, flips: true });
            let modifiers = &mut inputs[index].modifiers;
            modifiers.last() == Some(&negation) && modifiers.pop().is_some()
        };
        let op = match op.opcode {
            Opcode::Add if take_sign(1) => Operation::Compute(Arithmetic { opcode: Opcode::Sub, ..op }),
            Opcode::Fma => match (take_sign(0) != take_sign(1), take_sign(2)) {
                (false, false) => Operation::Compute(op),
                (negates_product, negates_addend) => Operation::SignedFma { fma: op, negates_product, negates_addend },
            },
            _ => Operation::Compute(op),
        };
        self.emit(op, class, &results, &inputs)
    }

    pub(super) fn half_arithmetic(&mut self, opcode: &str) -> Decoded {
        // This sends it to the tensor core's pipe.
        self.has("MMA");
        let mut op = self.rounded(opcode);
        let result = self.result()?;
        if opcode == "HADD2" && self.has("F32") {
            return self.widen_half(op, result);
        }
        op.modifiers.relu = opcode == "HFMA2" && self.has("RELU");
        let inputs = self.float_inputs(&op)?;
        self.compute(op, CostClass::Half, &[result], &inputs)
    }

    /// `HADD2.F32` converts, by adding -0.
    fn widen_half(&mut self, add: Arithmetic, result: Reg) -> Decoded {
        const NEGATIVE_ZEROS: u64 = 0x8000_8000;
        let mut inputs = self.float_inputs(&add)?;
        let zero = inputs.iter().position(|input| input.is(NEGATIVE_ZEROS)).ok_or(Unknown::Operands)?;
        inputs.remove(zero);
        inputs[0].modifiers.retain(|(_, modifier)| *modifier != Modifier::Half(0));
        let op = Arithmetic {
            opcode: Opcode::Cvt { from: Type::F16, to_integral: false },
            ty: Type::F32,
            rounding: None,
            ..add
        };
        let is_known = add.ty == Type::F16x2 && !add.modifiers.ftz;
        is_known.then_some(()).ok_or(Unknown::Form)?;
        self.compute(op, CostClass::HalfToFloat, &[result], &inputs)
    }

    pub(super) fn compare_floats(&mut self, opcode: &str) -> Decoded {
        let from = self.float_type(opcode);
        let (mut like, combine) = (Arithmetic::new(Opcode::Add, from), self.required(&COMBINES)?);
        like.modifiers.ftz = from != Type::F64 && self.has("FTZ");
        if opcode == "DSETP"
            && let Some(is_maximum) = self.one_of(&[("MIN", false), ("MAX", true)])
        {
            let results = [self.predicate_result()?, self.predicate_result()?];
            let inputs = [self.typed(from)?, self.typed(from)?];
            (combine == Combine::And && self.predicate()?.is(1)).then_some(()).ok_or(Unknown::Operands)?;
            return self.emit(Operation::Alu(Alu::DoubleExtreme { is_maximum }), CostClass::Double, &results, &inputs);
        }
        let compare = self.one_of(&ORDERED_COMPARES).map_or_else(|| self.required(&UNORDERED_COMPARES), Ok)?;
        if opcode.contains("SETP") {
            let results = [self.predicate_result()?, self.predicate_result()?];
            let inputs = [self.typed(from)?, self.typed(from)?, self.predicate()?];
            return self.set_predicates(like, (compare, combine), results, inputs);
        }
        let ty = if self.has("BF") { from } else { Type::U32 };
        let op = Arithmetic { opcode: Opcode::Set { compare, combine: Some(combine), from }, ty, ..like };
        let (result, inputs) = (self.result()?, [self.typed(from)?, self.typed(from)?, self.predicate()?]);
        let class = if from == Type::F32 { CostClass::Compare } else { CostClass::Half };
        self.emit(Operation::Compute(op), class, &[result], &inputs)
    }

    pub(super) fn float_min_max(&mut self, opcode: &str) -> Decoded {
        let has_three = opcode == "VHMNMX";
        let mut minimum = Arithmetic::new(Opcode::Min, self.float_type(&opcode[usize::from(has_three)..]));
        (minimum.modifiers.ftz, minimum.modifiers.keeps_nan) = (self.has("FTZ"), self.has("NAN"));
        let result = self.result()?;
        if !has_three && self.has("XORSIGN") {
            // The signs are taken before the bars are.
            let has_bars = self.operands.iter_mut().take(2).all(|operand| std::mem::take(&mut operand.is_absolute));
            minimum.modifiers.xorsign_abs = has_bars.then_some(true).ok_or(Unknown::Operands)?;
        }
        let inputs = (0..2 + usize::from(has_three)).map(|_| self.typed(minimum.ty)).collect::<Decoded<_>>()?;
        self.min_or_max(minimum, if has_three { FirstStep::MinMax } else { FirstStep::None }, result, inputs)
    }

    pub(super) fn select_float(&mut self) -> Decoded {
        let (result, values) = (self.result()?, [self.typed(Type::F32)?, self.typed(Type::F32)?]);
        self.choose(result, values)
    }

    pub(super) fn special_function(&mut self) -> Decoded {
        use Opcode::{Ex2, Lg2, Rcp, Rsqrt, Sqrt, Tanh};
        let (class, result) = (CostClass::Special, self.result()?);
        let approximate = |opcode, ty, ftz| {
            let modifiers = Modifiers { ftz, ..Modifiers::default() };
            Operation::Compute(Arithmetic { opcode, ty, rounding: Some(Rounding::Approximate), modifiers })
        };
        if let Some(is_cosine) = self.one_of(&[("SIN", false), ("COS", true)]) {
            let angle = self.typed(Type::F32)?;
            return self.emit(Operation::Alu(Alu::Turns { is_cosine }), class, &[result], &[angle]);
        }
        if let Some(opcode) = self.one_of(&[("RCP64H", Rcp), ("RSQ64H", Rsqrt)]) {
            // It reads and writes only the upper word of a double, whose sign lies where a float's does.
            let upper = self.typed(Type::F32)?;
            return self.emit(
                approximate(opcode, Type::F64, true),
                class,
                &[Reg::DISCARDED, result],
                &[Value::ZERO.into(), upper],
            );
        }
        let opcode =
            self.required(&[("RCP", Rcp), ("RSQ", Rsqrt), ("SQRT", Sqrt), ("EX2", Ex2), ("LG2", Lg2), ("TANH", Tanh)])?;
        let ty = self.one_of(&[("F16", Type::F16), ("BF16", Type::Bf16)]).unwrap_or(Type::F32);
        if ty != Type::F32 && self.operands.front().is_some_and(|operand| operand.term == Term::Float) {
            return Err(Unknown::Operands);
        }
        let input = self.typed(ty)?;
        self.emit(approximate(opcode, ty, opcode != Tanh && ty != Type::F16), class, &[result], &[input])
    }

    pub(super) fn check_division(&mut self) -> Decoded {
        let (result, inputs) = (self.predicate_result()?, [self.typed(Type::F32)?, self.typed(Type::F32)?]);
        self.emit(Operation::Alu(Alu::CheckDivision), CostClass::Special, &[result], &inputs)
    }
}
