//! Reads the text of a function, as far as the fixtures need it. It panics at anything else.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::print::mnemonic;
use crate::function::{Block, Function, RegisterSupply};
use gpusim_ir::machine::provenance::{Bounds, Pointee, Provenance, Referent};
use gpusim_ir::machine::{Class, Guard, Instr, Operation, Reg, Value};
use gpusim_ir::{
    Access, Arithmetic, AtomicOp, Axis, Barrier, Compare, FunctionId, Opcode, Order, Position, Product, Rounding,
    Space, Special, Type,
};

static OPERATIONS: LazyLock<FxHashMap<String, Operation>> = LazyLock::new(|| {
    use Opcode::*;
    use Operation::{Atomic, Copy, Exit, Jump, Load, ReadSpecial, Store, ToGeneric};
    let mut all = vec![Copy, Jump, Exit, Operation::Barrier(Barrier::Sync), ToGeneric(Space::Shared)];
    all.extend([Special::ThreadIndex(Axis::X), Special::BlockIndex(Axis::X), Special::Clock].map(ReadSpecial));
    for ty in [Type::Pred, Type::B32, Type::U32, Type::S32, Type::F16, Type::F32, Type::B64, Type::U64] {
        let products = [Product::Low, Product::Wide].into_iter().flat_map(|product| [Mul(product), Mad(product)]);
        let tests =
            [Compare::Eq, Compare::Ne, Compare::Lt].map(|compare| Setp { compare, combine: None, paired: false });
        let opcodes = [Add, Sub, Div, Rem, Neg, Abs, And, Or, Xor, Not, Shl, Shr, Bfi, Selp]
            .into_iter()
            .chain(products)
            .chain(tests);
        all.extend(opcodes.map(|opcode| Operation::integer(opcode, ty)));
        for space in
            [Space::Generic, Space::Global, Space::Shared, Space::Local, Space::Param, Space::Const, Space::Block]
        {
            let access = Access::plain(space, ty);
            all.extend([
                Load(access),
                Load(Access { elements: 4, ..access }),
                Store(access),
                Store(Access { elements: 2, ..access }),
            ]);
            all.push(Atomic(Access { order: Order::Relaxed, ..access }, AtomicOp::Add));
        }
    }
    // These take the place of any that have no rounding.
    let exact = |opcode| Arithmetic { rounding: Some(Rounding::Nearest), ..Arithmetic::new(opcode, Type::F32) };
    all.extend([Div, Sqrt].map(exact).map(Operation::Compute));
    all.into_iter().map(|op| (mnemonic(op), op)).collect()
});

/// The instructions' lines are numbered from 1. `{array:N}` says that an access is meant for the frame's first N bytes.
pub fn parse(text: &str) -> Function {
    let (mut blocks, mut line) = (Vec::<Block>::new(), 0);
    for text in text.lines().map(str::trim).filter(|text| !text.is_empty()) {
        if text == format!("b{}:", blocks.len()) {
            blocks.push(Block::default());
        } else {
            line += 1;
            instruction(text, line, blocks.last_mut().expect("a function starts with `b0:`"));
        }
    }
    let mut registers = RegisterSupply::default();
    for reg in blocks.iter().flat_map(|block| &block.instrs).flat_map(Instr::registers) {
        (registers.len()..=reg.number()).for_each(|_| _ = registers.fresh(Class::General));
    }
    Function::new(FunctionId(0), blocks, registers)
}

fn instruction(text: &str, line: u32, block: &mut Block) {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty() && *word != "=").peekable();
    let guard = words.next_if(|word| word.starts_with('@')).map(|word| Guard {
        predicate: register(word.trim_start_matches(['@', '!'])).expect("a guard is a register"),
        negated: word.starts_with("@!"),
        preserves: true,
    });
    let results: Vec<Reg> =
        std::iter::from_fn(|| words.next_if(|word| register(word).is_some()).and_then(register)).collect();
    let op = words.next().and_then(|name| OPERATIONS.get(name)).unwrap_or_else(|| panic!("no operation in `{text}`"));
    let mut instr = Instr { guard, ..Instr::new(*op, &results, &[], Position { line, ..Position::default() }) };
    for word in words {
        if let Some(target) = number_after("b", word) {
            block.successors.push(target);
        } else if let Some(bytes) = number_after("{array:", word.trim_end_matches('}')) {
            let array = Referent { name: "array".into(), space: Space::Local, bounds: Bounds::Fixed(0..bytes as u64) };
            instr.provenance = Some(Provenance::of_value(Pointee::Variable(Arc::new(array))));
        } else if let (Some(address), Some(access)) = (word.strip_prefix('['), instr.op.access_mut()) {
            let (base, offset) = address.split_at(address.rfind(['+', '-']).expect("an address has an offset"));
            access.offset = offset.trim_end_matches(']').parse().expect("an offset is a number");
            let (low, high) = base.split_once(':').unwrap_or((base, "0"));
            instr.operands.extend([low, high].map(value));
        } else {
            instr.operands.push(value(word));
        }
    }
    block.instrs.push(instr);
}

fn number_after(prefix: &str, word: &str) -> Option<usize> {
    word.strip_prefix(prefix)?.parse().ok()
}

pub fn register(word: &str) -> Option<Reg> {
    let classes = [("r", Class::General), ("p", Class::Predicate), ("u", Class::Uniform)];
    classes.into_iter().find_map(|(letter, class)| Some(Reg::new(class, number_after(letter, word)?)))
}

fn value(word: &str) -> Value {
    let parameter = || number_after("param", word).map(|number| Value::Parameter(number as u32));
    let constant = || word.parse().ok().map(|number: i32| Value::Constant(number as u32));
    register(word)
        .map(Value::Reg)
        .or_else(parameter)
        .or_else(constant)
        .unwrap_or_else(|| panic!("`{word}` is no value"))
}
