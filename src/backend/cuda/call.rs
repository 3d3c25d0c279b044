//! Calls into the CUDA driver. Results are integers: each new driver has codes that an enum would lack.

use crate::error::{Error, Result};
use cudarc::driver::sys::{self, CUresult};
use std::ffi::{CStr, c_char};

pub(super) const OUT_OF_MEMORY: u32 = CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;
pub(super) const NO_DEVICE: u32 = CUresult::CUDA_ERROR_NO_DEVICE as u32;
pub(super) const NOT_FOUND: u32 = CUresult::CUDA_ERROR_NOT_FOUND as u32;
const STUB_LIBRARY: u32 = CUresult::CUDA_ERROR_STUB_LIBRARY as u32;
const DRIVER_MISMATCH: u32 = CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH as u32;
const UNSUPPORTED_COMPATIBILITY: u32 = CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE as u32;
const UNSUPPORTED_PTX: u32 = CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION as u32;

/// One of cudarc's wrappers. Only its type is used, for the arguments of the driver's own function.
pub(super) trait Wrapper {
    type Direct: Copy;
}

macro_rules! wrappers {
    ($(($($argument:ident)*))*) => {$(
        impl<$($argument),*> Wrapper for unsafe fn($($argument),*) -> CUresult {
            type Direct = unsafe extern "C" fn($($argument),*) -> u32;
        }
    )*};
}
wrappers!((A) (A B) (A B C) (A B C D) (A B C D E F G H I J K));

/// The address of the driver's function `name`, if it has one. The library must be present.
pub(super) unsafe fn find(name: &str) -> Option<usize> {
    // SAFETY: the symbol is only read as an address, and the library is never unloaded.
    unsafe { sys::culib().get::<unsafe extern "C" fn()>(name.as_bytes()) }.ok().map(|symbol| *symbol as usize)
}

/// `address` must be that of the function which the wrapper wraps.
pub(super) unsafe fn direct<W: Wrapper>(_: W, address: usize) -> W::Direct {
    // SAFETY: `Direct` is a function pointer with that function's arguments.
    unsafe { std::mem::transmute_copy(&address) }
}

macro_rules! inferred {
    ($argument:expr) => {
        _
    };
}
pub(super) use inferred;

/// Calls a driver function, and gives its result code.
macro_rules! code_of {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::backend::cuda::call;
        static ADDRESS: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
        let wrapper: unsafe fn($(call::inferred!($argument)),*) -> _ = cudarc::driver::sys::$function;
        match *ADDRESS.get_or_init(|| call::find(stringify!($function))) {
            Some(address) => call::direct(wrapper, address)($($argument),*),
            None => call::NOT_FOUND,
        }
    }};
}
pub(super) use code_of;

/// Calls a driver function, turning its failure into an error that names it.
macro_rules! driver {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::cuda::call::check(
            stringify!($function),
            $crate::backend::cuda::call::code_of!($function($($argument),*)),
        )
    };
}
pub(super) use driver;

pub(super) fn check(function: &str, code: u32) -> Result<()> {
    let advice = match code {
        0 => return Ok(()),
        NO_DEVICE => {
            "the NVIDIA driver shows no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, and start a container with --gpus all"
        }
        STUB_LIBRARY => "libcuda is the toolkit's stub: take its stubs folder off the library path",
        DRIVER_MISMATCH | UNSUPPORTED_COMPATIBILITY => {
            "the NVIDIA driver's library and kernel module differ: reboot, or reinstall the driver"
        }
        UNSUPPORTED_PTX => "the NVIDIA driver is too old: install version 525 or later",
        OUT_OF_MEMORY => "the GPU is out of memory: free some, or use --device cpu",
        _ => "the GPU failed: check nvidia-smi, or use --device cpu",
    };
    Err(Error::Gpu(format!("{advice} ({function}: {})", name_of(code).unwrap_or_else(|| format!("error {code}")))))
}

/// The driver's own name for a code that it gave.
fn name_of(code: u32) -> Option<String> {
    let mut name = std::ptr::null();
    // SAFETY: this is the function's signature, with the code as the integer that it is. The name is static.
    unsafe {
        let function: unsafe extern "C" fn(u32, *mut *const c_char) -> u32 =
            std::mem::transmute(find("cuGetErrorName")?);
        (function(code, &mut name) == 0 && !name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
    }
}
