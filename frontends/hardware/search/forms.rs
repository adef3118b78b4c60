//! The arithmetic of generated kernels. Each form leaves its result where its next instance will read it.
//!
//! In the PTX, `$x` is a chain's word, `$y` and `$z` are words that never change, `$d` and `$e` are the same as 64-bit
//! values, and `$m` is a chain's four sums of a matrix product.

use serde::{Deserialize, Serialize};

macro_rules! forms {
    ($($name:ident: $instructions:literal, $ptx:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Form { $($name),* }

        impl Form {
            pub const ALL: &[Form] = &[$(Form::$name),*];

            pub fn ptx(self) -> &'static str {
                match self { $(Form::$name => $ptx),* }
            }

            /// About how many the chip runs for it.
            pub fn instructions(self) -> u32 {
                match self { $(Form::$name => $instructions),* }
            }
        }
    };
}

forms! {
    Fma: 1, "fma.rn.f32 $x, $y, $z, $x;";
    FloatAdd: 1, "add.rn.f32 $x, $x, $y;";
    FloatMultiply: 1, "mul.rn.f32 $x, $x, 0f3F800001;";
    Multiply: 1, "mad.lo.u32 $x, $x, $y, $z;";
    Logic: 1, "shf.l.wrap.b32 $x, $x, $y, 7;";
    Add: 2, "add.u32 $x, $x, $y; xor.b32 $x, $x, $z;";
    Select: 2, "setp.lt.u32 %q, $x, $z; selp.b32 $x, $y, $x, %q;";
    Guarded: 2, "setp.gt.f32 %q, $x, $z; @%q fma.rn.f32 $x, $x, $y, $z;";
    FloatMax: 2, "max.f32 $x, $x, $y; min.f32 $x, $x, $z;";
    Permute: 1, "prmt.b32 $x, $x, $y, $z;";
    WideMultiply: 1, "cvt.u32.u64 %t, $d; mad.wide.u32 $d, %t, $y, $e;";
    HighMultiply: 1, "mad.hi.u32 $x, $x, $y, $z;";
    LongMultiply: 4, "mad.lo.u64 $d, $d, $e, $e;";
    DotProduct: 1, "dp4a.u32.u32 $x, $y, $z, $x;";
    Divide: 20, "or.b32 %t, $x, 1; div.u32 $x, $y, %t;";
    BitCount: 1, "popc.b32 $x, $x;";
    HalfFma: 1, "fma.rn.f16x2 $x, $y, $z, $x;";
    DoubleFma: 1, "fma.rn.f64 $d, $d, $e, $e;";
    DoubleAdd: 1, "add.rn.f64 $d, $d, $e;";
    DoubleDivide: 18, "div.rn.f64 %wide, 0d4008000000000000, %three; add.rn.f64 %three, %wide, 0d4000000000000000;";
    FloatDivide: 11, "lop3.b32 %t, $x, 0x007fffff, 0x3f800000, 0xea; div.rn.f32 $x, 0f40400000, %t;";
    Root: 10, "lop3.b32 %t, $x, 0x007fffff, 0x3f800000, 0xea; sqrt.rn.f32 $x, %t;";
    Exponential: 1, "ex2.approx.ftz.f32 $x, $x;";
    Sine: 2, "sin.approx.ftz.f32 $x, $x;";
    ToInteger: 1, "cvt.rzi.ftz.s32.f32 $x, $x;";
    ToFloat: 1, "cvt.rn.f32.s32 $x, $x;";
    ToHalves: 1, "cvt.rn.f16x2.f32 $x, $x, $y;";
    FromHalf: 1, "mov.b32 {%h, _}, $x; cvt.f32.f16 $x, %h;";
    ThroughDouble: 3, "cvt.f64.f32 %wide, $x; add.rn.f64 %wide, %wide, $e; cvt.rn.f32.f64 $x, %wide;";
    Shuffle: 1, "shfl.sync.bfly.b32 $x, $x, 1, 31, -1;";
    Vote: 2, "setp.lt.u32 %q, $x, $y; vote.sync.ballot.b32 $x, %q, -1;";
    WarpSum: 3, "redux.sync.add.u32 %t, $x, -1; xor.b32 $x, %t, $y;";
    MatrixProduct: 4, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 $m, {%a0, %a1, %a2, %a3}, {%b0, %b1}, $m;";
    NarrowMatrixProduct: 4, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 $m, {%a0, %a1, %a2, %a3}, {%b0, %b1}, $m;";
}

impl Form {
    /// The first few are most of what real kernels run.
    pub const COMMON: usize = 7;
}
