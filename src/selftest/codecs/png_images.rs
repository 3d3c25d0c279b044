//! The images that the PNG encoder is checked on.

use super::ImageCase;
use crate::error::Result;
use crate::format::{Compression, EncodeOptions, Format};
use crate::image::random::Random;
use crate::image::{Depth, Layout, Palette, Raster};
use rayon::prelude::*;

#[derive(Clone, Copy, Debug)]
enum Scenery {
    Noise,
    /// A grainy slope with black corners.
    Photograph,
    /// So many rare values that a code's length must be limited.
    Spikes,
    Flat,
    /// Runs of equal bytes, each one longer than the last.
    Runs {
        shortest: usize,
    },
    /// Noise with a few rows of tiles at its centre, which the trial of zlib must find.
    Inset,
    /// A photograph with a band of tiles, so that only some strips are the host's.
    Poster,
}

#[derive(Clone, Copy, Debug)]
struct EncodingCase {
    layout: Layout,
    scenery: Scenery,
    compression: Compression,
    indexed: bool,
}

impl EncodingCase {
    fn raster(&self) -> Result<Raster> {
        let (mut raster, mut random) = (Raster::zeroed(self.layout)?, Random(self.layout.bytes()));
        let (row_bytes, height) = (self.layout.row_bytes(), self.layout.height as usize);
        let (mut runs, mut run_end) = (0, 0);
        for (index, byte) in raster.bytes_mut().iter_mut().enumerate() {
            let (x, y) = (index % row_bytes, index / row_bytes);
            *byte = match self.scenery {
                Scenery::Inset if y.abs_diff(height / 2) < 4 && x.abs_diff(row_bytes / 2) < 1600 => (x % 37 * y) as u8,
                Scenery::Noise | Scenery::Inset => random.next() as u8,
                Scenery::Poster if y > height * 2 / 3 => (x % 37 * (y % 5 + 11)) as u8,
                Scenery::Photograph | Scenery::Poster if x < row_bytes * y.abs_diff(height / 2) / height => 0,
                Scenery::Photograph | Scenery::Poster => ((x + y) / 32 + random.below(9)) as u8,
                Scenery::Spikes => (random.next().trailing_zeros() * 9) as u8,
                Scenery::Flat => 77,
                Scenery::Runs { shortest } => {
                    if index == run_end {
                        (run_end, runs) = (index + shortest + runs, runs + 1);
                    }
                    (runs * runs) as u8
                }
            };
        }
        Ok(raster)
    }

    fn image(&self) -> Result<ImageCase> {
        let options = EncodeOptions { compression: self.compression, ..EncodeOptions::default() };
        let mut case = ImageCase::new(self.raster()?, Format::Png, options);
        let palette = || Palette { colors: (0..=255).map(|index| [index, 9, !index, 255]).collect(), has_alpha: false };
        case.outline.palette = self.indexed.then(palette);
        let is_grainy = matches!(self.scenery, Scenery::Noise | Scenery::Photograph);
        let is_for_gpu = self.compression == Compression::Fast || is_grainy && self.layout.bytes() > 48 << 10;
        Ok(ImageCase { name: format!("{self:?}"), is_for_gpu, ..case })
    }
}

fn cases() -> Vec<EncodingCase> {
    use Scenery::{Flat, Inset, Noise, Photograph, Poster, Runs, Spikes};
    let (grey, mut images) = (|width, height| Layout::new(width, height, 1, Depth::U8), Vec::new());
    for (depth, channels) in
        [Depth::U8, Depth::U16].into_iter().flat_map(|depth| (1..=4).map(move |count| (depth, count)))
    {
        let sizes =
            [(1, 1, Noise), (2, 3, Flat), (1, 300, Spikes), (33, 9, Noise), (67, 50, Flat), (131, 97, Photograph)];
        images.extend(sizes.map(|(width, height, scenery)| (Layout::new(width, height, channels, depth), scenery)));
    }
    // Round the ends of a group, of a thread block's step, and of the data that is counted in full.
    for width in [14, 15, 16, 31, 47, 8190, 8191, 8192] {
        images.extend([(grey(width, 1), Flat), (grey(width, 1), Noise)]);
    }
    images.extend([(grey(255, 256), Spikes), (grey(256, 256), Spikes), (grey(64_000, 2), Flat)]);
    images.extend([1, 240, 420, 540, 760, 8000].map(|shortest| (grey(64_000, 1), Runs { shortest })));
    images.extend([(grey(3000, 30), Runs { shortest: 9 }), (grey(1, 9000), Noise)]);
    images.extend([(grey(12_000, 30), Inset), (Layout::new(2500, 25, 3, Depth::U16), Inset)]);
    images.extend([
        (Layout::new(224, 224, 3, Depth::U8), Photograph),
        (Layout::new(701, 430, 3, Depth::U8), Poster),
        (Layout::new(301, 290, 3, Depth::U16), Poster),
        (Layout::new(50_000, 2, 4, Depth::U16), Noise),
    ]);
    let case = |(layout, scenery), compression| EncodingCase { layout, scenery, compression, indexed: false };
    let mut cases = vec![EncodingCase { indexed: true, ..case((grey(90, 70), Spikes), Compression::Fast) }];
    cases.extend(
        images.into_iter().flat_map(|image| [Compression::Fast, Compression::Default].map(|level| case(image, level))),
    );
    cases
}

pub(super) fn images(every: usize) -> Result<Vec<ImageCase>> {
    cases().par_iter().step_by(every).map(EncodingCase::image).collect()
}
