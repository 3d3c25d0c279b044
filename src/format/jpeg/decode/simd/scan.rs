//! A scan, a line of MCUs at a time.

use super::blocks::{BandBits, BlockReader};
use super::lookup::{AcLookup, DcLookup};
use super::window::{BitCursor, CodedWindow};
use super::{BlockRow, PairedBlock};
use crate::backend::cpu::{Level, dispatch};
use crate::error::Result;
use crate::format::jpeg::decode::scans::{BlockFault, ScanSequence};
use crate::format::jpeg::frame::{JpegFrame, ScanHeader};
use crate::format::source::Source;

/// One of the blocks of an MCU.
struct McuMember {
    /// Its index in a line is `start` plus `step` for each MCU before it.
    start: usize,
    step: usize,
    component: usize,
    dc: usize,
    ac: usize,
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
    dc: [Option<Box<DcLookup>>; 4],
    ac: [Option<Box<AcLookup>>; 4],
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
        source: &mut Source,
    ) -> Result<Self> {
        let (scan, tables) = (scans.scan.clone(), scans.tables());
        let is_interleaved = scan.components.len() > 1;
        let (mut members, mut dc, mut ac) = (Vec::new(), [const { None }; 4], [const { None }; 4]);
        for part in &scan.components {
            let [wide, tall] = if is_interleaved { frame.components[part.index].sampling } else { [1, 1] };
            members.extend((0..wide * tall).map(|block| McuMember {
                start: row.line(part.index, block / wide).start + block % wide,
                step: wide,
                component: part.index,
                dc: part.dc % 4,
                ac: part.ac % 4,
            }));
            if scan.uses_dc_tables() && dc[part.dc].is_none() {
                dc[part.dc] = tables.dc[part.dc].as_ref().map(|spec| DcLookup::new(spec, false));
            }
            if scan.uses_ac_tables() && ac[part.ac].is_none() {
                ac[part.ac] = tables.ac[part.ac].as_ref().map(|spec| AcLookup::new(spec, true));
            }
        }
        let [across, lines_left] = if is_interleaved { frame.mcus() } else { frame.blocks(scan.components[0].index) };
        let interval = if tables.restart_interval == 0 { usize::MAX } else { tables.restart_interval };
        let mut window = CodedWindow::new();
        let (cursor, predictions) = (window.open(source)?, Predictions::default());
        let (until_restart, restarts) = (interval, 0);
        let walk =
            McuWalk { members, across, lines_left, window, cursor, predictions, interval, until_restart, restarts };
        Ok(Self { level, progressive: frame.progressive, scan, dc, ac, walk })
    }

    pub fn lines_left(&self) -> usize {
        self.walk.lines_left
    }

    /// `blocks` start a row of MCUs, or as far into one as this line is below its component's first. A progressive scan
    /// needs `nonzero` to match them. The last line leaves `source` at the marker after the scan.
    pub fn read_line(
        &mut self,
        source: &mut Source,
        scans: &mut ScanSequence,
        blocks: &mut [PairedBlock],
        nonzero: &mut [u64],
    ) -> Result<()> {
        let Self { level, progressive, ref scan, ref dc, ref ac, ref mut walk } = *self;
        let (part, low_bit) = (BandBits { band: scan.band, low_bit: scan.low_bit }, scan.low_bit);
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
        match (progressive, scan.band[0], scan.refines) {
            (false, ..) => each_block!(|reader, member, state, index| {
                let block = &mut blocks[index];
                *block = [0; 64];
                block[0] = reader.dc(table(dc, member.dc), &mut state.last_dc[member.component % 4])?;
                reader.sequential_ac(table(ac, member.ac), block)
            }),
            (true, 0, false) => each_block!(|reader, member, state, index| {
                blocks[index][0] = reader.dc(table(dc, member.dc), &mut state.last_dc[member.component])? << low_bit;
                Ok(())
            }),
            (true, 0, true) => each_block!(|reader, _, _, index| {
                blocks[index][0] |= reader.bit() << low_bit;
                Ok(())
            }),
            (true, _, false) => each_block!(|reader, member, state, index| {
                let block = (&mut blocks[index], &mut nonzero[index]);
                reader.first_ac(table(ac, member.ac), part, &mut state.ended_blocks, block)
            }),
            (true, _, true) => each_block!(|reader, member, state, index| {
                let block = (&mut blocks[index], &mut nonzero[index]);
                reader.refine_ac(table(ac, member.ac), part, &mut state.ended_blocks, block)
            }),
        }
    }
}

#[inline(always)]
fn table<T>(tables: &[Option<Box<T>>; 4], index: usize) -> &T {
    tables[index % 4].as_deref().expect("the parser has checked")
}

impl McuWalk {
    #[inline(always)]
    fn line(
        &mut self,
        source: &mut Source,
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
