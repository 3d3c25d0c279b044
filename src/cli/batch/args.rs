//! The flags that say which files an operation reads and writes, and how the run goes.

use crate::cli::device_choice::DeviceArg;
use crate::cli::raw::RawArg;
use crate::cli::values::{self, Shard};
use clap::{Args, ValueEnum, ValueHint, value_parser};
use std::path::PathBuf;
use texresample::DEFAULT_MAX_PIXELS;
use texresample::engine::{Compression, EncodeOptions, Format, PageChoice, Subsampling};

#[derive(Args, Debug)]
#[command(next_help_heading = "Files")]
pub struct FileArgs {
    /// Image files, folders, or - for stdin
    #[arg(value_name = "INPUT", required_unless_present_any = ["files_from", "manifest"], value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,
    /// A file, a folder, a pattern, or - for stdout. A pattern may hold {stem}, {ext}, {dir}, {width}, {height}, {level}
    /// and {page} [default: beside the input, as NAME_COMMAND.EXT]
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub output: Option<PathBuf>,
    /// Descend into folders, and mirror their tree
    #[arg(short, long)]
    pub recursive: bool,
    /// Read input names from this file, one a line; - for stdin
    #[arg(long, value_name = "LIST", value_hint = ValueHint::FilePath)]
    pub files_from: Option<PathBuf>,
    /// The names in LIST end in NUL, as from `find -print0`
    #[arg(short = '0', long, requires = "files_from")]
    pub null: bool,
    /// Read jobs from this file, or - for stdin: on each line a JSON object with input, output and optionally steps.
    /// Lines from a pipe start as they arrive, and each is answered as by --json
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["inputs", "files_from"])]
    pub manifest: Option<PathBuf>,
    /// The page of a TIFF, or the frame of a GIF or Netpbm stream; all go to one TIFF or Netpbm file, or by {page}
    #[arg(long, value_name = "all|N", default_value = "1", allow_hyphen_values = true, value_parser = values::pages)]
    pub pages: PageChoice,
    #[command(flatten)]
    pub raw: RawArg,
    /// Take only the Ith (from 0) of N stable shares of the inputs
    #[arg(long, value_name = "I/N", allow_hyphen_values = true, value_parser = values::shard)]
    pub shard: Option<Shard>,
    /// Leave outputs that exist, which resumes a run
    #[arg(long)]
    pub skip_existing: bool,
    /// Replace each input by its result
    #[arg(long)]
    pub in_place: bool,
    /// Change the output's format and extension: png, jpg, tif, webp, pgm, ppm, exr, npy, raw, ...
    #[arg(long, value_name = "EXT", value_parser = extension)]
    pub format: Option<Extension>,
    /// Of JPEG and lossy WebP, from 1 to 100
    #[arg(long, default_value_t = EncodeOptions::default().quality, value_parser = value_parser!(u8).range(1..=100))]
    pub quality: u8,
    /// How finely a JPEG stores colour [default: 420 below quality 90, else 444]
    #[arg(long, value_name = "RATIO")]
    pub subsampling: Option<Subsampling>,
    /// Write progressive JPEGs, which are smaller and slower to make
    #[arg(long)]
    pub progressive: bool,
    /// Write WebP with loss, at --quality
    #[arg(long)]
    pub lossy: bool,
    /// Trade encoding time for file size
    #[arg(long, value_name = "EFFORT", default_value = "default")]
    pub compression: Compression,
    /// Drop all metadata: profile, EXIF, XMP, comments, georeferencing
    #[arg(long)]
    pub strip: bool,
    /// What --strip leaves
    #[arg(long, value_name = "PART", requires = "strip")]
    pub keep: Option<KeptMetadata>,
    /// Decode a JPEG that scale will shrink at 1/2, 1/4 or 1/8. This changes pixels, equally on every device
    #[arg(long)]
    pub fast_decode: bool,
    /// Keep the pixels as stored, whatever the EXIF orientation says
    #[arg(long)]
    pub no_auto_orient: bool,
}

impl FileArgs {
    pub fn encode_options(&self) -> EncodeOptions {
        let mut options = EncodeOptions::default();
        (options.quality, options.subsampling, options.progressive) =
            (self.quality, self.subsampling, self.progressive);
        (options.compression, options.lossy) = (self.compression, self.lossy);
        (options.strip, options.keep_icc) = (self.strip, matches!(self.keep, Some(KeptMetadata::Icc)));
        options
    }
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Running")]
pub struct RunArgs {
    #[command(flatten)]
    pub device: DeviceArg,
    /// Threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", allow_hyphen_values = true, value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Bound the process's memory, such as 512M or 4G [default: half the memory]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true, value_parser = values::bytes)]
    pub memory: Option<u64>,
    /// Refuse an input or an output with more pixels
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_PIXELS, value_parser = values::pixels)]
    pub max_pixels: u64,
    /// Print one JSON object for each output on stdout
    #[arg(long)]
    pub json: bool,
    /// Print only warnings, errors and failed checks
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum KeptMetadata {
    /// The colour profile
    Icc,
}

/// A format, with its extension as the user spelled it.
#[derive(Clone, Debug)]
pub struct Extension {
    pub format: Format,
    pub text: String,
}

fn extension(text: &str) -> Result<Extension, String> {
    let text = text.trim_start_matches('.').to_ascii_lowercase();
    let format = Format::from_extension(&text).ok_or_else(|| format!("use one of {}", Format::extensions()))?;
    Ok(Extension { format, text })
}
