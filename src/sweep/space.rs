//! The points of a sweep: every launch, on every config, with every overlay, at every step of every axis.

use std::collections::HashSet;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::axis::{Axis, Step};
use super::description::{NO_OVERLAY, Named};
use super::launch::LaunchOrigin;
use super::{MAX_POINTS, Sweep, too_many_points};
use crate::diagnostic::{Code, Diagnostic, Origin, Place, Setting};
use crate::{Config, ConfigError, Error, LaunchSettings};

const MAX_AXES: usize = 32;

/// The first dimensions. Those of the axes follow.
pub const LAUNCH: usize = 0;
const CONFIG: usize = 1;
const OVERLAY: usize = 2;
const AXES: usize = 3;

pub struct Space {
    /// The last changes fastest from one point to the next.
    pub dimensions: Vec<Dimension>,
    /// One for each launch.
    pub sources: Vec<LaunchOrigin>,
    axes: Vec<Axis>,
    pub sweep: Sweep,
}

/// Something that a sweep's points may differ in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dimension {
    /// Its columns in the table: one, several for fields that vary together, or none for a sweep with no overlays.
    pub columns: Vec<String>,
    /// Its values, each with a cell for each column.
    pub steps: Vec<Vec<Value>>,
}

/// A point's step along each dimension.
pub type Coordinates = Vec<usize>;

impl Space {
    pub fn new(sweep: &Sweep) -> Result<Self, Error> {
        let sweep = sweep.clone().completed()?;
        let axes = read_axes(&sweep)?;
        let mut dimensions = vec![
            Dimension::of_names("launch", sweep.launches.iter().map(|(named, _)| named)),
            Dimension::of_names("config", sweep.configs.iter()),
            Dimension::of_names("overlay", sweep.overlays.iter()),
        ];
        dimensions.extend(axes.iter().map(Dimension::of_axis));
        let mut space = Space { dimensions, sources: Vec::new(), axes, sweep };
        space.check_configs()?;
        space.sources = LaunchOrigin::find_all(&space.sweep, &space.launch_settings(&space.coordinates(0)))?;
        Ok(space)
    }

    pub fn count(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.steps.len()).product()
    }

    pub fn coordinates(&self, mut index: usize) -> Coordinates {
        let mut steps = vec![0; self.dimensions.len()];
        for (step, dimension) in steps.iter_mut().zip(&self.dimensions).rev() {
            (index, *step) = (index / dimension.steps.len(), index % dimension.steps.len());
        }
        steps
    }

    /// Every launch on every config and overlay, and each step of each axis once. A field keeps ptxas away, or lets it be,
    /// whatever the others are.
    pub fn representatives(&self) -> impl Iterator<Item = Coordinates> {
        let of_axes: usize = self.dimensions[AXES..].iter().map(|dimension| dimension.steps.len()).product();
        let steps = (AXES..self.dimensions.len())
            .flat_map(move |axis| (1..self.dimensions[axis].steps.len()).map(move |step| (axis, step)));
        let stepped = steps.map(move |(axis, step)| {
            let mut at = self.coordinates(0);
            at[axis] = step;
            at
        });
        (0..self.count()).step_by(of_axes).map(|index| self.coordinates(index)).chain(stepped)
    }

    fn settings(&self, at: &[usize]) -> impl Iterator<Item = (&str, &Step)> {
        let steps = self.axes.iter().zip(&at[AXES..]);
        steps.flat_map(|(axis, &step)| axis.fields.iter().map(move |field| (&field.name[..], &field.settings[step])))
    }

    pub fn launch_settings(&self, at: &[usize]) -> LaunchSettings {
        let mut settings = self.sweep.settings.clone();
        self.settings(at).for_each(|(_, setting)| setting.apply(&mut settings));
        settings
    }

    pub fn recipe(&self, at: &[usize]) -> Recipe {
        let varied = self.settings(at).filter_map(|(name, setting)| match setting {
            Step::Config(value) => Some(format!("{name}={value}")),
            _ => None,
        });
        Recipe { spec: self.spec(at), changes: self.sweep.changes.iter().cloned().chain(varied).collect() }
    }

    fn spec(&self, at: &[usize]) -> String {
        let base = &self.sweep.configs[at[CONFIG]].source;
        match self.sweep.overlays.get(at[OVERLAY]).filter(|overlay| overlay.label != NO_OVERLAY) {
            Some(overlay) => format!("{base}+{}", overlay.source),
            None => base.clone(),
        }
    }

    /// An impossible config is a row like any other. But a name or a change that works nowhere is a slip.
    fn check_configs(&self) -> Result<(), Error> {
        let of_one_launch = || (0..self.count() / self.sweep.launches.len()).into_par_iter();
        let works_somewhere = |is_meant: &(dyn Fn(&[usize]) -> bool + Sync), alone: bool| {
            let recipe = |at: Coordinates| match alone {
                true => Recipe { spec: self.spec(&at), changes: Vec::new() },
                false => self.recipe(&at),
            };
            let meant = of_one_launch().map(|index| self.coordinates(index)).filter(|at| is_meant(at));
            let Some(first) = meant.clone().find_first(|_| true) else { return Ok(()) };
            let Err(error) = recipe(first).load() else { return Ok(()) };
            if is_misspelt(&error) {
                return Err(error);
            }
            let recipes: HashSet<Recipe> = meant.map(recipe).collect();
            if recipes.par_iter().any(|recipe| recipe.load().is_ok()) { Ok(()) } else { Err(error) }
        };
        for dimension in [CONFIG, OVERLAY] {
            for step in 0..self.dimensions[dimension].steps.len() {
                let is_meant = |at: &[usize]| at[dimension] == step;
                works_somewhere(&is_meant, true).or_else(|_| works_somewhere(&is_meant, false))?;
            }
        }
        Ok(works_somewhere(&|_| true, false).map_err(|error| self.blame(&error))?)
    }

    /// The loader quotes the change that is at fault, which the user either gave or had varied.
    fn blame(&self, error: &ConfigError) -> Diagnostic {
        let is_given =
            |place: &Place| matches!(place, Place::Text { excerpt, .. } if self.sweep.changes.contains(excerpt));
        let problem = match error.diagnostic() {
            problem if problem.place.as_deref().is_some_and(is_given) => problem.clone(),
            _ if is_misspelt(error) => without_change(error),
            _ => without_change(error).hint(Setting::Vary, "{} takes a list, as in 1,2,4, or a range, as in 1..4"),
        };
        problem.within("the first point's config is invalid")
    }
}

/// The error with no place, if that is in a change that a varied field was turned into.
pub fn without_change(error: &ConfigError) -> Diagnostic {
    let mut problem = error.diagnostic().clone();
    problem.place.take_if(|place| matches!(**place, Place::Text { origin: Origin::Setting(_), .. }));
    problem
}

/// No other value would help, and trying them all could take minutes.
fn is_misspelt(error: &ConfigError) -> bool {
    ["unknown field", "no file or built-in config"].iter().any(|words| error.to_string().contains(words))
}

/// What a point's config is loaded from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    spec: String,
    changes: Vec<String>,
}

impl Recipe {
    pub fn load(&self) -> Result<Config, ConfigError> {
        Config::load_with(&self.spec, &self.changes)
    }
}

/// Stops at the axis that passes a limit.
fn read_axes(sweep: &Sweep) -> Result<Vec<Axis>, Error> {
    let lists = [sweep.launches.len(), sweep.configs.len(), sweep.overlays.len()];
    let mut points = lists.iter().fold(1usize, |product, &list| product.saturating_mul(list.max(1)));
    if points > MAX_POINTS {
        return Err(too_many_points().into());
    }
    let (mut axes, mut names) = (Vec::new(), HashSet::new());
    for (place, text) in &sweep.vary {
        let here = |problem: Diagnostic| match place {
            Place::File { path, .. } => Error::from(problem.within(format!("{path}: vary {text:.100}"))),
            _ => problem.at(place.clone()).into(),
        };
        let axis = Axis::parse(text).map_err(here)?;
        points = points.saturating_mul(axis.steps());
        if points > MAX_POINTS {
            return Err(here(too_many_points()));
        } else if axes.len() == MAX_AXES {
            return Err(here(Code::SimulatorLimit.error(format!("a sweep has at most {MAX_AXES} of these"))));
        } else if let Some(field) = axis.fields.iter().find(|field| !names.insert(field.name.clone())) {
            return Err(here(Code::ConflictingSettings.error(format!("{} is varied twice", field.name))));
        }
        axes.push(axis);
    }
    Ok(axes)
}

impl Dimension {
    /// With no names, it has one step and takes no column.
    fn of_names<'a>(column: &str, names: impl ExactSizeIterator<Item = &'a Named>) -> Self {
        if names.len() == 0 {
            return Dimension { columns: Vec::new(), steps: vec![Vec::new()] };
        }
        let steps = names.map(|name| vec![name.label.as_str().into()]).collect();
        Dimension { columns: vec![column.into()], steps }
    }

    fn of_axis(axis: &Axis) -> Self {
        let cells = |step: usize| axis.fields.iter().map(|field| field.settings[step].cell()).collect();
        Dimension {
            columns: axis.fields.iter().map(|field| field.name.clone()).collect(),
            steps: (0..axis.steps()).map(cells).collect(),
        }
    }
}
