//! A launch in time, on the whole chip and to its end.

use super::launch_loop::{Halt, Run};
use super::sampling::Sampler;
use super::spares::TimedSpares;
use super::windows::Windows;
use crate::memory::MemorySide;
use crate::report::Timing;
use crate::timing::{Finished, History, Plan, Tally};

pub fn run(run: &mut Run, memory: &mut MemorySide, spares: &mut TimedSpares) -> Result<Timing, Halt> {
    let (kernel, plan) = (run.kernel, &Plan::new(run.kernel));
    let mut windows = Windows::new(run, plan, kernel.config, spares);
    let mut history = kernel.options.profile.then(History::default);
    let mut sampler = (kernel.options.sample && history.is_none()).then(|| Sampler::new(run, memory, plan)).flatten();
    run.repeat(|run| {
        let rehearse = |slot, run: &mut Run| sampler.iter_mut().for_each(|own| own.before_block(slot, run, memory));
        windows.dispatch(run, rehearse, |_, _| {});
        if !windows.advance(run, memory)? {
            return Ok(false);
        }
        history.iter_mut().for_each(|history| history.note(windows.reached, windows.clocks, memory));
        while let Some((at, slot)) = windows.retire(run) {
            if let Some(sampler) = &mut sampler {
                sampler.after_block(slot, at, || windows.usage(windows.last_block_end, memory));
            }
        }
        Ok(true)
    })?;
    let (mut usage, mut tally) = (windows.final_usage(memory), Tally::sum(&run.workers.tallies));
    let sampled = sampler.and_then(|sampler| sampler.extend(&mut usage, &mut tally, run));
    let activity = history.map(|history| history.finish(usage.elapsed, windows.clocks, memory, kernel.config));
    tally.add_last_stalls(windows.clocks);
    let finished = Finished { kernel, plan, clocks: windows.clocks, tally, usage };
    let profile = activity.map(|activity| finished.profile(activity));
    Ok(Timing { sampled, profile, ..finished.summarize() })
}
