//! Depths, byte orders, strips, tiles, planes and compressions, whole and band by band.

use crate::recipe::{DEFLATE, LZW, PACK_BITS, ZSTANDARD, pack};
use crate::*;
use texresample::internal::format::{Compression, EncodeOptions, Format, encode};
use texresample::{Depth, Layout, Raster};

/// The file's samples, read in bands of these heights over and over.
fn in_bands(file: &[u8], heights: &[usize]) -> Vec<u8> {
    let mut decoder = open(file).unwrap();
    assert!(decoder.gives_bands());
    let layout = decoder.layout();
    let row_bytes = layout.row_len() * layout.depth.bytes();
    let (mut rows, mut start) = (vec![0xa5; layout.bytes() as usize], 0);
    for height in heights.iter().cycle() {
        let end = rows.len().min(start + height * row_bytes);
        decoder.read_rows(&mut rows[start..end]).unwrap();
        start = end;
        if end == rows.len() {
            break;
        }
    }
    rows
}

fn assert_reads_back(recipe: Recipe) {
    let file = recipe.build().bytes();
    let decoded = decode(&file).unwrap_or_else(|error| panic!("{recipe:?}: {error}"));
    assert!(levels(&decoded.image) == recipe.expected(), "{recipe:?}");
    assert!(decoded.findings.damage.is_empty(), "{recipe:?}");
    let is_rounded = matches!((recipe.format, recipe.bits), (1 | 2, 32) | (_, 64));
    let losses = usize::from(recipe.samples > 4) + usize::from(is_rounded);
    assert_eq!(decoded.findings.left_behind.len(), losses, "{recipe:?}");
    for heights in [&[1][..], &[3, 20, 2]] {
        assert!(in_bands(&file, heights) == decoded.image.pixels().unwrap().bytes(), "{recipe:?} by {heights:?}");
    }
}

#[test]
fn every_mix_of_depth_cut_and_compression_reads_back() {
    let mut next = random(1);
    let mut pick = |count: usize| next() as usize % count;
    let unsigned = (1..=16).chain([20, 24, 32, 64]).map(|bits| (1, bits));
    let types = unsigned.chain([(2, 8), (2, 12), (2, 16), (2, 32), (2, 64), (3, 16), (3, 32), (3, 64)]);
    for (format, bits) in types.chain([(1, 8), (1, 16), (3, 32)].repeat(3)) {
        for compression in [1, PACK_BITS, LZW, DEFLATE, ZSTANDARD].repeat(5) {
            let predicts = compression != 1 && matches!(bits, 8 | 16 | 32 | 64);
            let cuts = [Cut::Strips(1), Cut::Strips(5), Cut::Strips(99), Cut::Tiles(16, 16), Cut::Tiles(48, 32)];
            assert_reads_back(Recipe {
                width: [37, 48, 1][pick(3)],
                samples: [1, 1, 2, 3, 4, 6][pick(6)],
                bits,
                format,
                cut: cuts[pick(5)],
                planar: pick(2) == 0,
                compression,
                predictor: if predicts { 1 + pick(if format == 3 { 3 } else { 2 }) as u16 } else { 1 },
                lowest_bit_first: pick(4) == 0,
                big_endian: pick(2) == 0,
                big_tiff: pick(2) == 0,
                ..Recipe::GREY
            });
        }
    }
}

#[test]
fn chunks_larger_than_any_buffer_read_back() {
    for (compression, predictor) in [(1, 1), (PACK_BITS, 1), (LZW, 2), (DEFLATE, 2), (ZSTANDARD, 1)] {
        for (cut, planar) in [(Cut::Strips(500), false), (Cut::Tiles(512, 512), true)] {
            let large = Recipe { width: 600, height: 450, samples: 2, bits: 16, ..Recipe::GREY };
            assert_reads_back(Recipe { compression, predictor, cut, planar, ..large });
        }
    }
}

#[test]
fn memory_follows_the_width() {
    // The streams are never read, so any bytes will do.
    let huge = |count: usize| {
        let chunks = vec![vec![1; 1_000_000 / count]; count];
        Tiff { chunks, ..Tiff::plain(10_000, 30_000, 2, 3, &[]) }.shorts(259, &[DEFLATE])
    };
    let files = [
        huge(1),
        huge(1).shorts(259, &[LZW]),
        huge(3).shorts(284, &[2]),
        huge(3750).shorts(278, &[8]),
        huge(40 * 118).shorts(322, &[256]).shorts(323, &[256]),
        huge(2).shorts(322, &[5008]).shorts(323, &[30_000]),
    ];
    let threads = rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap();
    for (index, file) in files.iter().enumerate() {
        let bytes = threads.install(|| open(&file.bytes()).unwrap().working_bytes());
        assert!((1..16 << 20).contains(&bytes), "{index}: {bytes}");
    }
}

#[test]
fn sparse_tiles_hold_zeros_or_the_no_data_value() {
    let recipe = Recipe { width: 32, height: 16, bits: 16, format: 2, cut: Cut::Tiles(16, 16), ..Recipe::GREY };
    for (compression, predictor) in [(1, 1), (DEFLATE, 2)] {
        let mut file = Recipe { compression, predictor, big_endian: true, ..recipe }.build();
        file.chunks[1].clear();
        for (file, blank) in [(file.clone(), 0.0), (file.text(42113, "-9999"), -9999.0)] {
            let mut expected = recipe.expected();
            expected.chunks_mut(32).for_each(|row| row[16..].fill(blank));
            assert_eq!(file.levels(), expected);
        }
    }
    assert!(Tiff::plain(4, 4, 1, 1, &[]).findings().notes[0].contains("blank"));
}

#[test]
fn careless_counts_are_worked_out() {
    for compression in [1, PACK_BITS, LZW, DEFLATE, ZSTANDARD] {
        let recipe = Recipe { samples: 3, compression, ..Recipe::GREY };
        let one_strip = Recipe { cut: Cut::Strips(23), ..recipe }.build();
        let files = [
            recipe.build().shorts(279, &[]),
            recipe.build().shorts(279, &[0; 5]),
            recipe.build().shorts(258, &[8]).shorts(339, &[1]),
            recipe.build().shorts(258, &[8, 8, 8, 0]),
            one_strip.clone().with(279, Field::Longs(vec![35_000_000])),
            one_strip.clone().shorts(278, &[]),
            one_strip.clone().shorts(278, &[0]),
            one_strip.clone().shorts(278, &[4]),
            one_strip.shorts(262, &[]).shorts(338, &[]),
        ];
        for (index, file) in files.iter().enumerate() {
            assert!(file.levels() == recipe.expected(), "{compression}: {index}");
            assert_eq!(file.findings().warnings(false), [""; 0], "{compression}: {index}");
        }
    }
    let deflated = Recipe { compression: DEFLATE, ..Recipe::GREY };
    assert_eq!(deflated.build().shorts(279, &[9; 5]).levels(), deflated.expected());
    assert_eq!(Recipe::GREY.build().shorts(317, &[2]).levels(), Recipe::GREY.expected());
}

#[test]
fn lzw_of_before_tiff_6_reads_back() {
    let mut file = Recipe { cut: Cut::Strips(23), ..Recipe::GREY }.build().shorts(259, &[LZW]);
    file.chunks[0] = weezl::encode::Encoder::new(weezl::BitOrder::Lsb, 8).encode(&file.chunks[0]).unwrap();
    assert_eq!(file.levels(), Recipe::GREY.expected());
}

/// A fax of ten pixels by three, from its codes.
pub fn fax(compression: u16, options: u16, codes: &str) -> Tiff {
    let strip = pack(codes.replace('|', "000000000001").bytes().filter(|&code| code != b' ').map(|code| code == b'1'));
    Tiff::plain(10, 3, 0, 1, &strip).shorts(258, &[1]).shorts(259, &[compression]).shorts(292, &[options])
}

#[test]
fn every_kind_of_fax_reads_back() {
    // White 2, black 3, white 5; white 3, black 3, white 4; white 10.
    let (first, second, third) = ("0111 10 1100", "1000 10 1011", "00111");
    // One to the right twice, and straight down; pass, and straight down.
    let (shifted, passed) = ("011 011 1", "0001 1");
    let files = [
        fax(2, 0, &format!("{first} 000000 {second} 000000 {third}")),
        fax(3, 0, &format!("|{first}|{second}|{third}||||||")),
        fax(3, 4, &format!("0000|{first} 00|{second} 00|{third}")),
        fax(3, 0, &format!("{first} {second} {third}")),
        fax(3, 1, &format!("|1 {first}|0 {shifted}|0 {passed}")),
        fax(4, 0, &format!("001 0111 10 1 {shifted} {passed}||")),
    ];
    let expected = "..###........###..............".bytes().map(|pixel| if pixel == b'#' { 0.0 } else { 255.0 });
    for (index, file) in files.iter().enumerate() {
        assert!(file.levels().into_iter().eq(expected.clone()), "{index}");
        assert!(file.findings().damage.is_empty(), "{index}");
    }
}

#[test]
fn jpeg_and_webp_tiles_are_cropped_to_the_image() {
    for (format, compression, channels) in [(Format::Jpeg, 7, 1), (Format::WebP, 50001, 3), (Format::WebP, 50001, 4)] {
        let tile = Raster::new(Layout::new(16, 16, channels, Depth::U8), Samples::U8(noise(256 * channels))).unwrap();
        let mut chunk = Vec::new();
        encode(&tile.into(), format, &EncodeOptions::default(), &mut chunk).unwrap();
        let tile = levels(&decode(&chunk).unwrap().image);
        let file = Tiff { chunks: vec![chunk; 2], ..Tiff::plain(21, 9, channels.min(2) as u16, channels as u16, &[]) };
        let file = file.shorts(259, &[compression]).shorts(322, &[16]).shorts(323, &[16]);
        let rows = tile.chunks(16 * channels).take(9);
        assert_eq!(file.levels(), rows.flat_map(|row| [row, &row[..5 * channels]].concat()).collect::<Vec<_>>());
        file.shorts(322, &[32]).assert_refused("another size");
    }
}

#[test]
fn what_we_write_in_many_strips_reads_back() {
    for (bits, format) in [(8, 1), (16, 1), (32, 3)] {
        let recipe = Recipe { width: 500, height: 400, samples: 3, bits, format, ..Recipe::GREY };
        let image = decode(&recipe.build().bytes()).unwrap().image;
        for compression in [Compression::Default, Compression::Best] {
            let (mut options, mut file) = (EncodeOptions::default(), Vec::new());
            options.compression = compression;
            encode(&image, Format::Tiff, &options, &mut file).unwrap();
            let decoded = decode(&file).unwrap();
            assert!(levels(&decoded.image) == recipe.expected(), "{bits} bits, {compression:?}");
            assert_eq!(decoded.findings.warnings(false), [""; 0]);
        }
    }
}
