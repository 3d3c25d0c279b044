//! Files of several pages, read and written. `test_exchange.py` sets them against other libraries.

use crate::*;
use std::io::{self, Cursor, Seek, SeekFrom, Write};
use texresample::internal::format::{Compression, ImageInput, PageReader, PageWriter};

fn reader(file: &[u8]) -> PageReader {
    PageReader::open(ImageInput::Bytes(file.to_vec()), &Default::default(), None).unwrap()
}

fn page(file: &[u8], number: usize) -> Result<Decoded> {
    Decoder::of_page(ImageInput::Bytes(file.to_vec()), number, &Default::default(), None)?.decode()
}

fn join(format: Format, pages: impl IntoIterator<Item = impl AsRef<[u8]>>, out: &mut (impl Write + Seek + Send)) {
    let mut writer = PageWriter::new(format, None).unwrap();
    pages.into_iter().for_each(|page| writer.append(page.as_ref(), out).unwrap());
    writer.finish(out).unwrap();
}

#[test]
fn joined_pages_come_back_in_any_order() {
    let sizes = [(7, 3), (1, 1), (300, 300), (5, 9)];
    for (format, depth) in [(Format::Tiff, Depth::U8), (Format::Pnm, Depth::U16), (Format::Pfm, Depth::F32)] {
        let images = sizes.map(|(width, height)| noise(Layout::new(width, height, 3, depth)));
        let files = images.iter().zip([Compression::Best, Compression::Default].iter().cycle());
        let mut file = Cursor::new(Vec::new());
        join(
            format,
            files.map(|(image, &compression)| encoded_with(image, format, &encoding! { compression }).0),
            &mut file,
        );
        let file = file.into_inner();

        let decoders: Vec<_> = reader(&file).map(Result::unwrap).collect();
        assert_eq!((reader(&file).total(), decoders.len()), (4, 4));
        for (index, decoder) in decoders.into_iter().enumerate().rev() {
            let (among_all, alone) = (decoder.decode().unwrap(), page(&file, index + 1).unwrap());
            assert!(among_all.findings.warnings(false).is_empty() && alone.findings.has_later_images());
            assert!([among_all, alone].iter().all(|read| pixels(&read.image) == pixels(&images[index])), "{format}");
        }
        assert!(page(&file, 5).unwrap_err().to_string().contains("no page 5: the file has 4"));
    }
    assert!(PageWriter::new(Format::Png, None).is_err());
}

#[test]
fn a_netpbm_stream_may_mix_its_forms_and_end_early() {
    let stream = b"P2 2 1 9 # a remark\n3 4\nP1 3 1 010P5 1 1 255 P\n\nP5\r\n1 1\r\n255\r\n\nP6 9 9 255 abc";
    let frames: Vec<_> = reader(stream).map(|frame| Ok(levels(&frame?.decode()?.image))).collect::<Vec<Result<_>>>();
    let whole: Vec<_> = frames[..4].iter().map(|frame| frame.as_deref().unwrap()).collect();
    assert_eq!(whole, [&[3., 4.][..], &[255., 0., 255.], &[80.], &[10.]]);
    assert!(matches!(&frames[4..], [Err(error)] if error.to_string().contains("truncated")));
}

#[test]
fn gif_frames_are_drawn_over_what_the_earlier_ones_left() {
    // On a screen of 3x1 with a background of 3. The colour of an index is ten times that index.
    let frame = |left: u8, indices: &[u8], disposal: u8, transparent: Option<u8>| {
        let data = weezl::encode::Encoder::new(weezl::BitOrder::Lsb, 2).encode(indices).unwrap();
        let control =
            [b'!', 0xf9, 4, disposal << 2 | u8::from(transparent.is_some()), 0, 0, transparent.unwrap_or(0), 0];
        [&control[..], &[b',', left, 0, 0, 0, indices.len() as u8, 0, 1, 0, 0, 2, data.len() as u8], &data, &[0]]
            .concat()
    };
    let frames = [
        (frame(0, &[1, 1], 1, None), [10, 10, 30]),
        (frame(0, &[2, 0, 2], 3, Some(0)), [20, 10, 20]),
        (frame(1, &[0], 2, None), [10, 0, 30]),
        (frame(2, &[2, 1, 1], 0, None), [10, 30, 20]),
    ];
    let head = [&b"GIF89a\x03\0\x01\0\x81\x03\0"[..], [0, 10, 20, 30].map(|grey| [grey; 3]).as_flattened()].concat();
    let file: Vec<u8> =
        head.into_iter().chain(frames.iter().flat_map(|(frame, _)| frame.clone())).chain([b';']).collect();
    assert_eq!(reader(&file).total(), 4);
    for (index, (in_turn, (_, greys))) in reader(&file).zip(frames).enumerate() {
        let expected = greys.map(|grey| [grey, grey, grey, 255]);
        assert_eq!(visible(&in_turn.unwrap().decode().unwrap().image), expected);
        assert_eq!(visible(&page(&file, index + 1).unwrap().image), expected);
    }
}

/// Leaves a hole for each large write, all of which are of zeros.
struct Sparse(std::fs::File);

impl Write for Sparse {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() < 1 << 20 {
            self.0.write(bytes)
        } else {
            self.0.seek_relative(bytes.len() as i64).map(|()| bytes.len())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sparse {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[cfg(target_os = "linux")]
#[test]
fn pages_past_four_gibibytes_make_a_bigtiff() {
    let black = Raster::new(Layout::new(4096, 4096, 1, Depth::U8), Samples::U8(vec![0; 1 << 24])).unwrap();
    let (black, last) = (encoded(&black.into(), Format::Tiff), small(Format::Tiff));
    for (count, signature) in [(255, b"II*\0"), (256, b"II+\0")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        join(Format::Tiff, std::iter::repeat_n(&black, count).chain([&last]), &mut Sparse(file.reopen().unwrap()));
        assert_eq!(
            &io::Read::bytes(io::BufReader::new(file.as_file())).take(4).flatten().collect::<Vec<_>>(),
            signature
        );
        let read = Decoder::of_page(ImageInput::Path(file.path()), count + 1, &Default::default(), None).unwrap();
        assert_eq!(pixels(&read.decode().unwrap().image), pixels(&decode(&last).unwrap().image));
    }
}
