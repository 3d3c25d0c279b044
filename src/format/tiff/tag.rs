//! TIFF's tags, by number.

pub const SUBFILE_TYPE: u16 = 254;
pub const OLD_SUBFILE_TYPE: u16 = 255;
pub const WIDTH: u16 = 256;
pub const HEIGHT: u16 = 257;
pub const BITS: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const FILL_ORDER: u16 = 266;
pub const MAKE: u16 = 271;
pub const STRIP_OFFSETS: u16 = 273;
pub const SAMPLES: u16 = 277;
pub const STRIP_ROWS: u16 = 278;
pub const STRIP_LENGTHS: u16 = 279;
pub const PLANAR: u16 = 284;
pub const X_POSITION: u16 = 286;
pub const Y_POSITION: u16 = 287;
pub const GROUP_3_OPTIONS: u16 = 292;
pub const PREDICTOR: u16 = 317;
pub const COLOR_MAP: u16 = 320;
pub const TILE_WIDTH: u16 = 322;
pub const TILE_HEIGHT: u16 = 323;
pub const TILE_OFFSETS: u16 = 324;
pub const TILE_LENGTHS: u16 = 325;
pub const SUB_IMAGES: u16 = 330;
pub const INK_SET: u16 = 332;
pub const EXTRA_SAMPLES: u16 = 338;
pub const SAMPLE_FORMAT: u16 = 339;
pub const JPEG_TABLES: u16 = 347;
pub const THUMBNAIL_OFFSET: u16 = 513;
pub const THUMBNAIL_LENGTH: u16 = 514;
pub const LUMA_WEIGHTS: u16 = 529;
pub const SUBSAMPLING: u16 = 530;
pub const BLACK_AND_WHITE: u16 = 532;
pub const XMP: u16 = 700;
pub const VOLUME_DEPTH: u16 = 32997;
pub const IPTC: u16 = 33723;
pub const PHOTOSHOP: u16 = 34377;
pub const ICC_PROFILE: u16 = 34675;
pub const PHOTOSHOP_LAYERS: u16 = 37724;
pub const DNG_VERSION: u16 = 50706;

/// Whether the pixels cannot be read rightly without this tag.
pub fn is_structural(tag: u16) -> bool {
    matches!(tag, WIDTH..=COMPRESSION | PHOTOMETRIC | FILL_ORDER | STRIP_OFFSETS | SAMPLES..=STRIP_LENGTHS | PLANAR)
        || matches!(tag, GROUP_3_OPTIONS | PREDICTOR | COLOR_MAP | TILE_WIDTH..=TILE_LENGTHS | INK_SET)
        || matches!(tag, EXTRA_SAMPLES | SAMPLE_FORMAT | JPEG_TABLES | LUMA_WEIGHTS | SUBSAMPLING | BLACK_AND_WHITE)
}

/// Whether a result is none the poorer without this tag.
pub fn is_expendable(tag: u16) -> bool {
    match tag {
        SUBFILE_TYPE | OLD_SUBFILE_TYPE | SUB_IMAGES | 297 => true, // the page's place in its file
        263..=265 | 293 | 321 | 326..=328 | 400..=405 => true,      // how it was dithered or faxed
        280 | 281 | 340 | 341 => true,                              // the range of its samples
        288 | 289 | 334 | 346 | 512..=521 | 531 | 32995..=32998 | 50674 => true, // more about its storage
        37500 | 50341 | 59932 | 59933 => true,                      // maker notes, printer hints and padding
        _ => false,
    }
}

pub fn is_block_of_metadata(tag: u16) -> bool {
    matches!(tag, XMP | IPTC | PHOTOSHOP | ICC_PROFILE)
}
