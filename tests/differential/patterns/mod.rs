//! Generated access patterns take the sectors and bank passes that a GPU's counters show.

#[cfg(feature = "hardware")]
mod live;
mod pattern;

use std::sync::LazyLock;

use gpusim::{Config, Ptx};

use self::pattern::{Pattern, WIDTHS, kernel};
use crate::support::{PTX_HEADER, assert_all_agree, digest, hexadecimal, in_parallel, recorded_lines};

/// Global loads' and stores' sectors, the same for local memory, and shared loads' and stores' passes.
type Counts = [u64; 6];

static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::load_with("sm_90", &["sms=1", "l2.bytes=1310720"]).unwrap());
static KERNELS: LazyLock<[Ptx; WIDTHS.len()]> =
    LazyLock::new(|| WIDTHS.map(|width| Ptx::parse("pattern", format!("{PTX_HEADER}{}", kernel("k", width))).unwrap()));

#[test]
fn patterns_count_what_an_h100_counted() {
    assert_all_agree(in_parallel(&recorded_lines(include_str!("../recordings/patterns.txt")), |line| {
        let [seed, recorded, ref counts @ ..] = hexadecimal(line)[..] else { panic!("{line}") };
        assert_eq!(fingerprint(&Pattern::new(seed)), recorded, "pattern {seed} is not the one that was recorded");
        check(seed, counts.try_into().unwrap())
    }));
}

fn fingerprint(pattern: &Pattern) -> u64 {
    digest(&[kernel("k", pattern.width).as_bytes(), &pattern.argument()].concat())
}

fn check(seed: u64, theirs: Counts) -> Result<(), String> {
    let pattern = Pattern::new(seed);
    let ptx = KERNELS[pattern.width.ilog2() as usize].clone();
    let (_, report) = pattern
        .job()
        .simulate((ptx, "k"), &CONFIG, &Default::default(), |launch| launch)
        .map_err(|error| error.to_string())?;
    let gpusim::report::Timing { global, local, shared, .. } = report.timing.unwrap();
    let ours = [global.load, global.store, local.load, local.store, shared.load, shared.store];
    match ours.map(|traffic| traffic.transactions) {
        ours if ours == theirs => Ok(()),
        ours => Err(format!("pattern {seed} counts {ours:?}, not {theirs:?}: {pattern:x?}")),
    }
}
