//! What the kernels of several passes are given, laid out as in `kernels/tone.cuh`.

use super::tone::ToneCurve;
use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct ToneArgument {
    gain: f64,
    threshold: f64,
    has_threshold: i32,
    truncates: i32,
}

impl From<ToneCurve> for ToneArgument {
    fn from(tone: ToneCurve) -> Self {
        Self {
            gain: tone.gain,
            threshold: tone.threshold.unwrap_or(0.0),
            has_threshold: tone.threshold.is_some().into(),
            truncates: tone.truncates.into(),
        }
    }
}
