//! Simulated against measured cycles, with logarithmic axes.

use super::RecordingsValidation;
use crate::html::chart::{self, Axis, COLOURS, GREY, Mark, Series};
use crate::html::scale::Scale;

const BAND: f64 = 0.2;

impl RecordingsValidation {
    /// Simulated against measured cycles, as an SVG file. Each outermost folder has a colour.
    pub fn plot(&self) -> String {
        let points = Vec::from_iter(self.cases.iter().filter_map(|case| Some((&case.name[..], case.cycles?))));
        let cycles =
            || points.iter().flat_map(|(_, cycles)| [cycles.simulated, cycles.measured]).map(|n| n.max(1) as f64);
        let scale = || Scale::logarithmic(cycles().reduce(f64::min).unwrap_or(1.0), cycles().fold(1.0, f64::max));
        let Scale { least, most, .. } = scale();
        let [above, below] = [1.0 + BAND, 1.0 - BAND];
        let band = [
            (least, least * above),
            (most / above, most),
            (most, most * below),
            (least / below, least),
            (least, least * above),
        ];
        let mut series = vec![Series::new(format!("±{}%", BAND * 100.0), Mark::Dashes, GREY, band)];

        let mut groups = outermost_groups(self);
        groups.truncate(COLOURS);
        let rest = if groups.is_empty() { "cases" } else { "others" };
        for (colour, name) in groups.iter().chain([&rest]).enumerate() {
            let is_member =
                |case: &str| groups.iter().position(|group| is_within(case, group)).unwrap_or(groups.len()) == colour;
            let members = points.iter().filter(|(case, _)| is_member(case)).map(|(case, cycles)| {
                let place = (cycles.measured.max(1) as f64, cycles.simulated.max(1) as f64);
                (place, format!("{case}: {:+.1}%", cycles.error_percent))
            });
            series.push(Series::with_tips(name.to_string(), Mark::Points, colour, members));
        }

        let errors = self.all.cycles.as_ref().map_or(String::new(), |errors| {
            format!(" Mean error {:.1}%, median {:.1}%.", errors.mean_error_percent, errors.median_error_percent)
        });
        let [x, y] = ["Measured cycles", "Simulated cycles"].map(|title| Axis::new(title, scale()));
        chart::file([&self.title(), &format!("Cases: {}.{errors}", points.len())], &x, &y, &series)
    }
}

fn outermost_groups(validation: &RecordingsValidation) -> Vec<&str> {
    let names = || validation.groups.iter().map(|group| group.name.as_str());
    names().filter(|name| !names().any(|other| is_within(name, other))).collect()
}

fn is_within(name: &str, folder: &str) -> bool {
    name.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
