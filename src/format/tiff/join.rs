//! One TIFF from many of one page. All pixels come first, end to end as ImageJ needs them. The directories come last,
//! when it is known whether their offsets need BigTIFF.

use super::tag;
use crate::error::{Error, Result};
use crate::format::StackShape;
use crate::format::strips::Sink;
use crate::image::metadata::exif::DESCRIPTION;
use crate::image::metadata::ifd::{Directory, IfdReader, Value, file_header};
use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use tempfile::SpooledTempFile;

/// Room for the header of either kind of file.
const HEADER_LEN: usize = 16;

/// The directories wait in a temporary file once they pass this size, since each may hold a profile.
const HEADS_IN_MEMORY: usize = 4 << 20;

pub(in crate::format) struct TiffJoiner {
    /// While it is true of the pages so far.
    stack: Option<StackShape>,
    /// The first page's size and kind of samples.
    form: Option<[Option<u64>; 4]>,
    /// Of each page's file, all that came before the pixels.
    heads: SpooledTempFile,
    /// For each page: the length of that, and where its pixels now start.
    pages: Vec<(usize, u64)>,
    end: u64,
}

fn directory_of(file: &[u8]) -> Result<Directory> {
    let mut cursor = Cursor::new(file);
    let (mut reader, first) = IfdReader::new(&mut cursor).ok_or(Error::Internal)?;
    reader.budget += file.len() as u64;
    let table = reader.table(first).ok_or(Error::Internal)?;
    Ok(reader.values(&table, |_| true))
}

impl TiffJoiner {
    pub fn new(stack: Option<StackShape>) -> Self {
        Self {
            stack,
            form: None,
            heads: SpooledTempFile::new(HEADS_IN_MEMORY),
            pages: Vec::new(),
            end: HEADER_LEN as u64,
        }
    }

    pub fn append(&mut self, page: &[u8], out: &mut dyn Sink) -> Result<()> {
        let directory = directory_of(page)?;
        let form = [tag::WIDTH, tag::HEIGHT, tag::BITS, tag::SAMPLES].map(|tag| directory.integer(tag));
        self.stack.take_if(|_| *self.form.get_or_insert(form) != form);
        let split = directory.integer(tag::STRIP_OFFSETS).and_then(|start| page.split_at_checked(start as usize));
        let (head, pixels) = split.ok_or(Error::Internal)?;
        if self.pages.is_empty() {
            out.write_all(&[0; HEADER_LEN])?;
        }
        out.write_all(pixels)?;
        self.heads.write_all(head)?;
        self.pages.push((head.len(), self.end));
        self.end += pixels.len() as u64;
        Ok(())
    }

    pub fn finish(mut self, out: &mut dyn Sink) -> Result<()> {
        let stack = self.stack.filter(|stack| stack.images == self.pages.len());
        let first = self.end.next_multiple_of(2);
        out.write_all(&[0][..(first - self.end) as usize])?;
        // Only the first directory can grow: by a stack's description, and its entry.
        let growth = stack.as_ref().map_or(0, |stack| stack.describe(&[]).len() as u64 + 16);
        let big_tiff = first + self.heads.stream_position()? + growth > u32::MAX.into();
        self.heads.rewind()?;
        let mut position = first;
        for (index, &(head_len, start)) in self.pages.iter().enumerate() {
            let mut head = vec![0; head_len];
            self.heads.read_exact(&mut head)?;
            let mut directory = directory_of(&head)?;
            let offsets = directory.integers(tag::STRIP_OFFSETS).map(|offset| offset - head_len as u64 + start);
            let offsets = Value::offsets(offsets, big_tiff);
            directory.0.insert(tag::STRIP_OFFSETS, offsets);
            if let Some(stack) = &stack {
                let description = Value::text(&stack.describe(directory.text(DESCRIPTION).unwrap_or_default()));
                directory.0.remove(&DESCRIPTION);
                directory.0.extend((index == 0).then_some((DESCRIPTION, description)));
            }
            let bytes = directory.placed_at(position, big_tiff, index + 1 < self.pages.len());
            out.write_all(&bytes)?;
            position += bytes.len() as u64;
        }
        out.rewind()?;
        out.write_all(&file_header(first, big_tiff))?;
        out.seek(SeekFrom::End(0))?;
        Ok(())
    }
}
