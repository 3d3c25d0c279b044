//! The engine, as a Rust program uses it.

#[path = "../common/mod.rs"]
mod common;

mod bands;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
#[path = "../common/mock.rs"]
#[allow(dead_code)]
mod mock;
#[cfg(target_os = "linux")]
mod on_mock;
mod requests;

use std::sync::Once;
use texresample::engine::*;
use texresample::ops::*;
use texresample::{Depth, Device, Edge, Error, Filter, Image, Layout, internal};

/// Gives the pool more threads than some jobs have bands. Whatever may use the pool calls this first.
fn size_pool() {
    static POOL: Once = Once::new();
    POOL.call_once(|| rayon::ThreadPoolBuilder::new().num_threads(5).build_global().unwrap());
}

fn photograph() -> Image {
    size_pool();
    Image::open(common::testdata("coffee.png")).unwrap()
}

fn engine(memory: u64) -> Engine {
    size_pool();
    let mut options = EngineOptions::default();
    (options.device, options.memory) = (DeviceChoice::Cpu, memory);
    Engine::new(options)
}

fn noise(width: u32, height: u32, channels: usize, depth: Depth) -> Image {
    size_pool();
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
