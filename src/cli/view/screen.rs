//! Taking over the terminal, and giving it back however the process ends.

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::execute;
use ratatui::crossterm::style::ResetColor;
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use ratatui::{Frame, Terminal};
use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Read and changed under stdout's lock, so that nothing is drawn on a terminal that was given back.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal in raw mode, on its alternate screen. Ratatui's own `Drop` panics once the terminal has hung up.
pub struct Screen(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl Screen {
    pub fn take() -> io::Result<Self> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report_panic(panic);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let screen = Self(ManuallyDrop::new(Terminal::new(backend)?));
        let mut stdout = io::stdout().lock();
        TAKEN.store(true, SeqCst);
        enable_raw_mode()?;
        execute!(stdout, EnterAlternateScreen)?;
        Ok(screen)
    }

    /// Runs `talk`, which may use the terminal, while no other thread can give it back.
    pub fn exclusively<T>(&self, talk: impl FnOnce() -> T) -> T {
        let _stdout = io::stdout().lock();
        talk()
    }

    pub fn size(&self) -> io::Result<ratatui::layout::Size> {
        self.0.size()
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let _stdout = io::stdout().lock();
        if TAKEN.load(SeqCst) {
            self.0.draw(render)?;
        }
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    let mut stdout = io::stdout().lock();
    if TAKEN.swap(false, SeqCst) {
        // After a hang-up there is no terminal left to restore, nor to complain to.
        let _ = disable_raw_mode();
        let _ = execute!(stdout, ResetColor, LeaveAlternateScreen, Show);
    }
}

/// For a signal that ends the process: no thread can take the terminal after this.
#[cfg(unix)]
pub fn restore_for_good() {
    std::mem::forget(io::stdout().lock());
    restore();
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::process::{Command, Stdio};

    /// Runs itself again on a terminal, where it fails while it holds the screen.
    #[test]
    #[ignore = "needs util-linux's script"]
    fn a_panic_or_an_error_restores_the_terminal() {
        const WAY: &str = "TEXRESAMPLE_TEST_FAILURE";
        if let Ok(way) = std::env::var(WAY) {
            let fail = || -> io::Result<()> {
                let mut screen = Screen::take()?;
                screen.draw(|_| assert!(way != "panic", "planted"))?;
                Err(io::Error::other("planted"))
            };
            return fail().unwrap();
        }
        let this_test =
            format!("'{}' a_panic_or_an_error --ignored --nocapture", std::env::current_exe().unwrap().display());
        for way in ["panic", "error"] {
            let line = format!("stty rows 24 cols 80; stty -g; {this_test}; stty -g");
            let mut command = Command::new("script");
            let output = command.args(["-qc", &line, "/dev/null"]).env(WAY, way).stdin(Stdio::null()).output().unwrap();
            let text = String::from_utf8_lossy(&output.stdout);
            assert_eq!(text.lines().next(), text.lines().last(), "{text}");
            let places = ["\x1b[?1049h", "\x1b[?1049l\x1b[?25h", "planted"].map(|part| text.find(part));
            assert!(places[0].is_some() && places.is_sorted(), "{text}");
        }
    }
}
