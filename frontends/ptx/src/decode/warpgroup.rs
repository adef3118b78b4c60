//! Instructions for the four warps of a warpgroup.

use gpusim_ir::MatrixElement::{B1, S32};
use gpusim_ir::{AsyncOp, Op, Operand, Type, WarpgroupMultiply};

use super::matrix::element;
use super::operands::Width;
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;

impl Decoder<'_, '_> {
    pub(super) fn warpgroup(&mut self) -> Decoded {
        require(self.suffixes.flag("sync") && self.suffixes.flag("aligned"))?;
        Ok(Op::Async(match self.suffixes.take(Some) {
            Some("fence") => AsyncOp::WarpgroupFence,
            Some("commit_group") => AsyncOp::WarpgroupCommit,
            Some("wait_group") => AsyncOp::WarpgroupWait(self.literal()?.try_into().map_err(|_| UNSUPPORTED)?),
            Some("mma_async") => AsyncOp::Multiply { multiply: self.warpgroup_multiply()?, commits: false },
            _ => return Err(UNSUPPORTED),
        }))
    }

    fn multiply_form(&mut self) -> Option<WarpgroupMultiply> {
        let (n, k): (u16, u32) = self.suffixes.take(|word| {
            let (n, k) = word.strip_prefix("m64n")?.split_once('k')?;
            n.parse().ok().zip(k.parse().ok())
        })?;
        let [d, a, b] = [(); 3].map(|()| element(&mut self.suffixes));
        let (d, a, b, saturates) = (d?, a?, b?, self.suffixes.flag("satfinite"));
        if a == B1 {
            self.suffixes.needs("and").and(self.suffixes.needs("popc"))?;
        }
        let (negates, transposes) = Default::default();
        let multiply = WarpgroupMultiply { n, a, b, d, a_in_registers: false, negates, transposes, saturates };
        (multiply.is_valid() && multiply.k() == k).then_some(multiply)
    }

    fn warpgroup_multiply(&mut self) -> Decoded<WarpgroupMultiply> {
        let mut multiply = self.multiply_form().ok_or(UNSUPPORTED)?;
        let sums = self.vector(multiply.accumulator_words())?;
        self.push_results(&sums, multiply.sum_type(), Width::Exact)?;
        self.start_operand()?;
        let a = self.operand_terms()?;
        multiply.a_in_registers = a.len() == 4;
        if !multiply.a_in_registers && a.len() != 1 {
            fail!(a[0].at, "`{}` takes a descriptor or 4 registers here, but this has {}", self.name(), a.len());
        }
        self.push_sources(&a, if multiply.a_in_registers { Type::B32 } else { Type::B64 }, Width::Exact)?;
        let (b, accumulates) = (self.taken_source(Type::B64)?, self.taken_source(Type::Pred)?);
        self.operands.splice(..0, [accumulates, b]);
        // What it does not add to need not be kept until now.
        if accumulates == Operand::Immediate(0) {
            self.operands.extend(sums.iter().map(|_| Operand::Immediate(0)));
        } else {
            self.push_sources(&sums, multiply.sum_type(), Width::Exact)?;
        }
        if multiply.d != S32 {
            multiply.negates = [self.one_of_two([1, -1])?, self.one_of_two([1, -1])?];
        }
        if multiply.a.bits() == 16 {
            multiply.transposes = [!multiply.a_in_registers && self.one_of_two([0, 1])?, self.one_of_two([0, 1])?];
        }
        Ok(multiply)
    }

    /// Whether a constant is the second of the two that it may be.
    fn one_of_two(&mut self, [first, second]: [i64; 2]) -> Decoded<bool> {
        let (value, at) = (self.literal()? as i64, self.opcode.at);
        if value != first && value != second {
            fail!(at, "`{}` takes {first} or {second} where it has {value}", self.name());
        }
        Ok(value == second)
    }

    pub(super) fn set_registers(&mut self) -> Decoded {
        let grows = self.suffixes.choice(&[("inc", true), ("dec", false)]).ok_or(UNSUPPORTED)?;
        require(["sync", "aligned", "u32"].into_iter().all(|word| self.suffixes.flag(word)))?;
        let count = self.literal()?;
        if !(24..=256).contains(&count) || !count.is_multiple_of(8) {
            fail!(self.opcode.at, "`setmaxnreg` takes a multiple of 8 from 24 to 256, and not {count}");
        }
        Ok(Op::Async(AsyncOp::SetRegisters { count: count as u16, grows }))
    }
}
