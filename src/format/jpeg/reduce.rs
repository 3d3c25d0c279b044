//! libjpeg-turbo's choice of transform and upsampling for each component, at full size or reduced.

use super::frame::JpegFrame;

/// How one component gets from blocks to the image's size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ComponentScale {
    /// The samples across and down that a block gives: 8, 4, 2 or 1.
    pub side: usize,
    /// Its samples across and down. Upsampling repeats the last of them, whatever else their blocks hold.
    pub samples: [usize; 2],
    /// The pixels across and down for each sample.
    pub factors: [usize; 2],
    /// Whether factors of two go through the triangle filter. Else samples are repeated.
    pub triangle: bool,
}

impl JpegFrame {
    /// The width and height at 1/`reduction`, which is 1, 2, 4 or 8.
    pub fn reduced_size(&self, reduction: usize) -> [usize; 2] {
        self.size.map(|side| side.div_ceil(reduction))
    }

    pub fn scale(&self, component: usize, reduction: usize) -> ComponentScale {
        let (own, max) = (self.components[component].sampling, self.max_sampling());
        let (mut side, mut factors) = (8 / reduction, [max[0] / own[0], max[1] / own[1]]);
        // A larger transform takes the place of upsampling, where it can on both axes.
        while side < 8 && factors.iter().all(|factor| factor.is_multiple_of(2)) {
            (side, factors) = (2 * side, factors.map(|factor| factor / 2));
        }
        let samples = self.samples(component, side);
        let triangle = reduction < 8 && (factors == [1, 2] || matches!(factors, [2, 1 | 2]) && samples[0] > 2);
        ComponentScale { side, samples, factors, triangle }
    }
}
