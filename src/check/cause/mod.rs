//! Why two images differ. Each hypothesis is tried on a few thousand pixels, whatever the images' size.

mod color;
mod evidence;
mod geometry;

use super::Metrics;
use super::pair::Pair;
use super::tally::ErrorSums;
use evidence::Evidence;
use std::fmt;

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
}

impl Cause {
    /// The name that `--json` gives it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Shift { .. } => "shift",
            Self::Edges { .. } => "edges",
            Self::Rounding { .. } => "rounding",
            Self::Gamma { .. } => "gamma",
            Self::Alpha => "alpha",
            Self::Flip { .. } => "flip",
            Self::ChannelOrder { .. } => "channel-order",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Shift { x, y } => write!(f, "the second image is the first moved by ({x}, {y}) pixels"),
            Self::Edges { rim: Some(rim) } => {
                write!(f, "rounding aside, only the outer {rim} px differ; compare the edge modes")
            }
            Self::Edges { rim: None } => f.write_str("the middle agrees; compare the edge modes and backgrounds"),
            Self::Rounding { truncated: true } => f.write_str("one image is always the lower, as when it truncates"),
            Self::Rounding { truncated: false } => f.write_str("the errors are as small as those of rounding"),
            Self::Gamma { exponent: Some(power) } => write!(f, "the second image is the first to the power {power:.2}"),
            Self::Gamma { exponent: None } => {
                f.write_str("one image is brighter where contrast is high, as when filtered in linear light")
            }
            Self::Alpha => f.write_str("colours differ only where not opaque; compare how alpha is weighted"),
            Self::Flip { transposed: true, .. } => f.write_str("rows and columns are exchanged"),
            Self::Flip { x: true, y: true, .. } => f.write_str("one image is turned by 180 degrees"),
            Self::Flip { x: true, .. } => f.write_str("left and right are exchanged"),
            Self::Flip { .. } => f.write_str("top and bottom are exchanged"),
            Self::ChannelOrder { order, channels } => {
                let names = if channels == 2 { "YA" } else { &"RGBA"[..channels.min(4)] };
                let reordered: String = order.iter().filter_map(|&channel| names.chars().nth(channel)).collect();
                write!(f, "the first image's {names} is {reordered} in the second")
            }
        }
    }
}

/// Tries the hypotheses, from those that claim the most to those that claim the least.
pub(super) fn diagnose(pair: &Pair, chunks: &[ErrorSums], metrics: &Metrics) -> Option<Cause> {
    let hypotheses = [
        geometry::flip,
        color::channel_order,
        geometry::rim,
        color::rounding,
        geometry::shift,
        color::alpha_fringe,
        color::transfer_curve,
        geometry::corners,
        color::linear_light,
    ];
    let evidence = Evidence::gather(pair, chunks, metrics)?;
    if metrics.not_finite > 0 {
        // Arithmetic on such samples proves nothing, but where they lie does.
        return geometry::rim(&evidence).or_else(|| geometry::corners(&evidence));
    }
    hypotheses.iter().find_map(|hypothesis| hypothesis(&evidence))
}
