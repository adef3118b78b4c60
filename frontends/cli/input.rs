//! What to simulate: a module, a config, and launches from flags, a file or a guess.

use std::path::{Path, PathBuf};

use gpusim::plan::{LaunchFlags, Plan};
use gpusim::{Config, Ptx};
use gpusim_engine::options::RunOptions;

use crate::configs::ConfigFlags;
use crate::cuda::CudaFlags;
use crate::failure::Failure;
use crate::guess;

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
    pub launch: LaunchFlags,
    #[command(flatten)]
    cuda: CudaFlags,
}

pub struct Input {
    pub config: Config,
    pub module: PathBuf,
    pub ptx: Ptx,
    pub plan: Plan,
    /// The flags that were guessed, if any.
    pub guessed: Option<String>,
    /// Tells the reader of a launch file or a guess that they did not ask for.
    pub preface: String,
}

/// A module that has been read, and the flags for its launch.
pub struct Loaded {
    pub config: Config,
    pub module: PathBuf,
    pub ptx: Ptx,
    pub launch: LaunchFlags,
}

/// A plan, and where it came from.
pub struct Planned {
    pub plan: Plan,
    pub guessed: Option<String>,
    pub preface: String,
    /// Its guess faults, and is to run past the faulting accesses.
    pub keeps_going: bool,
}

/// Every file that was read for a config and a module, whose argument was `module`.
pub fn files<'a>(config: &'a Config, ptx: &'a Ptx, module: &'a Path) -> impl Iterator<Item = &'a Path> {
    let module = crate::ptx_file(module).unwrap_or(Path::new("/dev/stdin"));
    config.files().iter().chain(ptx.files()).map(PathBuf::as_path).chain([module])
}

pub fn refuse_sweep_files<'a>(mut paths: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
    paths.find(|path| crate::sweep::is_sweep_file(path)).map_or(Ok(()), |path| {
        Err(Failure::BadInput(format!("{} is a sweep file; give it to `gpusim sweep --file`", path.display())))
    })
}

impl Loaded {
    /// From a launch file, from `launch`, or from a guess at what those leave out.
    pub fn plan(&self, launch: &LaunchFlags, options: &RunOptions, size: guess::Size) -> Result<Planned, Failure> {
        let Loaded { config, module, ptx, .. } = self;
        let (mut guessed, mut preface, mut keeps_going) = (None, String::new(), false);
        let mut plan = if let Some((path, plan)) = launch.plan_from_file(ptx, crate::ptx_file(module))? {
            if launch.launch.is_none() {
                preface = format!("Launch file: {}\n\n", path.display());
            }
            plan
        } else if let Some(guess) = guess::complete(launch, config, ptx, options, size)? {
            let mut plan = guess.flags.plan(ptx)?;
            preface = format!("Guessed {}; the figures rest on it. To copy and edit:\n  {guess}\n\n", guess.parts);
            (guessed, keeps_going, plan.is_guessed) = (Some(guess.to_string()), guess.keeps_going, true);
            plan.warnings.extend(guess.warning);
            plan
        } else {
            launch.plan(ptx)?
        };
        plan.warnings.extend(guess::mismatches(&plan, ptx));
        Ok(Planned { plan, guessed, preface, keeps_going })
    }
}

impl InputFlags {
    pub fn load(&self) -> Result<Loaded, Failure> {
        let config = self.config.load()?;
        let (module, launch) = self.module_and_launch()?;
        let ptx = crate::read_ptx(&module, &self.cuda.for_launch(&launch, &module), &config)?;
        Ok(Loaded { config, module, ptx, launch })
    }

    /// A guess may need `options` to go past faults.
    pub fn read(&self, options: &mut RunOptions, size: guess::Size) -> Result<Input, Failure> {
        let loaded = self.load()?;
        let Planned { plan, guessed, preface, keeps_going } = loaded.plan(&loaded.launch, options, size)?;
        options.keep_going |= keeps_going;
        let Loaded { config, module, ptx, .. } = loaded;
        Ok(Input { config, module, ptx, plan, guessed, preface })
    }

    /// The PTX argument and the launch flags, wherever a launch file was named.
    fn module_and_launch(&self) -> Result<(PathBuf, LaunchFlags), Failure> {
        let mut launch = self.launch.clone();
        refuse_sweep_files(self.file.iter().chain(&launch.launch).map(PathBuf::as_path))?;
        Ok(match &self.file {
            Some(file) => launch.for_input(file)?,
            None => {
                let file = launch.launch.take().expect("clap requires a file or --launch");
                launch.for_launch_file(&file)?
            }
        })
    }
}
