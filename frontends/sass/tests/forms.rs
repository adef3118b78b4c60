//! What single instructions compute in one lane. Each is a form that ptxas makes of the PTX that its test names.

mod support;

use gpusim_ir::machine::{Instr, Operation, Value};
use gpusim_ir::semantics::{self, alu};

const HOPPER: &str = include_str!("listings/sm_90.sass");

fn decoded(text: &str) -> Instr {
    support::read(&HOPPER.replace("MOV R2, 0x400", text)).unwrap()[0].code[2].0.clone()
}

/// The words of its results, given those of the registers that it reads, from the lowest up.
fn results(text: &str, registers: &[u32]) -> Vec<u32> {
    let instr = decoded(text);
    let mut read = Vec::from_iter(instr.operands.iter().filter_map(|word| word.reg()));
    read.sort_by_key(|reg| reg.number());
    read.dedup();
    assert_eq!(read.len(), registers.len(), "{text}");
    let value = |&word: &Value| {
        word.constant().unwrap_or_else(|| registers[read.iter().position(|&reg| word.reg() == Some(reg)).unwrap()])
    };
    let mut words = Vec::from_iter(instr.operands.iter().map(value));
    words.resize(alu::MAX_WORDS, 0);
    for &(word, modifier) in &instr.modifiers {
        let word = &mut words[usize::from(word)];
        *word = modifier.apply([*word; 2], [0; 2])[0];
    }
    let all = match instr.op {
        Operation::Alu(op) => alu::evaluate(op, words.try_into().unwrap()).to_vec(),
        Operation::Compute(op) => {
            semantics::evaluate(&op, [0, 1, 2, 3].map(|word| words[word].into())).map(|bits| bits as u32).to_vec()
        }
        op => panic!("{text} is {op:?}"),
    };
    all[..instr.results.len()].to_vec()
}

/// `add.s64` and `sub.s64` of a matrix's descriptor.
#[test]
fn a_sum_of_pairs_carries_and_extends_its_immediate() {
    assert_eq!(results("UIADD3.64 UR6, UR4, 0x2, URZ", &[u32::MAX, 7]), [1, 8]);
    assert_eq!(results("UIADD3.64 UR6, UR4, -0x80000000, URZ", &[1, 7]), [0x8000_0001, 6]);
    assert_eq!(results("UIADD3.64 UR6, -UR4, UR6, URZ", &[2, 1, 1, 7]), [u32::MAX, 5]);
}

/// Two of `max` or of `min`, on halves.
#[test]
fn the_extreme_of_three_halves_keeps_a_nan_only_if_it_is_told_to() {
    let [one, two, three, nan] = [0x3c00, 0x4000, 0x4200, 0x7fff];
    let pair = |low: u32, high: u32| high << 16 | low;
    let registers = [pair(one, nan), pair(three, one), pair(two, two)];
    assert_eq!(results("VHMNMX R2, R3, R4, R5, !PT", &registers), [pair(three, two)]);
    assert_eq!(results("VHMNMX.NAN R2, R3, R4, R5, PT", &registers), [pair(one, nan)]);
    assert_eq!(results("VHMNMX R2, R3.H0_H0, -R4.H0_H0, R5.H1_H1, !PT", &registers), [pair(two, two)]);
    // As a half, the first would be a NaN.
    assert_eq!(results("VHMNMX.BF16_V2 R2, R3, R4, R5, !PT", &[0x7e00, 0x4000, 0x3f80]), [0x7e00]);
}

#[test]
fn lanes_that_fail_a_returns_second_guard_go_on() {
    assert!(decoded("RET.REL.NODEC !P2, R8 `(lookup)").may_fall_through());
    assert!(!decoded("RET.REL.NODEC R8 `(lookup)").may_fall_through());
}

/// `neg.f16` of the upper half, which then becomes the lower.
#[test]
fn halves_change_places_and_the_lower_its_sign() {
    assert_eq!(results("HADD2 R2, R3.H0_NH1, -RZ", &[0x4000_3c00]), [0x3c00_c000]);
    assert_eq!(results("HADD2 R2, -R3.H0_NH1, -RZ", &[0x4000_3c00]), [0xbc00_4000]);
}

/// `cvt.rz.f16.f32` on Turing, of just under 2 and of a million.
#[test]
fn a_float_among_halves_is_rounded_towards_zero() {
    assert_eq!(results("HADD2 R2, R3.F32, -RZ.H0_H0", &[0x3fff_ffff]), [0x3fff_3fff]);
    assert_eq!(results("HADD2 R2, -R3.F32, -RZ.H0_H0", &[1e6_f32.to_bits()]), [0xfbff_fbff]);
}

/// `neg.s16` of each half, and `add.s16x2`.
#[test]
fn a_difference_of_halves_borrows_nothing_from_the_upper() {
    assert_eq!(results("VIADD.16x2 R2, R3, -R4", &[0x0005_0001, 0x0002_0003]), [0x0003_fffe]);
    assert_eq!(results("VIADDMNMX.S16x2 R2, R3, -R4, RZ, !PT", &[0x0005_0001, 0x0002_0003]), [0x0003_0000]);
}

/// `max.u16x2` or `min.s16x2`, and `setp.eq` of each half and the first operand's.
#[test]
fn an_extreme_of_halves_says_which_came_from_its_first_operand() {
    assert_eq!(results("VIMNMX.U16x2 R2, P0, P1, R3, R4, !PT", &[0x0001_ffff, 0x0002_0003]), [0x0002_ffff, 1, 0]);
    assert_eq!(results("VIMNMX.S16x2 R2, P0, P1, R3, R4, PT", &[0x0002_0003, 0x0002_ffff]), [0x0002_ffff, 0, 1]);
}

/// `vabsdiff4.u32.u32.u32`, without `.add` and with it.
#[test]
fn differences_of_bytes_are_packed_or_summed() {
    let registers = [0xff01_0a00, 0x0003_0400, 1000];
    assert_eq!(results("VABSDIFF4.U8 R2, R3, R4, R5", &registers), [0xff02_0600]);
    assert_eq!(results("VABSDIFF4.U8.ACC R2, R3, R4, R5", &registers), [1000 + 255 + 2 + 6]);
}
