//! The microbenchmarks' PTX. Every kernel takes a buffer and a number of rounds.

/// The steps in one round of a loop.
pub const UNROLL: u32 = 32;
/// What one block of a streaming kernel reads at a time: 1024 threads × 4 loads × 16 bytes.
pub const TILE_BYTES: u32 = 64 << 10;

const DECLARATIONS: &str = "\
.version 6.0
.target sm_35
.address_size 64
.shared .align 4 .u32 tile[1024];
.const .align 4 .u32 table[16];
.visible .entry benchmark(.param .u64 data, .param .u32 rounds)
{
    .reg .u32 %left, %thread, %block, %a, %b, %k, %w<4>;
    .reg .u64 %data, %at, %l, %m;
    .reg .f32 %f, %g;
    .reg .f64 %d, %e;
    .reg .pred %p;
    ld.param.u64 %data, [data];
    ld.param.u32 %left, [rounds];
    mov.u32 %thread, %tid.x;
    mov.u32 %block, %ctaid.x;
";

fn kernel(body: &str) -> String {
    format!("{DECLARATIONS}{body}\nret;\n}}\n")
}

pub fn repeat(before: &str, round: &str, after: &str) -> String {
    let next = "sub.u32 %left, %left, 1; setp.ne.u32 %p, %left, 0; @%p bra again;";
    kernel(&format!("{before}\nagain:\n.pragma \"nounroll\";\n{round}\n{next}\n{after}"))
}

pub fn unrolled(step: &str) -> String {
    format!("{step}\n").repeat(UNROLL as usize)
}

pub fn one_store() -> String {
    kernel("or.b32 %a, %thread, %block; setp.eq.u32 %p, %a, 0; @%p st.global.u32 [%data], %left;")
}

/// Repeats a step on `%a` and `%b` (u32), `%l` (u64), `%f` (f32) or `%d` (f64), with `%k`, `%m`, `%g` or `%e` to
/// spare. They start from the buffer, so the compiler knows nothing of them.
pub fn chain(step: &str) -> String {
    let before = "mad.wide.u32 %at, %thread, 8, %data; ld.global.v2.u32 {%a, %k}, [%at]; mov.u32 %b, %k;
        mov.b64 %l, {%a, %k}; mov.b64 %m, {%k, %a};
        cvt.rn.f32.u32 %f, %a; cvt.rn.f32.u32 %g, %k; cvt.rn.f64.u32 %d, %a; cvt.rn.f64.u32 %e, %k;";
    let after = "mov.b64 %m, %d; xor.b64 %l, %l, %m; mov.b64 {%w0, %w1}, %l; mov.b32 %w2, %f;
        xor.b32 %w0, %w0, %w2; xor.b32 %a, %a, %w0; xor.b32 %b, %b, %w1; st.global.v2.u32 [%at], {%a, %b};";
    repeat(before, &unrolled(step), after)
}

/// Follows a ring of indices through global memory, with a cache operator such as `ca`.
pub fn chase_global(operator: &str) -> String {
    let step = format!("mad.wide.u32 %at, %a, 4, %data; ld.global.{operator}.u32 %a, [%at];");
    repeat("mov.u32 %a, 0;", &unrolled(&step), "st.global.u32 [%data+4], %a;")
}

/// Each lane reads four words a round past L1, from places at random within so many bytes, which are a power of two.
pub fn gather(bytes: u32) -> String {
    let step = format!(
        "mad.lo.u32 %k, %k, 1664525, 1013904223; shr.u32 %b, %k, {}; mad.wide.u32 %at, %b, 32, %data;
        ld.global.cg.u32 %w0, [%at]; or.b32 %a, %a, %w0;\n",
        (bytes / 32).leading_zeros() + 1
    );
    let before = "mov.u32 %a, 0; mad.lo.u32 %k, %block, 1024, %thread; mul.lo.u32 %k, %k, 0x9e3779b1;";
    repeat(before, &step.repeat(4), "setp.ne.u32 %p, %a, 0; @%p st.global.u32 [%data], %a;")
}

/// Repeats a step in which `%a` is a word of shared memory that holds its own address. Lanes' words lie `stride` apart.
pub fn in_shared(stride: u32, step: &str) -> String {
    let before = format!(
        "and.b32 %b, %thread, 31; mul.lo.u32 %b, %b, {}; mov.u32 %a, tile; add.u32 %a, %a, %b;
        st.shared.u32 [%a], %a; bar.sync 0;",
        4 * stride
    );
    repeat(&before, &unrolled(step), "xor.b32 %a, %a, %b; st.global.u32 [%data], %a;")
}

/// Repeats a step in which `%at` is the start of a buffer of zeros, though the compiler cannot tell.
pub fn at_one_word(step: &str) -> String {
    let before = "mad.wide.u32 %at, %thread, 4, %data; ld.global.u32 %a, [%at+128]; mad.wide.u32 %at, %a, 4, %data;";
    repeat(before, &unrolled(step), "")
}

/// Blocks of 1024 threads read tiles past L1, or write them. Block b takes tile b, and each round moves on by
/// `stride` tiles in a ring of `tiles`, which is a power of two.
pub fn stream(writes: bool, stride: u32, tiles: u32) -> String {
    let access = |part: u32| match (writes, part * TILE_BYTES / 4) {
        (true, offset) => format!("st.global.v4.u32 [%at+{offset}], {{%left, %left, %left, %left}};\n"),
        (false, offset) => format!(
            "ld.global.cg.v4.u32 {{%w0, %w1, %w2, %w3}}, [%at+{offset}];
            or.b32 %w0, %w0, %w1; or.b32 %w2, %w2, %w3; or.b32 %a, %a, %w0; or.b32 %a, %a, %w2;\n"
        ),
    };
    let round = format!(
        "and.b32 %b, %block, {}; mad.wide.u32 %at, %b, {TILE_BYTES}, %data; add.u32 %block, %block, {stride};\n{}",
        tiles - 1,
        (0..4).map(access).collect::<String>()
    );
    let before = "mov.u32 %a, 0; mad.wide.u32 %data, %thread, 16, %data;";
    repeat(before, &round, "setp.ne.u32 %p, %a, 0; @%p st.global.u32 [%data], %a;")
}
