//! Which buffer or variable an address belongs to.

use crate::exec::Context;
use gpusim_ir::Region;
use gpusim_ir::Space;
use gpusim_ir::machine::Origin;

/// What an access reached.
#[derive(Clone, Copy)]
pub enum Variable<'a> {
    /// By the name that the PTX or the allocation gives it.
    Named(&'a str),
    /// Memory with no name, in brackets.
    Described(&'static str),
}

/// An address is in its own space: an offset in a block's shared or block memory, or in a thread's local memory.
pub fn variable_at<'a>(
    Context { kernel, storage }: Context<'a>,
    space: Space,
    address: u64,
    origin: Origin,
) -> Variable<'a> {
    use Variable::{Described, Named};
    let program = kernel.program;
    let among = |regions: &'a [Region]| {
        let found = regions.iter().find(|region| address.wrapping_sub(region.address) < region.bytes);
        found.map(|region| region.name.as_str()).or_else(|| {
            let mut areas = program.areas.iter().zip(&kernel.resources.areas);
            areas.find(|(area, range)| area.space == space && range.contains(&address))?.0.name.as_deref()
        })
    };
    match (origin, space) {
        (Origin::Spill, _) => Described("(spills)"),
        (Origin::Stack, _) => Described("(saved registers)"),
        (_, Space::Shared) => among(&program.shared_variables).map_or(Described("(other shared memory)"), Named),
        (_, Space::Block) => among(&program.block_variables).map_or(Described("(other block memory)"), Named),
        (_, Space::Local) => {
            among(&program.routines[0].variables).map_or(Described("(frames of called functions)"), Named)
        }
        _ => {
            storage.find(address, 1).map_or(Described("(parameters)"), |(_, allocation)| Named(&allocation.region.name))
        }
    }
}
