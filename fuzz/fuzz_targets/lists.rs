//! No list of files or points makes a parser panic, or yields an empty path.
#![no_main]

#[allow(dead_code)]
#[path = "../../src/cli/lists.rs"]
mod lists;

libfuzzer_sys::fuzz_target!(|list: &[u8]| {
    for nul_separated in [false, true] {
        assert!(lists::paths(list, nul_separated).iter().flatten().all(|path| !path.as_os_str().is_empty()));
    }
    let _ = lists::points(list);
});
