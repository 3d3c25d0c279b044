//! The files and images that Netpbm's way through the GPU is checked on.

use super::{FileCase, ImageCase};
use crate::error::Result;
use crate::format::{EncodeOptions, Format};
use crate::image::random::Random;
use crate::image::{Depth, Layout};

pub(super) fn images(every: usize) -> Vec<ImageCase> {
    let image = |seed: usize| {
        let mut random = Random(seed as u64);
        let [width, height] = [(); 2].map(|()| random.pick(&[1, 2, 15, 64, 65, 131]));
        let (depth, maxval) =
            random.pick(&[(Depth::U8, 255), (Depth::U8, 99), (Depth::U16, 65535), (Depth::U16, 4095)]);
        let layout = Layout { maxval, ..Layout::new(width, height, 1 + seed % 4, depth) };
        ImageCase::new(random.raster(layout, false), random.pick(&[Format::Pnm, Format::Pam]), EncodeOptions::default())
    };
    (0..70).step_by(every).map(image).collect()
}

/// The files of those images, some with a last sample that is above their maxval.
pub(super) fn files(every: usize) -> Result<Vec<FileCase>> {
    let file = |(index, image): (usize, ImageCase)| {
        let (mut file, layout) = (image.write(None)?, image.raster.layout());
        let is_spoilt = index % 3 == 0 && !matches!(layout.maxval, 255 | 65535);
        if is_spoilt {
            let (at, above) = (file.len() - layout.depth.bytes(), (layout.maxval + 1).to_be_bytes());
            file[at..].copy_from_slice(&above[2 - layout.depth.bytes()..]);
        }
        Ok(FileCase { name: image.name, file, reduction: 1, is_for_gpu: !is_spoilt })
    };
    images(every).into_iter().enumerate().map(file).collect()
}
