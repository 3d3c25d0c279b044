//! NumPy's arrays: a Python dictionary that gives the type, the order and the shape, and then the bare samples.

use super::read::{ArrayElement, ArrayReader};
use crate::error::Result;
use crate::format::decode::Opened;
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::{Format, damaged, invalid};
use crate::image::{self, Depth, Layout, Outline};
use std::io::Seek;

/// NumPy itself refuses a header of more than 10,000 bytes.
const MAX_HEADER: u64 = 1 << 16;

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

pub(in crate::format) fn open_npy(mut source: FileBytes, max_pixels: u64) -> Result<Opened> {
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
    let mut header = element.header(layout);
    header.metadata.storage.array_form = match (element.bytes, is_planar) {
        (8, _) => Some("the precision of its 64-bit floats"),
        (_, true) => Some("its order of axes, C x H x W"),
        _ => None,
    };
    let reader = ArrayReader { source, element, scattered: (!is_interleaved).then_some(axes), padding: None };
    Ok((header, Box::new(reader)))
}

/// All that comes before the samples of an array of H x W, or H x W x C.
pub(super) fn head(outline: &Outline) -> Vec<u8> {
    const START: &[u8] = b"\x93NUMPY\x01\0";
    let Layout { width, height, channels, depth, .. } = outline.layout;
    let element = match depth {
        Depth::U8 => "|u1",
        Depth::U16 => "<u2",
        Depth::F32 if outline.is_half() => "<f2",
        Depth::F32 => "<f4",
    };
    let through = if channels > 1 { format!(", {channels}") } else { String::new() };
    let dictionary =
        format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({height}, {width}{through}), }}");
    // The samples start at a multiple of 64 bytes.
    let len = (START.len() + 3 + dictionary.len()).next_multiple_of(64) - START.len() - 2;
    [START, &(len as u16).to_le_bytes(), format!("{dictionary:0$}\n", len - 1).as_bytes()].concat()
}
