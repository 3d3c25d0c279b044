//! OpenCV's two taps across, for up to four samples at once.

use crate::backend::cpu::avx::Avx2;
use crate::error::Result;
use crate::memory;
use crate::sampling::weights::Weights;
use bytemuck::{Zeroable, cast, pod_read_unaligned};
use std::arch::x86_64::*;

/// The bytes that one shuffle picks from.
const REACH: usize = 16;

/// Adjacent output samples whose taps lie within reach of `source`.
#[derive(Clone, Copy, Zeroable)]
struct SampleQuad {
    source: u32,
    output: u32,
    /// For each tap, the byte that it reads, then the order for a zero.
    order: [[[u8; 2]; 2]; 4],
    weights: [[i16; 2]; 4],
}

pub(super) struct TapPairs {
    _proof: Avx2,
    quads: Vec<SampleQuad>,
}

impl TapPairs {
    /// `None` if the source's rows are too short.
    pub fn new(proof: Avx2, weights: &Weights, channels: usize, row_len: usize) -> Result<Option<Self>> {
        let Some(last_start) = row_len.checked_sub(REACH) else { return Ok(None) };
        // A quad holds a whole pixel or more.
        let (mut quads, mut count) = (memory::zeroed::<SampleQuad>(weights.taps.len())?, 0usize);
        for x in 0..weights.taps.len() {
            let (first, values) = weights.of(x);
            let (start, output) = (first as usize * channels, x * channels);
            let takes_pixel = |quad: &SampleQuad| {
                let (source, end) = (quad.source as usize, start + values.len() * channels);
                start >= source && end <= source + REACH && output + channels <= quad.output as usize + 4
            };
            if !quads[..count].last().is_some_and(takes_pixel) {
                (quads[count].source, quads[count].output) = (start.min(last_start) as u32, output as u32);
                count += 1;
            }
            let quad = &mut quads[count - 1];
            for (channel, slot) in (0..channels).zip(output - quad.output as usize..) {
                for (tap, &weight) in values.iter().enumerate() {
                    quad.order[slot][tap] = [(start + tap * channels + channel - quad.source as usize) as u8, 0x80];
                    quad.weights[slot][tap] = weight as i16;
                }
            }
        }
        quads.truncate(count);
        Ok(Some(Self { _proof: proof, quads }))
    }

    /// Writes up to three values past the last sum.
    pub fn across(&self, row: &[u8], sums: &mut [f32]) {
        #[target_feature(enable = "avx2")]
        fn run(quads: &[SampleQuad], row: &[u8], sums: &mut [f32]) {
            for quad in quads {
                let (source, output) = (quad.source as usize, quad.output as usize);
                let taps = _mm_shuffle_epi8(pod_read_unaligned(&row[source..source + REACH]), cast(quad.order));
                let four: [f32; 4] = cast(_mm_cvtepi32_ps(_mm_madd_epi16(taps, cast(quad.weights))));
                sums[output..output + 4].copy_from_slice(&four);
            }
        }
        // SAFETY: the token proves AVX2.
        unsafe { run(&self.quads, row, sums) }
    }
}
