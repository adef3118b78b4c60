//! The flags that describe a launch, which `gpusim-hardware` takes too.

use std::path::PathBuf;

use gpusim::LaunchSettings;
use gpusim::workload::{AssumedSpace, Dimensions, Placement, parse_bytes, parse_carveout};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Launch")]
pub struct LaunchFlags {
    /// The kernel's name, mangled or not, or a unique part of it
    #[arg(long, short, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub grid: Option<Dimensions>,
    /// Threads in a block [default: the kernel's .reqntid]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub block: Option<Dimensions>,
    /// Blocks in a cluster; the grid still counts blocks [default: the kernel's .reqnctapercluster]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub cluster: Option<Dimensions>,
    /// Dynamic shared memory per block
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub shared: Option<u64>,
    /// The kernel's next argument, such as i32:5, @x.npy or random:f32:64K
    #[arg(long = "arg", short, value_name = "ARG", conflicts_with = "launch")]
    pub args: Vec<String>,
    /// A launch file [default: KERNEL.ron beside KERNEL.ptx or KERNEL.cu]
    #[arg(long, value_name = "FILE")]
    pub launch: Option<PathBuf>,
    /// The most registers that a thread may use; the rest spills
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_registers: Option<u32>,
    /// Shared memory per SM, rounded up to a size that the chip has and a block fits
    #[arg(long, value_name = "BYTES", value_parser = parse_carveout)]
    pub carveout: Option<u32>,
    /// The extern area of block memory, per block; needs +block_memory
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub block_memory: Option<u64>,
    /// Scratch in local memory, per thread; needs +dynamic_local
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub local: Option<u64>,
    /// Move a variable that `gpusim inspect` lists: to register, local, shared or block
    #[arg(long, value_name = "NAME=HOME")]
    pub place: Vec<Placement>,
    /// Say which space a PTX line accesses, for a chip with no generic addressing
    #[arg(long, value_name = "LINE=SPACE")]
    pub assume_space: Vec<AssumedSpace>,
}

impl LaunchFlags {
    pub fn settings(&self) -> LaunchSettings {
        let (flags, mut settings) = (self.clone(), LaunchSettings::default());
        settings.kernel = flags.kernel;
        settings.grid = flags.grid;
        settings.block = flags.block;
        settings.cluster = flags.cluster;
        settings.shared = flags.shared;
        settings.args = flags.args;
        settings.launch = flags.launch;
        settings.max_registers = flags.max_registers;
        settings.carveout = flags.carveout;
        settings.block_memory = flags.block_memory;
        settings.local = flags.local;
        settings.place = flags.place;
        settings.assume_space = flags.assume_space;
        settings
    }
}
