//! The files that the PNG decoder is checked on.

use super::{FileCase, deflate_specimen};
use crate::format::png::{SIGNATURE, chunks};
use crate::image::random::Random;
use zlib_rs::adler32::adler32;
use zlib_rs::{DeflateConfig, Inflate, InflateFlush, Status, Strategy};

/// Each colour type, with its channels.
const KINDS: [(u8, usize); 5] = [(0, 1), (4, 2), (2, 3), (6, 4), (3, 1)];
/// Round the pixels of a chunk, and the rows of a warp.
const SIDES: [usize; 12] = [1, 2, 3, 4, 5, 15, 16, 17, 31, 33, 70, 131];
const STRATEGIES: [Strategy; 5] =
    [Strategy::Default, Strategy::Filtered, Strategy::HuffmanOnly, Strategy::Rle, Strategy::Fixed];

#[derive(Clone, Copy, Debug)]
enum Residuals {
    Noise,
    Grain,
    /// Mostly long runs, as in a mask.
    Sparse,
}

#[derive(Debug)]
struct PngSpecimen {
    size: [usize; 2],
    kind: (u8, usize),
    bits: u8,
    /// Whether one colour is transparent, or the palette short.
    is_keyed: bool,
}

impl PngSpecimen {
    fn file(&self, stream: &[u8], chunk_len: usize) -> Vec<u8> {
        let (sides, (color_type, channels)) = (self.size.map(|side| (side as u32).to_be_bytes()), self.kind);
        let mut parts = vec![(*b"IHDR", [sides.as_flattened(), &[self.bits, color_type, 0, 0, 0]].concat())];
        match (color_type, self.is_keyed) {
            (3, _) => parts.push((*b"PLTE", vec![9; if self.is_keyed { 3 * 255 } else { 3 * 256 }])),
            (0 | 2, true) => parts.push((*b"tRNS", [0, 1].repeat(channels))),
            _ => {}
        }
        parts.extend(stream.chunks(chunk_len).map(|part| (*b"IDAT", part.to_vec())));
        let mut file = SIGNATURE.to_vec();
        for (name, data) in parts.into_iter().chain([(*b"IEND", Vec::new())]) {
            chunks::write(&mut file, name, &data).expect("memory takes it");
        }
        file
    }

    /// Any residuals make an image, so the rows need no filtering.
    fn case(&self, random: &mut Random) -> FileCase {
        use Residuals::{Grain, Noise, Sparse};
        let (residuals, line) =
            (random.pick(&[Noise, Grain, Grain, Sparse]), 1 + self.size[0] * self.kind.1 * usize::from(self.bits / 8));
        let byte = |at: usize| match residuals {
            _ if at.is_multiple_of(line) => random.below(5) as u8,
            Noise => random.next() as u8,
            Grain => (random.next() >> (63 - random.below(4))) as u8,
            Sparse => u8::from(random.below(900) == 0),
        };
        let rows = Vec::from_iter((0..line * self.size[1]).map(byte));
        let (level, mem_level, strategy) = (random.below(10) as i32, random.pick(&[3, 8, 9]), random.pick(&STRATEGIES));
        let config = DeflateConfig { level, mem_level, strategy, ..DeflateConfig::default() };
        let mut room = vec![0; 2 * rows.len() + 100];
        let file = self.file(zlib_rs::compress_slice(&mut room, &rows, config).0, random.pick(&[5, 8192, 1 << 16]));
        // A short palette lacks a colour for some of these indices.
        let is_for_gpu = !(self.kind.0 == 3 && self.is_keyed);
        FileCase { name: format!("{self:?} of {residuals:?} by {config:?}"), file, reduction: 1, is_for_gpu }
    }
}

impl FileCase {
    /// A file from zlib-rs. One in fifteen takes the kernels several rounds.
    fn png(seed: u64) -> Self {
        let mut random = Random(seed);
        let large = [[500, 130], [40, 1100], [9000, 5], [4200, 1030]][seed as usize / 15 % 4];
        let size = if seed.is_multiple_of(15) { large } else { [random.pick(&SIDES), random.pick(&SIDES)] };
        let kind = if size[0] * size[1] > 1 << 20 { KINDS[0] } else { random.pick(&KINDS) };
        let bits = if kind.0 == 3 || size[0] * size[1] > 1 << 20 { 8 } else { random.pick(&[8, 8, 16]) };
        PngSpecimen { size, kind, bits, is_keyed: random.below(3) == 0 }.case(&mut random)
    }

    /// One grey row from an odd deflate stream with so many `faults`. The GPU must take it if zlib-rs finds it sound.
    pub fn odd_png(seed: u64, faults: usize) -> Self {
        const LONGEST: usize = 64_000;
        let mut random = Random(seed);
        let len = random.pick(&[40, 2000, 2000, 50_000]);
        let mut stream = deflate_specimen::stream(seed, len);
        for _ in 0..faults {
            let reach = random.pick(&[80, stream.len()]).min(stream.len());
            let (at, byte) = (random.below(reach), random.next() as u8);
            match random.below(8) {
                0 => stream.truncate(at + 1),
                1 => stream.insert(at, byte),
                2 => stream[at] = random.pick(&[0, 255, byte]),
                _ => stream[at] ^= 1 << (byte % 8),
            }
        }
        let (mut zlib, mut row) = (Inflate::new(false, 15), vec![0; LONGEST]);
        let has_ended = zlib.decompress(&stream, &mut row, InflateFlush::NoFlush) == Ok(Status::StreamEnd);
        row.truncate((zlib.total_out() as usize).max(2));
        let is_for_gpu =
            has_ended && [zlib.total_in(), zlib.total_out()] == [stream.len() as u64, row.len() as u64] && row[0] < 5;
        assert!(is_for_gpu || faults > 0, "a specimen is sound");
        let specimen = PngSpecimen { size: [row.len() - 1, 1], kind: KINDS[0], bits: 8, is_keyed: false };
        let file = specimen.file(&[&[0x78, 1], &stream[..], &adler32(1, &row).to_be_bytes()].concat(), 8192);
        Self { name: format!("odd stream {seed} with {faults} faults"), file, reduction: 1, is_for_gpu }
    }
}

/// Files whose only fault is in a checksum, zlib's header, a row's filter or their length.
fn nearly_sound() -> impl Iterator<Item = FileCase> {
    let specimen = PngSpecimen { size: [3, 2], kind: KINDS[0], bits: 8, is_keyed: false };
    let stream = |rows: &[u8]| zlib_rs::compress_slice(&mut [0; 100], rows, DeflateConfig::default()).0.to_vec();
    let flipped = |mut bytes: Vec<u8>, from_end: usize| {
        *bytes.iter_mut().nth_back(from_end).expect("it is that long") ^= 1;
        bytes
    };
    let sound = stream(&[1; 8]);
    let streams = [0, 2, sound.len() - 2].map(|from_end| flipped(sound.clone(), from_end)).into_iter().chain([
        stream(&[1; 7]),
        stream(&[1; 9]),
        stream(&[1, 1, 1, 1, 5, 1, 1, 1]),
        [&sound[..], &sound[sound.len() - 4..]].concat(),
        sound[..3].to_vec(),
    ]);
    let wrong_crc = flipped(specimen.file(&sound, 99), 12);
    let files = streams.map(move |stream| specimen.file(&stream, 99)).chain([wrong_crc]);
    files.enumerate().map(|(index, file)| FileCase {
        name: format!("fault {index}"),
        file,
        reduction: 1,
        is_for_gpu: false,
    })
}

/// Sound and damaged files, small and large, side by side.
pub(super) fn files(every: usize) -> Vec<FileCase> {
    let of_seed = |seed| [FileCase::png(seed), FileCase::odd_png(seed, (seed % 4).saturating_sub(1) as usize)];
    (0..105).step_by(every).flat_map(of_seed).chain(nearly_sound()).collect()
}
