//! XMP, IPTC, text chunks and comments: kept, less any picture and anything untrue.

use crate::common::Scratch;
use crate::*;

const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const EXTENDED: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";
const RIGHTS: &str = "<dc:rights>© Example</dc:rights>";
const CAPTION: &[u8] = b"\x1c\x02\x78\0\x07CAPTION";

/// A packet of one description. Its namespaces are declared above it, under prefixes of its own.
pub fn packet(attributes: &str, elements: &str) -> String {
    let namespaces = [
        ("r", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
        ("dc", "http://purl.org/dc/elements/1.1/"),
        ("basic", "http://ns.adobe.com/xap/1.0/"),
        ("tiff", "http://ns.adobe.com/tiff/1.0/"),
    ];
    let namespaces = namespaces.map(|(prefix, name)| format!(" xmlns:{prefix}='{name}'")).concat();
    let description = format!("<r:Description r:about='' {attributes}>{elements}</r:Description>");
    format!("<x:xmpmeta xmlns:x='adobe:ns:meta/'><r:RDF{namespaces}>{description}</r:RDF></x:xmpmeta>")
}

pub fn xmp_segment(packet: &str) -> Vec<u8> {
    segment(0xe1, &[XMP, packet.as_bytes()])
}

fn resource(id: u16, data: &[u8]) -> Vec<u8> {
    [b"8BIM", &id.to_be_bytes()[..], &[0; 2], &(data.len() as u32).to_be_bytes(), data, &[0][..data.len() % 2]].concat()
}

fn photoshop_segment(resources: &[Vec<u8>]) -> Vec<u8> {
    segment(0xed, &[b"Photoshop 3.0\0", &resources.concat()])
}

/// A JPEG with XMP, IPTC and a comment.
pub fn noted_jpeg() -> Vec<u8> {
    let iptc = photoshop_segment(&[resource(0x0404, CAPTION)]);
    jpeg_with(&[xmp_segment(&packet("", RIGHTS)), iptc, segment(0xfe, &[b"REMARK"])])
}

fn rewritten(file: &[u8], format: Format) -> Vec<u8> {
    encoded(&decode(file).unwrap().image, format)
}

fn holds(file: &[u8], text: impl AsRef<[u8]>) -> bool {
    find(file, text.as_ref()).is_some()
}

fn base64_jpeg() -> String {
    format!("/9j/{}", "4AAQ".repeat(30))
}

#[test]
fn notes_travel_to_each_format_that_has_a_place() {
    use Format::*;
    let kinds: [(Vec<u8>, &[Format]); 3] = [
        (packet("", RIGHTS).into(), &[Png, Jpeg, Tiff, WebP, Gif]),
        (CAPTION.into(), &[Png, Jpeg, Tiff]),
        (b"REMARK".into(), &[Png, Jpeg, Gif, Tga]),
    ];
    for format in Format::ALL {
        let back = rewritten(&rewritten(&noted_jpeg(), format), Jpeg);
        for (note, holders) in &kinds {
            assert_eq!(holds(&back, note), holders.contains(&format), "{format}: {}", note.escape_ascii());
        }
    }
}

#[test]
fn a_format_without_a_place_warns_unless_they_are_stripped() {
    let scratch = Scratch::empty();
    scratch.write("a.jpg", noted_jpeg());
    scratch.ok("sobel a.jpg -o a.bmp").says("its XMP").says("its IPTC").says("its comments");
    for arguments in ["-o a.png", "-o a.bmp --strip", "--in-place", "--in-place --strip"] {
        assert!(holds(&scratch.read("a.jpg"), CAPTION));
        assert!(!scratch.ok(&format!("sobel a.jpg {arguments}")).stderr.contains("warning"), "{arguments}");
    }
    assert!([RIGHTS, "CAPTION", "REMARK"].iter().all(|note| !holds(&scratch.read("a.jpg"), note)));
}

#[test]
fn pictures_and_pointers_are_cut_out_of_xmp() {
    let picture = base64_jpeg();
    let attributes = format!(
        "xmlns:g='http://ns.adobe.com/hdr-gain-map/1.0/' g:Version='1.0' xmlns:v='urn:vendor' v:Preview='{picture}' \
         xmlns:c='http://ns.google.com/photos/1.0/camera/' c:MotionPhoto='1' c:BurstID='KEPT'"
    );
    let elements = format!("<basic:Thumbnails><r:Alt>SMALL</r:Alt></basic:Thumbnails>{RIGHTS}<v:P>\n{picture}</v:P>");
    let result = rewritten(&jpeg_with(&[xmp_segment(&packet(&attributes, &elements))]), Format::Jpeg);
    let kept = "  xmlns:v='urn:vendor'  xmlns:c='http://ns.google.com/photos/1.0/camera/'  c:BurstID='KEPT'";
    assert!(holds(&result, packet(kept, RIGHTS)), "{}", result.escape_ascii());
}

#[test]
fn malformed_xmp_is_kept_unless_it_may_hold_a_picture() {
    assert!(holds(&rewritten(&jpeg_with(&[xmp_segment("<a>rights</b>")]), Format::Jpeg), "<a>rights</b>"));
    let decoded = decode(&jpeg_with(&[xmp_segment(&format!("<a>{}</b>", base64_jpeg()))])).unwrap();
    assert!(!holds(&encoded(&decoded.image, Format::Jpeg), "/9j/"));
    assert!(decoded.findings.objection_to_replacing(false).unwrap().contains("--strip"));
}

#[test]
fn xmp_follows_the_orientation_and_size() {
    let turned = segment(0xe1, &[b"Exif\0\0", &metadata::exif(6)]);
    let xmp = |orientation, width| {
        packet(&format!("tiff:Orientation='{orientation}'"), &format!("<tiff:ImageWidth>{width}</tiff:ImageWidth>"))
    };
    assert!(holds(&rewritten(&jpeg_with(&[turned, xmp_segment(&xmp(6, 48))]), Format::Png), xmp(1, 32)));
    // Nothing was turned here, so the tag still holds.
    assert!(holds(&rewritten(&jpeg_with(&[xmp_segment(&xmp(6, 48))]), Format::Png), xmp(6, 48)));
}

#[test]
fn extended_xmp_is_kept_less_its_depth_map() {
    let history = format!("<dc:source>{}END</dc:source>", "long ".repeat(30_000));
    let depth = "xmlns:d='http://ns.google.com/photos/1.0/depthmap/' d:Data='DEEP'";
    let (rest, digest) = (packet(depth, &history), "A".repeat(32));
    let parts = rest.as_bytes().chunks(60_000).zip(0_u32..).map(|(part, index)| {
        let numbers = [rest.len() as u32, index * 60_000].map(u32::to_be_bytes);
        segment(0xe1, &[EXTENDED, digest.as_bytes(), numbers.as_flattened(), part])
    });
    let pointer = format!("xmlns:n='http://ns.adobe.com/xmp/note/' n:HasExtendedXMP='{digest}'");
    let mut segments: Vec<_> = parts.chain([xmp_segment(&packet(&pointer, RIGHTS))]).collect();
    segments.reverse();
    let file = jpeg_with(&segments);
    assert_eq!(decode(&file).unwrap().findings.warnings(false), ["its depth map is dropped"]);

    // Split as it was, merged for PNG, and split anew.
    for jpeg in [rewritten(&file, Format::Jpeg), rewritten(&rewritten(&file, Format::Png), Format::Jpeg)] {
        let named = &jpeg[find(&jpeg, b"HasExtendedXMP=").unwrap() + 16..][..32];
        assert!(holds(&jpeg, [EXTENDED, named].concat()));
        let png = rewritten(&jpeg, Format::Png);
        assert!(holds(&png, &history) && holds(&png, RIGHTS) && !holds(&png, "DEEP") && !holds(&png, "HasExtended"));
    }
}

#[test]
fn iptc_loses_its_previews_and_paths_are_missed() {
    let records = resource(0x0404, &[CAPTION, b"\x1c\x02\xca\x80\x02\0\x07PREVIEW"].concat());
    let file = jpeg_with(&[photoshop_segment(&[resource(0x040c, b"THUMBNAIL"), records, resource(0x040b, b"URL")])]);
    assert!(decode(&file).unwrap().findings.warnings(false).is_empty());
    let kept = photoshop_segment(&[resource(0x0404, CAPTION), resource(0x040b, b"URL")]);
    assert!(holds(&rewritten(&file, Format::Jpeg), kept));

    let findings = decode(&jpeg_with(&[photoshop_segment(&[resource(2000, b"path")])])).unwrap().findings;
    assert!(findings.objection_to_replacing(false).is_some() && findings.objection_to_replacing(true).is_none());
}

#[test]
fn text_chunks_are_kept_as_they_are_unless_they_hold_a_picture() {
    let compressed = |keyword: &str, text: &str| {
        chunk(b"zTXt", &[keyword.as_bytes(), &[0, 0], &fdeflate::compress_to_vec(text.as_bytes())].concat())
    };
    let kept = [chunk(b"tEXt", b"Author\0Ann"), compressed("Prompt", "a cat"), chunk(b"iTXt", b"Title\0\0\0de\0\0Hut")];
    let digits: String = metadata::exif(1).iter().map(|byte| format!("{byte:02x}")).collect();
    let with_thumbnail = compressed("Raw profile type exif", &format!("\nexif\n{}\n{digits}\n", digits.len() / 2));
    let chunks = [kept.concat(), compressed("preview", &base64_jpeg()), with_thumbnail];
    let result = rewritten(&with_chunks(&small(Format::Png), &chunks), Format::Png);
    assert!(holds(&result, kept.concat()) && !holds(&result, "preview"));

    let info = ::png::Decoder::new(std::io::Cursor::new(result)).read_info().unwrap().info().clone();
    let exif = info.compressed_latin1_text[1].get_text().unwrap().replace('\n', "");
    assert!(exif.contains("41525449535421") && !exif.contains("5448554d42"), "ARTIST! but no THUMB: {exif}");
}

#[test]
fn netpbm_keeps_its_comments_in_place_only() {
    let (scratch, commented) = (Scratch::empty(), b"P5\n#a=1\n# b\n1 1\n255\nx");
    scratch.write("a.pgm", b"P5 #a=1\n1 1 # b\n255\nx");
    assert!(!scratch.ok("rotate --angle 0 a.pgm -o b.pgm").stderr.contains("warning"));
    scratch.ok("rotate --angle 0 a.pgm --in-place");
    assert_eq!((&scratch.read("a.pgm")[..], &scratch.read("b.pgm")[..]), (&commented[..], &b"P5\n1 1\n255\nx"[..]));
    scratch.write("late.pgm", b"P2 2 1 255 1 # between\n2");
    scratch.run("sobel late.pgm --in-place").exits(2).says("comments").says("--strip");
}

#[test]
fn a_tga_keeps_its_extension_less_the_thumbnail() {
    let pixels = small(Format::Tga);
    let thumbnail = [&[60, 60][..], &b"RGB".repeat(3600)].concat();
    let mut extension = [b"\xef\x01AUTHOR", &[0; 487][..]].concat();
    extension[486..490].copy_from_slice(&(pixels.len() as u32).to_le_bytes());
    let offset = ((pixels.len() + thumbnail.len()) as u32).to_le_bytes();
    let file = [&pixels[..], &thumbnail, &extension, &offset, &[0; 4], b"TRUEVISION-XFILE.\0"].concat();
    assert!(decode(&file).unwrap().findings.warnings(false).is_empty());
    let twice = rewritten(&rewritten(&file, Format::Tga), Format::Tga);
    assert!(holds(&twice, "AUTHOR") && !holds(&twice, "RGBRGB"));
}

#[test]
fn light_levels_and_significant_bits_are_kept_while_they_hold() {
    let scratch = Scratch::empty();
    let chunks = [chunk(b"mDCV", &[1; 24]), chunk(b"cLLI", &[2; 8]), chunk(b"sBIT", &[5, 6, 5])];
    scratch.write("a.png", with_chunks(&small(Format::Png), &chunks));
    for (job, expected) in [
        ("scale --factor 2 --filter nearest", [true, true, true]),
        ("rotate --angle 90 --expand", [true, true, true]),
        ("scale --factor 0.7", [true, true, false]),
        ("sobel", [false; 3]),
    ] {
        scratch.ok(&format!("{job} a.png -o b.png"));
        assert_eq!(chunks.each_ref().map(|chunk| holds(&scratch.read("b.png"), chunk)), expected, "{job}");
    }
}
