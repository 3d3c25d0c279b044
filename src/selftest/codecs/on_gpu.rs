//! Takes a group of files through the GPU to rasters, and one of rasters to files.

use super::{FileCase, ImageCase, Reading};
use crate::backend::cuda::Lane;
use crate::error::{Error, Result};
use crate::format::cuda::{self, GpuHead, GpuSource};
use crate::format::{DecodeOptions, Decoder};

/// `None` for a file that the GPU does not take, or doubts.
pub(super) fn decode(lane: &mut Lane, cases: &[FileCase]) -> Result<Vec<Option<Reading>>> {
    let open = |(index, case): (usize, &FileCase)| {
        let mut decoder = Decoder::from_bytes(case.file.clone(), &DecodeOptions::default()).ok()?;
        decoder.reduce(case.reduction);
        decoder.gpu_cost().and_then(|_| decoder.gpu_source().ok()?.map(drop)).map(|()| (index, decoder))
    };
    let mut taken = Vec::from_iter(cases.iter().enumerate().filter_map(open));
    let sources = Vec::from_iter(taken.iter_mut().filter_map(|(_, decoder)| decoder.gpu_source().ok()?));
    let (room, foreseen) = (lane.room(), sources.iter().map(GpuSource::device_bytes).sum::<u64>());
    let mut decoding = cuda::decode(lane, sources)?;
    debug_assert!(taken.is_empty() || room - lane.room() <= foreseen);
    let (rasters, verdicts) = (lane.download(&decoding.surfaces)?, decoding.verdicts()?);

    let mut readings = Vec::from_iter(cases.iter().map(|_| None));
    for (((index, mut decoder), raster), verdict) in taken.into_iter().zip(rasters).zip(verdicts) {
        let mut findings = decoder.header.findings.clone();
        let finished = verdict.map(|coded_end| decoder.finish_after_gpu(coded_end, &mut findings));
        readings[index] =
            finished.map(|end| end.map(|()| (raster, findings.damage)).map_err(|error| error.to_string()));
    }
    Ok(readings)
}

/// Each file, and whether the host compressed a part of it.
pub(super) fn encode(lane: &mut Lane, cases: &[ImageCase]) -> Result<Vec<(Vec<u8>, bool)>> {
    let head = |case: &ImageCase| GpuHead::new(&case.outline, case.format, &case.options);
    let (heads, _): (Vec<_>, Vec<_>) = cases.iter().map(head).collect::<Option<_>>().ok_or(Error::Internal)?;
    let surfaces = lane.upload(&Vec::from_iter(cases.iter().map(|case| &case.raster)))?;
    let mut coded = cuda::encode(lane, &Vec::from_iter(surfaces.into_iter().zip(&heads)))?
        .ok_or_else(|| Error::Gpu("the GPU has no room to encode noise: free some memory".into()))?;
    coded.files(heads.iter())?.iter().map(|file| Ok((file.parts()?.concat(), file.needs_host()))).collect()
}
