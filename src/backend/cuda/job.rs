//! One pass over one area, as its `cuda.rs` sees it. Launches are only recorded here, so that all
//! memory is in hand before any pixel is copied.

use super::arguments::{Source, Target};
use super::driver::call;
use super::kernels::Launch;
use super::lane::Lane;
use super::{Gpu, Surface};
use crate::error::Result;
use crate::image::Depth;
use crate::pass::{Frame, Rect, len};
use bytemuck::Pod;

pub(crate) struct GpuJob<'a> {
    pub frame: Frame,
    /// The part of the input that is on the GPU.
    pub window: Rect,
    /// The part of the output to compute, and where it goes.
    pub area: Rect,
    pub target: Surface,
    pub(super) source: Source,
    pub(super) gpu: &'a Gpu,
    pub(super) lane: &'a mut Lane,
    pub(super) launches: &'a mut Vec<Launch>,
}

impl GpuJob<'_> {
    /// The width and height of the area.
    pub fn size(&self) -> [usize; 2] {
        self.area.each_ref().map(len)
    }

    /// The input's sample type, as kernels are named.
    pub fn sample_name(&self) -> &'static str {
        match self.frame.input.layout.depth {
            Depth::U8 => "u8",
            Depth::U16 => "u16",
            Depth::F32 => "f32",
        }
    }

    /// The input's pixels in a chunk of 16 bytes.
    pub fn chunk_pixels(&self) -> usize {
        super::chunk_pixels(self.frame.input.layout)
    }

    /// Whether kernels may read the source in chunks: it has textures, and is held in one piece across.
    pub fn reads_chunks(&self) -> bool {
        self.source.views.chunks != 0 && self.window[0].end <= self.frame.input.layout.width.into()
    }

    /// Whether the texture unit may filter the source.
    pub fn filters_in_hardware(&self) -> bool {
        self.source.views.filtered != 0
    }

    /// The largest working value, if the chunked kernels can sum the input's as integers.
    pub fn largest_whole_value(&self) -> Option<u32> {
        let (input, maxval) = (self.frame.input, u32::from(self.frame.input.layout.maxval));
        let weighted_bytes = input.layout.depth == Depth::U8 && !input.coding.linear;
        let largest = if input.coding.weighted { maxval * maxval } else { maxval };
        (self.reads_chunks() && (input.is_plain_integer() || weighted_bytes)).then_some(largest)
    }

    /// Copies `values` to the GPU, and returns their address.
    pub fn table<T: Pod>(&mut self, values: &[T]) -> Result<u64> {
        self.lane.table(bytemuck::cast_slice(values))
    }

    /// The address of `bytes` of device memory.
    pub fn scratch(&mut self, bytes: usize) -> Result<u64> {
        self.lane.reserve(bytes)
    }

    /// Room for another `area` in the output's format.
    pub fn scratch_surface(&mut self, area: &Rect) -> Result<Surface> {
        let surface = self.gpu.surface(self.frame.output.layout, area, 0);
        Ok(Surface { address: self.scratch(surface.bytes())?, ..surface })
    }

    fn function(&self, kernel: &str) -> Result<u64> {
        self.gpu.kernels.get(&self.gpu.context, &format!("{kernel}_{}", self.target.lanes))
    }

    /// How many blocks of `kernel` the whole GPU runs at once.
    pub fn resident_blocks(&self, kernel: &str, threads: usize) -> Result<usize> {
        let (function, mut blocks) = (self.function(kernel)?, 0);
        // SAFETY: the kernel stays loaded, and the pointer is to a local.
        unsafe { call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function as _, threads as i32, 0)) }?;
        Ok(blocks as usize * self.gpu.multiprocessors)
    }

    /// Records a launch of `kernel`, such as `convert/convert`, in its form for the output's lanes.
    pub fn launch(&mut self, kernel: &str, blocks: [usize; 2], threads: usize, arguments: impl Pod) -> Result<()> {
        let function = self.function(kernel)?;
        let (target, arguments) =
            (Target::new(&self.frame, &self.target, &self.area), bytemuck::bytes_of(&arguments).to_vec());
        self.launches.push(Launch { function, blocks, threads, source: self.source, target, arguments });
        Ok(())
    }

    /// Like [`Self::launch`], with a block for each `tile` of the area's pixels.
    pub fn launch_tiles(&mut self, kernel: &str, tile: [usize; 2], threads: usize, arguments: impl Pod) -> Result<()> {
        let size = self.size();
        self.launch(kernel, [0, 1].map(|axis| size[axis].div_ceil(tile[axis])), threads, arguments)
    }
}
