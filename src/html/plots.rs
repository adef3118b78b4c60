//! Occupancy, live registers and activity, as line charts.

use crate::report::views::{Chip, Interval};
use crate::report::{AccessKind, CodeOrigin, InstructionProfile};
use crate::workload::Dimensions;
use maud::{Markup, html};

use super::View;
use super::chart::{Axis, Mark, Series, chart};
use super::scale::Scale;

/// About one for each pixel.
const MOST_POINTS: usize = 300;
/// More steps in time would be a blur.
const MOST_STEPS: usize = 64;

fn percent_axis(title: &str) -> Axis {
    Axis::new(title, Scale::stepped(100.0, 25.0))
}

pub(super) fn occupancy_by_block_size(view: &View) -> Markup {
    let threads = Dimensions(view.report.block_size).count() as u32;
    occupancy(view, "threads per block", &view.profile.views.occupancy_by_block_size, threads)
}

pub(super) fn occupancy_by_registers(view: &View) -> Markup {
    let registers = view.report.registers.per_thread;
    occupancy(view, "registers per thread", &view.profile.views.occupancy_by_registers, registers)
}

fn occupancy(view: &View, title: &str, curve: &[(u32, f64)], own: u32) -> Markup {
    let most = curve.last().map_or(1, |point| point.0).max(own).max(1);
    let x = Axis::new(title, Scale::stepped(most.into(), most.div_ceil(4).next_power_of_two().into()));
    let percent = view.report.occupancy.percent;
    let series = [
        Series::new("all else the same", Mark::Line, 0, curve.iter().map(|&(x, y)| (x.into(), y))),
        Series::new(format!("this launch: {own}, {percent:.0}%"), Mark::Dots, 1, [(own.into(), percent)]),
    ];
    chart(&x, &percent_axis("% of warp slots"), &series)
}

pub(super) fn live_registers(view: &View) -> Markup {
    let (all, registers) = (&view.profile.instructions, &view.report.registers);
    let stride = all.len().div_ceil(MOST_POINTS).max(1);
    let groups = || (0..).step_by(stride).map(|at: usize| at as f64).zip(all.chunks(stride));
    let curve = |name: &str, colour, live: fn(&InstructionProfile) -> u32| {
        let most = |group: &[InstructionProfile]| group.iter().map(live).max().unwrap_or(0);
        let points = groups().map(|(at, group)| (at, most(group).into()));
        let shown = if most(all) > 0 { points.collect() } else { Vec::new() };
        Series::new(format!("{name}, at most {}", most(all)), Mark::Line, colour, shown)
    };
    let spills = |name: &str, colour, kind: AccessKind| {
        let is_one = |found: &InstructionProfile| {
            found.origin == CodeOrigin::Spill && found.accesses.iter().any(|access| access.kind == kind)
        };
        let places = groups().filter(|(_, group)| group.iter().any(is_one));
        Series::new(name, Mark::Ticks, colour, places.map(|(at, _)| (at, 0.0)))
    };
    let (end, allocated) = (all.len().saturating_sub(1) as f64, registers.per_thread);
    let series = [
        Series::new(format!("{allocated} allocated"), Mark::Dashes, 0, [0.0, end].map(|at| (at, allocated.into()))),
        curve("in registers", 0, |found| found.live_registers),
        curve("spilled", 1, |found| found.live_spill_words),
        spills("spill stores", 2, AccessKind::Store),
        spills("spill loads", 3, AccessKind::Load),
    ];
    let y = Axis::new("32-bit values per thread", Scale::covering(Series::highest(&series)));
    chart(&Axis::new("instruction of the compiled kernel", Scale::up_to(end)), &y, &series)
}

pub(super) fn activity(view: &View) -> Markup {
    let series = [
        over_time(view, "warp slots filled", 0, |interval| interval.occupancy_percent),
        over_time(view, "issue slots used", 1, |interval| interval.issue_percent),
    ];
    chart(&time_axis(view), &percent_axis("% of the whole chip"), &series)
}

pub(super) fn bandwidth(view: &View, chip: &Chip) -> Markup {
    let rate = |bytes: u64, Interval { cycles, .. }: &Interval| {
        bytes as f64 / (cycles.end - cycles.start) as f64 * chip.clock_mhz / 1000.0
    };
    let mut series = vec![over_time(view, "DRAM", 0, |interval| rate(interval.dram_bytes, interval))];
    series.extend(
        view.timing.l2.as_ref().map(|_| over_time(view, "L2", 1, |interval| rate(interval.l2_bytes, interval))),
    );
    let (x, peak) = (time_axis(view), chip.dram_gb_per_s);
    series.push(Series::new("DRAM's peak", Mark::Dashes, 0, [(0.0, peak), (x.scale.most, peak)]));
    html! {
        (chart(&x, &Axis::new("GB/s", Scale::covering(Series::highest(&series))), &series))
        p.aside { "Bytes count when they are asked for, so a burst can pass the peak." }
    }
}

fn time_axis(view: &View) -> Axis {
    let end = view.profile.views.activity.last().map_or(0, |interval| interval.cycles.end);
    Axis::new("cycle, without the fixed cost of a launch", Scale::up_to(end as f64))
}

/// Each step is the mean of some intervals, by their lengths.
fn over_time(view: &View, name: &str, colour: usize, value: impl Fn(&Interval) -> f64) -> Series {
    let all: Vec<_> = view.profile.views.activity.iter().filter(|interval| !interval.cycles.is_empty()).collect();
    let step = |group: &[&Interval]| {
        let (start, end) = (group[0].cycles.start as f64, group[group.len() - 1].cycles.end as f64);
        let sum: f64 = group.iter().map(|part| value(part) * (part.cycles.end - part.cycles.start) as f64).sum();
        [start, end].map(|at| (at, sum / (end - start)))
    };
    Series::new(name, Mark::Line, colour, all.chunks(all.len().div_ceil(MOST_STEPS).max(1)).flat_map(step))
}
