// Warps with full weights. A block stages its tile's source in shared memory, so that each texel is
// fetched and decoded about twice rather than once for every tap. The tiles are sized for positions that do not
// shrink the image, which the host checks.
#include "positions.cuh"

struct ExactFilter {
    Polynomials polynomials;
    // Cells in a staged row. The host picks the number that spreads a turned row over the memory banks.
    int stride;
};

struct WarpPositions {
    Positions positions;
};

using ExactWarp = Both<ExactFilter, WarpPositions>;

// A staged pixel, as working values.
template <int LANES_> struct alignas(4 * LANES_) FloatCell {
    static constexpr int LANES = LANES_;
    static constexpr float WEIGHT_SCALE = 1.0f, SUM_SCALE = 1.0f;
    Pixel<LANES> working;

    static INLINE FloatCell of(const Source& source, uint4 stored) { return {decode(source.format, levels_of<LANES>(source.format, stored))}; }
    static INLINE FloatCell at(const Source& source, int x, int y) { return {decode(source.format, extended_levels<LANES>(source, x, y))}; }
    static INLINE FloatCell in_chunk(uint4 chunk, int pixel) {
        FloatCell cell;
        UNROLLED for (int lane = 0; lane < LANES; lane++) cell.working[lane] = byte_as_float(word_of(chunk, (pixel * LANES + lane) / 4), (pixel * LANES + lane) % 4);
        return cell;
    }
    INLINE Pixel<LANES> values() const { return working; }
};

// A staged pixel of four plain bytes: a quarter of the shared-memory traffic.
struct ByteCell {
    static constexpr int LANES = 4;
    static constexpr float WEIGHT_SCALE = SUBNORMAL_IN, SUM_SCALE = SUBNORMAL_OUT;
    u32 bytes;

    static INLINE ByteCell of(const Source&, uint4 stored) { return {pack_bytes(stored.x, stored.y, stored.z, stored.w)}; }
    static INLINE ByteCell at(const Source& source, int x, int y) { return of(source, texel<4>(source, column_of(source, x), row_of(source, y))); }
    static INLINE ByteCell in_chunk(uint4 chunk, int pixel) { return {word_of(chunk, pixel)}; }
    INLINE Pixel<4> values() const {
        Pixel<4> subnormals;
        UNROLLED for (int lane = 0; lane < 4; lane++) subnormals[lane] = __uint_as_float(__byte_perm(bytes, 0, 0x4440 + lane));
        return subnormals;
    }
};

// A staged pixel of four bytes whose colours are weighted by alpha: each product fits 16 bits.
struct alignas(8) WeightedCell {
    static constexpr int LANES = 4;
    static constexpr float WEIGHT_SCALE = SUBNORMAL_IN, SUM_SCALE = SUBNORMAL_OUT;
    u32 red_blue, green_alpha;

    static INLINE WeightedCell weigh(u32 bytes) {
        u32 alpha = bytes >> 24;
        return {(bytes & 0x00ff00ff) * alpha, (bytes >> 8 & 255) * alpha + (alpha << 16)};
    }
    static INLINE WeightedCell of(const Source& source, uint4 stored) { return weigh(ByteCell::of(source, stored).bytes); }
    static INLINE WeightedCell at(const Source& source, int x, int y) { return weigh(ByteCell::at(source, x, y).bytes); }
    static INLINE WeightedCell in_chunk(uint4 chunk, int pixel) { return weigh(word_of(chunk, pixel)); }
    INLINE Pixel<4> values() const {
        return {__uint_as_float(red_blue & 0xffff), __uint_as_float(green_alpha & 0xffff), __uint_as_float(red_blue >> 16), __uint_as_float(green_alpha >> 16)};
    }
};

template <typename Cell> INLINE void stage(const Source& source, Box box, int stride, Cell* cells) {
    int width = box.right - box.left, height = box.bottom - box.top;
    bool inside = source.texels && holds(source, box.left, box.top, box.right, box.bottom);
    if (sizeof(Cell) < 16 && inside && source.format.depth == U8 && (Cell::LANES == 4 || is_plain(source.format))) {
        // A thread takes every fourth chunk of one row. All its fetches are in flight before the first is used.
        constexpr int PIXELS = 16 / Cell::LANES, STEPS = (53 / PIXELS + 5) / 4;
        int y = threadIdx.x / 4, held_left = box.left - source.left, first = threadIdx.x % 4 * PIXELS - held_left % PIXELS;
        if (y >= height) return;
        uint4 chunks[STEPS] = {};
        UNROLLED for (int step = 0; step < STEPS; step++) {
            if (first + 4 * step * PIXELS < width) chunks[step] = held_chunk(source, u32(held_left + first) / PIXELS + 4 * step, box.top - source.top + y);
        }
        UNROLLED for (int step = 0; step < STEPS; step++) {
            int x = first + 4 * step * PIXELS;
            if (x < width) UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
                if (u32(x + pixel) < u32(width)) cells[y * stride + x + pixel] = Cell::in_chunk(chunks[step], pixel);
            }
        }
    } else if (inside) {
        for (int x = threadIdx.x % 16; x < width; x += 16) {
            // No box is taller than 64 rows. All four fetches are in flight before the first is used.
            uint4 stored[4];
            UNROLLED for (int step = 0; step < 4; step++) {
                int y = threadIdx.x / 16 + 16 * step;
                if (y < height) stored[step] = held_texel(source, box.left - source.left + x, box.top - source.top + y);
            }
            UNROLLED for (int step = 0; step < 4; step++) {
                int y = threadIdx.x / 16 + 16 * step;
                if (y < height) cells[y * stride + x] = Cell::of(source, stored[step]);
            }
        }
    } else {
        ROLLED for (int y = threadIdx.x / 16; y < height; y += 16) {
            ROLLED for (int x = threadIdx.x % 16; x < width; x += 16) cells[y * stride + x] = Cell::at(source, box.left + x, box.top + y);
        }
    }
}

// Tiles are 32 wide, and 32 or, for the largest cells, 16 high. src/pass/warp/cuda.rs has the same sizes.
template <typename Cell, int TAPS> INLINE void interpolate(const Source& source, const Target& target, const ExactWarp& warp) {
    constexpr int LANES = Cell::LANES, HEIGHT = sizeof(Cell) == 16 ? 16 : 32;
    __shared__ Cell cells[HEIGHT == 16 ? 47 * 45 : 65 * 54];
    int left = blockIdx.x * 32, top = blockIdx.y * HEIGHT, x = left + threadIdx.x % 32;
    int bottom = x < target.width ? min(top + HEIGHT, target.height) : top;
    Box box = footprint<TAPS>(source, target, warp.positions, left, top, 32, HEIGHT);
    if (shows_only_background(source, box)) {
        for (int y = top + threadIdx.x / 32; y < bottom; y += 8) store_stored<LANES>(target, x, y, background(source));
        return;
    }
    // From the first tap that the box holds, positions fit 32 bits. Exact warps have no bias.
    Position column = !warp.positions.columns.is_null() ? warp.positions.columns[min(x, target.width - 1)] : Position{};
    u32 column_x = u32(column.x) - (u32(box.left + TAPS / 2 - 1) << FRACTION_BITS), column_y = u32(column.y) - (u32(box.top + TAPS / 2 - 1) << FRACTION_BITS);
    stage(source, box, warp.stride, cells);
    __syncthreads();

    bool stores_bytes = is_plain_full_bytes(target.format);
    ROLLED for (int y = top + threadIdx.x / 32; y < bottom; y += 8) {
        Position position = !warp.positions.columns.is_null() ? warp.positions.rows[y] : position_of(source, target, warp.positions, x, y);
        u32 fixed_x = u32(position.x) + column_x, fixed_y = u32(position.y) + column_y;
        Array<float, TAPS> across = weights_at<TAPS>(warp.polynomials, fixed_x, Cell::SUM_SCALE), down = weights_at<TAPS>(warp.polynomials, fixed_y, Cell::WEIGHT_SCALE);
        const Cell* square = cells + (fixed_y >> FRACTION_BITS) * warp.stride + (fixed_x >> FRACTION_BITS);
        Pixel<LANES> sum = {};
        UNROLLED for (int column = 0; column < TAPS; column++) {
            Pixel<LANES> column_sum = {};
            UNROLLED for (int row = 0; row < TAPS; row++) {
                Cell cell = square[row * warp.stride + column];
                column_sum = multiply_add(down[row], cell.values(), column_sum);
            }
            sum = multiply_add(across[column], column_sum, sum);
        }
        if (stores_bytes) store_bytes(target, x, y, sum);
        else store_working(target, x, y, sum);
    }
}

#define KERNELS_FOR_TAPS(TAPS)                                                \
    KERNEL(taps##TAPS##_1, 256, ExactWarp, interpolate<FloatCell<1>, TAPS>)   \
    KERNEL(taps##TAPS##_2, 256, ExactWarp, interpolate<FloatCell<2>, TAPS>)   \
    KERNEL(taps##TAPS##_bytes_4, 256, ExactWarp, interpolate<ByteCell, TAPS>)

KERNEL(taps2_4, 256, ExactWarp, interpolate<FloatCell<4>, 2>)
KERNEL(taps4_4, 256, ExactWarp, interpolate<FloatCell<4>, 4>)
KERNEL(taps6_4, 256, ExactWarp, interpolate<FloatCell<4>, 6>)
KERNEL(taps2_weighted_4, 256, ExactWarp, interpolate<WeightedCell, 2>)
KERNEL(taps4_weighted_4, 256, ExactWarp, interpolate<WeightedCell, 4>)
KERNEL(taps6_weighted_4, 256, ExactWarp, interpolate<WeightedCell, 6>)
KERNELS_FOR_TAPS(6)
#undef MIN_BLOCKS
#define MIN_BLOCKS 6
KERNELS_FOR_TAPS(2)
KERNELS_FOR_TAPS(4)
