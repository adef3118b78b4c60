//! Accesses that leave the buffer or variable that their pointer came from, and land in another.
//!
//! Each lane of each register has a tag that says what it points into. Tags start at parameters, at pointers loaded
//! from memory, and where the compiler has noted a variable, and they follow copies, selects, offsets, spills and calls.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Checks;
use crate::exec::arguments::{number_in, shared_argument};
use crate::exec::decoder::place_of;
use crate::exec::explain::{describe_access, relative_to};
use crate::exec::kernel::SlotCopy;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use crate::exec::registers::DecodedOperand;
use crate::exec::state::Core;
use crate::exec::step::Issued;
use crate::exec::storage::Storage;
use crate::fault::{Fault, FaultKind};
use gpusim_ir::Region;
use gpusim_ir::Space;
use gpusim_ir::address_map::{GLOBAL_START, PARAM_WINDOW, space_of};
use gpusim_ir::machine::provenance::{Bounds, Derivation, Pointee};
use gpusim_ir::machine::{Operation, Value};

/// One more than a place in [`Targets`], or else one of the two below.
type Tag = u32;
/// Not known to come from any pointer.
const NUMBER: Tag = 0;
/// It points into nothing for sure, and nor does any pointer that it is added to.
const LOST: Tag = Tag::MAX;

fn sum(a: Tag, b: Tag) -> Tag {
    if a == NUMBER || b == NUMBER { a | b } else { LOST }
}

fn scrambled(tag: Tag) -> Tag {
    if tag == NUMBER { NUMBER } else { LOST }
}

/// The buffers and variables that tags stand for.
#[derive(Default)]
pub struct Targets {
    regions: Vec<(Space, Region)>,
    tags: FxHashMap<(Space, Range<u64>), Tag>,
}

impl Targets {
    fn tag(&mut self, space: Space, name: &str, range: Range<u64>) -> Tag {
        *self.tags.entry((space, range.clone())).or_insert_with(|| {
            self.regions.push((space, Region::new(name, range.start, range.end - range.start)));
            self.regions.len() as Tag
        })
    }

    /// Of a value that may be the address of something in device memory.
    fn of_address(&mut self, address: u64, storage: &Storage) -> Tag {
        storage.find(address, 0).map_or(NUMBER, |(_, allocation)| {
            let Region { name, address, bytes, .. } = &allocation.region;
            self.tag(space_of(*address), name, *address..address + bytes)
        })
    }

    fn region(&self, tag: Tag, space: Space) -> Option<&Region> {
        let (own_space, region) = self.regions.get((tag as usize).checked_sub(1)?)?;
        (*own_space == space).then_some(region)
    }
}

/// One warp's.
#[derive(Clone)]
pub struct Tags {
    registers: Vec<Row>,
    /// By word of local memory, spill slots included.
    local: FxHashMap<u32, Row>,
    /// Those of the running instruction's addresses, which its results may overwrite.
    addresses: [Row; 2],
}

impl Tags {
    pub fn new(rows: usize) -> Self {
        Tags { registers: vec![Row::default(); rows], local: FxHashMap::default(), addresses: Default::default() }
    }
}

impl Core {
    /// Tags the results of an instruction that is about to run.
    #[cold]
    pub(in crate::exec) fn follow_pointers(&mut self, issued: Issued) {
        let Some(mut checks) = self.checks.take() else { return };
        let (warp, decoded, instr) = (&self.warps[issued.warp], issued.decoded, &self.emitted(issued).instr);
        let (tags, targets) = (&mut checks.blocks[warp.block].tags[warp.rank], &mut checks.targets);
        let noted = [0, 1].map(|place| self.noted_tag(issued, &instr.provenance.as_ref()?.pointees[place], targets));
        let zip = |a: Row, b: Row, rule: fn(Tag, Tag) -> Tag| each_lane(|lane| rule(a[lane], b[lane]));
        let held =
            |place: DecodedOperand| place.register_number().map_or([NUMBER; WARP_SIZE], |row| tags.registers[row]);
        let mut operand = |word: usize| {
            let unmodified = match instr.operands.get(word) {
                Some(&Value::Parameter(word)) => [parameter_tag(issued, word, targets); WARP_SIZE],
                Some(&Value::Reg(reg)) => held(place_of(reg)),
                _ => held(decoded.operands[word]),
            };
            let modifiers = instr.modifiers.iter().filter(|&&(at, _)| usize::from(at) == word);
            modifiers.fold(unmodified, |tags, (_, modifier)| match modifier.registers().first() {
                Some(&added) => zip(tags, held(place_of(added)), sum),
                None => tags.map(scrambled),
            })
        };
        let mut noted_or = |place: usize, word| noted[place].map_or_else(|| operand(word), |tag| [tag; WARP_SIZE]);
        let spill_word = |word| warp.flow.current.frame / 4 + word;
        let first = match (decoded.slot, instr.derivation(), noted) {
            _ if decoded.op.has_address() => {
                let source = if matches!(decoded.op, Operation::AsyncCopy(_)) { 2 } else { 0 };
                tags.addresses = [noted_or(0, 0), noted_or(1, source)];
                [NUMBER; WARP_SIZE]
            }
            (Some(SlotCopy::Reload(word)), ..) => tags.local.get(&spill_word(word)).copied().unwrap_or_default(),
            (_, Derivation::Select, _) => {
                let (a, b, takes_first) = (noted_or(0, 0), noted_or(1, 1), self.operand(issued, 2));
                each_lane(|lane| if takes_first[lane] & 1 != 0 { a[lane] } else { b[lane] })
            }
            // A select that was folded no longer shows which of its values it kept.
            (_, _, [a, b]) if a != b => [LOST; WARP_SIZE],
            (_, _, [Some(tag), _]) => [tag; WARP_SIZE],
            (_, Derivation::Unrelated, _) => [NUMBER; WARP_SIZE],
            (_, Derivation::Copy, _) => operand(0),
            (_, Derivation::Sum(right), _) => zip(operand(0), operand(right), sum),
            (_, Derivation::SumOfThree, _) => zip(zip(operand(0), operand(1), sum), operand(2), sum),
            (_, Derivation::ScaledSum(addend), _) => {
                zip(zip(operand(0), operand(addend / 2), sum).map(scrambled), operand(addend), sum)
            }
            (_, Derivation::Difference(right), _) => {
                zip(operand(0), operand(right), |a, b| if a == b && a != LOST { NUMBER } else { sum(a, scrambled(b)) })
            }
            (_, Derivation::Opaque, _) => {
                (0..decoded.operands.len()).map(operand).fold([NUMBER; WARP_SIZE], |a, b| zip(a, b, sum)).map(scrambled)
            }
        };
        if let Some(SlotCopy::Spill(word)) = decoded.slot {
            issued.lanes.copy(tags.local.entry(spill_word(word)).or_default(), &first);
        } else {
            for (place, result) in decoded.results.iter().enumerate() {
                if let Some(row) = result.register_number() {
                    issued.lanes.copy(&mut tags.registers[row], if place == 0 { &first } else { &[NUMBER; WARP_SIZE] });
                }
            }
        }
        self.checks = Some(checks);
    }

    fn noted_tag(&self, issued: Issued, pointee: &Pointee, targets: &mut Targets) -> Option<Tag> {
        let referent = match pointee {
            Pointee::Variable(referent) => referent,
            Pointee::Open => return None,
            Pointee::Lost => return Some(LOST),
        };
        let frame = u64::from(self.warps[issued.warp].flow.current.frame);
        let range = match &referent.bounds {
            Bounds::Fixed(range) => range.clone(),
            Bounds::InFrame(range) => frame + range.start..frame + range.end,
            &Bounds::Area(area) => issued.context.kernel.resources.areas[area].clone(),
        };
        Some(targets.tag(referent.space, &referent.name, range))
    }

    /// Pointers keep their tags in local memory, through which unoptimised code passes them all.
    pub(super) fn follow_through_local_memory(&self, checks: &mut Checks, issued: Issued) {
        let (Operation::Load(access) | Operation::Store(access)) = issued.decoded.op else { return };
        let (warp, writes) = (&self.warps[issued.warp], matches!(issued.decoded.op, Operation::Store(_)));
        let Tags { registers, local, .. } = &mut checks.blocks[warp.block].tags[warp.rank];
        let values = if writes { &issued.decoded.operands[2..] } else { &issued.decoded.results[..] };
        for lane in self.lane_access.local.iter() {
            for (word, value) in
                (self.lane_access.offsets[lane] / 4..).zip(values).take(access.bytes().div_ceil(4) as usize)
            {
                let held =
                    value.register_number().filter(|_| access.ty.bytes() >= 4).map(|row| &mut registers[row][lane]);
                match (writes, held, local.get_mut(&word)) {
                    (true, held, Some(stored)) => stored[lane] = held.map_or(NUMBER, |tag| *tag),
                    (true, Some(&mut tag), None) if tag != NUMBER => local.entry(word).or_default()[lane] = tag,
                    (false, Some(held), Some(stored)) => *held = stored[lane],
                    _ => {}
                }
            }
        }
    }

    /// A load has just run. Where nothing else is known, a 64-bit value that lies in a buffer points into it.
    pub(super) fn tag_loaded_pointers(&self, checks: &mut Checks, issued: Issued) {
        let Operation::Load(access) = issued.decoded.op else { return };
        if access.ty.bits() != 64 || access.ty.is_float() || self.lane_access.is_ordered {
            return;
        }
        let warp = &self.warps[issued.warp];
        let tags = &mut checks.blocks[warp.block].tags[warp.rank];
        for &words in issued.decoded.results.as_chunks::<2>().0 {
            let [low, high] = words.map(|place| warp.registers.row(&issued.context.kernel.constants, place));
            let Some(row) = words[0].register_number() else { continue };
            for lane in issued.lanes.iter() {
                let address = u64::from(high[lane]) << 32 | u64::from(low[lane]);
                if address >= GLOBAL_START && tags.registers[row][lane] == NUMBER {
                    tags.registers[row][lane] = checks.targets.of_address(address, issued.context.storage);
                }
            }
        }
    }

    /// What a lane's pointer came from, if the run is checked and that is in this space. `word` is the address's place
    /// among the running instruction's operands.
    pub(in crate::exec) fn meant(&self, issued: Issued, word: usize, lane: usize, space: Space) -> Option<Region> {
        let (checks, warp) =
            (self.checks.as_ref().filter(|_| issued.decoded.op.has_address())?, &self.warps[issued.warp]);
        let tag = checks.blocks[warp.block].tags[warp.rank].addresses[word / 2][lane];
        checks.targets.region(tag, space).cloned()
    }

    /// The first lane of the access that has just run to have left what its pointer came from.
    pub(super) fn find_overrun(&self, checks: &Checks, issued: Issued) -> Option<Overrun> {
        let (warp, lane_access) = (&self.warps[issued.warp], &self.lane_access);
        let [first, second] = &checks.blocks[warp.block].tags[warp.rank].addresses;
        // Of an access that others were merged into, only a part need lie inside.
        let provenance = self.emitted(issued).instr.provenance.as_ref();
        let is_whole = provenance.is_some_and(|provenance| provenance.bytes >= lane_access.width);
        let stray = |lane: usize, tag: Tag, (space, address): (Space, u64)| {
            let meant = checks.targets.region(tag, space)?;
            let (end, meant_end) = (address + u64::from(lane_access.width), meant.address + meant.bytes);
            let is_inside = match is_whole {
                true => address >= meant.address && end <= meant_end,
                false => end > meant.address && address < meant_end,
            };
            (!is_inside).then(|| Overrun { lane, space, address, meant: meant.clone() })
        };
        let in_device = |lane: usize| match (space_of(lane_access.addresses[lane]), lane_access.addresses[lane]) {
            (Space::Param, address) => (Space::Param, address - PARAM_WINDOW),
            place => place,
        };
        let in_block = |lane: usize| issued.context.kernel.place_in_block(lane_access.offsets[lane].into());
        let in_frames = |lane: usize| (Space::Local, lane_access.offsets[lane].into());
        let search = |lanes: Lanes, tags: &Row, place: &dyn Fn(usize) -> (Space, u64)| {
            lanes.iter().find_map(|lane| stray(lane, tags[lane], place(lane)))
        };
        search(lane_access.global | lane_access.constant, second, &in_device)
            .or_else(|| search(lane_access.shared, first, &in_block))
            .or_else(|| search(lane_access.local, first, &in_frames))
    }

    pub(super) fn explain_overrun(&self, issued: Issued, overrun: Overrun) -> Box<Fault> {
        let (Overrun { lane, space, address, meant }, bytes) = (overrun, self.lane_access.width);
        let writes = match issued.decoded.op {
            Operation::AsyncCopy(_) => space == Space::Shared,
            op => !matches!(op, Operation::Load(_) | Operation::MatrixLoad(_)),
        };
        let holds = |region: &Region, address| (region.address..region.address + region.bytes).contains(&address);
        let is_hit = |other: &Region| holds(other, address) && !holds(other, meant.address);
        let hit = self.nearest(issued, space, address).filter(is_hit);
        let message = format!(
            "out-of-bounds {}: {}, which its pointer came from{}",
            describe_access(issued, space, address, bytes, writes),
            relative_to(issued.context.kernel, &meant, address, bytes),
            hit.map(|other| format!("\n  it lands {}", relative_to(issued.context.kernel, &other, address, bytes)))
                .unwrap_or_default()
        );
        self.fault(issued, lane, FaultKind::OutOfBounds { space, address, bytes, nearest: Some(meant) }, message)
    }
}

pub struct Overrun {
    lane: usize,
    space: Space,
    address: u64,
    meant: Region,
}

/// A parameter, or a field of one, points into whatever holds its value.
fn parameter_tag(issued: Issued, word: u32, targets: &mut Targets) -> Tag {
    let (kernel, at) = (issued.context.kernel, 4 * u64::from(word));
    let index = kernel.program.parameters.partition_point(|parameter| parameter.address <= at).saturating_sub(1);
    let Some(parameter) = kernel.program.parameters.get(index) else { return NUMBER };
    let bytes = if parameter.bytes == 4 { 4 } else { 8 };
    let is_inside = at % bytes == 0 && at + bytes <= parameter.address + parameter.bytes;
    let Some(value) = kernel.parameters.get(at as usize..(at + bytes) as usize).filter(|_| is_inside) else {
        return NUMBER;
    };
    match shared_argument(kernel, index) {
        Some(range) => targets.tag(Space::Shared, &parameter.name, range),
        None => targets.of_address(number_in(value), issued.context.storage),
    }
}
