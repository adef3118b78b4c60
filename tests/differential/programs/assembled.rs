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
/// For these, ptxas 13.0 compiles `mov {_, high}` of a value whose high half it knows into the low half.
const MISCOMPILED: [u64; 2] = [229, 387];

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn programs_compute_what_their_trees_define() {
    let seeds = Vec::from_iter(seeds(400));
    let outcomes = in_parallel(&Vec::from_iter(seeds.chunks(PROGRAMS_IN_A_MODULE)), |seeds| {
        let turn = seeds[0] as usize / PROGRAMS_IN_A_MODULE;
        let (chip, cap) = (CHIPS[turn % CHIPS.len()], CAPS[turn % CAPS.len()]);
        let changes = ["sms=2".into(), format!("limits.stack_bytes_per_thread={STACK_BYTES}")];
        let config = Config::load_with(chip, &changes).unwrap().with_compiler(Backend::Ptxas);
        let suits = |case: &Case| {
            !MISCOMPILED.contains(&case.seed) && (chip != "sm_75" || !case.program.ptx("k").contains("redux"))
        };
        let cases = Vec::from_iter(seeds.iter().map(|&seed| Case::new(seed)).filter(suits));
        let name = |case: &Case| format!("k{}_", case.seed);
        let text = PTX_HEADER.to_owned() + &String::from_iter(cases.iter().map(|case| case.program.ptx(&name(case))));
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
