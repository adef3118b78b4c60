//! A launch as a user describes it, in part or in full.

use std::path::{Path, PathBuf};

use super::argument::Reader;
use super::file::{LaunchFile, is_launch_file};
use super::{AssumedSpace, Dimensions, Placement, PlannedLaunch, Workload};
use crate::diagnostic::{Code, Place, Setting, SettingValue};
use crate::{CompileOptions, Error, LaunchShape, Ptx, Signature};

/// What a user says of a launch. A launch file or a guess supplies what is left out, and what is given overrides a
/// launch file's fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct LaunchSettings {
    /// The kernel's name, mangled or not, or a part of it that no other kernel has.
    pub kernel: Option<String>,
    /// The blocks in the grid.
    pub grid: Option<Dimensions>,
    /// The threads in a block. A kernel's `.reqntid` is the default.
    pub block: Option<Dimensions>,
    /// The blocks in a cluster. A kernel's `.reqnctapercluster` is the default. The grid still counts blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Dimensions>,
    /// The dynamic shared memory of a block, in bytes.
    pub shared: Option<u64>,
    /// The kernel's arguments as text, such as `i32:5`, `@x.npy` or `random:f32:64K`.
    pub args: Vec<String>,
    /// A launch file. With no `args`, `KERNEL.ron` beside `KERNEL.ptx` is the default.
    pub launch: Option<PathBuf>,
    /// The most registers that a thread may use.
    pub max_registers: Option<u32>,
    /// The shared memory of an SM in bytes, where the chip divides one array between shared memory and L1.
    pub carveout: Option<u32>,
    /// The extern area of a block's block memory, in bytes.
    pub block_memory: Option<u64>,
    /// The scratch of a thread in local memory, in bytes.
    pub local: Option<u64>,
    /// Variables and registers to move.
    pub place: Vec<Placement>,
    /// The spaces that accesses point to, for a chip with no generic addressing.
    pub assume_space: Vec<AssumedSpace>,
}

impl LaunchSettings {
    /// The module and the settings for a file that is either a module or a launch file.
    pub fn for_input(&self, input: &Path) -> Result<(PathBuf, LaunchSettings), Error> {
        if is_launch_file(input) { self.for_launch_file(input) } else { Ok((input.into(), self.clone())) }
    }

    /// The same for a launch file of any name.
    pub(crate) fn for_launch_file(&self, file: &Path) -> Result<(PathBuf, LaunchSettings), Error> {
        let given = [(Setting::Launch, self.launch.is_some()), (Setting::Arg, !self.args.is_empty())];
        if let Some((setting, _)) = given.into_iter().find(|&(_, is_given)| is_given) {
            let problem = Code::ConflictingSettings.error(format!("{} is a launch file", file.display()));
            return Err(problem.hint(setting, "{} goes with a PTX file").into());
        }
        Ok((LaunchFile::read(file)?.ptx_path()?, LaunchSettings { launch: Some(file.into()), ..self.clone() }))
    }

    /// The workload of the one launch that the settings spell out in full. Nothing is guessed, and no launch file read.
    pub fn workload(&self, ptx: &Ptx) -> Result<Workload, Error> {
        self.workload_in(ptx, Path::new(""))
    }

    /// The same, with the arguments' files relative to `folder`.
    pub(crate) fn workload_in(&self, ptx: &Ptx, folder: &Path) -> Result<Workload, Error> {
        let kernel = ptx.kernel(self.kernel.as_deref())?;
        let mut workload = Workload::new(ptx.clone());
        let mut reader = Reader::new(&mut workload, ptx, folder);
        let mut arguments = Vec::new();
        for (index, text) in self.args.iter().enumerate() {
            let values = reader.argument(text, &format!("arg{index}"));
            arguments.push(values.map_err(|error| error.at(Place::setting(Setting::Arg, text)))?);
        }
        reader.label(0, "", &arguments, kernel);
        let launch =
            workload.push_launch(0, kernel, LaunchShape::new([1; 3], [1; 3]), CompileOptions::default(), &arguments)?;
        (launch.shape, launch.compile) = (self.shape(kernel)?, self.compile_options());
        Ok(workload)
    }

    /// The shape of a kernel's launch, which needs a grid, and a block unless the kernel requires one.
    pub fn shape(&self, kernel: &Signature) -> Result<LaunchShape, Error> {
        let missing = |setting: Setting| {
            Code::MissingSetting.error(format!("the launch has no {}", setting.name())).hint(setting, "it needs {}")
        };
        let grid = self.grid.ok_or_else(|| missing(Setting::Grid))?.0;
        let block = self.block.map(|block| block.0).or(kernel.required_block);
        let mut shape = LaunchShape::new(grid, block.ok_or_else(|| missing(Setting::Block))?);
        self.resize(&mut shape);
        Ok(shape)
    }

    /// The workload of a launch file: the one that the settings name, or else the one beside `ptx_path`, unless the
    /// settings describe another launch.
    pub(crate) fn workload_from_file(&self, ptx: &Ptx, ptx_path: Option<&Path>) -> Result<Option<Workload>, Error> {
        let beside = ptx_path.map(|path| path.with_extension("ron")).filter(|p| self.args.is_empty() && p.is_file());
        let Some(path) = self.launch.clone().or(beside) else { return Ok(None) };
        let file = LaunchFile::read(&path)?;
        if self.launch.is_none()
            && self.kernel.is_some()
            && !file.launches_only(ptx.kernel(self.kernel.as_deref())?, ptx)
        {
            return Ok(None);
        }
        file.workload(ptx, self).map(Some)
    }

    /// The workload of a launch file's text. Errors call the file `name`, and its paths start from the folder in that.
    pub fn workload_from_text(&self, ptx: &Ptx, name: &str, text: &str) -> Result<Workload, Error> {
        LaunchFile::parse(name.as_ref(), text.as_bytes())?.workload(ptx, self)
    }

    /// Lays the sizes and the compiler's options that are given over a launch's own.
    pub(crate) fn apply_to(&self, launch: &mut PlannedLaunch) {
        let PlannedLaunch { shape, compile, .. } = launch;
        self.resize(shape);
        compile.max_registers = self.max_registers.or(compile.max_registers);
        compile.placements.extend_from_slice(&self.place);
        compile.assumed_spaces.extend_from_slice(&self.assume_space);
    }

    fn resize(&self, shape: &mut LaunchShape) {
        shape.grid = self.grid.map_or(shape.grid, |grid| grid.0);
        shape.block = self.block.map_or(shape.block, |block| block.0);
        shape.cluster = self.cluster.map(|cluster| cluster.0).or(shape.cluster);
        shape.dynamic_shared_bytes = self.shared.unwrap_or(shape.dynamic_shared_bytes);
        shape.dynamic_block_bytes = self.block_memory.unwrap_or(shape.dynamic_block_bytes);
        shape.dynamic_local_bytes = self.local.unwrap_or(shape.dynamic_local_bytes);
        shape.carveout_bytes = self.carveout.or(shape.carveout_bytes);
    }

    /// The register cap, the placements and the assumed spaces.
    pub fn compile_options(&self) -> CompileOptions {
        CompileOptions {
            max_registers: self.max_registers,
            placements: self.place.clone(),
            assumed_spaces: self.assume_space.clone(),
        }
    }

    /// Whether the settings change what a launch file computes.
    pub(crate) fn reshapes(&self) -> bool {
        self.grid.or(self.block).or(self.cluster).is_some() || self.shared.is_some()
    }

    /// Each setting that is given, with its value as a user would type it.
    pub fn given(&self) -> Vec<SettingValue> {
        let mut given = Vec::new();
        given.extend(self.launch.iter().map(|path| Setting::Launch.with(path.display())));
        given.extend(self.kernel.iter().map(|name| Setting::Kernel.with(name)));
        given.extend(self.grid.map(|grid| Setting::Grid.with(grid)));
        given.extend(self.block.map(|block| Setting::Block.with(block)));
        given.extend(self.cluster.map(|cluster| Setting::Cluster.with(cluster)));
        given.extend(self.shared.map(|bytes| Setting::Shared.with(bytes)));
        given.extend(self.max_registers.map(|cap| Setting::MaxRegisters.with(cap)));
        given.extend(self.carveout.map(|bytes| Setting::Carveout.with(bytes)));
        given.extend(self.block_memory.map(|bytes| Setting::BlockMemory.with(bytes)));
        given.extend(self.local.map(|bytes| Setting::Local.with(bytes)));
        given.extend(self.place.iter().map(|placement| Setting::Place.with(placement)));
        given.extend(self.assume_space.iter().map(|assumed| Setting::AssumeSpace.with(assumed)));
        given.extend(self.args.iter().map(|argument| Setting::Arg.with(argument)));
        given
    }

    /// The kernels that will be asked for, before there is a module to find them in: as the settings and the launch
    /// file of `module` spell them. A launch file that is in error is reported later, with its workload.
    pub(crate) fn kernel_names(&self, module: &Path) -> Vec<String> {
        if let Some(name) = &self.kernel {
            return vec![name.clone()];
        }
        let beside = Some(module.with_extension("ron")).filter(|_| self.args.is_empty());
        // A pipe could be read only once.
        let path = self.launch.clone().or(beside).filter(|path| path.is_file());
        path.and_then(|path| LaunchFile::read(&path).ok()).map(LaunchFile::kernel_names).unwrap_or_default()
    }
}
