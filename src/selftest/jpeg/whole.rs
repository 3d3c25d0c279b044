//! Takes files through the GPU to rasters, and rasters to files.

use crate::backend::cuda::Lane;
use crate::error::Result;
use crate::format::jpeg::cuda::{GpuScan, decode, encode, encoding_bytes};
use crate::format::jpeg::head::{JpegHead, TAIL};
use crate::format::{DecodeOptions, Decoder, EncodeOptions};
use crate::image::metadata::Metadata;
use crate::image::{Outline, Raster};

/// What the GPU made of a file.
pub(super) enum GpuDecoded {
    NotTaken,
    Doubtful,
    /// As it is stored, and the damage found after its scan.
    Sound(Raster, Result<Vec<String>>),
}

/// Decodes `files` as one group, each at its reduction.
pub(super) fn decode_files(lane: &mut Lane, files: &[(&[u8], usize)]) -> Result<Vec<GpuDecoded>> {
    let open = |&(file, _): &(&[u8], _)| Decoder::from_bytes(file.to_vec(), &DecodeOptions::default()).ok();
    let mut decoders: Vec<_> = files.iter().map(open).collect();
    let (mut taken, mut scans) = (Vec::new(), Vec::new());
    for (index, decoder) in decoders.iter_mut().enumerate() {
        let Some(reader) = decoder.as_mut().and_then(|decoder| decoder.as_jpeg()) else { continue };
        let (header, file) = reader.coded()?;
        if let Some(scan) = GpuScan::new(header, file, files[index].1) {
            taken.push(index);
            scans.push(scan);
        }
    }
    let room = lane.room();
    let mut decoding = decode(lane, &scans)?;
    debug_assert!(scans.is_empty() || room - lane.room() <= scans.iter().map(GpuScan::device_bytes).sum());
    let (rasters, verdicts) = (lane.download(&decoding.surfaces)?, decoding.verdicts()?);

    let mut results: Vec<_> = files.iter().map(|_| GpuDecoded::NotTaken).collect();
    for ((index, raster), verdict) in taken.into_iter().zip(rasters).zip(verdicts) {
        let mut decoder = decoders[index].take().expect("it was opened");
        results[index] = verdict.map_or(GpuDecoded::Doubtful, |coded_end| {
            decoder.as_jpeg().expect("it is a JPEG").skip_scan(coded_end);
            let mut findings = std::mem::take(&mut decoder.header.findings);
            GpuDecoded::Sound(raster, decoder.finish(&mut findings).map(|()| findings.damage))
        });
    }
    Ok(results)
}

/// Encodes `images` of 8-bit grey or RGB as one group. Gives `None` as [`encode`] does.
pub(super) fn encode_files(lane: &mut Lane, images: &[(&Raster, EncodeOptions)]) -> Result<Option<Vec<Vec<u8>>>> {
    let head = |(raster, options): &(&Raster, _)| {
        JpegHead::new(&Outline { layout: raster.layout(), palette: None, metadata: Metadata::default() }, options)
    };
    let heads = images.iter().map(head).collect::<Result<Vec<_>>>()?;
    debug_assert!(heads.iter().all(|head| encoding_bytes(head).is_some()));
    let surfaces = lane.upload(&Vec::from_iter(images.iter().map(|image| image.0)))?;
    let Some(mut coded) = encode(lane, &Vec::from_iter(surfaces.into_iter().zip(&heads)))? else { return Ok(None) };
    Ok(Some(heads.iter().zip(coded.files()?).map(|(head, data)| [&head.bytes, data, &TAIL].concat()).collect()))
}
