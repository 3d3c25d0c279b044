// A separable filter from weight tables, columns first: src/pass/resample.
#include "weights.cuh"

// Filters of any length, in two kernels, with the vertical sums under the single strip in scratch memory.
// A block takes 256 pixels of one row.
template <int LANES> INLINE void long_down(const Source& source, const Target& target, const Resample& resample) {
    Strip strip = resample.strips[0];
    int x = blockIdx.x * 256 + threadIdx.x, width = strip.source_right - strip.source_left;
    if (x < width) ((Pixel<LANES>*)target.scratch)[i64(blockIdx.y) * width + x] = filter_down<LANES>(source, resample, strip.source_left + x, blockIdx.y);
}

template <int LANES> INLINE void long_across(const Source&, const Target& target, const Resample& resample) {
    Strip strip = resample.strips[0];
    int x = blockIdx.x * 256 + threadIdx.x;
    if (x >= target.width) return;
    Taps taps = resample.across[x];
    auto first = (const Pixel<LANES>*)target.scratch + i64(blockIdx.y) * (strip.source_right - strip.source_left) + (taps.first - strip.source_left);
    store_working(target, x, blockIdx.y, weighted_sum<LANES>(taps.count, resample.across_weights + x, target.width, [&](int tap) { return first[tap]; }));
}

// A block of the fused kernel holds the vertical sums of ROWS rows, CAPACITY samples wide.
constexpr int ROWS = 8, CAPACITY = 1024;

// Pixels of four bytes are summed down one by one, and all else in chunks.
template <int LANES, typename T> constexpr bool IN_CHUNKS = LANES < 4 || sizeof(T) > 1;

// Gaps keep threads that each store a whole chunk's sums on different memory banks.
template <int LANES, typename T> INLINE int staged_index(int sample) { return IN_CHUNKS<LANES, T> ? sample + (sample >> 5) * 4 : sample; }

template <int LANES> struct alignas(4 * LANES) Staged {
    Pixel<LANES> pixel;
};

// Integers' vertical sums are staged as their subnormal arithmetic leaves them; the horizontal weights make up for it.
template <typename T> constexpr float STAGED_SCALE = sizeof(T) < 4 ? 1.0f / SUBNORMAL_OUT : 1.0f;

// The vertical sums of one chunk that lies, with all its taps, inside the held source.
template <int LANES, typename T, bool WEIGHTED>
INLINE void filter_chunk_down(const Source& source, int chunk, Taps taps, const float* weights, float* staged) {
    constexpr int SAMPLES = 16 / sizeof(T);
    constexpr bool SUBNORMAL = sizeof(T) < 4 && !WEIGHTED;
    float sums[SAMPLES] = {};
    int row = taps.first - source.top, end = row + taps.count;
    // All fetches of a batch are in flight before the first is used.
    auto add_batch = [&](auto fetched) {
        constexpr int BATCH = sizeof fetched / sizeof(uint4);
        UNROLLED for (int tap = 0; tap < BATCH; tap++) fetched[tap] = held_chunk(source, chunk, row + tap);
        UNROLLED for (int tap = 0; tap < BATCH; tap++) {
            float weight = SUBNORMAL ? weights[tap] * SUBNORMAL_IN : weights[tap], values[SAMPLES];
            UNROLLED for (int index = 0; index < SAMPLES; index++) {
                u32 bits = sample_of<T>(fetched[tap], index);
                values[index] = sizeof(T) < 4 && WEIGHTED ? __uint_as_float(bits | 0x4b000000) - INTEGER_SHIFT : __uint_as_float(bits);
            }
            UNROLLED for (int index = 0; index < SAMPLES; index++) {
                bool weighs = WEIGHTED && index % LANES < LANES - 1;
                sums[index] = fmaf(weight, weighs ? values[index] * values[index | (LANES - 1)] : values[index], sums[index]);
            }
        }
        row += BATCH, weights += BATCH;
    };
    if (!WEIGHTED) {
        if (taps.count == 2) add_batch(Array<uint4, 2>{});
        ROLLED while (row + 4 <= end) add_batch(Array<uint4, 4>{});
    }
    ROLLED while (row < end) add_batch(Array<uint4, 1>{});
    const float scale = SUBNORMAL ? 1.0f : STAGED_SCALE<T>;
    UNROLLED for (int index = 0; index < SAMPLES; index += 4) {
        *(float4*)(staged + index) = make_float4(sums[index] * scale, sums[index + 1] * scale, sums[index + 2] * scale, sums[index + 3] * scale);
    }
}

// The vertical sums of a strip of four-byte pixels that is held with all its taps. A thread takes every 32nd pixel,
// so that sums are staged without gaps, which would put those that a warp reads on the same banks.
template <bool PLAIN> INLINE void filter_words_down(const Source& source, Strip strip, Taps taps, const float* weights, float* staged) {
    constexpr int PIXELS = 4;
    ROLLED for (int x = threadIdx.x % 32; x < strip.source_right - strip.source_left; x += 32 * PIXELS) {
        const u8* row = source.data + (taps.first - source.top) * source.pitch + 4 * (strip.source_left - source.left + x);
        Pixel<4> sums[PIXELS] = {};
        int tap = 0;
        auto add_batch = [&](auto words) {
            constexpr int BATCH = sizeof words / sizeof(u32) / PIXELS;
            UNROLLED for (int index = 0; index < BATCH * PIXELS; index++) {
                int pixel = 32 * (index % PIXELS);
                if (x + pixel < strip.source_right - strip.source_left) words[index] = ((const u32*)(row + index / PIXELS * source.pitch))[pixel];
            }
            UNROLLED for (int index = 0; index < BATCH * PIXELS; index++) {
                Pixel<4> values;
                if (PLAIN) UNROLLED for (int lane = 0; lane < 4; lane++) values[lane] = __uint_as_float(__byte_perm(words[index], 0, 0x4440 + lane));
                else values = weighed<4>(source.format, source.format.linear ? linear_quad<4>(source.format, words[index]) : byte_quad(words[index]));
                float weight = weights[tap + index / PIXELS] * (PLAIN ? SUBNORMAL_IN : STAGED_SCALE<u8>);
                sums[index % PIXELS] = multiply_add(weight, values, sums[index % PIXELS]);
            }
            tap += BATCH, row += BATCH * source.pitch;
        };
        ROLLED while (PLAIN && tap + 4 <= taps.count) add_batch(Array<u32, 4 * PIXELS>{});
        ROLLED while (tap + 2 <= taps.count) add_batch(Array<u32, 2 * PIXELS>{});
        ROLLED while (tap < taps.count) add_batch(Array<u32, PIXELS>{});
        UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) ((Staged<4>*)staged)[x + 32 * pixel] = {sums[pixel]};
    }
}

// Both directions in one kernel, for filters of at most TAP_BLOCK taps. A block takes ROWS rows of a strip.
template <int LANES, typename T> INLINE void fused(const Source& source, const Target& target, const Resample& resample) {
    constexpr int SAMPLES = 16 / sizeof(T), PIXELS = SAMPLES / LANES, STRIDE = IN_CHUNKS<LANES, T> ? CAPACITY * 9 / 8 : CAPACITY;
    __shared__ float4 storage[ROWS * STRIDE / 4];
    float* staged = (float*)storage;
    Strip strip = resample.strips[blockIdx.x];
    int top = blockIdx.y * ROWS, rows = min(ROWS, target.height - top);

    // A warp takes a row.
    int row = threadIdx.x / 32;
    if (row < rows) {
        Taps taps = resample.down[top + row];
        const float* weights = resample.down_weights + (top + row) * resample.down_stride;
        float* sums = staged + row * STRIDE;
        auto filter_pixel = [&](int x) {
            Pixel<LANES> sum = filter_down<LANES>(source, resample, x, top + row);
            UNROLLED for (int lane = 0; lane < LANES; lane++) sum[lane] *= STAGED_SCALE<T>;
            *(Staged<LANES>*)(sums + staged_index<LANES, T>((x - strip.source_left) * LANES)) = {sum};
        };
        bool all_held = holds(source, strip.source_left, taps.first, strip.source_right, taps.first + taps.count);
        int later_row = taps.first - source.top + resample.rows_ahead, later_x = strip.source_left + threadIdx.x % 32 * 2 * PIXELS;
        if (resample.rows_ahead && all_held && later_row < source.held_height && later_x < strip.source_right) {
            prefetch(source, (later_x - source.left) * LANES * int(sizeof(T)), later_row);
        }
        if constexpr (IN_CHUNKS<LANES, T>) {
            bool reads_chunks = source.chunks && !source.format.linear;
            auto is_whole = [&](int x) { return all_held || holds(source, x, taps.first, min(x + PIXELS, strip.source_right), taps.first + taps.count); };
            if (reads_chunks) ROLLED for (int x = strip.source_left + threadIdx.x % 32 * PIXELS; x < strip.source_right; x += 32 * PIXELS) {
                if (!is_whole(x)) continue;
                int chunk = u32(x - source.left) / PIXELS;
                float* chunk_sums = sums + staged_index<LANES, T>((x - strip.source_left) * LANES);
                if (LANES > 1 && source.format.weighted) filter_chunk_down<LANES, T, true>(source, chunk, taps, weights, chunk_sums);
                else filter_chunk_down<LANES, T, false>(source, chunk, taps, weights, chunk_sums);
            }
            // The other chunks' pixels are spread over the warp.
            if (!reads_chunks || !all_held) ROLLED for (int x = strip.source_left + threadIdx.x % 32; x < strip.source_right; x += 32) {
                if (!reads_chunks || !is_whole(x & -PIXELS)) filter_pixel(x);
            }
        } else if (!all_held) {
            ROLLED for (int x = strip.source_left + threadIdx.x % 32; x < strip.source_right; x += 32) filter_pixel(x);
        } else if (is_plain(source.format)) {
            filter_words_down<true>(source, strip, taps, weights, sums);
        } else {
            filter_words_down<false>(source, strip, taps, weights, sums);
        }
    }
    __syncthreads();

    // Rows past the target's end are summed too, from whatever is staged, but not stored.
    ROLLED for (int x = strip.left + threadIdx.x; x < strip.right; x += 256) {
        Taps taps = resample.across[x];
        const float* weight = resample.across_weights + x;
        Pixel<LANES> sums[ROWS] = {};
        int sample = (taps.first - strip.source_left) * LANES, end = sample + taps.count * LANES;
        auto add_tap = [&](float tap_weight) {
            const float* column = staged + staged_index<LANES, T>(sample);
            UNROLLED for (int row = 0; row < ROWS; row++) {
                Staged<LANES> value = *(const Staged<LANES>*)(column + row * STRIDE);
                sums[row] = multiply_add(tap_weight * (1.0f / STAGED_SCALE<T>), value.pixel, sums[row]);
            }
            sample += LANES;
        };
        // Each weight is loaded a tap ahead. The table has a spare row for the last.
        float current = weight[0], next = *(weight += target.width);
        add_tap(current);
        ROLLED while (sample < end) {
            current = next, next = *(weight += target.width);
            add_tap(current);
        }
        if (rows == ROWS && is_full_bytes(target.format) && is_plain(target.format)) {
            Target below = {target.data + top * target.pitch + x * LANES};
            UNROLLED for (int row = 0; row < ROWS; row++) store_bytes(below, 0, 0, sums[row]), below.data = advanced(below.data, target.pitch);
            continue;
        }
        ROLLED for (int row = 0; row < rows; row++) {
            store_working(target, x, top + row, sums[0]);
            UNROLLED for (int next = 1; next < ROWS; next++) sums[next - 1] = sums[next];
        }
    }
}

KERNEL_FOR_LANES(long_down, 256, Own<Resample>, long_down)
KERNEL_FOR_LANES(long_across, 256, Own<Resample>, long_across)
KERNEL_FOR_LANES_OF(fused_u8, 256, Own<Resample>, fused, u8)
KERNEL_FOR_LANES_OF(fused_u16, 256, Own<Resample>, fused, u16)
KERNEL_FOR_LANES_OF(fused_f32, 256, Own<Resample>, fused, u32)
