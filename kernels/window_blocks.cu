// The moving average by block sums in f64, for any format and radius: src/pass/window.
#include "source.cuh"
#include "tone.cuh"

struct Reach {
    double repeats;
    int radius, first, step, count;

    INLINE int len() const { return 2 * radius + 1; }
};

struct BlockWindow {
    Reach across, down;
    Tone tone;
    double count;
    // The blocks of windows that a block of `across_short` takes, and that a thread of `down` does.
    int blocks_across, blocks_down;
};

// Scratch memory starts with the vertical sums: a row for each of the target's, of the held columns and one for the background.
struct Scratch {
    // For long windows, where the same lie column after column, so that threads that walk along rows read side by side.
    // The start then only holds partial sums. Else 0.
    u64 transposed;
};

using BlockSums = Both<BlockWindow, Scratch>;

template <int LANES> struct alignas(LANES == 1 ? 8 : 16) Stored {
    Sums<LANES> sums;
};

template <int LANES, typename Value> INLINE Sums<LANES> repeated(const Reach& reach, Value value) {
    Sums<LANES> sums = {};
    ROLLED for (int index = 0; index < reach.count; index++) sums = add(sums, value(reach.first + index * reach.step));
    UNROLLED for (int lane = 0; lane < LANES; lane++) sums[lane] *= reach.repeats;
    return sums;
}

// Sums the windows round `start..end` that lie in the `block`th block of those, and hands each to `done`.
//
// Their ends are summed backward and their starts forward. Rather than keep every end, a first pass leaves one in
// the `slot` of each batch, and the batch's own are summed again from the next one's.
template <int LANES, int BATCH, typename Value, typename Slot, typename Done>
INLINE void sum_block(const Reach& reach, int block, int start, int end, Value value, Slot slot, Done done) {
    i64 block_start = i64(start / reach.len() + block) * reach.len();
    if (block_start >= end) return;
    int first = int(block_start), last = first + reach.len() - 1;
    start = max(start, first), end = min(end, last + 1);
    // All of a batch's values are asked for before the first is used. Others count as 0, which changes no sum.
    auto load = [&](int centre, int offset, int from, int to) {
        Array<decltype(value(0)), BATCH> values = {};
        UNROLLED for (int index = 0; index < BATCH; index++) {
            if (centre + index >= from && centre + index <= to) values[index] = value(centre + index + offset);
        }
        return values;
    };
    Sums<LANES> end_of_block = {}, past_end = {};
    ROLLED for (int centre = start + (last - start) / BATCH * BATCH; centre > start; centre -= BATCH) {
        auto values = load(centre, -reach.radius, centre, last);
        UNROLLED for (int index = BATCH - 1; index >= 0; index--) end_of_block = add(end_of_block, values[index]);
        if (centre < end) slot(centre) = {end_of_block};
        else past_end = end_of_block;
    }
    Sums<LANES> start_of_next = repeated<LANES>(reach, value);
    ROLLED for (int centre = first + 1; centre < start; centre++) start_of_next = add(start_of_next, value(centre + reach.radius));
    ROLLED for (int centre = start; centre < end; centre += BATCH) {
        auto ends = load(centre, -reach.radius, centre, last), starts = load(centre, reach.radius, first + 1, end - 1);
        Sums<LANES> sums[BATCH];
        end_of_block = centre + BATCH < end ? Stored<LANES>(slot(centre + BATCH)).sums : past_end;
        UNROLLED for (int index = BATCH - 1; index >= 0; index--) sums[index] = end_of_block = add(end_of_block, ends[index]);
        UNROLLED for (int index = 0; index < BATCH; index++) {
            start_of_next = add(start_of_next, starts[index]);
            if (centre + index < end) done(centre + index, add(sums[index], start_of_next));
        }
    }
}

// A thread takes some blocks of one column.
template <int LANES> INLINE void down(const Source& source, const Target& target, const BlockSums& window) {
    const Reach& reach = window.down;
    int column = blockIdx.x * 256 + threadIdx.x, stride = source.held_width + 1, first_block = blockIdx.y * window.blocks_down;
    if (column >= stride) return;
    auto slot = [&](int y) -> Stored<LANES>& { return ((Stored<LANES>*)target.scratch)[i64(y - target.top) * stride + column]; };
    auto sum_blocks = [&](auto batch, auto value) {
        ROLLED for (int block = first_block; block < first_block + window.blocks_down; block++) {
            sum_block<LANES, sizeof batch>(reach, block, target.top, target.top + target.height, value, slot, [&](int y, Sums<LANES> sums) {
                (window.transposed ? ((Stored<LANES>*)(target.scratch + window.transposed))[i64(column) * target.height + y - target.top] : slot(y)) = {sums};
            });
        }
    };
    i64 top = i64(target.top / reach.len() + first_block) * reach.len() - reach.radius, bottom = top + i64(window.blocks_down + 1) * reach.len();
    bool inside = column < source.held_width && reach.count == 0 && bottom <= source.height && holds(source, source.left, int(top), source.left, int(bottom));
    // Only the two common formats have loads short enough to repeat for a batch: any other would take the driver
    // seconds to compile. A batch's length is passed as the size of an array.
    Array<u8, LANES == 4 ? 4 : 8> long_batch;
    auto stored = [&](int y, auto sample) {
        struct alignas(LANES * sizeof sample) Samples { Array<decltype(sample), LANES> lanes; };
        return Samples(((const Samples*)(source.data + (y - source.top) * source.pitch))[column]).lanes;
    };
    if (inside && source.format.depth == F32 && is_plain(source.format)) {
        sum_blocks(long_batch, [&](int y) { return stored(y, 0.0f); });
    } else if (inside && source.format.linear_levels) {
        sum_blocks(long_batch, [&](int y) {
            auto bytes = stored(y, u8(0));
            return working_of<LANES>(as_linear_bytes(source.format), make_uint4(bytes[0], bytes[1 % LANES], bytes[2 % LANES], bytes[3 % LANES]));
        });
    } else {
        sum_blocks(Array<u8, 1>{}, [&](int y) { return working_texel<LANES>(source, column < source.held_width ? column : OUTSIDE, row_of(source, y)); });
    }
}

INLINE int summed_column(const Source& source, int x) {
    int column = column_of(source, x);
    return column == OUTSIDE ? source.held_width : column;
}

// A thread takes one block of one row.
template <int LANES> INLINE void across_long(const Source& source, const Target& target, const BlockSums& window) {
    int y = blockIdx.y * 128 + threadIdx.x;
    if (y >= target.height) return;
    auto value = [&](int x) { return Stored<LANES>(((const Stored<LANES>*)(target.scratch + window.transposed))[i64(summed_column(source, x)) * target.height + y]).sums; };
    auto slot = [&](int x) -> Stored<LANES>& { return ((Stored<LANES>*)target.scratch)[i64(x - target.left) * target.height + y]; };
    sum_block<LANES, 1>(window.across, blockIdx.x, target.left, target.left + target.width, value, slot, [&](int x, Sums<LANES> sums) {
        store_levels(target, x - target.left, y, mean(window.tone, target.format, sums, window.count));
    });
}

constexpr int CAPACITY = 3072;

// For windows of which at least two fit shared memory. A block takes part of a row, and a thread one lane of one block.
template <int LANES> INLINE void across_short(const Source& source, const Target& target, const BlockSums& window) {
    __shared__ double ends[CAPACITY], starts[CAPACITY];
    const Reach& reach = window.across;
    int len = reach.len(), first = (target.left / len + blockIdx.x * window.blocks_across) * len;
    int centres = min(window.blocks_across * len, target.left + target.width - first), blocks = (centres + len - 1) / len + 1;
    auto row = (const Stored<LANES>*)target.scratch + i64(blockIdx.y) * (source.held_width + 1);
    auto value = [&](int x) { return Stored<LANES>(row[summed_column(source, x)]).sums; };
    int left = first - reach.radius;
    if (holds(source, left, source.top, left + blocks * len, source.top)) {
        const double* from = (const double*)(row + left - source.left);
        UNROLLED for (int step = 0; step < CAPACITY / 256; step++) {
            int index = step * 256 + threadIdx.x;
            if (index < blocks * len * LANES) ends[index] = from[index];
        }
    } else {
        _Pragma("unroll 4") for (int index = threadIdx.x; index < blocks * len * LANES; index += 256) {
            ends[index] = ((const double*)(row + summed_column(source, left + index / LANES)))[index % LANES];
        }
    }
    __syncthreads();

    Sums<LANES> repeats = repeated<LANES>(reach, value);
    double repeat = 0.0;
    UNROLLED for (int lane = 0; lane < LANES; lane++) repeat = threadIdx.x % LANES == lane ? repeats[lane] : repeat;
    ROLLED for (int line = threadIdx.x; line < blocks * LANES; line += 256) {
        int start = line / LANES * len * LANES + line % LANES;
        double sum = repeat;
        _Pragma("unroll 4") for (int place = 0; place < len; place++) starts[start + place * LANES] = sum, sum += ends[start + place * LANES];
        sum = 0.0;
        _Pragma("unroll 4") for (int place = len - 1; place >= 0; place--) ends[start + place * LANES] = sum += ends[start + place * LANES];
    }
    __syncthreads();

    ROLLED for (int centre = max(target.left - first, 0) + threadIdx.x; centre < centres; centre += 256) {
        Sums<LANES> sums;
        UNROLLED for (int lane = 0; lane < LANES; lane++) sums[lane] = ends[centre * LANES + lane] + starts[(centre + len) * LANES + lane];
        store_levels(target, first + centre - target.left, blockIdx.y, mean(window.tone, target.format, sums, window.count));
    }
}

KERNEL_FOR_LANES(across_long, 128, BlockSums, across_long)
KERNEL_FOR_LANES(across_short, 256, BlockSums, across_short)
#undef MIN_BLOCKS
#define MIN_BLOCKS 2
KERNEL(down_4, 256, BlockSums, down<4>)
#undef MIN_BLOCKS
#define MIN_BLOCKS 3
KERNEL(down_1, 256, BlockSums, down<1>)
KERNEL(down_2, 256, BlockSums, down<2>)
