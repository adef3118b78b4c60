//! The tags of a set-associative cache.

use bytemuck::Zeroable;
use strength_reduce::StrengthReducedU64;

use super::mapping::scramble;
use super::{ALL_SECTORS, bytes_of, sectors_of};
use crate::prefetch;
use crate::simd::{has_avx2, matches_of_four, step_down_four};
use gpusim_arch::config::Replacement;

const GROUP_WAYS: usize = 4;

/// The fields of a way's word, from the lowest: the sectors that are wholly here or on their way; those that the next
/// level has not seen; whether any other bytes are here; its recency; and its line's number plus one.
const DIRTY_SHIFT: u32 = 4;
const HAS_PARTS: u64 = 1 << 8;
const CONTENTS: u64 = ALL_SECTORS as u64 | HAS_PARTS;
/// The last way that a set used has a recency of its number of ways, the one before one less, and a vacant one 0.
const RECENCY_STEP: u64 = 1 << 9;
const TAG_SHIFT: u32 = 18;
const TAG: u64 = u64::MAX << TAG_SHIFT;
const RECENCY: u64 = (1 << TAG_SHIFT) - RECENCY_STEP;

/// Some ways of a set, in one of the host's cache lines.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
struct Group {
    ways: [u64; GROUP_WAYS],
    arrivals: [u64; GROUP_WAYS],
}

/// The first of a set's ways whose word has this value under the mask.
#[inline(always)]
fn search<const AVX2: bool>(groups: &[Group], mask: u64, value: u64) -> Option<usize> {
    let mut found = 0_u64;
    for (index, group) in groups.iter().enumerate() {
        found |= u64::from(matches_of_four::<AVX2>(group.ways, mask, value)) << (index * GROUP_WAYS);
    }
    (found != 0).then_some(found.trailing_zeros() as usize)
}

gpusim_ir::vectorized! {
    fn find(groups: &[Group], line: u64) -> Option<usize> {
        search::<{ has_avx2!() }>(groups, TAG, (line + 1) << TAG_SHIFT)
    }
}

gpusim_ir::vectorized! {
    /// The common sizes are compiled with no loops.
    fn claim(cache: &mut Cache, set: Set, line: u64) -> (usize, u64) {
        match cache.groups_per_set {
            1 => cache.claim_among::<{ has_avx2!() }>(1, set, line),
            4 => cache.claim_among::<{ has_avx2!() }>(4, set, line),
            groups => cache.claim_among::<{ has_avx2!() }>(groups, set, line),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Set(u32);

/// A dirty line that has lost its way.
pub struct Evicted {
    pub line: u64,
    pub dirty: u8,
    pub present: u128,
}

/// Sets are allocated zeroed, so that those never used cost nothing.
#[derive(Clone)]
pub struct Cache {
    sets: StrengthReducedU64,
    /// Lines are shuffled within aligned runs of 2 to this power.
    shuffled_bits: u32,
    ways: usize,
    groups_per_set: usize,
    replacement: Replacement,
    groups: Vec<Group>,
    /// The bytes that are here, of each way that has parts of sectors.
    parts: Vec<u128>,
    uses: u64,
    /// A bit for each set that has taken in a line, modulo 64, so that a cache that was little used is quick to empty.
    filled_sets: u64,
}

impl Cache {
    pub fn new(lines: u64, ways: u32, replacement: Replacement) -> Self {
        let mut cache = Cache::without_sets(lines, ways, replacement);
        cache.groups = bytemuck::allocation::zeroed_vec(cache.used_groups());
        cache
    }

    fn without_sets(lines: u64, ways: u32, replacement: Replacement) -> Self {
        let ways = u64::from(ways).min(lines).clamp(1, u64::BITS.into());
        let sets = (lines / ways).max(1);
        Cache {
            sets: StrengthReducedU64::new(sets),
            shuffled_bits: sets.next_power_of_two().ilog2(),
            ways: ways as usize,
            groups_per_set: (ways as usize).div_ceil(GROUP_WAYS),
            replacement,
            groups: Vec::new(),
            parts: Vec::new(),
            uses: 0,
            filled_sets: 0,
        }
    }

    /// Drops every line, dirty or not, so that the cache behaves as a new one.
    pub fn empty(&mut self) {
        let (sets, groups_per_set) = (self.sets.get() as usize, self.groups_per_set);
        while self.filled_sets != 0 {
            for set in (self.filled_sets.trailing_zeros() as usize..sets).step_by(u64::BITS as usize) {
                self.groups[set * groups_per_set..][..groups_per_set].fill(Group::zeroed());
            }
            self.filled_sets &= self.filled_sets - 1;
        }
        self.uses = 0;
    }

    /// Empties it and gives it another size, in the same host memory if that is enough.
    pub fn resize(&mut self, lines: u64, ways: u32) {
        self.empty();
        let mut resized = Cache::without_sets(lines, ways, self.replacement);
        if resized.used_groups() <= self.groups.len() {
            (resized.groups, resized.parts) = (std::mem::take(&mut self.groups), std::mem::take(&mut self.parts));
        } else {
            resized.groups = bytemuck::allocation::zeroed_vec(resized.used_groups());
        }
        *self = resized;
    }

    /// A cache that was once larger has more.
    fn used_groups(&self) -> usize {
        self.sets.get() as usize * self.groups_per_set
    }

    /// A stream fills the sets evenly, and a stride does not stay in one.
    #[inline(always)]
    pub fn set_of(&self, line: u64) -> Set {
        let shuffled = line ^ scramble(line >> self.shuffled_bits) & ((1 << self.shuffled_bits) - 1);
        Set((shuffled % self.sets) as u32)
    }

    #[inline(always)]
    pub fn prefetch(&self, set: Set) {
        let first = set.0 as usize * self.groups_per_set;
        prefetch(&self.groups[first]);
        self.parts.get(first * GROUP_WAYS).filter(|_| self.groups_per_set == 1).into_iter().for_each(prefetch);
        if let Some(more) = self.groups[first + 1..].first_chunk::<3>().filter(|_| self.groups_per_set > 1) {
            prefetch(more);
        }
    }

    /// The way that holds a line. Looking is not a use.
    #[inline(always)]
    pub fn find(&self, line: u64) -> Option<usize> {
        let first = self.set_of(line).0 as usize * self.groups_per_set;
        Some(first * GROUP_WAYS + find(&self.groups[first..][..self.groups_per_set], line)?)
    }

    /// Uses the way that holds a line, giving it an empty one if need be.
    #[inline(always)]
    pub fn claim(&mut self, set: Set, line: u64) -> (usize, Option<Evicted>) {
        let (way, old) = claim(self, set, line);
        let (old_line, dirty) = ((old >> TAG_SHIFT).wrapping_sub(1), (old >> DIRTY_SHIFT) as u8 & ALL_SECTORS);
        (
            way,
            (old_line != line && dirty != 0).then(|| Evicted {
                line: old_line,
                dirty,
                present: self.present(way, old),
            }),
        )
    }

    /// Returns the way, and its word as it was.
    #[inline(always)]
    fn claim_among<const AVX2: bool>(&mut self, groups_per_set: usize, set: Set, line: u64) -> (usize, u64) {
        self.uses += 1;
        let (first, newest) = (set.0 as usize * groups_per_set, self.ways as u64 * RECENCY_STEP);
        let groups = &mut self.groups[first..][..groups_per_set];
        let word_of = |way: usize| groups[way / GROUP_WAYS].ways[way % GROUP_WAYS];
        let found = search::<AVX2>(groups, TAG, (line + 1) << TAG_SHIFT);
        let way = match found {
            Some(way) => way,
            None => {
                // A set has a recency of 1 only when it has no vacant way.
                let oldest = search::<AVX2>(groups, RECENCY - RECENCY_STEP, 0).expect("recencies are distinct");
                let is_random = self.replacement == Replacement::Random && word_of(oldest) & RECENCY != 0;
                if is_random { scramble(self.uses) as usize % self.ways } else { oldest }
            }
        };
        let old = word_of(way);
        if found.is_none() || old & RECENCY != newest {
            for group in &mut *groups {
                group.ways = step_down_four::<AVX2>(group.ways, RECENCY, old & RECENCY, RECENCY_STEP);
            }
            let group = &mut groups[way / GROUP_WAYS];
            if found.is_some() {
                group.ways[way % GROUP_WAYS] = old & !RECENCY | newest;
            } else {
                self.filled_sets |= 1 << (set.0 % u64::BITS);
                (group.ways[way % GROUP_WAYS], group.arrivals[way % GROUP_WAYS]) =
                    ((line + 1) << TAG_SHIFT | newest, 0);
            }
        }
        (first * GROUP_WAYS + way, old)
    }

    /// Makes a way the next of its set to go.
    pub fn demote(&mut self, way: usize) {
        let (first, old) = (way / GROUP_WAYS / self.groups_per_set * self.groups_per_set, self.word(way) & RECENCY);
        let groups = &mut self.groups[first..][..self.groups_per_set];
        for word in groups.iter_mut().flat_map(|group| &mut group.ways) {
            *word += RECENCY_STEP * u64::from((1..old).contains(&(*word & RECENCY)));
        }
        *self.word_mut(way) &= !RECENCY;
    }

    /// Drops the contents of every line that is not dirty.
    pub fn forget_clean(&mut self) {
        let used = self.used_groups();
        for word in self.groups[..used].iter_mut().flat_map(|group| &mut group.ways) {
            let is_dropped = *word >> DIRTY_SHIFT & u64::from(ALL_SECTORS) == 0;
            *word &= if is_dropped { !CONTENTS } else { u64::MAX };
        }
    }

    #[inline(always)]
    fn word(&self, way: usize) -> u64 {
        self.groups[way / GROUP_WAYS].ways[way % GROUP_WAYS]
    }

    #[inline(always)]
    fn word_mut(&mut self, way: usize) -> &mut u64 {
        &mut self.groups[way / GROUP_WAYS].ways[way % GROUP_WAYS]
    }

    /// When what is on its way arrives, in whatever form the cache's owner keeps that. A new line has 0.
    #[inline(always)]
    pub fn arrival(&mut self, way: usize) -> &mut u64 {
        &mut self.groups[way / GROUP_WAYS].arrivals[way % GROUP_WAYS]
    }

    /// The sectors that lack any byte.
    #[inline(always)]
    pub fn absent(&self, way: usize) -> u8 {
        !self.word(way) as u8 & ALL_SECTORS
    }

    /// The sectors that lack any of these bytes.
    #[inline(always)]
    pub fn lacking(&self, way: usize, bytes: u128) -> u8 {
        if self.word(way) & HAS_PARTS == 0 {
            sectors_of(bytes) & self.absent(way)
        } else {
            sectors_of(bytes & !self.present(way, self.word(way)))
        }
    }

    #[inline(always)]
    fn present(&self, way: usize, word: u64) -> u128 {
        bytes_of(word as u8) | if word & HAS_PARTS != 0 { self.parts[way] } else { 0 }
    }

    #[inline(always)]
    pub fn add_sectors(&mut self, way: usize, sectors: u8) {
        *self.word_mut(way) |= u64::from(sectors);
    }

    #[inline(always)]
    pub fn add_bytes(&mut self, way: usize, bytes: u128) {
        if bytes == u128::MAX {
            return self.add_sectors(way, ALL_SECTORS);
        }
        self.add_sectors(way, !sectors_of(!bytes) & ALL_SECTORS);
        if sectors_of(bytes) & self.absent(way) != 0 {
            if self.parts.is_empty() {
                self.parts = vec![0; self.groups.len() * GROUP_WAYS];
            }
            let present = self.present(way, self.word(way)) | bytes;
            self.parts[way] = present;
            *self.word_mut(way) |= HAS_PARTS | u64::from(!sectors_of(!present) & ALL_SECTORS);
        }
    }

    pub fn drop_contents(&mut self, way: usize) {
        *self.word_mut(way) &= !CONTENTS;
    }

    #[inline(always)]
    pub fn dirty(&self, way: usize) -> u8 {
        (self.word(way) >> DIRTY_SHIFT) as u8 & ALL_SECTORS
    }

    #[inline(always)]
    pub fn add_dirty(&mut self, way: usize, sectors: u8) {
        *self.word_mut(way) |= u64::from(sectors) << DIRTY_SHIFT;
    }

    /// Its dirty sectors have been written back, and so completed.
    pub fn clean(&mut self, way: usize) {
        self.add_sectors(way, self.dirty(way));
        *self.word_mut(way) &= !(u64::from(ALL_SECTORS) << DIRTY_SHIFT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(cache: &mut Cache, line: u64) -> (usize, Option<Evicted>) {
        cache.claim(cache.set_of(line), line)
    }

    fn hits(cache: &mut Cache, lines: impl Iterator<Item = u64>) -> usize {
        lines.filter(|&line| (cache.find(line).is_some(), claim(cache, line)).0).count()
    }

    #[test]
    fn a_cycle_that_fits_always_hits_and_under_lru_a_longer_one_never_does() {
        for (lines, second_pass_hits) in [(128, 128), (256, 0)] {
            let mut cache = Cache::new(128, 4, Replacement::LeastRecentlyUsed);
            assert_eq!(hits(&mut cache, 0..lines), 0);
            assert_eq!(hits(&mut cache, 0..lines), second_pass_hits);
        }
    }

    #[test]
    fn a_demoted_line_goes_first_and_then_the_least_recently_used() {
        for ways in [3, 8, 12, 20] {
            let mut cache = Cache::new(ways, ways as u32, Replacement::LeastRecentlyUsed);
            let gone = |cache: &Cache| (0..ways).filter(|&line| cache.find(line).is_none()).collect::<Vec<_>>();
            assert_eq!(hits(&mut cache, (0..ways).chain([0])), 1);
            cache.demote(cache.find(2).unwrap());
            claim(&mut cache, 100);
            assert_eq!(gone(&cache), [2]);
            claim(&mut cache, 101);
            assert_eq!(gone(&cache), [1, 2]);
        }
    }

    #[test]
    fn parts_of_a_sector_add_up_to_all_of_it() {
        let mut cache = Cache::new(1, 1, Replacement::LeastRecentlyUsed);
        let (way, _) = claim(&mut cache, 1 << 45);
        cache.add_bytes(way, 0xffff);
        assert_eq!((cache.absent(way), cache.lacking(way, 0xff), cache.lacking(way, 0x1_0000)), (0b1111, 0, 0b0001));
        cache.add_bytes(way, 0xffff_0000);
        assert_eq!(cache.absent(way), 0b1110);
        let (way, _) = claim(&mut cache, 6);
        assert_eq!(cache.lacking(way, 0xff), 0b0001);
    }

    #[test]
    fn only_a_dirty_line_is_handed_back() {
        let mut cache = Cache::new(1, 1, Replacement::LeastRecentlyUsed);
        claim(&mut cache, 5);
        let (way, evicted) = claim(&mut cache, 6);
        assert!(evicted.is_none());
        cache.add_dirty(way, 0b0101);
        assert_eq!(claim(&mut cache, 7).1.map(|evicted| (evicted.line, evicted.dirty)), Some((6, 0b0101)));
    }
}
