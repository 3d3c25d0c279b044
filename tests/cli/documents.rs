//! The commands in the README and the manual.

use crate::common::{BINARY, Scratch, testdata};
use std::fs;
use std::path::Path;
use std::process::Command;

/// The page's `sh` blocks, less the lines that build or test the project.
fn shell_blocks(page: &str) -> Vec<String> {
    let mut lines = page.lines();
    let mut blocks = Vec::new();
    while lines.any(|line| line.trim() == "```sh") {
        let block = lines.by_ref().take_while(|line| line.trim() != "```");
        blocks.push(block.filter(|line| !line.trim_start().starts_with("cargo")).collect::<Vec<_>>().join("\n"));
    }
    blocks
}

#[test]
#[ignore = "needs bash and the programs that the manual names"]
fn every_shell_block_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let inherited = std::env::var_os("PATH").unwrap();
    let folders = [Path::new(BINARY).parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(&inherited));
    let search_path = std::env::join_paths(folders).unwrap();

    let (mut count, mut failures) = (0, Vec::new());
    for page in pages.chain([root.join("README.md")]) {
        // A page's blocks share a folder, so a later one may use what an earlier one wrote.
        let scratch = Scratch::empty();
        for name in scratch.files(testdata("").to_str().unwrap()) {
            scratch.copy(testdata(&name), format!("testdata/{name}"));
        }
        for block in shell_blocks(&fs::read_to_string(&page).unwrap()) {
            let mut bash = Command::new("bash");
            bash.args(["-ec", &block]).current_dir(scratch.path(""));
            let output = bash.env("PATH", &search_path).env_remove("TEXRESAMPLE_DEVICE").output().unwrap();
            count += 1;
            if !output.status.success() {
                failures.push(format!("{}:\n{block}\n{}", page.display(), String::from_utf8_lossy(&output.stderr)));
            }
        }
    }
    assert!(count > 0 && failures.is_empty(), "of {count} blocks, these failed:\n{}", failures.join("\n"));
}
