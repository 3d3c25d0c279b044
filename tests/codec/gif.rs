//! GIF, in and out.

use crate::*;

const COLORS: [u8; 12] = [10, 20, 30, 40, 50, 60, 70, 80, 90, 1, 2, 3];

/// A frame without a palette of its own. `place` is its left, top, width and height.
fn frame(place: [u8; 4], flags: u8, indices: &[u8]) -> Vec<u8> {
    let codes = weezl::encode::Encoder::new(weezl::BitOrder::Lsb, 3).encode(indices).unwrap();
    let blocks: Vec<u8> = codes.chunks(3).flat_map(|block| [&[block.len() as u8], block].concat()).collect();
    [b",", place.map(|number| [number, 0]).as_flattened(), &[flags, 3], &blocks, &[0]].concat()
}

/// A screen of four colours, whose background is the third.
fn file([width, height]: [u8; 2], blocks: &[&[u8]]) -> Vec<u8> {
    [b"GIF89a", &[width, 0, height, 0, 0x81, 2, 0][..], &COLORS, &blocks.concat(), b";"].concat()
}

fn reds(file: &[u8]) -> Vec<u8> {
    visible(&decode(file).unwrap().image).iter().map(|pixel| pixel[0]).collect()
}

#[test]
fn a_frame_is_placed_on_its_screen() {
    let inset = frame([1, 0, 1, 2], 0, &[1, 3]);
    assert_eq!(reds(&file([3, 2], &[&inset])), [70, 40, 70, 70, 1, 70]);
    assert_eq!(reds(&file([0, 0], &[&inset])), [70, 40, 70, 1]);
    let clear = decode(&file([2, 2], &[b"!\xf9\x04\x01\0\0\x03\0", &inset])).unwrap().image;
    assert_eq!(visible(&clear), [[0; 4], [40, 50, 60, 255], [0; 4], [0; 4]]);
}

#[test]
fn interlaced_rows_are_put_in_order() {
    let interlaced = frame([0, 1, 1, 6], 0x40, &[0, 1, 2, 3, 0, 1]);
    assert_eq!(reds(&file([1, 7], &[&interlaced])), [70, 10, 1, 70, 10, 40, 40]);
}

#[test]
fn later_frames_and_damage_are_reported() {
    let whole = frame([0, 0, 2, 1], 0, &[0, 1]);
    let warnings = |blocks: &[&[u8]]| decode(&file([2, 1], blocks)).unwrap().findings.warnings(false).join("\n");
    assert_eq!(warnings(&[&whole]), "");
    assert!(warnings(&[&whole, &whole]).contains("later pages or frames"));
    assert!(warnings(&[&whole, &whole[..5]]).contains("cut short"));
    assert!(warnings(&[b"?", &whole]).contains("stray bytes"));
    assert!(warnings(&[&frame([0, 0, 2, 1], 0, &[0])]).contains("ends before"));
    assert!(warnings(&[&frame([0, 0, 2, 1], 0, &[0; 999])]).contains("more data"));
    assert!(warnings(&[&frame([0, 0, 2, 1], 0, &[0, 6])]).contains("index 6"));
    assert!(decode(&file([2, 1], &[])).unwrap_err().to_string().contains("no frame"));
}

#[test]
fn a_mask_keeps_its_palette_and_indices() {
    let scratch = common::Scratch::empty();
    scratch.write("masks/a.gif", file([2, 1], &[&frame([0, 0, 2, 1], 0, &[3, 1])]));
    scratch.ok("scale --factor 2 --filter nearest masks -o out");
    scratch.ok("scale --factor 2 --filter nearest masks -o out --format png");
    for name in ["out/a.gif", "out/a.png"] {
        assert!(find(&scratch.read(name), &COLORS).is_some(), "{name}");
        assert_eq!(reds(&scratch.read(name)), [1, 1, 40, 40, 1, 1, 40, 40], "{name}");
    }
}

#[test]
fn up_to_256_colours_are_exact() {
    for (channels, side) in [(1, 300), (2, 16), (3, 16), (4, 16)] {
        let layout = Layout::new(side, side, channels, Depth::U8);
        let is_alpha = |index: usize| layout.has_alpha() && index % channels == channels - 1;
        let samples = levels(&noise(layout)).into_iter().enumerate();
        let image =
            from_levels(layout, samples.map(|(at, x)| if is_alpha(at) { (x / 255.).round() * 255. } else { x }));
        let (file, warnings) = encoded_with(&image, Format::Gif, &Default::default());
        assert!(warnings.is_empty() && visible(&decode(&file).unwrap().image) == visible(&image), "{channels}");
    }
}

#[test]
fn more_colours_are_reduced_with_a_warning_on_any_number_of_threads() {
    let image = coffee();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| encoded_with(&image, Format::Gif, &Default::default()))
    };
    let (file, warnings) = on(1);
    assert!(matches!(&warnings[..], [warning] if warning.contains("256 colours")) && on(5).0 == file);
    let (before, after) = (levels(&image), levels(&decode(&file).unwrap().image));
    let rms = (before.iter().zip(&after).map(|(a, b)| (a - b).powi(2)).sum::<f32>() / before.len() as f32).sqrt();
    assert!(rms < 3.0, "{rms}");
}

#[test]
fn partial_alpha_is_rounded_with_a_warning() {
    let image = from_levels(Layout::new(2, 1, 2, Depth::U8), [9., 127., 9., 128.]);
    let (file, warnings) = encoded_with(&image, Format::Gif, &Default::default());
    assert_eq!(visible(&decode(&file).unwrap().image), [[0; 4], [9, 9, 9, 255]]);
    assert!(matches!(&warnings[..], [warning] if warning.contains("partial alpha")));
}
