//! A cache in the SM, of any kind, whose misses go over the link.

use super::link::{CacheKind, Fill, Link, Waiter};
use super::tally::Counts;
use crate::memory::{Cache, Cycle, Evicted, LINE_BYTES, RequestKind, Ticks, bytes_of, sectors_of};
use gpusim_arch::config::{Replacement, StorePolicy};
use gpusim_arch::rules::Piece;

/// Who a read is for, and how.
#[derive(Clone, Copy)]
pub struct Reader {
    /// A prefetch has none.
    pub waiter: Option<Waiter>,
    pub latency: u32,
    /// The time that the unit loses to a line that misses, and so cannot share a pass with the others.
    pub own_pass: Ticks,
    /// The line is the first of its set to go.
    pub is_streaming: bool,
}

pub struct FirstLevel {
    /// A line's `arrival` holds, for each sector that has been asked for, the reply's MSHR plus one.
    tags: Cache,
    bytes: u32,
    ways: u32,
    kind: CacheKind,
    /// Some line has been used since they were last dropped.
    has_lines: bool,
}

const MSHR_ID_BITS: u32 = 16;

impl FirstLevel {
    pub fn new(bytes: u32, ways: u32, replacement: Replacement, kind: CacheKind) -> Self {
        FirstLevel {
            tags: Cache::new(u64::from(bytes) / LINE_BYTES, ways, replacement),
            bytes,
            ways,
            kind,
            has_lines: false,
        }
    }

    /// Makes it an empty cache of this size.
    pub fn restart(&mut self, bytes: u32) {
        if std::mem::replace(&mut self.bytes, bytes) == bytes {
            self.tags.empty();
        } else {
            self.tags.resize(u64::from(bytes) / LINE_BYTES, self.ways);
        }
        self.has_lines = false;
    }

    #[inline(always)]
    pub fn prefetch(&self, line: u64) {
        self.tags.prefetch(self.tags.set_of(line));
    }

    /// Returns how many replies the reader must wait for.
    #[inline(always)]
    pub fn read(&mut self, at: Cycle, piece: Piece, reader: Reader, link: &mut Link, counts: &mut Counts) -> u32 {
        let way = self.claim(at, piece.line, link);
        if reader.is_streaming {
            self.tags.demote(way);
        }
        let lacking = self.tags.lacking(way, piece.touched);
        // A rule that moves whole lines fetches all that is absent.
        let missing =
            if lacking == 0 { 0 } else { lacking | piece.sectors & self.tags.absent(way) & !sectors_of(piece.touched) };
        counts.misses += u64::from(missing.count_ones());
        counts.hits += u64::from((piece.sectors & !missing).count_ones());
        let cache = self.kind;
        let fill = |sectors| Fill { cache, way: way as u32, sectors };
        let (mshr_ids, mut replies) = (self.tags.arrival(way), 0);
        let mut wait_for = |link: &mut Link, mshr_id| {
            if let Some(waiter) = reader.waiter {
                link.wait_for(mshr_id, waiter);
                replies += 1;
            }
        };
        let mut unseen = *mshr_ids & fields_of(piece.sectors & !missing);
        while unseen != 0 {
            let sector = unseen.trailing_zeros() / MSHR_ID_BITS;
            let mshr_id = u32::from((unseen >> (sector * MSHR_ID_BITS)) as u16) - 1;
            // A reply does not come back to clear its MSHR, which may since have gone to another request.
            let coming = link.fill_of(mshr_id).filter(|coming| *coming == fill(coming.sectors | 1 << sector));
            match coming {
                Some(_) => wait_for(link, mshr_id),
                None => *mshr_ids &= !fields_of(1 << sector),
            }
            unseen &= !fields_of(coming.map_or(1 << sector, |coming| coming.sectors));
        }
        if missing != 0 {
            let mshr_id = link.ask(
                at,
                Piece { sectors: missing, ..piece },
                RequestKind::Read,
                Some(fill(missing)),
                reader.latency,
            );
            link.set_own_pass(mshr_id, reader.own_pass);
            wait_for(link, mshr_id);
            // Past the MSHRs that fit, later readers do not wait.
            let noted = u64::from(u16::try_from(mshr_id + 1).unwrap_or(0)) * (u64::MAX / 0xffff);
            *mshr_ids = *mshr_ids & !fields_of(missing) | noted & fields_of(missing);
            self.tags.add_sectors(way, missing);
        }
        replies
    }

    #[inline(always)]
    pub fn write(&mut self, at: Cycle, piece: Piece, policy: StorePolicy, link: &mut Link) {
        if policy == StorePolicy::Invalidate {
            self.drop_line(piece.line);
        } else {
            let way = self.claim(at, piece.line, link);
            self.tags.add_bytes(way, piece.touched);
            if policy == StorePolicy::WriteBack {
                return self.tags.add_dirty(way, sectors_of(piece.touched));
            }
        }
        link.store(at, piece);
    }

    pub fn drop_clean_lines(&mut self) {
        if std::mem::take(&mut self.has_lines) {
            self.tags.forget_clean();
        }
    }

    #[inline(always)]
    pub fn drop_line(&mut self, line: u64) {
        if let Some(way) = self.tags.find(line) {
            self.tags.drop_contents(way);
            self.tags.demote(way);
        }
    }

    #[inline(always)]
    fn claim(&mut self, at: Cycle, line: u64, link: &mut Link) -> usize {
        self.has_lines = true;
        let (way, evicted) = self.tags.claim(self.tags.set_of(line), line);
        if let Some(Evicted { line, dirty, present }) = evicted {
            link.post(at, Piece { line, sectors: dirty, touched: present & bytes_of(dirty) }, RequestKind::Write);
        }
        way
    }
}

/// The bits of these sectors' MSHRs.
#[inline(always)]
fn fields_of(sectors: u8) -> u64 {
    ((u64::from(sectors) * 0x2000_4000_8001) & (u64::MAX / 0xffff)) * 0xffff
}
