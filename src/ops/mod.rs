//! The operations: what users ask for, checked and lowered to passes.

mod options;

pub use options::*;
