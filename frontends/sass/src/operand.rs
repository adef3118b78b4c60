//! The operands of one instruction, as they are written.

use gpusim_ir::machine::{Class, Reg};

const GENERAL_REGISTERS: usize = 255;
const UNIFORM_REGISTERS: usize = 63;
/// Of each of the two kinds. The uniform ones are numbered after the others.
pub const PREDICATES: usize = 7;
const BARRIERS: usize = 16;

/// What the chip holds outside its register files is numbered after its uniform registers.
pub const fn hidden_register(number: usize) -> Reg {
    Reg::new(Class::Uniform, UNIFORM_REGISTERS + BARRIERS + number)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term<'a> {
    /// A general or uniform register, or a convergence barrier.
    Register(Reg),
    /// `RZ`, `URZ` or `SRZ`
    Zero,
    Predicate(Reg),
    /// `PT` or `UPT`
    True,
    Integer(i64),
    /// One that is written as a float.
    Float,
    /// `c[bank][address]`
    Bank(u8, &'a str),
    /// What is in the brackets of an address. A descriptor before them holds only a cache policy.
    Address(&'a str),
    /// `gdesc[register]` and the options after it, each with its dot.
    Descriptors(&'a str, &'a str),
    Label(&'a str),
    /// `32@lo(…)` and `32@hi(…)`
    WordOf {
        expression: &'a str,
        is_high: bool,
    },
    /// Such as a special register's.
    Name(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub term: Term<'a>,
    /// `-`
    pub is_negated: bool,
    /// `~` or `!`
    pub is_inverted: bool,
    /// `|…|`
    pub is_absolute: bool,
    /// `.reuse`
    pub is_kept: bool,
    /// What follows a dot, such as `H0_H0`.
    pub suffix: Option<&'a str>,
}

/// Operands are parted by commas or by spaces, outside brackets.
pub fn operands(text: &str) -> impl Iterator<Item = Option<Operand<'_>>> {
    let mut depth = 0_i32;
    let mut previous = ' ';
    let parts = text.split(move |c: char| {
        depth += i32::from(matches!(c, '[' | '(')) - i32::from(matches!(c, ']' | ')'));
        // `c[0x2] [0x8]` is one operand.
        let follows_bracket = std::mem::replace(&mut previous, c) == ']';
        depth == 0 && (c == ',' || c == ' ' && !follows_bracket)
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).map(operand)
}

pub fn integer(text: &str) -> Option<i64> {
    let (magnitude, is_negative) = text.strip_prefix('-').map_or((text, false), |rest| (rest, true));
    let value = u64::from_str_radix(magnitude.strip_prefix("0x")?, 16).ok()? as i64;
    Some(if is_negative { value.wrapping_neg() } else { value })
}

pub fn operand(text: &str) -> Option<Operand<'_>> {
    let plain = |term| Operand {
        term,
        is_negated: false,
        is_inverted: false,
        is_absolute: false,
        is_kept: false,
        suffix: None,
    };
    if let Some(term) = whole_term(text) {
        return Some(plain(term));
    }
    let (is_negated, is_inverted) = (text.starts_with('-'), text.starts_with(['~', '!']));
    let text = &text[usize::from(is_negated || is_inverted)..];
    let (is_absolute, text) = text.strip_prefix('|').map_or((false, text), |rest| (true, rest));
    let end = text.rfind(']').map_or_else(|| text.find(['.', '|']).unwrap_or(text.len()), |bracket| bracket + 1);
    let (name, rest) = text.split_at(end);
    let is_kept = rest.contains("reuse");
    let mut suffixes = rest.split(['.', '|']).map(str::trim).filter(|suffix| !matches!(*suffix, "" | "reuse"));
    let suffix = suffixes.next();
    suffixes.next().is_none().then_some(Operand {
        term: term(name)?,
        is_negated,
        is_inverted,
        is_absolute,
        is_kept,
        suffix,
    })
}

/// Those that take no sign, bars or suffix.
fn whole_term(text: &str) -> Option<Term<'_>> {
    let inside = |prefix: &str| text.strip_prefix(prefix)?.strip_suffix(')');
    let word_of = |prefix, is_high| inside(prefix).map(|expression| Term::WordOf { expression, is_high });
    let is_float = text.parse::<f64>().is_ok() || matches!(text.trim_start_matches(['+', '-']), "QNAN" | "SNAN");
    let is_address = text.starts_with('[') || text.starts_with("desc[");
    let address = || Some(Term::Address(text.rsplit_once('[').filter(|_| is_address)?.1.strip_suffix(']')?));
    integer(text)
        .map(Term::Integer)
        .or(is_float.then_some(Term::Float))
        .or_else(|| inside("`(").map(Term::Label))
        .or_else(|| word_of("32@lo(", false).or(word_of("32@hi(", true)))
        .or_else(address)
        .or_else(|| {
            text.strip_prefix("gdesc[")?.split_once(']').map(|(first, options)| Term::Descriptors(first, options))
        })
        .or((text.starts_with("SR_") || text.starts_with("Rpc")).then_some(Term::Name(text)))
}

fn term(name: &str) -> Option<Term<'_>> {
    let numbered =
        |prefix: &str, count: usize| name.strip_prefix(prefix)?.parse().ok().filter(|&number| number < count);
    if let Some(rest) = name.strip_prefix("c[") {
        let (bank, address) = rest.split_once(']')?;
        return Some(Term::Bank(integer(bank)?.try_into().ok()?, address.trim().strip_prefix('[')?.strip_suffix(']')?));
    }
    let register = |class, first: usize| move |number: usize| Term::Register(Reg::new(class, first + number));
    let predicate = |first: usize| move |number: usize| Term::Predicate(Reg::new(Class::Predicate, first + number));
    let found = numbered("R", GENERAL_REGISTERS)
        .map(register(Class::General, 0))
        .or_else(|| numbered("UR", UNIFORM_REGISTERS).map(register(Class::Uniform, 0)))
        .or_else(|| numbered("B", BARRIERS).map(register(Class::Uniform, UNIFORM_REGISTERS)))
        .or_else(|| numbered("P", PREDICATES).map(predicate(0)))
        .or_else(|| numbered("UP", PREDICATES).map(predicate(PREDICATES)));
    Some(found.unwrap_or(match name {
        "RZ" | "URZ" | "SRZ" => Term::Zero,
        "PT" | "UPT" => Term::True,
        _ => Term::Name(name),
    }))
}
