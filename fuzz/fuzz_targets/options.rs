//! No option value makes a parser panic, or gets a meaningless number past it.
#![no_main]

#[allow(dead_code)]
#[path = "../../src/cli/values.rs"]
mod values;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let reals = [values::angle(text), values::level(text)].into_iter().flatten();
    let pairs = [values::factor(text), values::ratio(text), values::sigma(text), values::center(text)]
        .into_iter()
        .flatten()
        .flatten();
    let lists = values::matrix(text).into_iter().flatten().chain(values::corners(text).into_iter().flatten().flatten());
    assert!(reals.chain(pairs).chain(lists).all(f64::is_finite));
    let sides = [values::size(text), values::block(text), values::canvas(text)].into_iter().flatten().flatten();
    assert!(sides.chain(values::side(text)).all(|side| side > 0));
    let _ = (values::offset(text), values::region(text), values::radius(text), values::point(text));
    let _ = (values::color(text), values::shard(text), values::bytes(text), values::pixels(text));
});
