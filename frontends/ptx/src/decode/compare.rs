//! The suffixes of comparisons and selections.

use gpusim_ir::Type::{self, *};
use gpusim_ir::{Arithmetic, Combine, Compare, Opcode};

use super::float::flushes;
use super::operands::is_integer;
use super::suffixes::Suffixes;
use crate::dialect::Dialect;

const SCALARS: &[Type] = &[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64];

pub const ORDERED: [(&str, Compare); 6] = {
    use Compare::*;
    [("eq", Eq), ("ne", Ne), ("lt", Lt), ("le", Le), ("gt", Gt), ("ge", Ge)]
};

pub fn form(name: &str, suffixes: &mut Suffixes, dialect: Dialect) -> Option<Arithmetic> {
    let (opcode, ty, tested) = match name {
        "selp" => return Some(Arithmetic::new(Opcode::Selp, suffixes.ty(SCALARS)?)),
        "slct" => {
            let (ty, selector) = (suffixes.ty(SCALARS)?, suffixes.ty(&[S32, F32])?);
            (Opcode::Slct(selector), ty, selector)
        }
        "setp" => {
            let (compare, ty) = comparison(suffixes)?;
            (Opcode::Setp { compare, combine: combine(suffixes), paired: matches!(ty, F16x2 | Bf16x2) }, ty, ty)
        }
        _ => {
            let ty = suffixes.any_type()?;
            let (compare, from) = comparison(suffixes)?;
            (Opcode::Set { compare, combine: combine(suffixes), from }, can_set(ty, from).then_some(ty)?, from)
        }
    };
    let mut form = Arithmetic::new(opcode, ty);
    form.modifiers.ftz = ty != Bf16 && flushes(tested, suffixes, dialect);
    Some(form)
}

fn can_set(result: Type, from: Type) -> bool {
    match from {
        F16 => matches!(result, F16 | Bf16 | U16 | S16 | U32 | S32),
        Bf16 => matches!(result, U16 | S16 | U32 | S32 | Bf16),
        F16x2 | Bf16x2 => result == from || matches!(result, U32 | S32),
        _ => matches!(result, U32 | S32 | F32 | F16 | Bf16),
    }
}

fn comparison(suffixes: &mut Suffixes) -> Option<(Compare, Type)> {
    use Compare::*;
    let ty = suffixes.any_type().filter(|ty| SCALARS.contains(ty) || matches!(ty, F16 | F16x2 | Bf16 | Bf16x2))?;
    if let Some(compare) = suffixes.choice(&ORDERED) {
        return (matches!(compare, Eq | Ne) || is_integer(ty) || ty.is_float()).then_some((compare, ty));
    }
    if ty.is_float() {
        let unordered = [
            ("equ", Equ),
            ("neu", Neu),
            ("ltu", Ltu),
            ("leu", Leu),
            ("gtu", Gtu),
            ("geu", Geu),
            ("num", Num),
            ("nan", Nan),
        ];
        return Some((suffixes.choice(&unordered)?, ty));
    }
    let compare = suffixes.choice(&[("lo", Lt), ("ls", Le), ("hi", Gt), ("hs", Ge)])?;
    matches!(ty, U16 | U32 | U64).then_some((compare, ty))
}

fn combine(suffixes: &mut Suffixes) -> Option<Combine> {
    suffixes.choice(&[("and", Combine::And), ("or", Combine::Or), ("xor", Combine::Xor)])
}
