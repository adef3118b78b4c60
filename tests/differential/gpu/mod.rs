//! Runs jobs on the first GPU of this machine.

mod texture;

use std::process::Command;

use cust::context::{Context, CurrentContext, ResourceLimit};
use cust::error::CudaResult;
use cust::memory::{CopyDestination, DeviceBuffer};
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};

use self::texture::TextureObject;
use crate::job::{Argument, Job};
use crate::support::{PTX_HEADER, RECORDING_HEADER, digest, save};

/// Compiles with ptxas, which unlike the driver can work on every core at once.
pub fn assemble(kernels: &str, optimisation: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (source, cubin) = (folder.path().join("kernels.ptx"), folder.path().join("kernels.cubin"));
    let text = format!("{PTX_HEADER}{kernels}");
    std::fs::write(&source, &text).unwrap();
    let mut ptxas = Command::new("ptxas");
    let run = ptxas.args(["-arch=sm_90", "-w", optimisation, "-o"]).args([&cubin, &source]).output();
    let run = run.expect("cannot run ptxas");
    if run.status.code().is_none() && optimisation != "-O0" {
        let path = save(&format!("crashes-ptxas-{:x}.ptx", digest(text.as_bytes())), &text);
        println!("ptxas {optimisation} crashes on {}, which runs unoptimised instead", path.display());
        return assemble(kernels, "-O0");
    }
    if !run.status.success() {
        let (path, why) = (save("refused.ptx", &text), String::from_utf8_lossy(&run.stderr));
        panic!("ptxas failed on {} ({}):\n{why}", path.display(), run.status);
    }
    std::fs::read(cubin).unwrap()
}

pub struct Gpu {
    stream: Stream,
    _context: Context,
}

impl Gpu {
    pub fn open() -> Self {
        let _context = cust::quick_init().expect("cannot use a GPU");
        Gpu { stream: Stream::new(StreamFlags::DEFAULT, None).unwrap(), _context }
    }

    pub fn allow_stack(&self, bytes: usize) {
        CurrentContext::set_resource_limit(ResourceLimit::StackSize, bytes).unwrap();
    }

    pub fn load(&self, cubin: &[u8]) -> Module {
        Module::from_cubin(cubin, &[]).unwrap()
    }

    /// Returns the memory that the kernel leaves.
    #[expect(unsafe_code, reason = "it launches a kernel")]
    pub fn run(&self, module: &Module, kernel: &str, job: &Job) -> CudaResult<Vec<u8>> {
        let memory = DeviceBuffer::from_slice(&job.memory)?;
        let object;
        let mut argument = match &job.argument {
            Argument::Bytes(bytes) => bytes.clone(),
            Argument::Texture { texture, texels, is_array } => {
                object = TextureObject::new(texture, texels, *is_array);
                object.handle.to_le_bytes().into()
            }
        };
        let mut pointer = memory.as_device_ptr().as_raw().to_le_bytes();
        let arguments = [pointer.as_mut_ptr().cast(), argument.as_mut_ptr().cast()];
        let function = module.get_function(kernel)?;
        // SAFETY: a job's kernel takes these two arguments, which outlive the launch.
        unsafe { self.stream.launch(&function, job.blocks as u32, job.threads as u32, 0, &arguments)? };
        self.stream.synchronize()?;
        let mut result = vec![0; job.memory.len()];
        memory.copy_to(&mut result)?;
        Ok(result)
    }

    /// Saves what can replace the file of this name in tests/differential/recordings.
    pub fn record(&self, name: &str, lines: impl IntoIterator<Item = String>) {
        let card = CurrentContext::get_device().and_then(|device| device.name()).unwrap();
        let lines: String = lines.into_iter().map(|line| line + "\n").collect();
        save(name, &format!("{RECORDING_HEADER}{card}\n{lines}"));
    }
}
