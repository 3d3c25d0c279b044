//! Texture fetches whose results the model must give.

use super::random::Random;
use crate::backend::cuda::{Gpu, Storage};
use crate::error::Result;
use crate::image::{Depth, Layout, Raster};
use crate::sampling::texture::{AddressMode, FilterMode, Sampler};

const DEPTHS: [Depth; 3] = [Depth::U8, Depth::U16, Depth::F32];

pub(crate) struct FetchCase {
    pub group: String,
    pub name: String,
    raster: Raster,
    storage: Storage,
    sampler: Sampler,
    pub points: Vec<[f32; 2]>,
}

impl FetchCase {
    fn new(random: &mut Random, layout: Layout, storage: Storage, sampler: Sampler, count: usize) -> Self {
        let Layout { width, height, channels, depth, .. } = layout;
        let Sampler { filter, address, normalized } = sampler;
        let units = if normalized { "normalised" } else { "texel" };
        let name =
            format!("{width}x{height}x{channels} {depth:?} {storage:?} {filter:?} {address:?} {units} coordinates");
        let mut coordinate = |len: u32| {
            let texels = match random.below(4) {
                // On the weights' steps, and on the ties between them.
                0 => random.below(512 * (len as usize + 2)) as f32 / 512.0 - 1.0,
                1 => random.below(2 * len as usize + 5) as f32 / 2.0 - 1.0,
                2 => (random.fraction() * 5.0 - 2.0) * len as f32,
                _ => random.fraction() * len as f32,
            };
            if normalized { texels / len as f32 } else { texels }
        };
        let points = (0..count).map(|_| [coordinate(width), coordinate(height)]).collect();
        let group = format!("fetch {storage:?} {depth:?} {filter:?}");
        let raster = if depth == Depth::F32 && random.below(4) == 0 {
            random.extreme_floats(layout)
        } else {
            random.raster(layout, true)
        };
        Self { group, name, raster, storage, sampler, points }
    }

    pub fn modelled(&self) -> Vec<[f32; 4]> {
        let fetch = |&[x, y]: &[f32; 2]| match self.storage {
            Storage::Array1d => self.sampler.fetch_1d(&self.raster, x),
            _ => self.sampler.fetch(&self.raster, x, y),
        };
        self.points.iter().map(fetch).collect()
    }

    pub fn measured(&self, gpu: &Gpu) -> Result<Vec<[f32; 4]>> {
        gpu.fetch(&self.raster, self.storage, self.sampler, &self.points)
    }
}

/// Every texel type, channel count, storage, filter, address mode and kind of coordinate, at two sizes each.
pub(crate) fn cases() -> Vec<FetchCase> {
    const SIZES: [(u32, u32); 7] = [(1, 1), (2, 3), (7, 5), (16, 16), (33, 1), (1000, 3), (9001, 2)];
    let (mut random, mut cases) = (Random(1), Vec::new());
    let addresses = [AddressMode::Wrap, AddressMode::Clamp, AddressMode::Mirror, AddressMode::Border];
    for storage in [Storage::Pitched, Storage::Array, Storage::Array1d] {
        for (depth, channels) in DEPTHS.into_iter().flat_map(|depth| [1, 2, 4].map(|channels| (depth, channels))) {
            for (filter, address) in
                addresses.into_iter().flat_map(|address| [(FilterMode::Point, address), (FilterMode::Linear, address)])
            {
                for normalized in [false, true, false, true] {
                    let (width, height) = random.pick(&SIZES);
                    let layout =
                        Layout::new(width, if storage == Storage::Array1d { 1 } else { height }, channels, depth);
                    cases.push(FetchCase::new(
                        &mut random,
                        layout,
                        storage,
                        Sampler { filter, address, normalized },
                        256,
                    ));
                }
            }
        }
    }
    cases
}

/// The short check that a GPU passes before its texture unit may filter: 768 fetches as the kernels make them.
pub(crate) fn filter_matches_model(gpu: &Gpu) -> Result<bool> {
    let (mut random, sampler) = (Random(2), Sampler::new(FilterMode::Linear, AddressMode::Clamp));
    for (depth, channels) in DEPTHS.into_iter().flat_map(|depth| [(depth, 1), (depth, 4)]) {
        let case = FetchCase::new(&mut random, Layout::new(19, 13, channels, depth), Storage::Pitched, sampler, 128);
        if super::first_difference(case.measured(gpu)?.as_flattened(), case.modelled().as_flattened()).is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}
