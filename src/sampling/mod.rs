//! How pixels are read: edges, filters, working values and the model of the texture unit.

mod edge;
pub(crate) mod filter;

pub use edge::Edge;
pub use filter::Filter;
