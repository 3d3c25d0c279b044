//! `--pages`.

use crate::common::{Scratch, pgm};
use crate::tile;

const PAGES: usize = 40;

/// Every third is of another size.
fn page(number: usize) -> Vec<u8> {
    if number.is_multiple_of(3) { pgm(12, 5, |x, y| (number + x * y) as u8) } else { tile(number) }
}

fn stream() -> Vec<u8> {
    (1..=PAGES).flat_map(page).collect()
}

/// With the same pages in `book.pgm` and `book.tif`.
fn books() -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("book.pgm", stream());
    scratch.ok("rotate --angle 0 --pages all book.pgm -o book.tif").says("(9x7, 40 pages)");
    scratch
}

#[test]
fn all_pages_keep_their_order_on_any_number_of_threads() {
    let scratch = books();
    for flags in ["--jobs 1", "--jobs 7", "--device reference", "--memory 100"] {
        let run = scratch.ok(&format!("rotate --angle 0 --pages all book.tif --format pgm -o - {flags}"));
        assert!(run.stdout == stream() && !run.stderr.contains("warning"), "{flags}: {}", run.stderr);
    }
    assert!(scratch.pipe("rotate --angle 0 --pages all - --format tif", &stream()).stdout == scratch.read("book.tif"));
}

#[test]
fn a_page_is_the_same_alone_apart_and_bound() {
    let scratch = books();
    let apart = scratch.ok("sobel --pages all book.tif -o 'apart/{page}.pgm' --json").records();
    assert!(apart.iter().all(|record| record["output"] == format!("apart/{}.pgm", record["page"])));
    let joined = Vec::from_iter((1..=PAGES).flat_map(|page| scratch.read(format!("apart/{page}.pgm"))));
    assert!(joined == scratch.ok("sobel --pages all book.pgm -o -").stdout);
    let alone = scratch.ok("sobel --pages 3 book.pgm -o -");
    assert!(alone.stdout == scratch.read("apart/3.pgm") && !alone.stderr.contains("warning"));
    assert!(alone.stdout == scratch.pipe("sobel -", &page(3)).stdout);

    std::fs::remove_file(scratch.path("apart/7.pgm")).unwrap();
    scratch.ok("sobel --pages all book.tif -o 'apart/{page}.pgm' --skip-existing").says("wrote 1 file");
    scratch.ok("sobel book.tif").says("only the first is used; --pages all takes them all");
    scratch.run("sobel book.tif --in-place").exits(2).says("--pages all keeps every page");
    scratch.run("sobel --pages 41 book.tif").exits(2).says("40");
    scratch.run("sobel --pages 0 book.tif").exits(2).says("from 1");
    scratch.run("sobel --pages all book.tif -o one.png").exits(2).says("{page}");
    scratch.ok("sobel --pages all apart/1.pgm -o one.png");
}

#[test]
fn each_size_gets_all_pages() {
    let scratch = books();
    let run = scratch.ok("scale --mips --pages all book.tif -o 'mips/{width}.pgm' --json");
    assert!(run.records().iter().all(|record| record["pages"] == PAGES));
    assert_eq!(scratch.files("mips"), ["1.pgm", "2.pgm", "4.pgm", "9.pgm"]);
    let third = scratch.ok("rotate --angle 0 --pages 3 mips/4.pgm -o -").stdout;
    assert!(third == scratch.pipe("scale --size 6x2 -", &page(3)).stdout);
}

#[test]
fn in_place_needs_all_pages_and_all_of_them_sound() {
    let scratch = books();
    let commented = [&b"P5\n#kept\n"[..], &page(1)[3..], &stream()].concat();
    scratch.write("notes.pgm", &commented);
    scratch.write("cut.pgm", &stream()[..stream().len() - 9]);
    let before = ["book.tif", "cut.pgm"].map(|name| scratch.read(name));
    for flags in ["book.tif", "book.tif --pages 2", "book.tif --pages 40", "cut.pgm --pages all"] {
        scratch.run(&format!("flip --vertical --in-place {flags}")).exits(2);
    }
    scratch.run("sobel --pages all cut.pgm -o out.pgm").exits(2).says("page 40: ");
    assert!(["book.tif", "cut.pgm"].map(|name| scratch.read(name)) == before && !scratch.path("out.pgm").exists());

    scratch.ok("flip --vertical --in-place --pages all book.tif notes.pgm");
    assert!(scratch.ok("flip --vertical --pages all book.tif --format pgm -o -").stdout == stream());
    scratch.ok("flip --vertical --in-place --pages all notes.pgm");
    assert!(scratch.read("notes.pgm") == commented);
}

#[test]
fn checks_see_every_page() {
    let scratch = books();
    let job = "rotate --angle 0 --pages all book.tif -o out.tif --json --device cpu";
    let run = scratch.ok(&format!("{job} --verify --against book.pgm"));
    assert_eq!((run.records().len(), &run.records()[0]["verify"]["passed"]), (1, &true.into()));

    let stored =
        |pages: &mut dyn Iterator<Item = usize>| scratch.write("stored.pgm", Vec::from_iter(pages.flat_map(page)));
    stored(&mut (1..=PAGES).map(|number| if number == 17 { 16 } else { number }));
    scratch.run(&format!("{job} --against stored.pgm")).exits(1).says("page 17");
    for count in [PAGES - 1, PAGES + 1] {
        stored(&mut (1..=count));
        scratch.run(&format!("{job} --against stored.pgm")).exits(1);
    }
    // The texture unit's weights are not exact, so the check fails and nothing is written.
    scratch.run("rotate --pages all book.tif -o wrong.tif --verify=exact --device cpu").exits(1);
    assert!(!scratch.path("wrong.tif").exists());
}
