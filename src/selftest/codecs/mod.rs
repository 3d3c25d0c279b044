//! Checks the codecs of each device against the reference.

mod deflate_specimen;
mod jpeg_specimen;
mod jpegs;
mod netpbms;
mod on_gpu;
mod png_files;
mod png_images;

use super::CheckOutcome;
use crate::backend::cpu::Level;
use crate::backend::cuda::{Gpu, GpuSettings};
use crate::device::Device;
use crate::engine::files::decode_on;
use crate::error::Result;
use crate::format::{self, EncodeOptions, Format};
use crate::image::metadata::Metadata;
use crate::image::{Outline, Raster};
use rayon::prelude::*;
use std::io::Cursor;

/// Files that share their launches.
const GROUP: usize = 48;

/// A file to decode.
#[derive(Clone)]
pub struct FileCase {
    pub name: String,
    pub file: Vec<u8>,
    /// 1, or for a JPEG also 2, 4 or 8.
    pub reduction: usize,
    /// Whether the GPU fails the case by leaving it to the CPU.
    pub is_for_gpu: bool,
}

/// An image to encode.
pub struct ImageCase {
    name: String,
    raster: Raster,
    outline: Outline,
    format: Format,
    options: EncodeOptions,
    /// Whether the GPU fails the case by leaving a part of it to the CPU.
    is_for_gpu: bool,
}

impl ImageCase {
    pub fn new(raster: Raster, format: Format, options: EncodeOptions) -> Self {
        let (name, layout) = (format!("{:?} with {options:?}", raster.layout()), raster.layout());
        let outline = Outline { layout, palette: None, metadata: Metadata::default() };
        Self { name, raster, outline, format, options, is_for_gpu: true }
    }

    fn write(&self, level: Option<Level>) -> Result<Vec<u8>> {
        let mut file = Cursor::new(Vec::new());
        format::write_all(&self.outline, self.raster.bytes(), self.format, &self.options, level, &mut file)?;
        Ok(file.into_inner())
    }
}

/// A decoder's pixels and the damage that it reports, or why it failed.
type Reading = Result<(Raster, Vec<String>), String>;

/// Checks each of `levels` and `gpus` on one case in `every` of JPEG, PNG or PAM, which stands for Netpbm.
/// Only JPEG has code for each level.
pub fn check_codec(format: Format, levels: &[Level], gpus: &[Device], every: usize) -> Result<Vec<CheckOutcome>> {
    let levels = levels.iter().filter(|_| format == Format::Jpeg).map(|&level| Codec::Cpu(level));
    let devices = Vec::from_iter(levels.chain(gpus.iter().filter_map(Codec::of)));
    if devices.is_empty() {
        return Ok(Vec::new());
    }
    match format {
        Format::Jpeg => check("JPEG", &devices, &jpegs::files(every), &jpegs::images(every)),
        Format::Png => check("PNG", &devices, &png_files::files(every), &png_images::images(every)?),
        _ => check("Netpbm", &devices, &netpbms::files(every)?, &netpbms::images(every)),
    }
}

/// Checks `gpu` on other files and images. Gives the outcomes of decoding and of encoding.
pub fn check_codecs_on(gpu: &Device, files: &[FileCase], images: &[ImageCase]) -> Result<Vec<CheckOutcome>> {
    check("any", &Vec::from_iter(Codec::of(gpu)), files, images)
}

fn check(format: &str, devices: &[Codec], files: &[FileCase], images: &[ImageCase]) -> Result<Vec<CheckOutcome>> {
    let outcomes = |work| Vec::from_iter(devices.iter().map(|device| device.outcome(format, work)));
    let (mut decoding, mut encoding) = (outcomes("decoding"), outcomes("encoding"));
    files.chunks(GROUP).try_for_each(|group| check_decoding(devices, group, &mut decoding))?;
    images.chunks(GROUP).try_for_each(|group| check_encoding(devices, group, &mut encoding))?;
    Ok([decoding, encoding].concat())
}

enum Codec<'a> {
    Cpu(Level),
    Gpu(&'a Gpu),
}

impl<'a> Codec<'a> {
    fn of(device: &'a Device) -> Option<Self> {
        device.as_gpu().map(Self::Gpu)
    }

    fn outcome(&self, format: &str, work: &str) -> CheckOutcome {
        let name = match *self {
            Self::Cpu(level) => Device::cpu_at(level).name(),
            Self::Gpu(gpu) => gpu.name(),
        };
        CheckOutcome { name: format!("{format} {work} on {name}"), ..CheckOutcome::default() }
    }

    /// `None` for a file that is left to the CPU.
    fn decode(&self, cases: &[FileCase]) -> Result<Vec<Option<Reading>>> {
        match *self {
            Self::Cpu(level) => Ok(cases.par_iter().map(|case| Some(read(Some(level), case))).collect()),
            Self::Gpu(gpu) => on_gpu::decode(&mut *gpu.lane_with(GpuSettings { junk: true, ..gpu.settings })?, cases),
        }
    }

    /// Each file, and whether a part of it was left to the CPU.
    fn encode(&self, cases: &[ImageCase]) -> Result<Vec<(Vec<u8>, bool)>> {
        match *self {
            Self::Cpu(level) => cases.par_iter().map(|case| Ok((case.write(Some(level))?, false))).collect(),
            Self::Gpu(gpu) => on_gpu::encode(&mut *gpu.lane_with(GpuSettings { junk: true, ..gpu.settings })?, cases),
        }
    }
}

fn read(level: Option<Level>, case: &FileCase) -> Reading {
    let decoded = decode_on(level, case.file.clone(), case.reduction).map_err(|error| error.to_string())?;
    Ok((decoded.image.stored, decoded.findings.damage))
}

fn byte_difference(found: &[u8], expected: &[u8]) -> Option<String> {
    let same = || found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
    (found != expected)
        .then(same)
        .map(|at| format!("{:?} instead of {:?} at byte {at}", found.get(at), expected.get(at)))
}

fn reading_difference(found: &Reading, expected: &Reading) -> Option<String> {
    let [summary, expected_summary] =
        [found, expected].map(|reading| reading.as_ref().map(|(raster, damage)| (raster.layout(), damage)));
    if summary != expected_summary {
        return Some(format!("{summary:?} instead of {expected_summary:?}"));
    }
    byte_difference(found.as_ref().ok()?.0.bytes(), expected.as_ref().ok()?.0.bytes())
}

impl CheckOutcome {
    fn add(&mut self, name: &str, samples: u64, failure: Option<String>) {
        (self.cases, self.samples) = (self.cases + 1, self.samples + samples);
        self.failures.extend(failure.map(|failure| format!("{failure}, of {name}")));
    }
}

/// A file that the GPU leaves to the CPU counts as a case, but gives no samples.
fn check_decoding(devices: &[Codec], group: &[FileCase], outcomes: &mut [CheckOutcome]) -> Result<()> {
    let expected: Vec<_> = group.par_iter().map(|case| read(None, case)).collect();
    for (device, outcome) in devices.iter().zip(outcomes) {
        for ((case, found), expected) in group.iter().zip(device.decode(group)?).zip(&expected) {
            let failure = match &found {
                Some(found) => reading_difference(found, expected),
                None => case.is_for_gpu.then(|| "left to the CPU".into()),
            };
            outcome.add(
                &case.name,
                found.and_then(Result::ok).map_or(0, |(raster, _)| raster.layout().bytes()),
                failure,
            );
        }
    }
    Ok(())
}

fn check_encoding(devices: &[Codec], group: &[ImageCase], outcomes: &mut [CheckOutcome]) -> Result<()> {
    let expected = group.par_iter().map(|case| case.write(None)).collect::<Result<Vec<_>>>()?;
    for (device, outcome) in devices.iter().zip(outcomes) {
        for ((case, (found, needed_host)), expected) in group.iter().zip(device.encode(group)?).zip(&expected) {
            let shirked = (needed_host && case.is_for_gpu).then(|| "left to the CPU".into());
            outcome.add(&case.name, found.len() as u64, byte_difference(&found, expected).or(shirked));
        }
    }
    Ok(())
}
