//! Traces: noting what warps do as they execute, and going through it again in the place of execution.

mod capture;
mod playback;

pub use self::capture::Capture;
pub use self::playback::{Playback, Replayed};
