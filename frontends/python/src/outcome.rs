//! Results, whose JSON, text and page are made when they are asked for.

use gpusim::advise::Advice;
use gpusim::compare::Comparison;
use gpusim::inspect::Inspection;
use gpusim::profile::{self, Sources};
use gpusim::program::{Finished, ProgramReport};
use gpusim::sweep::Table;
use gpusim::{Ptx, Report, html, render};
use pyo3::prelude::*;

use crate::keywords::as_keyword;

#[pyclass(frozen, module = "gpusim._native")]
pub struct Outcome(pub Data);

pub enum Data {
    Launch(Box<Report>, Vec<Ptx>),
    Program { report: Box<ProgramReport>, sources: Sources, with_advice: bool },
    Advice(Advice),
    Comparison(Comparison, Vec<Ptx>),
    Table(Table),
    Inspection(Inspection),
}

impl Outcome {
    pub fn of_launch(mut report: Report, modules: Vec<Ptx>) -> Self {
        report.spell(as_keyword);
        Outcome(Data::Launch(report.into(), modules))
    }

    pub fn of_program(Finished { mut report, sources, .. }: Finished, with_advice: bool) -> Self {
        report.spell(as_keyword);
        Outcome(Data::Program { report: report.into(), sources, with_advice })
    }
}

#[pymethods]
impl Outcome {
    /// A table is a list of its rows.
    fn json(&self) -> String {
        let json = match &self.0 {
            Data::Launch(report, _) => serde_json::to_string(report),
            Data::Program { report, .. } => serde_json::to_string(report),
            Data::Advice(advice) => serde_json::to_string(advice),
            Data::Comparison(comparison, _) => serde_json::to_string(comparison),
            Data::Table(table) => Ok(format!("[{}]", Vec::from_iter(table.json_lines().lines()).join(","))),
            Data::Inspection(inspection) => serde_json::to_string(inspection),
        };
        json.expect("results are plain data")
    }

    /// With so many of the costliest lines of each launch that has a profile.
    fn text(&self, lines: usize) -> String {
        let costliest = |report, sources| profile::costliest(report, Some(sources), lines).filter(|_| lines > 0);
        match &self.0 {
            Data::Launch(report, modules) => {
                let sources = Sources::of_modules(modules);
                render::report(report) + &costliest(report, &sources).unwrap_or_default()
            }
            Data::Program { report, sources, with_advice } => {
                let longest = report.kernels.iter().map(|kernel| &kernel.longest);
                let profiles = longest.filter_map(|own| Some(render::report(own) + &costliest(own, sources)? + "\n"));
                let advice = with_advice.then(|| format!("\n{}", report.advice_text(as_keyword)));
                profiles.chain([report.text()]).chain(advice).collect()
            }
            Data::Advice(advice) => advice.text(as_keyword),
            Data::Comparison(comparison, _) => {
                let problems = comparison.remarks().into_iter().chain(comparison.problems());
                problems.fold(comparison.text(), |text, problem| text + &problem.spelled(as_keyword) + "\n")
            }
            Data::Table(table) => table.text(as_keyword),
            Data::Inspection(inspection) => inspection.text(),
        }
    }

    fn page(&self) -> Option<String> {
        Some(match &self.0 {
            Data::Launch(report, modules) => {
                html::page(std::slice::from_ref(report), Some(&Sources::of_modules(modules)))
            }
            Data::Program { report, sources, .. } => html::program_page(report, Some(sources), as_keyword),
            Data::Comparison(comparison, modules) => comparison.page(Some(&Sources::of_modules(modules))),
            Data::Table(table) => table.page(as_keyword),
            Data::Advice(_) | Data::Inspection(_) => return None,
        })
    }

    /// Of a launch: its microseconds, if it was timed, and what it printed.
    fn effects(&self) -> (Option<f64>, &str) {
        let Data::Launch(report, _) = &self.0 else { return (None, "") };
        (report.timing.as_ref().map(|timing| timing.microseconds), &report.printed)
    }
}
