//! Limits below the GPU's own, for sharing it and for testing seams.

use crate::error::{Error, Result};
use std::time::Duration;

/// How to run a job. No setting changes its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GpuSettings {
    /// The longest side of a texture or a tile.
    pub max_side: usize,
    /// Bytes of device memory for one lane.
    pub memory: u64,
    /// Whether the texture unit may filter.
    pub hardware_filter: bool,
    /// Fill buffers with junk first, so that a pixel left unwritten shows.
    pub junk: bool,
    /// Give each buffer an allocation of its own, so that a memory checker sees where it ends.
    pub separate: bool,
    /// How long to wait for a kernel to load.
    pub kernel_patience: Duration,
}

impl GpuSettings {
    /// The usual way to run within these limits.
    pub(super) fn within(max_side: usize, memory: u64) -> Self {
        Self { max_side, memory, hardware_filter: true, junk: false, separate: false, kernel_patience: Duration::MAX }
    }

    /// These limits, lowered by the environment's.
    pub(super) fn lowered_by_environment(self) -> Result<Self> {
        let read = |name: &'static str, least: u64| {
            let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(u64::MAX) };
            let value = text.to_str().and_then(|text| text.parse().ok()).filter(|&value| value >= least);
            value.ok_or_else(|| Error::option(name, format!("must be a whole number, at least {least}")))
        };
        Ok(Self {
            max_side: read("TEXRESAMPLE_GPU_MAX_SIDE", 32)?.min(self.max_side as u64) as usize,
            memory: read("TEXRESAMPLE_GPU_JOB_KIB", 1)?.saturating_mul(1024).min(self.memory),
            separate: std::env::var_os("TEXRESAMPLE_GPU_SEPARATE").is_some_and(|text| text == "1"),
            ..self
        })
    }
}
