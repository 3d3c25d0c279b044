//! Several outputs of one input, and the patterns that name them.

use crate::common::{Run, Scratch, pgm};
use crate::tile;

fn fields(run: &Run, name: &str) -> Vec<String> {
    let mut values = Vec::from_iter(run.records().iter().map(|record| record[name].to_string().replace('"', "")));
    values.sort();
    values
}

#[test]
fn each_size_equals_a_run_with_that_size_alone() {
    let scratch = Scratch::new();
    scratch.ok("scale --width 200 coffee.png -o photo.jpg");
    for (flag, extra) in [("--width", "--fast-decode"), ("--height", ""), ("--short-side", ""), ("--long-side", "")] {
        let run = scratch.ok(&format!("scale {flag} 20,120 {extra} photo.jpg -o 'out/{{level}}.png' --json"));
        assert_eq!(fields(&run, "level"), ["0", "1"]);
        for (level, side) in [20, 120].into_iter().enumerate() {
            let alone = scratch.ok(&format!("scale {flag} {side} {extra} photo.jpg --format png -o -"));
            assert!(alone.stdout == scratch.read(format!("out/{level}.png")), "{flag} {side}");
        }
    }
    let chain = |widths, output| {
        let steps = format!("--step 'rotate --angle 9' --step 'scale --width {widths} --depth 16' --step sobel");
        scratch.ok(&format!("chain {steps} photo.jpg --format ppm -o {output}")).stdout
    };
    chain("30,50", "'chain-{width}.ppm'");
    assert!(chain("30", "-") == scratch.read("chain-30.ppm") && chain("50", "-") == scratch.read("chain-50.ppm"));
}

#[test]
fn mips_go_down_to_one_pixel_each_from_the_source() {
    let scratch = Scratch::empty();
    scratch.write("wide.pgm", pgm(21, 5, |x, y| (x * 12 + y * 3) as u8));
    let run = scratch.ok("scale --mips --filter lanczos3 wide.pgm -o 'mips/{level}-{width}x{height}.pgm'");
    assert!(!run.stderr.contains("no effect"), "{}", run.stderr);
    assert_eq!(scratch.files("mips"), ["0-21x5.pgm", "1-10x2.pgm", "2-5x1.pgm", "3-2x1.pgm", "4-1x1.pgm"]);
    assert!(scratch.read("mips/0-21x5.pgm") == scratch.read("wide.pgm"));
    assert!(scratch.read("mips/2-5x1.pgm") == scratch.ok("scale --size 5x1 --filter lanczos3 wide.pgm -o -").stdout);
    // The last three levels are one pixel high.
    scratch.run("scale --mips wide.pgm -o 'flat/{height}.pgm'").exits(2).says("add {level}");
    assert!(scratch.read("flat/1.pgm").starts_with(b"P5\n5 1\n"));
}

#[test]
fn patterns_name_files_and_folders() {
    let scratch = Scratch::empty();
    scratch.write("in/a.pgm", tile(1));
    scratch.write("in/sub/{page}", tile(2));
    for (flags, expected) in [
        ("-o '0/{dir}/{stem}-{width}x{height}.{ext}'", ["a-18x14.pgm", "sub/{page}-18x14"]),
        ("-o '1/{width}/' --format png", ["18/a.png", "18/sub/{page}.png"]),
        ("-o '2/{stem}@{level}' --format tif", ["a@0.tif", "{page}@0.tif"]),
        ("-o '3/{x}{{stem}}{page}.png' --format jpg", ["{x}{a}1.jpg", "{x}{{page}}1.jpg"]),
    ] {
        scratch.ok(&format!("scale --factor 2 -r in {flags}"));
        assert_eq!(scratch.files(&flags[4..5]), expected);
    }
    scratch.ok("sobel in/a.pgm -o '{dir}/here/{stem}.png'");
    assert_eq!(scratch.files("here"), ["a.png"]);
    scratch.pipe("scale --width 3,4 - -o 'piped/{width}.png'", &tile(3)).exits(0);
    assert_eq!(scratch.files("piped"), ["3.png", "4.png"]);
}

#[test]
fn clashes_that_can_be_known_are_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    scratch.copy("camera.pgm", "coffee.pgm");
    scratch.copy("camera.pgm", "camera-8.pgm");
    let before = scratch.files("");
    for (arguments, cause) in [
        ("scale --width 8,9 camera.pgm", "{width}"),
        ("scale --width 8,9 camera.pgm -o out", "{width}"),
        ("scale --mips camera.pgm -o -", "{level}"),
        ("scale --mips camera.pgm --in-place", "{level}"),
        ("scale --width 8,9,8 camera.pgm -o 'out/{level}.png'", "8 is listed twice"),
        ("scale --width 8,9 coffee.pgm coffee.png -o 'out/{stem}-{width}.png'", "would both be written"),
        ("scale --mips coffee.pgm coffee.png -o 'out/{stem}-{level}.png'", "would both be written"),
        ("scale --mips coffee.pgm coffee.png -o 'out/{stem}-{width}.png' --shard 0/2", "one shard cannot see"),
        ("scale --width 9,8 camera.pgm camera-8.pgm -o '{stem}-{width}.pgm'", "would overwrite the input"),
        ("sobel camera.pgm -o 'out/{dir}/../{stem}.png'", "could leave the output folder"),
        ("sobel camera.pgm -o 'out/{stem}.xyz'", "unknown extension"),
        ("sobel - -o 'out/{stem}.png'", "stdin has none"),
        ("chain --step 'scale --mips' --step 'scale --width 1,2' camera.pgm -o '{level}.png'", "only one step"),
    ] {
        scratch.run(arguments).exits(2).says(cause);
        assert_eq!(scratch.files(""), before, "{arguments}");
    }
}

#[test]
fn names_that_depend_on_the_image_overwrite_neither_each_other_nor_an_input() {
    let scratch = Scratch::empty();
    ["a.pgm", "b.pgm", "18.pgm"].into_iter().zip(1..).for_each(|(name, seed)| scratch.write(name, tile(seed)));
    let run = scratch.run("scale --factor 2 a.pgm b.pgm -o 'out/{width}.pgm' --json -j1").exits(2);
    assert_eq!(fields(&run.says("b.pgm: out/18.pgm is already the output of a.pgm"), "status"), ["error", "ok"]);
    assert!(scratch.read("out/18.pgm") == scratch.ok("scale --factor 2 a.pgm -o -").stdout);
    scratch.run("scale --factor 2 a.pgm 18.pgm -o '{width}.pgm'").exits(2).says("would overwrite an input");
    assert!(scratch.read("18.pgm") == tile(3));

    let run = scratch.ok("scale --width 4,50,60 --no-enlarge a.pgm -o 'small/{width}.pgm' --json");
    assert_eq!(fields(&run, "status"), ["ok", "ok", "skipped"]);
    assert_eq!(fields(&run, "output"), ["small/4.pgm", "small/9.pgm", "small/9.pgm"]);
}

#[test]
fn a_diff_or_an_output_that_is_named_late_replaces_no_input_and_no_stored_result() {
    let scratch = Scratch::empty();
    let kept = ["in/a.pgm", "in/a-18.pgm", "in/old/b.pgm", "out/old/b-18.pgm"];
    kept.into_iter().zip(1..).for_each(|(name, seed)| scratch.write(name, tile(seed)));
    let job = "scale --factor 2 -r in -o 'out/{dir}/{stem}-{width}.pgm' --device cpu";
    scratch.run(&format!("{job} --against out/old")).exits(2).says("out/old/b-18.pgm would replace a stored result");
    assert!(scratch.read(kept[3]) == tile(4));
    scratch
        .run(&format!("{job} --verify --diff in"))
        .exits(2)
        .says("--diff: writing in/a-18.pgm would overwrite an input");
    assert!(scratch.read(kept[1]) == tile(2));
    // Diffs in a folder of their own among the stored results may be written again.
    for _ in 0..2 {
        scratch.ok("scale --factor 2 in/a.pgm -o 'new/{stem}-{width}.pgm' --against out --diff out/diffs");
    }
}

#[test]
fn a_files_name_cannot_climb_out_of_the_output_folder() {
    let scratch = Scratch::empty();
    scratch.write("...pgm", tile(1));
    scratch.write("fine.pgm", tile(2));
    scratch.run("sobel ...pgm fine.pgm -o 'out/{stem}/edges.pgm'").exits(2).says("...pgm: its name would put ..");
    assert_eq!(scratch.files(""), ["...pgm", "fine.pgm", "out/fine/edges.pgm"]);
}

#[test]
fn resuming_sharding_and_checks_go_output_by_output() {
    let scratch = Scratch::empty();
    crate::fill(&scratch, "in", 6);
    // The first pattern's names are known at the start, and the second's only from the image.
    for (field, lost) in [("width", "0002-4.pgm"), ("height", "0002-3.pgm")] {
        let job = |folder, flags| {
            scratch.run(&format!("scale --width 4,18 in -o '{field}/{folder}/{{stem}}-{{{field}}}.pgm' --json {flags}"))
        };
        let counts = ["--shard 0/2", "--shard 1/2"].map(|shard| job("old", shard).exits(0).records().len());
        assert_eq!((counts[0] + counts[1], scratch.files(&format!("{field}/old")).len()), (12, 12));

        let lost = format!("{field}/old/{lost}");
        std::fs::remove_file(scratch.path(&lost)).unwrap();
        let resumed = job("old", "--skip-existing").exits(0).records();
        let made = Vec::from_iter(resumed.iter().filter(|record| record["status"] != "skipped"));
        assert_eq!((resumed.len(), made.len(), &made[0]["output"]), (12, 1, &lost.clone().into()));

        scratch.write(&lost, pgm(4, 3, |_, _| 0));
        let against = format!("--verify --device cpu --against {field}/old --diff {field}/diffs");
        let checked = job("new", &against).exits(1).records();
        let passed = checked.iter().filter(|record| record["verify"]["passed"] == true).count();
        assert_eq!((checked.len(), passed, scratch.files(&format!("{field}/diffs")).len()), (12, 11, 12));
    }
}

#[test]
fn a_bad_input_fails_each_output_and_is_named_once() {
    let scratch = Scratch::empty();
    scratch.write("cut.pgm", &tile(1)[..30]);
    let run = scratch.run("scale --width 3,4,5 cut.pgm -o '{width}.png' --json").exits(2);
    assert_eq!((fields(&run, "status"), run.stderr.matches("truncated").count()), (vec!["error".to_owned(); 3], 1));
}
