//! What we write around the coded data.

use super::frame::{JpegComponent, JpegFrame, ScanComponent, ScanHeader};
use super::tables::{HuffmanSpec, Quantiser, ZIGZAG, quantisers};
use super::{marker, metadata};
use crate::error::Result;
use crate::format::encode::check_sides;
use crate::format::{EncodeOptions, Format, Subsampling};
use crate::image::Outline;

/// What follows the last scan, once its last byte is filled with ones.
pub(crate) const TAIL: [u8; 2] = [0xff, marker::END_OF_IMAGE];

/// A file to be written: grey, or Y, Cb and Cr. Y takes the first table of each kind, and the others the second.
pub(crate) struct JpegHead {
    pub frame: JpegFrame,
    pub quantisers: [Quantiser; 2],
    /// A baseline file up to its coded data: one scan, with the standard Huffman tables and no restart markers.
    /// A progressive one up to its first Huffman table.
    pub bytes: Vec<u8>,
    /// For metadata that JPEG cannot hold.
    pub warnings: Vec<String>,
}

impl JpegHead {
    /// For 8-bit grey or RGB.
    pub fn new(outline: &Outline, options: &EncodeOptions) -> Result<Self> {
        let layout = outline.layout;
        // The format allows 65535, but libjpeg reads no more than this.
        check_sides(layout, Format::Jpeg, 65500)?;
        let samplings: &[[usize; 2]] = match options.subsampling() {
            _ if layout.channels == 1 => &[[1, 1]],
            Subsampling::S444 => &[[1, 1]; 3],
            Subsampling::S422 => &[[2, 1], [1, 1], [1, 1]],
            Subsampling::S420 => &[[2, 2], [1, 1], [1, 1]],
        };
        let component = |(id, &sampling)| JpegComponent { id, sampling, quantiser: usize::from(id > 1) };
        let frame = JpegFrame {
            size: [layout.width as usize, layout.height as usize],
            progressive: options.progressive,
            components: (1..).zip(samplings).map(component).collect(),
        };
        let (quantisers, table_count) = (quantisers(options.quality), samplings.len().min(2));
        let (segments, warnings) = metadata::segments(&outline.metadata);

        let mut bytes = Vec::with_capacity(segments.len() + 640);
        bytes.extend([0xff, marker::START_OF_IMAGE]);
        bytes.extend(segments);
        for (slot, table) in (0..).zip(&quantisers[..table_count]) {
            let steps = ZIGZAG.map(|place| table[usize::from(place)] as u8);
            put_segment(&mut bytes, marker::QUANTISERS, &[&[slot], &steps]);
        }
        put_frame(&mut bytes, &frame);
        if !frame.progressive {
            for slot in 0..table_count {
                put_huffman(&mut bytes, false, slot, &HuffmanSpec::STANDARD_DC[slot]);
                put_huffman(&mut bytes, true, slot, &HuffmanSpec::STANDARD_AC[slot]);
            }
            let components = (0..samplings.len()).map(scan_component).collect();
            put_scan(&mut bytes, &ScanHeader { components, band: [0, 63], refines: false, low_bit: 0 });
        }
        Ok(Self { frame, quantisers, bytes, warnings })
    }
}

pub(super) fn scan_component(index: usize) -> ScanComponent {
    ScanComponent { index, dc: index.min(1), ac: index.min(1) }
}

pub(crate) fn put_frame(out: &mut Vec<u8>, frame: &JpegFrame) {
    let [width, height] = frame.size.map(|side| (side as u16).to_be_bytes());
    let mut list = vec![frame.components.len() as u8];
    for &JpegComponent { id, sampling: [across, down], quantiser } in &frame.components {
        list.extend([id, (across << 4 | down) as u8, quantiser as u8]);
    }
    let marker = if frame.progressive { marker::PROGRESSIVE_FRAME } else { marker::BASELINE_FRAME };
    put_segment(out, marker, &[&[8], &height, &width, &list]);
}

pub(crate) fn put_huffman(out: &mut Vec<u8>, is_ac: bool, slot: usize, spec: &HuffmanSpec) {
    put_segment(
        out,
        marker::HUFFMAN_TABLES,
        &[&[u8::from(is_ac) << 4 | slot as u8], &spec.counts, spec.used_symbols()],
    );
}

pub(crate) fn put_scan(out: &mut Vec<u8>, scan: &ScanHeader) {
    let mut list = vec![scan.components.len() as u8];
    for component in &scan.components {
        list.extend([component.index as u8 + 1, (component.dc << 4 | component.ac) as u8]);
    }
    let earlier_bit = if scan.refines { scan.low_bit + 1 } else { 0 };
    let [first, last] = scan.band.map(|index| index as u8);
    put_segment(out, marker::START_OF_SCAN, &[&list, &[first, last, earlier_bit << 4 | scan.low_bit]]);
}

pub(crate) fn put_segment(out: &mut Vec<u8>, marker: u8, parts: &[&[u8]]) {
    let len = 2 + parts.iter().map(|part| part.len() as u16).sum::<u16>();
    out.extend([0xff, marker]);
    out.extend(len.to_be_bytes());
    parts.iter().for_each(|part| out.extend_from_slice(part));
}
