//! Stands in for the SMs that a share lacks, and counts what each buffer costs the memory side.
//!
//! On the whole chip, many of the lines that an SM reads are brought into L2 by others. In a share each SM has its own
//! copy of every buffer, so that none helps another by chance. Then a part of each buffer's lines counts as brought in
//! by others. Requests for those go to a few lines that L2 always holds, and as many of them as on the whole chip join
//! another SM's read or cross between the halves.

use super::adjustment::{Adjustment, Sharing};
use super::footprint::Footprint;
use crate::exec::{Storage, WIDE_END};
use crate::memory::{Effort, Help, LINE_BYTES, MemorySide, Reply, Request, RequestKind, Serve, Sharded, scramble};

/// They lie at address 0, below every buffer, and are enough to load all slices.
const HELD_LINES: u64 = 256;
/// Lines go together in aligned runs of 2 to this power, which keeps DRAM's rows whole.
const RUN_SHIFT: u32 = 3;
/// An SM's copy lies so many lines above the last one's, far beyond any buffer's size.
const COPY_LINES: u64 = 1 << 32;

/// In sectors.
#[derive(Clone, Copy, Default)]
pub struct BufferLoad {
    pub requested: u64,
    pub read: u64,
    pub effort: Effort,
}

pub struct Neighbours {
    pub side: MemorySide,
    /// The first line of each buffer. Local and block memory come last, as one.
    starts: Vec<u64>,
    /// For each buffer but that last, or for none on the whole chip.
    sharing: Vec<Sharing>,
    pub loads: Vec<BufferLoad>,
    pub footprints: Vec<Footprint>,
    pub sectors: u64,
}

/// Evenly spread from 0 to 1.
fn chance(seed: u64) -> f64 {
    scramble(seed) as f64 / (1_u64 << u32::BITS) as f64
}

impl Neighbours {
    /// For the whole chip, where it only counts.
    pub fn present(side: MemorySide, storage: &Storage) -> Self {
        let addresses = [0].into_iter().chain(storage.regions().map(|region| region.address)).chain([WIDE_END]);
        let starts = Vec::from_iter(addresses.map(|address| address / LINE_BYTES));
        let (loads, footprints) = (vec![BufferLoad::default(); starts.len()], vec![Footprint::default(); starts.len()]);
        Neighbours { side, starts, sharing: Vec::new(), loads, footprints, sectors: 0 }
    }

    pub fn absent(side: MemorySide, storage: &Storage, adjustment: &Adjustment) -> Self {
        let neighbours = Neighbours::present(side, storage);
        let sharing =
            (0..neighbours.starts.len() - 1).map(|buffer| adjustment.sharing(buffer).unwrap_or(Sharing::NONE));
        Neighbours { sharing: sharing.collect(), ..neighbours }
    }

    /// The line to ask for in a request's place, and what others have done for it.
    fn stand_in(&self, request: &Request, buffer: usize) -> (u64, Help) {
        let Some(sharing) = self.sharing.get(buffer) else { return (request.line, Help::None) };
        // SMs must still queue for one counter.
        let is_atomic = matches!(request.kind, RequestKind::Atomic { .. });
        let copy = request.line + if is_atomic { 0 } else { COPY_LINES * u64::from(request.sm) };
        if chance(copy >> RUN_SHIFT) < sharing.own_lines {
            return (copy, Help::None);
        }
        let help = match chance(self.sectors) {
            _ if request.kind != RequestKind::Read => Help::Near,
            draw if draw < sharing.merged => Help::Merged,
            draw if draw < sharing.merged + sharing.far => Help::Far,
            _ => Help::Near,
        };
        (scramble(copy) % HELD_LINES, help)
    }
}

/// What it counts ties all requests together, so it is one shard.
impl Sharded for Neighbours {
    type Shard = Self;

    fn shard_of(&self, _: u64) -> usize {
        0
    }

    fn shards(&mut self) -> &mut [Self] {
        std::slice::from_mut(self)
    }
}

impl Serve for Neighbours {
    fn serve_all(&mut self, requests: &[Request], mut answer: impl FnMut(usize, Reply)) {
        for (place, request) in requests.iter().enumerate() {
            let buffer = self.starts.partition_point(|&start| start <= request.line) - 1;
            let (line, help) = self.stand_in(request, buffer);
            let (load, sectors) = (&mut self.loads[buffer], u64::from(request.sectors.count_ones()));
            answer(place, self.side.serve_helped(&Request { line, ..*request }, help, &mut load.effort));
            load.requested += sectors;
            load.read += if request.kind == RequestKind::Read { sectors } else { 0 };
            self.sectors += sectors;
            self.footprints[buffer].note(request.line, request.sm);
        }
    }
}
