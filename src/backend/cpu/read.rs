//! Reads runs of the extended source, as stored samples or as working values.

use super::{CpuJob, dispatch};
use crate::image::{Sample, with_channels, with_constant, with_depth};
use crate::sampling::{Edge, Rect, Side, len, transfer};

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
        if self.frame.edge == Edge::Extrapolate && !self.holds(area) {
            with_depth!(format.layout.depth, T => with_channels!(format.layout.channels, C => dispatch!(self.level, {
                self.extrapolate::<T, C>(area, working.as_chunks_mut().0);
            })));
        } else {
            with_depth!(format.layout.depth, T => dispatch!(self.level, {
                for (y, row) in area[1].clone().zip(working.chunks_exact_mut(row_len)) {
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

    /// As [`Edge::extrapolate`] does, with each column's and each row's terms worked out once.
    #[inline(always)]
    fn extrapolate<T: Sample, const C: usize>(&self, [columns, rows]: &Rect, working: &mut [[f32; C]]) {
        let [width, height] = self.frame.input.layout.size();
        let across = Vec::from_iter(columns.clone().map(|x| Edge::reflection(x, width)));
        for (y, output) in rows.clone().zip(working.chunks_exact_mut(len(columns))) {
            output.fill([0.0; C]);
            for (row, weight) in Edge::reflection(y, height) {
                let row = self.row::<T>(row).as_chunks::<C>().0;
                for ((x, terms), pixel) in columns.clone().zip(&across).zip(output.iter_mut()) {
                    if (0..width).contains(&x) && (0..height).contains(&y) {
                        *pixel = row[x as usize].map(T::into);
                        continue;
                    }
                    let mut along = [0.0; C];
                    for (column, weight) in terms.clone() {
                        (0..C).for_each(|c| along[c] = weight.mul_add(row[column as usize][c].into(), along[c]));
                    }
                    (0..C).for_each(|c| pixel[c] = weight.mul_add(along[c], pixel[c]));
                }
            }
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
            |levels| format.linearize_all(levels),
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

/// Changes every sample but alpha's. Alpha is changed too and then put back, since masked stores are slow on AMD.
#[inline(always)]
pub(super) fn map_colors(format: &Side, values: &mut [f32], change: impl Fn(&mut [f32])) {
    let (channels, mut kept) = (format.layout.channels, [0.0; transfer::BLOCK]);
    for block in values.chunks_mut(transfer::BLOCK) {
        let alphas = if format.has_alpha() { block.len() } else { 0 };
        kept[..alphas].copy_from_slice(&block[..alphas]);
        change(block);
        (channels - 1..alphas).step_by(channels).for_each(|alpha| block[alpha] = kept[alpha]);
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
