//! Everything in a GIF but its pixels.

use super::{APPLICATION, COMMENT, CONTROL, EXTENSION, FRAME, PROFILE_NAME, TRAILER, XMP_NAME, greys, xmp_ramp};
use crate::error::{Error, Result};
use crate::format::decode::Header;
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::leftovers::Leftovers;
use crate::format::notes::MAX_METADATA;
use crate::format::{Format, Worth, damaged};
use crate::image::metadata::Density;
use crate::image::{Depth, Layout, Palette};
use std::io::{Seek, SeekFrom};
use std::ops::Range;

/// A code of 12 bits stands for at most 4096 pixels.
const MAX_PIXELS_PER_BYTE: u64 = 4096;

/// What a frame's control block says.
#[derive(Clone, Copy, Default)]
pub(super) struct FrameControl {
    pub transparent: Option<u8>,
    /// What becomes of the frame before the next is drawn.
    pub disposal: u8,
}

/// Where a frame lies, on the screen and in the file.
#[derive(Clone)]
pub(super) struct GifFrame {
    pub corner: [usize; 2],
    pub size: [usize; 2],
    pub interlaced: bool,
    pub code_bits: u8,
    pub data: Range<u64>,
    pub control: FrameControl,
    pub own_palette: Option<Palette>,
}

/// The frames, of which there is at least one, and what they share.
pub(super) struct GifScreen {
    pub frames: Vec<GifFrame>,
    palette: Option<Palette>,
    background: u8,
}

impl GifScreen {
    /// A frame's colours, and the index of the pixels that it does not cover.
    pub fn colors_of(&self, frame: &GifFrame) -> (Palette, u8) {
        let shared = self.palette.as_ref().filter(|_| frame.own_palette.is_none());
        let background =
            Some(self.background).filter(|&index| shared.is_some_and(|all| all.colors.len() > index.into()));
        let plain = || Palette { colors: greys(), has_alpha: false };
        let mut palette = frame.own_palette.as_ref().or(shared).cloned().unwrap_or_else(plain);
        if let Some(index) = frame.control.transparent {
            palette.pad_to_hold(index);
            (palette.colors[usize::from(index)][3], palette.has_alpha) = (0, true);
        }
        (palette, frame.control.transparent.or(background).unwrap_or(0))
    }
}

impl GifFrame {
    /// Refuses a frame that its data cannot fill. The message names `layout`.
    pub fn check(&self, layout: Layout) -> Result<()> {
        if !(1..=11).contains(&self.code_bits) {
            return Err(damaged(Format::Gif, format!("its codes start at {} bits", self.code_bits)));
        }
        check_holds(layout, (self.size[0] * self.size[1]) as u64 / MAX_PIXELS_PER_BYTE, self.data.end - self.data.start)
    }
}

/// The header has no palette yet. Unless `all_frames` are listed, the later ones are among its findings.
pub(super) fn read(source: &mut FileBytes, max_pixels: u64, all_frames: bool) -> Result<(Header, GifScreen)> {
    let [_, _, _, _, _, _, w0, w1, h0, h1, flags, background, aspect] = source.array()?;
    let mut header = Header::from(Layout::new(number(w0, w1) as u32, number(h0, h1) as u32, 1, Depth::U8));
    let palette = read_palette(source, flags)?;
    header.metadata.density = Density::new([64.0, f64::from(aspect) + 15.0], None).filter(|_| aspect != 0);
    let (control, leftovers) = Default::default();
    let mut walk = BlockWalk { source, header, control, frames: Vec::new(), all_frames, leftovers };
    let ended = walk.all_blocks();
    let BlockWalk { source, mut header, frames, mut leftovers, .. } = walk;
    let first = match (frames.first(), ended) {
        (Some(first), Ok(())) => first,
        (Some(first), Err(Error::InvalidImage(_))) => {
            header.findings.damaged("the GIF is cut short or broken after its first frame");
            first
        }
        (_, Err(error)) => return Err(error),
        (None, Ok(())) => return Err(damaged(Format::Gif, "it has no frame")),
    };
    // As in other readers, the screen grows to hold the first frame.
    let layout = &mut header.layout;
    layout.width = layout.width.max((first.corner[0] + first.size[0]) as u32);
    layout.height = layout.height.max((first.corner[1] + first.size[1]) as u32);
    layout.check(max_pixels)?;
    first.check(*layout)?;
    let end = source.stream_position()?;
    leftovers.add_range(source, end..u64::MAX)?;
    leftovers.report(source.len(), &mut header.findings);
    Ok((header, GifScreen { frames, palette, background }))
}

fn number(low: u8, high: u8) -> usize {
    u16::from_le_bytes([low, high]).into()
}

fn read_palette(source: &mut FileBytes, flags: u8) -> Result<Option<Palette>> {
    if flags & 0x80 == 0 {
        return Ok(None);
    }
    let mut colors = vec![[0, 0, 0, 255]; 2 << (flags & 7)];
    colors.iter_mut().try_for_each(|color| source.fill(&mut color[..3]))?;
    Ok(Some(Palette { colors, has_alpha: false }))
}

/// Steps past a run of sub-blocks, and returns their length less the empty one that ends them.
fn skip_sub_blocks(source: &mut FileBytes) -> Result<u64> {
    let mut total = 0;
    while let [len @ 1..=255] = source.array()? {
        source.seek_relative(len.into())?;
        total += 1 + u64::from(len);
    }
    Ok(total)
}

fn joined(mut sub_blocks: &[u8]) -> Vec<u8> {
    let mut data = Vec::new();
    while let Some(&len) = sub_blocks.split_off_first() {
        data.extend(sub_blocks.split_off(..usize::from(len)).unwrap_or_default());
    }
    data
}

struct BlockWalk<'a> {
    source: &'a mut FileBytes,
    header: Header,
    /// For the next frame.
    control: FrameControl,
    frames: Vec<GifFrame>,
    all_frames: bool,
    leftovers: Leftovers,
}

impl BlockWalk<'_> {
    fn all_blocks(&mut self) -> Result<()> {
        loop {
            match self.source.array()? {
                [EXTENSION] => self.extension()?,
                [FRAME] => self.frame()?,
                [TRAILER] => return Ok(()),
                // Some programs end a block twice.
                [0] => {}
                _ => self.header.findings.damaged("the GIF has stray bytes between its blocks"),
            }
        }
    }

    fn extension(&mut self) -> Result<()> {
        let ([label], start) = (self.source.array()?, self.source.stream_position()?);
        let len = skip_sub_blocks(self.source)?;
        if len > MAX_METADATA as u64 {
            self.leftovers.count(len);
            return Ok(());
        }
        let stored = self.source.read_range(start..start + len)?;
        self.source.seek(SeekFrom::Start(start + len + 1))?;
        match (label, &stored[..], stored.get(1..12)) {
            (CONTROL, &[4, flags, _, _, index, ..], _) => {
                self.control =
                    FrameControl { transparent: (flags & 1 == 1).then_some(index), disposal: flags >> 2 & 7 };
            }
            (COMMENT, ..) => self.header.take_comment(&joined(&stored)),
            (APPLICATION, _, Some(XMP_NAME)) => match stored[12..].strip_suffix(&xmp_ramp()[..]) {
                Some(packet) => self.header.take_xmp(packet),
                None => self.header.take_xmp(&joined(&stored[12..])),
            },
            (APPLICATION, _, Some(PROFILE_NAME)) => {
                self.header.metadata.icc_profile = Some(joined(&stored[12..]).into());
            }
            // ImageMagick's places for IPTC.
            (APPLICATION, _, Some(b"MGKIPTC0000" | b"MGK8BIM0000")) => {
                self.header.findings.leave_behind("its IPTC", Worth::Metadata);
            }
            _ => self.leftovers.count(len),
        }
        Ok(())
    }

    fn frame(&mut self) -> Result<()> {
        let is_listed = self.all_frames || self.frames.is_empty();
        self.header.findings.later_images(!is_listed);
        let [x0, x1, y0, y1, w0, w1, h0, h1, flags] = self.source.array()?;
        let (own_palette, [code_bits]) = (read_palette(self.source, flags)?, self.source.array()?);
        let start = self.source.stream_position()?;
        let (data, control) = (start..start + skip_sub_blocks(self.source)?, std::mem::take(&mut self.control));
        let (corner, size) = ([number(x0, x1), number(y0, y1)], [number(w0, w1), number(h0, h1)]);
        let frame = GifFrame { corner, size, interlaced: flags & 0x40 != 0, code_bits, data, control, own_palette };
        self.frames.extend(is_listed.then_some(frame));
        Ok(())
    }
}
