use super::{Interpolation, Positions, Warp};
use crate::backend::cuda::GpuJob;
use crate::error::Result;
use crate::image::Depth;
use crate::sampling::polynomial::Polynomials;
use crate::sampling::texture;
use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct DevicePositions {
    columns: u64,
    rows: u64,
    cos: f32,
    sin: f32,
    half_output: [f32; 2],
    normalized_bits: u32,
    bias: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct TextureWarp {
    positions: DevicePositions,
    pairs: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ExactWarp {
    positions: DevicePositions,
    polynomials: Polynomials,
    stride: i32,
    padding: i32,
}

pub(super) fn run(warp: &Warp, job: &mut GpuJob) -> Result<()> {
    let positions = upload_positions(warp, job)?;
    let (kernel, tile, pairs) = match &warp.interpolation {
        Interpolation::Nearest => ("warp_texture/nearest", 32, 0),
        Interpolation::TextureLinear
            if job.frame.input.is_plain_bytes() && job.filters_in_hardware() && positions.columns != 0 =>
        {
            ("warp_texture/linear_bytes", 64, 0)
        }
        Interpolation::TextureLinear => ("warp_texture/linear", 32, 0),
        Interpolation::TextureCubic(pairs) => ("warp_texture/cubic", 32, job.table(pairs)?),
        Interpolation::Exact { taps, polynomials } => {
            let input = job.frame.input;
            let packs_bytes = input.layout.depth == Depth::U8 && !input.coding.linear;
            let (cells, tile, stride) = match job.target.lanes {
                4 if input.is_plain_bytes() => ("_bytes", [32, 32], 64),
                4 if packs_bytes => ("_weighted", [32, 32], 64),
                4 => ("", [32, 16], 46),
                _ => ("", [32, 32], 64),
            };
            // With an odd stride, a step down also moves a bank on, in the direction that a step across does.
            let (here, next) = (warp.position(0, 0), warp.position(1.min(job.area[0].end - 1), 0));
            let stride = if (next[0] < here[0]) == (next[1] < here[1]) { stride + 1 } else { stride - 1 };
            let kernel = format!("warp_exact/taps{taps}{cells}");
            return job.launch_tiles(
                &kernel,
                tile,
                256,
                ExactWarp { positions, polynomials: **polynomials, stride, padding: 0 },
            );
        }
    };
    job.launch_tiles(kernel, [tile; 2], 256, TextureWarp { positions, pairs })
}

fn upload_positions(warp: &Warp, job: &mut GpuJob) -> Result<DevicePositions> {
    let biased = DevicePositions { bias: warp.interpolation.bias() as i32, ..Zeroable::zeroed() };
    let [across, down] = job.area.clone().map(|range| range.start as usize..range.end as usize);
    Ok(match &warp.positions {
        Positions::Tables { columns, rows } => {
            DevicePositions { columns: job.table(&columns[across])?, rows: job.table(&rows[down])?, ..biased }
        }
        &Positions::Normalized { cos, sin, half_output, source_size } => {
            DevicePositions { cos, sin, half_output, normalized_bits: texture::normalized_bits(source_size), ..biased }
        }
    })
}
