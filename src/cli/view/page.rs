//! What the viewer draws: the picture or the list of keys, above two lines of status.

use super::worker::Preview;
use crate::cli::terminal::escaped;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};
use ratatui_image::protocol::Protocol;

const STATUS_LINES: u16 = 2;

const KEYS: [(&str, &str); 17] = [
    ("i", "the plain image"),
    ("t", "Sobel from the texture"),
    ("s", "Sobel through shared memory"),
    ("b", "Sobel or the 3x3 mean"),
    ("p", "threshold 150 on or off (Sobel and mean)"),
    ("- =", "gain down or up by 0.1 (Sobel and mean)"),
    ("r c x m", "rotate, scale, pixelize, moving average"),
    ("[ ]", "less or more: angle, factor, block or radius"),
    ("{ }", "the angle by one degree"),
    ("f", "the next filter (rotate and scale)"),
    ("e", "the next edge mode"),
    ("d", "the difference from the reference, from exact, or off"),
    ("z Z", "zoom in or out"),
    ("arrows", "pan; h j k l do too"),
    ("0", "the whole image"),
    ("?", "this list"),
    ("q Esc", "leave, and print the command for what is shown"),
];

pub struct Page<'a> {
    pub frame: &'a Preview,
    /// `None` shows the keys instead.
    pub picture: Option<&'a Protocol>,
    pub zoom: u32,
    /// Takes the place of the frame's remark.
    pub notice: Option<&'a str>,
}

/// The cells that the picture may fill.
pub fn picture_cells(screen: Size) -> Size {
    Size::new(screen.width.max(1), screen.height.saturating_sub(STATUS_LINES).max(1))
}

impl Page<'_> {
    pub fn render(&self, screen: &mut ratatui::Frame) {
        let rows = Layout::vertical([Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1)]);
        let [main, status, detail] = rows.areas(screen.area());
        let centred =
            |size: Size| -> Rect { main.centered(Constraint::Length(size.width), Constraint::Length(size.height)) };
        match self.picture {
            Some(picture) => screen.render_widget(ratatui_image::Image::new(picture), centred(picture.size())),
            None => {
                let keys = Text::from_iter(
                    KEYS.map(|(keys, what)| Line::from(vec![format!("{keys:>8}  ").bold(), what.into()])),
                );
                screen.render_widget(&keys, centred(Size::new(keys.width() as u16, keys.height() as u16)));
            }
        }
        let Preview { settings, image, device_name, time, remark, .. } = self.frame;
        let rate = 1.0 / time.as_secs_f64();
        let rate = format!("{rate:.*} fps", usize::from(rate < 10.0));
        // The device comes last, so that a narrow terminal cuts its long name rather than the rate.
        screen
            .render_widget(Line::from(format!(" {} | {rate} | {device_name}", settings.describe())).reversed(), status);
        let layout = image.layout();
        let usual = format!("{}x{}, zoom {}x | ? keys | q leave", layout.width, layout.height, self.zoom);
        let text = self.notice.or(remark.as_deref()).unwrap_or(&usual);
        screen.render_widget(Line::from(format!(" {}", escaped(text))), detail);
    }
}
