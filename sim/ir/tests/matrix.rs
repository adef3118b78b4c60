//! Products of seeded matrices against the checksums of what an H100 computed, from `tests/hopper/record.py`.

use gpusim_ir::MatrixElement::*;
use gpusim_ir::semantics::{
    FactorA, OutsideShared, Row, SharedView, matrix_multiply, warpgroup_multiply, warpgroup_reads,
};
use gpusim_ir::{MatrixElement, MatrixLayout, MatrixMultiply, MatrixRole, MatrixShape, WarpgroupMultiply};
use proptest::prelude::*;

/// SplitMix64's outputs, with floats masked to exponents from −3 to 0.
fn numbers(element: MatrixElement, bytes: usize, seed: u64) -> Vec<u32> {
    let (keep, force) = match element {
        E4m3 => (0x9f9f_9f9f, 0x2020_2020),
        E5m2 => (0x8f8f_8f8f, 0x3030_3030),
        F16 => (0x8fff_8fff, 0x3000_3000),
        F32 => (0x81ff_ffff, 0x3e00_0000),
        _ => (u32::MAX, 0),
    };
    let outputs = (1..=bytes as u64 / 8).map(|index| {
        let z = seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    });
    outputs.flat_map(|z| [z as u32, (z >> 32) as u32]).map(|word| word & keep | force).collect()
}

/// One warp's rows of a buffer that holds one register of four warps after another.
fn rows(words: &[u32], warp: usize) -> Vec<Row> {
    words.as_chunks().0.iter().skip(warp).step_by(4).copied().collect()
}

/// The CRC-32 of such a buffer.
fn checksum(warps: [Vec<Row>; 4]) -> u32 {
    let words = (0..warps[0].len()).flat_map(|register| warps.iter().flat_map(move |rows| rows[register]));
    !words.fold(!0, |crc, word| (0..32).fold(crc ^ word, |crc, _| crc >> 1 ^ (0xedb8_8320 * (crc & 1))))
}

fn wgmma(n: u16, d: MatrixElement, a: MatrixElement, b: MatrixElement) -> WarpgroupMultiply {
    let (negates, transposes) = ([false; 2], [false; 2]);
    WarpgroupMultiply { n, a, b, d, a_in_registers: false, negates, transposes, saturates: false }
}

/// A factor is its descriptor, and the size and seed of its own part of shared memory.
fn run(op: WarpgroupMultiply, a: (u64, usize, u64), b: (u64, usize, u64), seed: u64) -> u32 {
    assert!(op.is_valid());
    let words = [numbers(op.a, a.1, a.2), numbers(op.b, b.1, b.2)].concat();
    let (shared, sums) =
        (SharedView { words: &words, origin: 0x400 }, numbers(op.d, 512 * op.accumulator_words(), seed));
    let (a, b) = (FactorA::Descriptor(a.0 + 0x40), b.0 + 0x40 + a.1 as u64 / 16);
    checksum(std::array::from_fn(|warp| {
        let mut sums = rows(&sums, warp);
        warpgroup_multiply(&op, warp, a, b, true, shared, &mut sums).unwrap();
        sums
    }))
}

#[test]
fn wgmma_of_halves_with_transposes_and_base_offsets() {
    let op = WarpgroupMultiply { negates: [true; 2], transposes: [true; 2], ..wgmma(24, F32, F16, F16) };
    assert_eq!(run(op, (0x8008002000200020, 3072, 16329), (0x8002004000200040, 3072, 19187), 19630), 0x4f8e8a1f);
    let op = WarpgroupMultiply { negates: [false, true], ..wgmma(16, F16, F16, F16) };
    assert_eq!(run(op, (0x8000002000200028, 5120, 64986), (0x4000004000400046, 4096, 14852), 48763), 0x8ffe6026);
}

#[test]
fn wgmma_of_fp8_keeps_13_bits() {
    let op = wgmma(24, F32, E4m3, E5m2);
    assert_eq!(run(op, (0x4006001e00400016, 5120, 45992), (0x700290000, 2048, 24317), 56554), 0x34f44c9a);
}

#[test]
fn wgmma_of_bytes_and_bits() {
    let op = wgmma(16, S32, S8, U8);
    assert_eq!(run(op, (0x8000002000400002, 5120, 24081), (0xc000004000400040, 3072, 33665), 25135), 0xde8b076f);
    let op = wgmma(16, S32, B1, B1);
    assert_eq!(run(op, (0x400c004000400006, 9216, 40733), (0x2900280048, 3072, 40231), 55690), 0xe8d63e8e);
}

#[test]
fn mma_of_fp8_is_made_of_halves() {
    let recorded =
        [(16, E5m2, F32, [62428, 54017, 21529], 0x53f4f694), (32, E4m3, F16, [39251, 59204, 58575], 0x3508f4f4)];
    for (k, a, d, seeds, expected) in recorded {
        let (shape, a_layout, b_layout) = (MatrixShape { m: 16, n: 8, k }, MatrixLayout::Row, MatrixLayout::Column);
        let op = MatrixMultiply { shape, a, b: a, c: d, d, a_layout, b_layout, saturates: false };
        let (k, words) = (usize::from(k), d.bits() as usize / 8);
        let inputs = [numbers(a, 64 * k, seeds[0]), numbers(a, 32 * k, seeds[1]), numbers(d, 512 * words, seeds[2])];
        let outputs = std::array::from_fn(|warp| {
            let mut outputs = vec![[0; 32]; words];
            matrix_multiply(&op, &rows(&inputs.concat(), warp), &mut outputs);
            outputs
        });
        assert_eq!(checksum(outputs), expected);
    }
}

/// Multiplies matrices whose words are all `factor`, and adds `addend`.
fn uniform(element: MatrixElement, factor: u32, addend: u32) -> u32 {
    let (shared, mut sums) = (SharedView { words: &[factor; 64], origin: 0 }, [[addend; 32]; 4]);
    warpgroup_multiply(&wgmma(8, F32, element, element), 0, FactorA::Descriptor(0), 0, true, shared, &mut sums)
        .unwrap();
    sums[0][0]
}

#[test]
fn sums_beyond_the_ordinary_are_still_exact() {
    // 16 × (2 − 2^-10)² + 1.5 overflows 32 bits once aligned.
    assert_eq!(f32::from_bits(uniform(F16, 0x3fff_3fff, 1.5f32.to_bits())), 65.4375 + 1.0 / 65536.0);
    // 16 × (2^-70)² is subnormal, and 16 × (2^62)² overflows.
    assert_eq!(uniform(Bf16, 0x1c80_1c80, 0), 1 << (149 - 136));
    assert_eq!(uniform(Bf16, 0x5e80_5e80, 0), f32::INFINITY.to_bits());
    assert_eq!(uniform(F16, 0x7c00_7c00, f32::NEG_INFINITY.to_bits()), 0x7fff_ffff);
}

proptest! {
    #[test]
    fn a_product_fails_at_the_first_read_outside_shared_memory(
        a: u64,
        b: u64,
        transposes: [bool; 2],
        seed: u64,
        is_near: bool,
    ) {
        let op = WarpgroupMultiply { transposes, ..wgmma(16, F32, Bf16, Bf16) };
        let [a, b] = [a, b].map(|bits| if is_near { bits & 0xffff_c01f_c01f_c0ff } else { bits });
        let words = numbers(Bf16, 4096, seed);
        let shared = SharedView { words: &words, origin: 0x400 };
        let outside = warpgroup_reads(&op, 1, Some(a), b).enumerate().find(|(_, at)| !(0x400..0x1400).contains(at));
        let expected = outside.map(|(index, address)| {
            OutsideShared { role: if index < 32 { MatrixRole::A } else { MatrixRole::B }, address }
        });
        let result = warpgroup_multiply(&op, 1, FactorA::Descriptor(a), b, true, shared, &mut [[0; 32]; 8]);
        prop_assert_eq!(result.err(), expected);
    }
}
