//! The launch's rate of work against its work per byte, under the chip's peaks.
//!
//! Work is FP32 or FP64 additions and multiplications, whichever take the chip longer, with a fused multiply-add as
//! two. With none, or with tensor cores at work, it is warp instructions. The time includes the fixed cost of a launch.

use crate::report::Bottleneck;
use crate::report::views::Chip;
use maud::{Markup, html};

use super::View;
use super::chart::{self, Axis, Mark, Series};
use super::scale::{Scale, short};
use crate::render::{count, sum};

/// What is counted as work.
struct Work {
    noun: &'static str,
    amount: f64,
    /// In units of 10⁹ a second, as are all rates here.
    peak: f64,
}

/// The float operations that would take longer. Those of tensor cores are not counted, so instructions stand in.
fn work(view: &View, chip: &Chip) -> Work {
    let views = &view.profile.views;
    let of = |noun, amount: u64, per_cycle: f64| Work {
        noun,
        amount: amount as f64,
        peak: per_cycle * chip.clock_mhz / 1000.0,
    };
    let single = of("FP32 operations", views.single_operations, chip.single_operations_per_cycle);
    let double = of("FP64 operations", views.double_operations, chip.double_operations_per_cycle);
    let float = if double.amount / double.peak > single.amount / single.peak { double } else { single };
    let uses_tensor_cores = view.timing.utilization_percent.get(&Bottleneck::TensorPipe) > Some(&0.0);
    if float.amount > 0.0 && !uses_tensor_cores {
        return float;
    }
    of("warp instructions", view.report.warp_instructions, chip.warp_instructions_per_cycle)
}

pub(super) fn chart(view: &View, chip: &Chip) -> Markup {
    let (timing, Work { noun, amount, peak }) = (view.timing, work(view, chip));
    let mut levels = vec![("DRAM", sum([timing.dram.read_bytes, timing.dram.write_bytes]), chip.dram_gb_per_s)];
    levels.extend(
        timing.l2.as_ref().zip(chip.l2_gb_per_s).map(|(moved, bandwidth)| {
            ("L2", sum([moved.read_bytes, moved.write_bytes, moved.atomic_bytes]), bandwidth)
        }),
    );
    levels.retain(|&(_, bytes, _)| bytes > 0);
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
