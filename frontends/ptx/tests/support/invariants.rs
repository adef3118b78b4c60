//! What the IR promises the back end, stated apart from the parser. The property test and the fuzzer share it.

use gpusim_ir::*;

/// Panics if the module breaks a promise.
pub fn check(module: &Module) {
    assert!(matches!(module.address_bits, 32 | 64));
    for variable in &module.variables {
        assert!(variable.align.is_power_of_two() && variable.space != Space::Generic, "{variable:?}");
        assert!(variable.initial.len() as u64 <= variable.bytes, "{}", variable.name);
        for relocation in &variable.relocations {
            assert!(relocation.offset + relocation.address_bytes.len() as u64 <= variable.bytes, "{relocation:?}");
        }
    }
    for function in &module.functions {
        for parameter in function.parameters.iter().chain(&function.results) {
            match *parameter {
                Parameter::Variable(id) => assert_eq!(module.variable(id).space, Space::Param),
                Parameter::Register(id) => assert!(!function.is_kernel && id.index() < function.registers.len()),
            }
        }
        let Some(body) = &function.body else { continue };
        assert!(body.labels.iter().all(|label| label.instruction <= body.instructions.len()));
        for instruction in &body.instructions {
            assert!(references_exist(module, body, instruction), "{instruction:?}");
            assert!(is_well_typed(module, function, instruction), "{instruction:?}");
        }
    }
}

fn references_exist(module: &Module, body: &Body, instruction: &Instruction) -> bool {
    let targets = match &instruction.op {
        Op::Branch(label) => std::slice::from_ref(label),
        Op::BranchIndexed(labels) => labels,
        _ => &[],
    };
    targets.iter().all(|label| label.index() < body.labels.len())
        && instruction.position.source.is_none_or(|source| module.source_files.contains_key(&source.file))
        && instruction.operands.iter().all(|operand| match operand {
            Operand::Variable(id, _) => id.index() < module.variables.len(),
            Operand::Function(id) => id.index() < module.functions.len(),
            _ => true,
        })
}

fn is_well_typed(module: &Module, function: &Function, instruction: &Instruction) -> bool {
    let holds = |id: RegisterId, ty: Type| {
        let register = function.registers[id.index()].ty;
        (register == Type::Pred) == (ty == Type::Pred) && register.bits() >= ty.bits()
    };
    if instruction.guard.is_some_and(|guard| !holds(guard.predicate, Type::Pred)) {
        return false;
    }
    let Some((results, operands)) = types(module, instruction) else { return true };
    (results.len(), operands.len()) == (instruction.results.len(), instruction.operands.len())
        && instruction.results.iter().zip(results).all(|(result, ty)| result.is_none_or(|id| holds(id, ty)))
        && instruction.operands.iter().zip(operands).all(|(operand, ty)| match *operand {
            Operand::Register(id) => holds(id, ty),
            Operand::Not(id) => ty == Type::Pred && holds(id, ty),
            Operand::Immediate(bits) => ty == ADDRESS || ty.bits() == 64 || bits >> ty.bits() == 0,
            _ => ty != Type::Pred,
        })
}

/// Stands for an address. It is as wide as the narrowest address, and never the type of an immediate.
const ADDRESS: Type = Type::E5m2x2;

/// The types of the results and operands, where the operation alone decides them.
fn types(module: &Module, instruction: &Instruction) -> Option<(Vec<Type>, Vec<Type>)> {
    use Type::{B32, B64, Pred};
    let many = |ty: Type, count: u8| vec![ty; count.into()];
    let after_address = |rest: Vec<Type>| [vec![ADDRESS], rest].concat();
    Some(match instruction.op {
        Op::Arithmetic(form) => (form.result_types().to_vec(), form.operand_types().to_vec()),
        Op::Move(ty) | Op::ToGeneric(_, ty) | Op::FromGeneric(_, ty) => (vec![ty], vec![ty]),
        Op::Pack(ty) => (vec![ty], parts(ty, instruction.operands.len())),
        Op::Unpack(ty) => (parts(ty, instruction.results.len()), vec![ty]),
        Op::IsSpace(_) | Op::IsInCluster => (vec![Pred], vec![ADDRESS]),
        Op::MapToBlock(ty) => (vec![ty], vec![ty, B32]),
        Op::BlockOfAddress(ty) => (vec![B32], vec![ty]),
        Op::Async(op) => {
            let addresses = match op {
                AsyncOp::Bulk(_) => 3,
                AsyncOp::RemoteStore { .. } => 2,
                AsyncOp::FetchMap | AsyncOp::DropMap => 1,
                _ => 0,
            };
            let sums = if let AsyncOp::Multiply { multiply, .. } = op { multiply.accumulator_words() } else { 0 };
            (vec![B32; sums], [&vec![ADDRESS; addresses], &op.operand_types()[addresses..]].concat())
        }
        Op::Load(access) => (many(access.ty, access.elements), vec![ADDRESS]),
        Op::Store(access) => (vec![], after_address(many(access.ty, access.elements))),
        Op::Atomic(access, op) => {
            let values = access.elements + u8::from(op == AtomicOp::CompareAndSwap);
            (many(access.ty, access.elements), after_address(many(access.ty, values)))
        }
        Op::Prefetch(_) => (vec![], vec![ADDRESS]),
        Op::AsyncCopy(copy) => (vec![], vec![ADDRESS, ADDRESS, if copy.has_ignore_predicate { Pred } else { B32 }]),
        Op::Mbarrier(_, op) => match op {
            MbarrierOp::Init | MbarrierOp::Transaction { .. } => (vec![], vec![ADDRESS, B32]),
            MbarrierOp::Invalidate | MbarrierOp::AsyncArrive { .. } => (vec![], vec![ADDRESS]),
            MbarrierOp::Arrive { .. } => (vec![B64], vec![ADDRESS, B32]),
            MbarrierOp::Test { by_parity, .. } => (vec![Pred], vec![ADDRESS, if by_parity { B32 } else { B64 }]),
            MbarrierOp::PendingCount => (vec![B32], vec![B64]),
        },
        Op::Texture(fetch) => (many(fetch.result, fetch.results()), [vec![B64], many(B32, fetch.operands())].concat()),
        Op::TextureQuery(_) => (vec![B32], vec![B64]),
        Op::Surface(surface, op) => {
            let place = [vec![B64], many(B32, surface.geometry.coordinates())].concat();
            let values = many(op.access().ty, op.access().elements);
            if matches!(op, SurfaceOp::Load(_)) { (values, place) } else { (vec![], [place, values].concat()) }
        }
        Op::Warp(op) => match op {
            WarpOp::Shuffle(_) => (vec![B32, Pred], many(B32, 4)),
            WarpOp::Vote(mode) => (vec![if mode == VoteMode::Ballot { B32 } else { Pred }], vec![Pred, B32]),
            WarpOp::MatchAny(ty) | WarpOp::Reduce(_, ty) => (vec![B32], vec![ty, B32]),
            WarpOp::MatchAll(ty) => (vec![B32, Pred], vec![ty, B32]),
            WarpOp::Elect => (vec![B32, Pred], vec![B32]),
            WarpOp::Sync => (vec![], vec![B32]),
            WarpOp::ActiveMask => (vec![B32], vec![B32]),
            WarpOp::SyncApart | WarpOp::FirstLane => panic!("only machine code has {op:?}"),
        },
        Op::Barrier(Barrier::Sync | Barrier::Arrive) => (vec![], vec![B32, B32]),
        Op::Barrier(barrier) => (vec![if barrier == Barrier::Count { B32 } else { Pred }], vec![B32, B32, Pred]),
        Op::Matrix(MatrixOp::Load(rows)) => (many(B32, rows.matrices), vec![ADDRESS]),
        Op::Matrix(MatrixOp::Store(rows)) => (vec![], after_address(many(B32, rows.matrices))),
        Op::Alloca { ty, .. } => (vec![ty], vec![ty]),
        Op::StackSave(ty) => (vec![ty], vec![]),
        Op::StackRestore(ty) => (vec![], vec![ty]),
        Op::BranchIndexed(_) | Op::Sleep => (vec![], vec![B32]),
        Op::Call { arguments } => {
            if let Operand::Function(id) = instruction.operands[0] {
                let callee = module.function(id);
                assert_eq!(arguments, callee.parameters.len());
                assert_eq!(instruction.operands.len(), 1 + arguments + callee.results.len());
            }
            return None;
        }
        Op::Matrix(_) | Op::Nop => return None,
        _ => (vec![], vec![]),
    })
}

fn parts(whole: Type, count: usize) -> Vec<Type> {
    assert!(matches!(count, 2 | 4));
    let part = [Type::B8, Type::B16, Type::B32].into_iter().find(|part| part.bits() * count as u32 == whole.bits());
    vec![part.expect("parts of 8, 16 or 32 bits"); count]
}
