//! Loads, stores, atomics and copies.

use smallvec::smallvec;

use gpusim_ir::machine::{Alu, Class, Modifier, Operation, Reg, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Access, AsyncCopy, AtomicOp, CacheHint, MatrixRows, Opcode, Order, Scope, Space, Type};

use super::inputs::{Input, tuple};
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::{Operand, Term, integer, operand};

/// A wide access is of 64-bit elements, as it may be of pointers.
pub const SIZES: [(&str, (Type, u8)); 6] = [
    ("U8", (Type::U8, 1)),
    ("S8", (Type::S8, 1)),
    ("U16", (Type::U16, 1)),
    ("S16", (Type::S16, 1)),
    ("64", (Type::B64, 1)),
    ("128", (Type::B64, 2)),
];
pub const REDUCTIONS: [(&str, AtomicOp); 8] = [
    ("ADD", AtomicOp::Add),
    ("MIN", AtomicOp::Min),
    ("MAX", AtomicOp::Max),
    ("INC", AtomicOp::Increment),
    ("DEC", AtomicOp::Decrement),
    ("AND", AtomicOp::And),
    ("OR", AtomicOp::Or),
    ("XOR", AtomicOp::Xor),
];
pub const SCOPES: [(&str, Scope); 4] =
    [("CTA", Scope::Block), ("SM", Scope::Block), ("GPU", Scope::Gpu), ("SYS", Scope::System)];

fn space_of(opcode: &str) -> Space {
    match opcode {
        "LDG" | "STG" | "ATOMG" | "REDG" => Space::Global,
        "LDS" | "STS" | "ATOMS" => Space::Shared,
        "LDL" | "STL" => Space::Local,
        _ => Space::Generic,
    }
}

fn words(access: &Access) -> usize {
    access.bytes().div_ceil(4) as usize
}

impl Decoder<'_, '_> {
    /// The two words of the next operand, an address, and its offset.
    pub(super) fn address(&mut self, space: Space) -> Decoded<(Input, i64)> {
        let Term::Address(text) = self.bare()? else { return Err(Unknown::Operands) };
        let (input, offset) = sum_of(text, matches!(space, Space::Global | Space::Generic))?;
        Ok((input, offset - if space == Space::Shared { self.context.shared_origin.into() } else { 0 }))
    }

    /// Takes all of an access's modifiers but its size.
    fn access(&mut self, space: Space, (ty, elements): (Type, u8)) -> Decoded<Access> {
        let mut access = Access { elements, ..Access::plain(space, ty) };
        if matches!(space, Space::Global | Space::Generic) {
            self.all_of(&["E"])?;
        }
        let is_strong = self.has("STRONG") || self.has("MMIO");
        // Turing gives a scope to weak accesses too.
        let scope = self.one_of(&SCOPES).filter(|_| is_strong);
        if let Some(scope) = scope {
            (access.order, access.scope) = (Order::Relaxed, scope);
        }
        use CacheHint::{Default, L2Only, Streaming};
        let hint =
            self.one_of(&[("EF", Streaming), ("LU", Streaming), ("NA", L2Only), ("EL", Default), ("EU", Default)]);
        let is_read_only = self.has("CONSTANT");
        access.cache =
            hint.filter(|&hint| hint != Default).or(is_read_only.then_some(CacheHint::ReadOnly)).unwrap_or(Default);
        // How much more L2 fetches, and Turing's hint that lanes share an address.
        self.one_of(&[("LTC64B", ()), ("LTC128B", ()), ("LTC256B", ()), ("U", ())]);
        Ok(access)
    }

    fn sized_access(&mut self, space: Space) -> Decoded<Access> {
        let size = self.one_of(&SIZES).unwrap_or((Type::B32, 1));
        self.access(space, size)
    }

    pub(super) fn load(&mut self, opcode: &str) -> Decoded {
        let access = self.sized_access(space_of(opcode))?;
        let (results, (address, offset)) = (self.results(words(&access))?, self.address(access.space)?);
        self.emit(Operation::Load(Access { offset, ..access }), CostClass::Memory, &results, &[address])
    }

    pub(super) fn store(&mut self, opcode: &str) -> Decoded {
        let access = self.sized_access(space_of(opcode))?;
        let ((address, offset), value) = (self.address(access.space)?, self.input(words(&access))?);
        self.emit(Operation::Store(Access { offset, ..access }), CostClass::Memory, &[], &[address, value])
    }

    pub(super) fn load_constant(&mut self) -> Decoded {
        let (ty, elements) = self.one_of(&SIZES[..5]).unwrap_or((Type::B32, 1));
        let results = self.results(ty.words())?;
        let Term::Bank(bank, text) = self.bare()? else { return Err(Unknown::Operands) };
        let (index, offset) = sum_of(text, false)?;
        // Only the user's own constants go through the model of their cache.
        if !index.is(0) || bank == 3 && self.context.banks.constants.is_one_variable(offset as u64, ty.bytes()) {
            let (space, origin) = self.context.banks.space(bank)?;
            let access = Access { offset: origin + offset, elements, ..Access::plain(space, ty) };
            return self.emit(Operation::Load(access), CostClass::Memory, &results, &[index]);
        }
        let word = |word: i64| self.context.banks.word(bank, offset + 4 * word).map(Input::from);
        let mut inputs = (0..ty.words() as i64).map(word).collect::<Decoded<Vec<_>>>()?;
        if ty.bits() >= 32 {
            return self.emit(Operation::Copy, CostClass::BankLoad, &results, &inputs);
        }
        inputs.extend([Input::of(offset as u32 % 4 * 8), Input::of(ty.bits())]);
        let extract = Operation::integer(Opcode::Bfe, if ty.is_signed() { Type::S32 } else { Type::U32 });
        self.emit(extract, CostClass::BankLoad, &results, &inputs)
    }

    pub(super) fn atomic(&mut self, opcode: &str) -> Decoded {
        use AtomicOp::*;
        let space = space_of(opcode);
        let counts_lanes = self.has("POPC");
        let op = match () {
            _ if counts_lanes => self.all_of(&["INC", "32"]).map(|()| Add)?,
            _ if self.has("CAST") => self.all_of(&["SPIN"]).map(|()| TryStore { is_observed: false })?,
            _ if self.has("EXCH") => Exchange,
            _ if self.has("CAS") => CompareAndSwap,
            _ => self.required(&REDUCTIONS)?,
        };
        let size = self.one_of(&[
            ("S32", (Type::S32, 1)),
            ("64", (Type::U64, 1)),
            ("S64", (Type::S64, 1)),
            ("128", (Type::B64, 2)),
            ("F32", (Type::F32, 1)),
            ("F32x2", (Type::F32, 2)),
            ("F32x4", (Type::F32, 4)),
            ("F64", (Type::F64, 1)),
            ("F16x2", (Type::F16x2, 1)),
            ("F16x4", (Type::F16x2, 2)),
            ("F16x8", (Type::F16x2, 4)),
            ("BF16x2", (Type::Bf16x2, 1)),
            ("BF16x4", (Type::Bf16x2, 2)),
            ("BF16x8", (Type::Bf16x2, 4)),
        ]);
        let access = Access { order: Order::Relaxed, ..self.access(space, size.unwrap_or((Type::U32, 1)))? };
        if access.ty.is_float() {
            self.all_of(if access.ty == Type::F32 { &["RN", "FTZ"] } else { &["RN"] })?;
        }
        let done = self.any_predicate_result()?;
        let mut results = if opcode.starts_with("RED") { smallvec![] } else { self.results(words(&access))? };
        results.retain(|reg| !reg.is_discarded());
        results.extend((!done.is_discarded()).then_some(done));
        let (address, offset) = self.address(space)?;
        let mut inputs = vec![address, if counts_lanes { Input::of(1) } else { self.input(words(&access))? }];
        if matches!(op, CompareAndSwap | TryStore { .. }) {
            inputs.push(self.input(words(&access))?);
        }
        self.instr.is_aggregated = counts_lanes;
        self.emit(Operation::Atomic(Access { offset, ..access }, op), CostClass::Memory, &results, &inputs)
    }

    pub(super) fn matrix_rows(&mut self, opcode: &str) -> Decoded {
        self.all_of(&["16"])?;
        let transposes = self.required(&[("M88", false), ("MT88", true)])?;
        let matrices = self.one_of(&[("2", 2), ("4", 4)]).unwrap_or(1);
        let rows = |offset| MatrixRows { space: Space::Shared, offset, matrices, transposes };
        if opcode == "LDSM" {
            let (results, (address, offset)) = (self.results(matrices.into())?, self.address(Space::Shared)?);
            return self.emit(Operation::MatrixLoad(rows(offset)), CostClass::Memory, &results, &[address]);
        }
        let ((address, offset), values) = (self.address(Space::Shared)?, self.input(matrices.into())?);
        self.emit(Operation::MatrixStore(rows(offset)), CostClass::Memory, &[], &[address, values])
    }

    pub(super) fn async_copy(&mut self) -> Decoded {
        let bytes = self.sized_access(Space::Global)?.bytes();
        let cache = if self.has("BYPASS") { CacheHint::L2Only } else { CacheHint::AllLevels };
        let ((to, shared_offset), (from, global_offset)) = (self.address(Space::Shared)?, self.address(Space::Global)?);
        let reads = if self.is_predicate_next() { self.predicate()? } else { Input::of(1) };
        let size = reads.constant().map_or(reads, |reads| Input::of(bytes * reads as u32));
        let copy = AsyncCopy {
            bytes: Some(bytes as u8).filter(|&bytes| bytes >= 4).ok_or(Unknown::Form)?,
            shared_offset,
            global_offset,
            cache,
            has_ignore_predicate: false,
            has_size_in_address: self.has("ZFILL"),
        };
        self.emit(Operation::AsyncCopy(copy), CostClass::Memory, &[], &[to, from, size])
    }

    pub(super) fn query_space(&mut self) -> Decoded {
        self.all_of(&["E"])?;
        let spaces = [("G", Some(Space::Global)), ("S", Some(Space::Shared)), ("L", Some(Space::Local)), ("D", None)];
        let space = self.required(&spaces)?;
        let (result, unused, (address, offset)) =
            (self.predicate_result()?, self.result()?, self.address(Space::Generic)?);
        unused.is_discarded().then_some(()).ok_or(Unknown::Operands)?;
        let query = space.map_or(Alu::IsInCluster(offset as i32), |space| Alu::IsSpace(space, offset as i32));
        self.emit(Operation::Alu(query), CostClass::Vote, &[result], &[address])
    }

    /// Invalidating L1 is a part of the fence or the access that it follows.
    pub(super) fn cache_control(&mut self) -> Decoded {
        if self.has("IVALL") {
            return Ok(());
        }
        let cache = self.required(&[("PF1", CacheHint::AllLevels), ("PF2", CacheHint::L2Only)])?;
        let (access, (address, offset)) = (self.access(Space::Generic, (Type::B8, 1))?, self.address(Space::Generic)?);
        self.emit(Operation::Prefetch(Access { offset, cache, ..access }), CostClass::Memory, &[], &[address])
    }
}

/// An address is a general register, perhaps scaled, plus a uniform one, plus an offset. Any may be left out.
fn sum_of(text: &str, is_wide: bool) -> Decoded<(Input, i64)> {
    let (mut input, mut offset) = (Input { words: smallvec![Value::ZERO; 2], ..Input::default() }, 0);
    let mut has_register = false;
    for part in text.split('+') {
        if let Some(number) = integer(part) {
            offset = i64::from(i32::try_from(number).map_err(|_| Unknown::Operands)?);
            continue;
        }
        let Some(Operand { term, suffix, is_negated: false, is_inverted: false, is_absolute: false, .. }) =
            operand(part)
        else {
            return Err(Unknown::Operands);
        };
        let reg = match term {
            Term::Zero => continue,
            Term::Register(reg) => reg,
            _ => return Err(Unknown::Operands),
        };
        let pair = [reg, Reg::new(reg.class(), reg.number() + 1)];
        match (suffix, is_wide) {
            (None, _) if has_register && reg.class() == Class::Uniform => {
                input = input.with(if is_wide { Modifier::PlusPair(pair) } else { Modifier::Plus(reg) });
            }
            _ if has_register => return Err(Unknown::Operands),
            (None | Some("64"), true) => input.words = tuple(reg, 2).map(Value::Reg).collect(),
            (None, false) | (Some("U32"), true) => input.words[0] = Value::Reg(reg),
            (Some(scale @ ("X4" | "X8" | "X16")), false) => {
                input.words[0] = Value::Reg(reg);
                input =
                    input.with(Modifier::ShiftedLeft(scale[1..].parse::<u8>().map_or(0, |scale| scale.ilog2() as u8)));
            }
            _ => return Err(Unknown::Operands),
        }
        has_register = true;
    }
    Ok((input, offset))
}
