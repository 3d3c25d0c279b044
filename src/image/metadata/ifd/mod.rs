//! Image file directories: the tagged values of which both EXIF and TIFF consist.

mod read;

pub(crate) use read::{IfdReader, IfdTable};

use std::collections::BTreeMap;
use std::io::{Read, Seek};

/// Tags that point to a directory: EXIF, GPS and interoperability.
pub(crate) const EXIF_DIRECTORY: u16 = 34665;
pub(crate) const SUBDIRECTORIES: [u16; 3] = [EXIF_DIRECTORY, 34853, 40965];

/// Values by tag.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Directory(pub BTreeMap<u16, Value>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    /// Values of the TIFF type `kind`, little-endian.
    Array {
        kind: u16,
        bytes: Vec<u8>,
    },
    Directory(Directory),
}

/// The size of one value of a TIFF type, and of the words that byte order applies to.
fn sizes(kind: u16) -> Option<(usize, usize)> {
    match kind {
        1 | 2 | 6 | 7 | 129 => Some((1, 1)),
        3 | 8 => Some((2, 2)),
        4 | 9 | 11 | 13 => Some((4, 4)),
        5 | 10 => Some((8, 4)),
        12 | 16..=18 => Some((8, 8)),
        _ => None,
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl Value {
    pub fn shorts(values: &[u16]) -> Self {
        Self::Array { kind: 3, bytes: values.iter().flat_map(|value| value.to_le_bytes()).collect() }
    }

    pub fn long(value: u32) -> Self {
        Self::Array { kind: 4, bytes: value.to_le_bytes().into() }
    }

    pub fn doubles(values: &[f64]) -> Self {
        Self::Array { kind: 12, bytes: values.iter().flat_map(|value| value.to_le_bytes()).collect() }
    }

    pub fn text(text: &[u8]) -> Self {
        Self::Array { kind: 2, bytes: [text, b"\0"].concat() }
    }

    pub fn offsets(values: impl Iterator<Item = u64>, big_tiff: bool) -> Self {
        let (kind, size) = if big_tiff { (16, 8) } else { (4, 4) };
        Self::Array { kind, bytes: values.flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect() }
    }

    /// A fraction with three decimals.
    pub fn rational(value: f64) -> Self {
        Self::fraction(value, if value < 1e6 { 1000 } else { 1 })
    }

    /// A fraction with as many decimals as fit.
    pub fn precise_rational(value: f64) -> Self {
        let fits = |denominator: &u32| value * f64::from(*denominator) <= f64::from(u32::MAX);
        Self::fraction(value, (0..10).rev().map(|power| 10_u32.pow(power)).find(fits).unwrap_or(1))
    }

    fn fraction(value: f64, denominator: u32) -> Self {
        let numerator = ((value * f64::from(denominator)).round() as u32).max(1);
        Self::Array { kind: 5, bytes: [numerator.to_le_bytes(), denominator.to_le_bytes()].concat() }
    }
}

impl Directory {
    /// The first directory of a TIFF file or EXIF block, less the tags that `keep` refuses or that are damaged.
    pub fn read(file: &mut (impl Read + Seek), keep: fn(u16) -> bool) -> Option<Self> {
        let (mut reader, first) = IfdReader::new(file)?;
        let table = reader.table(first)?;
        Some(reader.values(&table, keep))
    }

    /// The first value of a numeric tag.
    pub fn number(&self, tag: u16) -> Option<f64> {
        self.numbers(tag).next()
    }

    /// The values of a numeric tag: none if it is missing or holds something else.
    pub fn numbers(&self, tag: u16) -> impl Iterator<Item = f64> {
        let (kind, bytes) = match self.0.get(&tag) {
            Some(Value::Array { kind, bytes }) => (*kind, &bytes[..]),
            _ => (0, &[][..]),
        };
        let signed = |bytes: &[u8]| {
            let unused = 64 - 8 * bytes.len();
            ((little_endian(bytes) << unused) as i64 >> unused) as f64
        };
        bytes.chunks_exact(sizes(kind).map_or(1, |(size, _)| size)).map_while(move |value| match kind {
            1 | 3 | 4 | 13 | 16 | 18 => Some(little_endian(value) as f64),
            6 | 8 | 9 | 17 => Some(signed(value)),
            5 => Some(little_endian(&value[..4]) as f64 / little_endian(&value[4..]) as f64),
            10 => Some(signed(&value[..4]) / signed(&value[4..])),
            11 => Some(f32::from_bits(little_endian(value) as u32).into()),
            12 => Some(f64::from_bits(little_endian(value))),
            _ => None,
        })
    }

    /// The first value of a tag that counts or names something.
    pub fn integer(&self, tag: u16) -> Option<u64> {
        self.integers(tag).next()
    }

    pub fn integers(&self, tag: u16) -> impl Iterator<Item = u64> {
        self.numbers(tag).map(|number| number as u64)
    }

    pub fn bytes(&self, tag: u16) -> Option<&[u8]> {
        match self.0.get(&tag)? {
            Value::Array { bytes, .. } => Some(bytes),
            Value::Directory(_) => None,
        }
    }

    /// A text up to its first NUL.
    pub fn text(&self, tag: u16) -> Option<&[u8]> {
        self.bytes(tag)?.split(|&byte| byte == 0).next()
    }

    /// A little-endian TIFF header followed by this directory. BigTIFF has 64-bit offsets.
    pub fn to_bytes(&self, big_tiff: bool) -> Vec<u8> {
        let start = 2 * word_len(big_tiff) as u64;
        [file_header(start, big_tiff), self.placed_at(start, big_tiff, false)].concat()
    }

    /// The bytes of this directory at the offset `start`. If it `has_next`, that one follows them at once.
    pub fn placed_at(&self, start: u64, big_tiff: bool, has_next: bool) -> Vec<u8> {
        let (mut out, word) = (Vec::new(), word_len(big_tiff));
        let link = self.append_to(&mut out, start, word);
        let next = if has_next { start + out.len() as u64 } else { 0 };
        out[link..][..word].copy_from_slice(&next.to_le_bytes()[..word]);
        out
    }

    /// `out` starts at the offset `start`. Returns where in it the link to the next directory lies.
    fn append_to(&self, out: &mut Vec<u8>, start: u64, word: usize) -> usize {
        let entry_len = 4 + 2 * word;
        out.extend(&(self.0.len() as u64).to_le_bytes()[..if word == 8 { 8 } else { 2 }]);
        let table = out.len();
        out.resize(table + self.0.len() * entry_len + word, 0);
        for (index, (tag, value)) in self.0.iter().enumerate() {
            let offset = (start + out.len() as u64).to_le_bytes();
            let (kind, count, field) = match value {
                Value::Directory(directory) => {
                    directory.append_to(out, start, word);
                    (if word == 8 { 16 } else { 4 }, 1, &offset[..word])
                }
                Value::Array { kind, bytes } => {
                    let count = (bytes.len() / sizes(*kind).map_or(1, |(size, _)| size)) as u64;
                    if bytes.len() > word {
                        out.extend(bytes);
                        out.resize(out.len().next_multiple_of(2), 0);
                    }
                    (*kind, count, if bytes.len() > word { &offset[..word] } else { &bytes[..] })
                }
            };
            let entry = [&tag.to_le_bytes()[..], &kind.to_le_bytes(), &count.to_le_bytes()[..word], field].concat();
            out[table + index * entry_len..][..entry.len()].copy_from_slice(&entry);
        }
        table + self.0.len() * entry_len
    }
}

/// The size of an offset.
fn word_len(big_tiff: bool) -> usize {
    if big_tiff { 8 } else { 4 }
}

/// The start of a little-endian TIFF whose first directory lies at `first`.
pub(crate) fn file_header(first: u64, big_tiff: bool) -> Vec<u8> {
    let signature: &[u8] = if big_tiff { b"II+\0\x08\0\0\0" } else { b"II*\0" };
    [signature, &first.to_le_bytes()[..word_len(big_tiff)]].concat()
}
