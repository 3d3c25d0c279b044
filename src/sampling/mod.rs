//! How pixels are read: edges, filters, working values and the model of the texture unit.

mod edge;
mod extended;
pub(crate) mod filter;
mod format;
pub(crate) mod polynomial;
pub mod texture;
pub(crate) mod transfer;
pub(crate) mod weights;

pub use edge::Edge;
pub(crate) use extended::Extended;
pub use filter::Filter;
pub(crate) use format::{Coding, Format, Pixel, multiply_add};
