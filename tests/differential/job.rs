//! A launch that both gpusim and a GPU can run.

use gpusim::{CompileOptions, Config, Device, Launch, Ptx, Report};
use gpusim_ir::semantics::texture::Texture;

/// The kernel takes a pointer to `memory`, and then `argument`.
pub struct Job {
    pub blocks: usize,
    pub threads: usize,
    pub memory: Vec<u8>,
    pub argument: Argument,
}

pub enum Argument {
    Bytes(Vec<u8>),
    /// A texture object over these texels. With `is_array` a GPU keeps them in an array, and else in plain memory.
    Texture {
        texture: Texture,
        texels: Vec<u8>,
        #[cfg_attr(not(feature = "hardware"), expect(dead_code))]
        is_array: bool,
    },
}

impl Job {
    /// Runs the module's kernel, and returns the memory that it leaves.
    pub fn simulate(
        &self,
        (ptx, kernel): (Ptx, &str),
        config: &Config,
        options: &CompileOptions,
        with_options: impl FnOnce(Launch) -> Launch,
    ) -> Result<(Vec<u8>, Report), Box<dyn std::error::Error>> {
        let mut device = Device::new(config);
        let module = device.load(ptx)?;
        let kernel = device.compile_with(&module, kernel, options)?;
        let memory = device.allocate("memory", self.memory.len() as u64)?;
        device.write(memory, &self.memory)?;
        let launch = Launch::new([self.blocks as u32, 1, 1], [self.threads as u32, 1, 1]).arg(memory);
        let launch = match &self.argument {
            Argument::Bytes(bytes) => launch.arg(&bytes[..]),
            Argument::Texture { texture, texels, .. } => {
                let buffer = device.allocate("texels", texels.len() as u64)?;
                device.write(buffer, texels)?;
                launch.arg(device.create_texture(buffer.address(), *texture)?)
            }
        };
        let report = device.launch(&kernel, &with_options(launch))?;
        Ok((device.read(memory)?.to_vec(), report))
    }
}
