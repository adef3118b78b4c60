//! Whole launches through the library, against arithmetic and published rules.

mod cancelling;
mod compiler;
mod cooperation;
mod devices;
mod latency;
mod limits;
mod local_memory;
mod looking;
mod portability;
mod proposals;
mod published;
mod registers;
mod runaways;
mod sampling;
mod support;
mod throughput;
mod units;
