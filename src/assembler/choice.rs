//! Which compiler is used: what ptxas cannot be asked for, and one compiler for runs that are compared.

use std::collections::{HashMap, HashSet};

use gpusim_compiler::Program;
use gpusim_ir::{Op, Space};

use super::Subject;
use crate::diagnostic::Code;
use crate::workload::PlannedLaunch;
use crate::{Backend, Config, Device, Error, Workload};

const VARIABLE: &str = "GPUSIM_COMPILER";
/// The fields of a config that ptxas has its own idea of. The rest of `registers` decides only occupancy and timing.
const FIXED: [&str; 9] = [
    "proposals",
    "capabilities",
    "instruction_set",
    "registers.per_sm",
    "registers.max_per_thread",
    "registers.min_cap",
    "registers.reserved_per_thread",
    "registers.predicates",
    "registers.goal",
];

/// The caller's choice, or else the environment's. `None` leaves it open.
pub fn wanted_backend(chosen: Option<Backend>) -> Result<Option<Backend>, Error> {
    let named = match std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().as_ref() {
        _ if chosen.is_some() => chosen,
        "" | "auto" => None,
        "builtin" => Some(Backend::Builtin),
        "ptxas" => Some(Backend::Ptxas),
        other => {
            return Err(Code::InvalidValue
                .error(format!("{VARIABLE} is `{other}`, and not builtin, ptxas or auto"))
                .into());
        }
    };
    Ok(named)
}

pub fn suits_ptxas(config: &Config) -> bool {
    obstacle_in_config(config, true).is_none()
}

/// Code that is already assembled needs only a chip that could hold it.
pub(super) fn obstacle_in_config(config: &Config, must_assemble: bool) -> Option<String> {
    let (chip, capability) = (config.machine(), config.compute_capability());
    if !gpusim_sass::CAPABILITIES.contains(&capability) {
        return Some(format!(
            "{} is of compute capability {capability}, and gpusim reads the code of 75 to 90",
            config.name()
        ));
    } else if chip.proposals != Default::default() || !chip.capabilities.independent_lanes {
        return Some(format!("{} is no real chip, and ptxas knows only those", config.name()));
    }
    let is_fixed = |path: &String| FIXED.iter().any(|fixed| path.starts_with(fixed));
    let changed = config.differences_from_its_generation().into_iter().filter(|_| must_assemble).find(is_fixed)?;
    Some(format!("ptxas cannot compile for another `{changed}`"))
}

pub(super) fn obstacle_in_request(Subject { module, options, .. }: Subject, builtin: &Program) -> Option<String> {
    let module = module.ir();
    let mut instructions =
        module.functions.iter().flat_map(|function| &function.body).flat_map(|body| &body.instructions);
    let obstacle = if !options.placements.is_empty() || !options.assumed_spaces.is_empty() {
        "ptxas cannot be told where a variable lies"
    } else if instructions.any(|instruction| matches!(instruction.op, Op::Mark { .. })) {
        "ptxas would ignore the module's markers"
    } else if module.variables.iter().any(|variable| variable.space == Space::Block) {
        "ptxas knows no block memory"
    } else if module.address_bits != 64 {
        "ptxas takes only modules with `.address_size 64`"
    } else if builtin.pointee_spaces.iter().any(|space| matches!(space, Some(Space::Shared | Space::Const))) {
        "its parameters point to shared or constant memory, as OpenCL's do"
    } else {
        return builtin.unsupported.values().next().cloned();
    };
    Some(obstacle.into())
}

/// The one compiler for runs that are compared, where that is known with nothing compiled: the one that their configs
/// name, ptxas if a module has no PTX, or the built-in one if ptxas is missing or cannot serve a run. Otherwise it is
/// ptxas, provided that its route then takes every kernel.
pub fn evident_backend<'a>(
    runs: impl Iterator<Item = (&'a Workload, &'a Config)> + Clone,
) -> Result<Option<Backend>, Error> {
    let mut named = Vec::new();
    for (_, config) in runs.clone() {
        named.extend(config.compiler().filter(|backend| !named.contains(backend)));
    }
    if named.len() > 1 {
        return Err(Code::ConflictingSettings.error("runs that are compared must have the same compiler").into());
    }
    if let Some(backend) = wanted_backend(named.pop())? {
        return Ok(Some(backend));
    }
    if runs.clone().any(|(workload, _)| workload.modules.iter().any(|ptx| ptx.cubin().is_some())) {
        return Ok(Some(Backend::Ptxas));
    }
    let is_placed = |launch: &PlannedLaunch| !launch.compile.placements.is_empty();
    let may_suit =
        |(workload, config): (&Workload, &Config)| suits_ptxas(config) && !workload.launches.iter().any(is_placed);
    Ok((super::Tools::find().is_err() || !{ runs }.all(may_suit)).then_some(Backend::Builtin))
}

/// The same for runs that must agree on it before any starts, as the shards of a sweep must. Where it is not evident,
/// their kernels are compiled, each once. A kernel that neither compiler can compile has no say.
pub fn common_backend<'a>(runs: impl Iterator<Item = (&'a Workload, &'a Config)> + Clone) -> Result<Backend, Error> {
    if let Some(backend) = evident_backend(runs.clone())? {
        return Ok(backend);
    }
    let mut seen = HashSet::new();
    for (workload, config) in runs {
        let (mut device, mut modules) = (Device::new(config), HashMap::new());
        for launch in &workload.launches {
            let (ptx, name) = (workload.module_of(launch), launch.kernel.name());
            if !seen.insert((Vec::from_iter(ptx.units()), name, &launch.compile, config.compute_capability())) {
                continue;
            }
            let module = modules.entry(launch.module).or_insert_with(|| device.load(ptx.clone()).ok());
            let kernel =
                module.as_ref().and_then(|module| device.compile_among_others(module, name, &launch.compile).ok());
            if kernel.is_some_and(|kernel| kernel.program().assembled.is_none()) {
                return Ok(Backend::Builtin);
            }
        }
    }
    Ok(Backend::Ptxas)
}
