//! Which directories are pages, and what is said of the others.

use crate::*;
use texresample::internal::format::{ImageInput, PageReader};

/// The first level of each page, and all warnings.
fn read_all(file: Vec<u8>) -> (Vec<f32>, String) {
    let pages = PageReader::open(ImageInput::Bytes(file), &Default::default(), None).unwrap();
    let pages: Vec<_> = pages.map(|page| page.unwrap().decode().unwrap()).collect();
    let warnings: Vec<_> = pages.iter().flat_map(|page| page.findings.warnings(false)).collect();
    (pages.iter().map(|page| levels(&page.image)[0]).collect(), warnings.join("\n"))
}

fn flat(side: u16, level: u8) -> Tiff {
    Tiff::plain(side, side, 1, 1, &vec![level; usize::from(side * side)])
}

#[test]
fn thumbnails_are_skipped_and_masks_are_named() {
    let with_second = |kind| flat(4, 1).then(flat(2, 9).shorts(254, &[kind]).then(flat(3, 2))).bytes();
    assert_eq!(read_all(with_second(1)), (vec![1., 2.], String::new()));
    assert_eq!(read_all(with_second(2)), (vec![1., 9., 2.], String::new()));
    assert_eq!(read_all(with_second(4)), (vec![1., 2.], "left behind: its transparency mask".into()));
}

#[test]
fn what_lies_beside_the_pages_is_found() {
    let file = flat(4, 1).then(flat(4, 2).text(65000, "a vendor's note")).bytes();
    let (_, warnings) = read_all([&file[..], b"PK\x03\x04 and more than a few bytes of it"].concat());
    assert!(warnings.contains("archive") && warnings.contains("tag 65000"), "{warnings}");
}

#[test]
fn a_chain_that_loops_or_breaks_ends_there() {
    let file = flat(4, 1).then(flat(4, 2)).bytes();
    let number =
        |at: usize, len: usize| file[at..at + len].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let link_of = |directory: usize| directory + 2 + 12 * number(directory, 2);
    let last_link = link_of(number(link_of(number(4, 4)), 4));
    for (next, warning) in [(number(4, 4), ""), (1 << 20, "its list of pages is cut short")] {
        let mut file = file.clone();
        file[last_link..][..4].copy_from_slice(&(next as u32).to_le_bytes());
        assert_eq!(read_all(file), (vec![1., 2.], warning.into()));
    }
}

#[test]
fn a_stack_with_fewer_pages_than_it_names_is_damaged() {
    let file = flat(4, 1).text(270, "ImageJ=1.54\nimages=3\n").then(flat(4, 2)).bytes();
    assert_eq!(read_all(file), (vec![1., 2.], "it holds 2 of its 3 images".into()));
}
