//! What a file holds beside its picture and notes, and whether it may be replaced without that.

use crate::common::Scratch;
use crate::notes::{packet, xmp_segment};
use crate::*;

const VIDEO: &[u8] = b"\0\0\0\x18ftypmp42\0\0\0\0isommp42";

fn unknown(len: usize) -> Vec<u8> {
    std::iter::repeat_with(random(4)).map(|number| b'a' + (number % 26) as u8).take(len).collect()
}

#[track_caller]
fn assert_content(file: &[u8], what: &str) {
    let objection = decode(file).unwrap().findings.objection_to_replacing(true);
    assert!(objection.as_ref().is_some_and(|objection| objection.contains(what)), "{objection:?}");
}

#[track_caller]
fn assert_dropped(file: &[u8], notes: &[&str]) {
    let findings = decode(file).unwrap().findings;
    assert_eq!(findings.objection_to_replacing(false), None);
    assert_eq!(findings.warnings(false), notes);
}

#[test]
fn what_follows_any_picture_is_content_if_it_is_large_or_known() {
    for format in Format::ALL.into_iter().filter(|&format| format != Format::Tiff) {
        let followed_by = |trailer: &[u8]| [&small(format)[..], trailer].concat();
        assert_content(&followed_by(VIDEO), "video");
        assert_content(&followed_by(&[b"vendor's header", VIDEO].concat()), "video");
        assert_content(&followed_by(b"PK\x03\x04"), "archive");
        assert_content(&followed_by(&unknown(9000)), "large part");
        assert_content(&followed_by(&[vec![0; 200_000], unknown(40_000)].concat()), "large part");
        assert_dropped(&followed_by(&unknown(300)), &[]);
        assert_dropped(&followed_by(&[0; 200_000]), &[]);
    }
}

#[test]
fn unknown_parts_inside_a_container_add_up() {
    let part = unknown(1000);
    for count in [1, 9] {
        let mut webp =
            [small(Format::WebP), [b"ABCD", &1000_u32.to_le_bytes()[..], &part].concat().repeat(count)].concat();
        let riff_len = (webp.len() as u32 - 8).to_le_bytes();
        webp[4..8].copy_from_slice(&riff_len);
        let mut gif = small(Format::Gif);
        let sub_blocks = [&[250], &part[..250]].concat().repeat(4 * count);
        gif.splice(gif.len() - 1.., [b"!\xff\x0bUNKNOWN 1.0", &sub_blocks[..], b"\0;"].concat());
        let mut bmp = small(Format::Bmp);
        bmp[10..14].copy_from_slice(&(54 + 1000 * count as u32).to_le_bytes());
        bmp.splice(54..54, part.repeat(count));
        let png = with_chunks(&small(Format::Png), &vec![chunk(b"prVt", &part); count]);
        for file in [jpeg_with(&vec![segment(0xe7, &[&part]); count]), png, webp, gif, bmp] {
            if count == 1 { assert_dropped(&file, &[]) } else { assert_content(&file, "large part") }
        }
    }
    assert_content(&jpeg_with(&[segment(0xe1, &[b"FLIR\0"])]), "thermal");
}

/// A multi-picture index of two images, the second of this kind.
fn index(kind: u8) -> Vec<u8> {
    let directory = b"MPF\0MM\0*\0\0\0\x08\0\x01\xb0\x02\0\x07\0\0\0\x20\0\0\0\x1a\0\0\0\0";
    segment(0xe2, &[directory, &[0, 3], &[0; 14], &[0, kind], &[0; 14]])
}

fn camera() -> Vec<u8> {
    segment(0xe1, &[b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x0f\0\x02\0\0\0\x04Cam\0\0\0\0\0"])
}

fn samsung_trailer(name: &str, data: &[u8]) -> Vec<u8> {
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect::<Vec<_>>();
    let block = [&words(&[0, name.len()]), name.as_bytes(), data].concat();
    [&block[..], b"SEFH", &words(&[107, 1, 0, block.len(), block.len(), 24]), b"SEFT"].concat()
}

#[test]
fn a_phone_photograph_may_be_replaced() {
    let (gain, depth) = (["its HDR gain map is dropped"], ["its depth map is dropped"]);
    let marked = |namespace: &str| xmp_segment(&packet(&format!("xmlns:m='{namespace}' m:Version='1'"), ""));
    let (adobe, apple) = ("http://ns.adobe.com/hdr-gain-map/1.0/", "http://ns.apple.com/HDRGainMap/1.0/");
    let plain = small(Format::Jpeg);

    let ultra_hdr = [jpeg_with(&[marked(adobe), index(0)]), jpeg_with(&[marked(adobe)])].concat();
    assert_dropped(&ultra_hdr, &gain);
    assert_dropped(&[jpeg_with(&[index(0)]), vec![0; 999], jpeg_with(&[marked(apple)])].concat(), &gain);
    let matte = jpeg_with(&[marked("http://ns.apple.com/pixeldatainfo/1.0/")]);
    assert_dropped(&[jpeg_with(&[index(0)]), matte].concat(), &depth);
    let portrait = jpeg_with(&[marked("http://ns.google.com/photos/dd/1.0/device/")]);
    assert_dropped(&[portrait, plain.clone(), small(Format::Png)].concat(), &depth);
    assert_dropped(&[jpeg_with(&[index(1)]), plain.clone()].concat(), &[]);
    let preview = encoded(&noise(Layout::new(8, 8, 3, Depth::U8)), Format::Jpeg);
    assert_dropped(&[jpeg_with(&[camera()]), unknown(32), preview].concat(), &[]);
    assert_dropped(&[&ultra_hdr[..], &samsung_trailer("Image_UTC_Data", b"1700000000000")].concat(), &gain);
    assert_dropped(&[plain, samsung_trailer("DualShot_DepthMap_1", &unknown(90_000))].concat(), &depth);

    let large = encoded(&noise(Layout::new(500, 500, 3, Depth::U8)), Format::Jpeg);
    let maker_notes = segment(0xe5, &[&unknown(50_000)]);
    assert_dropped(&[&large[..2], &camera(), &maker_notes, &large[2..]].concat(), &[]);
    assert_content(&[&large[..2], &maker_notes, &large[2..]].concat(), "large part");

    assert_content(&[&ultra_hdr, VIDEO].concat(), "video");
    assert_content(&[&ultra_hdr[..], &samsung_trailer("MotionPhoto_Data", b"mpv2")].concat(), "video");
    assert_content(&ultra_hdr.repeat(2), "later pages");
}

#[test]
fn a_second_picture_is_content() {
    for segments in [vec![], vec![index(0)], vec![index(2)], vec![camera()]] {
        assert_content(&[jpeg_with(&segments), small(Format::Jpeg)].concat(), "later pages");
    }
}

#[test]
fn a_motion_photo_is_left_alone_or_written_elsewhere_with_a_warning() {
    let (scratch, file) = (Scratch::empty(), [&small(Format::Jpeg), VIDEO].concat());
    scratch.write("a.jpg", &file);
    scratch.run("sobel a.jpg --in-place --strip").exits(2).says("video");
    assert_eq!(scratch.read("a.jpg"), file);
    assert_eq!(scratch.ok("sobel a.jpg -o b.jpg").stderr.matches("video").count(), 1);
}

#[test]
fn images_that_we_do_not_read_are_named() {
    let scratch = Scratch::empty();
    let dicom = [&[0; 128][..], b"DICM"].concat();
    let kinds: [(&str, &[u8], &str); 8] = [
        ("a", b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif", "AVIF"),
        ("b.heic", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        ("c.jxl", b"\xff\x0a\0\0", "JPEG XL"),
        ("d.jp2", b"\0\0\0\x0cjP  \r\n\x87\n", "JPEG 2000"),
        ("e.cr3", b"\0\0\0\x10ftypcrx \0\0\0\x01", "camera raw"),
        ("f.raf", b"FUJIFILMCCD-RAW 0201", "camera raw"),
        ("g.hdr", b"#?RADIANCE\n", "Radiance HDR"),
        ("h.dcm", &dicom, "DICOM"),
    ];
    for (name, file, kind) in kinds {
        scratch.write(format!("in/{name}"), file);
        scratch.run(&format!("sobel in/{name} -o out.png")).exits(2).says(kind);
    }
    scratch.write("in/clip.mp4", VIDEO);
    scratch.write("in/._b.heic", "a resource fork");
    scratch.write("in/z.png", small(Format::Png));
    let run = scratch.ok("sobel in -o out").says("2 non-image files");
    kinds.into_iter().fold(run, |run, (.., kind)| run.says(kind));
}
