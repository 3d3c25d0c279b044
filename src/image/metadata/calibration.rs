//! What a TIFF says of its pixels' places, sizes and values: kept true through a job, or else named as lost.

use super::exif::{DESCRIPTION, Exif, RESOLUTION_UNIT, X_RESOLUTION, Y_RESOLUTION};
use super::ifd::{Directory, Value};
use super::stack::{STACK_KEYS, imagej_description, imagej_lines};
use super::{Change, LevelChange, composed, geo};
use crate::image::Layout;

const GDAL_METADATA: u16 = 42112;
const GDAL_NO_DATA: u16 = 42113;

const GDAL_NOTES: &str = "its GDAL metadata or no-data value";

/// Georeferencing, GDAL's notes and ImageJ's calibration. Only TIFF has a place for them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TiffNotes {
    geo: Directory,
    gdal: Directory,
    imagej: Option<ImagejScale>,
    /// Of the image that was read.
    layout: Layout,
    /// What has been done to it since, as in [`Change`].
    to_source: Option<[f64; 6]>,
    levels: LevelChange,
}

#[derive(Clone, Debug, PartialEq)]
struct ImagejScale {
    /// The description's keys and values, less those that give a stack's shape.
    lines: Vec<(String, String)>,
    /// Pixels to the unit, across and down.
    resolution: [f64; 2],
    resolution_unit: u16,
}

/// What a description says, where a program keeps its own notes in it.
#[derive(Default)]
pub(crate) struct Described {
    /// Whether tifffile has put more images behind the one that it lists.
    pub has_later_images: bool,
    /// What it holds that no result will.
    pub lost: Option<&'static str>,
}

impl TiffNotes {
    pub fn takes(tag: u16) -> bool {
        geo::is_geo_tag(tag) || matches!(tag, GDAL_METADATA | GDAL_NO_DATA)
    }

    /// Takes the notes among `tags`, and those in the description. ImageJ, OME and tifffile keep the image's shape
    /// there too, and would trust it over the real one, so their descriptions are taken out of `exif`.
    pub fn read(tags: Directory, exif: &mut Exif, layout: Layout) -> (Option<Self>, Described) {
        let (geo, gdal) = tags.0.into_iter().partition(|(tag, _)| geo::is_geo_tag(*tag));
        let (geo, gdal, Change { to_source, levels, .. }) = (Directory(geo), Directory(gdal), Change::NONE);
        let mut notes = Self { geo, gdal, imagej: None, layout, to_source, levels };
        let described = notes.read_description(&exif.0);
        if described.is_some() {
            exif.0.0.remove(&DESCRIPTION);
        }
        let telling = !notes.geo.0.is_empty() || !notes.gdal.0.is_empty() || notes.imagej.is_some();
        (telling.then_some(notes), described.unwrap_or_default())
    }

    fn read_description(&mut self, tags: &Directory) -> Option<Described> {
        let text = tags.text(DESCRIPTION)?;
        if let Some(lines) = imagej_lines(text) {
            self.imagej = ImagejScale::new(lines, tags);
            return Some(Described::default());
        }
        if text.starts_with(b"{\"shape\"") {
            let mut notes: serde_json::Map<_, _> = serde_json::from_slice(text).unwrap_or_default();
            let has_later_images = notes.remove("truncated").is_some_and(|truncated| truncated == true);
            let has_more = notes.is_empty() || notes.keys().any(|key| key != "shape" && key != "axes");
            return Some(Described { has_later_images, lost: has_more.then_some("the notes in its description") });
        }
        let is_ome = text.windows(4).take(1024).any(|word| word == b"<OME");
        let lost = if is_ome { "its OME metadata and calibration" } else { "the XML in its description" };
        (is_ome || text.starts_with(b"<?xml")).then_some(Described { has_later_images: false, lost: Some(lost) })
    }

    /// The level that marks pixels without data.
    pub fn no_data(&self) -> Option<f64> {
        str::from_utf8(self.gdal.text(GDAL_NO_DATA)?).ok()?.trim().parse().ok()
    }

    pub fn after(&self, change: Change) -> Self {
        let to_source = self.to_source.zip(change.to_source).map(|(earlier, later)| composed(earlier, later));
        Self { to_source, levels: self.levels.max(change.levels), ..self.clone() }
    }

    /// What a file of this layout will lack, as noun phrases.
    pub fn lost(&self, written: Layout, is_tiff: bool) -> Vec<&'static str> {
        let lost = self.parts(written).filter(|(_, tags)| !is_tiff || tags.is_none());
        let mut lost: Vec<_> = lost.map(|(name, _)| name).collect();
        // The tag stays, for the areas' insides. NaN spreads rather than blends.
        let blends = self.levels == LevelChange::Blended && self.no_data().is_some_and(|level| !level.is_nan());
        if blends && !lost.contains(&GDAL_NOTES) {
            lost.push("the edges of its no-data areas, which only --filter nearest keeps");
        }
        lost
    }

    /// The tags that are true of a file of this layout.
    pub fn tags(&self, written: Layout) -> impl Iterator<Item = (u16, Value)> {
        self.parts(written).filter_map(|(_, tags)| tags).flat_map(|tags| tags.0)
    }

    fn parts(&self, written: Layout) -> impl Iterator<Item = (&'static str, Option<Directory>)> {
        let same_levels = self.levels < LevelChange::Remade
            && (written.depth, written.channels) == (self.layout.depth, self.layout.channels);
        let geo = || ("its georeferencing", self.to_source.and_then(|to_source| geo::moved(&self.geo, to_source)));
        let gdal = || (GDAL_NOTES, same_levels.then(|| without_statistics(&self.gdal)));
        let imagej = |scale: &ImagejScale| {
            ("its ImageJ calibration", self.to_source.and_then(|to_source| scale.tags(to_source, same_levels)))
        };
        let (has_geo, has_gdal) = (!self.geo.0.is_empty(), !self.gdal.0.is_empty());
        [has_geo.then(geo), has_gdal.then(gdal), self.imagej.as_ref().map(imagej)].into_iter().flatten()
    }
}

/// GDAL works its statistics out again when they are missing.
fn without_statistics(gdal: &Directory) -> Directory {
    let mut tags = gdal.clone();
    if let Some(mut rest) = gdal.text(GDAL_METADATA).and_then(|text| str::from_utf8(text).ok()) {
        let mut kept = String::new();
        while let Some((before, item)) = rest.split_once("<Item name=\"STATISTICS_")
            && let Some((_, after)) = item.split_once("</Item>")
        {
            kept += before.trim_end();
            rest = after;
        }
        tags.0.insert(GDAL_METADATA, Value::text((kept + rest).as_bytes()));
    }
    tags
}

impl ImagejScale {
    /// `None` unless the lines calibrate something.
    fn new(mut lines: Vec<(String, String)>, tags: &Directory) -> Option<Self> {
        lines.retain(|(key, _)| !STACK_KEYS.contains(&key.as_str()));
        let resolution =
            [X_RESOLUTION, Y_RESOLUTION].map(|tag| tags.number(tag).filter(|count| count.is_normal()).unwrap_or(1.0));
        let resolution_unit = tags.integer(RESOLUTION_UNIT).unwrap_or(1) as u16;
        let telling = lines.iter().any(|(key, _)| !["ImageJ", "min", "max"].contains(&key.as_str()));
        telling.then_some(Self { lines, resolution, resolution_unit })
    }

    /// `None` if ImageJ has no way to say what is now true.
    fn tags(&self, to_source: [f64; 6], same_levels: bool) -> Option<Directory> {
        let value = |wanted: &str| self.lines.iter().find(|(key, _)| key == wanted).map(|(_, value)| value.trim());
        let [a, b, _, d, e, _] = to_source;
        let [across, down] = [[a, d], [b, e]].map(|[x, y]| [x / self.resolution[0], y / self.resolution[1]]);
        let sizes = [across, down].map(|[x, y]| (x * x + y * y).sqrt());
        let is_sheared = (across[0] * down[0] + across[1] * down[1]).abs() > 1e-9 * sizes[0] * sizes[1];
        let keeps_axes = b == 0.0 && d == 0.0 && a > 0.0 && e > 0.0;
        let has_origin = value("xorigin").or(value("yorigin")).is_some();
        let needs_axes = has_origin || value("yunit").is_some();
        if is_sheared || (needs_axes && !keeps_axes) || (value("cf").is_some() && !same_levels) {
            return None;
        }

        let mut lines = self.lines.clone();
        lines.retain(|(key, _)| match key.as_str() {
            "xorigin" | "yorigin" => false,
            "min" | "max" => same_levels,
            _ => true,
        });
        if has_origin {
            let [x, y] = ["xorigin", "yorigin"].map(|key| value(key).map_or(Some(0.0), |text| text.parse().ok()));
            let [x, y] = geo::point_leading_to(to_source, [x?, y?]);
            lines.extend([("xorigin".into(), x.to_string()), ("yorigin".into(), y.to_string())]);
        }
        let [x, y] = sizes.map(|size| Value::precise_rational(1.0 / size));
        let text = Value::text(&imagej_description(&lines));
        let unit = Value::shorts(&[self.resolution_unit]);
        Some(Directory([(DESCRIPTION, text), (X_RESOLUTION, x), (Y_RESOLUTION, y), (RESOLUTION_UNIT, unit)].into()))
    }
}
