//! What to simulate: a module, a config, and launches from flags, a file or a guess.

use std::path::{Path, PathBuf};

use crate::workload::{LaunchSettings, Workload};
use crate::{Config, Ptx};
use gpusim_engine::options::RunOptions;

use crate::cuda::CudaOptions;
use crate::guess;
use crate::shell::configs::ConfigFlags;
use crate::shell::failure::Failure;

pub const ARGUMENTS: &str = "\
Arguments, one --arg for each parameter:
  i32:5  u64:0  f32:0.5                   a scalar: i8..i64, u8..u64, f16, bf16, f32, f64, e4m3 or e5m2
  @x.npy                                  a buffer from a NumPy file
  zeros:f32:1M  fill:f32:1M:1.5           generated buffers; a length may also be a shape, such as 512x512
  ramp:i32:1000[:START[:STEP]]
  random:f32:64K[:LOW:HIGH[:SEED]]
  values:i32:3:1:4
  permutation:i32:1M  ring:i32:64K[:STEP]  offsets:i32:1001:LOW:HIGH
  arg2  arg2+64                           an earlier buffer again, with an offset in bytes
  struct:i32:5,@x.npy                     a struct by value
  table:i32:5,@x.npy                      a buffer that holds such a struct, or a list of addresses
  pointers:32:zeros:f32:1K                a buffer of 32 addresses, each of a buffer of its own
  records:32:i32:5,zeros:f32:1K           a buffer of 32 such structs
  (zeros:f32:1K)+64                       an address within a new buffer
  texture:random:f32:256x256              a texture object over a buffer
  numba:@x.npy                            an array, as the several parameters that Numba passes

Whatever the flags and the launch file leave out is guessed, and the guess is printed as flags.";

#[derive(clap::Args)]
pub struct InputFlags {
    /// The PTX or .cu file, - for standard input, or a launch file (.ron) that names its module
    #[arg(required_unless_present = "launch")]
    file: Option<PathBuf>,
    #[command(flatten)]
    pub config: ConfigFlags,
    #[command(flatten)]
    pub launch: LaunchSettings,
    #[command(flatten)]
    cuda: CudaOptions,
}

pub struct Input {
    pub config: Config,
    pub module: PathBuf,
    pub ptx: Ptx,
    pub plan: Workload,
    /// The flags that were guessed, if any.
    pub guessed: Option<String>,
    /// Tells the reader of a launch file or a guess that they did not ask for.
    pub preface: String,
}

/// Every file that was read for a config and a module, whose argument was `module`.
pub fn files<'a>(config: &'a Config, ptx: &'a Ptx, module: &'a Path) -> impl Iterator<Item = &'a Path> {
    let module = crate::input::ptx_file(module).unwrap_or(Path::new("/dev/stdin"));
    config.files().iter().chain(ptx.files()).map(PathBuf::as_path).chain([module])
}

pub fn refuse_sweep_files<'a>(mut paths: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
    paths.find(|path| crate::sweep::is_sweep_file(path)).map_or(Ok(()), |path| {
        Err(Failure::BadInput(format!("{} is a sweep file; give it to `gpusim sweep --file`", path.display())))
    })
}

impl InputFlags {
    pub fn read(&self, options: &mut RunOptions, size: guess::GuessSize) -> Result<Input, Failure> {
        let (config, mut settings, defaults) = (self.config.load()?, self.launch.clone(), crate::RunOptions::default());
        let input = match &self.file {
            Some(file) => crate::Input::read(file, &settings, &self.cuda, &config, &defaults.progress)?,
            None => {
                let file = settings.launch.take().expect("clap requires a file or --launch");
                crate::Input::read_launch_file(file, &settings, &self.cuda, &config, &defaults.progress)?
            }
        };
        let plan = input.workload(&config, &defaults, size)?;
        options.keep_going |= plan.guess().is_some_and(|guess| guess.keeps_going);
        let guessed = plan.guess().map(ToString::to_string);
        Ok(Input { config, module: input.path, ptx: input.ptx, plan, guessed, preface: String::new() })
    }
}
