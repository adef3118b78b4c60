//! The suffixes of floating-point arithmetic.

use gpusim_ir::Opcode::{self, *};
use gpusim_ir::Type::{self, *};
use gpusim_ir::{Arithmetic, FloatClass, Product, Rounding};

use super::suffixes::Suffixes;
use crate::dialect::Dialect;

pub const DIRECTIONS: [(&str, Rounding); 4] =
    [("rn", Rounding::Nearest), ("rz", Rounding::Zero), ("rm", Rounding::Down), ("rp", Rounding::Up)];

const ALL: &[Type] = &[F16, F16x2, Bf16, Bf16x2, F32, F64];
const UP_TO_SINGLE: &[Type] = &[F16, F16x2, Bf16, Bf16x2, F32];

pub fn form(name: &str, ty: Type, suffixes: &mut Suffixes, dialect: Dialect) -> Option<Arithmetic> {
    let (opcode, types): (Opcode, &[Type]) = match name {
        "add" => (Add, ALL),
        "sub" => (Sub, ALL),
        "mul" => (Mul(Product::Low), ALL),
        "fma" => (Fma, ALL),
        "mad" => (Fma, &[F32, F64]),
        "div" => (Div, &[F32, F64]),
        "abs" => (Abs, ALL),
        "neg" => (Neg, ALL),
        "min" => (Min, ALL),
        "max" => (Max, ALL),
        "rcp" => (Rcp, &[F32, F64]),
        "sqrt" => (Sqrt, &[F32, F64]),
        "rsqrt" => (Rsqrt, &[F32, F64]),
        "sin" => (Sin, &[F32]),
        "cos" => (Cos, &[F32]),
        "lg2" => (Lg2, &[F32]),
        "ex2" => (Ex2, UP_TO_SINGLE),
        "tanh" => (Tanh, UP_TO_SINGLE),
        "copysign" => (Copysign, &[F32, F64]),
        "testp" => (Testp(class(suffixes)?), &[F32, F64]),
        _ => return None,
    };
    let mut form = Arithmetic::new(opcode, types.contains(&ty).then_some(ty)?);
    form.rounding = rounding(opcode, ty, suffixes);
    take_modifiers(&mut form, suffixes, dialect)?;
    if form.rounding.is_none() && matches!(opcode, Fma | Div | Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh) {
        imply_rounding(&mut form, name, dialect)?;
    }
    Some(form)
}

fn rounding(opcode: Opcode, ty: Type, suffixes: &mut Suffixes) -> Option<Rounding> {
    let mut named = |name, rounding| suffixes.flag(name).then_some(rounding);
    let inexact = match (opcode, ty) {
        (Div, F32) => named("approx", Rounding::Approximate).or_else(|| named("full", Rounding::FullRange)),
        (Sqrt, F32) | (Rcp | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh, _) => named("approx", Rounding::Approximate),
        _ => None,
    };
    inexact.or_else(|| match (opcode, ty) {
        (Add | Sub | Mul(_) | Fma | Div | Rcp | Sqrt, F32 | F64) => suffixes.choice(&DIRECTIONS),
        (Add | Sub | Mul(_) | Fma, _) => suffixes.choice(&DIRECTIONS[..1]),
        _ => None,
    })
}

/// Gives the meaning that old PTX had for an instruction whose rounding modifier has since become mandatory.
fn imply_rounding(form: &mut Arithmetic, name: &str, dialect: Dialect) -> Option<()> {
    match (name, form.ty) {
        ("mad", F32) if dialect.is_first_generation => form.opcode = TruncatedMad,
        ("mad", _) if dialect.has_implicit_mad_rounding() => form.rounding = Some(Rounding::Nearest),
        _ if !dialect.has_implicit_rounding() => return None,
        ("fma" | "tanh", _) => return None,
        (_, F32) => (form.rounding, form.modifiers.ftz) = (Some(Rounding::Approximate), true),
        ("rsqrt", F64) => form.rounding = Some(Rounding::Approximate),
        (_, F64) => form.rounding = Some(Rounding::Nearest),
        _ => return None,
    }
    Some(())
}

fn take_modifiers(form: &mut Arithmetic, suffixes: &mut Suffixes, dialect: Dialect) -> Option<()> {
    let (opcode, ty, rounding, modifiers) = (form.opcode, form.ty, form.rounding, &mut form.modifiers);
    modifiers.ftz = match (opcode, ty) {
        (Tanh | Copysign | Testp(_), _) | (Ex2, F16 | F16x2) => false,
        (Ex2, Bf16 | Bf16x2) => suffixes.needs("ftz").map(|()| true)?,
        (Rcp, F64) if rounding == Some(Rounding::Approximate) => suffixes.needs("ftz").map(|()| true)?,
        (Rsqrt, F64) => suffixes.flag("ftz"),
        _ => flushes(ty, suffixes, dialect),
    };
    if matches!((opcode, ty), (Add | Sub | Mul(_) | Fma, F32 | F16 | F16x2)) {
        modifiers.saturate = suffixes.flag("sat");
    }
    if matches!((opcode, ty), (Fma, F16 | F16x2 | Bf16 | Bf16x2)) && !modifiers.saturate {
        modifiers.relu = suffixes.flag("relu");
    }
    if matches!(opcode, Min | Max) && ty != F64 {
        modifiers.keeps_nan = suffixes.flag("NaN");
        modifiers.xorsign_abs = suffixes.flag("xorsign");
        if modifiers.xorsign_abs {
            suffixes.needs("abs")?;
        }
    }
    Some(())
}

/// Takes `.ftz` if the type has it. The first generation always flushes f32.
pub fn flushes(ty: Type, suffixes: &mut Suffixes, dialect: Dialect) -> bool {
    matches!(ty, F32 | F16 | F16x2) && (suffixes.flag("ftz") || (ty == F32 && dialect.is_first_generation))
}

fn class(suffixes: &mut Suffixes) -> Option<FloatClass> {
    suffixes.choice(&[
        ("finite", FloatClass::Finite),
        ("infinite", FloatClass::Infinite),
        ("number", FloatClass::Number),
        ("notanumber", FloatClass::NotANumber),
        ("normal", FloatClass::Normal),
        ("subnormal", FloatClass::Subnormal),
    ])
}
