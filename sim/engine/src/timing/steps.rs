//! What an access's pieces add up to: transactions, and steps through L1's banks or an atomic unit.

use super::tally::Counts;
use crate::exec::{Lanes, WARP_SIZE};
use crate::memory::{LINE_BYTES, SECTOR_BYTES, scramble};
use gpusim_arch::config::Config;
use gpusim_arch::rules::{Counting, Piece, SharedAccess, bank_passes};

#[inline(always)]
pub fn count(pieces: &[Piece], counting: Counting, counts: &mut Counts) {
    let (mut previous, mut used) = (Piece { line: u64::MAX, sectors: 0, touched: 0 }, 0);
    for piece in pieces {
        let sectors = piece.sectors.count_ones();
        match counting {
            Counting::PerSector => counts.by_size[0] += u64::from(sectors),
            Counting::PerPiece => counts.by_size[sectors.ilog2() as usize] += 1,
        }
        counts.bytes_moved += u64::from(sectors * SECTOR_BYTES);
        // Some rules move the same bytes for several lanes in a row.
        let seen = if previous.line == piece.line { previous.touched } else { 0 };
        used += (piece.touched & !seen).count_ones();
        previous = Piece { touched: piece.touched | seen, ..*piece };
    }
    counts.bytes_used += u64::from(used);
    counts.bytes_needed += u64::from(used.next_multiple_of(SECTOR_BYTES));
}

/// Where sectors are counted, each counts again for every further step that an atomic takes in it.
pub fn count_repeats(piece: Piece, steps: u8, counting: Counting, counts: &mut Counts) {
    if counting == Counting::PerSector {
        let repeats = u64::from(u32::from(steps).saturating_sub(piece.sectors.count_ones()));
        counts.repeats += repeats;
        counts.by_size[0] += repeats;
        counts.bytes_moved += repeats * u64::from(SECTOR_BYTES);
    }
}

/// An access's way through L1.
#[derive(Clone, Copy)]
pub struct Steps {
    /// The most lines in one bank of tags.
    pub lookups: u32,
    /// The most lines' words in one bank of data.
    pub passes: u32,
}

impl Steps {
    #[inline(always)]
    pub fn longest(self) -> u32 {
        self.lookups.max(self.passes)
    }
}

#[inline(always)]
pub fn banked_steps(pieces: &[Piece], tag_banks: u32) -> Steps {
    const LOW_BIT_OF_EACH_BYTE: u128 = u128::MAX / 0xff;
    if pieces.len() == 1 {
        return Steps { lookups: 1, passes: 1 };
    }
    // A byte counts for each bank. `touched` has four bits a word, so its even and odd words are summed apart.
    let (mut tags, mut words) = (0_u64, [0_u128; 2]);
    for piece in pieces {
        let bank = (piece.line ^ scramble(piece.line >> tag_banks.trailing_zeros())) & u64::from(tag_banks - 1);
        tags += 1 << (8 * bank);
        let pairs = piece.touched | piece.touched >> 1;
        let used = pairs | pairs >> 2;
        words = [words[0] + (used & LOW_BIT_OF_EACH_BYTE), words[1] + (used >> 4 & LOW_BIT_OF_EACH_BYTE)];
    }
    let most = |counts: u128| counts.to_le_bytes().into_iter().fold(0, u8::max);
    Steps { lookups: most(tags.into()).into(), passes: most(words[0]).max(most(words[1])).into() }
}

/// The passes through L1's banks of data of an access wider than a word. As in shared memory, only as many lanes go together
/// as could fill the banks.
pub fn wide_passes(config: &Config, addresses: &[u64; WARP_SIZE], lanes: Lanes, width: u32) -> u32 {
    let offsets = addresses.map(|address| address as u32);
    bank_passes(config.shared.bank_rule, config.shared.banks, &offsets, lanes.0, width, SharedAccess::Load).taken
}

/// In each sector, as many steps as the most lanes that share an address.
pub fn atomic_steps(piece: Piece, addresses: &[u64; WARP_SIZE], lanes: Lanes, width: u32) -> u8 {
    let inside = lanes & Lanes::matching(|lane| addresses[lane] / LINE_BYTES == piece.line);
    if inside.count() * width == piece.touched.count_ones() {
        return piece.sectors.count_ones() as u8;
    }
    let (mut lanes_at, mut most) = ([0_u8; LINE_BYTES as usize], [0; 4]);
    for offset in inside
        .iter()
        .map(|lane| (addresses[lane] % LINE_BYTES) as usize)
        .filter(|offset| piece.touched >> offset & 1 != 0)
    {
        lanes_at[offset] += 1;
        most[offset / SECTOR_BYTES as usize] = most[offset / SECTOR_BYTES as usize].max(lanes_at[offset]);
    }
    most.iter().sum::<u8>().max(1)
}
