//! What calls return.

use std::fmt::Display;

use crate::cuda::calls::Reply;
use crate::cuda::error::CudaError;
use crate::cuda::process::Process;

pub type Result<T = ()> = std::result::Result<T, Status>;

/// The failures of `cublasStatus_t` that calls here return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    NotInitialized = 1,
    InvalidValue = 7,
    MappingError = 11,
    ExecutionFailed = 13,
    NotSupported = 15,
}

/// Each status, with its name and its description.
const TEXTS: [(u32, [&str; 2]); 10] = [
    (0, ["CUBLAS_STATUS_SUCCESS", "success"]),
    (1, ["CUBLAS_STATUS_NOT_INITIALIZED", "the library was not initialized"]),
    (3, ["CUBLAS_STATUS_ALLOC_FAILED", "an allocation failed"]),
    (7, ["CUBLAS_STATUS_INVALID_VALUE", "an argument has an invalid value"]),
    (8, ["CUBLAS_STATUS_ARCH_MISMATCH", "the device lacks a feature that the call needs"]),
    (11, ["CUBLAS_STATUS_MAPPING_ERROR", "the device's memory could not be accessed"]),
    (13, ["CUBLAS_STATUS_EXECUTION_FAILED", "the work failed to run on the device"]),
    (14, ["CUBLAS_STATUS_INTERNAL_ERROR", "an internal operation failed"]),
    (15, ["CUBLAS_STATUS_NOT_SUPPORTED", "the request is not supported"]),
    (16, ["CUBLAS_STATUS_LICENSE_ERROR", "the request needs a license"]),
];

impl From<CudaError> for Status {
    fn from(error: CudaError) -> Self {
        match error {
            CudaError::InvalidValue => Status::InvalidValue,
            CudaError::NotSupported => Status::NotSupported,
            _ => Status::ExecutionFailed,
        }
    }
}

pub fn reply(result: std::result::Result<(), impl Into<Status>>) -> Reply {
    Reply::Value(result.map_or_else(|error| error.into() as u64, |()| 0))
}

impl Process {
    /// The address of a status's name or description.
    pub(super) fn status_text(&mut self, status: u32) -> Reply {
        let texts = TEXTS.iter().find(|(code, _)| *code == status).map_or(["unknown status"; 2], |(_, texts)| *texts);
        let text = texts[usize::from(self.call.name.ends_with("String"))];
        let kept = self.blas.texts.entry(text);
        Reply::Value(*kept.or_insert_with(|| self.channel.keep(text.as_bytes()).unwrap_or(0)))
    }

    /// Says what is wrong with an argument, unless the condition holds.
    pub(super) fn expect(&self, holds: bool, mistake: impl Display) -> Result {
        if holds { Ok(()) } else { Err(self.invalid(mistake)) }
    }

    pub(super) fn invalid(&self, mistake: impl Display) -> Status {
        self.refuse(CudaError::InvalidValue, format!("{} was given {mistake}", self.call.name)).into()
    }

    /// Names a form of the call as not supported.
    pub(super) fn lacks(&self, form: impl Display) -> Status {
        self.unsupported(&format!("{} with {form}", self.call.name)).into()
    }
}
