//! Rewriting a module that uses block memory into standard PTX, for a real GPU.
//!
//! Each resident block takes a slot of a pool in global memory when it starts, and gives it back when it ends.

use std::num::NonZeroU32;

use gpusim_ptx::lower::Sizes;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Code;
use crate::workload::Dimensions;
use crate::{Config, Error, Ptx};

/// The sizes that the pool must serve.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LowerOptions {
    /// The smallest block that will be launched. The default is the kernels' `.reqntid`, or one warp.
    pub block: Option<Dimensions>,
    /// The bytes of each block's extern area.
    pub block_memory: Option<u32>,
    /// The bytes of each thread's scratch.
    pub local: Option<u32>,
}

/// A module in standard PTX, and the size of its pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lowered {
    /// The module.
    pub text: String,
    /// The pool's slots, which is 0 if no kernel needs one.
    pub slots: u64,
    /// The size of each slot.
    pub slot_bytes: u64,
}

/// Rewrites the module, with a pool for as many blocks as the config's chip can hold at once.
pub fn lower(ptx: &Ptx, config: &Config, options: &LowerOptions) -> Result<Lowered, Error> {
    if ptx.cubin().is_some() {
        return Err(Code::Unsupported
            .error(format!("{} is machine code, and only PTX can be lowered", ptx.name()))
            .into());
    }
    let lowered = gpusim_ptx::lower::lower(&ptx.text(), sizes(options, config, ptx)?);
    let lowered = lowered.map_err(|error| error.diagnostic(ptx.name()))?;
    let (slots, slot_bytes, capacity) = (lowered.slots, lowered.slot_bytes, config.machine().dram.capacity_bytes);
    if slots * slot_bytes > capacity {
        let board = config.board();
        let problem = format!("{slots} slots of {slot_bytes} bytes do not fit in the {capacity} bytes of a {board}");
        return Err(Code::LaunchResources.error(problem).into());
    }
    Ok(Lowered { text: lowered.text, slots, slot_bytes })
}

/// Registers and shared memory are left out of the count of resident blocks, as only the card's compiler knows them.
fn sizes(options: &LowerOptions, config: &Config, ptx: &Ptx) -> Result<Sizes, Error> {
    let (chip, limits) = (config.machine(), &config.machine().limits);
    let required = ptx.ir().kernels().map(|(_, kernel)| Dimensions(kernel.bounds.required_block.unwrap_or([1; 3])));
    let threads = options.block.map(Dimensions::count).or(required.map(Dimensions::count).min()).unwrap_or(1);
    let too_large = |what: String, limit| {
        Error::from(Code::LaunchResources.error(format!("{what} is over {}'s limit of {limit}", chip.name)))
    };
    if threads > limits.threads_per_block.into() {
        return Err(too_large(format!("a block of {threads} threads"), u64::from(limits.threads_per_block)));
    }
    if let Some(bytes) = options.local.filter(|&bytes| u64::from(bytes) > limits.local_bytes_per_thread.into()) {
        return Err(too_large(format!("a thread's scratch of {bytes} bytes"), limits.local_bytes_per_thread.into()));
    }
    let warps = (threads as u32).div_ceil(32);
    let positive = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
    Ok(Sizes {
        sms: positive(chip.sms),
        blocks_per_sm: positive(limits.blocks_per_sm.min(limits.warps_per_sm / warps)),
        warps_per_block: positive(warps),
        dynamic_block_bytes: options.block_memory,
        dynamic_local_bytes: options.local,
    })
}
