// What the codecs' kernels share: which file a thread block works on, and sums over its threads.
#pragma once
#include "base.cuh"

// A launch gives each file a run of thread blocks. `firsts` has the start of each run.
struct Runs {
    const u32* firsts;
    u64 files;
};

struct Turn {
    u32 file;
    // Which of the file's thread blocks this is.
    u32 part;
};

// How many of the `count` ascending `values` are less than `bound`.
INLINE u32 count_below(const u32* values, u32 count, u32 bound) {
    u32 low = 0;
    while (low < count) {
        u32 middle = (low + count) / 2;
        if (__ldg(values + middle) < bound) low = middle + 1;
        else count = middle;
    }
    return low;
}

INLINE Turn turn_of(const Runs& runs) {
    u32 file = count_below(runs.firsts, runs.files, blockIdx.x + 1) - 1;
    return {file, blockIdx.x - __ldg(runs.firsts + file)};
}

struct Sums {
    u32 before, total;
};

// Sums `value` over the threads before this one, and over the whole thread block.
template <int THREADS> INLINE Sums sum_over_threads(u32 value) {
    __shared__ u32 of_warp[THREADS / 32];
    u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, sum = value;
    UNROLLED for (u32 distance = 1; distance < 32; distance *= 2) {
        u32 other = __shfl_up_sync(~0u, sum, distance);
        if (lane >= distance) sum += other;
    }
    if (lane == 31) of_warp[warp] = sum;
    __syncthreads();
    Sums sums = {sum - value, 0};
    UNROLLED for (u32 other = 0; other < THREADS / 32; other++) {
        if (other < warp) sums.before += of_warp[other];
        sums.total += of_warp[other];
    }
    __syncthreads();
    return sums;
}

constexpr int SUM_THREADS = 256;

// One thread block replaces each of `count` values by the sum of those before it, and appends the total.
INLINE void sum_in_place(u32* values, u32 count) {
    const u32 EACH = 8;
    u32 carried = 0;
    for (u32 start = 0; start <= count; start += EACH * SUM_THREADS) {
        u32 first = start + EACH * threadIdx.x, before[EACH], own = 0;
        UNROLLED for (u32 index = 0; index < EACH; index++) {
            before[index] = own;
            if (first + index < count) own += values[first + index];
        }
        Sums sums = sum_over_threads<SUM_THREADS>(own);
        UNROLLED for (u32 index = 0; index < EACH; index++) {
            if (first + index <= count) values[first + index] = carried + sums.before + before[index];
        }
        carried += sums.total;
    }
}
