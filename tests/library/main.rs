//! The library as a program of a user's calls it, with no command line.

mod advise;
mod capture;
mod compare;
mod findings;
mod guess;
mod layers;
mod repeats;
mod running;
mod support;
mod sweep;
mod tools;
mod views;
mod workloads;
