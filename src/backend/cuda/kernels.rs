//! Kernels as their callers declare them, loaded from the embedded PTX on demand.

use super::driver::{Context, Module};
use crate::error::Result;
use std::collections::HashMap;
use std::env;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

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

/// Whether the driver has kept any compiled kernels for this user. A new machine or container has none.
pub(crate) fn has_kernel_cache() -> bool {
    let usual = || Some(env::home_dir()?.join(".nv/ComputeCache"));
    let folder = env::var_os("CUDA_CACHE_PATH").map(PathBuf::from).or_else(usual);
    env::var_os("CUDA_CACHE_DISABLE").is_none_or(|value| value != "1") && folder.is_some_and(|folder| folder.is_dir())
}

/// A module and its kernel. Each is loaded by a thread of its own, so that nobody has to wait for it to the end.
struct KernelSlot {
    started: Instant,
    loaded: Mutex<Option<Result<(Module, u64)>>>,
    ended: Condvar,
}

/// The kernels asked for so far.
#[derive(Default)]
pub(super) struct Kernels {
    slots: Mutex<HashMap<KernelName, Arc<KernelSlot>>>,
    loading: Arc<AtomicUsize>,
}

impl Kernels {
    /// `None` if loading the kernel takes longer than `patience`. It takes milliseconds from the driver's cache,
    /// and up to a second if the driver has to compile it.
    pub fn get(&self, context: &Arc<Context>, kernel: KernelName, patience: Duration) -> Result<Option<u64>> {
        let slots = || self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let known = slots().get(&kernel).cloned();
        let slot = known.unwrap_or_else(|| {
            let ptx = kernel.ptx();
            slots().entry(kernel).or_insert_with(|| self.start_loading(context, kernel, ptx)).clone()
        });
        let loaded = slot.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let patience = patience.saturating_sub(slot.started.elapsed());
        let waited = slot.ended.wait_timeout_while(loaded, patience, |loaded| loaded.is_none());
        match &*waited.unwrap_or_else(PoisonError::into_inner).0 {
            Some(Err(error)) => {
                slots().remove(&kernel);
                Err(error.duplicate())
            }
            loaded => Ok(loaded.iter().flatten().map(|&(_, function)| function).next()),
        }
    }

    pub fn are_loading(&self) -> bool {
        self.loading.load(Relaxed) > 0
    }

    fn start_loading(&self, context: &Arc<Context>, kernel: KernelName, ptx: String) -> Arc<KernelSlot> {
        let slot = Arc::new(KernelSlot { started: Instant::now(), loaded: None.into(), ended: Condvar::new() });
        let (context, filled, loading) = (context.clone(), slot.clone(), self.loading.clone());
        loading.fetch_add(1, Relaxed);
        let load = move || {
            let loaded = context.bind().and_then(|()| Module::load(&context, ptx, &kernel.parts.concat()));
            loading.fetch_sub(1, Relaxed);
            *filled.loaded.lock().unwrap_or_else(PoisonError::into_inner) = Some(loaded);
            filled.ended.notify_all();
        };
        if std::thread::Builder::new().spawn(load.clone()).is_err() {
            load();
        }
        slot
    }
}

impl KernelName {
    fn ptx(&self) -> String {
        let name = self.parts.concat();
        let (_, file) = FILES.iter().find(|entry| entry.0 == self.file).expect("the file is in kernels/");
        let mut ptx = only_kernel(file, &name);
        if self.alone {
            assert_eq!(ptx.matches(ALONE_SWITCH[0]).count(), 1, "the switch of {name}");
            ptx = ptx.replace(ALONE_SWITCH[0], ALONE_SWITCH[1]);
        }
        assert_eq!(argument_bytes(&ptx, &name), Some(self.argument_bytes), "the arguments of {name}");
        ptx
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
