//! A module for each command: its flags, one call of the library, and the printing of the result.

pub mod advise;
pub mod compare;
pub mod completions;
pub mod config;
pub mod example;
pub mod exec;
pub mod header;
pub mod inspect;
pub mod lower;
pub mod replay;
pub mod run;
pub mod show;
pub mod sweep;
pub mod validate;
