//! The compiled program as text.

use std::fmt::Write;

use super::program::{Emitted, Program};
use gpusim_ir::machine::{Class, DEPENDENCE_COUNTERS, Instr, Modifier, Operation, Origin, Reg, Schedule, Value};
use gpusim_ir::{Access, Arithmetic, AsyncOp, Opcode, Product};

/// One instruction of the compiled program.
pub struct ListedInstruction {
    /// The name of the function that starts here, if one does.
    pub starts: Option<String>,
    pub text: String,
    /// How many of the chip's instructions it counts as; 0 where it is part of a neighbour.
    pub instructions: u32,
    /// `spill` or `stack`, for what the source does not have.
    pub mark: Option<&'static str>,
    pub ptx_line: u32,
}

/// The counters that it awaits, those that it raises until it has read and until it has written, and its stall count.
fn columns(schedule: Schedule) -> String {
    let digit = |counter: Option<u8>| counter.map_or('-', |counter| char::from(b'0' + counter));
    let awaited = (0..DEPENDENCE_COUNTERS).map(|counter| digit(schedule.awaited().find(|&own| own == counter)));
    let (read, write) = (digit(schedule.read_counter), digit(schedule.write_counter));
    format!("B{}:R{read}:W{write}:S{:02}", String::from_iter(awaited), schedule.stall_cycles)
}

impl Program {
    /// Jumps name places in this list.
    pub fn listing(&self) -> Vec<ListedInstruction> {
        let list = |(pc, emitted): (u32, &Emitted)| ListedInstruction {
            starts: Some(&self.routines[emitted.routine])
                .filter(|routine| routine.entry == pc)
                .map(|routine| routine.name.clone()),
            text: self.text(emitted),
            instructions: emitted.cost.instructions,
            mark: match emitted.instr.origin {
                Origin::Source => None,
                Origin::Spill => Some("spill"),
                Origin::Stack => Some("stack"),
            },
            ptx_line: emitted.instr.position.line,
        };
        (0..).zip(&self.code).map(list).collect()
    }

    fn text(&self, Emitted { instr, targets, routine, .. }: &Emitted) -> String {
        if let Some(native) = &instr.native {
            return format!("{}  {}", columns(native.schedule), native.text);
        }
        let first_uniform = self.general_registers - self.uniform_registers;
        let register = |reg: Reg| match (reg.class(), reg.number()) {
            (Class::Predicate, number) => format!("p{number}"),
            (Class::Slot, number) => format!("[frame+{}]", self.routines[*routine].array_bytes as usize + 4 * number),
            (_, number) if number >= first_uniform => format!("u{}", number - first_uniform),
            (_, number) => format!("r{number}"),
        };
        let value = |value: &Value| match *value {
            Value::Reg(reg) => register(reg),
            Value::Constant(bits) if (bits as i32).unsigned_abs() < 1 << 16 => (bits as i32).to_string(),
            Value::Constant(bits) => format!("{bits:#x}"),
            Value::Parameter(word) => format!("param[{}]", 4 * word),
            Value::LaunchConstant(special) => words(special),
            Value::Extent(extent) => words(extent),
            Value::ConstantMemory(address) => format!("const[{address:#x}]"),
        };
        let mut operands: Vec<String> = instr.operands.iter().map(value).collect();
        write_modifiers(instr, &mut operands);
        if let Some(access) = { instr.op }.access_mut() {
            let high = operands.remove(1);
            let high = if instr.operands[1] == Value::ZERO { String::new() } else { format!(":{high}") };
            operands[0] = format!("[{}{high}{:+}]", operands[0], access.offset);
        }
        let mut text = instr.guard.map_or(String::new(), |guard| {
            format!("@{}{} ", if guard.negated { "!" } else { "" }, register(guard.predicate))
        });
        let named = instr
            .results
            .iter()
            .map(|&reg| register(reg))
            .chain(operands)
            .chain(targets.iter().map(|target| format!("#{target}")));
        let _ = write!(text, "{} {}", mnemonic(instr.op), named.collect::<Vec<_>>().join(", "));
        text.trim_end().to_owned()
    }
}

/// Adds those that the built-in compiler uses to the text of their operands.
pub fn write_modifiers(instr: &Instr, operands: &mut [String]) {
    for &(word, modifier) in &instr.modifiers {
        let operand = &mut operands[usize::from(word)];
        let (before, after) = match modifier {
            Modifier::Not => ("!", ""),
            Modifier::Sign { clears: true, flips, .. } => (if flips { "-|" } else { "|" }, "|"),
            Modifier::Sign { .. } | Modifier::Negate => ("-", ""),
            Modifier::Half(1) => ("", ".h1"),
            _ => ("", ""),
        };
        *operand = format!("{before}{operand}{after}");
    }
}

fn mnemonic(op: Operation) -> String {
    let access = |name: &str, Access { space, ty, elements, .. }| match elements {
        1 => format!("{name}.{space}.{ty}"),
        _ => format!("{name}.{space}.v{elements}.{ty}"),
    };
    match op {
        Operation::Copy => "mov".into(),
        Operation::Compute(op) => arithmetic(op),
        Operation::SignedFma { fma, negates_product, negates_addend } => {
            format!(
                "{}{}{}",
                arithmetic(fma),
                if negates_product { ".-ab" } else { "" },
                if negates_addend { ".-c" } else { "" }
            )
        }
        Operation::Load(load) => access("ld", load),
        Operation::Store(store) => access("st", store),
        Operation::Atomic(atomic, op) => access(&format!("atom.{}", words(op)), atomic),
        Operation::Mbarrier(_, op) => format!("mbarrier.{}", words(op)),
        Operation::Async(AsyncOp::Bulk(copy)) => format!("bulk.{}", words(copy.route)),
        Operation::Async(AsyncOp::Multiply { multiply, .. }) => {
            format!("wgmma.m64n{}k{}.{}", multiply.n, multiply.k(), words(multiply.a))
        }
        Operation::Async(op) => words(op),
        Operation::Call(_) => "call".into(),
        Operation::ReadSpecial(special) => format!("read.{}", words(special)),
        other => words(other),
    }
}

fn arithmetic(Arithmetic { opcode, ty, .. }: Arithmetic) -> String {
    match opcode {
        Opcode::Setp { compare, .. } => format!("setp.{}.{ty}", words(compare)),
        Opcode::Cvt { from, .. } => format!("cvt.{ty}.{from}"),
        Opcode::Mul(Product::Low) => format!("mul.{ty}"),
        _ => format!("{}.{ty}", words(opcode)),
    }
}

/// The names in a value's debug form, up to its first named field: `Shuffle(Up)` gives `shuffle.up`.
fn words(value: impl std::fmt::Debug) -> String {
    let debug = format!("{value:?}").to_lowercase();
    let mut names: Vec<_> = debug
        .split('{')
        .next()
        .unwrap_or_default()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|name| !name.is_empty())
        .collect();
    names.dedup();
    names.join(".")
}
