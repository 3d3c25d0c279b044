// The moving average by running sums, for integers whose sums fit 32 bits: src/pass/window.
#include "source.cuh"
#include "tone.cuh"

constexpr int MAX_THREADS = 512;
// Rows are prefetched this far ahead.
constexpr int AHEAD = 4;
// The rows that a block's first window fetches together.
constexpr int BATCH = 16;
// Those that a thread of `margins` takes.
constexpr int MARGIN_ROWS = 8;

struct RunningWindow {
    Tone tone;
    int radius_down;
    // The chunks on each side of a block's own that their windows reach into.
    int halo;
    int rounds_only;
    // Division by `count` is a product with `reciprocal`, from that byte of its high word on. It is 0 where none is exact.
    u32 count, reciprocal, quotient_byte;
    // Prefix sums lie in quads. These are the ones, from a thread's own first, that hold those at the ends of its
    // windows and before their starts. The first end is `phase` samples into its quad.
    int phase, window_ends[5], window_starts[5];
    int padding;
};

struct BlockRows {
    int rows;
};

using Running = Both<RunningWindow, BlockRows>;

// For each held row, scratch memory takes the chunks that reach outside the image: `halo` on its left, then `halo + 1` on its right.
INLINE int margin_pitch(const Running& window) { return 16 * (2 * window.halo + 1); }

// Edges are written out first, so that no thread of the main kernel keeps the others waiting.
template <int LANES, typename T> INLINE void margins(const Source& source, const Target& target, const Running& window) {
    constexpr int PIXELS = 16 / sizeof(T) / LANES;
    int pixel = blockIdx.x * 32 + threadIdx.x % 32, top = (blockIdx.y * 8 + threadIdx.x / 32) * MARGIN_ROWS;
    if (pixel >= (2 * window.halo + 1) * PIXELS) return;
    int x = pixel - window.halo * PIXELS, column = column_of(source, x < 0 ? x : x + (source.width & -PIXELS));
    Target spare = {target.scratch, margin_pitch(window)};
    uint4 texels[MARGIN_ROWS];
    UNROLLED for (int row = 0; row < MARGIN_ROWS; row++) texels[row] = texel<LANES>(source, column, min(top + row, source.held_height - 1));
    UNROLLED for (int row = 0; row < MARGIN_ROWS; row++) {
        if (top + row < source.held_height) store_as<LANES, T>(spare, pixel, top + row, texels[row]);
    }
}

template <int LANES> OUTLINED Array<u32, LANES> general_mean(Tone tone, Format format, Array<u32, LANES> sums, u32 count) {
    Pixel<LANES> levels = mean(tone, format, add(Sums<LANES>{}, sums), double(count));
    UNROLLED for (int lane = 0; lane < LANES; lane++) sums[lane] = u32(levels[lane]);
    return sums;
}

// `sum / divisor` rounded half up, where that is at most 65535: an estimate, then corrected.
INLINE u32 rounded_ratio(u32 sum, u32 divisor, float reciprocal) {
    u32 estimate = __float2uint_rz(float(sum) * reciprocal);
    return estimate + (2 * int(sum - estimate * divisor) >= int(divisor));
}

// The levels of a chunk's `sums`, where no reciprocal gives them.
template <int LANES, int SAMPLES> INLINE Array<u32, SAMPLES> means(const Format& format, const Running& window, Array<u32, SAMPLES> sums) {
    float inverse_count = 1.0f / float(window.count);
    auto divide = [&](u32 sum) { return rounded_ratio(sum, window.count, inverse_count); };
    if (window.rounds_only && !format.weighted) {
        UNROLLED for (int index = 0; index < SAMPLES; index++) sums[index] = divide(sums[index]);
    } else if (LANES > 1 && window.rounds_only) {
        UNROLLED for (int alpha = LANES - 1; alpha < SAMPLES; alpha += LANES) {
            u32 divisor = max(sums[alpha], 1u);
            float reciprocal = 1.0f / float(divisor);
            UNROLLED for (int index = alpha - LANES + 1; index < alpha; index++) sums[index] = rounded_ratio(sums[index], divisor, reciprocal);
            sums[alpha] = divide(sums[alpha]);
        }
    } else {
        UNROLLED for (int first = 0; first < SAMPLES; first += LANES) {
            Array<u32, LANES> pixel;
            UNROLLED for (int lane = 0; lane < LANES; lane++) pixel[lane] = sums[first + lane];
            pixel = general_mean<LANES>(window.tone, format, pixel, window.count);
            UNROLLED for (int lane = 0; lane < LANES; lane++) sums[first + lane] = pixel[lane];
        }
    }
    return sums;
}

template <int LANES> struct alignas(4 * LANES) Totals {
    u32 lanes[LANES];
};

// Turns each of `values` into its sum over the warp's threads up to this one.
template <int ROWS, int LANES> INLINE void warp_scan(u32 (&values)[ROWS][LANES]) {
    UNROLLED for (int distance = 1; distance < 32; distance *= 2) {
        UNROLLED for (int index = 0; index < ROWS * LANES; index++) {
            u32& value = values[index / LANES][index % LANES];
#ifdef __CUDA_ARCH__
            // The shuffle itself says whether there is such a thread, which the intrinsic hides.
            asm volatile("{ .reg .pred p; .reg .u32 t; shfl.sync.up.b32 t|p, %0, %1, 0, -1; @p add.u32 %0, %0, t; }" : "+r"(value) : "r"(distance));
#else
            u32 earlier = __shfl_up_sync(~0u, value, distance);
            if (threadIdx.x % 32 >= distance) value += earlier;
#endif
        }
    }
}

// The `SAMPLES` prefix sums that start `PHASE` into the first of some quads.
template <int SAMPLES, int PHASE> INLINE Array<u32, SAMPLES> prefixes_at(const uint4* own, const int (&quads)[5]) {
    Array<u32, SAMPLES> sums;
    uint4 quad;
    UNROLLED for (int index = 0; index < SAMPLES; index++) {
        if (index == 0 || (index + PHASE) % 4 == 0) quad = own[quads[(index + PHASE) / 4]];
        sums[index] = word_of(quad, (index + PHASE) % 4);
    }
    return sums;
}

// The sums of a thread's windows, plus `addend`. Each phase has its own code, since registers cannot be indexed.
template <int LANES, int SAMPLES, int PHASE = 0> INLINE Array<u32, SAMPLES> window_sums(const uint4* own, const Running& window, u32 addend) {
    if constexpr (PHASE + LANES < 4) {
        if (window.phase != PHASE) return window_sums<LANES, SAMPLES, PHASE + LANES>(own, window, addend);
    }
    auto sums = prefixes_at<SAMPLES, PHASE>(own, window.window_ends), before = prefixes_at<SAMPLES, 4 - LANES - PHASE>(own, window.window_starts);
    UNROLLED for (int index = 0; index < SAMPLES; index++) sums[index] += addend - before[index];
    return sums;
}

// A thread keeps the column sums of one chunk as the block walks down its rows. For each row the
// block takes their prefix sums, and a window is the difference of two. Half as many threads have room
// for two `ROWS` at a time, which halves their waits.
template <int LANES, typename T, int ROWS> INLINE void running(const Source& source, const Target& target, const Running& window) {
    constexpr int SAMPLES = 16 / sizeof(T), PIXELS = SAMPLES / LANES, THREADS = MAX_THREADS / ROWS;
    __shared__ uint4 prefixes[SAMPLES / 4 * MAX_THREADS];
    __shared__ Totals<LANES> warp_totals[THREADS / 32][ROWS];
    int thread = threadIdx.x, own_chunks = blockDim.x - 2 * window.halo, chunk = blockIdx.x * own_chunks + thread - window.halo;
    bool stores = thread >= window.halo && thread < window.halo + own_chunks && chunk * PIXELS < target.width;
    int in_image = target.left / PIXELS + chunk, whole_chunks = source.width / PIXELS;
    bool in_margin = u32(in_image) >= u32(whole_chunks);
    int pitch = in_margin ? margin_pitch(window) : int(source.pitch);
    // A chunk that is not held reaches no window that is stored, so any may stand for it.
    int held = in_image < 0 ? window.halo + in_image : in_margin ? window.halo + in_image - whole_chunks : in_image - source.left / PIXELS;
    const u8* column = (in_margin ? target.scratch : source.data) + min(u32(held), u32(pitch / 16 - 1)) * 16;
    // The background is chosen only when the row is used, so that nothing waits for the fetch before then.
    auto fetch = [&](int y) { return __ldg((const uint4*)(column + i64(max(row_of(source, target.top + y), 0)) * pitch)); };
    // So few warps fit that a row's fetch alone would keep too few bytes in flight. Rows past the edge are skipped.
    auto ask_for = [&](int y) {
        int row = target.top + y - source.top;
        if (u32(row) < u32(source.held_height)) prefetch(column + i64(row) * pitch);
    };
    auto values_of = [&](int y, uint4 fetched) {
        bool outside = source.edge == BORDER && u32(target.top + y) >= u32(source.height);
        return whole_values<LANES, T>(source.format, outside ? background_chunk<LANES, T>(source) : fetched);
    };

    u32 columns[SAMPLES] = {};
    int top = blockIdx.y * window.rows, bottom = min(top + window.rows, target.height);
    // The window of the row above the first, so that every row then adds one and drops one.
    int y = top - window.radius_down - 1, end = top + window.radius_down;
    if (sizeof(T) == 1 && !source.format.weighted && (source.edge != BORDER || (target.top + y >= 0 && target.top + end <= source.height))) {
        // Blocks lie `window.rows` apart, so taking rows that far apart in turn, all that need a row read it at once.
        // Up to 256 rows of bytes add up in the halves of words.
        u32 even[4] = {}, odd[4] = {};
        int batches = 0;
        auto empty_halves = [&] {
            UNROLLED for (int index = 0; index < SAMPLES; index++) columns[index] += u16((index % 2 ? odd : even)[index / 4] >> (index & 2) * 8);
            UNROLLED for (int word = 0; word < 4; word++) even[word] = odd[word] = 0;
        };
        ROLLED for (int offset = 0; offset < min(window.rows, end - y); offset += BATCH) {
            ROLLED for (int first = y + offset; first < end; first += window.rows) {
                int count = min(window.rows - offset, end - first);
                uint4 fetched[BATCH] = {};
                UNROLLED for (int row = 0; row < BATCH; row++) {
                    if (row < count) fetched[row] = fetch(first + row);
                }
                UNROLLED for (int index = 0; index < 4 * BATCH; index++) {
                    u32 word = word_of(fetched[index / 4], index % 4);
                    even[index % 4] += word & 0x00ff00ff, odd[index % 4] += __byte_perm(word, 0, 0x4341);
                }
                if (++batches % (256 / BATCH) == 0) empty_halves();
            }
        }
        empty_halves();
        y = end;
    }
    ROLLED for (; y < end; y += 4) {
        uint4 fetched[4];
        UNROLLED for (int row = 0; row < 4; row++) fetched[row] = fetch(y + row);
        UNROLLED for (int row = 0; row < 4; row++) {
            if (y + row >= end) continue;
            auto values = values_of(y + row, fetched[row]);
            UNROLLED for (int index = 0; index < SAMPLES; index++) columns[index] += values[index];
        }
    }

    uint4 entering[ROWS], leaving[ROWS];
    UNROLLED for (int row = 0; row < ROWS; row++) entering[row] = fetch(top + row + window.radius_down), leaving[row] = fetch(top + row - window.radius_down - 1);
    ROLLED for (int first = top; first < bottom; first += ROWS) {
        // Each row's prefix sums within the chunk, and what the block has before that.
        u32 sums[ROWS][SAMPLES], before[ROWS][LANES];
        UNROLLED for (int row = 0; row < ROWS; row++) {
            int added_y = first + row + window.radius_down, dropped_y = first + row - window.radius_down - 1;
            auto added = values_of(added_y, entering[row]), dropped = values_of(dropped_y, leaving[row]);
            UNROLLED for (int index = 0; index < SAMPLES; index++) {
                columns[index] += added[index] - dropped[index];
                sums[row][index] = columns[index] + (index < LANES ? 0 : sums[row][max(index - LANES, 0)]);
            }
            entering[row] = fetch(added_y + ROWS), leaving[row] = fetch(dropped_y + ROWS);
            ask_for(added_y + AHEAD), ask_for(dropped_y + AHEAD);
        }
        UNROLLED for (int index = 0; index < ROWS * LANES; index++) before[index / LANES][index % LANES] = sums[index / LANES][SAMPLES - LANES + index % LANES];
        warp_scan(before);
        UNROLLED for (int index = 0; index < ROWS * LANES; index++) {
            int row = index / LANES, lane = index % LANES;
            if (thread % 32 == 31) warp_totals[thread / 32][row].lanes[lane] = before[row][lane];
            before[row][lane] -= sums[row][SAMPLES - LANES + lane];
        }
        __syncthreads();
        _Pragma("unroll 2") for (int warp = 0; warp < thread / 32; warp++) {
            UNROLLED for (int row = 0; row < ROWS; row++) {
                Totals<LANES> earlier = warp_totals[warp][row];
                UNROLLED for (int lane = 0; lane < LANES; lane++) before[row][lane] += earlier.lanes[lane];
            }
        }
        UNROLLED for (int index = 0; index < ROWS * SAMPLES / 4; index++) {
            int row = index % ROWS, quad = index / ROWS;
            auto prefix = [&](int place) { return sums[row][4 * quad + place] + before[row][place % LANES]; };
            prefixes[quad * MAX_THREADS + row * THREADS + thread] = make_uint4(prefix(0), prefix(1), prefix(2), prefix(3));
        }
        __syncthreads();
        if (!stores) continue;
        if (window.reciprocal) {
            UNROLLED for (int row = 0; row < ROWS; row++) {
                auto levels = window_sums<LANES, SAMPLES>(prefixes + row * THREADS + thread, window, window.count / 2);
                UNROLLED for (int index = 0; index < SAMPLES; index++) levels[index] = __umulhi(levels[index], window.reciprocal);
                if (first + row < bottom) store_chunk(target, chunk, first + row, pack_chunk<T>(levels, window.quotient_byte));
            }
            continue;
        }
        ROLLED for (int row = 0; row < min(ROWS, bottom - first); row++) {
            auto sums = window_sums<LANES, SAMPLES>(prefixes + row * THREADS + thread, window, 0);
            store_chunk(target, chunk, first + row, pack_chunk<T>(means<LANES>(target.format, window, sums)));
        }
    }
}

KERNEL_FOR_LANES_OF(margins_u8, 256, Running, margins, u8)
KERNEL_FOR_LANES_OF(margins_u16, 256, Running, margins, u16)
#define RUNNING_KERNELS(name, T, ROWS)                                   \
    KERNEL(name##_1, MAX_THREADS / ROWS, Running, running<1, T, ROWS>)   \
    KERNEL(name##_2, MAX_THREADS / ROWS, Running, running<2, T, ROWS>)   \
    KERNEL(name##_4, MAX_THREADS / ROWS, Running, running<4, T, ROWS>)
#undef MIN_BLOCKS
#define MIN_BLOCKS 1
RUNNING_KERNELS(running_u8, u8, 1)
RUNNING_KERNELS(running_u16, u16, 1)
#undef MIN_BLOCKS
#define MIN_BLOCKS 2
RUNNING_KERNELS(running_in_pairs_u8, u8, 2)
