//! From one statement to one machine instruction.
//!
//! Each opcode's function takes the modifiers and the operands that it knows. Any that are left make the instruction
//! unknown. Where a form does no more than one of PTX's operations, it becomes that operation.

mod bulk;
mod control;
mod convert;
mod float;
mod inputs;
mod integer;
mod memory;
mod synchronise;
mod texture;
mod warp;
mod warpgroup;

use std::collections::VecDeque;
use std::sync::Arc;

use gpusim_ir::machine::{Guard, Instr, Native, Operation, Reg, Schedule, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Arithmetic, AsyncOp, Position};

use self::inputs::Input;
use crate::banks::Banks;
use crate::error::Unknown;
use crate::operand::{Operand, Term, hidden_register, operand, operands};
use crate::reuse::ReuseCache;
use crate::statement::Statement;

/// It holds the result of a barrier's reduction until `B2R` reads it. The next two are the return address's words.
const BARRIER_RESULT: Reg = hidden_register(0);

/// What every instruction of a kernel is decoded against.
pub struct Context<'a> {
    pub banks: Banks<'a>,
    pub shared_origin: u32,
    pub warps_per_sm: u32,
    /// Those that a block takes, if the code says.
    pub barriers: Option<u8>,
    /// The dependence counter that `LDGDEPBAR` raises, and so the one that counts groups of copies.
    pub copy_counter: Option<u8>,
    /// Between `WARPSYNC.COLLECTIVE` and `ENDCOLLECTIVE`: the lanes that a collective is for, wherever in the code they are.
    pub members: Option<Input>,
    pub reuse_cache: ReuseCache,
}

type Decoded<T = ()> = Result<T, Unknown>;

struct Decoder<'c, 'a> {
    context: &'c mut Context<'a>,
    statement: &'c Statement<'c>,
    pc: u32,
    modifiers: Vec<&'c str>,
    operands: VecDeque<Operand<'c>>,
    instr: Instr,
    class: CostClass,
    targets: Vec<u32>,
    /// The first register of each operand that hits in the reuse cache.
    hits: Vec<Reg>,
    schedule: Schedule,
}

/// The instruction, and the places that it may branch to or call.
pub fn decode(statement: &Statement, pc: u32, context: &mut Context) -> Decoded<(Instr, Vec<u32>)> {
    let (guard, text) = match statement.text.strip_prefix('@') {
        Some(rest) => rest.split_once(' ').map(|(guard, text)| (Some(guard), text.trim())).ok_or(Unknown::Opcode)?,
        None => (None, statement.text),
    };
    let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
    let mut parts = name.split('.');
    let opcode = parts.next().unwrap_or_default();
    let operands: VecDeque<_> = operands(rest).collect::<Option<_>>().ok_or(Unknown::Operands)?;
    let mut decoder = Decoder {
        hits: context.reuse_cache.read(operands.iter()),
        schedule: statement.schedule,
        context,
        statement,
        pc,
        modifiers: parts.collect(),
        operands,
        instr: Instr::new(Operation::Nop, &[], &[], Position::default()),
        class: CostClass::Control,
        targets: Vec::new(),
    };
    decoder.dispatch(opcode)?;
    let Decoder { mut instr, class, mut targets, modifiers, operands, schedule, .. } = decoder;
    if let Some(&left) = modifiers.first() {
        return Err(Unknown::Modifier(left.into()));
    } else if !operands.is_empty() {
        return Err(Unknown::Operands);
    }
    match guard.map(|guard| operand(guard).ok_or(Unknown::Operands)).transpose()? {
        Some(Operand { term: Term::Predicate(predicate), is_inverted, .. }) => {
            instr.guard = Some(Guard { predicate, negated: is_inverted, preserves: true });
        }
        Some(Operand { term: Term::True, is_inverted: true, .. }) => {
            (instr, targets) = (Instr::new(Operation::Nop, &[], &[], Position::default()), Vec::new());
        }
        Some(Operand { term: Term::True, .. }) | None => {}
        Some(_) => return Err(Unknown::Operands),
    }
    let class = if instr.op == Operation::Nop { CostClass::Control } else { class };
    instr.native = Some(Arc::new(Native { text: statement.text.into(), class, schedule }));
    Ok((instr, targets))
}

impl<'c> Decoder<'c, '_> {
    fn dispatch(&mut self, opcode: &str) -> Decoded {
        match opcode {
            "UMOV" | "UIADD3" | "UIMAD" | "ULEA" | "ULOP3" | "UPLOP3" | "USHF" | "UISETP" | "USEL" | "UPRMT"
            | "UPOPC" | "UFLO" | "UBREV" | "UBMSK" | "USGXT" | "ULDC" => {
                self.dispatch(&opcode[1..])?;
                if self.class != CostClass::Memory {
                    self.class = CostClass::Uniform;
                }
                Ok(())
            }
            "MOV" => self.copy(),
            "IADD3" => self.add3(),
            "VIADD" => self.add(),
            "IMAD" => self.multiply_add(),
            "LEA" => self.shift_add(),
            "LOP3" => self.logic(),
            "PLOP3" => self.predicate_logic(),
            "SHF" => self.funnel_shift(),
            "ISETP" => self.compare_integers(),
            "SEL" => self.select(),
            "IMNMX" | "VIMNMX" | "VIMNMX3" | "VIADDMNMX" => self.integer_min_max(opcode),
            "IABS" | "POPC" | "FLO" | "BREV" | "BMSK" | "SGXT" | "PRMT" | "VABSDIFF" | "IDP" => self.bits(opcode),
            "VABSDIFF4" => self.bits(opcode),
            "P2R" | "UP2UR" => self.pack_predicates(),
            "R2P" | "UR2UP" => self.unpack_predicates(),

            "FADD" | "FMUL" | "FFMA" | "DADD" | "DMUL" | "DFMA" => self.float_arithmetic(opcode),
            "HADD2" | "HMUL2" | "HFMA2" => self.half_arithmetic(opcode),
            "FSETP" | "DSETP" | "HSETP2" | "FSET" | "HSET2" => self.compare_floats(opcode),
            "FMNMX" | "HMNMX2" | "VHMNMX" => self.float_min_max(opcode),
            "FSEL" => self.select_float(),
            "MUFU" => self.special_function(),
            "FCHK" => self.check_division(),
            "F2F" | "FRND" => self.between_floats(opcode),
            "F2I" => self.float_to_integer(),
            "I2F" | "I2FP" => self.integer_to_float(opcode),
            "I2I" | "I2IP" => self.between_integers(opcode),
            "F2FP" => self.pack_floats(),
            "F2IP" => self.pack_float_as_byte(),

            "LDC" => self.load_constant(),
            "LD" | "LDG" | "LDS" | "LDL" => self.load(opcode),
            "ST" | "STG" | "STS" | "STL" => self.store(opcode),
            "ATOM" | "ATOMG" | "ATOMS" | "RED" | "REDG" => self.atomic(opcode),
            "LDSM" | "STSM" => self.matrix_rows(opcode),
            "LDGSTS" => self.async_copy(),
            "QSPC" => self.query_space(),
            "CCTL" => self.cache_control(),
            "TEX" | "TLD" => self.texture(opcode),

            "BAR" => self.barrier(),
            "B2R" => self.barrier_result(),
            "MEMBAR" => self.fence(),
            "LDGDEPBAR" => self.commit_copies(),
            "DEPBAR" => self.await_counter(),
            "SYNCS" => self.mbarrier(),
            "ARRIVES" => self.arrive_after_copies(),
            "UBLKCP" | "UBLKRED" | "UBLKPF" => self.bulk_copy(opcode),
            "UTMALDG" | "UTMASTG" | "UTMAREDG" | "UTMAPF" => self.tensor_copy(opcode),
            "UTMACCTL" => self.tensor_map_cache(),
            "UTMACMDFLUSH" => self.asynchronous(AsyncOp::BulkCommit),
            "STAS" | "REDAS" => self.remote_store(opcode),
            "UCGABAR_ARV" => self.asynchronous(AsyncOp::ClusterArrive),
            "UCGABAR_WAIT" => self.asynchronous(AsyncOp::ClusterWait),
            "HGMMA" | "QGMMA" | "IGMMA" | "BGMMA" => self.warpgroup_multiply(opcode),
            "WARPGROUP" => self.warpgroup(),
            "USETMAXREG" => self.set_registers(),
            // They order errors and grids, neither of which run out of order here.
            "ERRBAR" | "CGAERRBAR" | "ACQBULK" | "PREEXIT" => Ok(()),
            "FENCE" => self.proxy_fence(),

            "S2R" | "S2UR" | "CS2R" => self.special_register(opcode),
            "R2UR" => self.first_lane(),
            "SHFL" => self.shuffle(),
            "VOTE" | "VOTEU" => self.vote(),
            "MATCH" => self.match_lanes(),
            "REDUX" => self.reduce(),
            "ELECT" => self.elect(),
            "HMMA" | "IMMA" | "DMMA" | "QMMA" => self.matrix_multiply(opcode),
            "MOVM" => self.transpose(),
            _ => self.control(opcode),
        }
    }

    /// Takes the modifier if it is there.
    fn has(&mut self, modifier: &str) -> bool {
        let place = self.modifiers.iter().position(|&own| own == modifier);
        place.map(|place| self.modifiers.remove(place)).is_some()
    }

    fn all_of(&mut self, modifiers: &[&str]) -> Decoded {
        modifiers.iter().all(|modifier| self.has(modifier)).then_some(()).ok_or(Unknown::Form)
    }

    /// Takes the first modifier that is in the table.
    fn one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let meaning = |(place, own): (usize, &&str)| Some((place, table.iter().find(|(name, _)| name == own)?.1));
        let (place, value) = self.modifiers.iter().enumerate().find_map(meaning)?;
        self.modifiers.remove(place);
        Some(value)
    }

    fn required<T: Copy>(&mut self, table: &[(&str, T)]) -> Decoded<T> {
        self.one_of(table)
            .ok_or_else(|| self.modifiers.first().map_or(Unknown::Form, |&left| Unknown::Modifier(left.into())))
    }

    /// Modifiers of constants are applied here.
    fn emit(&mut self, op: Operation, class: CostClass, results: &[Reg], inputs: &[Input]) -> Decoded {
        (self.instr.op, self.class, self.instr.results) = (op, class, results.into());
        for input in inputs.iter().map(Input::folded) {
            let first = self.instr.operands.len() as u8;
            self.instr.modifiers.extend(input.modifiers.iter().map(|&(word, modifier)| (first + word, modifier)));
            let registers = || input.words.iter().filter_map(|word| word.reg());
            if let Some(hit) = self.hits.iter().position(|&hit| Some(hit) == registers().next()) {
                self.hits.swap_remove(hit);
                registers().for_each(|reg| self.schedule.reused[reg.number() % 2] += 1);
            }
            self.instr.operands.extend(input.words);
        }
        Ok(())
    }

    /// One with no operands.
    fn asynchronous(&mut self, op: AsyncOp) -> Decoded {
        self.emit(Operation::Async(op), CostClass::Control, &[], &[])
    }

    /// With nothing but constants, it is a copy of its result.
    fn compute(&mut self, op: Arithmetic, class: CostClass, results: &[Reg], inputs: &[Input]) -> Decoded {
        let constants: Option<Vec<u64>> = inputs.iter().map(Input::constant).collect();
        match constants.filter(|_| op.ty.is_float() && op.result_types()[0].bits() == 32) {
            Some(constants) => {
                let operands = std::array::from_fn(|index| constants.get(index).copied().unwrap_or(0));
                let [result, _] = gpusim_ir::semantics::evaluate(&op, operands);
                self.emit(Operation::Copy, class, results, &[Value::Constant(result as u32).into()])
            }
            None => self.emit(Operation::Compute(op), class, results, inputs),
        }
    }
}
