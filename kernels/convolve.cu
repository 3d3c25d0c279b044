// A separable filter whose outputs share their weights, except near the edges: the spline prefilter, and Gaussians.
// A thread sums a run of neighbours together, so each value is loaded once for the run rather than once for every tap.
#include "weights.cuh"

// The outputs from `start` to `end` have the same weights, on taps that move on by one pixel each.
struct EvenRange {
    int start, end;
};

struct Convolution : Resample {
    EvenRange even_across, even_down;
    // Those weights, after GROUP - 1 zeros and padded to whole groups.
    Table<float> shared_across, shared_down;
};

// A block holds the vertical sums of ROWS rows, 256 quads wide. Taps are taken a GROUP at a time.
// Threads whose runs across have an odd length meet on no memory bank.
constexpr int ROWS = 8, GROUP = 8, RUN = 7;

// The sums of OUTPUTS neighbours. `group(first)` gives the GROUP values from the first output's tap `first` on.
template <int OUTPUTS, typename Group> INLINE Array<Quad, OUTPUTS> filter_run(int count, const float* weights, Group group) {
    Array<Quad, OUTPUTS> sums = {};
    Array<Quad, GROUP> older = {};
    // Only long filters have these. Since the compiler cannot tell that they start at 0, they take no registers.
    double in_memory[4 * OUTPUTS + 1], *totals = in_memory + (count < 0);
    // A group ends with a tap whose number is a multiple of GROUP, so the first has only tap 0.
    ROLLED for (int last = 0; last - GROUP + 1 < count; last += GROUP) {
        Array<Quad, GROUP> newer = group(last - GROUP + OUTPUTS);
        uint4 bits[2] = {__ldg((const uint4*)(weights + last)), __ldg((const uint4*)(weights + last) + 1)};
        auto add_tap = [&](int tap) {
            UNROLLED for (int output = 0; output < OUTPUTS; output++) {
                int place = tap + output - (OUTPUTS - 1);
                sums[output] = {multiply_add<4>(__uint_as_float(word_of(bits[tap / 4], tap % 4)), place < 0 ? older[(place + GROUP) % GROUP] : newer[place], sums[output])};
            }
        };
        if (last > 0) UNROLLED for (int tap = 0; tap < GROUP - 1; tap++) {
            if (tap > 0 && last - GROUP + 1 + tap >= count) break;
            add_tap(tap);
        }
        if (last >= count) break;
        if (last > 0 && last % TAP_BLOCK == 0) UNROLLED for (int index = 0; index < 4 * OUTPUTS; index++) {
            totals[index] = (last == TAP_BLOCK ? -0.0 : totals[index]) + double(sums[index / 4][index % 4]);
            sums[index / 4][index % 4] = 0.0f;
        }
        add_tap(GROUP - 1);
        older = newer;
    }
    if (count > TAP_BLOCK) UNROLLED for (int index = 0; index < 4 * OUTPUTS; index++) sums[index / 4][index % 4] = float(totals[index] + double(sums[index / 4][index % 4]));
    return sums;
}

// A staged quad is one pixel of 4 / LANES rows, so that filtering across is the same for any number of lanes.
template <int LANES> struct StagedRows {
    static constexpr int WIDTH = 1024 / LANES, LINES = 2 * LANES;
    // Runs read a little past both ends.
    Quad before, quads[LINES * WIDTH], after[2 * GROUP];

    INLINE float& sample(int x, int row, int lane) { return quads[row * LANES / 4 * WIDTH + x][row * LANES % 4 + lane]; }
};

template <int LANES> INLINE void filter_strip_down(const Source& source, const Convolution& filter, Strip strip, int top, int rows, StagedRows<LANES>& staged) {
    constexpr int PIXELS = 4 / LANES;
    int place = threadIdx.x * PIXELS, x = strip.source_left + place;
    Box held = held_part(source, {strip.source_left, 0, (strip.source_right + PIXELS - 1) & -PIXELS, 0});
    held.right = max(held.right & -PIXELS, held.left);
    Taps taps = filter.down[top];
    bool is_even = top >= filter.even_down.start && top + rows <= filter.even_down.end && holds(source, source.left, taps.first, source.left, taps.first + taps.count + rows - 1);
    // So few warps fit that nothing would hide the wait for each later group's rows.
    int byte = (((held.left - source.left) * LANES << source.format.depth) & -128) + threadIdx.x % 32 * 128;
    if (is_even && byte < (held.right - source.left) * LANES << source.format.depth) {
        ROLLED for (int row = GROUP + threadIdx.x / 32; row < taps.count + rows - 1; row += 8) prefetch(source, byte, taps.first - source.top + row);
    }
    if (x >= held.left && x < held.right) {
        if (is_even) {
            int first_row = taps.first - source.top, last_row = first_row + taps.count + rows - 2;
            auto sums = filter_run<ROWS>(taps.count, filter.shared_down, [&](int tap) {
                return working_quads<LANES, GROUP>(source, x - source.left, [&](int index) { return min(first_row + tap + index, last_row); });
            });
            UNROLLED for (int index = 0; index < ROWS; index++) {
                int line = index / PIXELS, pixel = index % PIXELS;
                auto value = [&](int sample) { return sums[line * PIXELS + sample / LANES][pixel * LANES + sample % LANES]; };
                staged.quads[line * staged.WIDTH + place + pixel] = {value(0), value(1), value(2), value(3)};
            }
        } else ROLLED for (int row = 0; row < rows; row++) {
            taps = filter.down[top + row];
            Pixel<LANES> outside = working_texel<LANES>(source, OUTSIDE, OUTSIDE);
            Pixel<4> sum = weighted_sum<4>(taps.count, filter.down_weights + i64(top + row) * filter.down_stride, 1, [&](int tap) -> Pixel<4> {
                int held_row = row_of(source, taps.first + tap);
                if (held_row == OUTSIDE) return {outside[0], outside[1 % LANES], outside[2 % LANES], outside[3 % LANES]};
                return working_quads<LANES, 1>(source, x - source.left, [&](int) { return held_row; })[0];
            });
            UNROLLED for (int index = 0; index < 4; index++) staged.sample(place + index / LANES, row, index % LANES) = sum[index];
        }
    }
    // A warp takes a row of the columns that lie in no whole quad of the image.
    int row = threadIdx.x / 32;
    if (row < rows && (held.left > strip.source_left || held.right < strip.source_right)) {
        ROLLED for (int loose = strip.source_left + threadIdx.x % 32; loose < strip.source_right; loose += 32) {
            if (loose >= held.left && loose < held.right) continue;
            int column = column_of(source, loose);
            // Even rows need no locating, so several can be fetched at once.
            auto value = [&](int tap) {
                return working_of<LANES>(source.format, column == OUTSIDE ? background(source) : held_texel(source, column, taps.first - source.top + row + tap));
            };
            Pixel<LANES> sum = is_even && source.texels && needs_no_curve(source.format) ? weighted_sum<LANES, 4>(taps.count, filter.shared_down + GROUP - 1, 1, value)
                                                                                         : filter_down<LANES>(source, filter, loose, top + row);
            UNROLLED for (int lane = 0; lane < LANES; lane++) staged.sample(loose - strip.source_left, row, lane) = sum[lane];
        }
    }
}

template <int LANES> INLINE Pixel<LANES> pixel_in(Pixel<4> quad, int pixel) {
    Pixel<LANES> lanes;
    UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = quad[pixel * LANES + lane];
    return lanes;
}

// A block takes ROWS rows of a strip.
template <int LANES> INLINE void convolve(const Source& source, const Target& target, const Convolution& filter) {
    __shared__ StagedRows<LANES> staged;
    constexpr int PIXELS = 4 / LANES, LINE_THREADS = 256 / staged.LINES;
    Strip strip = filter.strips[blockIdx.x];
    // The slow rows at the top and bottom come halfway, so that the GPU does not end by waiting for them.
    int bands = (target.height + ROWS - 1) / ROWS, band = blockIdx.y + bands / 2;
    int top = (band < bands ? band : band - bands) * ROWS, rows = min(ROWS, target.height - top);
    int start = min(max(strip.left, filter.even_across.start), strip.right), end = max(min(strip.right, filter.even_across.end), start);
    Taps even = filter.across[min(start, strip.right - 1)];
    filter_strip_down<LANES>(source, filter, strip, top, rows, staged);
    __syncthreads();

    int line = threadIdx.x / LINE_THREADS, own = threadIdx.x % LINE_THREADS;
    Quad* quads = staged.quads + line * staged.WIDTH;
    auto store = [&](int x, Pixel<4> sums) {
        UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
            if (line * PIXELS + pixel < rows) store_working(target, x, top + line * PIXELS + pixel, pixel_in<LANES>(sums, pixel));
        }
    };
    ROLLED for (int uneven = strip.left + own; uneven < strip.right - (end - start); uneven += LINE_THREADS) {
        int x = uneven < start ? uneven : uneven + end - start;
        Taps taps = filter.across[x];
        store(x, weighted_sum<4, GROUP>(taps.count, filter.across_weights + x, target.width, [&](int tap) { return quads[taps.first - strip.source_left + tap]; }));
    }
    Array<Quad, RUN> sums = {};
    if (start + own * RUN < end) sums = filter_run<RUN>(even.count, filter.shared_across, [&](int tap) {
        Array<Quad, GROUP> values;
        UNROLLED for (int index = 0; index < GROUP; index++) values[index] = quads[even.first - strip.source_left + own * RUN + tap + index];
        return values;
    });
    // The sums pass through shared memory, so that neighbouring threads store neighbouring pixels.
    __syncthreads();
    UNROLLED for (int index = 0; index < RUN; index++) quads[own * RUN + index] = sums[index];
    __syncthreads();
    if (rows == ROWS && target.format.depth == F32 && is_plain(target.format)) {
        u8* first = target.data + (top + line * PIXELS) * target.pitch + 4 * LANES * (start + own);
        UNROLLED for (int x = 0; x < RUN * LINE_THREADS; x += LINE_THREADS) {
            Quad quad = quads[own + x];
            if (start + own + x < end) UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) ((FloatCell<LANES>*)(first + pixel * target.pitch))[x] = {pixel_in<LANES>(quad, pixel)};
        }
        return;
    }
    // Without a branch between them, the estimates of several pixels overlap. A bit marks each that was sure.
    u32 stored = 0;
    if (LANES == 4 && is_linear_rgb(target.format) && line < rows) UNROLLED for (int index = 0; index < RUN; index++) {
        int x = own + index * LINE_THREADS;
        Quad quad = quads[x];
        bool is_sure = start + x < end;
        uint4 bytes = {estimate_byte(quad[0], is_sure), estimate_byte(quad[1], is_sure), estimate_byte(quad[2], is_sure), 0};
        if (is_sure) store_as<4, u8>(target, start + x, top + line, bytes), stored |= 1 << index;
    }
    ROLLED for (u32 pending = ((1 << RUN) - 1) & ~stored; pending; pending &= pending - 1) {
        int x = own + (__ffs(pending) - 1) * LINE_THREADS;
        if (start + x >= end) break;
        store(start + x, Quad(quads[x]));
    }
}

#undef MIN_BLOCKS
#define MIN_BLOCKS 2
KERNEL_FOR_LANES(convolve, 256, Own<Convolution>, convolve)
