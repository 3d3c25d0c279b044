//! A scan, a line of MCUs at a time.

use super::blocks::{BlockBand, BlockReader};
use super::lookup::{AcLookup, DcLookup, PairLookup};
use super::window::{BitCursor, CodedWindow};
use super::{BlockRow, PairedBlock};
use crate::backend::cpu::{Level, dispatch};
use crate::error::Result;
use crate::format::file_bytes::FileBytes;
use crate::format::jpeg::decode::scans::{BlockFault, ScanSequence};
use crate::format::jpeg::frame::{JpegFrame, ScanHeader};
use crate::format::jpeg::tables::HuffmanSpec;
use std::sync::Arc;

/// One of the blocks of an MCU.
struct McuMember {
    /// Its index in a line is `start` plus `step` for each MCU before it.
    start: usize,
    step: usize,
    component: usize,
    /// Those that the scan uses. They stand here so that each block finds them in one step.
    dc: Option<Arc<DcLookup>>,
    ac: Option<Arc<AcLookup>>,
    pairs: Option<PairLookup>,
}

/// What a restart marker resets.
#[derive(Clone, Copy, Default)]
struct Predictions {
    last_dc: [i16; 4],
    ended_blocks: u32,
}

pub(super) struct ScanReader {
    level: Level,
    progressive: bool,
    scan: ScanHeader,
    walk: McuWalk,
}

struct McuWalk {
    members: Vec<McuMember>,
    across: usize,
    lines_left: usize,
    window: CodedWindow,
    cursor: BitCursor,
    predictions: Predictions,
    /// In MCUs.
    interval: usize,
    until_restart: usize,
    restarts: usize,
}

impl ScanReader {
    pub fn open(
        level: Level,
        frame: &JpegFrame,
        row: &BlockRow,
        scans: &ScanSequence,
        source: &mut FileBytes,
    ) -> Result<Self> {
        let (scan, tables) = (scans.scan.clone(), scans.tables());
        let is_interleaved = scan.components.len() > 1;
        let mut members = Vec::new();
        let (mut dc, mut ac, mut pairs) = ([const { None }; 4], [const { None }; 4], [const { None }; 4]);
        for part in &scan.components {
            let dc = scan
                .uses_dc_tables()
                .then(|| built(&mut dc, &tables.dc, part.dc, |spec| Arc::new(DcLookup::new(spec, false))));
            let ac = (scan.band[0] > 0)
                .then(|| built(&mut ac, &tables.ac, part.ac, |spec| Arc::new(AcLookup::new(spec, true))));
            let pairs = (!frame.progressive).then(|| built(&mut pairs, &tables.ac, part.ac, PairLookup::new));
            let [wide, tall] = if is_interleaved { frame.components[part.index].sampling } else { [1, 1] };
            members.extend((0..wide * tall).map(|block| McuMember {
                start: row.line(part.index, block / wide).start + block % wide,
                step: wide,
                component: part.index,
                dc: dc.clone(),
                ac: ac.clone(),
                pairs: pairs.clone(),
            }));
        }
        let [across, lines_left] = if is_interleaved { frame.mcus() } else { frame.blocks(scan.components[0].index) };
        let interval = if tables.restart_interval == 0 { usize::MAX } else { tables.restart_interval };
        let mut window = CodedWindow::new();
        let (cursor, predictions) = (window.open(source)?, Predictions::default());
        let (until_restart, restarts) = (interval, 0);
        let walk =
            McuWalk { members, across, lines_left, window, cursor, predictions, interval, until_restart, restarts };
        Ok(Self { level, progressive: frame.progressive, scan, walk })
    }

    pub fn lines_left(&self) -> usize {
        self.walk.lines_left
    }

    /// `blocks` start a row of MCUs, or as far into one as this line is below its component's first. A progressive scan
    /// needs `nonzero` to match them. The last line leaves `source` at the marker after the scan.
    pub fn read_line(
        &mut self,
        source: &mut FileBytes,
        scans: &mut ScanSequence,
        blocks: &mut [PairedBlock],
        nonzero: &mut [u64],
    ) -> Result<()> {
        let Self { level, progressive, ref scan, ref mut walk } = *self;
        let ScanHeader { band, low_bit, refines, .. } = *scan;
        macro_rules! each_block {
            (|$reader:ident, $member:pat, $state:pat, $index:ident| $body:expr) => {
                dispatch!(
                    level,
                    walk.line(
                        source,
                        scans,
                        #[inline(always)]
                        |mut $reader, $member, $state, $index| $body
                    )
                )
            };
        }
        match (progressive, band[0], refines) {
            (false, ..) => each_block!(|reader, member, state, index| {
                let block = &mut blocks[index];
                *block = [0; 64];
                block[0] = reader.dc(table(&member.dc), &mut state.last_dc[member.component % 4])?;
                reader.sequential_ac(member.pairs.as_ref().expect("the scan uses it"), block)
            }),
            (true, 0, false) => each_block!(|reader, member, state, index| {
                blocks[index][0] = reader.dc(table(&member.dc), &mut state.last_dc[member.component])? << low_bit;
                Ok(())
            }),
            (true, 0, true) => each_block!(|reader, _, _, index| {
                blocks[index][0] |= reader.bit() << low_bit;
                Ok(())
            }),
            (true, ..) => each_block!(|reader, member, state, index| {
                let (block, nonzero, table) = (&mut blocks[index], &mut nonzero[index], table(&member.ac));
                let part = BlockBand { band, low_bit, block, nonzero, ended_blocks: &mut state.ended_blocks };
                if refines { reader.refine_ac(table, part) } else { reader.first_ac(table, part) }
            }),
        }
    }
}

/// Builds a slot's table once, however many components share it.
fn built<T: Clone>(
    tables: &mut [Option<T>; 4],
    specs: &[Option<HuffmanSpec>; 4],
    slot: usize,
    build: fn(&HuffmanSpec) -> T,
) -> T {
    tables[slot].get_or_insert_with(|| build(specs[slot].as_ref().expect("the parser has checked"))).clone()
}

#[inline(always)]
fn table<T>(table: &Option<Arc<T>>) -> &T {
    table.as_deref().expect("the scan uses it")
}

impl McuWalk {
    #[inline(always)]
    fn line(
        &mut self,
        source: &mut FileBytes,
        scans: &mut ScanSequence,
        mut read: impl FnMut(BlockReader, &McuMember, &mut Predictions, usize) -> Result<(), BlockFault>,
    ) -> Result<()> {
        let (window, mut cursor) = (&mut self.window, self.cursor);
        for mcu in 0..self.across {
            if self.until_restart == 0 {
                window.close(cursor.position, source, scans)?.check_restart(self.restarts)?;
                (cursor, self.predictions) = (window.open(source)?, Predictions::default());
                (self.until_restart, self.restarts) = (self.interval, self.restarts + 1);
            }
            self.until_restart -= 1;
            for member in &self.members {
                if cursor.position > window.limit {
                    cursor = window.slide(cursor.position, source)?;
                }
                let reader = BlockReader { bytes: &window.bytes, cursor: &mut cursor };
                if let Err(fault) = read(reader, member, &mut self.predictions, member.start + mcu * member.step) {
                    window.check_within(cursor.position)?;
                    return Err(fault.into());
                }
            }
        }
        (self.cursor, self.lines_left) = (cursor, self.lines_left - 1);
        if self.lines_left == 0 {
            window.close(cursor.position, source, scans)?;
            window.give_back(source)?;
        }
        Ok(())
    }
}
