//! Single images in and out, for the commands that look at pixels themselves.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use texresample::engine::{
    Delivery, Destination, DeviceChoice, EncodeOptions, Engine, EngineOptions, Format, Outcome, Output, RawLayout,
    Request, Source,
};
use texresample::{Image, Raster, Result};

pub const LATER_IMAGES: &str = "the file holds more than one image; only the first is used";

static MAPS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub struct ImageReader {
    engine: Engine,
    auto_orient: bool,
    raw: Option<RawLayout>,
}

impl ImageReader {
    pub fn new(max_pixels: u64, auto_orient: bool, raw: Option<RawLayout>) -> Self {
        Self { engine: host_engine(max_pixels), auto_orient, raw }
    }

    fn request(&self, source: Source) -> Request {
        let mut request = Request::new(source, [Output::new([], Destination::Image)]);
        (request.auto_orient, request.raw) = (self.auto_orient, self.raw);
        request
    }

    /// A file's first image, or one of its [pages](Self::pages), and what else was found.
    pub fn read(&self, source: Source) -> Result<(Image, Outcome)> {
        let mut outcome = self.engine.run_one(self.request(source)).remove(0);
        let delivery = std::mem::replace(&mut outcome.result, Ok(Delivery::Withheld))?;
        Ok((delivery.into_image().expect("an image was asked for"), outcome))
    }

    pub fn pages(&self, source: Source) -> Result<impl ExactSizeIterator<Item = Source> + Send + use<>> {
        self.engine.pages(self.request(source))
    }

    /// Whether `--raw` takes the file, whatever it starts with.
    pub fn is_raw(&self, file: &Path) -> bool {
        self.raw.is_some_and(|raw| {
            Format::from_path(file) == Some(Format::Raw)
                || file.metadata().is_ok_and(|file| file.len() == raw.file_len())
        })
    }

    /// The memory that [`Self::read`] gives, going by the header. `None` if that is not an image's.
    pub fn bytes(&self, file: &Path) -> Option<u64> {
        let source = Source::File(file.into());
        let source = if self.is_raw(file) { self.pages(source).ok()?.next()? } else { source };
        self.engine.inspect(source).ok().map(|(_, layout)| layout.bytes())
    }
}

/// Reads the samples of `warp --map`, on a thread that has ended by the time this returns: a run sets up its process
/// before any other starts.
pub fn read_map(path: PathBuf) -> anyhow::Result<Arc<Raster>> {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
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

/// The files that [`read_map`] has read since the last call. They are inputs too.
pub fn take_maps() -> BTreeSet<PathBuf> {
    std::mem::take(&mut MAPS.lock().unwrap_or_else(PoisonError::into_inner))
}
