// Reads working values four samples at a time, and stages a box of them in shared memory.
#pragma once
#include "source.cuh"

// Four samples: 4 / LANES pixels.
struct alignas(16) Quad : Pixel<4> {};

INLINE Quad byte_quad(u32 word) { return {byte_as_float(word, 0), byte_as_float(word, 1), byte_as_float(word, 2), byte_as_float(word, 3)}; }

template <int LANES> INLINE Quad linear_quad(const Format& format, u32 word) {
    Quad quad;
    UNROLLED for (int index = 0; index < 4; index++) {
        quad[index] = is_color<LANES>(format, index % LANES) ? __ldg(format.linear_levels + __byte_perm(word, 0, 0x4440 + index)) : byte_as_float(word, index);
    }
    return quad;
}

INLINE bool is_linear_rgb(const Format& format) { return is_full_bytes(format) && format.channels == 3 && format.linear && !format.weighted; }

// The working values of the words that `load` gives, but for any weighting.
template <int LANES, int COUNT, typename Load> INLINE Array<Quad, COUNT> byte_quads(const Format& format, Load load) {
    u32 words[COUNT];
    UNROLLED for (int index = 0; index < COUNT; index++) words[index] = load(index);
    Array<Quad, COUNT> quads;
    if (format.linear) UNROLLED for (int index = 0; index < COUNT; index++) quads[index] = linear_quad<LANES>(format, words[index]);
    else UNROLLED for (int index = 0; index < COUNT; index++) quads[index] = byte_quad(words[index]);
    return quads;
}

template <int LANES> OUTLINED Quad linearized(Quad quad, float maxval, int bands) {
    UNROLLED for (int index = 0; index < 4; index++) {
        if (index % LANES < COLORS<LANES> || bands) quad[index] = linearize(quad[index], maxval);
    }
    return quad;
}

// The working values at a held column, which is a whole number of quads in, for each held row that `row` gives.
// All loads are in flight before the first is used.
template <int LANES, int COUNT, typename Row> INLINE Array<Quad, COUNT> working_quads(const Source& source, int column, Row row) {
    const Format& format = source.format;
    const u8 *first = source.data + (column * LANES << format.depth), *places[COUNT];
    UNROLLED for (int index = 0; index < COUNT; index++) places[index] = first + row_offset(source, row(index));
    Array<Quad, COUNT> quads;
    if (format.depth == U8) {
        quads = byte_quads<LANES, COUNT>(format, [&](int index) { return __ldg((const u32*)places[index]); });
    } else {
        if (format.depth == F32) UNROLLED for (int index = 0; index < COUNT; index++) {
            float4 floats = __ldg((const float4*)places[index]);
            quads[index] = {floats.x, floats.y, floats.z, floats.w};
        } else UNROLLED for (int index = 0; index < COUNT; index++) {
            uint2 pairs = __ldg((const uint2*)places[index]);
            UNROLLED for (int sample = 0; sample < 4; sample++) {
                quads[index][sample] = __uint_as_float(__byte_perm(sample < 2 ? pairs.x : pairs.y, 0x4b000000, sample % 2 ? 0x7432 : 0x7410)) - INTEGER_SHIFT;
            }
        }
        if (format.linear) UNROLLED for (int index = 0; index < COUNT; index++) quads[index] = linearized<LANES>(quads[index], format.maxval, format.bands);
    }
    if (LANES > 1 && format.weighted) UNROLLED for (int index = 0; index < COUNT; index++) quads[index] = weighed<LANES>(format, quads[index]);
    return quads;
}

// A staged pixel, as working values.
template <int LANES_> struct alignas(4 * LANES_) FloatCell {
    static constexpr int LANES = LANES_;
    Pixel<LANES> working;

    template <int COUNT, typename Row> static INLINE auto quads(const Source& source, int column, Row row) { return working_quads<LANES, COUNT>(source, column, row); }
    static INLINE FloatCell at(const Source& source, int x, int y) { return {decode(source.format, extended_levels<LANES>(source, x, y))}; }
    static INLINE bool is_weighted(const Format& output) { return output.weighted; }
    INLINE Pixel<LANES> values(const Format&) const { return working; }
};

// The cells in 16 bytes.
template <typename Cell> constexpr int QUAD_CELLS = 16 / sizeof(Cell);

// The block's 256 threads stage a box of the extended source, in rows of `stride` cells that start at a whole quad.
// It is at most ACROSS quads wide.
template <typename Cell, int ACROSS> INLINE void stage(const Source& source, Box box, int stride, Cell* cells) {
    constexpr int CELLS = QUAD_CELLS<Cell>, STEP = 256 / ACROSS, BATCH = 5;
    int first = threadIdx.x / ACROSS, place = threadIdx.x % ACROSS * CELLS, x = (box.left & -CELLS) + place;
    if (first >= STEP || x >= box.right) return;
    auto cell = [&](int y) { return cells + (y - box.top) * stride + place; };
    Box held = held_part(source, {x, box.top, x + CELLS, box.bottom});
    if (held.right - held.left < CELLS) held.bottom = held.top;
    ROLLED for (int y = held.top + first; y < held.bottom; y += BATCH * STEP) {
        auto quads = Cell::template quads<BATCH>(source, x - source.left, [&](int index) { return min(y + index * STEP, held.bottom - 1) - source.top; });
        UNROLLED for (int index = 0; index < BATCH; index++) {
            if (y + index * STEP < held.bottom) *(Quad*)cell(y + index * STEP) = quads[index];
        }
    }
    if (held.bottom - held.top == box.bottom - box.top) return;
    ROLLED for (int y = box.top + first; y < box.bottom; y += STEP) {
        if (y >= held.top && y < held.bottom) continue;
        ROLLED for (int own = max(box.left - x, 0); own < min(box.right - x, CELLS); own++) cell(y)[own] = Cell::at(source, x + own, y);
    }
}
