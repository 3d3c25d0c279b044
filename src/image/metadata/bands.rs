//! Channels that are data, rather than colour or alpha.

/// Says that an image has no alpha: every channel after its colour is a band of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bands {
    /// The channels that are grey or RGB: 1 or 3, and fewer than the image has.
    pub colors: usize,
}
