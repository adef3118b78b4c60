//! Bulk copies, clusters and `wgmma`, against what an H100 did. See docs/hopper.md.

mod case;
mod recorded;
mod timing;
