//! Flags, help and the refusal of nonsense.

use crate::common::Scratch;

#[test]
fn nonsense_is_refused_by_name_before_any_file_is_touched() {
    let scratch = Scratch::new();
    let refusals = [
        ("rotate --angle nan", "--angle"),
        ("rotate --angle 1e999", "--angle"),
        ("rotate --filter area", "area"),
        ("rotate --edge extrapolate", "extrapolate"),
        ("rotate --like gegl", "--like"),
        ("rotate --background red", "#rrggbb"),
        ("rotate --device tpu", "gpu:N"),
        ("rotate --jobs 0", "--jobs"),
        ("rotate --memory lots", "512M"),
        ("rotate --quality 0", "--quality"),
        ("rotate --format xyz", "png"),
        ("rotate --shard 4/4", "0/4 to 3/4"),
        ("rotate --tolerance 1", "--verify"),
        ("scale", "--factor"),
        ("scale --factor 0", "--factor"),
        ("scale --factor -1", "--factor"),
        ("scale --size 640", "--width"),
        ("scale --size 0x4", "--size"),
        ("scale --width 10 --height 10", "--height"),
        ("scale --width 10 --fit cover", "--fit"),
        ("scale --short-side 0", "--short-side"),
        ("scale --long-side 9 --fit pad", "--fit"),
        ("rotate --center 1", "--center"),
        ("rotate --center 1e9,0", "--center"),
        ("rotate --center 1,1 --expand", "--expand"),
        ("rotate --center 1,1 --like cuda-samples", "--center"),
        ("rotate --like pillow", "scale only"),
        ("crop", "--region"),
        ("crop --size 0x4", "--size"),
        ("crop --region 0,0,4x0", "--region"),
        ("crop --region -2000000000,0,4x4", "--region"),
        ("crop --size 4x4 --like opencv", "--like"),
        ("flip", "--horizontal"),
        ("flip --vertical --channels cmyk", "rgba"),
        ("gaussian --sigma -1", "--sigma"),
        ("warp --matrix 1,0,0,0,1", "6 or 9"),
        ("warp --corners 0,0,1,1", "8 finite"),
        ("warp --map missing.npy", "missing.npy"),
        ("pixelize --block 0", "--block"),
        ("pixelize --ratio 1.5", "--ratio"),
        ("pixelize --region 0,0,0x4", "--region"),
        ("sobel --gain inf", "--gain"),
        ("moving-average --radius -1", "--radius"),
        ("moving-average --radius 2,-1", "--radius"),
        ("chain", "--step"),
        ("chain --step ''", "A step is"),
        ("chain --step 'sharpen'", "sharpen"),
        ("chain --step 'pixelize --block 0'", "--block"),
        ("chain --step 'sobel -o x.png'", "no flags about files"),
        ("chain --step sobel --step 'rotate --filter area'", "area"),
    ];
    for (arguments, name) in refusals {
        let run = scratch.run(&format!("{arguments} camera.pgm coffee.png -o out")).exits(2).says(name);
        assert!(!run.stderr.contains("camera.pgm:"), "{arguments}: {}", run.stderr);
        assert!(!scratch.path("out").exists(), "{arguments}");
    }
}

#[test]
fn equivalent_spellings_give_equal_bytes() {
    let scratch = Scratch::new();
    let pairs = [
        ("rotate", "rotate --angle -0.5rad --filter linear --edge border --background black --precision texture"),
        ("rotate --angle -30", "rotate --angle=330deg"),
        ("rotate --angle 10 --angle 20", "rotate --angle 20"),
        ("resize --width 128", "scale --factor 0.25 --filter cubic"),
        ("scale --height 64", "scale --size 99x64 --fit contain"),
        ("scale --factor 2 --no-enlarge", "rotate --angle 0"),
        ("pixelate --offset -3,4", "pixelize --block 16x16 --offset 13,-12 --ratio 1,1"),
        ("pixelize --region -16,-16,999x999", "pixelize"),
        ("blur", "moving-average --radius 1,1 --edge clamp --gain 1"),
        ("average --radius 0", "rotate --angle 0"),
        ("sobel --variant shared", "sobel --norm l1 --variant texture"),
    ];
    for (left, right) in pairs {
        let [left_bytes, right_bytes] =
            [left, right].map(|flags| scratch.ok(&format!("{flags} camera.pgm -o -")).stdout);
        assert!(left_bytes == right_bytes, "{left} differs from {right}");
    }
}

#[test]
fn every_flag_of_an_operation_has_an_effect() {
    let scratch = Scratch::new();
    let flags: [(&str, &[&str]); 5] = [
        ("rotate", &["--filter cubic", "--expand", "--precision exact", "--edge wrap", "--background white"]),
        ("scale --size 99x70", &["--fit cover", "--fit pad", "--no-antialias", "--linear-light", "--depth 16"]),
        ("pixelize", &["--block 7x3", "--offset 1,1", "--region 9,9,50x50", "--shape round", "--ratio 0.5"]),
        ("sobel", &["--norm l2", "--axis x", "--axis y", "--gain 0.5", "--threshold 150"]),
        ("moving-average", &["--radius 3,0", "--gain 2", "--threshold 150", "--like cuda-samples"]),
    ];
    for (operation, flags) in flags {
        let result = |flag: &str| scratch.ok(&format!("{operation} {flag} camera.pgm -o -")).stdout;
        let results: std::collections::HashSet<_> = flags.iter().copied().chain([""]).map(result).collect();
        assert_eq!(results.len(), flags.len() + 1, "{operation}");
    }
}

#[test]
fn a_chain_equals_its_steps() {
    let scratch = Scratch::new();
    scratch.ok("rotate --angle -30 --background '#f80' coffee.png -o 1.png");
    scratch.ok("scale --factor 0.5 1.png -o 2.png");
    scratch.ok("blur --radius 2 2.png -o 3.png");
    let steps = "--step 'rotate --angle -30 --background #f80' --step 'resize --factor 0.5' --step 'blur --radius 2'";
    scratch.ok(&format!("chain {steps} coffee.png"));
    scratch.ok("compare coffee_chain.png 3.png");
}

#[test]
fn several_regions_apply_in_turn() {
    let scratch = Scratch::new();
    let [first, second] = ["--region 10,10,100x100", "--region 61,-5,200x90"];
    scratch.ok(&format!("pixelize {first} camera.pgm -o 1.pgm"));
    scratch.ok(&format!("pixelize {second} 1.pgm -o 2.pgm"));
    let regions = format!("pixelize {first} --region 600,0,5x5 {second}");
    for command in [format!("chain --step '{regions}'"), regions] {
        let run = scratch.ok(&format!("{command} camera.pgm -o -")).says("nothing was pixelized at 600,0,5x5");
        assert!(run.stdout == scratch.read("2.pgm") && !run.stderr.contains("no effect"), "{command}");
    }
    scratch.run(&format!("pixelize {first} --region 0,0,0x4 camera.pgm")).exits(2).says("--region");
}

#[test]
fn json_holds_nothing_that_a_terminal_obeys() {
    let scratch = Scratch::new();
    let name = "é\u{7f}\u{9b}\u{202e}\u{200f}\u{2028}.pgm";
    scratch.copy("camera.pgm", name);
    for command in [format!("sobel '{name}' --json"), format!("compare '{name}' camera.pgm --json")] {
        let run = scratch.ok(&command);
        assert!(run.text().contains(r"é\u007f\u009b\u202e\u200f\u2028.pgm") && !run.text().contains('\u{9b}'));
        assert_eq!(run.records()[0]["input"], name);
    }
}

#[test]
fn every_command_has_an_example_and_a_place_in_the_manual() {
    let scratch = Scratch::empty();
    let [overview, manual, script] = ["--help", "man", "completions bash"].map(|command| scratch.ok(command));
    let listed = overview.text().split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"moving-average") && commands.contains(&"sample"));
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        let help = scratch.ok(&format!("{command} --help"));
        let examples = help.text().split_once("Example").unwrap_or_else(|| panic!("{command} has no example")).1;
        assert!(examples.contains(&format!("texresample {command}")), "{command}");
        assert!(manual.text().contains(&format!(".SH {}\n", command.to_uppercase())), "{command}");
        assert!(scratch.ok(&format!("man {command}")).text().contains(".TH"), "{command}");
        assert!(script.text().contains(command), "{command}");
    }
    scratch.run("man sharpen").exits(2).says("--help");
}

#[test]
fn the_examples_in_the_help_run() {
    let scratch = Scratch::new();
    scratch.copy("coffee.png", "photo.png");
    scratch.copy("coffee.png", "photos/cups/1.png");
    for command in ["rotate", "scale", "pixelize", "sobel", "moving-average", "chain", "sample"] {
        let help = scratch.ok(&format!("{command} --help"));
        for example in help.text().lines().filter_map(|line| line.strip_prefix("  texresample ")) {
            scratch.ok(example);
        }
    }
}

#[test]
fn each_commands_help_starts_with_its_line_in_the_overview() {
    let (scratch, mut count) = (Scratch::empty(), 0);
    let overview = scratch.ok("--help");
    for line in
        overview.text().split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.starts_with("  help"))
    {
        let (name, rest) = line.trim().split_once(' ').unwrap_or_default();
        if line.starts_with(&format!("  {name}")) && !name.is_empty() {
            let help = scratch.ok(&format!("{name} --help"));
            let [help, listed] = [help.text(), rest].map(|text| Vec::from_iter(text.split_whitespace().take(2)));
            assert_eq!(help, listed, "{name}");
            count += 1;
        }
    }
    assert!(count > 10);
}

#[test]
fn a_map_may_have_spaces_in_its_name_and_is_never_overwritten() {
    let scratch = Scratch::new();
    scratch.ok("scale camera.pgm --width 8 --channels grey-alpha --depth f32 -o 'my map.tif'");
    let map = scratch.read("my map.tif");
    scratch.ok(r#"chain --step 'warp --map "my map.tif"' camera.pgm -o warped.png"#);
    scratch.run("warp --map 'my map.tif' camera.pgm -o 'my map.tif'").exits(2).says("would overwrite the input");
    scratch.run("warp --map 'my map.tif' camera.pgm --verify --diff 'my map.tif'").exits(2).says("would replace");
    assert!(scratch.read("my map.tif") == map);
}

#[test]
fn short_help_fits_one_screen_and_says_what_each_flag_does() {
    let scratch = Scratch::empty();
    let overview = scratch.ok("-h");
    let listed = overview.text().lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands = Vec::from_iter(listed.chain([""]));
    assert!(commands.len() > 15);
    for command in commands {
        let help = scratch.ok(&format!("{command} -h"));
        let fits = help.text().lines().count() <= 24 && help.text().lines().all(|line| line.len() <= 80);
        assert!(fits && help.text().ends_with(" --help\n"), "{}", help.text());
    }
    let [short, long] = ["-h", "--help"].map(|flag| scratch.ok(&format!("scale photo.png {flag}")));
    let shown = ["--width <W,...>", "keeping the shape", "lanczos3", "-o, --output", "--verify"];
    assert!(shown.iter().all(|text| short.text().contains(text)), "{}", short.text());
    assert!(!short.text().contains("--shard") && long.text().contains("--shard"));
}
