//! Recording what a report was made from.

use gpusim::plan::{Plan, PlannedLaunch};
use gpusim::report::{Argument, Provenance};
use gpusim::{Config, Ptx};

/// The part that all of a plan's launches share.
pub fn of_run(config: &Config, ptx: &Ptx, plan: &Plan) -> Provenance {
    let mut made_from = Provenance::default();
    made_from.gpusim = env!("CARGO_PKG_VERSION").into();
    made_from.settings = config.changes().into_iter().collect();
    made_from.compiler = ptx.compiler().cloned();
    made_from.guessed = plan.is_guessed;
    made_from
}

/// Adds one launch's own part, given the text of each of its arguments.
pub fn of_launch(
    mut made_from: Provenance,
    launch: &PlannedLaunch,
    values: impl Iterator<Item = String>,
) -> Provenance {
    let argument = |(value, name): (String, &Option<String>)| {
        let mut argument = Argument::default();
        (argument.name, argument.value) = (name.clone(), value);
        argument
    };
    made_from.arguments = values.zip(launch.kernel.parameter_names()).map(argument).collect();
    let size = |bytes: u64| if bytes == 0 { String::new() } else { bytes.to_string() };
    let limit = |limit: Option<u32>| limit.map_or(String::new(), |limit| limit.to_string());
    let places = launch.places.iter().map(ToString::to_string);
    let assumed_spaces = launch.assumed_spaces.iter().map(ToString::to_string);
    let fields = [
        ("shared", size(launch.dynamic_shared_bytes)),
        ("block_memory", size(launch.dynamic_block_bytes)),
        ("local", size(launch.dynamic_local_bytes)),
        ("max_registers", limit(launch.max_registers)),
        ("carveout", limit(launch.carveout_bytes)),
        ("place", places.collect::<Vec<_>>().join(",")),
        ("assume_space", assumed_spaces.collect::<Vec<_>>().join(",")),
    ];
    let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
    made_from.launch = given.map(|(name, value)| (name.into(), value)).collect();
    made_from
}
