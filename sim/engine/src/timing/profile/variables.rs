//! Which buffer or variable an address belongs to.

use crate::exec::{Context, Storage};
use gpusim_compiler::instr::Origin;
use gpusim_ir::Region;
use gpusim_ir::Space;

pub fn start_of_buffer(storage: &Storage, address: u64) -> u64 {
    storage.find(address, 1).map_or(0, |(_, allocation)| allocation.region.address)
}

/// An address is in its own space: an offset in a block's shared or block memory, or in a thread's local memory.
pub fn variable_at<'a>(
    Context { kernel, storage }: Context<'a>,
    space: Space,
    address: u64,
    origin: Origin,
) -> &'a str {
    let program = kernel.program;
    let among = |regions: &'a [Region]| {
        let found = regions.iter().find(|region| address.wrapping_sub(region.address) < region.bytes);
        found.map(|region| region.name.as_str()).or_else(|| {
            let mut areas = program.areas.iter().zip(&kernel.residence.areas);
            areas.find(|(area, range)| area.space == space && range.contains(&address))?.0.name.as_deref()
        })
    };
    match (origin, space) {
        (Origin::Spill, _) => "(spills)",
        (Origin::Stack, _) => "(saved registers)",
        (_, Space::Shared) => among(&program.shared_variables).unwrap_or("(other shared memory)"),
        (_, Space::Block) => among(&program.block_variables).unwrap_or("(other block memory)"),
        (_, Space::Local) => among(&program.routines[0].variables).unwrap_or("(frames of called functions)"),
        _ => storage.find(address, 1).map_or("(parameters)", |(_, allocation)| &allocation.region.name),
    }
}
