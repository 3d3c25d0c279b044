//! The viewer, in a real terminal.

#![cfg(all(unix, feature = "viewer"))]

#[path = "../common/mod.rs"]
mod common;

mod tmux;

use common::{Scratch, pgm};
use texresample::Image;
use tmux::Tmux;

#[test]
fn without_a_terminal_it_says_so() {
    assert!(Scratch::new().run("view camera.pgm").exits(2).says("view needs a terminal").stdout.is_empty());
}

#[test]
#[ignore = "needs tmux"]
fn the_keys_of_the_sobel_sample_work() {
    let tmux = Tmux::start(Scratch::new(), 100, 30);
    tmux.view("camera.pgm --device reference");
    let screen = tmux.wait_for(" image | ");
    assert!(screen.contains(" fps | ") && screen.contains("reference") && screen.contains('▀'), "{screen}");
    for (keys, shown) in [
        ("t", "sobel (texture), edge clamp, gain 1.0, threshold off"),
        ("s", "sobel (shared memory)"),
        ("b", "3x3 mean"),
        ("= = -", "gain 1.1"),
        ("i", " image | "),
        ("?", "threshold 150 on or off"),
        ("Escape", "▀"),
        ("z z Left", "zoom 4x"),
        ("r d", "difference from reference: RMS 0, 0.00% mismatched"),
        ("d", "difference from exact: RMS 0."),
        ("d t - p", "gain 1.0, threshold 150"),
    ] {
        tmux.press(keys);
        tmux.wait_for(shown);
    }
    tmux.press("Escape");
    assert_eq!(tmux.ended(0), "texresample sobel --threshold 150 camera.pgm");
}

#[test]
#[ignore = "needs tmux"]
fn no_warning_is_printed_over_the_screen() {
    let tmux = Tmux::start(Scratch::new(), 100, 30);
    tmux.view("camera.pgm --device cpu 2> stderr");
    tmux.wait_for(" image | ");
    tmux.press("t d d");
    tmux.wait_for("difference from exact");
    tmux.press("q");
    tmux.ended(0);
    assert_eq!(String::from_utf8(tmux.scratch.read("stderr")).unwrap(), "");
}

/// The image has one pixel for each half block, so the screen must show the command's output exactly.
#[test]
#[ignore = "needs tmux"]
fn the_printed_command_gives_what_was_on_screen() {
    let (scratch, name) = (Scratch::empty(), "it's a $photo.pgm");
    let noise = |x: usize, y: usize| ((x * x * 31 + y * y * 17 + x * y * 7) % 251) as u8;
    scratch.write(name, pgm(120, 48, noise));
    scratch.write("small.pgm", pgm(60, 24, noise));
    let tmux = Tmux::start(scratch, 120, 26);
    for (file, keys, status) in [
        (name, "i", " image | "),
        (name, "t - - - - - - - p", "gain 0.3, threshold 150"),
        (name, "s b ] e =", "(5x5 mean), edge wrap, gain 1.1"),
        (name, "r [ } f f f f e", "rotate 16°, spline, edge extrapolate"),
        (name, "x [ [", "pixelize 8"),
        ("small.pgm", "c ] ] ] ] f", "scale 2, mitchell"),
        (name, "r d d", "difference from exact"),
    ] {
        tmux.view(&format!("{} --device cpu", shlex::try_quote(file).unwrap()));
        tmux.wait_for(" image | ");
        tmux.press(keys);
        tmux.wait_for(status);
        let on_screen = tmux.greys(24);
        tmux.press("q");
        let command = tmux.ended(0);
        tmux.scratch.run(command.strip_prefix("texresample ").unwrap());
        let files = tmux.scratch.files("");
        let [output] = &files.iter().filter(|file| file.contains('_')).collect::<Vec<_>>()[..] else {
            panic!("{command} left {files:?}");
        };
        let image = Image::open(tmux.scratch.path(output)).unwrap();
        assert!(image.pixels().unwrap().bytes() == on_screen, "{command}");
        std::fs::remove_file(tmux.scratch.path(output)).unwrap();
    }
}

#[test]
#[ignore = "needs tmux"]
fn every_exit_restores_the_terminal() {
    let tmux = Tmux::start(Scratch::new(), 80, 24);
    for (signal, code) in [("TERM", 143), ("HUP", 129), ("INT", 130)] {
        tmux.view("coffee.png --device cpu");
        tmux.wait_for(" fps | ");
        tmux.signal(signal);
        assert!(!tmux.ended(code).contains("texresample rotate"));
    }
    tmux.view("coffee.png --device cpu");
    tmux.wait_for(" fps | ");
    tmux.press("C-c");
    assert_eq!(tmux.ended(0), "texresample rotate --angle 0 coffee.png");
    tmux.view("gone.png");
    assert!(tmux.ended(2).starts_with("error: gone.png"));
    tmux.view("coffee.png --device gpu:99");
    assert!(tmux.ended(3).starts_with("error: "));
}

#[test]
#[ignore = "needs tmux"]
fn any_window_size_will_do() {
    let tmux = Tmux::start(Scratch::new(), 80, 24);
    tmux.view("coffee.png --device cpu");
    tmux.wait_for(" fps | ");
    for (columns, rows) in [(1, 1), (3, 2), (200, 3), (2, 90), (100, 40)] {
        tmux.resize(columns, rows);
        tmux.press("z Right ? ? Z");
    }
    tmux.press("x");
    assert!(tmux.wait_for("pixelize 16").lines().nth(38).unwrap().contains("pixelize 16"));
    tmux.press("q");
    tmux.ended(0);
}

#[test]
#[ignore = "needs tmux"]
fn each_graphics_protocol_is_spoken() {
    let tmux = Tmux::start(Scratch::new(), 60, 12);
    for (method, opening) in
        [("kitty", "\x1b_Gq=2,i="), ("iterm2", "\x1b]1337;File=inline=1"), ("sixel", "\x1bP9;1;0q")]
    {
        tmux.record(method);
        tmux.view(&format!("coffee.png --device cpu --graphics {method}"));
        tmux::eventually(opening, || String::from_utf8_lossy(&tmux.scratch.read(method)).contains(opening));
        tmux.press("q");
        tmux.ended(0);
    }
}
