// Where a warp's output pixels sample the source, as in src/pass/warp/positions.rs.
#pragma once
#include "source.cuh"

constexpr int FRACTION_BITS = 24;
constexpr int SUBTEXEL_SHIFT = FRACTION_BITS - 8;

struct alignas(16) Position {
    i64 x, y;
};

struct Positions {
    // For the target's columns and rows; null for the positions of NVIDIA's sample, which use the floats.
    Table<Position> columns;
    Table<Position> rows;
    float cos, sin, half_width, half_height;
    int normalized_bits;
    int bias;
};

OUTLINED i64 normalized_position(float turned, int len, int bits) {
    i64 steps = i64(floorf((turned / float(len) + 0.5f) * float(1 << bits)));
    return steps * len * (1 << (FRACTION_BITS - bits)) - (1 << (FRACTION_BITS - 1));
}

// `x` and `y` count from the target's corner.
INLINE Position position_of(const Source& source, const Target& target, const Positions& positions, int x, int y) {
    if (!positions.columns.is_null()) {
        Position column = positions.columns[x], row = positions.rows[y];
        return {column.x + row.x + positions.bias, column.y + row.y + positions.bias};
    }
    float u = float(target.left + x) - positions.half_width, v = float(target.top + y) - positions.half_height;
    return {normalized_position(u * positions.cos - v * positions.sin, source.width, positions.normalized_bits) + positions.bias,
            normalized_position(v * positions.cos + u * positions.sin, source.height, positions.normalized_bits) + positions.bias};
}

INLINE int pixel_of(i64 fixed) { return int(fixed >> FRACTION_BITS); }

// For each tap, its weight as a polynomial in the position's fraction, from the constant up.
using Polynomials = float[6][12];

template <int TAPS> INLINE Array<float, TAPS> weights_at(const Polynomials& polynomials, u32 fixed) {
    constexpr int TERMS = TAPS == 6 ? 12 : TAPS;
    // Read as a float, an integer below 2^24 is itself times 2^-149.
    float fraction = __uint_as_float(fixed & ((1 << FRACTION_BITS) - 1)) * 0x1p125f;
    Array<float, TAPS> weights;
    UNROLLED for (int tap = 0; tap < TAPS; tap++) {
        float sum = polynomials[tap][TERMS - 1];
        UNROLLED for (int term = TERMS - 2; term >= 0; term--) sum = fmaf(sum, fraction, polynomials[tap][term]);
        weights[tap] = sum;
    }
    return weights;
}

// The first and last pixels among the corners that each group of four threads has. The whole warp must call it.
INLINE Box box_round(Position corner) {
    Box box = {pixel_of(corner.x), pixel_of(corner.y), pixel_of(corner.x), pixel_of(corner.y)};
    UNROLLED for (int other = 1; other <= 2; other++) {
        box = {min(box.left, __shfl_xor_sync(~0u, box.left, other)), min(box.top, __shfl_xor_sync(~0u, box.top, other)),
               max(box.right, __shfl_xor_sync(~0u, box.right, other)), max(box.bottom, __shfl_xor_sync(~0u, box.bottom, other))};
    }
    return box;
}

// The source pixels that a tile of the target reads. The whole warp must call it.
template <int TAPS>
INLINE Box footprint(const Source& source, const Target& target, const Positions& positions, int left, int top, int width, int height) {
    // Each thread of a group of four takes one corner.
    int x = threadIdx.x & 1 ? min(left + width, target.width) - 1 : left, y = threadIdx.x & 2 ? min(top + height, target.height) - 1 : top;
    Position corner = position_of(source, target, positions, x, y);
    Box box = box_round(corner);
    int slack = positions.columns.is_null(), before = (TAPS - 1) / 2 + slack, after = TAPS / 2 + 1 + slack;
    return {box.left - before, box.top - before, box.right + after, box.bottom + after};
}

// Plain integers keep a constant exactly, and every format keeps zeros, so far from the image there is nothing to work out.
INLINE bool shows_only_background(const Source& source, Box box) {
    bool outside = box.right <= 0 || box.bottom <= 0 || box.left >= source.width || box.top >= source.height;
    bool is_zero = true;
    UNROLLED for (int lane = 0; lane < 4; lane++) is_zero &= lane >= source.format.channels || !source.background[lane];
    return outside && source.edge == BORDER && (is_zero || (source.format.depth != F32 && is_plain(source.format)));
}
