//! Arithmetic that is more exact than float code is likely to need: doubles, and the precise forms of slow functions.

use std::collections::{BTreeMap, BTreeSet};

use gpusim_engine::what_if::WhatIf;
use gpusim_ir::machine::Operation;
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Opcode, Type};

use super::ProblemKind;
use super::case::{Case, numbers};
use super::finding::{Finding, Remedy};
use crate::profile::{CodeLine, ModuleText};

/// What is written, its fast form, and about how many instructions each takes in the output of ptxas 13.0.
const FUNCTIONS: [(&str, &str, f64, f64); 8] = [
    ("expf", "__expf", 8.0, 2.0),
    ("exp10f", "__exp10f", 8.0, 2.0),
    ("logf", "__logf", 24.0, 2.0),
    ("log2f", "__log2f", 26.0, 1.0),
    ("sinf", "__sinf", 24.0, 2.0),
    ("cosf", "__cosf", 24.0, 2.0),
    ("tanf", "__tanf", 26.0, 5.0),
    ("powf", "__powf", 60.0, 3.0),
];
/// The same for PTX's instructions, whose fast forms take two.
const OPERATIONS: [(&str, &str); 3] = [
    ("div.rn.", "__fdividef(x, y) for x / y"),
    ("rcp.rn.", "__fdividef(1, x) for 1 / x"),
    ("sqrt.rn.", "x * rsqrtf(x) for sqrtf(x), where x > 0"),
];
const FAST_OPERATION: f64 = 2.0;
/// A smaller share of the instructions is not worth any accuracy.
const LEAST_SPARED: f64 = 0.05;

pub fn find(case: &Case, text: &ModuleText) -> Vec<Finding> {
    doubles(case).into_iter().chain(slow_functions(case, text)).collect()
}

fn converts(op: Operation, (wanted_from, to): (Type, Type)) -> bool {
    matches!(op, Operation::Compute(op) if op.ty == to && matches!(op.opcode, Opcode::Cvt { from, .. } if from == wanted_from))
}

/// Floats that become doubles and then floats again.
fn doubles(case: &Case) -> Option<Finding> {
    let [widened, narrowed] =
        [(Type::F32, Type::F64), (Type::F64, Type::F32)].map(|types| case.executed(|facts| converts(facts.op, types)));
    let in_doubles = case.executed(|facts| matches!(facts.class, CostClass::Double | CostClass::DoubleDivide));
    if widened.is_empty() || narrowed.is_empty() || in_doubles.is_empty() {
        return None;
    }
    let conversions = [widened, narrowed].concat();
    let spared = case.spared(|place, _| f64::from(u8::from(conversions.contains(&place))));
    let instructions = [&conversions[..], &in_doubles].concat();
    let problem = format!(
        "Floats are turned into doubles and back, in {:.0}% of the instructions",
        100.0 * case.weight(&instructions)
    );
    let text = "If single precision is enough, write constants with an f, as in 0.5f, declare variables and tables as \
                float, and call the float functions, such as sqrtf and expf.";
    let remedy = Remedy::supposing(text.into(), [WhatIf::InFloats(numbers(&in_doubles)), WhatIf::Spared(spared)]);
    Some(Finding { instructions, ..Finding::new(ProblemKind::Doubles, problem, vec![remedy]) })
}

/// The library's functions are inlined, so only the source's line tells which instructions are theirs.
fn slow_functions(case: &Case, text: &ModuleText) -> Option<Finding> {
    let (instructions, mut fast_forms) = (&case.profile.instructions, BTreeSet::new());
    let mut by_ptx_line = BTreeMap::<_, Vec<_>>::new();
    for place in case.executed(|facts| !facts.reaches_memory()) {
        by_ptx_line.entry(instructions[place].ptx_line).or_default().push(place);
    }
    let mut spared = vec![0.0; instructions.len()];
    for (&line, places) in &by_ptx_line {
        let ptx = text.as_written(&CodeLine::Ptx(line)).filter(|ptx| ptx.contains(".f32")).unwrap_or_default();
        let source = instructions[places[0]].source.clone().map(CodeLine::Source);
        let source = source.and_then(|line| text.as_written(&line)).unwrap_or_default();
        let share = if let Some((_, fast)) = OPERATIONS.iter().find(|(slow, _)| ptx.contains(slow)) {
            fast_forms.insert(fast.to_string());
            let counts = || places.iter().map(|&place| &instructions[place]);
            let calls = counts().map(|own| own.executions).max().unwrap_or(0) as f64;
            1.0 - FAST_OPERATION * calls / counts().map(|own| own.warp_instructions as f64).sum::<f64>()
        } else {
            let words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
            let called = Vec::from_iter(words.filter_map(|word| FUNCTIONS.iter().find(|known| known.0 == word)));
            fast_forms.extend(called.iter().map(|(slow, fast, ..)| format!("{fast} for {slow}")));
            let (slow, fast) = called.iter().fold((0.0, 0.0), |(slow, fast), own| (slow + own.2, fast + own.3));
            (slow - fast) / (slow + source.matches(['+', '-', '*']).count() as f64).max(1.0)
        };
        // The fast forms keep the one instruction of the special-function pipe.
        for &place in places.iter().filter(|&&place| case.code[place].class != CostClass::Special) {
            spared[place] = share.max(0.0);
        }
    }
    let saved = |place: usize| spared[place] * instructions[place].warp_instructions as f64;
    let share = (0..spared.len()).map(saved).sum::<f64>() / case.report.warp_instructions as f64;
    let mut places = Vec::from_iter((0..spared.len()).filter(|&place| saved(place) > 0.0 && share >= LEAST_SPARED));
    places.sort_by(|&a, &b| saved(b).total_cmp(&saved(a)));
    places.first()?;
    let problem = format!("Correctly rounded maths adds about {:.0}% of the instructions", 100.0 * share);
    let words = format!(
        "If a few bits of accuracy can go, use {}. `nvcc --use_fast_math` does so everywhere.",
        Vec::from_iter(fast_forms).join("; ")
    );
    let remedy = Remedy::supposing(words, [WhatIf::Spared(spared)]);
    Some(Finding { instructions: places, ..Finding::new(ProblemKind::SlowMaths, problem, vec![remedy]) })
}
