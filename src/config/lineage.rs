//! How a config stands to the built-in ones.

use gpusim_arch::config::{Config, Evidence};

use super::figures::Figures;
use super::layer::{self, Node};
use super::{accuracy, builtin, merge, resolve};
use crate::diagnostic::Diagnostic;

/// What a whole config with no `compute_capability` takes from the built-in GPU that it was copied from.
const INHERITED: [&str; 3] = ["compute_capability", "limits.barriers_per_sm", "shared.max_static_bytes"];

/// A built-in GPU or board, whatever files there are of that name.
pub(super) fn builtin(spec: &str) -> Config {
    let stack = resolve::stack(spec, None).expect("the spec names only what is built in");
    merge::merge(stack.layers).expect("the built-in configs are valid")
}

/// A claim to have been checked covers only the figures that it was made for, which are those of a built-in config.
/// `known` names that config, where the figures are known to be its.
pub(super) fn with_earned_claim(config: Config, known: Option<&str>) -> Config {
    if config.checked_against == Evidence::Nothing {
        return config;
    }
    let is_same = |other: Config| Config { name: config.name.clone(), ..other } == config;
    let gpu = format!("sm_{}", config.compute_capability);
    let gpus = builtin::GPUS.iter().map(|&(name, _)| name.to_owned()).filter(|name| *name == gpu);
    let boards = builtin::boards().filter(|&(base, _)| base == gpu).map(|(base, board)| format!("{base}+{board}"));
    match known.map(String::from).or_else(|| gpus.chain(boards).find(|spec| is_same(builtin(spec)))) {
        Some(spec) => Config { measured_error: accuracy::measured_error(&spec), ..config },
        None => Config { checked_against: Evidence::Nothing, ..config },
    }
}

/// Adds [`INHERITED`] to a base that does not say which GPU it is. Its name tells, if that is like `sm_75`; otherwise
/// it is taken for the built-in GPU with which it has the most figures in common.
pub(super) fn complete(layers: &mut Vec<Node>) -> Result<(), Diagnostic> {
    let base = &layers[0];
    if !base.is_whole_gpu() || base.field("compute_capability").is_some() {
        return Ok(());
    }
    let name = base.field("name").and_then(|name| name.place.parse::<String>().ok()).unwrap_or_default();
    let named = capability_in(&name);
    let gpus = builtin::GPUS.iter().map(|&(name, _)| name);
    let own = Figures::in_layer(base);
    let relative = match named {
        Some(capability) => generation(capability),
        None => gpus
            .map(|gpu| Figures::of(&builtin(gpu)))
            .max_by_key(|figures| own.shared_with(figures))
            .unwrap_or_default(),
    };
    let inherited = INHERITED.iter().filter(|path| own.get(path).is_none());
    let changes = inherited.filter_map(|path| Some(format!("{path}={}", relative.get(path)?)));
    let changes = changes.chain(named.map(|capability| format!("compute_capability={capability}")));
    let added = changes.map(|change| layer::read_change(&change)).collect::<Result<Vec<_>, _>>()?;
    layers.splice(1..1, added);
    Ok(())
}

/// The figures of the newest built-in GPU that is no newer than this.
pub(super) fn generation(capability: u32) -> Figures {
    let older = builtin::GPUS.iter().map(|&(name, _)| name).take_while(|gpu| capability_in(gpu) <= Some(capability));
    older.last().map(|gpu| Figures::of(&builtin(gpu))).unwrap_or_default()
}

/// The 86 of `sm_86+block_memory`.
fn capability_in(name: &str) -> Option<u32> {
    let digits = name.strip_prefix("sm_")?.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|capability| (10..1000).contains(capability))
}
