//! A graph in bands, so that reading, the work and writing overlap, and memory follows the image's width.
//!
//! Each thread takes a band through all three stages, which keeps it in that core's cache. The threads take turns
//! at reading and at writing. They are plain threads, since one of rayon's must not wait for its turn.

mod cut;
mod fan;
mod supply;

pub(crate) use cut::{Banding, StripShape};
pub(crate) use fan::Fan;

use super::Graph;
use crate::backend::clock;
use crate::backend::cpu::{Level, Rows};
use crate::error::Result;
use crate::format::strips::{self, Sink, StripWriter, Strips};
use crate::image::Raster;
use crate::memory;
use cut::Band;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;
use supply::{Growing, Held, ReadRows, RowBuffer, Supply};

/// Where the bands' rows go.
pub(crate) enum Outlet<'a> {
    /// For bands that leave no [rest](Banding::rest_of).
    File(&'a dyn StripWriter, &'a mut dyn Sink),
    Image(&'a mut Raster),
}

/// The time spent reading, in the passes and writing, summed over the threads that took bands.
pub(crate) type BandTimes = [Duration; 3];

impl Banding {
    /// Gives `outlet` the bytes that reading all rows and running the graph whole would.
    pub fn run(&self, graph: Graph, level: Level, read: ReadRows, outlet: Outlet) -> Result<BandTimes> {
        let (input, (graph, _)) = (graph.input, graph.split_at(self.passes));
        let mut whole_source = if self.slide { None } else { Some(Raster::zeroed(input)?) };
        let fault_in = Mutex::new(whole_source.as_ref().map(|source| memory::faulting_in(source.bytes())));
        let growing = whole_source.as_mut().map(|source| Growing::new(source.bytes_mut()));
        let supply = Supply { read, layout: input, held: growing.map_or(Held::Shared(Vec::new()), Held::All) };
        let (hand_over, sink) = mpsc::sync_channel(1);
        let (writer, unfilled) = match outlet {
            Outlet::File(writer, out) => (hand_over.send(out).ok().map(|()| writer), &mut [][..]),
            Outlet::Image(image) => (None, image.bytes_mut()),
        };
        let turns = Mutex::new(Turns { bands: &self.list, supply, sink, unfilled });
        let size = crew_size(self.crew);
        let crew = Crew { graph, level, writer, splits_bands: size < rayon::current_num_threads(), turns };
        let times = in_crew(size, &|member| {
            // The last helper, since no thread can start while pages are being faulted in.
            let fault_in = (member > 0 && member + 1 == size).then(|| fault_in.lock().ok()?.take());
            fault_in.flatten().into_iter().for_each(|fault_in| fault_in());
            crew.work()
        })?;
        let read = self.list.last().map_or(0, |last| last.rows[0].end);
        crew.turns.into_inner().expect("no thread has panicked").supply.discard((input.height - read) as usize)?;
        Ok(times)
    }
}

/// A thread of the pool must not wait for helpers, since they may be waiting for the pool.
fn crew_size(wanted: usize) -> usize {
    if rayon::current_thread_index().is_some() { 1 } else { wanted }
}

/// Runs `work` on this thread, as member 0, and on helpers, and sums their times.
fn in_crew(size: usize, work: &(dyn Fn(usize) -> Result<BandTimes> + Sync)) -> Result<BandTimes> {
    thread::scope(|scope| {
        // If the system has no more threads, fewer do the same work.
        let spawn = |member| thread::Builder::new().spawn_scoped(scope, move || work(member)).ok();
        let others: Vec<_> = (1..size).filter_map(spawn).collect();
        let own = work(0);
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        others.fold(own, |sum, other| {
            sum.and_then(|sum| other.map(|other| [0, 1, 2].map(|stage| sum[stage] + other[stage])))
        })
    })
}

/// What the threads share.
struct Crew<'a, 's> {
    graph: Graph<'a>,
    level: Level,
    writer: Option<&'a dyn StripWriter>,
    /// Whether the bands in work are too few to keep all cores busy.
    splits_bands: bool,
    turns: Mutex<Turns<'a, 's>>,
}

struct Turns<'a, 's> {
    /// Those that no thread has taken.
    bands: &'a [Band],
    supply: Supply<'a>,
    /// Each band hands the sink to the next. One that fails does not, which ends all later ones.
    sink: mpsc::Receiver<&'s mut dyn Sink>,
    /// The part of an image outlet that no thread has taken.
    unfilled: &'s mut [u8],
}

impl Crew<'_, '_> {
    /// Takes bands until none is left or one fails. Only the thread that meets a fault reports it.
    fn work(&self) -> Result<BandTimes> {
        let (graph, mut times) = (self.graph, BandTimes::default());
        let (row_bytes, mut source) = (graph.output().row_bytes(), RowBuffer::default());
        let mut buffers: Vec<RowBuffer> = graph.passes.iter().map(|_| RowBuffer::default()).collect();
        while let Ok(mut turns) = self.turns.lock()
            && let Some(band) = turns.bands.split_off_first()
        {
            let mut split = clock::laps();
            let (to_next, for_next) = mpsc::sync_channel(1);
            let (from_last, next) = (std::mem::replace(&mut turns.sink, for_next), turns.bands.first());
            let in_image = turns.unfilled.split_off_mut(..band.output.len() * row_bytes);
            let mut rows = turns.supply.rows_for(band, next, &mut source).inspect_err(|_| turns.bands = &[])?;
            drop(turns);
            times[0] += split();

            for ((pass, wanted), buffer) in graph.passes.iter().zip(&band.rows[1..]).zip(&mut buffers) {
                let bytes = buffer.rows(pass.frame.output.layout, wanted.len())?;
                pass.run_rows(self.level, rows, wanted.start.into()..wanted.end.into(), self.splits_bands, bytes)?;
                rows = Rows { top: wanted.start, bytes };
            }
            times[1] += split();

            let (before, rows) = rows.bytes.split_at((band.output.start - rows.top) as usize * row_bytes);
            let rows = &rows[..band.output.len() * row_bytes];
            in_image.into_iter().for_each(|part| part.copy_from_slice(rows));
            let Some(writer) = self.writer else { continue };
            let above = if writer.reads_row_above() { &before[before.len().saturating_sub(row_bytes)..] } else { &[] };
            let coded = Strips { writer, row_bytes, above, rows }.code(self.splits_bands)?;
            times[2] += split();
            let Ok(sink) = from_last.recv() else { break };
            split();
            strips::append(coded, sink)?;
            let _ = to_next.send(sink);
            times[2] += split();
        }
        Ok(times)
    }
}
