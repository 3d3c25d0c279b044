//! Texture objects, and the CUDA arrays that only the checks of the texture unit use.

use super::call::driver;
use super::driver::{Context, handle};
use crate::error::Result;
use crate::image::Depth;
use crate::sampling::texture::{AddressMode, FilterMode, Sampler};
use cudarc::driver::sys::{self, CUaddress_mode, CUarray_format, CUfilter_mode};
use std::sync::Arc;

handle!(Texture, cuTexObjectDestroy);
handle!(Array, cuArrayDestroy);

/// Rows of device memory as the texture unit sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Texels {
    pub address: u64,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
    pub lanes: usize,
    pub depth: Depth,
}

/// One word is quickly hashed, and each image of a group is looked up.
impl std::hash::Hash for Texels {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.address + self.pitch as u64);
    }
}

impl Texels {
    /// The same memory as texels of 16 bytes, which a kernel reads with the fewest fetches.
    pub fn as_chunks(&self) -> Self {
        Self { width: self.pitch / 16, lanes: 4, depth: Depth::F32, ..*self }
    }

    /// With `as_bits`, floats are read as the integers of their bits.
    fn format(&self, as_bits: bool) -> CUarray_format {
        match self.depth {
            Depth::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
            Depth::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
            Depth::F32 if as_bits => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
            Depth::F32 => CUarray_format::CU_AD_FORMAT_FLOAT,
        }
    }
}

impl Texture {
    /// A view of `texels` through `sampler`; without one, of its stored samples. The memory must outlive its use.
    pub fn pitched(context: &Arc<Context>, texels: &Texels, sampler: Option<Sampler>) -> Result<Self> {
        Self::new(context, sampler, |resource| {
            resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
            resource.res.pitch2D.devPtr = texels.address;
            resource.res.pitch2D.format = texels.format(sampler.is_none());
            resource.res.pitch2D.numChannels = texels.lanes as u32;
            resource.res.pitch2D.width = texels.width;
            resource.res.pitch2D.height = texels.height;
            resource.res.pitch2D.pitchInBytes = texels.pitch;
        })
    }

    pub fn of_array(array: &Array, sampler: Sampler) -> Result<Self> {
        Self::new(&array.context, Some(sampler), |resource| resource.res.array.hArray = array.raw as _)
    }

    fn new(
        context: &Arc<Context>,
        sampler: Option<Sampler>,
        describe: impl FnOnce(&mut sys::CUDA_RESOURCE_DESC),
    ) -> Result<Self> {
        // SAFETY: all zeros are valid for both: an array resource, and wrapping with the point filter.
        let (mut resource, mut settings): (sys::CUDA_RESOURCE_DESC, sys::CUDA_TEXTURE_DESC) =
            unsafe { std::mem::zeroed() };
        describe(&mut resource);
        settings.addressMode = [match sampler.map_or(AddressMode::Clamp, |sampler| sampler.address) {
            AddressMode::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
            AddressMode::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
            AddressMode::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
            AddressMode::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
        }; 3];
        if sampler.is_some_and(|sampler| sampler.filter == FilterMode::Linear) {
            settings.filterMode = CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
        }
        settings.flags = match sampler {
            None => sys::CU_TRSF_READ_AS_INTEGER,
            Some(sampler) if sampler.normalized => sys::CU_TRSF_NORMALIZED_COORDINATES,
            Some(_) => 0,
        };
        let mut raw = 0;
        // SAFETY: the pointers are to locals, and the resource view may be null.
        unsafe { driver!(cuTexObjectCreate(&mut raw, &resource, &settings, std::ptr::null())) }?;
        Ok(Self { context: context.clone(), raw })
    }
}

impl Array {
    /// A copy of `texels`, which nothing is still writing. A 1-D array takes its first row.
    pub fn copy_of(context: &Arc<Context>, texels: &Texels, one_dimensional: bool) -> Result<Self> {
        let descriptor = sys::CUDA_ARRAY_DESCRIPTOR {
            Width: texels.width,
            Height: if one_dimensional { 0 } else { texels.height },
            Format: texels.format(false),
            NumChannels: texels.lanes as u32,
        };
        let mut raw = std::ptr::null_mut();
        // SAFETY: the pointers are to locals.
        unsafe { driver!(cuArrayCreate_v2(&mut raw, &descriptor)) }?;
        let array = Self { context: context.clone(), raw: raw as u64 };
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_DEVICE,
            srcHost: std::ptr::null(),
            srcDevice: texels.address,
            srcArray: std::ptr::null_mut(),
            srcPitch: texels.pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_ARRAY,
            dstHost: std::ptr::null_mut(),
            dstDevice: 0,
            dstArray: raw,
            dstPitch: 0,
            WidthInBytes: texels.width * texels.lanes * texels.depth.bytes(),
            Height: descriptor.Height.max(1),
        };
        // SAFETY: the rectangle lies inside both. The copy runs on the default stream, which is then waited for.
        unsafe {
            driver!(cuMemcpy2DUnaligned_v2(&copy))?;
            driver!(cuStreamSynchronize(std::ptr::null_mut()))?;
        }
        Ok(array)
    }
}
