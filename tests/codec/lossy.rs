//! Lossy WebP. `benches/webp.py` and `test_exchange.py` set it against libwebp.

use crate::*;

fn lossy(image: &Image, quality: u8) -> Vec<u8> {
    encoded_with(image, Format::WebP, &encoding! { lossy: true, quality }).0
}

fn rms(left: &[f32], right: &[f32]) -> f32 {
    (left.iter().zip(right).map(|(a, b)| (a - b) * (a - b)).sum::<f32>() / left.len() as f32).sqrt()
}

#[test]
fn quality_trades_size_for_error() {
    let image = coffee();
    // Each with the size and RMS that libwebp gives.
    for (quality, bytes, error) in [(10, 9200, 9.92), (75, 31288, 5.39), (100, 124_002, 2.88)] {
        let file = lossy(&image, quality);
        let ours = rms(&levels(&image), &levels(&decode(&file).unwrap().image));
        assert!(file.len() < bytes * 11 / 10 && ours < error * 1.05, "{quality}: {} {ours}", file.len());
    }
}

#[test]
fn any_size_comes_back_and_alpha_stays_exact() {
    for (width, height) in [(1, 1), (1, 40), (35, 1), (16, 16), (17, 33), (50, 31)] {
        // Grey noise uses every mode and the largest levels, and loses nothing to the halved colour.
        let image = noise(Layout::new(width, height, 2, Depth::U8));
        let decoded = decode(&lossy(&image, 100)).unwrap();
        assert!(decoded.findings.warnings(false).is_empty());
        let (before, after) = (levels(&image), levels(&decoded.image));
        assert_eq!(after.len(), 2 * before.len());
        for (before, after) in before.chunks(2).zip(after.chunks(4)) {
            assert!(
                after[3] == before[1] && (after[1] - before[0]).abs() <= 4.0,
                "{width}x{height}: {before:?} {after:?}"
            );
        }
    }
}

#[test]
fn hidden_colour_does_not_bleed() {
    let pixel = |index: usize| if index.is_multiple_of(2) { [200., 0., 0., 255.] } else { [0., 0., 255., 0.] };
    let image = from_levels(Layout::new(16, 16, 4, Depth::U8), (0..256).flat_map(pixel));
    let shown = levels(&decode(&lossy(&image, 100)).unwrap().image);
    assert!(shown.chunks(8).all(|pair| rms(&pair[..4], &pixel(0)) < 3.0), "{:?}", &shown[..8]);
}

#[test]
fn notes_are_kept() {
    let image = decode(&notes::noted_jpeg()).unwrap().image;
    let through = |file: Vec<u8>| encoded(&decode(&file).unwrap().image, Format::Jpeg);
    assert!(find(&through(lossy(&image, 50)), b"Example").is_some());
}
