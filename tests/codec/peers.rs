//! Files that others wrote, and our files as others read them.

use crate::*;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::process::Command;

fn peers(command: &str, paths: &[PathBuf]) -> Vec<u8> {
    let output = Command::new("python3").args(["tests/codec/peers.py", command]).args(paths).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn images_in(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| Format::from_path(path).is_some()).collect()
}

fn test_data(folder: &str) -> Vec<PathBuf> {
    images_in(&Path::new(&std::env::var_os("TEXRESAMPLE_TEST_DATA").expect("TEXRESAMPLE_TEST_DATA")).join(folder))
}

/// Asserts that another decoder finds each image in its file.
fn assert_peers_see(paths: &[PathBuf], images: &[Image]) {
    assert_seen(&peers("read", paths), paths, images);
}

fn assert_seen(output: &[u8], paths: &[PathBuf], images: &[Image]) {
    let (mut rest, mut wrong) = (output, Vec::new());
    for (path, image) in paths.iter().zip(images) {
        let mut line = String::new();
        rest.read_line(&mut line).unwrap();
        let header: Vec<usize> = line.split_whitespace().map(|field| field.parse().unwrap()).collect();
        let layout = image.layout();
        assert_eq!(header[..3], [layout.width as usize, layout.height as usize, layout.channels], "{path:?}");
        let theirs = rest.split_off(..4 * layout.row_len() * layout.height as usize).unwrap().as_chunks().0;
        let stretch = f32::from(layout.maxval) / header[3] as f32;
        let errors = levels(image)
            .into_iter()
            .zip(theirs)
            .map(|(ours, &theirs)| (ours - f32::from_ne_bytes(theirs) * stretch).abs());
        let (sum, worst) =
            errors.fold((0.0, 0.0_f32), |(sum, worst), error| (sum + f64::from(error), worst.max(error)));
        let mean = sum / theirs.len() as f64;
        // JPEG leaves the rounding of its transform and the upsampling of its colour to the decoder.
        let is_jpeg = path.to_str().is_some_and(|name| name.ends_with(".jpg") || name.ends_with("jpeg.tif"));
        if !(mean == 0.0 || is_jpeg && mean < 0.5 && worst <= 8.0) {
            wrong.push(format!("{path:?}: mean {mean}, worst {worst}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn open_all(paths: &[PathBuf]) -> Vec<Image> {
    paths.iter().map(|path| Image::open(path).unwrap_or_else(|error| panic!("{path:?}: {error}"))).collect()
}

#[test]
#[ignore = "needs the test data and Python"]
fn pngsuite_survives_an_identity_pass() {
    let originals = test_data("pngsuite/valid");
    let images = open_all(&originals);
    assert_eq!(images.len(), 161);
    assert_peers_see(&originals, &images);

    let folder = tempfile::tempdir().unwrap();
    for (path, image) in originals.iter().zip(&images) {
        assert!(image.save(folder.path().join(path.file_name().unwrap())).unwrap().is_empty());
    }
    assert_peers_see(&images_in(folder.path()), &images);

    let corrupt = test_data("pngsuite/corrupt");
    assert_eq!(corrupt.iter().filter(|path| Image::open(path).is_err()).count(), 14);
}

#[test]
#[ignore = "needs the test data, Python and Netpbm"]
fn real_files_open_right() {
    for (folder, count) in [("netpbm", 40), ("tiff", 8), ("exif-orientation", 8)] {
        let paths = test_data(folder);
        assert!(paths.len() >= count, "{folder}: {}", paths.len());
        assert_peers_see(&paths, &open_all(&paths));
    }
}

#[test]
#[ignore = "needs Python"]
fn we_read_what_others_write() {
    let folder = tempfile::tempdir().unwrap();
    peers("write", &[folder.path().into()]);
    let paths = images_in(folder.path());
    assert_peers_see(&paths, &open_all(&paths));
    for path in paths {
        let file = std::fs::read(&path).unwrap();
        assert_eq!(
            decode(&file).unwrap().findings.has_later_images(),
            path.file_stem().unwrap() == "pages",
            "{path:?}"
        );
        if path.file_stem().unwrap() != "pages" {
            assert!(decode(&file[..file.len() * 9 / 10]).is_err(), "{path:?}");
        }
    }
}

#[test]
#[ignore = "needs Python and Netpbm"]
fn others_read_what_we_write() {
    use texresample::internal::format::Compression;
    let folder = tempfile::tempdir().unwrap();
    // Runs that reach from one row to the next, and are longer than any that TGA can hold.
    let runs = |layout: Layout| {
        let level = |index: usize| (index / layout.channels / 190 % 3) as f32 / 2.0 * f32::from(layout.maxval);
        from_levels(layout, (0..layout.row_len() * layout.height as usize).map(level))
    };
    for (index, image) in layouts(21, 10).map(noise).chain(layouts(150, 5).map(runs)).enumerate() {
        for (format, compression) in Format::ALL
            .map(|format| (format, Compression::Best))
            .into_iter()
            .chain([(Format::Tiff, Compression::Default)])
        {
            let (file, _) = encoded_with(&image, format, &encoding! { compression });
            std::fs::write(folder.path().join(format!("{index}-{compression:?}.{}", format.extension())), file)
                .unwrap();
        }
    }
    let mut paths = images_in(folder.path());
    assert_peers_see(&paths, &open_all(&paths));
    // Neither Pillow nor the libvips from pip reads PAM, colour PFM or all 16 bits of a PPM.
    let is_beyond_them = |file: &[u8]| match file[..2] {
        [b'P', b'6'] => find(&file[..20], b"65535").is_some(),
        _ => file.starts_with(b"P7") || file.starts_with(b"PF"),
    };
    paths.retain(|path| !is_beyond_them(&std::fs::read(path).unwrap()));
    assert_seen(&peers("read-common", &paths), &paths, &open_all(&paths));
}

#[test]
#[ignore = "needs Python"]
fn others_read_our_notes() {
    let (folder, image) = (tempfile::tempdir().unwrap(), decode(&notes::noted_jpeg()).unwrap().image);
    let paths = ["a.jpg", "a.png", "a.webp", "a.gif", "a.tga"].map(|name| folder.path().join(name));
    paths.iter().for_each(|path| drop(image.save(path).unwrap()));
    let seen = String::from_utf8(peers("notes", &paths)).unwrap();
    let expected = ["Example CAPTION REMARK", "Example CAPTION REMARK", "Example", "REMARK", "REMARK"];
    assert_eq!(seen.lines().collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "needs Python with OpenEXR, Pillow and tifffile"]
fn pages_arrays_and_bits_are_exchanged_with_other_libraries() {
    let mut python = Command::new("python3");
    python.args(["-B", "tests/codec/test_exchange.py"]).env("TEXRESAMPLE", common::BINARY);
    common::Run::of(&mut python).exits(0);
}
