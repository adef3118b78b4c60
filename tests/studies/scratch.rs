use crate::support::{Study, within};

#[test]
fn scratch_is_fast_only_when_interleaved_and_indexed_alike() {
    let study = Study::run("scratch/uniform.ron", 0);
    let local = study.side("local");

    // 256 half-warps read 100 words each: in one transaction if it coalesces, and in 16 if not.
    assert_eq!(local.count("local.load.transactions"), 256 * 100);
    assert_eq!(study.side("block").count("block.load.transactions"), 256 * 100);
    assert_eq!(study.side("local/lane").count("local.load.transactions"), 256 * 100 * 16);
    assert_eq!(study.side("block/lane").count("block.load.transactions"), 256 * 100 * 16);

    // 4096 × 400 bytes each way take 44 µs at the 74 GB/s of a published copy, and the launch takes 3.
    within(local.microseconds(), 40.0..65.0);
    within(study.side("block").against(local), 0.85..1.15);
    // The same traffic, and with its multiplication reduced, a step of 9 instructions becomes one of 10. On a card of
    // the time it ran at 1.09 of local memory's speed.
    within(study.side("interleaved").against(local), 1.0 / 1.09..10.0 / 9.0);
    // The published copy falls from 74 to 7 GB/s when it does not coalesce.
    for label in ["contiguous", "local/lane", "interleaved/lane", "contiguous/lane", "block/lane"] {
        within(study.side(label).against(local), 7.0..13.0);
    }
}

#[test]
fn three_features_give_a_block_96_kb_without_a_pool() {
    let study = Study::run("scratch/sized.ron", 2);
    study.fails("shared", "cannot_launch", &["96 KB", "16 KB"]);

    // 96 blocks move 96 KB each way: 255 µs at 74 GB/s, and 218 at the peak. Issue takes as long: 48 warps on an SM
    // make 192 steps of 9 to 15 instructions, at 4 cycles each, in 246 to 410 µs.
    for label in ["global", "cached", "block", "local"] {
        within(study.side(label).microseconds(), 218.0..480.0);
    }
    // Each of 16 SMs holds 768 threads, so half of the grid is resident. Slots may be padded a little.
    let block = study.side("block");
    assert_eq!(block.count("block_memory.slots"), 16 * 3);
    within(block.count("block_memory.total_bytes"), 48 * 96 * 1024..49 * 96 * 1024);
    // A word is read only after 96 KB of others, which have pushed it out of 16 KB.
    let cached = study.side("cached");
    within(cached.count("block_cache.hits"), ..cached.count("block_cache.misses") / 20);
}
