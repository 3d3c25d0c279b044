//! Shapes and sizes that take a way of their own, to spare time.

use crate::common::Scratch;

#[test]
fn a_sweep_measures_each_part_on_each_pixel_type() {
    let scratch = Scratch::empty();
    let records = scratch.ok("bench --sweep --size 2x2 --repeats 1 --device cpu --json").records();
    let has = |step: &str, pixels: &str, width: u32| {
        records.iter().any(|record| record["step"] == step && record["pixels"] == pixels && record["width"] == width)
    };
    assert!(has("sobel --linear-light", "RGB u16", 2) && has("scale --size 1x16", "RGBA f32", 16));
    assert!(records.iter().all(|record| record["ns_per_sample"].as_f64().is_some_and(|cost| cost >= 0.0)));
    scratch.run("bench --sweep --step sobel").exits(2);
}
