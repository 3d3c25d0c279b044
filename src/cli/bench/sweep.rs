//! `bench --sweep`: every kind of work on every kind of image, to find what costs far more than its neighbours.

use super::{milliseconds, parse_step, terminal, timed};
use anyhow::Result;
use serde::Serialize;
use texresample::internal::{Plan, noise, time_kernels};
use texresample::{DEFAULT_MAX_PIXELS, Depth, Device, Error, Image, Layout};

const PIXEL_TYPES: [(&str, usize, Depth); 7] = [
    ("grey u8", 1, Depth::U8),
    ("grey-alpha u8", 2, Depth::U8),
    ("RGB u8", 3, Depth::U8),
    ("RGBA u8", 4, Depth::U8),
    ("RGB u16", 3, Depth::U16),
    ("grey f32", 1, Depth::F32),
    ("RGBA f32", 4, Depth::F32),
];

/// One step for each pass. These meet every flag and every shape.
const TYPICAL: [&str; 9] = [
    "rotate",
    "rotate --filter cubic",
    "warp --matrix 1,0.1,0,0,1,0,0.00001,0,1 --no-antialias",
    "scale --factor 0.3",
    "scale --factor 1.5",
    "pixelize",
    "sobel",
    "moving-average --radius 5",
    "gaussian --sigma 2",
];
const FLAGS: [&str; 5] = ["--linear-light", "--alpha independent", "--edge wrap", "--edge mirror", "--edge border"];
const FILTERS: [&str; 5] = ["nearest", "linear", "bspline", "spline", "lanczos3"];
const OTHERS: [&str; 12] = [
    "rotate --angle 90 --expand",
    "rotate --filter spline --edge extrapolate",
    "flip --horizontal",
    "warp --matrix 0.3,0,0,0,0.3,0",
    "scale --factor 0.3 --filter area",
    "scale --factor 0.5 --filter area",
    "scale --factor 0.5 --channels grey --depth f32",
    "pixelize --shape round",
    "sobel --norm l2 --gain 2",
    "moving-average --radius 1",
    "moving-average --radius 5 --threshold 100",
    "gaussian --sigma 9",
];
const EXTREMES: [&str; 12] = [
    "scale --size 1x1",
    "scale --factor 0.01 --filter lanczos3",
    "scale --factor 0.01,4",
    "scale --factor 4,0.01",
    "warp --matrix 0.01,0,0,0,0.01,0",
    "pixelize --block 1",
    "pixelize --block 100000",
    "moving-average --radius 100",
    "moving-average --radius 1500",
    "moving-average --radius 100000",
    "moving-average --radius 100000 --edge mirror",
    "gaussian --sigma 100",
];

/// How many steps the report lists for each part.
const WORST: usize = 12;

/// Steps that are ranked together, on images of one size.
struct SweepPart {
    name: &'static str,
    size: [u32; 2],
    steps: Vec<String>,
}

fn parts([width, height]: [u32; 2]) -> [SweepPart; 6] {
    let listed = |steps: &[&str]| Vec::from_iter(steps.iter().map(|&step| step.to_owned()));
    let filtered = ["rotate", "scale --factor 0.3", "scale --factor 1.5"]
        .iter()
        .flat_map(|step| FILTERS.map(|filter| format!("{step} --filter {filter}")));
    let flagged = TYPICAL.iter().flat_map(|step| FLAGS.map(|flag| format!("{step} {flag}")));
    let line = 8 * width.max(height);
    let thin = |turned: String| [listed(&TYPICAL), vec![format!("scale --size {turned}")]].concat();
    let growing =
        ["", " --filter lanczos3", " --filter area"].map(|filter| format!("scale --size {width}x{height}{filter}"));
    [
        ("Operations and filters", [width, height], [listed(&TYPICAL), listed(&OTHERS), filtered.collect()].concat()),
        ("Edges, alpha and linear light", [width, height], flagged.collect()),
        ("Huge factors, radii and blocks", [width, height], listed(&EXTREMES)),
        ("One row", [line, 1], thin(format!("1x{line}"))),
        ("One column", [1, line], thin(format!("{line}x1"))),
        ("A few pixels, enlarged", [3, 3], growing.into()),
    ]
    .map(|(name, size, steps)| SweepPart { name, size, steps })
}

#[derive(Serialize)]
struct SampleCost<'a> {
    step: &'a str,
    device: String,
    width: u32,
    height: u32,
    pixels: &'static str,
    plan_ms: f64,
    kernels_ms: f64,
    /// The kernels' time over the samples of the larger of input and output.
    ns_per_sample: f64,
}

/// The size at which the device's sweep takes some tens of seconds.
pub(super) fn usual_size(device: &Device) -> [u32; 2] {
    match device.is_gpu() {
        true => [2048; 2],
        false if device.name() == Device::reference().name() => [96; 2],
        false => [512; 2],
    }
}

pub(super) fn run(device: &Device, size: [u32; 2], repeats: usize, json: bool) -> Result<()> {
    if !json {
        terminal::print(format!("{}: the worst costs, in nanoseconds for a sample", device.name()))?;
    }
    for part in parts(size) {
        let mut by_step: Vec<Vec<SampleCost>> = part.steps.iter().map(|_| Vec::new()).collect();
        for (pixels, channels, depth) in PIXEL_TYPES {
            let image = noise(Layout::new(part.size[0], part.size[1], channels, depth))?.into();
            for (step, costs) in part.steps.iter().zip(&mut by_step) {
                if channels % 2 == 0 || !step.contains("--alpha") {
                    costs.push(measure(device, &image, pixels, step, repeats)?);
                }
            }
        }
        if json {
            by_step.iter().flatten().try_for_each(terminal::print_json)?;
        } else {
            terminal::print(report(&part, by_step))?;
        }
    }
    Ok(())
}

fn measure<'a>(
    device: &Device,
    image: &Image,
    pixels: &'static str,
    step: &'a str,
    repeats: usize,
) -> Result<SampleCost<'a>> {
    let steps = [parse_step(step)?];
    let (plan, planning) = timed(|| Plan::new(&steps, image, DEFAULT_MAX_PIXELS))?;
    let kernels = match time_kernels(device, &plan, image, repeats) {
        // What a GPU takes only in tiles is timed as it runs.
        Err(Error::Limit(_)) => device.run(&plan, image)?.1.kernels,
        times => times?.kernels,
    };
    let (input, samples) = (image.layout(), |layout: Layout| layout.pixels() * layout.channels as u64);
    Ok(SampleCost {
        step,
        device: device.name(),
        width: input.width,
        height: input.height,
        pixels,
        plan_ms: milliseconds(planning),
        kernels_ms: milliseconds(kernels),
        ns_per_sample: kernels.as_nanos() as f64 / samples(input).max(samples(plan.output())) as f64,
    })
}

/// The part's worst steps, each on its worst pixel type, beside its best.
fn report(part: &SweepPart, mut by_step: Vec<Vec<SampleCost>>) -> String {
    let worst_first = |a: &SampleCost, b: &SampleCost| b.ns_per_sample.total_cmp(&a.ns_per_sample);
    by_step.iter_mut().for_each(|costs| costs.sort_by(worst_first));
    by_step.sort_by(|a, b| worst_first(&a[0], &b[0]));
    let rows = by_step.iter().take(WORST).map(|costs| {
        let (SampleCost { ns_per_sample, pixels, plan_ms, step, .. }, best) = (&costs[0], &costs[costs.len() - 1]);
        format!("\n{ns_per_sample:>10.4}  {pixels:<13}{:>10.4}{plan_ms:>9.2}  {step}", best.ns_per_sample)
    });
    let [width, height] = part.size;
    let columns = format!("{:>10}  {:<13}{:>10}{:>9}  work", "worst", "on", "best", "plan, ms");
    format!("\n{}, {width}x{height}\n{columns}{}", part.name, String::from_iter(rows))
}
