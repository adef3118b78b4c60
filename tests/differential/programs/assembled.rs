//! The same programs as ptxas compiles them, kept clear of the faults that ptxas is known to have.

use gpusim::{Backend, CompileOptions, Config, Launch, Ptx};

use super::compare;
use super::simulate::{MAX_INSTRUCTIONS, STACK_BYTES};
use super::strategy::Case;
use crate::support::{PTX_HEADER, assert_all_agree, in_parallel, save, seeds};

/// So many share a module, and so one run of the tools.
const PROGRAMS_IN_A_MODULE: usize = 8;
const CHIPS: [&str; 5] = ["sm_90", "sm_75", "sm_90", "sm_86", "sm_80"];
const CAPS: [Option<u32>; 3] = [None, Some(24), Some(40)];
/// Of so many programs, one more may crash ptxas.
const PROGRAMS_TO_A_CRASH: usize = 200;

/// Programs that meet a fault of ptxas's which no construct of PTX stands for.
const MISCOMPILED: [u64; 1] = [
    // 12.9 and 13.0 give a carry the predicate that guards its addition, and then guard the sum's spill with it:
    // `@!P0 IADD3 R10, P0, -R11, R18, RZ` and `@!P0 STL [R1+0x80], R10`.
    2913,
];

/// ptxas 13.0 can give the low half for `mov {_, high}` where it knows the high one, so that becomes a shift.
fn without_unpacking(line: &str) -> Option<String> {
    let (guard, rest) = line.split_once("mov.b")?;
    let (high, whole) = rest.split_once("{_, ")?.1.trim_end_matches(';').split_once("}, ").unwrap();
    let (bits, spare) = if rest.starts_with("64") { (64, "%wide") } else { (32, "%spare") };
    Some(format!("shr.u{bits} {spare}, {whole}, {half}; {guard}cvt.u{half}.u{bits} {high}, {spare};", half = bits / 2))
}

/// Short of registers, ptxas 12.9 to 13.5 can put off a `SEL R, RZ, 0x1, P` until R is stored, although P holds something
/// else by then. So a predicate is stored by one of two guarded stores.
fn without_stored_choice(previous: &str, line: &str) -> Option<String> {
    let (word, predicate) = previous.trim().strip_prefix("selp.b32 ")?.strip_suffix(';')?.split_once(", 1, 0, ")?;
    let address = line.trim().strip_prefix("st.global.u32 ")?.strip_suffix(&format!(", {word};"))?;
    Some(format!("@{predicate} st.global.u32 {address}, 1; @!{predicate} st.global.u32 {address}, 0;"))
}

/// Where a branch round a `redux` is on a uniform predicate such as UP0, ptxas 12.9 and 13.0 can guard `REDUX` with P0. So
/// the condition is made to seem to depend on the lane.
fn without_uniform_branch(line: &str, next: &str) -> Option<String> {
    let (condition, label) = line.trim().strip_prefix("@!")?.split_once(" bra ").filter(|_| next.contains("redux"))?;
    Some(format!("mov.u32 %spare, %lanemask_eq; setp.ne.and.u32 %sink, %spare, 0, {condition}; @!%sink bra {label}"))
}

fn name(case: &Case) -> String {
    format!("k{}_", case.seed)
}

fn module(cases: &[Case], is_capped: bool) -> String {
    let text = PTX_HEADER.to_owned() + &String::from_iter(cases.iter().map(|case| case.program.ptx(&name(case))));
    let lines = Vec::from_iter([""].into_iter().chain(text.lines()).chain([""]));
    let cleared = |lines: &[&str]| {
        let (previous, line, next) = (lines[0], lines[1], lines[2]);
        let changed = without_unpacking(line)
            .or_else(|| without_stored_choice(previous, line).filter(|_| is_capped))
            .or_else(|| without_uniform_branch(line, next));
        changed.unwrap_or_else(|| line.into()) + "\n"
    };
    lines.windows(3).map(cleared).collect()
}

fn is_crash(outcome: &Result<(), String>) -> bool {
    outcome.as_ref().is_err_and(|why| why.contains("ptxas crashed"))
}

/// If ptxas crashes on their module, each gets one of its own.
fn outcomes(cases: &[Case], chip: &str, cap: Option<u32>) -> Vec<Result<(), String>> {
    let changes = ["sms=2".into(), format!("limits.stack_bytes_per_thread={STACK_BYTES}")];
    let config = Config::load_with(chip, &changes).unwrap().with_compiler(Backend::Ptxas);
    let text = module(cases, cap.is_some());
    let ptx = Ptx::parse("programs", &text[..]).unwrap();
    let check = |case: &Case| {
        let options = |launch: Launch| {
            launch
                .functional(!case.seed.is_multiple_of(3))
                .check(case.seed.is_multiple_of(5))
                .max_instructions(MAX_INSTRUCTIONS)
        };
        let capped = CompileOptions::default().max_registers(cap);
        let outcome = case.program.job().simulate((ptx.clone(), &name(case)), &config, &capped, options);
        outcome.map_err(|error| error.to_string()).and_then(|(memory, _)| compare(&memory, &case.expected)).map_err(
            |why| {
                let path = save(&format!("programs-{}.ptx", cases[0].seed), &text);
                format!("{} of {} on {chip} with the cap {cap:?}: {why}", name(case), path.display())
            },
        )
    };
    let together = Vec::from_iter(cases.iter().map(check).take_while(|outcome| cases.len() == 1 || !is_crash(outcome)));
    if together.len() == cases.len() {
        return together;
    }
    cases.chunks(1).flat_map(|alone| outcomes(alone, chip, cap)).collect()
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn programs_compute_what_their_trees_define() {
    let seeds = Vec::from_iter(seeds(400));
    let all = in_parallel(&Vec::from_iter(seeds.chunks(PROGRAMS_IN_A_MODULE)), |seeds| {
        let turn = seeds[0] as usize / PROGRAMS_IN_A_MODULE;
        let (chip, cap) = (CHIPS[turn % CHIPS.len()], CAPS[turn % CAPS.len()]);
        let suits = |case: &Case| chip != "sm_75" || !case.program.ptx("k").contains("redux");
        let cases = seeds.iter().filter(|seed| !MISCOMPILED.contains(seed)).map(|&seed| Case::new(seed));
        outcomes(&Vec::from_iter(cases.filter(suits)), chip, cap)
    });
    let (crashes, ran): (Vec<_>, Vec<_>) = all.concat().into_iter().partition(is_crash);
    println!("{} programs ran, and {} crashed ptxas: {crashes:#?}", ran.len(), crashes.len());
    assert_all_agree(ran);
    assert!(crashes.len() <= 1 + seeds.len() / PROGRAMS_TO_A_CRASH, "too many crashed ptxas");
}
