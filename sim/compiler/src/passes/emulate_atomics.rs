//! Turns each shared atomic that the chip lacks into a loop: load, compute, and store if nothing came between.

use smallvec::smallvec;

use crate::function::{Block, BlockId, Function, RegisterSupply};
use gpusim_arch::config::{AtomicValues, Config};
use gpusim_ir::machine::{Class, Guard, Instr, Operation, Results, Value};
use gpusim_ir::{Access, Arithmetic, AtomicOp, Compare, Opcode, Order, Space, Type};

pub fn run(function: &mut Function, config: &Config) {
    let emulated = |instr: &Instr| emulated(instr, &config.instruction_set.emulated_shared_atomics);
    // Each loop is a block, and so is what follows it.
    let mut starts = vec![0];
    for block in &function.blocks {
        starts.push(starts[starts.len() - 1] + 1 + 2 * block.instrs.iter().filter_map(emulated).count());
    }
    if starts.last() == Some(&function.blocks.len()) {
        return;
    }
    for block in std::mem::take(&mut function.blocks) {
        let mut instrs = Vec::new();
        for atomic in block.instrs {
            let Some((access, opcode)) = emulated(&atomic) else {
                instrs.push(atomic);
                continue;
            };
            let retry = function.blocks.len() + 1;
            let (body, old) = retry_loop(&atomic, access, opcode, retry, &mut function.registers);
            // Lanes that the guard turns off skip the loop, and must not seem to bring a value from further back.
            let cleared = old.iter().take(atomic.guard.map_or(0, |_| atomic.results.len()));
            instrs.extend(
                cleared.map(|&word| Instr { is_folded: true, ..Instr::copy(word, Value::ZERO, atomic.position) }),
            );
            instrs.push(Instr { guard: atomic.guard, ..Instr::new(Operation::Jump, &[], &[], atomic.position) });
            let successors = std::iter::once(retry).chain(atomic.guard.map(|_| retry + 1)).collect();
            function.blocks.push(Block { instrs, successors });
            function.blocks.push(body);
            let deliver = |(&to, from): (_, _)| atomic.replaced(Operation::Copy, &[to], &[Value::Reg(from)]);
            instrs = atomic.results.iter().zip(old).map(deliver).collect();
        }
        function.blocks.push(Block { instrs, successors: block.successors.iter().map(|&next| starts[next]).collect() });
    }
}

/// One whose lanes the warp combines has no others to wait for, and stays as it is.
fn emulated(instr: &Instr, lacked: &[AtomicValues]) -> Option<(Access, Opcode)> {
    let Operation::Atomic(access @ Access { space: Space::Shared, elements: 1, .. }, op) = instr.op else {
        return None;
    };
    let opcode = match op {
        AtomicOp::Add => Opcode::Add,
        AtomicOp::Min => Opcode::Min,
        AtomicOp::Max => Opcode::Max,
        AtomicOp::And => Opcode::And,
        AtomicOp::Or => Opcode::Or,
        AtomicOp::Xor => Opcode::Xor,
        _ => return None,
    };
    let values = match access.ty {
        ty if ty.is_float() => AtomicValues::Floats,
        ty if ty.bits() == 64 => AtomicValues::WideIntegers,
        _ => return None,
    };
    (lacked.contains(&values) && !instr.is_aggregated).then_some((access, opcode))
}

/// Block `id`, and the words that hold the old value after it.
fn retry_loop(
    atomic: &Instr,
    access: Access,
    opcode: Opcode,
    id: BlockId,
    registers: &mut RegisterSupply,
) -> (Block, Results) {
    let [old, new, stored]: [Results; 3] =
        std::array::from_fn(|_| (0..access.ty.words()).map(|_| registers.fresh(Class::General)).collect());
    let failed = registers.fresh(Class::Predicate);
    let values = |words: &Results| words.iter().copied().map(Value::Reg).collect::<Vec<_>>();
    let instr = |op, results: &[_], operands: &[&[Value]]| Instr::new(op, results, &operands.concat(), atomic.position);
    let accessing = |instr| Instr { object: atomic.object, provenance: atomic.provenance.clone(), ..instr };
    let (address, operand) = atomic.operands.split_at(2);
    let ty = match access.ty.bits() {
        16 => Type::B16,
        32 => Type::B32,
        _ => Type::B64,
    };

    let load = Operation::Load(Access { ty, order: Order::Relaxed, ..access });
    let mut instrs = vec![accessing(instr(load, &old, &[address]))];
    if matches!(opcode, Opcode::And | Opcode::Or | Opcode::Xor) {
        let word = |word: usize| {
            instr(Operation::integer(opcode, Type::B32), &[new[word]], &[&[operand[word], old[word].into()]])
        };
        instrs.extend((0..new.len()).map(word));
    } else {
        instrs.push(instr(Operation::Compute(Arithmetic::new(opcode, access.ty)), &new, &[operand, &values(&old)]));
    }
    let store =
        Operation::Atomic(Access { ty, ..access }, AtomicOp::TryStore { is_observed: !atomic.results.is_empty() });
    let test = Operation::integer(Opcode::Setp { compare: Compare::Eq, combine: None, paired: false }, ty);
    let guard = Some(Guard { predicate: failed, negated: false, preserves: true });
    instrs.extend([
        accessing(instr(store, &stored, &[address, &values(&old), &values(&new)])),
        instr(test, &[failed], &[&values(&stored), &[Value::ZERO; 2][..stored.len()]]),
        Instr { guard, ..instr(Operation::Jump, &[], &[]) },
    ]);
    (Block { instrs, successors: smallvec![id, id + 1] }, old)
}

/// For a block that is such a loop, whether the program reads the atomic's result.
pub fn is_observed(block: &Block) -> Option<bool> {
    block.instrs.iter().find_map(|instr| match instr.op {
        Operation::Atomic(_, AtomicOp::TryStore { is_observed }) => Some(is_observed),
        _ => None,
    })
}
