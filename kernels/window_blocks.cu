// The moving average by block sums in f64, for any format and radius: src/pass/window.
#include "source.cuh"
#include "tone.cuh"

struct Reach {
    double repeats;
    int radius, first, step, count;

    INLINE int len() const { return 2 * radius + 1; }
};

struct BlockSums {
    Reach across, down;
    Tone tone;
    double count;
    // The vertical sums: a row for each of the target's, of the held columns and one for the background.
    double* columns;
    // For long windows, the same column after column, so that threads that walk along rows read side by side.
    // `columns` then only holds partial sums. Else null.
    double* transposed;
};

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
template <int LANES, typename Value, typename Slot, typename Done>
INLINE void sum_block(const Reach& reach, int block, int start, int end, Value value, Slot slot, Done done) {
    i64 block_start = i64(start / reach.len() + block) * reach.len();
    if (block_start >= end) return;
    int first = int(block_start);
    start = max(start, first), end = min(end, first + reach.len());
    Sums<LANES> partial = {};
    _Pragma("unroll 2") for (int centre = first + reach.len() - 1; centre >= start; centre--) {
        partial = add(partial, value(centre - reach.radius));
        if (centre < end) slot(centre) = {partial};
    }
    partial = repeated<LANES>(reach, value);
    ROLLED for (int centre = first; centre < end; centre++) {
        if (centre > first) partial = add(partial, value(centre + reach.radius));
        if (centre >= start) done(centre, add(slot(centre).sums, partial));
    }
}

// A thread takes one block of one column.
template <int LANES> INLINE void down(const Source& source, const Target& target, const BlockSums& window) {
    int column = blockIdx.x * 256 + threadIdx.x, stride = source.held_width + 1;
    if (column >= stride) return;
    auto value = [&](int y) { return working_texel<LANES>(source, column < source.held_width ? column : OUTSIDE, row_of(source, y)); };
    auto slot = [&](int y) -> Stored<LANES>& { return ((Stored<LANES>*)window.columns)[i64(y - target.top) * stride + column]; };
    sum_block<LANES>(window.down, blockIdx.y, target.top, target.top + target.height, value, slot, [&](int y, Sums<LANES> sums) {
        (window.transposed ? ((Stored<LANES>*)window.transposed)[i64(column) * target.height + y - target.top] : slot(y)) = {sums};
    });
}

INLINE int summed_column(const Source& source, int x) {
    int column = column_of(source, x);
    return column == OUTSIDE ? source.held_width : column;
}

// A thread takes one block of one row.
template <int LANES> INLINE void across_long(const Source& source, const Target& target, const BlockSums& window) {
    int y = blockIdx.y * 128 + threadIdx.x;
    if (y >= target.height) return;
    auto value = [&](int x) { return Stored<LANES>(((const Stored<LANES>*)window.transposed)[i64(summed_column(source, x)) * target.height + y]).sums; };
    auto slot = [&](int x) -> Stored<LANES>& { return ((Stored<LANES>*)window.columns)[i64(x - target.left) * target.height + y]; };
    sum_block<LANES>(window.across, blockIdx.x, target.left, target.left + target.width, value, slot, [&](int x, Sums<LANES> sums) {
        store_levels(target, x - target.left, y, mean(window.tone, target.format, sums, window.count));
    });
}

// For short windows it is faster that each thread walks its own, in the same order: its reads coalesce.
template <int LANES> INLINE void across_short(const Source& source, const Target& target, const BlockSums& window) {
    const Reach& reach = window.across;
    int x = blockIdx.x * 256 + threadIdx.x, centre = target.left + x;
    if (x >= target.width) return;
    auto row = (const Stored<LANES>*)window.columns + i64(blockIdx.y) * (source.held_width + 1);
    auto value = [&](int x) { return Stored<LANES>(row[summed_column(source, x)]).sums; };
    int place = centre % reach.len(), next_block = centre - place + reach.radius + 1;
    Sums<LANES> end_of_block = {}, start_of_next = repeated<LANES>(reach, value);
    auto walk = [&](auto value) {
        for (int offset = -1; offset >= place - reach.len(); offset--) end_of_block = add(end_of_block, value(offset));
        for (int offset = 0; offset < place; offset++) start_of_next = add(start_of_next, value(offset));
    };
    if (holds(source, centre - reach.radius, source.top, centre + reach.radius + 1, source.top)) {
        auto from = row + next_block - source.left;
        walk([&](int offset) { return Stored<LANES>(from[offset]).sums; });
    } else {
        walk([&](int offset) { return value(next_block + offset); });
    }
    store_levels(target, x, blockIdx.y, mean(window.tone, target.format, add(end_of_block, start_of_next), window.count));
}

KERNEL_FOR_LANES(down, 256, BlockSums, down)
KERNEL_FOR_LANES(across_long, 128, BlockSums, across_long)
KERNEL_FOR_LANES(across_short, 256, BlockSums, across_short)
