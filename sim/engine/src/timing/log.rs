//! What a warp did while it ran ahead of its time, for the SM to go through as it issues those instructions.
//!
//! It is a run of words, kept short because the host must hold one for every resident warp. Each event starts with a
//! header: how many instructions it comes after the event before, above its tag. An instruction that only computes and falls through leaves none.

use std::ops::Range;

use super::bank_use::{BankUse, BankUses};
use crate::exec::{
    AccessAddresses, Capture, DecodedKernel, LaneAccess, Lanes, Observer, Row, StepOutcome, WARP_SIZE, each_lane,
};
use gpusim_arch::config::Coalescing;
use gpusim_arch::rules::Passes;
use gpusim_compiler::Pc;
use gpusim_ir::Space;

/// A run ends at the access that takes its log past this.
const FULL_WORDS: usize = 384;
/// The most words of an event that come before its lanes.
const MAX_FIXED_WORDS: usize = 6;
const TAG_BITS: u32 = 8;
/// One instruction, in a header.
const INSTRUCTION: u32 = 1 << TAG_BITS;
const NOWHERE: Pc = Pc::MAX;
/// In an access's word of width and order: a word of remote lanes follows.
const HAS_REMOTE: u32 = 1 << 31;

mod tag {
    pub const JUMPED: u32 = 0;
    pub const WENT: u32 = 1;
    pub const SWITCHED: u32 = 2;
    pub const BANKED: u32 = 3;
    pub const RANGE: u32 = 4;
    pub const LOCAL_ROWS: u32 = 5;
    pub const STRIDED: u32 = 6;
    pub const SCATTERED: u32 = 7;
    pub const TOUCHED: u32 = 8;
    pub const BRANCHED: u32 = 9;
    pub const FENCED: u32 = 10;
    pub const ARRIVED: u32 = 11;
    pub const SLEPT: u32 = 12;
    pub const SUSPENDED: u32 = 13;
    pub const END: u32 = 14;
}

/// What an access reached, in the shortest form that holds all that its timing needs.
#[derive(Clone, Copy)]
pub enum LoggedAccess {
    Shared(BankUse),
    /// Consecutive bytes of global memory.
    Range {
        start: u64,
        bytes: u32,
    },
    /// The same words of every lane's local memory.
    LocalRows {
        first: u32,
        count: u32,
    },
    /// It is in the [`LaneAccess`] that was passed along.
    EachLane,
}

impl LoggedAccess {
    #[inline(always)]
    fn shared(passes: u32, bytes_used: u32) -> Self {
        LoggedAccess::Shared(BankUse { passes: Passes { taken: passes >> 16, ideal: passes & 0xffff }, bytes_used })
    }
}

pub enum Event {
    Jumped(Pc),
    Accessed(LoggedAccess),
    Did(StepOutcome),
    Went { next: Option<Pc>, has_switched: bool },
}

pub struct Log {
    words: Vec<u32>,
    /// The place after the next event's header.
    cursor: u32,
    /// That header, counted from the last instruction that issued.
    header: u32,
}

impl Default for Log {
    fn default() -> Self {
        Log { words: Vec::new(), cursor: 0, header: INSTRUCTION | tag::END }
    }
}

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Log {
    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.header == INSTRUCTION | tag::END
    }

    /// Moves on to the next instruction, whose events can then be taken.
    #[inline(always)]
    pub fn advance(&mut self) {
        self.header -= INSTRUCTION;
    }

    /// Whether the instruction that has just issued has any left.
    #[inline(always)]
    pub fn has_events(&self) -> bool {
        self.header < INSTRUCTION
    }

    /// Whether the next instruction has run, and did nothing but go straight on.
    #[inline(always)]
    pub fn goes_straight_on(&self) -> bool {
        self.header >= 2 * INSTRUCTION
    }

    /// Where the next instruction jumped to, if it has run and did nothing else.
    #[inline(always)]
    pub fn jump_target(&self) -> Option<Pc> {
        let &[target, next] = self.rest().first_chunk().filter(|_| self.header == INSTRUCTION | tag::JUMPED)?;
        (next >= INSTRUCTION).then_some(target)
    }

    /// Moves past that jump, once it has issued.
    #[inline(always)]
    pub fn skip_jump(&mut self) {
        [_, self.header] = self.take();
    }

    #[inline(always)]
    fn rest(&self) -> &[u32] {
        self.words.get(self.cursor as usize..).unwrap_or_default()
    }

    /// Takes the event of the instruction that has just issued, if it has only one and that is a short footprint.
    #[inline(always)]
    pub fn take_short_access(&mut self) -> Option<LoggedAccess> {
        let (access, words, next) = match (self.header, self.rest()) {
            (tag::BANKED, &[passes, bytes_used, next, ..]) => (LoggedAccess::shared(passes, bytes_used), 3, next),
            (tag::RANGE, &[low, high, bytes, next, ..]) => {
                (LoggedAccess::Range { start: join(low, high), bytes }, 4, next)
            }
            (tag::LOCAL_ROWS, &[first, count, next, ..]) => (LoggedAccess::LocalRows { first, count }, 3, next),
            _ => return None,
        };
        (next >= INSTRUCTION).then(|| {
            (self.cursor, self.header) = (self.cursor + words, next);
            access
        })
    }

    /// The first address of the next event, if that is a short footprint in a cache.
    #[inline(always)]
    pub fn next_address(&self, local_address: impl Fn(u32) -> u64) -> Option<u64> {
        let &[low, high] = self.rest().first_chunk()?;
        match self.header % INSTRUCTION {
            tag::RANGE => Some(join(low, high)),
            tag::LOCAL_ROWS => Some(local_address(low)),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        self.words.get(self.cursor as usize).into_iter().for_each(crate::prefetch);
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> [u32; N] {
        let words = *self.rest().first_chunk().expect("events are written whole");
        self.cursor += N as u32;
        words
    }

    /// The next event of the instruction that has just issued.
    #[inline(always)]
    pub fn next_event(&mut self, lane_access: &mut LaneAccess) -> Option<Event> {
        if !self.has_events() {
            return None;
        }
        let event = match self.header {
            tag::JUMPED => Event::Jumped(self.take::<1>()[0]),
            kind @ (tag::WENT | tag::SWITCHED) => Event::Went {
                next: Some(self.take::<1>()[0]).filter(|&next| next != NOWHERE),
                has_switched: kind == tag::SWITCHED,
            },
            tag::BRANCHED => Event::Did(StepOutcome::Jumped),
            tag::FENCED => Event::Did(StepOutcome::Fenced),
            tag::ARRIVED => Event::Did(StepOutcome::Arrived),
            tag::SUSPENDED => Event::Did(StepOutcome::Suspended),
            tag::SLEPT => Event::Did(StepOutcome::Slept { nanoseconds: self.take::<1>()[0] }),
            kind => Event::Accessed(self.logged_access(kind, lane_access)),
        };
        [self.header] = self.take();
        Some(event)
    }

    #[inline(always)]
    fn logged_access(&mut self, kind: u32, lane_access: &mut LaneAccess) -> LoggedAccess {
        lane_access.clear(4);
        match kind {
            tag::BANKED => {
                let [passes, bytes_used] = self.take();
                return LoggedAccess::shared(passes, bytes_used);
            }
            tag::RANGE => {
                let [low, high, bytes] = self.take();
                return LoggedAccess::Range { start: join(low, high), bytes };
            }
            tag::LOCAL_ROWS => {
                let [first, count] = self.take();
                return LoggedAccess::LocalRows { first, count };
            }
            tag::STRIDED | tag::SCATTERED => {
                let [low, high, lanes, form] = self.take();
                let (lanes, base) = (Lanes(lanes), join(low, high));
                let offsets: Row = if kind == tag::STRIDED {
                    let [origin, stride] = self.take();
                    each_lane(|lane| origin.wrapping_add(stride.wrapping_mul(lane as u32)))
                } else {
                    self.take()
                };
                lane_access.width = form >> 1;
                if base != 0 {
                    (lane_access.global, lane_access.addresses) =
                        (lanes, each_lane(|lane| base + u64::from(offsets[lane])));
                } else {
                    *if form & 1 != 0 { &mut lane_access.local } else { &mut lane_access.shared } = lanes;
                    lane_access.offsets = offsets;
                }
            }
            _ => {
                let [global, constant, shared, local, form] = self.take();
                [lane_access.global, lane_access.constant, lane_access.shared, lane_access.local] =
                    [global, constant, shared, local].map(Lanes);
                (lane_access.width, lane_access.is_ordered) = ((form & !HAS_REMOTE) >> 1, form & 1 != 0);
                if form & HAS_REMOTE != 0 {
                    lane_access.remote = Lanes(self.take::<1>()[0]);
                }
                if global | constant != 0 {
                    lane_access.addresses = bytemuck::cast(self.take::<{ 2 * WARP_SIZE }>());
                }
                if shared | local | lane_access.remote.0 != 0 {
                    lane_access.offsets = self.take();
                }
            }
        }
        LoggedAccess::EachLane
    }
}

/// Which of the short footprints a launch's rules allow.
#[derive(Clone, Copy)]
pub struct Shortcuts {
    shared: bool,
    range: bool,
    local_rows: bool,
    /// Each is followed by its lanes' addresses.
    keeps_lanes: bool,
}

#[derive(Clone, Copy)]
pub enum Shortcut {
    Banked,
    Range { stride: u32 },
    LocalRows,
}

impl Shortcuts {
    pub fn new(kernel: &DecodedKernel) -> Self {
        let range =
            kernel.config.load_store.coalescing == Coalescing::Sectors && kernel.config.relaxed_coalescing().is_none();
        Shortcuts {
            shared: kernel.resources.slot_bytes == 0,
            range,
            local_rows: range && !kernel.resources.moves_local(),
            keeps_lanes: kernel.options.needs_lanes(),
        }
    }

    #[inline(always)]
    pub fn for_access(
        &self,
        &AccessAddresses { space, lanes, width, stride, .. }: &AccessAddresses,
    ) -> Option<Shortcut> {
        let are_adjacent = || (lanes.0 >> lanes.first()).trailing_ones() == lanes.count();
        match (space, stride) {
            (Space::Shared, _) if self.shared => Some(Shortcut::Banked),
            (Space::Global, Some(stride)) if self.range && (stride == 0 || stride == width && are_adjacent()) => {
                Some(Shortcut::Range { stride })
            }
            (Space::Local, Some(0)) if self.local_rows && lanes == Lanes::ALL && width >= 4 => {
                Some(Shortcut::LocalRows)
            }
            _ => None,
        }
    }
}

/// Writes a log anew.
pub struct Recorder<'a> {
    pub log: &'a mut Log,
    pub now: u64,
    pub kernel: &'a DecodedKernel<'a>,
    pub shortcuts: Shortcuts,
    pub bank_uses: &'a mut BankUses,
    /// Gets the same events as the log, while a trace is being written.
    pub capture: Option<&'a mut Capture>,
    /// The words of lanes that follow short footprints. Where a run ends decides races, so it must not depend on them.
    pub lane_words: usize,
    /// The instruction of the last event.
    pub last: u32,
}

impl Recorder<'_> {
    #[inline(always)]
    pub fn start(&mut self) {
        self.log.words.clear();
    }

    /// The run has ended, after this many instructions.
    #[inline(always)]
    pub fn finish(mut self, instructions: u32) {
        self.write(instructions + 1, tag::END, []);
        let log = self.log;
        (log.cursor, log.header) = (1, log.words[0]);
    }

    #[inline(always)]
    fn write<const N: usize>(&mut self, instruction: u32, tag: u32, words: [u32; N]) {
        let header = (instruction - std::mem::replace(&mut self.last, instruction)) * INSTRUCTION + tag;
        let mut event = [header; MAX_FIXED_WORDS];
        event[1..=N].copy_from_slice(&words);
        self.log.words.extend_from_slice(&event[..=N]);
    }

    #[inline(always)]
    fn write_short(&mut self, instruction: u32, accessed: &AccessAddresses, shortcut: Shortcut) {
        let &AccessAddresses { base, lanes, width, .. } = accessed;
        let first = accessed.offsets[lanes.first()];
        match shortcut {
            Shortcut::Banked => {
                let BankUse { passes, bytes_used } = self.bank_uses.of(self.kernel.config, accessed);
                self.write(instruction, tag::BANKED, [passes.taken << 16 | passes.ideal, bytes_used]);
            }
            Shortcut::Range { stride } => {
                let (start, bytes) = (base + u64::from(first), stride * (lanes.count() - 1) + width);
                self.write(instruction, tag::RANGE, [start as u32, (start >> 32) as u32, bytes]);
            }
            Shortcut::LocalRows => self.write(instruction, tag::LOCAL_ROWS, [first / 4, width / 4]),
        }
    }

    #[inline(always)]
    fn write_lanes(&mut self, instruction: u32, accessed: &AccessAddresses) {
        let &AccessAddresses { base, space, lanes, width, stride, .. } = accessed;
        let words = [base as u32, (base >> 32) as u32, lanes.0, width << 1 | u32::from(space == Space::Local)];
        if let Some(stride) = stride.filter(|&stride| lanes == Lanes::ALL || stride == 0) {
            self.write(instruction, tag::STRIDED, words);
            self.log.words.extend_from_slice(&[accessed.offsets[lanes.first()], stride]);
        } else {
            self.write(instruction, tag::SCATTERED, words);
            self.log.words.extend_from_slice(&accessed.offsets);
        }
    }

    #[inline(never)]
    fn add_lanes(&mut self, instruction: u32, accessed: &AccessAddresses) {
        let start = self.log.words.len();
        self.write_lanes(instruction, accessed);
        self.lane_words += self.log.words.len() - start;
    }
}

impl Observer for Recorder<'_> {
    #[inline(always)]
    fn now(&self) -> Option<u64> {
        Some(self.now)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.log.words.len() >= FULL_WORDS + self.lane_words
    }

    #[inline(always)]
    fn executed(&mut self, places: Range<Pc>, lanes: Lanes) {
        if let Some(capture) = &mut self.capture {
            capture.executed(places, lanes);
        }
    }

    #[inline(always)]
    fn reached(&mut self, instruction: u32, accessed: &AccessAddresses) {
        self.capture.iter_mut().for_each(|capture| capture.reached(instruction, accessed));
        match self.shortcuts.for_access(accessed) {
            Some(shortcut) => {
                self.write_short(instruction, accessed, shortcut);
                if self.shortcuts.keeps_lanes {
                    self.add_lanes(instruction, accessed);
                }
            }
            None => self.write_lanes(instruction, accessed),
        }
    }

    #[inline(always)]
    fn jumped(&mut self, instruction: u32, target: Pc) {
        self.capture.iter_mut().for_each(|capture| capture.jumped(instruction, target));
        self.write(instruction, tag::JUMPED, [target]);
    }

    fn did(&mut self, instruction: u32, outcome: StepOutcome, lane_access: &LaneAccess) {
        self.capture.iter_mut().for_each(|capture| capture.did(instruction, outcome, lane_access));
        match outcome {
            StepOutcome::Done => {}
            StepOutcome::Jumped => self.write(instruction, tag::BRANCHED, []),
            StepOutcome::Fenced => self.write(instruction, tag::FENCED, []),
            StepOutcome::Arrived => self.write(instruction, tag::ARRIVED, []),
            StepOutcome::Suspended => self.write(instruction, tag::SUSPENDED, []),
            StepOutcome::Slept { nanoseconds } => self.write(instruction, tag::SLEPT, [nanoseconds]),
            StepOutcome::Accessed => {
                let has_remote = !lane_access.remote.is_empty();
                let form = lane_access.width << 1
                    | u32::from(lane_access.is_ordered)
                    | if has_remote { HAS_REMOTE } else { 0 };
                self.write(
                    instruction,
                    tag::TOUCHED,
                    [lane_access.global.0, lane_access.constant.0, lane_access.shared.0, lane_access.local.0, form],
                );
                self.log.words.extend(has_remote.then_some(lane_access.remote.0));
                if !(lane_access.global | lane_access.constant).is_empty() {
                    self.log.words.extend_from_slice(bytemuck::cast_slice(&lane_access.addresses));
                }
                if !(lane_access.shared | lane_access.local | lane_access.remote).is_empty() {
                    self.log.words.extend_from_slice(&lane_access.offsets);
                }
            }
        }
    }

    #[inline(always)]
    fn went(&mut self, instruction: u32, next: Option<Pc>, has_switched_path: bool) {
        self.capture.iter_mut().for_each(|capture| capture.went(instruction, next, has_switched_path));
        self.write(instruction, if has_switched_path { tag::SWITCHED } else { tag::WENT }, [next.unwrap_or(NOWHERE)]);
    }
}
