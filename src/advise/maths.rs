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
    ("expf", "__expf for expf", 8.0, 2.0),
    ("exp10f", "__exp10f for exp10f", 8.0, 2.0),
    ("logf", "__logf for logf", 24.0, 2.0),
    ("log2f", "__log2f for log2f", 26.0, 1.0),
    ("sinf", "__sinf for sinf, whose error grows with the angle", 24.0, 2.0),
    ("cosf", "__cosf for cosf, whose error grows with the angle", 24.0, 2.0),
    ("tanf", "__tanf for tanf, whose error grows with the angle", 26.0, 5.0),
    ("powf", "__powf for powf, where the base is positive", 60.0, 3.0),
];
/// The same for PTX's instructions, whose fast forms take two.
const OPERATIONS: [(&str, &str); 3] = [
    ("div.rn.", "__fdividef(x, y) for x / y, where |y| < 2^126"),
    ("rcp.rn.", "__fdividef(1, y) for 1 / y, where |y| < 2^126"),
    ("sqrt.rn.", "rsqrtf(x) for 1 / sqrtf(x) and x * rsqrtf(x) for sqrtf(x), where x > 0"),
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
    let (conversions, mut spared) = ([widened, narrowed].concat(), vec![0.0; case.code.len()]);
    conversions.iter().for_each(|&place| spared[place] = 1.0);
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

/// The slow functions that a line of source calls.
fn calls_in(line: &str) -> Vec<&'static (&'static str, &'static str, f64, f64)> {
    let code = line.split("//").next().and_then(|code| code.split("/*").next()).unwrap_or_default();
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let names = code.rsplit('(').skip(1).filter_map(|before| before.trim_end().rsplit(|c| !is_in_name(c)).next());
    names.filter_map(|name| FUNCTIONS.iter().find(|known| known.0 == name)).collect()
}

/// The library's functions are inlined, so only the source's line tells which instructions are theirs.
fn slow_functions(case: &Case, text: &ModuleText) -> Option<Finding> {
    let (instructions, mut fast_forms) = (&case.profile.instructions, BTreeSet::new());
    let mut by_ptx_line = BTreeMap::<_, Vec<_>>::new();
    for place in case.executed(|facts| !facts.reaches_memory()) {
        by_ptx_line.entry(instructions[place].ptx_line).or_default().push(place);
    }
    // A build with fast maths calls the fast forms by the same names, and flushes every product.
    let is_flushing = |&line: &u32| text.as_written(&CodeLine::Ptx(line)).is_some_and(|ptx| ptx.contains("mul.ftz"));
    let (is_fast, mut spared) = (by_ptx_line.keys().any(is_flushing), vec![0.0; instructions.len()]);
    for (&line, places) in &by_ptx_line {
        let ptx = text.as_written(&CodeLine::Ptx(line)).filter(|ptx| ptx.contains(".f32")).unwrap_or_default();
        let source = instructions[places[0]].source.clone().map(CodeLine::Source);
        let source = source.and_then(|line| text.as_written(&line)).filter(|_| !is_fast).unwrap_or_default();
        let share = if let Some((_, fast)) = OPERATIONS.iter().find(|(slow, _)| ptx.contains(slow)) {
            fast_forms.insert(fast.to_string());
            let counts = || places.iter().map(|&place| &instructions[place]);
            let calls = counts().map(|own| own.executions).max().unwrap_or(0) as f64;
            1.0 - FAST_OPERATION * calls / counts().map(|own| own.warp_instructions as f64).sum::<f64>()
        } else {
            let called = calls_in(source);
            fast_forms.extend(called.iter().map(|(_, fast, ..)| fast.to_string()));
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
    let problem = format!("About {:.0}% of the instructions go on the last bits of slow functions", 100.0 * share);
    let words = format!(
        "If less accuracy will do, use {}. `nvcc --use_fast_math` does so everywhere.",
        Vec::from_iter(fast_forms).join("; ")
    );
    let remedy = Remedy::supposing(words, [WhatIf::Spared(spared)]);
    Some(Finding { instructions: places, ..Finding::new(ProblemKind::SlowMaths, problem, vec![remedy]) })
}

#[test]
fn only_calls_of_the_slow_forms_count() {
    let names = |line| Vec::from_iter(calls_in(line).iter().map(|known| known.0));
    assert_eq!(names("y = __expf(x) + my_logf(x) * sinf (powf(x, 2)) + cosf; // not tanf(x)"), ["powf", "sinf"]);
}
