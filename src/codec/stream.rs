//! A whole job in bands, so that decoding, the work and encoding overlap and no whole output is ever held.

use super::decode::{Decoder, LATER_IMAGES};
use super::{EncodeOptions, Format, convert, netpbm, png};
use crate::error::Result;
use crate::metadata::Metadata;
use crate::ops::{Operation, Step};
use crate::plan::Plan;
use crate::raster::Raster;
use std::io::{BufWriter, Write};

/// What two threads decode in one round. Twice as much output may be made in it.
const BAND_BYTES: usize = 2 << 20;
const MAX_BAND_BYTES: usize = 6 << 20;

/// Each band sums its first window afresh, so taller windows are better done at once.
const MAX_REACH: u32 = 64;

/// A plan for [`transcode`], if the input, the steps and the output's format all allow one.
pub fn plan_transcode(decoder: &Decoder, steps: &[Step], format: Format, max_pixels: u64) -> Option<Plan> {
    let reaches_far = |step: &Step| match &step.operation {
        Operation::MovingAverage(average) => average.radius[1] > MAX_REACH,
        Operation::Pixelize(pixelize) => pixelize.block[1] > MAX_REACH,
        _ => false,
    };
    let reads_bands = decoder.body.is_progressive() && decoder.orientation == 1 && decoder.header.palette.is_none();
    let writes_bands = matches!(format, Format::Png | Format::Pgm | Format::Ppm | Format::Pnm | Format::Pam);
    if !reads_bands || !writes_bands || steps.iter().any(reaches_far) {
        return None;
    }
    let plan = Plan::for_layout(steps, decoder.layout(), max_pixels).ok()?;
    let needs_no_conversion = convert::nearest_layout(plan.output(), format) == plan.output();
    (needs_no_conversion && plan.rows_ready(decoder.layout().height).is_some()).then_some(plan)
}

/// Writes the bytes that decoding, running `plan` on the CPU and encoding would. Returns the decoder's warnings.
pub fn transcode(
    mut decoder: Decoder,
    plan: &Plan,
    format: Format,
    options: &EncodeOptions,
    writer: &mut impl Write,
) -> Result<Vec<String>> {
    let out = &mut BufWriter::new(writer);
    let (input, output) = (decoder.layout(), plan.output());
    let mut png = None;
    if format == Format::Png {
        let metadata = if options.strip { &Metadata::default() } else { &decoder.header.metadata };
        let metadata = metadata.after(plan.change()).fitted_to(output);
        png = Some(png::Writer::start(output, None, &metadata, options.compression, out)?);
    } else {
        netpbm::write_header(output, format, out)?;
    }

    let [input_row, output_row] = [input, output].map(|layout| layout.row_bytes());
    let band_bytes = (BAND_BYTES * rayon::current_num_threads() / 2).clamp(BAND_BYTES, MAX_BAND_BYTES);
    let strip_rows = png.as_ref().map_or(1, png::Writer::strip_rows) as u32;
    let band_rows = ((2 * band_bytes).div_ceil(output_row) as u32).next_multiple_of(strip_rows).min(output.height);
    let band = || Raster::zeroed(output.resized(output.width, band_rows));
    let (mut source, mut filling, mut filled) = (Raster::zeroed(input)?, band()?, band()?);

    // Source rows decoded, output rows made, and how many of those wait in `filled`.
    let (mut decoded, mut made, mut waiting) = (0, 0, 0);
    while decoded < input.height || made < output.height || waiting > 0 {
        let to_decode = (band_bytes.div_ceil(input_row) as u32).min(input.height - decoded);
        let ready = if decoded == 0 { 0 } else { plan.rows_ready(decoded).unwrap_or(0) };
        let mut to_make = ready.saturating_sub(made).min(band_rows);
        if made + to_make < output.height {
            to_make -= to_make % strip_rows;
        }
        let (prefix, rest) = source.bytes_mut().split_at_mut(decoded as usize * input_row);
        let (mut decoding, mut working) = (Ok(()), Ok(()));
        let writing = rayon::in_place_scope(|scope| {
            scope.spawn(|_| decoding = decoder.body.read_rows(&mut rest[..to_decode as usize * input_row]));
            if to_make > 0 {
                let rows = &mut filling.bytes_mut()[..to_make as usize * output_row];
                scope.spawn(|_| working = plan.run_rows(prefix, made..made + to_make, rows));
            }
            match (&filled.bytes()[..waiting as usize * output_row], &mut png) {
                ([], _) => Ok(()),
                (rows, Some(png)) => png.write_rows(rows, out),
                (rows, None) => netpbm::write_rows(output, rows, out),
            }
        });
        decoding.and(working).and(writing)?;
        std::mem::swap(&mut filling, &mut filled);
        (decoded, made, waiting) = (decoded + to_decode, made + to_make, to_make);
    }

    if decoder.body.finish()? {
        decoder.header.warnings.push(LATER_IMAGES.into());
    }
    png.map_or(Ok(()), |png| png.finish(out))?;
    out.flush()?;
    Ok(decoder.header.warnings)
}
