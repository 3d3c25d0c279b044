//! Passes joined: run whole, in bands or in tiles, by the same footprints.
//!
//! A pass says which input a piece of its output needs. [`bands`] asks that to take rows from a reader to a writer in
//! little memory, and the GPU's tiles to cut an image that does not fit it.

pub(crate) mod bands;
pub(crate) mod gpu;

use crate::backend::cpu::Level;
use crate::error::Result;
use crate::image::{Image, Layout, Palette, Raster};
use crate::pass::lookup::Lookup;
use crate::pass::{Frame, Pass};
use crate::sampling::{Edge, Side};
use std::borrow::Cow;

/// Passes in a row, each reading what the one before wrote. Several graphs may start from one image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Graph<'a> {
    pub input: Layout,
    pub passes: &'a [Pass],
}

/// Which of the host's code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    Reference,
    Simd(Level),
}

impl Host {
    /// `None` for the reference.
    pub fn level(self) -> Option<Level> {
        if let Self::Simd(level) = self { Some(level) } else { None }
    }
}

impl Graph<'_> {
    pub fn output(self) -> Layout {
        self.passes.last().map_or(self.input, |pass| pass.frame.output.layout)
    }

    /// The first `count` passes, and the rest.
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let (first, rest) = self.passes.split_at(count);
        let first = Self { passes: first, ..self };
        (first, Self { input: first.output(), passes: rest })
    }

    /// The most host memory that pixels take in [`Self::run`], the input's included.
    pub fn peak_bytes(self) -> u64 {
        let bytes = |pass: &Pass| pass.frame.output.layout.bytes();
        let alive_together = self.passes.windows(2).map(|pair| bytes(&pair[0]) + bytes(&pair[1])).max();
        self.input.bytes() + alive_together.unwrap_or(self.output().bytes())
    }

    /// Roughly how long the passes take on one core.
    pub fn cpu_seconds(self) -> f64 {
        let nanoseconds = |Pass { frame, kernel }: &Pass| {
            let samples = |layout: Layout| layout.pixels() as f64 * layout.channels as f64;
            let coded = [frame.input, frame.output].into_iter().filter(|side| side.coding.linear);
            kernel.cost(frame) * samples(frame.output.layout) + coded.map(|side| samples(side.layout)).sum::<f64>()
        };
        self.passes.iter().map(nanoseconds).sum::<f64>() * 1e-9
    }

    /// Runs each pass over the whole image.
    pub fn run<'r>(self, host: Host, source: Cow<'r, Raster>) -> Result<Cow<'r, Raster>> {
        assert_eq!(source.layout(), self.input, "the graph is for another layout");
        self.passes.iter().try_fold(source, |current, pass| {
            Ok(Cow::Owned(match host {
                Host::Reference => pass.kernel.reference(&pass.frame, &current)?,
                Host::Simd(level) => pass.run_on_cpu(level, &current)?,
            }))
        })
    }
}

/// The pass that gives `indices` their colours.
pub(crate) fn lookup(palette: &Palette, indices: Layout) -> Pass {
    let (input, output) = (Side::plain(indices), Side::plain(palette.expanded(indices)));
    Pass {
        frame: Frame { input, output, edge: Edge::Clamp, background: [0.0; 4] },
        kernel: Box::new(Lookup::new(palette)),
    }
}

impl Image {
    /// The pixels, with any palette looked up.
    pub fn pixels(&self) -> Result<Cow<'_, Raster>> {
        let input = self.stored.layout();
        let pass = self.palette.as_ref().map(|palette| lookup(palette, input));
        Graph { input, passes: pass.as_slice() }.run(Host::Simd(Level::best()), Cow::Borrowed(&self.stored))
    }
}
