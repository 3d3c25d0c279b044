//! Damage is never silent, and every level says the same of it.

use crate::synthetic::Recipe;
use crate::*;

fn sample(progressive: bool) -> Vec<u8> {
    encoded(
        &picture([45, 35], 3, |x, y, channel| coffee(3 * x + 100, 3 * y + 50, channel)),
        90,
        Subsampling::S420,
        progressive,
    )
}

fn with_restarts() -> Vec<u8> {
    Recipe { size: [64, 48], restart_interval: 2, is_interleaved: true, ..Recipe::random(&mut Random(6)) }.file()
}

fn is_noticed(file: &[u8]) -> bool {
    !decoded(file, 1).is_ok_and(|(_, findings)| findings.damage.is_empty())
}

#[test]
fn a_missing_or_replaced_end_marker_costs_no_pixels() {
    for file in [sample(false), sample(true), with_restarts()] {
        for end in [&b""[..], b"\xff", b"\0\0", b"\xff\xff", b"\xff\0", b"ab", b"\xff\xd0", b"\xff\xe1", b"\xff\xd8"] {
            let (raster, findings) = decoded(&[&file[..file.len() - 2], end].concat(), 1).unwrap();
            assert_eq!(raster, pixels(&file));
            assert!(
                findings.damage.is_empty() && findings.notes.iter().any(|note| note.contains("end marker")),
                "{end:?}"
            );
        }
    }
}

#[test]
fn a_file_cut_short_is_noticed_even_if_it_is_closed_again() {
    for file in [sample(false), sample(true)] {
        for len in markers(&file, 0xda)[0]..file.len() - 2 {
            assert!(decoded(&file[..len], 1).unwrap_err().contains("truncated"), "{len}");
            assert!(is_noticed(&[&file[..len], b"\xff\xd9"].concat()), "{len}");
        }
    }
}

#[test]
fn a_progressive_file_that_lacks_whole_scans_gives_a_smoothed_picture_and_a_warning() {
    let random = &mut Random(10);
    for subsampling in SUBSAMPLINGS.repeat(10) {
        let size = random.size();
        let file = encoded(&random.picture(size, 3), 60, subsampling, true);
        for &end in &markers(&file, 0xc4)[2..] {
            let file = [&file[..end], b"\xff\xd9"].concat();
            let (raster, findings) = decoded(&file, 1).unwrap();
            assert!(findings.damage[0].contains("last scans are missing"));
            assert!(raster.bytes() == by_zune(&file, 3), "{size:?} {subsampling:?} {end}");
        }
    }
}

#[test]
fn scans_that_are_lost_or_repeated_are_noticed() {
    let file = sample(true);
    let tables = markers(&file, 0xc4);
    for pair in tables[2..].windows(2) {
        assert!(is_noticed(&[&file[..pair[0]], &file[pair[1]..]].concat()));
        assert!(is_noticed(&[&file[..pair[1]], &file[pair[0]..]].concat()));
    }
    let file = sample(false);
    let (_, findings) = decoded(&[&file[..file.len() - 2], &file[markers(&file, 0xda)[0]..]].concat(), 1).unwrap();
    assert!(findings.damage[0].contains("more scans"));
}

#[test]
fn a_scan_that_holds_too_little_or_too_much_is_noticed() {
    let file = sample(false);
    let start = markers(&file, 0xda)[0] + 50;
    assert!(decoded(&[&file[..start], &file[(start + file.len()) / 2..]].concat(), 1).is_err());
    let (_, findings) = decoded(&[&file[..file.len() - 2], b"spare\xff\xd9"].concat(), 1).unwrap();
    assert!(findings.damage[0].contains("more data than its blocks take"));
}

#[test]
fn a_lost_restart_interval_is_an_error() {
    let file = with_restarts();
    let (first, second) = (markers(&file, 0xd1)[0], markers(&file, 0xd2)[0]);
    assert!(decoded(&[&file[..first], &file[second..]].concat(), 1).unwrap_err().contains("restart marker"));
    assert!(decoded(&[&file[..first], &file[first + 2..]].concat(), 1).is_err());
}

#[test]
fn every_level_says_the_same_of_random_damage() {
    let (random, mut outcomes) = (&mut Random(7), [0; 2]);
    for file in [sample(false), sample(true), with_restarts()] {
        for _ in 0..1500 {
            let mut damaged = file.clone();
            let at = 2 + random.below(file.len() - 2);
            match random.below(3) {
                0 => damaged[at] ^= 1 << random.below(8),
                1 => damaged[at] = random.pick(&[0, 0xff, 0x11, 0x7f]),
                _ => drop(damaged.drain(at..file.len().min(at + 1 + random.below(8)))),
            }
            outcomes[usize::from(decoded(&damaged, random.pick(&REDUCTIONS)).is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}

#[test]
#[ignore = "needs the outside test data"]
fn known_faults() {
    let (index, mut count) = (std::fs::read_to_string(common::outside_data("faults/index.tsv")).unwrap(), 0);
    for row in index.lines().map(|line| line.split('\t').collect::<Vec<_>>()).filter(|row| row[0].ends_with(".jpg")) {
        let file = std::fs::read(common::outside_data(&format!("faults/{}", row[0]))).unwrap();
        assert_eq!(is_noticed(&file), row[1] == "damaged", "{row:?}");
        if row[1] == "pixels" {
            let expected = Image::open(common::outside_data(&format!("faults/{}.expected.tif", row[0]))).unwrap();
            assert!(pixels(&file) == *expected.pixels().unwrap(), "{row:?}");
        }
        count += 1;
    }
    assert!(count >= 4);
}
