//! Making TIFF files tag by tag, and looking into those that we write.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Field {
    Shorts(Vec<u16>),
    Longs(Vec<u32>),
    Fractions(Vec<[u32; 2]>),
    Doubles(Vec<f64>),
    Text(String),
    Bytes(Vec<u8>),
    Directory(Box<Tiff>),
}

/// A directory, with what it points to.
#[derive(Clone, Debug, Default)]
pub struct Tiff {
    pub big_endian: bool,
    pub big_tiff: bool,
    /// Those for the chunks' offsets and lengths are added, unless they are given. An empty list leaves a tag out.
    pub tags: BTreeMap<u16, Field>,
    /// An empty one is sparse.
    pub chunks: Vec<Vec<u8>>,
    pub next: Option<Box<Tiff>>,
}

impl Tiff {
    /// One uncompressed strip of 8-bit samples.
    pub fn plain(width: u16, height: u16, photometric: u16, samples: u16, strip: &[u8]) -> Self {
        let file = Self { chunks: vec![strip.to_vec()], ..Self::default() };
        let tags = [(256, width), (257, height), (258, 8), (262, photometric), (277, samples)];
        tags.into_iter().fold(file, |file, (tag, value)| file.shorts(tag, &[value]))
    }

    pub fn grey(width: u16, height: u16) -> Self {
        Self::plain(width, height, 1, 1, &crate::noise(usize::from(width) * usize::from(height)))
    }

    pub fn with(mut self, tag: u16, field: Field) -> Self {
        self.tags.insert(tag, field);
        self
    }

    pub fn shorts(self, tag: u16, values: &[u16]) -> Self {
        self.with(tag, Field::Shorts(values.to_vec()))
    }

    pub fn text(self, tag: u16, text: &str) -> Self {
        self.with(tag, Field::Text(text.into()))
    }

    pub fn then(self, next: Self) -> Self {
        Self { next: Some(Box::new(next)), ..self }
    }

    /// The header, then for each directory its chunks, values and table.
    pub fn bytes(&self) -> Vec<u8> {
        let mut file = if self.big_endian { b"MM".to_vec() } else { b"II".to_vec() };
        let version: &[u64] = if self.big_tiff { &[43, 8, 0] } else { &[42] };
        file.extend(version.iter().flat_map(|&value| self.number(value, 2)));
        let word = file.len();
        file.resize(2 * word, 0);
        let first = self.append(self, &mut file);
        file[word..2 * word].copy_from_slice(&self.number(first, word));
        file
    }

    fn number(&self, value: u64, len: usize) -> Vec<u8> {
        if self.big_endian { value.to_be_bytes()[8 - len..].to_vec() } else { value.to_le_bytes()[..len].to_vec() }
    }

    fn append(&self, directory: &Self, file: &mut Vec<u8>) -> u64 {
        let word = if self.big_tiff { 8 } else { 4 };
        let mut tags = directory.tags.clone();
        let (mut offsets, mut lengths) = (Vec::new(), Vec::new());
        for chunk in &directory.chunks {
            offsets.push(if chunk.is_empty() { 0 } else { file.len() as u32 });
            lengths.push(chunk.len() as u32);
            file.extend(chunk);
        }
        let [offsets_tag, lengths_tag] = if tags.contains_key(&322) { [324, 325] } else { [273, 279] };
        tags.entry(offsets_tag).or_insert(Field::Longs(offsets));
        tags.entry(lengths_tag).or_insert(Field::Longs(lengths));

        let mut entries = Vec::new();
        for (tag, field) in tags {
            let (kind, size, count, numbers): (u64, usize, usize, Vec<u64>) = match field {
                Field::Shorts(all) => (3, 2, all.len(), all.into_iter().map(u64::from).collect()),
                Field::Longs(all) => (4, 4, all.len(), all.into_iter().map(u64::from).collect()),
                Field::Fractions(all) => (5, 4, all.len(), all.into_iter().flatten().map(u64::from).collect()),
                Field::Doubles(all) => (12, 8, all.len(), all.into_iter().map(f64::to_bits).collect()),
                Field::Text(text) => (2, 1, text.len() + 1, text.bytes().chain([0]).map(u64::from).collect()),
                Field::Bytes(all) => (7, 1, all.len(), all.into_iter().map(u64::from).collect()),
                Field::Directory(below) => (4, 4, 1, vec![self.append(&below, file)]),
            };
            let mut value: Vec<u8> = numbers.into_iter().flat_map(|number| self.number(number, size)).collect();
            if value.len() > word {
                let offset = self.number(file.len() as u64, word);
                file.extend(std::mem::replace(&mut value, offset));
            }
            value.resize(word, 0);
            let head = [self.number(tag.into(), 2), self.number(kind, 2), self.number(count as u64, word)];
            entries.extend((count > 0).then(|| [head.concat(), value].concat()));
        }
        let next = directory.next.as_ref().map_or(0, |next| self.append(next, file));
        let start = file.len() as u64;
        file.extend(self.number(entries.len() as u64, if self.big_tiff { 8 } else { 2 }));
        file.extend([entries.concat(), self.number(next, word)].concat());
        start
    }
}

/// The type and bytes of a tag in the first directory of a classic little-endian file.
fn stored(file: &[u8], tag: u16) -> Option<(usize, &[u8])> {
    let number = |at: usize, len: usize| file[at..at + len].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let table = number(4, 4);
    let entry =
        (0..number(table, 2)).map(|index| table + 2 + 12 * index).find(|&at| number(at, 2) == usize::from(tag))?;
    let kind = number(entry + 2, 2);
    let len = number(entry + 4, 4) * [0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8][kind];
    Some((kind, &file[if len > 4 { number(entry + 8, 4) } else { entry + 8 }..][..len]))
}

pub fn numbers_in(file: &[u8], tag: u16) -> Vec<f64> {
    let long = |bytes: &[u8]| f64::from(u32::from_le_bytes(bytes.try_into().unwrap()));
    match stored(file, tag) {
        None => Vec::new(),
        Some((3, bytes)) => bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair).into()).collect(),
        Some((5, bytes)) => bytes.chunks(8).map(|pair| long(&pair[..4]) / long(&pair[4..])).collect(),
        Some((12, bytes)) => bytes.as_chunks().0.iter().map(|&value| f64::from_le_bytes(value)).collect(),
        Some((kind, _)) => panic!("tag {tag} has type {kind}"),
    }
}

pub fn text_in(file: &[u8], tag: u16) -> String {
    stored(file, tag).map(|(_, bytes)| String::from_utf8_lossy(bytes).trim_end_matches('\0').into()).unwrap_or_default()
}
