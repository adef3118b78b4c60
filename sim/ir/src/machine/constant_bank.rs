//! Where assembled code takes its module's `.const` variables to be.
//!
//! The assembler packs them into one bank, in an order of its own. On the device each has an allocation to itself.

use std::ops::Range;

use crate::LoadedModule;
use crate::address_map::CONSTANT_BANK_HIGH_WORDS;

#[derive(Clone, Debug, Default)]
pub struct ConstantBank {
    /// The generic address of its first byte. The low word is its address in constant memory.
    pub origin: u64,
    /// Each variable's place in the bank and its address on the device, in the bank's order.
    variables: Vec<(Range<u64>, u64)>,
}

impl ConstantBank {
    /// Unless the variables are as far apart on the device as in the bank, the bank gets addresses that nothing else has.
    pub fn new(module: &LoadedModule, variables: Vec<(Range<u64>, u64)>) -> Self {
        let mut origins = variables.iter().map(|(place, address)| address.checked_sub(place.start));
        let common = origins.next().flatten().filter(|&first| origins.all(|origin| origin == Some(first)));
        let own = (CONSTANT_BANK_HIGH_WORDS + module.addresses().first_function) << 32;
        ConstantBank { origin: common.unwrap_or(own), variables }
    }

    /// Itself, if its addresses are not the device's.
    pub fn moved(self) -> Option<Self> {
        (self.origin as u32 == 0 && !self.variables.is_empty()).then_some(self)
    }

    pub fn is_one_variable(&self, offset: u64, bytes: u32) -> bool {
        self.variable_at(offset).is_some_and(|(place, _)| offset + u64::from(bytes) <= place.end)
    }

    /// The device's address for this byte of the bank, if a variable has it.
    pub fn on_device(&self, offset: u64) -> Option<u64> {
        self.variable_at(offset).map(|(place, address)| address + (offset - place.start))
    }

    fn variable_at(&self, offset: u64) -> Option<&(Range<u64>, u64)> {
        let after = self.variables.partition_point(|(place, _)| place.end <= offset);
        self.variables.get(after).filter(|(place, _)| place.contains(&offset))
    }
}
