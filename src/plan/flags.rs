//! The flags that describe a launch.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::argument::Reader;
use super::file::LaunchFile;
use super::{AssumedSpace, Place, Plan, PlanError, PlannedLaunch, Value, parse_count};
use crate::Ptx;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Launch")]
pub struct LaunchFlags {
    /// The kernel: its name, mangled or not, or a part of it that no other kernel has
    #[arg(long, short, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub grid: Option<Dimensions>,
    /// Threads in a block [default: the kernel's .reqntid]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub block: Option<Dimensions>,
    /// Dynamic shared memory per block
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub shared: Option<u64>,
    /// The kernel's next argument, such as i32:5, @x.npy or random:f32:64K
    #[arg(long = "arg", short, value_name = "ARG", conflicts_with = "launch")]
    pub args: Vec<String>,
    /// A launch file [default: KERNEL.ron beside KERNEL.ptx or KERNEL.cu]
    #[arg(long, value_name = "FILE")]
    pub launch: Option<PathBuf>,
    /// The most registers that a thread may use
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_registers: Option<u32>,
    /// Shared memory per SM, where the chip divides one array between it and L1
    #[arg(long, value_name = "BYTES", value_parser = parse_carveout)]
    pub carveout: Option<u32>,
    /// The extern area of block memory, per block; needs +block_memory
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub block_memory: Option<u64>,
    /// Scratch in local memory, per thread; needs +dynamic_local
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub local: Option<u64>,
    /// Move a variable or register that `gpusim inspect` lists: to register, local, shared or block
    #[arg(long, value_name = "NAME=HOME")]
    pub place: Vec<Place>,
    /// Say which space the access on a PTX line points to, for a chip with no generic addressing
    #[arg(long, value_name = "LINE=SPACE")]
    pub assume_space: Vec<AssumedSpace>,
}

/// A count, which may end in `B` as the report's sizes do.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    parse_count(text.strip_suffix(['B', 'b']).unwrap_or(text))
        .map_err(|_| format!("`{text}` is not a size such as 4096 or 48K"))
}

pub fn parse_carveout(text: &str) -> Result<u32, String> {
    match parse_bytes(text)? {
        // CUDA's attribute of this name is a percentage.
        1..=100 => Err("the carve-out is in bytes, such as 64K, and not in percent".into()),
        bytes => bytes.try_into().map_err(|_| "no SM has 4 GB of shared memory".into()),
    }
}

pub fn is_launch_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ron"))
}

impl LaunchFlags {
    /// The PTX file and the flags for a command's input, which is a PTX file or a launch file.
    pub fn for_input(&self, input: &Path) -> Result<(PathBuf, LaunchFlags), PlanError> {
        if !is_launch_file(input) {
            return Ok((input.into(), self.clone()));
        }
        self.for_launch_file(input)
    }

    /// The same for a launch file of any name.
    pub fn for_launch_file(&self, input: &Path) -> Result<(PathBuf, LaunchFlags), PlanError> {
        if self.launch.is_some() || !self.args.is_empty() {
            let input = input.display();
            return Err(PlanError::Invalid(format!("{input} is a launch file; --launch and --arg go with a PTX file")));
        }
        Ok((LaunchFile::read(input)?.ptx_path()?, LaunchFlags { launch: Some(input.into()), ..self.clone() }))
    }

    /// Whether the flags change what a launch file computes.
    pub fn reshapes(&self) -> bool {
        self.grid.or(self.block).is_some() || self.shared.is_some()
    }

    /// The launch file's path and plan: from `--launch`, or from beside `ptx_path` unless the flags describe
    /// another launch.
    pub fn plan_from_file(&self, ptx: &Ptx, ptx_path: Option<&Path>) -> Result<Option<(PathBuf, Plan)>, PlanError> {
        let beside = ptx_path.map(|path| path.with_extension("ron")).filter(|p| self.args.is_empty() && p.is_file());
        let Some(path) = self.launch.clone().or(beside) else { return Ok(None) };
        let file = LaunchFile::read(&path)?;
        if self.launch.is_none()
            && self.kernel.is_some()
            && !file.launches_only(ptx.kernel(self.kernel.as_deref())?, ptx)
        {
            return Ok(None);
        }
        Ok(Some((path.clone(), file.plan(ptx, self)?)))
    }

    /// The plan of a launch file's text. Errors call it `name`.
    pub fn plan_from_text(&self, ptx: &Ptx, name: &str, text: &str) -> Result<Plan, PlanError> {
        LaunchFile::parse(name.as_ref(), text.as_bytes())?.plan(ptx, self)
    }

    /// The plan of the one launch that the flags spell out in full.
    pub fn plan(&self, ptx: &Ptx) -> Result<Plan, PlanError> {
        self.plan_in(ptx, Path::new(""))
    }

    /// The same, with the arguments' files relative to `folder`.
    pub(crate) fn plan_in(&self, ptx: &Ptx, folder: &Path) -> Result<Plan, PlanError> {
        let kernel = ptx.kernel(self.kernel.as_deref())?;
        let mut plan = Plan::default();
        let mut reader = Reader::new(&mut plan, ptx, folder);
        let mut arguments = Vec::new();
        for (index, text) in self.args.iter().enumerate() {
            let values = reader.argument(text, &format!("arg{index}"));
            arguments.push(values.map_err(|error| PlanError::Invalid(format!("--arg {text}: {error}")))?);
        }
        let values = reader.fit(&arguments, kernel)?;
        reader.label(0, "", &arguments, kernel);
        let missing = |flag| PlanError::Invalid(format!("the launch needs {flag}"));
        plan.launches.push(PlannedLaunch {
            kernel: kernel.clone(),
            grid: self.grid.ok_or_else(|| missing("--grid"))?.0,
            block: self.block.map(|block| block.0).or(kernel.required_block).ok_or_else(|| missing("--block"))?,
            dynamic_shared_bytes: self.shared.unwrap_or(0),
            dynamic_block_bytes: self.block_memory.unwrap_or(0),
            dynamic_local_bytes: self.local.unwrap_or(0),
            max_registers: self.max_registers,
            places: self.place.clone(),
            assumed_spaces: self.assume_space.clone(),
            carveout_bytes: self.carveout,
            arguments: values,
            argument_buffers: arguments.iter().map(|values| Value::first_buffer(values)).collect(),
        });
        Ok(plan)
    }
}

/// The size of a grid or block along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Dimensions(pub [u32; 3]);

impl Dimensions {
    pub(super) fn new(sizes: &[u64]) -> Result<Self, String> {
        if !(1..=3).contains(&sizes.len()) {
            return Err("give one, two or three sizes".into());
        }
        let mut all = [1; 3];
        for (place, &size) in all.iter_mut().zip(sizes) {
            let fitting = u32::try_from(size).ok().filter(|&size| size > 0);
            *place = fitting.ok_or_else(|| format!("a size is from 1 to {}, not {size}", u32::MAX))?;
        }
        Ok(Dimensions(all))
    }

    pub fn count(self) -> u64 {
        self.0.iter().fold(1, |product, &size| product.saturating_mul(size.into()))
    }
}

impl FromStr for Dimensions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sizes = text.split([',', 'x']).map(str::trim);
        if sizes.clone().skip(1).any(|size| size.len() > 1 && size.starts_with('0')) {
            let whole = text.replace(',', "");
            return Err(format!("a comma parts x, y and z, and not thousands; for one size, write {whole}"));
        }
        Dimensions::new(&sizes.map(parse_count).collect::<Result<Vec<_>, _>>()?)
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x},{y}"),
            [x, y, z] => write!(f, "{x},{y},{z}"),
        }
    }
}
