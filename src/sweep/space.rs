//! The points of a sweep: every launch, on every config, with every overlay, at every step of every axis.

use std::collections::HashSet;

use crate::workload::LaunchSettings;
use crate::{Config, ConfigError};
use rayon::prelude::*;
use serde_json::Value;

use super::axis::{Axis, Setting};
use super::description::{Description, NO_OVERLAY, Named};
use super::table::without_place;
use super::workload::Source;
use super::{MAX_POINTS, too_many_points};
use crate::shell::failure::Failure;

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
    pub sources: Vec<Source>,
    axes: Vec<Axis>,
    description: Description,
}

/// As the table shows it.
pub struct Dimension {
    pub columns: Vec<String>,
    /// Each has a cell for each column.
    pub steps: Vec<Vec<Value>>,
}

/// A point's step along each dimension.
pub type Coordinates = Vec<usize>;

impl Space {
    pub fn new(description: Description) -> Result<Self, Failure> {
        let axes = read_axes(&description)?;
        let mut dimensions = vec![
            Dimension::of_names("launch", &description.launches),
            Dimension::of_names("config", &description.configs),
            Dimension::of_names("overlay", &description.overlays),
        ];
        dimensions.extend(axes.iter().map(Dimension::of_axis));
        let mut space = Space { dimensions, sources: Vec::new(), axes, description };
        space.check_configs()?;
        let flags = space.launch_flags(&space.coordinates(0));
        let inputs = space.description.launches.iter().map(|launch| launch.source.as_ref());
        space.sources = Source::find_all(inputs, &flags, &space.description.cuda_flags)?;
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

    fn settings(&self, at: &[usize]) -> impl Iterator<Item = (&str, &Setting)> {
        let steps = self.axes.iter().zip(&at[AXES..]);
        steps.flat_map(|(axis, &step)| axis.fields.iter().map(move |field| (&field.name[..], &field.settings[step])))
    }

    pub fn launch_flags(&self, at: &[usize]) -> LaunchSettings {
        let mut flags = self.description.launch_flags.clone();
        self.settings(at).for_each(|(_, setting)| setting.apply(&mut flags));
        flags
    }

    pub fn recipe(&self, at: &[usize]) -> Recipe {
        let varied = self.settings(at).filter_map(|(name, setting)| match setting {
            Setting::Config(value) => Some(format!("{name}={value}")),
            _ => None,
        });
        Recipe { spec: self.spec(at), changes: self.description.sets.iter().cloned().chain(varied).collect() }
    }

    fn spec(&self, at: &[usize]) -> String {
        let base = &self.description.configs[at[CONFIG]].source;
        match self.description.overlays.get(at[OVERLAY]).filter(|overlay| overlay.label != NO_OVERLAY) {
            Some(overlay) => format!("{base}+{}", overlay.source),
            None => base.clone(),
        }
    }

    /// An impossible config is a row like any other. But a name or a change that works nowhere is a slip.
    fn check_configs(&self) -> Result<(), Failure> {
        let of_one_launch = || (0..self.count() / self.description.launches.len()).into_par_iter();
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
        works_somewhere(&|_| true, false)
            .map_err(|error| Failure::BadInput(format!("the first point's config is invalid: {}", self.blame(&error))))
    }

    /// The loader calls every change a `--set`, and quotes the one at fault.
    fn blame(&self, error: &ConfigError) -> String {
        let message = error.to_string();
        let is_given = |set: &String| message.lines().any(|line| line.ends_with(&format!("| {set}")));
        if self.description.sets.iter().any(is_given) {
            return message;
        }
        let hint = if is_misspelt(error) { "" } else { "\n--vary takes a list, as in 1,2,4, or a range, as in 1..4" };
        format!("{}{hint}", without_place(&message))
    }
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
fn read_axes(description: &Description) -> Result<Vec<Axis>, Failure> {
    let lists = [&description.launches, &description.configs, &description.overlays];
    let mut points = lists.iter().fold(1usize, |product, list| product.saturating_mul(list.len().max(1)));
    if points > MAX_POINTS {
        return Err(Failure::BadInput(too_many_points()));
    }
    let (mut axes, mut names) = (Vec::new(), HashSet::new());
    for (place, text) in &description.vary {
        let here = |problem: String| Failure::BadInput(format!("{place} {text:.100}: {problem}"));
        let axis = Axis::parse(text).map_err(here)?;
        points = points.saturating_mul(axis.steps());
        if points > MAX_POINTS {
            return Err(here(too_many_points()));
        } else if axes.len() == MAX_AXES {
            return Err(here(format!("a sweep has at most {MAX_AXES} of these")));
        } else if let Some(field) = axis.fields.iter().find(|field| !names.insert(field.name.clone())) {
            return Err(here(format!("{} is varied twice", field.name)));
        }
        axes.push(axis);
    }
    Ok(axes)
}

impl Dimension {
    /// With no names, it has one step and takes no column.
    fn of_names(column: &str, names: &[Named]) -> Self {
        if names.is_empty() {
            return Dimension { columns: Vec::new(), steps: vec![Vec::new()] };
        }
        let steps = names.iter().map(|name| vec![name.label.as_str().into()]).collect();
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
