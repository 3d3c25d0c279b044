//! EXIF, taken apart on reading and built anew on writing, so that no embedded picture can survive.

use super::Density;
use super::ifd::{Directory, EXIF_DIRECTORY, Value};
use crate::image::Layout;
use std::io::Cursor;

pub(crate) const DESCRIPTION: u16 = 270;
const ORIENTATION: u16 = 274;
pub(super) const X_RESOLUTION: u16 = 282;
pub(super) const Y_RESOLUTION: u16 = 283;
pub(super) const RESOLUTION_UNIT: u16 = 296;
const PIXEL_X_DIMENSION: u16 = 40962;
const PIXEL_Y_DIMENSION: u16 = 40963;

/// The tags that describe a photograph, rather than how one file stores it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Exif(pub Directory);

/// Lists what stays. Maker notes, XMP, Photoshop and DNG blocks do not: each may hold a preview.
pub(crate) fn is_descriptive(tag: u16) -> bool {
    const MAKER_NOTE: u16 = 37500;
    const PHOTOSHOP_LAYERS: u16 = 37724;
    match tag {
        MAKER_NOTE | PHOTOSHOP_LAYERS => false,
        0..=31 | 4096..=4098 => true, // GPS and interoperability
        269..=272 | ORIENTATION | X_RESOLUTION | Y_RESOLUTION | 285 | RESOLUTION_UNIT => true,
        305 | 306 | 315 | 316 | 318 | 319 | 18246 | 18249 | 33432..=33437 | EXIF_DIRECTORY => true,
        34850..=34869 | 36864..=37522 | 37888..=37893 | 40091..=40095 | 40960..=42082 | 42240 => true,
        _ => false,
    }
}

impl Exif {
    /// Parses a block, with or without JPEG's prefix. The directory of the thumbnail is never read.
    pub fn parse(block: &[u8]) -> Option<Self> {
        Directory::read(&mut Cursor::new(block.strip_prefix(b"Exif\0\0").unwrap_or(block)), is_descriptive).map(Self)
    }

    /// The block to embed in a file, unless there is nothing to say beyond what the file says itself.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let implied = [ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT];
        let telling = self.orientation() != 1 || self.0.0.keys().any(|tag| !implied.contains(tag));
        telling.then(|| self.0.to_bytes(false))
    }

    /// 1 (upright) to 8.
    pub fn orientation(&self) -> u8 {
        self.0.number(ORIENTATION).filter(|value| (1.0..=8.0).contains(value)).map_or(1, |value| value as u8)
    }

    /// The same, unless there is no tag for it.
    pub fn stated_orientation(&self) -> Option<u8> {
        self.0.number(ORIENTATION).map(|_| self.orientation())
    }

    pub fn reset_orientation(&mut self) {
        self.0.0.insert(ORIENTATION, Value::shorts(&[1]));
    }

    /// Drops what the tags say of another colour space.
    pub fn declare_srgb(&mut self) {
        const WHITE_POINT: u16 = 318;
        const PRIMARIES: u16 = 319;
        const COLOR_SPACE: u16 = 40961;
        const INTEROPERABILITY: u16 = 40965;
        const GAMMA: u16 = 42240;
        self.0.0.retain(|tag, _| !matches!(*tag, WHITE_POINT | PRIMARIES));
        if let Some(Value::Directory(photo)) = self.0.0.get_mut(&EXIF_DIRECTORY) {
            photo.0.retain(|tag, _| !matches!(*tag, INTEROPERABILITY | GAMMA));
            photo.0.entry(COLOR_SPACE).and_modify(|value| *value = Value::shorts(&[1]));
        }
    }

    pub fn density(&self) -> Option<Density> {
        let unit = match self.0.number(RESOLUTION_UNIT) {
            Some(1.0) => None,
            Some(3.0) => Some(Density::CENTIMETRE),
            _ => Some(Density::INCH),
        };
        Density::new([self.0.number(X_RESOLUTION)?, self.0.number(Y_RESOLUTION)?], unit)
    }

    /// Brings the tags for size and density up to date.
    pub fn describing(mut self, layout: Layout, density: Option<Density>) -> Self {
        let tags = &mut self.0.0;
        if let Some(density) = density {
            let [x, y] = density.per_inch().map(Value::rational);
            let unit = Value::shorts(&[if density.ratio_only { 1 } else { 2 }]);
            tags.extend([(X_RESOLUTION, x), (Y_RESOLUTION, y), (RESOLUTION_UNIT, unit)]);
        }
        if let Some(Value::Directory(photo)) = tags.get_mut(&EXIF_DIRECTORY) {
            for (tag, side) in [(PIXEL_X_DIMENSION, layout.width), (PIXEL_Y_DIMENSION, layout.height)] {
                photo.0.entry(tag).and_modify(|value| *value = Value::long(side));
            }
        }
        self
    }
}
