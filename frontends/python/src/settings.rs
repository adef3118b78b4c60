//! Keyword arguments, which come as text and are read as the command's flags are.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use gpusim::cuda::CudaOptions;
use gpusim::diagnostic::{Code, Diagnostic, Place, Setting};
use gpusim::workload::{parse_bytes, parse_carveout, parse_count};
use gpusim::{LaunchSettings, Progress, RunOptions};
use pyo3::prelude::*;

use crate::call::exception;

#[derive(Default)]
#[pyclass(frozen, module = "gpusim._native")]
pub struct Settings {
    pub launch: LaunchSettings,
    pub cuda: CudaOptions,
    run: RunOptions,
}

#[pymethods]
impl Settings {
    #[new]
    fn new(given: Vec<(String, String)>) -> PyResult<Self> {
        let mut settings = Settings::default();
        for (name, text) in &given {
            let setting = Setting::EVERY.iter().find(|setting| setting.name() == name);
            let blame = |problem: Diagnostic| match setting {
                Some(&setting) => problem.at(Place::setting(setting, text)),
                None => problem.within(name),
            };
            settings.set(name, text).map_err(|problem| exception(blame(problem)))?;
        }
        Ok(settings)
    }
}

impl Settings {
    pub fn options(&self, progress: &Progress) -> RunOptions {
        let mut options = self.run.clone();
        options.progress = progress.clone();
        options
    }

    /// A switch is set by being named.
    fn set(&mut self, name: &str, text: &str) -> Result<(), Diagnostic> {
        let Settings { launch, cuda, run } = self;
        match name {
            "kernel" => launch.kernel = Some(text.into()),
            "grid" => launch.grid = Some(text.parse()?),
            "block" => launch.block = Some(text.parse()?),
            "cluster" => launch.cluster = Some(text.parse()?),
            "shared" => launch.shared = Some(parse_bytes(text)?),
            "args" => launch.args.push(text.into()),
            "launch" => launch.launch = Some(text.into()),
            "max_registers" => launch.max_registers = Some(positive::<NonZeroU32>(text)?.get()),
            "carveout" => launch.carveout = Some(parse_carveout(text)?),
            "block_memory" => launch.block_memory = Some(parse_bytes(text)?),
            "local" => launch.local = Some(parse_bytes(text)?),
            "place" => launch.place.push(text.parse()?),
            "assume_space" => launch.assume_space.push(text.parse()?),
            "include" => cuda.include_folders.push(text.into()),
            "define" => cuda.definitions.push(text.into()),
            "compiler_flags" => cuda.compiler_flags.push(text.into()),
            "compile_commands" => cuda.compile_commands = Some(text.into()),
            "functional" => run.functional = true,
            "sample" => run.sample = true,
            "estimate" => run.estimate = true,
            "warm" => run.warm = true,
            "lines" => run.profile = true,
            "check" => run.check = true,
            "keep_going" => run.keep_going = true,
            "max_instructions" => run.max_instructions = Some(positive::<NonZeroU64>(text)?.get()),
            "threads" => run.threads = positive::<NonZeroUsize>(text)?.get(),
            _ => return Err(Code::NoSuchName.error("there is no such setting")),
        }
        Ok(())
    }
}

fn positive<T: TryFrom<NonZeroU64>>(text: &str) -> Result<T, Diagnostic> {
    let count = NonZeroU64::new(parse_count(text)?).and_then(|count| count.try_into().ok());
    count.ok_or_else(|| Code::InvalidValue.error("it is 0, or too large"))
}
