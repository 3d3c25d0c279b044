//! How pixels are read: edges, filters, working values and the model of the texture unit.

mod edge;
mod extended;
pub(crate) mod filter;
mod frame;
pub(crate) mod polynomial;
mod side;
pub mod texture;
pub(crate) mod transfer;
pub(crate) mod weights;

pub use edge::Edge;
pub(crate) use extended::Extended;
pub use filter::Filter;
pub(crate) use frame::{Frame, Rect, grown, len};
pub(crate) use side::{Coding, Pixel, Side, multiply_add};
