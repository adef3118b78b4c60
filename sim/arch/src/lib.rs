//! A GPU's architecture: its config, and the counting rules that follow from a config.
//!
//! This crate is internal to gpusim and makes no promise of stability.

pub mod config;
mod reported;
pub mod rules;
mod shape;

pub use reported::{CheckedAgainst, Limiter, Occupancy, Registers};
pub use shape::LaunchShape;
