//! One pass over one area, as its `cuda.rs` sees it. Launches are only recorded here, without the addresses of any
//! pixels, so that the record serves every image that has the same plan.

use super::arguments::{LaunchHeader, Placement};
use super::call::driver;
use super::kernels::KernelName;
use super::{DevicePtr, GpuSettings, Lane, Surface};
use crate::error::Result;
use crate::image::Depth;
use crate::sampling::{Frame, Rect, len};
use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;

/// A `KERNEL` of `kernels/`, in its forms for each number of lanes. `()` stands for a struct that it lacks.
///
/// Images share a launch if their `Shared` are equal, which the kernel then reads at no cost. `Own` may differ.
#[derive(Clone, Copy)]
pub(crate) struct PassKernel<Shared, Own> {
    file: &'static str,
    stem: &'static str,
    by_sample: bool,
    arguments: PhantomData<(Shared, Own)>,
}

impl<Shared, Own> PassKernel<Shared, Own> {
    /// The kernels `{stem}_{lanes}` in `kernels/{file}.cu`.
    pub const fn new(file: &'static str, stem: &'static str) -> Self {
        Self { file, stem, by_sample: false, arguments: PhantomData }
    }

    /// The kernels `{stem}_{sample}_{lanes}`, which also have a form for each of the input's sample types.
    pub const fn by_sample(file: &'static str, stem: &'static str) -> Self {
        Self { by_sample: true, ..Self::new(file, stem) }
    }
}

pub(super) struct RecordedLaunch {
    pub kernel: KernelName,
    pub threads: usize,
    /// The header, the kernel's shared struct, and room for a task.
    pub arguments: Vec<u8>,
    /// Without addresses: its target is an offset. It has a target's pitch only if the target is the scratch memory.
    pub placement: Placement,
    pub own: Vec<u8>,
}

pub(crate) struct GpuJob<'a> {
    pub frame: Frame,
    /// The part of the input that is on the GPU.
    pub window: Rect,
    /// The part of the output to compute.
    pub area: Rect,
    /// About how many images the GPU works on at once. If 1, the record serves no other.
    pub images: usize,
    settings: GpuSettings,
    /// Without one, the job only counts its memory.
    lane: Option<&'a mut Lane>,
    /// The pitch of the scratch memory, while launches write to that.
    scratch_pitch: usize,
    /// The bytes of the target before the area, while launches write to a part of it.
    target_offset: usize,
    table_bytes: usize,
    pub(super) linear_levels: DevicePtr<f32>,
    pub(super) scratch_bytes: usize,
    pub(super) filters: bool,
    pub(super) launches: Vec<RecordedLaunch>,
}

impl<'a> GpuJob<'a> {
    pub(super) fn new(
        frame: Frame,
        [window, area]: [Rect; 2],
        settings: GpuSettings,
        lane: Option<&'a mut Lane>,
    ) -> Self {
        Self {
            frame,
            window,
            area,
            images: 1,
            settings,
            lane,
            scratch_pitch: 0,
            target_offset: 0,
            table_bytes: 0,
            linear_levels: DevicePtr::NULL,
            scratch_bytes: 0,
            filters: false,
            launches: Vec::new(),
        }
    }

    /// The bytes of tables, and of scratch memory, that `record` needs for a whole image. It uses no GPU.
    pub fn count_bytes(frame: Frame, record: impl FnOnce(&mut GpuJob) -> Result<()>) -> Result<[usize; 2]> {
        let settings = GpuSettings::within(usize::MAX, 0);
        let mut job = Self::new(frame, [frame.whole_input(), frame.whole_output()], settings, None);
        record(&mut job)?;
        Ok([job.table_bytes + 1024 * (1 + job.launches.len()), job.scratch_bytes])
    }

    /// The width and height of the area.
    pub fn size(&self) -> [usize; 2] {
        self.area.each_ref().map(len)
    }

    /// The lanes of the output's pixels: 1, 2 or 4.
    pub fn lanes(&self) -> usize {
        self.frame.output.layout.channels.next_power_of_two()
    }

    /// The input's pixels in a chunk of 16 bytes.
    pub fn chunk_pixels(&self) -> usize {
        super::chunk_pixels(self.frame.input.layout)
    }

    pub(super) fn has_textures(&self) -> bool {
        self.window.iter().all(|range| len(range) <= self.settings.max_side)
    }

    /// Whether kernels may read the source in chunks: it has textures, and is held in one piece across.
    pub fn reads_chunks(&self) -> bool {
        self.has_textures() && self.window[0].end <= self.frame.input.layout.width.into()
    }

    /// Lets the kernels use the texture unit's filter, and says whether they can.
    pub fn ask_for_filter(&mut self) -> bool {
        self.filters = self.has_textures() && self.settings.hardware_filter;
        self.filters
    }

    /// The largest working value, if the chunked kernels can sum the input's as integers.
    pub fn largest_whole_value(&self) -> Option<u32> {
        let (input, maxval) = (self.frame.input, u32::from(self.frame.input.layout.maxval));
        let weighted_bytes = input.layout.depth == Depth::U8 && !input.coding.linear;
        let largest = if input.coding.weighted { maxval * maxval } else { maxval };
        (self.reads_chunks() && (input.is_plain_integer() || weighted_bytes)).then_some(largest)
    }

    /// Copies `values` to the GPU.
    pub fn table<T: Pod>(&mut self, values: &[T]) -> Result<DevicePtr<T>> {
        self.table_bytes += size_of_val(values);
        self.lane.as_mut().map_or(Ok(DevicePtr::NULL), |lane| lane.table(values))
    }

    /// Gives each image at least `bytes` of its own at `target.scratch`.
    pub fn need_scratch(&mut self, bytes: usize) {
        self.scratch_bytes = self.scratch_bytes.max(bytes);
    }

    /// Has the launches of `record` compute another `area` in the output's format, into the scratch memory.
    /// Returns its pitch there.
    pub fn in_scratch(&mut self, area: Rect, record: impl FnOnce(&mut Self)) -> usize {
        let [width, height] = area.each_ref().map(len);
        let pitch = Surface::pitch_for(self.frame.output.layout.resized(width as u32, 1));
        if width * height > 0 {
            self.need_scratch(pitch * height);
            let area = std::mem::replace(&mut self.area, area);
            self.scratch_pitch = pitch;
            record(self);
            (self.area, self.scratch_pitch) = (area, 0);
        }
        pitch
    }

    /// Has the launches of `record` compute only `part` of the area, in its place. It starts at a multiple of 16
    /// columns, and they may write on to the end of its last chunk.
    pub fn in_part(&mut self, part: Rect, record: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let row = self.frame.output.layout.resized(len(&self.area[0]) as u32, 1);
        let [left, top] = [0, 1].map(|axis| (part[axis].start - self.area[axis].start) as usize);
        self.target_offset = top * Surface::pitch_for(row) + left * self.lanes() * row.depth.bytes();
        let area = std::mem::replace(&mut self.area, part);
        let recorded = record(self);
        (self.area, self.target_offset) = (area, 0);
        recorded
    }

    fn name<Shared, Own>(&self, kernel: &PassKernel<Shared, Own>) -> KernelName {
        let sample = match self.frame.input.layout.depth {
            _ if !kernel.by_sample => "",
            Depth::U8 => "_u8",
            Depth::U16 => "_u16",
            Depth::F32 => "_f32",
        };
        let parts = [kernel.stem, sample, ["_1", "_2", "_4"][self.lanes() / 2]];
        let alone = self.images == 1 && !self.frame.input.coding.bands && !self.frame.output.coding.bands;
        let sizes = [size_of::<LaunchHeader>(), size_of::<Shared>(), size_of::<Placement>(), size_of::<Own>()];
        let argument_bytes = sizes.iter().map(|size| size.next_multiple_of(16)).sum();
        KernelName { file: kernel.file, parts, argument_bytes, alone }
    }

    /// How many blocks of `kernel` the whole GPU runs at once.
    pub fn resident_blocks<Shared, Own>(&self, kernel: PassKernel<Shared, Own>, threads: usize) -> Result<usize> {
        let Some(lane) = &self.lane else { return Ok(1) };
        let (function, mut blocks) = (lane.function(self.name(&kernel))?, 0);
        lane.hardware.context.bind()?;
        // SAFETY: the kernel stays loaded, and the pointer is to a local.
        unsafe { driver!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function as _, threads as i32, 0)) }?;
        Ok(blocks as usize * lane.multiprocessors())
    }

    /// Records a launch of `kernel`, in its form for the output's lanes.
    pub fn launch<Shared: Pod, Own: Pod>(
        &mut self,
        kernel: PassKernel<Shared, Own>,
        blocks: [usize; 2],
        threads: usize,
        shared: Shared,
        own: Own,
    ) {
        let (kernel, own_bytes) = (self.name(&kernel), size_of::<Own>().next_multiple_of(16));
        let header = LaunchHeader::new(&self.frame, [&self.window, &self.area], self.linear_levels);
        let mut arguments = [bytemuck::bytes_of(&header), bytemuck::bytes_of(&shared)].concat();
        arguments.resize(kernel.argument_bytes, 0);
        let mut own = bytemuck::bytes_of(&own).to_vec();
        own.resize(own_bytes, 0);
        let size = |rect: &Rect| rect.each_ref().map(|range| len(range) as i32);
        let placement = Placement {
            blocks: blocks.map(|count| count as u32),
            area_size: size(&self.area),
            window_size: size(&self.window),
            source_size: size(&self.frame.whole_input()),
            target: DevicePtr::NULL.add(self.target_offset),
            target_pitch: self.scratch_pitch as i32,
            ..Zeroable::zeroed()
        };
        self.launches.push(RecordedLaunch { kernel, threads, arguments, placement, own });
    }

    /// Like [`Self::launch`], with a block for each `tile` of the area's pixels.
    pub fn launch_tiles<Shared: Pod, Own: Pod>(
        &mut self,
        kernel: PassKernel<Shared, Own>,
        tile: [usize; 2],
        threads: usize,
        shared: Shared,
        own: Own,
    ) {
        let size = self.size();
        self.launch(kernel, [0, 1].map(|axis| size[axis].div_ceil(tile[axis])), threads, shared, own);
    }
}
