//! Taking an instruction's operands in turn, as results or as inputs of the kind that its opcode wants.

use smallvec::{SmallVec, smallvec};

use gpusim_ir::Type;
use gpusim_ir::machine::{Modifier, Reg, Results, Value};

use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::{Operand, Term, integer};

/// An operand's words, with the modifiers of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub words: SmallVec<[Value; 2]>,
    pub modifiers: SmallVec<[(u8, Modifier); 2]>,
    pub is_predicate: bool,
}

impl From<Value> for Input {
    fn from(value: Value) -> Self {
        Input { words: smallvec![value], ..Input::default() }
    }
}

impl Input {
    pub fn of(bits: u32) -> Self {
        Value::Constant(bits).into()
    }

    pub fn with(mut self, modifier: Modifier) -> Self {
        self.modifiers.push((0, modifier));
        self
    }

    pub fn inverted(mut self) -> Self {
        self.modifiers.extend((0..self.words.len() as u8).map(|word| (word, Modifier::Not)));
        self
    }

    /// The same with no modifiers, if it is a constant.
    pub fn folded(&self) -> Input {
        let adds_registers = self.modifiers.iter().any(|(_, modifier)| !modifier.registers().is_empty());
        let words: Option<Vec<u32>> = self.words.iter().map(|word| word.constant()).collect();
        let Some(mut words) = words.filter(|_| !adds_registers) else { return self.clone() };
        for &(first, modifier) in &self.modifiers {
            let (first, last) = (usize::from(first), usize::from(first) + modifier.words() - 1);
            let changed = modifier.apply([words[first], words[last]], [0; 2]);
            words[first..=last].copy_from_slice(&changed[..modifier.words()]);
        }
        let words = words.into_iter().map(|word| Value::Constant(if self.is_predicate { word & 1 } else { word }));
        Input { words: words.collect(), modifiers: SmallVec::new(), is_predicate: self.is_predicate }
    }

    pub fn constant(&self) -> Option<u64> {
        let folded = self.folded();
        Value::join(&folded.words).filter(|_| folded.modifiers.is_empty())
    }

    pub fn is(&self, bits: u64) -> bool {
        self.constant() == Some(bits)
    }
}

/// An operand of an addition.
#[derive(Clone)]
pub struct Addend {
    pub input: Input,
    pub is_negated: bool,
}

impl Addend {
    /// As an adder with a carry takes it: inverted, with one more to be added.
    pub fn for_adder(self) -> Input {
        if self.is_negated { self.input.inverted() } else { self.input }
    }

    pub fn signed(self) -> Input {
        if self.is_negated { self.input.with(Modifier::Negate) } else { self.input }
    }

    /// As two 16-bit integers.
    pub fn signed_halves(self) -> Input {
        if self.is_negated { self.input.with(Modifier::NegateHalves) } else { self.input }
    }
}

/// So many registers, from this one up.
pub fn tuple(first: Reg, words: usize) -> impl Iterator<Item = Reg> {
    (0..words).map(move |word| Reg::new(first.class(), first.number() + word))
}

impl<'c> Decoder<'c, '_> {
    pub(super) fn next(&mut self) -> Decoded<Operand<'c>> {
        self.operands.pop_front().ok_or(Unknown::Operands)
    }

    /// One with no sign, bars or suffix.
    pub(super) fn bare(&mut self) -> Decoded<Term<'c>> {
        match self.next()? {
            Operand { term, is_negated: false, is_inverted: false, is_absolute: false, suffix: None, .. } => Ok(term),
            _ => Err(Unknown::Operands),
        }
    }

    pub(super) fn is_predicate_next(&self) -> bool {
        matches!(self.operands.front(), Some(Operand { term: Term::Predicate(_) | Term::True, .. }))
    }

    /// Takes the suffix off the next operand.
    pub(super) fn suffix(&mut self) -> Option<&'c str> {
        self.operands.front_mut()?.suffix.take()
    }

    pub(super) fn results(&mut self, words: usize) -> Decoded<Results> {
        match self.bare()? {
            Term::Register(first) => Ok(tuple(first, words).collect()),
            Term::Zero => Ok(smallvec![Reg::DISCARDED; words]),
            _ => Err(Unknown::Operands),
        }
    }

    pub(super) fn result(&mut self) -> Decoded<Reg> {
        Ok(self.results(1)?[0])
    }

    pub(super) fn predicate_result(&mut self) -> Decoded<Reg> {
        match self.bare()? {
            Term::Predicate(reg) => Ok(reg),
            Term::True => Ok(Reg::DISCARDED_PREDICATE),
            _ => Err(Unknown::Operands),
        }
    }

    /// One that is left out is discarded.
    pub(super) fn any_predicate_result(&mut self) -> Decoded<Reg> {
        if self.is_predicate_next() { self.predicate_result() } else { Ok(Reg::DISCARDED_PREDICATE) }
    }

    pub(super) fn predicate(&mut self) -> Decoded<Input> {
        let Operand { term, is_inverted, is_negated: false, is_absolute: false, suffix: None, .. } = self.next()?
        else {
            return Err(Unknown::Operands);
        };
        let value = match term {
            Term::Predicate(reg) => Value::Reg(reg),
            Term::True => Value::Constant(1),
            _ => return Err(Unknown::Operands),
        };
        let input = Input { is_predicate: true, ..value.into() };
        Ok(if is_inverted { input.inverted() } else { input })
    }

    /// False unless the instruction has one.
    pub(super) fn predicate_if(&mut self, is_there: bool) -> Decoded<Input> {
        if is_there { self.predicate() } else { Ok(Input::of(0)) }
    }

    pub(super) fn number(&mut self) -> Decoded<i64> {
        if let Term::Integer(value) = self.bare()? { Ok(value) } else { Err(Unknown::Operands) }
    }

    pub(super) fn number_below(&mut self, limit: u16) -> Decoded<u8> {
        let number = self.number()?;
        (0..i64::from(limit)).contains(&number).then_some(number as u8).ok_or(Unknown::Operands)
    }

    pub(super) fn name(&mut self) -> Decoded<&'c str> {
        if let Term::Name(name) = self.bare()? { Ok(name) } else { Err(Unknown::Operands) }
    }

    pub(super) fn label(&mut self) -> Decoded<u32> {
        let Term::Label(label) = self.bare()? else { return Err(Unknown::Operands) };
        self.place_of(label)
    }

    pub(super) fn place_of(&self, label: &str) -> Decoded<u32> {
        self.context.banks.symbols.labels.get(label).copied().ok_or_else(|| Unknown::Symbol(label.into()))
    }

    pub(super) fn words_of(&self, term: Term, count: usize) -> Decoded<Input> {
        let words = match term {
            Term::Register(first) => tuple(first, count).map(Value::Reg).collect(),
            Term::Zero => smallvec![Value::ZERO; count],
            Term::Integer(value) if count <= 2 => Value::pair(value as u64)[..count].into(),
            Term::Bank(bank, address) => {
                let offset = integer(address).filter(|offset| offset % 4 == 0).ok_or(Unknown::Operands)?;
                let word = |word: usize| self.context.banks.word(bank, offset.saturating_add(4 * word as i64));
                (0..count).map(word).collect::<Decoded<_>>()?
            }
            Term::WordOf { expression, is_high } if count == 1 => {
                let address = self.context.banks.symbols.address(expression);
                smallvec![Value::pair(address.ok_or_else(|| Unknown::Symbol(expression.into()))?)[usize::from(is_high)]]
            }
            _ => return Err(Unknown::Operands),
        };
        Ok(Input { words, ..Input::default() })
    }

    pub(super) fn addend(&mut self, words: usize) -> Decoded<Addend> {
        let Operand { term, is_negated, is_inverted, is_absolute: false, suffix: None, .. } = self.next()? else {
            return Err(Unknown::Operands);
        };
        let input = self.words_of(term, words)?;
        Ok(Addend { input: if is_inverted { input.inverted() } else { input }, is_negated })
    }

    /// Bits, which may be inverted.
    pub(super) fn input(&mut self, words: usize) -> Decoded<Input> {
        let Addend { input, is_negated } = self.addend(words)?;
        (!is_negated).then_some(input).ok_or(Unknown::Operands)
    }

    /// A matrix's fragment. With a float type, all its elements may have their signs changed.
    pub(super) fn fragment(&mut self, words: usize, float: Option<Type>) -> Decoded<Input> {
        let Operand { term, is_negated, is_inverted: false, is_absolute, suffix: None, .. } = self.next()? else {
            return Err(Unknown::Operands);
        };
        let mut input = self.words_of(term, words)?;
        if is_negated || is_absolute {
            let sign = Modifier::Sign { ty: float.ok_or(Unknown::Operands)?, clears: is_absolute, flips: is_negated };
            input.modifiers.extend((0..words as u8).step_by(sign.words()).map(|word| (word, sign)));
        }
        Ok(input)
    }

    pub(super) fn word(&mut self) -> Decoded<Input> {
        self.input(1)
    }

    /// A value of this type, which a suffix may pick out of a part of its register.
    pub(super) fn typed(&mut self, ty: Type) -> Decoded<Input> {
        let Operand { term, is_negated, is_inverted: false, is_absolute, suffix, .. } = self.next()? else {
            return Err(Unknown::Operands);
        };
        let is_pair = matches!(ty, Type::F16x2 | Type::Bf16x2);
        let immediate = Value::Constant(self.statement.immediate);
        let mut input = match term {
            // The two halves are written apart.
            Term::Float if is_pair && self.bare()? != Term::Float => return Err(Unknown::Operands),
            // An instruction has room for only the high word of 64 bits.
            Term::Float | Term::Integer(_) if ty.bits() == 64 => {
                Input { words: smallvec![Value::ZERO, immediate], ..Input::default() }
            }
            Term::Float if ty.is_float() => immediate.into(),
            _ => self.words_of(term, ty.words())?,
        };
        let field = |index: u8| Modifier::Field { from: index * ty.bits() as u8, bits: ty.bits() as u8 };
        match (suffix, ty.bits()) {
            (None, _) | (Some("H0"), 16) | (Some("B0"), 8) => {}
            (Some("H0_H0"), _) if is_pair => input = input.with(Modifier::Half(0)),
            (Some("H1_H1"), _) if is_pair => input = input.with(Modifier::Half(1)),
            (Some("H0_NH1"), _) if is_pair && !is_absolute => input = input.with(Modifier::TimesI),
            (Some("F32"), _) if ty == Type::F16x2 => input = input.with(Modifier::FloatAsHalves),
            (Some("H1"), 16) | (Some("B1"), 8) => input = input.with(field(1)),
            (Some("B2"), 8) => input = input.with(field(2)),
            (Some("B3"), 8) => input = input.with(field(3)),
            _ => return Err(Unknown::Operands),
        }
        match is_negated || is_absolute {
            true if !ty.is_float() => Err(Unknown::Operands),
            true => Ok(input.with(Modifier::Sign { ty, clears: is_absolute, flips: is_negated })),
            false => Ok(input),
        }
    }
}
