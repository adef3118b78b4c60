//! An instruction that a vector loop computes, and straight runs of them.

use super::row_file::{Extent, RowFile, RowPlace};
use super::select::VectorLoop;
use super::vector::{flushing_loop, loop_for};
use crate::exec::lanes::{Lanes, Row};
use crate::exec::registers::{AlignedRow, DecodedOperand, Registers};
use crate::simd::Vector;
use gpusim_compiler::Pc;
use gpusim_ir::{Arithmetic, Combine, Opcode, Type, Types};

pub(super) type Loop = fn(&VectorOp, &mut Rows, Lanes) -> bool;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct VectorOp {
    body: Loop,
    pub(super) form: Form,
    results: [RowPlace; 3],
    operands: [RowPlace; 6],
    /// What `body` calls if it is there to look out for `.ftz`.
    unflushed: Loop,
    /// The same for a guard, which lets the lanes through whose predicate differs from this.
    unguarded: Loop,
    guard: (RowPlace, Lanes),
    extent: Extent,
}

/// What its loop needs to know of an instruction, besides its registers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Form {
    /// How many operands `.ftz` applies to, and whether to the result.
    pub flushed_operands: u8,
    pub flushes_result: bool,
    /// For a comparison, the outcomes that make it true; the table of a `lop3`; the shift of a `LEA`; and the
    /// limit of a pair's shift.
    pub wanted: u8,
    /// How it combines them with its last operand.
    pub combine: Option<Combine>,
    pub negates_product: bool,
    pub negates_addend: bool,
    /// For a sum: what it adds besides its operands, and whether it takes carries in and gives any out.
    pub increment: u8,
    pub carries: [bool; 2],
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
        let is_given = |place: &DecodedOperand| place.is_predicate() && *place != DecodedOperand::FALSE;
        let is_wanted = |place: &DecodedOperand| place.is_predicate() && *place != DecodedOperand::DISCARDED_PREDICATE;
        let form = Form {
            flushed_operands: flushing.map_or(0, |op| flushed(op.operand_types())),
            flushes_result: flushing.is_some_and(|op| flushed(op.result_types()) > 0),
            wanted: match kernel {
                CompareU(wanted)
                | CompareS(wanted)
                | CompareU64(wanted)
                | CompareS64(wanted)
                | CompareF32(wanted)
                | CompareF64(wanted)
                | Lookup(wanted)
                | ShiftPairLeft(wanted)
                | ShiftPairRight(wanted) => wanted,
                ShiftAdd(sum) | ShiftAddHigh(sum) | ShiftAddSign(sum) => sum.shift,
                _ => 0,
            },
            combine: op.and_then(|op| if let Opcode::Setp { combine, .. } = op.opcode { combine } else { None }),
            negates_product: negated[0],
            negates_addend: negated[2],
            increment: match kernel {
                Add3(sum) | MadCarrying(sum) | ShiftAdd(sum) | ShiftAddHigh(sum) | ShiftAddSign(sum) => sum.increment,
                _ => 0,
            },
            carries: [operands.iter().any(is_given), results.iter().any(is_wanted)],
        };
        let at = |places: &[DecodedOperand], word: usize, absent| RowPlace::of(*places.get(word).unwrap_or(&absent));
        let results = std::array::from_fn(|word| at(results, word, DecodedOperand::DISCARDED_PREDICATE));
        let operands = std::array::from_fn(|word| at(operands, word, DecodedOperand::FALSE));
        let unflushed = loop_for(if kernel == FmaF32 && negated.contains(&true) { SignedFmaF32 } else { kernel });
        let body = if flushing.is_some() { flushing_loop() } else { unflushed };
        VectorOp {
            body,
            form,
            results,
            operands,
            unflushed,
            unguarded: body,
            guard: (RowPlace::of(DecodedOperand::TRUE), Lanes::NONE),
            extent: Extent::of(&results, &operands),
        }
    }

    /// One that applies its guard itself.
    pub fn with_guard(self, guard: DecodedOperand, flip: Lanes) -> Self {
        fn guarded(op: &VectorOp, rows: &mut Rows, lanes: Lanes) -> bool {
            let lanes = lanes & Lanes(rows.0.predicate(&op.guard.0).0 ^ op.guard.1.0);
            lanes.is_empty() || (op.unguarded)(op, rows, lanes)
        }
        match (guard, flip) {
            (DecodedOperand::TRUE, Lanes::NONE) => self,
            _ => VectorOp { body: guarded, guard: (RowPlace::of(guard), flip), ..self },
        }
    }

    /// Returns false, having changed nothing, where the reference semantics must take over.
    #[inline(always)]
    pub fn run(&self, registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) -> bool {
        (self.body)(self, &mut Rows(RowFile::new(registers, constants, self.extent)), lanes)
    }
}

/// By their places in the code, the vector instructions that have no modified operand.
#[derive(Default)]
pub struct Stretches {
    ops: Box<[Option<VectorOp>]>,
    extent: Extent,
}

impl Stretches {
    pub fn new(ops: Box<[Option<VectorOp>]>) -> Self {
        Stretches { extent: ops.iter().flatten().map(|op| op.extent).fold(Extent::default(), Extent::max), ops }
    }

    /// How many rows a warp needs for them.
    pub fn registers(&self) -> usize {
        self.extent.registers as usize
    }

    /// Runs them from `start`, up to `end` or the first instruction that is not one or declines. Returns its place.
    #[inline(always)]
    pub fn run(&self, [start, end]: [Pc; 2], registers: &mut Registers, constants: &[AlignedRow], lanes: Lanes) -> Pc {
        let mut ops = &self.ops[start as usize..end as usize];
        if let [Some(_), ..] = ops {
            let mut rows = Rows(RowFile::new(registers, constants, self.extent));
            while let [Some(op), rest @ ..] = ops
                && (op.body)(op, &mut rows, lanes)
            {
                ops = rest;
            }
        }
        end - ops.len() as Pc
    }
}

/// A file that holds the extent of the instruction that it is passed with. Only this module makes one.
pub(super) struct Rows<'a>(RowFile<'a>);

/// One instruction's operands and results, for some lanes of a warp.
pub(super) struct Warp<'a, 'rows, const AVX2: bool> {
    pub op: &'a VectorOp,
    pub rows: &'a mut Rows<'rows>,
    pub lanes: Lanes,
}

#[expect(unsafe_code, reason = "see `row_file`")]
impl<const AVX2: bool> Warp<'_, '_, AVX2> {
    #[inline(always)]
    pub fn row(&self, word: usize) -> &Row {
        // SAFETY: the file holds the instruction's extent.
        unsafe { self.rows.0.row(&self.op.operands[word]) }
    }

    #[inline(always)]
    pub fn result(&mut self, word: usize) -> &mut Row {
        // SAFETY: the same.
        unsafe { self.rows.0.row_mut(&self.op.results[word]) }
    }

    #[inline(always)]
    pub fn set(&mut self, word: usize, values: &Row) {
        let lanes = self.lanes;
        Vector::<AVX2>::of(values).store(self.result(word), lanes);
    }

    #[inline(always)]
    pub fn predicate(&self, word: usize) -> Lanes {
        self.rows.0.predicate(&self.op.operands[word])
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, word: usize, values: Lanes) {
        self.rows.0.set_predicate(&self.op.results[word], self.lanes, values);
    }

    /// Runs the loop that ignores `.ftz`.
    #[inline(always)]
    pub fn run_unflushed(&mut self) -> bool {
        (self.op.unflushed)(self.op, self.rows, self.lanes)
    }
}
