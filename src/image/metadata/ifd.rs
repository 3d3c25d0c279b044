//! Image file directories: the tagged values of which both EXIF and TIFF consist.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};

/// Tags that point to a directory: EXIF, GPS and interoperability.
pub(crate) const EXIF_DIRECTORY: u16 = 34665;
const SUBDIRECTORIES: [u16; 3] = [EXIF_DIRECTORY, 34853, 40965];

/// Bounds what a damaged file, whose entries all point to one large value, can make us hold.
const MAX_BYTES: u64 = 16 << 20;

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

    pub fn offsets(values: impl Iterator<Item = u64>, big_tiff: bool) -> Self {
        let (kind, size) = if big_tiff { (16, 8) } else { (4, 4) };
        Self::Array { kind, bytes: values.flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect() }
    }

    pub fn rational(value: f64) -> Self {
        let denominator: u32 = if value < 1e6 { 1000 } else { 1 };
        let numerator = ((value * f64::from(denominator)).round() as u32).max(1);
        Self::Array { kind: 5, bytes: [numerator.to_le_bytes(), denominator.to_le_bytes()].concat() }
    }
}

impl Directory {
    /// The first directory of a TIFF file or EXIF block, less the tags that `keep` refuses or that are damaged.
    pub fn read(file: &mut (impl Read + Seek), keep: fn(u16) -> bool) -> Option<Self> {
        Parser::new(file, keep).first_directory()
    }

    /// How long the file must be to hold all values of its first directory.
    pub fn extent(file: &mut (impl Read + Seek)) -> Option<u64> {
        let mut parser = Parser::new(file, |_| false);
        parser.first_directory().map(|_| parser.extent)
    }

    /// The first value of an unsigned integer or rational tag.
    pub fn number(&self, tag: u16) -> Option<f64> {
        let Value::Array { kind, bytes } = self.0.get(&tag)? else { return None };
        let first = bytes.get(..sizes(*kind)?.0)?;
        match kind {
            1 | 3 | 4 | 16 => Some(little_endian(first) as f64),
            5 => Some(little_endian(&first[..4]) as f64 / little_endian(&first[4..]) as f64),
            _ => None,
        }
    }

    /// A little-endian TIFF header followed by this directory. BigTIFF has 64-bit offsets.
    pub fn to_bytes(&self, big_tiff: bool) -> Vec<u8> {
        let mut out =
            if big_tiff { b"II+\0\x08\0\0\0\x10\0\0\0\0\0\0\0".to_vec() } else { b"II*\0\x08\0\0\0".to_vec() };
        self.append_to(&mut out, if big_tiff { 8 } else { 4 });
        out
    }

    fn append_to(&self, out: &mut Vec<u8>, word: usize) {
        let entry_len = 4 + 2 * word;
        out.extend(&(self.0.len() as u64).to_le_bytes()[..if word == 8 { 8 } else { 2 }]);
        let table = out.len();
        out.resize(table + self.0.len() * entry_len + word, 0);
        for (index, (tag, value)) in self.0.iter().enumerate() {
            let offset = (out.len() as u64).to_le_bytes();
            let (kind, count, field) = match value {
                Value::Directory(directory) => {
                    directory.append_to(out, word);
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
    }
}

struct Parser<'a, R> {
    file: &'a mut R,
    keep: fn(u16) -> bool,
    big_endian: bool,
    /// The size of an offset.
    word: usize,
    budget: u64,
    /// The end of the farthest value met.
    extent: u64,
}

impl<'a, R: Read + Seek> Parser<'a, R> {
    fn new(file: &'a mut R, keep: fn(u16) -> bool) -> Self {
        Self { file, keep, big_endian: false, word: 4, budget: MAX_BYTES, extent: 0 }
    }

    fn first_directory(&mut self) -> Option<Directory> {
        self.big_endian = match &self.bytes(0, 2)?[..] {
            b"II" => false,
            b"MM" => true,
            _ => return None,
        };
        if self.number(2, 2)? == 43 {
            self.word = 8;
        }
        let first = self.number(self.word as u64, self.word)?;
        self.directory(first, 0)
    }

    fn bytes(&mut self, offset: u64, len: u64) -> Option<Vec<u8>> {
        self.budget = self.budget.checked_sub(len)?;
        let mut bytes = vec![0; len as usize];
        self.file.seek(SeekFrom::Start(offset)).ok()?;
        self.file.read_exact(&mut bytes).ok()?;
        Some(bytes)
    }

    fn decode(&self, bytes: &[u8]) -> u64 {
        let number = little_endian(bytes);
        if self.big_endian { number.swap_bytes() >> (64 - 8 * bytes.len()) } else { number }
    }

    fn number(&mut self, offset: u64, len: usize) -> Option<u64> {
        self.bytes(offset, len as u64).map(|bytes| self.decode(&bytes))
    }

    fn directory(&mut self, offset: u64, depth: u32) -> Option<Directory> {
        let (count_len, entry_len) = if self.word == 8 { (8, 20) } else { (2, 12) };
        let count = u16::try_from(self.number(offset, count_len)?).ok()?;
        let table = self.bytes(offset + count_len as u64, u64::from(count) * entry_len as u64)?;
        Some(Directory(table.chunks(entry_len).filter_map(|entry| self.entry(entry, depth)).collect()))
    }

    fn entry(&mut self, entry: &[u8], depth: u32) -> Option<(u16, Value)> {
        let (tag, kind) = (self.decode(&entry[..2]) as u16, self.decode(&entry[2..4]) as u16);
        let (count, field) = entry[4..].split_at(self.word);
        let (size, swapped) = sizes(kind)?;
        let len = self.decode(count).checked_mul(size as u64)?;
        if len > self.word as u64 {
            self.extent = self.extent.max(self.decode(field).saturating_add(len));
        }
        if !(self.keep)(tag) {
            return None;
        }
        if SUBDIRECTORIES.contains(&tag) {
            let offset = self.decode(field.get(..size).filter(|_| depth < 2)?);
            return Some((tag, Value::Directory(self.directory(offset, depth + 1)?)));
        }
        let mut bytes =
            if len <= self.word as u64 { field[..len as usize].to_vec() } else { self.bytes(self.decode(field), len)? };
        if self.big_endian {
            bytes.chunks_mut(swapped).for_each(<[u8]>::reverse);
        }
        Some((tag, Value::Array { kind, bytes }))
    }
}
