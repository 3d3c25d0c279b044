use super::{FetchPair, GridWarp, Interpolation, Positions};
use crate::backend::cuda::{DevicePtr, GpuJob, PassKernel};
use crate::error::Result;
use crate::image::Depth;
use crate::sampling::polynomial::Polynomials;
use crate::sampling::{Coding, texture};
use bytemuck::{Pod, Zeroable};

const NEAREST: PassKernel<(), TextureWarp> = PassKernel::new("warp_texture", "nearest");
const LINEAR: PassKernel<(), TextureWarp> = PassKernel::new("warp_texture", "linear");
const LINEAR_BYTES: PassKernel<(), TextureWarp> = PassKernel::new("warp_texture", "linear_bytes");
const CUBIC: PassKernel<(), TextureWarp> = PassKernel::new("warp_texture", "cubic");
/// The exact kernels for 2, 4 and 6 taps, by what they stage: floats, plain bytes, or bytes weighted by alpha.
const FLOAT_CELLS: [&str; 3] = ["taps2", "taps4", "taps6"];
const BYTE_CELLS: [&str; 3] = ["taps2_bytes", "taps4_bytes", "taps6_bytes"];
const WEIGHTED_CELLS: [&str; 3] = ["taps2_weighted", "taps4_weighted", "taps6_weighted"];
/// The powers of two by which weights across and down make up for bytes that are read as subnormal floats.
const SUBNORMAL_SCALES: [i32; 2] = [29, 120];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct DevicePositions {
    columns: DevicePtr<[i64; 2]>,
    rows: DevicePtr<[i64; 2]>,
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
    pairs: DevicePtr<FetchPair>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ExactFilter {
    across: Polynomials,
    down: Polynomials,
    skew: i32,
}

pub(super) fn run(warp: &GridWarp, job: &mut GpuJob) -> Result<()> {
    let positions = upload_positions(warp, job)?;
    let (kernel, tile, pairs) = match &warp.interpolation {
        Interpolation::Nearest => (NEAREST, 32, DevicePtr::NULL),
        Interpolation::TextureLinear => {
            let on_bytes = job.ask_for_filter() && job.frame.input.is_plain_bytes() && !positions.columns.is_null();
            if on_bytes { (LINEAR_BYTES, 64, DevicePtr::NULL) } else { (LINEAR, 32, DevicePtr::NULL) }
        }
        Interpolation::TextureCubic(pairs) => {
            job.ask_for_filter();
            (CUBIC, 32, job.table(pairs)?)
        }
        Interpolation::Exact { taps, polynomials } => {
            launch_exact(warp, *taps, polynomials, positions, job);
            return Ok(());
        }
    };
    job.launch_tiles(kernel, [tile; 2], 256, (), TextureWarp { positions, pairs });
    Ok(())
}

fn launch_exact(warp: &GridWarp, taps: usize, polynomials: &Polynomials, positions: DevicePositions, job: &mut GpuJob) {
    let input = job.frame.input;
    let looks_up = taps == 2 && input.layout.channels == 3;
    let has_bytes = job.lanes() == 4 && input.layout.depth == Depth::U8 && (looks_up || !input.coding.linear);
    let (stem, scales) = match input.coding {
        _ if !has_bytes => (FLOAT_CELLS[taps / 2 - 1], [0, 0]),
        Coding { linear: true, .. } => ("taps2_linear", [0, 0]),
        Coding { weighted: true, .. } => (WEIGHTED_CELLS[taps / 2 - 1], SUBNORMAL_SCALES),
        _ => (BYTE_CELLS[taps / 2 - 1], SUBNORMAL_SCALES),
    };
    let [across, down] = scales.map(|power| polynomials.map(|terms| terms.map(|term| libm::ldexpf(term, power))));
    let tile = if has_bytes || job.lanes() == 1 { 64 } else { 32 };
    let kernel: PassKernel<ExactFilter, DevicePositions> = PassKernel::new("warp_exact", stem);
    let skew = if job.lanes() == 4 && !has_bytes { skew(warp, job) } else { 0 };
    job.launch_tiles(kernel, [tile; 2], 256, ExactFilter { across, down, skew }, positions);
}

/// How many memory banks a step down the source should move on, so that eight neighbours seldom share one.
fn skew(warp: &GridWarp, job: &GpuJob) -> i32 {
    let (here, next) = (warp.position(0, 0), warp.position(1.min(job.area[0].end - 1), 0));
    let [across, down] = [0, 1].map(|axis| (next[axis] - here[axis]) as f64);
    let banks = match (down / across).abs() {
        0.75..1.6 => 2,
        1.6.. => 1,
        _ => 0,
    };
    if (across < 0.0) == (down < 0.0) { banks } else { -banks }
}

fn upload_positions(warp: &GridWarp, job: &mut GpuJob) -> Result<DevicePositions> {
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
