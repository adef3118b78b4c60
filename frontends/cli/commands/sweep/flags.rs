//! The flags of `gpusim sweep`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::OnceLock;

use gpusim::Error;
use gpusim::sweep::slurm::{SbatchOption, SlurmOptions};
use gpusim::sweep::{Objective, Shard, Sweep, TableOptions};

use super::supervisor::Worker;
use crate::flags::{CompilerFlag, CudaFlags, LaunchFlags, SimulationFlags};
use crate::spelling::as_flag;

const VALUES: &str = "\
--vary takes a field of the config, or grid, block, cluster, shared, max_registers, carveout, block_memory or local:
  sms=8,16,32  l2.bytes=512K,1M  block=16x16,32x8    lists
  sms=1..16  sms=4..16:4  l2.bytes=256K..4M:x2       ranges with both ends: by 1, by a step, by a factor
  grid=512..64:x2+block=64..512:x2                   fields that vary together

Finished points are stored, so the same command resumes a sweep that was stopped.";

#[derive(clap::Args)]
// A Slurm task puts its own --threads before the user's flags.
#[command(after_help = VALUES, args_override_self = true)]
pub struct Flags {
    #[command(flatten)]
    pub(super) description: DescriptionFlags,
    /// Time only enough waves of blocks, across the grid, to stand for the rest
    #[arg(long, conflicts_with_all = ["warm", "estimate"], help_heading = "Simulation")]
    pub(super) sample: bool,
    #[command(flatten)]
    pub(super) simulation: SimulationFlags,

    /// The table: a .csv or .jsonl file
    #[arg(long, short, value_name = "FILE", default_value = "sweep.csv", help_heading = "Output")]
    pub(super) output: PathBuf,
    /// Add a JSON field to the table, such as global.load.transactions
    #[arg(long = "column", value_name = "FIELD", help_heading = "Output")]
    columns: Vec<String>,
    /// The field that is lowest at the best points
    #[arg(long, value_name = "FIELD", default_value = "microseconds", help_heading = "Output")]
    minimize: String,
    /// The field that is highest there
    #[arg(long, value_name = "FIELD", conflicts_with = "minimize", help_heading = "Output")]
    maximize: Option<String>,
    /// Plot that field to an .html file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub(super) plot: Option<PathBuf>,
    /// The folder that keeps finished points; sweeps may share one
    #[arg(long, value_name = "DIR", default_value = "gpusim-store", help_heading = "Output")]
    pub(super) store: PathBuf,

    /// Only simulate the Ith of N shares into the store
    #[arg(long, value_name = "I/N", help_heading = "Cluster")]
    pub(super) shard: Option<Shard>,
    #[command(flatten)]
    pub(super) slurm: SlurmFlags,
    #[arg(long, hide = true)]
    pub(super) worker: Option<Worker>,
}

#[derive(clap::Args)]
pub struct DescriptionFlags {
    /// Launch files (.ron), or PTX or .cu files with a launch beside them or in flags
    #[arg(value_name = "LAUNCH", required_unless_present_any = ["file", "launch"])]
    inputs: Vec<String>,
    /// A sweep file, to whose lists the flags add
    #[arg(long, short, value_name = "FILE", help_heading = "Points")]
    file: Option<PathBuf>,
    /// A built-in name or a RON file to try [default: sm_90]
    #[arg(long = "config", short, value_name = "NAME", help_heading = "Points")]
    configs: Vec<String>,
    /// An overlay to try on every config, or `none`
    #[arg(long = "overlay", value_name = "NAME", help_heading = "Points")]
    overlays: Vec<String>,
    /// Values to try for a field, or for several fields together
    #[arg(long, value_name = "FIELD=VALUES", help_heading = "Points")]
    vary: Vec<String>,
    /// Change one field of the config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE", help_heading = "Points")]
    sets: Vec<String>,
    #[command(flatten)]
    compiler: CompilerFlag,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    cuda: CudaFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct SlurmFlags {
    /// Simulate in a Slurm job array, and submit again whatever it leaves undone
    #[arg(long)]
    pub slurm: bool,
    /// The partition to submit to
    #[arg(long, value_name = "NAME", requires = "slurm")]
    partition: Option<String>,
    /// The time limit of each task, as sbatch takes it
    #[arg(long, value_name = "TIME", requires = "slurm")]
    time: Option<String>,
    /// Any other option for sbatch, as in --sbatch=--mem=4G
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<SbatchOption>,
    /// The most tasks, within the cluster's limit
    #[arg(long, value_name = "N", default_value = "100", requires = "slurm")]
    tasks: NonZeroUsize,
    /// Submit and return; the same command later collects the results
    #[arg(long, requires = "slurm")]
    detach: bool,
}

impl Flags {
    /// Whether the command is to run itself again as a worker, and only watch it.
    pub fn needs_supervisor(&self) -> bool {
        self.simulates_here() && self.worker.is_none()
    }

    pub(super) fn simulates_here(&self) -> bool {
        self.shard.is_some() || !self.slurm.slurm
    }

    pub(super) fn table_options(&self) -> TableOptions {
        let mut options = TableOptions::default();
        options.columns = self.columns.clone();
        options.objective =
            self.maximize.as_deref().map_or_else(|| Objective::lowest(&self.minimize), Objective::highest);
        options.spelling = as_flag;
        options
    }
}

impl DescriptionFlags {
    pub fn read(&self) -> Result<Sweep, Error> {
        let mut sweep = self.file.as_ref().map(Sweep::read).transpose()?.unwrap_or_default();
        let lists = [
            (&self.inputs, Sweep::launch as fn(Sweep, &str) -> Sweep),
            (&self.configs, Sweep::config),
            (&self.overlays, Sweep::overlay),
            (&self.vary, Sweep::vary),
            (&self.sets, Sweep::set),
        ];
        for (list, add) in lists {
            sweep = list.iter().map(String::as_str).fold(sweep, add);
        }
        Ok(sweep.settings(self.launch.settings()).cuda(self.cuda.options()).compiler(self.compiler.compiler))
    }
}

impl SlurmFlags {
    pub fn options(&self) -> Result<SlurmOptions, Error> {
        let (program, arguments) = this_command()?;
        let mut options = SlurmOptions::new(program, arguments);
        options.partition = self.partition.clone();
        options.time = self.time.clone();
        options.sbatch = self.sbatch.clone();
        (options.tasks, options.detach) = (self.tasks, self.detach);
        Ok(options)
    }
}

static THIS_COMMAND: OnceLock<(PathBuf, Vec<OsString>)> = OnceLock::new();

pub fn remember_command(itself: Option<PathBuf>, words: &[OsString]) {
    let arguments = words.iter().skip(1).skip_while(|&word| word != "sweep").skip(1).cloned().collect();
    if let Some(program) = itself {
        THIS_COMMAND.get_or_init(|| (program, arguments));
    }
}

/// The running program, and the user's words after `sweep`.
pub fn this_command() -> Result<(PathBuf, Vec<OsString>), Error> {
    THIS_COMMAND.get().cloned().ok_or_else(|| Error::read("gpusim itself", std::io::ErrorKind::NotFound.into()))
}
