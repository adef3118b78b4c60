//! Where the lanes of one request fall: in the segments of memory, or in the banks of shared memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::report::views::{Example, SharedBanks};
use crate::report::{AccessProfile, InstructionProfile};
use maud::{Markup, html};

use super::page::clip;
use super::summary::{describe, excess, overhead};
use super::{View, left_out};
use crate::profile::{CodeLine, access_name, cycles_of};
use crate::render::count;

const SEGMENT_BYTES: u64 = 128;
const SECTOR_WORDS: u64 = 8;
/// No chip has more banks than this, or wider accesses.
const MOST_BANKS: u32 = 64;
const MOST_LANE_BYTES: u32 = 64;
const CELL: u64 = 15;
/// Room for the names of rows and of columns.
const LEFT: u64 = 66;
const TOP: u64 = 18;

pub(super) struct Pictures<'a> {
    view: &'a View<'a>,
    /// An instruction's place and the number of its access, the most wasteful first.
    shown: Vec<(usize, usize)>,
    all: usize,
}

impl<'a> Pictures<'a> {
    pub fn new(view: &'a View, most: usize) -> Self {
        let instructions = &view.profile.instructions;
        let places = |(at, found): (usize, &InstructionProfile)| (0..found.accesses.len()).map(move |n| (at, n));
        let mut shown: Vec<_> = instructions.iter().enumerate().flat_map(places).collect();
        shown.retain(|_| view.profile.views.chip.is_some());
        shown.sort_by_cached_key(|&(at, number)| {
            Reverse((excess(&instructions[at].accesses[number]), cycles_of(&instructions[at].stall_cycles)))
        });
        let all = shown.len();
        shown.truncate(most);
        Pictures { view, shown, all }
    }

    /// If the access has a picture.
    pub fn id(&self, at: usize, number: usize) -> Option<String> {
        self.shown.contains(&(at, number)).then(|| format!("{}-lanes-{at}-{number}", self.view.id))
    }

    pub fn chooser(&self, shared: &SharedBanks) -> Markup {
        let entry = |&(at, number): &(usize, usize)| {
            let instruction = &self.view.profile.instructions[at];
            (self.id(at, number), instruction, &instruction.accesses[number])
        };
        let entries: Vec<_> = self.shown.iter().map(entry).collect();
        if entries.is_empty() {
            return html! { p.aside { "The launch made no memory request." } };
        }
        html! {
            select aria-label="Instruction" autocomplete="off" {
                @for (id, instruction, access) in &entries {
                    option value=[id] {
                        (access_name(access.space, access.kind)) " at " (clip(&CodeLine::of(instruction).to_string()))
                        @if instruction.source.is_some() { ", PTX " (instruction.ptx_line) }
                        @if excess(access) > 0 { " (" (overhead(access)) " the ideal)" }
                    }
                }
            }
            div {
                @for (rank, (id, _, access)) in entries.iter().enumerate() {
                    figure.lanes id=[id] hidden[rank > 0] { (picture(access, shared)) }
                }
            }
            (left_out(self.all, self.shown.len(), "picture", "of less wasteful or cheaper accesses"))
        }
    }
}

fn picture(access: &AccessProfile, shared: &SharedBanks) -> Markup {
    let AccessProfile { example, cost, .. } = access;
    let is_banked = cost.traffic.bank_conflicts.is_some();
    let has_sectors = !is_banked && !cost.traffic.transactions_by_size.is_empty();
    let grid = if is_banked { Grid::of_banks(example, shared) } else { Grid::of_segments(example, has_sectors) };
    html! {
        p { (describe(access)) }
        .scroll { (grid.draw()) }
        figcaption.aside {
            @if is_banked {
                "A column is one of the " (grid.columns) " banks. Words that queue for a bank are stacked."
            } @else {
                "A row is a " (SEGMENT_BYTES) "-byte segment, and a cell 4 bytes."
                @if has_sectors && grid.rows.iter().any(Row::has_partial_sector) { " Tinted cells share a 32-byte sector with a lane, but go unused." }
            }
            " Numbers are the lanes of one request; + stands for more."
        }
    }
}

/// The lanes in each of a row's cells, by column.
type Cells = BTreeMap<u64, BTreeSet<usize>>;

struct Row {
    name: String,
    cells: Cells,
    is_conflict: bool,
}

struct Grid {
    corner: &'static str,
    columns: u64,
    /// What a column adds to the numbers along the top.
    step: u64,
    rows: Vec<Row>,
    has_sectors: bool,
}

/// Each active lane with the address of every 4-byte word that it touches.
fn words(example: &Example) -> impl Iterator<Item = (usize, u64)> {
    let active = example.addresses.iter().enumerate().filter_map(|(lane, address)| Some((lane, (*address)?)));
    active.flat_map(|(lane, address)| {
        (0..u64::from(example.width.min(MOST_LANE_BYTES)))
            .step_by(4)
            .map(move |offset| (lane, address.saturating_add(offset)))
    })
}

impl Grid {
    fn of_segments(example: &Example, has_sectors: bool) -> Self {
        let mut segments = BTreeMap::<u64, Cells>::new();
        for (lane, address) in words(example) {
            segments
                .entry(address / SEGMENT_BYTES)
                .or_default()
                .entry(address % SEGMENT_BYTES / 4)
                .or_default()
                .insert(lane);
        }
        let first = segments.keys().next().copied().unwrap_or(0);
        let name = |segment: u64| match (segment - first) * SEGMENT_BYTES {
            bytes @ ..10_000_000 => format!("+{}", count(bytes)),
            bytes => format!("+{:.1e}", bytes as f64),
        };
        let rows = segments.into_iter().map(|(segment, cells)| Row { name: name(segment), cells, is_conflict: false });
        Grid { corner: "byte", columns: SEGMENT_BYTES / 4, step: 4, rows: rows.collect(), has_sectors }
    }

    fn of_banks(example: &Example, shared: &SharedBanks) -> Self {
        let banks = u64::from(shared.banks.clamp(1, MOST_BANKS));
        let (row_bytes, word_bytes) =
            (banks * u64::from(shared.bank_bytes.max(1)), u64::from(shared.word_bytes.max(1)));
        // Only lanes that are served together can conflict.
        let together = match example.width {
            _ if shared.serves_half_warps => 16,
            ..=4 => 32,
            width => (row_bytes / u64::from(width)).clamp(8, 32) as usize,
        };
        let mut queues = BTreeMap::<(usize, u64), Vec<u64>>::new();
        let mut rows = BTreeMap::<(usize, usize), Cells>::new();
        for (lane, address) in words(example) {
            let (group, bank, row) = (lane / together, address / word_bytes % banks, address / row_bytes);
            let queue = queues.entry((group, bank)).or_default();
            let depth = queue.iter().position(|&queued| queued == row).unwrap_or_else(|| {
                queue.push(row);
                queue.len() - 1
            });
            rows.entry((group, depth)).or_default().entry(bank).or_default().insert(lane);
        }
        let row = |((group, depth), cells): ((usize, usize), Cells)| Row {
            name: if depth == 0 {
                format!("lanes {}–{}", group * together, (group + 1) * together - 1)
            } else {
                String::new()
            },
            cells,
            is_conflict: depth > 0 && example.transactions > example.ideal_transactions,
        };
        Grid { corner: "bank", columns: banks, step: 1, rows: rows.into_iter().map(row).collect(), has_sectors: false }
    }

    fn draw(&self) -> Markup {
        let (width, height) = (LEFT + CELL * self.columns, TOP + CELL * self.rows.len() as u64);
        let x = |column: u64| LEFT + CELL * column;
        html! {
            svg viewBox={ "0 0 " (width) " " (height) } style={ "min-width:" (width * 7 / 8) "px;max-width:" (width * 5 / 4) "px" }
                role="img" aria-label={ "lanes by " (self.corner) } {
                text.name x=(LEFT - 6) y="11" { (self.corner) }
                @for column in (0..self.columns).step_by(4) { text.head x=(x(column) + CELL / 2) y="11" { (column * self.step) } }
                @for (row, y) in self.rows.iter().zip((TOP..).step_by(CELL as usize)) {
                    g.conflict[row.is_conflict] transform={ "translate(0 " (y) ")" } {
                        text.name x=(LEFT - 6) y="10" { (row.name) }
                        rect.empty x=(LEFT) width=(CELL * self.columns - 1) height=(CELL - 1) {}
                        @for sector in row.sectors().into_iter().filter(|_| self.has_sectors) {
                            rect.sector x=(x(sector * SECTOR_WORDS)) width=(CELL * SECTOR_WORDS - 1) height=(CELL - 1) {}
                        }
                        @for (column, columns, lanes) in row.spans() {
                            rect x=(x(column)) width=(CELL * columns - 1) height=(CELL - 1) {}
                            text x=(x(column) + CELL * columns / 2) y="10" { (lanes) }
                        }
                    }
                }
            }
        }
    }
}

impl Row {
    fn sectors(&self) -> BTreeSet<u64> {
        self.cells.keys().map(|word| word / SECTOR_WORDS).collect()
    }

    fn has_partial_sector(&self) -> bool {
        self.cells.len() < self.sectors().len() * SECTOR_WORDS as usize
    }

    /// Neighbouring cells of the same lanes as one: the first column, how many, and the label.
    fn spans(&self) -> Vec<(u64, u64, String)> {
        let cells = Vec::from_iter(&self.cells);
        let spans = cells.chunk_by(|a, b| a.0 + 1 == *b.0 && a.1 == b.1).filter_map(|span| {
            let (&column, lanes) = span[0];
            Some((column, span.len() as u64, format!("{}{}", lanes.first()?, if lanes.len() > 1 { "+" } else { "" })))
        });
        spans.collect()
    }
}
