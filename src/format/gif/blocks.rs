//! Everything in a GIF but its pixels.

use super::{APPLICATION, COMMENT, CONTROL, EXTENSION, FRAME, PROFILE_NAME, TRAILER, XMP_NAME, xmp_ramp};
use crate::error::{Error, Result};
use crate::format::decode::Header;
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::leftovers::Leftovers;
use crate::format::notes::MAX_METADATA;
use crate::format::{Format, Worth, damaged};
use crate::image::metadata::Density;
use crate::image::{Depth, Layout, Palette};
use std::io::{Seek, SeekFrom};

/// A code of 12 bits stands for at most 4096 pixels.
const MAX_PIXELS_PER_BYTE: u64 = 4096;

/// Where the first frame lies, on the screen and in the file.
pub(super) struct FirstFrame {
    pub corner: [usize; 2],
    pub size: [usize; 2],
    pub interlaced: bool,
    pub code_bits: u8,
    pub data_start: u64,
    /// The index of the pixels that the frame does not cover.
    pub backdrop: u8,
}

pub(super) fn read(source: &mut FileBytes, max_pixels: u64) -> Result<(Header, FirstFrame)> {
    let [_, _, _, _, _, _, w0, w1, h0, h1, flags, backdrop, aspect] = source.array()?;
    let mut header = Header::from(Layout::new(number(w0, w1) as u32, number(h0, h1) as u32, 1, Depth::U8));
    header.palette = read_palette(source, flags)?;
    header.metadata.density = Density::new([64.0, f64::from(aspect) + 15.0], None).filter(|_| aspect != 0);
    let mut walk =
        BlockWalk { source, header, backdrop, transparent: None, first: None, leftovers: Default::default() };
    let ended = walk.all_blocks();
    let BlockWalk { source, mut header, first, mut leftovers, .. } = walk;
    let (first, data_len) = match (first, ended) {
        (Some(first), Ok(())) => first,
        (Some(first), Err(Error::InvalidImage(_))) => {
            header.findings.damaged("the GIF is cut short or broken after its first frame");
            first
        }
        (_, Err(error)) => return Err(error),
        (None, Ok(())) => return Err(damaged(Format::Gif, "it has no frame")),
    };
    header.layout.check(max_pixels)?;
    check_holds(header.layout, (first.size[0] * first.size[1]) as u64 / MAX_PIXELS_PER_BYTE, data_len)?;
    let end = source.stream_position()?;
    leftovers.add_range(source, end..u64::MAX)?;
    leftovers.report(source.len(), &mut header.findings);
    Ok((header, first))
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
    backdrop: u8,
    transparent: Option<u8>,
    /// With the length of its data.
    first: Option<(FirstFrame, u64)>,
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
            (CONTROL, &[4, flags, _, _, index, ..], _) => self.transparent = (flags & 1 == 1).then_some(index),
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
        self.header.findings.later_images(self.first.is_some());
        let [x0, x1, y0, y1, w0, w1, h0, h1, flags] = self.source.array()?;
        let (own_palette, [code_bits]) = (read_palette(self.source, flags)?, self.source.array()?);
        let (data_start, data_len) = (self.source.stream_position()?, skip_sub_blocks(self.source)?);
        if self.first.is_some() {
            return Ok(());
        }
        if !(1..=11).contains(&code_bits) {
            return Err(damaged(Format::Gif, format!("its codes start at {code_bits} bits")));
        }
        let (corner, size) = ([number(x0, x1), number(y0, y1)], [number(w0, w1), number(h0, h1)]);
        // As in other readers, the screen grows to hold the frame.
        let Header { layout, palette, .. } = &mut self.header;
        layout.width = layout.width.max((corner[0] + size[0]) as u32);
        layout.height = layout.height.max((corner[1] + size[1]) as u32);

        let shared = palette.take().filter(|_| own_palette.is_none());
        let backdrop =
            Some(self.backdrop).filter(|&index| shared.as_ref().is_some_and(|all| all.colors.len() > index.into()));
        let greys = || Palette { colors: (0..=255).map(|grey| [grey, grey, grey, 255]).collect(), has_alpha: false };
        let palette = palette.insert(own_palette.or(shared).unwrap_or_else(greys));
        if let Some(index) = self.transparent {
            palette.pad_to_hold(index);
            (palette.colors[usize::from(index)][3], palette.has_alpha) = (0, true);
        }
        let (interlaced, backdrop) = (flags & 0x40 != 0, self.transparent.or(backdrop).unwrap_or(0));
        self.first = Some((FirstFrame { corner, size, interlaced, code_bits, data_start, backdrop }, data_len));
        Ok(())
    }
}
