//! Makes one of the chip's instructions out of two or three of PTX's in a block, such as a sum of three integers.
//!
//! What it has absorbed is left for dead-code elimination.

use crate::function::{Function, RegMap, RegisterSupply};
use gpusim_ir::machine::{Alu, Class, Instr, Modifier, Operation, Reg, Value};
use gpusim_ir::semantics::alu::lookup;
use gpusim_ir::{Arithmetic, Combine, Compare, Opcode, Type};

/// The columns of a truth table of three inputs.
const INPUTS: [u32; 3] = [0xf0, 0xcc, 0xaa];

/// For a function in SSA form.
pub fn run(function: &mut Function, has_three_input_operations: bool) {
    let (uses, definitions) = (function.use_counts(), function.definition_counts());
    let mut places = function.per_register(None);
    for block in &mut function.blocks {
        let mut earlier = Earlier { instrs: Vec::with_capacity(block.instrs.len()), places: &mut places, uses: &uses };
        let mut written = Vec::new();
        for mut instr in std::mem::take(&mut block.instrs) {
            let mut form = combined_comparison(&earlier, &instr).or_else(|| saturating(&earlier, &instr));
            if has_three_input_operations && form.is_none() {
                form = funnel_shift(&mut earlier, &instr)
                    .or_else(|| three_terms(&earlier, &instr))
                    .or_else(|| shifted_term(&earlier, &instr))
                    .or_else(|| truth_table(&earlier, &instr))
                    .or_else(|| test_of_logic(&mut earlier, &instr, &mut function.registers));
            }
            if let Some(form) = form.or_else(|| difference(&earlier, &instr)) {
                instr = form;
            }
            if instr.guard.is_none() && instr.op != Operation::Copy {
                for &reg in instr.results.iter().filter(|&&reg| definitions[reg] == 1) {
                    earlier.places[reg] = Some(earlier.instrs.len());
                    written.push(reg);
                }
            }
            earlier.instrs.push(instr);
        }
        block.instrs = earlier.instrs;
        written.into_iter().for_each(|reg| places[reg] = None);
    }
}

/// The block so far.
struct Earlier<'a> {
    instrs: Vec<Instr>,
    places: &'a mut RegMap<Option<usize>>,
    uses: &'a RegMap<u32>,
}

impl Earlier<'_> {
    fn place_of(&self, word: Value) -> Option<usize> {
        self.places[word.reg()?]
    }

    fn of(&self, words: &[Value]) -> Option<&Instr> {
        let instr = &self.instrs[self.place_of(words[0])?];
        instr.results.iter().map(|&reg| Value::Reg(reg)).eq(words.iter().copied()).then_some(instr)
    }

    /// Each operand of a binary operation that is computed for it alone, with its place and the other operand.
    fn private_sources<'s>(&'s self, user: &'s Instr) -> impl Iterator<Item = (&'s Instr, usize, Value)> {
        (0..2).filter_map(|place| Some((self.only_for(user.operands[place])?, place, user.operands[1 - place])))
    }

    fn only_for(&self, word: Value) -> Option<&Instr> {
        self.of(&[word]).filter(|source| self.uses[source.results[0]] == 1)
    }
}

/// The opcode of a plain operation on 32-bit integers.
fn on_words(instr: &Instr) -> Option<Opcode> {
    instr.as_integer().filter(|(_, ty)| ty.bits() == 32).map(|(opcode, _)| opcode)
}

fn combined_comparison(earlier: &Earlier, user: &Instr) -> Option<Instr> {
    let combine = Some(match user.as_integer()? {
        (Opcode::And, Type::Pred) => Combine::And,
        (Opcode::Or, Type::Pred) => Combine::Or,
        (Opcode::Xor, Type::Pred) => Combine::Xor,
        _ => return None,
    });
    earlier.private_sources(user).find_map(|(source, _, other)| {
        let Operation::Compute(op @ Arithmetic { opcode: Opcode::Setp { compare, combine: None, .. }, .. }) = source.op
        else {
            return None;
        };
        let op = Operation::Compute(Arithmetic { opcode: Opcode::Setp { compare, combine, paired: false }, ..op });
        Some(user.replaced(op, &user.results, &[&source.operands[..], &[other]].concat()))
    })
}

fn saturating(earlier: &Earlier, user: &Instr) -> Option<Instr> {
    let Operation::Compute(Arithmetic {
        opcode: Opcode::Cvt { from: Type::F32, to_integral: false },
        ty: Type::F32,
        modifiers,
        ..
    }) = user.op
    else {
        return None;
    };
    let source = earlier.only_for(user.operands[0])?;
    let mut op = source.op;
    let (Operation::Compute(arithmetic) | Operation::SignedFma { fma: arithmetic, .. }) = &mut op else { return None };
    arithmetic.modifiers.saturate |= modifiers.saturate;
    let can_saturate = matches!(arithmetic.opcode, Opcode::Add | Opcode::Sub | Opcode::Mul(_) | Opcode::Fma);
    (can_saturate && arithmetic.ty == Type::F32 && (arithmetic.modifiers.ftz || !modifiers.ftz))
        .then(|| user.replaced(op, &user.results, &source.operands))
}

/// Two opposite shifts that together fill a word or a pair, and are joined. It adds the instruction for a pair's low
/// word to the block.
fn funnel_shift(earlier: &mut Earlier, user: &Instr) -> Option<Instr> {
    let (Opcode::Or | Opcode::Xor | Opcode::Add, ty) = user.as_integer().filter(|(_, ty)| ty.bits() >= 32)? else {
        return None;
    };
    let shift = |words: &[Value], wanted: Opcode| {
        let (source, bits) = (earlier.of(words)?, 32 * words.len() as u32);
        let (opcode, own) = source.as_integer()?;
        let (count, shifted) = source.operands.split_last()?;
        let is_logical = opcode == wanted && own.bits() == bits && !own.is_signed();
        Some((shifted.to_vec(), count.constant().filter(|count| is_logical && (1..bits).contains(count))?))
    };
    // A pair's shift by over a word has become one of its high word.
    let shift_right = |words: &[Value]| match *words {
        [low, Value::ZERO] => shift(&[low], Opcode::Shr).map(|(high, count)| (vec![Value::ZERO, high[0]], 32 + count)),
        _ => shift(words, Opcode::Shr),
    };
    let (a, b) = user.operands.split_at(ty.words());
    let (words, count) = [(a, b), (b, a)].into_iter().find_map(|(left, right)| {
        let ((upper, up), (lower, down)) = (shift(left, Opcode::Shl)?, shift_right(right)?);
        (up + down == ty.bits()).then(|| ([lower, upper].concat(), up))
    })?;
    let first = ty.words() - 1 - count as usize / 32;
    let op = Operation::integer(Opcode::FunnelShift { left: true, clamps: false }, Type::B32);
    let funnel = |(&result, from): (&Reg, usize)| {
        user.replaced(op, &[result], &[words[from], words[from + 1], Value::Constant(count % 32)])
    };
    earlier.instrs.extend(user.results.iter().zip(first..).map(funnel));
    earlier.instrs.pop()
}

/// Whether it subtracts its second operand.
fn subtracts(instr: &Instr) -> Option<bool> {
    on_words(instr).filter(|opcode| matches!(opcode, Opcode::Add | Opcode::Sub)).map(|opcode| opcode == Opcode::Sub)
}

fn three_terms(earlier: &Earlier, user: &Instr) -> Option<Instr> {
    let outer = subtracts(user)?;
    earlier.private_sources(user).find_map(|(source, place, other)| {
        let (inner, is_negated) = (subtracts(source)?, outer && place == 1);
        let terms = [source.operands[0], source.operands[1], other, Value::ZERO, Value::ZERO];
        let signs = (0..).zip([is_negated, is_negated != inner, outer && place == 0]);
        let modifiers = signs.filter(|&(_, is_negated)| is_negated).map(|(word, _)| (word, Modifier::Negate)).collect();
        Some(Instr { modifiers, ..user.replaced(Operation::Alu(Alu::Add3 { increment: 0 }), &user.results, &terms) })
    })
}

/// A shift to the right is the high word of a pair that is shifted left.
fn shifted_term(earlier: &Earlier, user: &Instr) -> Option<Instr> {
    on_words(user).filter(|&opcode| opcode == Opcode::Add)?;
    earlier.private_sources(user).find_map(|(source, _, other)| {
        let (_, ty) = source.as_integer().filter(|_| on_words(source) == Some(Opcode::Shr))?;
        let shift = 32 - source.operands[1].constant().filter(|count| (1..32).contains(count))? as u8;
        let op = Alu::ShiftAdd { shift, is_high: true, extends_sign: ty.is_signed(), inverts: false, increment: 0 };
        Some(user.replaced(Operation::Alu(op), &user.results, &[source.operands[0], Value::ZERO, other, Value::ZERO]))
    })
}

fn difference(earlier: &Earlier, user: &Instr) -> Option<Instr> {
    let outer = subtracts(user)?;
    let is_negation =
        |&(source, place, _): &(&Instr, usize, Value)| on_words(source) == Some(Opcode::Neg) && (place == 1 || !outer);
    let (source, _, other) = earlier.private_sources(user).find(is_negation)?;
    let op = Operation::integer(if outer { Opcode::Add } else { Opcode::Sub }, Type::S32);
    Some(user.replaced(op, &user.results, &[other, source.operands[0]]))
}

/// What a bitwise operation makes of these operands.
fn bitwise(instr: &Instr, [a, b, c]: [u32; 3]) -> Option<u32> {
    Some(match on_words(instr)? {
        Opcode::And => a & b,
        Opcode::Or => a | b,
        Opcode::Xor => a ^ b,
        Opcode::Not => !a,
        Opcode::Lop3(table) => lookup(table, a, b, c),
        _ => return None,
    })
}

/// A bitwise operation takes in those that feed it, while it has three inputs or fewer.
fn truth_table(earlier: &Earlier, user: &Instr) -> Option<Instr> {
    bitwise(user, INPUTS)?;
    let is_bitwise = |source: &&Instr| bitwise(source, INPUTS).is_some();
    let absorbing = |absorbed: u32| {
        let mut inputs = Vec::new();
        let mut column = |word: Value| {
            // Zero takes no input. A table of fewer than three is filled up with it.
            if word == Value::ZERO {
                return Some(0);
            }
            inputs.extend((!inputs.contains(&word)).then_some(word));
            INPUTS.get(inputs.iter().position(|&input| input == word)?).copied()
        };
        let mut columns = [0; 3];
        for (place, &word) in user.operands.iter().enumerate() {
            columns[place] = if absorbed >> place & 1 == 0 {
                column(word)?
            } else {
                let (source, mut own) = (earlier.only_for(word).filter(is_bitwise)?, [0; 3]);
                for (own, &word) in own.iter_mut().zip(&source.operands) {
                    *own = column(word)?;
                }
                bitwise(source, own)?
            };
        }
        inputs.resize(3, Value::ZERO);
        let op = Operation::integer(Opcode::Lop3(bitwise(user, columns)? as u8), Type::B32);
        Some(user.replaced(op, &user.results, &inputs))
    };
    (1..1 << user.operands.len()).rev().find_map(absorbing)
}

/// A bitwise operation also says whether its result is zero. The comparison becomes a copy of that.
fn test_of_logic(earlier: &mut Earlier, user: &Instr, registers: &mut RegisterSupply) -> Option<Instr> {
    let Opcode::Setp { compare: compare @ (Compare::Eq | Compare::Ne), combine: None, paired: false } = on_words(user)?
    else {
        return None;
    };
    let place = earlier.place_of(user.operands[0]).filter(|_| user.operands[1] == Value::ZERO)?;
    let source = &mut earlier.instrs[place];
    source.op = Operation::Alu(Alu::Logic(bitwise(source, INPUTS)? as u8));
    source.operands.resize(4, Value::ZERO);
    let is_set = registers.fresh(Class::Predicate);
    source.results.push(is_set);
    let op = if compare == Compare::Eq { Operation::integer(Opcode::Not, Type::Pred) } else { Operation::Copy };
    Some(user.replaced(op, &user.results, &[is_set.into()]))
}
