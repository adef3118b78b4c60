//! Conversions. A type that is left out is a 32-bit float or a signed 32-bit integer.

use gpusim_ir::machine::Operation;
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Arithmetic, Modifiers, Opcode, Rounding, Type};

use super::{Decoded, Decoder};
use crate::error::Unknown;

const FLOATS: [(&str, Type); 4] = [("F16", Type::F16), ("BF16", Type::Bf16), ("F32", Type::F32), ("F64", Type::F64)];
const INTEGERS: [(&str, Type); 8] = [
    ("U8", Type::U8),
    ("S8", Type::S8),
    ("U16", Type::U16),
    ("S16", Type::S16),
    ("U32", Type::U32),
    ("S32", Type::S32),
    ("U64", Type::U64),
    ("S64", Type::S64),
];

fn conversion(to: Type, from: Type, to_integral: bool, rounding: Option<Rounding>) -> Arithmetic {
    Arithmetic { rounding, ..Arithmetic::new(Opcode::Cvt { from, to_integral }, to) }
}

impl Decoder<'_, '_> {
    fn integral_rounding(&mut self) -> Option<Rounding> {
        let modes = [("TRUNC", Rounding::Zero), ("FLOOR", Rounding::Down), ("CEIL", Rounding::Up)];
        self.one_of(&modes).or(Some(Rounding::Nearest))
    }

    /// With `None`, it takes the converter that its widths call for.
    fn convert(&mut self, op: Arithmetic, class: Option<CostClass>) -> Decoded {
        let results = self.results(op.ty.words())?;
        let types = op.operand_types();
        let inputs = types.iter().map(|&ty| self.typed(ty)).collect::<Decoded<Vec<_>>>()?;
        let is_wide = op.ty.bits().max(types[0].bits()) == 64;
        let class = class.unwrap_or(if is_wide { CostClass::DoubleConvert } else { CostClass::Convert });
        self.emit(Operation::Compute(op), class, &results, &inputs)
    }

    pub(super) fn between_floats(&mut self, opcode: &str) -> Decoded {
        let mut op = if opcode == "FRND" {
            let ty = self.one_of(&FLOATS).unwrap_or(Type::F32);
            conversion(ty, ty, true, self.integral_rounding())
        } else {
            let (to, from, rounding) = (self.required(&FLOATS)?, self.required(&FLOATS)?, self.rounding());
            conversion(to, from, false, (to.bits() <= from.bits()).then_some(rounding))
        };
        op.modifiers.ftz = self.has("FTZ");
        self.convert(op, None)
    }

    pub(super) fn float_to_integer(&mut self) -> Decoded {
        let (to, from) = (self.one_of(&INTEGERS).unwrap_or(Type::S32), self.one_of(&FLOATS).unwrap_or(Type::F32));
        // `.NTZ` makes 0 of a NaN. PTX does that for just these types.
        if self.has("NTZ") != (to.bits().max(from.bits()) < 64) {
            return Err(Unknown::Form);
        }
        let mut op = conversion(to, from, true, self.integral_rounding());
        op.modifiers.ftz = self.has("FTZ");
        self.convert(op, None)
    }

    pub(super) fn integer_to_float(&mut self, opcode: &str) -> Decoded {
        let (to, from) = (self.one_of(&FLOATS).unwrap_or(Type::F32), self.one_of(&INTEGERS).unwrap_or(Type::S32));
        let op = conversion(to, from, false, Some(self.rounding()));
        self.convert(op, (opcode == "I2FP").then_some(CostClass::IntToFloat))
    }

    pub(super) fn between_integers(&mut self, opcode: &str) -> Decoded {
        let fields =
            [("U2", 2), ("S2", -2), ("U4", 4), ("S4", -4), ("U8", 8), ("S8", -8), ("U16", 16), ("S16", -16_i8)];
        if opcode == "I2I" {
            let mut op = conversion(self.required(&INTEGERS)?, Type::S32, false, None);
            op.modifiers.saturate = true;
            return self.all_of(&["S32", "SAT"]).and_then(|()| self.convert(op, Some(CostClass::Logic)));
        }
        let field = self.required(&fields)?;
        self.all_of(&["S32", "SAT"])?;
        // A suffix on the last operand only says how many of its bits are kept.
        self.operands
            .back_mut()
            .into_iter()
            .for_each(|last| _ = last.suffix.take_if(|bits| matches!(*bits, "24" | "28")));
        let op = Arithmetic::new(Opcode::CvtPack { bits: field.unsigned_abs(), signed: field < 0 }, Type::U32);
        self.convert(op, Some(CostClass::Logic))
    }

    /// `F2FP`. Older chips leave out the types of a conversion from floats to halves.
    pub(super) fn pack_floats(&mut self) -> Decoded {
        let packed = [("F16", Type::F16x2), ("BF16", Type::Bf16x2), ("E4M3", Type::E4m3x2), ("E5M2", Type::E5m2x2)];
        let to = match () {
            _ if self.has("TF32") => Type::Tf32,
            _ if self.modifiers.contains(&"MERGE_C") => self.one_of(&FLOATS[..2]).unwrap_or(Type::F16),
            _ => self.one_of(&packed).unwrap_or(Type::F16x2),
        };
        let from = if self.has("F32") { Type::F32 } else { self.one_of(&packed).unwrap_or(Type::F32) };
        let shape = match (from == Type::F32, to.bits()) {
            (true, _) if to == Type::Tf32 => "PACK_B",
            (true, _) if matches!(to, Type::F16 | Type::Bf16) => "MERGE_C",
            (true, 32) => "PACK_AB",
            (true, _) => "PACK_AB_MERGE_C",
            (false, 32) => "UNPACK_B",
            (false, _) => "UNPACK_B_MERGE_C",
        };
        self.all_of(&[shape])?;
        let modifiers =
            Modifiers { relu: self.has("RELU"), saturate_finite: self.has("SATFINITE"), ..Modifiers::default() };
        let op = Arithmetic { modifiers, ..conversion(to, from, false, Some(self.rounding())) };
        self.convert(op, Some(CostClass::FloatToHalf))?;
        (to.bits() == 32 || self.word()?.is(0)).then_some(()).ok_or(Unknown::Operands)
    }

    /// `F2IP`, where it converts one value.
    pub(super) fn pack_float_as_byte(&mut self) -> Decoded {
        self.all_of(&["U8", "F32", "NTZ"])?;
        let op = conversion(Type::U8, Type::F32, true, self.integral_rounding());
        let (result, above, value, rest) = (self.result()?, self.word()?, self.typed(Type::F32)?, self.word()?);
        (above.is(0) && rest.is(0)).then_some(()).ok_or(Unknown::Operands)?;
        self.emit(Operation::Compute(op), CostClass::FloatToHalf, &[result], &[value])
    }
}
