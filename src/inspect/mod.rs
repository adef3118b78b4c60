//! Compiling a module's kernels without running them, to see their parameters and resources.
//!
//! ```
//! use gpusim::inspect::inspect;
//! use gpusim::{Config, LaunchSettings, Ptx};
//!
//! let inspection = inspect(&Ptx::read("examples/saxpy.ptx")?, &Config::load("sm_90")?, &LaunchSettings::default())?;
//! assert!(inspection.check(&["registers.spill_store_bytes==0".parse()?]).are_met());
//! # Ok::<(), gpusim::Error>(())
//! ```

mod inspection;
mod listing;
mod text;
mod variables;

use gpusim_engine::resources::LaunchResources;
use gpusim_ir::LaunchBounds;

pub use self::inspection::{Compilation, Inspection, KernelInspection, Resources};
use self::variables::SourceLines;
pub use self::variables::{Explanation, Scope, Variable};
use crate::diagnostic::Diagnostic;
use crate::{Config, Device, Error, Kernel, LaunchSettings, LaunchShape, Ptx, Signature};

const VERSION: u32 = 1;
const DEFAULT_BLOCK: [u32; 3] = [256, 1, 1];

/// Compiles every kernel, or the one that the settings name. A kernel that cannot be compiled stops no other.
///
/// Occupancy is worked out for the settings' block, cluster and memory sizes. The default block is the kernel's launch bounds,
/// or 256 threads, and the default cluster is its own, or one block if it needs any. The grid and the arguments are not used.
pub fn inspect(ptx: &Ptx, config: &Config, settings: &LaunchSettings) -> Result<Inspection, Error> {
    let (sources, mut device) = (SourceLines::of(ptx), Device::new(config));
    let compiled = compile(ptx, &mut device, settings)?;
    let inspect = |(signature, kernel): Compiled| KernelInspection {
        name: signature.name().into(),
        demangled_name: signature.demangled_name(),
        parameters: signature.parameter_types(),
        parameter_names: signature.parameter_names().into(),
        signature: signature.to_string(),
        compilation: match kernel {
            Ok(kernel) => {
                let bounds = ptx.ir().function(signature.id()).bounds;
                let block = settings.block.map(|block| block.0).or(bounds.required_block).or(bounds.max_block);
                Compilation::Compiled(
                    resources(&device, &kernel, block.unwrap_or(DEFAULT_BLOCK), settings, &sources).into(),
                )
            }
            Err(error) => Compilation::Refused { error: error.to_string(), diagnostic: error.diagnostic() },
        },
    };
    let kernels = compiled.into_iter().map(inspect).collect();
    let mut inspection =
        Inspection { version: VERSION, config: config.name().into(), board: config.board().into(), kernels };
    inspection.spell(crate::diagnostic::Setting::spell);
    Ok(inspection)
}

/// The compiled program of the same kernels, beside their PTX lines. Its layout may change in any release.
pub fn listing(ptx: &Ptx, config: &Config, settings: &LaunchSettings) -> Result<String, Error> {
    let listings = compile(ptx, &mut Device::new(config), settings)?
        .into_iter()
        .map(|(_, kernel)| Ok(listing::of_kernel(&kernel?)));
    Ok(listings.collect::<Result<Vec<_>, Error>>()?.join("\n"))
}

type Compiled<'a> = (&'a Signature, Result<Kernel, Error>);

fn compile<'a>(ptx: &'a Ptx, device: &mut Device, settings: &LaunchSettings) -> Result<Vec<Compiled<'a>>, Error> {
    let signatures = match (&settings.kernel, ptx.kernels()) {
        (None, all @ [_, ..]) => all,
        (name, _) => std::slice::from_ref(ptx.kernel(name.as_deref())?),
    };
    let (module, options) = (device.load(ptx.clone())?, settings.compile_options());
    let compile =
        |signature: &'a Signature| (signature, device.compile_among_others(&module, signature.name(), &options));
    let compiled = Vec::from_iter(signatures.iter().map(compile));
    if let Some(kernels) = compiled.iter().map(|(_, kernel)| kernel.as_ref().ok()).collect::<Option<Vec<_>>>() {
        Kernel::check_requests(&kernels)?;
    }
    Ok(compiled)
}

fn resources(
    device: &Device,
    kernel: &Kernel,
    block: [u32; 3],
    settings: &LaunchSettings,
    sources: &SourceLines,
) -> Resources {
    let (program, chip) = (kernel.program(), device.chip());
    let LaunchBounds { required_cluster, needs_clusters, .. } = program.bounds;
    let cluster = settings.cluster.map(|cluster| cluster.0).or(required_cluster).or(needs_clusters.then_some([1; 3]));
    let launch = LaunchShape {
        dynamic_shared_bytes: settings.shared.unwrap_or(0),
        dynamic_block_bytes: settings.block_memory.unwrap_or(0),
        dynamic_local_bytes: settings.local.unwrap_or(0),
        carveout_bytes: settings.carveout,
        cluster,
        ..LaunchShape::new(cluster.unwrap_or([1; 3]), block)
    };
    let settled = LaunchResources::new(chip, program, &launch);
    let refusal = settled.check(chip, program, &launch, chip.dram.capacity_bytes).err();
    let refusal: Option<Diagnostic> = refusal.map(|limit| limit.diagnostic().within("the launch does not fit"));
    let static_shared_bytes = settled.own_shared_bytes(program);
    let LaunchResources { registers, mut occupancy, block_memory, local_bytes, placeables, .. } = settled;
    // There is no grid.
    occupancy.waves = 0.0;
    Resources {
        compiler: Some(kernel.compiler()),
        registers,
        static_shared_bytes,
        uses_dynamic_shared: program.uses_dynamic_shared(),
        local_bytes,
        block,
        cluster,
        resident_clusters: device.resident_clusters(kernel, &launch),
        occupancy,
        block_memory,
        placeables: placeables.into_iter().map(|placeable| Variable::of(placeable, sources)).collect(),
        notes: Vec::new(),
        warnings: Vec::new(),
        diagnostics: program.notes.iter().chain(&program.warnings).cloned().chain(refusal).collect(),
    }
}
