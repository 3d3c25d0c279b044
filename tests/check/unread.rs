//! No check passes what it did not look at.

use crate::common::{Scratch, pgm};

fn pages(levels: &[u8]) -> Vec<u8> {
    levels.iter().flat_map(|&level| pgm(4, 4, move |_, _| level)).collect()
}

fn avif(payload: &str) -> Vec<u8> {
    [b"\0\0\0\x18ftypavif\0\0\0\0avifmif1", payload.as_bytes()].concat()
}

fn pfm(value: f32) -> Vec<u8> {
    [&b"Pf\n1 1\n-1\n"[..], &value.to_le_bytes()].concat()
}

/// A 1x1 TIFF in Lab colour.
fn lab_tiff(lightness: u8) -> Vec<u8> {
    let tags: [[u16; 2]; 7] = [[256, 1], [257, 1], [258, 8], [262, 8], [273, 8], [277, 3], [279, 3]];
    let entries = tags.into_iter().flat_map(|[tag, value]| [tag, 3, 1, 0, value, 0]).flat_map(u16::to_le_bytes);
    [*b"II*\0", [12, 0, 0, 0], [lightness, 0, 0, 0]]
        .concat()
        .into_iter()
        .chain([7, 0])
        .chain(entries)
        .chain([0; 4])
        .collect()
}

#[test]
fn every_page_is_compared() {
    let scratch = Scratch::empty();
    let files = [("a", &[1, 2, 3][..]), ("same", &[1, 2, 3]), ("b", &[1, 4, 8]), ("c", &[1])];
    files.iter().for_each(|(folder, levels)| scratch.write(format!("{folder}/x.pgm"), pages(levels)));
    assert!(!scratch.ok("compare a same").says("the worst of 3 pages").stderr.contains("warning"));
    for (sides, page, reason) in [
        ("a b", 2, "over --max-mismatch 0, 2 of 3 pages fail (2, 3)"),
        ("a/x.pgm b/x.pgm --tolerance 2", 3, "over --max-mismatch 0"),
        ("a c", 1, "page counts differ: 3 and 1"),
        ("c a", 1, "page counts differ: 1 and 3"),
    ] {
        let run = scratch.run(&format!("compare {sides} --json --junit r.xml --report r.html")).exits(1);
        let verify = &run.says(&format!("page {page}; RMS")).records()[0]["verify"];
        assert_eq!((&verify["page"], &verify["reason"]), (&page.into(), &reason.into()));
        assert!(verify["passed"] == false && String::from_utf8(scratch.read("r.xml")).unwrap().contains("<failure"));
    }
    scratch.ok("compare a b --tolerance 5").says("page 3; RMS 5");
    scratch.pipe("compare - a/x.pgm", &pages(&[1, 2, 3])).exits(0);
    scratch.pipe("compare - a/x.pgm", &pages(&[1, 2, 4])).exits(1);
    scratch.run("blur c/x.pgm -o out.pgm --against a/x.pgm").exits(1).says("lacks the stored file's later pages");

    scratch.ok("blur a/x.pgm --pages all -o out.tif --against same/x.pgm");
    scratch.ok("compare out.tif a/x.pgm");
    scratch.run("blur a/x.pgm --pages all -o out.tif --against b/x.pgm --diff d.pgm").exits(1).says("page 2; RMS 2");
    assert_eq!(scratch.read("d.pgm"), pages(&[255]));
    scratch.run("blur a/x.pgm --pages all -o out.tif --against c/x.pgm").exits(1).says("page 2; c/x.pgm is missing");
}

#[test]
fn each_page_of_long_files_meets_its_own_stored_page() {
    let scratch = Scratch::empty();
    let mut levels = Vec::from_iter(0..200);
    for name in ["in/a.pgm", "in/b.pgm", "stored/a.pgm"] {
        scratch.write(name, pages(&levels));
    }
    levels[150] = 0;
    scratch.write("stored/b.pgm", pages(&levels));
    let run = scratch.run("blur in --pages all -o out --against stored --jobs 8 --json").exits(1);
    let mut records = run.records();
    records.sort_by_key(|record| record["input"].to_string());
    let [equal, other] = [0, 1].map(|file| &records[file]["verify"]);
    assert!(equal["passed"] == true && other["page"] == 151 && other["rms"] == 150.0, "{equal} {other}");
}

#[test]
fn tiffs_that_we_do_not_read_are_compared_by_their_bytes() {
    let scratch = Scratch::empty();
    for (name, lightness) in [("a.tif", 1), ("same.tif", 1), ("b.tif", 2)] {
        scratch.write(name, lab_tiff(lightness));
    }
    scratch
        .ok("compare a.tif same.tif")
        .says("TIFFs with Lab colour are compared by the files' bytes, which are equal");
    scratch.run("compare a.tif b.tif").exits(1).says("which differ");
    scratch.pipe("compare - a.tif", &lab_tiff(1)).exits(0);
    scratch.write("cut.tif", &lab_tiff(1)[..30]);
    scratch.run("compare cut.tif cut.tif").exits(2);
}

#[test]
fn bits_of_a_bmp_that_are_not_read_are_named_and_never_replaced() {
    let scratch = Scratch::empty();
    let bmp = |[red, green, blue]: [u32; 3]| {
        let words = [70, 0, 66, 40, 1, 1, 32 << 16 | 1, 3, 4, 0, 0, 0, 0, red, green, blue, 0x0010_0401];
        [b"BM", words.map(u32::to_le_bytes).as_flattened()].concat()
    };
    let ten_bits = bmp([0x3ff << 20, 0x3ff << 10, 0x3ff]);
    scratch.write("ten.bmp", &ten_bits);
    scratch.write("eight.bmp", bmp([0xff << 16, 0xff << 8, 0xff]));
    scratch.ok("compare ten.bmp ten.bmp").says("not compared: the precision");
    scratch.run("flip --vertical --in-place --strip ten.bmp").exits(2).says("precision");
    assert_eq!(scratch.read("ten.bmp"), ten_bits);
    scratch.ok("flip --vertical --in-place eight.bmp");
}

#[test]
fn kinds_that_we_do_not_read_are_compared_by_their_bytes() {
    let scratch = Scratch::empty();
    for (name, payload) in [("a/x.avif", "one"), ("same/x.avif", "one"), ("b/x.avif", "two"), ("c/x.avif", "one more")]
    {
        scratch.write(name, avif(payload));
    }
    scratch.write("none/x.txt", "");
    scratch.ok("compare a same --report r.html").says("AVIF images are compared by the files' bytes, which are equal");
    for sides in ["a b", "a c", "a/x.avif b/x.avif"] {
        scratch.run(&format!("compare {sides}")).exits(1).says("which differ");
    }
    for sides in ["a none", "none a"] {
        scratch.run(&format!("compare {sides}")).exits(1).says("none/x.avif is missing");
    }
    scratch.pipe("compare - a/x.avif", &avif("one")).exits(0);
    scratch.ok("compare a same --diff diffs").says("--diff writes nothing");
    scratch.run("compare a b --junit b/x.avif").exits(2).says("would replace");
    scratch.write("in.pgm", pages(&[1]));
    scratch.run("blur in.pgm --against a/x.avif").exits(2).says("AVIF");
}

#[test]
fn a_limit_that_nothing_can_exceed_is_named_once() {
    let scratch = Scratch::empty();
    for (name, value) in [("a/1.pfm", 1.0), ("a/2.pfm", 0.5), ("b/1.pfm", 0.0), ("b/2.pfm", 0.0), ("height.pfm", 900.0)]
    {
        scratch.write(name, pfm(value));
    }
    scratch.write("x.pgm", pages(&[9]));
    for (command, warning) in [
        ("compare a b --tolerance 1", "--tolerance 1 covers the whole range"),
        ("compare a b --max-mismatch 100 --max-rms 1", "--max-rms 1 covers the whole range"),
        ("compare a b --max-mismatch 100", "lets every sample differ"),
        ("compare x.pgm x.pgm --tolerance 255", "0 to 255"),
        ("blur a -o out --against b --tolerance 1", "--tolerance 1 covers the whole range"),
        ("blur x.pgm --verify=exact --device cpu", "acts as --verify"),
    ] {
        assert_eq!(scratch.ok(&format!("{command} --quiet")).stderr.matches(warning).count(), 1, "{command}");
    }
    for arguments in ["height.pfm height.pfm --tolerance 1", "a a --tolerance 0.004", "x.pgm x.pgm --tolerance 254"] {
        assert_eq!(scratch.ok(&format!("compare {arguments} --quiet")).stderr, "");
    }
}

#[cfg(unix)]
#[test]
fn no_report_replaces_what_the_run_reads_by_any_name() {
    let scratch = Scratch::empty();
    let files = [("in.pgm", pages(&[1])), ("stored.pgm", pages(&[1])), ("list.png", b"in.pgm\n".to_vec())];
    for (name, content) in &files {
        scratch.write(name, content);
        std::os::unix::fs::symlink(name, scratch.path(format!("soft-{name}"))).unwrap();
        std::fs::hard_link(scratch.path(name), scratch.path(format!("hard-{name}"))).unwrap();
    }
    for flag in ["--junit", "--report", "--diff"] {
        for target in files.iter().flat_map(|(name, _)| ["", "soft-", "hard-"].map(|link| format!("{link}{name}"))) {
            let command = format!("blur --files-from list.png -o out.pgm --against stored.pgm {flag} {target}");
            scratch.run(&command).exits(2).says("would replace");
        }
        for (command, stdin) in [("compare - stored.pgm", "in.pgm"), ("blur --files-from - --verify", "list.png")] {
            let mut command = scratch.command(&format!("{command} {flag} {stdin}"));
            command.stdin(std::fs::File::open(scratch.path(stdin)).unwrap());
            crate::common::Run::of(&mut command).exits(2).says("would replace");
        }
    }
    assert!(files.iter().all(|(name, content)| scratch.read(name) == *content));
}
