//! The opcode forms that are measured, and their kernels.

/// Each form, the first compute capability that has it, and PTX that ptxas turns into it. Where the form cannot take
/// its own result, the PTX also has one that comes earlier. A form comes before those that add modifiers to it.
///
/// The chain runs through `%x`, `%d` or `$sums`. The forms that calibrate the pipes themselves are not here, and
/// nor is `MATCH.ANY`, whose time depends on its values.
#[rustfmt::skip]
pub const FORMS: &[(&str, u32, &str)] = &[
    ("FADD", 70, "add.rn.f32 %x, %x, %y;"),
    ("FMUL", 70, "mul.rn.f32 %x, %x, %y;"),
    ("IADD3", 70, "add.u32 %t, %x, %z; add.u32 %x, %t, %y; add.u32 %t, %z, %x; add.u32 %z, %t, %y;"),
    ("VIADD", 90, "add.u32 %x, %x, 77; shf.l.wrap.b32 %x, %x, %x, %y;"),
    ("LOP3", 70, "lop3.b32 %x, %x, %y, %z, 0x96; lop3.b32 %z, %z, %x, %y, 0xe8;"),
    ("LEA", 70, "shr.u32 %t, %x, 3; add.u32 %x, %t, %y;"),
    ("PRMT", 70, "prmt.b32 %x, %x, %y, %z;"),
    ("SEL", 70, "selp.b32 %x, %y, %x, %q; shf.l.wrap.b32 %x, %x, %x, %y;"),
    ("ISETP", 70, "setp.lt.u32 %q, %x, %z; selp.b32 %x, %y, %x, %q;"),
    ("FSEL", 70, "selp.f32 %x, %y, %x, %q; add.rn.f32 %x, %x, %y;"),
    ("FSETP", 70, "setp.lt.f32 %q, %x, %z; @%q add.rn.f32 %x, %x, %y;"),
    ("FSET", 70, "set.lt.f32.f32 %x, %x, %y;"),
    ("FMNMX", 70, "max.f32 %x, %x, %y; min.f32 %x, %x, %z;"),
    ("VIMNMX", 90, "max.u32 %x, %x, %y; min.s32 %x, %x, %z;"),
    ("VIADDMNMX", 90, "add.s32 %t, %x, %y; max.s32 %x, %t, %z;"),
    ("VIMNMX3", 90, "max.s32 %t, %x, %y; max.s32 %x, %t, %z; shf.l.wrap.b32 %x, %x, %x, %y;"),
    ("IABS", 70, "abs.s32 %x, %x; shf.l.wrap.b32 %x, %x, %x, %y;"),
    ("SGXT", 70, "szext.wrap.s32 %x, %x, %y;"),
    ("BMSK", 70, "bmsk.wrap.b32 %x, %x, %y;"),
    ("VABSDIFF", 70, "sad.u32 %x, %x, %y, %z;"),
    ("VABSDIFF4", 70, "vabsdiff4.u32.u32.u32.add %x, %x, %y, %z;"),
    ("IMAD.WIDE", 70, "mov.b64 {_, %t}, %d; mad.wide.u32 %d, %t, %y, %d;"),
    ("IMAD.HI", 70, "mul.hi.u32 %x, %x, %y;"),
    ("IDP.4A", 70, "dp4a.u32.u32 %x, %x, %y, %z;"),
    ("IDP.2A", 70, "dp2a.lo.u32.u32 %x, %x, %y, %z;"),
    ("POPC", 70, "popc.b32 %x, %x;"),
    ("FLO", 70, "bfind.u32 %x, %x;"),
    ("BREV", 70, "brev.b32 %x, %x; shf.l.wrap.b32 %x, %x, %x, %y;"),
    ("HFMA2.MMA", 70, "fma.rn.f16x2 %x, %x, %y, %y;"),
    ("HADD2", 70, "add.rn.f16x2 %x, %x, %y;"),
    ("HMUL2", 70, "mul.rn.f16x2 %x, %x, %y;"),
    ("HFMA2.MMA.BF16_V2", 80, "fma.rn.bf16x2 %x, %x, %y, %y;"),
    ("HMNMX2", 80, "max.f16x2 %x, %x, %y; min.f16x2 %x, %x, %z;"),
    ("HSET2", 70, "set.lt.f16x2.f16x2 %x, %x, %y;"),
    ("HADD2.F32", 70, "mov.b32 {%h, _}, %x; cvt.f32.f16 %x, %h;"),
    ("DADD", 70, "add.rn.f64 %d, %d, %e;"),
    ("DMUL", 70, "mul.rn.f64 %d, %d, %e;"),
    ("DSETP", 70, "setp.lt.f64 %q, %d, %e; @%q add.rn.f64 %d, %d, %e;"),
    ("MUFU.RCP", 70, "rcp.approx.ftz.f32 %x, %x; add.rn.f32 %x, %x, %y;"),
    ("MUFU.SQRT", 70, "sqrt.approx.ftz.f32 %x, %x;"),
    ("MUFU.EX2", 70, "ex2.approx.ftz.f32 %x, %x;"),
    ("MUFU.LG2", 70, "lg2.approx.ftz.f32 %x, %x;"),
    ("MUFU.SIN", 70, "sin.approx.ftz.f32 %x, %x;"),
    ("MUFU.COS", 70, "cos.approx.ftz.f32 %x, %x;"),
    ("MUFU.TANH", 75, "tanh.approx.f32 %x, %x;"),
    ("MUFU.EX2.F16", 75, "mov.b32 {%h, _}, %x; ex2.approx.f16 %h, %h; mov.b32 %x, {%h, %h};"),
    ("MUFU.RCP64H", 70, "rcp.approx.ftz.f64 %d, %d;"),
    ("MUFU.RSQ64H", 70, "rsqrt.approx.ftz.f64 %d, %d;"),
    ("F2I", 70, "cvt.rzi.ftz.s32.f32 %x, %x;"),
    ("I2F", 70, "cvt.rp.f32.s32 %x, %x;"),
    ("I2FP", 86, "cvt.rn.f32.s32 %x, %x;"),
    ("FRND", 70, "cvt.rmi.ftz.f32.f32 %x, %x; add.rn.f32 %x, %x, %y;"),
    ("F2FP", 80, "cvt.rn.f16x2.f32 %x, %x, %y;"),
    ("F2FP.E4M3", 89, "cvt.rn.satfinite.e4m3x2.f32 %h, %x, %y; cvt.rn.f16x2.e4m3x2 %x, %h;"),
    ("I2IP", 72, "cvt.pack.sat.u8.s32.b32 %x, %x, %y, %z;"),
    ("F2F.F64", 70, "cvt.f64.f32 %d, %x; mov.b64 {_, %x}, %d;"),
    ("F2I.F64", 70, "mov.b64 {%t, _}, %d; cvt.rzi.s32.f64 %x, %d; mov.b64 %d, {%t, %x};"),
    ("I2F.F64", 70, "cvt.rn.f64.s32 %d, %x; mov.b64 {_, %x}, %d;"),
    ("F2I.S64", 70, "cvt.rzi.ftz.s64.f32 %d, %x; mov.b64 {%x, _}, %d;"),
    ("I2F.S64", 70, "mov.b64 {%t, _}, %d; cvt.rn.f32.s64 %x, %d; mov.b64 %d, {%t, %x};"),
    ("FRND.F64", 70, "cvt.rmi.f64.f64 %d, %d; add.rn.f64 %d, %d, %e;"),
    ("VOTE", 70, "setp.lt.u32 %q, %x, %y; vote.sync.ballot.b32 %x, %q, -1;"),
    ("SHFL", 70, "shfl.sync.bfly.b32 %x, %x, 1, 31, -1;"),
    ("MATCH.ALL", 70, "match.all.sync.b32 %x, %x, -1;"),
    ("REDUX", 80, "redux.sync.add.u32 %t, %x, -1; shf.l.wrap.b32 %x, %z, %t, %y;"),
    ("MOVM", 75, "movmatrix.sync.aligned.m8n8.trans.b16 %x, %x;"),
    ("HMMA.16816.F32", 80, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 $sums, $matrix, {%a0, %a1}, $sums;"),
    ("HMMA.16816.F16", 80, "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%s0, %s1}, $matrix, {%a0, %a1}, {%s0, %s1};"),
    ("HMMA.1688.F32", 75, "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 $sums, {%a0, %a1}, {%a2}, $sums;"),
    ("HMMA.1688.F32.TF32", 80, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 $sums, $matrix, {%a0, %a1}, $sums;"),
    ("IMMA.16832", 80, "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 $sums, $matrix, {%a0, %a1}, $sums;"),
    ("IMMA.8816", 75, "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%s0, %s1}, {%a0}, {%a1}, {%s0, %s1};"),
    ("DMMA", 80, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%d, %w}, {%e}, {%e}, {%d, %w};"),
];

/// An instruction for each pipe that another may share, on registers of its own.
pub const RIVALS: [(&str, &str); 4] = [
    ("SHF", "shf.l.wrap.b32 %u, %u, %u, %y;"),
    ("IMAD", "mad.lo.u32 %u, %u, %u, %y;"),
    ("MUFU", "rsqrt.approx.ftz.f32 %u, %u;"),
    ("DFMA", "fma.rn.f64 %v, %v, %e, %e;"),
];

/// What each thread reads, so that the compiler knows nothing of its operands.
pub const THREAD_BYTES: u32 = 80;

/// It has the kernel `alone`, and one named after each rival. One module is much quicker to assemble than five.
pub fn module(step: &str, capability: u32) -> String {
    let kernels =
        [("alone", "")].into_iter().chain(RIVALS).map(|(name, rival)| kernel(name, &format!("{step} {rival}")));
    format!(".version 8.1\n.target sm_{capability}\n.address_size 64\n{}", kernels.collect::<String>())
}

fn kernel(name: &str, step: &str) -> String {
    let step = step.replace("$sums", "{%s0, %s1, %s2, %s3}").replace("$matrix", "{%a0, %a1, %a2, %a3}");
    let round = super::kernels::unrolled(&step);
    format!(
        ".visible .entry {name}(.param .u64 data, .param .u32 rounds)
        {{
            .reg .b32 %left, %x, %y, %z, %t, %u, %a<4>, %s<4>; .reg .b64 %at, %d, %e, %v, %w; .reg .b16 %h; .reg .pred %p, %q;
            ld.param.u64 %at, [data]; ld.param.u32 %left, [rounds];
            mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, {THREAD_BYTES}, %at;
            ld.global.v4.b32 {{%x, %y, %z, %u}}, [%at];
            ld.global.v4.b32 {{%a0, %a1, %a2, %a3}}, [%at+16]; ld.global.v4.b32 {{%s0, %s1, %s2, %s3}}, [%at+32];
            ld.global.v2.b64 {{%d, %w}}, [%at+48]; ld.global.v2.b64 {{%e, %v}}, [%at+64];
            setp.eq.u32 %q, %y, 0;
        again:
            .pragma \"nounroll\";
            {round}
            sub.u32 %left, %left, 1; setp.ne.u32 %p, %left, 0; @%p bra again;
            st.global.b32 [%at], %x; st.global.v2.b32 [%at+8], {{%z, %u}}; st.global.v4.b32 [%at+32], {{%s0, %s1, %s2, %s3}};
            st.global.v2.b64 [%at+48], {{%d, %w}}; st.global.b64 [%at+72], %v;
            ret;
        }}\n"
    )
}
