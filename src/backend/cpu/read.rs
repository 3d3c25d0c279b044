//! Reads runs of the extended source, as stored samples or as working values.

use super::{CpuJob, dispatch};
use crate::image::{Sample, levels, with_constant, with_depth};
use crate::sampling::{Edge, Rect, Side, len};

impl CpuJob<'_> {
    /// Where row `y` starts in the source's bytes. For a row that is not held, somewhere outside them.
    #[inline(always)]
    pub fn row_start(&self, y: i64) -> usize {
        ((y - i64::from(self.source.top)) as usize).wrapping_mul(self.frame.input.layout.row_bytes())
    }

    /// A row inside the source.
    #[inline(always)]
    pub fn row<T: Sample>(&self, y: i64) -> &[T] {
        bytemuck::cast_slice(&self.source.bytes[self.row_start(y)..][..self.frame.input.layout.row_bytes()])
    }

    /// The background, as the source would store it.
    pub fn background<T: Sample>(&self) -> [T; 4] {
        self.frame.background.map(|level| T::round(level, self.frame.input.maxval()))
    }

    /// [`Self::background`] as bytes, of which a pixel is the first few.
    pub fn background_bytes(&self) -> Vec<u8> {
        with_depth!(self.frame.input.layout.depth, T => bytemuck::cast_slice::<T, u8>(&self.background::<T>()).to_vec())
    }

    /// Fills `working` with the working values of row `y`, from column `x` on.
    pub fn read(&self, x: i64, y: i64, working: &mut [f32]) {
        let pixels = (working.len() / self.frame.input.layout.channels) as i64;
        self.read_area(&[x..x + pixels, y..y + 1], working);
    }

    /// Fills `working` with the working values of `area`, row after row.
    pub fn read_area(&self, area: &Rect, working: &mut [f32]) {
        let format = self.frame.input;
        let row_len = len(&area[0]) * format.layout.channels;
        let working = &mut working[..row_len * len(&area[1])];
        let rows = area[1].clone().zip(working.chunks_exact_mut(row_len));
        if self.frame.edge == Edge::Extrapolate && !self.holds(area) {
            rows.for_each(|(y, row)| self.extrapolate(area[0].start, y, row));
        } else {
            with_depth!(format.layout.depth, T => dispatch!(self.level, {
                for (y, row) in rows {
                    self.copy_row::<T, f32>(area[0].start, y, row);
                }
            }));
        }
        if !format.coding.is_plain() {
            dispatch!(self.level, decode(&format, working));
        }
    }

    /// Whether `area` lies wholly inside the source.
    pub fn holds(&self, area: &Rect) -> bool {
        area.iter().zip(self.frame.input.layout.size()).all(|(range, len)| range.start >= 0 && range.end <= len)
    }

    /// Fills `output` with the stored samples of row `y`, from column `x` on.
    #[inline(always)]
    pub fn copy_row<T: Sample, U: Copy + From<T>>(&self, mut x: i64, y: i64, mut output: &mut [U]) {
        let (layout, edge) = (self.frame.input.layout, self.frame.edge);
        let (channels, width) = (layout.channels, i64::from(layout.width));
        let Some(y) = edge.fold(y, layout.height.into()) else {
            return repeat(&self.background::<T>()[..channels], output);
        };
        let row = self.row::<T>(y);
        while !output.is_empty() {
            let (first, step, pixels) = edge.run(x, width);
            let (run, rest) = output.split_at_mut((pixels as usize).saturating_mul(channels).min(output.len()));
            match first.map(|first| first as usize * channels) {
                None => repeat(&self.background::<T>()[..channels], run),
                Some(start) if step == 0 => repeat(&row[start..][..channels], run),
                Some(start) if step > 0 => widen(&row[start..], run),
                Some(start) => reverse(&row[..start + channels], channels, run),
            }
            (x, output) = (x + pixels, rest);
        }
    }

    fn extrapolate(&self, x: i64, y: i64, working: &mut [f32]) {
        let layout = self.frame.input.layout;
        let inside = |x: i64, y: i64| with_depth!(layout.depth, T => levels(&self.row::<T>(y)[x as usize * layout.channels..][..layout.channels]));
        for (x, pixel) in (x..).zip(working.chunks_exact_mut(layout.channels)) {
            let outside = !self.holds(&[x..x + 1, y..y + 1]);
            let value = if outside { Edge::extrapolate([x, y], layout.size(), inside) } else { inside(x, y) };
            pixel.copy_from_slice(&value[..layout.channels]);
        }
    }
}

/// Converts whole blocks, the last overlapping the one before: short rows would spend their time in a scalar tail.
#[inline(always)]
fn widen<T: Sample, U: From<T>>(samples: &[T], output: &mut [U]) {
    const BLOCK: usize = 16;
    let Some(last) = output.len().checked_sub(BLOCK) else {
        return output.iter_mut().zip(samples).for_each(|(value, &sample)| *value = U::from(sample));
    };
    let mut start = 0;
    while start < output.len() {
        let block = start.min(last);
        let from: [T; BLOCK] = samples[block..block + BLOCK].try_into().unwrap_or_default();
        for (value, sample) in output[block..block + BLOCK].iter_mut().zip(from) {
            *value = U::from(sample);
        }
        start += BLOCK;
    }
}

fn repeat<T: Sample, U: Copy + From<T>>(pixel: &[T], output: &mut [U]) {
    with_constant!(pixel.len(), C in [1, 2, 3, 4] => {
        output.as_chunks_mut::<C>().0.fill(std::array::from_fn(|channel| U::from(pixel[channel])));
    });
}

fn reverse<T: Sample, U: From<T>>(samples: &[T], channels: usize, output: &mut [U]) {
    with_constant!(channels, C in [1, 2, 3, 4] => {
        for (pixel, source) in output.as_chunks_mut::<C>().0.iter_mut().zip(samples.as_chunks::<C>().0.iter().rev()) {
            *pixel = source.map(U::from);
        }
    });
}

/// [`Side::decode`] over whole pixels.
#[inline(always)]
fn decode(format: &Side, values: &mut [f32]) {
    if format.coding.linear {
        map_colors(
            format,
            values,
            #[inline(always)]
            |level| format.linearize(level),
        );
    }
    if format.coding.weighted {
        map_colors_with_alpha(
            format,
            values,
            #[inline(always)]
            |color, alpha| color * alpha,
        );
    }
}

/// Changes every sample but alpha's, in a flat loop that vectorises.
#[inline(always)]
pub(super) fn map_colors(format: &Side, values: &mut [f32], change: impl Fn(f32) -> f32) {
    let alpha_mask = if format.has_alpha() { format.layout.channels as u32 - 1 } else { u32::MAX };
    for (index, value) in values.iter_mut().enumerate() {
        let changed = change(*value);
        *value = if index as u32 & alpha_mask == alpha_mask { *value } else { changed };
    }
}

#[inline(always)]
pub(super) fn map_colors_with_alpha(format: &Side, values: &mut [f32], change: impl Fn(f32, f32) -> f32) {
    with_constant!(format.layout.channels, C in [2, 4] => {
        for pixel in values.as_chunks_mut::<C>().0 {
            let alpha = pixel[C - 1];
            for color in &mut pixel[..C - 1] {
                *color = change(*color, alpha);
            }
        }
    });
}
