//! Merges loads, or stores, of neighbouring shared, local or block words into wide ones, where the address is known to be
//! aligned. A merged load takes the place of its first part, and a merged store that of its last.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::analysis::graph::Graph;
use crate::analysis::sweeps::Sweeps;
use crate::function::{Block, Function, RegMap};
use gpusim_ir::machine::{Effect, Instr, Operands, Operation, Results, Value, may_alias};
use gpusim_ir::{Access, Opcode, Order, Product, Space, Type};

/// Accesses of one kind to one base, with nothing between them that they could not move past: the place of each in
/// its block, by offset.
type Group = BTreeMap<i64, usize>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    space: Space,
    writes: bool,
}

pub fn run(function: &mut Function) {
    if !function.instrs().filter_map(access_of).any(is_plain) {
        return;
    }
    let alignments = alignment_bits(function);
    let definitions = function.definition_counts();
    for block in &mut function.blocks {
        let mut merged = vec![false; block.instrs.len()];
        for group in groups(block, &definitions) {
            for words in [4, 2] {
                merge_group(block, &group, words, &alignments, &mut merged);
            }
        }
        let mut merged = merged.into_iter();
        block.instrs.retain(|_| merged.next() == Some(false));
    }
}

fn access_of(instr: &Instr) -> Option<Access> {
    match instr.op {
        Operation::Load(access) | Operation::Store(access) => Some(access),
        _ => None,
    }
}

fn is_plain(access: Access) -> bool {
    matches!(access.space, Space::Shared | Space::Local | Space::Block)
        && access.order == Order::Weak
        && access.ty.bytes() >= 4
}

fn groups(block: &Block, definitions: &RegMap<u32>) -> Vec<Group> {
    // By kind and then by base, since an instruction ends all of a kind or none.
    let mut open: FxHashMap<Kind, FxHashMap<Value, Group>> = FxHashMap::default();
    let mut closed = Vec::new();
    for (place, instr) in block.instrs.iter().enumerate() {
        let data = || instr.results.iter().copied().chain(instr.operands[2..].iter().filter_map(|value| value.reg()));
        let member = access_of(instr)
            .filter(|&access| is_plain(access) && instr.guard.is_none() && data().all(|reg| definitions[reg] == 1))
            .map(|access| (Kind { space: access.space, writes: instr.results.is_empty() }, instr.operands[0], access));
        // To ptxas a division is already a branch, which ends the block.
        let effect = if super::expand_float_division::expands(instr) { Effect::Ordered } else { instr.op.effect() };
        let ends = |kind: &Kind| match effect {
            Effect::Writes(space) => may_alias(kind.space, space),
            Effect::Reads(space) => kind.writes && may_alias(kind.space, space),
            effect => effect == Effect::Ordered || (effect == Effect::Collective && kind.writes),
        };
        // Stores to one base may pass one another unless they overlap.
        let joined = member.and_then(|(kind, base, access)| {
            let bases = open.get_mut(&kind)?;
            if kind.writes && overlaps(block, bases.get(&base)?, access) { None } else { bases.remove(&base) }
        });
        closed.extend(
            open.extract_if(|kind, _| ends(kind)).flat_map(|(_, bases)| bases.into_values()).filter(has_several),
        );
        if let Some((kind, base, access)) = member {
            let mut group = joined.unwrap_or_default();
            group.entry(access.offset).or_insert(place);
            open.entry(kind).or_default().insert(base, group);
        }
        for base in instr.results.iter().filter(|&&reg| definitions[reg] > 1).map(|&reg| Value::Reg(reg)) {
            closed.extend(open.values_mut().filter_map(|bases| bases.remove(&base)));
        }
    }
    closed.extend(open.into_values().flat_map(FxHashMap::into_values));
    closed
}

fn has_several(group: &Group) -> bool {
    group.len() > 1
}

fn overlaps(block: &Block, group: &Group, access: Access) -> bool {
    let last_before_end = group.range(..access.offset.saturating_add(access.bytes().into())).next_back();
    last_before_end
        .and_then(|(_, &earlier)| access_of(&block.instrs[earlier]))
        .is_some_and(|earlier| earlier.offset.saturating_add(earlier.bytes().into()) > access.offset)
}

fn merge_group(block: &mut Block, group: &Group, words: usize, alignments: &RegMap<u8>, merged: &mut [bool]) {
    let bytes = 4 * words as i64;
    let mut taken_until = i64::MIN;
    for (&start, &first) in group {
        let is_aligned = match block.instrs[first].operands[0] {
            Value::Constant(base) => start.wrapping_add(base.into()) % bytes == 0,
            base => start % bytes == 0 && u32::from(bits_of(alignments, base)) >= bytes.ilog2(),
        };
        if !is_aligned || start < taken_until {
            continue;
        }
        let (mut results, mut stored, mut parts) = (Results::new(), Operands::new(), Vec::new());
        while results.len() + stored.len() < words
            && let offset = start.saturating_add(4 * (results.len() + stored.len()) as i64)
            && let Some(&part) = group.get(&offset).filter(|&&part| !merged[part])
            && access_of(&block.instrs[part]).is_some_and(|access| access.offset == offset)
        {
            results.extend_from_slice(&block.instrs[part].results);
            stored.extend_from_slice(&block.instrs[part].operands[2..]);
            parts.push(part);
        }
        let kept = if stored.is_empty() { parts.iter().min() } else { parts.iter().max() };
        if let Some(&kept) = kept.filter(|_| results.len() + stored.len() == words && parts.len() > 1) {
            parts.iter().for_each(|&part| merged[part] = part != kept);
            let wide = &mut block.instrs[kept];
            if let Some(access) = wide.op.access_mut() {
                *access = Access { ty: Type::B32, elements: words as u8, offset: start, ..*access };
            }
            wide.results = results;
            wide.operands.truncate(2);
            wide.operands.extend(stored);
            taken_until = start.saturating_add(bytes);
        }
    }
}

/// Enough for the widest load.
const ALIGNED: u8 = 4;

fn bits_of(alignments: &RegMap<u8>, value: Value) -> u8 {
    match value {
        Value::Reg(reg) => alignments[reg],
        Value::Constant(bits) => ALIGNED.min(bits.trailing_zeros() as u8),
        _ => 0,
    }
}

/// How many low bits of each register are always zero.
fn alignment_bits(function: &Function) -> RegMap<u8> {
    let mut alignments = function.per_register(ALIGNED);
    let mut sweeps = Sweeps::new(function, &Graph::of(function));
    while let Some((_, instr)) = sweeps.next() {
        let bits = result_bits(instr, &alignments).min(ALIGNED);
        for (&reg, bits) in instr.results.iter().zip(std::iter::once(bits).chain(std::iter::repeat(0))) {
            if bits < alignments[reg] {
                alignments[reg] = bits;
                sweeps.revisit_register(reg);
            }
        }
    }
    alignments
}

fn result_bits(instr: &Instr, alignments: &RegMap<u8>) -> u8 {
    let operand = |place: usize| bits_of(alignments, instr.operands[place]);
    match instr.as_integer().filter(|(_, ty)| ty.bits() == 32) {
        _ if instr.op == Operation::Copy => operand(0),
        Some((Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::Xor | Opcode::Selp, _)) => operand(0).min(operand(1)),
        Some((Opcode::And, _)) => operand(0).max(operand(1)),
        Some((Opcode::Shl, _)) => operand(0) + instr.operands[1].constant().map_or(0, |count| count.min(32) as u8),
        Some((Opcode::Mul(Product::Low | Product::Wide), _)) => operand(0) + operand(1),
        Some((Opcode::Mad(Product::Low | Product::Wide), _)) => (operand(0) + operand(1)).min(operand(2)),
        _ => 0,
    }
}
