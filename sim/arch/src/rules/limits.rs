//! Whether a launch fits the chip and, if not, which limit it breaks.

use std::fmt;

use super::clusters::{self, ClusterError};
use super::occupancy::{Demand, largest_carveout, occupancy, register_cap_for, shared_overhead_bytes};
use crate::LaunchShape;
use crate::Occupancy;
use crate::config::Config;
use gpusim_ir::LaunchBounds;
use gpusim_ir::diagnostic::{Code, Diagnostic, Setting};

/// Each with its power of two.
const UNITS: [(u32, &str); 3] = [(30, "GB"), (20, "MB"), (10, "KB")];

/// A number of bytes, shown in the largest unit that divides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.into_iter().find(|&(bits, _)| self.0 != 0 && self.0.trailing_zeros() >= bits) {
            Some((bits, unit)) => write!(f, "{} {unit}", self.0 >> bits),
            None => write!(f, "{} bytes", self.0),
        }
    }
}

impl Size {
    /// For amounts whose last bytes do not matter: in the largest unit that fits, with a decimal unless that is exactly 0.
    pub fn rounded(self) -> String {
        match UNITS.into_iter().find(|&(bits, _)| self.0 >> bits > 0) {
            Some((bits, unit)) => {
                format!(
                    "{:.*} {unit}",
                    usize::from(self.0.trailing_zeros() < bits),
                    self.0 as f64 / f64::from(1 << bits)
                )
            }
            None => format!("{} B", self.0),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error("the {shape}'s size in {axis} is 0; every size must be at least 1")]
    ZeroSize { shape: &'static str, axis: char },
    #[error("the {shape}'s size in {axis} is {size}, but {config} allows at most {limit}")]
    Dimension { config: String, shape: &'static str, axis: char, size: u32, limit: u32 },
    #[error("the block has {threads} threads, but {config} allows at most {limit}")]
    Threads { config: String, threads: u64, limit: u32 },
    #[error("the block has {threads} threads, but the kernel's .maxntid allows at most {limit}")]
    MaxBlock { threads: u64, limit: u64 },
    #[error("the block is {}, but the kernel's .reqntid requires {}", shape(.block), shape(.required))]
    RequiredBlock { block: [u32; 3], required: [u32; 3] },
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error("the kernel's parameters take {needed}, but {config} allows at most {limit}")]
    Parameters { config: String, needed: Size, limit: Size },
    #[error(
        "a block of {threads} threads with {registers} registers each does not fit the {per_sm} registers of an SM on \
         {config}; {}",
        register_advice(*.cap)
    )]
    Registers {
        config: String,
        threads: u32,
        registers: u32,
        per_sm: u32,
        /// The highest cap that would fit, where the compiler can go that low.
        cap: Option<u32>,
    },
    #[error("a block needs {needed} of shared memory, but {config} allows at most {limit}")]
    Shared { config: String, needed: Size, limit: Size },
    #[error(
        "a block needs {needed} of shared memory and {config} adds {overhead} for its own use, but an SM has only {limit}"
    )]
    SharedWithOverhead { config: String, needed: Size, overhead: Size, limit: Size },
    #[error("the carve-out is {asked}, but an SM on {config} has at most {limit} of shared memory")]
    CarveoutTooLarge { config: String, asked: Size, limit: Size },
    #[error(
        "the kernel declares {needed} of static shared memory, but {config} allows at most {limit} \
         (shared.max_static_bytes)"
    )]
    StaticShared { config: String, needed: Size, limit: Size },
    #[error("a thread needs {needed} of local memory, but {config} allows at most {limit}")]
    Local { config: String, needed: Size, limit: Size },
    #[error(
        "local memory is set aside for every thread that {config} can hold: {per_thread} × {threads_per_sm} threads × \
         {sms} SMs = {}, but only {} of its {} of DRAM is free",
        .total.rounded(), .free.rounded(), .capacity.rounded()
    )]
    LocalBeyondDram {
        config: String,
        per_thread: Size,
        threads_per_sm: u32,
        sms: u32,
        total: Size,
        free: Size,
        capacity: Size,
    },
    /// The launch asks for a proposed feature, as [`Config::lacks`] says.
    #[error("{}", .0.message)]
    Lacks(Diagnostic),
    #[error(
        "a block needs {needed} of block memory, but the window on {config} is {limit} (proposals.block_memory.window_bytes)"
    )]
    BlockWindow { config: String, needed: Size, limit: Size },
    #[error("block memory takes {per_block} in each of {slots} slots, {} in all, but only {} of DRAM is free", .total.rounded(), .free.rounded())]
    BlockBeyondDram { per_block: Size, slots: u32, total: Size, free: Size },
    #[error(
        "the arrays that are placed in registers take {arrays} of them and the rest of the kernel {others}, but on {config} \
     each of this block's {threads} threads may have {limit}"
    )]
    ArrayRegisters { config: String, arrays: u64, others: u32, threads: u32, limit: u32 },
}

impl LimitError {
    pub fn lacks(config: &Config, what: &str, overlay: &str) -> Self {
        let mut error = config.lacks(format!("the launch asks for {what}"), overlay);
        // The kernel itself suits the chip, and a smaller launch would run.
        error.code = Code::LaunchResources;
        LimitError::Lacks(error)
    }

    /// The error with its code, and the setting that would help.
    pub fn diagnostic(&self) -> Diagnostic {
        use LimitError::*;
        match self {
            Lacks(diagnostic) => diagnostic.clone(),
            Cluster(error) => error.diagnostic(),
            ZeroSize { .. } | Dimension { .. } | Threads { .. } | MaxBlock { .. } | RequiredBlock { .. } => {
                Code::LaunchShape.error(self)
            }
            StaticShared { .. } => Code::LaunchResources.error(self).hint(
                Setting::Shared,
                "more must be dynamic shared memory: `extern __shared__`, sized at launch by {}",
            ),
            _ => Code::LaunchResources.error(self),
        }
    }
}

fn shape([x, y, z]: &[u32; 3]) -> String {
    format!("{x},{y},{z}")
}

fn register_advice(cap: Option<u32>) -> String {
    match cap {
        Some(cap) => format!("cap the registers at {cap} or use a smaller block"),
        None => "use a smaller block".into(),
    }
}

/// If it passes, at least one block fits an SM.
pub fn check_launch(
    config: &Config,
    launch: &LaunchShape,
    bounds: &LaunchBounds,
    demand: &Demand,
    local_bytes_per_thread: u64,
    free_dram_bytes: u64,
) -> Result<(), LimitError> {
    check_shape(config, launch)?;
    check_bounds(launch, bounds)?;
    clusters::check(config, launch, bounds)?;
    if demand.parameter_bytes > config.limits.parameter_bytes {
        let (needed, limit) = (Size(demand.parameter_bytes.into()), Size(config.limits.parameter_bytes.into()));
        return Err(LimitError::Parameters { config: config.name.clone(), needed, limit });
    }
    let uncached =
        Demand { shared_bytes: if config.block_cache().is_some() { 0 } else { demand.shared_bytes }, ..*demand };
    check_shared(config, &uncached, &occupancy(config, &uncached))?;
    check_registers(config, demand)?;
    check_local(config, local_bytes_per_thread, free_dram_bytes)
}

/// The assembler's limit on what a kernel declares. Shared memory that is a cache has none.
pub fn check_static_shared(config: &Config, declared_bytes: u64) -> Result<(), LimitError> {
    match config.shared.max_static_bytes.map(u64::from) {
        Some(limit) if declared_bytes > limit && config.block_cache().is_none() => Err(LimitError::StaticShared {
            config: config.name.clone(),
            needed: Size(declared_bytes),
            limit: Size(limit),
        }),
        _ => Ok(()),
    }
}

fn check_shape(config: &Config, launch: &LaunchShape) -> Result<(), LimitError> {
    let limits = &config.limits;
    let (threads, limit) = (launch.threads_per_block(), limits.threads_per_block.min(32 * limits.warps_per_sm));
    if threads > limit.into() {
        return Err(LimitError::Threads { config: config.name.clone(), threads, limit });
    }
    for (shape, sizes, limits) in [("block", launch.block, limits.block_size), ("grid", launch.grid, limits.grid_size)]
    {
        for ((axis, size), limit) in ['x', 'y', 'z'].into_iter().zip(sizes).zip(limits) {
            if size == 0 {
                return Err(LimitError::ZeroSize { shape, axis });
            }
            if size > limit {
                return Err(LimitError::Dimension { config: config.name.clone(), shape, axis, size, limit });
            }
        }
    }
    Ok(())
}

fn check_bounds(launch: &LaunchShape, bounds: &LaunchBounds) -> Result<(), LimitError> {
    if let Some(required) = bounds.required_block.filter(|&required| required != launch.block) {
        return Err(LimitError::RequiredBlock { block: launch.block, required });
    }
    // `.maxntid` bounds the product, not each size.
    let threads = launch.threads_per_block();
    match bounds.max_block.map(|sizes| sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul)) {
        Some(limit) if threads > limit => Err(LimitError::MaxBlock { threads, limit }),
        _ => Ok(()),
    }
}

fn check_shared(config: &Config, demand: &Demand, occupancy: &Occupancy) -> Result<(), LimitError> {
    let name = || config.name.clone();
    let (needed, taken) = (Size(demand.shared_bytes), occupancy.shared_bytes_per_block);
    let [per_block, largest] = [config.shared.max_per_block_bytes, largest_carveout(config)].map(u64::from);
    let asked = demand.carveout_bytes.map_or(0, u64::from);
    if demand.shared_bytes > per_block {
        Err(LimitError::Shared { config: name(), needed, limit: Size(per_block) })
    } else if taken > largest {
        let overhead = Size(shared_overhead_bytes(config, demand.parameter_bytes));
        Err(LimitError::SharedWithOverhead { config: name(), needed, overhead, limit: Size(largest) })
    } else if asked > largest {
        Err(LimitError::CarveoutTooLarge { config: name(), asked: Size(asked), limit: Size(largest) })
    } else {
        Ok(())
    }
}

fn check_registers(config: &Config, &Demand { threads, registers, .. }: &Demand) -> Result<(), LimitError> {
    let cap = register_cap_for(config, threads, 1);
    if registers.max(1) <= cap {
        return Ok(());
    }
    let (per_sm, cap) = (config.registers.per_sm, Some(cap).filter(|&cap| cap >= config.registers.min_cap));
    Err(LimitError::Registers { config: config.name.clone(), threads, registers, per_sm, cap })
}

/// The driver sizes local memory for a full chip, however small the grid.
fn check_local(config: &Config, per_thread: u64, free: u64) -> Result<(), LimitError> {
    let limit = u64::from(config.limits.local_bytes_per_thread);
    if per_thread > limit {
        return Err(LimitError::Local { config: config.name.clone(), needed: Size(per_thread), limit: Size(limit) });
    }
    let threads_per_sm = 32 * config.limits.warps_per_sm;
    let total = per_thread * u64::from(threads_per_sm) * u64::from(config.sms);
    if total <= free {
        return Ok(());
    }
    Err(LimitError::LocalBeyondDram {
        config: config.name.clone(),
        per_thread: Size(per_thread),
        threads_per_sm,
        sms: config.sms,
        total: Size(total),
        free: Size(free),
        capacity: Size(config.dram.capacity_bytes),
    })
}
