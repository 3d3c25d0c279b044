// The moving average by running sums, for integers whose sums fit 32 bits: src/pass/window.
#include "source.cuh"
#include "tone.cuh"

constexpr int MAX_THREADS = 512;

struct Running {
    Tone tone;
    // The first of the spare chunks after each held row. They take the chunks that reach outside the
    // image: `halo` on its left, then `halo + 1` on its right.
    int margins;
    int radius_down;
    // The chunks on each side of a block's own that their windows reach into.
    int halo;
    // Rows for each block.
    int rows;
    int rounds_only;
    // Division by `count` is the high word of a product with `reciprocal`, shifted. That is 0 if sums need the top bit.
    u32 count, reciprocal, shift;
    // For each sample of a chunk: where the prefix sums at its window's end and before its start lie, from its thread's.
    int window_ends[16], window_starts[16];
};

// Edges are written out first, so that no thread of the main kernel keeps the others waiting.
template <int LANES, typename T> INLINE void margins(const Source& source, const Target&, const Running& window) {
    constexpr int PIXELS = 16 / sizeof(T) / LANES;
    int width = (2 * window.halo + 1) * PIXELS, item = blockIdx.x * 256 + threadIdx.x, row = item / width, pixel = item % width;
    if (row >= source.held_height) return;
    int x = pixel - window.halo * PIXELS;
    Target spare = {(u8*)source.data + 16 * window.margins, source.pitch};
    store_as<LANES, T>(spare, pixel, row, texel<LANES>(source, column_of(source, x < 0 ? x : x + (source.width & -PIXELS)), row));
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

// A thread keeps the column sums of one chunk as the block walks down its rows. For each row the
// block takes their prefix sums, and a window is the difference of two.
template <int LANES, typename T> INLINE void running(const Source& source, const Target& target, const Running& window) {
    constexpr int SAMPLES = 16 / sizeof(T), PIXELS = SAMPLES / LANES;
    __shared__ u32 prefixes[SAMPLES * MAX_THREADS];
    struct alignas(4 * LANES) Totals { u32 lanes[LANES]; };
    __shared__ Totals warp_totals[MAX_THREADS / 32];
    int thread = threadIdx.x, own_chunks = blockDim.x - 2 * window.halo, chunk = blockIdx.x * own_chunks + thread - window.halo;
    bool stores = thread >= window.halo && thread < window.halo + own_chunks && chunk * PIXELS < target.width;
    int in_image = target.left / PIXELS + chunk, whole_chunks = source.width / PIXELS;
    int held = in_image < 0 ? window.margins + window.halo + in_image
               : in_image < whole_chunks ? in_image - source.left / PIXELS : window.margins + window.halo + min(in_image - whole_chunks, window.halo);
    // The background is chosen only when the row is used, so that nothing waits for the fetch before then.
    auto fetch = [&](int y) { return held_chunk(source, held, row_of(source, target.top + y)); };
    auto values_of = [&](int y, uint4 fetched) {
        bool outside = source.edge == BORDER && u32(target.top + y) >= u32(source.height);
        return whole_values<LANES, T>(source.format, outside ? background_chunk<LANES, T>(source) : fetched);
    };

    u32 columns[SAMPLES] = {};
    int top = blockIdx.y * window.rows, bottom = min(top + window.rows, target.height);
    // The window of the row above the first, so that every row then adds one and drops one.
    int y = top - window.radius_down - 1, end = top + window.radius_down;
    if (sizeof(T) == 1 && !source.format.weighted && (source.edge != BORDER || (target.top + y >= 0 && target.top + end <= source.height))) {
        // Up to 256 rows of bytes add up in the halves of words.
        while (end - y >= 8) {
            u32 even[4] = {}, odd[4] = {};
            ROLLED for (int stop = min(end, y + 256); y + 8 <= stop; y += 8) {
                uint4 fetched[8];
                UNROLLED for (int row = 0; row < 8; row++) fetched[row] = fetch(y + row);
                UNROLLED for (int index = 0; index < 32; index++) {
                    u32 word = word_of(fetched[index / 4], index % 4);
                    even[index % 4] += word & 0x00ff00ff, odd[index % 4] += __byte_perm(word, 0, 0x4341);
                }
            }
            UNROLLED for (int index = 0; index < SAMPLES; index++) columns[index] += u16((index % 2 ? odd : even)[index / 4] >> (index & 2) * 8);
        }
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

    float inverse_count = 1.0f / float(window.count);
    uint4 entering = fetch(top + window.radius_down), leaving = fetch(top - window.radius_down - 1);
    ROLLED for (int y = top; y < bottom; y++) {
        auto added = values_of(y + window.radius_down, entering), dropped = values_of(y - window.radius_down - 1, leaving);
        u32 totals[LANES] = {}, before[LANES];
        UNROLLED for (int index = 0; index < SAMPLES; index++) totals[index % LANES] += columns[index] += added[index] - dropped[index];
        entering = fetch(y + window.radius_down + 1), leaving = fetch(y - window.radius_down);
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            u32 scanned = totals[lane];
            UNROLLED for (int distance = 1; distance < 32; distance *= 2) {
                u32 earlier = __shfl_up_sync(~0u, scanned, distance);
                if (thread % 32 >= distance) scanned += earlier;
            }
            if (thread % 32 == 31) warp_totals[thread / 32].lanes[lane] = scanned;
            before[lane] = scanned - totals[lane];
        }
        __syncthreads();
        _Pragma("unroll 2") for (int warp = 0; warp < thread / 32; warp++) {
            Totals earlier = warp_totals[warp];
            UNROLLED for (int lane = 0; lane < LANES; lane++) before[lane] += earlier.lanes[lane];
        }
        UNROLLED for (int index = 0; index < SAMPLES; index++) prefixes[index * MAX_THREADS + thread] = before[index % LANES] += columns[index];
        __syncthreads();
        if (!stores) continue;

        Array<u32, SAMPLES> levels;
        UNROLLED for (int index = 0; index < SAMPLES; index++) levels[index] = prefixes[thread + window.window_ends[index]] - prefixes[thread + window.window_starts[index]];
        auto divide = [&](u32 sum) { return rounded_ratio(sum, window.count, inverse_count); };
        if (window.rounds_only && !source.format.weighted && window.reciprocal) {
            UNROLLED for (int index = 0; index < SAMPLES; index++) levels[index] = __umulhi(levels[index] + window.count / 2, window.reciprocal) >> window.shift;
        } else if (window.rounds_only && !source.format.weighted) {
            UNROLLED for (int index = 0; index < SAMPLES; index++) levels[index] = divide(levels[index]);
        } else if (LANES > 1 && window.rounds_only) {
            UNROLLED for (int alpha = LANES - 1; alpha < SAMPLES; alpha += LANES) {
                u32 divisor = max(levels[alpha], 1u);
                float reciprocal = 1.0f / float(divisor);
                UNROLLED for (int index = alpha - LANES + 1; index < alpha; index++) levels[index] = rounded_ratio(levels[index], divisor, reciprocal);
                levels[alpha] = divide(levels[alpha]);
            }
        } else {
            UNROLLED for (int first = 0; first < SAMPLES; first += LANES) {
                Array<u32, LANES> pixel;
                UNROLLED for (int lane = 0; lane < LANES; lane++) pixel[lane] = levels[first + lane];
                pixel = general_mean<LANES>(window.tone, target.format, pixel, window.count);
                UNROLLED for (int lane = 0; lane < LANES; lane++) levels[first + lane] = pixel[lane];
            }
        }
        store_chunk(target, chunk, y, pack_chunk<T>(levels));
    }
}

KERNEL_FOR_LANES_OF(margins_u8, 256, Running, margins, u8)
KERNEL_FOR_LANES_OF(margins_u16, 256, Running, margins, u16)
#undef MIN_BLOCKS
#define MIN_BLOCKS 1
KERNEL_FOR_LANES_OF(running_u8, MAX_THREADS, Running, running, u8)
KERNEL_FOR_LANES_OF(running_u16, MAX_THREADS, Running, running, u16)
