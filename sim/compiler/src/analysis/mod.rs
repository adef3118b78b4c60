//! Facts about a function that several passes need.

pub mod definitions;
pub mod divergence;
pub mod dominators;
pub mod graph;
pub mod lists;
pub mod liveness;
pub mod range_maximum;
pub mod reconvergence;
pub mod register_set;
pub mod spans;
pub mod sweeps;
pub mod tuples;
pub mod union_find;
pub mod volatile;
