//! How many registers a kernel may have, and how many are worth taking.

use gpusim_arch::config::{Config, RegisterGoal};
use gpusim_arch::rules::register_cap_for;
use gpusim_ir::LaunchBounds;
use gpusim_ir::diagnostic::{Code, Diagnostic};

#[derive(Clone, Copy)]
pub struct Budget {
    /// The most registers per thread, reserved ones included.
    pub cap: u32,
    /// All of them may be spent on hiding latency, whatever occupancy that leaves.
    pub is_granted: bool,
}

/// ptxas takes a count of registers or of blocks as the occupancy that the user wants. A block size alone is only a limit.
pub fn is_granted(bounds: &LaunchBounds, requested: Option<u32>) -> bool {
    requested.or(bounds.max_registers).or(bounds.min_blocks_per_sm).is_some()
}

/// The tightest of the flag and the kernel's own bounds.
pub fn limit(config: &Config, bounds: &LaunchBounds, requested: Option<u32>) -> Option<u32> {
    let from_threads = bounded_threads(config, bounds).and_then(|threads| {
        // A demand that no register count can meet is ignored, as ptxas ignores it.
        let blocks = bounds.min_blocks_per_sm.filter(|blocks| (1..=most_blocks(config, threads)).contains(blocks));
        // `.maxnreg` wins over a block size alone, even if such a block then does not fit.
        let blocks = blocks.or(bounds.max_registers.is_none().then_some(1))?;
        Some(register_cap_for(config, threads, blocks))
    });
    [requested, bounds.max_registers, from_threads].into_iter().flatten().min()
}

fn bounded_threads(config: &Config, bounds: &LaunchBounds) -> Option<u32> {
    let size = bounds.required_block.or(bounds.max_block)?;
    Some(size.into_iter().fold(1, u32::saturating_mul).clamp(1, config.limits.threads_per_block))
}

fn most_blocks(config: &Config, threads: u32) -> u32 {
    config.limits.blocks_per_sm.min(config.limits.warps_per_sm / threads.div_ceil(32))
}

/// nvcc ignores `-maxrregcount` for a kernel with bounds of its own. Where the flag has lowered such a kernel's cap,
/// this says what does that in the source.
pub fn note_of_ignored_flag(config: &Config, bounds: &LaunchBounds, lowered: u32) -> Option<Diagnostic> {
    limit(config, bounds, None).filter(|&own| lowered < cap(config, Some(own), 0))?;
    let same_bounds = bounded_threads(config, bounds).and_then(|threads| {
        let gives_cap = |&blocks: &u32| cap(config, Some(register_cap_for(config, threads, blocks)), 0) == lowered;
        Some((threads, (1..=most_blocks(config, threads)).rev().find(gives_cap)?))
    });
    let attribute = match same_bounds {
        Some((threads, blocks)) => format!("__launch_bounds__({threads}, {blocks})"),
        None => format!("__maxnreg__({lowered})"),
    };
    Some(Code::Registers.note(format!(
        "nvcc ignores -maxrregcount for a kernel with bounds of its own; \
         for this cap of {lowered} registers, replace them with {attribute}"
    )))
}

/// The most registers per thread, reserved ones included. With no limit the config's goal holds, and pinned values do
/// not count against that.
pub fn cap(config: &Config, limit: Option<u32>, pinned: u32) -> u32 {
    let file = &config.registers;
    let goal = match file.goal {
        RegisterGoal::NoSpills => file.max_per_thread,
        RegisterGoal::AtMost(registers) => registers + pinned,
    };
    limit.unwrap_or(goal).max(file.min_cap).min(file.max_per_thread)
}

/// The most registers per thread that leave as many warps resident as `registers` does.
pub fn at_same_occupancy(config: &Config, registers: u32) -> u32 {
    /// A block of 256 threads. Where registers are allotted by the block, a smaller one loses more to rounding.
    const USUAL_WARPS: u32 = 8;
    let granule = config.registers.warp_granularity;
    let steps = (1..=config.limits.warps_per_sm / granule).rev().map(|granules| {
        let warps = granules * granule;
        let per_block = if warps.is_multiple_of(USUAL_WARPS) { USUAL_WARPS } else { granule };
        register_cap_for(config, 32 * per_block, warps / per_block)
    });
    steps.into_iter().find(|&step| step >= registers).unwrap_or(registers)
}
