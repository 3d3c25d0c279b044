//! What a file says about its pixels.

pub(crate) mod bands;
pub(crate) mod calibration;
pub(crate) mod exif;
mod geo;
pub(crate) mod ifd;
pub(crate) mod iptc;
pub(crate) mod stack;
pub(crate) mod xmp;

use crate::image::{Layout, StoredDepth};
use bands::Bands;
use calibration::TiffNotes;
use exif::Exif;
use iptc::Iptc;
use std::sync::Arc;
use xmp::Xmp;

/// Metadata that travels from an input file to its output.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Metadata {
    pub density: Option<Density>,
    pub icc_profile: Option<Arc<[u8]>>,
    /// PNG's chunks about colour and light, such as gamma, by name. No other format has a place for them.
    pub color_chunks: Vec<([u8; 4], Vec<u8>)>,
    pub exif: Option<Exif>,
    pub xmp: Option<Xmp>,
    pub iptc: Option<Iptc>,
    /// In whatever encoding the file had.
    pub comments: Vec<Vec<u8>>,
    /// PNG's other text chunks, by name.
    pub text_chunks: Vec<([u8; 4], Vec<u8>)>,
    /// TGA's extension area, if it holds any text.
    pub tga_extension: Option<Vec<u8>>,
    pub bands: Option<Bands>,
    pub tiff_notes: Option<TiffNotes>,
    /// OpenEXR's descriptive attributes, as a header holds them.
    pub exr_attributes: Vec<u8>,
    pub storage: StorageHints,
}

/// How a file stored its samples, or is to. `--strip` leaves this alone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct StorageHints {
    pub depth: Option<StoredDepth>,
    /// Whether a step asked for that depth, rather than a file had it.
    pub is_asked_for: bool,
    pub is_compressed_tiff: bool,
    /// What an array that we write would lack of this one, as a noun phrase.
    pub array_form: Option<&'static str>,
}

/// How closely pixels stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Density {
    /// Pixels to the metre, across and down.
    pub per_metre: [f64; 2],
    /// Whether the file gave no unit, so that only the pixels' shape is known.
    pub ratio_only: bool,
}

/// What a job did that its metadata must follow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    /// Whether quarter turns exchanged the axes. This applies before `scale`.
    pub transposed: bool,
    /// Output pixels to one input pixel, across and down.
    pub scale: [f64; 2],
    /// The affine map, by rows, from a point of the output to the same point of the source. Pixels' corners lie at
    /// integers. `None` if there is no such map.
    pub to_source: Option<[f64; 6]>,
    pub levels: LevelChange,
    /// Whether colours were converted from the ICC profile.
    pub made_srgb: bool,
    pub drops_bands: bool,
}

/// What a job did to the values of pixels, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LevelChange {
    /// It only moved them.
    Copied,
    /// It filtered them, or changed their depth or channels.
    Blended,
    /// They no longer show the scene's light, as after Sobel, a gain or a threshold.
    Remade,
}

impl Change {
    pub const NONE: Self = Self {
        transposed: false,
        scale: [1.0; 2],
        to_source: Some([1., 0., 0., 0., 1., 0.]),
        levels: LevelChange::Copied,
        made_srgb: false,
        drops_bands: false,
    };

    /// Adds a later step, given the map from its output to its input.
    pub fn then_move(&mut self, to_input: [f64; 6]) {
        self.to_source = self.to_source.map(|to_source| composed(to_source, to_input));
    }
}

/// The affine map, by rows, that applies the second and then the first.
fn composed([g, h, i, j, k, l]: [f64; 6], [a, b, c, d, e, f]: [f64; 6]) -> [f64; 6] {
    [g * a + h * d, g * b + h * e, g * c + h * f + i, j * a + k * d, j * b + k * e, j * c + k * f + l]
}

impl Metadata {
    /// The metadata of a job's output.
    pub fn after(&self, change: Change) -> Self {
        let density = self.density.map(|density| {
            let [x, y] = density.per_metre;
            let [x, y] = if change.transposed { [y, x] } else { [x, y] };
            let per_metre = if density.ratio_only {
                // Kept large, since formats store whole numbers.
                [1e4 * (x * change.scale[0]) / (y * change.scale[1]), 1e4]
            } else {
                [x * change.scale[0], y * change.scale[1]]
            };
            Density { per_metre, ..density }
        });
        let mut color_chunks = self.color_chunks.clone();
        color_chunks.retain(|(name, _)| match name {
            _ if change.made_srgb => false,
            b"sBIT" => change.levels == LevelChange::Copied,
            b"cLLI" | b"mDCV" => change.levels < LevelChange::Remade,
            _ => true,
        });
        let tiff_notes = self.tiff_notes.as_ref().map(|notes| notes.after(change));
        let mut after = Self { density, color_chunks, tiff_notes, ..self.clone() };
        after.bands.take_if(|_| change.drops_bands);
        if change.made_srgb {
            after.icc_profile = None;
            after.exif.iter_mut().for_each(Exif::declare_srgb);
        }
        after
    }

    /// What `--strip` leaves.
    pub fn stripped(self, keeps_profile: bool) -> Self {
        let icc_profile = self.icc_profile.filter(|_| keeps_profile);
        Self { icc_profile, bands: self.bands, storage: self.storage, ..Self::default() }
    }

    pub fn without_comments(self) -> Self {
        Self { comments: Vec::new(), ..self }
    }

    /// Takes the EXIF of a file, and its density unless the file has given one.
    pub fn adopt_exif(&mut self, exif: Option<Exif>) {
        self.density = self.density.or_else(|| exif.as_ref()?.density());
        self.exif = exif;
    }

    /// What may be written beside pixels of this layout. Decoders reject a profile for other channels.
    pub fn fitted_to(&self, layout: Layout) -> Self {
        let orientation = self.exif.as_ref().and_then(Exif::stated_orientation);
        Self {
            xmp: self.xmp.as_ref().map(|xmp| xmp.describing(layout, self.density, orientation)),
            icc_profile: self
                .icc_profile
                .clone()
                .filter(|profile| profile_colors(profile) == Some(layout.color_channels())),
            exif: self.exif.clone().map(|exif| exif.describing(layout, self.density)),
            ..self.clone()
        }
    }
}

/// The channels that an ICC profile describes, if they are grey, RGB or CMYK.
pub(crate) fn profile_colors(profile: &[u8]) -> Option<usize> {
    match profile.get(16..20)? {
        b"GRAY" => Some(1),
        b"RGB " => Some(3),
        b"CMYK" => Some(4),
        _ => None,
    }
}

impl Density {
    /// Inches and centimetres, in metres.
    pub const INCH: f64 = 0.0254;
    pub const CENTIMETRE: f64 = 0.01;

    /// From pixels to a unit that is so many metres long. Zeros and unitless squares say nothing.
    pub fn new(pixels: [f64; 2], unit: Option<f64>) -> Option<Self> {
        let telling = pixels.iter().all(|count| count.is_normal()) && (unit.is_some() || pixels[0] != pixels[1]);
        telling.then(|| Self { per_metre: pixels.map(|count| count / unit.unwrap_or(1.0)), ratio_only: unit.is_none() })
    }

    /// Pixels to the inch, or the bare ratio.
    pub fn per_inch(self) -> [f64; 2] {
        self.per_metre.map(|count| if self.ratio_only { count } else { count * Self::INCH })
    }
}

/// Whether text holds a JPEG, PNG, GIF, WebP or TIFF file in Base64.
pub(crate) fn holds_encoded_picture(text: &str) -> bool {
    const SHORTEST: usize = 60;
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let starts_a_run = |at: usize| {
        let (before, after) = text.as_bytes().split_at(at);
        !before.last().is_some_and(is_digit) && after.get(..SHORTEST).is_some_and(|run| run.iter().all(is_digit))
    };
    let signatures = ["/9j/", "iVBORw0KGg", "R0lGOD", "UklGR", "SUkqA", "TU0AK"];
    text.len() >= SHORTEST && signatures.iter().any(|start| text.match_indices(start).any(|(at, _)| starts_a_run(at)))
}
