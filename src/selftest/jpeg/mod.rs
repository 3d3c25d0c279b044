//! Checks the JPEG codec of each device against the reference.

mod cases;
mod specimen;
mod whole;

pub use cases::JpegCase;

use super::CheckOutcome;
use crate::backend::cpu::Level;
use crate::backend::cuda::{Gpu, GpuSettings};
use crate::device::Device;
use crate::engine::files::decode_on;
use crate::error::{Error, Result};
use crate::format::EncodeOptions;
use crate::format::jpeg::encode_on;
use crate::image::Raster;
use rayon::prelude::*;
use whole::{GpuDecoded, decode_files, encode_files};

/// Files that share their launches.
const GROUP: usize = 48;

/// A decoder's pixels and the damage that it reports, or why it failed.
type Reading = Result<(Raster, Vec<String>), String>;

/// Checks each of `levels` and `gpus` on one case in `every`.
pub fn check_jpeg(levels: &[Level], gpus: &[Device], every: usize) -> Result<Vec<CheckOutcome>> {
    let devices =
        Vec::from_iter(levels.iter().map(|&level| JpegCodec::Cpu(level)).chain(gpus.iter().filter_map(JpegCodec::of)));
    let mut outcomes = check_decoding(&devices, &cases::files(every))?;
    outcomes.extend(check_encoding(&devices, &cases::images(every))?);
    Ok(outcomes)
}

/// Checks `gpu` on other files and images. Gives the outcomes of decoding and of encoding.
pub fn check_jpeg_on(
    gpu: &Device,
    files: &[JpegCase],
    images: &[(Raster, EncodeOptions)],
) -> Result<Vec<CheckOutcome>> {
    let devices = Vec::from_iter(JpegCodec::of(gpu));
    Ok(check_decoding(&devices, files)?.into_iter().chain(check_encoding(&devices, images)?).collect())
}

enum JpegCodec<'a> {
    Cpu(Level),
    Gpu(&'a Gpu),
}

impl<'a> JpegCodec<'a> {
    fn of(device: &'a Device) -> Option<Self> {
        device.as_gpu().map(Self::Gpu)
    }

    fn outcome(&self, work: &str) -> CheckOutcome {
        let name = match *self {
            Self::Cpu(level) => Device::cpu_at(level).name(),
            Self::Gpu(gpu) => gpu.name(),
        };
        CheckOutcome { name: format!("JPEG {work} on {name}"), ..CheckOutcome::default() }
    }

    /// `None` for a file that is left to the CPU.
    fn decode(&self, cases: &[JpegCase]) -> Result<Vec<Option<Reading>>> {
        let gpu = match *self {
            Self::Cpu(level) => return Ok(cases.par_iter().map(|case| Some(read(Some(level), case))).collect()),
            Self::Gpu(gpu) => gpu,
        };
        let files = Vec::from_iter(cases.iter().map(|case| (&case.file[..], case.reduction)));
        let reading = |decoded| match decoded {
            GpuDecoded::Sound(raster, damage) => {
                Some(damage.map(|damage| (raster, damage)).map_err(|error| error.to_string()))
            }
            GpuDecoded::NotTaken | GpuDecoded::Doubtful => None,
        };
        let mut lane = gpu.lane_with(GpuSettings { junk: true, ..gpu.settings })?;
        Ok(decode_files(&mut lane, &files)?.into_iter().map(reading).collect())
    }

    fn encode(&self, images: &[(Raster, EncodeOptions)]) -> Result<Vec<Vec<u8>>> {
        match *self {
            Self::Cpu(level) => write_all(Some(level), images),
            Self::Gpu(gpu) => {
                let images = Vec::from_iter(images.iter().map(|(raster, options)| (raster, *options)));
                encode_files(&mut *gpu.lane_with(GpuSettings { junk: true, ..gpu.settings })?, &images)?
                    .ok_or_else(|| Error::Gpu("the GPU has no room to encode noise: free some memory".into()))
            }
        }
    }
}

fn read(level: Option<Level>, case: &JpegCase) -> Reading {
    let decoded = decode_on(level, case.file.clone(), case.reduction).map_err(|error| error.to_string())?;
    Ok((decoded.image.stored, decoded.findings.damage))
}

fn write_all(level: Option<Level>, images: &[(Raster, EncodeOptions)]) -> Result<Vec<Vec<u8>>> {
    images.par_iter().map(|(raster, options)| encode_on(level, raster, options)).collect()
}

pub(super) fn byte_difference(found: &[u8], expected: &[u8]) -> Option<String> {
    let same = found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
    (found != expected).then(|| format!("{:?} instead of {:?} at byte {same}", found.get(same), expected.get(same)))
}

fn reading_difference(found: &Reading, expected: &Reading) -> Option<String> {
    let [summary, expected_summary] =
        [found, expected].map(|reading| reading.as_ref().map(|(raster, damage)| (raster.layout(), damage)));
    if summary != expected_summary {
        return Some(format!("{summary:?} instead of {expected_summary:?}"));
    }
    byte_difference(found.as_ref().ok()?.0.bytes(), expected.as_ref().ok()?.0.bytes())
}

/// A file that the GPU leaves to the CPU counts as a case, but gives no samples.
fn check_decoding(devices: &[JpegCodec], cases: &[JpegCase]) -> Result<Vec<CheckOutcome>> {
    let mut outcomes = Vec::from_iter(devices.iter().map(|device| device.outcome("decoding")));
    for group in cases.chunks(GROUP) {
        let expected: Vec<_> = group.par_iter().map(|case| read(None, case)).collect();
        for (device, outcome) in devices.iter().zip(&mut outcomes) {
            for ((case, found), expected) in group.iter().zip(device.decode(group)?).zip(&expected) {
                let failure = match &found {
                    Some(found) => reading_difference(found, expected),
                    None => case.is_for_gpu.then(|| "left to the CPU".into()),
                };
                outcome.cases += 1;
                outcome.samples += found.and_then(Result::ok).map_or(0, |(raster, _)| raster.layout().bytes());
                outcome.failures.extend(failure.map(|failure| format!("{failure}, of {}", case.name)));
            }
        }
    }
    Ok(outcomes)
}

fn check_encoding(devices: &[JpegCodec], images: &[(Raster, EncodeOptions)]) -> Result<Vec<CheckOutcome>> {
    let mut outcomes = Vec::from_iter(devices.iter().map(|device| device.outcome("encoding")));
    for group in images.chunks(GROUP) {
        let expected = write_all(None, group)?;
        for (device, outcome) in devices.iter().zip(&mut outcomes) {
            for (((raster, options), found), expected) in group.iter().zip(device.encode(group)?).zip(&expected) {
                let describe = |failure| format!("{failure}, of {:?} with {options:?}", raster.layout());
                outcome.cases += 1;
                outcome.samples += found.len() as u64;
                outcome.failures.extend(byte_difference(&found, expected).map(describe));
            }
        }
    }
    Ok(outcomes)
}
