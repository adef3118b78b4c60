//! What can go wrong on the way from PTX to a report.

use std::path::PathBuf;
use std::{fmt, io};

use crate::Fault;

/// Why a module could not be read or compiled, or a launch did not finish. It displays as a whole message.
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
    /// The PTX is malformed, or the kernel needs something that gpusim or the chip lacks.
    #[error("{message}")]
    #[non_exhaustive]
    Ptx {
        /// The line of the PTX, counted from 1.
        line: u32,
        /// The whole message, with the file's name and the line's text.
        message: String,
    },
    /// The name matches no kernel, or several.
    #[error("{message}")]
    #[non_exhaustive]
    Kernel {
        /// The whole message.
        message: String,
    },
    /// The arguments do not match the kernel's parameters, or something belongs to another device.
    #[error("{message}")]
    #[non_exhaustive]
    Arguments {
        /// The whole message.
        message: String,
    },
    /// The card's or the host's memory is full, or a copy does not fit its buffer.
    #[error("{message}")]
    #[non_exhaustive]
    Memory {
        /// The whole message.
        message: String,
        /// Whether it is the host that lacks the memory, so that another host or another try might succeed.
        is_on_host: bool,
    },
    /// The launch exceeds a limit of the chip, or of gpusim.
    #[error("{message}")]
    #[non_exhaustive]
    Limit {
        /// The whole message.
        message: String,
    },
    /// The kernel did something wrong while it ran.
    #[error("{0}")]
    Fault(Box<KernelFault>),
    /// The work was cancelled.
    #[error("the work was cancelled")]
    Cancelled,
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
}

impl fmt::Display for KernelFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A module may be a single line of any length.
        let text: String = self.line_text.split_whitespace().collect::<Vec<_>>().join(" ");
        write!(f, "{}\n  {} | {text:.200}", self.fault, self.fault.ptx_line)?;
        self.fault.how_far.iter().try_for_each(|how_far| write!(f, "\n  {how_far}"))
    }
}
