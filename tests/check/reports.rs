//! `--report` and `--junit`.

use crate::canvas::{Canvas, noise};
use crate::common::{Run, Scratch, pgm};
use serde_json::{Value, json};
use std::process::Command;

const MARKUP_NAME: &str = if cfg!(unix) { "<img src=x onerror=alert(1)>&\"'\x1b[2J\n.pgm" } else { "a&b'.pgm" };

/// Folders `a` and `b`, with a file of each kind of result.
fn mixed_folders() -> Scratch {
    let scratch = Scratch::new();
    let photo = Canvas::open(&scratch.path("coffee.png"));
    for name in ["a/equal.png", "b/equal.png", "a/moved.png", "a/speck.png", "a/only.png", "a/broken.png"] {
        scratch.copy("coffee.png", name);
    }
    photo.redraw(|x, y, c| photo.at(x - 2, y, c)).save(scratch.path("b/moved.png"));
    photo.redraw(|x, y, c| photo.at(x, y, c) + f64::from((x, y, c) == (411, 287, 2))).save(scratch.path("b/speck.png"));
    scratch.write("b/broken.png", "not a picture");
    scratch.write(format!("a/{MARKUP_NAME}"), pgm(3, 2, |_, _| 0));
    scratch.write(format!("b/{MARKUP_NAME}"), pgm(3, 2, |_, _| 3));
    scratch
}

#[test]
fn the_worst_come_first_and_names_stay_text() {
    let scratch = mixed_folders();
    let run = scratch.run("compare a b --json --report out/r.html --junit out/r.xml").exits(2);
    assert!(!run.stderr.contains('\x1b') && run.stderr.lines().count() == 7, "{}", run.stderr);
    assert!(run.records().iter().any(|record| record["input"].as_str().unwrap().ends_with(MARKUP_NAME)));
    for report in ["out/r.html", "out/r.xml"] {
        let text = String::from_utf8(scratch.read(report)).unwrap();
        let places = ["broken.png", "only.png", "moved.png", "&amp;", "speck.png", "equal.png"]
            .map(|name| text.find(name).unwrap());
        assert!(places.is_sorted(), "{report}: {places:?}");
        assert!(!text.contains("<img src=x") && !text.contains('\x1b') && !text.contains("http"));
    }
}

#[test]
#[ignore = "needs python3"]
fn junit_is_well_formed_and_counts_each_result() {
    let scratch = mixed_folders();
    scratch.run("compare a b --junit r.xml").exits(2);
    let script = "import sys, xml.etree.ElementTree as tree\n\
        suite = tree.parse(sys.argv[1]).find('testsuite')\n\
        print(*map(suite.get, ['tests', 'failures', 'errors']), *(case[0].tag for case in suite), suite[2][0].get('type'))";
    let run = Run::of(Command::new("python3").args(["-c", script]).arg(scratch.path("r.xml"))).exits(0);
    assert_eq!(run.text().trim(), "6 4 1 error failure failure failure failure system-out shift");
}

/// Loads `r.html` in Chromium, and returns what `script` returns there.
fn in_browser(scratch: &Scratch, script: &str) -> Value {
    let probe = format!(
        "<script>onload = async () => {{ const found = await (async () => {{ {script} }})().catch(String);
         document.body.textContent = '@@' + JSON.stringify(found) + '@@'; }}</script>"
    );
    scratch.write("probe.html", [scratch.read("r.html"), probe.into_bytes()].concat());
    let mut command = Command::new("chromium");
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    command.args(["--disable-component-update", "--disable-sync", "--virtual-time-budget=20000", "--dump-dom"]);
    command.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&scratch.path("r.html").metadata().unwrap()) == 0 {
        // Chromium's sandbox does not start as root.
        command.arg("--no-sandbox");
    }
    let run = Run::of(command.arg(scratch.path("probe.html"))).exits(0);
    serde_json::from_str(run.text().split("@@").nth(1).unwrap()).expect("the probe did not finish")
}

#[test]
#[ignore = "needs chromium"]
fn the_page_works_in_a_browser() {
    let scratch = mixed_folders();
    scratch.run("compare a b --report r.html").exits(2);
    let script = "
        const files = [...document.querySelectorAll('details')];
        const speck = files.find(file => file.textContent.includes('speck.png'));
        const load = ({ src }) => new Promise((done, fail) => {
            const image = Object.assign(new Image(), { onload: () => done(image), onerror: fail, src });
        });
        const images = await Promise.all([...speck.querySelectorAll('img')].map(load));
        const heat = new OffscreenCanvas(600, 400).getContext('2d');
        heat.drawImage(images[2], 0, 0);
        const type = (input, value) => {
            input.value = value;
            input.dispatchEvent(new Event('input', { bubbles: true }));
        };
        type(speck.querySelector('input'), 20);
        const clip = getComputedStyle(speck.querySelector('.over')).clipPath;
        type(document.querySelector('#find'), 'SHIFT');
        return {
            widths: images.map(image => image.naturalWidth),
            heat: [411, 410].map(x => heat.getImageData(x, 287, 1, 1).data[0]),
            clip,
            zoom: speck.querySelector('.zoom figcaption').textContent.split(':')[0],
            shown: files.filter(file => file.checkVisibility()).map(file => file.querySelector('.name').textContent),
            strays: document.querySelectorAll('img:not([src^=data])').length,
        };";
    let expected = json!({
        "widths": [600, 600, 600, 15, 15], "heat": [255, 0], "clip": "inset(0px 0px 0px 20%)",
        "zoom": "A at x 411, y 287", "shown": ["moved.png"], "strays": 0,
    });
    assert_eq!(in_browser(&scratch, script), expected);
}

#[test]
#[ignore = "needs chromium"]
fn a_thousand_failures_make_a_page_of_bounded_size() {
    let scratch = Scratch::empty();
    let photo = &Canvas::photographs()[3];
    photo.save(scratch.path("a.ppm"));
    photo.redraw(|x, y, c| photo.at(x, y, c) + 9.0 * noise(1, x, y, c)).save(scratch.path("b.ppm"));
    for (side, index) in ["a", "b"].into_iter().flat_map(|side| (0..1000).map(move |index| (side, index))) {
        scratch.copy(format!("{side}.ppm"), format!("{side}/{index}.ppm"));
    }
    scratch.run("compare a b --report r.html").exits(1).says("1000 failed");
    assert!(scratch.read("r.html").len() < 26 << 20);
    let script = "
        const files = [...document.querySelectorAll('details')];
        return [files.length, files.filter(file => file.open).length, files[500].querySelectorAll('img').length];";
    assert_eq!(in_browser(&scratch, script), json!([1000, 3, 5]));
}
