//! What can go wrong in a call of the library.

use std::path::PathBuf;
use std::{fmt, io};

use crate::diagnostic::{Code, Diagnostic};
use crate::{ConfigError, Fault};

/// Why a call failed. It displays as a whole message.
///
/// The variants are broad classes. [`Error::diagnostic`] gives the exact [`Code`], the place and the setting that would
/// help, and lets a front end write that setting in its own way.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What stopped the read.
        cause: io::Error,
    },
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// What stopped the write.
        cause: io::Error,
    },
    /// The PTX is malformed, or the kernel needs something that gpusim or the chip lacks.
    #[error("{message}")]
    #[non_exhaustive]
    Ptx {
        /// The line of the PTX, counted from 1. In a module that was linked, it is that of the part in the message.
        line: u32,
        /// The whole message, with the file's name and the line's text.
        message: String,
        /// The same as data.
        diagnostic: Box<Diagnostic>,
    },
    /// The name matches no kernel, or several.
    #[error("{message}")]
    #[non_exhaustive]
    Kernel {
        /// The whole message.
        message: String,
        /// The same as data.
        diagnostic: Box<Diagnostic>,
    },
    /// The arguments do not match the kernel's parameters, or something belongs to another device.
    #[error("{message}")]
    #[non_exhaustive]
    Arguments {
        /// The whole message.
        message: String,
        /// The same as data.
        diagnostic: Box<Diagnostic>,
    },
    /// The card's or the host's memory is full, or a copy does not fit its buffer.
    #[error("{message}")]
    #[non_exhaustive]
    Memory {
        /// The whole message.
        message: String,
        /// Whether it is the host that lacks the memory, so that another host or another try might succeed.
        is_on_host: bool,
        /// The same as data.
        diagnostic: Box<Diagnostic>,
    },
    /// The launch exceeds a limit of the chip, or of gpusim.
    #[error("{message}")]
    #[non_exhaustive]
    Limit {
        /// The whole message.
        message: String,
        /// The same as data.
        diagnostic: Box<Diagnostic>,
    },
    /// The kernel did something wrong while it ran.
    #[error("{0}")]
    Fault(Box<KernelFault>),
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("the work was cancelled")]
    Cancelled,
    /// Any other problem, such as a malformed launch file or a missing compiler. Its code says which.
    #[error("{0}")]
    Other(Box<Diagnostic>),
}

impl Error {
    /// The error as data: its code, its place, and the setting that would help.
    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            Error::Read { .. } => Code::Unreadable.error(self),
            Error::Write { .. } => Code::Unwritable.error(self),
            Error::Cancelled => Code::Cancelled.error(self),
            Error::Fault(fault) => fault.diagnostic(),
            Error::Ptx { diagnostic, .. }
            | Error::Kernel { diagnostic, .. }
            | Error::Arguments { diagnostic, .. }
            | Error::Memory { diagnostic, .. }
            | Error::Limit { diagnostic, .. }
            | Error::Other(diagnostic) => (**diagnostic).clone(),
        }
    }

    /// What kind of problem it is.
    pub fn code(&self) -> Code {
        self.diagnostic().code
    }

    /// A failure to read a file.
    pub fn read(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Error::Read { path: path.into(), cause }
    }

    /// A failure to write a file.
    pub fn write(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Error::Write { path: path.into(), cause }
    }

    /// A problem at a line of a module, whatever its code.
    pub(crate) fn in_ptx(line: u32, diagnostic: Diagnostic) -> Self {
        Error::Ptx { line, message: diagnostic.to_string(), diagnostic: Box::new(diagnostic) }
    }
}

/// The code picks the variant.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        let (message, code, diagnostic) = (diagnostic.to_string(), diagnostic.code, Box::new(diagnostic));
        match code {
            Code::NoSuchKernel | Code::AmbiguousKernel => Error::Kernel { message, diagnostic },
            Code::Arguments | Code::WrongDevice => Error::Arguments { message, diagnostic },
            Code::DeviceMemoryFull | Code::HostMemoryFull | Code::InvalidAddress => {
                Error::Memory { message, is_on_host: code == Code::HostMemoryFull, diagnostic }
            }
            Code::LaunchShape | Code::LaunchResources | Code::SimulatorLimit => Error::Limit { message, diagnostic },
            Code::Cancelled => Error::Cancelled,
            _ => Error::Other(diagnostic),
        }
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        error.diagnostic().clone().into()
    }
}

/// A fault, with the instruction that caused it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelFault {
    /// What happened, and in which thread.
    pub fault: Fault,
    /// The text of the fault's PTX line.
    pub line_text: String,
    /// What the kernel had printed by then.
    pub printed: String,
    /// Which of a workload's launches faulted, counted from 0. A launch made on a [`Device`](crate::Device) has none.
    pub launch: Option<usize>,
}

impl KernelFault {
    /// The fault as a diagnostic, whose detail gives the thread, the line's text and how far the launch had got.
    pub fn diagnostic(&self) -> Diagnostic {
        let Fault { ptx_line, ptx_place, how_far, .. } = &self.fault;
        let ptx_line = ptx_place.as_ref().map_or(*ptx_line, |place| place.line);
        // A module may be a single line of any length.
        let text: String = self.line_text.split_whitespace().collect::<Vec<_>>().join(" ");
        let how_far = how_far.as_ref().map_or(String::new(), |how_far| format!("\n  {how_far}"));
        let mut diagnostic = self.fault.diagnostic();
        diagnostic.message += &format!("\n  {ptx_line} | {text:.200}{how_far}");
        diagnostic
    }
}

impl fmt::Display for KernelFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic().fmt(f)
    }
}
