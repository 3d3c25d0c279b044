//! A whole job in bands, so that decoding, the work and encoding overlap and no whole output is ever held.
//!
//! Each thread takes a band through all three stages, which keeps it in that core's cache. The threads take turns
//! at decoding and at writing. They are plain threads, since one of rayon's must not wait for its turn.

mod bands;
mod reader;
mod writer;

use super::decode::Decoder;
use super::{EncodeOptions, Format, convert, netpbm, png};
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::{Layout, Raster};
use crate::memory::Growing;
use crate::ops::{Operation, Step};
use crate::plan::Plan;
use bands::{Band, Bands};
use reader::{Held, Reader};
use std::io::{BufWriter, Write};
use std::sync::{Mutex, mpsc};
use std::thread;
use writer::Writer;

/// Each band sums its first window afresh, so taller windows are better done at once.
const MAX_REACH: u32 = 64;

/// A plan for [`transcode`], if the input, the steps and the output's format all allow one.
pub fn plan_transcode(decoder: &Decoder, steps: &[Step], format: Format, max_pixels: u64) -> Option<Plan> {
    let reaches_far = |step: &Step| match &step.operation {
        Operation::MovingAverage(average) => average.radius[1] > MAX_REACH,
        Operation::Pixelize(pixelize) => pixelize.block[1] > MAX_REACH,
        _ => false,
    };
    let reads_bands = decoder.body.gives_bands() && decoder.orientation == 1 && decoder.header.palette.is_none();
    let writes_bands = matches!(format, Format::Png | Format::Pgm | Format::Ppm | Format::Pnm | Format::Pam);
    if !reads_bands || !writes_bands || steps.iter().any(reaches_far) {
        return None;
    }
    let plan = Plan::for_layout(steps, decoder.layout(), max_pixels).ok()?;
    let needs_no_conversion = convert::nearest_layout(plan.output(), format) == plan.output();
    (needs_no_conversion && plan.works_in_bands()).then_some(plan)
}

/// Writes the bytes that decoding, running `plan` on the CPU and encoding would. Returns the decoder's warnings.
pub fn transcode(
    mut decoder: Decoder,
    plan: &Plan,
    format: Format,
    options: &EncodeOptions,
    out: &mut (impl Write + Send),
) -> Result<Vec<String>> {
    let (out, input, output) = (&mut BufWriter::new(out), decoder.layout(), plan.output());
    let mut png = None;
    if format == Format::Png {
        let metadata = if options.strip { &Metadata::default() } else { &decoder.header.metadata };
        let metadata = metadata.after(plan.change()).fitted_to(output);
        png = Some(png::Writer::start(output, None, &metadata, options.compression, out)?);
    } else {
        netpbm::write_header(output, format, out)?;
    }
    let coder = png.as_ref().map(png::Writer::coder);
    let bands = Bands::new(plan, input, coder.map(png::Coder::strip_rows));
    let mut whole_source = if bands.slide { None } else { Some(Raster::zeroed(input)?) };
    let growing = whole_source.as_mut().map(|source| Growing::new(source.bytes_mut()));
    let mut fault_in = growing.as_ref().map(Growing::faulting_in);
    let held = growing.map_or(Held::Shared(Vec::new()), Held::All);

    let threads = rayon::current_num_threads();
    let reader = Reader { body: &mut *decoder.body, layout: input, held };
    let turns = Turns { bands: &bands.list, reader, writer: hand_over(Writer { out, layout: output, png }) };
    let crew = Crew {
        plan,
        coder: coder.filter(|_| bands.are_strips),
        splits_bands: bands.list.len() < threads,
        turns: Mutex::new(turns),
    };
    thread::scope(|scope| {
        let (crew, helpers) = (&crew, threads.min(bands.list.len()) - 1);
        let spawn = |helper| {
            // The last one, since no thread can start while pages are being faulted in.
            let fault_in = fault_in.take_if(|_| helper == helpers);
            let help = move || {
                fault_in.into_iter().for_each(|fault_in| fault_in());
                crew.work()
            };
            // If the system has no more threads, fewer do the same work.
            thread::Builder::new().spawn_scoped(scope, help).ok()
        };
        let others: Vec<_> = (1..=helpers).filter_map(spawn).collect();
        let join =
            |other: thread::ScopedJoinHandle<_>| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let own = crew.work();
        others.into_iter().map(join).fold(own, Result::and)
    })?;

    let turns = crew.turns.into_inner().expect("no thread has panicked");
    let writer = turns.writer.recv().expect("no band has failed");
    turns.reader.body.finish(&mut decoder.header.findings)?;
    writer.finish()?;
    Ok(decoder.header.findings.warnings(options.strip))
}

fn hand_over(writer: Writer) -> mpsc::Receiver<Writer> {
    let (sender, receiver) = mpsc::sync_channel(1);
    let _ = sender.send(writer);
    receiver
}

/// What the threads share.
struct Crew<'a> {
    plan: &'a Plan,
    /// If each band compresses its own rows.
    coder: Option<png::Coder>,
    /// Whether the bands are too few to keep all cores busy.
    splits_bands: bool,
    turns: Mutex<Turns<'a>>,
}

struct Turns<'a> {
    /// Those that no thread has taken.
    bands: &'a [Band],
    reader: Reader<'a>,
    /// Each band hands the writer to the next. One that fails does not, which ends all later ones.
    writer: mpsc::Receiver<Writer<'a>>,
}

impl Crew<'_> {
    /// Takes bands until none is left or one fails. Only the thread that meets a fault reports it.
    fn work(&self) -> Result<()> {
        let (layout, mut source, mut output) = (self.plan.output(), None, None);
        while let Ok(mut turns) = self.turns.lock()
            && let Some(band) = turns.bands.split_off_first()
        {
            let (to_next, for_next) = mpsc::sync_channel(1);
            let (from_last, next) = (std::mem::replace(&mut turns.writer, for_next), turns.bands.first());
            let source = turns.reader.read(band, next, &mut source).inspect_err(|_| turns.bands = &[])?;
            drop(turns);

            let computed = room_for(&mut output, layout, band.computed.len())?;
            self.plan.run_rows(source, band.computed.clone(), self.splits_bands, computed)?;
            let (above, rows) = computed.split_at(computed.len() - band.output.len() * layout.row_bytes());
            let strips = self.coder.map(|coder| coder.compress(above, rows)).transpose()?;

            let Ok(mut writer) = from_last.recv() else { break };
            writer.write(rows, strips.as_deref())?;
            let _ = to_next.send(writer);
        }
        Ok(())
    }
}

/// `rows` rows of `buffer`, which is replaced if it is too small.
fn room_for(buffer: &mut Option<Raster>, layout: Layout, rows: usize) -> Result<&mut [u8]> {
    let kept = buffer.take().filter(|kept| kept.layout().height as usize >= rows);
    // With some to spare, since bands differ by a few rows. Pages that are never touched cost nothing.
    let fresh = || Raster::zeroed(layout.resized(layout.width, layout.height.min(rows as u32 * 3 / 2)));
    Ok(&mut buffer.insert(kept.map_or_else(fresh, Ok)?).bytes_mut()[..rows * layout.row_bytes()])
}
