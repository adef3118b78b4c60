//! How the blocks that a sample left untimed compare with those that it timed.

use std::fmt;

use super::launch_loop::Run;
use crate::exec::{Executions, Survey};

pub struct Likeness {
    /// The ratio of their instructions for each block.
    pub work: f64,
    /// The ratio of their longest warps' instructions, or 1 if a timed warp was the longest.
    pub longest_warp: f64,
    /// The sectors that instructions touched beyond or short of that ratio of work, as a share of all.
    pub change_in_accesses: f64,
}

pub fn survey(executions: &Executions) -> &Survey {
    executions.survey.as_ref().expect("a sampler starts one")
}

impl Likeness {
    /// `weight` is the timed blocks over the untimed.
    pub fn of(timed: &Executions, whole: &Executions, weight: f64, run: &Run) -> Self {
        let instructions = |executions: &Executions| {
            let issues = executions.iter().zip(&run.kernel.program.code);
            issues.map(|(issues, emitted)| issues.warps * u64::from(emitted.cost.instructions)).sum::<u64>() as f64
        };
        let work = weight * (instructions(whole) - instructions(timed)) / instructions(timed);
        let (timed, whole) = (survey(timed), survey(whole));
        let (mut expected, mut change) = (0.0, 0.0);
        for (seen, all) in timed.accesses.iter().zip(&whole.accesses) {
            expected += work * seen.runs as f64;
            change += (weight * (all.runs - seen.runs) as f64 - work * seen.runs as f64).abs();
        }
        Likeness {
            work,
            longest_warp: whole.longest_warp as f64 / timed.longest_warp as f64,
            change_in_accesses: change / f64::max(expected, 1.0),
        }
    }
}

/// The greatest difference.
impl fmt::Display for Likeness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NOTABLE: f64 = 0.03;
        let (work, longest) = (self.work, self.longest_warp);
        if (work - 1.0).abs() > self.change_in_accesses.max(NOTABLE) {
            write!(f, "the untimed blocks ran {work:.2} times the instructions of the timed ones")
        } else if self.change_in_accesses > NOTABLE {
            f.write_str("the untimed blocks reached memory in other patterns than the timed ones")
        } else if longest > 1.0 + NOTABLE {
            write!(f, "an untimed warp ran {longest:.1} times the instructions of any timed one")
        } else {
            f.write_str("a timed block ran far longer than the rest")
        }
    }
}
