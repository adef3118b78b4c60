//! What most of the bottleneck's work is wasted on, where the counts show it.

use crate::report::{Bottleneck, Timing, Traffic};

/// Waste is named once it is over half of the work.
const MOST: f64 = 50.0;

pub fn cause(timing: &Timing, mean_active_lanes: f64) -> Option<String> {
    use Bottleneck::*;
    match timing.bottleneck_while_running {
        Issue | FloatPipe | IntegerPipe | DoublePipe | SpecialPipe | InstructionLatency => {
            let idle = 100.0 * (1.0 - mean_active_lanes / 32.0);
            (idle > MOST).then(|| format!("{idle:.0}% of lanes are idle, from divergence or partly filled warps"))
        }
        SharedMemory => {
            let shared = [&timing.shared.load, &timing.shared.store, &timing.shared.atomic];
            let conflicts = sum(&shared, |traffic| traffic.bank_conflicts.unwrap_or(0));
            let share = most_of(conflicts, sum(&shared, |traffic| traffic.transactions))?;
            Some(format!("{share:.0}% of shared memory's passes are bank conflicts"))
        }
        LoadStore | Interconnect | L2 | L2Bridge | Dram | MemoryLatency => wasted_bytes(timing),
        _ => None,
    }
}

fn wasted_bytes(Timing { global, local, block, bulk, texture, l2, .. }: &Timing) -> Option<String> {
    let moved = |kinds: &[&Traffic]| sum(kinds, |traffic| traffic.bytes_moved);
    // Lanes that share an address count a sector each, and no layout would spare those. L2 sees it once.
    let mut atomic = global.atomic.clone();
    atomic.bytes_moved = l2.as_ref().map_or(atomic.bytes_moved, |l2| l2.atomic_bytes.min(atomic.bytes_moved));
    let mut all = vec![&global.load, &global.store, &atomic, &local.load, &local.store, texture];
    all.extend(bulk.iter().flat_map(|bulk| [&bulk.load, &bulk.store, &bulk.reduce]));
    // Through a cache, block memory moves bank passes and not transactions.
    all.extend(
        block.iter().flat_map(|block| [&block.load, &block.store]).filter(|traffic| traffic.bank_conflicts.is_none()),
    );
    let parts = [("spills", &local.spills), ("local arrays", &local.arrays), ("the call stack", &local.stack)];
    let in_local = parts.into_iter().find_map(|(name, part)| {
        let share = most_of(moved(&[&part.load, &part.store]), moved(&all))?;
        Some(format!("{share:.0}% of the bytes moved are for {name}"))
    });
    in_local.or_else(|| {
        let unused = sum(&all, Traffic::bytes_wasted);
        Some(format!("{:.0}% of the bytes moved go unused, as accesses do not coalesce", most_of(unused, moved(&all))?))
    })
}

fn sum(kinds: &[&Traffic], count: impl Fn(&Traffic) -> u64) -> u64 {
    super::sum(kinds.iter().map(|traffic| count(traffic)))
}

/// The part's percentage, if it is most of the whole.
fn most_of(part: u64, whole: u64) -> Option<f64> {
    Some(100.0 * part as f64 / whole.max(1) as f64).filter(|&share| share > MOST)
}
