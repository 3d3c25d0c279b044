//! Zoom and pan, and drawing the visible part of a raster at the screen's resolution.

use image::RgbImage;
use rayon::prelude::*;
use texresample::{Layout, Raster};

const MAX_ZOOM: u32 = 1024;
/// A screen pixel is the mean of at most this many image pixels a side.
const MAX_TAPS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// At 1 the whole image fits the screen.
    pub zoom: u32,
    /// The middle of the view, as shares of the image's sides.
    centre: [f64; 2],
}

impl Default for Viewport {
    fn default() -> Self {
        Self { zoom: 1, centre: [0.5; 2] }
    }
}

impl Viewport {
    pub fn zoom_in(&mut self) {
        self.zoom = (self.zoom * 2).min(MAX_ZOOM);
    }

    pub fn zoom_out(&mut self) {
        self.zoom = (self.zoom / 2).max(1);
    }

    pub fn pan(&mut self, axis: usize, direction: f64) {
        self.centre[axis] += direction / f64::from(8 * self.zoom);
    }

    /// The part of `raster` that fits `screen` pixels, at their resolution. Also stops a pan at the image's edge.
    pub fn draw(&mut self, raster: &Raster, screen: [u32; 2]) -> RgbImage {
        let Layout { width, height, .. } = raster.layout();
        let (sides, screen) = ([width, height].map(f64::from), screen.map(f64::from));
        let step = (sides[0] / screen[0]).max(sides[1] / screen[1]) / f64::from(self.zoom);
        let [columns, rows] = [0, 1].map(|axis| {
            let visible = sides[axis].min(screen[axis] * step);
            let half = visible / sides[axis] / 2.0;
            self.centre[axis] = self.centre[axis].clamp(half, 1.0 - half);
            taps((self.centre[axis] - half) * sides[axis], visible, step, sides[axis])
        });
        let mut picture = RgbImage::new(columns.len() as u32, rows.len() as u32);
        picture.par_chunks_mut(columns.len() * 3).zip(&rows).enumerate().for_each(|(y, (pixels, rows))| {
            for (x, (pixel, columns)) in pixels.as_chunks_mut::<3>().0.iter_mut().zip(&columns).enumerate() {
                let chequer = if (x / 8 + y / 8) % 2 == 0 { 0.4 } else { 0.6 };
                *pixel = mean(raster, columns, rows, chequer);
            }
        });
        picture
    }
}

/// For each screen pixel along one axis, the image pixels that it shows.
fn taps(start: f64, visible: f64, step: f64, side: f64) -> Vec<Vec<u32>> {
    let count = (step.round() as u32).clamp(1, MAX_TAPS);
    let tap = |pixel: u32, tap: u32| start + step * (f64::from(pixel) + (f64::from(tap) + 0.5) / f64::from(count));
    let pixels = 0..((visible / step).round() as u32).max(1);
    pixels.map(|pixel| (0..count).map(|index| tap(pixel, index).min(side - 1.0) as u32).collect()).collect()
}

/// The mean colour of some pixels, laid over grey `behind`.
fn mean(raster: &Raster, columns: &[u32], rows: &[u32], behind: f32) -> [u8; 3] {
    let layout = raster.layout();
    let colors = layout.color_channels();
    let mut sums = [0.0; 3];
    for (&x, &y) in rows.iter().flat_map(|y| columns.iter().map(move |x| (x, y))) {
        let level = |channel| (raster.get(x, y, channel) / f32::from(layout.maxval)).clamp(0.0, 1.0);
        let alpha = if layout.has_alpha() { level(colors) } else { 1.0 };
        (0..colors).for_each(|channel| sums[channel] += level(channel) * alpha + behind * (1.0 - alpha));
    }
    [0, 1, 2].map(|channel| (sums[channel % colors] * 255.0 / (columns.len() * rows.len()) as f32).round() as u8)
}

#[cfg(test)]
mod tests {
    use super::*;
    use texresample::{Depth, Samples};

    fn greys(viewport: &mut Viewport, screen: [u32; 2]) -> Vec<u8> {
        let ramp =
            Raster::new(Layout::new(4, 2, 1, Depth::U8), Samples::U8(vec![0, 10, 20, 30, 40, 50, 60, 70])).unwrap();
        viewport.draw(&ramp, screen).pixels().map(|pixel| pixel[1]).collect()
    }

    #[test]
    fn the_whole_image_fits_with_its_shape_kept() {
        assert_eq!(greys(&mut Viewport::default(), [2, 9]), [25, 45]);
        assert_eq!(greys(&mut Viewport::default(), [9, 2]), [0, 10, 20, 30, 40, 50, 60, 70]);
    }

    #[test]
    fn a_pan_stops_at_the_edge() {
        let mut viewport = Viewport::default();
        viewport.zoom_in();
        (0..50).for_each(|_| (0..2).for_each(|axis| viewport.pan(axis, 1.0)));
        assert_eq!(greys(&mut viewport, [4, 2]), [60, 60, 70, 70, 60, 60, 70, 70]);
        (0..4).for_each(|_| viewport.pan(0, -1.0));
        assert_eq!(greys(&mut viewport, [4, 2])[..4], [50, 50, 60, 60]);
    }
}
