//! Layouts that end a shared array's bank conflicts. Each is tried on the addresses of all its accesses.

use crate::report::views::Shape;
use crate::report::{AccessKind, AccessProfile};
use gpusim_arch::rules::{SharedAccess, bank_passes};

use super::case::Case;
use super::shared_array::SharedArray;

/// No more is needed to reach every bank.
const LARGEST_SHIFT_BYTES: u64 = 128;
/// A swizzle may go by rows this many bits apart.
const MOST_ROW_BITS: u32 = 10;
/// The share of the conflicts that a layout must end. One request of a scattered access may gain by chance.
const WORTH_DOING: f64 = 0.3;
const WORTH_DOING_IF_SCATTERED: f64 = 0.9;
/// Padding may cost this share of an SM's blocks before a swizzle is preferred.
const SLIGHT_LOSS: f64 = 0.1;

#[derive(Clone, Copy)]
enum RowLayout {
    Padded {
        bytes: u64,
    },
    /// The offset within a row is xored with `row / every % period * bytes`.
    Swizzled {
        every: u64,
        period: u64,
        bytes: u64,
    },
}

struct Rows<'a> {
    case: &'a Case<'a>,
    array: &'a SharedArray<'a>,
    bytes: u64,
}

/// How to pad or swizzle the array, if either helps. `worst` is its most wasteful access.
pub fn remedy(case: &Case, array: &SharedArray, worst: &AccessProfile) -> Option<String> {
    let lane_stride = match worst.example.shape {
        Shape::Strided(stride) => Some(stride.unsigned_abs()),
        Shape::Rows { stride, row_stride, .. } => Some(stride.unsigned_abs().max(row_stride.unsigned_abs())),
        _ => None,
    };
    let rows = Rows { case, array, bytes: array.row_bytes(lane_stride)? };
    let before = rows.conflicts(RowLayout::Padded { bytes: 0 });
    let scored = |layout| (rows.conflicts(layout), layout);
    let padded = rows.paddings().map(scored).min_by_key(|&(conflicts, _)| conflicts);
    let swizzled = rows.swizzles().map(scored).min_by_key(|&(conflicts, _)| conflicts);
    // Padding is the simpler change.
    let (left, layout) =
        padded.into_iter().chain(swizzled).min_by_key(|&(left, layout)| (left, rows.costs_blocks(layout)))?;

    let ended = |left: u64| 1.0 - left as f64 / before as f64;
    let least = if lane_stride.is_some() { WORTH_DOING } else { WORTH_DOING_IF_SCATTERED };
    let mut text = (before > 0 && ended(left) >= least).then(|| rows.describe(layout))?;
    if left > 0 {
        text += &format!(" That ends {:.0}% of its conflicts, and the saving is for all of them.", 100.0 * ended(left));
    }
    if let Some((more, RowLayout::Padded { bytes })) =
        padded.filter(|&(more, _)| matches!(layout, RowLayout::Swizzled { .. }) && ended(more) >= least)
    {
        let (from, to) = (rows.size(rows.bytes), rows.size(rows.bytes + bytes));
        let percent = 100.0 * ended(more);
        let cost = if rows.costs_blocks(RowLayout::Padded { bytes }) { ", but fewer blocks would fit" } else { "" };
        text +=
            &format!(" Padding the rows from {from} to {to} instead would end {percent:.0}% of the conflicts{cost}.");
    }
    Some(text)
}

impl Rows<'_> {
    /// Those that keep every access and element aligned, and with which the kernel still compiles and launches.
    fn paddings(&self) -> impl Iterator<Item = RowLayout> {
        let element = self.array.element_bytes().unwrap_or(1);
        let sizes = (1..=LARGEST_SHIFT_BYTES).map(move |elements| elements * element);
        let sizes = sizes.filter(|bytes| bytes.is_multiple_of(self.array.usage.widest_bytes));
        let shared = &self.case.chip.shared;
        let fits = move |&bytes: &u64| {
            let (more, is_static) = (self.added_bytes(bytes), self.array.bytes.is_some());
            let most_static = shared.max_static_bytes.filter(|_| is_static).map_or(u64::MAX, u64::from);
            self.case.profile.views.shared_bytes + more <= shared.max_per_block_bytes.into()
                && self.case.variables.static_shared_bytes + more <= most_static
        };
        sizes
            .take_while(move |&bytes| bytes <= LARGEST_SHIFT_BYTES.max(element))
            .filter(fits)
            .map(|bytes| RowLayout::Padded { bytes })
    }

    /// Those that move whole accesses, and keep each within its row. The simplest come first.
    fn swizzles(&self) -> impl Iterator<Item = RowLayout> {
        let least = self.array.usage.widest_bytes.max(self.unit().unwrap_or(1));
        let is_possible = least.is_power_of_two() && !self.array.usage.needs_plain_rows;
        let span = if is_possible { (1 << self.bytes.trailing_zeros()).min(LARGEST_SHIFT_BYTES) } else { 0 };
        let doubling = |first: u64| std::iter::successors(Some(first), |size| Some(2 * size));
        doubling(2).take_while(move |period| period * least <= span).flat_map(move |period| {
            doubling(least).take_while(move |bytes| period * bytes <= span).flat_map(move |bytes| {
                (0..=MOST_ROW_BITS).map(move |bits| RowLayout::Swizzled { every: 1 << bits, period, bytes })
            })
        })
    }

    fn added_bytes(&self, padding: u64) -> u64 {
        self.array.bytes.unwrap_or(self.case.launch.shape.dynamic_shared_bytes).div_ceil(self.bytes) * padding
    }

    fn costs_blocks(&self, layout: RowLayout) -> bool {
        let RowLayout::Padded { bytes } = layout else { return false };
        let shared_bytes = self.case.profile.views.shared_bytes + self.added_bytes(bytes);
        let (before, after) = (self.case.report.occupancy.blocks_per_sm, self.case.blocks_per_sm_with(shared_bytes));
        f64::from(after) < (1.0 - SLIGHT_LOSS) * f64::from(before)
    }

    /// The passes beyond the ideal ones, if every request were like its instruction's example.
    fn conflicts(&self, layout: RowLayout) -> u64 {
        let shared = &self.case.chip.shared;
        let of_access = |access: &&AccessProfile| {
            let example = &access.example;
            // Accesses that were merged come apart again if they must.
            let width = example.width.min(self.array.usage.widest_bytes as u32);
            let lanes = (0..32).filter(|&lane| example.addresses[lane].is_some()).fold(0, |all, lane| all | 1 << lane);
            let addresses = example.addresses.map(|address| address.map_or(0, |old| self.moved(old, layout) as u32));
            let kind = match access.kind {
                AccessKind::Store => SharedAccess::Store,
                AccessKind::Atomic => SharedAccess::Atomic,
                _ => SharedAccess::Load,
            };
            let passes = bank_passes(shared.bank_rule, shared.banks, &addresses, lanes, width, kind);
            access.cost.traffic.requests * u64::from(passes.taken - passes.ideal)
        };
        self.array.accesses.iter().map(of_access).sum()
    }

    fn moved(&self, address: u64, layout: RowLayout) -> u64 {
        let Some(offset) = address.checked_sub(self.array.start) else { return address };
        let (row, column) = (offset / self.bytes, offset % self.bytes);
        match layout {
            RowLayout::Padded { bytes } => address + row * bytes,
            RowLayout::Swizzled { every, period, bytes } => {
                address - column + (column ^ (row / every % period * bytes))
            }
        }
    }

    /// The bytes of an element, where sizes can be given in elements.
    fn unit(&self) -> Option<u64> {
        let usage = &self.array.usage;
        self.array.element_bytes().or(((usage.narrowest_bytes, usage.widest_bytes) == (4, 4)).then_some(4))
    }

    fn size(&self, bytes: u64) -> String {
        self.unit().map_or_else(|| format!("{bytes} B"), |unit| (bytes / unit).to_string())
    }

    fn describe(&self, layout: RowLayout) -> String {
        let SharedArray { name, dimensions, usage, .. } = self.array;
        let (unit, row) = (self.unit().unwrap_or(1), self.size(self.bytes));
        let (columns, rank) = (self.bytes / unit, dimensions.as_ref().map(Vec::len));
        let item = if self.unit().is_some() { "element" } else { "byte" };
        let mut text = match layout {
            RowLayout::Padded { bytes } => {
                let padding = match (self.unit(), bytes / unit) {
                    (None, _) => self.size(bytes),
                    (_, 1) => "one element".into(),
                    (_, elements) => format!("{elements} elements"),
                };
                let padded = self.size(self.bytes + bytes);
                let mut text = format!(
                    "Pad each row of `{name}` by {padding}, from {row} to {padded}, so that a column crosses all the banks."
                );
                if rank.is_none_or(|rank| rank == 1) {
                    let by = if bytes == unit { String::new() } else { format!(" * {}", bytes / unit) };
                    text += &format!(" In a flat array, {item} i moves to i + i / {columns}{by}.");
                }
                if self.array.bytes.is_none() {
                    text += &format!(" Launch it with {} B more of shared memory.", self.added_bytes(bytes));
                }
                if usage.needs_plain_rows {
                    text += " Give wmma the new row length too.";
                }
                text
            }
            RowLayout::Swizzled { every, period, bytes } => {
                let every = if every > 1 { format!(" / {every}") } else { String::new() };
                let times = if bytes > unit { format!(" * {}", bytes / unit) } else { String::new() };
                let row_is = match dimensions.as_deref() {
                    Some([_, _]) => String::new(),
                    Some([_, rows, _]) => format!(" The row of {name}[i][j] is i * {rows} + j."),
                    Some([_, _, _, ..]) => " Count the rows through the whole array.".into(),
                    _ => format!(" In a flat array, {item} i is in row i / {columns} and column i % {columns}."),
                };
                format!(
                    "Swizzle `{name}`, whose rows have {columns} {item}s: in every access, replace the column with \
                     `column ^ (row{every} % {period}{times})`.{row_is}"
                )
            }
        };
        if usage.widest_bytes > unit.max(4) {
            text += &format!(" Its {}-byte accesses stay aligned.", usage.widest_bytes);
        }
        text
    }
}
