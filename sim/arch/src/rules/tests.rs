//! Occupancy and launch limits, on the shipped configs.

use super::*;
use crate::LaunchShape;
use crate::Limiter::*;
use crate::config::samples::{NAMES, shipped};
use gpusim_ir::LaunchBounds;

fn demand(threads: u32, registers: u32, shared_bytes: u64) -> Demand {
    Demand {
        threads,
        registers,
        shared_bytes,
        parameter_bytes: 24,
        barriers: 1,
        blocks: 1000,
        carveout_bytes: None,
        cluster_blocks: None,
    }
}

#[test]
fn published_and_measured_occupancies() {
    for (name, threads, registers, shared, blocks, warps, limiter) in [
        // CUDA Best Practices Guide 5.5, and Programming Guide 5.5.
        ("sm_10", 128, 12, 0, 5, 20, Registers),
        ("sm_10", 256, 12, 0, 2, 16, Registers),
        ("sm_13", 512, 16, 0, 2, 32, Warps),
        ("sm_13", 512, 17, 0, 1, 16, Registers),
        // Micikevicius, GTC 2012.
        ("sm_20", 32, 63, 3840, 8, 8, Blocks),
        ("sm_20", 64, 63, 7680, 6, 12, SharedMemory),
        ("sm_20", 64, 63, 3072, 8, 16, Blocks),
        // The occupancy calculator for 3.5 and Best Practices Guide 12.4 for 7.0, which have the same register file.
        ("sm_90", 256, 32, 4096, 8, 64, Warps),
        ("sm_90", 128, 37, 0, 12, 48, Registers),
        ("sm_90", 320, 37, 0, 4, 40, Registers),
        // The driver's answers on an H100.
        ("sm_90", 128, 31, 36864, 6, 24, SharedMemory),
        ("sm_90", 512, 31, 36864, 4, 64, Warps),
        ("sm_90", 128, 29, 4608, 16, 64, Warps),
        ("sm_90", 128, 48, 0, 10, 40, Registers),
        ("sm_90", 32, 8, 0, 32, 32, Blocks),
    ] {
        let found = occupancy(&shipped(name), &demand(threads, registers, shared));
        let case = format!("{name}: {threads}, {registers}, {shared}");
        assert_eq!((found.blocks_per_sm, found.warps_per_sm, found.limiter), (blocks, warps, limiter), "{case}");
    }
}

#[test]
fn parameters_take_shared_memory_on_1x() {
    let config = shipped("sm_10");
    let exact = occupancy(&config, &demand(64, 8, 4096 - 16 - 24));
    assert_eq!((exact.shared_bytes_per_block, exact.blocks_per_sm), (4096, 4));
    assert_eq!((exact.percent, exact.waves), (100.0 * 8.0 / 24.0, 1000.0 / 64.0));
    let over = occupancy(&config, &demand(64, 8, 4096 - 16 - 23));
    assert_eq!((over.shared_bytes_per_block, over.blocks_per_sm), (4608, 3));
}

#[test]
fn carveouts_round_up_or_fit_the_blocks() {
    let with = |name, threads, carveout_bytes| {
        let found = occupancy(&shipped(name), &Demand { carveout_bytes, ..demand(threads, 31, 36864) });
        (found.carveout_bytes / 1024, found.blocks_per_sm)
    };
    // The first three are the driver's choices on an H100.
    assert_eq!(with("sm_90", 128, None), (228, 6));
    assert_eq!(with("sm_90", 512, None), (164, 4));
    assert_eq!(with("sm_90", 1024, None), (100, 2));
    assert_eq!(with("sm_90", 128, Some(40000)), (64, 1));
    assert_eq!(with("sm_20", 128, None), (48, 1));
    assert_eq!(with("sm_20", 128, Some(1)), (48, 1));
}

#[test]
fn register_caps_divide_the_file() {
    for (name, threads, blocks, cap) in [
        ("sm_10", 512, 1, 16),
        ("sm_10", 256, 3, 10),
        ("sm_20", 256, 6, 20),
        ("sm_90", 1024, 2, 32),
        ("sm_90", 32, 1, 255),
    ] {
        assert_eq!(register_cap_for(&shipped(name), threads, blocks), cap, "{name}: {blocks} of {threads}");
    }
    assert_eq!(register_cap_for(&shipped("sm_10"), 512, 17), 0);
}

#[test]
fn absurd_demands_fit_no_block() {
    for config in NAMES.map(shipped) {
        for absurd in [demand(u32::MAX, 8, 0), demand(32, u32::MAX, 0), demand(32, 8, u64::MAX)] {
            let found = occupancy(&config, &absurd);
            assert_eq!((found.blocks_per_sm, found.waves), (0, 0.0));
        }
    }
}

struct Case {
    launch: LaunchShape,
    bounds: LaunchBounds,
    registers: u32,
    parameters: u32,
    local: u64,
}

/// The error for a small launch, with 1 KB of static shared memory, after one change.
fn refusal(name: &str, change: impl Fn(&mut Case)) -> String {
    let launch = LaunchShape::new([4, 1, 1], [512, 1, 1]);
    let mut case = Case { launch, bounds: LaunchBounds::default(), registers: 10, parameters: 8, local: 0 };
    change(&mut case);
    let Case { launch, bounds, registers, parameters, local } = case;
    let demand = Demand {
        parameter_bytes: parameters,
        carveout_bytes: launch.carveout_bytes,
        ..demand(launch.threads_per_block() as u32, registers, launch.dynamic_shared_bytes.saturating_add(1024))
    };
    match check_launch(&shipped(name), &launch, &bounds, &demand, local, 1 << 30) {
        Ok(()) => format!("fits {}", occupancy(&shipped(name), &demand).blocks_per_sm),
        Err(error) => error.to_string(),
    }
}

#[test]
fn every_limit_is_named() {
    type Change = fn(&mut Case);
    let cases: &[(&str, Change, &str)] = &[
        ("sm_20", |_| {}, "fits 3"),
        ("sm_20", |c| c.launch.grid[1] = 0, "grid's size in y is 0"),
        ("sm_20", |c| c.launch.block[2] = 0, "block's size in z is 0"),
        ("sm_10", |c| c.launch.block[1] = 2, "1024 threads, but sm_10 allows at most 512"),
        ("sm_20", |c| c.launch.block = [u32::MAX; 3], "sm_20 allows at most 1024"),
        ("sm_20", |c| c.launch.block = [1, 1, 65], "block's size in z is 65, but sm_20 allows at most 64"),
        ("sm_10", |c| c.launch.grid[2] = 2, "grid's size in z is 2, but sm_10 allows at most 1"),
        ("sm_20", |c| c.bounds.max_block = Some([16, 16, 1]), ".maxntid allows at most 256"),
        ("sm_20", |c| c.bounds.max_block = Some([16, 32, 1]), "fits 3"),
        ("sm_20", |c| c.bounds.required_block = Some([16, 32, 1]), ".reqntid requires 16,32,1"),
        ("sm_10", |c| c.registers = 16, "fits 1"),
        ("sm_10", |c| c.registers = 17, "cap the registers at 16"),
        (
            "sm_10",
            |c| c.launch.dynamic_shared_bytes = 95 << 10,
            "96 KB of shared memory, but sm_10 allows at most 16 KB",
        ),
        ("sm_10", |c| c.launch.dynamic_shared_bytes = 15 << 10, "sm_10 adds 24 bytes"),
        ("sm_90", |c| c.launch.dynamic_shared_bytes = 226 << 10, "fits 1"),
        ("sm_90", |c| c.launch.dynamic_shared_bytes = u64::MAX, "at most 227 KB"),
        ("sm_10", |c| c.parameters = 260, "take 260 bytes, but sm_10 allows at most 256 bytes"),
        ("sm_20", |c| c.launch.carveout_bytes = Some(65536), "is 64 KB, but an SM on sm_20 has at most 48 KB"),
        ("sm_90", |c| c.launch.carveout_bytes = Some(0), "fits 4"),
        ("sm_10", |c| c.local = 20 << 10, "20 KB of local memory, but sm_10 allows at most 16 KB"),
        ("sm_20", |c| c.local = 64 << 10, "64 KB × 1536 threads × 15 SMs = 1.4 GB, but only 1 GB of its 1.5 GB"),
    ];
    for (name, change, expected) in cases {
        let message = refusal(name, change);
        assert!(message.contains(expected), "{message:?} lacks {expected:?}");
    }
}
