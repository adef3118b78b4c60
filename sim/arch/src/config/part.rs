//! A part of a chip, on which a like part of a launch takes as long as the whole launch does on the whole chip.

use super::{AddressMapping, Config};

impl Config {
    /// So many SMs, with this fraction of the memory side's rates. L2 keeps its size.
    ///
    /// There are fewer slices and partitions, each about as fast as the chip's, so queues are about as long.
    pub fn part(&self, sms: u32, fraction: f64) -> Config {
        let mut config = Config { sms, ..self.clone() };
        let part = |count: u32, step: u32| (f64::from(count / step) * fraction).round().max(1.0) as u32 * step;
        config.interconnect.clusters.iter_mut().for_each(|groups| groups.count = 1);
        config.launch.block_interval_cycles /= fraction;
        config.dram.partitions = part(self.dram.partitions, 1);
        config.dram.peak_gb_per_s *= fraction;
        config.dram.mapping = AddressMapping::Hashed;
        if let Some(l2) = &mut config.l2 {
            let slices = part(l2.slices, if l2.halves.is_some() { 2 } else { 1 });
            let slowness = f64::from(slices) / (f64::from(std::mem::replace(&mut l2.slices, slices)) * fraction);
            let of_requests =
                [&mut l2.sector_cycles, &mut l2.partial_write_cycles, &mut l2.request_cycles, &mut l2.input_cycles];
            for cycles in of_requests.into_iter().chain([&mut l2.atomic_cycles]).chain(&mut l2.float_atomic_cycles) {
                *cycles *= slowness;
            }
            l2.halves.iter_mut().for_each(|halves| halves.bytes_per_cycle *= fraction);
        }
        config
    }
}
