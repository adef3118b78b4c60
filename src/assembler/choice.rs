//! Which compiler is used: what ptxas cannot be asked for, and one compiler for runs that are compared.

use gpusim_compiler::Program;
use gpusim_ir::{Op, Space};

use super::Subject;
use crate::diagnostic::Code;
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

/// The one compiler for runs that are compared: the one that their configs name, or else ptxas if a module has no PTX or it
/// would compile every kernel of every run. A kernel that neither compiler can compile has no say.
pub fn common_backend<'a>(runs: impl Iterator<Item = (&'a Workload, &'a Config)> + Clone) -> Result<Backend, Error> {
    let mut named = Vec::new();
    for (_, config) in runs.clone() {
        named.extend(config.compiler().filter(|backend| !named.contains(backend)));
    }
    if named.len() > 1 {
        return Err(Code::ConflictingSettings.error("runs that are compared must have the same compiler").into());
    }
    if let Some(backend) = wanted_backend(named.pop())? {
        return Ok(backend);
    }
    if runs.clone().any(|(workload, _)| workload.modules.iter().any(|ptx| ptx.cubin().is_some())) {
        return Ok(Backend::Ptxas);
    }
    let is_assembled = |(workload, config): (&Workload, &Config)| {
        let mut device = Device::new(config);
        let modules: Vec<_> = workload.modules.iter().map(|ptx| device.load(ptx.clone()).ok()).collect();
        let mut seen = std::collections::HashSet::new();
        let launches = workload
            .launches
            .iter()
            .filter(|launch| seen.insert((launch.module, launch.kernel.name(), &launch.compile)));
        let mut kernels = launches.filter_map(|launch| {
            device.compile_among_others(modules[launch.module].as_ref()?, launch.kernel.name(), &launch.compile).ok()
        });
        kernels.all(|kernel| kernel.program().assembled.is_some())
    };
    let takes_ptxas = super::Tools::find().is_ok() && runs.clone().all(|(_, config)| suits_ptxas(config)) && { runs }
        .all(is_assembled);
    Ok(if takes_ptxas { Backend::Ptxas } else { Backend::Builtin })
}
