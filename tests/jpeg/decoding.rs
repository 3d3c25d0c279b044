//! Sound files.

use crate::synthetic::{Recipe, segment};
use crate::*;
use texresample::internal::format::Decoder;

#[test]
fn every_level_gives_the_references_pixels_at_every_reduction() {
    let random = &mut Random(1);
    for case in 0..300 {
        let recipe = Recipe { is_absurd: case % 2 == 1, ..Recipe::random(random) };
        let file = recipe.file();
        for reduction in REDUCTIONS {
            let (raster, findings) = decoded(&file, reduction).unwrap();
            let size = [raster.layout().width as usize, raster.layout().height as usize];
            assert!(
                findings.damage.is_empty() && size == recipe.size.map(|side| side.div_ceil(reduction)),
                "{recipe:?}"
            );
        }
    }
}

#[test]
fn pixels_equal_zune_jpegs_in_every_shape_that_it_reads() {
    let (random, mut count) = (&mut Random(2), 0);
    for recipe in (0..300).map(|_| Recipe::random(random)) {
        let file = recipe.file();
        if let Some(theirs) = tried_by_zune(&file, recipe.samplings.len().min(3)) {
            assert!(pixels(&file).bytes() == theirs, "{recipe:?}");
            count += 1;
        }
    }
    assert!(count > 200, "{count}");
}

#[test]
fn an_eighth_of_flat_blocks_is_their_colour() {
    let colours =
        picture([8 * 256, 8 * 64], 3, |x, y, channel| [x / 8, (x / 8 * 7 + y / 8) % 256, y / 8 * 4][channel] as u8);
    let file = encode_on(Some(Level::best()), &colours, &encoding! { quality: 100 }).unwrap();
    let (small, _) = decoded(&file, 8).unwrap();
    let theirs = by_zune(&file, 3);
    assert!(small == picture([256, 64], 3, |x, y, channel| theirs[(8 * y * 8 * 256 + 8 * x) * 3 + channel]));
}

#[test]
fn a_large_file_on_disk_gives_the_same_pixels() {
    let (photo, scratch) = (picture([1203, 901], 3, coffee), common::Scratch::empty());
    for progressive in [false, true] {
        let options = encoding! { progressive };
        let file = encode_on(Some(Level::best()), &photo, &options).unwrap();
        scratch.write("large.jpg", &file);
        let image = Image::open(scratch.path("large.jpg")).unwrap();
        assert!(image.pixels().unwrap().bytes() == by_zune(&file, 3));
    }
}

#[test]
fn a_baseline_files_memory_follows_its_width() {
    let working_bytes = |height: u16, progressive| {
        let mut file = encoded(&picture([2000, 16], 3, coffee), 90, Subsampling::S420, progressive);
        let at = markers(&file, if progressive { 0xc2 } else { 0xc0 })[0] + 5;
        file[at..at + 2].copy_from_slice(&height.to_be_bytes());
        file.resize(1 << 20, 0);
        Decoder::from_bytes(file, &Default::default()).unwrap().working_bytes()
    };
    assert_eq!(working_bytes(2000, false), working_bytes(60000, false));
    assert!(working_bytes(60000, false) < 2 << 20);
    assert!(working_bytes(60000, true) > 2000 * 60000 * 3);
}

#[test]
fn motion_jpeg_may_leave_out_the_standard_huffman_tables() {
    let file = encoded(&picture([50, 30], 3, coffee), 80, Subsampling::S422, false);
    let bare = [&file[..markers(&file, 0xc4)[0]], &file[markers(&file, 0xda)[0]..]].concat();
    assert_eq!(pixels(&bare), pixels(&file));
}

#[test]
fn fill_bytes_and_padding_before_markers_are_harmless() {
    let file = Recipe { restart_interval: 1, size: [40, 40], ..Recipe::random(&mut Random(3)) }.file();
    for padding in [&[0xff; 3][..], &[0; 9000], &[0xff, 0, 0xff]] {
        for at in [markers(&file, 0xd1)[0], file.len() - 2] {
            assert_eq!(pixels(&[&file[..at], padding, &file[at..]].concat()), pixels(&file));
        }
    }
}

#[test]
fn many_stray_bytes_between_headers_count_as_content() {
    let file = encoded(&picture([30, 20], 3, coffee), 80, Subsampling::S420, false);
    let at = markers(&file, 0xdb)[0];
    for (len, is_content) in [(10, false), (40_000, true)] {
        let (raster, findings) = decoded(&[&file[..at], &vec![b'x'; len], &file[at..]].concat(), 1).unwrap();
        assert_eq!((raster, findings.objection_to_replacing(true).is_some()), (pixels(&file), is_content));
    }
}

#[test]
fn notes_between_scans_are_not_lost_in_silence() {
    let file = encoded(&picture([30, 20], 3, coffee), 80, Subsampling::S420, true);
    let at = markers(&file, 0xda)[3];
    for note in [segment(0xfe, &[b"a comment"]), segment(0xe2, &[b"ICC_PROFILE\0\x01\x01", &[7; 200]])] {
        let (_, findings) = decoded(&[&file[..at], &note, &file[at..]].concat(), 1).unwrap();
        assert_eq!(findings.warnings(false), ["left behind: the notes between its scans"]);
    }
}

#[test]
fn cmyk_is_replaced_by_rgb_only_on_request() {
    let scratch = common::Scratch::empty();
    for adobe_transform in [Some(0), Some(2)] {
        let file = Recipe { samplings: vec![[1, 1]; 4], adobe_transform, ..Recipe::random(&mut Random(4)) }.file();
        scratch.write("a.jpg", &file);
        scratch.run("flip --vertical a.jpg --in-place").exits(2).says("CMYK would");
        assert_eq!(scratch.read("a.jpg"), file);
        scratch.ok("flip --vertical a.jpg --in-place --channels rgb");
        assert!(decoded(&scratch.read("a.jpg"), 1).unwrap().1.notes.is_empty());
    }
}

#[test]
fn a_component_keeps_the_steps_of_its_first_scan() {
    let file = encoded(&picture([30, 20], 3, coffee), 80, Subsampling::S420, true);
    let at = markers(&file, 0xda)[3];
    assert_eq!(pixels(&[&file[..at], &segment(0xdb, &[&[0], &[99; 64]]), &file[at..]].concat()), pixels(&file));
}

#[test]
fn other_kinds_are_refused_by_name() {
    let file = encoded(&picture([16, 16], 3, coffee), 80, Subsampling::S444, false);
    let frame = markers(&file, 0xc0)[0];
    let kinds = [
        (1, 0xc9, "arithmetic"),
        (1, 0xca, "arithmetic"),
        (1, 0xc3, "lossless"),
        (1, 0xc5, "hierarchical"),
        (4, 12, "12-bit"),
    ];
    for (offset, byte, name) in kinds {
        let mut other = file.clone();
        other[frame + offset] = byte;
        assert!(decoded(&other, 1).unwrap_err().starts_with(name));
    }
    let with =
        |samplings: &[[usize; 2]]| Recipe { samplings: samplings.to_vec(), ..Recipe::random(&mut Random(4)) }.file();
    assert!(decoded(&with(&[[3, 1], [2, 1], [1, 1]]), 1).unwrap_err().contains("sampling factors"));
    assert!(decoded(&with(&[[1, 1]; 2]), 1).unwrap_err().contains("two components"));
}
