//! NumPy's arrays: a Python dictionary that gives the type, the order and the shape, and then the bare samples.

use super::decode::{Header, Opened, RowReader};
use super::file_bytes::{FileBytes, check_holds};
use super::leftovers::Leftovers;
use super::{Findings, Format, damaged, invalid};
use crate::error::Result;
use crate::image::{self, Depth, Layout};
use crate::memory;
use std::io::Seek;

/// NumPy itself refuses a header of more than 10,000 bytes.
const MAX_HEADER: u64 = 1 << 16;
/// Samples that are converted at a time.
const PIECE: usize = 1 << 14;

#[derive(Clone, Copy)]
struct ArrayElement {
    depth: Depth,
    bytes: usize,
    is_big_endian: bool,
}

impl ArrayElement {
    fn parse(description: &str) -> Result<Self> {
        let name = description.trim_start_matches(['<', '>', '|', '=']);
        let (depth, bytes) = match name {
            "u1" => (Depth::U8, 1),
            "u2" => (Depth::U16, 2),
            "f2" => (Depth::F32, 2),
            "f4" => (Depth::F32, 4),
            "f8" => (Depth::F32, 8),
            _ if name.starts_with('O') => return Err(invalid("an array of Python objects is not an image")),
            _ => {
                let name: String = name.chars().take(16).collect();
                return Err(invalid(format!(
                    "arrays of type {name:?} are not supported; convert it to uint8, uint16 or float32 with astype"
                )));
            }
        };
        let is_big_endian =
            description.starts_with('>') || (cfg!(target_endian = "big") && !description.starts_with('<'));
        Ok(Self { depth, bytes, is_big_endian })
    }

    /// From a sample in this machine's byte order.
    fn convert(self, stored: &[u8], sample: &mut [u8]) {
        use bytemuck::pod_read_unaligned as read;
        match (self.depth, self.bytes) {
            (Depth::F32, 2) => sample.copy_from_slice(&half::f16::from_bits(read(stored)).to_f32().to_ne_bytes()),
            (Depth::F32, 8) => sample.copy_from_slice(&(read::<f64>(stored) as f32).to_ne_bytes()),
            _ => sample.copy_from_slice(stored),
        }
    }
}

/// What follows `key` and its colon.
fn value_of<'a>(dictionary: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = dictionary.split_once(key)?;
    Some(rest.strip_prefix(['\'', '"'])?.trim_start().strip_prefix(':')?.trim_start())
}

fn shape_of(dictionary: &str) -> Option<Vec<u64>> {
    let (sides, _) = value_of(dictionary, "shape")?.strip_prefix('(')?.split_once(')')?;
    // Python 2 marks long integers.
    sides.trim().split_terminator(',').map(|side| side.trim().trim_end_matches('L').parse().ok()).collect()
}

fn read_dictionary(source: &mut FileBytes) -> Result<String> {
    let len = match source.array::<8>()?[6] {
        1 => u16::from_le_bytes(source.array()?).into(),
        2 | 3 => u64::from(u32::from_le_bytes(source.array()?)),
        version => return Err(invalid(format!("version {version} of the NPY format is not supported"))),
    };
    if len > MAX_HEADER {
        return Err(damaged(Format::Npy, format!("its header is longer than {MAX_HEADER} bytes")));
    }
    let start = source.stream_position()?;
    Ok(String::from_utf8_lossy(&source.read_range(start..start + len)?).into_owned())
}

pub(super) fn open(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let dictionary = read_dictionary(&mut source)?;
    let lacks = |what: &str| damaged(Format::Npy, format!("its header gives no {what}"));
    let description = value_of(&dictionary, "descr").ok_or_else(|| lacks("type"))?;
    let description = description.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next());
    let element = ArrayElement::parse(description.ok_or_else(|| invalid("an array of records is not an image"))?)?;
    let is_fortran = match value_of(&dictionary, "fortran_order") {
        Some(value) if value.starts_with("True") => true,
        Some(value) if value.starts_with("False") => false,
        _ => return Err(lacks("order")),
    };
    let shape = shape_of(&dictionary).ok_or_else(|| lacks("shape"))?;
    if shape.contains(&0) {
        return Err(invalid("the array is empty"));
    }
    let (height, width, channels, is_planar) = match shape[..] {
        [height, width] => (height, width, 1, false),
        [height, width, channels @ 1..=4] => (height, width, channels, false),
        [channels @ 1..=4, height, width] => (height, width, channels, true),
        _ => {
            return Err(invalid(format!(
                "an array of shape {shape:?} is not an image: it must be H x W, H x W x C or C x H x W, with 1 to 4 channels"
            )));
        }
    };
    image::check_size(width, height, max_pixels)?;
    let layout = Layout::new(width as u32, height as u32, channels as usize, element.depth);
    check_holds(layout, layout.pixels() * channels * element.bytes as u64, source.remaining()?)?;

    let (down, across, through) =
        ((height as usize, layout.row_len()), (width as usize, layout.channels), (layout.channels, 1));
    let mut axes = if is_planar { [through, down, across] } else { [down, across, through] };
    if !is_fortran {
        axes.reverse();
    }
    let is_interleaved = !is_fortran && (!is_planar || channels == 1);
    let reader = ArrayReader { source, element, scattered: (!is_interleaved).then_some(axes) };
    Ok((Header::from(layout), Box::new(reader)))
}

struct ArrayReader {
    source: FileBytes,
    element: ArrayElement,
    /// If the file's order is not the image's: for each axis, the fastest first, its length and its step in the image.
    scattered: Option<[(usize, usize); 3]>,
}

impl RowReader for ArrayReader {
    fn gives_bands(&self) -> bool {
        self.scattered.is_none()
    }

    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        let (element, size) = (self.element, self.element.depth.bytes());
        let swaps = element.bytes > 1 && element.is_big_endian != cfg!(target_endian = "big");
        if self.scattered.is_none() && !swaps && size == element.bytes {
            return self.source.fill(rows);
        }
        let count = rows.len() / size;
        let [fast, middle, slow] = self.scattered.unwrap_or([(count, 1), (1, 0), (1, 0)]);
        let along = |(len, step): (usize, usize), start: usize| (0..len).map(move |index| start + index * step);
        let mut places = along(slow, 0).flat_map(|start| along(middle, start)).flat_map(|start| along(fast, start));
        let mut piece: Vec<u8> = memory::zeroed(PIECE * element.bytes)?;
        for first in (0..count).step_by(PIECE) {
            let piece = &mut piece[..PIECE.min(count - first) * element.bytes];
            self.source.fill(piece)?;
            for (stored, place) in piece.chunks_exact_mut(element.bytes).zip(&mut places) {
                if swaps {
                    stored.reverse();
                }
                element.convert(stored, &mut rows[place * size..][..size]);
            }
        }
        Ok(())
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        let (mut leftovers, end) = (Leftovers::default(), self.source.stream_position()?);
        leftovers.add_range(&mut self.source, end..u64::MAX)?;
        leftovers.report(self.source.len(), findings);
        Ok(())
    }
}
