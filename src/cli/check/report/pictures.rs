//! The pictures of one file in the page: both sides under a slider, a heat map, and a zoom on the worst pixel.

use crate::cli::check::nans;
use crate::cli::check::verdict::CheckVerdict;
use crate::cli::images;
use base64::prelude::{BASE64_STANDARD, Engine};
use texresample::engine::{EncodeOptions, Format};
use texresample::{Depth, Layout, Position, Raster, Result, Samples, error_map};

/// The side of the zoomed square, in pixels.
const ZOOM: u32 = 15;
/// The heat map's darkest shade for an error, so that the smallest stands out from none.
const FAINTEST: u8 = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quality {
    Large,
    /// A lossy thumbnail. The zoom is exact all the same.
    Small,
}

/// A part of an image, to be drawn with one pixel for each square of `cell` pixels a side.
#[derive(Clone, Copy)]
struct PictureArea {
    origin: [u32; 2],
    size: [u32; 2],
    cell: u32,
}

impl PictureArea {
    fn whole(layout: Layout, longest_side: u32) -> Self {
        let size = [layout.width, layout.height];
        Self { origin: [0; 2], size, cell: layout.width.max(layout.height).div_ceil(longest_side) }
    }

    fn around(at: Position, layout: Layout) -> Self {
        let size = [layout.width.min(ZOOM), layout.height.min(ZOOM)];
        let start = |at: u32, last: u32| at.saturating_sub(ZOOM / 2).min(last);
        Self { origin: [start(at.x, layout.width - size[0]), start(at.y, layout.height - size[1])], size, cell: 1 }
    }

    /// The area as floats with full scale at 1. Each is the mean of up to 3x3 pixels of its cell.
    fn read(self, raster: &Raster) -> Result<Raster> {
        let Layout { channels, maxval, .. } = raster.layout();
        let [width, height] = self.size.map(|side| side.div_ceil(self.cell));
        let taps = self.cell.min(3);
        let place = |axis: usize, index: u32, tap: u32| {
            self.origin[axis] + (index * self.cell + tap * self.cell / taps).min(self.size[axis] - 1)
        };
        let mean = |x, y, channel| {
            let level = |tap| raster.get(place(0, x, tap % taps), place(1, y, tap / taps), channel);
            (0..taps * taps).map(level).sum::<f32>() / (taps * taps) as f32 / f32::from(maxval)
        };
        let pixels = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        let values = pixels.flat_map(|(x, y)| (0..channels).map(move |channel| mean(x, y, channel))).collect();
        Raster::new(Layout::new(width, height, channels, Depth::F32), Samples::F32(values))
    }

    /// A ring on the pixel `at`, to lay over a picture of this area.
    fn marker(self, at: Position) -> String {
        let share =
            |axis: usize, at: u32| 100.0 * (f64::from(at - self.origin[axis]) + 0.5) / f64::from(self.size[axis]);
        format!(r#"<i style="left:{:.2}%;top:{:.2}%"></i>"#, share(0, at.x), share(1, at.y))
    }

    fn frame(self, content: &str) -> String {
        format!(r#"<div class="frame" style="--shape:{}/{}">{content}</div>"#, self.size[0], self.size[1])
    }
}

pub(super) fn markup(sides: [&Raster; 2], verdict: &CheckVerdict, quality: Quality) -> Result<String> {
    let (longest_side, format) = if quality == Quality::Large { (640, Format::Png) } else { (112, Format::Jpeg) };
    let areas = sides.map(|side| PictureArea::whole(side.layout(), longest_side));
    let [a, b] = images(&[areas[0].read(sides[0])?, areas[1].read(sides[1])?], format)?;
    let Some(metrics) = verdict.metrics() else {
        let figures = figure(&areas[0].frame(&a), "A") + &figure(&areas[1].frame(&b), "B");
        return Ok(format!(r#"<div class="pictures">{figures}</div>"#));
    };
    let whole = areas[0];
    let slider = r#"<input type="range" value="50" aria-label="Where A ends and B begins">"#;
    let reduced = if whole.cell > 1 { format!(", at 1:{}", whole.cell) } else { String::new() };
    let slide = format!(r#"{}{slider}"#, whole.frame(&format!(r#"{a}<div class="over">{b}</div>"#)));
    let mut figures = figure(&slide, &format!("A on the left, B on the right{reduced}"));
    if let Some(worst) = metrics.worst {
        let cell = whole.cell * if quality == Quality::Large { 1 } else { 2 };
        let mut heat_map = heat(sides, cell)?;
        let mut caption = "Heat map: black is equal, the brightest is the largest error".to_owned();
        if metrics.not_finite > 0 {
            heat_map += &image_tag("nan", nans::overlay(sides, cell)?, Format::Png)?;
            caption += ", green is NaN or infinity";
        }
        figures += &figure(&whole.frame(&(heat_map + &whole.marker(worst))), &caption);
        figures += &zoom(sides, worst)?;
    }
    Ok(format!(r#"<div class="pictures">{figures}</div>"#))
}

fn zoom(sides: [&Raster; 2], worst: Position) -> Result<String> {
    let area = PictureArea::around(worst, sides[0].layout());
    let crops = [area.read(sides[0])?, area.read(sides[1])?];
    let mut figures = String::new();
    for ((name, side), image) in ["A", "B"].into_iter().zip(sides).zip(images(&crops, Format::Png)?) {
        let levels: Vec<String> =
            (0..side.layout().channels).map(|c| side.get(worst.x, worst.y, c).to_string()).collect();
        let caption = format!("{name} at x {}, y {}: {}", worst.x, worst.y, levels.join(" "));
        figures += &figure(&area.frame(&(image + &area.marker(worst))), &caption);
    }
    Ok(format!(r#"<div class="zoom">{figures}</div>"#))
}

fn figure(content: &str, caption: &str) -> String {
    format!("<figure>{content}<figcaption>{caption}</figcaption></figure>")
}

fn heat(sides: [&Raster; 2], cell: u32) -> Result<String> {
    let map = error_map(sides[0], sides[1], cell)?;
    // Few shades compress well.
    let shades = map.bytes().iter().map(|&level| if level == 0 { 0 } else { (level | 7).max(FAINTEST) }).collect();
    image_tag("heat", Raster::new(map.layout(), Samples::U8(shades))?, Format::Png)
}

/// Both sides in 8 bits. Floats outside 0..1 widen the range that both are drawn in.
fn images(sides: &[Raster; 2], format: Format) -> Result<[String; 2]> {
    let values = sides.each_ref().map(|side| bytemuck::cast_slice::<u8, f32>(side.bytes()));
    let finite = values.iter().copied().flatten().filter(|value| value.is_finite());
    let (low, high) = finite.fold((0f32, 1f32), |(low, high), &value| (low.min(value), high.max(value)));
    let tag = |index: usize| {
        let Layout { width, height, channels, .. } = sides[index].layout();
        let levels = values[index].iter().map(|value| ((value - low) / (high - low) * 255.0).round() as u8).collect();
        image_tag("side", Raster::new(Layout::new(width, height, channels, Depth::U8), Samples::U8(levels))?, format)
    };
    Ok([tag(0)?, tag(1)?])
}

fn image_tag(class: &str, raster: Raster, format: Format) -> Result<String> {
    let mut options = EncodeOptions::default();
    options.quality = 70;
    let file = images::encode(raster.into(), format, options)?;
    let kind = if format == Format::Png { "png" } else { "jpeg" };
    let data = BASE64_STANDARD.encode(file);
    Ok(format!(r#"<img class="{class}" alt="" loading="lazy" src="data:image/{kind};base64,{data}">"#))
}
