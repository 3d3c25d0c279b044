// Warps with full weights. A block stages its tile's source in shared memory, so that each texel is
// fetched about twice rather than once for every tap. The tiles are sized for positions that do not
// shrink the image, which the host checks.
#include "positions.cuh"
#include "quads.cuh"

struct ExactFilter {
    // For cells of subnormals, the host has scaled them by SUBNORMAL_OUT and SUBNORMAL_IN.
    Polynomials across, down;
    // From -2 to 2. So many more cells in a staged row spread a turned row of the largest cells over the memory banks.
    int skew;
};

struct WarpPositions {
    Positions positions;
};

using ExactWarp = Both<ExactFilter, WarpPositions>;

enum Coding { PLAIN, WEIGHTED, LINEAR_RGB };

// A staged pixel of four bytes: a quarter of the shared-memory traffic of floats. Unless they are in linear light,
// its values are subnormals.
template <Coding CODING> struct ByteCell {
    static constexpr int LANES = 4;
    u32 bytes;

    template <int COUNT, typename Row> static INLINE Array<Quad, COUNT> quads(const Source& source, int column, Row row) {
        Array<Quad, COUNT> quads;
        UNROLLED for (int index = 0; index < COUNT; index++) {
            float4 words = __ldg((const float4*)(source.data + 4 * column + row_offset(source, row(index))));
            quads[index] = {words.x, words.y, words.z, words.w};
        }
        return quads;
    }
    static INLINE ByteCell at(const Source& source, int x, int y) {
        uint4 stored = texel<4>(source, column_of(source, x), row_of(source, y));
        return {pack_bytes(stored.x, stored.y, stored.z, stored.w)};
    }
    static INLINE bool is_weighted(const Format&) { return CODING == WEIGHTED; }
    INLINE Pixel<4> values(const Format& input) const {
        if (CODING == LINEAR_RGB) {
            Quad linear = linear_quad<4>(input, bytes);
            return {linear[0], linear[1], linear[2], 0.0f};
        }
        u32 alpha = bytes >> 24;
        auto color = [&](int lane) { return __uint_as_float(__byte_perm(bytes, 0, 0x4440 + lane) * (CODING == WEIGHTED ? alpha : 1)); };
        return {color(0), color(1), color(2), __uint_as_float(alpha)};
    }
};

// Tiles are square, and as large as shared memory allows. src/pass/warp/cuda.rs has the same sizes.
template <typename Cell, int TAPS> INLINE void interpolate(const Source& source, const Target& target, const ExactWarp& warp) {
    constexpr int LANES = Cell::LANES, CELLS = QUAD_CELLS<Cell>, TILE = CELLS == 4 ? 64 : 32;
    // The longest side of a footprint, and the most quads that it touches across.
    constexpr int SPAN = int((TILE - 1) * 1.4143) + TAPS + 3, ACROSS = (SPAN + 2 * CELLS - 2) / CELLS;
    // With these strides, and warps that take patches so wide, about two threads meet on a memory bank at any angle.
    constexpr int STRIDE = CELLS == 4 ? 4 * ACROSS : CELLS == 2 ? 54 : 56, PATCH = CELLS == 2 ? 8 : 16;
    __shared__ Quad staged[SPAN * (CELLS == 1 ? STRIDE + 2 : STRIDE) / CELLS];
    int stride = CELLS == 1 ? STRIDE + warp.skew : STRIDE, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    int patch = threadIdx.x / 32, x = left + patch % (TILE / PATCH) * PATCH + threadIdx.x % PATCH;
    int first = top + patch / (TILE / PATCH) * (32 / PATCH) + threadIdx.x % 32 / PATCH, bottom = x < target.width ? min(top + TILE, target.height) : top;
    Box box = footprint<TAPS>(source, target, warp.positions, left, top, TILE, TILE);
    if (shows_only_background(source, box)) {
        ROLLED for (int y = first; y < bottom; y += 256 / TILE) store_stored<LANES>(target, x, y, background(source));
        return;
    }
    // From the first tap that is staged, positions fit 32 bits. Exact warps have no bias.
    Position column = !warp.positions.columns.is_null() ? warp.positions.columns[min(x, target.width - 1)] : Position{};
    u32 column_x = u32(column.x) - (u32((box.left & -CELLS) + TAPS / 2 - 1) << FRACTION_BITS), column_y = u32(column.y) - (u32(box.top + TAPS / 2 - 1) << FRACTION_BITS);
    __shared__ uint2 rows[TILE];
    if (threadIdx.x < TILE && !warp.positions.columns.is_null()) {
        Position row = warp.positions.rows[min(top + int(threadIdx.x), target.height - 1)];
        rows[threadIdx.x] = make_uint2(u32(row.x), u32(row.y));
    }
    stage<Cell, ACROSS>(source, box, stride, (Cell*)staged);
    __syncthreads();

    auto sample = [&](uint2 row) {
        u32 fixed_x = row.x + column_x, fixed_y = row.y + column_y;
        Array<float, TAPS> across = weights_at<TAPS>(warp.across, fixed_x), down = weights_at<TAPS>(warp.down, fixed_y);
        const Cell* square = (const Cell*)staged + (fixed_y >> FRACTION_BITS) * stride + (fixed_x >> FRACTION_BITS);
        Pixel<LANES> sum = {};
        UNROLLED for (int column = 0; column < TAPS; column++) {
            Pixel<LANES> column_sum = {};
            UNROLLED for (int row = 0; row < TAPS; row++) {
                Cell cell = square[row * stride + column];
                column_sum = multiply_add(down[row], cell.values(source.format), column_sum);
            }
            sum = multiply_add(across[column], column_sum, sum);
        }
        return sum;
    };
    // Short filters of the common formats have a loop without calls or choices. It leaves the rest of its column at a pixel in doubt.
    int y = first;
    if (TAPS < 6 && !warp.positions.columns.is_null() && is_full_bytes(target.format) && !target.format.linear) {
        Target pixel = {target.data + y * target.pitch + x * LANES};
        bool is_sure = true, is_weighted = LANES > 1 && Cell::is_weighted(target.format);
        ROLLED for (; y < bottom; y += 256 / TILE, pixel.data = advanced(pixel.data, 256 / TILE * target.pitch)) {
            Pixel<LANES> sum = sample(rows[y - top]);
            store_bytes(pixel, 0, 0, is_weighted ? unweighted(sum, is_sure) : sum);
            if (!is_sure) break;
        }
    }
    ROLLED for (; y < bottom; y += 256 / TILE) {
        uint2 row = rows[y - top];
        if (warp.positions.columns.is_null()) {
            Position position = position_of(source, target, warp.positions, x, y);
            row = make_uint2(u32(position.x), u32(position.y));
        }
        store_working(target, x, y, sample(row));
    }
}

#define KERNELS_FOR_TAPS(TAPS)                                                       \
    KERNEL(taps##TAPS##_1, 256, ExactWarp, interpolate<FloatCell<1>, TAPS>)          \
    KERNEL(taps##TAPS##_2, 256, ExactWarp, interpolate<FloatCell<2>, TAPS>)          \
    KERNEL(taps##TAPS##_4, 256, ExactWarp, interpolate<FloatCell<4>, TAPS>)          \
    KERNEL(taps##TAPS##_bytes_4, 256, ExactWarp, interpolate<ByteCell<PLAIN>, TAPS>) \
    KERNEL(taps##TAPS##_weighted_4, 256, ExactWarp, interpolate<ByteCell<WEIGHTED>, TAPS>)

// With more taps, looking each one up would cost more than staging floats.
KERNEL(taps2_linear_4, 256, ExactWarp, interpolate<ByteCell<LINEAR_RGB>, 2>)
KERNELS_FOR_TAPS(2)
KERNELS_FOR_TAPS(4)
KERNELS_FOR_TAPS(6)
