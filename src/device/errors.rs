//! The engine's refusals as the library's errors.

use gpusim_engine::machine::MemoryError;

use crate::Error;

pub(super) fn memory_error(refusal: MemoryError) -> Error {
    refusal.diagnostic().into()
}
