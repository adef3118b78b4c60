//! The launch's rate of work against its work per byte, under the chip's peaks.

use crate::report::Bottleneck;
use maud::{Markup, html};

use super::View;
use super::chart::{self, Axis, Mark, Series};
use super::scale::{Scale, short};
use crate::render::count;

const SECTOR_BYTES: f64 = 32.0;

/// What is counted as work.
struct Work {
    noun: &'static str,
    amount: f64,
    /// In units of 10⁹ a second, as are all rates here.
    peak: f64,
}

/// The float operations that would take longer. Those of tensor cores are not counted, so instructions stand in.
fn work(view: &View) -> Work {
    let (machine, views) = (view.config.machine(), &view.launch.profile.views);
    let of = |noun, amount: u64, per_sm_cycle: f64| Work {
        noun,
        amount: amount as f64,
        peak: per_sm_cycle * f64::from(machine.sms) * machine.clock_mhz / 1000.0,
    };
    let single = of("FP32 operations", views.single_operations, 2.0 * f64::from(machine.pipes.float_lanes));
    let double = of("FP64 operations", views.double_operations, 2.0 * f64::from(machine.pipes.double_lanes));
    let float = if double.amount / double.peak > single.amount / single.peak { double } else { single };
    let uses_tensor_cores = view.launch.timing().utilization_percent.get(&Bottleneck::TensorPipe) > Some(&0.0);
    if float.amount > 0.0 && !uses_tensor_cores {
        return float;
    }
    let issue = f64::from(machine.issue.schedulers) / f64::from(machine.issue.interval_cycles);
    of("warp instructions", view.launch.report.warp_instructions, issue)
}

pub(super) fn chart(view: &View) -> Markup {
    let (machine, timing, Work { noun, amount, peak }) = (view.config.machine(), view.launch.timing(), work(view));
    let mut levels = vec![("DRAM", timing.dram.read_bytes + timing.dram.write_bytes, machine.dram.peak_gb_per_s)];
    levels.extend(timing.l2.as_ref().zip(machine.l2.as_ref()).map(|(moved, l2)| {
        let bandwidth = f64::from(l2.slices) * SECTOR_BYTES / l2.sector_cycles * machine.clock_mhz / 1000.0;
        ("L2", moved.read_bytes + moved.write_bytes + moved.atomic_bytes, bandwidth)
    }));
    levels.retain(|&(_, bytes, bandwidth)| bytes > 0 && bandwidth.is_finite());
    let rate = amount / timing.microseconds / 1000.0;
    let figure = |rate: f64| if rate < 100.0 { short(rate) } else { count(rate.round() as u64) };
    let reached = html! { p.aside { (figure(rate)) " billion " (noun) " a second, of a peak of " (figure(peak)) "." } };
    if levels.is_empty() || rate == 0.0 {
        return html! { p { "No bytes left the SMs, so there is no work per byte to draw." } (reached) };
    }

    let marks = || levels.iter().flat_map(|&(_, bytes, bandwidth)| [amount / bytes as f64, peak / bandwidth]);
    let x = Scale::logarithmic(marks().fold(f64::MAX, f64::min) / 2.0, marks().fold(0.0, f64::max) * 2.0);
    let lowest = levels.iter().map(|&(.., bandwidth)| x.least * bandwidth).fold(rate / 1.5, f64::min);
    let y = Scale::logarithmic(lowest, peak.max(rate) * 1.1);
    let mut series = Vec::new();
    for (colour, &(name, bytes, bandwidth)) in levels.iter().enumerate() {
        let roof = [(x.least, x.least * bandwidth), (peak / bandwidth, peak), (x.most, peak)];
        let intensity = amount / bytes as f64;
        series.push(Series::new(format!("{name}, {} GB/s", figure(bandwidth)), Mark::Line, colour, roof));
        series.push(Series::new(
            format!("{} per {name} byte", short(intensity)),
            Mark::Dots,
            colour,
            [(intensity, rate)],
        ));
    }
    let (x, y) = (Axis::new(format!("{noun} per byte"), x), Axis::new(format!("billion {noun} a second"), y));
    html! { (chart::chart(&x, &y, &series)) (reached) }
}
