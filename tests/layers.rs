//! The architecture's rules, read off the source.

use std::collections::BTreeMap;
use std::path::Path;

/// Each imports only from those before it.
const LAYERS: [&str; 14] = [
    "error", "memory", "image", "sampling", "backend", "pass", "format", "graph", "ops", "check", "device", "engine",
    "selftest", "cli",
];

/// The commands that look into the library.
const INSIDERS: [&str; 3] = ["cli/bench", "cli/devices", "cli/selftest"];

/// Each file's path below `src`, without its extension, and its lines of code.
fn sources() -> Vec<(String, Vec<String>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: &Path| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").to_string_lossy().replace('\\', "/");
        let text = std::fs::read_to_string(path).unwrap();
        (name, text.lines().filter(|line| !line.trim_start().starts_with("//")).map(String::from).collect())
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(|path| read(&path)).collect()
}

fn first_word(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
}

/// Whether a line of the file `name` reaches a later layer, or the crate's root, where all layers meet.
fn points_back(name: &str, line: &str) -> bool {
    let rank = |layer: &str| LAYERS.iter().position(|&known| known == layer);
    let own = rank(first_word(name)).unwrap_or_else(|| panic!("{name} is in no layer"));
    // An inline module of tests is one level deeper than its file.
    let depth = name.trim_end_matches("/mod").split('/').count() + usize::from(line.starts_with(' '));
    line.contains(&"super::".repeat(depth))
        || line.split("crate::").skip(1).any(|path| rank(first_word(path)).is_none_or(|other| other > own))
}

#[test]
fn imports_point_one_way() {
    let mut faults = Vec::new();
    for (name, lines) in sources().into_iter().filter(|(name, _)| name != "lib" && name != "main") {
        faults.extend(lines.iter().filter(|line| points_back(&name, line)).map(|line| format!("{name}: {line}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn an_import_that_points_back_is_seen() {
    for line in ["use crate::ops::Step;", "use crate::Device;", "use crate::{ops, image};", "use super::super::ops;"] {
        assert!(points_back("pass/warp/mod", line), "{line}");
    }
    assert!(
        !points_back("pass/warp/mod", "use crate::image::Layout;") && !points_back("pass/warp/mod", "use super::Pass;")
    );
}

#[test]
fn the_commands_use_only_the_public_api() {
    for (name, lines) in sources().into_iter().filter(|(name, _)| name.starts_with("cli/")) {
        let looks_inside = lines.iter().any(|line| line.contains("internal::") || line.contains("::internal"));
        assert!(!looks_inside || INSIDERS.iter().any(|insider| name.starts_with(insider)), "{name}");
    }
}

#[test]
fn no_name_stands_for_two_types() {
    let mut homes = BTreeMap::<String, Vec<String>>::new();
    for (name, lines) in sources() {
        for line in lines.iter().filter(|line| !line.starts_with(' ')) {
            let mut words = line.split(' ').skip_while(|word| word.starts_with("pub") || word.starts_with("crate::"));
            if let (Some("struct" | "enum" | "trait" | "type"), Some(rest)) = (words.next(), words.next()) {
                homes.entry(first_word(rest).into()).or_default().push(name.clone());
            }
        }
    }
    assert!(homes.contains_key("Engine"));
    homes.retain(|_, files| files.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}
