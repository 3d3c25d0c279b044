//! Sound deflate streams that no encoder would write: codes of any shape, every symbol, and blocks of any kind.

use crate::format::png::deflate::{CanonicalCode, END_OF_BLOCK, LONGEST_CODE};
use crate::image::random::Random;

const LONGEST_MATCH: usize = 258;

struct StreamWriter {
    random: Random,
    bits: Vec<bool>,
    /// How many bytes the stream inflates to so far.
    len: usize,
}

/// Each symbol's code and its length.
type Words = Vec<(usize, usize)>;

/// A stream that inflates to a valid filter type, and then about `len` bytes.
pub(super) fn stream(seed: u64, len: usize) -> Vec<u8> {
    let mut writer = StreamWriter { random: Random(seed), bits: Vec::new(), len: 0 };
    writer.stored(false, &[seed as u8 % 5, 0]);
    while writer.len < len {
        let (kind, part) = (writer.random.below(8), writer.random.pick(&[0, 1, 300, len / 3, len]));
        let end = len.min(writer.len + part);
        if kind == 0 {
            writer.stored(false, &Vec::from_iter((0..part.min(700)).map(|index| (index * index) as u8)));
        } else {
            writer.tokens(false, kind == 1, end);
        }
    }
    if seed.is_multiple_of(3) {
        writer.stored(true, &[])
    } else {
        writer.tokens(true, seed % 3 == 1, 0)
    }
    writer.bits.chunks(8).map(|bits| bits.iter().rfold(0, |byte, &bit| 2 * byte + u8::from(bit))).collect()
}

fn words_of(lengths: &[u8]) -> Words {
    let mut words = vec![(0, 0); lengths.len()];
    CanonicalCode::new(lengths).assign(lengths, |symbol, length, code| words[symbol] = (code.into(), length));
    words
}

/// The least value of a length or distance `symbol`, counted from 0, and its extra bits.
fn range_of(symbol: usize, group: usize) -> (usize, usize) {
    let extra = (symbol / group).saturating_sub(1);
    (if extra == 0 { symbol } else { (group + symbol % group) << extra }, extra)
}

impl StreamWriter {
    fn put(&mut self, (value, count): (usize, usize)) {
        self.bits.extend((0..count).map(|bit| value >> bit & 1 == 1));
    }

    fn stored(&mut self, is_last: bool, bytes: &[u8]) {
        self.put((is_last.into(), 3));
        self.bits.resize(self.bits.len().next_multiple_of(8), true);
        [bytes.len(), !bytes.len()].into_iter().for_each(|count| self.put((count, 16)));
        bytes.iter().for_each(|&byte| self.put((byte.into(), 8)));
        self.len += bytes.len();
    }

    /// A code for `needed` and some others of `count` symbols, from bushy to as deep as `longest`.
    fn random_lengths(&mut self, count: usize, needed: &[usize], longest: usize) -> Vec<u8> {
        let one_in = self.random.pick(&[1, 1, 3, 40]);
        let mut symbols =
            Vec::from_iter((0..count).filter(|each| needed.contains(each) || self.random.below(one_in) == 0));
        let (mut leaves, mut lengths, is_deep) = (vec![1, 1], vec![0; count], self.random.below(2) == 0);
        while leaves.len() < symbols.len() {
            let newest = is_deep && self.random.below(4) > 0;
            let split = if newest { leaves.len() - 1 } else { self.random.below(leaves.len()) };
            if usize::from(leaves[split]) < longest {
                leaves[split] += 1;
                leaves.push(leaves[split]);
            }
        }
        for length in leaves.into_iter().take(symbols.len()) {
            lengths[symbols.swap_remove(self.random.below(symbols.len()))] = length;
        }
        lengths
    }

    /// Spells the lengths of a dynamic block, with repeats that may run from one code into the other.
    fn header(&mut self, literals: &[u8], distances: &[u8]) {
        const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
        let (lengths, spelling) = ([literals, distances].concat(), self.random_lengths(19, &ORDER, 7));
        let fields = [(literals.len() - 257, 5), (distances.len() - 1, 5), (15, 4)];
        fields.into_iter().chain(ORDER.map(|symbol| (spelling[symbol].into(), 3))).for_each(|field| self.put(field));
        let (words, mut at) = (words_of(&spelling), 0);
        while at < lengths.len() {
            let run = lengths[at..].iter().take_while(|&&length| length == lengths[at]).count();
            let (symbol, least, extra) = match run {
                3.. if at > 0 && lengths[at - 1] == lengths[at] && self.random.below(2) == 0 => (16, 3, 2),
                11.. if lengths[at] == 0 => (18, 11, 7),
                3.. if lengths[at] == 0 => (17, 3, 3),
                _ => (lengths[at].into(), 1, 0),
            };
            let more = (run - least).min((1 << extra) - 1);
            [words[symbol], (more, extra)].into_iter().for_each(|field| self.put(field));
            at += least + more;
        }
    }

    /// A block that goes on until the stream inflates to `end` bytes, or a match more.
    fn tokens(&mut self, is_last: bool, is_fixed: bool, end: usize) {
        self.put((usize::from(is_last) | if is_fixed { 2 } else { 4 }, 3));
        let (mut literals, mut distances) = ([&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat(), vec![5; 32]);
        if !is_fixed {
            let [counts, more] = [[257, 270, 286, 286], [1, 9, 30, 30]].map(|counts| self.random.pick(&counts));
            literals = self.random_lengths(counts, &[7, END_OF_BLOCK], LONGEST_CODE);
            distances = self.random_lengths(more, &[], LONGEST_CODE);
            self.header(&literals, &distances);
        }
        let (literals, distances) = (words_of(&literals), words_of(&distances));
        let used =
            |words: &Words, bound: usize| Vec::from_iter((0..bound.min(words.len())).filter(|&at| words[at].1 > 0));
        let (symbols, steps, match_one_in) = (used(&literals, 286), used(&distances, 30), self.random.pick(&[1, 30]));
        while self.len < end {
            let symbol = self.random.pick(&symbols);
            if symbol < END_OF_BLOCK {
                self.put(literals[symbol]);
                self.len += 1;
            } else if symbol > END_OF_BLOCK && !steps.is_empty() && self.random.below(match_one_in) == 0 {
                let step = self.random.pick(&steps);
                let length = if symbol == 285 { (LONGEST_MATCH - 3, 0) } else { range_of(symbol - 257, 4) };
                // The ends of a range are the likeliest to be got wrong.
                let [(length, length_bits), (distance, distance_bits)] =
                    [length, range_of(step, 2)].map(|(least, extra)| {
                        let more = [0, (1 << extra) - 1, self.random.below(1 << extra)][self.random.below(3)];
                        (least + more, (more, extra))
                    });
                if distance < self.len {
                    [literals[symbol], length_bits, distances[step], distance_bits]
                        .into_iter()
                        .for_each(|field| self.put(field));
                    self.len += 3 + length;
                }
            }
        }
        self.put(literals[END_OF_BLOCK]);
    }
}
