//! Image files: formats, damage, metadata and safe writing.

#[macro_use]
#[path = "../common/encoding.rs"]
mod encoding_macro;

#[path = "../common/mod.rs"]
mod common;

mod arrays;
mod atomic;
mod damage;
mod formats;
mod gif;
mod indexed;
mod inflate;
mod leftovers;
mod lossy;
mod metadata;
mod netpbm;
mod notes;
mod pages;
mod peers;
mod png;

use texresample::internal::format::{DecodeOptions, Decoded, Decoder, EncodeOptions, Format, encode};
use texresample::{Depth, Image, Layout, Raster, Result, Samples};

fn decode(bytes: &[u8]) -> Result<Decoded> {
    Decoder::from_bytes(bytes.to_vec(), &DecodeOptions::default())?.decode()
}

fn encoded_with(image: &Image, format: Format, options: &EncodeOptions) -> (Vec<u8>, Vec<String>) {
    let mut bytes = Vec::new();
    let warnings = encode(image, format, options, &mut bytes).unwrap();
    (bytes, warnings)
}

fn encoded(image: &Image, format: Format) -> Vec<u8> {
    encoded_with(image, format, &EncodeOptions::default()).0
}

fn pixels(image: &Image) -> Raster {
    image.pixels().unwrap().into_owned()
}

/// All samples, in the image's levels.
fn levels(image: &Image) -> Vec<f32> {
    match pixels(image).into_samples() {
        Samples::U8(values) => values.into_iter().map(f32::from).collect(),
        Samples::U16(values) => values.into_iter().map(f32::from).collect(),
        Samples::F32(values) => values,
        _ => unreachable!(),
    }
}

/// The pixels of an 8-bit image as RGBA, with those that are transparent all 0.
fn visible(image: &Image) -> Vec<[u8; 4]> {
    let rgba = |pixel: &[u8]| match *pixel {
        [_, 0] | [_, _, _, 0] => [0; 4],
        [grey] => [grey, grey, grey, 255],
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, 255],
        _ => pixel.try_into().unwrap(),
    };
    pixels(image).bytes().chunks(image.layout().channels).map(rgba).collect()
}

fn from_levels(layout: Layout, levels: impl IntoIterator<Item = f32>) -> Image {
    let levels = levels.into_iter();
    let samples = match layout.depth {
        Depth::U8 => Samples::U8(levels.map(|level| level as u8).collect()),
        Depth::U16 => Samples::U16(levels.map(|level| level as u16).collect()),
        _ => Samples::F32(levels.collect()),
    };
    Raster::new(layout, samples).unwrap().into()
}

/// A seeded stream of random numbers.
fn random(mut state: u64) -> impl FnMut() -> u32 {
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as u32
    }
}

fn noise(layout: Layout) -> Image {
    let mut next = random(1);
    let count = layout.row_len() * layout.height as usize;
    from_levels(layout, (0..count).map(|_| next() as f32 / u32::MAX as f32 * f32::from(layout.maxval)))
}

/// Every depth with every channel count.
fn layouts(width: u32, height: u32) -> impl Iterator<Item = Layout> {
    let depths = [Depth::U8, Depth::U16, Depth::F32].into_iter();
    depths.flat_map(move |depth| (1..=4).map(move |channels| Layout::new(width, height, channels, depth)))
}

fn coffee() -> Image {
    Image::open("testdata/coffee.png").unwrap()
}

/// A file of 48x32 RGB pixels.
fn small(format: Format) -> Vec<u8> {
    encoded(&noise(Layout::new(48, 32, 3, Depth::U8)), format)
}

/// A JPEG segment, framed.
fn segment(marker: u8, parts: &[&[u8]]) -> Vec<u8> {
    let data = parts.concat();
    [&[0xff, marker][..], &(data.len() as u16 + 2).to_be_bytes(), &data].concat()
}

/// A small JPEG with more segments after its start marker.
fn jpeg_with(segments: &[Vec<u8>]) -> Vec<u8> {
    [b"\xff\xd8", &segments.concat()[..], &small(Format::Jpeg)[2..]].concat()
}

/// A PNG chunk, framed.
fn chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let body = [name, data].concat();
    [&(data.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
}

/// A PNG with more chunks after its IHDR.
fn with_chunks(png: &[u8], chunks: &[Vec<u8>]) -> Vec<u8> {
    [&png[..33], &chunks.concat(), &png[33..]].concat()
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}
