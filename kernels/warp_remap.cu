// Warps by any matrix or map, as in src/pass/warp/remap/. Nothing here depends on how far apart the samples lie.
#include "quads.cuh"
#include "warp_fetch.cuh"

enum PointKind { AFFINE, PERSPECTIVE, MAP };

struct Points {
    // From a sample's column and row to homogeneous x, y and w.
    double matrix[3][3];
    double horizon;
    // Added to a point, this leaves its position in the low bits.
    double anchor;
    // For the target's pixels, row after row; null for a matrix.
    Table<float2> map;
    // For each 256th of a pixel; null but for the cubic B-spline.
    Table<FetchPair> pairs;
    int samples_across, samples_down;
};

struct Weights {
    Polynomials polynomials;
};

// The bits of 1.5 * 2^28, where a double counts in steps of 2^-24.
constexpr i64 ORIGIN = 0x41b8000000000000;

// Anchored points, as the bits of doubles. Behind the horizon x is 0.
INLINE Position anchored(float2 point, double anchor_x, double anchor_y) {
    return {__double_as_longlong(double(point.x) + anchor_x), __double_as_longlong(double(point.y) + anchor_y)};
}

INLINE double homogeneous(const Points& points, int axis, double x, double y) {
    return fma(points.matrix[axis][0], x, fma(points.matrix[axis][1], y, points.matrix[axis][2]));
}

template <PointKind KIND, bool CHECKED = true> INLINE Position anchored(const Points& points, double x, double y, double anchor_x, double anchor_y) {
    double w = KIND == AFFINE ? 1.0 : homogeneous(points, 2, x, y), scale = 1.0 / w;
    Position bits = {__double_as_longlong(fma(homogeneous(points, 0, x, y), scale, anchor_x)),
                     __double_as_longlong(fma(homogeneous(points, 1, x, y), scale, anchor_y))};
    if (CHECKED && KIND == PERSPECTIVE && !(w > points.horizon)) bits.x = 0;
    return bits;
}

INLINE bool is_visible(Position bits) { return bits.x >> 52 == ORIGIN >> 52 && bits.y >> 52 == ORIGIN >> 52; }
INLINE Position position_in(Position bits) { return {bits.x - ORIGIN, bits.y - ORIGIN}; }

INLINE float2 map_entry(const Target& target, const Points& points, int x, int y) {
    return __ldg(points.map + i64(y) * target.width + x);
}

// Of one sample of a pixel, which counts from the target's corner.
INLINE Position anchored_sample(const Target& target, const Points& points, int x, int y, int across = 0, int down = 0) {
    if (!points.map.is_null()) return anchored(map_entry(target, points, x, y), points.anchor, points.anchor);
    double column = double(i64(target.left + x) * points.samples_across + across), row = double(i64(target.top + y) * points.samples_down + down);
    return anchored<PERSPECTIVE>(points, column, row, points.anchor, points.anchor);
}

template <int LANES> INLINE void nearest(const Source& source, const Target& target, const Own<Points>& points) {
    for_each_pixel(target, [&](int x, int y) {
        Position bits = anchored_sample(target, points, x, y);
        uint4 stored = background(source);
        if (is_visible(bits)) stored = texel<LANES>(source, column_of(source, pixel_of(position_in(bits).x)), row_of(source, pixel_of(position_in(bits).y)));
        store_stored<LANES>(target, x, y, stored);
    });
}

// Stores each pixel's mean of what `sample` gives at its positions.
template <int LANES, typename Sample> INLINE void average(const Source& source, const Target& target, const Points& points, Sample sample) {
    for_each_pixel(target, [&](int x, int y) {
        Pixel<LANES> nothing, total;
        UNROLLED for (int lane = 0; lane < LANES; lane++) total[lane] = nothing[lane] = -0.0f;
        ROLLED for (int down = 0; down < points.samples_down; down++) {
            Pixel<LANES> row = nothing;
            ROLLED for (int across = 0; across < points.samples_across; across++) {
                Position bits = anchored_sample(target, points, x, y, across, down);
                row = multiply_add(1.0f, is_visible(bits) ? sample(position_in(bits)) : decode(source.format, levels_of<LANES>(source.format, background(source))), row);
            }
            total = multiply_add(1.0f, row, total);
        }
        int count = points.samples_across * points.samples_down;
        if (count > 1) UNROLLED for (int lane = 0; lane < LANES; lane++) total[lane] /= float(count);
        store_working(target, x, y, total);
    });
}

template <int LANES> INLINE void linear(const Source& source, const Target& target, const Own<Points>& points) {
    average<LANES>(source, target, points, [&](Position position) {
        return fetch_linear<LANES>(source, position.x >> SUBTEXEL_SHIFT, position.y >> SUBTEXEL_SHIFT);
    });
}

template <int LANES> INLINE void cubic(const Source& source, const Target& target, const Own<Points>& points) {
    average<LANES>(source, target, points, [&](Position position) { return fetch_cubic<LANES>(source, points.pairs, position); });
}

// Gives the first weight, and moves it to the end. A rolled loop cannot index registers.
template <int TAPS> INLINE float next_weight(Array<float, TAPS>& weights) {
    float first = weights[0];
    UNROLLED for (int tap = 1; tap < TAPS; tap++) weights[tap - 1] = weights[tap];
    return weights[TAPS - 1] = first;
}

using ExactRemap = Both<Weights, Points>;

template <int LANES, int TAPS> INLINE Pixel<LANES> sample_exactly(const Source& source, const Polynomials& polynomials, Position position) {
    Array<float, TAPS> across = weights_at<TAPS>(polynomials, u32(position.x)), down = weights_at<TAPS>(polynomials, u32(position.y));
    int left = pixel_of(position.x) - (TAPS / 2 - 1), top = pixel_of(position.y) - (TAPS / 2 - 1);
    bool is_quick = source.texels && needs_no_curve(source.format) && holds(source, left, top, left + TAPS, top + TAPS);
    Pixel<LANES> sum = {};
    ROLLED for (int x = left; x < left + TAPS; x++) {
        Pixel<LANES> column = {};
        if (is_quick) {
            uint4 stored[TAPS];
            UNROLLED for (int tap = 0; tap < TAPS; tap++) stored[tap] = held_texel(source, x - source.left, top + tap - source.top);
            Array<Pixel<LANES>, TAPS> working = working_of<LANES>(source.format, stored);
            UNROLLED for (int tap = 0; tap < TAPS; tap++) column = multiply_add(down[tap], working[tap], column);
        } else {
            ROLLED for (int y = top; y < top + TAPS; y++) column = multiply_add(next_weight(down), decode(source.format, extended_levels<LANES>(source, x, y)), column);
        }
        sum = multiply_add(next_weight(across), column, sum);
    }
    return sum;
}

template <int LANES, int TAPS> INLINE void exact(const Source& source, const Target& target, const ExactRemap& remap) {
    average<LANES>(source, target, remap, [&](Position position) { return sample_exactly<LANES, TAPS>(source, remap.polynomials, position); });
}

// One linear sample for each pixel of four bytes, in tiles 32 wide and 128 high. A warp takes 8 x 4.
INLINE void exact_words(const Source& source, const Target& target, const ExactRemap& remap) {
    int x = blockIdx.x * 32 + threadIdx.x % 8 + threadIdx.x / 32 % 4 * 8, top = blockIdx.y * 128 + threadIdx.x / 8 % 4 + threadIdx.x / 128 * 4;
    if (x >= target.width) return;
    Box held = held_part(source, {0, 0, source.width, source.height});
    // A bit marks each pixel that reaches past the held part.
    u32 pending = 0;
    auto sample_inside = [&](const Format& input, const Target& target) {
        double column = target.left + x, row = target.top + top;
        ROLLED for (int y = top; y < min(top + 128, target.height); y += 8, row += 8.0) {
            Position bits = remap.map.is_null() ? anchored<PERSPECTIVE>(remap, column, row, remap.anchor, remap.anchor) : anchored_sample(target, remap, x, y);
            u64 from_left = u64(bits.x) - (ORIGIN + (i64(source.left) << FRACTION_BITS)), from_top = u64(bits.y) - (ORIGIN + (i64(source.top) << FRACTION_BITS));
            if (from_left >= u64(held.right - held.left - 1) << FRACTION_BITS || from_top >= u64(held.bottom - held.top - 1) << FRACTION_BITS) {
                pending |= 1 << (y - top) / 8;
                continue;
            }
            Array<Quad, 4> corners = byte_quads<4, 4>(input, [&](int corner) {
                return __ldg((const u32*)(source.data + row_offset(source, pixel_of(from_top) + corner % 2)) + u32(pixel_of(from_left)) + corner / 2);
            });
            Array<float, 2> across = weights_at<2>(remap.polynomials, u32(from_left)), down = weights_at<2>(remap.polynomials, u32(from_top));
            if (input.weighted) UNROLLED for (int corner = 0; corner < 4; corner++) corners[corner] = weighed<4>(input, corners[corner]);
            Pixel<4> sum = {};
            UNROLLED for (int side = 0; side < 2; side++) {
                sum = multiply_add<4>(across[side], multiply_add<4>(down[1], corners[2 * side + 1], multiply_add<4>(down[0], corners[2 * side], {})), sum);
            }
            store_working<4>(target, x, y, {sum[0], sum[1], sum[2], input.channels == 3 ? 0.0f : sum[3]});
        }
    };
    // As a constant, the format leaves no choices in the loop, and no work on the spare lane.
    Target rgb = target;
    rgb.format = {U8, 3, 255.0f, 0, 1, 0, source.format.linear_levels};
    if (is_linear_rgb(source.format) && is_linear_rgb(target.format)) sample_inside(rgb.format, rgb);
    else sample_inside(source.format, target);
    ROLLED for (; pending; pending &= pending - 1) {
        int y = top + 8 * (__ffs(pending) - 1);
        Position bits = anchored_sample(target, remap, x, y);
        store_working(target, x, y, is_visible(bits) ? sample_exactly<4, 2>(source, remap.polynomials, position_in(bits)) : working_of<4>(source.format, background(source)));
    }
}

// Whether the block's tile is well in front of the horizon and in range. If so, `box` holds all that it reads.
template <PointKind KIND> INLINE bool bound_tile(const Target& target, const Points& points, Box& box) {
    double x = target.left + blockIdx.x * BYTE_TILE + (threadIdx.x & 1 ? BYTE_TILE - 1 : 0);
    double y = target.top + blockIdx.y * BYTE_TILE + (threadIdx.x & 2 ? BYTE_TILE - 1 : 0);
    Position bits = anchored<KIND>(points, x, y, points.anchor, points.anchor);
    bool is_sound = is_visible(bits) && (KIND == AFFINE || homogeneous(points, 2, x, y) > 2.0 * points.horizon);
    box = box_round(is_sound ? position_in(bits) : Position{});
    box = {box.left - 1, box.top - 1, box.right + 3, box.bottom + 3};
    return __all_sync(~0u, is_sound);
}

// One linear fetch for each pixel, from plain bytes that are held in fewer than 32768 columns and rows.
template <int LANES, PointKind KIND> INLINE void linear_bytes(const Source& source, const Target& target, const Own<Points>& points) {
    __shared__ ByteTile<LANES> tile;
    int first_x = blockIdx.x * BYTE_TILE + first_column(), first_y = blockIdx.y * BYTE_TILE + first_row();
    auto column_at = [&](int index) { return min(first_x + index % 4 * 16, target.width - 1); };
    auto row_at = [&](int index, int first = 0) { return min(first_y + first * 4 + index / 4 * 16, target.height - 1); };
    Box box;
    bool is_bounded = KIND != MAP && bound_tile<KIND>(target, points, box), is_inside = false;
    if (is_bounded) {
        if (shows_only_background(source, box)) return store_background<LANES>(source, target);
        if (box.bottom - box.top <= 128) prefetch_box<LANES>(source, held_part(source, box));
        is_inside = holds(source, box.left, box.top, box.right, box.bottom);
    }
    // So anchored, bits 16 to 47 of a point in the held part are a float: 32768 plus its place there, in steps of 1/256.
    constexpr int LIFT = 0x470000;
    constexpr u64 HELD = ORIGIN + (i64(LIFT) << FRACTION_BITS);
    double anchor_x = points.anchor + double(LIFT - source.left), anchor_y = points.anchor + double(LIFT - source.top);
    auto coordinate = [](i64 bits, float corner) { return __uint_as_float(u32(bits >> SUBTEXEL_SHIFT)) + corner; };
    auto fetch = [&](Position bits) { return filtered_at<LANES>(source, coordinate(bits.x, -32767.5f), coordinate(bits.y, source.first_row - 32767.5f)); };
    double left = target.left + first_x, top = target.top + first_y;

    // A bit marks each pixel that reaches past the held part, and another each that shows only the background.
    // Near the horizon all are marked.
    u32 past_edge = KIND == MAP || is_bounded ? 0 : 0xffff, empty = 0;
    Box held = held_part(source, {0, 0, source.width, source.height});
    auto is_within = [](i64 bits, int first, int count) { return u64(bits) - HELD - (u64(first) << FRACTION_BITS) < u64(count) << FRACTION_BITS; };
    // Eight at a time keep the unit busy, and fit the registers.
    constexpr int GROUP = 8;
    ROLLED for (int first = 0; first < 16; first += GROUP, top += 4 * GROUP) {
        float2 entries[GROUP];
        Position bits[GROUP];
        Pixel<LANES> fetched[GROUP];
        if (KIND == MAP) UNROLLED for (int index = 0; index < GROUP; index++) entries[index] = map_entry(target, points, column_at(index), row_at(index, first));
        UNROLLED for (int index = 0; index < GROUP; index++) {
            bits[index] = KIND == MAP ? anchored(entries[index], anchor_x, anchor_y) : anchored<KIND, false>(points, left + index % 4 * 16, top + index / 4 * 16, anchor_x, anchor_y);
        }
        if (!is_inside) UNROLLED for (int index = 0; index < GROUP; index++) {
            if (!is_within(bits[index].x, 0, held.right - held.left - 1) || !is_within(bits[index].y, 0, held.bottom - held.top - 1)) {
                past_edge |= 1 << (first + index);
                if (!is_within(bits[index].x, -1 - source.left, source.width + 1) || !is_within(bits[index].y, -1 - source.top, source.height + 1)) empty |= 1 << (first + index);
                bits[index] = {HELD, HELD};
            }
        }
        UNROLLED for (int index = 0; index < GROUP; index++) fetched[index] = fetch(bits[index]);
        UNROLLED for (int index = 0; index < GROUP; index++) tile.put(index, bytes_of(fetched[index]), first);
    }

    // The marked pixels are done again.
    if (source.edge != BORDER) empty = 0;
    if (empty) UNROLLED for (int index = 0; index < 16; index++) {
        if (empty >> index & 1) tile.put(index, background(source));
    }
    ROLLED for (u32 pending = past_edge & ~empty; pending; pending &= pending - 1) {
        int index = __ffs(pending) - 1;
        Position point = anchored_sample(target, points, column_at(index), row_at(index));
        uint4 stored = background(source);
        if (is_visible(point)) stored = fetch_linear_bytes<LANES>(source, position_in(point).x >> SUBTEXEL_SHIFT, position_in(point).y >> SUBTEXEL_SHIFT);
        tile.put(index, stored);
    }
    tile.store(target);
}

KERNEL_FOR_LANES(remap_nearest, 256, Own<Points>, nearest)
KERNEL_FOR_LANES(remap_linear, 256, Own<Points>, linear)
KERNEL_FOR_LANES(remap_cubic, 256, Own<Points>, cubic)
KERNEL_FOR_LANES_OF(remap_taps2, 256, ExactRemap, exact, 2)
KERNEL_FOR_LANES_OF(remap_taps4, 256, ExactRemap, exact, 4)
KERNEL_FOR_LANES_OF(remap_taps6, 256, ExactRemap, exact, 6)
KERNEL_FOR_LANES_OF(affine_bytes, 256, Own<Points>, linear_bytes, AFFINE)
KERNEL_FOR_LANES_OF(perspective_bytes, 256, Own<Points>, linear_bytes, PERSPECTIVE)
KERNEL_FOR_LANES_OF(map_bytes, 256, Own<Points>, linear_bytes, MAP)
#undef MIN_BLOCKS
#define MIN_BLOCKS 5
KERNEL(remap_words_4, 256, ExactRemap, exact_words)
