//! Why a command failed, and the exit code that says so.

use std::fmt;

use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::gates::Findings;
use gpusim::{ConfigError, Error};

use crate::spelling::spelled;

#[derive(Debug)]
pub enum Failure {
    /// Exit code 1: the command did its work, and the outputs or the figures are not as they should be.
    Unmet { heading: &'static str, reasons: Vec<Diagnostic> },
    /// Exit code 2.
    BadInput(Vec<Diagnostic>),
    /// Exit code 3: a kernel faulted.
    Faulted(Vec<Diagnostic>),
    /// Those of a file's kernels that failed, by name. The worst gives the exit code.
    OfKernels { failures: Vec<(String, Failure)>, kernels: usize },
}

impl Failure {
    /// Fails with every check that was not met, and with the `differences` of outputs from what was expected.
    pub fn unless_met(findings: Findings, differences: Vec<Diagnostic>) -> Result<(), Failure> {
        let Findings { unmet, invalid, .. } = findings;
        if !invalid.is_empty() {
            Err(Failure::BadInput([invalid, unmet, differences].concat()))
        } else if !unmet.is_empty() {
            Err(Failure::Unmet { heading: "the checks failed", reasons: [unmet, differences].concat() })
        } else if !differences.is_empty() {
            Err(Failure::Unmet { heading: "the outputs are not as expected", reasons: differences })
        } else {
            Ok(())
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Failure::Unmet { .. } => 1,
            Failure::BadInput(_) => 2,
            Failure::Faulted(_) => 3,
            Failure::OfKernels { failures, .. } => {
                failures.iter().map(|(_, failure)| failure.exit_code()).max().unwrap_or(1)
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = |reasons: &[Diagnostic]| reasons.iter().map(spelled).collect::<Vec<_>>().join("\n  ");
        match self {
            Failure::Unmet { heading, reasons } => write!(f, "{heading}:\n  {}", lines(reasons)),
            Failure::BadInput(reasons) | Failure::Faulted(reasons) => f.write_str(&lines(reasons)),
            Failure::OfKernels { failures, kernels } => {
                write!(f, "{} of {kernels} kernels failed:", failures.len())?;
                failures.iter().try_for_each(|(name, failure)| {
                    write!(f, "\n  {name}: {}", failure.to_string().replace('\n', "\n  "))
                })
            }
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        match diagnostic.code {
            Code::Fault | Code::InstructionLimit => Failure::Faulted(vec![diagnostic]),
            _ => Failure::BadInput(vec![diagnostic]),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.diagnostic().into()
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Error::from(error).into()
    }
}
