//! Strength reduction: where a loop multiplies an induction variable, the product becomes an induction variable too.
//!
//! An induction variable is a web of phis, selects and additions of invariants, so a counter that wraps round is one.
//! A chain of operations with invariant operands is an affine function `f`, and `f(x + k) = f(x) + slope(k)` holds in
//! 32-bit arithmetic whatever overflows. So a copy of the web can carry `f(x)` in place of `x`.

use rustc_hash::FxHashMap;

use crate::analysis::graph::Graph;
use crate::analysis::lists::Lists;
use crate::cost::cost;
use crate::function::{BlockId, Function, RegMap, RegisterSupply};
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Class, Instr, Operands, Operation, Reg, Value};
use gpusim_ir::{Opcode, Product};

const MAX_WEB_REGISTERS: usize = 16;
const MAX_CHAIN_INSTRUCTIONS: usize = 6;
/// Each new variable takes a register, and more for its steps.
const MAX_VARIABLES_PER_LOOP: usize = 4;

/// A block, and a place in it.
type Site = (BlockId, usize);

/// Operations to apply in turn. Each has a zero in the given place, which is that of the operand that varies.
type Chain = Vec<(Operation, Operands, usize)>;

struct Loop<'a> {
    function: &'a Function,
    definitions: &'a Lists<Site>,
    /// By block: the header of the last loop that was found to hold it.
    marks: &'a [BlockId],
    header: BlockId,
    preheader: BlockId,
}

struct Edits {
    registers: RegisterSupply,
    /// What goes before each site.
    inserted: FxHashMap<Site, Vec<Instr>>,
    /// The instructions that become copies of a new variable.
    replaced: FxHashMap<Site, Reg>,
}

/// For a function in SSA form. It leaves multiplications that are one instruction, which an addition would not beat.
pub fn run(function: &mut Function, config: &Config) {
    let is_slow = |instr: &Instr| {
        matches!(instr.as_integer(), Some((Opcode::Mul(Product::Low) | Opcode::Mad(Product::Low), ty)) if ty.bits() == 32)
            && cost(instr, config).instructions > 1
    };
    if !function.instrs().any(is_slow) {
        return;
    }
    let graph = Graph::of(function);
    let dominators = graph.dominators();
    let (mut definitions, mut last_user) = (Vec::new(), function.per_register(None));
    for (id, block) in function.blocks.iter().enumerate() {
        for (place, instr) in block.instrs.iter().enumerate() {
            definitions.extend(instr.results.iter().map(|reg| (reg.number(), (id, place))));
            instr.reads().for_each(|reg| last_user[reg] = Some((id, place)));
        }
    }
    let definitions = Lists::grouped(function.registers.len(), &definitions);
    let uses = function.use_counts();
    let mut edits =
        Edits { registers: function.registers.clone(), inserted: FxHashMap::default(), replaced: FxHashMap::default() };
    let mut marks = vec![usize::MAX; function.blocks.len()];
    for found in graph.loops().into_iter().rev() {
        // Inner loops came first, and have had their blocks.
        let own: Vec<BlockId> = found.blocks.iter().copied().filter(|&block| marks[block] == usize::MAX).collect();
        found.blocks.iter().for_each(|&block| marks[block] = found.header);
        let Some(preheader) = found.preheader(&graph, &dominators) else { continue };
        let this = Loop { function, definitions: &definitions, marks: &marks, header: found.header, preheader };
        let sites = own.iter().flat_map(|&id| (0..function.blocks[id].instrs.len()).map(move |place| (id, place)));
        let (mut variables, mut webs) = (FxHashMap::<(Chain, Reg), Reg>::default(), 0);
        for site in sites.filter(|&site| is_slow(this.at(site))) {
            let Some((input, chain, end)) = this.chain_from(site, &uses, &last_user) else { continue };
            if !variables.contains_key(&(chain.clone(), input))
                && webs < MAX_VARIABLES_PER_LOOP
                && let Some(web) = this.web_of(input)
            {
                webs += 1;
                let copies = this.copy_web(&web, &chain, &mut edits);
                variables.extend(web.into_iter().zip(copies).map(|(old, new)| ((chain.clone(), old), new)));
            }
            edits.replaced.extend(variables.get(&(chain, input)).map(|&variable| (end, variable)));
        }
    }
    edits.apply(function);
}

impl Edits {
    fn apply(mut self, function: &mut Function) {
        function.registers = self.registers;
        for (id, block) in function.blocks.iter_mut().enumerate() {
            for (place, instr) in std::mem::take(&mut block.instrs).into_iter().enumerate() {
                block.instrs.extend(self.inserted.remove(&(id, place)).into_iter().flatten());
                block.instrs.push(match self.replaced.get(&(id, place)) {
                    Some(&variable) => instr.replaced(Operation::Copy, &instr.results, &[variable.into()]),
                    None => instr,
                });
            }
        }
    }
}

impl Loop<'_> {
    fn at(&self, (block, place): Site) -> &Instr {
        &self.function.blocks[block].instrs[place]
    }

    fn holds(&self, (block, _): Site) -> bool {
        self.marks[block] == self.header
    }

    fn varies(&self, value: Value) -> bool {
        value.reg().is_some_and(|reg| self.definitions[reg.number()].iter().any(|&site| self.holds(site)))
    }

    /// The place of the one operand that varies, if the result is an affine function of it.
    fn affine_operand(&self, instr: &Instr) -> Option<usize> {
        let (opcode, _) = instr.as_integer().filter(|(_, ty)| ty.bits() == 32 && instr.guard.is_none())?;
        let mut varying = (0..instr.operands.len()).filter(|&place| self.varies(instr.operands[place]));
        let place = varying.next().filter(|_| varying.next().is_none())?;
        let is_affine = matches!(
            (opcode, place),
            (Opcode::Add | Opcode::Mul(Product::Low) | Opcode::Mad(Product::Low), _) | (Opcode::Shl | Opcode::Sub, 0)
        );
        is_affine.then_some(place)
    }

    /// The longest chain whose inner values have no other use, with its input and its last instruction.
    fn chain_from(&self, start: Site, uses: &RegMap<u32>, users: &RegMap<Option<Site>>) -> Option<(Reg, Chain, Site)> {
        let input = self.at(start).operands[self.affine_operand(self.at(start))?].reg()?;
        let (mut chain, mut end, mut next) = (Chain::new(), start, Some(start));
        while let Some(site) = next.filter(|&site| site.0 == start.0 && chain.len() < MAX_CHAIN_INSTRUCTIONS)
            && let instr = self.at(site)
            && let Some(place) = self.affine_operand(instr)
        {
            let mut operands = instr.operands.clone();
            operands[place] = Value::ZERO;
            chain.push((instr.op, operands, place));
            (end, next) = (site, users[instr.results[0]].filter(|_| uses[instr.results[0]] == 1));
        }
        Some((input, chain, end))
    }

    /// The operands through which an instruction of a web passes its value on.
    fn carried(&self, instr: &Instr) -> Option<std::ops::Range<usize>> {
        match instr.as_integer() {
            _ if instr.guard.is_some() => None,
            Some((Opcode::Selp, ty)) if ty.bits() == 32 => Some(0..2),
            Some((Opcode::Add, _)) => self.affine_operand(instr).map(|place| place..place + 1),
            _ => (instr.op == Operation::Copy).then_some(0..1),
        }
    }

    /// `None` unless the register is an induction variable.
    fn web_of(&self, reg: Reg) -> Option<Vec<Reg>> {
        let (mut web, mut visited) = (vec![reg], 0);
        while let Some(&member) = web.get(visited) {
            visited += 1;
            for &site in &self.definitions[member.number()] {
                let instr = self.at(site);
                for &value in &instr.operands[self.carried(instr)?] {
                    web.extend(value.reg().filter(|reg| self.varies(value) && !web.contains(reg)));
                }
                if web.len() > MAX_WEB_REGISTERS {
                    return None;
                }
            }
        }
        Some(web)
    }

    /// Returns the register that holds `chain` of each member.
    fn copy_web(&self, web: &[Reg], chain: &Chain, edits: &mut Edits) -> Vec<Reg> {
        let copies: Vec<Reg> = web.iter().map(|_| edits.registers.fresh(Class::General)).collect();
        let end_of = |block: BlockId| (block, self.function.blocks[block].instrs.len() - 1);
        for (member, &copy) in web.iter().zip(&copies) {
            for &site in &self.definitions[member.number()] {
                let old = self.at(site);
                // The chain's operands are ready only at the end of a block that enters the loop.
                let (before, setup) = match self.holds(site) {
                    true => ((site.0, site.1 + 1), end_of(self.preheader)),
                    false => (end_of(site.0), end_of(site.0)),
                };
                let carried = self.carried(old).unwrap_or_default();
                let mut operands = old.operands.clone();
                for (place, value) in operands.iter_mut().enumerate() {
                    *value = match web.iter().position(|&reg| *value == reg.into()) {
                        Some(index) => copies[index].into(),
                        None if carried.contains(&place) => evaluate(chain, *value, false, old, setup, edits),
                        None if carried.len() == 1 => evaluate(chain, *value, true, old, setup, edits),
                        None => *value,
                    };
                }
                edits.inserted.entry(before).or_default().push(Instr::new(old.op, &[copy], &operands, old.position));
            }
        }
        copies
    }
}

/// Inserts the chain, or only its multiplications, before `site`.
fn evaluate(chain: &Chain, mut value: Value, is_slope: bool, user: &Instr, site: Site, edits: &mut Edits) -> Value {
    for (op, operands, place) in chain {
        let result = edits.registers.fresh(Class::General);
        let mut instr = Instr::new(*op, &[result], operands, user.position);
        instr.operands[*place] = value;
        match (instr.as_integer().filter(|_| is_slope), place) {
            (Some((Opcode::Add | Opcode::Sub, _)), _) | (Some((Opcode::Mad(_), _)), 2) => continue,
            (Some((Opcode::Mad(product), ty)), _) => {
                instr.op = Operation::integer(Opcode::Mul(product), ty);
                instr.operands.pop();
            }
            _ => {}
        }
        edits.inserted.entry(site).or_default().push(instr);
        value = result.into();
    }
    value
}
