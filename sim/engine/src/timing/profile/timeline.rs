//! One SM's blocks, warps, long stalls and memory requests, up to a bound.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::memory::Cycle;
use crate::report::Stall;
use crate::report::views::{Span, Subject, Timeline};
use crate::timing::link::Awaited;
use gpusim_compiler::Pc;

/// Shorter stalls are as many as the instructions.
const LONG_STALL_CYCLES: u64 = 32;

/// What a span's end waits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Open {
    Block(usize),
    Warp(usize),
    Request(usize, Awaited),
}

pub struct TimelineRecorder {
    pub timeline: Timeline,
    max_spans: usize,
    open: FxHashMap<Open, usize>,
}

impl TimelineRecorder {
    pub fn new(sm: u32, max_spans: usize) -> Self {
        TimelineRecorder { timeline: Timeline { sm, ..Timeline::default() }, max_spans, open: FxHashMap::default() }
    }

    fn add(&mut self, cycles: Range<Cycle>, subject: Subject, open: Option<Open>) {
        let Timeline { spans, cut_at, .. } = &mut self.timeline;
        if spans.len() >= self.max_spans {
            *cut_at = Some(cut_at.map_or(cycles.start.0, |cut| cut.min(cycles.start.0)));
            open.inspect(|open| _ = self.open.remove(open));
            return;
        }
        self.open.extend(open.map(|open| (open, spans.len())));
        spans.push(Span { cycles: cycles.start.0..cycles.end.0, subject });
    }

    fn extend(&mut self, open: Open, until: Cycle) {
        if let Some(&place) = self.open.get(&open) {
            let end = &mut self.timeline.spans[place].cycles.end;
            *end = until.0.max(*end);
        }
    }

    pub fn block_starts(&mut self, slot: usize, number: u64, at: Cycle) {
        self.add(at..at, Subject::Block { slot: slot as u32, number }, Some(Open::Block(slot)));
    }

    pub fn warp_starts(&mut self, warp: usize, block: u64, at: Cycle) {
        self.add(at..at, Subject::Warp { warp: warp as u32, block }, Some(Open::Warp(warp)));
    }

    pub fn warp_ends(&mut self, warp: usize, slot: usize, at: Cycle) {
        self.extend(Open::Warp(warp), at);
        self.extend(Open::Block(slot), at);
    }

    pub fn stall(&mut self, warp: usize, instruction: Pc, reason: Stall, cycles: Range<Cycle>) {
        if cycles.end.0 - cycles.start.0 >= LONG_STALL_CYCLES {
            self.add(cycles, Subject::Stall { warp: warp as u32, instruction, reason }, None);
        }
    }

    pub fn request(&mut self, warp: usize, pc: Pc, transactions: u64, cycles: Range<Cycle>, awaited: Option<Awaited>) {
        let subject = Subject::Request { warp: warp as u32, instruction: pc, transactions };
        self.add(cycles, subject, awaited.map(|awaited| Open::Request(warp, awaited)));
    }

    pub fn reply(&mut self, warp: usize, awaited: Awaited, at: Cycle) {
        self.extend(Open::Request(warp, awaited), at);
    }
}
