//! Recording what a report was made from.

use std::collections::BTreeMap;

use super::RunOptions;
use crate::report::{Argument, Provenance};
use crate::workload::{Descriptions, PlannedLaunch};
use crate::{CompileOptions, Config, LaunchShape, Workload};

/// The part that depends on nothing but the chip.
pub(crate) fn of_config(config: &Config) -> Provenance {
    let mut made_from = Provenance::default();
    made_from.gpusim = env!("CARGO_PKG_VERSION").into();
    made_from.settings = config.changes().into_iter().collect();
    made_from
}

/// The part that all of a workload's launches share.
pub(super) fn of_run(workload: &Workload, config: &Config, options: &RunOptions, inputs: &Descriptions) -> Provenance {
    let mut made_from = of_config(config);
    made_from.guessed = workload.guess.is_some();
    made_from.warm = options.warm;
    made_from.variables = inputs.variables();
    made_from
}

/// Adds one launch's own part, given the text of each of its arguments.
pub(super) fn of_launch(
    mut made_from: Provenance,
    workload: &Workload,
    launch: &PlannedLaunch,
    values: Vec<String>,
) -> Provenance {
    made_from.compiler = workload.module_of(launch).compiler().cloned();
    let argument = |(value, name): (String, &Option<String>)| {
        let mut argument = Argument::default();
        (argument.name, argument.value) = (name.clone(), value);
        argument
    };
    made_from.arguments = values.into_iter().zip(launch.kernel.parameter_names()).map(argument).collect();

    made_from.launch = of_tuning(&launch.shape, &launch.compile);
    made_from
}

/// A launch's register cap, placements and sizes of memory, by their names in a launch file.
pub(crate) fn of_tuning(shape: &LaunchShape, compile: &CompileOptions) -> BTreeMap<String, String> {
    let size = |bytes: u64| if bytes == 0 { String::new() } else { bytes.to_string() };
    let limit = |limit: Option<u32>| limit.map_or(String::new(), |limit| limit.to_string());
    let placements = compile.placements.iter().map(ToString::to_string);
    let assumed_spaces = compile.assumed_spaces.iter().map(ToString::to_string);
    let fields = [
        ("shared", size(shape.dynamic_shared_bytes)),
        ("block_memory", size(shape.dynamic_block_bytes)),
        ("local", size(shape.dynamic_local_bytes)),
        ("max_registers", limit(compile.max_registers)),
        ("carveout", limit(shape.carveout_bytes)),
        ("place", placements.collect::<Vec<_>>().join(",")),
        ("assume_space", assumed_spaces.collect::<Vec<_>>().join(",")),
    ];
    let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(name, value)| (name.into(), value)).collect()
}
