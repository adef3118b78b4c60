//! The PTX of the microbenchmarks for wgmma, the copy engine, clusters and suspended waits.

use super::kernels::{UNROLL, repeat, unrolled};

/// Of the box that [`tensor_copies`] takes. Each row is one request.
pub const BOX_ROWS: u32 = 256;
/// A tensor map in global memory, whose box has rows of 16 bytes that lie in different lines.
pub const MAP: &str = "table:(tensormap:zeros:u8:256K,type=u8,dims=128x2048,box=16x256)";

const CLUSTER_SYNC: &str = "barrier.cluster.arrive; barrier.cluster.wait;";
const NEW_MBARRIER: &str = "mov.u32 %b, tile; mbarrier.init.shared.b64 [%b], 1; fence.proxy.async;";

/// As [`repeat`], for a target and with 32 KB of `pool`.
fn repeat_on(target: &str, before: &str, round: &str, after: &str) -> String {
    let heading = format!(".version 8.0\n.target {target}\n.address_size 64\n.shared .align 1024 .b8 pool[32768];\n");
    heading + repeat(before, round, after).split_once(".address_size 64\n").map_or("", |(_, rest)| rest)
}

/// Each round commits so many products of 64 × `columns` × 16 halves, and waits for all but `pending` rounds.
pub fn products(columns: u32, per_round: usize, pending: u32) -> String {
    let sums = Vec::from_iter((0..columns / 4).map(|index| format!("%sum{index}")));
    // With no swizzle, and core matrices that are 128 bytes apart along K and 256 along M and N.
    let descriptor =
        "mov.u32 %a, pool; shr.u32 %a, %a, 4; or.b32 %a, %a, 0x80000; mov.u32 %b, 16; mov.b64 %l, {%a, %b};";
    let zeros: String = sums.iter().map(|sum| format!("mov.b32 {sum}, 0;")).collect();
    let before = format!(".reg .b32 %sum<{}>; {zeros} {descriptor}", sums.len());
    let product = format!(
        "wgmma.mma_async.sync.aligned.m64n{columns}k16.f16.f16.f16 {{{}}}, %l, %l, 1, 1, 1, 0, 0;\n",
        sums.join(", ")
    );
    let round = format!(
        "wgmma.fence.sync.aligned;\n{}wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned {pending};",
        product.repeat(per_round)
    );
    let total: String = sums.iter().map(|sum| format!("xor.b32 %a, %a, {sum};")).collect();
    repeat_on(
        "sm_90a",
        &before,
        &round,
        &format!("wgmma.wait_group.sync.aligned 0; {total} st.global.u32 [%data], %a;"),
    )
}

/// One thread starts [`UNROLL`] copies by the [`MAP`] in its buffer, and waits for them.
pub fn tensor_copies() -> String {
    let bytes = 16 * BOX_ROWS;
    let copy = |index: u32| {
        format!(
            "mov.u32 %w1, {}; cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes \
             [%a+{}], [%data, {{%w0, %w1}}], [%b];\n",
            index % 8 * BOX_ROWS,
            index % 8 * bytes
        )
    };
    let round = format!(
        "mbarrier.arrive.expect_tx.shared.b64 %l, [%b], {};\n{}\
         copying: mbarrier.test_wait.shared.b64 %p, [%b], %l; @!%p bra copying;",
        UNROLL * bytes,
        (0..UNROLL).map(copy).collect::<String>()
    );
    repeat_on("sm_90", &format!("mov.u32 %a, pool; mov.u32 %w0, 0; {NEW_MBARRIER}"), &round, "")
}

/// Each round waits for a phase that never ends.
pub fn hopeless_wait() -> String {
    let round = "mbarrier.try_wait.parity.shared.b64 %p, [%b], 0; @%p add.u32 %a, %a, 1;";
    repeat_on("sm_90", &format!("mov.u32 %a, 0; {NEW_MBARRIER}"), round, "st.global.u32 [%data], %a;")
}

/// Repeats a step in both blocks of a cluster. `%a` is a thread's 16 bytes in the other, which start with their address.
pub fn in_other_block(step: &str) -> String {
    let before = format!(
        "mov.u32 %a, pool; mad.lo.u32 %a, %thread, 16, %a; xor.b32 %b, %block, 1; mapa.shared::cluster.u32 %a, %a, %b;
        {CLUSTER_SYNC} st.shared::cluster.u32 [%a], %a; {CLUSTER_SYNC}"
    );
    let after = format!("xor.b32 %a, %a, %b; st.global.u32 [%data], %a; {CLUSTER_SYNC}");
    repeat_on("sm_90", &before, &unrolled(step), &after)
}
