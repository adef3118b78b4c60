//! The first fetch of each instruction into an SM.

use crate::memory::Cycle;
use gpusim_arch::config::ColdFetch;

#[derive(Default)]
pub struct FetchStream {
    /// The furthest place in the code that a warp has reached, in instructions.
    pub reached: u32,
    /// When the instruction there arrived.
    arrival: f64,
}

impl FetchStream {
    pub fn restart(&mut self, at: Cycle) {
        self.arrival = at.0 as f64;
    }

    /// A warp wants an instruction beyond those reached so far. Returns when it is there.
    #[cold]
    pub fn extend(&mut self, place: u32, wanted: Cycle, config: &ColdFetch) -> Cycle {
        let (wanted, miss) = (wanted.0 as f64, f64::from(config.miss_cycles));
        let streamed = self.arrival.max(wanted - miss) + f64::from(place - self.reached) * config.instruction_cycles;
        (self.reached, self.arrival) = (place, streamed.min(wanted + miss));
        Cycle(self.arrival as u64)
    }
}
