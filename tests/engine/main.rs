//! The engine, as a Rust program uses it.

#[path = "../common/mod.rs"]
mod common;

mod bands;
#[cfg(target_os = "linux")]
mod gpu;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
#[path = "../common/mock.rs"]
#[allow(dead_code)]
mod mock;
mod requests;

use std::sync::LazyLock;
use texresample::engine::*;
use texresample::ops::*;
use texresample::{Depth, Device, Edge, Error, Filter, Image, Layout, internal};

/// An engine on the CPU, with more threads than some jobs have bands.
fn engine(memory: u64) -> Engine {
    static POOL: LazyLock<()> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(5).build_global().unwrap());
    LazyLock::force(&POOL);
    let mut options = EngineOptions::default();
    (options.device, options.memory) = (DeviceChoice::Cpu, memory);
    Engine::new(options)
}

fn noise(width: u32, height: u32, channels: usize, depth: Depth) -> Image {
    // Noise uses the pool, which must have its size first.
    engine(0);
    internal::noise(Layout::new(width, height, channels, depth)).unwrap().into()
}

fn encoded(image: &Image, format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    internal::format::encode(image, format, &EncodeOptions::default(), &mut file).unwrap();
    file
}

fn to_bytes(steps: &[Step], format: Format) -> Output {
    let mut output = Output::new(steps, Destination::Bytes);
    output.format = Some(format);
    output
}

fn scale(size: Size, filter: Filter) -> Step {
    let mut scale = Scale::new(size);
    scale.filter = filter;
    scale.into()
}
