//! Channels that are data, rather than colour or alpha.

/// Says that an image has no alpha: every channel after its colour is a band of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bands {
    /// The channels that are grey or RGB: 1 or 3, and fewer than the image has.
    pub colors: usize,
    /// What TIFF's ExtraSamples says of each band. An alpha among other bands is treated as they are, but keeps its mark.
    pub marks: [u16; 3],
}
