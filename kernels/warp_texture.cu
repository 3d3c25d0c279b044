// Warps that the texture unit samples: nearest, linear, and the cubic B-spline as four linear fetches.
#include "positions.cuh"

struct alignas(16) FetchPair {
    int offsets[2];
    float weights[2];
};

struct TextureWarp {
    Positions positions;
    // For each 256th of a pixel; null for the linear filter.
    Table<FetchPair> pairs;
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

template <int LANES> INLINE void nearest(const Source& source, const Target& target, const TextureWarp& warp) {
    for_each_pixel(target, [&](int x, int y) {
        Position position = position_of(source, target, warp.positions, x, y);
        store_stored<LANES>(target, x, y, texel<LANES>(source, column_of(source, pixel_of(position.x)), row_of(source, pixel_of(position.y))));
    });
}

template <int LANES> INLINE void linear(const Source& source, const Target& target, const TextureWarp& warp) {
    for_each_pixel(target, [&](int x, int y) {
        Position position = position_of(source, target, warp.positions, x, y);
        store_working(target, x, y, fetch_linear<LANES>(source, position.x >> SUBTEXEL_SHIFT, position.y >> SUBTEXEL_SHIFT));
    });
}

template <int LANES> INLINE void cubic(const Source& source, const Target& target, const TextureWarp& warp) {
    for_each_pixel(target, [&](int x, int y) {
        Position position = position_of(source, target, warp.positions, x, y);
        i64 fine_x = position.x >> SUBTEXEL_SHIFT, fine_y = position.y >> SUBTEXEL_SHIFT;
        FetchPair across = warp.pairs[fine_x & 255], down = warp.pairs[fine_y & 255];
        Pixel<LANES> sum = {};
        ROLLED for (int fetch = 0; fetch < 4; fetch++) {
            bool right = fetch % 2, lower = fetch / 2;
            Pixel<LANES> fetched = fetch_linear<LANES>(source, (fine_x & ~i64(255)) + (right ? across.offsets[1] : across.offsets[0]),
                                                       (fine_y & ~i64(255)) + (lower ? down.offsets[1] : down.offsets[0]));
            sum = multiply_add((right ? across.weights[1] : across.weights[0]) * (lower ? down.weights[1] : down.weights[0]), fetched, sum);
        }
        store_working(target, x, y, sum);
    });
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

// Linear, for plain bytes and position tables, in tiles of 64 x 64. A pixel costs one fetch and a few
// instructions. The unit is fastest when neighbouring threads fetch neighbouring pixels, so the tile
// is gathered in shared memory and stored from there in whole chunks.
template <int LANES> INLINE void linear_bytes(const Source& source, const Target& target, const TextureWarp& warp) {
    constexpr int TILE = 64, CHUNKS = TILE * LANES / 16;
    __shared__ uint4 tile[TILE][CHUNKS + (LANES + 1) / 2];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    auto store_tile = [&](auto bytes) {
        UNROLLED for (int step = 0; step < LANES; step++) {
            int chunk = threadIdx.x % CHUNKS, y = step * (256 / CHUNKS) + threadIdx.x / CHUNKS;
            if (left + chunk * 16 / LANES < target.width && top + y < target.height) store_chunk(target, left * LANES / 16 + chunk, top + y, bytes(chunk, y));
        }
    };
    // A thread takes 4 x 4 pixels, 16 apart, and a warp 8 x 4 adjacent ones.
    int first_x = threadIdx.x % 8 + threadIdx.x / 32 % 2 * 8, first_y = threadIdx.x / 8 % 4 + threadIdx.x / 64 * 4;
    Box box = footprint<2>(source, target, warp.positions, left, top, TILE, TILE);
    // From the box's corner, positions fit 32 bits.
    auto column_at = [&](int step) -> Array<u32, 2> {
        Position column = warp.positions.columns[min(left + first_x + 16 * step, target.width - 1)];
        return {u32(column.x) + warp.positions.bias - (u32(box.left) << FRACTION_BITS), u32(column.y) + warp.positions.bias - (u32(box.top) << FRACTION_BITS)};
    };
    auto row_at = [&](int step) -> Array<u32, 2> {
        Position row = warp.positions.rows[min(top + first_y + 16 * step, target.height - 1)];
        return {u32(row.x), u32(row.y)};
    };
    // Turned fetches miss the cache a few bytes at a time, so whole lines are asked for first. No box is 128 pixels wide.
    Box held = {max(box.left, source.left), max(box.top, source.top), min(box.right, min(source.left + source.held_width, source.width)),
                min(box.bottom, min(source.top + source.held_height, source.height))};
    constexpr int LINE = 32 * LANES, LINES = 4;
    int byte = ((held.left - source.left) * LANES & -LINE) + threadIdx.x % LINES * LINE;
    if (held.left < held.right && byte < (held.right - source.left) * LANES) {
        ROLLED for (int y = held.top + threadIdx.x / LINES; y < held.bottom; y += 256 / LINES) prefetch(source, byte, y - source.top);
    }
    Array<u32, 2> columns[4], rows[4];
    UNROLLED for (int step = 0; step < 4; step++) columns[step] = column_at(step), rows[step] = row_at(step);
    if (shows_only_background(source, box)) return store_tile([&](int, int) { return background_chunk<LANES, u8>(source); });

    // At the image's edge, a bit marks each pixel that reaches past it, and another each that shows only the background.
    u32 past_edge = 0, empty = 0;
    if (!holds(source, box.left, box.top, box.right, box.bottom)) {
        u32 inner_width = max(held.right - held.left - 1, 0), inner_height = max(held.bottom - held.top - 1, 0);
        UNROLLED for (int index = 0; index < 16; index++) {
            auto column = columns[index % 4], row = rows[index / 4];
            int x = box.left + ((column[0] + row[0]) >> FRACTION_BITS), y = box.top + ((column[1] + row[1]) >> FRACTION_BITS);
            if (u32(x - held.left) >= inner_width || u32(y - held.top) >= inner_height) past_edge |= 1 << index;
            if (u32(x + 1) > u32(source.width) || u32(y + 1) > u32(source.height)) empty |= 1 << index;
        }
        if (source.edge != BORDER) empty = 0;
    }

    Target staged = {(u8*)tile, sizeof tile[0]};
    auto stage = [&](int index, uint4 stored) { store_as<LANES, u8>(staged, first_x + index % 4 * 16, first_y + index / 4 * 16, stored); };
    // Under the exponent of 32768, a position's top 16 bits are its value in steps of 1/256.
    auto coordinate = [](u32 fixed, float corner) { return __uint_as_float(__byte_perm(fixed, 0x47000000, 0x7632)) + corner; };
    float corner_x = float(box.left - source.left) - 32767.5f, corner_y = float(box.top - source.top) + source.first_row - 32767.5f;
    Pixel<LANES> fetched[16];
    UNROLLED for (int index = 0; index < 16; index++) {
        auto column = columns[index % 4], row = rows[index / 4];
        fetched[index] = filtered_at<LANES>(source, coordinate(column[0] + row[0], corner_x), coordinate(column[1] + row[1], corner_y));
    }
    UNROLLED for (int index = 0; index < 16; index++) {
        // The unit gives a whole number of 65535ths, which is never halfway between two levels.
        auto level = [&](int lane) { return __float_as_uint(fmaf(fetched[index][lane % LANES], 255.0f, INTEGER_SHIFT)); };
        stage(index, make_uint4(level(0), level(1), level(2), level(3)));
    }

    // The marked pixels are done again.
    if (empty) UNROLLED for (int index = 0; index < 16; index++) {
        if (empty >> index & 1) stage(index, background(source));
    }
    ROLLED for (u32 pending = past_edge & ~empty; pending; pending &= pending - 1) {
        int index = __ffs(pending) - 1;
        Position column = warp.positions.columns[min(left + first_x + index % 4 * 16, target.width - 1)];
        Position row = warp.positions.rows[min(top + first_y + index / 4 * 16, target.height - 1)];
        i64 x = column.x + row.x + warp.positions.bias, y = column.y + row.y + warp.positions.bias;
        stage(index, fetch_linear_bytes<LANES>(source, x >> SUBTEXEL_SHIFT, y >> SUBTEXEL_SHIFT));
    }
    __syncthreads();
    store_tile([&](int chunk, int y) { return tile[y][chunk]; });
}

KERNEL_FOR_LANES(nearest, 256, Own<TextureWarp>, nearest)
KERNEL_FOR_LANES(linear, 256, Own<TextureWarp>, linear)
KERNEL_FOR_LANES(cubic, 256, Own<TextureWarp>, cubic)
KERNEL_FOR_LANES(linear_bytes, 256, Own<TextureWarp>, linear_bytes)
