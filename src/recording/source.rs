//! Where a recording's launch came from, and whether it is still the same.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::diagnostic::{Code, Setting};
use crate::workload::{
    Contents, Dimensions, LaunchSettings, Location, Movable, PlannedLaunch, Target, Value, Workload,
};
use crate::{Error, Ptx};

/// A PTX file and the settings that describe its launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaunchSource {
    /// The module.
    pub ptx: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    launch: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    grid: Option<Dimensions>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    block: Option<Dimensions>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cluster: Option<Dimensions>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shared: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    /// What the files in `args` are relative to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    args_folder: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_registers: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    carveout: Option<u32>,
}

impl LaunchSource {
    /// Settles now which launch file, if any, the settings mean.
    pub fn new(ptx: &Path, settings: &LaunchSettings) -> Result<Self, Error> {
        let module = Ptx::read(ptx)?;
        let workload =
            settings.workload_from_file(&module, Some(ptx))?.map_or_else(|| settings.workload(&module), Ok)?;
        if workload.launches.iter().any(PlannedLaunch::needs_simulator) {
            const PROPOSED: [Setting; 4] = [Setting::BlockMemory, Setting::Local, Setting::Place, Setting::AssumeSpace];
            let problem = Code::ChipLacks
                .error("no real GPU has block memory, dynamic local memory, placements or assumed spaces");
            let hint = "leave out any of {}, and let `gpusim lower` rewrite block memory";
            return Err(problem.hint_all(PROPOSED.map(Into::into), hint).into());
        }
        refuse_build(&workload.modules[0])?;
        let launch = workload.launch_file().map(PathBuf::from);
        let LaunchSettings { kernel, grid, block, cluster, shared, args, max_registers, carveout, .. } =
            settings.clone();
        let args_folder = args.iter().any(|text| text.contains('@')).then(|| ".".into());
        Ok(LaunchSource {
            ptx: ptx.into(),
            launch,
            kernel,
            grid,
            block,
            cluster,
            shared,
            args,
            args_folder,
            max_registers,
            carveout,
        })
    }

    /// Reads the module and the launch again.
    pub fn load(&self) -> Result<Workload, Error> {
        self.workload(&Ptx::read(&self.ptx)?)
    }

    pub(crate) fn workload(&self, ptx: &Ptx) -> Result<Workload, Error> {
        let LaunchSource { launch, kernel, grid, block, cluster, shared, args, max_registers, carveout, .. } =
            self.clone();
        let settings = LaunchSettings {
            kernel,
            grid,
            block,
            cluster,
            shared,
            args,
            launch,
            max_registers,
            carveout,
            ..Default::default()
        };
        match settings.workload_from_file(ptx, None)? {
            Some(workload) => Ok(workload),
            None => settings.workload_in(ptx, self.args_folder.as_deref().unwrap_or(Path::new(""))),
        }
    }

    /// As a recording in `folder` stores it.
    pub fn relative_to(mut self, folder: &Path) -> Result<Self, Error> {
        let absolute = |path: &Path| path.canonicalize().map_err(|cause| Error::read(path, cause));
        let folder = absolute(folder)?;
        for path in self.paths() {
            let whole = absolute(path)?;
            *path = pathdiff::diff_paths(&whole, &folder).unwrap_or(whole);
        }
        Ok(self)
    }

    /// Undoes [`LaunchSource::relative_to`].
    pub fn seen_from(mut self, folder: &Path) -> Self {
        self.paths().for_each(|path| *path = folder.join(&*path));
        self
    }

    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [Some(&mut self.ptx), self.launch.as_mut(), self.args_folder.as_mut()].into_iter().flatten()
    }
}

/// The driver compiles the text of one module, with flags of its own.
fn refuse_build(module: &Ptx) -> Result<(), Error> {
    let problem = match &Vec::from_iter(module.units())[..] {
        [(_, flags)] if flags.is_empty() => return Ok(()),
        [(_, flags)] => format!(
            "a card's driver does not take the flags `{flags}`; remove the launch file's `ptxas`, and give any cap as \
             `max_registers`"
        ),
        _ => "a launch file with `link` cannot be recorded; build the program without relocatable device code".into(),
    };
    Err(Code::Recording.error(problem).into())
}

/// XXH3 hashes of what the GPU was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of the module's text.
    pub ptx: String,
    /// Of the inputs' bytes and the launches.
    pub launch: String,
}

impl Fingerprint {
    /// The hashes of a workload of one module.
    pub fn new(workload: &Workload) -> Result<Self, Error> {
        Ok(Fingerprint { ptx: Self::of_ptx(&workload.modules[0]), launch: Self::of_launch(workload)? })
    }

    /// Of the text, whatever its line endings.
    pub(crate) fn of_ptx(ptx: &Ptx) -> String {
        format!("{:016x}", xxh3_64(ptx.text().as_bytes()))
    }

    /// Of the inputs' bytes and the launches, so that a launch file's comments and comparisons are free to change.
    pub(crate) fn of_launch(workload: &Workload) -> Result<String, Error> {
        let mut hash = Fields(Xxh3::new());
        for buffer in &workload.buffers {
            hash.bytes(format!("{}:{}", buffer.name, buffer.array.element).as_bytes());
            hash.numbers([buffer.array.bytes()]);
            if buffer.array.contents != Contents::Untouched {
                hash.bytes(&buffer.array.to_bytes()?);
            }
        }
        for (variable, value) in &workload.assignments {
            hash.numbers([variable.0 as u64]);
            hash.value(value);
        }
        for planned in &workload.textures {
            let texture = planned.texture;
            hash.numbers([planned.buffer.0 as u64, texture.width.into(), texture.height.unwrap_or(0).into()]);
            hash.numbers([texture.channels.into(), texture.filter as u64]);
            hash.numbers([texture.normalized_read, texture.normalized_coordinates].map(u64::from));
            hash.numbers(texture.address.map(|mode| mode as u64));
            planned.unusual_layout().iter().for_each(|layout| hash.bytes(layout.as_bytes()));
            if planned.element() != workload.buffer(planned.buffer).array.element {
                hash.numbers([texture.channel as u64]);
            }
        }
        // Each of these adds nothing where it is not given, so a recording's hash does not depend on its having them.
        let addresses = workload.buffers.iter().filter_map(|buffer| match buffer.location {
            Location::At(address) if workload.movable() != Movable::Everything => Some(address),
            _ => None,
        });
        hash.numbers(addresses);
        hash.numbers(workload.setup.heap_bytes.into_iter().chain(workload.setup.stack_bytes.map(u64::from)));
        for (_, flags) in workload.modules[0].units().filter(|(_, flags)| !flags.is_empty()) {
            hash.bytes(flags.as_bytes());
        }
        for launch in &workload.launches {
            hash.bytes(launch.kernel.name().as_bytes());
            hash.numbers(launch.shape.grid.into_iter().chain(launch.shape.block).map(u64::from));
            hash.numbers(launch.shape.cluster.into_iter().flatten().map(u64::from));
            hash.numbers([launch.shape.dynamic_shared_bytes]);
            hash.numbers(
                [launch.compile.max_registers, launch.shape.carveout_bytes]
                    .map(|limit| limit.map_or(u64::MAX, u64::from)),
            );
            launch.arguments.iter().for_each(|value| hash.value(value));
        }
        Ok(format!("{:016x}", hash.0.digest()))
    }
}

struct Fields(Xxh3);

impl Fields {
    fn numbers(&mut self, numbers: impl IntoIterator<Item = u64>) {
        numbers.into_iter().for_each(|number| self.0.update(&number.to_le_bytes()));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.numbers([bytes.len() as u64]);
        self.0.update(bytes);
    }

    fn value(&mut self, value: &Value) {
        self.bytes(&value.resolve(|_| 0).unwrap_or_default());
        for target in value.targets() {
            self.numbers(match target {
                Target::Buffer(id, offset) => [id.0 as u64, offset],
                Target::Texture(index) => [u64::MAX, index as u64],
            });
        }
    }
}
