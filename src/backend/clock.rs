//! Times stages that follow one another.

use std::time::{Duration, Instant};

/// Starts a clock. Each call of the result gives the time since the one before, or since the start.
pub(crate) fn laps() -> impl FnMut() -> Duration {
    let mut last = Instant::now();
    move || std::mem::replace(&mut last, Instant::now()).elapsed()
}
