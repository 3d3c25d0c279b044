// Strips of PNGs that are being encoded. The structs mirror src/format/png/cuda/encode.rs, and the symbols are those of
// src/format/png/huffman.rs.
//
// A strip is filtered, planned (its code and its size), and then written.
#pragma once
#include "runs.cuh"

constexpr int THREADS = 512;
constexpr u32 END_OF_BLOCK = 256, SYMBOLS = 286, LONGEST_MATCH = 258, MAX_CODE_BITS = 14;
// Zeros are looked for in aligned groups of this many bytes. A thread codes a group at a time.
constexpr u32 GROUP = 16;
// A chunk's length, name and CRC.
constexpr u32 FRAMING_BYTES = 12;
// The empty stored block that ends a strip: its type, and once that is padded to a byte, its two lengths.
constexpr u32 STORED_TYPE_BITS = 3, STORED_LENGTH_BYTES = 4;

struct Strip {
    // Its first row.
    const u8* pixels;
    // Aligned to a group, with two groups to spare.
    u8* filtered;
    u32 pitch, width, rows;
    // Of a pixel in the file, and in the surface.
    u32 pixel_bytes, stored_bytes;
    u32 is_16_bit, has_row_above, padding;

    INLINE u32 filtered_len() const { return rows * (1 + width * pixel_bytes); }
};

struct Outcome {
    u32 chunk_bytes;
    u32 adler;
};

struct Strips {
    const Strip* strips;
    // For each strip and symbol: its code, first bit lowest, << 4 | its length.
    u32* codes;
    Outcome* outcomes;
    // Where in the output each strip's chunk goes, or its plain rows.
    const u64* starts;
    u8* output;
};

// What one thread codes: the matches of a run that came before or goes on, and then literals.
struct Piece {
    Array<u32, 4> words;
    u32 position, matched;
    // The bytes of the group that are literals.
    u32 from, to;

    // `put` takes a match's symbol, its extra bits, and their number, which counts a zero bit for the distance.
    template <typename Put> INLINE void for_each_match(Put put) const {
        ROLLED for (u32 left = matched; left;) {
            u32 taken = left > LONGEST_MATCH ? min(LONGEST_MATCH, left - 3) : left;
            u32 excess = taken - 3, extra_bits = 29 - __clz(excess | 4);
            if (taken == LONGEST_MATCH) put(SYMBOLS - 1, 0u, 1u);
            else put(257 + 4 * extra_bits + (excess >> extra_bits), excess & ((1 << extra_bits) - 1), extra_bits + 1);
            left -= taken;
        }
    }

    // `put` takes a literal and its position.
    template <typename Put> INLINE void for_each_literal(Put put) const {
        u32 wanted = (1 << to) - (1 << from);
        if (!wanted) return;
        UNROLLED for (u32 index = 0; index < GROUP; index++) {
            if (wanted >> index & 1) put(words[index / 4] >> 8 * (index % 4) & 255, position + index);
        }
    }
};

INLINE bool is_blank(uint4 group) { return !(group.x | group.y | group.z | group.w); }

INLINE u32 first_zeros(uint4 group) {
    u64 low = u64(group.y) << 32 | group.x, high = u64(group.w) << 32 | group.z;
    return low ? (__ffsll(low) - 1) / 8 : 8 + (__ffsll(high) - 1) / 8;
}

INLINE u32 last_zeros(uint4 group) {
    u64 low = u64(group.y) << 32 | group.x, high = u64(group.w) << 32 | group.z;
    return high ? __clzll(high) / 8 : 8 + __clzll(low) / 8;
}

// Each thread's `value` is 0 or greater than all before it. Gives the greatest before this thread's. `latest` carries
// the greatest from one call to the next.
INLINE u32 latest_before(u32 value, u32& latest) {
    __shared__ u32 of_warp[THREADS / 32];
    u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, lower = __ballot_sync(~0u, value) & ((1u << lane) - 1);
    u32 nearest = __shfl_sync(~0u, value, 31 - __clz(lower | 1)), before = lower ? nearest : latest;
    if (lane == 31) of_warp[warp] = max(value, before);
    __syncthreads();
    UNROLLED for (u32 other = 0; other < THREADS / 32; other++) {
        latest = max(latest, of_warp[other]);
        if (other + 1 == warp) before = max(before, latest);
    }
    __syncthreads();
    return before;
}

// Gives `body` the strip's pieces in order, one for each thread at a time. Those past the end are empty.
template <typename Body> INLINE void for_each_piece(const Strip& strip, Body body) {
    // The last group is short, or even empty, and is never part of a run.
    const u32 len = strip.filtered_len(), last = len / GROUP;
    auto load = [&](u32 index) { return __ldg((const uint4*)strip.filtered + min(index, last)); };
    uint4 coming = load(threadIdx.x), after_coming = load(threadIdx.x + 1);
    u32 zeros_start = 0;
    ROLLED for (u32 index = threadIdx.x; index - threadIdx.x <= last; index += THREADS) {
        const uint4 group = coming;
        const bool precedes_run = index + 1 < last && is_blank(after_coming);
        coming = load(index + THREADS), after_coming = load(index + THREADS + 1);
        Piece piece = {{group.x, group.y, group.z, group.w}, index * GROUP, 0, 0, 0};
        u32 trailing = last_zeros(group);
        u32 zeros = piece.position - latest_before(trailing < GROUP ? piece.position + GROUP - trailing : 0, zeros_start);
        // A run's first zero is a literal. A longest match is coded once three more zeros follow it, the shortest match.
        if (index < last && is_blank(group)) {
            u32 spare = zeros + GROUP - 4;
            piece.to = zeros == 0;
            if (spare >= LONGEST_MATCH && spare % LONGEST_MATCH < GROUP) piece.matched = LONGEST_MATCH;
        } else if (index <= last) {
            if (zeros >= GROUP) {
                piece.from = index < last ? first_zeros(group) : 0;
                piece.matched = (zeros - 4) % LONGEST_MATCH + 3 + piece.from;
            }
            piece.to = index == last ? len % GROUP : precedes_run ? min(GROUP + 1 - trailing, GROUP) : GROUP;
        }
        body(piece);
    }
}
