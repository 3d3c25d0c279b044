//! Real fetches from the texture unit, to hold it against the model.

use super::texture::{Array, Texels, Texture};
use super::{CudaKernel, DevicePtr, Gpu, GpuSettings};
use crate::error::Result;
use crate::image::random::Random;
use crate::image::{Depth, Layout, Raster};
use crate::sampling::texture::{AddressMode, FilterMode, Sampler};
use bytemuck::{Pod, Zeroable};

pub(crate) const DEPTHS: [Depth; 3] = [Depth::U8, Depth::U16, Depth::F32];
const FETCH: CudaKernel<Fetches> = CudaKernel::new("fetch", "fetch");

/// Where a texture's texels are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TexelStorage {
    Pitched,
    Array,
    /// The raster's first row, read by `tex1D`.
    Array1d,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Fetches {
    texture: u64,
    points: DevicePtr<[f32; 2]>,
    results: DevicePtr<[f32; 4]>,
    count: i32,
    one_dimensional: i32,
}

pub(crate) struct FetchCase {
    pub group: String,
    pub name: String,
    raster: Raster,
    storage: TexelStorage,
    sampler: Sampler,
    pub points: Vec<[f32; 2]>,
}

impl FetchCase {
    pub fn new(random: &mut Random, layout: Layout, storage: TexelStorage, sampler: Sampler, count: usize) -> Self {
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
            TexelStorage::Array1d => self.sampler.fetch_1d(&self.raster, x),
            _ => self.sampler.fetch(&self.raster, x, y),
        };
        self.points.iter().map(fetch).collect()
    }

    /// What the hardware returns at each point. Channels that the raster lacks are 0.
    pub fn measured(&self, gpu: &Gpu) -> Result<Vec<[f32; 4]>> {
        let (mut lane, context) = (
            gpu.lane_with(GpuSettings { memory: gpu.settings.memory.max(8 << 20), ..gpu.settings })?,
            &gpu.hardware.context,
        );
        // A lane's first surface starts an allocation, as a texture must.
        let surface = lane.upload(&[&self.raster])?[0];
        let (sheet, first_row) = surface.sheet(self.raster.layout().height as usize);
        assert_eq!(first_row, 0);
        let texels = Texels { width: surface.layout.width as usize, ..sheet };
        let one_dimensional = self.storage == TexelStorage::Array1d;
        let array = (self.storage != TexelStorage::Pitched)
            .then(|| lane.wait().and_then(|()| Array::copy_of(context, &texels, one_dimensional)))
            .transpose()?;
        let texture = match &array {
            Some(array) => Texture::of_array(array, self.sampler)?,
            None => Texture::pitched(context, &texels, Some(self.sampler))?,
        };
        let count = self.points.len();
        let fetches = Fetches {
            texture: texture.raw,
            points: lane.table(&self.points)?,
            results: lane.reserve(count)?,
            count: count as i32,
            one_dimensional: one_dimensional.into(),
        };
        lane.launch(FETCH, [count.div_ceil(256), 1], 256, &fetches)?;
        let mut results = lane.read(fetches.results, count)?;
        results.iter_mut().for_each(|result| result[surface.layout.channels..].fill(0.0));
        Ok(results)
    }
}

/// The short check that a GPU passes before its texture unit may filter: 768 fetches as the kernels make them.
pub(super) fn filter_matches_model(gpu: &Gpu) -> Result<bool> {
    let (mut random, sampler) = (Random(2), Sampler::new(FilterMode::Linear, AddressMode::Clamp));
    for (depth, channels) in DEPTHS.into_iter().flat_map(|depth| [(depth, 1), (depth, 4)]) {
        let case =
            FetchCase::new(&mut random, Layout::new(19, 13, channels, depth), TexelStorage::Pitched, sampler, 128);
        if first_difference(case.measured(gpu)?.as_flattened(), case.modelled().as_flattened()).is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// All NaNs count as one value.
pub(crate) fn canonical_bits(value: f32) -> u32 {
    if value.is_nan() { u32::MAX } else { value.to_bits() }
}

pub(crate) fn first_difference(found: &[f32], expected: &[f32]) -> Option<usize> {
    found.iter().zip(expected).position(|(&found, &expected)| canonical_bits(found) != canonical_bits(expected))
}
