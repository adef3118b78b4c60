//! The suffixes of `cvt`.

use gpusim_ir::Type::{self, *};
use gpusim_ir::{Arithmetic, Opcode, Rounding};

use super::float::DIRECTIONS;
use super::operands::is_integer;
use super::suffixes::Suffixes;
use crate::dialect::Dialect;

const TO_INTEGRAL: [(&str, Rounding); 4] =
    [("rni", Rounding::Nearest), ("rzi", Rounding::Zero), ("rmi", Rounding::Down), ("rpi", Rounding::Up)];

pub fn form(suffixes: &mut Suffixes, dialect: Dialect) -> Option<Arithmetic> {
    if suffixes.flag("pack") {
        return pack(suffixes);
    }
    let (to, from) = (suffixes.any_type()?, suffixes.any_type()?);
    let is_scalar = |ty| is_integer(ty) || matches!(ty, F16 | Bf16 | F32 | F64);
    let clamps = matches!((to, from), (F16 | Bf16, F32))
        && suffixes.all().iter().any(|&word| word == "relu" || word == "satfinite");
    if is_scalar(to) && is_scalar(from) && !clamps {
        scalar(to, from, suffixes, dialect)
    } else {
        narrow(to, from, suffixes)
    }
}

fn scalar(to: Type, from: Type, suffixes: &mut Suffixes, dialect: Dialect) -> Option<Arithmetic> {
    let implied = |rounding| dialect.has_implicit_rounding().then_some(rounding);
    let rounding = match (to.is_float(), from.is_float()) {
        (false, false) => None,
        (false, true) => Some(suffixes.choice(&TO_INTEGRAL).or(implied(Rounding::Zero))?),
        _ if to == from => suffixes.choice(&TO_INTEGRAL),
        (true, true) if to.bits() > from.bits() && from != Bf16 => None,
        (true, true) if to.bits() >= from.bits() => suffixes.choice(&DIRECTIONS),
        (true, _) => Some(suffixes.choice(&DIRECTIONS).or(implied(Rounding::Nearest))?),
    };
    let to_integral = rounding.is_some() && (to == from || !to.is_float());
    let mut form = Arithmetic { rounding, ..Arithmetic::new(Opcode::Cvt { from, to_integral }, to) };
    form.modifiers.saturate = can_saturate(to, from) && suffixes.flag("sat");
    if to == F32 || from == F32 {
        let is_exact = (to.bits() == 64 || from.bits() == 64) && dialect.has_exact_wide_conversions();
        form.modifiers.ftz = suffixes.flag("ftz") || (dialect.is_first_generation && !is_exact);
    }
    Some(form)
}

fn can_saturate(to: Type, from: Type) -> bool {
    if to.is_float() || from.is_float() {
        return to != Bf16 && from != Bf16;
    }
    let magnitude_bits = |ty: Type| ty.bits() - u32::from(ty.is_signed());
    magnitude_bits(to) < magnitude_bits(from) || (from.is_signed() && !to.is_signed())
}

/// Conversions of the machine-learning formats, which have `.relu` and `.satfinite` in the place of `.sat` and `.ftz`.
fn narrow(to: Type, from: Type, suffixes: &mut Suffixes) -> Option<Arithmetic> {
    let roundings: &[_] = match (to, from) {
        (F16 | Bf16 | F16x2 | Bf16x2, F32) => &DIRECTIONS[..2],
        (Tf32, F32) => &[DIRECTIONS[0], DIRECTIONS[1], ("rna", Rounding::NearestAway)],
        (E4m3x2 | E5m2x2, F32 | F16x2) | (F16x2, E4m3x2 | E5m2x2) => &DIRECTIONS[..1],
        _ => return None,
    };
    let rounding = Some(suffixes.choice(roundings)?);
    let mut form = Arithmetic { rounding, ..Arithmetic::new(Opcode::Cvt { from, to_integral: false }, to) };
    form.modifiers.relu = rounding != Some(Rounding::NearestAway) && suffixes.flag("relu");
    form.modifiers.saturate_finite = !matches!(from, E4m3x2 | E5m2x2) && suffixes.flag("satfinite");
    (form.modifiers.saturate_finite || !matches!(to, E4m3x2 | E5m2x2)).then_some(form)
}

fn pack(suffixes: &mut Suffixes) -> Option<Arithmetic> {
    let (bits, signed) = suffixes.take(|word| {
        let (sign, bits) = word.split_at_checked(1)?;
        let bits = bits.parse().ok().filter(|bits| matches!(bits, 2 | 4 | 8 | 16))?;
        matches!(sign, "u" | "s").then_some((bits, sign == "s"))
    })?;
    suffixes.needs("sat")?;
    let mut form = Arithmetic::new(Opcode::CvtPack { bits, signed }, suffixes.ty(&[S32])?);
    form.modifiers.saturate = true;
    if bits < 16 {
        suffixes.ty(&[B32])?;
    }
    Some(form)
}
