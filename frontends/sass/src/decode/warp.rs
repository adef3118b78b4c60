//! Special registers, and instructions that the lanes of a warp execute together.
//!
//! The chip's collectives have no member mask: they are for whichever lanes are active, and the code has seen to it that
//! those are the right ones.

use gpusim_ir::address_map::HOPPER_SHARED_HIGH_WORD;
use gpusim_ir::machine::{Operation, Reg, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{
    AtomicOp, Axis, MatrixElement, MatrixLayout, MatrixMultiply, MatrixShape, ShuffleMode, Special, Type, VoteMode,
    WarpOp,
};

use super::inputs::Input;
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::Term;

impl Decoder<'_, '_> {
    pub(super) fn collective(&mut self, op: WarpOp, class: CostClass, results: &[Reg], inputs: &[Input]) -> Decoded {
        let members = self.context.members.clone().unwrap_or(Input::of(0));
        self.emit(Operation::Warp(op), class, results, &[inputs, &[members]].concat())
    }

    pub(super) fn special_register(&mut self, opcode: &str) -> Decoded {
        let is_quick = opcode == "CS2R";
        let class = if is_quick { CostClass::Copy } else { CostClass::SpecialRegister };
        let words = if is_quick && !self.has("32") { 2 } else { 1 };
        let results = self.results(words)?;
        let name = match self.bare()? {
            Term::Zero => return self.emit(Operation::Copy, class, &results, &vec![Input::of(0); words]),
            Term::Name(name) => name.strip_prefix("SR_").ok_or(Unknown::Operands)?,
            _ => return Err(Unknown::Operands),
        };
        let constant = match name {
            // Debug builds compare the stack pointer with its lowest address. An overflow faults here anyway.
            "LMEMHIOFF" => Some(Value::ZERO),
            "SWINHI" => Some(Value::Constant(HOPPER_SHARED_HIGH_WORD)),
            "VIRTCFG" => Some(Value::Constant(self.context.warps_per_sm << 8)),
            "SMEMSZ" => Some(Value::LaunchConstant(Special::TotalSharedBytes)),
            _ => None,
        };
        if let Some(constant) = constant.filter(|_| words == 1) {
            return self.emit(Operation::Copy, class, &results, &[constant.into()]);
        }
        let special = match (name, words) {
            ("CLOCKLO", _) => Special::Clock64,
            ("GLOBALTIMERLO", _) => Special::GlobalTimer,
            (_, 2) => return Err(Unknown::Operands),
            ("CLOCKHI", _) => Special::ClockHigh,
            ("GLOBALTIMERHI", _) => Special::GlobalTimerHigh,
            ("TID.X", _) => Special::ThreadIndex(Axis::X),
            ("TID.Y", _) => Special::ThreadIndex(Axis::Y),
            ("TID.Z", _) => Special::ThreadIndex(Axis::Z),
            ("CTAID.X", _) => Special::BlockIndex(Axis::X),
            ("CTAID.Y", _) => Special::BlockIndex(Axis::Y),
            ("CTAID.Z", _) => Special::BlockIndex(Axis::Z),
            ("CgaCtaId", _) => Special::ClusterRank,
            ("LANEID", _) => Special::Lane,
            ("EQMASK", _) => Special::LanemaskEq,
            ("LTMASK", _) => Special::LanemaskLt,
            ("LEMASK", _) => Special::LanemaskLe,
            ("GTMASK", _) => Special::LanemaskGt,
            ("GEMASK", _) => Special::LanemaskGe,
            ("VIRTUALSMID", _) => Special::Sm,
            ("VIRTID", _) => Special::VirtualId,
            _ => return Err(Unknown::Operands),
        };
        self.emit(Operation::ReadSpecial(special), class, &results, &[])
    }

    /// `R2UR`. With no guard, and no predicate to say otherwise, the value is the same in every lane.
    pub(super) fn first_lane(&mut self) -> Decoded {
        let (differs, result, value) = (self.any_predicate_result()?, self.result()?, self.word()?);
        if differs.is_discarded() && !self.statement.text.starts_with('@') {
            return self.emit(Operation::Copy, CostClass::Vote, &[result], &[value]);
        }
        let so_far = if self.has("OR") && !differs.is_discarded() { Value::Reg(differs).into() } else { Input::of(0) };
        self.emit(
            Operation::Warp(WarpOp::FirstLane),
            CostClass::Vote,
            &[result, differs],
            &[value, so_far, Input::of(0)],
        )
    }

    pub(super) fn shuffle(&mut self) -> Decoded {
        use ShuffleMode::*;
        let mode = self.required(&[("IDX", Index), ("UP", Up), ("DOWN", Down), ("BFLY", Butterfly)])?;
        let (is_in_range, result) = (self.predicate_result()?, self.result()?);
        let inputs = [self.word()?, self.word()?, self.word()?];
        self.collective(WarpOp::Shuffle(mode), CostClass::Shuffle, &[result, is_in_range], &inputs)
    }

    pub(super) fn vote(&mut self) -> Decoded {
        let mode = self.required(&[("ALL", VoteMode::All), ("ANY", VoteMode::Any), ("EQ", VoteMode::Uniform)])?;
        let ballot = if self.is_predicate_next() { Reg::DISCARDED } else { self.result()? };
        let (outcome, vote) = (self.predicate_result()?, self.predicate()?);
        self.collective(WarpOp::Vote(mode), CostClass::Vote, &[outcome, ballot], &[vote])
    }

    pub(super) fn match_lanes(&mut self) -> Decoded {
        let (is_all, ty) =
            (self.required(&[("ALL", true), ("ANY", false)])?, if self.has("U64") { Type::B64 } else { Type::B32 });
        let (are_equal, result, value) = (self.any_predicate_result()?, self.result()?, self.input(ty.words())?);
        let op = if is_all { WarpOp::MatchAll(ty) } else { WarpOp::MatchAny(ty) };
        self.collective(op, CostClass::Shuffle, &[result, are_equal][..1 + usize::from(is_all)], &[value])
    }

    pub(super) fn reduce(&mut self) -> Decoded {
        use AtomicOp::*;
        let op = self.one_of(&[("SUM", Add), ("MIN", Min), ("MAX", Max), ("OR", Or), ("XOR", Xor)]).unwrap_or(And);
        let ty = if self.has("S32") { Type::S32 } else { Type::U32 };
        let (result, value) = (self.result()?, self.word()?);
        self.collective(WarpOp::Reduce(op, ty), CostClass::WarpReduce, &[result], &[value])
    }

    pub(super) fn elect(&mut self) -> Decoded {
        let (is_leader, leader) = (self.predicate_result()?, self.result()?);
        self.predicate()?.is(1).then_some(()).ok_or(Unknown::Operands)?;
        self.collective(WarpOp::Elect, CostClass::Vote, &[leader, is_leader], &[])
    }

    pub(super) fn transpose(&mut self) -> Decoded {
        self.all_of(&["16", "MT88"])?;
        let (result, matrix) = (self.result()?, self.word()?);
        self.emit(Operation::MatrixTranspose, CostClass::Shuffle, &[result], &[matrix])
    }

    pub(super) fn matrix_multiply(&mut self, opcode: &str) -> Decoded {
        use MatrixElement::*;
        let (shapes, a, b, c): (&[_], _, _, _) = match opcode {
            "HMMA" => {
                let sums = self.required(&[("F16", F16), ("F32", F32)])?;
                let factors = self.one_of(&[("BF16", Bf16), ("TF32", Tf32)]).filter(|_| sums == F32).unwrap_or(F16);
                let shapes: &[_] = match factors {
                    Tf32 => &[("1684", (16, 4)), ("1688", (16, 8))],
                    _ => &[("1688", (16, 8)), ("16816", (16, 16))],
                };
                (shapes, factors, factors, sums)
            }
            "QMMA" => {
                let (sums, formats) = (self.required(&[("F16", F16), ("F32", F32)])?, [("E4M3", E4m3), ("E5M2", E5m2)]);
                (&[("16816", (16, 16)), ("16832", (16, 32))], self.required(&formats)?, self.required(&formats)?, sums)
            }
            "IMMA" => {
                let signs = [("U8", U8), ("S8", S8)];
                (
                    &[("8816", (8, 16)), ("16816", (16, 16)), ("16832", (16, 32))],
                    self.required(&signs)?,
                    self.required(&signs)?,
                    S32,
                )
            }
            _ => (
                &[("884", (8, 4)), ("8x8x4", (8, 4)), ("16x8x4", (16, 4)), ("16x8x8", (16, 8)), ("16x8x16", (16, 16))],
                F64,
                F64,
                F64,
            ),
        };
        let (m, k): (u8, u8) = self.required(shapes)?;
        let (a_layout, b_layout, saturates) = (MatrixLayout::Row, MatrixLayout::Column, c == S32 && self.has("SAT"));
        let multiply =
            MatrixMultiply { shape: MatrixShape { m, n: 8, k }, a, b, c, d: c, a_layout, b_layout, saturates };
        let words = |rows: u8, columns: u8, element: MatrixElement| {
            usize::from(rows) * usize::from(columns) * element.bits() as usize / (32 * 32)
        };
        let results = self.results(words(m, 8, c))?;
        let float = |element| match element {
            F16 | Bf16 => Some(Type::F16x2),
            F32 | Tf32 => Some(Type::F32),
            F64 => Some(Type::F64),
            _ => None,
        };
        let mut fragment = |rows, columns, element, layout: &str| match self.suffix() {
            Some(suffix) if suffix != layout => Err(Unknown::Operands),
            _ => self.fragment(words(rows, columns, element), float(element)),
        };
        let inputs = [fragment(m, k, a, "ROW")?, fragment(k, 8, b, "COL")?, fragment(m, 8, c, "")?];
        let class = CostClass::MatrixMultiply { passes: multiply.passes() };
        self.emit(Operation::MatrixMultiply { multiply, is_wmma: false }, class, &results, &inputs)
    }
}
