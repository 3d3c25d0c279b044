//! Sequential files of random coefficients, in the shapes that our encoder never writes.

use crate::*;

#[derive(Clone, Debug)]
pub struct Recipe {
    pub seed: u64,
    pub size: [usize; 2],
    pub samplings: Vec<[usize; 2]>,
    pub adobe_transform: Option<u8>,
    pub restart_interval: usize,
    /// Else each component has a scan of its own.
    pub is_interleaved: bool,
    /// With coefficients and steps that no picture gives.
    pub is_absurd: bool,
}

impl Recipe {
    pub fn random(random: &mut Random) -> Self {
        const SAMPLINGS: &[&[[usize; 2]]] = &[
            &[[1, 1]],
            &[[2, 2]],
            &[[1, 1]; 3],
            &[[2, 1], [1, 1], [1, 1]],
            &[[1, 2], [1, 1], [1, 1]],
            &[[2, 2], [1, 1], [1, 1]],
            &[[3, 1], [1, 1], [1, 1]],
            &[[2, 3], [1, 1], [1, 3]],
            &[[4, 2], [1, 1], [1, 1]],
            &[[1, 4], [1, 2], [1, 1]],
            &[[2, 2], [2, 1], [1, 2]],
            &[[1, 1], [2, 2], [1, 1]],
            &[[1, 1]; 4],
            &[[2, 2], [1, 1], [1, 1], [2, 2]],
        ];
        Self {
            seed: random.below(1 << 30) as u64,
            size: random.size(),
            samplings: random.pick(SAMPLINGS).to_vec(),
            adobe_transform: random.pick(&[None, None, Some(0), Some(2)]),
            restart_interval: random.pick(&[0, 0, 1, 3, 10]),
            is_interleaved: random.below(3) > 0,
            is_absurd: false,
        }
    }

    pub fn file(&self) -> Vec<u8> {
        let (random, mut file) = (&mut Random(self.seed), vec![0xff, 0xd8]);
        if let Some(transform) = self.adobe_transform {
            file.extend(segment(0xee, &[b"Adobe\0d\0\0\0\0", &[transform]]));
        }
        let steps =
            (0..64).flat_map(|_| (1 + random.below(if self.is_absurd { 65535 } else { 8 }) as u16).to_be_bytes());
        file.extend(segment(0xdb, &[&[0x10], &steps.collect::<Vec<_>>()]));
        let list = (1..).zip(&self.samplings).flat_map(|(id, [wide, tall])| [id, (wide << 4 | tall) as u8, 0]);
        let ([width, height], count) = (self.size.map(|side| (side as u16).to_be_bytes()), self.samplings.len());
        file.extend(segment(0xc1, &[&[8], &height, &width, &[count as u8], &list.collect::<Vec<_>>()]));
        for (slot, symbols) in [(0x00, 0..=15), (0x10, 0..=255)] {
            let of_len = |len| symbols.clone().filter(move |&symbol| word(symbol).1 == len);
            let counts: Vec<u8> = (1..=16).map(|len| of_len(len).count() as u8).collect();
            file.extend(segment(0xc4, &[&[slot], &counts, &symbols.collect::<Vec<_>>()]));
        }
        file.extend(segment(0xdd, &[&(self.restart_interval as u16).to_be_bytes()]));
        for scan in (0..count).collect::<Vec<_>>().chunks(if self.is_interleaved { 4 } else { 1 }) {
            let list: Vec<u8> = scan.iter().flat_map(|&index| [index as u8 + 1, 0]).collect();
            file.extend(segment(0xda, &[&[scan.len() as u8], &list, &[0, 63, 0]]));
            self.write_scan(scan, random, &mut file);
        }
        [file, vec![0xff, 0xd9]].concat()
    }

    fn write_scan(&self, scan: &[usize], random: &mut Random, file: &mut Vec<u8>) {
        let (own, blocks_in_mcu) = match *scan {
            [only] => (self.samplings[only], 1),
            _ => ([1, 1], self.samplings.iter().map(|[wide, tall]| wide * tall).sum()),
        };
        let max = |axis: usize| self.samplings.iter().map(|sampling| sampling[axis]).max().unwrap();
        let mut mcus: usize = (0..2).map(|axis| (self.size[axis] * own[axis]).div_ceil(8 * max(axis))).product();
        for restart in (0xd0..=0xd7).cycle() {
            let count = if self.restart_interval == 0 { mcus } else { mcus.min(self.restart_interval) };
            let mut bits: Vec<u8> = (0..count * blocks_in_mcu).flat_map(|_| self.block(random)).collect();
            bits.resize(bits.len().next_multiple_of(8), 1);
            for byte in bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit)) {
                file.extend(&[byte, 0][..if byte == 0xff { 2 } else { 1 }]);
            }
            mcus -= count;
            if mcus == 0 {
                break;
            }
            file.extend([0xff, restart]);
        }
    }

    fn block(&self, random: &mut Random) -> Vec<u8> {
        let (largest, mut bits) = (if self.is_absurd { 15 } else { 4 }, Vec::new());
        let mut code = |zeros: usize, size: usize, value: usize| {
            let (code, len) = word((zeros << 4 | size) as u8);
            bits.extend((0..len + size).rev().map(|bit| ((code << size | value) >> bit & 1) as u8));
        };
        let size = random.below(largest + 1);
        code(0, size, random.below(1 << size));
        let (mut index, end, spread) = (0, random.pick(&[0, 5, 30, 63]), random.pick(&[1, 3, 40]));
        while index < end {
            let (zeros, size) = (random.below(spread).min(62 - index), 1 + random.below(largest));
            (0..zeros / 16).for_each(|_| code(15, 0, 0));
            code(zeros % 16, size, random.below(1 << size));
            index += zeros + 1;
        }
        if index < 63 {
            code(0, 0, 0);
        }
        bits
    }
}

/// A symbol's code and its length. Symbols have them in order, from short ones to the longest.
fn word(symbol: u8) -> (usize, usize) {
    let len = |symbol: u8| {
        [(4, 4), (16, 8), (40, 10), (60, 11), (90, 12)].iter().find(|step| symbol < step.0).map_or(16, |step| step.1)
    };
    ((0..symbol).map(|earlier| 1 << (16 - len(earlier))).sum::<usize>() >> (16 - len(symbol)), len(symbol))
}

pub fn segment(marker: u8, parts: &[&[u8]]) -> Vec<u8> {
    let data = parts.concat();
    [&[0xff, marker][..], &(data.len() as u16 + 2).to_be_bytes(), &data].concat()
}
