//! Why a command failed, and the exit code that says so.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use super::spelling::spelled;
use crate::diagnostic::{Code, Diagnostic};
use crate::{ConfigError, Error, KernelFault};

#[derive(Debug)]
pub enum Failure {
    /// How each buffer differs from what the launch file expects.
    Differences(Vec<String>),
    /// The wrong outputs and missed thresholds of a validation.
    Inaccurate(Vec<String>),
    /// The conditions that a run did not meet, its regressions, and any wrong outputs.
    Unmet(Vec<String>),
    BadInput(String),
    /// Bad input too: the launch exceeds a limit of the chip.
    DoesNotFit(String),
    /// The host lacks the memory, or cannot read a file.
    Host(String),
    Fault(Box<KernelFault>),
    /// Faults that a run went past, or that stopped a side of a comparison.
    Faulted(String),
    /// Those of a file's kernels that failed, by name.
    OfKernels {
        failures: Vec<(String, Failure)>,
        kernels: usize,
    },
}

impl Failure {
    /// Of a file: "cannot read x: …".
    pub fn cannot(verb: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Failure::BadInput(format!("cannot {verb} {}: {cause}", path.display()))
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(self.code())
    }

    fn code(&self) -> u8 {
        match self {
            Failure::Differences(_) | Failure::Inaccurate(_) | Failure::Unmet(_) => 1,
            Failure::BadInput(_) | Failure::DoesNotFit(_) | Failure::Host(_) => 2,
            Failure::Fault(_) | Failure::Faulted(_) => 3,
            Failure::OfKernels { failures, .. } => {
                failures.iter().map(|(_, failure)| failure.code()).max().unwrap_or(1)
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Differences(lines) => write!(f, "the outputs are not as expected:\n  {}", lines.join("\n  ")),
            Failure::Inaccurate(lines) => write!(f, "the validation failed:\n  {}", lines.join("\n  ")),
            Failure::Unmet(lines) => write!(f, "the checks failed:\n  {}", lines.join("\n  ")),
            Failure::BadInput(message)
            | Failure::DoesNotFit(message)
            | Failure::Host(message)
            | Failure::Faulted(message) => f.write_str(message),
            Failure::Fault(stop) => stop.fmt(f),
            Failure::OfKernels { failures, kernels } => {
                write!(f, "{} of {kernels} kernels failed:", failures.len())?;
                failures.iter().try_for_each(|(name, failure)| {
                    write!(f, "\n  {name}: {}", failure.to_string().replace('\n', "\n  "))
                })
            }
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Fault(fault) => Failure::Fault(fault),
            Error::Limit { message, .. } => Failure::DoesNotFit(message),
            Error::Memory { is_on_host: true, .. } | Error::Read { .. } => Failure::Host(error.to_string()),
            other => Failure::BadInput(spelled(&other.diagnostic())),
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Error::from(diagnostic).into()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Fault(fault) => Error::Fault(fault),
            Failure::DoesNotFit(message) => Code::LaunchResources.error(message).into(),
            other => Code::InvalidValue.error(other).into(),
        }
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Error::from(error).into()
    }
}
