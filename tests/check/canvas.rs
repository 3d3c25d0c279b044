//! A plain float image for planting faults in, sharing no code with the library.

use crate::common::testdata;
use std::path::Path;
use texresample::{Depth, Image, Layout, Raster, Samples};

/// Levels run from 0 to 255.
#[derive(Clone)]
pub struct Canvas {
    pub width: i64,
    pub height: i64,
    pub channels: usize,
    levels: Vec<f64>,
}

impl Canvas {
    pub fn new(width: i64, height: i64, channels: usize, level: impl Fn(i64, i64, usize) -> f64) -> Self {
        let samples = (0..height).flat_map(|y| (0..width).flat_map(move |x| (0..channels).map(move |c| (x, y, c))));
        Self { width, height, channels, levels: samples.map(|(x, y, c)| level(x, y, c)).collect() }
    }

    pub fn open(path: &Path) -> Self {
        let image = Image::open(path).unwrap();
        let (raster, Layout { width, height, channels, .. }) = (image.pixels().unwrap(), image.layout());
        Self::new(width.into(), height.into(), channels, |x, y, c| raster.get(x as u32, y as u32, c).into())
    }

    /// The project's photographs, and a detail of each.
    pub fn photographs() -> Vec<Self> {
        let [camera, coffee] = ["camera.pgm", "coffee.png"].map(|name| Self::open(&testdata(name)));
        let face = Self::new(131, 97, 1, |x, y, c| camera.at(x + 170, y + 90, c));
        let spoon = Self::new(160, 160, 3, |x, y, c| coffee.at(x + 290, y + 190, c));
        vec![camera, coffee, face, spoon]
    }

    /// Clamps at the edges.
    pub fn at(&self, x: i64, y: i64, channel: usize) -> f64 {
        let pixel = y.clamp(0, self.height - 1) * self.width + x.clamp(0, self.width - 1);
        self.levels[pixel as usize * self.channels + channel]
    }

    pub fn between(&self, x: f64, y: f64, channel: usize) -> f64 {
        let (left, top) = (x.floor(), y.floor());
        let mix = |a: f64, b: f64, share: f64| a + (b - a) * share;
        let row = |y| mix(self.at(left as i64, y, channel), self.at(left as i64 + 1, y, channel), x - left);
        mix(row(top as i64), row(top as i64 + 1), y - top)
    }

    /// Another canvas of this shape.
    pub fn redraw(&self, level: impl Fn(i64, i64, usize) -> f64) -> Self {
        Self::new(self.width, self.height, self.channels, level)
    }

    pub fn map(&self, curve: impl Fn(f64) -> f64) -> Self {
        Self { levels: self.levels.iter().map(|&level| curve(level)).collect(), ..*self }
    }

    pub fn blurred(&self, radius: i64) -> Self {
        self.window_mean(radius, |x, y, c| self.at(x, y, c))
    }

    pub fn window_mean(&self, radius: i64, level: impl Fn(i64, i64, usize) -> f64) -> Self {
        let window = || (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dx, dy)));
        let area = window().count() as f64;
        self.redraw(|x, y, c| window().map(|(dx, dy)| level(x + dx, y + dy, c)).sum::<f64>() / area)
    }

    pub fn raster(&self, depth: Depth) -> Raster {
        let levels = self.levels.iter();
        let samples = match depth {
            Depth::U8 => Samples::U8(levels.map(|level| level.round() as u8).collect()),
            Depth::U16 => Samples::U16(levels.map(|level| (level * 257.0).round() as u16).collect()),
            _ => Samples::F32(levels.map(|level| (level / 255.0) as f32).collect()),
        };
        Raster::new(Layout::new(self.width as u32, self.height as u32, self.channels, depth), samples).unwrap()
    }

    pub fn save(&self, path: impl AsRef<Path>) {
        std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
        Image::from(self.raster(Depth::U8)).save(path).unwrap();
    }
}

/// Repeatable white noise between -1 and 1.
pub fn noise(seed: u64, x: i64, y: i64, channel: usize) -> f64 {
    let mut state = seed << 52 ^ (x as u64) << 28 ^ (y as u64) << 4 ^ channel as u64;
    for _ in 0..3 {
        state = (state ^ state >> 31).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
}
