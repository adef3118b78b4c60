//! A sweep as one HTML page that needs nothing else.

mod chart;
mod scale;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::ranking::{self, Objective, Ranking};
use super::table::Table;
use chart::Chart;

pub fn page(table: &Table, objective: Objective) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "gpusim sweep: " (objective.heading()) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "Sweep for the " (objective.heading()) }
                @for line in ranking::tally(table) { p { (line) } }
                p.note {
                    "Each grey dot is a point, and each ring one with wrong outputs. Lines join the best points at \
                     each value; rest the pointer on one for its settings."
                }
                @for ranking in ranking::rankings(table, objective) { (section(table, &ranking, objective)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn section(table: &Table, ranking: &Ranking, objective: Objective) -> Markup {
    html! {
        h2 { (ranking.launch) }
        @if let Some(best) = ranking.best(table, objective) {
            table {
                tr { @for name in &best[0] { th { (name) } } }
                @for cells in &best[1..] { tr { @for cell in cells { td { (cell) } } } }
            }
        } @else {
            p { "No point finished with this figure and the expected outputs." }
        }
        @if !ranking.scored.is_empty() {
            div.charts {
                @for (along, _) in ranking::varied(table) {
                    (Chart::new(table, ranking, objective.field, along).figure())
                }
            }
        }
    }
}
