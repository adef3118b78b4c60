//! How many passes over the banks a warp's shared memory access takes.

mod degree;
mod multicast;
mod paired_multicast;
mod single_broadcast;
#[cfg(test)]
mod tests;
mod wide_banks;

use crate::config::BankRule;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    pub taken: u32,
    /// What the same lanes would take with no conflict; never more than `taken`.
    pub ideal: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedAccess {
    Load,
    Store,
    /// Lanes with the same address go one after another.
    Atomic,
}

/// The active lanes' addresses are multiples of `width`, which is a power of two up to 32. `banks` is one up to 64.
#[inline]
pub fn bank_passes(
    rule: BankRule,
    banks: u32,
    addresses: &[u32; 32],
    lanes: u32,
    width: u32,
    kind: SharedAccess,
) -> Passes {
    debug_assert!(width.is_power_of_two() && width <= 32 && banks.is_power_of_two() && banks <= 64);
    let access = Access { banks, addresses, lanes, width, kind };
    match rule {
        BankRule::SingleBroadcast => single_broadcast::passes(&access),
        BankRule::Multicast => multicast::passes(&access),
        BankRule::WideBanks => wide_banks::passes(&access, 4),
        BankRule::WideBanksOfEightBytes => wide_banks::passes(&access, 8),
        BankRule::PairedMulticast => paired_multicast::passes(&access),
    }
}

/// Moving all of an access's addresses by a multiple of this power of two leaves its passes as they are.
#[inline]
pub fn bank_period(rule: BankRule, banks: u32) -> u32 {
    match rule {
        BankRule::SingleBroadcast | BankRule::Multicast | BankRule::PairedMulticast => 4,
        BankRule::WideBanks | BankRule::WideBanksOfEightBytes => 8 * banks,
    }
}

struct Access<'a> {
    banks: u32,
    addresses: &'a [u32; 32],
    lanes: u32,
    width: u32,
    kind: SharedAccess,
}

impl Access<'_> {
    fn bank(&self, lane: usize) -> usize {
        ((self.addresses[lane] / 4) & (self.banks - 1)) as usize % 64
    }

    /// The passes that this many words need when they are spread evenly.
    fn rows(&self, words: u32) -> u32 {
        (words >> self.banks.trailing_zeros()).max(1)
    }
}
