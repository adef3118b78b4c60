//! The library as a program of a user's calls it, with no command line.

mod advise;
mod guess;
mod running;
mod support;
mod views;
mod workloads;
