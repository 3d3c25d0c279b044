//! Several passes over one source that is never held whole: each band of it goes through all, while it is in the cache.

use super::cut::Band;
use super::supply::{Held, ReadRows, RowBuffer, Supply};
use super::{BandTimes, crew_size, in_crew};
use crate::backend::clock;
use crate::backend::cpu::Level;
use crate::error::Result;
use crate::image::Raster;
use crate::pass::Pass;
use crate::pass::resample::ROW_GROUP;
use std::sync::Mutex;

/// A band brings at least this many new rows, and this many times those that it may share with the last one.
const MIN_ROWS: i64 = 128;
const ROWS_FOR_EACH_SHARED: i64 = 2;

pub(crate) struct Fan {
    /// After the source's rows, each has those of every pass's output.
    bands: Vec<Band>,
    crew: usize,
    band_bytes: u64,
}

impl Fan {
    /// `None` unless all `passes` move down the source, and make less than it together. The bands take about `room`
    /// bytes where they can, on up to `threads`.
    pub fn cut(passes: &[&Pass], room: u64, threads: usize) -> Option<Self> {
        let source = passes.first()?.frame.input.layout;
        let end_of = |pass: &Pass| i64::from(pass.frame.output.layout.height);
        let group = |pass: &Pass, top: i64| top..end_of(pass).min(top + ROW_GROUP as i64);
        let reach = passes.iter().map(|pass| pass.source_rows(group(pass, end_of(pass) / 2)));
        let step = MIN_ROWS.max(ROWS_FOR_EACH_SHARED * reach.map(|rows| rows.end - rows.start).max()?);
        let (height, made) = (i64::from(source.height), passes.iter().map(|pass| pass.frame.output.layout.bytes()));
        if 3 * step > height || made.sum::<u64>() > source.bytes() {
            return None;
        }
        let (mut bands, mut tops, mut last) = (Vec::new(), vec![0; passes.len()], 0..0);
        while last.end < height {
            let unfinished = passes.iter().zip(&tops).filter(|&(pass, &top)| top < end_of(pass));
            let start =
                unfinished.map(|(pass, &top)| pass.source_rows(group(pass, top)).start).fold(last.end, i64::min);
            let read = start..height.min(last.end + step);
            let mut rows = vec![read.clone()];
            for (pass, top) in passes.iter().zip(&mut tops) {
                let first = *top;
                while *top < end_of(pass) && pass.source_rows(group(pass, *top)).end <= read.end {
                    *top = group(pass, *top).end;
                }
                if start < last.start || first < *top && pass.source_rows(first..*top).start < start {
                    return None;
                }
                rows.push(first..*top);
            }
            let rows = rows.into_iter().map(|rows| rows.start as u32..rows.end as u32).collect();
            bands.push(Band { output: 0..0, rows, skipped: 0 });
            last = read;
        }
        let band_bytes = bands.iter().map(|band| band.rows[0].len() * source.row_bytes() * 3 / 2).max()? as u64;
        let crew = ((room / band_bytes) as usize).min(threads).clamp(1, bands.len());
        (band_bytes < source.bytes()).then_some(Self { bands, crew, band_bytes })
    }

    pub fn count(&self) -> usize {
        self.bands.len()
    }

    /// The memory that the bands take, without the passes' outputs.
    pub fn bytes(&self) -> u64 {
        self.crew as u64 * self.band_bytes
    }

    /// Gives each pass's output, as running it on the whole source would.
    pub fn run(&self, passes: &[&Pass], level: Level, read: ReadRows) -> Result<(Vec<Raster>, BandTimes)> {
        let outputs = passes.iter().map(|pass| Raster::zeroed(pass.frame.output.layout));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        let supply = Supply { read, layout: passes[0].frame.input.layout, held: Held::Shared(Vec::new()) };
        let turns = Mutex::new((&self.bands[..], supply, Vec::from_iter(outputs.iter_mut().map(Raster::bytes_mut))));
        let size = crew_size(self.crew);
        let splits_bands = size < rayon::current_num_threads();
        let times = in_crew(size, &|_| {
            let (mut times, mut buffer) = (BandTimes::default(), RowBuffer::default());
            while let Ok(mut turn) = turns.lock()
                && let Some(band) = turn.0.split_off_first()
            {
                let ((later, supply, unfilled), mut split) = (&mut *turn, clock::laps());
                let source = supply.rows_for(band, later.first(), &mut buffer).inspect_err(|_| *later = &[])?;
                let shares = passes.iter().zip(&band.rows[1..]).zip(unfilled).filter_map(|((pass, rows), unfilled)| {
                    let bytes = unfilled.split_off_mut(..rows.len() * pass.frame.output.layout.row_bytes())?;
                    (!rows.is_empty()).then_some((pass, rows.start.into()..rows.end.into(), bytes))
                });
                let shares = Vec::from_iter(shares);
                drop(turn);
                times[0] += split();
                for (pass, rows, bytes) in shares {
                    pass.run_rows(level, source, rows, splits_bands, bytes)?;
                }
                times[1] += split();
            }
            Ok(times)
        })?;
        drop(turns);
        Ok((outputs, times))
    }
}
