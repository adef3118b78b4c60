//! `gpusim inspect`

use std::path::PathBuf;

use crate::diagnostic::Code;
use crate::report::{BlockMemory, Occupancy, Registers};
use crate::workload::{AssumedSpace, Dimensions, Placement, parse_bytes};
use crate::{Device, Kernel, Signature};
use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_compiler::Placeable;
use gpusim_engine::residence::Residence;
use gpusim_ir::LaunchBounds;
use serde::Serialize;

use crate::cuda::CudaOptions;
use crate::gates::{Condition, Findings};
use crate::render;
use crate::shell::configs::ConfigFlags;
use crate::shell::failure::Failure;
use crate::shell::output;

const VERSION: u32 = 1;
const DEFAULT_BLOCK: [u32; 3] = [256, 1, 1];

#[derive(clap::Args)]
pub struct Flags {
    /// The PTX or .cu file, or - for standard input
    ptx: PathBuf,
    /// Only this kernel
    #[arg(long, short, value_name = "NAME")]
    kernel: Option<String>,
    /// The block size to work out occupancy for [default: the kernel's launch bounds, or 256]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block: Option<Dimensions>,
    /// The dynamic shared memory to work out occupancy for
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = parse_bytes)]
    shared: u64,
    /// The most registers that a thread may use
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_registers: Option<u32>,
    /// The extern area of block memory to assume
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = parse_bytes)]
    block_memory: u64,
    /// The scratch in local memory to assume
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = parse_bytes)]
    local: u64,
    /// Move a variable or register: to register, local, shared or block
    #[arg(long, value_name = "NAME=HOME")]
    place: Vec<Placement>,
    /// Say which space the access on a PTX line points to
    #[arg(long, value_name = "LINE=SPACE")]
    assume_space: Vec<AssumedSpace>,
    /// A condition on a field of every kernel's JSON, such as 'registers.spill_store_bytes==0'; may be repeated
    #[arg(long, value_name = "CONDITION", conflicts_with = "listing")]
    require: Vec<Condition>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Show each kernel's compiled program beside its PTX lines
    #[arg(long, conflicts_with = "json")]
    listing: bool,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    cuda: CudaOptions,
}

/// The field names are the JSON names.
#[derive(Serialize)]
pub struct Inspection {
    pub version: u32,
    pub config: String,
    pub board: String,
    pub kernels: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    pub demangled_name: String,
    pub parameters: Vec<String>,
    pub parameter_names: Vec<Option<String>>,
    #[serde(skip)]
    pub signature: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Compiled(Box<Resources>),
    Refused { error: String },
}

#[derive(Serialize)]
pub struct Resources {
    pub registers: Registers,
    pub static_shared_bytes: u64,
    pub uses_dynamic_shared: bool,
    /// Per thread.
    pub local_bytes: u64,
    /// What `occupancy` assumes.
    pub block: [u32; 3],
    pub occupancy: Occupancy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_memory: Option<BlockMemory>,
    pub placeables: Vec<Placeable>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// Why the launch does not fit, which is among the warnings too.
    #[serde(skip)]
    refusal: Option<String>,
}

pub fn inspect(flags: &Flags) -> Result<(), Failure> {
    let config = flags.config.load()?;
    let ptx = crate::shell::read_ptx(&flags.ptx, &flags.cuda.for_kernels(flags.kernel.clone()), &config)?;
    if flags.kernel.is_none() && !flags.require.is_empty() {
        crate::cuda::check_has_every_kernel(&flags.ptx, &ptx)?;
    }
    let signatures = match (&flags.kernel, ptx.kernels()) {
        (None, all @ [_, ..]) => all.to_vec(),
        (name, _) => vec![ptx.kernel(name.as_deref())?.clone()],
    };
    let mut device = Device::new(&config);
    let module = device.load(ptx.clone())?;
    let options = crate::CompileOptions {
        max_registers: flags.max_registers,
        placements: flags.place.clone(),
        assumed_spaces: flags.assume_space.clone(),
    };
    let compiled: Vec<_> =
        signatures.iter().map(|signature| device.compile_among_others(&module, signature.name(), &options)).collect();
    if compiled.iter().all(Result::is_ok) {
        Kernel::check_requests(&compiled.iter().flatten().collect::<Vec<_>>())?;
    }
    if flags.listing {
        let listings = compiled.into_iter().map(|kernel| Ok(render::listing(&kernel?)));
        return output::result(&listings.collect::<Result<Vec<_>, Failure>>()?.join("\n"));
    }
    let (chip, ir) = (config.machine(), ptx.ir());
    let entry = |(signature, kernel): (&Signature, Result<Kernel, _>)| Entry {
        name: signature.name().into(),
        demangled_name: signature.demangled_name(),
        parameters: signature.parameter_types(),
        parameter_names: signature.parameter_names().into(),
        signature: signature.to_string(),
        outcome: match kernel {
            Ok(kernel) => Outcome::Compiled(resources(&kernel, ir.function(signature.id()).bounds, chip, flags).into()),
            Err(error) => Outcome::Refused { error: crate::Error::to_string(&error) },
        },
    };
    let kernels = signatures.iter().zip(compiled).map(entry).collect();
    let inspection =
        Inspection { version: VERSION, config: config.name().into(), board: config.board().into(), kernels };
    if flags.json { output::json(&inspection) } else { output::result(&render::inspection(&inspection, ir)) }?;
    if flags.require.is_empty() { Ok(()) } else { check(&inspection, flags) }
}

/// A kernel that cannot be compiled or launched meets no condition.
fn check(inspection: &Inspection, flags: &Flags) -> Result<(), Failure> {
    let mut findings = Findings::default();
    for kernel in &inspection.kernels {
        let place = &kernel.demangled_name;
        match &kernel.outcome {
            Outcome::Refused { .. } => {
                findings.unmet.push(Code::NoVerdict.error("it cannot run, so it meets no condition").within(place))
            }
            Outcome::Compiled(resources) => {
                findings.unmet.extend(resources.refusal.iter().map(|limit| Code::NoVerdict.error(limit).within(place)));
                let fields = serde_json::to_value(kernel).expect("an entry holds only what JSON can write");
                findings.require(&flags.require, &fields, Some(place));
            }
        }
    }
    findings.confirm(flags.require.iter().map(Into::into));
    output::for_reader(&findings.text(crate::shell::spelling::as_flag), flags.json)?;
    let lines = findings.invalid.iter().chain(&findings.unmet).map(crate::shell::spelling::spelled).collect::<Vec<_>>();
    match (findings.invalid.is_empty(), findings.unmet.is_empty()) {
        (false, _) => Err(Failure::BadInput(lines.join("\n  "))),
        (_, false) => Err(Failure::Unmet(lines)),
        _ => Ok(()),
    }
}

fn resources(kernel: &Kernel, bounds: LaunchBounds, chip: &Config, flags: &Flags) -> Resources {
    let program = kernel.program();
    let block = flags.block.unwrap_or(Dimensions(bounds.required_block.or(bounds.max_block).unwrap_or(DEFAULT_BLOCK)));
    let launch = LaunchShape {
        dynamic_shared_bytes: flags.shared,
        dynamic_block_bytes: flags.block_memory,
        dynamic_local_bytes: flags.local,
        ..LaunchShape::new([1; 3], block.0)
    };
    let residence = Residence::new(chip, program, &launch);
    let refusal = residence.check(chip, program, &launch, chip.dram.capacity_bytes).err();
    let refusal = refusal.map(|limit| limit.diagnostic().within("the launch does not fit"));
    let static_shared_bytes = residence.own_shared_bytes(program);
    let Residence { registers, mut occupancy, block_memory, local_bytes, placeables, .. } = residence;
    // There is no grid.
    occupancy.waves = 0.0;
    Resources {
        registers,
        static_shared_bytes,
        uses_dynamic_shared: program.uses_dynamic_shared(),
        local_bytes,
        block: block.0,
        occupancy,
        block_memory,
        placeables,
        notes: program.notes.iter().map(crate::shell::spelling::spelled).collect(),
        warnings: program.warnings.iter().chain(&refusal).map(crate::shell::spelling::spelled).collect(),
        refusal: refusal.as_ref().map(crate::shell::spelling::spelled),
    }
}
