//! A cause's name, its description, and what to look at.

use super::Cause;
use std::fmt;

impl Cause {
    /// The name that `--json` gives it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Shift { .. } => "shift",
            Self::Edges { .. } => "edges",
            Self::Rounding { .. } | Self::HalfFloat => "rounding",
            Self::Gamma { .. } => "gamma",
            Self::Alpha => "alpha",
            Self::Flip { .. } => "flip",
            Self::ChannelOrder { .. } => "channel-order",
            Self::Range { .. } => "range",
            Self::Blank { .. } => "blank",
            Self::Pitch { .. } => "pitch",
            Self::Rotation { .. } => "rotation",
            Self::Zoom { .. } => "zoom",
            Self::Filter { .. } => "filter",
            Self::Planes { .. } | Self::PixelSize { .. } => "layout",
        }
    }

    /// Where such a fault usually lies in a program.
    pub fn look_at(&self) -> &'static str {
        match self {
            Self::Shift { .. } => "pixel centres at +0.5, and the centre of rotation",
            Self::Edges { .. } => "the address mode, and the bounds of the last block",
            Self::Rounding { truncated: true } => "casts to integers, which truncate",
            Self::Rounding { .. } => "the order of sums, fused multiply-adds and the texture unit's 8-bit weights",
            Self::HalfFloat => "where values are stored or summed in 16 bits",
            Self::Gamma { .. } => "sRGB textures, and --linear-light",
            Self::Alpha => "premultiplication, and --alpha",
            Self::Flip { transposed: true, .. } => "x for y in the index, and arrays stored by columns",
            Self::Flip { .. } => "rows stored from the bottom up, and the direction of each axis",
            Self::ChannelOrder { .. } => "BGR against RGB, and the place of alpha",
            Self::Range { .. } => "the texture's read mode, and each division by full scale or by the weights' sum",
            Self::Blank { everywhere: true, channel: None, .. } => {
                "the launch's error code, the copy back, and casts of 0..1 to integers"
            }
            Self::Blank { channel: Some(_), .. } => "the loop over channels, and the type that is stored",
            Self::Blank { .. } => "the grid's size, the bounds check, and the bytes copied back",
            Self::Pitch { .. } => "the pitch in the kernel and in cudaMemcpy2D, and bytes against elements",
            Self::Rotation { .. } => "the angle's sign, and degrees against radians",
            Self::Zoom { .. } => "the ratio of the sizes, size against size - 1, and normalised coordinates",
            Self::Filter { .. } => "the texture's filter mode, coordinates cast to integers, and antialiasing",
            Self::Planes { .. } => "the index: channel, row, column against row, column, channel",
            Self::PixelSize { .. } => "the pixel's type, such as uchar4 against uchar3",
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
            Self::HalfFloat => f.write_str("the errors are those of half floats, up to about 1/1000 of each value"),
            Self::Range { gain } => {
                let factor = gain.max(1.0 / gain);
                write!(
                    f,
                    "the {} image is the {} times {}",
                    ordinal(gain > 1.0),
                    ordinal(gain < 1.0),
                    short(factor, 4)
                )?;
                f.write_str(match factor.round() {
                    255.0 => ", as with 0..255 against 0..1",
                    257.0 => ", as with 8-bit values in 16 bits",
                    65535.0 => ", as with 0..65535 against 0..1",
                    _ => "",
                })
            }
            Self::Blank { second, value, channel, everywhere, from } => {
                channel.iter().try_for_each(|channel| write!(f, "channel {channel} of "))?;
                write!(f, "the {} image is {} ", ordinal(second), value.unwrap_or(f64::NAN) as f32)?;
                if everywhere {
                    f.write_str("everywhere")
                } else {
                    write!(f, "wherever they differ, from x {}, y {}", from.x, from.y)
                }
            }
            Self::Pitch { second, stride, row, sample_bytes } => {
                let (memory, rows) = (ordinal(second), ordinal(!second));
                write!(f, "the {rows} image's rows start {stride} samples apart in the {memory}, not {row}")?;
                if sample_bytes > 1 {
                    write!(f, ": {} bytes of {}-bit samples", stride * sample_bytes, 8 * sample_bytes)
                } else {
                    Ok(())
                }
            }
            Self::Rotation { degrees } => {
                let (angle, way) = (degrees.abs(), if degrees > 0.0 { "counter-clockwise" } else { "clockwise" });
                let (angle, radians) = (short(angle, 2), short(angle.to_radians(), 4));
                write!(f, "the second image is the first turned {way} by {angle} degrees, or {radians} rad")
            }
            Self::Zoom { x, y } => {
                write!(f, "the second image is the first scaled by {} across and {} down", short(x, 4), short(y, 4))
            }
            Self::Filter { second } => {
                write!(
                    f,
                    "the {} image is jagged where the other is smooth, as with nearest against linear",
                    ordinal(second)
                )
            }
            Self::Planes { second } => {
                write!(f, "the {} image holds the other's channels as planes, not interleaved", ordinal(second))
            }
            Self::PixelSize { second, samples } => {
                write!(
                    f,
                    "the {} image's pixels start {samples} samples apart in the {}",
                    ordinal(!second),
                    ordinal(second)
                )
            }
        }
    }
}

fn ordinal(is_second: bool) -> &'static str {
    if is_second { "second" } else { "first" }
}

/// Rounded to `decimals`, so that it prints without trailing zeros.
pub(super) fn short(value: f64, decimals: u32) -> f64 {
    let scale = f64::from(10u32.pow(decimals));
    (value * scale).round() / scale
}
