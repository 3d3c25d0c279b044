// Reads the extended source through its textures. Edges follow src/sampling/edge.rs.
#pragma once
#include "format.cuh"

// What `locate` gives where the background shows.
constexpr int OUTSIDE = -1;

INLINE int floor_mod(int value, int divisor) {
    int rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

OUTLINED int fold_periodic(int index, int len, int edge) {
    int period = edge == WRAP ? len : edge == MIRROR ? 2 * len : max(2 * len - 2, 1);
    int phase = floor_mod(index, period);
    return phase < len ? phase : period - phase - (edge == MIRROR);
}

// From an index in the extended image to one in the held part. Kernels may ask for pixels that
// they never use and that are not held, so the result is kept inside.
INLINE int locate(int index, int len, int first_held, int held, int edge) {
    if (u32(index) >= u32(len)) {
        if (edge == BORDER) return OUTSIDE;
        index = edge == CLAMP ? (index < 0 ? 0 : len - 1) : fold_periodic(index, len, edge);
    }
    index -= first_held;
    return min(index < 0 ? index + len : index, held - 1);
}

INLINE int column_of(const Source& source, int x) { return locate(x, source.width, source.left, source.held_width, source.edge); }
INLINE int row_of(const Source& source, int y) { return locate(y, source.height, source.top, source.held_height, source.edge); }

// Whether a rectangle lies in the image and is held in one piece, so that it needs no `locate`.
INLINE bool holds(const Source& source, int left, int top, int right, int bottom) {
    return left >= source.left && right <= min(source.left + source.held_width, source.width) &&
           top >= source.top && bottom <= min(source.top + source.held_height, source.height);
}

struct Box {
    int left, top, right, bottom;
};

INLINE Box held_part(const Source& source, Box box) {
    return {max(box.left, source.left), max(box.top, source.top), min(box.right, min(source.left + source.held_width, source.width)),
            min(box.bottom, min(source.top + source.held_height, source.height))};
}

INLINE uint4 background(const Source& source) {
    return make_uint4(source.background[0], source.background[1], source.background[2], source.background[3]);
}

OUTLINED uint4 load_texel(const u8* row, int column, int lanes, int depth) {
    auto load = [&](int lane) -> u32 {
        int index = column * lanes + min(lane, lanes - 1);
        return depth == U8 ? row[index] : depth == U16 ? ((const u16*)row)[index] : ((const u32*)row)[index];
    };
    return make_uint4(load(0), load(1), load(2), load(3));
}

// The stored samples at a held column and row, of a source that has textures.
INLINE uint4 held_texel(const Source& source, int column, int row) {
    return tex2D<uint4>(source.texels, float(column), float(row) + source.first_row);
}

// The stored samples at a located column and row.
template <int LANES> INLINE uint4 texel(const Source& source, int column, int row) {
    if ((column | row) < 0) return background(source);
    if (source.texels) return held_texel(source, column, row);
    return load_texel(source.data + row * source.pitch, column, LANES, source.format.depth);
}

template <int LANES> INLINE Pixel<LANES> working_texel(const Source& source, int column, int row) {
    return decode(source.format, levels_of<LANES>(source.format, texel<LANES>(source, column, row)));
}

// A chunk of the held part. Kernels that read chunks are launched only if the source has textures
// and is held in one piece from a multiple of 16 pixels. Bytes outside the held part are arbitrary.
INLINE uint4 held_chunk(const Source& source, int chunk, int row) {
    return tex2D<uint4>(source.chunks, float(chunk), float(row) + source.first_row);
}

// The bytes before a held row. Without signs, this is one instruction.
INLINE u64 row_offset(const Source& source, u32 row) { return u64(row) * u32(source.pitch); }

// Asks for a byte, and those round it, without tying up a register until they come.
INLINE void prefetch(const u8* byte) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L1 [%0];" ::"l"(byte));
#endif
}

INLINE void prefetch(const Source& source, int byte, int row) { prefetch(source.data + row * source.pitch + byte); }

template <int LANES, typename T> INLINE uint4 background_chunk(const Source& source) {
    Array<u32, 16 / sizeof(T)> samples;
    UNROLLED for (int index = 0; index < 16 / sizeof(T); index++) samples[index] = source.background[index % LANES];
    return pack_chunk<T>(samples);
}

struct Term {
    int pixel;
    float weight;
};

// One of the three terms of an extrapolated value: the reflected, first or last pixel.
OUTLINED Term reflection(int index, int len, int term) {
    int last = len - 1;
    if (last == 0) return {0, term == 0 ? 1.0f : 0.0f};
    int phase = floor_mod(index, 2 * last), turns = (index - phase) / (2 * last);
    bool reflected = phase > last;
    if (term == 0) return {reflected ? 2 * last - phase : phase, reflected ? -1.0f : 1.0f};
    return term == 1 ? Term{0, float(-2 * turns)} : Term{last, float(2 * (turns + reflected))};
}

INLINE bool is_extrapolated(const Source& source, int x, int y) {
    return source.edge == EXTRAPOLATE && (u32(x) >= u32(source.width) || u32(y) >= u32(source.height));
}

// The levels of any pixel of the extended image.
template <int LANES> INLINE Pixel<LANES> extended_levels(const Source& source, int x, int y) {
    auto at = [&](int x, int y) { return levels_of<LANES>(source.format, texel<LANES>(source, column_of(source, x), row_of(source, y))); };
    if (!is_extrapolated(source, x, y)) return at(x, y);
    Pixel<LANES> sum = {};
    ROLLED for (int row = 0; row < 3; row++) {
        Term down = reflection(y, source.height, row);
        if (down.weight == 0.0f) continue;
        Pixel<LANES> row_sum = {};
        ROLLED for (int column = 0; column < 3; column++) {
            Term across = reflection(x, source.width, column);
            if (across.weight != 0.0f) row_sum = multiply_add(across.weight, at(across.pixel, down.pixel), row_sum);
        }
        sum = multiply_add(down.weight, row_sum, sum);
    }
    return sum;
}
