//! Gives each variable its address in its home.

use rustc_hash::FxHashMap;

use super::phases::Phases;
use crate::lower::layout::Segment;
use crate::lower::objects::{Object, Objects};
use crate::program::{Area, AreaSize};
use gpusim_ir::address_map::WINDOW_BYTES;
use gpusim_ir::machine::{Extent, ObjectId, Value};
use gpusim_ir::{FunctionId, Home, Space};

/// Pointers to a moved variable stay in its old space, above anything that is really there, so that comparing and
/// converting them gives what it did. Only its accesses change.
const MOVED_START: u64 = WINDOW_BYTES / 2;
const MOVED_ALIGN: u32 = 1024;
/// What moves into block memory starts at a multiple of a warp's words, so that it can coalesce.
const COALESCED_ALIGN: u32 = 128;

/// The least alignment of each space's own launch-sized area, whatever its declarations say.
const LAUNCH_AREAS: [(Space, AreaSize, u32); 3] =
    [(Space::Shared, AreaSize::Shared, 16), (Space::Block, AreaSize::Block, 256), (Space::Local, AreaSize::Local, 16)];

#[derive(Clone, Copy)]
pub enum Binding {
    /// It stays in its space, this far from where it was lowered.
    Shifted(Value),
    Moved {
        pointer: u32,
        to: Destination,
    },
}

#[derive(Clone, Copy)]
pub enum Destination {
    Registers,
    Whole {
        space: Space,
        start: Value,
    },
    /// Each thread has a record in this area, with the variable at `offset`. A warp's records are interleaved by words.
    Record {
        area: u8,
        offset: u32,
    },
}

#[derive(Default)]
pub struct Arrangement {
    pub shared: Segment,
    pub block: Segment,
    /// In each space they follow one another in this order.
    pub areas: Vec<Area>,
    /// The frames that have lost a variable.
    pub frames: FxHashMap<FunctionId, Segment>,
    /// By object.
    pub bindings: Vec<Binding>,
}

fn space_of(home: Home) -> Space {
    match home {
        Home::Shared => Space::Shared,
        Home::Block => Space::Block,
        Home::Local | Home::Register => Space::Local,
    }
}

struct Arranger<'a> {
    objects: &'a Objects,
    homes: &'a [Home],
    next_pointer: u64,
    done: Arrangement,
}

pub fn arrange(objects: &Objects, homes: &[Home], phases: &Phases) -> Arrangement {
    let bindings = vec![Binding::Shifted(Value::ZERO); homes.len()];
    let mut arranger =
        Arranger { objects, homes, next_pointer: MOVED_START, done: Arrangement { bindings, ..Default::default() } };
    let mut sized: Vec<_> = objects.iter().filter(|(_, object)| object.bytes.is_some()).map(|(id, _)| id).collect();
    sized.sort_by_key(|&id| (objects[id].frame.map(|(_, offset)| offset), objects[id].variables[0]));
    arranger.shared_variables(&sized);
    arranger.block_variables(&sized, phases);
    arranger.frames(&sized);
    let scratch = arranger.sized_at_launch(Space::Local);
    arranger.launch_areas();
    for home in [Home::Shared, Home::Block] {
        arranger.records(sized.iter().copied().chain(scratch), home);
    }
    arranger.done
}

impl Arranger<'_> {
    fn block_data_in(&self, ids: &[ObjectId], home: Home) -> Vec<ObjectId> {
        ids.iter().copied().filter(|id| self.homes[id.0] == home && self.objects[*id].space != Space::Local).collect()
    }

    fn sized_at_launch(&self, space: Space) -> Option<ObjectId> {
        self.objects.iter().find(|(_, object)| object.bytes.is_none() && object.space == space).map(|(id, _)| id)
    }

    fn is_moved(&self, id: ObjectId) -> bool {
        self.homes[id.0] != self.objects[id].declared_home()
    }

    fn bind_moved(&mut self, id: ObjectId, to: Destination) {
        let object = &self.objects[id];
        // A kernel may align a pointer by hand, so its low bits are those of the real address.
        let skew = match to {
            Destination::Whole { start: Value::Constant(start), .. } => (start % MOVED_ALIGN).into(),
            _ => object.skew,
        };
        let pointer = self.next_pointer.next_multiple_of(object.align.max(MOVED_ALIGN).into()) + skew;
        // Each of the three that are sized at launch gets a quarter of the room.
        self.next_pointer = pointer + object.bytes.unwrap_or(WINDOW_BYTES / 8);
        self.done.bindings[id.0] = Binding::Moved { pointer: pointer as u32, to };
    }

    fn bind_whole(&mut self, id: ObjectId, start: Value) {
        if self.is_moved(id) {
            self.bind_moved(id, Destination::Whole { space: space_of(self.homes[id.0]), start });
        } else {
            self.done.bindings[id.0] = Binding::Shifted(start);
        }
    }

    /// None are overlaid, as ptxas overlays none.
    fn shared_variables(&mut self, sized: &[ObjectId]) {
        for id in self.block_data_in(sized, Home::Shared) {
            let start = append(&mut self.done.shared, &self.objects[id]);
            self.bind_whole(id, Value::Constant(start as u32));
        }
    }

    fn block_variables(&mut self, sized: &[ObjectId], phases: &Phases) {
        let mut variables = self.block_data_in(sized, Home::Block);
        variables.sort_by_key(|id| std::cmp::Reverse(phases.spans[id.0].clone().count()));
        let mut ends = vec![0; phases.count];
        for id in variables {
            let (object, ends) = (&self.objects[id], &mut ends[phases.spans[id.0].clone()]);
            let (bytes, lowest) = (object.bytes.unwrap_or(0), ends.iter().copied().max().unwrap_or(0));
            let align = if self.is_moved(id) && bytes >= COALESCED_ALIGN.into() {
                object.align.max(COALESCED_ALIGN)
            } else {
                object.align
            };
            let start = self.done.block.place_from(lowest, &object.name, bytes, (align, 0));
            ends.fill(start + bytes);
            self.bind_whole(id, Value::Constant(start as u32));
        }
    }

    fn frames(&mut self, sized: &[ObjectId]) {
        let objects = self.objects;
        let in_frames = || sized.iter().filter_map(|&id| Some((id, objects[id].frame?)));
        for (id, (function, _)) in in_frames() {
            if self.is_moved(id) {
                self.done.frames.entry(function).or_default();
            }
            if self.homes[id.0] == Home::Register {
                self.bind_moved(id, Destination::Registers);
            }
        }
        for (id, (function, lowered)) in in_frames().filter(|(id, _)| self.homes[id.0] == Home::Local) {
            if let Some(frame) = self.done.frames.get_mut(&function) {
                let shift = append(frame, &objects[id]).wrapping_sub(lowered);
                self.done.bindings[id.0] = Binding::Shifted(Value::Constant(shift as u32));
            }
        }
    }

    /// A launch may ask for an area that the kernel never names.
    fn launch_areas(&mut self) {
        let mut areas = LAUNCH_AREAS.map(|(space, size, align)| (self.sized_at_launch(space), space, size, align));
        // Those that stay come first, so that their addresses are constants.
        areas.sort_by_key(|&(id, ..)| id.is_some_and(|id| self.is_moved(id)));
        for (id, space, size, align) in areas {
            let Some(id) = id else {
                self.done.areas.push(Area {
                    name: None,
                    space,
                    size,
                    align: if space == Space::Block { align } else { 1 },
                });
                continue;
            };
            let (object, home) = (&self.objects[id], self.homes[id.0]);
            if space == Space::Local && self.is_moved(id) {
                continue;
            }
            let align = object.align.max(if home == Home::Block { align.max(COALESCED_ALIGN) } else { align });
            let is_moved = self.is_moved(id);
            let start = match space {
                Space::Shared if !is_moved => end_aligned(&mut self.done.shared, align),
                Space::Block if !is_moved => end_aligned(&mut self.done.block, align),
                _ => Value::Extent(Extent::AreaStart(self.done.areas.len() as u8)),
            };
            self.done.areas.push(Area { name: Some(object.name.clone()), space: space_of(home), size, align });
            self.bind_whole(id, start);
        }
    }

    /// What is sized at launch comes last in `ids`.
    fn records(&mut self, ids: impl Iterator<Item = ObjectId>, home: Home) {
        let members: Vec<_> =
            ids.filter(|&id| self.objects[id].space == Space::Local && self.homes[id.0] == home).collect();
        let Some(&last) = members.last() else { return };
        let (area, mut fixed_bytes) = (self.done.areas.len() as u8, 0);
        for &id in &members {
            let offset = fixed_bytes + self.objects[id].skew % 4;
            self.bind_moved(id, Destination::Record { area, offset: offset as u32 });
            fixed_bytes = (offset + self.objects[id].bytes.unwrap_or(0)).next_multiple_of(4);
        }
        let names: Vec<_> = members.iter().map(|&id| self.objects[id].name.as_str()).collect();
        let size = AreaSize::Records { fixed_bytes, has_scratch: self.objects[last].bytes.is_none() };
        self.done.areas.push(Area {
            name: Some(names.join(", ")),
            space: space_of(home),
            size,
            align: COALESCED_ALIGN,
        });
    }
}

fn append(segment: &mut Segment, object: &Object) -> u64 {
    segment.place_from(segment.bytes, &object.name, object.bytes.unwrap_or(0), (object.align, object.skew))
}

fn end_aligned(segment: &mut Segment, align: u32) -> Value {
    segment.bytes = segment.bytes.next_multiple_of(align.into());
    Value::Constant(segment.bytes as u32)
}
