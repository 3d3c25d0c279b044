// The weight tables of a separable filter, and sums by them one at a time: src/pass/resample.
#pragma once
#include "quads.cuh"

constexpr int TAP_BLOCK = 64;

struct alignas(8) Taps {
    int first, count;
};

// Target columns that one block computes, and the source columns under them, from a whole chunk.
struct alignas(16) Strip {
    int left, right, source_left, source_right;
};

// The tables cover the target's columns and rows.
struct Resample {
    Table<Taps> across;
    Table<Taps> down;
    // Tap after tap, so that neighbouring threads read neighbouring weights.
    Table<float> across_weights;
    // Row after row, `down_stride` apart.
    Table<float> down_weights;
    Table<Strip> strips;
    int down_stride;
    // In an enlargement, the source rows from a block to one that starts about when it ends. Else 0.
    int rows_ahead;
};

// Takes BATCH taps at a time, whose loads are then in flight together.
template <int LANES, int BATCH = 1, typename Value> INLINE Pixel<LANES> weighted_sum(int count, const float* weights, int step, Value value) {
    Array<double, LANES> total;
    UNROLLED for (int lane = 0; lane < LANES; lane++) total[lane] = -0.0;
    Pixel<LANES> sum;
    ROLLED for (int first = 0; first < count; first += TAP_BLOCK) {
        sum = {};
        _Pragma("unroll BATCH") for (int tap = first; tap < min(first + TAP_BLOCK, count); tap++) sum = multiply_add(weights[i64(tap) * step], value(tap), sum);
        if (count <= TAP_BLOCK) return sum;
        UNROLLED for (int lane = 0; lane < LANES; lane++) total[lane] += double(sum[lane]);
    }
    UNROLLED for (int lane = 0; lane < LANES; lane++) sum[lane] = float(total[lane]);
    return sum;
}

template <int LANES> INLINE Pixel<LANES> filter_down(const Source& source, const Resample& resample, int x, int y) {
    Taps taps = resample.down[y];
    int column = column_of(source, x);
    return weighted_sum<LANES>(taps.count, resample.down_weights + i64(y) * resample.down_stride, 1,
                               [&](int tap) { return working_texel<LANES>(source, column, row_of(source, taps.first + tap)); });
}
