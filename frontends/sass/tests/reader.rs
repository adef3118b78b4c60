//! The reader on listings of `lookup.ptx`, as they are and with one thing changed. It needs no tool.

mod support;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use gpusim_ir::Space;
use gpusim_ir::address_map::CONST_START;
use gpusim_ir::machine::{Assembly, Operation, Schedule, Value};
use gpusim_sass::abridged;
use support::{VARIABLE_STRIDE, read};

const TURING: &str = include_str!("listings/sm_75.sass");
const HOPPER: &str = include_str!("listings/sm_90.sass");

fn lookup(text: &str) -> Assembly {
    read(text).unwrap().remove(0)
}

fn refusal(old: &str, new: &str) -> String {
    assert!(HOPPER.contains(old));
    read(&HOPPER.replace(old, new)).expect_err(new).to_string()
}

#[test]
fn a_kernel_takes_what_its_source_declares() {
    for text in [TURING, HOPPER, &abridged(HOPPER), &HOPPER.replace('\n', "\r\n")] {
        let assembly = lookup(text);
        assert_eq!((assembly.parameter_bytes, assembly.static_shared_bytes), (8, 32 * 4));
        let spaces = assembly.code.iter().filter_map(|(instr, _)| match instr.op {
            Operation::Load(access) | Operation::Store(access) => Some(access.space),
            _ => None,
        });
        assert_eq!(Vec::from_iter(spaces), [Space::Const, Space::Shared, Space::Generic, Space::Shared, Space::Global]);
    }
}

#[test]
fn the_bank_of_constants_leads_to_the_devices_variables() {
    let bank = lookup(HOPPER).constant_bank.unwrap();
    let places = [0, 15, 16, 47, 48].map(|offset| bank.on_device(offset).map(|address| address - CONST_START));
    assert_eq!(places, [Some(0), Some(15), Some(VARIABLE_STRIDE), Some(VARIABLE_STRIDE + 31), None]);
}

/// Bits 105 to 108 are the stall count, 110 to 112 and 113 to 115 the counters that it raises, and 116 to 121 those that
/// it awaits (Jia and others, "Dissecting the NVIDIA Turing T4 GPU via Microbenchmarking", section 2.1).
#[test]
fn the_schedule_is_read_from_the_encoding() {
    let (before, after) = HOPPER.split_once("LDC R1, c[0x0][0x28] ;").unwrap();
    let [first, _, rest] = after.splitn(3, '\n').collect::<Vec<_>>()[..] else { panic!() };
    // Bit 45 is clear, which asks to yield.
    let high: u64 = 9 << 41 | 2 << 46 | 7 << 49 | 0b10_0001 << 52;
    let assembly = lookup(&format!("{before}LDC R1, c[0x0][0x28] ;{first}\n /* {high:#018x} */\n{rest}"));
    let expected = Schedule {
        stall_cycles: 9,
        write_counter: Some(2),
        read_counter: None,
        awaited_counters: 0b10_0001,
        yields: true,
        reused: [0; 2],
    };
    assert_eq!(assembly.code[0].0.native.as_ref().unwrap().schedule, expected);
}

/// ptxas makes this of `cvt.rn.f64.u64` of 2 to the 61st.
#[test]
fn an_immediate_of_64_bits_is_its_high_word() {
    let old = "MOV R2, 0x400 ; /* 0x00000400";
    let assembly = lookup(&HOPPER.replace(old, "I2F.F64.U64 R2, 0x20000000 ; /* 0x20000000"));
    assert_eq!(Value::join(&assembly.code[2].0.operands), Some(1 << 61));
}

#[test]
fn what_is_not_known_is_named_and_never_guessed() {
    for (old, new, said) in [
        ("IMAD R7,", "IMAC R7,", "the opcode of `IMAC R7, R9, 0x4, R4`"),
        ("LDS R6,", "LDS.ODD R6,", "the modifier .ODD of `LDS.ODD R6, [R6+0x7c]`"),
        ("STS [R7], R0", "STS [R7], R0, R1", "the operands of `STS [R7], R0, R1`"),
        ("STS [R7], R0", "STS [R7], |R0|", "the operands"),
        ("SR_TID.X", "SR_TID.W", "the operands"),
        ("c[0x0][0xd0]", "c[0x0][0x1f0]", "the constant of `ULDC.64 UR4, c[0x0][0x1f0]`"),
        ("c[0x0][0x210]", "c[0x0][0x218]", "the constant"),
        ("BRA `(.L_x_0)", "BRA `(.L_x_9)", "`.L_x_9`"),
        (".target\tsm_90", ".target\tsm_100", "the code is for sm_100"),
    ] {
        let refusal = refusal(old, new);
        assert!(refusal.contains(said), "{refusal}");
    }
}

const WORDS: [&str; 22] = [
    "",
    "R255",
    "R254.64",
    "UR63",
    "P7",
    "-",
    "|",
    "[",
    "]",
    ",",
    "\n",
    "0xffffffffffffffff",
    "-0x80000000",
    ".128",
    "`(lookup)",
    "c[0x3][0xffff]",
    "c[0x4][R0]",
    "CALL.REL.NOINC",
    "RET.ABS.NODEC",
    "BRX",
    "99999999999",
    "é",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// `read` checks whatever it accepts.
    #[test]
    fn a_damaged_listing_is_refused_or_sound(
        text in prop::sample::select(vec![TURING, HOPPER]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&WORDS[..])), 1..4),
    ) {
        let mut words = Vec::from_iter(text.split_inclusive([' ', '\t', '\n', ',', '.']));
        for (place, word) in edits {
            *place.get_mut(&mut words) = word;
        }
        if let Err(error) = read(&words.concat()) {
            prop_assert!(!error.to_string().is_empty());
        }
    }
}
