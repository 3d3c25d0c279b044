//! The `texresample` command: parse, run, exit code.

mod cli;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::flags::parse::<cli::Cli>().run().into()
}
