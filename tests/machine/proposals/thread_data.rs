use gpusim::report::Limiter;
use gpusim::{CompileOptions, Home};

use super::{gpu, kernel, placing, refused, repeat, run};
use crate::support::{assert_near, line};

/// Fills `words` of `array` with their indices, and sums them four times over. Lane n starts at `n & spread`.
pub fn indexed(declaration: &str, words: u32, spread: u32) -> String {
    let element = |start: &str| {
        format!(
            "add.u32 %r2, %r63, {start}; and.b32 %r2, %r2, {}; mov.u32 %r3, array; mad.lo.u32 %r3, %r2, 4, %r3;",
            words - 1
        )
    };
    let fill = repeat("fill", words, &format!("{}\n st.local.u32 [%r3], %r2;", element("0")));
    let sum =
        repeat("sum", 4 * words, &format!("{} ld.local.u32 %r4, [%r3]; add.u32 %sum, %sum, %r4;", element("%r5")));
    kernel("", &format!("{declaration} and.b32 %r5, %t, {spread}; {fill} {sum}"))
}

pub const ARRAY: &str = ".local .align 4 .b8 array[64];";

#[test]
fn an_array_in_addressable_registers_trades_occupancy_for_local_traffic() {
    let at = |config, spread| run(gpu(config, &[], &indexed(ARRAY, 16, spread)), line(1, 128));
    let (local, uniform, spread) =
        (at("sm_10", 0), at("sm_10+addressable_registers", 0), at("sm_10+addressable_registers", 15));
    assert_eq!((&uniform.sums, &spread.sums), (&vec![4 * 120; 128], &vec![4 * 120; 128]));
    assert_eq!(uniform.report.registers.per_thread, local.report.registers.per_thread + 16);
    assert_eq!((uniform.timing.local.load.requests, uniform.timing.dram.read_bytes), (0, 0));
    // 8192 registers, allotted 256 at a time, hold 6 blocks of 128 threads with up to 10 each, and fewer with 16 more.
    let blocks = 8192 / (128 * uniform.report.registers.per_thread).next_multiple_of(256);
    assert_eq!([&local, &uniform].map(|ran| ran.report.occupancy.blocks_per_sm), [6, blocks]);
    assert_eq!(uniform.report.occupancy.limiter, Limiter::Registers);
    // Each of 64 loads takes 24 cycles in place of 444.
    assert_near(local.cycles() - uniform.cycles(), 64.0 * 420.0, 10.0, "cycles saved");
    let passes = |ran: &super::Ran| ran.timing.register_file.clone().unwrap().load.transactions;
    assert_eq!([passes(&uniform), passes(&spread)], [4 * 64, 4 * 64 * 16]);
}

#[test]
fn an_array_too_large_for_the_register_file_stays_or_is_refused() {
    let ptx = indexed(".local .align 4 .b8 array[256];", 64, 0);
    let addressable = || gpu("sm_10+addressable_registers", &[], &ptx);
    assert_eq!(run(addressable(), line(1, 256)).report.registers.array_registers, Some(0));
    assert_eq!(run(addressable(), line(1, 64)).report.registers.array_registers, Some(64));
    refused(
        addressable().with(placing("array", Home::Register)),
        line(1, 256),
        &["take 64", "256 threads may have 32"],
    );
    let ran = run(addressable().with(placing("array", Home::Local)), line(1, 64));
    assert_eq!(ran.report.registers.array_registers, Some(0));
}

#[test]
fn scratch_that_is_sized_at_launch_is_interleaved() {
    let ptx = indexed(".extern .local .align 4 .b8 array[];", 32, 0);
    let ran = run(gpu("sm_10+dynamic_local", &[], &ptx), line(2, 64).local_bytes(128).check(true));
    assert_eq!(ran.sums, vec![4 * 496; 128]);
    // 4 warps load 128 times, each half-warp in one transaction.
    assert_eq!((ran.timing.local.load.transactions, ran.timing.dram.read_bytes), (1024, 1024 * 64));
    refused(
        gpu("sm_10+dynamic_local", &[], &ptx),
        line(1, 1).local_bytes(124),
        &["out-of-bounds local store", "(dynamic local memory)"],
    );
    refused(gpu("sm_10+dynamic_local", &[], &ptx), line(1, 1).local_bytes(32 << 10), &["32 KB of local", "16 KB"]);
    refused(gpu("sm_10", &[], &ptx), line(1, 1), &["sm_10+dynamic_local"]);
    refused(gpu("sm_10", &[], &kernel("", "")), line(1, 1).local_bytes(4), &["sm_10+dynamic_local"]);
}

/// `count` values, `%r8` on, each updated on every turn.
pub fn pressure(declarations: &str, before: &str, count: u32) -> String {
    let each = |line: &dyn Fn(u32) -> String| (8..8 + count).map(line).collect::<String>();
    let start = each(&|n| format!("add.u32 %r{n}, %t, {n};"));
    let turn = each(&|n| format!("xor.b32 %r{n}, %r{n}, %r63; add.u32 %r{n}, %r{n}, 7;\n"));
    let sum = each(&|n| format!("add.u32 %sum, %sum, %r{n};"));
    kernel(declarations, &format!("{before} {start} {} {sum}", repeat("turn", 20, &turn)))
}

pub fn pressure_sums(threads: u32, count: u32) -> Vec<u32> {
    let value = |start| (0..20).fold(start, |value, turn| (value ^ turn) + 7);
    (0..threads).map(|thread| (8..8 + count).map(|n| value(thread + n)).sum()).collect()
}

#[test]
fn spills_take_only_the_shared_memory_that_occupancy_leaves() {
    let capped = |config, shared_bytes| {
        let options = CompileOptions::default().max_registers(16);
        run(gpu(config, &[], &pressure("", "", 20)).with(options), line(1, 256).shared_bytes(shared_bytes))
    };
    let (local, roomy, tight) =
        (capped("sm_10", 0), capped("sm_10+spill_to_shared", 8200), capped("sm_10+spill_to_shared", 4000));
    assert_eq!((&roomy.sums, &tight.sums), (&pressure_sums(256, 20), &pressure_sums(256, 20)));
    // A slot takes 1 KB a block. One block leaves 16384 - 8200 - 24 bytes, and each of two 8192 - 4000 - 24.
    assert_eq!([&roomy, &tight].map(|ran| ran.report.registers.shared_spill_bytes), [Some(7 * 4), Some(4 * 4)]);
    assert_eq!([&local, &roomy, &tight].map(|ran| ran.report.occupancy.blocks_per_sm), [2, 1, 2]);
    assert_eq!(roomy.timing.shared.load.bank_conflicts, Some(0));

    // With room for all, a reload takes 36 cycles in place of 444.
    let lone = |config| {
        run(gpu(config, &[], &pressure("", "", 20)).with(CompileOptions::default().max_registers(16)), line(1, 32))
    };
    let (slow, fast) = (lone("sm_10"), lone("sm_10+spill_to_shared"));
    assert_eq!((fast.timing.local.load.requests, fast.timing.dram.read_bytes), (0, 0));
    assert!((2.0..444.0 / 36.0).contains(&(slow.cycles() / fast.cycles())), "{} and {}", slow.cycles(), fast.cycles());
}
