//! Real fetches from the texture unit, to hold it against the model.

use super::kernels::Launch;
use super::texture::{Array, Texture};
use super::{Gpu, Surface};
use crate::error::Result;
use crate::image::Raster;
use crate::sampling::texture::Sampler;
use bytemuck::{Pod, Zeroable};

/// Where a texture's texels are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Pitched,
    Array,
    /// The raster's first row, read by `tex1D`.
    Array1d,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Fetches {
    texture: u64,
    points: u64,
    results: u64,
    count: i32,
    one_dimensional: i32,
}

impl Gpu {
    /// What the hardware returns at each of `points`. Channels that `raster` lacks are 0.
    pub fn fetch(
        &self,
        raster: &Raster,
        storage: Storage,
        sampler: Sampler,
        points: &[[f32; 2]],
    ) -> Result<Vec<[f32; 4]>> {
        self.with_lane(|lane| {
            lane.begin(u64::MAX, false)?;
            let whole = raster.layout().size().map(|len| 0..len);
            let surface = self.surface(raster.layout(), &whole, 0);
            let surface = Surface { address: lane.reserve(surface.bytes())?, ..surface };
            lane.staging.upload(&lane.stream, raster, &whole, &surface)?;
            lane.stream.wait()?;
            let one_dimensional = storage == Storage::Array1d;
            let array = (storage != Storage::Pitched)
                .then(|| Array::copy_of(&self.context, &surface, one_dimensional))
                .transpose()?;
            let texture = match &array {
                Some(array) => Texture::of_array(array, sampler)?,
                None => Texture::pitched(&self.context, &surface, Some(sampler))?,
            };

            let mut results = vec![[0.0f32; 4]; points.len()];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut results);
            let fetches = Fetches {
                texture: texture.raw,
                points: lane.table(bytemuck::cast_slice(points))?,
                results: lane.reserve(bytes.len())?,
                count: points.len() as i32,
                one_dimensional: one_dimensional.into(),
            };
            lane.enqueue(&[Launch {
                function: self.kernels.get(&self.context, "fetch/fetch")?,
                blocks: [points.len().div_ceil(256), 1],
                threads: 256,
                source: Zeroable::zeroed(),
                target: Zeroable::zeroed(),
                arguments: bytemuck::bytes_of(&fetches).to_vec(),
            }])?;
            lane.staging.receive(&lane.stream, fetches.results, bytes.len(), |start, piece| {
                bytes[start..start + piece.len()].copy_from_slice(piece);
            })?;
            results.iter_mut().for_each(|result| result[raster.layout().channels..].fill(0.0));
            Ok(results)
        })
    }
}
