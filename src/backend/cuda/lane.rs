//! What one job at a time uses and leaves for the next: a stream, pinned buffers, device memory and textures.

use super::Surface;
use super::driver::{Context, Event, Memory, Stream, call};
use super::kernels::Launch;
use super::staging::Staging;
use super::texture::Texture;
use crate::error::{Error, Result};
use crate::sampling::texture::{AddressMode, FilterMode, Sampler};
use std::collections::HashMap;
use std::sync::Arc;

/// A batch of mixed sizes would otherwise keep a texture for each.
const MAX_TEXTURES: usize = 64;

pub(super) struct Lane {
    context: Arc<Context>,
    pub stream: Stream,
    pub staging: Staging,
    /// Round a job's kernels.
    pub timers: [Event; 2],
    /// By surface, and whether they filter.
    textures: HashMap<(Surface, bool), Texture>,
    /// A job's nth buffer is the nth slot, with its size. Slots only grow, so memory stays flat over a batch.
    slots: Vec<Option<(Memory, usize)>>,
    slots_taken: usize,
    budget: u64,
    junk: bool,
    /// Whether the job failed for want of memory, so that a smaller one may succeed.
    pub ran_short: bool,
}

impl Lane {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            stream: Stream::new(context)?,
            staging: Staging::new(context)?,
            timers: [Event::new(context)?, Event::new(context)?],
            textures: HashMap::new(),
            slots: Vec::new(),
            slots_taken: 0,
            budget: 0,
            junk: false,
            ran_short: false,
        })
    }

    /// Starts a job that may hold `budget` bytes. With `junk`, its buffers are first filled with that.
    pub fn begin(&mut self, budget: u64, junk: bool) -> Result<()> {
        self.stream.wait()?;
        (self.slots_taken, self.budget, self.junk, self.ran_short) = (0, budget, junk, false);
        if self.textures.len() > MAX_TEXTURES {
            self.textures.clear();
        }
        if self.held_bytes() > budget {
            self.release();
        }
        Ok(())
    }

    fn held_bytes(&self) -> u64 {
        self.slots.iter().flatten().map(|&(_, size)| size as u64).sum()
    }

    /// Frees all device memory. The stream must be idle.
    fn release(&mut self) {
        self.textures.clear();
        self.slots.clear();
    }

    /// Frees all device memory, and says whether there was any.
    pub fn make_room(&mut self) -> Result<bool> {
        self.stream.wait()?;
        let held_any = self.held_bytes() > 0;
        self.release();
        Ok(held_any)
    }

    /// The address of `bytes` that are the job's own until the next [`Self::begin`].
    pub fn reserve(&mut self, bytes: usize) -> Result<u64> {
        let index = self.slots_taken;
        self.slots_taken += 1;
        self.slots.resize_with(self.slots.len().max(index + 1), || None);
        if let Some((memory, _)) = self.slots[index].take_if(|(_, size)| *size < bytes) {
            self.textures.retain(|(surface, _), _| surface.address != memory.raw);
        }
        if self.slots[index].is_none() {
            // A little to spare, so that sizes which creep upward do not each allocate.
            let size = bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(512));
            let fits = self.held_bytes() + size as u64 <= self.budget;
            self.slots[index] =
                if fits { Memory::new(&self.context, size)?.map(|memory| (memory, size)) } else { None };
        }
        let Some((memory, size)) = &self.slots[index] else {
            self.ran_short = true;
            return Err(Error::Gpu(
                "the GPU is out of memory, even for the smallest tile: free some, or use --device cpu".into(),
            ));
        };
        if self.junk {
            // SAFETY: the slot has `size` bytes.
            unsafe { call!(cuMemsetD8Async(memory.raw, 0xa5, *size, self.stream.raw as _)) }?;
        }
        Ok(memory.raw)
    }

    /// Queues a copy of `bytes` into a buffer of the job's, and returns its address.
    pub fn table(&mut self, bytes: &[u8]) -> Result<u64> {
        let address = self.reserve(bytes.len())?;
        self.staging.send_bytes(&self.stream, address, bytes).map(|()| address)
    }

    /// A texture of one of the job's buffers, that gives stored samples or `filters` linearly.
    pub fn texture(&mut self, surface: Surface, filters: bool) -> Result<u64> {
        if let Some(texture) = self.textures.get(&(surface, filters)) {
            return Ok(texture.raw);
        }
        let texture = Texture::pitched(
            &self.context,
            &surface,
            filters.then(|| Sampler::new(FilterMode::Linear, AddressMode::Clamp)),
        )?;
        Ok(self.textures.entry((surface, filters)).or_insert(texture).raw)
    }

    /// Queues `launches` between the timers.
    pub fn enqueue(&self, launches: &[Launch]) -> Result<()> {
        self.timers[0].record(&self.stream)?;
        launches.iter().try_for_each(|launch| launch.enqueue(&self.stream))?;
        self.timers[1].record(&self.stream)
    }

    /// Waits for the work between the timers, and gives its time on the GPU.
    pub fn elapsed(&self) -> Result<std::time::Duration> {
        self.timers[1].wait()?;
        self.timers[1].since(&self.timers[0])
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // After a failure, copies and kernels may still be using what is about to be freed.
        let _ = self.context.bind().and_then(|()| self.stream.wait());
    }
}
