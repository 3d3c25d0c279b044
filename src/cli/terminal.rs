//! Text for people. Unlike `println!` and `eprintln!`, nothing here panics on a closed pipe.

use serde::Serialize;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::path::Path;

/// A file name that is safe to print: control characters and bytes that are not UTF-8 are escaped.
pub fn shown(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(&escaped(chunk.valid()));
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// `text` on one line, with nothing that a terminal would obey.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if drives_terminal(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Controls, C1 and DEL among them, and what breaks lines or turns the direction of text.
fn drives_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Prints `value` as one line of JSON on stdout.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(json_line(value)?)
}

/// serde_json escapes only what JSON demands. The rest can stand only in strings, where `\u` means the same.
fn json_line(value: &impl Serialize) -> io::Result<String> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
        if drives_terminal(character) {
            let _ = write!(line, "\\u{:04x}", u32::from(character));
        } else {
            line.push(character);
        }
    }
    Ok(line)
}

/// Prints a line on stdout.
pub fn print(line: impl Display) -> io::Result<()> {
    io::stdout().write_all(format!("{line}\n").as_bytes())
}

/// Prints a line on stderr, in one write so that the lines of parallel runs do not mix.
pub fn say(line: impl Display) {
    // With stderr gone there is nowhere left to complain.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn warning(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub fn error(message: impl Display) {
    say(format_args!("error: {message}"));
}

/// Such as "1 file" and "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_drive_the_terminal() {
        assert_eq!(shown(Path::new("é a\n\x1b[2J\u{202e}.png")), r"é a\n\u{1b}[2J\u{202e}.png");
    }

    #[cfg(unix)]
    #[test]
    fn bytes_that_are_not_text_are_spelled_out() {
        use std::os::unix::ffi::OsStrExt;
        assert_eq!(shown(Path::new(std::ffi::OsStr::from_bytes(b"caf\xe9.png"))), r"caf\xe9.png");
    }
}
