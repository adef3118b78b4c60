//! Instructions for the four warps of a warpgroup.

use gpusim_ir::machine::Operation;
use gpusim_ir::trace::CostClass;
use gpusim_ir::{AsyncOp, MatrixElement, WarpgroupMultiply};

use super::inputs::{Addend, Input};
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::{Term, operand};

impl Decoder<'_, '_> {
    pub(super) fn warpgroup(&mut self) -> Decoded {
        if self.has("ARRIVE") {
            return self.asynchronous(AsyncOp::WarpgroupFence);
        }
        self.all_of(&["DEPBAR", "LE"])?;
        self.group_counter()?;
        let pending = self.number_below(256)?;
        self.asynchronous(AsyncOp::WarpgroupWait(pending.into()))
    }

    fn group_counter(&mut self) -> Decoded {
        (self.name()? == "gsb0").then_some(()).ok_or(Unknown::Operands)
    }

    fn multiply_form(&mut self, opcode: &str) -> Decoded<WarpgroupMultiply> {
        use MatrixElement::*;
        let shape = Some(&mut self.modifiers).filter(|left| !left.is_empty()).ok_or(Unknown::Form)?.remove(0);
        let (n, k) = shape.strip_prefix("64x").and_then(|rest| rest.split_once('x')).ok_or(Unknown::Form)?;
        let floats = [("F16", F16), ("F32", F32)];
        let (formats, signs) = ([("E4M3", E4m3), ("E5M2", E5m2)], [("U8", U8), ("S8", S8)]);
        let (d, a, b) = match opcode {
            "HGMMA" => {
                let (d, factors) =
                    (self.required(&floats)?, self.one_of(&[("BF16", Bf16), ("TF32", Tf32)]).unwrap_or(F16));
                (d, factors, factors)
            }
            "QGMMA" => (self.required(&floats)?, self.required(&formats)?, self.required(&formats)?),
            "IGMMA" => (S32, self.required(&signs)?, self.required(&signs)?),
            _ => self.all_of(&["AND", "POPC"]).map(|()| (S32, B1, B1))?,
        };
        let (n, saturates) = (n.parse().map_err(|_| Unknown::Form)?, self.has("SAT"));
        let (negates, transposes) = Default::default();
        let multiply = WarpgroupMultiply { n, a, b, d, a_in_registers: false, negates, transposes, saturates };
        (multiply.is_valid() && k.parse() == Ok(multiply.k())).then_some(multiply).ok_or(Unknown::Form)
    }

    /// `gdesc` names four uniform registers: A's descriptor and then B's.
    pub(super) fn warpgroup_multiply(&mut self, opcode: &str) -> Decoded {
        let mut multiply = self.multiply_form(opcode)?;
        let mut results = self.results(multiply.accumulator_words())?;
        results.retain(|reg| !reg.is_discarded());
        multiply.a_in_registers = !matches!(self.operands.front().map(|next| next.term), Some(Term::Descriptors(..)));
        let in_registers = multiply.a_in_registers.then(|| self.addend(4)).transpose()?;
        let Term::Descriptors(first, options) = self.bare()? else { return Err(Unknown::Operands) };
        for option in options.split('.').skip(1) {
            *match option {
                "negA" => &mut multiply.negates[0],
                "negB" => &mut multiply.negates[1],
                "tnspA" => &mut multiply.transposes[0],
                "tnspB" => &mut multiply.transposes[1],
                _ => return Err(Unknown::Modifier(option.into())),
            } = true;
        }
        let descriptors = self.words_of(operand(first).ok_or(Unknown::Operands)?.term, 4)?;
        let [a, b] = [0, 2].map(|word| Input { words: descriptors.words[word..word + 2].into(), ..Input::default() });
        let Addend { input: a, is_negated } = in_registers.unwrap_or(Addend { input: a, is_negated: false });
        multiply.negates[0] |= is_negated;
        let sums = self.input(multiply.accumulator_words())?;
        let accumulates = if self.is_predicate_next() { self.predicate()? } else { Input::of(1) };
        let commits = !self.operands.is_empty() && self.group_counter().map(|()| true)?;
        multiply.is_valid().then_some(()).ok_or(Unknown::Form)?;
        let op = Operation::Async(AsyncOp::Multiply { multiply, commits });
        self.emit(op, CostClass::Control, &results, &[accumulates, b, a, sums])
    }

    pub(super) fn set_registers(&mut self) -> Decoded {
        self.all_of(&["CTAPOOL"])?;
        let grows = self.required(&[("TRY_ALLOC", true), ("DEALLOC", false)])?;
        let results = Vec::from_iter(grows.then(|| self.predicate_result()).transpose()?);
        let count = self.number()?.try_into().map_err(|_| Unknown::Operands)?;
        self.emit(Operation::Async(AsyncOp::SetRegisters { count, grows }), CostClass::Control, &results, &[])
    }
}
