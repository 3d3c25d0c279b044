//! Rotate, scale, warp, pixelize, Sobel and blur, with the same bytes on GPU and CPU.
//!
//! Load an [`Image`], describe the work as [`ops::Step`]s, run them on a [`Device`], and [`compare`] results.
//! The [`engine`] takes many files from start to end, as the command does. [`texture`] models NVIDIA's texture unit on its own.
//!
//! ```
//! use texresample::ops::{Rotate, Sobel};
//! use texresample::{Device, Image, Limits, compare};
//!
//! let image = Image::open("testdata/camera.pgm")?;
//! let steps = [Rotate::new(30.0).into(), Sobel::default().into()];
//! let device = Device::gpu(0).unwrap_or_else(|_| Device::cpu());
//!
//! let result = device.apply(&image, &steps)?;
//! let expected = Device::reference().apply(&image, &steps)?;
//! assert!(compare(&*result.pixels()?, &*expected.pixels()?, &Limits::default()).passed());
//! # Ok::<(), texresample::Error>(())
//! ```

mod backend;
mod check;
mod device;
pub mod engine;
mod error;
mod format;
mod graph;
mod image;
mod memory;
pub mod ops;
mod pass;
mod sampling;
mod selftest;

pub use crate::image::{DEFAULT_MAX_PIXELS, Depth, Image, Layout, MAX_SIDE, Raster, Samples, StoredDepth};
pub use check::{Cause, Comparison, Failure, Limits, Metrics, Position, compare, difference_image, error_map};
pub use device::Device;
pub use error::{Error, Result};
pub use sampling::{Edge, Filter, texture};

/// What `bench`, `selftest`, `devices`, the tests and the fuzzers need beyond the public API. It may change at any time.
#[doc(hidden)]
pub mod internal {
    pub use crate::backend::cpu::Level;
    pub use crate::backend::cuda::GpuInfo;
    pub use crate::device::timing::{GroupTimes, KernelTimes, median, noise, time_group, time_kernels};
    pub use crate::graph::gpu::Timings;
    pub use crate::ops::plan::Plan;
    pub use crate::selftest::{
        CheckOutcome, FileCase, ImageCase, check_codec, check_codecs_on, check_fetches, check_passes,
    };

    pub mod format {
        pub use crate::engine::atomic::{abandon_pending_writes, write_atomically};
        pub use crate::engine::files::{Decoded, encode};
        pub use crate::format::*;

        pub mod jpeg {
            pub use crate::engine::files::decode_on;
            pub use crate::format::jpeg::*;
        }
    }
}
