//! How the whole chip's memory side differs from many shares side by side, as the pilot and a share's trials show it.

use std::collections::BTreeMap;

use super::trial::{State, Trial};
use crate::memory::{Effort, LINE_BYTES, SECTOR_BYTES};
use crate::report::Bottleneck;

/// A count of sectors under this says too little to adjust anything by.
const FEWEST_SECTORS: f64 = 64.0;

/// A buffer counts as fetched more than once above so many times its footprint, which is itself an estimate.
const REFETCHED: f64 = 1.3;

/// What other SMs do for one that uses a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    /// The part of the lines that it brings into L2 itself.
    pub own_lines: f64,
    /// Of its reads of the rest, the parts that join another SM's read, and that find the line only in the other half.
    pub merged: f64,
    pub far: f64,
}

impl Sharing {
    pub const NONE: Sharing = Sharing { own_lines: 1.0, merged: 0.0, far: 0.0 };
}

#[derive(Debug, Default)]
pub struct Adjustment {
    /// For each buffer that the pilot reached.
    sharing: BTreeMap<usize, Sharing>,
    /// How many times as long the chip's busiest instance of a unit takes for the same requests.
    loads: BTreeMap<Bottleneck, f64>,
}

/// The pilot's cost for each sector, and the share's. The second halves show that best, as caches are warm by then,
/// unless they hold little of the traffic.
fn rates(trials: [&Trial; 2], cost: impl Fn(&State) -> f64, sectors: impl Fn(&State) -> f64) -> Option<[f64; 2]> {
    let is_late = trials.iter().all(|trial| sectors(&trial.halfway) <= 0.75 * sectors(&trial.end));
    let since = |is_late: bool, trial: &Trial| {
        let from = if is_late { &trial.halfway } else { &trial.start };
        let count = sectors(&trial.end) - sectors(from);
        (count >= FEWEST_SECTORS).then(|| (cost(&trial.end) - cost(from)) / count)
    };
    [is_late, false].into_iter().find_map(|is_late| Some([since(is_late, trials[0])?, since(is_late, trials[1])?]))
}

impl Adjustment {
    pub fn sharing(&self, buffer: usize) -> Option<Sharing> {
        self.sharing.get(&buffer).copied()
    }

    pub fn load(&self, unit: Bottleneck) -> f64 {
        self.loads.get(&unit).copied().unwrap_or(1.0)
    }

    /// `alone` had no adjustment.
    pub fn share_lines(&mut self, pilot: &Trial, alone: &Trial) {
        for buffer in 0..pilot.end.buffers.len() {
            let new = |state: &State| state.buffers[buffer].effort.new_sectors() as f64;
            let Some([whole, share]) = rates([pilot, alone], new, |state| state.buffers[buffer].requested as f64)
            else {
                continue;
            };
            let own_lines = if whole < share { whole / share } else { 1.0 };
            // What the SM's own lines do not account for falls to the rest.
            let of_rest = |count: fn(&Effort) -> u64| {
                let count = |state: &State| count(&state.buffers[buffer].effort) as f64;
                let rates = rates([pilot, alone], count, |state| state.buffers[buffer].read as f64);
                let rates = rates.filter(|_| own_lines < 1.0);
                rates.map_or(0.0, |[whole, share]| ((whole - own_lines * share) / (1.0 - own_lines)).clamp(0.0, 1.0))
            };
            let (merged, far) = (of_rest(|effort| effort.merged), of_rest(|effort| effort.crossed));
            self.sharing.insert(buffer, Sharing { own_lines, merged, far });
        }
    }

    /// The pilot does not see blocks use what far earlier ones brought in. But where all that the launch reaches fits in so
    /// many bytes of L2, no line comes in twice. `trial` ran this part of the blocks. Returns whether anything changed.
    pub fn fetch_once(&mut self, trial: &Trial, part: f64, l2_bytes: u64) -> bool {
        let footprints = trial.footprints.iter().map(|footprint| footprint.lines(part));
        let bytes = Vec::from_iter(footprints.map(|lines| lines.map(|lines| lines * LINE_BYTES as f64)));
        if bytes.iter().flatten().sum::<f64>() * trial.shortness() > l2_bytes as f64 {
            return false;
        }
        let mut has_changed = false;
        for (buffer, sharing) in &mut self.sharing {
            let fetched = trial.end.buffers[*buffer].effort.new_sectors() as f64 * f64::from(SECTOR_BYTES) / part;
            if let Some(bytes) = bytes[*buffer].filter(|&bytes| fetched > REFETCHED * bytes) {
                let own_lines = sharing.own_lines * bytes / fetched;
                // The lines that were the SM's own have no other reader now. Half are at home in the other half of L2, and
                // half of those have yet to be copied from there.
                let kept = (1.0 - sharing.own_lines) / (1.0 - own_lines);
                *sharing =
                    Sharing { own_lines, merged: sharing.merged * kept, far: sharing.far * kept + (1.0 - kept) / 4.0 };
                has_changed = true;
            }
        }
        has_changed
    }

    /// Finds addresses that many SMs queue at, and strides that favour a partition. `share` had its lines adjusted, and
    /// this fraction of the memory side.
    pub fn match_loads(&mut self, pilot: &Trial, share: &Trial, fraction: f64) {
        let dram_sectors = |state: &State| (state.mark.moved.l2_and_dram_bytes().1 / u64::from(SECTOR_BYTES)) as f64;
        for (unit, sectors) in
            [(Bottleneck::Atomics, State::sectors as fn(&State) -> f64), (Bottleneck::Dram, dram_sectors)]
        {
            let busy = |state: &State| state.usage.busy_cycles.get(&unit).copied().unwrap_or(0.0);
            let rates = rates([pilot, share], busy, sectors).filter(|rates| rates.iter().all(|&rate| rate > 0.0));
            self.loads
                .extend(rates.map(|[whole, share]| (unit, (whole / share / fraction).clamp(0.1, 1.0 / fraction))));
        }
    }
}
