//! What a file says about its pixels.

/// Metadata that travels from an input file to its output.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Metadata {
    /// Pixels to the metre, across and down.
    pub density: Option<[f64; 2]>,
}

/// What a job did that its metadata must follow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    /// Whether quarter turns exchanged the axes. This applies before `scale`.
    pub transposed: bool,
    /// Output pixels to one input pixel, across and down.
    pub scale: [f64; 2],
}

impl Metadata {
    /// The metadata of a job's output.
    pub fn after(&self, change: Change) -> Self {
        let density = self.density.map(|[x, y]| {
            let [x, y] = if change.transposed { [y, x] } else { [x, y] };
            [x * change.scale[0], y * change.scale[1]]
        });
        Self { density }
    }
}
