//! The source beside its PTX, with what each line cost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::report::{CodeOrigin, InstructionProfile, SourcePlace};
use maud::{Markup, html};

use super::bars::bar;
use super::lanes::Pictures;
use super::page::clip;
use super::summary::{excess, key, overhead};
use super::{View, left_out, percent};
use crate::profile::{CodeLine, Line, access_name, lines, reasons};
use crate::render::{count, counted};

/// Lines of source to either side of one that ran.
const CONTEXT: u32 = 2;
const CHANGED: &str = "(the source has changed since the PTX was made)";

pub(super) struct Listing<'a> {
    view: &'a View<'a>,
    pictures: &'a Pictures<'a>,
    /// Rows in each pane.
    most: usize,
}

impl<'a> Listing<'a> {
    pub fn new(view: &'a View, pictures: &'a Pictures, most: usize) -> Self {
        Listing { view, pictures, most }
    }

    pub fn panes(&self) -> Markup {
        let mut lines = lines(self.view.profile);
        lines.retain(|line| matches!(line.place, CodeLine::Source(_)));
        html! {
            .panes { @if !lines.is_empty() { div { (self.source(&lines)) } } div { (self.instructions()) } }
            p.aside {
                @if lines.is_empty() {
                    "For lines of CUDA source, give gpusim the .cu file, or compile with nvcc -lineinfo. "
                } @else {
                    "Choose a line to mark it on both sides. "
                }
                "A wait for a result counts against the instruction that makes it. What the compiler added is in italics."
            }
        }
    }

    /// `lines` has the costliest first.
    fn source(&self, lines: &[Line]) -> Markup {
        let ran: BTreeMap<&CodeLine, &Line> = lines.iter().map(|line| (&line.place, line)).collect();
        let mut places = BTreeSet::new();
        for line in lines {
            if let (CodeLine::Source(source), true) = (&line.place, places.len() < self.most) {
                places.extend(self.around(source));
            }
        }
        let shown = places.iter().filter(|&source| ran.contains_key(&CodeLine::Source(source.clone()))).count();
        let places = Vec::from_iter(places);
        let runs = places.chunk_by(|a, b| a.file == b.file && b.line - a.line == 1);
        let rows = html! {
            @for run in runs {
                tr.gap { td colspan="4" { (clip(&CodeLine::Source(run[0].clone()).to_string())) } }
                @for source in run {
                    @let place = CodeLine::Source(source.clone());
                    @let lack = if self.view.module.has_changed(source) { CHANGED } else { "(no source text)" };
                    @let text = html! { (clip(self.view.module.as_written(&place).unwrap_or(lack))) };
                    @match ran.get(&place) {
                        Some(line) => (self.row(line, source.line, text)),
                        None => tr.idle { td { (source.line) } td {} td {} td { (text) } },
                    }
                }
            }
        };
        html! { (pane("Source", rows)) (left_out(lines.len(), shown, "cheaper line", "of source")) }
    }

    /// The line, and its neighbours in the same function.
    fn around(&self, source: &SourcePlace) -> impl Iterator<Item = SourcePlace> {
        // Compilers give line 0 to code that belongs to no line.
        let reach = if source.line == 0 { 0 } else { CONTEXT };
        (source.line.saturating_sub(reach)..=source.line.saturating_add(reach)).filter_map(|line| {
            let mut near = source.clone();
            near.line = line;
            (near == *source || self.view.module.are_in_one_function(&near, source)).then_some(near)
        })
    }

    /// A row for each line of PTX, which may have become several instructions, and one for what was added there.
    fn instructions(&self) -> Markup {
        let all = &self.view.profile.instructions;
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for (at, found) in all.iter().enumerate() {
            groups.entry((found.ptx_line, found.origin as u8, &found.source)).or_default().push(at);
        }
        let line = |group: &[usize]| Line {
            place: CodeLine::of(&all[group[0]]),
            instructions: group.iter().map(|&at| &all[at]).collect(),
        };
        let groups: Vec<_> = groups.into_values().collect();
        let mut shown: Vec<usize> = (0..groups.len()).collect();
        shown.sort_by_cached_key(|&row| Reverse(line(&groups[row]).cycles()));
        shown.truncate(self.most);
        shown.sort_unstable();
        let rows = html! {
            @for run in shown.chunk_by(|a, b| a + 1 == *b) {
                @if run[0] != shown[0] { tr.gap { td colspan="4" { "⋯" } } }
                @for group in run.iter().map(|&row| &groups[row]) {
                    (self.row(&line(group), all[group[0]].ptx_line, self.text(group)))
                }
            }
        };
        html! { (pane("PTX", rows)) (left_out(groups.len(), shown.len(), "cheaper line", "of PTX")) }
    }

    fn text(&self, group: &[usize]) -> Markup {
        let all = &self.view.profile.instructions;
        let InstructionProfile { origin, ptx_line, text, .. } = &all[group[0]];
        let added = counted(group.len() as u64, "instruction");
        html! {
            @match origin {
                CodeOrigin::Source => (clip(self.view.module.text(&CodeLine::Ptx(*ptx_line)).as_ref().unwrap_or(text))),
                CodeOrigin::Spill => em { "spill code, " (added) },
                _ => em { "saved registers, " (added) },
            }
            @for &at in group {
                @for (number, access) in all[at].accesses.iter().enumerate() {
                    @if let Some(id) = self.pictures.id(at, number) {
                        " " button.chip.bad[excess(access) > 0] data-show=(id) {
                            (access_name(access.space, access.kind)) @if excess(access) > 0 { " " (overhead(access)) }
                        }
                    }
                }
            }
        }
    }

    fn row(&self, line: &Line, number: u32, text: Markup) -> Markup {
        let share = percent(line.cycles(), self.view.profile.warp_cycles);
        let has_run = line.warp_instructions() > 0;
        html! {
            tr.idle[!has_run] data-line=(key(&line.place)) {
                td { (number) }
                td title=[(line.cycles() > 0).then(|| reasons(&line.stall_cycles()))] { @if share >= 0.5 { (bar(share)) } }
                td title=[has_run.then(|| format!("{:.1} of 32 lanes active", line.mean_active_lanes()))] {
                    (count(line.warp_instructions()))
                }
                td { (text) @for work in line.work_of_units() { " " small { (work) } } }
            }
        }
    }
}

fn pane(name: &str, rows: Markup) -> Markup {
    html! {
        .pane tabindex="0" { table {
            thead { tr { th { "Line" } th { "Warp cycles" } th { "Executed" } th { (name) } } }
            (rows)
        } }
    }
}
