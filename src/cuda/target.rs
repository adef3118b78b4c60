//! The architecture that a source is compiled for.

use std::{fmt, io};

use crate::Config;

use super::compiler::leading_number;

/// The newest instruction set that gpusim runs.
const NEWEST_ARCHITECTURE: u32 = HOPPER;
const HOPPER: u32 = 90;

/// The 86 of a config whose compute capability is 8.6.
pub fn architecture(config: &Config) -> u32 {
    config.compute_capability().min(NEWEST_ARCHITECTURE)
}

/// What one `-arch` or `-gencode` asks for.
#[derive(Clone, Copy)]
pub enum Target {
    /// `native`, `all` and `all-major`.
    Card,
    Named(Architecture),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Architecture {
    pub number: u32,
    /// As `sm_90a`, whose code runs on no later chip.
    pub is_specific: bool,
}

impl Target {
    pub fn parse(flag: &str, value: &str) -> io::Result<Self> {
        let name = value.split(',').find_map(|part| part.strip_prefix("arch=")).unwrap_or(value);
        let rest = ["sm_", "compute_", "lto_"].iter().find_map(|prefix| name.strip_prefix(prefix));
        match rest.and_then(leading_number) {
            Some(number) => Ok(Target::Named(Architecture { number, is_specific: name.ends_with('a') })),
            None if ["native", "all", "all-major"].contains(&name) => Ok(Target::Card),
            None => Err(io::Error::other(format!("`{flag}={value}` names no architecture such as sm_80"))),
        }
    }
}

impl Architecture {
    pub fn plain(number: u32) -> Self {
        Architecture { number, is_specific: false }
    }

    /// The one whose code the card would run: the newest that it can. Where it can run none, that is the oldest if
    /// the user `insists` on these targets, and otherwise the card's own. That is `sm_90a` for a source that needs it.
    pub fn choose(targets: &[Target], config: &Config, insists: bool, needs_hopper: impl FnOnce() -> bool) -> Self {
        let number = architecture(config);
        let card = Architecture { number, is_specific: number == HOPPER && needs_hopper() };
        let all = targets.iter().map(|&target| if let Target::Named(named) = target { named } else { card });
        let runs = |found: &Self| found.number == card.number || (found.number < card.number && !found.is_specific);
        all.clone().filter(runs).max().or(all.min().filter(|_| insists)).unwrap_or(card)
    }
}

/// What follows `sm_`.
impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, if self.is_specific { "a" } else { "" })
    }
}
