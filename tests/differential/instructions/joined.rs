//! Instructions that ptxas joins into one give what they give apart, where each is checked against a GPU's recording.

use gpusim::{Backend, Config, Ptx};

use crate::job::{Argument, Job};
use crate::support::{PTX_HEADER, assert_all_agree, mix};

const THREADS: usize = 1024;
/// Zeros, ones, extremes, infinities and NaNs, of 16-bit integers and floats.
const EDGES: [u16; 10] = [0, 1, 0x3c00, 0x7bff, 0x7c00, 0x7f80, 0x7fff, 0x8000, 0xfc00, 0xffff];

/// They make d, and may set p and q, from a, b and c, whose halves are such as a0 and a1.
const ON_HOPPER: [&str; 16] = [
    "max.f16x2 d, a, b; max.f16x2 d, d, c;",
    "min.NaN.f16x2 d, a, b; min.NaN.f16x2 d, d, c;",
    "min.bf16x2 d, a, b; min.bf16x2 d, d, c;",
    "max.NaN.bf16 d0, a0, b0; max.NaN.bf16 d0, d0, b1; mov.b32 d, {d0, d0};",
    "neg.f16 b1, b1; mov.b32 b, {b1, b0}; fma.rn.f16x2 d, a, b, c;",
    "neg.bf16 b1, b1; mov.b32 b, {b0, b1}; fma.rn.bf16x2 d, a, b, c;",
    "neg.s16 b0, b0; neg.s16 b1, b1; mov.b32 b, {b0, b1}; add.s16x2 d, a, b;",
    "neg.s16 b0, b0; neg.s16 b1, b1; mov.b32 b, {b0, b1}; add.s16x2 d, a, b; max.s16x2 d, d, c;",
    "max.u16x2 d, a, b; mov.b32 {d0, d1}, d; setp.eq.u16 p, d0, a0; setp.eq.u16 q, d1, a1;",
    "min.s16x2 d, a, b; mov.b32 {d0, d1}, d; setp.eq.s16 p, d0, a0; setp.eq.s16 q, d1, a1;",
    "max.s16x2 d, a, b; mov.b32 {d0, d1}, d; setp.eq.s16 p, d0, a0;",
    "max.s16x2 d, a, b; mov.b32 {d0, d1}, d; setp.eq.s16 q, d1, a1;",
    "min.s16x2 d, a, b; min.relu.s16x2 d, d, c;",
    "max.s32 d, a, b; max.relu.s32 d, d, c;",
    "vabsdiff4.u32.u32.u32 d, a, b, c;",
    "vabsdiff4.u32.u32.u32.add d, a, b, c;",
];
const ON_TURING: [&str; 2] = [
    "cvt.rz.f16.f32 d0, a; add.f16 d0, d0, b0; mov.b32 d, {d0, b1};",
    "neg.f32 a, a; cvt.rz.f16.f32 d0, a; mov.b32 d, {d0, d0}; mul.f16x2 d, d, c;",
];

fn kernel((index, instructions): (usize, &&str)) -> String {
    format!(
        ".entry k{index}_(.param .u64 memory, .param .u32 unused) {{
    .reg .b64 own; .reg .b32 a, b, c, d; .reg .b16 a0, a1, b0, b1, d0, d1; .reg .pred p, q;
    ld.param.u64 own, [memory]; mov.u32 a, %tid.x; mad.wide.u32 own, a, 16, own;
    ld.global.v4.b32 {{a, b, c, d}}, [own]; mov.b32 {{a0, a1}}, a; mov.b32 {{b0, b1}}, b;
    mov.pred p, 0; mov.pred q, 0;
    {instructions}
    st.global.b32 [own], d; @p st.global.b32 [own+4], 1; @q st.global.b32 [own+8], 1;
}}\n"
    )
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn assembled_together_they_give_what_they_give_apart() {
    let half = |random: u64| EDGES.get(random as usize % (2 * EDGES.len())).copied().unwrap_or((random >> 32) as u16);
    let memory = (0..8 * THREADS as u64).map(mix).map(half).flat_map(u16::to_le_bytes).collect();
    let job = Job { blocks: 1, threads: THREADS, memory, argument: Argument::Bytes(vec![0; 4]) };
    for (chip, sequences) in [("sm_90", &ON_HOPPER[..]), ("sm_75", &ON_TURING)] {
        let text = PTX_HEADER.to_owned() + &String::from_iter(sequences.iter().enumerate().map(kernel));
        let ptx = Ptx::parse("joined", text).unwrap();
        let check = |(index, instructions): (usize, &&str)| {
            let memory_by = |compiler| {
                let config = Config::load_with(chip, &["sms=2"]).unwrap().with_compiler(compiler);
                let kernel = (ptx.clone(), &format!("k{index}_")[..]);
                let outcome = job.simulate(kernel, &config, &Default::default(), |launch| launch.functional(true));
                outcome.map(|(memory, _)| memory).map_err(|error| error.to_string())
            };
            let agrees = memory_by(Backend::Ptxas)? == memory_by(Backend::Builtin)?;
            if agrees { Ok(()) } else { Err(format!("{chip}: {instructions}")) }
        };
        assert_all_agree(sequences.iter().enumerate().map(check).collect());
    }
}
