//! How much of the chip a launch has used so far: the counters that belong to no instruction.

use std::collections::BTreeMap;

use super::load_store::LoadStoreUnit;
use super::sm::SmClock;
use crate::memory::{Cycle, MemorySide, Moved, Port};
use crate::report::Bottleneck;
use gpusim_arch::config::{Config, Pipe};

#[derive(Clone)]
pub struct Usage {
    pub elapsed: Cycle,
    /// Of each kind of unit's busiest instance.
    pub busy_cycles: BTreeMap<Bottleneck, f64>,
    /// Summed over warps.
    pub resident_cycles: f64,
    pub moved: Moved,
}

impl Usage {
    pub fn new(elapsed: Cycle, config: &Config, clocks: &[SmClock], memory: &MemorySide, dispatcher: Port) -> Self {
        Usage {
            elapsed,
            busy_cycles: busy_cycles(config, clocks, memory, dispatcher),
            resident_cycles: clocks.iter().map(|sm| sm.activity.resident_cycles as f64).sum(),
            moved: memory.moved(),
        }
    }

    /// Goes on from a shorter run through this one, so many times as far again.
    pub fn extend_beyond(&mut self, shorter: &Usage, times: f64) {
        let beyond = |own: f64, less: f64| own + (own - less).max(0.0) * times;
        self.elapsed.0 = beyond(self.elapsed.0 as f64, shorter.elapsed.0 as f64) as u64;
        for (unit, busy) in &mut self.busy_cycles {
            *busy = beyond(*busy, shorter.busy_cycles.get(unit).copied().unwrap_or(0.0));
        }
        self.resident_cycles = beyond(self.resident_cycles, shorter.resident_cycles);
        self.moved = self.moved.combine(shorter.moved, beyond);
    }

    /// Adds the time that was used between two earlier moments, this many times over.
    pub fn repeat(&mut self, from: &Usage, to: &Usage, times: f64) {
        self.elapsed.0 += ((to.elapsed.0 - from.elapsed.0) as f64 * times).round() as u64;
        for (unit, busy) in &mut self.busy_cycles {
            *busy += (to.busy_cycles[unit] - from.busy_cycles[unit]) * times;
        }
        self.resident_cycles += (to.resident_cycles - from.resident_cycles) * times;
    }
}

fn busy_cycles(
    config: &Config,
    clocks: &[SmClock],
    memory: &MemorySide,
    dispatcher: Port,
) -> BTreeMap<Bottleneck, f64> {
    let most = |busy: &dyn Fn(&SmClock) -> f64| clocks.iter().map(busy).fold(0.0, f64::max);
    let schedulers = f64::from(config.issue.schedulers);
    let pipe = |pipe: Pipe| most(&|sm| sm.activity.unit_cycles[pipe as usize] as f64 / schedulers);
    let cached = |unit: &LoadStoreUnit| (unit.port.busy() - unit.shared_busy).max(unit.tag_port.busy());

    let units = [
        (Bottleneck::BlockDispatch, dispatcher.busy().cycles()),
        (Bottleneck::Issue, most(&|sm| sm.activity.issue_cycles as f64 / schedulers)),
        (Bottleneck::FloatPipe, pipe(Pipe::Float)),
        (Bottleneck::IntegerPipe, pipe(Pipe::Integer).max(pipe(Pipe::Multiply))),
        (Bottleneck::DoublePipe, pipe(Pipe::Double)),
        (Bottleneck::SpecialPipe, pipe(Pipe::Special)),
        (Bottleneck::TensorPipe, pipe(Pipe::Tensor)),
        (Bottleneck::SharedMemory, most(&|sm| sm.load_store.shared_busy.cycles())),
        (Bottleneck::LoadStore, most(&|sm| cached(&sm.load_store).cycles())),
        (Bottleneck::ConstantCache, most(&|sm| sm.load_store.constants.port.busy().cycles())),
        (Bottleneck::TextureUnit, most(&|sm| sm.load_store.texture_port.busy().cycles())),
        (
            Bottleneck::Interconnect,
            most(&|sm| sm.load_store.link.requests.busy().max(sm.load_store.link.replies.busy()).cycles()),
        ),
    ];
    let network = |sm: &SmClock| sm.units.network.egress.busy().max(sm.units.network.ingress.busy()).cycles();
    let optional = [
        (Bottleneck::CopyEngine, most(&|sm| sm.units.engine.port.busy().cycles())),
        (Bottleneck::SmNetwork, most(&network)),
    ];
    units.into_iter().chain(optional.into_iter().filter(|&(_, busy)| busy > 0.0)).chain(memory.busy_cycles()).collect()
}
