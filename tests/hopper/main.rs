//! Bulk copies, clusters and `wgmma`, against what an H100 did. See docs/hopper.md.
//!
//! `record.py` generates tensor maps, copies, products and clusters of every form, runs them on a card, and keeps a
//! checksum of each buffer. These tests replay the committed sample of 418, and `GPUSIM_RECORDING` names another file:
//!
//! ```sh
//! python3 tests/hopper/record.py --scale 8 --seed 1 large.jsonl.xz     # on the card, with ptxas on PATH
//! GPUSIM_RECORDING=large.jsonl.xz cargo test --test hopper recorded -- --include-ignored
//! ```
//!
//! ptxas 13.0 turns an atomic addition of packed halves in another block into a plain addition of integers. The
//! built-in compiler follows the ISA, so those cases are compared by ptxas alone.

mod case;
mod recorded;
mod timing;
