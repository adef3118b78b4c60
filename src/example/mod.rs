//! The built-in examples.

mod catalog;
mod unpack;

pub use self::catalog::{EXAMPLES, Example, ExampleFile, named};
