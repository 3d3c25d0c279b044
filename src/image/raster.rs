//! Pixels in memory.

use super::{Depth, Layout, Sample, levels, spares, with_samples};
use crate::error::{Error, Result};
use crate::memory;
use std::borrow::Cow;

/// In tests an unfilled raster up to this size starts with wrong samples, so that any left unwritten show.
const POISONED_BYTES: u64 = 4 << 20;

/// Interleaved samples, row after row from the top, with no padding.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Samples {
    /// 8-bit samples.
    U8(Vec<u8>),
    /// 16-bit samples.
    U16(Vec<u16>),
    /// Float samples.
    F32(Vec<f32>),
}

/// A grid of pixels, without metadata.
#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    layout: Layout,
    samples: Samples,
}

impl Raster {
    /// Wraps `samples`, whose type, number and range must match `layout`.
    pub fn new(layout: Layout, samples: Samples) -> Result<Self> {
        fn fits<T: Sample>(values: &[T], layout: &Layout) -> bool {
            let narrowed = layout.maxval < T::DEPTH.full_scale();
            T::DEPTH == layout.depth
                && size_of_val(values) as u64 == layout.bytes()
                && !(narrowed && values.iter().any(|&value| value.into() > f32::from(layout.maxval)))
        }
        layout.check(u64::MAX)?;
        if with_samples!(&samples, values => fits(values, &layout)) {
            Ok(Self { layout, samples })
        } else {
            Err(Error::InvalidImage(format!("the samples' type, number or range do not match {layout:?}")))
        }
    }

    pub(crate) fn zeroed(layout: Layout) -> Result<Self> {
        layout.check(u64::MAX)?;
        // Or they would lie idle beside it.
        spares::free();
        let len = usize::try_from(layout.pixels() * layout.channels as u64)
            .map_err(|_| Error::OutOfMemory(layout.bytes()))?;
        let samples = match layout.depth {
            Depth::U8 => Samples::U8(memory::zeroed(len)?),
            Depth::U16 => Samples::U16(memory::zeroed(len)?),
            Depth::F32 => Samples::F32(memory::zeroed(len)?),
        };
        Ok(Self { layout, samples })
    }

    /// For a caller that writes every sample: it may still hold those of a raster that this thread has dropped.
    pub(crate) fn unfilled(layout: Layout) -> Result<Self> {
        layout.check(u64::MAX)?;
        let mut raster = match (layout.depth == Depth::U8).then(|| spares::take(layout.bytes())).flatten() {
            Some(bytes) => Self { layout, samples: Samples::U8(bytes) },
            None => Self::zeroed(layout)?,
        };
        if cfg!(debug_assertions) && layout.bytes() <= POISONED_BYTES {
            raster.bytes_mut().fill(0xa5);
        }
        Ok(raster)
    }

    /// Like `clone`, but running out of memory is an error.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let mut copy = Self::zeroed(self.layout)?;
        copy.bytes_mut().copy_from_slice(self.bytes());
        Ok(copy)
    }

    /// Like `Cow::into_owned`, but running out of memory is an error.
    pub(crate) fn owned(raster: Cow<Self>) -> Result<Self> {
        let Cow::Borrowed(original) = raster else { return Ok(raster.into_owned()) };
        original.try_clone()
    }

    /// The size and pixel format.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The samples.
    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    /// Gives the samples back.
    pub fn into_samples(mut self) -> Samples {
        std::mem::replace(&mut self.samples, Samples::U8(Vec::new()))
    }

    /// The samples' bytes, in this machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        with_samples!(&self.samples, values => bytemuck::cast_slice(values))
    }

    /// One sample, in the image's levels.
    ///
    /// # Panics
    /// If the position or the channel lies outside the image.
    pub fn get(&self, x: u32, y: u32, channel: usize) -> f32 {
        assert!(x < self.layout.width && channel < self.layout.channels);
        self.pixel(x as usize, y as usize)[channel]
    }

    /// One pixel's levels, with 0 for the channels that the image lacks.
    pub(crate) fn pixel(&self, x: usize, y: usize) -> [f32; 4] {
        let channels = self.layout.channels;
        let start = y * self.layout.row_len() + x * channels;
        with_samples!(&self.samples, values => levels(&values[start..start + channels]))
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        with_samples!(&mut self.samples, values => bytemuck::cast_slice_mut(values))
    }

    pub(crate) fn as_slice<T: Sample>(&self) -> &[T] {
        assert_eq!(T::DEPTH, self.layout.depth);
        bytemuck::cast_slice(self.bytes())
    }

    pub(crate) fn as_mut_slice<T: Sample>(&mut self) -> &mut [T] {
        assert_eq!(T::DEPTH, self.layout.depth);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }
}

impl Drop for Raster {
    fn drop(&mut self) {
        if let Samples::U8(bytes) = &mut self.samples {
            spares::keep(std::mem::take(bytes));
        }
    }
}
