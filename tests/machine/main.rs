//! Whole launches through the library, against arithmetic and published rules.

mod cancelling;
mod compiler;
mod cooperation;
mod devices;
mod estimates;
mod heap;
mod language;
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
mod surfaces;
mod textures;
mod throughput;
mod units;
