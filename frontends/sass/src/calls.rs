//! Calls through a register: of the driver's functions, which become instructions, and through the program's pointers.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use gpusim_ir::address_map::{CODE_START, FUNCTION_BYTES};
use gpusim_ir::machine::{Assembly, Class, Instr, Operation, Reg, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Space, SystemCall};

use crate::banks::Banks;
use crate::error::{Error, Unknown};
use crate::kernel::Request;
use crate::listing::number;

/// A value is followed back through this many copies and loads.
const MAX_STEPS: u32 = 8;
/// That of what `malloc` gives.
const HEAP_ALIGN: u32 = 16;

pub fn resolve(assembly: &mut Assembly, banks: &Banks, request: Request, has_own_pointers: bool) -> Result<(), Error> {
    let is_indirect = |instr: &Instr| instr.op.is_call() && !instr.operands.is_empty();
    let calls: Vec<_> = (0..assembly.code.len()).filter(|&pc| is_indirect(&assembly.code[pc].0)).collect();
    if calls.is_empty() {
        return Ok(());
    }
    let predecessors = predecessors(assembly);
    for pc in calls {
        let flow = Flow { code: &assembly.code, predecessors: &predecessors, banks };
        let call = &assembly.code[pc].0;
        let address =
            flow.constant(pc, call.operands[0], MAX_STEPS).map(u64::from).filter(|&address| address >= CODE_START);
        let first = request.module.addresses().first_function;
        let callee = address.and_then(|address| {
            request.module.ir().functions.get((address.checked_sub(first)? / FUNCTION_BYTES) as usize)
        });
        let text = &call.native.as_ref().map_or("", |native| &native.text);
        let unknown =
            || Error::Unknown { what: Unknown::Callee, instruction: text.to_string(), ptx_line: call.position.line };
        let is_in_code = |name: &str| assembly.routines.iter().any(|routine| routine.name == name);
        match callee.filter(|callee| !is_in_code(&callee.name)) {
            Some(callee) => {
                let (system_call, words) = SystemCall::named(&callee.name).ok_or_else(unknown)?;
                become_system_call(&mut assembly.code[pc].0, system_call, words[1]);
            }
            None if text.contains(".ABS") && request.module.ir().address_taken.is_empty() => return Err(unknown()),
            None if request.has_ptx && !has_own_pointers => {
                // The assembler's pointers are offsets in a table, where the device's are the functions' addresses.
                let definitions = call.operands[0].reg().map_or(Vec::new(), |reg| flow.definitions(pc, reg));
                let looks_up = |&place: &usize| flow.literal_offset(&assembly.code[place].0).is_some();
                for place in definitions.into_iter().filter(looks_up).collect::<Vec<_>>() {
                    let lookup = &mut assembly.code[place].0;
                    lookup.op = Operation::Copy;
                    lookup.operands.truncate(lookup.results.len());
                    set_class(lookup, CostClass::BankLoad);
                }
            }
            None => {}
        }
    }
    Ok(())
}

fn set_class(instr: &mut Instr, class: CostClass) {
    instr.native.iter_mut().for_each(|native| Arc::make_mut(native).class = class);
}

/// Arguments go in the registers from R4 on, with pairs aligned, and results come back there.
fn become_system_call(instr: &mut Instr, call: SystemCall, argument_words: usize) {
    let (op, results, operands): (_, &[usize], &[usize]) = match call {
        SystemCall::Print => (Operation::Print, &[4], &[4, 5, 6, 7]),
        SystemCall::AssertFail => (Operation::AssertFail, &[], &[4, 5, 6, 7, 8, 10, 11]),
        SystemCall::Malloc => (Operation::Malloc, &[4, 5], &[4, 5, 6]),
        SystemCall::Free => (Operation::Free, &[], &[4, 5]),
        SystemCall::PureVirtual => (Operation::Trap, &[], &[]),
    };
    let register = |&number: &usize| Reg::new(Class::General, number);
    instr.op = op;
    instr.results = results.iter().map(register).collect();
    instr.operands = operands.iter().map(|number| Value::Reg(register(number))).collect();
    if op == Operation::Malloc && argument_words == 2 {
        instr.operands[2] = Value::Constant(HEAP_ALIGN);
    }
    if matches!(op, Operation::Malloc | Operation::Free) {
        set_class(instr, CostClass::Memory);
    }
}

/// Within each function: a call leads to the instruction after it.
fn predecessors(assembly: &Assembly) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); assembly.code.len() + 1];
    for (pc, (instr, targets)) in assembly.code.iter().enumerate() {
        let targets = targets.iter().map(|&target| target as usize).filter(|_| !instr.op.is_call());
        targets.chain(instr.may_fall_through().then_some(pc + 1)).for_each(|next| predecessors[next].push(pc));
    }
    predecessors
}

struct Flow<'a> {
    code: &'a [(Instr, Vec<u32>)],
    predecessors: &'a [Vec<usize>],
    banks: &'a Banks<'a>,
}

impl Flow<'_> {
    /// The instructions whose result a register may hold as this one is reached.
    fn definitions(&self, pc: usize, reg: Reg) -> Vec<usize> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), self.predecessors[pc].clone());
        while let Some(place) = pending.pop() {
            let instr = &self.code[place].0;
            if seen.insert(place) {
                let writes = instr.results.contains(&reg);
                found.extend(writes.then_some(place));
                pending.extend(self.predecessors[place].iter().filter(|_| !writes || instr.guard.is_some()));
            }
        }
        found
    }

    /// What an operand holds as this instruction is reached, if that is always the same.
    fn constant(&self, pc: usize, value: Value, steps: u32) -> Option<u32> {
        let Value::Reg(reg) = value else { return value.constant() };
        let [place] = self.definitions(pc, reg)[..] else { return None };
        let (instr, steps) = (&self.code[place].0, steps.checked_sub(1)?);
        let word = instr.results.iter().position(|&result| result == reg).filter(|_| instr.modifiers.is_empty())?;
        if instr.op == Operation::Copy {
            return self.constant(place, *instr.operands.get(word)?, steps);
        }
        let at = self.literal_offset(instr)? + self.constant(place, instr.operands[0], steps)? as usize;
        Some(number(&self.banks.literals, at + 4 * word, 4))
    }

    /// For a load from one of the assembler's tables, where its index counts from.
    fn literal_offset(&self, instr: &Instr) -> Option<usize> {
        let Operation::Load(access) = instr.op else { return None };
        usize::try_from(access.offset - self.banks.literals_start()).ok().filter(|_| access.space == Space::Param)
    }
}
