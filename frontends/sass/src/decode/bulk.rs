//! Bulk and tensor copies, and stores that signal another block.
//!
//! An operand in brackets is the first of several registers here: a shared address, then an mbarrier's, then coordinates.

use gpusim_ir::machine::{Modifier, Operation, Reg, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{AsyncOp, BulkCopy, BulkRoute, Type};

use super::inputs::{Input, tuple};
use super::memory::{REDUCTIONS, SIZES};
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::{Operand, Term, operand};

fn half(word: &Input, from: u8) -> Input {
    word.clone().with(Modifier::Field { from, bits: 16 })
}

fn zero() -> Input {
    Input::of(0)
}

impl Decoder<'_, '_> {
    /// So many registers, from the one in brackets.
    fn bracketed(&mut self, count: usize) -> Decoded<Vec<Input>> {
        let Term::Address(text) = self.bare()? else { return Err(Unknown::Operands) };
        let first: Reg = match operand(text) {
            Some(Operand { term: Term::Register(first), suffix: None | Some("64"), .. }) => first,
            Some(Operand { term: Term::Zero, .. }) => return Ok(vec![zero(); count]),
            _ => return Err(Unknown::Operands),
        };
        Ok(tuple(first, count).map(|reg| Value::Reg(reg).into()).collect())
    }

    fn emit_bulk(&mut self, copy: BulkCopy, inputs: &[Vec<Input>]) -> Decoded {
        // A cache policy.
        if matches!(self.operands.front(), Some(Operand { term: Term::Address(_), .. })) {
            self.bare()?;
        }
        let op = Operation::Async(AsyncOp::Bulk(BulkCopy { is_uniform: true, ..copy }));
        self.emit(op, CostClass::Control, &[], &inputs.concat())
    }

    /// Its last register has the size in units of 16 bytes, below the mask of a multicast.
    pub(super) fn bulk_copy(&mut self, opcode: &str) -> Decoded {
        let spaces = [("S", true), ("G", false)];
        let route = match opcode {
            "UBLKPF" => self.all_of(&["L2"]).map(|()| BulkRoute::GlobalToL2)?,
            _ => match (self.required(&spaces)?, self.required(&spaces)?) {
                (true, false) => BulkRoute::GlobalToShared,
                (true, true) => BulkRoute::SharedToCluster,
                (false, true) => BulkRoute::SharedToGlobal,
                (false, false) => return Err(Unknown::Form),
            },
        };
        let mut copy = BulkCopy { multicasts: self.has("MULTICAST"), ..BulkCopy::new(route) };
        if opcode == "UBLKRED" {
            use Type::*;
            let types =
                [("S32", S32), ("U64", U64), ("S64", S64), ("F16", F16), ("BF16", Bf16), ("F32", F32), ("F64", F64)];
            let (op, ty) = (self.required(&REDUCTIONS)?, self.one_of(&types).unwrap_or(U32));
            self.all_of(&["RN"][..ty.is_float().into()])?;
            copy.reduction = Some((op, Some(ty)));
        }
        let (first, shared) = match (route, self.bracketed(2)?) {
            (BulkRoute::GlobalToShared, to) => (self.bracketed(2)?, to),
            (BulkRoute::SharedToCluster, to) => ([self.bracketed(1)?, vec![zero()]].concat(), to),
            (BulkRoute::SharedToGlobal, to) => (to, [self.bracketed(1)?, vec![zero()]].concat()),
            (BulkRoute::GlobalToL2, from) => (from, vec![zero(); 2]),
        };
        let last = self.word()?;
        self.emit_bulk(copy, &[first, shared, vec![half(&last, 0).with(Modifier::ShiftedLeft(4)), half(&last, 16)]])
    }

    /// Its last register, if it has one, has im2col's offsets below the mask of a multicast.
    pub(super) fn tensor_copy(&mut self, opcode: &str) -> Decoded {
        let (route, addresses) = match opcode {
            "UTMALDG" => (BulkRoute::GlobalToShared, 2),
            "UTMAPF" => self.all_of(&["L2"]).map(|()| (BulkRoute::GlobalToL2, 0))?,
            _ => (BulkRoute::SharedToGlobal, 1),
        };
        let copy = BulkCopy {
            rank: self.required(&[("1D", 1), ("2D", 2), ("3D", 3), ("4D", 4), ("5D", 5)])?,
            is_im2col: self.has("IM2COL"),
            multicasts: self.has("MULTICAST"),
            reduction: (opcode == "UTMAREDG").then(|| self.required(&REDUCTIONS)).transpose()?.map(|op| (op, None)),
            ..BulkCopy::new(route)
        };
        let mut shared = self.bracketed(addresses + usize::from(copy.rank))?;
        let (coordinates, map) = (shared.split_off(addresses), self.bracketed(2)?);
        shared.resize(2, zero());
        let has_last = copy.multicasts || copy.is_im2col && route != BulkRoute::SharedToGlobal;
        let last = if has_last { self.word()? } else { zero() };
        self.emit_bulk(copy, &[map, shared, vec![half(&last, 0), half(&last, 16)], coordinates])
    }

    pub(super) fn tensor_map_cache(&mut self) -> Decoded {
        let (op, map) = (self.required(&[("PF", AsyncOp::FetchMap), ("IV", AsyncOp::DropMap)])?, self.bracketed(2)?);
        self.emit(Operation::Async(op), CostClass::Control, &[], &map)
    }

    pub(super) fn remote_store(&mut self, opcode: &str) -> Decoded {
        let reduction = (opcode == "REDAS").then(|| self.required(&REDUCTIONS)).transpose()?;
        let (ty, elements) = match reduction {
            Some(_) => (self.one_of(&[("S32", Type::S32), ("64", Type::U64)]).unwrap_or(Type::U32), 1),
            None => self.one_of(&SIZES[4..]).unwrap_or((Type::B32, 1)),
        };
        let inputs = [self.bracketed(2)?, vec![self.input(ty.words() * usize::from(elements))?]].concat();
        self.emit(Operation::Async(AsyncOp::RemoteStore { ty, elements, reduction }), CostClass::Memory, &[], &inputs)
    }
}
