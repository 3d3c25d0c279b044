//! Single images in and out, for the commands that look at pixels themselves.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use texresample::engine::{
    Delivery, Destination, DeviceChoice, EncodeOptions, Engine, EngineOptions, Format, Outcome, Output, Request, Source,
};
use texresample::{Image, Raster, Result};

pub const LATER_IMAGES: &str = "the file holds more than one image; only the first is used";

static MAPS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct ImageReader {
    engine: Engine,
    auto_orient: bool,
}

impl ImageReader {
    pub fn new(max_pixels: u64, auto_orient: bool) -> Self {
        Self { engine: host_engine(max_pixels), auto_orient }
    }

    /// A file's first image, and what else was found.
    pub fn read(&self, source: Source) -> Result<(Image, Outcome)> {
        let mut request = Request::new(source, [Output::new([], Destination::Image)]);
        request.auto_orient = self.auto_orient;
        let mut outcome = self.engine.run_one(request).remove(0);
        let delivery = std::mem::replace(&mut outcome.result, Ok(Delivery::Withheld))?;
        Ok((delivery.into_image().expect("an image was asked for"), outcome))
    }

    /// The memory that [`Self::read`] gives, going by the header.
    pub fn bytes(&self, source: Source) -> u64 {
        self.engine.inspect(source).map_or(0, |(_, layout)| layout.bytes())
    }
}

/// Reads the samples of `warp --map`, on a thread that has ended by the time this returns: a run sets up its process
/// before any other starts.
pub fn read_map(path: PathBuf) -> anyhow::Result<Arc<Raster>> {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
    let read = || Ok(Arc::new(Image::open(&path)?.pixels()?.into_owned()));
    rayon::ThreadPoolBuilder::new().num_threads(1).build_scoped(|thread| thread.run(), |pool| pool.install(read))?
}

pub fn encode(image: Image, format: Format, encoding: EncodeOptions) -> Result<Vec<u8>> {
    let mut output = Output::new([], Destination::Bytes);
    (output.format, output.encoding) = (Some(format), encoding);
    let outcome = host_engine(u64::MAX).run_one(Request::new(Source::Image(Arc::new(image)), [output])).remove(0);
    Ok(outcome.result?.into_bytes().expect("bytes were asked for"))
}

/// It never waits for memory, which its callers bound themselves.
fn host_engine(max_pixels: u64) -> Engine {
    let mut options = EngineOptions::default();
    (options.device, options.memory, options.max_pixels) = (DeviceChoice::Cpu, u64::MAX, max_pixels);
    Engine::new(options)
}

/// The files that [`read_map`] has read for the command line. They are inputs too.
pub fn maps() -> Vec<PathBuf> {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}
