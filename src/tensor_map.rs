//! The 128 bytes that describe a tensor to Hopper's copy engine. They are the driver's own, so they work on a card too.
//!
//! [`Workload::tensor_map`](crate::Workload::tensor_map) makes an argument of a map. On a [`Device`](crate::Device), pass
//! or write the bytes of [`TensorMap::encode`]. The types mirror the driver's calls, and so are exhaustive.

pub use gpusim_ir::tensor_map::{
    BadTensorMap, BoxShape, Fill, Interleave, L2Promotion, Swizzle, TensorElement, TensorMap,
};
