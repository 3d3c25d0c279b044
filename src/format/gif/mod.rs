//! GIF. The blocks are walked here, for the notes and to account for every byte; `weezl` does the LZW.

mod blocks;
mod frames;
mod quantise;
mod read;
mod write;

pub(super) use frames::list_frames;
pub(super) use read::open;
pub(super) use write::start;

const EXTENSION: u8 = b'!';
const FRAME: u8 = b',';
const TRAILER: u8 = b';';

const CONTROL: u8 = 0xf9;
const COMMENT: u8 = 0xfe;
const APPLICATION: u8 = 0xff;

const XMP_NAME: &[u8] = b"XMP DataXMP";
const PROFILE_NAME: &[u8] = b"ICCRGBG1012";

/// XMP is not cut into sub-blocks. From wherever its bytes lead a reader, these lead on to the block's end.
fn xmp_ramp() -> Vec<u8> {
    [1].into_iter().chain((0..=255).rev()).collect()
}

/// The palette in which each index is its own grey.
fn greys() -> Vec<[u8; 4]> {
    (0..=255).map(|grey| [grey, grey, grey, 255]).collect()
}
