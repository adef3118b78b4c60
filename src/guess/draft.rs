//! One candidate launch, and the settings that spell it.

use crate::workload::{Dimensions, Element, LaunchSettings};

use super::choice::Choice;
use super::meaning::Meaning;
use super::shape::{Geometry, USUAL_THREADS};
use super::usage::{Data, Field, Pointee, Role, Table};

/// How much work a candidate asks for.
#[derive(Clone, Copy)]
pub struct Scale {
    pub blocks: u64,
    /// The value of counts, and the bound of integer data.
    pub small: u64,
}

/// From the most work to the least. The first is only for a guess that should outlast the fixed cost of a launch.
pub const SCALES: [Scale; 8] = [
    Scale { blocks: 4096, small: 16 },
    Scale { blocks: 256, small: 16 },
    Scale { blocks: 64, small: 16 },
    Scale { blocks: 64, small: 4 },
    Scale { blocks: 64, small: 2 },
    Scale { blocks: 16, small: 2 },
    Scale { blocks: 4, small: 1 },
    Scale { blocks: 1, small: 1 },
];

const SMALLEST_BUFFER_BYTES: u64 = 1 << 10;
const LARGEST_BUFFER_BYTES: u64 = 64 << 20;
/// A table may hold thousands of buffers, so each starts small.
const SMALLEST_MEMBER_BYTES: u64 = 64;
const MOST_BUFFERS: u64 = 1 << 13;
/// A pointer into a buffer stays aligned as the buffer is.
const MARGIN_ALIGN: u64 = 512;
const LARGEST_MARGIN_BYTES: u64 = 4 << 20;
/// As many texels as the usual grid has threads. A fetch beyond them reads the edge.
const TEXTURE_SIDE: u64 = 256;

/// The memory that a pointer leads to.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Room {
    /// From the pointer on.
    pub bytes: u64,
    /// Before the pointer, for a kernel that looks back, as a stencil does.
    pub margin: u64,
}

#[derive(Clone)]
pub struct Draft<'a> {
    pub given: &'a LaunchSettings,
    pub geometry: &'a Geometry,
    /// Empty where the arguments are given.
    pub fields: &'a [Field],
    /// Its place among the scales, or among the coverages where the arguments are given.
    pub step: usize,
    pub grid: Dimensions,
    pub block: Dimensions,
    pub small: u64,
    /// `None` where it is not guessed.
    pub shared: Option<u64>,
    /// For each field, as are the rooms.
    pub choices: Vec<Choice>,
    pub rooms: Vec<Room>,
}

impl Draft<'_> {
    pub fn threads(&self) -> u64 {
        self.grid.count().saturating_mul(self.block.count())
    }

    /// Starts each buffer with one access for every thread, and tables and what they lead to with little.
    pub fn size_buffers(&mut self) {
        let threads = self.threads();
        let bytes = |field: &Field| match field.pointee() {
            None => 0,
            Some(Pointee { table: Some(table), .. }) => table.record_bytes * table.least_records,
            Some(_) if field.parent.is_some() => SMALLEST_MEMBER_BYTES,
            Some(pointee) => {
                let bytes = threads.saturating_mul(pointee.access_bytes.into());
                bytes.clamp(SMALLEST_BUFFER_BYTES, 1 << 32).next_power_of_two()
            }
        };
        self.rooms = self.fields.iter().map(|field| Room { bytes: bytes(field), margin: 0 }).collect();
    }

    /// Makes a field's buffers hold these bytes, counted from its pointer, unless that is more than a guess should take.
    pub fn grow(&mut self, field: usize, start: i64, end: i64) -> bool {
        let old = self.rooms[field];
        let table = self.table(field);
        let largest = LARGEST_BUFFER_BYTES.max(self.threads().saturating_mul(64)) / self.copies(field);
        if start < 0 {
            let margin = start.unsigned_abs().max(MARGIN_ALIGN).max(4 * old.margin).min(1 << 62).next_power_of_two();
            let fits =
                table.is_none() && start.unsigned_abs() > old.margin && margin <= LARGEST_MARGIN_BYTES.min(largest);
            self.rooms[field].margin = if fits { margin } else { old.margin };
            return fits;
        }
        let needed = end.unsigned_abs();
        if needed <= old.bytes || needed > largest {
            return false;
        }
        self.rooms[field].bytes = match table {
            Some(&Table { record_bytes, .. }) => needed.div_ceil(record_bytes).next_power_of_two() * record_bytes,
            // Each growth costs a run, and room that is never touched costs nothing.
            None if self.copies(field) == 1 => needed.next_power_of_two().max((old.bytes * 4).min(largest)),
            None => needed.next_power_of_two(),
        };
        let pointers = || (0..self.fields.len()).filter(|&field| self.fields[field].pointee().is_some());
        let members = pointers().filter(|&field| self.fields[field].parent.is_some());
        let member_bytes = members.map(|field| self.copies(field).saturating_mul(self.rooms[field].bytes));
        let fits = pointers().map(|field| self.copies(field)).fold(0, u64::saturating_add) <= MOST_BUFFERS
            && member_bytes.max().unwrap_or(0) <= LARGEST_BUFFER_BYTES.max(self.threads().saturating_mul(64));
        if !fits {
            self.rooms[field] = old;
        }
        fits
    }

    /// The same with zeros for its floats, which take no time to make and seldom decide an address.
    pub fn hollow(&self) -> Self {
        let mut hollow = self.clone();
        for (field, choice) in self.fields.iter().zip(&mut hollow.choices) {
            if field.pointee().is_some_and(|pointee| pointee.element.is_float()) {
                *choice = Choice::Exactly(0);
            }
        }
        hollow
    }

    pub fn largest_buffer_bytes(&self) -> u64 {
        (0..self.fields.len())
            .map(|field| self.rooms[field].bytes.saturating_mul(self.copies(field)))
            .max()
            .unwrap_or(0)
    }

    /// The field whose pointer leads to the buffer of this name.
    pub fn field_of(&self, buffer: &str) -> Option<usize> {
        let mut places = buffer.strip_prefix("arg")?.split('_').map(|place| place.parse::<usize>().ok());
        let parameter = places.next()??;
        let own = |field: &Field| field.parameter == parameter && field.parent.is_none();
        let (first, count) = (self.fields.iter().position(own)?, self.fields.iter().filter(|field| own(field)).count());
        let outermost = if count == 1 { first } else { first + places.next()?? };
        places.try_fold(outermost, |field, place| {
            let members = &self.table(field)?.members;
            Some(members[place? % members.len()])
        })
    }

    pub fn settings(&self) -> LaunchSettings {
        let mut settings = self.given.clone();
        (settings.grid, settings.block, settings.shared) =
            (Some(self.grid), Some(self.block), self.shared.or(settings.shared));
        let outermost: Vec<usize> =
            (0..self.fields.len()).filter(|&field| self.fields[field].parent.is_none()).collect();
        let parameters = outermost.chunk_by(|&a, &b| self.fields[a].parameter == self.fields[b].parameter);
        settings.args.extend(parameters.map(|fields| match fields {
            &[only] => self.value(only),
            _ => format!("struct:{}", self.items(fields)),
        }));
        settings
    }

    fn table(&self, field: usize) -> Option<&Table> {
        self.fields[field].pointee()?.table.as_ref()
    }

    fn records(&self, field: usize) -> u64 {
        self.table(field).map_or(1, |table| self.rooms[field].bytes / table.record_bytes)
    }

    /// How often a field is there: once for each record of the tables that lead to it.
    fn copies(&self, field: usize) -> u64 {
        self.fields[field].parent.map_or(1, |parent| self.copies(parent).saturating_mul(self.records(parent)))
    }

    fn items(&self, fields: &[usize]) -> String {
        let item = |&field: &usize| match self.table(field) {
            Some(_) => format!("({})", self.value(field)),
            None => self.value(field),
        };
        fields.iter().map(item).collect::<Vec<_>>().join(",")
    }

    fn value(&self, field: usize) -> String {
        match (&self.fields[field].role, self.choices[field]) {
            (Role::Float(element), Choice::Real(value)) => format!("{element}:{value}"),
            (Role::Float(element), _) => format!("{element}:0.5"),
            (Role::Zero(element), _) => format!("{element}:0"),
            (&Role::Texture { element, dimensions, channels }, _) => {
                let shape = match (dimensions, channels) {
                    (1, 1) => abbreviated(TEXTURE_SIDE * TEXTURE_SIDE),
                    (1, _) => format!("1x{}x{channels}", abbreviated(TEXTURE_SIDE * TEXTURE_SIDE)),
                    (_, 1) => format!("{TEXTURE_SIDE}x{TEXTURE_SIDE}"),
                    _ => format!("{TEXTURE_SIDE}x{TEXTURE_SIDE}x{channels}"),
                };
                let range = if element.is_float() { String::new() } else { format!(":0:{}", self.small.max(2)) };
                format!("texture:random:{element}:{shape}{range}")
            }
            (Role::Integer(element, _), Choice::Usual) if element.bytes() == 1 => format!("{element}:1"),
            (&Role::Integer(element, meaning), choice) => {
                format!("{element}:{}", within(element, self.integer(meaning, choice)))
            }
            (Role::Pointer(Pointee { table: Some(Table { members, .. }), .. }), _) => match self.records(field) {
                1 => format!("table:{}", self.items(members)),
                count if members.len() == 1 && self.fields[members[0]].pointee().is_some() => {
                    format!("pointers:{}:{}", abbreviated(count), self.items(members))
                }
                count => format!("records:{}:{}", abbreviated(count), self.items(members)),
            },
            (Role::Pointer(pointee), choice) => match self.rooms[field] {
                Room { bytes, margin: 0 } => self.array(pointee, choice, bytes),
                Room { bytes, margin } => {
                    format!("({})+{}", self.array(pointee, choice, margin + bytes), abbreviated(margin))
                }
            },
        }
    }

    fn array(&self, &Pointee { element, data, .. }: &Pointee, choice: Choice, bytes: u64) -> String {
        let array = format!("{element}:{}", abbreviated(bytes / element.bytes() as u64));
        let below = |bound: u64| format!("random:{array}:0:{}", bound.max(2));
        match (choice, data) {
            (Choice::Exactly(0), _) | (Choice::Usual, Data::Zeros) => format!("zeros:{array}"),
            (Choice::Exactly(value), _) if element.is_float() => format!("fill:{array}:{value}"),
            (Choice::Exactly(value), _) => format!("fill:{array}:{}", within(element, value.into())),
            _ if element.is_float() => format!("random:{array}"),
            (Choice::Ramp, _) => format!("ramp:{array}"),
            (Choice::Below(bound), _) => below(bound),
            (Choice::Usual, Data::Offsets) => format!("offsets:{array}:1:{}", self.small.max(2)),
            // Smaller scales are tried when something overflows, which these may be the cause of.
            (Choice::Usual, Data::Indices) if self.small == SCALES[0].small => {
                below(self.threads().clamp(self.small, 1 << 24))
            }
            _ => below(self.small),
        }
    }

    fn extent(&self, axis: usize) -> u64 {
        u64::from(self.grid.0[axis]) * self.geometry.span(self.block, axis)
    }

    fn integer(&self, meaning: Meaning, choice: Choice) -> i128 {
        i128::from(match choice {
            Choice::Exactly(value) => return value.into(),
            Choice::Small => self.small,
            Choice::BlockThreads => self.block.count(),
            Choice::Blocks => self.grid.0[0].into(),
            Choice::Extent(times) => self.extent(0).saturating_mul(times),
            Choice::Threads => self.threads(),
            Choice::Usual | Choice::Real(_) | Choice::Below(_) | Choice::Ramp => self.usual_integer(meaning).max(1),
        })
    }

    fn usual_integer(&self, meaning: Meaning) -> u64 {
        match meaning {
            Meaning::GridBound(axis) => self.extent(axis),
            Meaning::Factor { axis, index, count } => {
                1 << ((self.extent(axis).min(1 << 62).next_power_of_two().ilog2() + index) / count)
            }
            Meaning::Pitch { .. } if self.geometry.rank() > 1 => self.extent(0),
            Meaning::Pitch { is_bound: true } | Meaning::BlockBound => {
                self.block.count().min(self.small * u64::from(USUAL_THREADS) / SCALES[0].small)
            }
            Meaning::Mask => self.threads().min(1 << 24).next_power_of_two() - 1,
            Meaning::Key => self.small / 2,
            Meaning::Pitch { is_bound: false } | Meaning::Count => self.small,
        }
    }
}

/// The nearest value that the type holds, or the one with the same bits.
fn within(element: Element, value: i128) -> i128 {
    let range = element.range();
    if value < 0 && range.start == 0 { value.rem_euclid(range.end) } else { value.clamp(range.start, range.end - 1) }
}

fn abbreviated(length: u64) -> String {
    match length.trailing_zeros() {
        20.. => format!("{}M", length >> 20),
        10.. => format!("{}K", length >> 10),
        _ => length.to_string(),
    }
}
