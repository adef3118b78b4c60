//! A warp's steps as bytes. Each is told as its difference from those before, so that warps look alike to a compressor.

use gpusim_ir::trace::{Addresses, Effect, Step};
use serde::{Deserialize, Serialize};

/// About what each running warp holds in memory.
const CHUNK_BYTES: usize = 2048;
/// In place of a chunk's length, it says that the length follows in 32 bits. Only a bulk copy of many rows needs that.
pub const LONG_CHUNK: u16 = u16::MAX;

#[derive(Serialize, Deserialize)]
struct Packed {
    /// Instructions passed over.
    skipped: i32,
    changed_lanes: u32,
    effect: Effect,
    switches_path: bool,
}

/// What both sides remember of a warp.
#[derive(Default)]
pub struct Packing {
    next_instruction: u32,
    lanes: u32,
    address: u64,
}

impl Packing {
    fn pack(&mut self, Step { instruction, lanes, mut effect, switches_path }: Step, bytes: &mut Vec<u8>) {
        for first in first_addresses(&mut effect) {
            let step = first.wrapping_sub(std::mem::replace(&mut self.address, *first)) as i64;
            *first = (step << 1 ^ step >> 63) as u64;
        }
        let skipped = instruction.wrapping_sub(self.next_instruction) as i32;
        let packed = Packed { skipped, changed_lanes: lanes ^ self.lanes, effect, switches_path };
        (self.next_instruction, self.lanes) = (instruction + 1, lanes);
        postcard::to_io(&packed, bytes).expect("a vector has room");
    }

    /// Takes the first step off the bytes.
    pub fn unpack(&mut self, bytes: &mut &[u8]) -> postcard::Result<Step> {
        let (Packed { skipped, changed_lanes, mut effect, switches_path }, rest) = postcard::take_from_bytes(bytes)?;
        *bytes = rest;
        for first in first_addresses(&mut effect) {
            self.address = self.address.wrapping_add(*first >> 1 ^ (*first & 1).wrapping_neg());
            *first = self.address;
        }
        let instruction = self.next_instruction.wrapping_add_signed(skipped);
        (self.next_instruction, self.lanes) = (instruction.wrapping_add(1), self.lanes ^ changed_lanes);
        Ok(Step { instruction, lanes: self.lanes, effect, switches_path })
    }
}

/// Gathers one warp's steps into chunks.
#[derive(Default)]
pub struct Chunker {
    packing: Packing,
    bytes: Vec<u8>,
}

impl Chunker {
    /// Returns the chunk before the step, if that is full.
    pub fn push(&mut self, step: Step) -> Option<Vec<u8>> {
        let full = (self.bytes.len() >= CHUNK_BYTES).then(|| std::mem::take(&mut self.bytes));
        self.packing.pack(step, &mut self.bytes);
        full
    }

    pub fn last_chunk(&self) -> &[u8] {
        &self.bytes
    }
}

fn first_addresses(effect: &mut Effect) -> impl Iterator<Item = &mut u64> {
    let parts = if let Effect::Accessed(access) = effect { &mut access.parts[..] } else { &mut [] };
    parts.iter_mut().map(|part| {
        let (Addresses::Strided { first, .. } | Addresses::Scattered { first, .. }) = &mut part.addresses;
        first
    })
}
