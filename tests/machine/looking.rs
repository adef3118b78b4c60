//! A profile changes nothing else in a report, and no output, even where threads race.

use crate::support::{Arg, Gpu, ints, line, looping};

const THREADS: u32 = 256;

/// Each round, a thread's word is in `%d0`, a word of another warp in `%d1`, and their like in shared memory in `%r0`
/// and `%r1`.
const ADDRESSES: &str = ".shared .align 4 .b8 tile[1024]; .local .align 4 .b8 own[64]; .reg .pred %p;
    mad.wide.u32 %d0, %id, 4, %data; xor.b32 %r3, %id, 160; mad.wide.u32 %d1, %r3, 4, %data;
    mov.u32 %r3, tile; mad.lo.u32 %r0, %r2, 4, %r3; xor.b32 %r1, %r0, 384; st.shared.u32 [%r0], %id;";

const BODIES: [&str; 6] = [
    // No race.
    "ld.global.u32 %r3, [%d0]; mad.lo.u32 %r3, %r3, 3, 1; st.global.u32 [%d0], %r3;",
    "ld.shared.u32 %r3, [%r1]; bar.sync 0; add.u32 %r3, %r3, %id; st.shared.u32 [%r0], %r3; bar.sync 0;",
    // Races in shared and in global memory, then under a guard, and with local memory in between.
    "ld.shared.u32 %r3, [%r1]; mad.lo.u32 %r3, %r3, 3, %id; st.shared.u32 [%r0], %r3;",
    "ld.global.u32 %r3, [%d1]; mad.lo.u32 %r3, %r3, 3, %id; st.global.u32 [%d0], %r3;",
    "and.b32 %r3, %id, %rounds; setp.ne.u32 %p, %r3, 0; @%p ld.shared.u32 %r3, [%r1]; @%p mad.lo.u32 %r3, %r3, 3, 1;
     @%p st.shared.u32 [%r0], %r3; @!%p ld.global.u32 %r3, [%d1]; @!%p st.global.u32 [%d0], %r3;",
    "mov.u32 %r3, own; and.b32 %r2, %rounds, 60; add.u32 %r2, %r2, %r3; ld.shared.u32 %r3, [%r1]; st.local.u32 [%r2], %r3;
     ld.local.u32 %r2, [own]; mad.lo.u32 %r3, %r3, 3, %r2; st.shared.u32 [%r0], %r3;",
];

#[test]
fn a_profile_leaves_the_run_as_it_is() {
    let after = "ld.shared.u32 %r3, [%r0]; ld.global.u32 %r2, [%d0]; add.u32 %r3, %r3, %r2; st.global.u32 [%d0], %r3;";
    for config in ["sm_13", "sm_20", "sm_35", "sm_75", "sm_90"] {
        for body in BODIES {
            let [plain, mut profiled] = [false, true].map(|profile| {
                let mut gpu = Gpu::new(config, &["sms=2"], &looping(ADDRESSES, body, after));
                gpu.run("k", line(3, THREADS).profile(profile), &[ints(3 * THREADS, |id| id), Arg::Scalar(100)])
            });
            assert!(profiled.report.timing.as_mut().unwrap().profile.take().is_some());
            assert_eq!(plain.report, profiled.report, "{config}: {body}");
            assert!(plain.buffers == profiled.buffers, "{config}: {body}");
        }
    }
}
