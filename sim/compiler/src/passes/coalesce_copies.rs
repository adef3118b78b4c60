//! Gives both sides of a copy one name, where their values never need to differ, and drops the copy.

use rustc_hash::FxHashSet;

use crate::analysis::graph::Graph;
use crate::analysis::lists::Lists;
use crate::analysis::liveness::Liveness;
use crate::analysis::spans::visit_spans;
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Instr, Reg};

/// A family of copies may have this many conflicts for each of its spans, and all families this many more between
/// them. Past that, most of it is live at once, as in a shift register, and its copies stay.
const CONFLICTS_PER_SPAN: usize = 16;
const SPARE_CONFLICTS: usize = 1 << 19;

pub fn run(function: &mut Function) {
    if !function.instrs().any(|instr| instr.as_register_copy().is_some()) {
        return;
    }
    let graph = Graph::of(function);
    let weights = graph.weights();
    let mut copies: Vec<(f64, Reg, Reg)> = Vec::new();
    for (block, weight) in function.blocks.iter().zip(weights) {
        copies.extend(block.instrs.iter().filter_map(Instr::as_register_copy).map(|(to, from)| (weight, to, from)));
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut names = Names(function.per_register(None));
    let mut conflicts = conflicts(function, &graph, &mut copies);
    for (_, to, from) in copies {
        let (mut kept, mut gone) = (names.of(to), names.of(from));
        if kept == gone || conflicts[kept].contains(&gone) {
            continue;
        }
        if conflicts[kept].len() < conflicts[gone].len() {
            std::mem::swap(&mut kept, &mut gone);
        }
        names.0[gone] = Some(kept);
        function.registers[kept] = function.registers[kept].merged(function.registers[gone]);
        for other in std::mem::take(&mut conflicts[gone]) {
            conflicts[other].remove(&gone);
            conflicts[other].insert(kept);
            conflicts[kept].insert(other);
        }
    }
    for block in &mut function.blocks {
        block.instrs.iter_mut().for_each(|instr| instr.rename(|reg| names.of(reg)));
        block.instrs.retain(|instr| instr.as_register_copy().is_none_or(|(to, from)| to != from));
    }
}

struct Names(RegMap<Option<Reg>>);

impl Names {
    fn of(&mut self, reg: Reg) -> Reg {
        let mut name = reg;
        while let Some(next) = self.0[name] {
            self.0[name] = self.0[next].or(Some(next));
            name = next;
        }
        name
    }
}

/// A stretch of points at which a register is in use.
#[derive(Clone, Copy)]
struct Span {
    reg: Reg,
    start: usize,
    end: usize,
}

/// Interference, but only within families: registers that a chain of copies links. It drops from `copies` the families
/// that have too much.
fn conflicts(function: &Function, graph: &Graph, copies: &mut Vec<(f64, Reg, Reg)>) -> RegMap<FxHashSet<Reg>> {
    let mut families = Names(function.per_register(None));
    let mut is_copied = function.per_register(false);
    for &(_, to, from) in copies.iter() {
        (is_copied[to], is_copied[from]) = (true, true);
        let (to, from) = (families.of(to), families.of(from));
        if to != from {
            families.0[to] = Some(from);
        }
    }
    let mut spans = Vec::new();
    visit_spans(function, &Liveness::of(function, graph), |reg, span| {
        spans.extend(
            is_copied[reg].then(|| (families.of(reg).number(), Span { reg, start: span.start, end: span.end })),
        );
    });
    spans.reverse();
    let spans = Lists::grouped(function.registers.len(), &spans);

    let instrs: Vec<&Instr> = function.instrs().collect();
    let copied = copied_values(function);
    let mut conflicts = function.per_register(FxHashSet::default());
    let mut spare = SPARE_CONFLICTS;
    let mut is_crowded = vec![false; function.registers.len()];
    for (family, is_crowded) in is_crowded.iter_mut().enumerate() {
        let own = CONFLICTS_PER_SPAN * spans[family].len();
        let pairs = conflicting_pairs(&spans[family], &instrs, &copied, own + spare);
        spare = pairs.as_ref().map_or(0, |pairs| spare - pairs.len().saturating_sub(own));
        *is_crowded = pairs.is_none();
        for (result, other) in pairs.into_iter().flatten() {
            conflicts[result].insert(other);
            conflicts[other].insert(result);
        }
    }
    copies.retain(|&(_, to, _)| !is_crowded[families.of(to).number()]);
    conflicts
}

/// By point: for a copy between registers, a number that it shares with the copies of the same value in its block.
fn copied_values(function: &Function) -> Vec<Option<usize>> {
    let mut held = function.per_register(None);
    let mut copied = Vec::with_capacity(function.len());
    for block in &function.blocks {
        let start = copied.len();
        for instr in &block.instrs {
            let value = instr.as_register_copy().map(|(_, from)| {
                held[from] = held[from].filter(|&value| value >= start);
                *held[from].get_or_insert(copied.len())
            });
            instr.results.iter().for_each(|&reg| held[reg] = value);
            copied.push(value);
        }
    }
    copied
}

/// Each result with the registers in use beside it, but for those with the same value; `None` if there are over `limit`.
/// The spans are in the order of their starts.
fn conflicting_pairs(
    spans: &[Span],
    instrs: &[&Instr],
    copied: &[Option<usize>],
    limit: usize,
) -> Option<Vec<(Reg, Reg)>> {
    let (mut in_use, mut pairs) = (Vec::<Span>::new(), Vec::new());
    for starting in spans.chunk_by(|a, b| a.start == b.start) {
        let point = starting[0].start;
        in_use.extend(starting);
        let source = instrs[point].as_register_copy().map(|(_, from)| from);
        for result in starting.iter().map(|span| span.reg).filter(|reg| instrs[point].results.contains(reg)) {
            in_use.retain(|span| span.end > point);
            let is_equal = |span: &Span| {
                copied[point].is_some()
                    && copied[span.start] == copied[point]
                    && instrs[span.start].results[0] == span.reg
            };
            let others = in_use.iter().filter(|span| !is_equal(span)).map(|span| span.reg);
            let others = others.filter(|&other| other != result && Some(other) != source);
            pairs.extend(others.map(|other| (result, other)));
        }
        if pairs.len() > limit {
            return None;
        }
    }
    Some(pairs)
}
