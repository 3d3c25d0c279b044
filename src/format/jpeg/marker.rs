//! The byte that follows 0xff.

pub const BASELINE_FRAME: u8 = 0xc0;
pub const EXTENDED_FRAME: u8 = 0xc1;
pub const PROGRESSIVE_FRAME: u8 = 0xc2;
pub const HUFFMAN_TABLES: u8 = 0xc4;
/// Restart markers count from this one to the last, and start again.
pub const FIRST_RESTART: u8 = 0xd0;
pub const LAST_RESTART: u8 = 0xd7;
pub const START_OF_IMAGE: u8 = 0xd8;
pub const END_OF_IMAGE: u8 = 0xd9;
pub const START_OF_SCAN: u8 = 0xda;
pub const QUANTISERS: u8 = 0xdb;
pub const RESTART_INTERVAL: u8 = 0xdd;
pub const FIRST_APPLICATION: u8 = 0xe0;
pub const ADOBE: u8 = 0xee;
