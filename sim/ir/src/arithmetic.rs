//! Instructions whose results depend only on one lane's operands.

use smallvec::{SmallVec, smallvec};

use super::Type;

pub type Types = SmallVec<[Type; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arithmetic {
    pub opcode: Opcode,
    /// The instruction's type; where it has two (`cvt`, `set`, `slct`), the result's.
    pub ty: Type,
    /// `None` where the text has no rounding modifier, which also allows mul+add fusion.
    pub rounding: Option<Rounding>,
    pub modifiers: Modifiers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    pub ftz: bool,
    /// `.sat`
    pub saturate: bool,
    /// `.satfinite`
    pub saturate_finite: bool,
    pub relu: bool,
    /// `.NaN`
    pub keeps_nan: bool,
    /// `.xorsign.abs`
    pub xorsign_abs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// `.rn` and `.rni`
    Nearest,
    /// `.rna`
    NearestAway,
    /// `.rz` and `.rzi`
    Zero,
    /// `.rm` and `.rmi`
    Down,
    /// `.rp` and `.rpi`
    Up,
    /// `.approx`
    Approximate,
    /// `div.full`
    FullRange,
}

/// Operands are in the order of the text. The carry flag is a predicate register like any other: the last operand
/// of the forms that read it, and the second result of those that write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    Add,
    Sub,
    /// Floats use [`Product::Low`].
    Mul(Product),
    /// Integers only: a float `mad` is `Fma`, or `TruncatedMad` in a module for sm_1x.
    Mad(Product),
    Mul24(Product),
    Mad24(Product),
    Fma,
    /// The unfused `mad.f32` of sm_1x, which cuts the product to 24 bits before adding.
    TruncatedMad,
    AddCarry(Carry),
    SubCarry(Carry),
    MadCarry(Product, Carry),
    Div,
    Rem,
    Abs,
    Neg,
    Min,
    Max,
    Sad,
    /// `ty` is the type of a; this is the type of b.
    Dp4a(Type),
    /// `ty` is the type of a; these are the half and the type of b.
    Dp2a(Product, Type),
    And,
    Or,
    Xor,
    Not,
    Cnot,
    Lop3(u8),
    Shl,
    Shr,
    /// `shf`
    FunnelShift {
        left: bool,
        clamps: bool,
    },
    Popc,
    Clz,
    Brev,
    Bfind {
        shift_amount: bool,
    },
    Fns,
    Bfe,
    Bfi,
    Bmsk {
        clamps: bool,
    },
    Szext {
        clamps: bool,
    },
    Prmt(PermuteMode),
    Rcp,
    Sqrt,
    Rsqrt,
    Sin,
    Cos,
    Lg2,
    Ex2,
    Tanh,
    Copysign,
    Testp(FloatClass),
    /// Gives two predicates when `paired` (`p|q`, and the two halves of a packed type).
    Setp {
        compare: Compare,
        combine: Option<Combine>,
        paired: bool,
    },
    Set {
        compare: Compare,
        combine: Option<Combine>,
        from: Type,
    },
    Selp,
    /// With the type of c.
    Slct(Type),
    /// `to_integral` is the `i` of `.rni`, `.rzi`, `.rmi` and `.rpi`. Two `F32` operands make a packed result.
    Cvt {
        from: Type,
        to_integral: bool,
    },
    /// `cvt.pack.sat`: `(a, b, c)`, with c the immediate 0 for 16-bit fields.
    CvtPack {
        bits: u8,
        signed: bool,
    },
    /// `(a, b, c)`, with c the immediate 0 where the text has none.
    Video(Video),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Product {
    Low,
    High,
    Wide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Carry {
    pub reads: bool,
    pub writes: bool,
}

/// `lo`, `ls`, `hi` and `hs` become `Lt`, `Le`, `Gt` and `Ge` on the unsigned type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Equ,
    Neu,
    Ltu,
    Leu,
    Gtu,
    Geu,
    Num,
    Nan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PermuteMode {
    Index,
    F4e,
    B4e,
    Rc8,
    Ecl,
    Ecr,
    Rc16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatClass {
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

/// A scalar or SIMD video instruction. `Arithmetic::ty` is the type of d, and `.sat` is in the modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Video {
    pub op: VideoOp,
    pub a_signed: bool,
    pub b_signed: bool,
    pub form: VideoForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VideoOp {
    Add,
    Sub,
    Average,
    AbsoluteDifference,
    Min,
    Max,
    Shl {
        clamps: bool,
    },
    Shr {
        clamps: bool,
    },
    Set(Compare),
    /// `vmad`; `shift` is 0, 7 or 15.
    Mad {
        negates_product: bool,
        negates_c: bool,
        plus_one: bool,
        shift: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VideoForm {
    /// `d` other than `Word` merges the result into c.
    Scalar { a: VideoField, b: VideoField, d: VideoField, secondary: Option<VideoSecondary> },
    /// `lanes` is 2 or 4. `a[i]` and `b[i]` pick lane i's field out of the pair (b, a), counted from the low end of
    /// a. Bit i of `mask` enables lane i.
    Simd { lanes: u8, a: [u8; 4], b: [u8; 4], mask: u8, accumulates: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VideoField {
    Word,
    Half(u8),
    Byte(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VideoSecondary {
    Add,
    Min,
    Max,
}

impl Arithmetic {
    /// With no rounding or other modifier.
    pub fn new(opcode: Opcode, ty: Type) -> Self {
        Arithmetic { opcode, ty, rounding: None, modifiers: Modifiers::default() }
    }

    #[inline]
    pub fn operand_types(&self) -> Types {
        use Opcode::*;
        let ty = self.ty;
        let and_predicate = |mut types: Types, present: bool| {
            types.extend(present.then_some(Type::Pred));
            types
        };
        match self.opcode {
            Abs | Neg | Not | Cnot | Popc | Clz | Brev | Bfind { .. } | Testp(_) => smallvec![ty],
            Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh => smallvec![ty],
            Add | Sub | Mul(_) | Mul24(_) | Div | Rem | Min | Max | And | Or | Xor | Copysign => smallvec![ty, ty],
            Mad(Product::Wide) => smallvec![ty, ty, ty.widened()],
            Mad(_) | Mad24(_) | Fma | TruncatedMad | Sad => smallvec![ty, ty, ty],
            AddCarry(carry) | SubCarry(carry) => and_predicate(smallvec![ty, ty], carry.reads),
            MadCarry(_, carry) => and_predicate(smallvec![ty, ty, ty], carry.reads),
            Shl | Shr | Szext { .. } => smallvec![ty, Type::U32],
            Bmsk { .. } => smallvec![Type::U32; 2],
            Dp4a(_) | Dp2a(..) | Lop3(_) | FunnelShift { .. } | Fns | Prmt(_) => smallvec![Type::B32; 3],
            CvtPack { .. } | Video(_) => smallvec![Type::B32; 3],
            Bfe => smallvec![ty, Type::U32, Type::U32],
            Bfi => smallvec![ty, ty, Type::U32, Type::U32],
            Setp { combine, .. } => and_predicate(smallvec![ty, ty], combine.is_some()),
            Set { combine, from, .. } => and_predicate(smallvec![from, from], combine.is_some()),
            Selp => smallvec![ty, ty, Type::Pred],
            Slct(selector) => smallvec![ty, ty, selector],
            Cvt { from: Type::F32, .. } if matches!(ty, Type::F16x2 | Type::Bf16x2 | Type::E4m3x2 | Type::E5m2x2) => {
                smallvec![Type::F32; 2]
            }
            Cvt { from, .. } => smallvec![from],
        }
    }

    #[inline]
    pub fn result_types(&self) -> Types {
        use Opcode::*;
        match self.opcode {
            Mul(Product::Wide) | Mad(Product::Wide) => smallvec![self.ty.widened()],
            AddCarry(carry) | SubCarry(carry) | MadCarry(_, carry) if carry.writes => smallvec![self.ty, Type::Pred],
            Popc | Clz | Bfind { .. } | CvtPack { .. } => smallvec![Type::U32],
            Setp { paired: true, .. } => smallvec![Type::Pred; 2],
            Setp { .. } | Testp(_) => smallvec![Type::Pred],
            _ => smallvec![self.ty],
        }
    }
}
