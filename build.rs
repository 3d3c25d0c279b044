//! Embeds the committed PTX, and refuses any that was compiled from other sources.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn files_in(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}

/// Hashes contents, since git keeps no file times. `kernels/compile.py` does the same.
fn source_hash(source: &Path, headers: &[PathBuf]) -> io::Result<u32> {
    let mut text = fs::read(source)?;
    for header in headers {
        text.extend(fs::read(header)?);
    }
    text.retain(|&byte| byte != b'\r');
    Ok(crc32fast::hash(&text))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=kernels");
    let kernels = Path::new("kernels");
    let headers = files_in(kernels, "cuh")?;
    let mut table = String::from("&[");
    for source in files_in(kernels, "cu")? {
        let name = source.file_stem().unwrap_or_default().to_string_lossy();
        let ptx = format!("kernels/ptx/{name}.ptx");
        let expected = format!("Source hash: {:08x}", source_hash(&source, &headers)?);
        if !fs::read_to_string(&ptx).is_ok_and(|text| text.lines().next().is_some_and(|line| line.ends_with(&expected)))
        {
            println!(
                "cargo::error={ptx} is stale or missing. Regenerate it: \
                 pip install nvidia-cuda-nvrtc-cu12==12.0.140 && python3 kernels/compile.py"
            );
        }
        write!(table, r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{ptx}"))),"#)?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("ptx.rs"), table + "]")?;
    Ok(())
}
