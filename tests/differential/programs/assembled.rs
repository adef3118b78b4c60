//! The same programs as ptxas compiles them.

use gpusim::{Backend, CompileOptions, Config, Launch, Ptx};

use super::compare;
use super::simulate::{MAX_INSTRUCTIONS, STACK_BYTES};
use super::strategy::Case;
use crate::support::{PTX_HEADER, assert_all_agree, in_parallel, save, seeds};

/// So many share a module, and so one run of the tools.
const PROGRAMS_IN_A_MODULE: usize = 8;
const CHIPS: [&str; 5] = ["sm_90", "sm_75", "sm_90", "sm_86", "sm_80"];
const CAPS: [Option<u32>; 3] = [None, Some(24), Some(40)];

/// ptxas 13.0 can give the low half for `mov {_, high}` where it knows the high one, so that becomes a shift.
fn without_unpacking(line: &str) -> String {
    let Some((guard, rest)) = line.split_once("mov.b").filter(|_| line.contains("{_, ")) else {
        return format!("{line}\n");
    };
    let (high, whole) = rest.split_once("{_, ").unwrap().1.trim_end_matches(';').split_once("}, ").unwrap();
    let (bits, spare) = if rest.starts_with("64") { (64, "%wide") } else { (32, "%spare") };
    format!("shr.u{bits} {spare}, {whole}, {half}; {guard}cvt.u{half}.u{bits} {high}, {spare};\n", half = bits / 2)
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn programs_compute_what_their_trees_define() {
    let seeds = Vec::from_iter(seeds(400));
    let outcomes = in_parallel(&Vec::from_iter(seeds.chunks(PROGRAMS_IN_A_MODULE)), |seeds| {
        let turn = seeds[0] as usize / PROGRAMS_IN_A_MODULE;
        let (chip, cap) = (CHIPS[turn % CHIPS.len()], CAPS[turn % CAPS.len()]);
        let changes = ["sms=2".into(), format!("limits.stack_bytes_per_thread={STACK_BYTES}")];
        let config = Config::load_with(chip, &changes).unwrap().with_compiler(Backend::Ptxas);
        let suits = |case: &Case| chip != "sm_75" || !case.program.ptx("k").contains("redux");
        let cases = Vec::from_iter(seeds.iter().map(|&seed| Case::new(seed)).filter(suits));
        let name = |case: &Case| format!("k{}_", case.seed);
        let text = PTX_HEADER.to_owned() + &String::from_iter(cases.iter().map(|case| case.program.ptx(&name(case))));
        let text = String::from_iter(text.lines().map(without_unpacking));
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
                    let path = save(&format!("programs-{}.ptx", seeds[0]), &text);
                    format!("{} of {} on {chip} with the cap {cap:?}: {why}", name(case), path.display())
                },
            )
        };
        Vec::from_iter(cases.iter().map(check))
    });
    assert_all_agree(outcomes.concat());
}
