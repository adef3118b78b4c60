use gpusim::Home;

use super::{gpu, kernel, placing, refused, repeat, run};
use crate::support::{assert_near, line};

/// Each thread fills its column of `rows` rows of 64 words, and then sums its neighbour's.
fn table(declarations: &str, space: &str, rows: u32) -> String {
    let cell = |thread| format!("mad.lo.u32 %r2, %r63, 64, {thread}; mov.u32 %r3, table; mad.lo.u32 %r2, %r2, 4, %r3;");
    let fill = repeat("fill", rows, &format!("{} add.u32 %r4, %id, %r63; st.{space}.u32 [%r2], %r4;", cell("%t")));
    let sum = repeat("sum", rows, &format!("{} ld.{space}.u32 %r4, [%r2]; add.u32 %sum, %sum, %r4;", cell("%r5")));
    kernel(declarations, &format!("{fill} bar.sync 0; xor.b32 %r5, %t, 32; {sum}"))
}

fn table_sums(threads: u32, rows: u32) -> Vec<u32> {
    (0..threads).map(|id| rows * (id ^ 32) + rows * (rows - 1) / 2).collect()
}

const ALIGNED: &str = ".block .align 128 .b8 table[2048];";

#[test]
fn aligned_block_memory_coalesces_and_its_footprint_follows_resident_blocks() {
    let ptx = table(ALIGNED, "block", 8);
    let [few, many] = [128, 1280].map(|blocks| run(gpu("sm_10+block_memory", &[], &ptx), line(blocks, 64)));
    assert_eq!(many.sums, table_sums(1280 * 64, 8));
    // 128 blocks × 2 warps × 8 rows, and a transaction of 64 bytes for each half-warp.
    let block = few.timing.block.unwrap();
    assert_eq!((block.load.requests, block.load.transactions, block.store.bytes_moved), (2048, 4096, 4096 * 64));
    assert_eq!(few.timing.dram.read_bytes, 128 * 2048);
    // 8 blocks on each of 16 SMs. 8 pieces of 256 bytes become 11, the next count that is prime to 6 partitions.
    let memory = many.report.block_memory.unwrap();
    assert_eq!((memory.bytes_per_block, memory.slots, memory.total_bytes), (2048, 128, 128 * 11 * 256));
    assert_eq!(few.report.block_memory, Some(memory));
}

#[test]
fn a_table_one_word_off_takes_a_transaction_per_lane_unless_coalescing_is_relaxed() {
    let ptx = table(".block .align 128 .b8 table[8196];", "block", 32).replace("%r3, table", "%r3, table+4");
    let [strict, relaxed] = ["sm_10+block_memory", "sm_10+relaxed_coalescing+block_memory"]
        .map(|config| run(gpu(config, &[], &ptx), line(128, 64)));
    let loads = |ran: &super::Ran| ran.timing.block.clone().unwrap().load;
    // A warp's halves take 16 × 32 bytes each; relaxed, a whole line, and then 64 + 32 bytes astride two.
    assert_eq!([loads(&strict).transactions, loads(&relaxed).transactions], [32, 3].map(|count| count * 128 * 2 * 32));
    // With 12 bytes of overhead a transaction, DRAM moves 32 × 44 against 224 + 3 × 12.
    assert_near(strict.cycles() / relaxed.cycles(), 1408.0 / 260.0, 35.0, "speed-up");
}

#[test]
fn emulation_pays_an_addition_for_each_access_and_a_register_for_the_base() {
    let ptx = table(ALIGNED, "block", 8);
    let [native, emulated] =
        ["sm_10+block_memory", "sm_10+block_memory_emulated"].map(|config| run(gpu(config, &[], &ptx), line(300, 64)));
    assert_eq!(emulated.sums, table_sums(300 * 64, 8));
    // 16 accesses, and first the slot and a 32-bit multiply, which is 4 instructions.
    assert_eq!(emulated.report.warp_instructions - native.report.warp_instructions, 600 * (16 + 1 + 4));
    assert!((1..=2).contains(&(emulated.report.registers.per_thread - native.report.registers.per_thread)));
    assert_eq!(emulated.timing.block, native.timing.block);
}

#[test]
fn a_cached_table_that_fits_never_reaches_dram_and_may_be_larger_than_shared_memory() {
    let shared = |rows: u32| table(&format!(".shared .align 128 .b8 table[{}];", 256 * rows), "shared", rows);
    let [plain, cached] =
        ["sm_10", "sm_10+shared_as_cache"].map(|config| run(gpu(config, &[], &shared(32)), line(16, 64)));
    assert_eq!((cached.timing.block_cache.clone().unwrap().misses, cached.timing.dram.read_bytes), (0, 0));
    // Tags add 4 cycles to each of 32 loads, in loops of some 170 cycles a turn.
    assert_near(cached.cycles() - plain.cycles(), 4.0 * 32.0, 30.0, "added cycles");

    refused(gpu("sm_10", &[], &shared(128)), line(16, 64), &["32 KB of shared memory", "16 KB"]);
    let large = run(gpu("sm_10+shared_as_cache", &[], &shared(128)), line(16, 64));
    assert_eq!(large.sums, table_sums(16 * 64, 128));
    // Two passes in order over twice the cache: under LRU, every line has gone before it is read.
    assert_eq!((large.timing.dram.read_bytes, large.report.occupancy.blocks_per_sm), (16 << 15, 8));
}

#[test]
fn dynamic_shared_memory_moves_to_block_memory_up_to_the_window() {
    let ptx = table(".extern .shared .align 16 .b8 table[];", "shared", 384);
    let moved = |config| gpu(config, &[], &ptx).with(placing("table", Home::Block));
    let ran = run(moved("sm_10+block_memory"), line(4, 64).shared_bytes(96 << 10));
    assert_eq!((ran.sums, ran.timing.shared.load.requests), (table_sums(256, 384), 0));
    refused(moved("sm_10+block_memory"), line(4, 64).shared_bytes(2 << 20), &["2 MB of block memory", "1 MB"]);
    refused(moved("sm_10"), line(4, 64), &["`table` is in block memory", "config=sm_10+block_memory"]);
}

#[test]
fn the_extern_area_needs_the_overlay_its_size_and_dram() {
    let ptx = table(".extern .block .b8 table[];", "block", 4);
    let launch = |bytes| line(4, 64).block_memory_bytes(bytes);
    assert_eq!(run(gpu("sm_90+block_memory", &[], &ptx), launch(1024)).sums, table_sums(256, 4));
    refused(
        gpu("sm_90+block_memory", &[], &ptx),
        launch(1020),
        &["out-of-bounds block store", "(dynamic block memory)"],
    );
    refused(gpu("sm_90", &[], &kernel("", "")), launch(4), &["sm_90+block_memory"]);
    refused(gpu("sm_10+block_memory", &["dram.capacity_bytes=8388608"], &ptx), launch(1 << 20), &["128 slots", "DRAM"]);
    refused(gpu("sm_10+block_memory", &[], &ptx), launch(u64::MAX), &["the window"]);
}

#[test]
fn no_two_running_blocks_have_one_slot() {
    // Each block counts itself in at its slot, and out again, so it finds 0 there.
    let body = "mov.u32 %r2, %blockslot; mov.u64 %d0, users; mad.wide.u32 %d0, %r2, 4, %d0;
        atom.global.add.u32 %r3, [%d0], 1; atom.global.add.u32 %r4, [%d0], -1; add.u32 %r3, %r3, %r4;
        mov.u32 %r4, %nblockslots; mad.lo.u32 %sum, %r4, 1000, %r2; mad.lo.u32 %sum, %sum, 10, %r3;";
    let ptx = kernel(".global .b32 users[128];", body);
    let gpu_with_slots = gpu("sm_10+block_memory", &[], &ptx);
    assert_eq!(gpu_with_slots.block_slots("k", &line(1, 1)), 8 * 16);
    assert_eq!(gpu_with_slots.block_slots("k", &line(1, 512)), 16);
    let mut seen = run(gpu_with_slots, line(1000, 1)).sums;
    seen.sort_unstable();
    seen.dedup();
    assert_eq!(seen, Vec::from_iter((0..128).map(|slot| (128_000 + slot) * 10 + 1)));
    refused(gpu("sm_10", &[], &ptx), line(1, 1), &["%blockslot", "sm_10+block_memory"]);
}

#[test]
fn variables_are_overlaid_only_where_a_barrier_parts_their_functions() {
    let function = |name: &str, value: u32| {
        format!(
            ".func (.reg .b32 found) {name}() {{ .block .align 128 .b8 own[4096]; .reg .b32 %a, %b;
                mov.u32 %a, %tid.x; mov.u32 %b, own; mad.lo.u32 %a, %a, 4, %b; st.block.u32 [%a], {value};
                bar.sync 0; xor.b32 %a, %a, 128; ld.block.u32 found, [%a]; ret; }}"
        )
    };
    let calls = |between| format!("call (%r2), f, (); {between} call (%r3), g, (); add.u32 %sum, %r2, %r3;");
    for (body, bytes) in [
        (calls("bar.sync 0;"), 4096),
        (calls(""), 8192),
        (calls("setp.lt.u32 %p, %t, 32; @%p barrier.sync 0; barrier.sync 0; @!%p barrier.sync 0;"), 8192),
        (repeat("again", 2, &calls("bar.sync 0;")), 8192),
    ] {
        let ptx = kernel(&(function("f", 1) + &function("g", 20)), &body);
        let ran = run(gpu("sm_20+block_memory", &[], &ptx), line(2, 64).check(true));
        assert_eq!((ran.report.block_memory.unwrap().bytes_per_block, ran.sums), (bytes, vec![21; 128]));
    }
}

#[test]
fn the_checks_see_block_memory() {
    let racing = table(ALIGNED, "block", 1).replace("bar.sync 0;", "");
    refused(gpu("sm_20+block_memory", &[], &racing), line(1, 64).check(true), &["block memory", "`table`"]);
}
