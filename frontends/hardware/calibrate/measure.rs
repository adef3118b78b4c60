//! The part of calibration that needs the card.

use std::collections::BTreeMap;

use cust::sys::CUdevice_attribute::*;
use gpusim::recording::Card;
use serde::{Deserialize, Serialize};

use super::benchmarks::{self, FormBenchmarks};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::module::Modules;
use crate::placement::Placement;
use crate::stopwatch::Stopwatch;

pub const VERSION: u32 = 1;
const REPEATS: usize = 31;
/// The time of arithmetic hardly varies.
const FORM_REPEATS: usize = 7;

/// Both maps are by config field, or by opcode form and benchmark.
#[derive(Serialize, Deserialize)]
pub struct Measurements {
    version: u32,
    pub card: Card,
    /// Values that the driver states.
    pub reported: BTreeMap<String, f64>,
    /// For one step of the field's benchmark.
    pub cycles: BTreeMap<String, f64>,
}

pub fn measure() -> Result<Measurements> {
    let gpu = Gpu::open()?;
    let (stopwatch, mut modules) = (Stopwatch::new(&gpu)?, Modules::default());
    let card = gpu.describe(stopwatch.clock_mhz)?;
    let (reported, mut cycles) = (reported(&gpu, &card)?, BTreeMap::new());
    let (of_fields, of_forms) = (benchmarks::all(&reported), Vec::from_iter(benchmarks::of_forms()));
    let of_forms = of_forms.iter().flat_map(FormBenchmarks::all).map(|benchmark| (benchmark, FORM_REPEATS));
    let all = of_fields.iter().map(|benchmark| (benchmark, REPEATS)).chain(of_forms);
    for (benchmark, repeats) in all.filter(|(benchmark, _)| benchmark.capabilities.contains(&card.compute_capability)) {
        let per_step = benchmark.cycles_per_step(|workload| {
            let placement = Placement::new(&gpu, &mut modules, workload)?;
            stopwatch.median_cycles(&placement, repeats)
        });
        let per_step = per_step.map_err(|error| error.at(&benchmark.field))?;
        cycles.insert(benchmark.field.clone(), (per_step * 1e3).round() / 1e3);
    }
    Ok(Measurements { version: VERSION, card, reported, cycles })
}

fn reported(gpu: &Gpu, card: &Card) -> Result<BTreeMap<String, f64>> {
    let attribute = |attribute| gpu.attribute(attribute).map(f64::from);
    // The bus moves data on both edges of its clock.
    let peak_gb_per_s = 2.0 * card.memory_clock_mhz * attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8e3;
    let fields = [
        ("sms", card.sms.into()),
        ("limits.warps_per_sm", attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? / 32.0),
        ("limits.blocks_per_sm", attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?),
        ("registers.per_sm", attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?),
        ("l2.bytes", attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?),
        ("dram.capacity_bytes", gpu.memory_bytes()? as f64),
        ("dram.peak_gb_per_s", peak_gb_per_s.round()),
    ];
    Ok(fields.into_iter().map(|(field, value)| (field.into(), value)).collect())
}
