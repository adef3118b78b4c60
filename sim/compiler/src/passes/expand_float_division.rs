//! Replaces each IEEE division, reciprocal or square root by the instructions that ptxas 13.0 gives it.
//!
//! A few Newton steps refine an estimate, and are exact unless a value is very large, very small or no number. A test
//! sends the lanes with such values to a slow path. There ptxas calls a routine, and here the original operation stands
//! for that, with the cost and the temporaries that the config gives it.
//!
//! Forms with another rounding, with `.ftz` or with a guard are not expanded, nor is `rsqrt.approx.f64`, nor any
//! division in a debug build or on a chip without `expands_division`. Each stays one operation that counts as several
//! instructions.

use smallvec::smallvec;

use crate::function::{Block, Function};
use crate::sequence::{Sequence, comparison, estimate, rounded};
use gpusim_ir::machine::{Alu, Class, Guard, Instr, Modifier, Operands, Operation, Reg, Results, Value};
use gpusim_ir::{Combine, Compare, Opcode, Product, Rounding, Type};

/// Writes the results for ordinary operands, and returns a guard that holds for those.
type QuickPath = fn(&mut Newton, &[Reg], &[Value]) -> Guard;

pub fn run(function: &mut Function) {
    let mut starts = vec![0];
    for block in &function.blocks {
        starts.push(starts[starts.len() - 1] + 1 + 2 * block.instrs.iter().filter_map(quick_path).count());
    }
    for block in std::mem::take(&mut function.blocks) {
        let mut instrs = Vec::new();
        for mut instr in block.instrs {
            let Some((write_quick_path, ty)) = quick_path(&instr) else {
                instrs.push(instr);
                continue;
            };
            let (position, registers) = (instr.position, &mut function.registers);
            // The slow path still needs the operands.
            let mut deliveries = Vec::new();
            for reg in instr.results.iter_mut().filter(|reg| instr.operands.contains(&Value::Reg(**reg))) {
                let own = registers.like(*reg);
                deliveries.push(Instr::copy(std::mem::replace(reg, own), own, position));
            }
            let mut newton = Newton { sequence: Sequence { instrs: &mut instrs, registers, position }, ty };
            let is_ordinary = write_quick_path(&mut newton, &instr.results, &instr.operands);
            let jump = Instr::new(Operation::Jump, &[], &[], position);
            instrs.push(Instr { guard: Some(is_ordinary), ..jump.clone() });
            let [slow, join] = [1, 2].map(|later| function.blocks.len() + later);
            function.blocks.push(Block { instrs, successors: smallvec![join, slow] });
            function.blocks.push(Block { instrs: vec![instr, jump], successors: smallvec![join] });
            instrs = deliveries;
        }
        function.blocks.push(Block { instrs, successors: block.successors.iter().map(|&next| starts[next]).collect() });
    }
}

pub fn expands(instr: &Instr) -> bool {
    quick_path(instr).is_some()
}

fn quick_path(instr: &Instr) -> Option<(QuickPath, Type)> {
    let Operation::Compute(op) = instr.op else { return None };
    let path: QuickPath = match (op.opcode, op.ty) {
        (Opcode::Div, Type::F32) => float_quotient,
        (Opcode::Rcp, Type::F32) => float_reciprocal,
        (Opcode::Sqrt, Type::F32) => float_root,
        (Opcode::Div, Type::F64) => double_quotient,
        (Opcode::Rcp, Type::F64) => double_reciprocal,
        (Opcode::Sqrt, Type::F64) => double_root,
        _ => return None,
    };
    (op == rounded(op.opcode, op.ty, Rounding::Nearest) && instr.guard.is_none()).then_some((path, op.ty))
}

const MAGNITUDE: (u8, Modifier) = (0, Modifier::Sign { ty: Type::F32, clears: true, flips: false });

fn holds(predicate: Reg) -> Guard {
    Guard { predicate, negated: false, preserves: true }
}

/// Arithmetic on floats of one type.
struct Newton<'a> {
    sequence: Sequence<'a>,
    ty: Type,
}

impl Newton<'_> {
    fn constant(&self, value: f32) -> Operands {
        match self.ty {
            Type::F32 => smallvec![Value::Constant(value.to_bits())],
            _ => Value::pair(f64::from(value).to_bits())[..].into(),
        }
    }

    fn value(&mut self, op: Operation, operands: &[&[Value]]) -> Operands {
        let results: Results = (0..self.ty.words()).map(|_| self.sequence.registers.fresh(Class::General)).collect();
        self.sequence.write(op, &results, &operands.concat());
        results.into_iter().map(Value::Reg).collect()
    }

    fn fma(&self) -> Operation {
        Operation::Compute(rounded(Opcode::Fma, self.ty, Rounding::Nearest))
    }

    fn product(&mut self, a: &[Value], b: &[Value]) -> Operands {
        self.value(Operation::Compute(rounded(Opcode::Mul(Product::Low), self.ty, Rounding::Nearest)), &[a, b])
    }

    /// `c - a * b`
    fn residue(&mut self, a: &[Value], b: &[Value], c: &[Value]) -> Operands {
        let fma = rounded(Opcode::Fma, self.ty, Rounding::Nearest);
        self.value(Operation::SignedFma { fma, negates_product: true, negates_addend: false }, &[a, b, c])
    }

    /// The last step, which adds `error * slope` to `rough`.
    fn finish(&mut self, results: &[Reg], error: &[Value], slope: &[Value], rough: &[Value]) {
        self.sequence.write(self.fma(), results, &[error, slope, rough].concat());
    }

    fn add(&mut self, word: Value, addend: u32) -> Value {
        self.sequence.word(Operation::integer(Opcode::Add, Type::U32), &[word, Value::Constant(addend)])
    }

    /// The high word of an estimate for a double, over the given low word.
    fn double_estimate(&mut self, opcode: Opcode, a: &[Value], low: Value) -> [Value; 2] {
        [low, self.value(estimate(opcode, Type::F64), &[&[Value::ZERO, a[1]]])[1]]
    }

    /// A reciprocal with three times the digits of `rough`, and its error.
    fn cubic_step(&mut self, a: &[Value], rough: &[Value]) -> (Operands, Operands) {
        let error = self.residue(a, rough, &self.constant(1.0));
        let series = self.value(self.fma(), &[&error, &error, &error]);
        let refined = self.value(self.fma(), &[rough, &series, rough]);
        let error = self.residue(a, &refined, &self.constant(1.0));
        (refined, error)
    }

    /// Compares a word's magnitude, as a float, with a constant.
    fn compare_magnitude(&mut self, op: Operation, operands: &[Value]) -> Reg {
        let result = self.sequence.registers.fresh(Class::Predicate);
        self.sequence.write(op, &[result], operands).modifiers.push(MAGNITUDE);
        result
    }

    fn is_below(&mut self, word: Value, limit: u32) -> Guard {
        holds(self.sequence.predicate(comparison(Compare::Lt, Type::U32), &[word, Value::Constant(limit)]))
    }
}

fn float_quotient(newton: &mut Newton, results: &[Reg], operands: &[Value]) -> Guard {
    let (a, b) = operands.split_at(1);
    let rough = newton.value(estimate(Opcode::Rcp, Type::F32), &[b]);
    let needs_care = newton.sequence.predicate(Operation::Alu(Alu::CheckDivision), operands);
    let error = newton.residue(b, &rough, &newton.constant(1.0));
    let reciprocal = newton.value(newton.fma(), &[&rough, &error, &rough]);
    let quotient = newton.product(a, &reciprocal);
    let remainder = newton.residue(b, &quotient, a);
    newton.finish(results, &remainder, &reciprocal, &quotient);
    Guard { negated: true, ..holds(needs_care) }
}

fn float_reciprocal(newton: &mut Newton, results: &[Reg], a: &[Value]) -> Guard {
    // The exponent's field is then below 4 only where it was 0, or 253 and over.
    let raised = newton.add(a[0], 3 << 23);
    let exponent =
        newton.sequence.word(Operation::integer(Opcode::And, Type::B32), &[raised, Value::Constant(255 << 23)]);
    let needs_care = newton.is_below(exponent, 4 << 23);
    let rough = newton.value(estimate(Opcode::Rcp, Type::F32), &[a]);
    let error = newton.residue(a, &rough, &newton.constant(1.0));
    newton.finish(results, &error, &rough, &rough);
    Guard { negated: true, ..needs_care }
}

fn float_root(newton: &mut Newton, results: &[Reg], a: &[Value]) -> Guard {
    // From 2^-101 to the largest float.
    let lowered = newton.add(a[0], 0xf300_0000);
    let is_ordinary = newton.is_below(lowered, 0x7280_0000);
    let inverse = newton.value(estimate(Opcode::Rsqrt, Type::F32), &[a]);
    let root = newton.product(a, &inverse);
    let half = newton.product(&inverse, &newton.constant(0.5));
    let remainder = newton.residue(&root, &root, a);
    newton.finish(results, &remainder, &half, &root);
    is_ordinary
}

fn double_quotient(newton: &mut Newton, results: &[Reg], operands: &[Value]) -> Guard {
    let (a, b) = operands.split_at(2);
    let one = newton.sequence.word(Operation::Copy, &[Value::Constant(1)]);
    let rough = newton.double_estimate(Opcode::Rcp, b, one);
    let (refined, error) = newton.cubic_step(b, &rough);
    let reciprocal = newton.value(newton.fma(), &[&refined, &error, &refined]);
    let quotient = newton.product(a, &reciprocal);
    let remainder = newton.residue(b, &quotient, a);
    newton.finish(results, &remainder, &reciprocal, &quotient);

    // High words are tested as floats: the dividend's is not tiny, the divisor's is finite, and the quotient's is normal.
    let is_large = comparison(Compare::Geu, Type::F32);
    let has_remainder = newton.compare_magnitude(is_large, &[a[1], Value::Constant(0x0360_0000)]);
    let float_fma = Operation::Compute(rounded(Opcode::Fma, Type::F32, Rounding::Nearest));
    let high = newton.sequence.word(float_fma, &[Value::ZERO, b[1], results[1].into()]);
    let both = Opcode::Setp { compare: Compare::Gt, combine: Some(Combine::And), paired: false };
    let operands = [high, Value::Constant(0x0010_0000), has_remainder.into()];
    holds(newton.compare_magnitude(Operation::integer(both, Type::F32), &operands))
}

fn double_reciprocal(newton: &mut Newton, results: &[Reg], a: &[Value]) -> Guard {
    // The word that is tested also serves as the estimate's low word.
    let raised = newton.add(a[1], 0x0030_0402);
    let operands = [raised, Value::Constant(0x0040_0402)];
    let is_ordinary = newton.compare_magnitude(comparison(Compare::Geu, Type::F32), &operands);
    let rough = newton.double_estimate(Opcode::Rcp, a, raised);
    let (refined, error) = newton.cubic_step(a, &rough);
    newton.finish(results, &error, &refined, &refined);
    holds(is_ordinary)
}

fn double_root(newton: &mut Newton, results: &[Reg], a: &[Value]) -> Guard {
    // From 2^-970 to the largest double.
    let lowered = newton.add(a[1], 0xfcb0_0000);
    let is_ordinary = newton.is_below(lowered, 0x7ca0_0000);
    let rough = newton.double_estimate(Opcode::Rsqrt, a, lowered);
    let square = newton.product(&rough, &rough);
    let error = newton.residue(a, &square, &newton.constant(1.0));
    let series = newton.value(newton.fma(), &[&error, &newton.constant(0.375), &newton.constant(0.5)]);
    let step = newton.product(&rough, &error);
    let inverse = newton.value(newton.fma(), &[&series, &step, &rough]);
    let root = newton.product(a, &inverse);
    let half = [inverse[0], newton.add(inverse[1], 0xfff0_0000)];
    let remainder = newton.residue(&root, &root, a);
    newton.finish(results, &remainder, &half, &root);
    is_ordinary
}
