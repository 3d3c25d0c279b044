//! The JPEG codec on the CPU: every level against the reference, outside oracles, and damage.

#[macro_use]
#[path = "../common/encoding.rs"]
mod encoding_macro;

#[path = "../common/mod.rs"]
mod common;
mod damage;
mod decoding;
mod encoding;
mod peers;
mod synthetic;

use texresample::internal::Level;
use texresample::internal::format::jpeg::{decode_on, encode_on};
use texresample::internal::format::{Findings, Subsampling};
use texresample::{Depth, Image, Layout, Raster, Samples};

const REDUCTIONS: [usize; 4] = [1, 2, 4, 8];
const SUBSAMPLINGS: [Subsampling; 3] = [Subsampling::S444, Subsampling::S422, Subsampling::S420];

/// What the reference makes of a file, having checked that every level says the same.
#[track_caller]
fn decoded(file: &[u8], reduction: usize) -> Result<(Raster, Findings), String> {
    let run = |level| {
        let decoded = decode_on(level, file.to_vec(), reduction).map_err(|error| error.to_string())?;
        Ok((decoded.image.pixels().unwrap().into_owned(), decoded.findings))
    };
    let said =
        |outcome: &Result<(Raster, Findings), String>| outcome.clone().map(|(_, findings)| findings.warnings(false));
    let expected = run(None);
    for level in Level::available() {
        let actual = run(Some(level));
        assert_eq!(said(&actual), said(&expected), "{level:?}");
        assert!(
            actual.iter().zip(&expected).all(|(actual, expected)| actual.0 == expected.0),
            "{level:?}, 1/{reduction}"
        );
    }
    expected
}

/// The pixels of a file that shows no damage.
#[track_caller]
fn pixels(file: &[u8]) -> Raster {
    let (raster, findings) = decoded(file, 1).unwrap();
    assert!(findings.damage.is_empty(), "{findings:?}");
    raster
}

/// The reference's file, having checked that every level writes the same.
#[track_caller]
fn encoded(raster: &Raster, quality: u8, subsampling: Subsampling, progressive: bool) -> Vec<u8> {
    let options = encoding! { quality, subsampling: Some(subsampling), progressive };
    let expected = encode_on(None, raster, &options).unwrap();
    for level in Level::available() {
        assert!(
            encode_on(Some(level), raster, &options).unwrap() == expected,
            "{level:?} {:?} {options:?}",
            raster.layout()
        );
    }
    expected
}

fn by_zune(file: &[u8], channels: usize) -> Vec<u8> {
    tried_by_zune(file, channels).unwrap()
}

fn tried_by_zune(file: &[u8], channels: usize) -> Option<Vec<u8>> {
    use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};
    let colour = if channels == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(colour);
    zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(file), options).decode().ok()
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Often tiny, where upsampling has its special cases.
    fn size(&mut self) -> [usize; 2] {
        [(); 2].map(|()| {
            let bound = self.pick(&[9, 40, 100]);
            1 + self.below(bound)
        })
    }

    /// A photograph, noise, or the extremes that give the largest coefficients.
    fn picture(&mut self, [width, height]: [usize; 2], channels: usize) -> Raster {
        let kind = self.below(4);
        picture([width, height], channels, |x, y, channel| match kind {
            0 => self.below(256) as u8,
            1 => self.pick(&[0, 255]),
            2 => [0, 255][((x / 4 + y / 8) >> channel) % 2],
            _ => coffee(x + 150, y + 100, channel),
        })
    }
}

fn picture([width, height]: [usize; 2], channels: usize, mut level: impl FnMut(usize, usize, usize) -> u8) -> Raster {
    let samples =
        (0..width * height * channels).map(|at| level(at / channels % width, at / channels / width, at % channels));
    Raster::new(Layout::new(width as u32, height as u32, channels, Depth::U8), Samples::U8(samples.collect())).unwrap()
}

/// A photograph that repeats without end.
fn coffee(x: usize, y: usize, channel: usize) -> u8 {
    static PHOTO: std::sync::LazyLock<Raster> = std::sync::LazyLock::new(|| {
        Image::open(common::testdata("coffee.png")).unwrap().pixels().unwrap().into_owned()
    });
    PHOTO.get(x as u32 % PHOTO.layout().width, y as u32 % PHOTO.layout().height, channel) as u8
}

/// The offsets of a marker.
fn markers(file: &[u8], marker: u8) -> Vec<usize> {
    (0..file.len() - 1).filter(|&at| file[at..at + 2] == [0xff, marker]).collect()
}
