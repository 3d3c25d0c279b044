//! Any file but a TIFF is refused, or gives an image that survives being written, with its notes, and read again.
//! Any file at all is refused, or gives pages that survive being joined.
#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;
use texresample::internal::format::{
    DecodeOptions, Decoded, Decoder, EncodeOptions, Format, ImageInput, PageReader, PageWriter, encode, foreign_kind,
};
use texresample::{Depth, Image, Layout, Raster, Samples};

const OPTIONS: DecodeOptions = DecodeOptions { max_pixels: 1 << 14, auto_orient: true };

fn read(file: Vec<u8>) -> texresample::Result<Decoded> {
    Decoder::from_bytes(file, &OPTIONS)?.decode()
}

fn written(image: &Image, format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    encode(image, format, &Default::default(), &mut file).unwrap();
    file
}

/// With all NaNs as one.
fn sample_bytes(image: &Image) -> Vec<u8> {
    let pixels = image.pixels().unwrap();
    let Samples::F32(values) = pixels.samples() else { return pixels.bytes().into() };
    values.iter().flat_map(|&value| if value.is_nan() { f32::NAN } else { value }.to_ne_bytes()).collect()
}

fn segment(marker: u8, parts: &[&[u8]]) -> Vec<u8> {
    let data = parts.concat();
    [&[0xff, marker][..], &(data.len() as u16 + 2).to_be_bytes(), &data].concat()
}

fn small_jpeg_with(segments: &[u8], trailer: &[u8]) -> Vec<u8> {
    static JPEG: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let pixel = Raster::new(Layout::new(1, 1, 1, Depth::U8), Samples::U8(vec![9])).unwrap();
        written(&pixel.into(), Format::Jpeg)
    });
    [&JPEG[..2], segments, &JPEG[2..], trailer].concat()
}

fn with_right_checksums(png: &[u8]) -> Vec<u8> {
    let (mut png, mut start) = (png.to_vec(), 8);
    while let Some(&len) = png.get(start..).and_then(<[u8]>::first_chunk)
        && let Some(chunk) = png[start + 4..].get_mut(..u32::from_be_bytes(len) as usize + 8)
    {
        let (body, checksum) = chunk.split_at_mut(chunk.len() - 4);
        checksum.copy_from_slice(&crc32fast::hash(body).to_be_bytes());
        start += 4 + chunk.len();
    }
    png
}

/// Notes and trailers are put in a sound file, where they need no framing of their own.
fn file_of(data: &[u8]) -> Vec<u8> {
    const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
    let note = &data[..data.len().min(60_000)];
    match note {
        [b'<', ..] => small_jpeg_with(&segment(0xe1, &[XMP, note]), &[]),
        [b'X', packet @ ..] => {
            let extended = segment(0xe1, &[b"http://ns.adobe.com/xmp/extension/\0", &[b'0'; 40], packet]);
            small_jpeg_with(&[segment(0xe1, &[XMP, packet]), extended].concat(), &[])
        }
        [b'8' | 0x1c, ..] => small_jpeg_with(&segment(0xed, &[b"Photoshop 3.0\0", note]), &[]),
        [b'T', trailer @ ..] => small_jpeg_with(&[], trailer),
        [0x89, ..] => with_right_checksums(data),
        _ => data.to_vec(),
    }
}

/// A first line that describes a raw buffer is taken as `--raw`.
fn join_pages(data: &[u8]) {
    let line = data.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let raw = str::from_utf8(line).ok().and_then(|line| line.parse().ok());
    let Ok(pages) = PageReader::open(ImageInput::Bytes(data.into()), &OPTIONS, raw) else { return };
    let (mut writer, mut file) = (PageWriter::new(Format::Tiff, pages.stack_shape()).unwrap(), Cursor::new(Vec::new()));
    let images: Vec<_> = pages.take(8).filter_map(|page| Some(page.ok()?.decode().ok()?.image)).collect();
    if images.len() < 2 {
        return;
    }
    images.iter().for_each(|image| writer.append(&written(image, Format::Tiff), &mut file).unwrap());
    writer.finish(&mut file).unwrap();
    let pages = PageReader::open(ImageInput::Bytes(file.into_inner()), &OPTIONS, None).unwrap();
    assert_eq!(pages.total(), images.len());
    for (page, image) in pages.zip(images) {
        assert_eq!(page.unwrap().decode().unwrap().image.layout().pixels(), image.layout().pixels());
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    foreign_kind(data);
    join_pages(data);
    if Format::sniff(data) == Some(Format::Tiff) {
        return;
    }
    let Ok(first) = read(file_of(data)) else { return };
    if first.image.layout().pixels() <= 1 << 10 {
        let (mut options, mut file) = (EncodeOptions::default(), Vec::new());
        (options.lossy, options.quality) = (true, (data.len() % 100 + 1) as u8);
        encode(&first.image, Format::WebP, &options, &mut file).unwrap();
        read(file).unwrap();
    }
    for format in [first.format, Format::ALL[data.len() % Format::ALL.len()]] {
        let file = written(&first.image, format);
        // A TGA's last pixels may spell a footer, which no reader can tell from a file whose data ends early.
        let may_look_short = file.ends_with(b"TRUEVISION-XFILE.\0");
        let second = read(file).unwrap();
        let findings = &second.findings;
        assert!(findings.damage.is_empty() || may_look_short, "{format}: {findings:?}");
        if format == first.format && format != Format::Jpeg {
            assert_eq!(sample_bytes(&second.image), sample_bytes(&first.image), "{format}");
        }
    }
});
