//! Shares as horizontal bars.

use std::collections::BTreeSet;

use crate::report::{StallCycles, Timing};
use maud::{Markup, html};

use super::page::clip;
use super::percent;
use crate::profile::{cycles_of, stall_name};
use crate::render::unit_name;

/// Less than this would read as 0%.
const LEAST_PERCENT: f64 = 0.5;
const UNITS_CAPTION: &str = "Shares of the launch's time, in the busiest unit of each kind. Even a DRAM that is always busy stays below its peak.";

/// A bar and its figure.
pub fn bar(percent: f64) -> Markup {
    html! {
        span.share {
            span.track { i style={ "width:" (format!("{:.1}", percent.clamp(0.0, 100.0))) "%" } {} }
            span { (format!("{percent:.0}%")) }
        }
    }
}

/// With a column for each named side.
pub fn stalls(sides: &[(&str, StallCycles)]) -> Markup {
    let reasons: BTreeSet<_> = sides.iter().flat_map(|(_, cycles)| cycles.keys()).collect();
    let row = |reason| {
        let share = |cycles: &StallCycles| percent(cycles.get(reason).copied().unwrap_or(0), cycles_of(cycles));
        (stall_name(*reason).into(), sides.iter().map(|(_, cycles)| share(cycles)).collect())
    };
    let names: Vec<_> = sides.iter().map(|(name, _)| *name).filter(|name| !name.is_empty()).collect();
    bars(&names, reasons.into_iter().map(row).collect(), "What warps were doing, as shares of all their cycles.")
}

pub fn units(timing: &Timing) -> Markup {
    let rows = timing.utilization_percent.iter().map(|(&unit, &busy)| {
        let name = unit_name(unit);
        (name.strip_prefix("the ").unwrap_or(&name).into(), vec![busy])
    });
    bars(&[], rows.collect(), UNITS_CAPTION)
}

fn bars(columns: &[&str], mut rows: Vec<(String, Vec<f64>)>, caption: &str) -> Markup {
    let most = |row: &(String, Vec<f64>)| row.1.iter().copied().fold(0.0, f64::max);
    rows.retain(|row| most(row) >= LEAST_PERCENT);
    rows.sort_by(|a, b| most(b).total_cmp(&most(a)));
    html! {
        .scroll { table.bars {
            @if !columns.is_empty() { thead { tr { th {} @for name in columns { th { (clip(name)) } } } } }
            @for (name, shares) in rows { tr { th { (name) } @for share in shares { td { (bar(share)) } } } }
        } }
        p.aside { (caption) }
    }
}
