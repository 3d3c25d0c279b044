//! Writes JPEGs straight from seeded coefficients, in the shapes that our encoder never makes.

use crate::format::jpeg::frame::{JpegComponent, JpegFrame, ScanComponent, ScanHeader};
use crate::format::jpeg::head::{TAIL, put_frame, put_huffman, put_scan, put_segment};
use crate::format::jpeg::marker;
use crate::format::jpeg::tables::{HuffmanSpec, HuffmanWord};
use crate::image::random::Random;

/// What the blocks hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BlockContent {
    /// A few low frequencies.
    Calm,
    /// Long runs, large values, and blocks that are full to their last coefficient.
    Busy,
    /// One level throughout. Decoders that start out of step stay so.
    Flat,
    /// One busy MCU over and over.
    Periodic,
    /// Long flat stretches between busy ones.
    Patchy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CodeShape {
    Standard,
    /// Each component has its own tables, with codes of up to 16 bits.
    Shuffled,
    /// A flat block is two zero bits in every component, as optimised tables make it.
    Terse,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Specimen {
    pub size: [usize; 2],
    /// Luma's sampling, or `None` for grey.
    pub sampling: Option<[usize; 2]>,
    pub restart_interval: usize,
    pub content: BlockContent,
    pub codes: CodeShape,
    /// Of quantisation. Over 8, busy blocks leave the range of any real image.
    pub largest_step: usize,
    pub seed: u64,
}

/// A symbol, and the bits of its value.
type Coded = (u8, u32);

fn coded(zeros: usize, value: i32) -> Coded {
    let size = 32 - value.unsigned_abs().leading_zeros();
    ((zeros << 4) as u8 | size as u8, (value + (value >> 31)) as u32 & ((1 << size) - 1))
}

fn signed(random: &mut Random, largest: usize) -> i32 {
    (1 + random.below(largest) as i32) * random.pick(&[1, -1])
}

/// A block's level and its AC symbols.
fn block(random: &mut Random, content: BlockContent) -> (i32, Vec<Coded>) {
    let (count, longest_run, largest) = match content {
        BlockContent::Flat => return (40, vec![coded(0, 0)]),
        BlockContent::Calm => (random.below(8), 3, 7),
        _ => random.pick(&[(63, 1, 15), (30, 2, 30), (12, 4, 40), (12, 4, 3), (5, 50, 60), (1, 63, 200)]),
    };
    let (mut symbols, mut place) = (Vec::new(), 0);
    for _ in 0..count {
        let zeros = random.below(longest_run);
        if place + zeros >= 63 {
            break;
        }
        place += zeros + 1;
        symbols.extend(std::iter::repeat_n(coded(15, 0), zeros / 16));
        symbols.push(coded(zeros % 16, signed(random, largest)));
    }
    symbols.extend((place < 63).then(|| coded(0, 0)));
    (signed(random, 120), symbols)
}

fn table(random: &mut Random, shape: CodeShape, standard: HuffmanSpec) -> HuffmanSpec {
    let (mut symbols, mut counts) = (standard.used_symbols().to_vec(), standard.counts);
    match shape {
        CodeShape::Standard => {}
        CodeShape::Shuffled => {
            for index in 1..symbols.len() {
                symbols.swap(index, random.below(index + 1));
            }
            // Lengthening codes leaves gaps, and keeps the table possible.
            let (shorter, longer) = (random.below(9), 9 + random.below(7));
            counts[longer] += std::mem::take(&mut counts[shorter]);
        }
        CodeShape::Terse => {
            symbols.sort_by_key(|&symbol| (symbol >> 4) + (symbol & 15));
            counts = [1, 0, 1, 2, 2, 2, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0];
            counts[11] = symbols.len() as u8 - 12;
        }
    }
    HuffmanSpec::new(counts, &symbols)
}

#[derive(Default)]
struct SpecimenBits {
    file: Vec<u8>,
    held: u64,
    count: u32,
}

impl SpecimenBits {
    fn put(&mut self, bits: u32, count: u32) {
        (self.held, self.count) = (self.held << count | u64::from(bits), self.count + count);
        while self.count >= 8 {
            self.count -= 8;
            let byte = (self.held >> self.count) as u8;
            self.file.extend([byte].into_iter().chain((byte == 0xff).then_some(0)));
        }
    }

    fn put_symbol(&mut self, words: &[HuffmanWord; 256], (symbol, value): Coded) {
        let word = words[usize::from(symbol)];
        self.put(word.code, word.len);
        self.put(value, (symbol & 15).into());
    }

    fn put_marker(&mut self, marker: [u8; 2]) {
        let padding = (8 - self.count) % 8;
        self.put((1 << padding) - 1, padding);
        self.file.extend(marker);
    }
}

impl Specimen {
    pub fn file(&self) -> Vec<u8> {
        let samplings = self.sampling.map_or(vec![[1, 1]], |luma| vec![luma, [1, 1], [1, 1]]);
        let component = |(index, sampling)| JpegComponent { id: index as u8 + 1, sampling, quantiser: index };
        let components = samplings.into_iter().enumerate().map(component).collect();
        let frame = JpegFrame { size: self.size, progressive: false, components };
        let (mut random, mut out) = (Random(self.seed), SpecimenBits::default());
        let words = self.put_head(&frame, &mut random, &mut out.file);
        let mut levels = [0; 3];
        for mcu in 0..frame.mcus().iter().product() {
            if self.restart_interval > 0 && mcu > 0 && mcu % self.restart_interval == 0 {
                out.put_marker([0xff, marker::FIRST_RESTART + ((mcu / self.restart_interval - 1) % 8) as u8]);
                levels = [0; 3];
            }
            let content = match self.content {
                BlockContent::Patchy if mcu % 2500 >= 100 => BlockContent::Flat,
                content => content,
            };
            if content == BlockContent::Periodic {
                random = Random(self.seed);
            }
            for (index, component) in frame.components.iter().enumerate() {
                for _ in 0..component.sampling.iter().product() {
                    let (level, symbols) = block(&mut random, content);
                    out.put_symbol(&words[index][0], coded(0, level - std::mem::replace(&mut levels[index], level)));
                    symbols.into_iter().for_each(|symbol| out.put_symbol(&words[index][1], symbol));
                }
            }
        }
        out.put_marker(TAIL);
        out.file
    }

    /// Gives each component's DC and AC codes, by symbol.
    fn put_head(&self, frame: &JpegFrame, random: &mut Random, out: &mut Vec<u8>) -> Vec<[[HuffmanWord; 256]; 2]> {
        out.extend([0xff, marker::START_OF_IMAGE]);
        put_frame(out, frame);
        let mut words = vec![[[HuffmanWord::default(); 256]; 2]; frame.components.len()];
        for (slot, words) in words.iter_mut().enumerate() {
            let steps = [(); 64].map(|()| (1 + random.below(self.largest_step) as u16).to_be_bytes());
            put_segment(out, marker::QUANTISERS, &[&[0x10 | slot as u8], steps.as_flattened()]);
            for (class, standard) in [HuffmanSpec::STANDARD_DC, HuffmanSpec::STANDARD_AC].into_iter().enumerate() {
                let spec = table(random, self.codes, standard[slot.min(1)]);
                put_huffman(out, class == 1, slot, &spec);
                spec.words().for_each(|word| words[class][usize::from(word.symbol)] = word);
            }
        }
        put_segment(out, marker::RESTART_INTERVAL, &[&(self.restart_interval as u16).to_be_bytes()]);
        let components = (0..words.len()).map(|index| ScanComponent { index, dc: index, ac: index }).collect();
        put_scan(out, &ScanHeader { components, band: [0, 63], refines: false, low_bit: 0 });
        words
    }
}
