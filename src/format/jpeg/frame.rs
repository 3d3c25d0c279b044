//! What a JPEG's headers say, and the geometry that follows from it.

use super::tables::{HuffmanSpec, Quantiser};

/// Everything before the first scan's coded data.
#[derive(Clone, Debug)]
pub(crate) struct JpegHeader {
    pub frame: JpegFrame,
    pub colour: JpegColour,
    /// Holds every table that `scan` names.
    pub tables: JpegTables,
    pub scan: ScanHeader,
    /// The offset in the file of the first coded byte.
    pub coded_start: u64,
}

impl JpegHeader {
    /// Of the decoded pixels.
    pub fn channels(&self) -> usize {
        if matches!(self.colour, JpegColour::Cmyk | JpegColour::Ycck) { 3 } else { self.frame.components.len() }
    }

    /// Whether the first scan is the whole image.
    pub fn is_one_scan(&self) -> bool {
        !self.frame.progressive && self.scan.components.len() == self.frame.components.len()
    }
}

/// How components become pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JpegColour {
    /// A channel for each component: grey or RGB.
    AsStored,
    YCbCr,
    /// With 0 for full ink, as Adobe stores it.
    Cmyk,
    Ycck,
    /// The last two, given as CMYK with 0 for no ink.
    InksOfCmyk,
    InksOfYcck,
}

/// An image of 8-bit samples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct JpegFrame {
    /// Width and height.
    pub size: [usize; 2],
    pub progressive: bool,
    /// One to four.
    pub components: Vec<JpegComponent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct JpegComponent {
    pub id: u8,
    /// Its blocks across and down in an MCU: 1 to 4, dividing the frame's largest. A lone component has 1 by 1.
    pub sampling: [usize; 2],
    /// An index into [`JpegTables::quantisers`].
    pub quantiser: usize,
}

impl JpegFrame {
    pub fn max_sampling(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.components.iter().fold(1, |max, component| max.max(component.sampling[axis])))
    }

    /// The MCUs across and down.
    pub fn mcus(&self) -> [usize; 2] {
        let max = self.max_sampling();
        [0, 1].map(|axis| self.size[axis].div_ceil(8 * max[axis]))
    }

    /// Of an MCU with all components: each block's component, and its column and row among that component's.
    pub fn mcu_blocks(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        self.components.iter().enumerate().flat_map(|(index, &JpegComponent { sampling: [wide, tall], .. })| {
            (0..wide * tall).map(move |block| (index, [block % wide, block / wide]))
        })
    }

    /// A component's samples across and down, if each block gives `side` by `side` of them.
    pub fn samples(&self, component: usize, side: usize) -> [usize; 2] {
        let (own, max) = (self.components[component].sampling, self.max_sampling());
        [0, 1].map(|axis| (self.size[axis] * own[axis] * side).div_ceil(8 * max[axis]))
    }

    /// A component's blocks across and down, without those that only fill an MCU.
    pub fn blocks(&self, component: usize) -> [usize; 2] {
        self.samples(component, 1)
    }
}

/// The tables in force.
#[derive(Clone, Debug)]
pub(crate) struct JpegTables {
    pub quantisers: [Option<Quantiser>; 4],
    pub dc: [Option<HuffmanSpec>; 4],
    pub ac: [Option<HuffmanSpec>; 4],
    /// The MCUs between restart markers, or 0 if there are none.
    pub restart_interval: usize,
}

impl Default for JpegTables {
    /// With the standard Huffman tables, which Motion JPEG leaves out.
    fn default() -> Self {
        let slots = |[luma, chroma]: [HuffmanSpec; 2]| [Some(luma), Some(chroma), None, None];
        let (dc, ac) = (slots(HuffmanSpec::STANDARD_DC), slots(HuffmanSpec::STANDARD_AC));
        Self { quantisers: [None; 4], dc, ac, restart_interval: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ScanHeader {
    /// In the order of their blocks in an MCU, which has ten blocks at most. With one component, an MCU is one block.
    pub components: Vec<ScanComponent>,
    /// The first and last coefficient coded, in zigzag order. A sequential scan has 0 and 63.
    pub band: [usize; 2],
    /// Whether it adds one bit to what earlier scans gave.
    pub refines: bool,
    /// The lowest bit of the coefficients that it gives.
    pub low_bit: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScanComponent {
    /// An index into [`JpegFrame::components`].
    pub index: usize,
    /// Indices into [`JpegTables::dc`] and [`JpegTables::ac`].
    pub dc: usize,
    pub ac: usize,
}

impl ScanHeader {
    pub fn uses_dc_tables(&self) -> bool {
        self.band[0] == 0 && !self.refines
    }

    pub fn uses_ac_tables(&self) -> bool {
        self.band[1] > 0
    }
}
