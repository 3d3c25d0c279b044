//! Runs passes on a GPU: many images at once that stay there, or one from the host, in tiles if need be.

mod group;
mod single;
mod tiles;
mod timing;

pub(crate) use group::{device_bytes, fits_whole, queue};
pub(crate) use single::run;
pub(crate) use timing::{time, time_group};

use std::time::Duration;

/// Where a run's time went. Only a GPU uploads and downloads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timings {
    /// Copying the input to the device.
    pub upload: Duration,
    /// The passes.
    pub kernels: Duration,
    /// Copying the output back.
    pub download: Duration,
}
