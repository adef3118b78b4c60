//! `wgmma.mma_async`, one warp's 16 rows at a time.

use super::descriptor::{Descriptor, PIECES};
use super::fused::{Fused, Multiplier};
use super::tile::{self, COLUMNS, Left, ROWS, Right, WORDS};
use super::{Row, integer};
use crate::{MatrixElement, MatrixRole, WarpgroupMultiply, vectorized};

/// Where `wgmma` finds A.
#[derive(Clone, Copy, Debug)]
pub enum FactorA<'a> {
    /// The warp's four registers.
    Registers(&'a [Row]),
    Descriptor(u64),
}

/// A block's shared memory.
#[derive(Clone, Copy, Debug)]
pub struct SharedView<'a> {
    pub words: &'a [u32],
    /// The address of `words[0]`.
    pub origin: u32,
}

/// A descriptor leads to 16 bytes that the block does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the descriptor of {role:?} leads to {address:#x}, which is outside the block's shared memory")]
pub struct OutsideShared {
    pub role: MatrixRole,
    pub address: u32,
}

/// Computes the 16 rows that warp `warp` (0 to 3) of a warpgroup holds in `sums`. Unless it `accumulates`, what they
/// held is ignored.
///
/// # Errors
/// If a factor is not all in `shared`. Some of `sums` may have changed by then.
///
/// # Panics
/// May panic if `op` is not valid, or `sums` has fewer rows than [`WarpgroupMultiply::accumulator_words`].
pub fn warpgroup_multiply(
    op: &WarpgroupMultiply,
    warp: usize,
    a: FactorA,
    b: u64,
    accumulates: bool,
    shared: SharedView,
    sums: &mut [Row],
) -> Result<(), OutsideShared> {
    let left = match a {
        FactorA::Registers(registers) => tile::read_left(registers, 2),
        FactorA::Descriptor(bits) => {
            let (descriptor, mut left) = (Descriptor::new(bits, op.transposes[0]), [[0; ROWS]; WORDS]);
            for (half, group) in groups_of_a(warp).enumerate() {
                for (rows, words) in left.iter_mut().zip(read_lines(shared, MatrixRole::A, descriptor, group)?) {
                    rows.as_chunks_mut().0[half] = words;
                }
            }
            left
        }
    };
    let sums = &mut sums[..op.accumulator_words()];
    if !accumulates {
        sums.fill([0; 32]);
    }
    let b = Descriptor::new(b, op.transposes[1]);
    match op.k() {
        _ if op.d == MatrixElement::S32 => accumulate::<0>(op, &left, b, shared, sums),
        8 => accumulate::<8>(op, &left, b, shared, sums),
        16 => accumulate::<16>(op, &left, b, shared, sums),
        _ => accumulate::<32>(op, &left, b, shared, sums),
    }
}

/// The addresses of the pieces of 16 bytes that [`warpgroup_multiply`] reads: those of A, if it has a descriptor, and
/// then those of B.
pub fn warpgroup_reads(
    op: &WarpgroupMultiply,
    warp: usize,
    a: Option<u64>,
    b: u64,
) -> impl Iterator<Item = u32> + use<> {
    let a = a.map(|bits| (Descriptor::new(bits, op.transposes[0]), groups_of_a(warp)));
    let b = (Descriptor::new(b, op.transposes[1]), 0..u32::from(op.n) / 8);
    a.into_iter().chain([b]).flat_map(|(descriptor, groups)| {
        groups.flat_map(move |group| (0..PIECES).map(move |piece| descriptor.address(group, piece)))
    })
}

fn groups_of_a(warp: usize) -> std::ops::Range<u32> {
    let first = 2 * (warp % 4) as u32;
    first..first + 2
}

vectorized! {
/// `K` is the number of terms of a floating-point product, or 0 for integers.
fn accumulate<const K: usize>(
    op: &WarpgroupMultiply,
    left: &Left,
    b: Descriptor,
    shared: SharedView,
    registers: &mut [Row],
) -> Result<(), OutsideShared> {
    let negates = op.negates[0] != op.negates[1];
    let mut multiplier = Multiplier::<K>::new(Fused { left: op.a, right: op.b, sum: op.d, negates });
    multiplier.set_left(left, 0);
    for (group, registers) in (0..).zip(registers.chunks_mut(op.d.bits() as usize / 8)) {
        let right = read_lines(shared, MatrixRole::B, b, group)?;
        let mut sums = tile::read_sums(registers, op.d);
        if K == 0 {
            integer::accumulate([op.a, op.b], op.saturates, WORDS, left, &right, &mut sums);
        } else {
            multiplier.accumulate(&right, &mut sums);
        }
        tile::write_sums(&sums, registers, op.d);
    }
    Ok(())
}
}

/// The eight rows of A or columns of B from `8 * group`.
#[inline(always)]
fn read_lines(
    shared: SharedView,
    role: MatrixRole,
    descriptor: Descriptor,
    group: u32,
) -> Result<Right, OutsideShared> {
    let mut pieces = [[0; 4]; PIECES as usize];
    for (index, piece) in (0..).zip(&mut pieces) {
        let address = descriptor.address(group, index);
        let words = address.checked_sub(shared.origin).and_then(|offset| shared.words.get(offset as usize / 4..));
        *piece = *words.and_then(<[u32]>::first_chunk).ok_or(OutsideShared { role, address })?;
    }
    let mut lines = [[0; COLUMNS]; WORDS];
    for (word, lines) in lines.iter_mut().enumerate() {
        *lines = if descriptor.is_transposed {
            let element = |k: usize, line: usize| pieces[k][line / 2] >> (line % 2 * 16) & 0xffff;
            tile::build(|line| element(2 * word, line) | element(2 * word + 1, line) << 16)
        } else {
            tile::build(|line| pieces[word / 4 * 8 + line][word % 4])
        };
    }
    Ok(lines)
}
