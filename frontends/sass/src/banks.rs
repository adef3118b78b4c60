//! What the constant banks hold, and the addresses that symbols stand for.
//!
//! Bank 0 has what the driver says of a launch and then the parameters, bank 2 the assembler's own tables and literals,
//! bank 3 the module's `.const` variables, and bank 4 the addresses of its other variables. The places in bank 0 were
//! read from what ptxas makes of each special register.

use rustc_hash::FxHashMap;

use gpusim_ir::address_map::{LOCAL_WINDOW, PARAM_WINDOW, SHARED_WINDOW};
use gpusim_ir::machine::{ConstantBank, Extent, INSTRUCTION_BYTES, Value};
use gpusim_ir::{Axis, LoadedModule, Space, Special, Symbol};

use crate::data::{Data, Variable, symbol_and_addend};
use crate::error::{Error, Unknown};
use crate::listing::{Listing, number};
use crate::operand::integer;

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
const BANK_BYTES: u64 = 1 << 16;

pub struct Symbols<'a> {
    pub module: &'a LoadedModule,
    /// Each label's and function's place in the code.
    pub labels: FxHashMap<&'a str, u32>,
}

impl Symbols<'_> {
    /// Of a variable, a function or a place in the code, with anything that is added to it.
    pub fn address(&self, expression: &str) -> Option<u64> {
        let (symbol, addend) = symbol_and_addend(expression);
        if let Some(label) = addend.strip_suffix("@srel") {
            return Some(u64::from(*self.labels.get(label)?) * u64::from(INSTRUCTION_BYTES));
        }
        let ir = self.module.ir();
        let address = match ir.symbols().find(|&own| ir.name_of(own) == symbol)? {
            Symbol::Variable(id) => self.module.address(id)?,
            Symbol::Function(id) => self.module.function_address(id),
        };
        Some(address.wrapping_add_signed(integer(addend)?))
    }
}

pub struct Banks<'a> {
    pub symbols: Symbols<'a>,
    capability: u32,
    /// Where the parameters start in bank 0, and their bytes.
    parameters: (u32, u32),
    /// Banks 2 and 4, each with the places whose addresses are not known.
    tables: [(Vec<u8>, Vec<u64>); 2],
    /// Where each of those is in `literals`, once the code has indexed it.
    table_starts: [Option<usize>; 2],
    pub literals: Vec<u8>,
    pub constants: ConstantBank,
}

impl<'a> Banks<'a> {
    pub fn new(listing: &Listing, kernel: &str, symbols: Symbols<'a>, parameters: (u32, u32)) -> Result<Self, Error> {
        let own = format!(".nv.constant2.{kernel}");
        let tables = [if listing.section(&own).is_some() { &own } else { ".nv.constant2" }, ".nv.constant4"];
        let tables = [resolved(listing.data(tables[0])?, &symbols), resolved(listing.data(tables[1])?, &symbols)];
        let constants = listing.data(".nv.constant3")?.variables.into_iter();
        let placed = |Variable { name, offset, bytes }| Some((offset..offset + bytes, symbols.address(name)?));
        let constants = ConstantBank::new(symbols.module, constants.filter_map(placed).collect());
        let capability = listing.capability;
        Ok(Banks { symbols, capability, parameters, tables, table_starts: [None; 2], literals: Vec::new(), constants })
    }

    /// The aligned word that has this byte.
    pub fn word(&self, bank: u8, offset: i64) -> Result<Value, Unknown> {
        let offset = u16::try_from(offset & !3).map_err(|_| Unknown::Constant)?;
        let value = match bank {
            0 => match u32::from(offset).checked_sub(self.parameters.0) {
                Some(within) => (within < self.parameters.1).then_some(Value::Parameter(within / 4)),
                None => self.driver_word(offset),
            },
            2 | 4 => {
                let (bytes, unknown) = &self.tables[usize::from(bank / 4)];
                let is_known = usize::from(offset) < bytes.len() && !unknown.contains(&(u64::from(offset) & !7));
                is_known.then(|| Value::Constant(number(bytes, offset.into(), 4)))
            }
            3 => Some(Value::ConstantMemory((self.constants.origin + u64::from(offset)) as u32)),
            _ => None,
        };
        value.ok_or(Unknown::Constant)
    }

    /// The space in which an index into this bank is an address, and what must be added to it.
    pub fn space(&mut self, bank: u8) -> Result<(Space, i64), Unknown> {
        match bank {
            0 => Ok((Space::Param, -i64::from(self.parameters.0))),
            2 | 4 => {
                let table = usize::from(bank / 4);
                let start = *self.table_starts[table].get_or_insert_with(|| {
                    self.literals.resize(self.literals.len().next_multiple_of(16), 0);
                    self.literals.extend(&self.tables[table].0);
                    self.literals.len() - self.tables[table].0.len()
                });
                Ok((Space::Param, self.literals_start() + start as i64))
            }
            3 => Ok((Space::Const, (self.constants.origin as u32).into())),
            _ => Err(Unknown::Constant),
        }
    }

    /// Their address among the parameters.
    pub fn literals_start(&self) -> i64 {
        i64::from(self.parameters.1.next_multiple_of(16))
    }

    fn driver_word(&self, offset: u16) -> Option<Value> {
        let special = |special| Some(Value::LaunchConstant(special));
        let word_of = |address: u64| Some(Value::pair(address)[usize::from(offset / 4 % 2)]);
        let is_hopper = self.capability >= 90;
        match (offset, is_hopper) {
            (0x0..0xc, _) => special(Special::BlockSize(AXES[usize::from(offset / 4)])),
            (0xc..0x18, _) => special(Special::GridSize(AXES[usize::from(offset / 4) - 3])),
            (0x18..0x20, false) => word_of(SHARED_WINDOW),
            (0x20..0x28, _) => word_of(LOCAL_WINDOW),
            (0x28, _) => Some(Value::Extent(Extent::StackTop)),
            (0x2c, _) => special(Special::DynamicSharedBytes),
            (0x30, _) => special(Special::GridId),
            (0x40..0x48, false) => word_of(PARAM_WINDOW - u64::from(self.parameters.0)),
            (0x198..0x1a0, true) => word_of(PARAM_WINDOW),
            (0x50..0x58, false) | (0xd0..0xd8, true) => word_of(self.constants.origin),
            (0x124, false) | (0x6c, true) => special(Special::ReservedShared),
            (0x88..0x108, false) => special(Special::Environment(((offset - 0x88) / 4) as u8)),
            (0x40..0xc0, true) => special(Special::Environment(((offset - 0x40) / 4) as u8)),
            (0x140, true) => special(Special::HasClusters),
            (0x144..0x150, true) => special(Special::ClusterSize(AXES[usize::from(offset - 0x144) / 4])),
            (0x150..0x15c, true) => special(Special::ClusterSizeReciprocal(AXES[usize::from(offset - 0x150) / 4])),
            (0x15c..0x168, true) => special(Special::Clusters(AXES[usize::from(offset - 0x15c) / 4])),
            (0x188, true) => special(Special::ClusterBlocks),
            (0x10c, _) => special(Special::Sms),
            // The grid's number has one word. The reserved shared memory is not counted in the size from which its own
            // is taken. A descriptor holds only a cache policy.
            (0x34 | 0x114, _) | (0x118..0x120, false) | (0x208..0x210, true) => Some(Value::ZERO),
            _ => None,
        }
    }
}

fn resolved(mut data: Data, symbols: &Symbols) -> (Vec<u8>, Vec<u64>) {
    let mut unknown = Vec::new();
    for place in &data.addresses {
        match symbols.address(place.expression) {
            Some(address) => data.bytes[place.offset as usize..][..place.bytes]
                .copy_from_slice(&address.to_le_bytes()[..place.bytes]),
            None => unknown.push(place.offset & !7),
        }
    }
    data.bytes.resize(data.size.min(BANK_BYTES) as usize, 0);
    (data.bytes, unknown)
}
