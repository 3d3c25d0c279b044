// Warps that the texture unit samples: nearest, linear, and the cubic B-spline as four linear fetches.
#include "warp_fetch.cuh"

struct TextureWarp {
    Positions positions;
    // For each 256th of a pixel; null for the linear filter.
    Table<FetchPair> pairs;
};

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
        store_working(target, x, y, fetch_cubic<LANES>(source, warp.pairs, position));
    });
}

// Linear, for plain bytes and position tables. A pixel costs one fetch and a few instructions.
template <int LANES> INLINE void linear_bytes(const Source& source, const Target& target, const TextureWarp& warp) {
    constexpr int TILE = BYTE_TILE;
    __shared__ ByteTile<LANES> tile;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE, first_x = first_column(), first_y = first_row();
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
    Box held = held_part(source, box);
    prefetch_box<LANES>(source, held);
    Array<u32, 2> columns[4], rows[4];
    UNROLLED for (int step = 0; step < 4; step++) columns[step] = column_at(step), rows[step] = row_at(step);
    if (shows_only_background(source, box)) return store_background<LANES>(source, target);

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

    // Under the exponent of 32768, a position's top 16 bits are its value in steps of 1/256.
    auto coordinate = [](u32 fixed, float corner) { return __uint_as_float(__byte_perm(fixed, 0x47000000, 0x7632)) + corner; };
    float corner_x = float(box.left - source.left) - 32767.5f, corner_y = float(box.top - source.top) + source.first_row - 32767.5f;
    Pixel<LANES> fetched[16];
    UNROLLED for (int index = 0; index < 16; index++) {
        auto column = columns[index % 4], row = rows[index / 4];
        fetched[index] = filtered_at<LANES>(source, coordinate(column[0] + row[0], corner_x), coordinate(column[1] + row[1], corner_y));
    }
    UNROLLED for (int index = 0; index < 16; index++) tile.put(index, bytes_of(fetched[index]));

    // The marked pixels are done again.
    if (empty) UNROLLED for (int index = 0; index < 16; index++) {
        if (empty >> index & 1) tile.put(index, background(source));
    }
    ROLLED for (u32 pending = past_edge & ~empty; pending; pending &= pending - 1) {
        int index = __ffs(pending) - 1;
        Position column = warp.positions.columns[min(left + first_x + index % 4 * 16, target.width - 1)];
        Position row = warp.positions.rows[min(top + first_y + index / 4 * 16, target.height - 1)];
        i64 x = column.x + row.x + warp.positions.bias, y = column.y + row.y + warp.positions.bias;
        tile.put(index, fetch_linear_bytes<LANES>(source, x >> SUBTEXEL_SHIFT, y >> SUBTEXEL_SHIFT));
    }
    tile.store(target);
}

KERNEL_FOR_LANES(nearest, 256, Own<TextureWarp>, nearest)
KERNEL_FOR_LANES(linear, 256, Own<TextureWarp>, linear)
KERNEL_FOR_LANES(cubic, 256, Own<TextureWarp>, cubic)
KERNEL_FOR_LANES(linear_bytes, 256, Own<TextureWarp>, linear_bytes)
