//! Our PNG coder beside the `png` crate.

use crate::*;
use texresample::engine::{Destination, Engine, EngineOptions, Output, Request, Source};
use texresample::internal::format::Compression;
use texresample::ops::{Rotate, Step};
use texresample::{Device, StoredDepth};

const LEVELS: [Compression; 3] = [Compression::Fast, Compression::Default, Compression::Best];

fn read_by_crate(file: &[u8]) -> Vec<u8> {
    let mut decoder = ::png::Decoder::new(std::io::Cursor::new(file));
    decoder.ignore_checksums(false);
    let mut reader = decoder.read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut samples).unwrap();
    reader.finish().unwrap();
    samples
}

fn big_endian(image: &Image) -> Vec<u8> {
    let skip = 2 - image.layout().depth.bytes();
    levels(image).into_iter().flat_map(|level| (level as u16).to_be_bytes().into_iter().skip(skip)).collect()
}

/// Bands of noise, small noise, flat colour, tiles and rare spikes, which take different paths through deflate.
fn varied(layout: Layout) -> Image {
    let (mut next, row_len) = (random(3), layout.row_len());
    let sample = |index: usize| match (index % row_len, index / row_len) {
        (_, y) if y / 50 % 5 == 0 => next() >> 16,
        (x, y) if y / 50 % 5 == 1 => (x + y) as u32 / 8 + next() % 3,
        (_, y) if y / 50 % 5 == 2 => 77,
        (x, y) if y / 50 % 5 == 3 => (x % 37 * (y % 5 + 11)) as u32,
        _ => next().trailing_zeros() * 9,
    };
    let samples = (0..row_len * layout.height as usize).map(sample);
    from_levels(layout, samples.map(|value| (value & u32::from(layout.maxval)) as f32))
}

fn integer_layouts() -> impl Iterator<Item = Layout> {
    let sizes = [(1, 1), (1, 300), (2, 2), (17, 3), (701, 430), (150_000, 2)].into_iter();
    sizes.flat_map(|(width, height)| layouts(width, height)).filter(|layout| layout.depth != Depth::F32)
}

#[test]
fn another_decoder_reads_what_we_write() {
    for (image, compression) in
        integer_layouts().map(varied).flat_map(|image| LEVELS.map(|level| (image.clone(), level)))
    {
        let (file, _) = encoded_with(&image, Format::Png, &encoding! { compression });
        assert!(read_by_crate(&file) == big_endian(&image), "{:?} {compression:?}", image.layout());
        assert!(decode(&file).unwrap().image == image, "{:?} {compression:?}", image.layout());
    }
}

#[test]
fn we_read_every_filter_and_level_of_another_encoder() {
    use ::png::{BitDepth, ColorType::*, Compression as Level, Filter};
    let filters = [Filter::NoFilter, Filter::Sub, Filter::Up, Filter::Avg, Filter::Paeth, Filter::Adaptive];
    let mut levels =
        [Level::NoCompression, Level::Fastest, Level::Fast, Level::Balanced, Level::Balanced].into_iter().cycle();
    for image in integer_layouts().map(varied) {
        let layout = image.layout();
        for filter in filters {
            let mut file = Vec::new();
            let mut encoder = ::png::Encoder::new(&mut file, layout.width, layout.height);
            encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][layout.channels - 1]);
            encoder.set_depth(if layout.depth == Depth::U8 { BitDepth::Eight } else { BitDepth::Sixteen });
            encoder.set_compression(levels.next().unwrap());
            encoder.set_filter(filter);
            encoder.write_header().unwrap().write_image_data(&big_endian(&image)).unwrap();
            assert!(decode(&file).unwrap().image == image, "{layout:?} {filter:?}");
        }
    }
}

#[test]
fn bytes_do_not_depend_on_the_thread_count() {
    let image = varied(Layout::new(1500, 1100, 3, Depth::U8));
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| encoded(&image, Format::Png))
    };
    assert!(on(1) == on(2) && on(1) == on(7));
}

#[test]
fn more_time_never_costs_size_and_finds_repeats() {
    let sizes = |image: Image| {
        let options = |compression| encoding! { compression };
        LEVELS.map(|compression| encoded_with(&image, Format::Png, &options(compression)).0.len())
    };
    let [fast, default, best] = sizes(coffee());
    assert!(fast >= default && default >= best, "{fast} {default} {best}");
    let tile = levels(&noise(Layout::new(50, 3, 1, Depth::U8)));
    let tiled = (0..1000 * 600).map(|index| tile[index % 50 + index / 1000 % 3 * 50]);
    let [fast, default, best] = sizes(from_levels(Layout::new(1000, 600, 1, Depth::U8), tiled));
    assert!(fast > 10 * default && default > best, "{fast} {default} {best}");
}

#[test]
fn a_strip_whose_middle_is_blank_still_finds_its_repeats() {
    let glyphs = levels(&noise(Layout::new(40, 9, 1, Depth::U8)));
    let page = (0..2000 * 190).map(|index| (index % 2000, index / 2000));
    let page = page.map(|(x, y)| if y < 60 { glyphs[x % 40 + y % 9 * 40] } else { 255.0 });
    assert!(encoded(&from_levels(Layout::new(2000, 190, 1, Depth::U8), page), Format::Png).len() < 6000);
}

#[test]
fn a_photograph_takes_matches_only_where_its_channels_repeat_each_other() {
    let fast = |image: &Image| encoded_with(image, Format::Png, &encoding! { compression: Compression::Fast }).0;
    let rotated = Device::cpu().apply(&coffee(), &[Rotate::new(30.0).into()]).unwrap();
    assert!(encoded(&rotated, Format::Png) == fast(&rotated));
    let grey = from_levels(coffee().layout(), levels(&coffee()).chunks(3).flat_map(|pixel| [pixel[1]; 3]));
    assert!(encoded(&grey, Format::Png).len() < fast(&grey).len() * 4 / 5);
}

#[test]
fn smooth_drawings_take_matches() {
    type Drawing = fn(f32, f32) -> [f32; 3];
    let waves: Drawing = |x, y| [x / 9.0, y / 17.0, (x + y) / 40.0].map(|angle| 128.0 + 100.0 * angle.sin());
    let slopes: Drawing = |x, y| [x * 2.1, y * 2.9, (x + y) * 1.3];
    for (width, height, drawing) in [(700, 500, waves), (110, 80, slopes)] {
        let pixels = (0..width * height).flat_map(|index| drawing((index % width) as f32, (index / width) as f32));
        let image = from_levels(Layout::new(width, height, 3, Depth::U8), pixels.map(f32::floor));
        let without_matches = encoded_with(&image, Format::Png, &encoding! { compression: Compression::Fast }).0;
        assert!(encoded(&image, Format::Png).len() < without_matches.len() / 2, "{width}");
    }
}

#[test]
fn black_and_white_is_written_in_single_bits() {
    let (engine, mut step) = (Engine::new(EngineOptions::default()), Step::from(Rotate::new(0.0)));
    step.stored = Some(StoredDepth::Bit);
    for (width, height) in [(1, 1), (8, 3), (1003, 500)] {
        let image = varied(Layout::new(width, height, 1, Depth::U8));
        let expected = Vec::from_iter(levels(&image).iter().map(|&grey| if grey < 128.0 { 0.0 } else { 255.0 }));
        for compression in LEVELS {
            let mut output = Output::new([step.clone()], Destination::Bytes);
            (output.format, output.encoding) = (Some(Format::Png), encoding! { compression });
            let outcome = engine.run_one(Request::new(Source::Image(image.clone().into()), [output])).remove(0);
            let file = outcome.result.unwrap().into_bytes().unwrap();
            assert_eq!(read_by_crate(&file).len() as u32, width.div_ceil(8) * height);
            assert!(file[24] == 1 && levels(&decode(&file).unwrap().image) == expected, "{width} {compression:?}");
        }
    }
}

fn file(width: u8, bits: u8, color_type: u8, chunks: &[Vec<u8>], row: &[u8]) -> Vec<u8> {
    let header = chunk(b"IHDR", &[0, 0, 0, width, 0, 0, 0, 1, bits, color_type, 0, 0, 0]);
    let data = chunk(b"IDAT", &fdeflate::compress_to_vec(&[&[0], row].concat()));
    [b"\x89PNG\r\n\x1a\n".to_vec(), header, chunks.concat(), data, chunk(b"IEND", &[])].concat()
}

#[test]
fn a_palette_keeps_its_colours_and_indices() {
    let chunks = [chunk(b"PLTE", &[1, 2, 3, 4, 5, 6, 7, 8, 9]), chunk(b"tRNS", &[255, 40])];
    let image = decode(&file(2, 4, 3, &chunks, &[0x21])).unwrap().image;
    assert_eq!(levels(&image), [7., 8., 9., 255., 4., 5., 6., 40.]);
    let written = encoded(&image, Format::Png);
    assert!(find(&written, &chunks.concat()).is_some());
    assert_eq!(read_by_crate(&written), [2, 1]);
}

#[test]
fn an_index_past_the_palette_is_black_with_a_warning() {
    let decoded = decode(&file(2, 4, 3, &[chunk(b"PLTE", &[1, 2, 3, 4, 5, 6])], &[0x31])).unwrap();
    assert_eq!(levels(&decoded.image), [0., 0., 0., 4., 5., 6.]);
    assert!(decoded.findings.damage[0].contains("index 3"));
    for format in [Format::Png, Format::Gif] {
        let again = decode(&encoded(&decoded.image, format)).unwrap();
        assert_eq!((levels(&again.image), again.findings.damage.len()), (levels(&decoded.image), 0), "{format}");
    }
}

#[test]
fn a_transparent_colour_becomes_alpha() {
    let read = |bits, color_type, key: &[u8], row: &[u8]| {
        levels(&decode(&file(2, bits, color_type, &[chunk(b"tRNS", key)], row)).unwrap().image)
    };
    assert_eq!(read(2, 0, &[0, 1], &[0b0110_0000]), [85., 0., 170., 255.]);
    assert_eq!(read(16, 0, &[1, 2], &[1, 2, 2, 1]), [258., 0., 513., 65535.]);
    assert_eq!(read(8, 2, &[0, 1, 0, 2, 0, 3], &[9, 2, 3, 1, 2, 3]), [9., 2., 3., 255., 1., 2., 3., 0.]);
}

#[test]
fn an_animation_is_reported() {
    let frames = chunk(b"acTL", &[0, 0, 0, 2, 0, 0, 0, 0]);
    assert!(decode(&file(1, 8, 0, &[frames], &[5])).unwrap().findings.has_later_images());
}

#[test]
fn a_wrong_bit_in_the_pixels_is_an_error() {
    let file = encoded(&varied(Layout::new(9, 60, 1, Depth::U8)), Format::Png);
    for position in 8..file.len() - 12 {
        let mut damaged = file.clone();
        damaged[position] ^= 4;
        assert!(decode(&damaged).is_err(), "byte {position}");
    }
}
