//! The files that we write.

use crate::*;

#[test]
fn every_level_writes_the_references_file_and_progressive_holds_the_same_pixels() {
    let random = &mut Random(5);
    for quality in 1..=100 {
        for subsampling in SUBSAMPLINGS {
            let (size, channels) = (random.size(), random.pick(&[1, 3, 3, 3]));
            let source = random.picture(size, channels);
            let [baseline, progressive] =
                [false, true].map(|progressive| encoded(&source, quality, subsampling, progressive));
            let expected = by_zune(&baseline, channels);
            for actual in [pixels(&baseline).bytes(), pixels(&progressive).bytes(), &by_zune(&progressive, channels)] {
                assert!(actual == expected, "{size:?} {quality} {subsampling:?}");
            }
        }
    }
}

#[test]
fn strips_join_into_the_references_file() {
    for (size, subsampling) in [[4100, 70], [700, 410], [9, 2100]].into_iter().zip(SUBSAMPLINGS) {
        let source = picture(size, 3, coffee);
        let [baseline, progressive] = [false, true].map(|progressive| encoded(&source, 95, subsampling, progressive));
        assert!(by_zune(&baseline, 3) == by_zune(&progressive, 3));
        assert!(progressive.len() < baseline.len() && markers(&baseline, 0xdd).is_empty());
    }
}

#[test]
fn quality_100_is_within_a_few_levels() {
    let source = picture([75, 43], 3, coffee);
    let result = pixels(&encoded(&source, 100, Subsampling::S444, false));
    assert!(source.bytes().iter().zip(result.bytes()).all(|(a, b)| a.abs_diff(*b) <= 4));
}

#[test]
fn more_flat_blocks_than_one_code_can_end() {
    let source = picture([2048, 1100], 1, |x, y, _| if (x, y) == (2047, 1099) { 255 } else { 77 });
    let file = |progressive| encode_on(Some(Level::best()), &source, &encoding! { progressive });
    let progressive = file(true).unwrap();
    assert!(pixels(&progressive).bytes() == by_zune(&file(false).unwrap(), 1));
}

#[test]
fn colour_is_subsampled_below_quality_90() {
    let source = picture([20, 20], 3, coffee);
    for (quality, subsampling) in [(89, Subsampling::S420), (90, Subsampling::S444)] {
        let default = encode_on(None, &source, &encoding! { quality }).unwrap();
        assert_eq!(default, encoded(&source, quality, subsampling, false));
    }
}
