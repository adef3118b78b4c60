//! One candidate launch, and the flags that spell it.

use gpusim::plan::{Dimensions, LaunchFlags};

use super::shape::{Geometry, USUAL_THREADS};
use super::usage::{Data, Field, Meaning, Role};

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

#[derive(Clone)]
pub struct Draft<'a> {
    pub given: &'a LaunchFlags,
    pub geometry: &'a Geometry,
    /// Empty where the arguments are given.
    pub fields: &'a [Field],
    pub grid: Dimensions,
    pub block: Dimensions,
    pub small: u64,
    /// `None` where it is not guessed.
    pub shared: Option<u64>,
    /// The size of each pointer's buffer, in order.
    pub buffer_bytes: Vec<u64>,
}

impl Draft<'_> {
    pub fn threads(&self) -> u64 {
        self.grid.count().saturating_mul(self.block.count())
    }

    /// Starts each buffer with one access for every thread.
    pub fn size_buffers(&mut self) {
        let threads = self.threads();
        let bytes = |access_bytes: u32| {
            threads.saturating_mul(access_bytes.into()).clamp(SMALLEST_BUFFER_BYTES, 1 << 32).next_power_of_two()
        };
        self.buffer_bytes = super::pointees(self.fields).map(|pointee| bytes(pointee.access_bytes)).collect();
    }

    /// Makes a buffer hold at least `needed` bytes, unless that is more than a guess should take.
    pub fn grow(&mut self, buffer: usize, needed: u64) -> bool {
        let largest = LARGEST_BUFFER_BYTES.max(self.threads().saturating_mul(64));
        let bytes = &mut self.buffer_bytes[buffer];
        if needed <= *bytes || needed > largest {
            return false;
        }
        // Each growth costs a run, and room that is never touched costs nothing.
        *bytes = needed.next_power_of_two().max((*bytes * 4).min(largest));
        true
    }

    pub fn flags(&self) -> LaunchFlags {
        let mut flags = self.given.clone();
        (flags.grid, flags.block, flags.shared) = (Some(self.grid), Some(self.block), self.shared.or(flags.shared));
        let mut sizes = self.buffer_bytes.iter().copied();
        flags.args.extend(self.fields.chunk_by(|a, b| a.parameter == b.parameter).map(|fields| {
            let values: Vec<String> = fields.iter().map(|field| self.value(&field.role, &mut sizes)).collect();
            if values.len() == 1 { values.concat() } else { format!("struct:{}", values.join(",")) }
        }));
        flags
    }

    fn value(&self, role: &Role, sizes: &mut impl Iterator<Item = u64>) -> String {
        match role {
            Role::Float(element) => format!("{element}:0.5"),
            Role::Unread(element) => format!("{element}:0"),
            Role::Integer(element, _) if element.bytes() == 1 => format!("{element}:1"),
            Role::Integer(element, meaning) => {
                format!("{element}:{}", i128::from(self.integer(*meaning).max(1)).min(element.range().end - 1))
            }
            Role::Pointer(pointee) => {
                let element = pointee.element;
                let array = format!("{element}:{}", abbreviated(sizes.next().unwrap_or(0) / element.bytes() as u64));
                match pointee.data {
                    Data::Zeros => format!("zeros:{array}"),
                    _ if element.is_float() => format!("random:{array}"),
                    Data::Values => format!("random:{array}:0:{}", self.small.max(2)),
                    Data::Indices => {
                        // Smaller scales are tried when something overflows, which these may be the cause of.
                        let bound = if self.small == SCALES[0].small { self.threads().min(1 << 24) } else { 0 };
                        format!("random:{array}:0:{}", bound.max(self.small).max(2))
                    }
                }
            }
        }
    }

    fn integer(&self, meaning: Meaning) -> u64 {
        let extent = |axis: usize| u64::from(self.grid.0[axis]) * self.geometry.span(self.block, axis);
        match meaning {
            Meaning::GridBound(axis) => extent(axis),
            Meaning::Pitch { .. } if self.geometry.rank() > 1 => extent(0),
            Meaning::Pitch { is_bound: true } | Meaning::BlockBound => {
                self.block.count().min(self.small * u64::from(USUAL_THREADS) / SCALES[0].small)
            }
            Meaning::Mask => self.threads().min(1 << 24).next_power_of_two() - 1,
            Meaning::Key => self.small / 2,
            Meaning::Pitch { is_bound: false } | Meaning::Count => self.small,
        }
    }
}

fn abbreviated(length: u64) -> String {
    match length.trailing_zeros() {
        20.. => format!("{}M", length >> 20),
        10.. => format!("{}K", length >> 10),
        _ => length.to_string(),
    }
}
