//! The flags that say what to simulate: a module, a config, and a launch.

use std::path::PathBuf;

use gpusim::diagnostic::SettingValue;
use gpusim::{Config, Input, Workload};

use super::{ConfigFlags, CudaFlags, LaunchFlags};
use crate::failure::Failure;
use crate::progress;
use crate::spelling::as_flag;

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
  tensormap:@x.npy,type=f16,dims=4096x1024,box=64x128,swizzle=128
                                          a tensor map by value; table:(tensormap:...) puts it in a buffer
  numba:@x.npy                            an array, as the several parameters that Numba passes

Whatever the flags and the launch file leave out is guessed, and the guess is printed as flags.";

#[derive(clap::Args)]
pub struct InputFlags {
    /// The PTX, .cu, .cuh or .cubin file, - for standard input, or a launch file (.ron) that names its module
    #[arg(required_unless_present = "launch")]
    file: Option<PathBuf>,
    #[command(flatten)]
    pub config: ConfigFlags,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    cuda: CudaFlags,
}

impl InputFlags {
    pub fn read(&self) -> Result<(Config, Input), Failure> {
        let (config, mut settings, progress) = (self.config.load()?, self.launch.settings(), progress::handle());
        let input = match &self.file {
            Some(file) => Input::read(file, &settings, &self.cuda.options(), &config, progress)?,
            None => {
                let file = settings.launch.take().expect("clap requires a file or --launch");
                Input::read_launch_file(file, &settings, &self.cuda.options(), &config, progress)?
            }
        };
        Ok((config, input))
    }
}

/// Tells the reader of a launch file or a guess that they did not ask for.
pub fn preface(input: &Input, workload: &Workload) -> String {
    match (workload.launch_file(), workload.guess()) {
        (Some(file), _) if input.settings.launch.is_none() => format!("Launch file: {}\n\n", file.display()),
        (_, Some(guess)) => {
            let flags = SettingValue::spell_all(&guess.given(), as_flag);
            format!("Guessed {}; the figures rest on it. To copy and edit:\n  {flags}\n\n", guess.parts)
        }
        _ => String::new(),
    }
}
