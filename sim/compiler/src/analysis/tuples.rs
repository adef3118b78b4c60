//! The registers that an instruction names together: an address, a double, or the elements of a vector.

use smallvec::SmallVec;

use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Class, Instr, Operation, Reg, Value};
use gpusim_ir::{Opcode, Product, Type};

/// Two to four registers, which take consecutive places from a multiple of two or four.
pub type Tuple = SmallVec<[Reg; 4]>;

/// Each register's tuple. One that instructions want in several is in the first of the widest: the chip's code would
/// copy it to the others.
pub fn tuples(function: &Function) -> RegMap<Option<Tuple>> {
    let mut wanted: Vec<Tuple> = Vec::new();
    function.instrs().for_each(|instr| add_tuples(instr, &mut wanted));
    wanted.sort_by_key(|tuple| std::cmp::Reverse(tuple.len()));
    let mut tuples = function.per_register(None);
    for tuple in wanted {
        if tuple.iter().enumerate().all(|(place, reg)| tuples[*reg].is_none() && !tuple[..place].contains(reg)) {
            tuple.iter().for_each(|&reg| tuples[reg] = Some(tuple.clone()));
        }
    }
    tuples
}

/// The tuple that starts with the register, or the register alone if it is in none.
pub fn led_by(tuples: &RegMap<Option<Tuple>>, reg: Reg) -> Option<Tuple> {
    match &tuples[reg] {
        Some(tuple) => (tuple[0] == reg).then(|| tuple.clone()),
        None => Some(Tuple::from_slice(&[reg])),
    }
}

fn add_tuples(instr: &Instr, tuples: &mut Vec<Tuple>) {
    let results: SmallVec<[Value; 4]> = instr.results.iter().map(|&reg| reg.into()).collect();
    let mut add = |words: &[Value]| {
        let general = |word: &Value| word.reg().filter(|reg| reg.class() == Class::General);
        let whole = words.chunks(4).filter(|words| words.len() > 1);
        tuples.extend(whole.filter_map(|words| words.iter().map(general).collect::<Option<Tuple>>()));
    };
    match instr.op {
        Operation::Compute(op) | Operation::SignedFma { fma: op, .. } => {
            // Other 64-bit integer arithmetic is an instruction for each word.
            let takes_pairs = matches!(op.opcode, Opcode::Mul(Product::Wide) | Opcode::Mad(Product::Wide));
            for (mut words, types) in [(&results[..], op.result_types()), (&instr.operands[..], op.operand_types())] {
                for ty in types {
                    let value = words.split_off(..ty.words()).unwrap_or_default();
                    add(if takes_pairs || ty == Type::F64 { value } else { &[] });
                }
            }
        }
        Operation::Texture(_) => [&instr.operands[1..], &results].into_iter().for_each(add),
        Operation::MatrixMultiply { .. } => add(&results),
        Operation::AsyncCopy(_) => add(&instr.operands[2..4]),
        op if op.has_address() => [&instr.operands[..2], &instr.operands[2..], &results].into_iter().for_each(add),
        _ => {}
    }
}
