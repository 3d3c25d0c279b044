//! Rotate, scale, pixelize, Sobel and moving average, with the same bytes on GPU and CPU.

mod check;
mod codec;
mod error;
mod memory;
mod metadata;
pub mod ops;
mod picture;
mod raster;
mod sampling;

pub use check::{Cause, Comparison, Failure, Limits, Metrics, Position, compare};
pub use error::{Error, Result};
pub use picture::Image;
pub use raster::{Depth, Layout, Raster, Samples};
pub use sampling::{Edge, Filter};

/// What the binary, the benchmarks and the fuzzers need beyond the public API. It may change at any time.
#[doc(hidden)]
pub mod internal {
    pub use crate::check::{difference_image, error_map};
    pub use crate::raster::{DEFAULT_MAX_PIXELS, MAX_SIDE};

    pub mod codec {
        pub use crate::codec::*;
    }
}
