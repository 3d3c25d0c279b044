//! What one thread at a time works with and leaves for the next: a stream, device memory, staging and textures.

use super::arena::{Arena, Span};
use super::arguments::Views;
use super::call::driver;
use super::driver::{Event, Stream};
use super::kernels::KernelName;
use super::staging::Staging;
use super::surface::Workspace;
use super::texture::{Texels, Texture};
use super::{CudaKernel, DevicePtr, GpuSettings, Hardware, PinnedBuffer, Surface};
use crate::error::{Error, Result};
use crate::image::Layout;
use crate::memory;
use crate::sampling::texture::{AddressMode, FilterMode, Sampler};
use bytemuck::Pod;
use std::cell::Cell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// Buffers start on a cache line.
const ALIGNMENT: usize = 128;
/// A long run of ever new widths would otherwise keep sheets for each.
const MAX_SHEETS: usize = 4096;

/// A sheet's views: of stored samples, of chunks, and through the linear filter once that is asked for.
type SheetTextures = (Texture, Texture, Option<Texture>);

/// A queue of work on the GPU, which runs in order. Memory reserved on it lasts until [`Self::reset`].
pub(crate) struct Lane {
    pub(super) hardware: Arc<Hardware>,
    pub(super) settings: GpuSettings,
    stream: Stream,
    staging: Staging,
    timers: [Event; 2],
    finished: Event,
    sheets: HashMap<Texels, SheetTextures>,
    arena: Arena,
    came_early: Cell<bool>,
}

impl Lane {
    pub(super) fn new(hardware: &Arc<Hardware>, settings: GpuSettings) -> Result<Self> {
        let context = &hardware.context;
        context.bind()?;
        Ok(Self {
            hardware: hardware.clone(),
            settings,
            stream: Stream::new(context)?,
            staging: Staging::new(context)?,
            timers: [Event::spinning(context)?, Event::spinning(context)?],
            finished: Event::sleeping(context)?,
            sheets: HashMap::new(),
            arena: Arena::default(),
            came_early: false.into(),
        })
    }

    pub fn settings(&self) -> &GpuSettings {
        &self.settings
    }

    pub fn multiprocessors(&self) -> usize {
        self.hardware.multiprocessors
    }

    /// Waits for the queue, and takes back all memory.
    pub fn reset(&mut self) -> Result<()> {
        self.staging.discard();
        self.queue()?.wait()?;
        if self.arena.is_stale(&self.settings) {
            self.sheets.clear();
            self.arena.free();
        } else if self.sheets.len() > MAX_SHEETS {
            self.sheets.clear();
        }
        self.arena.rewind();
        self.came_early.set(false);
        Ok(())
    }

    /// After an error: whether it was only a want of device memory, so that less work may succeed after a reset.
    pub fn ran_short(&self) -> bool {
        self.arena.ran_short
    }

    /// After an error: whether it was only that a kernel took longer to load than the settings allow.
    pub fn came_early(&self) -> bool {
        self.came_early.get()
    }

    /// The bytes of the budget that are not yet reserved.
    pub fn room(&self) -> u64 {
        self.settings.memory.saturating_sub(self.arena.used())
    }

    /// The stream, ready for this thread to add to, after all that was staged.
    fn queue(&mut self) -> Result<&Stream> {
        self.hardware.context.bind()?;
        self.staging.flush(&self.stream).map(|()| &self.stream)
    }

    fn take(&mut self, len: usize, alignment: usize) -> Result<Span> {
        let span = self.arena.take(&self.hardware.context, &self.settings, len.max(1), alignment)?;
        if self.settings.junk {
            self.fill(span.address, span.len, 0xa5)?;
        }
        Ok(Span { len, ..span })
    }

    /// Queues filling bytes that were just reserved. They are no part of what is staged, which may therefore wait.
    fn fill(&mut self, address: u64, len: usize, byte: u8) -> Result<()> {
        self.hardware.context.bind()?;
        // SAFETY: the bytes lie in an allocation.
        unsafe { driver!(cuMemsetD8Async(address, byte, len, self.stream.raw as _)) }
    }

    /// Room for `count` values, which may hold anything.
    pub fn reserve<T>(&mut self, count: usize) -> Result<DevicePtr<T>> {
        Ok(DevicePtr::at(self.take(count.saturating_mul(size_of::<T>()), ALIGNMENT)?.address))
    }

    /// Room for `count` values, which start as zeros.
    pub fn zeroed<T>(&mut self, count: usize) -> Result<DevicePtr<T>> {
        let values = self.reserve(count)?;
        self.fill(values.0, (count * size_of::<T>()).max(1), 0).map(|()| values)
    }

    pub fn surface(&mut self, layout: Layout) -> Result<Surface> {
        let (len, alignment) = Surface::needs(layout);
        Ok(Surface::new(self.take(len, alignment)?, layout))
    }

    pub fn workspace(&mut self, bytes: usize) -> Result<Workspace> {
        self.take(bytes, ALIGNMENT).map(Workspace)
    }

    /// Queues a copy of `values` to the GPU. Tables that are made one after another share a copy.
    pub fn table<T: Pod>(&mut self, values: &[T]) -> Result<DevicePtr<T>> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let span = self.take(bytes.len(), ALIGNMENT)?;
        self.stage(span, |start, piece| piece.copy_from_slice(&bytes[start..start + piece.len()]))?;
        Ok(DevicePtr::at(span.address))
    }

    /// Waits for the queue, and gives the `count` values at `from`.
    pub fn read<T: Pod>(&mut self, from: DevicePtr<T>, count: usize) -> Result<Vec<T>> {
        let mut values: Vec<T> = memory::zeroed(count)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        let span = Span { address: from.0, len: bytes.len(), gap: 0, allocation: [0; 2] };
        self.collect(&[span], |_, start, piece| bytes[start..start + piece.len()].copy_from_slice(piece))?;
        Ok(values)
    }

    /// See [`Staging::write`].
    pub(super) fn stage(&mut self, span: Span, fill: impl FnMut(usize, &mut [u8])) -> Result<()> {
        self.staging.write(&self.stream, span, fill)
    }

    /// See [`Staging::read`].
    pub(super) fn collect(&mut self, spans: &[Span], take: impl FnMut(usize, usize, &[u8])) -> Result<()> {
        self.staging.read(&self.stream, spans, take)
    }

    /// At least `bytes` of pinned host memory, which may hold anything.
    pub fn pinned(&self, bytes: usize) -> Result<PinnedBuffer> {
        self.hardware.pinned.take(&self.hardware.context, bytes)
    }

    /// Queues one copy of `range` of `buffer` to `to`.
    pub fn send(&mut self, buffer: &mut PinnedBuffer, range: Range<usize>, to: DevicePtr<u8>) -> Result<()> {
        buffer.pages().send(self.queue()?, range, to.0)
    }

    /// Queues one copy from `from` to `range` of `buffer`.
    pub fn receive(&mut self, from: DevicePtr<u8>, buffer: &mut PinnedBuffer, range: Range<usize>) -> Result<()> {
        buffer.pages().receive(self.queue()?, from.0, range)
    }

    /// Queues a copy within the device.
    pub fn copy<T>(&mut self, from: DevicePtr<T>, to: DevicePtr<T>, count: usize) -> Result<()> {
        let stream = self.queue()?.raw;
        // SAFETY: only device memory is touched, whose bounds the driver checks.
        unsafe { driver!(cuMemcpyDtoDAsync_v2(to.0, from.0, count * size_of::<T>(), stream as _)) }
    }

    /// Queues `kernel`. An empty grid does nothing.
    pub fn launch<A: Pod>(
        &mut self,
        kernel: CudaKernel<A>,
        blocks: [usize; 2],
        threads: usize,
        arguments: &A,
    ) -> Result<()> {
        self.launch_function(
            self.function(kernel.name)?,
            [blocks[0], blocks[1], 1],
            threads,
            bytemuck::bytes_of(arguments),
        )
    }

    pub(super) fn function(&self, kernel: KernelName) -> Result<u64> {
        let loaded = self.hardware.kernels.get(&self.hardware.context, kernel, self.settings.kernel_patience)?;
        self.came_early.set(loaded.is_none());
        loaded.ok_or_else(|| Error::Gpu("the driver is still compiling a kernel".into()))
    }

    /// `arguments` have the size that `function` was loaded for.
    pub(super) fn launch_function(
        &mut self,
        function: u64,
        blocks: [usize; 3],
        threads: usize,
        arguments: &[u8],
    ) -> Result<()> {
        if blocks.contains(&0) {
            return Ok(());
        }
        let [x, y, z] = blocks.map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        let (stream, mut pointer) = (self.queue()?.raw, arguments.as_ptr().cast_mut().cast());
        let (function, threads, extra) = (function as _, threads as u32, std::ptr::null_mut());
        // SAFETY: the kernel takes one struct of that size, which the driver copies before it returns.
        unsafe { driver!(cuLaunchKernel(function, x, y, z, threads, 1, 1, 0, stream as _, &mut pointer, extra)) }
    }

    /// Sleeps until all that is queued has run.
    pub fn wait(&mut self) -> Result<()> {
        self.queue()?;
        self.finished.record(&self.stream).and_then(|()| self.finished.wait())
    }

    pub fn start_timer(&mut self) -> Result<()> {
        self.queue()?;
        self.timers[0].record(&self.stream)
    }

    pub fn stop_timer(&mut self) -> Result<()> {
        self.queue()?;
        self.timers[1].record(&self.stream)
    }

    /// Waits for the work between the timer's start and stop, and gives its time on the GPU.
    pub fn elapsed(&mut self) -> Result<Duration> {
        self.queue()?;
        self.timers[1].wait()?;
        self.timers[1].since(&self.timers[0])
    }

    /// The textures that show `surface`, with the filtering one if `filters`, and their row where it starts.
    pub(super) fn views(&mut self, surface: &Surface, filters: bool) -> Result<(Views, usize)> {
        let (context, (sheet, first_row)) = (&self.hardware.context, surface.sheet(self.hardware.max_side));
        let texture =
            |texels: Texels, sampler| context.bind().and_then(|()| Texture::pitched(context, &texels, sampler));
        let (texels, chunks, filtered) = match self.sheets.entry(sheet) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((texture(sheet, None)?, texture(sheet.as_chunks(), None)?, None)),
        };
        if filters && filtered.is_none() {
            *filtered = Some(texture(sheet, Some(Sampler::new(FilterMode::Linear, AddressMode::Clamp)))?);
        }
        let filtered = filtered.as_ref().filter(|_| filters).map_or(0, |texture| texture.raw);
        Ok((Views { texels: texels.raw, chunks: chunks.raw, filtered }, first_row))
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // After a failure, copies and kernels may still be using what is about to be freed.
        let _ = self.hardware.context.bind().and_then(|()| self.stream.wait());
    }
}
