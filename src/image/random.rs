//! Seeded test data. Recorded hashes depend on every bit of it, so it comes from no crate that may change.

use crate::image::{Depth, Layout, Raster, Samples};

/// SplitMix64.
pub(crate) struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// From 0 to 1.
    pub fn fraction(&mut self) -> f32 {
        self.below(1 << 24) as f32 / (1 << 24) as f32
    }

    /// Noise with many samples at the ends of the range, so that filters clip and alpha vanishes.
    ///
    /// With `wild`, floats also take both signs, all magnitudes, and now and then a value that is no number.
    pub fn raster(&mut self, layout: Layout, wild: bool) -> Raster {
        let (count, maxval) = (layout.row_len() * layout.height as usize, usize::from(layout.maxval));
        let mut level = || match self.below(8) {
            0 => 0,
            1 => maxval,
            _ => self.below(maxval + 1),
        };
        let samples = match layout.depth {
            Depth::U8 => Samples::U8((0..count).map(|_| level() as u8).collect()),
            Depth::U16 => Samples::U16((0..count).map(|_| level() as u16).collect()),
            Depth::F32 => Samples::F32((0..count).map(|_| self.float(wild)).collect()),
        };
        Raster::new(layout, samples).expect("the samples follow the layout")
    }

    /// Floats at the ends of their range, side by side.
    pub fn extreme_floats(&mut self, layout: Layout) -> Raster {
        let values = (0..layout.row_len() * layout.height as usize).map(|_| self.extreme()).collect();
        Raster::new(layout, Samples::F32(values)).expect("the samples follow the layout")
    }

    fn extreme(&mut self) -> f32 {
        let magnitudes =
            [0.0, 0.0, 0.0, 1e-40, 1e-40, f32::MIN_POSITIVE, 3e-38, 3e-38, f32::MAX, f32::INFINITY, f32::NAN];
        self.pick(&magnitudes) * self.pick(&[1.0, -1.0])
    }

    fn float(&mut self, wild: bool) -> f32 {
        match self.below(if wild { 400 } else { 8 }) {
            0 => 0.0,
            1 => 1.0,
            2..8 => self.fraction(),
            8..14 => self.extreme(),
            _ => (self.fraction() - 0.5) * f32::from_bits((107 + self.below(40) as u32) << 23),
        }
    }
}
