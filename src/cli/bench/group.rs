//! `bench --group`: many small images on the GPU, against the same pixels as one image.

use super::{milliseconds, terminal};
use anyhow::Result;
use serde::Serialize;
use texresample::internal::time_group;
use texresample::ops::Step;
use texresample::{Device, Layout};

#[derive(Serialize)]
struct GroupMeasurement<'a> {
    step: &'a str,
    device: String,
    images: usize,
    sizes: usize,
    channels: usize,
    ms: GroupMilliseconds,
    ratio_to_one_image: f64,
}

#[derive(Serialize)]
struct GroupMilliseconds {
    /// The first run, which also allocates memory and makes textures.
    first: f64,
    host: f64,
    total: f64,
    one_image: f64,
}

/// `count` layouts in `sizes` sizes, where there are so many within a fifth of `mean` on each side.
fn mixed_layouts(mean: Layout, count: usize, sizes: usize) -> Vec<Layout> {
    // Multiples of these two fill a square evenly.
    const STEPS: [f64; 2] = [0.754_877_666_2, 0.569_840_291];
    let layout = |index: usize| {
        let side = |len: u32, step: f64| {
            (f64::from(len) * (0.8 + 0.4 * (0.5 + step * (index % sizes) as f64).fract())).ceil() as u32
        };
        Layout { width: side(mean.width, STEPS[0]), height: side(mean.height, STEPS[1]), ..mean }
    };
    (0..count).map(layout).collect()
}

pub(super) fn run(
    device: &Device,
    mean: Layout,
    [count, sizes, repeats]: [usize; 3],
    work: &[(&str, Step)],
    json: bool,
) -> Result<()> {
    let layouts = mixed_layouts(mean, count, sizes);
    let side = layouts.iter().map(Layout::pixels).sum::<u64>().isqrt() as u32;
    let sizes = layouts.iter().collect::<std::collections::HashSet<_>>().len();
    if !json {
        let columns = ["first", "host", "total", "as one", "ratio"].map(|name| format!("{name:>9}")).concat();
        let (name, Layout { width, height, .. }) = (device.name(), mean);
        let (images, sizes) = (terminal::counted(count, "image"), terminal::counted(sizes, "size"));
        terminal::print(format!(
            "{name}: {images} in {sizes} about {width}x{height}, and one of {side}x{side}; times in ms\n{columns}  work"
        ))?;
    }
    for (text, step) in work {
        let many = time_group(device, step, &layouts, repeats)?;
        let one = time_group(device, step, &[Layout { width: side, height: side, ..mean }], repeats)?;
        let times = [many.first, many.host, many.total, one.total].map(milliseconds);
        let ([first, host, total, one_image], ratio) = (times, many.total.div_duration_f64(one.total));
        if json {
            terminal::print_json(&GroupMeasurement {
                step: text,
                device: device.name(),
                images: count,
                sizes,
                channels: mean.channels,
                ms: GroupMilliseconds { first, host, total, one_image },
                ratio_to_one_image: ratio,
            })?;
        } else {
            terminal::print(format!("{}{ratio:>9.2}  {text}", times.map(|time| format!("{time:>9.3}")).concat()))?;
        }
    }
    Ok(())
}
