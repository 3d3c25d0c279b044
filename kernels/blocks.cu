// The means of a grid of blocks, and painting them back: src/pass/blocks.
#include "source.cuh"
#include "tone.cuh"

struct Grid {
    int size, origin, covered_start, covered_end;

    INLINE int start_of(int block) const { return int(min(max(origin + i64(block) * size, i64(covered_start)), i64(covered_end))); }
};

// For the kernels of means, the target has one pixel for each block.
struct Means {
    Grid across, down;
    // How many blocks of a row one thread block takes.
    int group;
};

// Any format and any size of block, in the reference's order: 256 columns at a time are summed
// downward, then each block's thread adds up its own.
template <int LANES> INLINE void means_of_floats(const Source& source, const Target& target, const Means& means) {
    __shared__ Sums<LANES> columns[256];
    int first = blockIdx.x * means.group, count = min(means.group, target.width - first), own = first + min(int(threadIdx.x), count - 1);
    int top = means.down.start_of(target.top + blockIdx.y), bottom = means.down.start_of(target.top + blockIdx.y + 1);
    int own_left = means.across.start_of(target.left + own), own_right = means.across.start_of(target.left + own + 1);
    int right = means.across.start_of(target.left + first + count);
    Sums<LANES> sums = {};
    for (int left = means.across.start_of(target.left + first); left < right; left += 256) {
        if (left + int(threadIdx.x) < right) {
            Sums<LANES> column = {};
            _Pragma("unroll 4") for (int y = top; y < bottom; y++) column = add(column, working_texel<LANES>(source, left + threadIdx.x - source.left, y - source.top));
            columns[threadIdx.x] = column;
        }
        __syncthreads();
        if (threadIdx.x < count) for (int x = max(own_left, left); x < min(own_right, left + 256); x++) sums = add(sums, columns[x - left]);
        __syncthreads();
    }
    if (threadIdx.x < count) store_levels(target, own, blockIdx.y, mean(neutral_tone(), target.format, sums, double(i64(own_right - own_left) * (bottom - top))));
}

// Integers whose sums fit 31 bits, read in chunks. The group's columns fit the block's chunks, one for each thread.
template <int LANES, typename T> INLINE void means_of_integers(const Source& source, const Target& target, const Means& means) {
    constexpr int SAMPLES = 16 / sizeof(T), PIXELS = SAMPLES / LANES;
    __shared__ u32 columns[132 * SAMPLES];
    auto staged = [&](int sample) -> u32& { return columns[sample + (sample >> 5)]; };
    int first = blockIdx.x * means.group, count = min(means.group, target.width - first);
    int top = means.down.start_of(target.top + blockIdx.y), bottom = means.down.start_of(target.top + blockIdx.y + 1);
    int left = means.across.start_of(target.left + first) & -PIXELS, x = left + threadIdx.x * PIXELS;
    if (x < means.across.start_of(target.left + first + count)) {
        u32 sums[SAMPLES] = {};
        auto add_rows = [&](int y, auto& fetched, int rows) {
            UNROLLED for (int row = 0; row < rows; row++) fetched[row] = held_chunk(source, u32(x - source.left) / PIXELS, y + row - source.top);
            UNROLLED for (int row = 0; row < rows; row++) {
                auto values = whole_values<LANES, T>(source.format, fetched[row]);
                UNROLLED for (int index = 0; index < SAMPLES; index++) sums[index] += values[index];
            }
        };
        uint4 fetched[8];
        int y = top;
        ROLLED for (; y + 8 <= bottom; y += 8) add_rows(y, fetched, 8);
        ROLLED for (; y < bottom; y++) add_rows(y, fetched, 1);
        UNROLLED for (int index = 0; index < SAMPLES; index++) staged(threadIdx.x * SAMPLES + index) = sums[index];
    }
    __syncthreads();
    for (int block = first + threadIdx.x; block < first + count; block += blockDim.x) {
        int from = means.across.start_of(target.left + block), to = means.across.start_of(target.left + block + 1);
        Array<u32, LANES> sums = {};
        for (int column = from - left; column < to - left; column++) {
            UNROLLED for (int lane = 0; lane < LANES; lane++) sums[lane] += staged(column * LANES + lane);
        }
        store_levels(target, block, blockIdx.y, mean(neutral_tone(), target.format, add(Sums<LANES>{}, sums), double((to - from) * (bottom - top))));
    }
}

struct alignas(16) PaintedRow {
    // The row of the means, or -1 where the source is kept.
    int means_row;
    // The places in a block that take its colour.
    int start, end;
    int padding;
};

struct Paint {
    Grid across;
    Table<PaintedRow> rows;
    // Of the means, which lie in scratch memory.
    int means_pitch;
    int first_block;
};

// A thread takes one chunk of 16 rows, and builds it anew only where a row differs from the one above.
template <int LANES, typename T> INLINE void paint(const Source& source, const Target& target, const Paint& paint) {
    constexpr int SAMPLES = 16 / sizeof(T), PIXELS = SAMPLES / LANES;
    struct alignas(LANES * sizeof(T)) Color { T lanes[LANES]; };
    const Grid& grid = paint.across;
    int chunk = blockIdx.x * blockDim.x + threadIdx.x, left = target.left + chunk * PIXELS, right = min(left + PIXELS, target.left + target.width);
    __shared__ PaintedRow rows[16];
    if (threadIdx.x < 16) rows[threadIdx.x] = paint.rows[min(int(blockIdx.y * 16 + threadIdx.x), target.height - 1)];
    __syncthreads();
    if (left >= right) return;
    int from_origin = max(left, grid.covered_start) - grid.origin, first_block = from_origin / grid.size, first_place = from_origin % grid.size;
    bool covered = left >= grid.covered_start && right <= grid.covered_end;
    bool in_one_block = covered && first_place + (right - left) <= grid.size;
    PaintedRow above = {-1};
    uint4 bytes;
    for (int y = blockIdx.y * 16; y < min(int(blockIdx.y) * 16 + 16, target.height); y++) {
        PaintedRow row = rows[y % 16];
        if (row.means_row < 0 || !covered || row.means_row != above.means_row || row.start != above.start || row.end != above.end) {
            const Color* colors = (const Color*)(target.scratch + i64(row.means_row) * paint.means_pitch) - paint.first_block;
            Array<u32, SAMPLES> samples = {};
            if (source.chunks && (row.means_row < 0 || right <= grid.covered_start || left >= grid.covered_end)) {
                bytes = held_chunk(source, u32(left - source.left) / PIXELS, target.top + y - source.top);
            } else if (row.means_row >= 0 && in_one_block && first_place >= row.start && first_place + (right - left) <= row.end) {
                Color color = colors[first_block];
                UNROLLED for (int index = 0; index < SAMPLES; index++) samples[index] = color.lanes[index % LANES];
                bytes = pack_chunk<T>(samples);
            } else {
                int block = first_block, place = first_place;
                ROLLED for (int x = left; x < left + PIXELS; x++) {
                    uint4 stored = background(source);
                    if (x < right && row.means_row >= 0 && x >= grid.covered_start && x < grid.covered_end) {
                        if (place >= row.start && place < row.end) {
                            Color color = colors[block];
                            stored = make_uint4(color.lanes[0], color.lanes[1 % LANES], color.lanes[2 % LANES], color.lanes[3 % LANES]);
                        }
                        if (++place == grid.size) place = 0, block++;
                    } else if (x < right) {
                        stored = texel<LANES>(source, x - source.left, target.top + y - source.top);
                    }
                    UNROLLED for (int index = 0; index < SAMPLES; index++) {
                        samples[index] = index + LANES < SAMPLES ? samples[(index + LANES) % SAMPLES] : word_of(stored, index % LANES);
                    }
                }
                bytes = pack_chunk<T>(samples);
            }
        }
        store_chunk(target, chunk, y, bytes);
        above = row;
    }
}

KERNEL_FOR_LANES(means, 256, Own<Means>, means_of_floats)
#undef MIN_BLOCKS
#define MIN_BLOCKS 8
KERNEL_FOR_LANES_OF(means_u8, 128, Own<Means>, means_of_integers, u8)
KERNEL_FOR_LANES_OF(means_u16, 128, Own<Means>, means_of_integers, u16)
KERNEL_FOR_LANES_OF(paint_u8, 128, Own<Paint>, paint, u8)
KERNEL_FOR_LANES_OF(paint_u16, 128, Own<Paint>, paint, u16)
KERNEL_FOR_LANES_OF(paint_f32, 128, Own<Paint>, paint, u32)
