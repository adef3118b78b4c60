//! The 128 bytes that describe a tensor to Hopper's copy engine. They are the driver's own, so they work on a card too.
//!
//! [`Workload::tensor_map`](crate::Workload::tensor_map) makes an argument of a map. On a [`Device`](crate::Device), pass
//! or write the bytes of [`TensorMap::encode`]. The types mirror the driver's calls, and so are exhaustive.
//!
//! In a workload, a map's `address` is an offset into its buffer:
//!
//! ```
//! use gpusim::tensor_map::{Swizzle, TensorElement, TensorMap};
//! use gpusim::workload::{BufferId, Value};
//!
//! fn tiles_of(workload: &gpusim::Workload, matrix: BufferId) -> Result<Value, gpusim::Error> {
//!     let map = TensorMap::tiled(0, TensorElement::F16, &[4096, 1024], &[64, 128]);
//!     workload.tensor_map(matrix, &TensorMap { swizzle: Swizzle::Bytes128, ..map })
//! }
//! ```
//!
//! As on a card, a swizzle follows the bits of the address, so a tile that is not aligned to its pattern is permuted
//! differently, with no fault. A store writes whole pieces of 16 bytes, even past the end of a row.

pub use gpusim_ir::tensor_map::{
    BadTensorMap, BoxShape, Fill, Interleave, L2Promotion, Swizzle, TensorElement, TensorMap,
};
