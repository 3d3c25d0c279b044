//! An opened JPEG, and the choice of how to decode it.

use super::cuda::GpuScan;
use super::decode::{self, BandDecoder, ScanInput, ScanSequence};
use super::frame::{JpegColour, JpegHeader};
use super::metadata::Segments;
use super::parse::SegmentParser;
use crate::backend::cpu::Level;
use crate::error::Result;
use crate::format::cuda::{CodecCost, GpuSource};
use crate::format::decode::{Header, Opened, RowReader, UNMANAGED_CMYK};
use crate::format::file_bytes::{FileBytes, check_holds};
use crate::format::{Findings, invalid};
use crate::image::{Depth, Layout, Raster};
use std::io::{Seek, SeekFrom};

pub(crate) struct JpegReader {
    source: FileBytes,
    header: JpegHeader,
    segments: Segments,
    scans: ScanSequence,
    reduction: usize,
    /// Else the reference decodes.
    level: Option<Level>,
    /// From the first band on.
    bands: Option<BandDecoder>,
    /// Where the source is to go on, if it may have been moved.
    resume_at: Option<u64>,
}

pub(in crate::format) fn open(source: FileBytes, max_pixels: u64) -> Result<Opened> {
    let mut reader = JpegReader::new(SegmentParser::default(), source, max_pixels)?;
    let mut header = Header::from(reader.layout());
    reader.segments.describe(&mut header);
    match reader.header.frame.components.len() {
        2 => return Err(invalid("JPEG with two components is not supported")),
        4 => header.findings.note(UNMANAGED_CMYK),
        _ => {}
    }
    Ok((header, Box::new(reader)))
}

/// Decodes a stream inside another format, which may keep its `tables` apart and has the say on its colours.
/// Each component becomes a channel as it is stored, unless there are three and `ycbcr_to_rgb`.
pub(in crate::format) fn decode_embedded(
    tables: &[u8],
    stream: Vec<u8>,
    ycbcr_to_rgb: bool,
    max_pixels: u64,
    findings: &mut Findings,
) -> Result<Raster> {
    let mut parser = SegmentParser::default();
    parser.walk(&mut tables.to_vec().into(), &mut |_, _| {})?;
    let mut reader = JpegReader::new(parser, stream.into(), max_pixels)?;
    let converts = ycbcr_to_rgb && reader.header.frame.components.len() == 3;
    reader.header.colour = if converts { JpegColour::YCbCr } else { JpegColour::AsStored };
    let mut raster = Raster::zeroed(reader.layout())?;
    reader.read_rows(raster.bytes_mut())?;
    reader.scans.finish(&mut reader.source, &mut |_, _| {}, findings)?;
    Ok(raster)
}

impl JpegReader {
    fn new(parser: SegmentParser, mut source: FileBytes, max_pixels: u64) -> Result<Self> {
        let mut segments = Segments::default();
        let header = parser.header(&mut source, &mut |marker, data| segments.take(marker, data))?;
        let (scans, level, available) = (ScanSequence::new(&header)?, Some(Level::best()), source.remaining()?);
        let reader = Self { source, header, segments, scans, reduction: 1, level, bands: None, resume_at: None };
        let (layout, frame) = (reader.layout(), &reader.header.frame);
        layout.check(max_pixels)?;
        // Every block takes one bit at least.
        let blocks: usize = (0..frame.components.len()).map(|index| frame.blocks(index)).map(|[x, y]| x * y).sum();
        check_holds(layout, blocks as u64 / 8, available)?;
        Ok(reader)
    }

    fn layout(&self) -> Layout {
        let [width, height] = self.header.frame.reduced_size(self.reduction);
        Layout::new(width as u32, height as u32, self.header.channels(), Depth::U8)
    }

    /// Before any row is read: gives rows at 1/2, 1/4 or 1/8, or whole again. Returns their layout, with sides rounded up.
    pub fn reduce(&mut self, reduction: usize) -> Layout {
        assert!(matches!(reduction, 1 | 2 | 4 | 8) && self.bands.is_none());
        self.reduction = reduction;
        self.layout()
    }

    /// Before any row is read: decodes with the code for `level`, or else with the reference, which gives no bands.
    pub fn run_on(&mut self, level: Option<Level>) {
        self.level = level;
    }

    /// Before any row is read: the headers, and the whole file. Rows can still be read afterwards.
    pub fn coded(&mut self) -> Result<(&JpegHeader, &[u8])> {
        self.resume_at.get_or_insert(self.header.coded_start);
        Ok((&self.header, self.source.load()?))
    }

    fn resume(&mut self) -> Result<()> {
        if let Some(offset) = self.resume_at.take() {
            self.source.seek(SeekFrom::Start(offset))?;
        }
        Ok(())
    }
}

impl RowReader for JpegReader {
    fn gives_bands(&self) -> bool {
        self.level.is_some()
    }

    fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        self.resume()?;
        let listener = &mut |marker, data: &[u8]| self.segments.take(marker, data);
        let mut input = ScanInput { header: &self.header, scans: &mut self.scans, source: &mut self.source, listener };
        let bands = match (&mut self.bands, self.level) {
            (Some(bands), _) => bands,
            (none, Some(level)) => none.insert(BandDecoder::new(level, &mut input, self.reduction)?),
            (_, None) => return decode::decode_by_reference(input, self.reduction, rows),
        };
        bands.read_rows(input, rows)
    }

    fn working_bytes(&self) -> u64 {
        match self.level {
            Some(_) => decode::working_bytes(&self.header),
            None => decode::reference_working_bytes(&self.header.frame),
        }
    }

    fn as_jpeg(&mut self) -> Option<&mut JpegReader> {
        Some(self)
    }

    fn gpu_cost(&self) -> Option<CodecCost> {
        GpuScan::cost(&self.header, self.layout(), self.source.len())
    }

    fn gpu_source(&mut self) -> Result<Option<GpuSource<'_>>> {
        let (reduction, (header, file)) = (self.reduction, self.coded()?);
        Ok(GpuScan::new(header, file, reduction).map(GpuSource::Jpeg))
    }

    fn skip_rows(&mut self, coded_end: u64) -> Result<()> {
        self.resume_at = Some(coded_end);
        Ok(())
    }

    fn keep_inks(&mut self) -> bool {
        self.header.colour = match self.header.colour {
            JpegColour::Cmyk => JpegColour::InksOfCmyk,
            JpegColour::Ycck => JpegColour::InksOfYcck,
            _ => return false,
        };
        true
    }

    fn finish(&mut self, findings: &mut Findings) -> Result<()> {
        self.resume()?;
        let listener = &mut |marker, data: &[u8]| self.segments.take(marker, data);
        let end_of_image = self.scans.finish(&mut self.source, listener, findings)?;
        self.segments.account_for_trailer(&mut self.source, end_of_image, findings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::jpeg::encode_on;
    use crate::format::{EncodeOptions, Subsampling};

    fn file(progressive: bool) -> Vec<u8> {
        let mut raster = Raster::zeroed(Layout::new(37, 70, 3, Depth::U8)).unwrap();
        raster.bytes_mut().iter_mut().enumerate().for_each(|(at, level)| *level = (at * at / 50) as u8);
        encode_on(
            None,
            &raster,
            &EncodeOptions { subsampling: Some(Subsampling::S420), progressive, ..Default::default() },
        )
        .unwrap()
    }

    fn reader(file: Vec<u8>) -> JpegReader {
        JpegReader::new(SegmentParser::default(), file.into(), u64::MAX).unwrap()
    }

    fn in_bands(mut reader: JpegReader, height: usize) -> Vec<u8> {
        let layout = reader.layout();
        let mut pixels = vec![0xaa; layout.bytes() as usize];
        pixels.chunks_mut(height * layout.row_bytes()).for_each(|band| reader.read_rows(band).unwrap());
        pixels
    }

    #[test]
    fn bands_of_any_height_give_the_whole_image() {
        for (progressive, reduction) in [(false, 1), (false, 2), (false, 8), (true, 1), (true, 4)] {
            let pixels = |level, height| {
                let mut reader = reader(file(progressive));
                reader.run_on(level);
                reader.reduce(reduction);
                in_bands(reader, height)
            };
            let expected = pixels(None, 70);
            assert!([1, 2, 15, 16, 17, 69].iter().all(|&height| pixels(Some(Level::best()), height) == expected));
        }
    }

    #[test]
    fn a_reader_that_lent_its_bytes_can_still_decode_or_skip_them() {
        let (mut decodes, mut skips, mut findings) = (reader(file(false)), reader(file(false)), Findings::default());
        assert_eq!(decodes.coded().unwrap().1, file(false));
        assert_eq!(in_bands(decodes, 70), in_bands(reader(file(false)), 70));
        let len = skips.coded().unwrap().1.len();
        skips.skip_rows(len as u64 - 2).unwrap();
        skips.finish(&mut findings).unwrap();
        assert!(findings.warnings(false).is_empty());
    }
}
