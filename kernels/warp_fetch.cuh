// Fetches of the texture unit, and the tiles of the warps that use them.
#pragma once
#include "positions.cuh"

struct alignas(16) FetchPair {
    int offsets[2];
    float weights[2];
};

// One channel of the linear filter, in software: `blend` in src/sampling/texture.rs.
OUTLINED float blend(int depth, int across, int down, float4 corners) {
    int both = (across * down + 128) >> 8;
    int weights[4] = {256 - across - down + both, across - both, down - both, both};
    float texels[4] = {corners.x, corners.y, corners.z, corners.w};
    if (depth != F32) {
        float sum = 128.0f;
        UNROLLED for (int corner = 0; corner < 4; corner++) sum += float(weights[corner]) * (texels[corner] * (depth == U8 ? 257.0f : 1.0f));
        return floorf(sum / 256.0f) / 65535.0f;
    }
    auto exponent = [](float value) { return int(__float_as_uint(value) >> 23 & 255); };
    auto power_of_two = [](int power) { return __longlong_as_double(i64(1023 + power) << 52); };
    bool read[4] = {true, across != 0, down != 0, across != 0 && down != 0}, only_negative_zeros = true;
    int largest = 0;
    float special = 0.0f;
    UNROLLED for (int corner = 0; corner < 4; corner++) {
        if (read[corner] && exponent(texels[corner]) == 255) special += texels[corner];
        only_negative_zeros &= !read[corner] || __float_as_uint(texels[corner]) >> 23 == 256;
        if (weights[corner] == 0 || exponent(texels[corner]) == 0) texels[corner] = 0.0f;
        largest = max(largest, exponent(texels[corner]));
    }
    if (special != 0.0f) return special;
    int quantum = largest - 126 - 28;
    double sum = 0.0;
    UNROLLED for (int corner = 0; corner < 4; corner++) sum += double(weights[corner]) * trunc(double(texels[corner]) * power_of_two(-quantum));
    double rounded = __longlong_as_double((__double_as_longlong(sum * power_of_two(quantum - 8)) + (1 << 28)) & ~i64((1 << 29) - 1));
    return fabs(rounded) < 1.1754943508222875e-38 ? (only_negative_zeros || sum < 0.0 ? -0.0f : 0.0f) : float(rounded);
}

template <int LANES> INLINE Pixel<LANES> filtered_at(const Source& source, float x, float y) {
    float4 fetched = tex2D<float4>(source.filtered, x, y);
    float all[4] = {fetched.x, fetched.y, fetched.z, fetched.w};
    Pixel<LANES> pixel;
    UNROLLED for (int lane = 0; lane < LANES; lane++) pixel[lane] = all[lane];
    return pixel;
}

// Some 256ths of a pixel on from a held texel. The unit is handed a multiple of 1/256, which is exact in f32.
template <int LANES> INLINE Pixel<LANES> filtered_between(const Source& source, int column, int row, int across, int down) {
    return filtered_at<LANES>(source, float(column * 256 + across + 128) / 256.0f, float(row * 256 + down + 128) / 256.0f + source.first_row);
}

// One linear fetch, in levels, at a position in 256ths of a pixel.
// Where an edge parts the four texels, the model stands in for it.
template <int LANES> INLINE Pixel<LANES> fetch_linear(const Source& source, i64 fine_x, i64 fine_y) {
    int x = int(fine_x >> 8), y = int(fine_y >> 8), across = fine_x & 255, down = fine_y & 255;
    int column = x - source.left, row = y - source.top;
    bool adjacent = holds(source, x, y, x + 2, y + 2);
    if (!adjacent && source.edge == BORDER && shows_only_background(source, {x, y, x + 2, y + 2})) {
        return levels_of<LANES>(source.format, background(source));
    }
    if (!adjacent && source.edge == WRAP) {
        column = column_of(source, x), row = row_of(source, y);
        adjacent = column + 1 < source.held_width && row + 1 < source.held_height;
    }
    Pixel<LANES> pixel;
    if (adjacent && source.filtered) {
        pixel = filtered_between<LANES>(source, column, row, across, down);
    } else {
        Pixel<LANES> a = {}, b = {}, c = {}, d = {};
        ROLLED for (int corner = 0; corner < 4; corner++) a = b, b = c, c = d, d = extended_levels<LANES>(source, x + corner % 2, y + corner / 2);
        UNROLLED for (int lane = 0; lane < LANES; lane++) pixel[lane] = blend(source.format.depth, across, down, make_float4(a[lane], b[lane], c[lane], d[lane]));
    }
    float full_scale = source.format.depth == U8 ? 255.0f : source.format.depth == U16 ? 65535.0f : 1.0f;
    UNROLLED for (int lane = 0; lane < LANES; lane++) pixel[lane] *= full_scale;
    return pixel;
}

// Calls `visit` for each pixel of the block's 32 x 32 tile. A warp takes 8 x 4, which suits the texture cache at any angle.
template <typename Visit> INLINE void for_each_pixel(const Target& target, Visit visit) {
    constexpr int TILE = 32;
    int lane = threadIdx.x % 32;
    ROLLED for (int patch = threadIdx.x / 32; patch < TILE * TILE / 32; patch += 8) {
        int x = blockIdx.x * TILE + patch % (TILE / 8) * 8 + lane % 8, y = blockIdx.y * TILE + patch / (TILE / 8) * 4 + lane / 8;
        if (x < target.width && y < target.height) visit(x, y);
    }
}

template <int LANES> INLINE Pixel<LANES> fetch_cubic(const Source& source, const FetchPair* pairs, Position position) {
    i64 fine_x = position.x >> SUBTEXEL_SHIFT, fine_y = position.y >> SUBTEXEL_SHIFT;
    FetchPair across = pairs[fine_x & 255], down = pairs[fine_y & 255];
    Pixel<LANES> sum = {};
    ROLLED for (int fetch = 0; fetch < 4; fetch++) {
        bool right = fetch % 2, lower = fetch / 2;
        Pixel<LANES> fetched = fetch_linear<LANES>(source, (fine_x & ~i64(255)) + (right ? across.offsets[1] : across.offsets[0]),
                                                   (fine_y & ~i64(255)) + (lower ? down.offsets[1] : down.offsets[0]));
        sum = multiply_add((right ? across.weights[1] : across.weights[0]) * (lower ? down.weights[1] : down.weights[0]), fetched, sum);
    }
    return sum;
}

// The stored bytes of one linear fetch from plain bytes, wherever its texels lie. In integers the model is short.
template <int LANES> INLINE uint4 fetch_linear_bytes(const Source& source, i64 fine_x, i64 fine_y) {
    int x = int(fine_x >> 8), y = int(fine_y >> 8), across = fine_x & 255, down = fine_y & 255, both = (across * down + 128) >> 8;
    int left = column_of(source, x), top = row_of(source, y);
    u32 levels[4] = {};
    if (source.edge == WRAP && left + 1 < source.held_width && top + 1 < source.held_height) {
        Pixel<LANES> pixel = filtered_between<LANES>(source, left, top, across, down);
        UNROLLED for (int lane = 0; lane < LANES; lane++) levels[lane] = round_byte(pixel[lane] * 255.0f);
    } else {
        int right = column_of(source, x + 1), bottom = row_of(source, y + 1);
        UNROLLED for (int corner = 0; corner < 4; corner++) {
            int column = corner % 2 ? right : left, row = corner / 2 ? bottom : top;
            int weight = corner == 0 ? 256 - across - down + both : corner == 3 ? both : (corner == 1 ? across : down) - both;
            uint4 stored = (column | row) < 0 ? background(source) : held_texel(source, column, row);
            UNROLLED for (int lane = 0; lane < LANES; lane++) levels[lane] += weight * word_of(stored, lane);
        }
        UNROLLED for (int lane = 0; lane < LANES; lane++) levels[lane] = (((levels[lane] * 257 + 128) >> 8) + 128) / 257;
    }
    return make_uint4(levels[0], levels[1], levels[2], levels[3]);
}

// The unit gives a whole number of 65535ths, which is never halfway between two levels.
template <int LANES> INLINE uint4 bytes_of(Pixel<LANES> fetched) {
    auto level = [&](int lane) { return __float_as_uint(fmaf(fetched[lane % LANES], 255.0f, INTEGER_SHIFT)); };
    return make_uint4(level(0), level(1), level(2), level(3));
}

// The side of a block's tile of plain bytes. A thread takes 4 x 4 pixels, 16 apart, and a warp 8 x 4 adjacent ones.
constexpr int BYTE_TILE = 64;
INLINE int first_column() { return threadIdx.x % 8 + threadIdx.x / 32 % 2 * 8; }
INLINE int first_row() { return threadIdx.x / 8 % 4 + threadIdx.x / 64 * 4; }

template <int LANES, typename Bytes> INLINE void store_tile(const Target& target, Bytes bytes) {
    constexpr int CHUNKS = BYTE_TILE * LANES / 16;
    int left = blockIdx.x * BYTE_TILE, top = blockIdx.y * BYTE_TILE;
    UNROLLED for (int step = 0; step < LANES; step++) {
        int chunk = threadIdx.x % CHUNKS, y = step * (256 / CHUNKS) + threadIdx.x / CHUNKS;
        if (left + chunk * 16 / LANES < target.width && top + y < target.height) store_chunk(target, left * LANES / 16 + chunk, top + y, bytes(chunk, y));
    }
}

template <int LANES> INLINE void store_background(const Source& source, const Target& target) {
    store_tile<LANES>(target, [&](int, int) { return background_chunk<LANES, u8>(source); });
}

// The unit is fastest when neighbouring threads fetch neighbouring pixels, so a tile is gathered in shared memory
// and stored from there in whole chunks.
template <int LANES> struct ByteTile {
    uint4 rows[BYTE_TILE][BYTE_TILE * LANES / 16 + (LANES + 1) / 2];

    // One of this thread's 16 pixels, counted from the `first` of one of its rows.
    INLINE void put(int index, uint4 stored, int first = 0) {
        store_as<LANES, u8>({(u8*)rows, sizeof rows[0]}, first_column() + index % 4 * 16, first_row() + first * 4 + index / 4 * 16, stored);
    }

    INLINE void store(const Target& target) {
        __syncthreads();
        store_tile<LANES>(target, [&](int chunk, int y) { return rows[y][chunk]; });
    }
};

// Turned fetches miss the cache a few bytes at a time, so whole lines are asked for first, up to 128 pixels across.
template <int LANES> INLINE void prefetch_box(const Source& source, Box held) {
    constexpr int LINE = 32 * LANES, LINES = 4;
    int byte = ((held.left - source.left) * LANES & -LINE) + threadIdx.x % LINES * LINE;
    if (held.left < held.right && byte < (held.right - source.left) * LANES) {
        ROLLED for (int y = held.top + threadIdx.x / LINES; y < held.bottom; y += 256 / LINES) prefetch(source, byte, y - source.top);
    }
}
