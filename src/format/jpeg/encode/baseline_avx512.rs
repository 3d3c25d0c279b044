//! The standard Huffman codes in AVX-512. Each block's symbols join a list without a branch, and the list is coded
//! sixteen at a time.

use super::QuantisedBlock;
use super::baseline::{COUNT_BITS, SymbolTables};
use super::bits::ScanBits;
use crate::backend::cpu::avx::Avx512;
use crate::format::jpeg::lanes::{load, table};
use crate::format::jpeg::tables::ZIGZAG;
use bytemuck::cast;
use std::arch::x86_64::{_mm512_set1_epi32 as fill, *};

/// The list is coded once it has this many symbols.
const LISTED: usize = 512;
/// A block's symbols, and the rest of a vector.
const SLACK: usize = 64 + 16;
/// Sixteen symbols take 54 bytes at most, so this many fit one burst.
const BURST: usize = 64;

/// A zero after the DC stands for the end of the block in the last place, and elsewhere for sixteen zeros.
struct SymbolList {
    values: [i16; LISTED + SLACK],
    /// In zigzag order, plus 64 for chroma. They start at index 1, so that each has one before it.
    places: [u8; 1 + LISTED + SLACK],
    len: usize,
}

/// Takes each block with its DC's difference, and whether it is chroma.
pub(super) fn code<'a>(
    proof: Avx512,
    blocks: impl Iterator<Item = (&'a QuantisedBlock, i16, bool)>,
    tables: &SymbolTables,
    bits: &mut ScanBits,
) {
    let mut list = SymbolList { values: [0; _], places: [0; _], len: 0 };
    proof.run(
        #[inline(always)]
        |proof| {
            for (block, dc_difference, is_chroma) in blocks {
                list.push(proof, block, dc_difference, is_chroma);
                if list.len >= LISTED {
                    list.drain(proof, tables, bits);
                }
            }
            list.drain(proof, tables, bits);
        },
    );
}

/// A bit for each coefficient that takes a symbol.
#[inline(always)]
fn coded_places(nonzero: u64) -> u64 {
    let mut places = nonzero | 1;
    loop {
        // Where sixteen zeros end that have a coefficient after them.
        let mut ends = !places & u64::MAX >> places.leading_zeros();
        for len in [1, 2, 4, 8] {
            ends &= ends << len;
        }
        if ends == 0 {
            return places | 1 << 63;
        }
        places |= 1 << ends.trailing_zeros();
    }
}

impl SymbolList {
    #[inline(always)]
    fn push(&mut self, _: Avx512, block: &QuantisedBlock, dc_difference: i16, is_chroma: bool) {
        let [early, late]: [__m512i; 2] = cast::<[u16; 64], _>(table!(64, |place| ZIGZAG[place]));
        let places: [u8; 128] = table!(128, |place| place);
        let ([top, bottom], coded) = (cast(block.coefficients), coded_places(block.nonzero));
        // SAFETY: the token proves the instructions. No pointers are involved.
        let (early, late, places) = unsafe {
            let early = _mm512_mask_set1_epi16(_mm512_permutex2var_epi16(top, early, bottom), 1, dc_difference);
            (
                _mm512_maskz_compress_epi16(coded as u32, early),
                _mm512_maskz_compress_epi16((coded >> 32) as u32, _mm512_permutex2var_epi16(top, late, bottom)),
                _mm512_maskz_compress_epi8(coded, load(&places[64 * usize::from(is_chroma)..])),
            )
        };
        let (start, early_len) = (self.len % LISTED, (coded as u32).count_ones() as usize);
        self.values[start..][..32].copy_from_slice(&cast::<_, [i16; 32]>(early));
        self.values[start + early_len..][..32].copy_from_slice(&cast::<_, [i16; 32]>(late));
        self.places[1 + start..][..64].copy_from_slice(&cast::<_, [u8; 64]>(places));
        self.len += coded.count_ones() as usize;
    }

    #[inline(always)]
    fn drain(&mut self, proof: Avx512, tables: &SymbolTables, bits: &mut ScanBits) {
        for first in (0..self.len).step_by(BURST) {
            bits.burst(
                #[inline(always)]
                |burst| {
                    for first in (first..self.len.min(first + BURST)).step_by(16) {
                        let ([pairs, pair_counts], [fours, counts]) = self.codes(proof, tables, first);
                        if counts.iter().fold(true, |fit, &count| fit & (count <= 56)) {
                            (0..4).for_each(|index| burst.put(fours[2 * index], counts[2 * index] as u32));
                        } else {
                            (0..8).for_each(|index| burst.put(pairs[index], pair_counts[index] as u32));
                        }
                    }
                },
            );
        }
        self.len = 0;
    }

    /// The bits and their count for sixteen symbols: in pairs, and in fours, which stand at the even indices.
    #[inline(always)]
    fn codes(&self, _: Avx512, tables: &SymbolTables, first: usize) -> ([[u64; 8]; 2], [[u64; 8]; 2]) {
        let listed = ((1_u32 << (self.len - first).min(16)) - 1) as u16;
        // SAFETY: the token proves the instructions, and the gather's indices are masked to the tables' 1,024 entries.
        unsafe {
            let values = _mm512_cvtepi16_epi32(load(&self.values[first..]));
            let before = _mm512_cvtepu8_epi32(load(&self.places[first..]));
            let places = _mm512_cvtepu8_epi32(load(&self.places[first + 1..]));
            let sizes = _mm512_sub_epi32(fill(32), _mm512_lzcnt_epi32(_mm512_abs_epi32(values)));
            let is_ac = _mm512_test_epi32_mask(places, fill(63));
            let is_end =
                _mm512_testn_epi32_mask(_mm512_or_si512(values, _mm512_andnot_si512(places, fill(63))), fill(-1));
            // The AC table follows the DC's, as a run of 16 more would.
            let runs = _mm512_maskz_add_epi32(is_ac, _mm512_sub_epi32(places, before), fill(16 - 1));
            let runs = _mm512_mask_mov_epi32(runs, is_end, fill(16));
            let in_tables = _mm512_slli_epi32::<3>(_mm512_and_si512(places, fill(64)));
            let symbols = _mm512_or_si512(_mm512_or_si512(_mm512_slli_epi32::<4>(runs), sizes), in_tables);
            let entries = _mm512_i32gather_epi32::<4>(_mm512_and_si512(symbols, fill(1023)), tables.as_ptr().cast());
            let low_bits = _mm512_add_epi32(values, _mm512_srai_epi32::<31>(values));
            let value_bits = _mm512_andnot_si512(_mm512_sllv_epi32(fill(-1), sizes), low_bits);
            let bits = _mm512_maskz_or_epi32(listed, _mm512_srli_epi32::<COUNT_BITS>(entries), value_bits);
            let counts = _mm512_maskz_add_epi32(listed, _mm512_and_si512(entries, fill((1 << COUNT_BITS) - 1)), sizes);

            let low = _mm512_set1_epi64(u32::MAX.into());
            let seconds = [_mm512_srli_epi64::<32>(bits), _mm512_srli_epi64::<32>(counts)];
            let pairs = joined([_mm512_and_si512(bits, low), _mm512_and_si512(counts, low)], seconds);
            let seconds = [_mm512_bsrli_epi128::<8>(pairs[0]), _mm512_bsrli_epi128::<8>(pairs[1])];
            (cast(pairs), cast(joined(pairs, seconds)))
        }
    }
}

/// Each of two strings is its bits and their count.
#[inline]
#[target_feature(enable = "avx512f")]
fn joined([first, first_count]: [__m512i; 2], [second, second_count]: [__m512i; 2]) -> [__m512i; 2] {
    [_mm512_or_si512(_mm512_sllv_epi64(first, second_count), second), _mm512_add_epi64(first_count, second_count)]
}
