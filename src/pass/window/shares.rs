//! How often each pixel of a line shows in a window, so that a huge window costs no more than the line.

use super::Reach;
use crate::sampling::Edge;
use std::ops::Range;

/// Runs of a line's pixels, which may overlap, each with how often it counts. The pixel after the last one stands for
/// the background.
pub(super) struct Shares(Vec<(Range<i64>, i64)>);

impl Shares {
    /// Of the pixels that `reach` repeats, and those that `walked` shows of a line of `len`.
    pub fn new(reach: &Reach, edge: Edge, len: i64, walked: Range<i64>) -> Self {
        let one = |pixel: Option<i64>| pixel.unwrap_or(len)..pixel.unwrap_or(len) + 1;
        let (mut runs, repeats) = (Vec::new(), reach.repeats as i64);
        let mut walk = |mut indices: Range<i64>, times: i64| {
            while !indices.is_empty() {
                let (first, step, pixels) = edge.run(indices.start, len);
                let pixels = pixels.min(indices.end - indices.start);
                runs.push(match (first, step) {
                    (Some(first), 1) => (first..first + pixels, times),
                    (Some(first), -1) => (first + 1 - pixels..first + 1, times),
                    _ => (one(first), times * pixels),
                });
                indices.start += pixels;
            }
        };
        walk(walked, 1);
        match reach.step {
            1 => walk(0..reach.count.into(), repeats),
            _ => reach.repeating().for_each(|index| walk(index..index + 1, repeats)),
        }
        Self(runs)
    }

    pub fn times(&self, pixel: i64) -> i64 {
        self.0.iter().filter(|(run, _)| run.contains(&pixel)).map(|(_, times)| times).sum()
    }

    /// The pixels that any of `all` counts, once each, in pieces of at most `longest` that each of them counts evenly.
    pub fn pieces(all: &[Self], longest: usize) -> Vec<Range<i64>> {
        let runs = all.iter().flat_map(|shares| &shares.0);
        let mut ends = Vec::from_iter(runs.flat_map(|(run, _)| [run.start, run.end]));
        ends.sort_unstable();
        ends.dedup();
        let counted = ends.windows(2).filter(|ends| all.iter().any(|shares| shares.times(ends[0]) > 0));
        let cut = |ends: &[i64]| {
            let end = ends[1];
            (ends[0]..end).step_by(longest).map(move |start| start..end.min(start + longest as i64))
        };
        counted.flat_map(cut).collect()
    }
}
