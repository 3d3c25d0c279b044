//! Short, wrong and crafted files.

use crate::recipe::{DEFLATE, LZW, PACK_BITS, ZSTANDARD};
use crate::storage::fax;
use crate::*;

const COMPRESSIONS: [u16; 5] = [1, PACK_BITS, LZW, DEFLATE, ZSTANDARD];

fn is_noticed(file: &Tiff) -> bool {
    decode(&file.bytes()).map_or(true, |decoded| !decoded.findings.damage.is_empty())
}

#[test]
fn a_short_chunk_is_never_silent() {
    for compression in COMPRESSIONS {
        for cut in [Cut::Strips(23), Cut::Strips(5), Cut::Tiles(16, 16)] {
            let mut file = Recipe { compression, cut, ..Recipe::GREY }.build();
            let (mut lengths, whole): (Vec<_>, _) =
                (file.chunks.iter().map(|chunk| chunk.len() as u16).collect(), file.chunks[0].len());
            lengths[0] /= 2;
            file.chunks[0].truncate(whole / 2);
            assert!(is_noticed(&file), "{compression}, {cut:?}");
            file.chunks[0].resize(2 * whole, 0);
            assert!(is_noticed(&file.shorts(if lengths.len() == 6 { 325 } else { 279 }, &lengths)), "{compression}");
        }
    }
}

#[test]
fn a_wrong_checksum_is_damage_even_below_the_image() {
    for compression in [DEFLATE, ZSTANDARD] {
        for cut in [Cut::Strips(23), Cut::Tiles(48, 48)] {
            let recipe = Recipe { compression, cut, ..Recipe::GREY };
            let mut file = recipe.build();
            *file.chunks[0].last_mut().unwrap() ^= 1;
            assert_eq!(file.levels(), recipe.expected());
            assert!(file.findings().damage[0].contains("checksum"), "{compression}, {cut:?}");
        }
    }
}

#[test]
fn a_fax_goes_on_after_a_faulty_row() {
    let file = fax(3, 0, "|0111 10 1100|1000|0111 10 1100");
    assert!(file.findings().damage[0].contains("fax"));
    assert_eq!(file.levels()[..10], file.levels()[20..]);
    assert!(is_noticed(&fax(3, 0, "|00111|00111")) && is_noticed(&fax(4, 0, "1 1||")));
    fax(4, 0, "00000000").assert_refused("fax data");
}

#[test]
fn a_tag_past_the_end_is_damage_unless_the_pixels_need_it() {
    for (tag, is_needed) in [(315, false), (320, true)] {
        let mut file = Tiff::grey(4, 4).shorts(tag, &[1; 9]).bytes();
        let last_offset = file.len() - 8;
        file[last_offset..][..2].fill(0xff);
        match decode(&file) {
            Ok(decoded) => assert!(!is_needed && decoded.findings.damage[0].contains("past its end")),
            Err(error) => assert!(is_needed && error.to_string().contains("truncated")),
        }
    }
}

#[test]
fn crafted_sizes_are_refused_unread() {
    let longs = |values: &[u32]| Field::Longs(values.to_vec());
    let sparse = Tiff { chunks: vec![vec![]], ..Tiff::plain(40_000, 40_000, 1, 1, &[]) };
    sparse.shorts(277, &[60_000]).assert_refused("--max-pixels");
    Tiff::grey(4, 4).with(322, longs(&[1 << 31])).shorts(323, &[16]).assert_refused("limit");
    Tiff::grey(4, 4).shorts(256, &[40_000]).shorts(322, &[1]).shorts(323, &[1]).assert_refused("1 of its 160000");
    for compression in [1, PACK_BITS, LZW, DEFLATE, ZSTANDARD, 7, 34925] {
        Tiff::plain(40_000, 40_000, 2, 3, &[1; 99]).shorts(259, &[compression]).assert_refused("promises 40000x40000");
    }
    // Every strip is the same long run of PackBits' "do nothing".
    let idle = Tiff::plain(1, 9000, 1, 1, &[vec![128; 90_000], vec![0, 7]].concat()).shorts(259, &[PACK_BITS]);
    idle.shorts(278, &[1]).shorts(273, &[8; 9000]).with(279, longs(&[90_002; 9000])).assert_refused("overlap");
}

#[test]
fn random_damage_never_makes_the_reader_panic() {
    let mut next = random(5);
    for compression in COMPRESSIONS.into_iter().chain([2, 3, 4]) {
        for (cut, planar) in [(Cut::Strips(5), false), (Cut::Tiles(16, 16), true)] {
            let (samples, bits) = if (2..=4).contains(&compression) { (1, 1) } else { (3, 8) };
            let file = Recipe { compression, cut, planar, samples, bits, ..Recipe::GREY }.build().bytes();
            for _ in 0..400 {
                let mut damaged = file.clone();
                for reach in [file.len(), 200, 200] {
                    damaged[file.len() - 1 - next() as usize % reach] = next() as u8 >> (next() % 8);
                }
                let options = DecodeOptions { max_pixels: 1 << 16, auto_orient: true };
                if let Err(error) = Decoder::from_bytes(damaged, &options).and_then(Decoder::decode) {
                    assert!(!error.to_string().contains("gave up"), "{compression}");
                }
            }
        }
    }
}
