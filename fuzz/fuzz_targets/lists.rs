//! No list of files or points makes a parser panic, or yields an empty path or a point that is not finite.
#![no_main]

#[allow(dead_code)]
#[path = "../../src/cli/lists/mod.rs"]
mod lists;

libfuzzer_sys::fuzz_target!(|list: &[u8]| {
    for nul_separated in [false, true] {
        assert!(lists::paths(list, nul_separated).iter().flatten().all(|path| !path.as_os_str().is_empty()));
    }
    let Ok(points) = lists::points(list) else { return };
    assert!(!points.is_empty() && points.as_flattened().iter().all(|coordinate| coordinate.is_finite()));

    // Any text in another column leaves the points as they are.
    let label = String::from_utf8_lossy(list).replace('"', "\"\"");
    let rows: String = points.iter().take(4).map(|[x, y]| format!("{y},\"{label}\",{x}\n")).collect();
    assert_eq!(lists::points(format!("Y,label,x\n{rows}").as_bytes()).as_deref(), Ok(&points[..points.len().min(4)]));
});
