//! Generated programs give the outputs that their trees define, under every register cap and on every kind of chip.

mod assembled;
mod emit;
mod evaluate;
mod generate;
mod layout;
#[cfg(feature = "hardware")]
mod live;
mod operations;
mod shrink;
mod simulate;
mod strategy;
mod tree;

use std::ops::Range;

use gpusim::Ptx;
use proptest::test_runner::{Config, TestCaseError, TestError, TestRunner};

use self::strategy::{Case, ProgramsFrom};
use crate::support::{
    PTX_HEADER, assert_all_agree, cores, digest, hexadecimal, in_parallel, recorded_lines, save, seeds,
};

#[test]
fn programs_compute_what_their_trees_define() {
    let seeds = seeds(400);
    let share = seeds.clone().count().div_ceil(cores()).max(1);
    let shares = seeds.clone().step_by(share).map(|start| start..seeds.end.min(start + share as u64));
    assert_all_agree(in_parallel(&Vec::from_iter(shares), |share| check_all(share.clone(), simulate)));
}

#[test]
fn trees_define_what_an_h100_computed() {
    assert_all_agree(in_parallel(&recorded_lines(include_str!("../recordings/programs.txt")), |&line| {
        let case = Case::new(hexadecimal(line)[0]);
        let ours = recorded_line(&case, &case.expected);
        assert_eq!(hexadecimal(&ours)[1], hexadecimal(line)[1], "{case:?} is not the one that was recorded");
        if ours == line { Ok(()) } else { Err(format!("{case:?} gave other outputs on the GPU")) }
    }));
}

/// The seed, and digests of the launch and of the memory that it leaves.
fn recorded_line(case: &Case, memory: &[u8]) -> String {
    let launch = [case.program.ptx("k").into_bytes(), case.program.job().memory, layout::parameters()].concat();
    format!("{:x} {:x} {:x}", case.seed, digest(&launch), digest(memory))
}

/// Shrinks the first program that fails, and saves it.
fn check_all(seeds: Range<u64>, check: impl Fn(&Case) -> Result<(), String>) -> Result<(), String> {
    let cases = (seeds.end - seeds.start) as u32;
    let config = Config { cases, max_shrink_iters: 20_000, failure_persistence: None, ..Config::default() };
    let programs = ProgramsFrom(seeds.start.into());
    match TestRunner::new(config).run(&programs, |case| check(&case).map_err(TestCaseError::fail)) {
        Ok(()) => Ok(()),
        Err(TestError::Abort(why)) => Err(why.to_string()),
        Err(TestError::Fail(why, Case { seed, program, settings, .. })) => {
            let launch = format!("{} blocks of {} threads, {settings:?}", program.blocks, program.threads);
            let path = save(&format!("program-{seed}.ptx"), &format!("// {launch}\n{PTX_HEADER}{}", program.ptx("k")));
            Err(format!("program {seed}, shrunk to {}\n{launch}\n{why}", path.display()))
        }
    }
}

fn simulate(case: &Case) -> Result<(), String> {
    // The first line stands for the comment of a saved file, so that line numbers match.
    let (text, job) = (format!("\n{PTX_HEADER}{}", case.program.ptx("k")), case.program.job());
    let ptx = Ptx::parse("program", text).map_err(|error| error.to_string())?;
    case.settings.iter().try_for_each(|setting| compare(&setting.run(&job, ptx.clone())?, &case.expected))
}

fn compare(found: &[u8], expected: &[u8]) -> Result<(), String> {
    if found == expected {
        return Ok(());
    }
    let at = found.iter().zip(expected).position(|(a, b)| a != b).unwrap() / 4 * 4;
    let [found, expected] = [found, expected].map(|bytes| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()));
    Err(format!("the word at {} is {found:#x}, not {expected:#x}", layout::describe(at)))
}
