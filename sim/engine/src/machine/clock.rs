//! The clock at which a launch runs.

use std::sync::Arc;

use crate::report::Timing;
use crate::trace::{Work, work_of};
use gpusim_arch::LaunchShape;
use gpusim_arch::config::{Config, L2, Pipe};
use gpusim_compiler::{Emitted, Program};

/// A GPC's clock drops while it uses its tensor cores, however busy those are. L2, DRAM and the front end keep their own
/// clocks, so they are faster in its cycles.
pub fn under_load(config: &Arc<Config>, program: &Program) -> Arc<Config> {
    let is_product =
        |emitted: &Emitted| emitted.cost.pipe == Pipe::Tensor || matches!(work_of(&emitted.instr), Work::Product(_));
    let Some(ratio) = config.tensor_clock_ratio.filter(|_| program.code.iter().any(is_product)) else {
        return config.clone();
    };
    let mut slower = Config::clone(config);
    slower.clock_mhz *= ratio;
    for cycles in [&mut slower.dram.latency_cycles, &mut slower.launch.fixed_cycles] {
        *cycles = (f64::from(*cycles) * ratio).ceil() as u32;
    }
    if let Some(l2) = &mut slower.l2 {
        let L2 { sector_cycles, partial_write_cycles, request_cycles, input_cycles, atomic_cycles, .. } = l2;
        let times = [sector_cycles, partial_write_cycles, request_cycles, input_cycles, atomic_cycles];
        for cycles in times.into_iter().chain(&mut l2.float_atomic_cycles) {
            *cycles *= ratio;
        }
        l2.halves.iter_mut().for_each(|halves| halves.bytes_per_cycle /= ratio);
    }
    slower.into()
}

/// Counts a launch's cycles as a profiler does, by the fastest SM. That is one in an idle GPC, if the grid leaves one.
pub fn by_fastest_sm(timing: Timing, nominal: &Config, loaded: &Config, launch: &LaunchShape) -> Timing {
    let gpcs = nominal.interconnect.clusters.as_ref().map_or(1, |groups| groups.count);
    match (loaded.clock_mhz == nominal.clock_mhz, launch.blocks() < gpcs.into()) {
        (true, _) => timing,
        (false, true) => Timing { cycles: (timing.microseconds * nominal.clock_mhz).round() as u64, ..timing },
        (false, false) => Timing { clock_mhz: Some(loaded.clock_mhz), ..timing },
    }
}
