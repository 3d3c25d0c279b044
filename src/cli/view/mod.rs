//! The `view` command: a live preview in the terminal.

mod graphics;
mod page;
mod screen;
mod session;
mod settings;
mod viewport;
mod worker;

use super::device_choice::DeviceArg;
use super::exit::Exit;
use super::terminal::{self, shown};
use anyhow::{Context, Result, ensure};
use graphics::{Graphics, GraphicsMethod};
use screen::Screen;
use session::Session;
use settings::ViewSettings;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use texresample::Image;
use worker::Worker;

pub const EXAMPLES: &str = "\
Example:
  texresample view photo.png --device gpu

Press ? for the keys. On leaving, the viewer prints the command that gives what was on screen.";

#[derive(clap::Args, Debug)]
pub struct ViewArgs {
    /// The image to look at
    image: PathBuf,
    #[command(flatten)]
    device: DeviceArg,
    /// How pixels reach the terminal
    #[arg(long, value_name = "METHOD", default_value = "auto")]
    graphics: GraphicsMethod,
}

pub fn run(args: &ViewArgs) -> Result<Exit> {
    #[cfg(unix)]
    super::batch::interrupt::signals::watch(screen::restore_for_good);
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "view needs a terminal (with ssh, add -t); in a script, run an operation such as `texresample sobel`"
    );
    let source = Image::open(&args.image).with_context(|| shown(&args.image))?;
    let worker = Worker::new(source, args.device.device)?;
    let first = worker.frame(ViewSettings::default()).with_context(|| shown(&args.image))?;

    let mut screen = Screen::take()?;
    let graphics = screen.exclusively(|| Graphics::detect(args.graphics));
    let last = Session::new(worker, first, graphics)?.run(&mut screen)?;
    drop(screen);
    terminal::print(last.settings.command(&args.image, last.device))?;
    Ok(Exit::Done)
}
