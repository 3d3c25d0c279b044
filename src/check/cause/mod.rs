//! Why two images differ. Each hypothesis is tried on a few thousand pixels or on small copies,
//! whatever the images' size.

mod color;
mod evidence;
mod filter;
mod gain;
mod geometry;
mod least_squares;
mod memory_order;
mod motion;
mod precision;
mod region;
mod registration;
mod views;
mod words;

use super::pair::Pair;
use super::tally::ErrorSums;
use super::{Metrics, Position};
use evidence::Evidence;

/// A fault that explains the difference between two images. `Display` says it in words.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cause {
    /// The right image shows the left one moved by this many pixels, to the nearest quarter.
    Shift {
        /// To the right.
        x: f64,
        /// Down.
        y: f64,
    },
    /// The images agree away from their edges.
    Edges {
        /// The width of the rim that differs; `None` if whole corners do, as after a rotation.
        rim: Option<u32>,
    },
    /// The errors are as small as those of rounding.
    Rounding {
        /// Whether one image is always the lower, as when it truncates.
        truncated: bool,
    },
    /// The images have different transfer curves, or only one was filtered in linear light.
    Gamma {
        /// The power that takes left values to right values; `None` for filtering in linear light.
        exponent: Option<f64>,
    },
    /// Colours differ only where the images are not opaque.
    Alpha,
    /// One image is the other, mirrored.
    Flip {
        /// Left and right are exchanged.
        x: bool,
        /// Top and bottom are exchanged.
        y: bool,
        /// Rows and columns are exchanged.
        transposed: bool,
    },
    /// The right image holds the left one's channels in another order.
    ChannelOrder {
        /// Channel `i` on the right is channel `order[i]` on the left.
        order: [usize; 4],
        /// How many entries of `order` count.
        channels: usize,
    },
    /// The errors are those of rounding to half floats. Its name is `rounding`.
    HalfFloat,
    /// The right image is the left one times a number, as when 0..255 stands for 0..1.
    #[non_exhaustive]
    Range {
        /// That number, with each image's full scale counted as 1.
        gain: f64,
    },
    /// All or part of one image was never written.
    #[non_exhaustive]
    Blank {
        /// Whether it is the right image.
        second: bool,
        /// What it holds there, in the comparison's levels; `None` for NaN.
        value: Option<f64>,
        /// The one channel of several that is blank, if the others are not.
        channel: Option<usize>,
        /// Whether no pixel was written.
        everywhere: bool,
        /// The first sample that differs.
        from: Position,
    },
    /// One image's rows lie in the other's memory at another distance than the length of a row.
    #[non_exhaustive]
    Pitch {
        /// Whether that memory is the right image's.
        second: bool,
        /// From the start of a row to that of the next, in samples.
        stride: usize,
        /// The length of a row, in samples.
        row: usize,
        /// The size of a sample in that image's raster.
        sample_bytes: usize,
    },
    /// The right image shows the left one turned.
    #[non_exhaustive]
    Rotation {
        /// Counter-clockwise, from -180 to 180.
        degrees: f64,
    },
    /// The right image shows the left one enlarged by these factors.
    #[non_exhaustive]
    Zoom {
        /// Across.
        x: f64,
        /// Down.
        y: f64,
    },
    /// One image was sampled at the nearest pixel, and the other filtered.
    #[non_exhaustive]
    Filter {
        /// Whether the right image is the jagged one.
        second: bool,
    },
    /// One image's channels lie in the other's memory as planes. Its name is `layout`.
    #[non_exhaustive]
    Planes {
        /// Whether that memory is the right image's.
        second: bool,
    },
    /// One image's pixels lie in the other's memory at another size, as RGBA for RGB. Its name is `layout`.
    #[non_exhaustive]
    PixelSize {
        /// Whether that memory is the right image's.
        second: bool,
        /// From one pixel to the next, in samples.
        samples: usize,
    },
}

/// Tries the hypotheses, from those that claim the most to those that claim the least. A check that has not `failed`
/// is spared the searches.
pub(super) fn diagnose(pair: &Pair, chunks: &[ErrorSums], metrics: &Metrics, failed: bool) -> Option<Cause> {
    type Hypothesis = fn(&Evidence) -> Option<Cause>;
    let if_failed = |search: Hypothesis| if failed { search } else { |_: &Evidence| None };
    let hypotheses: [Hypothesis; _] = [
        geometry::flip,
        color::channel_order,
        if_failed(memory_order::layout),
        if_failed(memory_order::pitch),
        if_failed(gain::range),
        if_failed(region::blank),
        region::rim,
        precision::rounding,
        color::alpha_fringe,
        color::transfer_curve,
        if failed { registration::shift_rotation_or_zoom } else { geometry::shift },
        region::corners,
        if_failed(precision::half_floats),
        if_failed(precision::texture_weights),
        if_failed(filter::nearest),
        color::linear_light,
    ];
    let evidence = Evidence::gather(pair, chunks, metrics)?;
    hypotheses.iter().find_map(|hypothesis| hypothesis(&evidence))
}
