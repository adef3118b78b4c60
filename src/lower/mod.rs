//! `gpusim lower`

use std::num::NonZeroU32;
use std::path::PathBuf;

use crate::workload::{Dimensions, parse_bytes};
use crate::{Config, Ptx};
use gpusim_ptx::lower::Sizes;

use crate::cuda::CudaOptions;
use crate::shell::configs::ConfigFlags;
use crate::shell::failure::Failure;
use crate::shell::input;
use crate::shell::interrupt;
use crate::shell::output;

#[derive(clap::Args)]
pub struct Flags {
    /// The PTX or .cu file, or - for standard input
    ptx: PathBuf,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The smallest block that will be launched, which sizes the pool [default: the kernels' .reqntid, or one warp]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block: Option<Dimensions>,
    /// The size of each block's extern area
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    block_memory: Option<u32>,
    /// The size of each thread's scratch
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    local: Option<u32>,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    cuda: CudaOptions,
}

fn parse_size(text: &str) -> Result<u32, String> {
    parse_bytes(text).map_err(|error| error.message)?.try_into().map_err(|_| "the size must be below 4 GB".into())
}

pub fn lower(flags: &Flags) -> Result<(), Failure> {
    let config = flags.config.load()?;
    let ptx = crate::shell::read_ptx(&flags.ptx, &flags.cuda, &config)?;
    let mut outputs = interrupt::outputs(input::files(&config, &ptx, &flags.ptx));
    let file = flags
        .output
        .as_ref()
        .map(|path| outputs.reserve(crate::diagnostic::Setting::Output, path, "ptx"))
        .transpose()?;
    let lowered = gpusim_ptx::lower::lower(&ptx.text(), sizes(flags, &config, &ptx)?)
        .map_err(|error| Failure::BadInput(crate::shell::spelling::spelled(&error.diagnostic(ptx.name()))))?;
    let (slots, slot_bytes) = (lowered.slots, lowered.slot_bytes);
    let (pool_bytes, capacity) = (slots * slot_bytes, config.machine().dram.capacity_bytes);
    if pool_bytes > capacity {
        let board = config.board();
        return Err(Failure::DoesNotFit(format!(
            "{slots} slots of {slot_bytes} bytes do not fit in the {capacity} bytes of a {board}"
        )));
    }
    match &file {
        Some(file) => outputs.write_text(file, &lowered.text).and_then(|()| outputs.publish())?,
        None => output::result(&lowered.text)?,
    }
    output::message(&match slots {
        0 => "No kernel needs a slot, so there is no pool.\n".into(),
        _ => format!("The pool has {slots} slots of {slot_bytes} bytes: {pool_bytes} bytes.\n"),
    });
    Ok(())
}

/// Registers and shared memory are left out of the count of resident blocks, as only the card's compiler knows them.
fn sizes(flags: &Flags, config: &Config, ptx: &Ptx) -> Result<Sizes, Failure> {
    let (chip, limits) = (config.machine(), &config.machine().limits);
    let required = ptx.ir().kernels().map(|(_, kernel)| Dimensions(kernel.bounds.required_block.unwrap_or([1; 3])));
    let threads = flags.block.map(Dimensions::count).or(required.map(Dimensions::count).min()).unwrap_or(1);
    let too_large =
        |what: String, limit| Failure::DoesNotFit(format!("{what} is over {}'s limit of {limit}", chip.name));
    if threads > limits.threads_per_block.into() {
        return Err(too_large(format!("a block of {threads} threads"), u64::from(limits.threads_per_block)));
    }
    if let Some(bytes) = flags.local.filter(|&bytes| u64::from(bytes) > limits.local_bytes_per_thread.into()) {
        return Err(too_large(format!("a thread's scratch of {bytes} bytes"), limits.local_bytes_per_thread.into()));
    }
    let warps = (threads as u32).div_ceil(32);
    let positive = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
    Ok(Sizes {
        sms: positive(chip.sms),
        blocks_per_sm: positive(limits.blocks_per_sm.min(limits.warps_per_sm / warps)),
        warps_per_block: positive(warps),
        dynamic_block_bytes: flags.block_memory,
        dynamic_local_bytes: flags.local,
    })
}
