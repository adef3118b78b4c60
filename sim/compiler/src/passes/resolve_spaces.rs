//! Turns `cvta` into arithmetic and, on a chip with no generic addressing, decides each generic access's space.

use crate::function::{Function, RegMap};
use gpusim_arch::config::Config;
use gpusim_ir::address_map::{conversion, is_wide, tag_of, window_of};
use gpusim_ir::diagnostic::{Code, Diagnostic, Place, Setting};
use gpusim_ir::machine::{Instr, Operation, Value};
use gpusim_ir::{Opcode, Space, Type};

/// What the low word of a value may point into. In a sum, the later variant is the pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Nothing,
    /// It came from memory or from a call.
    Unknown,
    Global,
    Shared,
    Local,
    Const,
    Param,
    Block,
    Several,
}

impl Target {
    fn of(space: Space) -> Self {
        match space {
            Space::Generic | Space::Global => Target::Global,
            Space::Shared => Target::Shared,
            Space::Local => Target::Local,
            Space::Const => Target::Const,
            Space::Param => Target::Param,
            Space::Block => Target::Block,
        }
    }

    fn space(self) -> Option<Space> {
        let spaces = [Space::Global, Space::Shared, Space::Local, Space::Const, Space::Param, Space::Block];
        spaces.into_iter().find(|&space| Target::of(space) == self)
    }

    fn either(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Target::Nothing, only) => only,
            (a, b) if a == b => a,
            // Either may be a mere number, so that a sum with a real pointer is still that pointer.
            (Target::Unknown, Target::Global) => Target::Unknown,
            _ => Target::Several,
        }
    }
}

/// Returns the PTX lines of the accesses that had to be taken for global.
pub fn run(function: &mut Function, config: &Config) -> Vec<u32> {
    let mut unresolved = Vec::new();
    if !config.capabilities.generic_addressing {
        let targets = infer(function);
        for instr in function.instrs_mut() {
            let Some(access) = instr.op.access_mut().filter(|access| access.space == Space::Generic) else { continue };
            let target = target_of(&targets, instr.operands[0]);
            // What looks global may be an unknown pointer plus a parameter, so hardware that can tell is left to.
            if config.space_decoder().is_some() && target.space().is_none_or(|space| space == Space::Global) {
                continue;
            } else if matches!(target, Target::Unknown | Target::Several) {
                unresolved.push(instr.position.line);
            }
            access.space = target.space().unwrap_or(Space::Global);
            access.offset = access.offset.wrapping_sub_unsigned(window_of(access.space));
            if !is_wide(access.space) {
                instr.operands[1] = Value::ZERO;
            }
        }
    }
    for instr in function.instrs_mut() {
        if let Operation::ToGeneric(space) = instr.op {
            let (has_tags, is_of_variable) =
                (config.proposals.tagged_pointers.is_some(), instr.object.take().is_some());
            // A variable's address has its tag. Any other may have lost it, or never had one.
            let (op, bits) = if has_tags && !is_of_variable && tag_of(space) != 0 {
                (Operation::integer(Opcode::Or, Type::B32), tag_of(space) as u32)
            } else {
                (Operation::integer(Opcode::Add, Type::U32), conversion(space, has_tags))
            };
            instr.op = op;
            instr.operands.push(Value::Constant(bits));
        }
    }
    unresolved
}

pub fn warning(mut unresolved_lines: Vec<u32>, config: &Config, parts: &gpusim_ir::Parts) -> Option<Diagnostic> {
    unresolved_lines.sort_unstable();
    unresolved_lines.dedup();
    let lines: Vec<_> = unresolved_lines.iter().map(|&line| parts.describe(line)).collect();
    let subject = match &lines[..] {
        [] => return None,
        [line] => format!("line {line}: cannot tell which space this pointer refers to"),
        _ => format!("lines {}: cannot tell which space these pointers refer to", lines.join(", ")),
    };
    let warning = Code::AssumedSpace.warning(format!("{subject}, and {} has no generic addressing", config.name));
    let warning = warning.at(Place::PtxLine(unresolved_lines[0]));
    Some(warning.hint_with(Setting::AssumeSpace, "LINE=SPACE", "assuming global memory, unless told with {}"))
}

fn target_of(targets: &RegMap<Target>, value: Value) -> Target {
    match value {
        Value::Reg(reg) => targets[reg],
        Value::Parameter(_) => Target::Global,
        _ => Target::Nothing,
    }
}

/// Climbs to a fixed point. A sum is judged only once its operands have settled, or an index loaded from memory
/// could pass for the pointer; so each round starts afresh from the last one's answer.
fn infer(function: &Function) -> RegMap<Target> {
    const MAX_ROUNDS: usize = 32;
    let mut settled = function.per_register(Target::Nothing);
    for _ in 0..MAX_ROUNDS {
        let mut next = function.per_register(None);
        for instr in function.instrs() {
            let Some(&result) = instr.results.first() else { continue };
            let target = result_target(instr, |value| match value {
                Value::Reg(reg) => next[reg].unwrap_or(settled[reg]),
                other => target_of(&settled, other),
            });
            // Any element of a vector may be a pointer.
            let elements = if matches!(instr.op, Operation::Load(_)) { &instr.results[..] } else { &[result] };
            elements.iter().for_each(|&reg| next[reg] = Some(next[reg].unwrap_or(Target::Nothing).either(target)));
        }
        let mut changed = false;
        for &result in function.instrs().flat_map(|instr| &instr.results) {
            let target = next[result].unwrap_or(Target::Nothing);
            changed |= std::mem::replace(&mut settled[result], target) != target;
        }
        if !changed {
            break;
        }
    }
    settled
}

fn result_target(instr: &Instr, target: impl Fn(Value) -> Target) -> Target {
    let operand = |place: usize| target(instr.operands[place]);
    match (instr.op, instr.as_integer()) {
        (Operation::ToGeneric(space), _) => Target::of(space),
        (Operation::Copy, _) => operand(0),
        (Operation::Load(_) | Operation::Atomic(..) | Operation::GetArgument(_) | Operation::Warp(_), _) => {
            Target::Unknown
        }
        (_, Some((Opcode::Add | Opcode::And | Opcode::Or, ty))) => operand(0).max(operand(ty.words())),
        (_, Some((Opcode::Sub, ty))) if operand(0) != operand(ty.words()) => operand(0),
        (_, Some((Opcode::Mad(_), ty))) => operand(2 * ty.words()),
        (_, Some((Opcode::Selp, _))) => operand(0).either(operand(1)),
        _ => Target::Nothing,
    }
}
