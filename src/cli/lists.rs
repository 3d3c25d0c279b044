//! Parsers of the lists behind `--files-from` and `--points`.
//!
//! The fuzzer includes this file by its path, so it uses only `std`.

use std::path::PathBuf;

/// The list without its byte order mark.
fn body(list: &[u8]) -> Result<&[u8], String> {
    if list.starts_with(b"\xff\xfe") || list.starts_with(b"\xfe\xff") {
        return Err("the list is UTF-16 or UTF-32; save it as UTF-8".into());
    }
    Ok(list.strip_prefix(b"\xef\xbb\xbf").unwrap_or(list))
}

/// The lines that are not blank, each with its number. They may end in LF, CRLF or CR.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let lines = text
        .split(|&byte| byte == b'\n')
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'));
    (1..).zip(lines).filter(|(_, line)| !line.trim_ascii().is_empty())
}

/// File names, one a line or each ended by NUL. Spaces are part of a name.
pub fn paths(list: &[u8], nul_separated: bool) -> Result<Vec<PathBuf>, String> {
    let list = body(list)?;
    if nul_separated {
        list.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(path).collect()
    } else if list.contains(&0) {
        Err("the list holds NUL bytes; add -0 if they separate its names, or save it as UTF-8".into())
    } else {
        lines(list).map(|(_, name)| path(name)).collect()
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

/// An `x y` a line, apart by spaces, a tab, a comma or a semicolon. `# ` starts a comment, and the first line
/// may be the header `x y`.
pub fn points(list: &[u8]) -> Result<Vec<[f32; 2]>, String> {
    let mut points = Vec::new();
    for (number, line) in lines(body(list)?) {
        let line = String::from_utf8_lossy(line);
        // A spreadsheet's `#N/A` is no comment: dropping its line would shift every later value.
        let fields = fields(line.split("# ").next().unwrap_or_default().trim_end().trim_end_matches('#'));
        let coordinate = |field: &str| field.parse().ok().filter(|value: &f32| value.is_finite());
        let point = match fields[..] {
            [] => continue,
            ["x" | "X", "y" | "Y"] if points.is_empty() => continue,
            [x, y] => coordinate(x).zip(coordinate(y)),
            _ => None,
        };
        let (x, y) = point.ok_or_else(|| {
            let start: String = line.chars().take(60).collect();
            format!("line {number}: {start:?} is not a point; write two finite numbers, such as 10.5 3.25")
        })?;
        points.push([x, y]);
    }
    if points.is_empty() { Err("the list holds no points; write an `x y` a line".into()) } else { Ok(points) }
}

/// A line has one kind of separator, so that `1,5;2` and `1,5 2` are refused rather than misread.
fn fields(line: &str) -> Vec<&str> {
    let mut fields: Vec<&str> = match [';', ','].into_iter().find(|&separator| line.contains(separator)) {
        Some(separator) => line.split(separator).collect(),
        None => line.split_whitespace().collect(),
    };
    fields.iter_mut().for_each(|field| *field = field.trim().trim_matches('"'));
    // Spreadsheets pad rows with empty cells.
    while fields.last() == Some(&"") {
        fields.pop();
    }
    fields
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

    #[test]
    fn points_take_any_one_separator() {
        let list = b"\xef\xbb\xbfx,y\r\n1 2\r\n\r\n3,-4.5 # note\n5\t6\n 7e0 ; 8\n,\n\"9\",\"10\",\n";
        assert_eq!(points(list), Ok(vec![[1.0, 2.0], [3.0, -4.5], [5.0, 6.0], [7.0, 8.0], [9.0, 10.0]]));
    }

    #[test]
    fn a_line_that_is_no_point_is_named() {
        for line in ["1", "1 2 3", "1,5 2", "1,5;2", "1,5\t2,5", ",1,2", "nan 1", "#N/A,1", "x y"] {
            assert!(points(format!("0 0\r\n\n{line}").as_bytes()).unwrap_err().starts_with("line 3"), "{line}");
        }
    }
}
