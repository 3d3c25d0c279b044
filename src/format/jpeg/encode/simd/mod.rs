//! From rows of pixels to quantised blocks, a row of MCUs at a time.

#[cfg(target_arch = "x86_64")]
mod avx;
mod portable;

use super::QuantisedBlock;
use crate::backend::cpu::{Level, dispatch};
use crate::format::jpeg::frame::JpegFrame;
use crate::format::jpeg::head::JpegHead;
use crate::format::jpeg::tables::Quantiser;

/// Rows are padded to a multiple of this: four blocks of chroma, which the transform may take together.
const PADDING: usize = 64;

/// Division by eight times each step, as two multiplications that keep their high halves. It is exact below 2^15.
struct Reciprocals {
    halves: [u16; 64],
    factors: [u16; 64],
    /// Powers of two.
    scales: [u16; 64],
}

impl Reciprocals {
    fn new(steps: Quantiser) -> Self {
        let shift = |step: u16| (8 * step - 1).ilog2();
        Self {
            halves: steps.map(|step| 4 * step),
            factors: steps.map(|step| (1_u32 << (16 + shift(step))).div_ceil(8 * u32::from(step)) as u16),
            scales: steps.map(|step| 1 << (16 - shift(step))),
        }
    }
}

pub(super) struct BlockMaker {
    level: Level,
    frame: JpegFrame,
    reciprocals: [Reciprocals; 2],
}

impl BlockMaker {
    pub fn new(level: Level, head: &JpegHead) -> Self {
        Self { level, frame: head.frame.clone(), reciprocals: head.quantisers.map(Reciprocals::new) }
    }

    /// `rows` are whole rows of MCUs, or end the image. `take` gets each one's blocks in the order that they are coded.
    pub fn for_each_mcu_row(&self, rows: &[u8], mut take: impl FnMut(&[QuantisedBlock])) {
        let (frame, [wide, tall]) = (&self.frame, self.frame.max_sampling());
        let (row_bytes, stride) = (frame.size[0] * frame.components.len(), frame.size[0].next_multiple_of(PADDING));
        let (mcu_len, mcus) = (frame.mcu_blocks().count(), frame.mcus()[0]);
        // Samples less 128.
        let mut luma = vec![0; 8 * tall * stride];
        let mut chroma = vec![vec![0; 8 * stride / wide]; frame.components.len() - 1];
        let mut full_chroma = vec![0; 4 * stride];
        let mut blocks = vec![QuantisedBlock::flat(0); stride / 8 / wide * mcu_len];
        for rows in rows.chunks(8 * tall * row_bytes) {
            let height = rows.len() / row_bytes;
            dispatch!(self.level, self.fill_samples(rows, stride, &mut luma, &mut chroma, &mut full_chroma));
            for (line, samples) in luma.chunks_exact(8 * stride).enumerate() {
                let steps = if wide == 2 { [1, mcu_len] } else { [mcu_len, 2 * mcu_len] };
                self.forward(samples, &self.reciprocals[0], &mut blocks[line * wide..], steps);
            }
            for (index, samples) in chroma.iter().enumerate() {
                self.forward(samples, &self.reciprocals[1], &mut blocks[wide * tall + index..], [mcu_len, 2 * mcu_len]);
            }
            let used_across = frame.blocks(0)[0];
            for mcu in if height < 8 * tall { 0..mcus } else { mcus - 1..mcus } {
                let luma = &mut blocks[mcu * mcu_len..][..wide * tall];
                for index in 1..luma.len() {
                    if mcu * wide + index % wide >= used_across || index / wide * 8 >= height {
                        luma[index] = QuantisedBlock::flat(luma[index - 1].coefficients[0]);
                    }
                }
            }
            take(&blocks[..mcus * mcu_len]);
        }
    }

    /// `full_chroma` has room for two rows of Cb, and then two of Cr.
    #[inline(always)]
    fn fill_samples(
        &self,
        rows: &[u8],
        stride: usize,
        luma: &mut [i16],
        chroma: &mut [Vec<i16>],
        full_chroma: &mut [i16],
    ) {
        let (width, [wide, tall]) = (self.frame.size[0], self.frame.max_sampling());
        let rows = rows.chunks_exact(width * self.frame.components.len());
        let height = rows.len();
        for (y, (pixels, luma)) in rows.zip(luma.chunks_exact_mut(stride)).enumerate() {
            let [blue, red] = chroma else {
                luma.iter_mut().zip(pixels).for_each(|(sample, &level)| *sample = i16::from(level) - 128);
                let last = luma[width - 1];
                luma[width..].fill(last);
                continue;
            };
            if wide == 1 {
                self.convert(pixels, [luma, &mut blue[y * stride..][..stride], &mut red[y * stride..][..stride]]);
                continue;
            }
            let ((full_blue, full_red), last) = (full_chroma.split_at_mut(2 * stride), y % tall * stride);
            self.convert(pixels, [luma, &mut full_blue[last..][..stride], &mut full_red[last..][..stride]]);
            if (y + 1).is_multiple_of(tall) || y + 1 == height {
                // A lone row counts twice, and so its bias does.
                let biases = if tall == 2 { [1, 2] } else { [0, 2] };
                for (full, halved) in [(full_blue, blue), (full_red, red)] {
                    halve([full, &full[last..]], biases, &mut halved[y / tall * stride / 2..][..stride / 2]);
                }
            }
        }
        repeat_last(luma, height * stride, stride);
        chroma.iter_mut().for_each(|rows| repeat_last(rows, height.div_ceil(tall) * stride / wide, stride / wide));
    }

    /// Fills padded rows of Y, Cb and Cr.
    #[inline(always)]
    fn convert(&self, pixels: &[u8], mut rows: [&mut [i16]; 3]) {
        #[cfg(target_arch = "x86_64")]
        let done = avx::convert(self.level, pixels, &mut rows);
        #[cfg(not(target_arch = "x86_64"))]
        let done = 0;
        portable::convert(&pixels[3 * done..], rows.each_mut().map(|row| &mut row[done..]));
        for row in rows {
            let (used, padding) = row.split_at_mut(pixels.len() / 3);
            padding.fill(used[used.len() - 1]);
        }
    }

    /// Transforms eight rows. Of each pair of blocks, the second goes `steps[0]` after the first, and the next pair
    /// `steps[1]` after it.
    fn forward(&self, samples: &[i16], reciprocals: &Reciprocals, blocks: &mut [QuantisedBlock], steps: [usize; 2]) {
        #[cfg(target_arch = "x86_64")]
        if avx::try_forward(self.level, samples, reciprocals, blocks, steps) {
            return;
        }
        let stride = samples.len() / 8;
        for x in 0..stride / 8 {
            blocks[x % 2 * steps[0] + x / 2 * steps[1]] = portable::forward(&samples[8 * x..], stride, reciprocals);
        }
    }
}

/// Fills what follows the first `used` samples with copies of the last `len` of them.
#[inline(always)]
fn repeat_last(samples: &mut [i16], used: usize, len: usize) {
    (used..samples.len()).step_by(len).for_each(|start| samples.copy_within(used - len..used, start));
}

#[inline(always)]
fn halve([upper, lower]: [&[i16]; 2], biases: [i16; 2], out: &mut [i16]) {
    let inputs = upper.as_chunks::<32>().0.iter().zip(lower.as_chunks::<32>().0);
    for (out, (upper, lower)) in out.as_chunks_mut::<16>().0.iter_mut().zip(inputs) {
        let sums: [i16; 32] = std::array::from_fn(|x| upper[x] + lower[x]);
        *out = std::array::from_fn(|x| (sums[2 * x] + sums[2 * x + 1] + biases[x % 2]) >> 2);
    }
}
