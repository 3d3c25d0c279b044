//! Pixels for the terminal at hand: kitty, iTerm2 or sixel graphics, or else half blocks.

use anyhow::Result;
use image::{RgbImage, imageops};
use ratatui::layout::Size;
use ratatui_image::Resize;
use ratatui_image::picker::{Capability, Picker, ProtocolType};
use ratatui_image::protocol::{Protocol, halfblocks::Halfblocks, kitty::Kitty};

/// How pixels reach the terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum GraphicsMethod {
    /// Ask the terminal
    Auto,
    /// The kitty graphics protocol
    Kitty,
    /// iTerm2's inline images
    Iterm2,
    /// DEC sixels
    Sixel,
    /// Two coloured half blocks to a character, which any terminal can show
    Blocks,
}

pub struct Graphics(Picker);

impl Graphics {
    /// Asks the terminal what it can do, and for the size of its characters.
    pub fn detect(method: GraphicsMethod) -> Self {
        let answer = (method != GraphicsMethod::Blocks).then(Picker::from_query_stdio);
        let mut picker = answer.and_then(Result::ok).unwrap_or_else(Picker::halfblocks);
        match method {
            GraphicsMethod::Kitty => picker.set_protocol_type(ProtocolType::Kitty),
            GraphicsMethod::Iterm2 => picker.set_protocol_type(ProtocolType::Iterm2),
            GraphicsMethod::Sixel => picker.set_protocol_type(ProtocolType::Sixel),
            GraphicsMethod::Auto | GraphicsMethod::Blocks => {}
        }
        Self(picker)
    }

    /// The pixels across and down in `cells`.
    pub fn pixels_in(&self, cells: Size) -> [u32; 2] {
        let font = self.0.font_size();
        let cell = if self.0.protocol_type() == ProtocolType::Halfblocks { [1, 2] } else { [font.width, font.height] };
        [u32::from(cells.width) * u32::from(cell[0].max(1)), u32::from(cells.height) * u32::from(cell[1].max(1))]
    }

    /// Encodes `picture` pixel for pixel, padded to whole cells.
    pub fn encode(&self, picture: &RgbImage) -> Result<Protocol> {
        let [cell_width, cell_height] = self.pixels_in(Size::new(1, 1));
        let cells =
            Size::new(picture.width().div_ceil(cell_width) as u16, picture.height().div_ceil(cell_height) as u16);
        let [width, height] = self.pixels_in(cells);
        let mut padded = RgbImage::new(width, height);
        imageops::replace(&mut padded, picture, 0, 0);
        Ok(match self.0.protocol_type() {
            ProtocolType::Halfblocks => Protocol::Halfblocks(Halfblocks::new(padded.into(), cells)?),
            ProtocolType::Kitty => {
                // With one id, each frame replaces the last in the terminal's memory.
                let (id, in_tmux) = (std::process::id(), self.0.tmux_detected());
                let compress = self.0.capabilities().contains(&Capability::KittyCompression);
                Protocol::Kitty(Kitty::new(padded.into(), cells, id, in_tmux, compress, false)?)
            }
            _ => self.0.new_protocol(padded.into(), cells, Resize::Fit(None))?,
        })
    }
}
