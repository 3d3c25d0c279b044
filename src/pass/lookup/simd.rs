use super::Lookup;
use crate::backend::cpu::CpuJob;
use crate::error::Result;
use crate::image::with_constant;

pub(super) fn run(lookup: &Lookup, job: &CpuJob, output: &mut [u8]) -> Result<()> {
    job.in_bands(64, output, &|rows, band| {
        let indices = &job.source.bytes[job.row_start(rows.start)..];
        with_constant!(job.frame.output.layout.channels, C in [3, 4] => {
            for (pixel, &index) in band.as_chunks_mut::<C>().0.iter_mut().zip(indices) {
                pixel.copy_from_slice(&lookup.colors[usize::from(index)][..C]);
            }
        });
        Ok(())
    })
}
