//! Puts one kernel together: its code and that of its callees, its parameters, and what it takes of an SM.

use std::collections::{BTreeMap, BTreeSet};

use gpusim_ir::address_map::HOPPER_SHARED_ORIGIN;
use gpusim_ir::machine::{AssembledRoutine, Assembly, Class, Instr, Operation, Reg};
use gpusim_ir::{FunctionId, LoadedModule, Parameter, Region};

use crate::banks::{Banks, Symbols};
use crate::decode::{Context, decode};
use crate::error::Error;
use crate::listing::{Listing, is_kernel, number};
use crate::source::Source;
use crate::statement::Code;
use crate::{calls, frames};

/// Which kernel is wanted, and what is known of it from elsewhere.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The listing's module on a device. Unless `has_ptx`, it was made from [`Listing::declarations`].
    pub module: &'a LoadedModule,
    pub kernel: FunctionId,
    /// Whether the module is the PTX that was assembled, with the lines that the listing names.
    pub has_ptx: bool,
    /// What ptxas printed for the kernel's spill stores.
    pub spill_store_bytes: Option<u32>,
    pub warps_per_sm: u32,
}

impl<'a> Listing<'a> {
    pub fn kernel(&self, request: Request) -> Result<Assembly, Error> {
        let name = &request.module.ir().function(request.kernel).name;
        let source = Source::new(request)?;
        let code = self.code_of(name, request)?;
        let symbols = Symbols { module: request.module, labels: code.labels.iter().copied().collect() };
        let routines = routines(name, &code, &symbols)?;
        let (parameters, bank) = self.parameters(request)?;
        let shared_origin = if self.capability >= 90 { HOPPER_SHARED_ORIGIN } else { 0 };
        let commit = code.statements.iter().find(|statement| statement.text.ends_with("LDGDEPBAR"));
        let mut context = Context {
            banks: Banks::new(self, name, symbols, bank)?,
            shared_origin,
            warps_per_sm: request.warps_per_sm,
            barriers: self.barriers(name)?,
            copy_counter: commit.map_or(Some(0), |commit| commit.schedule.write_counter),
            members: None,
            reuse_cache: Default::default(),
        };
        let mut assembly = Assembly {
            routines,
            registers_per_thread: self
                .figure(name, "REGCOUNT")?
                .ok_or_else(|| Error::Malformed("it gives no registers".into()))?,
            parameters,
            parameter_bytes: bank.1,
            static_shared_bytes: self.data(&format!(".nv.shared.{name}"))?.size.saturating_sub(shared_origin.into()),
            keeps_shared_order: source.keeps_shared_order(),
            shared_origin,
            ..Assembly::default()
        };
        for (pc, statement) in (0..).zip(&code.statements) {
            let decoded = decode(statement, pc, &mut context).map_err(|what| Error::Unknown {
                what,
                instruction: statement.text.into(),
                ptx_line: statement.lines.ptx.filter(|_| request.has_ptx).unwrap_or(0),
            })?;
            assembly.code.push(decoded);
        }
        source.place(&mut assembly, &code);
        end(&mut assembly)?;
        calls::resolve(&mut assembly, &context.banks, request, source.has_own_pointers)?;
        source.order_accesses(&mut assembly);
        frames::divide(&mut assembly, self, request)?;
        assembly.constant_bank = context.banks.constants.moved();
        assembly.literals = context.banks.literals;
        number_registers(&mut assembly);
        Ok(assembly)
    }

    /// A function has a section of its own only in code that was built for debugging or for linking.
    fn code_of(&self, kernel: &str, request: Request) -> Result<Code<'a>, Error> {
        let section = |name: &str| self.section(&format!(".text.{name}"));
        let mut code = Code::default();
        code.append(section(kernel).ok_or_else(|| Error::NoKernel(kernel.into()))?)?;
        let ir = request.module.ir();
        let (mut seen, mut next) = (BTreeSet::from([kernel]), 0);
        while let Some(statement) = code.statements.get(next) {
            next += 1;
            let text = statement.text;
            let named = text.split(['(', ')', ' ']).filter(|_| text.contains("CALL") || text.contains("32@"));
            let through_pointer = text.contains("CALL.ABS") && !text.contains('`');
            let pointed = ir.address_taken.iter().filter(|_| through_pointer).map(|&id| ir.function(id).name.as_str());
            for name in named.chain(pointed) {
                if let Some(callee) = section(name).filter(|text| !is_kernel(text) && seen.insert(name)) {
                    code.append(callee)?;
                }
            }
        }
        Ok(code)
    }

    /// Each parameter's place among them all; and where they start in bank 0, with their bytes.
    fn parameters(&self, Request { module, kernel, .. }: Request) -> Result<(Vec<Region>, (u32, u32)), Error> {
        let (ir, function) = (module.ir(), module.ir().function(kernel));
        let bank = self.attributes(&function.name, "PARAM_CBANK")?.pop();
        let bank = bank.map_or((if self.capability >= 90 { 0x210 } else { 0x160 }, 0), |bytes| {
            (number(&bytes, 4, 2), number(&bytes, 6, 2))
        });
        let places = self.parameter_places(&function.name)?;
        let region = |(parameter, &(offset, bytes)): (&Parameter, &(u32, u32))| match *parameter {
            Parameter::Variable(id) if ir.variable(id).bytes == bytes.into() && offset + bytes <= bank.1 => {
                Some(Region::new(&ir.variable(id).name, offset.into(), bytes.into()))
            }
            _ => None,
        };
        let regions: Option<Vec<_>> = function.parameters.iter().zip(&places).map(region).collect();
        let regions = regions.filter(|_| places.len() == function.parameters.len());
        Ok((regions.ok_or(Error::Unsupported("the code's parameters are not those that the kernel declares"))?, bank))
    }

    /// The offset and the bytes of each of a kernel's parameters.
    pub(crate) fn parameter_places(&self, kernel: &str) -> Result<Vec<(u32, u32)>, Error> {
        let place = |bytes: &[u8], size: u32| (number(bytes, 4, 2), (number(bytes, 6, 2), size));
        let (small, large) = (self.attributes(kernel, "KPARAM_INFO")?, self.attributes(kernel, "KPARAM_INFO_V2")?);
        let small = small.iter().map(|bytes| place(bytes, number(bytes, 8, 4) >> 18));
        let large = large.iter().map(|bytes| place(bytes, number(bytes, 8, 2)));
        Ok(small.chain(large).collect::<BTreeMap<_, _>>().into_values().collect())
    }
}

/// ptxas copies a function into each kernel that calls it, as `$kernel$function`.
fn routines(kernel: &str, code: &Code, symbols: &Symbols) -> Result<Vec<AssembledRoutine>, Error> {
    let routine = |&symbol: &&str| {
        let copied = symbol.strip_prefix('$').and_then(|rest| rest.strip_prefix(kernel)?.strip_prefix('$'));
        let name = copied.unwrap_or(symbol);
        let entry = *symbols.labels.get(symbol).filter(|&&entry| (entry as usize) < code.statements.len())?;
        Some(AssembledRoutine {
            name: name.into(),
            entry,
            frame_bytes: 0,
            address: symbols.address(name).filter(|_| entry > 0),
        })
    };
    let mut routines: Vec<_> = code.functions.iter().filter_map(routine).collect();
    routines.sort_by_key(|routine| routine.entry);
    let starts = routines.first().is_some_and(|first| first.entry == 0);
    starts.then_some(routines).ok_or_else(|| Error::NoKernel(kernel.into()))
}

/// A section ends in a branch to itself and padding, which nothing reaches. The last one's are dropped.
fn end(assembly: &mut Assembly) -> Result<(), Error> {
    let code = &mut assembly.code;
    let is_padding = |(pc, (instr, targets)): &(usize, &(Instr, Vec<u32>))| {
        instr.native.as_ref().is_some_and(|native| native.text == "NOP")
            || targets[..] == [*pc as u32] && instr.guard.is_none()
    };
    let kept = code.len() - code.iter().enumerate().rev().take_while(is_padding).count();
    let furthest = code[..kept].iter().flat_map(|(_, targets)| targets.iter().copied()).max().unwrap_or(0);
    let furthest = assembly.routines.iter().map(|routine| routine.entry).fold(furthest, u32::max) as usize;
    // An endless loop that is reached is kept.
    let is_reached = furthest >= kept || code[..kept].last().is_none_or(|(last, _)| last.may_fall_through());
    if !is_reached {
        code.truncate(kept);
    }
    if code.last().is_none_or(|(last, _)| last.may_fall_through()) {
        let position = code.last().map(|(last, _)| last.position).unwrap_or_default();
        code.push((Instr::new(Operation::Trap, &[], &[], position), Vec::new()));
    }
    let is_inside = code.iter().flat_map(|(_, targets)| targets).all(|&target| (target as usize) < code.len());
    is_inside.then_some(()).ok_or_else(|| Error::Malformed("a branch leaves the code".into()))
}

/// The uniform registers that are used follow the general ones with no gaps, as each costs every warp a row.
fn number_registers(assembly: &mut Assembly) {
    let named = || assembly.code.iter().flat_map(|(instr, _)| instr.registers());
    let general = named().filter(|reg| reg.class() == Class::General).map(|reg| reg.number() + 1).max().unwrap_or(0);
    let uniform: BTreeSet<Reg> = named().filter(|reg| reg.class() == Class::Uniform).collect();
    let numbers: BTreeMap<Reg, usize> = uniform.into_iter().zip(general..).collect();
    for (instr, _) in &mut assembly.code {
        instr.rename(|reg| numbers.get(&reg).map_or(reg, |&number| Reg::new(Class::Uniform, number)));
    }
    (assembly.general_registers, assembly.uniform_registers) = (general, numbers.len());
}
