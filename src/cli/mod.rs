//! The command line. It turns arguments into requests for the library's engine, and outcomes into reports.

mod batch;
mod bench;
mod check;
mod device_choice;
mod devices;
mod examples;
mod exit;
pub mod flags;
mod help;
mod images;
mod lists;
mod manual;
mod raw;
mod record;
mod sample;
mod selftest;
mod steps;
mod streams;
mod terminal;
mod values;
#[cfg(feature = "viewer")]
mod view;
mod walk;

use clap::{Parser, Subcommand};
use exit::Exit;

/// Rotate, scale, warp, pixelize, Sobel and blur on CUDA textures, with the same bytes on GPU and CPU
#[derive(Parser)]
#[command(name = "texresample", version, max_term_width = 110, args_override_self = true, after_help = examples::OVERVIEW)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Building only the chosen command's flags saves a tenth of a small job. A doc comment on a struct of flags would then
// replace the command's own description, so those have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Turn images about their centre, or another point
    #[command(after_help = examples::ROTATE)]
    Rotate(batch::BatchArgs<steps::RotateArgs>),
    /// Change the size of images
    #[command(visible_alias = "resize", after_help = examples::SCALE)]
    Scale(batch::BatchArgs<steps::ScaleArgs>),
    /// Cut out a rectangle, or pad
    #[command(after_help = examples::CROP)]
    Crop(batch::BatchArgs<steps::CropArgs>),
    /// Mirror images
    #[command(after_help = examples::FLIP)]
    Flip(batch::BatchArgs<steps::FlipArgs>),
    /// Move pixels by a matrix, four corners or a map
    #[command(after_help = examples::WARP)]
    Warp(batch::BatchArgs<steps::WarpArgs>),
    /// Replace blocks of pixels by their means
    #[command(visible_alias = "pixelate", after_help = examples::PIXELIZE)]
    Pixelize(batch::BatchArgs<steps::PixelizeArgs>),
    /// Find edges with the 3x3 Sobel kernels
    #[command(after_help = examples::SOBEL)]
    Sobel(batch::BatchArgs<steps::SobelArgs>),
    /// Average over a sliding window
    #[command(visible_aliases = ["average", "blur"], after_help = examples::MOVING_AVERAGE)]
    MovingAverage(batch::BatchArgs<steps::MovingAverageArgs>),
    /// Blur with a Gaussian
    #[command(after_help = examples::GAUSSIAN)]
    Gaussian(batch::BatchArgs<steps::GaussianArgs>),
    /// Run several operations with one decode and one encode
    #[command(after_help = examples::CHAIN)]
    Chain(batch::BatchArgs<steps::ChainArgs>),
    /// Print an image's value at any points, as a texture fetch would give it
    #[command(after_help = examples::SAMPLE)]
    Sample(sample::SampleArgs),
    /// Compare two images, or two folders of them, and say what is likely wrong
    #[command(after_help = check::compare::EXAMPLES)]
    Compare(check::compare::CompareArgs),
    /// List the GPUs and the CPU's SIMD level
    #[command(after_help = "Example:\n  texresample devices")]
    Devices(devices::DevicesArgs),
    /// Check this machine's devices against the reference
    #[command(after_help = "Example:\n  texresample selftest --device gpu")]
    Selftest(selftest::SelftestArgs),
    /// Time this machine's devices, stage by stage
    #[command(after_help = "Example:\n  texresample bench photo.png --step 'rotate --filter cubic'")]
    Bench(bench::BenchArgs),
    /// Preview the operations live, in the terminal
    #[cfg(feature = "viewer")]
    #[command(after_help = view::EXAMPLES)]
    View(view::ViewArgs),
    /// Print a shell's completion script
    #[command(after_help = examples::COMPLETIONS)]
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    #[command(after_help = examples::MAN)]
    Man(manual::ManArgs),
}

impl Cli {
    /// Runs the command, and prints the error that ends it, if any.
    pub fn run(self) -> Exit {
        let outcome = match self.command {
            Command::Rotate(args) => args.run(),
            Command::Scale(args) => args.run(),
            Command::Pixelize(args) => args.run(),
            Command::Sobel(args) => args.run(),
            Command::MovingAverage(args) => args.run(),
            Command::Crop(args) => args.run(),
            Command::Flip(args) => args.run(),
            Command::Warp(args) => args.run(),
            Command::Gaussian(args) => args.run(),
            Command::Chain(args) => args.run(),
            Command::Sample(args) => sample::run(&args),
            Command::Compare(args) => check::compare::run(&args),
            Command::Devices(args) => devices::run(&args),
            Command::Selftest(args) => selftest::run(&args),
            Command::Bench(args) => bench::run(&args),
            #[cfg(feature = "viewer")]
            Command::View(args) => view::run(&args),
            Command::Completions(args) => manual::completions(&args),
            Command::Man(args) => manual::man(&args),
        };
        outcome.unwrap_or_else(|error| {
            if exit::is_closed_pipe(&error) {
                return Exit::Done;
            }
            terminal::error(format_args!("{error:#}"));
            Exit::of(&error)
        })
    }
}
