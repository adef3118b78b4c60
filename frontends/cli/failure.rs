//! Why a command failed, and the exit code that says so.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use gpusim::plan::PlanError;
use gpusim::{ConfigError, Error, KernelFault};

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
    Fault(Box<KernelFault>),
    /// What went wrong in a comparison, whose first side to fail faulted.
    SideFaulted(String),
}

impl Failure {
    /// Of a file: "cannot read x: …".
    pub fn cannot(verb: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Failure::BadInput(format!("cannot {verb} {}: {cause}", path.display()))
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Failure::Differences(_) | Failure::Inaccurate(_) | Failure::Unmet(_) => 1,
            Failure::BadInput(_) | Failure::DoesNotFit(_) => 2,
            Failure::Fault(_) | Failure::SideFaulted(_) => 3,
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Differences(lines) => write!(f, "the outputs are not as expected:\n  {}", lines.join("\n  ")),
            Failure::Inaccurate(lines) => write!(f, "the validation failed:\n  {}", lines.join("\n  ")),
            Failure::Unmet(lines) => write!(f, "the checks failed:\n  {}", lines.join("\n  ")),
            Failure::BadInput(message) | Failure::DoesNotFit(message) | Failure::SideFaulted(message) => {
                f.write_str(message)
            }
            Failure::Fault(stop) => stop.fmt(f),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Fault(fault) => Failure::Fault(fault),
            Error::Limit { message, .. } => Failure::DoesNotFit(message),
            other => Failure::BadInput(other.to_string()),
        }
    }
}

impl From<PlanError> for Failure {
    fn from(error: PlanError) -> Self {
        Failure::BadInput(error.to_string())
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Failure::BadInput(error.to_string())
    }
}
