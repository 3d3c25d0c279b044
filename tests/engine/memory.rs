//! The command under a limit that its images do not fit in whole.

use crate::common::{Run, Scratch};
use crate::*;
use std::os::unix::process::CommandExt;

/// Runs with less memory than the image alone has. The limit counts the threads' stacks too.
#[track_caller]
fn run_in_80_mib(scratch: &Scratch, arguments: &str) -> Run {
    let limit = libc::rlimit { rlim_cur: 80 << 20, rlim_max: 80 << 20 };
    let mut command = scratch.command(&format!("{arguments} --device cpu --jobs 2"));
    // SAFETY: setrlimit may be called between fork and exec, and the pointer is to a copy in the child.
    unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_DATA, &limit))) };
    Run::of(&mut command)
}

#[test]
fn memory_follows_the_width() {
    let scratch = Scratch::empty();
    scratch.write("small.ppm", encoded(&noise(50, 1500, 3, Depth::U8), Format::Ppm));
    scratch.ok("scale small.ppm --factor 20 --filter nearest -o tall.ppm");
    for (job, input, output) in [
        ("moving-average --radius 65", "tall.ppm", "tall.png"),
        ("chain --step sobel --step pixelize", "tall.png", "tall.tif"),
        ("scale --factor 0.5 --filter spline", "tall.tif", "half.png"),
        ("pixelize", "tall.tif", "tall.jpg"),
        ("scale --width 64", "tall.jpg", "narrow.png"),
    ] {
        run_in_80_mib(&scratch, &format!("{job} {input} -o {output}")).exits(0);
    }
    run_in_80_mib(&scratch, "rotate --angle 90 --expand tall.ppm -o turned.ppm").exits(2).says("out of memory");
}

#[test]
fn memory_follows_the_page_not_the_file() {
    let scratch = Scratch::empty();
    scratch.write("book.pgm", encoded(&noise(1000, 1000, 1, Depth::U8), Format::Pgm).repeat(100));
    run_in_80_mib(&scratch, "rotate --angle 0 --pages all book.pgm -o book.tif").exits(0).says("100 pages");
    let back = run_in_80_mib(&scratch, "rotate --angle 0 --pages all book.tif --format pgm -o -").exits(0);
    assert!(back.stdout == scratch.read("book.pgm"));
}
