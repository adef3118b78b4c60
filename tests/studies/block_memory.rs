use crate::support::{Study, within};

#[test]
fn a_busy_table_needs_the_cache_to_match_shared_memory() {
    let study = Study::run("block_memory/aligned.ron", 0);
    let [shared, block, emulated] = ["shared", "block", "emulated"].map(|label| study.side(label));
    let [shifted, relaxed] = ["block/shift", "relaxed/shift"].map(|label| study.side(label));

    // One table of 10 KB fits in 16, and three blocks of 256 threads fit in 768.
    assert_eq!([shared, block].map(|side| side.count("occupancy.blocks_per_sm")), [1, 3]);

    // 768 half-warps make 65 reads. Shifted, 5 of those are aligned; the rest take 16 transactions, or 1 or 2 if
    // relaxed.
    assert_eq!(block.count("block.load.transactions"), 768 * 65);
    assert_eq!(shifted.count("block.load.transactions"), 768 * (5 + 60 * 16));
    within(relaxed.count("block.load.transactions"), 768 * 65 + 1..=768 * (5 + 60 * 2));

    // In shared memory, an SM's 24 warps make 75 accesses of about 4 instructions at 4 cycles: 21 µs, and 3 to launch.
    // In DRAM, 12288 threads move 300 bytes each: 50 µs at 74 GB/s.
    within(block.against(shared), 1.5..3.0);
    within(study.side("shared/shift").against(shared), 0.98..1.02);
    // A failed read moves 8 times the bytes, or 4 times if pairs merge; a relaxed one at most twice.
    within(shifted.against(block), 4.0..10.0);
    within(relaxed.against(block), 1.2..2.0);
    within(study.side("relaxed").against(block), 0.95..1.05);
    // Eight warps read nearly the same lines one after another, so most reads hit, at the speed of shared memory.
    within(study.side("cached").against(shared), 0.8..1.4);
    within(study.side("cached/shift").against(shared), 0.8..1.4);

    // With no base register, each of 384 warps adds the base to its 75 addresses, after finding it once.
    within(emulated.count("warp_instructions") - block.count("warp_instructions"), 384 * 75..384 * 90);
    // Both spend on early loads all 10 registers that three blocks allow: 8192 / 768, rounded down.
    assert_eq!([block, emulated].map(|side| side.count("registers.per_thread")), [10, 10]);
    // Those 75 × 24 × 4 cycles on an SM are nothing beside reads that do not coalesce.
    within(study.side("emulated/shift").against(shifted), 0.95..1.1);
}

#[test]
fn frames_must_be_aligned_to_a_half_warp() {
    let study = Study::run("block_memory/stack.ron", 0);
    let aligned = study.side("128");
    let transactions = |label| study.side(label).count("block.store.transactions");

    // The five depths have 1, 2, 4, 8 and 16 calls. Padded to 32 bytes, the frames of the first, third and fifth are
    // off a multiple of 64, and take 16 transactions for one. Padded to 4, all are.
    assert_eq!(transactions("64"), transactions("128"));
    assert_eq!(transactions("32") * 31, transactions("128") * (21 * 16 + 10));
    assert_eq!(transactions("4"), transactions("128") * 16);

    // The kernel does little but save and restore, so time follows bytes: 8 times as many in a misaligned frame, which
    // is 5.7 times over all at 32. Relaxed, half-warps take 128 bytes and 96 in turn, for 64.
    within(study.side("64").against(aligned), 0.95..1.05);
    within(study.side("32").against(aligned), 4.0..7.5);
    within(study.side("4").against(aligned), 5.5..10.5);
    within(study.side("4/relaxed").against(aligned), 1.3..2.1);
}
