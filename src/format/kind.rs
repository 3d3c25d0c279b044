//! The file formats, by name and by content.

use std::fmt;
use std::path::Path;

/// A file format. The kinds of Netpbm count apart, since each holds other channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    Pbm,
    Pgm,
    Ppm,
    /// Written as PGM, PPM or PAM, whichever holds the image.
    Pnm,
    Pam,
    Pfm,
    Png,
    Jpeg,
    Tiff,
    WebP,
    Bmp,
    Tga,
    Gif,
    /// A NumPy array.
    Npy,
    /// OpenEXR.
    Exr,
    /// Bare samples. Reading them takes a [`RawLayout`](super::RawLayout).
    Raw,
}

impl Format {
    /// Those that are told by their content: all but [`Self::Raw`].
    #[doc(hidden)]
    pub const ALL: [Self; 15] = {
        use Format::*;
        [Pbm, Pgm, Ppm, Pnm, Pam, Pfm, Png, Jpeg, Tiff, WebP, Bmp, Tga, Gif, Exr, Npy]
    };

    /// How many of a file's first bytes [`Self::sniff`] needs.
    #[doc(hidden)]
    pub const SNIFF_LEN: usize = 18;

    /// The usual extension first.
    fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::Pbm => &["pbm"],
            Self::Pgm => &["pgm"],
            Self::Ppm => &["ppm"],
            Self::Pnm => &["pnm"],
            Self::Pam => &["pam"],
            Self::Pfm => &["pfm"],
            Self::Png => &["png"],
            Self::Jpeg => &["jpg", "jpeg", "jpe", "jfif"],
            Self::Tiff => &["tif", "tiff"],
            Self::WebP => &["webp"],
            Self::Bmp => &["bmp"],
            Self::Tga => &["tga"],
            Self::Gif => &["gif"],
            Self::Npy => &["npy"],
            Self::Exr => &["exr"],
            Self::Raw => &["raw"],
        }
    }

    #[doc(hidden)]
    pub fn is_netpbm(self) -> bool {
        matches!(self, Self::Pbm | Self::Pgm | Self::Ppm | Self::Pnm | Self::Pam | Self::Pfm)
    }

    /// Whether it holds numbers that need not be a picture.
    pub fn is_array(self) -> bool {
        matches!(self, Self::Npy | Self::Raw)
    }

    /// Whether several pages can be written to one file.
    pub fn holds_pages(self) -> bool {
        self == Self::Tiff || self.is_netpbm()
    }

    fn written() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().chain([Self::Raw])
    }

    /// Whether it stores a palette and indices.
    #[doc(hidden)]
    pub fn holds_palette(self) -> bool {
        matches!(self, Self::Png | Self::Gif)
    }

    /// The usual extension, without its dot.
    pub fn extension(self) -> &'static str {
        self.spellings()[0]
    }

    /// Every format's usual extension, as a list for a message.
    pub fn extensions() -> String {
        Vec::from_iter(Self::written().map(Self::extension)).join(", ")
    }

    /// The format that an extension names, in either case and without its dot.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Self::written().find(|format| format.spellings().iter().any(|name| name.eq_ignore_ascii_case(extension)))
    }

    /// The format that a path's extension names.
    pub fn from_path(path: &Path) -> Option<Self> {
        Self::from_extension(path.extension()?.to_str()?)
    }

    /// The format of a file that starts with these bytes.
    pub fn sniff(start: &[u8]) -> Option<Self> {
        match *start {
            [b'P', kind, b' ' | b'\t'..=b'\r' | b'#', ..] => match kind {
                b'1' | b'4' => Some(Self::Pbm),
                b'2' | b'5' => Some(Self::Pgm),
                b'3' | b'6' => Some(Self::Ppm),
                b'7' => Some(Self::Pam),
                b'f' | b'F' => Some(Self::Pfm),
                _ => None,
            },
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(Self::Npy),
            [0x76, 0x2f, 0x31, 0x01, ..] => Some(Self::Exr),
            [0x89, b'P', b'N', b'G', ..] => Some(Self::Png),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', _, ..] => Some(Self::Gif),
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Some(Self::Tiff),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::WebP),
            [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, _, 12..=124, 0, 0, 0, ..] => Some(Self::Bmp),
            _ => start.first_chunk().is_some_and(is_plausible_tga).then_some(Self::Tga),
        }
    }
}

/// TGA has no signature, but few of its header's values are allowed.
fn is_plausible_tga(header: &[u8; 18]) -> bool {
    let [_, has_map, kind, _, _, map_len @ .., map_bits, _, _, _, _, w0, w1, h0, h1, bits, descriptor] = *header;
    let map_is_sound = match has_map {
        0 => map_len == [0, 0],
        1 => matches!(map_bits, 15 | 16 | 24 | 32),
        _ => false,
    };
    let kind_is_sound = match kind {
        1 | 9 => has_map == 1 && map_len != [0, 0] && matches!(bits, 8 | 16),
        2 | 10 => matches!(bits, 15 | 16 | 24 | 32),
        3 | 11 => matches!(bits, 8 | 16),
        _ => false,
    };
    map_is_sound && kind_is_sound && [w0, w1] != [0, 0] && [h0, h1] != [0, 0] && descriptor & 0xcf <= 8
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jpeg => formatter.pad("JPEG"),
            Self::Tiff => formatter.pad("TIFF"),
            Self::WebP => formatter.pad("WebP"),
            Self::Exr => formatter.pad("OpenEXR"),
            _ => formatter.pad(&self.extension().to_ascii_uppercase()),
        }
    }
}
