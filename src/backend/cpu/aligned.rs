//! Room for sums that starts on a cache line, which keeps vectors from straddling two.

use crate::error::Result;
use crate::memory;
use bytemuck::Pod;
use std::ops::{Deref, DerefMut, Range};

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;

#[derive(Default)]
pub(crate) struct Aligned<T> {
    padded: Vec<T>,
    used: Range<usize>,
}

impl<T: Pod> Aligned<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        const { assert!(size_of::<T>() == align_of::<T>(), "or no element might start a line") };
        let padding = LINE / size_of::<T>();
        let padded: Vec<T> = memory::zeroed(len + padding)?;
        let start = padded.as_ptr().align_offset(LINE).min(padding);
        Ok(Self { padded, used: start..start + len })
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.padded[self.used.clone()]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.padded[self.used.clone()]
    }
}
