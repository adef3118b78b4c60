//! Writes a function as text.

use std::fmt;

use crate::function::Function;
use crate::listing::write_modifiers;
use gpusim_ir::machine::{Class, Instr, Operation, Reg, Value};
use gpusim_ir::{Access, AtomicOp, Opcode, Rounding};

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, block) in self.blocks.iter().enumerate() {
            writeln!(out, "b{id}:")?;
            for (place, instr) in (1..).zip(&block.instrs) {
                let targets = if place == block.instrs.len() { &block.successors[..] } else { &[] };
                writeln!(out, "    {}", instruction(instr, targets))?;
            }
        }
        Ok(())
    }
}

fn instruction(instr: &Instr, targets: &[usize]) -> String {
    let mut operands: Vec<String> = instr.operands.iter().map(|&operand| value(operand)).collect();
    write_modifiers(instr, &mut operands);
    if let (Some(access), [low, high, ..]) = ({ instr.op }.access_mut(), &operands[..]) {
        let high = if high == "0" { String::new() } else { format!(":{high}") };
        let address = format!("[{low}{high}{:+}]", access.offset);
        operands.splice(..2, [address]);
    }
    operands.extend(targets.iter().map(|target| format!("b{target}")));
    let results: Vec<String> = instr.results.iter().map(|&reg| register(reg)).collect();
    let guard =
        instr.guard.map(|guard| format!("@{}{}", if guard.negated { "!" } else { "" }, register(guard.predicate)));
    let parts = [
        guard,
        (!results.is_empty()).then(|| format!("{} =", results.join(", "))),
        Some(mnemonic(instr.op)),
        (!operands.is_empty()).then(|| operands.join(", ")),
        instr.is_folded.then(|| "{folded}".into()),
        instr.is_aggregated.then(|| "{aggregated}".into()),
        (instr.guard.is_some() && !instr.preserves_results() && !results.is_empty()).then(|| "{overwrites}".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn register(reg: Reg) -> String {
    let letter = match reg.class() {
        Class::General => 'r',
        Class::Predicate => 'p',
        Class::Slot => 's',
        Class::Uniform => 'u',
    };
    format!("{letter}{}", reg.number())
}

fn value(value: Value) -> String {
    match value {
        Value::Reg(reg) => register(reg),
        Value::Constant(bits) => (bits as i32).to_string(),
        Value::Parameter(word) => format!("param{word}"),
        other => names_in(other),
    }
}

pub fn mnemonic(op: Operation) -> String {
    let access = |name: &str, Access { space, ty, elements, .. }| match elements {
        1 => format!("{name}.{space}.{ty}"),
        _ => format!("{name}.{space}.v{elements}.{ty}"),
    };
    match op {
        Operation::Copy => "mov".into(),
        Operation::Compute(op) => match op.opcode {
            Opcode::Setp { compare, combine: None, .. } => format!("setp.{}.{}", names_in(compare), op.ty),
            Opcode::Setp { compare, combine: Some(with), .. } => {
                format!("setp.{}.{}", names_in((compare, with)), op.ty)
            }
            opcode if op.rounding == Some(Rounding::Approximate) => format!("{}.approx.{}", names_in(opcode), op.ty),
            opcode if op.modifiers.saturate => format!("{}.sat.{}", names_in(opcode), op.ty),
            Opcode::Cvt { from, .. } => format!("cvt.{}.{from}", op.ty),
            opcode => format!("{}.{}", names_in(opcode), op.ty),
        },
        Operation::SignedFma { fma, negates_product, negates_addend } => {
            let sign = |is_negated| if is_negated { '-' } else { '+' };
            format!("fma.{}{}ab{}c", fma.ty, sign(negates_product), sign(negates_addend))
        }
        Operation::Load(load) => access("ld", load),
        Operation::Store(store) => access("st", store),
        Operation::Atomic(atomic, AtomicOp::TryStore { .. }) => access("atom.trystore", atomic),
        Operation::Atomic(atomic, op) => access(&format!("atom.{}", names_in(op)), atomic),
        Operation::ReadSpecial(special) => format!("read.{}", names_in(special)),
        other => names_in(other),
    }
}

/// The words of a value's debug form: `Shuffle(Up)` gives `shuffle.up`.
fn names_in(value: impl fmt::Debug) -> String {
    let debug = format!("{value:?}").to_lowercase();
    debug.split(|c: char| !c.is_alphanumeric()).filter(|name| !name.is_empty()).collect::<Vec<_>>().join(".")
}
