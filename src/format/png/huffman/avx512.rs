//! Coding 64 literals at a time, with the whole code in twelve registers.

use super::{BitString, BitWriter, LiteralCoder};
use crate::backend::cpu::avx::Avx512;
use bytemuck::cast;
use std::arch::x86_64::*;
use std::ops::Range;

/// A byte for each literal.
type ByteTable = [__m512i; 4];

pub(super) struct VectorCode {
    _proof: Avx512,
    lengths: ByteTable,
    low_bytes: ByteTable,
    high_bytes: ByteTable,
}

/// Some strings of bits in 64-bit lanes, and their lengths.
type Strings = (__m512i, __m512i);

impl VectorCode {
    #[inline(always)]
    pub fn new(proof: Avx512, code: impl Fn(usize) -> BitString) -> Self {
        let table = |byte: fn(BitString) -> u8| cast(std::array::from_fn::<u8, 256, _>(|literal| byte(code(literal))));
        let (low_bytes, high_bytes) = (table(|code| code.0 as u8), table(|code| (code.0 >> 8) as u8));
        Self { _proof: proof, lengths: table(|code| code.1 as u8), low_bytes, high_bytes }
    }

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2")]
    fn put_vectors(&self, bits: &mut BitWriter, data: &[u8], mut literals: Range<usize>) -> Range<usize> {
        while let Some(&vector) = data[literals.start..].first_chunk::<64>() {
            let before = bits.position();
            self.put_vector(bits, cast(vector));
            if literals.len() <= 64 {
                // Taking back what lies past the end is quicker than a loop of unforeseeable length.
                let are_wanted = u64::MAX.unbounded_shr(64 - literals.len() as u32);
                let lengths = _mm512_maskz_mov_epi8(are_wanted, look_up(self.lengths, cast(vector)));
                bits.go_back_to(before + _mm512_reduce_add_epi64(sum_bytes(lengths)) as u64);
                return literals.end..literals.end;
            }
            literals.start += 64;
        }
        literals
    }

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2")]
    fn put_vector(&self, bits: &mut BitWriter, literals: __m512i) {
        /// Unpacking parts the halves of each 16, so the first four of each eight go to the low half.
        const ORDER: [[u8; 16]; 4] = [[0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15]; 4];
        let (literals, zeros) = (_mm512_shuffle_epi8(literals, cast(ORDER)), _mm512_setzero_si512());
        let (low, high) = (look_up(self.low_bytes, literals), look_up(self.high_bytes, literals));
        let lengths = look_up(self.lengths, literals);
        let firsts = join_fours(_mm512_unpacklo_epi8(low, high), _mm512_unpacklo_epi8(lengths, zeros));
        let seconds = join_fours(_mm512_unpackhi_epi8(low, high), _mm512_unpackhi_epi8(lengths, zeros));
        let eights = join(firsts, seconds);
        if _mm512_cmpgt_epu64_mask(eights.1, _mm512_set1_epi64(56)) == 0 {
            return put_eights(bits, eights);
        }
        let fours: [[[u64; 8]; 2]; 2] = cast([firsts.0, firsts.1, seconds.0, seconds.1]);
        for lane in 0..8 {
            fours.iter().for_each(|[codes, lengths]| bits.put((codes[lane], lengths[lane] as u32)));
        }
    }
}

impl LiteralCoder for VectorCode {
    #[inline(always)]
    fn put_most(&self, bits: &mut BitWriter, data: &[u8], literals: Range<usize>) -> Range<usize> {
        // SAFETY: the token proves these instructions.
        unsafe { self.put_vectors(bits, data, literals) }
    }
}

impl BitWriter<'_> {
    #[inline(always)]
    fn position(&self) -> u64 {
        8 * self.len as u64 + u64::from(self.pending_bits)
    }

    #[inline(always)]
    fn go_back_to(&mut self, position: u64) {
        self.out[self.len] = self.pending as u8;
        (self.len, self.pending_bits) = ((position / 8) as usize, position as u32 % 8);
        self.pending = u64::from(self.out[self.len]) & !(u64::MAX << self.pending_bits);
    }
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn look_up([a, b, c, d]: ByteTable, literals: __m512i) -> __m512i {
    let (low, high) = (_mm512_permutex2var_epi8(a, literals, b), _mm512_permutex2var_epi8(c, literals, d));
    _mm512_mask_blend_epi8(_mm512_movepi8_mask(literals), low, high)
}

/// The sum of each lane's eight bytes.
#[inline]
#[target_feature(enable = "avx512bw")]
fn sum_bytes(bytes: __m512i) -> __m512i {
    _mm512_sad_epu8(bytes, _mm512_setzero_si512())
}

/// Joins the four codes in each lane. They and their lengths have 16 bits each.
#[inline]
#[target_feature(enable = "avx512bw")]
fn join_fours(codes: __m512i, lengths: __m512i) -> Strings {
    // Each second code is multiplied into its place. No code is long enough for a sign to matter.
    let pairs = _mm512_madd_epi16(codes, _mm512_sllv_epi16(_mm512_set1_epi16(1), _mm512_slli_epi32::<16>(lengths)));
    let seconds = _mm512_sllv_epi64(_mm512_srli_epi64::<32>(pairs), sum_bytes(_mm512_slli_epi64::<32>(lengths)));
    (_mm512_or_si512(_mm512_maskz_mov_epi32(0x5555, pairs), seconds), sum_bytes(lengths))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn join(low: Strings, high: Strings) -> Strings {
    (_mm512_or_si512(low.0, _mm512_sllv_epi64(high.0, low.1)), _mm512_add_epi64(low.1, high.1))
}

/// Puts eight strings of 8 to 56 bits. Each completes a byte, so none needs more than its neighbour's last bits.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi2")]
fn put_eights(bits: &mut BitWriter, (codes, lengths): Strings) {
    /// For each byte: the place of its lane's lowest byte, and of its own last bit in the lane.
    const LOWEST: [[u64; 2]; 4] = [[0, 0x0808_0808_0808_0808]; 4];
    const LAST_BITS: [[u8; 8]; 8] = [[7, 15, 23, 31, 39, 47, 55, 63]; 8];
    let last = |lanes| cast::<_, [u64; 8]>(lanes)[7];
    let zeros = _mm512_setzero_si512();
    let mut ends = _mm512_add_epi64(lengths, _mm512_alignr_epi64::<7>(lengths, zeros));
    ends = _mm512_add_epi64(ends, _mm512_alignr_epi64::<6>(ends, zeros));
    ends = _mm512_add_epi64(ends, _mm512_alignr_epi64::<4>(ends, zeros));
    let starts = _mm512_add_epi64(_mm512_sub_epi64(ends, lengths), _mm512_set1_epi64(bits.pending_bits.into()));
    let (shifted, filled) = join((zeros, _mm512_and_si512(starts, _mm512_set1_epi64(7))), (codes, lengths));
    let spare = _mm512_srlv_epi64(shifted, _mm512_and_si512(filled, _mm512_set1_epi64(56)));
    let bytes = _mm512_or_si512(shifted, _mm512_alignr_epi64::<7>(spare, _mm512_set1_epi64(bits.pending as i64)));
    let are_whole = _mm512_cmpgt_epu8_mask(_mm512_shuffle_epi8(filled, cast(LOWEST)), cast(LAST_BITS));
    let bytes: [u8; 64] = cast(_mm512_mask_compress_epi8(bytes, are_whole, bytes));
    bits.out[bits.len..bits.len + 64].copy_from_slice(&bytes);
    let total = bits.pending_bits + last(ends) as u32;
    (bits.len, bits.pending, bits.pending_bits) = (bits.len + total as usize / 8, last(spare), total % 8);
}
