//! The viewer's loop: keys change the settings, the worker answers with frames, and the screen shows the newest.

use super::graphics::Graphics;
use super::page::{self, Page};
use super::screen::Screen;
use super::settings::ViewSettings;
use super::viewport::Viewport;
use super::worker::{Preview, Worker};
use crate::cli::exit::Exit;
use anyhow::{Result, bail};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::layout::Size;
use ratatui_image::protocol::Protocol;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// How often keys are read while the worker is busy.
const TICK: Duration = Duration::from_millis(20);
/// A frame that takes longer than this gets a notice.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Session {
    requests: Sender<ViewSettings>,
    frames: Receiver<Result<Preview>>,
    graphics: Graphics,
    wanted: ViewSettings,
    /// When the worker was asked for the frame that it is making.
    asked: Option<Instant>,
    shown: Preview,
    viewport: Viewport,
    /// The encoded picture of `shown`, and what it was made for.
    picture: Option<(Protocol, Viewport, Size)>,
    error: Option<String>,
    shows_keys: bool,
    leaving: Leaving,
}

#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    No,
    /// Once the keys pressed before have had their effect.
    WhenDone,
    Now,
}

impl Session {
    pub fn new(worker: Worker, first: Preview, graphics: Graphics) -> Result<Self> {
        let (requests, frames) = worker.spawn()?;
        Ok(Self {
            requests,
            frames,
            graphics,
            wanted: first.settings,
            asked: None,
            shown: first,
            viewport: Viewport::default(),
            picture: None,
            error: None,
            shows_keys: false,
            leaving: Leaving::No,
        })
    }

    /// Returns the frame that was last on screen.
    pub fn run(mut self, screen: &mut Screen) -> Result<Preview> {
        loop {
            if self.asked.is_none() && self.wanted != self.shown.settings {
                self.requests.send(self.wanted)?;
                self.asked = Some(Instant::now());
            }
            if self.asked.is_some() {
                self.await_frame()?;
            }
            self.draw(screen)?;
            let is_idle = self.asked.is_none() && self.wanted == self.shown.settings;
            if self.leaving == Leaving::Now || (self.leaving == Leaving::WhenDone && is_idle) {
                return Ok(self.shown);
            }
            if is_idle {
                self.handle(event::read()?);
            }
            // A held key must not queue up frames.
            while event::poll(Duration::ZERO)? {
                self.handle(event::read()?);
            }
        }
    }

    fn await_frame(&mut self) -> Result<()> {
        match self.frames.recv_timeout(TICK) {
            Ok(Ok(frame)) => (self.shown, self.picture, self.asked) = (frame, None, None),
            Ok(Err(error)) if Exit::of(&error) == Exit::GpuFailed => return Err(error),
            Ok(Err(error)) => {
                (self.wanted, self.error, self.asked) = (self.shown.settings, Some(format!("{error:#}")), None)
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => bail!("the preview's thread has stopped"),
        }
        Ok(())
    }

    fn handle(&mut self, event: Event) {
        let Event::Key(KeyEvent { code, modifiers, kind: KeyEventKind::Press | KeyEventKind::Repeat, .. }) = event
        else {
            return;
        };
        // Windows reports AltGr, which some keyboards need for brackets, as Control and Alt.
        if modifiers.contains(KeyModifiers::CONTROL) && !modifiers.contains(KeyModifiers::ALT) {
            if code == KeyCode::Char('c') {
                self.leaving = Leaving::Now;
            }
            return;
        }
        if self.leaving != Leaving::No {
            return;
        }
        self.error = None;
        let showed_keys = std::mem::take(&mut self.shows_keys);
        match code {
            KeyCode::Char('?') => self.shows_keys = !showed_keys,
            KeyCode::Esc if showed_keys => {}
            KeyCode::Esc | KeyCode::Char('q' | 'Q') => self.leaving = Leaving::WhenDone,
            KeyCode::Char('z') => self.viewport.zoom_in(),
            KeyCode::Char('Z') => self.viewport.zoom_out(),
            KeyCode::Char('0') => self.viewport = Viewport::default(),
            KeyCode::Left | KeyCode::Char('h') => self.viewport.pan(0, -1.0),
            KeyCode::Right | KeyCode::Char('l') => self.viewport.pan(0, 1.0),
            KeyCode::Up | KeyCode::Char('k') => self.viewport.pan(1, -1.0),
            KeyCode::Down | KeyCode::Char('j') => self.viewport.pan(1, 1.0),
            KeyCode::Char(key) => self.wanted.press(key.to_ascii_lowercase()),
            _ => {}
        }
    }

    fn draw(&mut self, screen: &mut Screen) -> Result<()> {
        let cells = page::picture_cells(screen.size()?);
        if self.shows_keys {
            self.picture = None;
        } else if self.picture.as_ref().is_none_or(|(_, viewport, size)| (*viewport, *size) != (self.viewport, cells)) {
            let pixels = self.viewport.draw(&*self.shown.image.pixels()?, self.graphics.pixels_in(cells));
            self.picture = Some((self.graphics.encode(&pixels)?, self.viewport, cells));
        }
        let is_slow = self.asked.is_some_and(|asked| asked.elapsed() > PATIENCE);
        let page = Page {
            frame: &self.shown,
            picture: self.picture.as_ref().map(|(picture, ..)| picture),
            zoom: self.viewport.zoom,
            notice: if is_slow { Some("working; Ctrl-C leaves at once") } else { self.error.as_deref() },
        };
        Ok(screen.draw(|frame| page.render(frame))?)
    }
}
