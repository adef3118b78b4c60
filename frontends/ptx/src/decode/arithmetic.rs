//! Instructions that only compute. Their operands follow from the IR's types, so a form is just a rule for suffixes.

use gpusim_ir::Opcode::{self, *};
use gpusim_ir::Type::{self, *};
use gpusim_ir::{Arithmetic, Carry, Combine, Compare, Op, Operand, PermuteMode, Product};

use super::operands::Width;
use super::suffixes::Suffixes;
use super::{Decoded, Decoder, UNSUPPORTED, compare, convert, float, require};
use crate::dialect::Dialect;

const INTEGERS: &[Type] = &[U16, U32, U64, S16, S32, S64];
const WORDS: &[Type] = &[U32, S32];
const WORDS_AND_LONGS: &[Type] = &[U32, S32, U64, S64];
const HALVES: [(&str, Product); 2] = [("lo", Product::Low), ("hi", Product::High)];

/// `None` for a combination that the ISA lacks.
fn form(name: &str, suffixes: &mut Suffixes, dialect: Dialect) -> Option<Arithmetic> {
    match name {
        "cvt" => return convert::form(suffixes, dialect),
        "set" | "setp" | "selp" | "slct" => return compare::form(name, suffixes, dialect),
        _ => {}
    }
    let ty = suffixes.any_type()?;
    if ty.is_float() { float::form(name, ty, suffixes, dialect) } else { integer_form(name, ty, suffixes) }
}

fn integer_form(name: &str, ty: Type, suffixes: &mut Suffixes) -> Option<Arithmetic> {
    let writes_carry = matches!(name, "add" | "sub" | "mad" | "addc" | "subc" | "madc") && suffixes.flag("cc");
    let carry = Carry { reads: matches!(name, "addc" | "subc" | "madc"), writes: writes_carry };
    let (opcode, types): (Opcode, &[Type]) = match name {
        "add" | "addc" if carry.reads || carry.writes => (AddCarry(carry), WORDS_AND_LONGS),
        "sub" | "subc" if carry.reads || carry.writes => (SubCarry(carry), WORDS_AND_LONGS),
        "mad" | "madc" if carry.reads || carry.writes => (MadCarry(suffixes.choice(&HALVES)?, carry), WORDS_AND_LONGS),
        "add" => (Add, &[U16, U32, U64, S16, S32, S64, U16x2, S16x2]),
        "sub" => (Sub, INTEGERS),
        "mul" => (Mul(product(ty, suffixes)?), INTEGERS),
        "mad" => (Mad(product(ty, suffixes)?), INTEGERS),
        "mul24" => (Mul24(suffixes.choice(&HALVES)?), WORDS),
        "mad24" => (Mad24(suffixes.choice(&HALVES)?), WORDS),
        "div" => (Div, INTEGERS),
        "rem" => (Rem, INTEGERS),
        "abs" => (Abs, &[S16, S32, S64]),
        "neg" => (Neg, &[S16, S32, S64]),
        "min" => (Min, &[U16, U32, U64, S16, S32, S64, U16x2, S16x2]),
        "max" => (Max, &[U16, U32, U64, S16, S32, S64, U16x2, S16x2]),
        "sad" => (Sad, INTEGERS),
        "dp4a" => (Dp4a(suffixes.ty(WORDS)?), WORDS),
        "dp2a" => (Dp2a(suffixes.choice(&HALVES)?, suffixes.ty(WORDS)?), WORDS),
        "and" => (And, &[Pred, B16, B32, B64]),
        "or" => (Or, &[Pred, B16, B32, B64]),
        "xor" => (Xor, &[Pred, B16, B32, B64]),
        "not" => (Not, &[Pred, B16, B32, B64]),
        "cnot" => (Cnot, &[B16, B32, B64]),
        "shl" => (Shl, &[B16, B32, B64]),
        "shr" => (Shr, &[B16, B32, B64, U16, U32, U64, S16, S32, S64]),
        "shf" => {
            (FunnelShift { left: suffixes.choice(&[("l", true), ("r", false)])?, clamps: clamps(suffixes)? }, &[B32])
        }
        "popc" => (Popc, &[B32, B64]),
        "clz" => (Clz, &[B32, B64]),
        "brev" => (Brev, &[B32, B64]),
        "bfind" => (Bfind { shift_amount: suffixes.flag("shiftamt") }, WORDS_AND_LONGS),
        "fns" => (Fns, &[B32]),
        "bfe" => (Bfe, WORDS_AND_LONGS),
        "bfi" => (Bfi, &[B32, B64]),
        "bmsk" => (Bmsk { clamps: clamps(suffixes)? }, &[B32]),
        "szext" => (Szext { clamps: clamps(suffixes)? }, WORDS),
        "prmt" => (Prmt(permute_mode(suffixes)), &[B32]),
        _ => return None,
    };
    let mut form = Arithmetic::new(opcode, ty);
    match (opcode, ty) {
        (Add | Sub | Mad(Product::High) | Mad24(Product::High), S32) => form.modifiers.saturate = suffixes.flag("sat"),
        (Min | Max, S32 | S16x2) => form.modifiers.relu = suffixes.flag("relu"),
        _ => {}
    }
    types.contains(&ty).then_some(form)
}

fn product(ty: Type, suffixes: &mut Suffixes) -> Option<Product> {
    suffixes.choice(&HALVES).or_else(|| (ty.bits() < 64 && suffixes.flag("wide")).then_some(Product::Wide))
}

pub fn clamps(suffixes: &mut Suffixes) -> Option<bool> {
    suffixes.choice(&[("clamp", true), ("wrap", false)])
}

fn permute_mode(suffixes: &mut Suffixes) -> PermuteMode {
    use PermuteMode::*;
    let modes = [("f4e", F4e), ("b4e", B4e), ("rc8", Rc8), ("ecl", Ecl), ("ecr", Ecr), ("rc16", Rc16)];
    suffixes.choice(&modes).unwrap_or(Index)
}

impl Decoder<'_, '_> {
    pub(super) fn arithmetic(&mut self) -> Decoded {
        let mut form = form(self.opcode.text, &mut self.suffixes, self.parser.dialect).ok_or(UNSUPPORTED)?;
        let width = if matches!(form.opcode, Cvt { .. }) { Width::AtLeast } else { Width::Exact };
        self.results(1, form.result_types()[0], width)?;
        let mut types = form.operand_types();
        let mut implied = None;
        match &mut form.opcode {
            Setp { paired, .. } => {
                *paired |= self.parser.tokens.is("|");
                if *paired {
                    self.paired_predicate()?;
                }
            }
            AddCarry(carry) | SubCarry(carry) | MadCarry(_, carry) => {
                let flag = self.parser.function.registers.carry();
                self.results.extend(carry.writes.then_some(Some(flag)));
                implied = carry.reads.then_some(Operand::Register(flag));
            }
            CvtPack { bits: 16, .. } => implied = Some(Operand::Immediate(0)),
            _ => {}
        }
        types.truncate(types.len() - usize::from(implied.is_some()));
        types.into_iter().try_for_each(|ty| self.sources(1, ty, width))?;
        self.operands.extend(implied);
        // sm_100 has these with three inputs.
        require(!(matches!((form.opcode, form.ty), (Min | Max, F32)) && self.has_operand()))?;
        Ok(Op::Arithmetic(form))
    }

    /// `lop3.or` and `lop3.and` go on to test the result, which takes a `setp` here.
    pub(super) fn lop3(&mut self) -> Decoded {
        let combine = self.suffixes.choice(&[("and", Combine::And), ("or", Combine::Or)]);
        let ty = self.suffixes.ty(&[B32]).ok_or(UNSUPPORTED)?;
        self.result(ty)?;
        if combine.is_some() {
            self.paired_predicate()?;
        }
        (0..3).try_for_each(|_| self.source(ty))?;
        let logic = Op::Arithmetic(Arithmetic::new(Lop3(self.literal()? as u8), ty));
        if combine.is_none() {
            return Ok(logic);
        }
        let other = self.vector(1)?;
        let predicate = self.results.pop().flatten();
        let value = *self.results[0].get_or_insert_with(|| self.parser.function.registers.fresh("lop3 result", ty));
        self.emit(logic);
        self.results.push(predicate);
        self.operands.extend([Operand::Register(value), Operand::Immediate(0)]);
        self.push_sources(&other, Pred, Width::Exact)?;
        Ok(Op::Arithmetic(Arithmetic::new(Setp { compare: Compare::Ne, combine, paired: false }, ty)))
    }
}
