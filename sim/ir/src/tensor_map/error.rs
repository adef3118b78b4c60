//! Why the driver refuses a map, or the chip a copy.

use super::TensorElement;
use crate::AtomicOp;

/// A map that the driver refuses to encode, or a map or copy on which the chip faults.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum BadTensorMap {
    #[error("it is all zeros, so it has not been encoded")]
    Zeros,
    #[error("the rank is {rank}, but {kind} map has {least} to 5 dimensions")]
    Rank { rank: usize, least: usize, kind: &'static str },
    #[error("`{field}` has {length} entries, but a map of rank {rank} needs {needed}")]
    Length { field: &'static str, length: usize, rank: usize, needed: usize },
    #[error("`{field}{}` is {value}, but must be from {least} to {most}", subscript(*index))]
    Range { field: &'static str, index: Option<usize>, value: i128, least: i64, most: i64 },
    #[error("`address` is {address:#x}, but must be a multiple of {multiple} below 2^57")]
    Address { address: u64, multiple: u32 },
    #[error("`strides[{index}]` is {stride} bytes, but must be a multiple of {multiple}")]
    Stride { index: usize, stride: u64, multiple: u32 },
    #[error("a row of the box is {bytes} bytes, but must be a multiple of 16")]
    RowBytes { bytes: u32 },
    #[error("a row of the box is {bytes} bytes, but must fit in the swizzle's {swizzle}")]
    RowBeyondSwizzle { bytes: u32, swizzle: u32 },
    #[error("the box is {bytes} bytes, but must fit in an SM's {most} of shared memory")]
    BoxBytes { bytes: u64, most: u64 },
    #[error("`fill` is NaN, but the elements are {element}, which has none")]
    NanFill { element: TensorElement },
    #[error("the corners {lower} and {upper} leave no pixel of the {size} in dimension {dimension}")]
    NoPixels { dimension: usize, size: u64, lower: i32, upper: i32 },
    #[error("`{field}` has the code {code}, which means nothing: these bytes are not a tensor map")]
    Code { field: &'static str, code: u64 },
    #[error("the copy gives {coordinates} coordinates, but the map's rank is {rank}")]
    Coordinates { coordinates: usize, rank: usize },
    #[error("the copy's mode is {copy}, but the map is {map}")]
    Mode { copy: &'static str, map: &'static str },
    #[error("the first coordinate is {coordinate}, which is {bytes} bytes into a row, but must give a multiple of 16")]
    MisalignedCorner { coordinate: i32, bytes: i64 },
    #[error("coordinate {dimension} is {coordinate}, but a store or reduction cannot start before the tensor")]
    NegativeCorner { dimension: usize, coordinate: i32 },
    #[error("coordinate {dimension} is {coordinate}, but the map's corners allow {first} to {last}")]
    OutsideCorners { dimension: usize, coordinate: i32, first: i64, last: i64 },
    #[error("the corners are {lower} and {upper} in dimension {dimension}, but a store's must lie within the image")]
    PaddedStore { dimension: usize, lower: i32, upper: i32 },
    #[error("the elements are {element}, which have no `{}` reduction", reduction_name(*op))]
    Reduction { op: AtomicOp, element: TensorElement },
}

fn subscript(index: Option<usize>) -> String {
    index.map(|index| format!("[{index}]")).unwrap_or_default()
}

fn reduction_name(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Add => "add",
        AtomicOp::Min => "min",
        AtomicOp::Max => "max",
        AtomicOp::Increment => "inc",
        AtomicOp::Decrement => "dec",
        AtomicOp::And => "and",
        AtomicOp::Or => "or",
        AtomicOp::Xor => "xor",
        AtomicOp::Exchange => "exch",
        AtomicOp::CompareAndSwap | AtomicOp::TryStore { .. } => "cas",
    }
}
