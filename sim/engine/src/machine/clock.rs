//! The clock at which a launch runs.

use std::sync::Arc;

use crate::trace::{Work, work_of};
use gpusim_arch::LaunchShape;
use gpusim_arch::config::{Config, Pipe};
use gpusim_compiler::{Emitted, Program};

/// The SMs' clock drops with the share of them that use their tensor cores, however busy those are. DRAM keeps its own,
/// so it is faster in cycles.
pub fn under_load(config: &Arc<Config>, program: &Program, launch: &LaunchShape) -> Arc<Config> {
    let is_product =
        |emitted: &Emitted| emitted.cost.pipe == Pipe::Tensor || matches!(work_of(&emitted.instr), Work::Product(_));
    let Some(lowest) = config.tensor_clock_ratio.filter(|_| program.code.iter().any(is_product)) else {
        return config.clone();
    };
    let ratio = 1.0 - (1.0 - lowest) * (launch.blocks() as f64 / f64::from(config.sms)).min(1.0);
    let mut slower = Config::clone(config);
    slower.clock_mhz *= ratio;
    slower.dram.latency_cycles = (f64::from(slower.dram.latency_cycles) * ratio).ceil() as u32;
    slower.into()
}
