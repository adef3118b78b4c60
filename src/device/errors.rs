//! The engine's refusals as the library's errors.

use gpusim_engine::machine::MemoryError;
use gpusim_ir::diagnostic::{Code, Diagnostic};

use crate::Error;

pub(super) fn error(Diagnostic { code, message, .. }: Diagnostic) -> Error {
    match code {
        Code::Arguments | Code::WrongDevice => Error::Arguments { message },
        Code::LaunchShape | Code::LaunchResources | Code::SimulatorLimit => Error::Limit { message },
        _ => Error::Memory { message, is_on_host: code == Code::HostMemoryFull },
    }
}

pub(super) fn memory_error(refusal: MemoryError) -> Error {
    error(refusal.diagnostic())
}
