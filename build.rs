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

/// The file without carriage returns, then each header that it includes. `kernels/compile.py` does the same.
fn with_headers(file: &Path) -> io::Result<String> {
    let own = fs::read_to_string(file)?.replace('\r', "");
    let headers = own.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
    let included: io::Result<String> = headers.map(|header| with_headers(&file.with_file_name(header))).collect();
    Ok(own + &included?)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=kernels");
    let kernels = Path::new("kernels");
    let mut table = String::from("&[");
    for source in files_in(kernels, "cu")? {
        let name = source.file_stem().unwrap_or_default().to_string_lossy();
        let ptx = format!("kernels/ptx/{name}.ptx");
        // Contents are hashed, since git keeps no file times.
        let expected = format!("Source hash: {:08x}", crc32fast::hash(with_headers(&source)?.as_bytes()));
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
