//! From rows of coefficients to rows of pixels: the transform, upsampling and colour conversion.

use super::{BlockRow, PairedBlock, portable, slot};
use crate::backend::cpu::{Level, dispatch};
use crate::format::jpeg::frame::{JpegColour, JpegHeader};
use crate::format::jpeg::reduce::ComponentScale;
use crate::format::jpeg::tables::Quantiser;

/// Rows are padded to a multiple of this, so that no loop has a slow tail.
const PADDING: usize = 64;

pub(super) struct PixelMaker {
    level: Level,
    colour: JpegColour,
    row: BlockRow,
    planes: Vec<SampleRing>,
    row_bytes: usize,
    height: usize,
    mcu_height: usize,
    mcu_rows_taken: usize,
    rows_given: usize,
}

/// A component's samples in the last two rows of MCUs.
struct SampleRing {
    scale: ComponentScale,
    steps: PairedBlock,
    /// Of blocks, in a row of MCUs.
    lines: usize,
    stride: usize,
    samples: Vec<u8>,
    /// A row filtered vertically, times four, with its ends repeated.
    sums: Vec<u16>,
    upsampled: Vec<u8>,
}

impl PixelMaker {
    pub fn new(
        level: Level,
        header: &JpegHeader,
        quantisers: &[Quantiser; 4],
        reduction: usize,
        row: BlockRow,
    ) -> Self {
        let frame = &header.frame;
        let plane = |index: usize| {
            let (scale, lines) = (frame.scale(index, reduction), frame.components[index].sampling[1]);
            let mut steps = [0; 64];
            quantisers[index].iter().enumerate().for_each(|(place, &step)| steps[slot(place)] = step as i16);
            let stride = (row.across[index] * scale.side).next_multiple_of(PADDING);
            let samples = vec![0; 2 * lines * scale.side * stride];
            let (sums, upsampled) = (vec![0; stride + 2], vec![0; stride * scale.factors[0]]);
            SampleRing { scale, steps, lines, stride, samples, sums, upsampled }
        };
        let [width, height] = frame.reduced_size(reduction);
        Self {
            level,
            colour: header.colour,
            row,
            planes: (0..frame.components.len()).map(plane).collect(),
            row_bytes: width * header.channels(),
            height,
            mcu_height: frame.max_sampling()[1] * 8 / reduction,
            mcu_rows_taken: 0,
            rows_given: 0,
        }
    }

    pub fn image_bytes(&self) -> usize {
        self.row_bytes * self.height
    }

    pub fn mcu_rows_taken(&self) -> usize {
        self.mcu_rows_taken
    }

    /// Takes the next row of MCUs, once all earlier rows that could be given have been. Then gives what it can.
    pub fn take(&mut self, blocks: &[PairedBlock], rows: &mut &mut [u8]) {
        for (index, plane) in self.planes.iter_mut().enumerate() {
            let lines = plane.samples.chunks_exact_mut(plane.scale.side * plane.stride);
            for (line, samples) in lines.skip(self.mcu_rows_taken % 2 * plane.lines).take(plane.lines).enumerate() {
                inverse(self.level, plane.scale.side, &blocks[self.row.line(index, line)], &plane.steps, samples);
            }
        }
        self.mcu_rows_taken += 1;
        self.give(rows);
    }

    /// Fills the rows that it can, and takes them off `rows`.
    pub fn give(&mut self, rows: &mut &mut [u8]) {
        let covered = self.mcu_rows_taken * self.mcu_height;
        let reads_row_below = self.planes.iter().any(|plane| plane.scale.triangle && plane.scale.factors[1] == 2);
        let ready = if covered >= self.height { self.height } else { covered.saturating_sub(reads_row_below.into()) };
        while self.rows_given < ready
            && let Some(row) = rows.split_off_mut(..self.row_bytes)
        {
            dispatch!(self.level, self.make_row(row));
            self.rows_given += 1;
        }
    }

    #[inline(always)]
    fn make_row(&mut self, out: &mut [u8]) {
        let y = self.rows_given;
        #[cfg(target_arch = "x86_64")]
        if let (Some(_), JpegColour::YCbCr, [luma, blue, red]) = (self.level.avx2(), self.colour, &mut self.planes[..])
        {
            use super::avx::{ChromaRows, rgb};
            let are_alike = red.is_filtered_across() && blue.scale.factors == red.scale.factors;
            let chroma = if blue.is_filtered_across() && are_alike {
                let biases = blue.biases();
                ChromaRows::Halved([blue.sums(y), red.sums(y)], biases)
            } else {
                ChromaRows::Full([blue.row(y), red.row(y)])
            };
            return rgb(self.level, luma.row(y), chroma, out);
        }
        let (mut rows, count) = ([&[][..]; 4], self.planes.len());
        for (row, plane) in rows.iter_mut().zip(&mut self.planes) {
            *row = plane.row(y);
        }
        portable::convert(self.colour, &rows[..count], out);
    }
}

fn inverse(level: Level, side: usize, blocks: &[PairedBlock], steps: &PairedBlock, samples: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if side > 1 && super::avx::try_inverse(level, side, blocks, steps, samples) {
        return;
    }
    dispatch!(level, portable::inverse(side, blocks, steps, samples));
}

impl SampleRing {
    #[inline(always)]
    fn is_filtered_across(&self) -> bool {
        self.scale.triangle && self.scale.factors[0] == 2
    }

    /// What even and odd pixels add to their sixteenths.
    #[inline(always)]
    fn biases(&self) -> [u16; 2] {
        if self.scale.factors[1] == 2 { [8, 7] } else { [4, 8] }
    }

    /// Where the nearest row of samples starts, and the next nearest if it counts.
    #[inline(always)]
    fn nearest(&self, y: usize) -> [usize; 2] {
        let ComponentScale { samples: [_, height], factors: [_, factor], triangle, side } = self.scale;
        let near = y / factor;
        let far = if triangle && factor == 2 { (near + 2 * (y % 2)).clamp(1, height) - 1 } else { near };
        [near, far].map(|row| row % (2 * self.lines * side) * self.stride)
    }

    #[inline(always)]
    fn sums(&mut self, y: usize) -> &[u16] {
        let [near, far] = self.nearest(y).map(|start| &self.samples[start..][..self.stride]);
        for ((sum, &near), &far) in self.sums[1..].iter_mut().zip(near).zip(far) {
            *sum = 3 * u16::from(near) + u16::from(far);
        }
        let width = self.scale.samples[0];
        (self.sums[0], self.sums[width + 1]) = (self.sums[1], self.sums[width]);
        &self.sums
    }

    /// Row `y` at the image's size, padded.
    #[inline(always)]
    fn row(&mut self, y: usize) -> &[u8] {
        if self.scale.triangle {
            self.sums(y);
            let ([even, odd], sums) = (self.biases(), &self.sums[1..]);
            if self.is_filtered_across() {
                let neighbours = self.sums.iter().zip(&sums[1..]);
                for ((pair, sum), (left, right)) in
                    self.upsampled.as_chunks_mut().0.iter_mut().zip(sums).zip(neighbours)
                {
                    *pair = ((3 * sum + left + even) >> 4 | (3 * sum + right + odd) >> 4 << 8).to_le_bytes();
                }
            } else {
                let bias = 1 + y as u16 % 2;
                self.upsampled.iter_mut().zip(sums).for_each(|(level, sum)| *level = ((sum + bias) >> 2) as u8);
            }
            return &self.upsampled;
        }
        let samples = &self.samples[self.nearest(y)[0]..][..self.stride];
        match self.scale.factors[0] {
            1 => return samples,
            2 => repeat::<2>(samples, &mut self.upsampled),
            3 => repeat::<3>(samples, &mut self.upsampled),
            _ => repeat::<4>(samples, &mut self.upsampled),
        }
        &self.upsampled
    }
}

#[inline(always)]
fn repeat<const TIMES: usize>(samples: &[u8], out: &mut [u8]) {
    out.as_chunks_mut().0.iter_mut().zip(samples).for_each(|(copies, &sample)| *copies = [sample; TIMES]);
}
