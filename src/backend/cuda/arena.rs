//! A lane's device memory: a few large allocations, handed out in order and taken back all at once.

use super::GpuSettings;
use super::driver::{Context, Memory};
use crate::error::{Error, Result};
use std::ops::Range;
use std::sync::Arc;

/// Each new allocation doubles the arena, within these bounds, unless one buffer needs more.
const GROWTH: Range<usize> = 8 << 20..256 << 20;

/// Bytes of device memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub address: u64,
    pub len: usize,
    /// How many unused bytes lie just before, in the same allocation. A copy may run through them.
    pub gap: usize,
    /// Where that allocation starts and ends.
    pub allocation: [u64; 2],
}

impl Span {
    pub fn end(&self) -> u64 {
        self.address + self.len as u64
    }

    /// Whether one copy can take this after what ends at `end`.
    pub fn follows(&self, end: u64) -> bool {
        self.address - self.gap as u64 == end && end != self.allocation[0]
    }

    /// The first `len` bytes that start a multiple of `alignment` into the allocation, if there is room for them.
    pub fn first(&self, len: usize, alignment: usize) -> Option<Self> {
        let room = self.len.checked_sub(len)?;
        let offset = (self.address - self.allocation[0]) as usize;
        let gap = offset.next_multiple_of(alignment) - offset;
        (gap <= room).then_some(Self { address: self.address + gap as u64, len, gap, ..*self })
    }
}

struct Allocation {
    memory: Memory,
    size: usize,
    used: usize,
}

impl Allocation {
    fn take(&mut self, len: usize, alignment: usize) -> Option<Span> {
        let (start, rest) = (self.memory.raw, self.size - self.used);
        let free = Span {
            address: start + self.used as u64,
            len: rest,
            gap: 0,
            allocation: [start, start + self.size as u64],
        };
        free.first(len, alignment).inspect(|span| self.used += span.gap + span.len)
    }
}

#[derive(Default)]
pub(super) struct Arena {
    allocations: Vec<Allocation>,
    /// The one that was last taken from. It is tried first, so that buffers lie side by side.
    current: usize,
    /// Whether a buffer was refused since the last rewind.
    pub ran_short: bool,
    /// Whether the budget has ever been reached. From then on it is allocated in one piece, which wastes none.
    fills_budget: bool,
}

impl Arena {
    fn held(&self) -> u64 {
        self.allocations.iter().map(|allocation| allocation.size as u64).sum()
    }

    pub fn used(&self) -> u64 {
        self.allocations.iter().map(|allocation| allocation.used as u64).sum()
    }

    /// Whether the allocations are better freed than used again under `settings`.
    pub fn is_stale(&self, settings: &GpuSettings) -> bool {
        let is_budget = self.allocations.len() == 1 && self.held() == settings.memory;
        settings.separate || self.held() > settings.memory || (self.ran_short && !is_budget)
    }

    pub fn free(&mut self) {
        self.allocations.clear();
    }

    pub fn rewind(&mut self) {
        self.allocations.iter_mut().for_each(|allocation| allocation.used = 0);
        (self.current, self.ran_short) = (0, false);
    }

    pub fn take(
        &mut self,
        context: &Arc<Context>,
        settings: &GpuSettings,
        len: usize,
        alignment: usize,
    ) -> Result<Span> {
        for index in (self.current..self.allocations.len()).chain(0..self.current) {
            if let Some(span) = self.allocations[index].take(len, alignment) {
                self.current = index;
                return Ok(span);
            }
        }
        let Some(mut allocation) = self.allocate(context, settings, len)? else {
            self.ran_short = true;
            return Err(Error::Gpu(
                "the GPU is out of memory, even for the smallest tile: free some, or use --device cpu".into(),
            ));
        };
        let span = allocation.take(len, alignment).expect("the allocation was made for it");
        self.current = self.allocations.len();
        self.allocations.push(allocation);
        Ok(span)
    }

    fn allocate(&mut self, context: &Arc<Context>, settings: &GpuSettings, len: usize) -> Result<Option<Allocation>> {
        let held = self.held();
        let left = usize::try_from(settings.memory.saturating_sub(held)).unwrap_or(usize::MAX);
        if len > left {
            self.fills_budget = true;
            return Ok(None);
        }
        // A little to spare, so that sizes which creep upward do not each allocate.
        let grown = (held as usize).clamp(GROWTH.start, GROWTH.end).max(len.saturating_add(len / 16));
        let generous = if self.fills_budget { left } else { grown.min(left) };
        context.bind()?;
        for size in [generous, len].into_iter().skip(settings.separate.into()) {
            if let Some(memory) = Memory::new(context, size)? {
                return Ok(Some(Allocation { memory, size, used: 0 }));
            }
        }
        Ok(None)
    }
}
