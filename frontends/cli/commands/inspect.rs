//! `gpusim inspect`

use std::path::PathBuf;

use gpusim::gates::Condition;
use gpusim::workload::{AssumedSpace, Dimensions, Placement, parse_bytes};
use gpusim::{LaunchSettings, Ptx, cuda, inspect};

use crate::failure::Failure;
use crate::flags::{ConfigFlags, CudaFlags};
use crate::spelling::as_flag;
use crate::{output, progress};

#[derive(clap::Args)]
pub struct Flags {
    /// The PTX or .cu file, or - for standard input
    ptx: PathBuf,
    /// The kernel's name, mangled or not, or a unique part of it
    #[arg(long, short, value_name = "NAME")]
    kernel: Option<String>,
    /// The block to assume [default: the kernel's launch bounds, or 256]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block: Option<Dimensions>,
    /// The cluster to assume [default: the kernel's .reqnctapercluster]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    cluster: Option<Dimensions>,
    /// The dynamic shared memory to assume
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = parse_bytes)]
    shared: u64,
    /// The most registers that a thread may use; the rest spills
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_registers: Option<u32>,
    /// The extern area of block memory to assume
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = parse_bytes)]
    block_memory: u64,
    /// The scratch in local memory to assume
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = parse_bytes)]
    local: u64,
    /// Move a variable that `gpusim inspect` lists: to register, local, shared or block
    #[arg(long, value_name = "NAME=HOME")]
    place: Vec<Placement>,
    /// Say which space a PTX line accesses, for a chip with no generic addressing
    #[arg(long, value_name = "LINE=SPACE")]
    assume_space: Vec<AssumedSpace>,
    /// A condition on every kernel's JSON, such as 'registers.spill_store_bytes==0'; repeatable
    #[arg(long, value_name = "CONDITION", conflicts_with = "listing")]
    require: Vec<Condition>,
    /// Print JSON, and nothing else, on standard output
    #[arg(long)]
    json: bool,
    /// Show each kernel's compiled program beside its PTX lines
    #[arg(long, conflicts_with = "json")]
    listing: bool,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    cuda: CudaFlags,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let (config, settings) = (flags.config.load()?, flags.settings());
    let ptx =
        Ptx::open(&flags.ptx, &flags.cuda.options().for_kernels(flags.kernel.clone()), &config, progress::handle())?;
    if flags.listing {
        return output::result(&inspect::listing(&ptx, &config, &settings)?);
    } else if flags.kernel.is_none() && !flags.require.is_empty() {
        cuda::check_has_every_kernel(&flags.ptx, &ptx)?;
    }
    let mut inspection = inspect::inspect(&ptx, &config, &settings)?;
    inspection.spell(as_flag);
    if flags.json { output::json(&inspection) } else { output::result(&inspection.text()) }?;
    let findings = inspection.check(&flags.require);
    output::for_reader(&findings.text(as_flag), flags.json)?;
    Failure::unless_met(findings, Vec::new())
}

impl Flags {
    fn settings(&self) -> LaunchSettings {
        let mut settings = LaunchSettings::default();
        settings.kernel = self.kernel.clone();
        settings.block = self.block;
        settings.cluster = self.cluster;
        settings.shared = Some(self.shared);
        settings.block_memory = Some(self.block_memory);
        settings.local = Some(self.local);
        settings.max_registers = self.max_registers;
        settings.place = self.place.clone();
        settings.assume_space = self.assume_space.clone();
        settings
    }
}
