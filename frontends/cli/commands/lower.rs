//! `gpusim lower`

use std::path::PathBuf;

use gpusim::Ptx;
use gpusim::diagnostic::Setting;
use gpusim::lower::{LowerOptions, lower};
use gpusim::workload::{Dimensions, parse_bytes};

use crate::failure::Failure;
use crate::flags::{ConfigFlags, CudaFlags};
use crate::{output, progress};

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
    cuda: CudaFlags,
}

fn parse_size(text: &str) -> Result<u32, String> {
    parse_bytes(text).map_err(|error| error.message)?.try_into().map_err(|_| "the size must be below 4 GB".into())
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let config = flags.config.load()?;
    let ptx = Ptx::open(&flags.ptx, &flags.cuda.options(), &config, progress::handle())?;
    let module = if flags.ptx.as_os_str() == "-" { "/dev/stdin".into() } else { flags.ptx.clone() };
    let mut outputs = progress::handle().outputs(config.files().iter().chain(ptx.files()).chain([&module]));
    let file = flags.output.as_ref().map(|path| outputs.reserve(Setting::Output, path, "ptx")).transpose()?;

    let mut options = LowerOptions::default();
    (options.block, options.block_memory, options.local) = (flags.block, flags.block_memory, flags.local);
    let lowered = lower(&ptx, &config, &options)?;
    match &file {
        Some(file) => outputs.write_text(file, &lowered.text).and_then(|()| outputs.publish())?,
        None => output::result(&lowered.text)?,
    }
    output::message(&match (lowered.slots, lowered.slot_bytes) {
        (0, _) => "No kernel needs a slot, so there is no pool.\n".into(),
        (slots, bytes) => format!("The pool has {slots} slots of {bytes} bytes: {} bytes.\n", slots * bytes),
    });
    Ok(())
}
