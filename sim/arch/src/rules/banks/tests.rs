use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use BankRule::*;
use SharedAccess::*;

fn banks_of(rule: BankRule) -> u32 {
    if rule == SingleBroadcast { 16 } else { 32 }
}

/// Passes taken and ideal, for a full warp.
fn passes(rule: BankRule, kind: SharedAccess, width: u32, address: impl Fn(u32) -> u32) -> (u32, u32) {
    let addresses = std::array::from_fn(|lane| address(lane as u32));
    let Passes { taken, ideal } = bank_passes(rule, banks_of(rule), &addresses, u32::MAX, width, kind);
    (taken, ideal)
}

#[test]
fn a_stride_conflicts_by_its_common_factor_with_the_banks() {
    let strides = [1, 2, 3, 4, 6, 8, 16, 32, 33, 64];
    let of_16 = [1, 2, 1, 4, 2, 8, 16, 16, 1, 16];
    let of_32 = [1, 2, 1, 4, 2, 8, 16, 32, 1, 32];
    for (index, stride) in strides.into_iter().enumerate() {
        for kind in [Load, Store, Atomic] {
            let of = |rule| passes(rule, kind, 4, |t| 4 * stride * t);
            assert_eq!(of(SingleBroadcast), (2 * of_16[index], 2), "stride {stride}");
            assert_eq!(of(Multicast), (of_32[index], 1), "stride {stride}");
            assert_eq!(of(PairedMulticast), (of_32[index], 1), "stride {stride}");
        }
    }
}

/// CUDA C Programming Guide 4.0, sections F.3.3 and F.4.3.
#[test]
fn the_programming_guides_patterns() {
    for (pattern, width, stride, on_1x, on_2x) in [
        ("one word", 4, 0, (2, 2), (1, 1)),
        ("char[t]", 1, 1, (8, 2), (1, 1)),
        ("char[4t]", 1, 4, (2, 2), (1, 1)),
        ("double[t]", 8, 8, (8, 4), (2, 2)),
        ("a field of three floats", 4, 12, (2, 2), (1, 1)),
        ("a field of two floats", 4, 8, (4, 2), (2, 1)),
        ("float4[t]", 16, 16, (32, 8), (8, 4)),
    ] {
        assert_eq!(passes(SingleBroadcast, Load, width, |t| stride * t), on_1x, "{pattern}");
        assert_eq!(passes(Multicast, Load, width, |t| stride * t), on_2x, "{pattern}");
    }
    let permuted = |t| 4 * ((t * 5 + 3) % 32 + 32 * t);
    assert_eq!(passes(SingleBroadcast, Load, 4, permuted), (2, 2));
    assert_eq!(passes(Multicast, Load, 4, permuted), (1, 1));
    // Only one of two words can be broadcast at a time on 1.x.
    assert_eq!(passes(SingleBroadcast, Load, 4, |t| t % 2 * 4), (4, 2));
    assert_eq!(passes(Multicast, Load, 4, |t| t % 2 * 4), (1, 1));
}

/// CUDA C Programming Guide 5.5, section G.5.3. Mei and Chu measure the strides 2, 4 and 6.
#[test]
fn wide_banks_conflict_only_between_rows() {
    let strides = [1, 2, 3, 4, 6, 8, 16, 32, 33, 64];
    for (rule, degrees) in
        [(WideBanks, [1, 1, 1, 2, 2, 4, 8, 16, 1, 32]), (WideBanksOfEightBytes, [1, 1, 2, 2, 1, 4, 8, 16, 1, 32])]
    {
        for kind in [Load, Store] {
            assert_eq!(strides.map(|stride| passes(rule, kind, 4, |t| 4 * stride * t)), degrees.map(|n| (n, 1)));
        }
        assert_eq!(passes(rule, Load, 8, |t| 8 * t), (1, 1));
        assert_eq!(passes(rule, Load, 16, |t| 16 * t), (2, 2));
        assert_eq!(passes(rule, Load, 16, |_| 64), (1, 1));
        assert_eq!(passes(rule, Atomic, 4, |_| 64), (32, 1));
    }
}

/// Wavefronts per request, as Nsight Compute counts them on an H100.
#[test]
fn wavefronts_of_an_h100() {
    // Width, stride in elements, wavefronts.
    let loads = [(4, 0, 1), (4, 1, 1), (4, 2, 2), (4, 8, 8), (4, 32, 32), (4, 33, 1)];
    let wide_loads = [(8, 1, 2), (8, 2, 4), (16, 0, 2), (16, 1, 4), (16, 2, 8)];
    for (width, stride, wavefronts) in loads.into_iter().chain(wide_loads) {
        assert_eq!(passes(PairedMulticast, Load, width, |t| width * stride * t).0, wavefronts, "{width} × {stride}");
    }
    for (width, wavefronts) in [(4, 1), (8, 2), (16, 4)] {
        assert_eq!(passes(PairedMulticast, Store, width, |t| width * t).0, wavefronts);
    }
    // A window that slides round an array of 8-byte elements, read whole and by its low words.
    for shift in 97..=112 {
        assert_eq!(passes(PairedMulticast, Load, 8, |t| (t + shift) % 128 * 8).0, 2);
        assert_eq!(passes(PairedMulticast, Load, 4, |t| (t + shift) % 128 * 8).0, 2);
    }
}

#[test]
fn only_loads_that_pair_up_in_one_way_are_halved() {
    assert_eq!(passes(PairedMulticast, Load, 16, |t| t / 2 * 16), (2, 2));
    assert_eq!(passes(PairedMulticast, Load, 16, |t| (t / 4 * 2 + t % 2) * 16), (2, 2));
    assert_eq!(passes(PairedMulticast, Load, 8, |t| t / 2 * 8), (1, 1));
    assert_eq!(passes(PairedMulticast, Load, 16, |t| t % 4 * 16), (4, 4));
    assert_eq!(passes(PairedMulticast, Load, 16, |t| if t < 16 { t / 2 * 16 } else { t % 2 * 16 }), (4, 4));
    assert_eq!(passes(PairedMulticast, Store, 16, |t| t / 2 * 16), (4, 4));
}

#[test]
fn atomics_on_one_address_go_lane_by_lane() {
    for (rule, groups) in [(SingleBroadcast, 2), (Multicast, 1), (PairedMulticast, 1)] {
        assert_eq!(passes(rule, Atomic, 4, |_| 64), (32, groups));
        assert_eq!(passes(rule, Store, 4, |_| 64), (groups, groups));
    }
}

/// The rules word by word, with no short cut.
fn by_the_book(rule: BankRule, banks: u32, addresses: &[u32; 32], lanes: u32, width: u32) -> u32 {
    let active = |lane: &usize| lanes >> lane & 1 != 0;
    let pairs_with =
        |bit: usize| (0..32).filter(active).all(|t| !active(&(t ^ bit)) || addresses[t] == addresses[t ^ bit]);
    let size = match rule {
        SingleBroadcast => 16,
        PairedMulticast if pairs_with(1) || pairs_with(2) => (256 / width as usize).min(32),
        _ => (128 / width as usize).min(32),
    };
    let mut passes = 0;
    for first in (0..32).step_by(size) {
        let mut words: Vec<u32> = (first..first + size).filter(active).map(|lane| addresses[lane] / 4).collect();
        if rule == SingleBroadcast {
            while let Some(&broadcast) = words.first() {
                let mut used = BTreeSet::from([broadcast % banks]);
                words.retain(|&word| word != broadcast && !used.insert(word % banks));
                passes += width.div_ceil(4);
            }
        } else if !words.is_empty() {
            let all: BTreeSet<u32> = words.iter().flat_map(|&word| word..word + width.div_ceil(4)).collect();
            let in_bank = |bank| all.iter().filter(|&word| word % banks == bank).count() as u32;
            passes += (0..banks).map(in_bank).max().unwrap() + u32::from(rule == Multicast && width == 16);
        }
    }
    passes
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fast_paths_follow_the_rules_and_ignore_idle_lanes(
        banks in prop::sample::select(vec![1u32, 2, 8, 16, 16, 32, 32, 64]),
        width in prop::sample::select(vec![1u32, 2, 4, 4, 8, 16]),
        (offset, stride, repeat) in (0..40u32, prop::sample::select(vec![0u32, 1, 1, 2, 33]), 1..3u32),
        strays in prop_oneof![Just(0), (0..32).prop_map(|lane| 1u32 << lane), any::<u32>()],
        noise in prop::array::uniform32(0..100u32),
        lanes in prop_oneof![Just(u32::MAX), 1..=u32::MAX, 1..256u32],
    ) {
        let addresses = std::array::from_fn(|t| match (lanes >> t & 1, strays >> t & 1) {
            (0, _) => !noise[t],
            (_, 0) => (offset + t as u32 / repeat * stride) * width,
            _ => noise[t] * width,
        });
        for rule in [SingleBroadcast, Multicast, PairedMulticast] {
            let Passes { taken, ideal } = bank_passes(rule, banks, &addresses, lanes, width, Load);
            prop_assert_eq!(taken, by_the_book(rule, banks, &addresses, lanes, width), "{:?}", rule);
            prop_assert!((1..=taken).contains(&ideal));
        }
    }
}
