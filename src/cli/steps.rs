//! The flags of the five operations, and how they become the library's steps.

use super::values;
use clap::{ArgGroup, Args, Parser};
use texresample::ops::{
    Alpha, Axis, Color, Fit, Like, MovingAverage, Norm, Pixelize, Precision, Region, Rotate, Scale, Shape, Size, Sobel,
    Step, Tone, Variant,
};
use texresample::{Depth, Edge, Filter};

/// The flags of one operation.
pub trait OperationArgs: Args {
    /// What ends the default name of an output.
    const NAME: &'static str;

    fn steps(&self) -> Vec<Step>;
}

/// How pixels are read and mixed.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Pixels")]
pub struct PixelArgs {
    /// What lies outside the image [default: border for rotate, else clamp]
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

/// The flags that every operation has.
#[derive(Args, Clone, Debug)]
struct SharedArgs {
    #[command(flatten)]
    pixels: PixelArgs,
    /// The output's sample type; the full range is rescaled [default: the input's]
    #[arg(long)]
    depth: Option<Depth>,
    /// Reproduce another tool, quirks included; other flags override it
    #[arg(long, value_name = "TOOL")]
    like: Option<Like>,
}

impl SharedArgs {
    fn around(&self, operation: impl Into<Step>) -> Vec<Step> {
        let mut step = operation.into();
        PixelArgs {
            edge: step.edge,
            background: step.background,
            alpha: step.alpha,
            linear_light: step.linear_light,
        } = self.pixels;
        (step.depth, step.like) = (self.depth, self.like);
        vec![step]
    }
}

#[derive(Args, Clone, Debug)]
pub struct RotateArgs {
    /// Counter-clockwise, about the centre: 30, -30, 30deg or 0.5rad
    #[arg(long, default_value = "-0.5rad", allow_hyphen_values = true, value_parser = values::angle)]
    angle: f64,
    /// The interpolation filter
    #[arg(long, default_value = "linear")]
    filter: Filter,
    /// Grow the canvas to hold the whole image
    #[arg(long)]
    expand: bool,
    /// Who works out the weights
    #[arg(long, default_value = "auto")]
    precision: Precision,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for RotateArgs {
    const NAME: &'static str = "rotate";

    fn steps(&self) -> Vec<Step> {
        let mut rotate = Rotate::new(self.angle);
        (rotate.filter, rotate.expand, rotate.precision) = (self.filter, self.expand, self.precision);
        self.shared.around(rotate)
    }
}

#[derive(Args, Clone, Debug)]
#[command(group = ArgGroup::new("target").required(true))]
pub struct ScaleArgs {
    /// Multiply the size: 0.5, or 2,1 for each axis
    #[arg(long, group = "target", value_name = "F[,FY]", allow_hyphen_values = true, value_parser = values::factor)]
    factor: Option<[f64; 2]>,
    /// Scale to this frame; see --fit
    #[arg(long, group = "target", value_name = "WxH", allow_hyphen_values = true, value_parser = values::size)]
    size: Option<[u32; 2]>,
    /// Scale to this width, keeping the shape
    #[arg(long, group = "target", value_name = "W", allow_hyphen_values = true, value_parser = values::side)]
    width: Option<u32>,
    /// Scale to this height, keeping the shape
    #[arg(long, group = "target", value_name = "H", allow_hyphen_values = true, value_parser = values::side)]
    height: Option<u32>,
    /// How the image meets a --size of another shape
    #[arg(long, default_value = "stretch", conflicts_with_all = ["factor", "width", "height"])]
    fit: Fit,
    /// The resampling filter
    #[arg(long, default_value = "cubic")]
    filter: Filter,
    /// Leave smaller images alone
    #[arg(long)]
    no_enlarge: bool,
    /// Do not widen the filter when shrinking
    #[arg(long)]
    no_antialias: bool,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for ScaleArgs {
    const NAME: &'static str = "scale";

    fn steps(&self) -> Vec<Step> {
        let size = (self.factor.map(|[across, down]| Size::Factor(across, down)))
            .or(self.size.map(|[width, height]| Size::Frame(width, height, self.fit)))
            .or(self.width.map(Size::Width))
            .or(self.height.map(Size::Height));
        let mut scale = Scale::new(size.expect("the parser requires one of the group"));
        (scale.filter, scale.enlarge, scale.antialias) = (self.filter, !self.no_enlarge, !self.no_antialias);
        self.shared.around(scale)
    }
}

#[derive(Args, Clone, Debug)]
pub struct PixelizeArgs {
    /// The size of a block
    #[arg(long, value_name = "W[xH]", default_value = "16", allow_hyphen_values = true, value_parser = values::block)]
    block: [u32; 2],
    /// Where a block starts; may be negative
    #[arg(long, value_name = "X,Y", default_value = "0,0", allow_hyphen_values = true, value_parser = values::offset)]
    offset: [i32; 2],
    /// Change only this part, which may overhang the image; repeat for more
    #[arg(long, value_name = "X,Y,WxH", allow_hyphen_values = true, value_parser = values::region)]
    region: Vec<Region>,
    /// The shape drawn in each block
    #[arg(long, default_value = "square")]
    shape: Shape,
    /// The shape's size within its block: above 0, at most 1
    #[arg(long, value_name = "RX[,RY]", default_value = "1", allow_hyphen_values = true, value_parser = values::ratio)]
    ratio: [f64; 2],
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for PixelizeArgs {
    const NAME: &'static str = "pixelize";

    fn steps(&self) -> Vec<Step> {
        let mut pixelize = Pixelize::default();
        let mut regions = self.region.iter().copied();
        (pixelize.region, pixelize.more_regions) = (regions.next(), regions.collect());
        (pixelize.block, pixelize.offset) = (self.block, self.offset);
        (pixelize.shape, pixelize.ratio) = (self.shape, self.ratio);
        self.shared.around(pixelize)
    }
}

#[derive(Args, Clone, Debug)]
struct ToneArgs {
    /// Multiply by this before rounding
    #[arg(long, value_name = "F", default_value = "1", allow_hyphen_values = true, value_parser = values::level)]
    gain: f64,
    /// Give full scale where the result is above this level, and 0 elsewhere
    #[arg(long, value_name = "N", allow_hyphen_values = true, value_parser = values::level)]
    threshold: Option<f64>,
}

impl ToneArgs {
    fn tone(&self) -> Tone {
        let mut tone = Tone::default();
        (tone.gain, tone.threshold) = (self.gain, self.threshold);
        tone
    }
}

#[derive(Args, Clone, Debug)]
pub struct SobelArgs {
    /// How the two gradients combine
    #[arg(long, default_value = "l1")]
    norm: Norm,
    /// One gradient alone: its magnitude, or signed with --depth f32
    #[arg(long)]
    axis: Option<Axis>,
    /// How the GPU reads the source [default: the faster]
    #[arg(long)]
    variant: Option<Variant>,
    #[command(flatten)]
    tone: ToneArgs,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for SobelArgs {
    const NAME: &'static str = "sobel";

    fn steps(&self) -> Vec<Step> {
        let mut sobel = Sobel::default();
        (sobel.norm, sobel.axis, sobel.variant, sobel.tone) = (self.norm, self.axis, self.variant, self.tone.tone());
        self.shared.around(sobel)
    }
}

#[derive(Args, Clone, Debug)]
pub struct MovingAverageArgs {
    /// The window's reach on each side; 13,0 averages along rows only
    #[arg(long, value_name = "R[,RY]", default_value = "1", allow_hyphen_values = true, value_parser = values::radius)]
    radius: [u32; 2],
    #[command(flatten)]
    tone: ToneArgs,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for MovingAverageArgs {
    const NAME: &'static str = "moving-average";

    fn steps(&self) -> Vec<Step> {
        let mut average = MovingAverage::default();
        (average.radius, average.tone) = (self.radius, self.tone.tone());
        self.shared.around(average)
    }
}

#[derive(Args, Clone, Debug)]
pub struct ChainArgs {
    /// An operation with its flags, in quotes; repeat for each step
    #[arg(long = "step", value_name = "'OP FLAGS'", required = true, value_parser = step)]
    steps: Vec<Step>,
}

impl OperationArgs for ChainArgs {
    const NAME: &'static str = "chain";

    fn steps(&self) -> Vec<Step> {
        self.steps.clone()
    }
}

#[derive(Parser)]
#[command(name = "--step", no_binary_name = true, args_override_self = true)]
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
}

/// No value holds a space, and a shell's rules would take `#fff` for a comment.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(|word| word.replace(['"', '\''], ""))
}

/// Parses an operation and its flags, such as `rotate --angle 30`.
pub fn step(text: &str) -> Result<Step, String> {
    let command = StepCommand::try_parse_from(words(text)).map_err(|error| {
        let error = error.to_string();
        let cause = error.split("\n\nUsage:").next().unwrap_or_default().trim_start_matches("error: ").trim_end();
        format!("{cause}\n\nA step is rotate, scale, pixelize, sobel or moving-average, with no flags about files.")
    })?;
    let mut steps = match command {
        StepCommand::Rotate(args) => args.steps(),
        StepCommand::Scale(args) => args.steps(),
        StepCommand::Pixelize(args) => args.steps(),
        StepCommand::Sobel(args) => args.steps(),
        StepCommand::MovingAverage(args) => args.steps(),
    };
    Ok(steps.remove(0))
}
