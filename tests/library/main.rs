//! The library as a program of a user's calls it, with no command line.

mod running;
mod support;
mod views;
mod workloads;
