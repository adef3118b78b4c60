//! Why a command failed, and the exit code that says so.

use std::fmt::Display;
use std::process::ExitCode;

use crate::driver::Code;
use crate::spelling::spelled;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Fault(String),
}

impl Error {
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Error::Refused(_) => 2,
            Error::Fault(_) => 3,
        })
    }

    /// Says where it happened.
    pub fn at(self, place: impl Display) -> Self {
        match self {
            Error::Refused(message) => Error::Refused(format!("{place}: {message}")),
            Error::Fault(message) => Error::Fault(format!("{place}: {message}")),
        }
    }
}

impl Code {
    /// On failure, the error reads "cannot `action`", unless the call only brings word of an earlier kernel's fault.
    pub fn or_cannot(self, action: impl Display) -> Result<()> {
        match self {
            Code::SUCCESS => Ok(()),
            code if code.is_fault() => {
                Err(Error::Fault(format!("the kernel faulted on the GPU ({code}); `gpusim run` may say where")))
            }
            code => Err(Error::Refused(format!("cannot {action} ({code})"))),
        }
    }
}

impl From<gpusim::Error> for Error {
    fn from(error: gpusim::Error) -> Self {
        Error::Refused(spelled(&error.diagnostic()))
    }
}

impl From<gpusim::ConfigError> for Error {
    fn from(error: gpusim::ConfigError) -> Self {
        gpusim::Error::from(error).into()
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Error::Refused(error.to_string())
    }
}

#[test]
fn every_code_of_the_drivers_is_an_error_with_its_number() {
    // cuda.h's codes for a call that needs a newer driver, a card that is taken, and a bad cluster; and one yet to come.
    for code in [36, 46, 912, 12_345] {
        let Err(Error::Refused(message)) = Code(code).or_cannot("launch") else { panic!("{code} is no refusal") };
        assert_eq!(message, format!("cannot launch (code {code})"));
    }
    assert!(matches!(Code(700).or_cannot("copy"), Err(Error::Fault(_))));
}
