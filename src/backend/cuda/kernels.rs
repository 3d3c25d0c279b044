//! Loads kernels from the embedded PTX on demand, and launches them.

use super::arguments::{Source, Target};
use super::driver::{Context, Module, Stream, call};
use crate::error::Result;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Each file in `kernels/`, and its PTX.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/ptx.rs"));

/// The kernels loaded so far.
#[derive(Default)]
pub(super) struct Kernels(Mutex<HashMap<String, (Module, u64)>>);

impl Kernels {
    /// The kernel at `path`, such as `convert/convert_1`.
    pub fn get(&self, context: &Arc<Context>, path: &str) -> Result<u64> {
        let mut loaded = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, function)) = loaded.get(path) {
            return Ok(function);
        }
        let (file, name) = path.split_once('/').expect("a path names a file and a kernel");
        let (_, ptx) = FILES.iter().find(|entry| entry.0 == file).expect("the file is in kernels/");
        let (module, function) = Module::load(context, only_kernel(ptx, name), name)?;
        loaded.insert(path.into(), (module, function));
        Ok(function)
    }
}

/// `ptx` without its other kernels: the driver compiles all that it is given, and most jobs need one.
fn only_kernel(ptx: &str, name: &str) -> String {
    let mut kept = String::new();
    let mut skipped_depth = None;
    for line in ptx.lines() {
        if line.strip_prefix(".visible .entry ").is_some_and(|entry| entry.trim_end_matches('(') != name) {
            skipped_depth = Some(0);
        }
        skipped_depth = match (skipped_depth, line) {
            (None, _) => {
                kept.extend([line, "\n"]);
                None
            }
            (Some(depth), "{") => Some(depth + 1),
            (Some(depth), "}") => Some(depth - 1).filter(|&depth| depth > 0),
            (depth, _) => depth,
        };
    }
    kept
}

/// A kernel with all its arguments.
pub(super) struct Launch {
    pub function: u64,
    pub blocks: [usize; 2],
    pub threads: usize,
    pub source: Source,
    pub target: Target,
    pub arguments: Vec<u8>,
}

impl Launch {
    /// The memory and textures that the arguments name must live until the stream has run it.
    pub fn enqueue(&self, stream: &Stream) -> Result<()> {
        let arguments = [bytemuck::bytes_of(&self.source), bytemuck::bytes_of(&self.target), &self.arguments];
        let mut pointers = arguments.map(|bytes| bytes.as_ptr().cast_mut().cast());
        let ([columns, rows], threads) = (self.blocks.map(|count| count as u32), self.threads as u32);
        let (function, stream) = (self.function as _, stream.raw as _);
        // SAFETY: every kernel takes these three structs, which the driver copies before it returns.
        unsafe {
            call!(cuLaunchKernel(
                function,
                columns,
                rows,
                1,
                threads,
                1,
                1,
                0,
                stream,
                pointers.as_mut_ptr(),
                std::ptr::null_mut()
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_can_be_cut_from_its_file() {
        for (_, ptx) in FILES {
            for name in ptx.lines().filter_map(|line| line.strip_prefix(".visible .entry ")) {
                let alone = only_kernel(ptx, name.trim_end_matches('('));
                assert_eq!(alone.matches(".entry").count(), 1, "{name}");
                assert_eq!(alone.matches('{').count(), alone.matches('}').count(), "{name}");
                assert_eq!(alone.matches(".func").count(), ptx.matches(".func").count(), "{name}");
            }
        }
    }
}
