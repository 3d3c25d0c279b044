use super::{PointMap, Points, Remap};
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;
use crate::image::Depth;
use crate::memory;
use crate::pass::len;
use crate::pass::warp::{FetchPair, Interpolation};
use crate::sampling::polynomial::Polynomials;
use bytemuck::{Pod, Zeroable};

const FILE: &str = "warp_remap";
/// The kernels for bytes make a texture coordinate of 15 whole bits and 8 of fraction.
const MAX_SIDE_FOR_BYTES: usize = 1 << 15;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct DevicePoints {
    matrix: [[f64; 3]; 3],
    horizon: f64,
    anchor: f64,
    map: DevicePtr<[f32; 2]>,
    pairs: DevicePtr<FetchPair>,
    samples: [i32; 2],
}

pub(super) fn run(remap: &Remap, job: &mut GpuJob) -> Result<()> {
    let samples = remap.samples.map(|count| count as i32);
    let mut points = DevicePoints { anchor: remap.anchor(), samples, ..Zeroable::zeroed() };
    let for_bytes = match &remap.points {
        Points::Matrix(homography) => {
            (points.matrix, points.horizon) = (homography.rows, homography.horizon);
            if homography.is_affine() { "affine_bytes" } else { "perspective_bytes" }
        }
        Points::Map(map) => {
            points.map = upload(map, job)?;
            "map_bytes"
        }
    };
    let (stem, tile) = match &remap.interpolation {
        Interpolation::Nearest => ("remap_nearest", 32),
        Interpolation::TextureLinear => {
            let is_one_fetch = job.ask_for_filter() && samples == [1; 2] && job.frame.input.is_plain_bytes();
            let fits = job.window.iter().all(|range| len(range) <= MAX_SIDE_FOR_BYTES);
            if is_one_fetch && fits { (for_bytes, 64) } else { ("remap_linear", 32) }
        }
        Interpolation::TextureCubic(pairs) => {
            job.ask_for_filter();
            points.pairs = job.table(pairs)?;
            ("remap_cubic", 32)
        }
        Interpolation::Exact { taps, polynomials } => {
            let has_words = job.lanes() == 4 && job.frame.input.layout.depth == Depth::U8;
            let (stem, tile) = match taps {
                2 if has_words && samples == [1; 2] => ("remap_words", [32, 128]),
                _ => (["remap_taps2", "remap_taps4", "remap_taps6"][taps / 2 - 1], [32; 2]),
            };
            job.launch_tiles(PassKernel::<Polynomials, _>::new(FILE, stem), tile, 256, **polynomials, points);
            return Ok(());
        }
    };
    job.launch_tiles(PassKernel::new(FILE, stem), [tile; 2], 256, (), points);
    Ok(())
}

/// The points of the job's area, row after row.
fn upload(map: &PointMap, job: &mut GpuJob) -> Result<DevicePtr<[f32; 2]>> {
    let ([columns, rows], [width, height]) = (job.area.clone(), job.size());
    if width == job.frame.output.layout.width as usize {
        return job.table(map.rows(rows));
    }
    let mut part: Vec<[f32; 2]> = memory::zeroed(width * height)?;
    for (y, row) in rows.zip(part.chunks_exact_mut(width)) {
        row.copy_from_slice(&map.row(y)[columns.start as usize..][..width]);
    }
    job.table(&part)
}
