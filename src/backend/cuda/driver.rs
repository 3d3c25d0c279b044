//! Owned handles of the CUDA driver API, which is loaded at run time.
//!
//! Every handle keeps the context alive and makes it current before it is released, so handles may move
//! between threads. Other calls need [`Context::bind`] to have run on the calling thread.

use super::call::{NO_DEVICE, OUT_OF_MEMORY, check, code_of, driver};
use crate::error::{Error, Result};
use cudarc::driver::sys::CUevent_flags::{CU_EVENT_BLOCKING_SYNC, CU_EVENT_DISABLE_TIMING};
use cudarc::driver::sys::{self, CUdevice_attribute};
use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::time::Duration;

/// The CUDA release that compiled the PTX, as the driver numbers it.
const OLDEST_DRIVER: i32 = 12_000;

/// Loads and starts the driver, and counts its GPUs.
pub(super) fn count_devices() -> Result<u32> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: cudarc panics without the library, so that is asked first. The pointers are to locals.
    unsafe {
        if !sys::is_culib_present() {
            return Err(Error::NoDriver);
        }
        driver!(cuDriverGetVersion(&mut version))?;
        if version < OLDEST_DRIVER {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Err(Error::Gpu(format!(
                "the NVIDIA driver is too old (it has CUDA {major}.{minor}, and 12.0 is needed): install version 525 or later"
            )));
        }
        driver!(cuInit(0))?;
        driver!(cuDeviceGetCount(&mut count))?;
    }
    check("cuDeviceGetCount", if count == 0 { NO_DEVICE } else { 0 })?;
    Ok(count as u32)
}

/// A GPU, which can be asked about without opening it.
#[derive(Clone, Copy)]
pub(super) struct Card(sys::CUdevice);

impl Card {
    pub fn new(index: u32) -> Result<Self> {
        let count = count_devices()?;
        if index >= count {
            return Err(Error::Gpu(format!(
                "there is no gpu:{index}: the driver shows {count}, which `texresample devices` lists"
            )));
        }
        let mut device = 0;
        // SAFETY: the driver is started, and the pointer is to a local.
        unsafe { driver!(cuDeviceGet(&mut device, index as i32)) }?;
        Ok(Self(device))
    }

    pub fn name(self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the length given is less than the buffer's.
        unsafe { driver!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.0)) }?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn attribute(self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuDeviceGetAttribute(&mut value, attribute, self.0)) }?;
        Ok(value as u32)
    }

    pub fn total_memory(self) -> Result<u64> {
        let mut bytes = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuDeviceTotalMem_v2(&mut bytes, self.0)) }?;
        Ok(bytes as u64)
    }
}

/// A GPU's primary context. Addresses and handles are kept as integers, since only the driver follows them.
pub(super) struct Context {
    card: Card,
    handle: usize,
}

impl Context {
    pub fn open(card: Card) -> Result<Arc<Self>> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuDevicePrimaryCtxRetain(&mut handle, card.0)) }?;
        let context = Arc::new(Self { card, handle: handle as usize });
        context.bind().map(|()| context)
    }

    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context is retained until `self` drops.
        unsafe { driver!(cuCtxSetCurrent(self.handle as _)) }
    }

    pub fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { driver!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free as u64)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this undoes the retain in `open`, and every handle that needs the context is gone.
        unsafe { code_of!(cuDevicePrimaryCtxRelease_v2(self.card.0)) };
    }
}

/// Defines a handle that `$release` frees. A failure to free is ignored: the GPU's own fault is reported elsewhere.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $release:ident) => {
        $(#[$doc])*
        pub(super) struct $name {
            context: std::sync::Arc<$crate::backend::cuda::driver::Context>,
            pub raw: u64,
        }

        impl Drop for $name {
            fn drop(&mut self) {
                let _ = self.context.bind();
                // SAFETY: `raw` came from the matching call, and is released once.
                unsafe { $crate::backend::cuda::call::code_of!($release(self.raw as _)) };
            }
        }
    };
}
pub(super) use handle;

handle!(
    /// Device memory, aligned for textures.
    Memory, cuMemFree_v2
);
handle!(
    /// Page-locked host memory, which copies can use while the host goes on.
    Pinned, cuMemFreeHost
);
handle!(Stream, cuStreamDestroy_v2);
handle!(Event, cuEventDestroy_v2);
handle!(Module, cuModuleUnload);

impl Memory {
    /// `None` if the GPU has no room.
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Option<Self>> {
        let mut raw = 0;
        // SAFETY: the pointer is to a local.
        match unsafe { code_of!(cuMemAlloc_v2(&mut raw, bytes)) } {
            OUT_OF_MEMORY => Ok(None),
            result => check("cuMemAlloc", result).map(|()| Some(Self { context: context.clone(), raw })),
        }
    }
}

impl Pinned {
    /// Zeroed, and not write-combined, which would be slow to read.
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: on success `raw` points to `bytes` bytes.
        unsafe {
            driver!(cuMemHostAlloc(&mut raw, bytes, 0))?;
            raw.write_bytes(0, bytes);
        }
        Ok(Self { context: context.clone(), raw: raw as u64 })
    }
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuStreamCreate(&mut raw, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        Ok(Self { context: context.clone(), raw: raw as u64 })
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { driver!(cuStreamSynchronize(self.raw as _)) }
    }
}

impl Event {
    /// One that takes times, and whose waits spin: they end sooner, but keep a core busy.
    pub fn spinning(context: &Arc<Context>) -> Result<Self> {
        Self::new(context, 0)
    }

    /// One whose waits leave the core to other threads.
    pub fn sleeping(context: &Arc<Context>) -> Result<Self> {
        Self::new(context, CU_EVENT_BLOCKING_SYNC as u32 | CU_EVENT_DISABLE_TIMING as u32)
    }

    fn new(context: &Arc<Context>, flags: u32) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuEventCreate(&mut raw, flags)) }?;
        Ok(Self { context: context.clone(), raw: raw as u64 })
    }

    pub fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { driver!(cuEventRecord(self.raw as _, stream.raw as _)) }
    }

    /// Returns at once if the event was never recorded.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { driver!(cuEventSynchronize(self.raw as _)) }
    }

    /// Both events must have completed.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both handles are alive, and the pointer is to a local.
        unsafe { driver!(cuEventElapsedTime(&mut milliseconds, earlier.raw as _, self.raw as _)) }?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1000.0))
    }
}

impl Module {
    /// Compiles `ptx`, or takes it from the driver's cache. Returns the module and its kernel `name`.
    pub fn load(context: &Arc<Context>, ptx: String, name: &str) -> Result<(Self, u64)> {
        let [ptx, name] = [ptx, name.into()].map(|text| CString::new(text).expect("PTX has no NUL"));
        let (mut raw, mut function) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: both strings end in NUL, and the other pointers are to locals.
        unsafe {
            driver!(cuModuleLoadData(&mut raw, ptx.as_ptr().cast()))?;
            let module = Self { context: context.clone(), raw: raw as u64 };
            driver!(cuModuleGetFunction(&mut function, raw, name.as_ptr()))?;
            Ok((module, function as u64))
        }
    }
}
