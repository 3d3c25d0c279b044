//! Files that end early, promise too much or are damaged.

use crate::*;
use texresample::Error;

fn sample(format: Format) -> Vec<u8> {
    encoded(&noise(Layout::new(19, 11, 3, Depth::U8)), format)
}

#[test]
fn a_file_cut_anywhere_is_an_error() {
    for format in Format::ALL {
        let file = sample(format);
        // These lack only their end marker.
        let whole = match format {
            Format::Jpeg => file.len() - 2,
            Format::Gif => file.len() - 1,
            _ => file.len(),
        };
        for len in 0..whole {
            assert!(decode(&file[..len]).is_err(), "{format} cut to {len} of {}", file.len());
        }
        let error = decode(&file[..file.len() * 9 / 10]).unwrap_err().to_string();
        assert!(error.contains("truncated"), "{format}: {error}");
    }
}

#[test]
fn a_jpeg_cut_short_and_closed_again_is_an_error() {
    let file = encoded(&coffee(), Format::Jpeg);
    assert!(decode(&[&file[..file.len() / 2], b"\xff\xd9"].concat()).is_err());
}

#[test]
fn harmless_extras_in_a_jpeg_are_passed_over() {
    let file = sample(Format::Jpeg);
    let tables = find(&file, b"\xff\xdb").unwrap();
    let padded = [&file[..tables], b"stray bytes", &file[tables..], b"trailer"].concat();
    assert_eq!(decode(&padded).unwrap().image, decode(&file).unwrap().image);
}

#[test]
fn max_pixels_bounds_every_format() {
    for format in Format::ALL {
        let open = |max_pixels| Decoder::from_bytes(sample(format), &DecodeOptions { max_pixels, auto_orient: true });
        assert!(open(19 * 11).is_ok());
        assert!(matches!(open(19 * 11 - 1), Err(Error::Limit(reason)) if reason.contains("--max-pixels")), "{format}");
    }
}

#[test]
fn a_header_that_promises_more_than_its_file_holds_is_refused_unread() {
    const SIDE: u16 = 40_000;
    let patched = |format, marker: &[u8], skip: usize, bytes: &[u8]| {
        let mut file = sample(format);
        let start = find(&file, marker).unwrap() + skip;
        file[start..start + bytes.len()].copy_from_slice(bytes);
        file
    };
    let long = u32::from(SIDE);
    let ihdr = [&long.to_be_bytes()[..], &long.to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let mut tiff = sample(Format::Tiff);
    for tag in [256_u16, 257, 278] {
        let entry = find(&tiff, &[&tag.to_le_bytes()[..], b"\x04\0\x01\0\0\0"].concat()).unwrap();
        tiff[entry + 8..][..4].copy_from_slice(&long.to_le_bytes());
    }
    let files = [
        b"P6\n40000 40000\n255\nabc".to_vec(),
        b"P3\n40000 40000\n255\n1 2 3".to_vec(),
        b"P4\n40000 40000\nabc".to_vec(),
        b"PF\n40000 40000\n-1\nabcd".to_vec(),
        patched(Format::Png, b"\0\0\0\x0dIHDR", 0, &chunk(b"IHDR", &ihdr)),
        patched(Format::Jpeg, b"\xff\xc0", 5, &SIDE.to_be_bytes().repeat(2)),
        patched(Format::Bmp, b"BM", 18, &long.to_le_bytes().repeat(2)),
        patched(Format::Tga, b"\0", 12, &SIDE.to_le_bytes().repeat(2)),
        tiff,
    ];
    for file in files {
        let error = Decoder::from_bytes(file, &Default::default()).err().unwrap().to_string();
        assert!(error.contains("promises 40000x40000"), "{error}");
    }
}

#[test]
fn random_damage_never_makes_a_decoder_panic() {
    let mut next = random(7);
    for format in Format::ALL {
        let file = sample(format);
        for _ in 0..1500 {
            let mut damaged = file.clone();
            for reach in [file.len(), file.len().min(200)] {
                damaged[next() as usize % reach] = next() as u8;
            }
            let options = DecodeOptions { max_pixels: 1 << 16, auto_orient: true };
            if let Err(error) = Decoder::from_bytes(damaged, &options).and_then(Decoder::decode) {
                assert!(!error.to_string().contains("gave up"), "{format}");
            }
        }
    }
}

fn damage(file: &[u8]) -> String {
    decode(file).unwrap().findings.damage.join("\n")
}

#[test]
fn a_png_whose_stream_ends_wrongly_is_reported() {
    let png = |stream: &[u8]| {
        let header = chunk(b"IHDR", &[0, 0, 0, 1, 0, 0, 0, 1, 8, 0, 0, 0, 0]);
        [b"\x89PNG\r\n\x1a\n".to_vec(), header, chunk(b"IDAT", stream), chunk(b"IEND", &[])].concat()
    };
    let sound = fdeflate::compress_to_vec(&[0, 7]);
    let without_checksum = &sound[..sound.len() - 4];
    assert_eq!(damage(&png(&sound)) + &damage(&png(&fdeflate::compress_to_vec(&[0, 7, 0]))), "");
    assert!(damage(&png(&[without_checksum, &[0, 9, 0, 9]].concat())).contains("Adler-32"));
    assert!(damage(&png(without_checksum)).contains("Adler-32"));
    assert!(damage(&png(&fdeflate::compress_to_vec(&[0; 5000]))).contains("more image data"));
}

#[test]
fn a_bmp_whose_runs_or_indices_do_not_fit_is_reported() {
    // 4x2 pixels, and two colours.
    let bmp = |bits: u32, method: u32, data: &[u8]| {
        let words = [0, 0, 62, 40, 4, 2, bits << 16 | 1, method, data.len() as u32, 0, 0, 2, 0, 0x10_2030, 0x40_5060];
        [b"BM", words.map(u32::to_le_bytes).as_flattened(), data].concat()
    };
    for (bits, method) in [(8, 1), (4, 2)] {
        let runs = |data: &[u8]| decode(&bmp(bits, method, data)).unwrap().findings;
        assert!(runs(&[4, 1, 0, 0, 4, 0, 0, 1]).warnings(false).is_empty());
        assert!(runs(&[4, 1, 0, 0, 4, 0, 0, 0, 0, 1]).warnings(false).is_empty());
        assert!(runs(&[4, 1, 0, 1]).damage[0].contains("end before"));
        assert!(runs(&[4, 1, 0, 0, 3, 0, 0, 1]).damage[0].contains("end before"));
        assert!(runs(&[4, 1, 0, 0, 4, 5, 0, 1]).damage[0].contains("index 5"));
        assert!(runs(&[0, 2, 1, 1, 3, 0, 0, 1]).notes[0].contains("skip"));
    }
    assert!(damage(&bmp(8, 1, &[9, 1, 0, 0, 4, 0, 0, 1])).contains("past the end of its row"));
    assert!(damage(&bmp(8, 0, &[0, 1, 0, 1, 0, 1, 0, 2])).contains("index 2"));
}

#[test]
fn a_tga_whose_runs_do_not_fit_is_reported() {
    let tga = |data: &[u8]| [&[0, 0, 11, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 2, 0, 8, 0], data].concat();
    assert_eq!(damage(&tga(&[0x83, 7])), "");
    assert!(damage(&tga(&[0x84, 7])).contains("past the end"));
    assert!(damage(&tga(b"\x80\x07\0\0\0\0\0\0\0\0TRUEVISION-XFILE.\0")).contains("ends before"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_webp_encoder_never_aborts_for_want_of_memory() {
    let scratch = common::Scratch::empty();
    // Its file is just over 8 MiB, where the encoder's buffer doubles.
    scratch.write("a.pam", encoded(&noise(Layout::new(1450, 1450, 4, Depth::U8)), Format::Pam));
    let run = |mebibytes: u32| {
        let job = "rotate --angle 0 a.pam -o a.webp --jobs 1 --device cpu";
        let script = format!("ulimit -d {}; exec \"$0\" {job}", mebibytes << 10);
        let mut shell = std::process::Command::new("sh");
        common::Run::of(shell.args(["-c", &script, common::BINARY]).current_dir(scratch.path("")))
    };
    let mut runs = (24..200).step_by(3).map(run).peekable();
    assert_eq!(runs.peek().unwrap().code, Some(2));
    runs.find(|run| run.code != Some(2) || !run.stderr.contains("out of memory")).unwrap().exits(0);
}

#[test]
fn an_exr_block_that_counts_too_much_is_refused_unread() {
    let mut file = encoded(&noise(Layout::new(40, 9, 1, Depth::F32)), Format::Exr);
    // Its one block becomes one of DWAA, with 16 TiB in its first section.
    let method = find(&file, b"compression\0\x01\0\0\0").unwrap() + 16;
    file[method] = 8;
    let table = find(&file, b"screenWindowWidth").unwrap() + 33;
    file.truncate(table + 12);
    file.extend(88_u32.to_le_bytes());
    file.extend([1, 1_u64 << 44, 0, 0, 0, 0, 0, 0, 0, 0, 0].map(u64::to_le_bytes).as_flattened());
    let error = decode(&file).unwrap_err().to_string();
    assert!(error.contains("counts more samples"), "{error}");
}
