// Images that are being encoded. The structs mirror src/format/jpeg/cuda/encode.rs.
//
// An image is cut into pieces of a few dozen MCUs. Each is coded on its own into a pool, and the pieces are
// then joined bit to bit, and stuffed.
#pragma once
#include "jpeg_common.cuh"

// Divides by eight times a quantisation step, to the nearest.
struct alignas(8) Divisor {
    u32 half, reciprocal;
};

struct Picture {
    const u8* pixels;
    // 64 for luma and 64 for chroma, in zigzag order.
    const Divisor* divisors;
    u32 pitch, width, height, components;
    u32 luma_across, luma_down, mcu_columns, mcus;
};

struct Album {
    const Picture* pictures;
    Runs runs;
    // Luma's codes, then chroma's.
    const u32* codes;
    // A word's first bit is its highest.
    u32* pool;
    // For each piece: its first word in the pool, its bits, and its bytes once stuffed. The last two are summed in place.
    u32 *piece_words, *piece_bits, *piece_bytes;
    u8* output;
    // The words that the pool has been asked for, then where each picture ends in the output.
    u32* report;
    u32 pool_words, output_bytes;
};
