//! `bench`: times this machine's devices.

mod group;
mod sweep;

use super::device_choice::{DeviceArg, DeviceChoice};
use super::exit::Exit;
use super::terminal::{self, shown};
use super::{steps, values};
use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use texresample::DEFAULT_MAX_PIXELS;
use texresample::internal::format::{DecodeOptions, Decoder, EncodeOptions, Format, encode};
use texresample::internal::{Plan, median, noise, time_kernels};
use texresample::ops::Step;
use texresample::{Depth, Device, Error, Image, Layout};

const USUAL_WORK: [&str; 9] = [
    "rotate",
    "rotate --filter cubic",
    "rotate --filter spline",
    "scale --factor 0.3 --filter lanczos3",
    "scale --factor 0.3 --filter area",
    "pixelize",
    "sobel",
    "moving-average --radius 1",
    "moving-average --radius 13",
];

#[derive(clap::Args)]
pub struct BenchArgs {
    /// The image to work on, which adds its decoding and encoding times [default: noise]
    #[arg(conflicts_with_all = ["group", "size", "channels", "depth"])]
    image: Option<PathBuf>,
    /// An operation with its flags; may be repeated [default: a usual set]
    #[arg(long = "step", value_name = "OPERATION")]
    steps: Vec<String>,
    /// Try all work on all kinds of image, and list the worst costs for a sample
    #[arg(long, conflicts_with_all = ["image", "steps", "group", "channels", "depth"])]
    sweep: bool,
    /// The size of the noise
    ///
    /// By default 4096x4096, about 500x360 in a group, and in a sweep what suits the device.
    #[arg(long, value_name = "WxH", value_parser = values::canvas)]
    size: Option<[u32; 2]>,
    /// Time this many small images on the GPU, against the same pixels as one
    #[arg(long, value_name = "IMAGES", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    group: Option<u32>,
    /// How many different sizes a group has; each needs tables of its own
    #[arg(long, default_value_t = 100, requires = "group", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(hide_short_help = true)]
    sizes: u32,
    /// The channels of the noise
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=4))]
    channels: u8,
    /// The depth of the noise
    #[arg(long, default_value = "8")]
    depth: Depth,
    /// Report the median of this many runs (in a sweep, of 3)
    #[arg(long, default_value_t = 5, default_value_if("sweep", "true", "3"))]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    #[command(flatten)]
    device: DeviceArg,
    /// Threads [default: one for each core]
    #[arg(short, long, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Print one JSON object for each measurement
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Measurement<'a> {
    step: &'a str,
    device: String,
    width: u32,
    height: u32,
    channels: usize,
    ms: StageTimes,
    /// Of the larger of input and output, over the kernels' time.
    megapixels_per_second: f64,
    ratio_to_copy: f64,
}

#[derive(Serialize)]
struct StageTimes {
    decode: Option<f64>,
    plan: f64,
    upload: f64,
    kernels: f64,
    download: f64,
    encode: Option<f64>,
    copy: f64,
}

/// The image, and for a file its format and the time to decode it.
struct BenchImage {
    image: Image,
    file: Option<(Format, Duration)>,
}

pub fn run(args: &BenchArgs) -> Result<Exit> {
    let texts: Vec<&str> =
        if args.steps.is_empty() { USUAL_WORK.into() } else { args.steps.iter().map(String::as_str).collect() };
    let steps = texts.iter().copied().map(parse_step).collect::<Result<Vec<_>>>()?;
    rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0).into()).build_global()?;
    let [width, height] = args.size.unwrap_or(if args.group.is_some() { [500, 360] } else { [4096, 4096] });
    let layout = Layout::new(width, height, args.channels.into(), args.depth);
    layout.check(DEFAULT_MAX_PIXELS)?;
    let devices = devices(args.device.device)?;
    if args.sweep {
        for device in &devices {
            let size = args.size.unwrap_or_else(|| sweep::usual_size(device));
            sweep::run(device, size, args.repeats.into(), args.json)?;
        }
        return Ok(Exit::Done);
    }
    if let Some(count) = args.group {
        let work: Vec<_> = texts.into_iter().zip(steps).collect();
        group::run(&devices[0], layout, [count as usize, args.sizes as usize, args.repeats.into()], &work, args.json)?;
        return Ok(Exit::Done);
    }
    let subject = match &args.image {
        Some(path) => open(path).with_context(|| shown(path))?,
        None => BenchImage { image: noise(layout)?.into(), file: None },
    };
    for device in &devices {
        if !args.json {
            terminal::print(heading(device, subject.image.layout()))?;
        }
        for (text, step) in texts.iter().zip(&steps) {
            let measurement = measure(device, &subject, text, step, args.repeats.into())?;
            if args.json { terminal::print_json(&measurement) } else { terminal::print(row(&measurement)) }?;
        }
    }
    Ok(Exit::Done)
}

fn parse_step(text: &str) -> Result<Step> {
    steps::step(text).map_err(|reason| anyhow!("--step '{text}': {reason}"))
}

fn devices(choice: DeviceChoice) -> Result<Vec<Device>, Error> {
    Ok(match choice {
        DeviceChoice::Gpu(index) => vec![Device::gpu(index)?],
        DeviceChoice::Cpu => vec![Device::cpu()],
        DeviceChoice::Reference => vec![Device::reference()],
        _ => {
            let gpu = Device::gpu(0).inspect_err(|error| terminal::say(error));
            gpu.into_iter().chain([Device::cpu()]).collect()
        }
    })
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

fn timed<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<(T, Duration), Error> {
    let started = Instant::now();
    Ok((work()?, started.elapsed()))
}

fn open(path: &Path) -> Result<BenchImage, Error> {
    let (decoded, time) = timed(|| Decoder::open(path, &DecodeOptions::default())?.decode())?;
    Ok(BenchImage { image: decoded.image, file: Some((decoded.format, time)) })
}

fn measure<'a>(
    device: &Device,
    subject: &BenchImage,
    text: &'a str,
    step: &Step,
    repeats: usize,
) -> Result<Measurement<'a>> {
    let image = &subject.image;
    let (plan, planning) = timed(|| Plan::new(std::slice::from_ref(step), image, DEFAULT_MAX_PIXELS))?;
    let times = time_kernels(device, &plan, image, repeats)?;
    let (output, first) = device.run(&plan, image)?;
    let mut runs = vec![first];
    for _ in 1..if device.is_gpu() { repeats.min(3) } else { 1 } {
        runs.push(device.run(&plan, image)?.1);
    }
    let encoding = subject
        .file
        .map(|(format, _)| timed(|| encode(&output, format, &EncodeOptions::default(), &mut std::io::sink())));
    let Layout { width, height, channels, .. } = image.layout();
    Ok(Measurement {
        step: text,
        device: device.name(),
        width,
        height,
        channels,
        ms: StageTimes {
            decode: subject.file.map(|(_, time)| milliseconds(time)),
            plan: milliseconds(planning),
            upload: milliseconds(median(runs.iter().map(|run| run.upload).collect())),
            kernels: milliseconds(times.kernels),
            download: milliseconds(median(runs.iter().map(|run| run.download).collect())),
            encode: encoding.transpose()?.map(|(_, time)| milliseconds(time)),
            copy: milliseconds(times.copy),
        },
        megapixels_per_second: image.layout().pixels().max(plan.output().pixels()) as f64
            / 1e6
            / times.kernels.as_secs_f64(),
        ratio_to_copy: times.kernels.div_duration_f64(times.copy),
    })
}

fn heading(device: &Device, Layout { width, height, channels, depth, .. }: Layout) -> String {
    let columns = ["decode", "upload", "kernels", "download", "encode", "Mpixel/s", "x copy"]
        .map(|name| format!("{name:>9}"))
        .concat();
    let channels = terminal::counted(channels, "channel");
    format!(
        "{}: {width}x{height}, {channels} of {} bits; times in ms\n{columns}  work",
        device.name(),
        8 * depth.bytes()
    )
}

fn row(Measurement { step, ms, megapixels_per_second, ratio_to_copy, .. }: &Measurement) -> String {
    let cell = |time: Option<f64>| {
        time.filter(|&time| time > 0.0).map_or(format!("{:>9}", "-"), |time| format!("{time:>9.3}"))
    };
    let stages = [ms.decode, Some(ms.upload), Some(ms.kernels), Some(ms.download), ms.encode].map(cell).concat();
    format!("{stages}{megapixels_per_second:>9.0}{ratio_to_copy:>9.2}  {step}")
}
