//! The command line. Data flows one way: arguments, jobs, decode, plan, device, check, encode, report.

#![allow(dead_code)]

mod check;
mod device_choice;
mod devices;
mod exit;
mod lists;
mod manual;
mod record;
mod selftest;
mod steps;
mod terminal;
mod values;
mod walk;

use clap::{Parser, Subcommand};
use exit::Exit;

/// Rotate, scale, pixelize, Sobel and moving average on CUDA textures, with the same bytes on GPU and CPU
#[derive(Parser)]
#[command(name = "texresample", version, max_term_width = 110, after_help = OVERVIEW)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const OVERVIEW: &str = "\
Examples:
  texresample rotate --angle 30 photo.png      writes photo_rotate.png
  texresample rotate photo.png --verify        checks the GPU against the reference
  texresample scale --help                     the options of one command

Exit codes:
  0  done; any check passed
  1  a check failed
  2  bad usage, bad input or an I/O error
  3  the GPU that was asked for is missing or failed";

#[derive(Subcommand)]
enum Command {
    /// Compare two images, or two folders of them, and say what is likely wrong
    #[command(after_help = check::compare::EXAMPLES)]
    Compare(check::compare::Args),
    /// List the GPUs and the CPU's SIMD level
    #[command(after_help = "Example:\n  texresample devices")]
    Devices(devices::Args),
    /// Check this machine's devices against the reference
    #[command(after_help = "Example:\n  texresample selftest --device gpu")]
    Selftest(selftest::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  texresample completions bash > ~/.local/share/bash-completion/completions/texresample"
    )]
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    #[command(after_help = "Examples:\n  texresample man | man -l -\n  texresample man rotate > texresample-rotate.1")]
    Man(manual::ManArgs),
}

impl Cli {
    /// Runs the command, and prints the error that ends it, if any.
    pub fn run(self) -> Exit {
        let outcome = match self.command {
            Command::Compare(args) => check::compare::run(&args),
            Command::Devices(args) => devices::run(&args),
            Command::Selftest(args) => selftest::run(&args),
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
