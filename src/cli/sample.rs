//! The `sample` command: an image's value at any point.

use super::exit::Exit;
use super::images::{ImageReader, LATER_IMAGES};
use super::raw::RawArg;
use super::steps::PixelArgs;
use super::terminal::{self, escaped, shown};
use super::{flags, lists, streams, values};
use anyhow::{Context, Result, anyhow, ensure};
use clap::{ArgGroup, ValueHint};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use texresample::DEFAULT_MAX_PIXELS;
use texresample::ops::{Precision, SampleOptions, sample};
use texresample::{Edge, Filter};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("where").required(true))]
pub struct SampleArgs {
    /// An image file, or - for stdin
    #[arg(value_hint = ValueHint::FilePath)]
    image: PathBuf,
    /// A point; the centre of the first pixel is 0.5,0.5. Repeat for more
    #[arg(long, group = "where", value_name = "X,Y", allow_hyphen_values = true, value_parser = values::point)]
    at: Vec<[f32; 2]>,
    /// Read points from this file, an `x y` a line; - for stdin
    #[arg(long, group = "where", value_name = "FILE", value_hint = ValueHint::FilePath)]
    points: Option<PathBuf>,
    /// The interpolation filter
    #[arg(long, default_value = "linear")]
    filter: Filter,
    /// With texture, print exactly what tex2D<float> returns; auto means exact
    #[arg(long, default_value = "auto", hide_possible_values = true)]
    precision: Precision,
    /// Coordinates run from 0 to 1 across the image
    #[arg(long)]
    normalized: bool,
    #[command(flatten)]
    raw: RawArg,
    /// Keep the pixels as stored, whatever the EXIF orientation says
    #[arg(long)]
    no_auto_orient: bool,
    /// Refuse an image with more pixels
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_PIXELS, value_parser = values::pixels)]
    max_pixels: u64,
    /// Accepted so that scripts can pass it to every command: all devices give these values
    #[arg(long, hide = true, value_parser = super::device_choice::parse)]
    device: Option<super::device_choice::DeviceChoice>,
    #[command(flatten)]
    pixels: PixelArgs,
}

pub fn run(args: &SampleArgs) -> Result<Exit> {
    let PixelArgs { edge, background, alpha, linear_light } = args.pixels;
    let SampleArgs { filter, precision, normalized, .. } = *args;
    let (edge, linear_light) = (edge.unwrap_or(Edge::Clamp), linear_light.unwrap_or(false));
    let mut options = SampleOptions::default();
    (options.filter, options.edge, options.precision, options.normalized) = (filter, edge, precision, normalized);
    (options.background, options.alpha, options.linear_light) = (background, alpha, linear_light);
    options.check()?;
    flags::no_effect("--device", "all devices give these values, and the CPU works them out");
    let points = match &args.points {
        None => args.at.clone(),
        Some(list) => {
            ensure!(
                !(streams::is_standard(list) && streams::is_standard(&args.image)),
                "stdin can give the image or the points, not both"
            );
            let read = || lists::points(&streams::read(list)?).map_err(|reason| anyhow!(reason));
            read().with_context(|| format!("--points {}", shown(list)))?
        }
    };
    let read = ImageReader::new(args.max_pixels, !args.no_auto_orient, args.raw.raw).read(streams::source(&args.image));
    let (image, found) = read.with_context(|| shown(&args.image))?;
    let later = found.has_later_images.then(|| LATER_IMAGES.into());
    for warning in found.warnings.into_iter().chain(later).chain(options.warnings(&image)) {
        terminal::warning(format_args!("{}: {}", shown(&args.image), escaped(&warning)));
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for channels in sample(&image, &points, &options)? {
        writeln!(out, "{}", channels.iter().map(f32::to_string).collect::<Vec<_>>().join(" "))?;
    }
    out.flush()?;
    Ok(Exit::Done)
}
