//! Finding directories and their values in a file.

use super::{Directory, SUBDIRECTORIES, Value, little_endian, sizes};
use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

/// GPS's method and area, and the user's comment: bytes by type, but in the file's byte order if they are UTF-16.
const CODED_TEXTS: [u16; 3] = [27, 28, 37510];

/// Bounds what a damaged file, whose entries all point to one large value, can make us hold.
const MAX_BYTES: u64 = 16 << 20;

/// A directory as its file lists it, with the values still unread.
pub(crate) struct IfdTable {
    pub entries: Vec<IfdEntry>,
    pub span: Range<u64>,
    /// Where the next directory is, or 0.
    pub next: u64,
}

pub(crate) struct IfdEntry {
    pub tag: u16,
    kind: u16,
    /// Where the value lies: in the table, if it is short.
    pub span: Range<u64>,
    field: [u8; 8],
}

impl IfdEntry {
    /// The size of the value.
    pub fn len(&self) -> u64 {
        self.span.end - self.span.start
    }
}

impl IfdTable {
    pub fn find(&self, tag: u16) -> Option<&IfdEntry> {
        self.entries.iter().find(|entry| entry.tag == tag)
    }
}

pub(crate) struct IfdReader<'a, R> {
    pub file: &'a mut R,
    pub big_endian: bool,
    /// The size of an offset.
    word: usize,
    /// How many more bytes may be read.
    pub budget: u64,
}

impl<'a, R: Read + Seek> IfdReader<'a, R> {
    /// Reads the header, which says where the first directory is.
    pub fn new(file: &'a mut R) -> Option<(Self, u64)> {
        let mut reader = Self { file, big_endian: false, word: 4, budget: MAX_BYTES };
        reader.big_endian = match &reader.bytes(0, 2)?[..] {
            b"II" => false,
            b"MM" => true,
            _ => return None,
        };
        if reader.number(2, 2)? == 43 {
            reader.word = 8;
        }
        let first = reader.number(reader.word as u64, reader.word)?;
        Some((reader, first))
    }

    pub fn bytes(&mut self, offset: u64, len: u64) -> Option<Vec<u8>> {
        self.budget = self.budget.checked_sub(len)?;
        let mut bytes = crate::memory::zeroed(usize::try_from(len).ok()?).ok()?;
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

    /// The directory at `offset`, less its entries of unknown type.
    pub fn table(&mut self, offset: u64) -> Option<IfdTable> {
        let (count_len, entry_len) = if self.word == 8 { (8, 20) } else { (2, 12) };
        let count = u16::try_from(self.number(offset, count_len)?).ok()?;
        let start = offset + count_len as u64;
        let listed = self.bytes(start, u64::from(count) * entry_len as u64)?;
        let end = start + listed.len() as u64;
        let places = (start..).step_by(entry_len);
        let entries = listed.chunks(entry_len).zip(places).filter_map(|(entry, at)| self.entry(entry, at)).collect();
        let next = self.number(end, self.word).unwrap_or(0);
        Some(IfdTable { entries, span: offset..end + self.word as u64, next })
    }

    fn entry(&self, entry: &[u8], at: u64) -> Option<IfdEntry> {
        let (tag, kind) = (self.decode(&entry[..2]) as u16, self.decode(&entry[2..4]) as u16);
        let (count, stored) = entry[4..].split_at(self.word);
        let len = self.decode(count).saturating_mul(sizes(kind)?.0 as u64);
        let start = if len > self.word as u64 { self.decode(stored) } else { at + 4 + self.word as u64 };
        let mut field = [0; 8];
        field[..self.word].copy_from_slice(stored);
        Some(IfdEntry { tag, kind, span: start..start.saturating_add(len), field })
    }

    /// The table that an entry of [`SUBDIRECTORIES`] points to.
    pub fn subdirectory(&mut self, entry: &IfdEntry) -> Option<IfdTable> {
        self.table(self.decode(entry.field[..self.word].get(..sizes(entry.kind)?.0)?))
    }

    /// The values that `keep` accepts and that can be read. Of two with one tag the first counts, as in libtiff.
    pub fn values(&mut self, table: &IfdTable, keep: fn(u16) -> bool) -> Directory {
        self.nested_values(table, keep, 0)
    }

    fn nested_values(&mut self, table: &IfdTable, keep: fn(u16) -> bool, depth: u32) -> Directory {
        let mut values = BTreeMap::new();
        for entry in table.entries.iter().filter(|entry| keep(entry.tag)) {
            let value = if values.contains_key(&entry.tag) {
                None
            } else if !SUBDIRECTORIES.contains(&entry.tag) {
                self.array(entry)
            } else if depth < 2 {
                self.subdirectory(entry).map(|table| Value::Directory(self.nested_values(&table, keep, depth + 1)))
            } else {
                None
            };
            values.extend(value.map(|value| (entry.tag, value)));
        }
        Directory(values)
    }

    /// A value in the file's byte order.
    pub fn stored(&mut self, entry: &IfdEntry) -> Option<Vec<u8>> {
        let len = entry.len();
        if len > self.word as u64 {
            return self.bytes(entry.span.start, len);
        }
        Some(entry.field[..len as usize].to_vec())
    }

    fn array(&mut self, entry: &IfdEntry) -> Option<Value> {
        let mut bytes = self.stored(entry)?;
        if self.big_endian && CODED_TEXTS.contains(&entry.tag) && bytes.starts_with(b"UNICODE\0") {
            bytes[8..].chunks_mut(2).for_each(<[u8]>::reverse);
        } else if self.big_endian {
            bytes.chunks_mut(sizes(entry.kind)?.1).for_each(<[u8]>::reverse);
        }
        Some(Value::Array { kind: entry.kind, bytes })
    }
}
