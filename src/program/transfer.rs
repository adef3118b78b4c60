//! The time that copies and sets take.

use serde::{Deserialize, Serialize};

use crate::Config;

/// Where a transfer's bytes come from and go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Direction {
    /// Over the host link, to the card.
    HostToDevice,
    /// Over the host link, from the card.
    DeviceToHost,
    /// Within DRAM.
    DeviceToDevice,
    /// One value to each element of a range of DRAM.
    Set,
}

/// A copy or a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    /// Where its bytes come from and go to.
    pub direction: Direction,
    /// How many it moves.
    pub bytes: u64,
    /// Whether the host's side, if it has one, is page-locked.
    pub is_pinned: bool,
}

impl Transfer {
    /// Its time. Within the card, the driver launches a kernel that streams through DRAM; caches are left out.
    pub fn microseconds(&self, config: &Config) -> f64 {
        let machine = config.machine();
        let (link, launch) = (&machine.host_link, f64::from(machine.launch.fixed_cycles) / machine.clock_mhz);
        let dram = machine.dram.peak_gb_per_s * machine.dram.efficiency;
        let (latency, gb_per_s) = match self.direction {
            Direction::DeviceToDevice => (launch, dram / 2.0),
            Direction::Set => (launch, dram),
            _ if self.is_pinned => (link.latency_microseconds, link.pinned_gb_per_s),
            _ => (link.latency_microseconds, link.pageable_gb_per_s),
        };
        latency + self.bytes as f64 / (1e3 * gb_per_s)
    }
}

impl Direction {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Direction::HostToDevice => "host to device",
            Direction::DeviceToHost => "device to host",
            Direction::DeviceToDevice => "device to device",
            Direction::Set => "set",
        }
    }
}
