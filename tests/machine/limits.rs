//! What a launch may take of an SM, against `cuda_occupancy.h` and ptxas 13.0.

use gpusim::report::{Limiter, Occupancy};

use crate::support::{Arg, Gpu, line, looping, zeros};

fn occupancy(config: &str, barriers: &str) -> Occupancy {
    let mut gpu = Gpu::new(config, &[], &looping(barriers, "", "st.global.u32 [%data], %id;"));
    gpu.run("k", line(1, 64), &[zeros(1), Arg::Scalar(1)]).report.occupancy
}

#[test]
fn from_sm_90_on_blocks_share_out_64_barriers() {
    // ptxas counts up to the highest number, and all 16 if a register gives it.
    for (barriers, blocks) in [("bar.sync 15, 64;", 4), ("bar.sync 0; bar.sync 2;", 21), ("bar.sync %rounds;", 4)] {
        let found = occupancy("sm_90", barriers);
        assert_eq!((found.blocks_per_sm, found.limiter), (blocks, Limiter::Barriers), "{barriers}");
    }
    for (config, barriers) in [("sm_90", ""), ("sm_90", "bar.sync 1;"), ("sm_80", "bar.sync 15, 64;")] {
        let found = occupancy(config, barriers);
        assert_eq!((found.blocks_per_sm, found.limiter), (32, Limiter::Warps), "{config}: {barriers}");
    }
}

fn with_shared(bytes: u32) -> String {
    let before = format!(".shared .align 4 .b8 tile[{bytes}]; mov.u32 %r3, tile; mad.lo.u32 %r3, %id, 4, %r3;");
    looping(&before, "st.volatile.shared.u32 [%r3], %id;", "")
}

#[test]
fn static_shared_memory_ends_at_48_kb() {
    let refusal = |config, changes: &[&str], ptx: &str| {
        let launch = line(1, 32).arg(0u64).arg(1u32);
        Gpu::new(config, changes, ptx).try_launch("k", &launch).err().map(|error| error.to_string())
    };
    for config in ["sm_70", "sm_80", "sm_90"] {
        assert_eq!(refusal(config, &[], &with_shared(48 << 10)), None);
        let message = refusal(config, &[], &with_shared((48 << 10) + 4)).unwrap();
        assert!(message.contains("at most 48 KB") && message.contains("dynamic shared memory"), "{message}");
        assert_eq!(refusal(config, &["shared.max_static_bytes=64K"], &with_shared(64 << 10)), None);
    }
    assert_eq!(refusal("sm_90", &[], &with_shared(64 << 10).replace("sm_70", "sm_90a")), None);
    assert_eq!(refusal("sm_90+shared_as_cache", &[], &with_shared(64 << 10)), None);
}

#[test]
fn a_carve_out_that_is_too_small_becomes_the_smallest_that_fits() {
    // An H100 adds 1 KB to each block.
    for (bytes, asked, kb) in [(128, 0, 8), (8 << 10, 0, 16), (40 << 10, 16 << 10, 64), (128, 20 << 10, 32)] {
        let launch = line(1, 32).carveout_bytes(asked).arg(0u64).arg(1u32);
        let report = Gpu::new("sm_90", &[], &with_shared(bytes)).launch("k", &launch);
        assert_eq!(report.occupancy.carveout_bytes, kb << 10, "{bytes} bytes");
    }
}
