//! A launch in time. Each SM runs alone for a window no longer than a round trip to memory, so nothing that another
//! SM does in that window could have reached it; then the memory side and the block dispatcher catch up. With clusters
//! a window is no longer than the way from one SM to another.

use super::launch_loop::{ENDLESS_WAIT, Halt, Run};
use super::sampling::Sampler;
use super::spares::TimedSpares;
use crate::exec::Context;
use crate::fault::FaultKind;
use crate::memory::{Cycle, MemorySide, Port, Ticks};
use crate::options::WhatIf;
use crate::report::Timing;
use crate::timing::{BlockStart, Exchange, Finished, History, MAX_WINDOW_CYCLES, Plan, Shared, SmClock, Tally, Usage};

pub fn run(run: &mut Run, memory: &mut MemorySide, spares: &mut TimedSpares) -> Result<Timing, Halt> {
    let (TimedSpares { clocks, exchange }, sms) = (spares, run.cores.len());
    clocks.iter_mut().zip(0..sms as u32).for_each(|(clock, sm)| clock.restart(run.kernel, sm));
    clocks.extend((clocks.len()..sms).map(|sm| SmClock::new(run.kernel, sm as u32)));
    let timing = run_windows(run, memory, &mut clocks[..sms], exchange);
    clocks[..sms].iter_mut().for_each(SmClock::drop_warps);
    timing
}

fn run_windows(
    run: &mut Run,
    memory: &mut MemorySide,
    clocks: &mut [SmClock],
    exchange: &mut Exchange,
) -> Result<Timing, Halt> {
    let (kernel, config) = (run.kernel, run.kernel.config);
    let plan = Plan::new(kernel);
    for tally in &mut run.workers.tallies {
        tally.traffic = vec![Default::default(); plan.memory_instructions];
        if kernel.options.profile {
            tally.executions.guarded_lanes = vec![0; plan.code.len()];
        }
    }
    if let Some(WhatIf::FirstBlocks(blocks)) = kernel.options.what_if {
        run.blocks_to_run = run.blocks_to_run.min(blocks);
    }
    let between_sms =
        config.clusters.as_ref().filter(|_| run.clusters.as_ref().is_some_and(|placer| placer.blocks() > 1));
    let window = between_sms.map_or(u32::MAX, |clusters| clusters.latency_cycles).min(MemorySide::round_trip(config));
    let window = window.clamp(1, MAX_WINDOW_CYCLES);
    let block_interval = Ticks::of_cycles(config.launch.block_interval_cycles);

    let mut dispatcher = Port::default();
    let mut vacancies: Vec<_> = run.first_wave().into_iter().map(|(sm, slot)| (Cycle(0), sm, slot)).collect();
    let mut last_block_end = Cycle(0);
    let (mut ended, mut history) = (Vec::new(), kernel.options.profile.then(History::default));
    let mut sampler = (kernel.options.sample && history.is_none()).then(|| Sampler::new(run, memory, &plan)).flatten();
    let mut reached = Cycle(0);
    loop {
        let may_place = reached == Cycle(0) || !vacancies.is_empty();
        for (at, sm, slot) in vacancies.drain(..) {
            sampler.iter_mut().for_each(|sampler| sampler.before_block((sm, slot), run, memory));
            if let Some(placer) = &mut run.clusters {
                placer.vacate(sm, slot, at);
            } else if let Some(block) = run.next_block() {
                clocks[sm].assign(BlockStart {
                    slot,
                    block,
                    cluster: None,
                    at: dispatcher.reserve(at, block_interval),
                });
            }
        }
        for (sm, start) in std::iter::from_fn(|| may_place.then(|| run.next_cluster())?).flatten() {
            clocks[sm].assign(BlockStart { at: dispatcher.reserve(start.at.max(reached), block_interval), ..start });
        }
        let start = clocks.iter().map(SmClock::next_event).min().unwrap_or(Cycle::NEVER);
        if start >= Cycle::NEVER && reached.0 < Cycle::NEVER.0 / 2 {
            run.stop(FaultKind::Deadlock, ENDLESS_WAIT.into())?;
            break;
        } else if start >= Cycle::NEVER {
            run.stop(
                FaultKind::InstructionLimit,
                format!("the kernel is still running after {} cycles", Cycle::NEVER.0),
            )?;
            break;
        }
        let until = (start + window).min(Cycle::NEVER);

        let shared = Shared { context: Context { kernel, storage: run.storage }, plan: &plan };
        let outcome =
            run.workers.run(&mut run.cores, clocks, |core, clock, tally| clock.run(start..until, core, shared, tally));
        reached = until;
        if plan.is_asynchronous {
            Exchange::pass_packets(clocks);
            run.cores[0].has_progressed |=
                !run.cores.iter().any(|core| core.has_progressed) && clocks.iter().any(SmClock::has_work_in_flight);
        }
        let serve = || exchange.serve(clocks, memory, start..until);
        run.workers.helpers().both(serve, || run.end_window(outcome))?;
        history.iter_mut().for_each(|history| history.note(until, clocks, memory));
        for (sm, clock) in clocks.iter_mut().enumerate() {
            ended.extend(clock.freed.drain(..).map(|(at, slot)| (at, sm, slot)));
        }
        ended.sort_unstable();
        for (at, sm, slot) in ended.drain(..) {
            last_block_end = last_block_end.max(at);
            run.note_finished_block();
            vacancies.push((until.max(at + config.launch.block_turnaround_cycles), sm, slot));
            if let Some(sampler) = &mut sampler {
                sampler.after_block((sm, slot), at, || Usage::new(last_block_end, config, clocks, memory, dispatcher));
            }
        }
        vacancies.sort_unstable();
    }
    let mut usage = Usage::new(memory.finished.max(last_block_end + 1), config, clocks, memory, dispatcher);
    let mut tally = Tally::sum(&run.workers.tallies);
    let sampled = sampler.and_then(|sampler| sampler.extend(&mut usage, &mut tally, run));
    let activity = history.map(|history| history.finish(usage.elapsed, clocks, memory, config));
    let finished = Finished { kernel, plan: &plan, clocks, tally, usage };
    let profile = activity.map(|activity| finished.profile(activity));
    Ok(Timing { sampled, profile, ..finished.summarize() })
}
