//! Pointer parameters that name a space: OpenCL's `__constant` and `__local` arguments. As its driver does, the launch
//! gives each an address in that space.

use std::ops::Range;

use super::kernel::DecodedKernel;
use super::storage::{MemoryError, Storage};
use gpusim_arch::LaunchShape;
use gpusim_compiler::{AreaSize, Program};
use gpusim_ir::Space;
use gpusim_ir::address_map::GLOBAL_START;

/// That of the widest access.
const SHARED_ALIGN: u64 = 16;
/// Beyond every chip's limit, and small enough that sums cannot overflow.
const MAX_SHARED_BYTES: u64 = 1 << 44;

pub(super) fn number_in(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

/// The launch's shape and arguments as the kernel sees them.
///
/// A buffer that is passed as constant memory is copied there. The argument for shared memory is a size, or a buffer of
/// that size, and gets room after the launch's dynamic shared memory; 0 gets that memory itself.
pub fn bind_pointer_arguments(
    program: &Program,
    launch: &LaunchShape,
    arguments: &[Vec<u8>],
    storage: &mut Storage,
) -> Result<(LaunchShape, Vec<Vec<u8>>), MemoryError> {
    let (mut bound, mut arguments, static_bytes) = (*launch, arguments.to_vec(), program.static_shared_bytes);
    let dynamic_start = static_bytes.next_multiple_of(SHARED_ALIGN);
    let mut shared_end = dynamic_start + launch.dynamic_shared_bytes.min(MAX_SHARED_BYTES);
    for (argument, space) in arguments.iter_mut().zip(&program.pointee_spaces) {
        let given = number_in(argument);
        let buffer = storage.find(given, 0).filter(|_| given >= GLOBAL_START);
        let buffer = buffer.map(|(_, buffer)| buffer.region.address..buffer.region.address + buffer.region.bytes);
        let address = match (space, buffer) {
            (Some(Space::Const), Some(buffer)) => storage.copy_to_constants(buffer.start)? + (given - buffer.start),
            (Some(Space::Shared), buffer) => {
                let bytes = buffer.map_or(given, |buffer| buffer.end - given).min(MAX_SHARED_BYTES);
                let start = if bytes == 0 { dynamic_start } else { shared_end.next_multiple_of(SHARED_ALIGN) };
                shared_end = shared_end.max(start + bytes);
                bound.dynamic_shared_bytes = shared_end - static_bytes;
                start
            }
            _ => continue,
        };
        argument.iter_mut().zip(address.to_le_bytes()).for_each(|(to, byte)| *to = byte);
    }
    Ok((bound, arguments))
}

/// The room that a parameter was given, up to the next one's, if it points to shared memory.
pub(super) fn shared_argument(kernel: &DecodedKernel, parameter: usize) -> Option<Range<u64>> {
    let DecodedKernel { program, arguments, resources, .. } = kernel;
    let start_of =
        |index: usize| (program.pointee_spaces[index] == Some(Space::Shared)).then(|| number_in(&arguments[index]));
    let start = start_of(parameter)?;
    let area = program.areas.iter().position(|area| area.size == AreaSize::Shared)?;
    let later = (0..arguments.len()).filter_map(start_of).filter(|&other| other > start);
    Some(start..later.min().unwrap_or(resources.areas[area].end.max(start)))
}
