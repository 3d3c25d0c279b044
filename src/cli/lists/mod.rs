//! Parsers of the lists behind `--files-from` and `--points`.
//!
//! The fuzzer includes this module by its path, so it uses only `std`.

mod points;

pub use points::points;

use std::path::PathBuf;

/// The list without its byte order mark.
pub fn body(list: &[u8]) -> Result<&[u8], String> {
    if list.starts_with(b"\xff\xfe") || list.starts_with(b"\xfe\xff") {
        return Err("the list is UTF-16 or UTF-32; save it as UTF-8".into());
    }
    Ok(list.strip_prefix(b"\xef\xbb\xbf").unwrap_or(list))
}

/// File names, one a line or each ended by NUL. Spaces are part of a name.
pub fn paths(list: &[u8], nul_separated: bool) -> Result<Vec<PathBuf>, String> {
    let list = body(list)?;
    if nul_separated {
        list.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(path).collect()
    } else if list.contains(&0) {
        Err("the list holds NUL bytes; add -0 if they separate its names, or save it as UTF-8".into())
    } else {
        list.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.trim_ascii().is_empty()).map(path).collect()
    }
}

#[cfg(unix)]
fn path(name: &[u8]) -> Result<PathBuf, String> {
    Ok(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into())
}

#[cfg(not(unix))]
fn path(name: &[u8]) -> Result<PathBuf, String> {
    str::from_utf8(name).map(PathBuf::from).map_err(|_| "a name in the list is not UTF-8; save it as UTF-8".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_survive_what_editors_add() {
        let names = ["a b.png", "c.png", "d.png"].map(PathBuf::from).to_vec();
        assert_eq!(paths(b"\xef\xbb\xbfa b.png\r\n\r\n  \nc.png\rd.png", false), Ok(names));
        assert_eq!(paths(b"a\n.png\0\0", true), Ok(vec!["a\n.png".into()]));
        assert!(paths(b"a.png\0b.png\0", false).unwrap_err().contains("-0"));
        assert!(paths(b"\xff\xfea\0", false).unwrap_err().contains("UTF-16"));
    }
}
