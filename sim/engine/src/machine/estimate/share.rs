//! Which blocks are timed on how many SMs, and the part of the memory side that those SMs get.

use super::adjustment::Adjustment;
use super::neighbours::Neighbours;
use super::scouts::Scouted;
use crate::exec::Storage;
use crate::machine::clusters::ClusterPlacer;
use crate::machine::launch_loop::Run;
use crate::machine::picks::Picks;
use crate::memory::MemorySide;
use crate::report::Bottleneck;
use gpusim_arch::config::Config;

/// Each SM gets at least this part of the budget and this many waves, if the launch has them. What is left goes to
/// more SMs.
const DEPTH: f64 = 1.0 / 12.0;
const WAVES: f64 = 16.0;
/// However long the blocks, it takes these to see a steady rate and a memory side with two halves.
const FEWEST_WAVES: u64 = 4;
const FEWEST_SMS: u64 = 2;
/// A grid of fewer units has none to leave out.
const FEWEST_UNITS: u64 = 8;
/// Up to this many budgets are spent on having twice those SMs.
const BUDGETS_FOR_WIDTH: f64 = 8.0;
/// Loops are shortened only in a share of more budgets than this. It then gets up to so many times the units.
const BUDGETS_FOR_WHOLE_LOOPS: f64 = 4.0;
const MORE_UNITS: f64 = 2.0;
/// A share is at most this part of the chip, unless the fewest SMs are more.
const LARGEST_PART: f64 = 0.25;

/// The launch on the whole chip, in units: clusters, or blocks if there are none.
pub struct Chip {
    pub units: u64,
    pub unit_blocks: u64,
    /// Those that get a block.
    pub sms: u32,
    /// The blocks that an SM holds.
    slots: u64,
    /// The units that those SMs hold at once.
    places: u64,
}

impl Chip {
    pub fn new(run: &Run) -> Self {
        let (unit_blocks, sms) = (run.unit_blocks(), run.cores.len() as u32);
        let (units, slots) =
            (run.blocks_to_run.div_ceil(unit_blocks), u64::from(run.kernel.resources.occupancy.blocks_per_sm));
        let places = match ClusterPlacer::new(run.kernel) {
            Some(mut placer) => std::iter::from_fn(|| placer.place(0)).count() as u64,
            None => u64::from(sms) * slots,
        };
        Chip { units, unit_blocks, sms, slots, places: places.min(units.saturating_mul(slots)) }
    }

    /// The SMs on which so many units each run alone, as far as the chip allows.
    pub fn sms_for(&self, units: u64) -> u32 {
        (units * self.unit_blocks).min(self.sms.into()) as u32
    }
}

pub struct Share {
    pub sms: u32,
    /// The part of the chip's memory side that it has.
    pub fraction: f64,
    /// That part of the grid, which keeps its SMs as long as the grid keeps the chip.
    pub dense: Picks,
    /// The same, less any whole waves that are too many to time.
    pub picks: Picks,
    /// The units that it holds at once.
    pub wave: u64,
    /// How much of each long loop to run, if they are to be shortened.
    pub part_of_loops: Option<f64>,
}

impl Share {
    /// The budget may have been raised from the first.
    pub fn new(chip: &Chip, scouted: &Scouted, budget: f64, first_budget: f64) -> Self {
        let whole = Share::of_units(chip, scouted.work, budget);
        // The two trials with short loops take about this much together.
        let least_work = 3.0 * scouted.least_work;
        if scouted.work * whole.picks.count as f64 <= BUDGETS_FOR_WHOLE_LOOPS * budget || least_work > scouted.work {
            return whole;
        }
        let unit_work = least_work.max(first_budget / (MORE_UNITS * whole.picks.count as f64));
        let share = Share::of_units(chip, unit_work, budget);
        Share { part_of_loops: Some(budget / (scouted.work * share.picks.count as f64)), ..share }
    }

    fn of_units(chip: &Chip, unit_work: f64, budget: f64) -> Self {
        // A column is the SMs of one unit.
        let all_columns = chip.places as f64 / chip.slots as f64;
        let (column_work, wave_work) = (unit_work * chip.units as f64 / all_columns, unit_work * chip.slots as f64);
        let least_work = column_work.min(wave_work * FEWEST_WAVES as f64);
        let is_dear = least_work * (2 * FEWEST_SMS) as f64 > BUDGETS_FOR_WIDTH * budget;
        let fewest = if is_dear { FEWEST_SMS } else { 2 * FEWEST_SMS }.div_ceil(chip.unit_blocks);
        let fewest = if chip.units < FEWEST_UNITS { chip.units } else { fewest };
        let affordable = budget / column_work.min((DEPTH * budget).max(WAVES * wave_work));
        // An even number loads the halves of L2 alike.
        let columns = affordable.min(LARGEST_PART * all_columns) as u64 / 2 * 2;
        let columns = columns.max(fewest).min(all_columns as u64).max(1);

        let wave = columns * chip.slots;
        let stride = (chip.places.max(wave), wave);
        let count = (u128::from(chip.units) * u128::from(wave)).div_ceil(stride.0.into()) as u64;
        let dense = Picks { units: chip.units, count, stride, first_round: columns, first_wave: wave };
        let timed_waves = ((budget / (unit_work * wave as f64)) as u64).max(FEWEST_WAVES);
        let picks = match count.div_ceil(wave).saturating_sub(timed_waves) {
            0 => dense,
            left_out => Picks::spread(chip.units, count - left_out * wave),
        };
        Share {
            sms: chip.sms_for(columns),
            fraction: count as f64 / chip.units as f64,
            dense,
            picks,
            wave,
            part_of_loops: None,
        }
    }

    /// How many of the launch's waves each timed one stands for.
    pub fn repeats(&self) -> f64 {
        self.dense.count as f64 / self.picks.count as f64
    }

    /// Its SMs' way to this memory side, with stand-ins for any that it lacks.
    pub fn neighbours(&self, side: MemorySide, storage: &Storage, adjustment: &Adjustment) -> Neighbours {
        if self.fraction < 1.0 {
            Neighbours::absent(side, storage, adjustment)
        } else {
            Neighbours::present(side, storage)
        }
    }

    /// The part of the chip that it runs on.
    pub fn config(&self, whole: &Config, adjustment: &Adjustment) -> Config {
        if self.fraction == 1.0 {
            return whole.clone();
        }
        let mut config = whole.part(self.sms, self.fraction);
        config.dram.peak_gb_per_s /= adjustment.load(Bottleneck::Dram);
        if let Some(l2) = &mut config.l2 {
            for bytes in [&mut l2.bytes].into_iter().chain(&mut l2.partly_written_bytes) {
                *bytes = (*bytes as f64 * self.fraction) as u64;
            }
            for cycles in [&mut l2.atomic_cycles].into_iter().chain(&mut l2.float_atomic_cycles) {
                *cycles *= adjustment.load(Bottleneck::Atomics);
            }
        }
        config
    }
}
