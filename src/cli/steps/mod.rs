//! The flags of the operations, and how they become the library's steps.

mod filters;
mod geometry;

pub use filters::{GaussianArgs, MovingAverageArgs, PixelizeArgs, SobelArgs};
pub use geometry::{CropArgs, FlipArgs, RotateArgs, ScaleArgs, WarpArgs};

use super::values;
use clap::{Args, Parser, ValueEnum};
use texresample::ops::{Alpha, Channels, Color, Like, Step};
use texresample::{Depth, Edge, StoredDepth};

const QUOTES: [char; 2] = ['"', '\''];
const OPERATIONS: &str = "rotate, scale, crop, flip, warp, pixelize, sobel, moving-average or gaussian";

/// One step, or one for each size of its list.
pub type Alternatives = Vec<Step>;

/// The flags of one operation.
pub trait OperationArgs: Args {
    /// What ends the default name of an output.
    const NAME: &'static str;

    /// The steps, in order.
    fn stages(&self) -> Vec<Alternatives>;
}

// How pixels are read and mixed.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Pixels")]
pub struct PixelArgs {
    /// What lies outside the image [default: border for rotate, warp and crop, else clamp]
    #[arg(long, value_name = "MODE")]
    pub edge: Option<Edge>,
    /// black, white, transparent, '#rgb', '#rrggbb' or '#rrggbbaa' [default: black, or transparent with alpha]
    #[arg(long, value_name = "COLOUR", value_parser = values::color)]
    pub background: Option<Color>,
    /// How alpha takes part in filtering [default: weighted]
    #[arg(long, value_name = "MODE")]
    pub alpha: Option<Alpha>,
    /// Filter in linear light, by the sRGB curve
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub linear_light: Option<bool>,
}

// The flags that every operation has.
#[derive(Args, Clone, Debug)]
struct SharedArgs {
    #[command(flatten)]
    pixels: PixelArgs,
    /// The output's sample type; the full range is rescaled [default: the input's]
    #[arg(long)]
    depth: Option<OutputDepth>,
    /// Reproduce another tool, quirks included; other flags override it
    #[arg(long, value_name = "TOOL")]
    like: Option<Like>,
    /// The output's channels; alpha that goes is flattened onto --background [default: the input's]
    #[arg(long)]
    channels: Option<Channels>,
    /// First convert from the file's ICC profile, if it has one
    #[arg(long)]
    to_srgb: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum OutputDepth {
    /// Black or white, which starts at half scale; group 4 in TIFF
    #[value(name = "1")]
    Bit,
    /// 8-bit integers
    #[value(name = "8")]
    U8,
    /// 16-bit integers
    #[value(name = "16")]
    U16,
    /// Floats, stored in 16 bits
    F16,
    /// 32-bit floats, from 0 to 1
    F32,
}

impl SharedArgs {
    fn around(&self, operation: impl Into<Step>) -> Vec<Alternatives> {
        vec![vec![self.step(operation)]]
    }

    fn step(&self, operation: impl Into<Step>) -> Step {
        let mut step = operation.into();
        PixelArgs {
            edge: step.edge,
            background: step.background,
            alpha: step.alpha,
            linear_light: step.linear_light,
        } = self.pixels;
        (step.like, step.channels, step.to_srgb) = (self.like, self.channels, self.to_srgb);
        match self.depth {
            Some(OutputDepth::Bit) => step.stored = Some(StoredDepth::Bit),
            Some(OutputDepth::U8) => step.depth = Some(Depth::U8),
            Some(OutputDepth::U16) => step.depth = Some(Depth::U16),
            Some(OutputDepth::F16) => step.stored = Some(StoredDepth::Half),
            Some(OutputDepth::F32) => step.depth = Some(Depth::F32),
            None => {}
        }
        step
    }
}

#[derive(Args, Clone, Debug)]
pub struct ChainArgs {
    /// An operation with its flags, in quotes; repeat for each step
    #[arg(long = "step", value_name = "'OP FLAGS'", required_unless_present = "manifest", value_parser = stage)]
    steps: Vec<Alternatives>,
}

impl OperationArgs for ChainArgs {
    const NAME: &'static str = "chain";

    fn stages(&self) -> Vec<Alternatives> {
        self.steps.clone()
    }
}

#[derive(Parser)]
#[command(name = "--step", no_binary_name = true, defer = true, args_override_self = true)]
#[command(disable_help_flag = true, disable_help_subcommand = true, arg_required_else_help = false)]
enum StepCommand {
    Rotate(RotateArgs),
    #[command(alias = "resize")]
    Scale(ScaleArgs),
    #[command(alias = "pixelate")]
    Pixelize(PixelizeArgs),
    Sobel(SobelArgs),
    #[command(aliases = ["average", "blur"])]
    MovingAverage(MovingAverageArgs),
    Crop(CropArgs),
    Flip(FlipArgs),
    Warp(WarpArgs),
    Gaussian(GaussianArgs),
}

/// Splits at spaces outside quotes. A shell's full rules would take `#fff` for a comment, and drop backslashes.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None, None);
    for letter in text.chars() {
        match quote {
            None if letter.is_whitespace() => words.extend(word.take()),
            None if QUOTES.contains(&letter) => (quote, word) = (Some(letter), word.or(Some(String::new()))),
            Some(opening) if letter == opening => quote = None,
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.into_iter().chain(word)
}

/// Parses an operation and its flags, such as `rotate --angle 30`.
pub fn step(text: &str) -> Result<Step, String> {
    let [step] = stage(text)?.try_into().map_err(|_| "give one size here, not a list")?;
    Ok(step)
}

/// Like [`step`], where a list of sizes may stand.
pub fn stage(text: &str) -> Result<Alternatives, String> {
    let command = StepCommand::try_parse_from(words(text)).map_err(|error| {
        let error = error.to_string();
        let cause = error.split("\n\nUsage:").next().unwrap_or_default().trim_start_matches("error: ").trim_end();
        format!("{cause}\n\nA step is {OPERATIONS}, with no flags about files.")
    })?;
    let mut steps = match command {
        StepCommand::Rotate(args) => args.stages(),
        StepCommand::Scale(args) => args.stages(),
        StepCommand::Pixelize(args) => args.stages(),
        StepCommand::Sobel(args) => args.stages(),
        StepCommand::MovingAverage(args) => args.stages(),
        StepCommand::Crop(args) => args.stages(),
        StepCommand::Flip(args) => args.stages(),
        StepCommand::Warp(args) => args.stages(),
        StepCommand::Gaussian(args) => args.stages(),
    };
    Ok(steps.remove(0))
}
