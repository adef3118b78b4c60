use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use Coalescing::*;

/// Each transaction's address and size, sorted.
fn transactions(rule: Coalescing, addresses: &[u64; 32], lanes: u32, width: u32, through_l1: bool) -> Vec<(u64, u32)> {
    let mut pieces = vec![Piece::covering(0, 1)];
    let counting = coalesce(rule, addresses, lanes, width, through_l1, &mut pieces);
    let mut all = Vec::new();
    for Piece { line, sectors, .. } in pieces {
        match counting {
            Counting::PerPiece => {
                all.push((line * 128 + 32 * u64::from(sectors.trailing_zeros()), 32 * sectors.count_ones()));
            }
            Counting::PerSector => {
                all.extend((0..4).filter(|n| sectors >> n & 1 != 0).map(|n| (line * 128 + 32 * n, 32)))
            }
        }
    }
    all.sort();
    all
}

fn warp(address: impl Fn(u64) -> u64) -> [u64; 32] {
    std::array::from_fn(|lane| address(lane as u64))
}

fn singles(counts: &[(usize, u64)]) -> Vec<(u64, u32)> {
    counts.iter().flat_map(|&(count, address)| vec![(address, 32); count]).collect()
}

/// CUDA C Programming Guide 4.0, figure F-1.
#[test]
fn the_programming_guides_figure() {
    let of = |rule, addresses: &[u64; 32], through_l1| transactions(rule, addresses, u32::MAX, 4, through_l1);
    let ordered = warp(|t| 128 + 4 * t);
    let mut swapped = ordered;
    swapped.swap(3, 4);
    swapped.swap(19, 20);
    let misaligned = warp(|t| 132 + 4 * t);

    assert_eq!(of(StrictHalfWarp, &ordered, false), [(128, 64), (192, 64)]);
    assert_eq!(of(StrictHalfWarp, &swapped, false), singles(&[(8, 128), (8, 160), (8, 192), (8, 224)]));
    assert_eq!(of(StrictHalfWarp, &misaligned, false), singles(&[(7, 128), (8, 160), (8, 192), (8, 224), (1, 256)]));
    for aligned in [&ordered, &swapped] {
        assert_eq!(of(ShrinkingSegments, aligned, false), [(128, 64), (192, 64)]);
        assert_eq!(of(CacheLines, aligned, true), [(128, 128)]);
    }
    assert_eq!(of(ShrinkingSegments, &misaligned, false), [(128, 128), (192, 64), (256, 32)]);
    assert_eq!(of(CacheLines, &misaligned, true), [(128, 128), (256, 128)]);
    for (rule, through_l1) in [(CacheLines, false), (Sectors, true), (Sectors, false)] {
        let five = [128, 160, 192, 224, 256].map(|address| (address, 32));
        assert_eq!(of(rule, &ordered, through_l1), five[..4]);
        assert_eq!(of(rule, &swapped, through_l1), five[..4]);
        assert_eq!(of(rule, &misaligned, through_l1), five);
    }
}

/// From NVIDIA's best practices guides, or worked from the programming guide's rules.
#[test]
fn offsets_strides_and_widths() {
    // Width, offset, stride; transactions of 32, 64 and 128 bytes on 1.0 and on 1.3; lines; sectors.
    for (width, offset, stride, strict, shrinking, lines, sectors) in [
        (4, 32, 4, [32, 0, 0], [2, 0, 1], 2, 4),
        (4, 64, 4, [0, 2, 0], [0, 2, 0], 2, 4),
        (4, 0, 0, [32, 0, 0], [2, 0, 0], 1, 1),
        (4, 0, 8, [32, 0, 0], [0, 0, 2], 2, 8),
        (4, 0, 12, [32, 0, 0], [0, 2, 2], 3, 12),
        (4, 0, 128, [32, 0, 0], [32, 0, 0], 32, 32),
        (1, 0, 1, [32, 0, 0], [2, 0, 0], 1, 1),
        (2, 0, 2, [32, 0, 0], [2, 0, 0], 1, 2),
        (8, 0, 8, [0, 0, 2], [0, 0, 2], 2, 8),
        (16, 0, 16, [0, 0, 4], [0, 0, 4], 4, 16),
    ] {
        let sizes = |rule, through_l1| {
            let all = transactions(rule, &warp(|t| offset + stride * t), u32::MAX, width, through_l1);
            [32, 64, 128].map(|size| all.iter().filter(|transaction| transaction.1 == size).count())
        };
        let case = format!("width {width} at {offset} + {stride}t");
        assert_eq!(sizes(StrictHalfWarp, false), strict, "{case}");
        assert_eq!(sizes(ShrinkingSegments, false), shrinking, "{case}");
        assert_eq!(sizes(CacheLines, true), [0, 0, lines], "{case}");
        assert_eq!(sizes(CacheLines, false), [sectors, 0, 0], "{case}");
        assert_eq!(sizes(Sectors, true), [sectors, 0, 0], "{case}");
    }
}

/// The rules as the programming guide words them, lane by lane.
fn by_the_book(rule: Coalescing, addresses: &[u64; 32], lanes: u32, width: u32, through_l1: bool) -> Vec<(u64, u32)> {
    let w = u64::from(width);
    let group = match rule {
        StrictHalfWarp | ShrinkingSegments => 16,
        CacheLines => (128 / w).min(32),
        Sectors => 32,
    };
    let mut all = Vec::new();
    for first in (0..32).step_by(group as usize) {
        let active = (first..first + group).filter(|lane| lanes >> lane & 1 != 0);
        let mut pending: Vec<(u64, u64)> = active.map(|lane| (lane - first, addresses[lane as usize])).collect();
        let Some(&(k, address)) = pending.first() else { continue };
        match rule {
            StrictHalfWarp => {
                let (base, size) = (address - k * w, (16 * w).min(128));
                if w >= 4 && base % size == 0 && pending.iter().all(|&(k, address)| address == base + k * w) {
                    all.extend((0..16 * w / size).map(|n| (base + n * size, size)));
                } else {
                    all.extend(pending.iter().map(|(_, address)| (address / 32 * 32, 32)));
                }
            }
            ShrinkingSegments => {
                while let Some(&(_, address)) = pending.first() {
                    let mut size = (32 * w).min(128);
                    let served: Vec<_> = pending.extract_if(.., |lane| lane.1 / size == address / size).collect();
                    while size > 32 && served.iter().all(|lane| lane.1 / (size / 2) == address / (size / 2)) {
                        size /= 2;
                    }
                    all.push((address / size * size, size));
                }
            }
            CacheLines | Sectors => {
                let size = if rule == CacheLines && through_l1 { 128 } else { 32 };
                all.extend(pending.iter().map(|lane| (lane.1 / size * size, size)).collect::<BTreeSet<_>>());
            }
        }
    }
    all.sort();
    all.into_iter().map(|(address, size)| (address, size as u32)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fast_paths_follow_the_rules_and_ignore_idle_lanes(
        width in prop::sample::select(vec![1u32, 2, 4, 8, 16]),
        offset in prop_oneof![Just(0u64), 0..64u64],
        stride in prop::sample::select(vec![0u64, 1, 1, 1, 2, 3, 40]),
        strays in prop_oneof![Just(0), (0..32).prop_map(|lane| 1u32 << lane), any::<u32>()],
        noise in prop::array::uniform32(0..300u64),
        lanes in prop_oneof![Just(u32::MAX), (0..32, 0..32).prop_map(|(a, b)| u32::MAX >> a << b), 1..=u32::MAX],
        through_l1: bool,
    ) {
        let addresses = warp(|t| match (lanes >> t & 1, strays >> t & 1) {
            (0, _) => !noise[t as usize],
            (_, 0) => (1 << 40) + (offset + stride * t) * u64::from(width),
            _ => (1 << 40) + noise[t as usize] * u64::from(width),
        });
        let mut asked = BTreeMap::<u64, u128>::new();
        for lane in (0..32).filter(|lane| lanes >> lane & 1 != 0) {
            for byte in addresses[lane]..addresses[lane] + u64::from(width) {
                *asked.entry(byte / 128).or_default() |= 1 << (byte % 128);
            }
        }
        for rule in [StrictHalfWarp, ShrinkingSegments, CacheLines, Sectors] {
            let expected = by_the_book(rule, &addresses, lanes, width, through_l1);
            prop_assert_eq!(transactions(rule, &addresses, lanes, width, through_l1), expected, "{:?}", rule);

            let (mut pieces, mut touched) = (Vec::new(), BTreeMap::<u64, u128>::new());
            coalesce(rule, &addresses, lanes, width, through_l1, &mut pieces);
            for piece in pieces.iter().filter(|piece| piece.touched != 0) {
                prop_assert!((0..4).all(|n| piece.sectors >> n & 1 != 0 || (piece.touched >> (32 * n)) as u32 == 0));
                *touched.entry(piece.line).or_default() |= piece.touched;
            }
            prop_assert_eq!(&touched, &asked, "{:?}", rule);
        }
    }
}
