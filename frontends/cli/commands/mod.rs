//! A module for each command: its flags, one call of the library, and the printing of the result.

pub mod completions;
pub mod config;
pub mod header;
pub mod run;
pub mod show;
