//! The files and images that the JPEG codec is checked on.

use super::jpeg_specimen::{BlockContent, CodeShape, Specimen};
use super::{FileCase, ImageCase};
use crate::format::{EncodeOptions, Format, Subsampling};
use crate::image::random::Random;
use crate::image::{Depth, Layout, Raster, Samples};

const SAMPLINGS: [Option<[usize; 2]>; 5] = [None, Some([1, 1]), Some([2, 1]), Some([2, 2]), Some([1, 2])];
/// Round the sides of blocks, MCUs and tiles, and those at which upsampling changes its filter.
const SIDES: [usize; 16] = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 33, 47, 70, 131];
const REDUCTIONS: [usize; 4] = [1, 2, 4, 8];
const SHAPES: [CodeShape; 3] = [CodeShape::Standard, CodeShape::Shuffled, CodeShape::Terse];

impl FileCase {
    fn of(specimen: Specimen, reduction: usize, is_for_gpu: bool) -> Self {
        Self { name: format!("{specimen:?} at 1/{reduction}"), file: specimen.file(), reduction, is_for_gpu }
    }

    /// A sound file of a few kilobytes.
    pub fn small_jpeg(seed: u64) -> Self {
        let mut random = Random(seed);
        Self::of(small_specimen(&mut random), random.pick(&REDUCTIONS), true)
    }

    /// A sound file that spreads over several thread blocks.
    pub fn large_jpeg(seed: u64) -> Self {
        use BlockContent::{Busy, Calm, Flat, Patchy, Periodic};
        let index = seed as usize;
        let (content, size) = [
            (Calm, [700, 500]),
            (Busy, [600, 330]),
            (Periodic, [500, 300]),
            (Flat, [1600, 1100]),
            (Patchy, [1500, 900]),
        ][index % 5];
        let (sampling, codes) = (SAMPLINGS[(index + index / 5) % 5], SHAPES[index % 3]);
        let restart_interval = [0, 0, 3, 0, 700, 0][index / 5 % 6];
        let specimen = Specimen { size, sampling, restart_interval, content, codes, largest_step: 8, seed };
        Self::of(specimen, REDUCTIONS[index % 4], true)
    }

    /// The file with a fault or three, mostly in its coded data. Now and then that leaves it sound.
    pub fn mutated_jpeg(&self, seed: u64) -> Self {
        let (mut random, mut file) = (Random(seed), self.file.clone());
        let scan = file.windows(2).rposition(|pair| pair == [0xff, 0xda]).unwrap_or(0);
        for _ in 0..random.pick(&[1, 1, 1, 2, 3]) {
            let first = random.pick(&[0, scan, scan, scan, file.len().saturating_sub(6)]).min(file.len() - 1);
            let at = first + random.below(file.len() - first);
            let (end, byte) = (file.len().min(at + random.pick(&[1, 1, 2, 9, 200])), random.next() as u8);
            let replacement = match random.below(9) {
                0..3 => [&[file[at] ^ (1 << (byte % 8))], &file[at + 1..end]].concat(),
                3 => vec![random.pick(&[0, 0xfe, byte]); end - at],
                4 => file[at..=at].to_vec(),
                5 => file[at..end].repeat(2),
                6 => [0xff, 0].repeat(end - at),
                7 => [&[0xff, random.pick(&[0xd0 + byte % 8, 0xd9, 0xff, byte])], &file[at..end]].concat(),
                _ => vec![file[at].wrapping_add(random.pick(&[1, 255]))],
            };
            file.splice(at..end, replacement);
        }
        Self { name: format!("mutation {seed} of {}", self.name), file, reduction: self.reduction, is_for_gpu: false }
    }
}

fn small_specimen(random: &mut Random) -> Specimen {
    Specimen {
        size: [random.pick(&SIDES), random.pick(&SIDES)],
        sampling: random.pick(&SAMPLINGS),
        restart_interval: random.pick(&[0, 0, 0, 1, 2, 5, 1000]),
        content: random.pick(&[BlockContent::Calm, BlockContent::Busy, BlockContent::Busy, BlockContent::Flat]),
        codes: random.pick(&SHAPES),
        largest_step: random.pick(&[1, 4, 8]),
        seed: random.next(),
    }
}

/// Sound and damaged files, small and large, side by side.
pub(super) fn files(every: usize) -> Vec<FileCase> {
    let mut cases = Vec::new();
    for seed in (0..450).step_by(every) {
        let case = if seed % 15 == 0 { FileCase::large_jpeg(seed / 15) } else { FileCase::small_jpeg(seed) };
        cases.extend((seed % 4 < 2).then(|| case.mutated_jpeg(seed)));
        cases.push(case);
    }
    // Values that no image has.
    for seed in (0..21).step_by(every) {
        let mut random = Random(seed);
        let specimen = Specimen { largest_step: [20, 255, 65535][seed as usize % 3], ..small_specimen(&mut random) };
        cases.push(FileCase::of(specimen, random.pick(&REDUCTIONS), false));
    }
    cases
}

/// Images to encode.
pub(super) fn images(every: usize) -> Vec<ImageCase> {
    let image = |index: usize| {
        let mut random = Random(index as u64);
        let side = |random: &mut Random| if index % 20 == 1 { 200 + random.below(200) } else { random.pick(&SIDES) };
        let layout =
            Layout::new(side(&mut random) as u32, side(&mut random) as u32, random.pick(&[1, 3, 3]), Depth::U8);
        let subsampling = Some(random.pick(&[Subsampling::S444, Subsampling::S422, Subsampling::S420]));
        let quality = [1 + random.below(100) as u8, 100][usize::from(index.is_multiple_of(6))];
        let (kind, flat) = (random.below(5), random.next() as u8);
        let level = |at: usize| {
            let (x, y) = (at % layout.row_len() / layout.channels, at / layout.row_len());
            match kind {
                0 => flat,
                // The largest DC differences, and the highest frequency alone.
                1 => [0, 255][if y % 16 < 8 { x / 8 } else { x + y } % 2],
                2 => random.next() as u8,
                _ => (x * (1 + at % layout.channels) + 2 * y + random.below(9)) as u8,
            }
        };
        let samples = Samples::U8((0..layout.bytes() as usize).map(level).collect());
        let raster = Raster::new(layout, samples).expect("the samples follow the layout");
        ImageCase::new(raster, Format::Jpeg, EncodeOptions { quality, subsampling, ..EncodeOptions::default() })
    };
    (0..280).step_by(every).map(image).collect()
}
