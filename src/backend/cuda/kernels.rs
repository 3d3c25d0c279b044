//! Kernels as their callers declare them, loaded from the embedded PTX on demand.

use super::driver::{Context, Module};
use crate::error::Result;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

/// Each file in `kernels/`, and its PTX.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/ptx.rs"));

/// How `is_alone` in `kernels/common.cuh` ends in the PTX, and what makes it true.
const ALONE_SWITCH: [&str; 2] = [", 0x00000000;", ", 1;"];

/// An `ENTRY` of `kernels/`, whose one argument is an `A`.
#[derive(Clone, Copy)]
pub(crate) struct CudaKernel<A> {
    pub(super) name: KernelName,
    arguments: PhantomData<A>,
}

impl<A> CudaKernel<A> {
    /// The kernel `name` in `kernels/{file}.cu`.
    pub const fn new(file: &'static str, name: &'static str) -> Self {
        Self {
            name: KernelName { file, parts: [name, "", ""], argument_bytes: size_of::<A>(), alone: false },
            arguments: PhantomData,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct KernelName {
    pub file: &'static str,
    /// They are only joined when the kernel is loaded.
    pub parts: [&'static str; 3],
    pub argument_bytes: usize,
    /// Whether a pass's kernel reads one task among its parameters, rather than a table of them.
    pub alone: bool,
}

/// A module and its kernel, once loaded. Each has its own lock, so that lanes compile side by side.
type Loaded = Arc<Mutex<Option<(Module, u64)>>>;

/// The kernels asked for so far.
#[derive(Default)]
pub(super) struct Kernels(Mutex<HashMap<KernelName, Loaded>>);

impl Kernels {
    pub fn get(&self, context: &Arc<Context>, kernel: KernelName) -> Result<u64> {
        let entry = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(kernel).or_default().clone();
        let mut loaded = entry.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, function)) = *loaded {
            return Ok(function);
        }
        let name = kernel.parts.concat();
        let (_, file) = FILES.iter().find(|entry| entry.0 == kernel.file).expect("the file is in kernels/");
        let mut ptx = only_kernel(file, &name);
        if kernel.alone {
            assert_eq!(ptx.matches(ALONE_SWITCH[0]).count(), 1, "the switch of {name}");
            ptx = ptx.replace(ALONE_SWITCH[0], ALONE_SWITCH[1]);
        }
        assert_eq!(argument_bytes(&ptx, &name), Some(kernel.argument_bytes), "the arguments of {name}");
        context.bind()?;
        Ok(loaded.insert(Module::load(context, ptx, &name)?).1)
    }
}

/// The size of the struct that the kernel `name` takes.
fn argument_bytes(ptx: &str, name: &str) -> Option<usize> {
    ptx.split_once(&format!(".b8 {name}_param_0["))?.1.split_once(']')?.0.parse().ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_can_be_cut_from_its_file() {
        for (_, ptx) in FILES {
            for name in ptx.lines().filter_map(|line| line.strip_prefix(".visible .entry ")) {
                let alone = only_kernel(ptx, name.trim_end_matches('('));
                assert!(argument_bytes(&alone, name.trim_end_matches('(')).is_some(), "{name}");
                assert_eq!(alone.matches(".entry").count(), 1, "{name}");
                assert_eq!(alone.matches('{').count(), alone.matches('}').count(), "{name}");
                assert_eq!(alone.matches(".func").count(), ptx.matches(".func").count(), "{name}");
            }
        }
    }
}
