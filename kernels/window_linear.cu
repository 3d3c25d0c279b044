// The moving average of grey or RGB bytes in linear light, by running sums: src/pass/window.
//
// Working values are whole multiples of 2^-27, below 2^8. The host checks that a window has so few that the
// reference's sums in f64 are exact, so sums in 64-bit integers give the same.
#include "source.cuh"
#include "tone.cuh"

struct LinearWindow {
    Tone tone;
    int radius_across, radius_down;
    // The threads that work on a strip together: a block, or for short windows a warp, which waits for no other.
    int team;
    // Those on each side of a team's own that their windows reach into.
    int halo;
    int count, padding;
};

struct BlockRows {
    int rows;
};

using Running = Both<LinearWindow, BlockRows>;

constexpr int THREADS = 256, PIXELS = 4;
// The rows that a block's first window fetches together.
constexpr int BATCH = 4;

// `sum + SIGN * value`, where the bits of `sum` count steps of 2^-27. A positive float's bits, moved up to a double's
// places, are its value times 2^-896, and a subnormal double's bits are a whole number. No conversion is as quick.
template <int SIGN> INLINE double add_steps(double sum, u32 value) { return fma(__longlong_as_double(u64(value) * (1 << 29)), SIGN * 0x1p-151, sum); }

template <int LANES> OUTLINED uint4 exact_mean(Tone tone, Format format, Array<u64, COLORS<LANES>> steps, int count) {
    Sums<LANES> sums = {};
    UNROLLED for (int color = 0; color < COLORS<LANES>; color++) sums[color] = double(steps[color]) * 0x1p-27;
    return rounded(format, mean(tone, format, sums, double(count)));
}

// A thread keeps the column sums of four pixels as its team walks down the rows. For each row the team takes
// their prefix sums, and a window is the difference of two.
template <int LANES> INLINE void running(const Source& source, const Target& target, const Running& window) {
    constexpr int CHANNELS = COLORS<LANES>;
    struct alignas(4 * LANES) Words : Array<u32, LANES> {};
    __shared__ u32 levels[256];
    __shared__ u64 prefixes[CHANNELS][PIXELS * THREADS], warp_totals[THREADS / 32][CHANNELS];
    int thread = threadIdx.x, member = thread & (window.team - 1), own_threads = window.team - 2 * window.halo;
    int left = (blockIdx.x * THREADS + thread) / window.team * own_threads * PIXELS, x = left + (member - window.halo) * PIXELS;
    bool stores = member >= window.halo && member < window.halo + own_threads && x < target.width;
    auto meet = [&] { window.team == 32 ? __syncwarp() : __syncthreads(); };
    levels[thread] = __float_as_uint(source.format.linear_levels[thread]);
    __syncthreads();
    if (left >= target.width) return;

    int held[PIXELS];
    UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) held[pixel] = column_of(source, target.left + x + pixel);
    bool is_whole = holds(source, target.left + x, source.top, target.left + x + PIXELS, source.top);
    u32 outside = background_chunk<LANES, u8>(source).x;
    auto fetch = [&](int y) {
        int row = row_of(source, target.top + y);
        const u8* start = source.data + row_offset(source, row);
        if (is_whole && row != OUTSIDE) return Words(((const Words*)start)[u32(held[0]) / PIXELS]);
        u32 pixels[PIXELS];
        UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) pixels[pixel] = (held[pixel] | row) < 0 ? outside : LANES == 1 ? start[held[pixel]] : ((const u32*)start)[held[pixel]];
        Words words;
        UNROLLED for (int word = 0; word < LANES; word++) words[word] = LANES == 1 ? pack_bytes(pixels[0], pixels[1], pixels[2], pixels[3]) : pixels[word];
        return words;
    };
    double columns[PIXELS][CHANNELS] = {};
    auto each_column = [&](Words words, auto step) {
        UNROLLED for (int index = 0; index < PIXELS * CHANNELS; index++) {
            int pixel = index / CHANNELS, channel = index % CHANNELS, byte = pixel * LANES + channel;
            columns[pixel][channel] = step(columns[pixel][channel], levels[__byte_perm(words[byte / 4], 0, 0x4440 + byte % 4)]);
        }
    };
    auto enter = [](double sum, u32 value) { return add_steps<1>(sum, value); };
    auto leave = [](double sum, u32 value) { return add_steps<-1>(sum, value); };

    int top = blockIdx.y * window.rows, bottom = min(top + window.rows, target.height);
    ROLLED for (int y = top - window.radius_down; y < top + window.radius_down; y += BATCH) {
        Words fetched[BATCH];
        UNROLLED for (int row = 0; row < BATCH; row++) fetched[row] = fetch(y + row);
        // The rows are an even number.
        UNROLLED for (int row = 0; row < BATCH; row++) {
            if (y + row / 2 * 2 < top + window.radius_down) each_column(fetched[row], enter);
        }
    }

    auto slot = [&](int pixel) { return (pixel & 3) * THREADS + (pixel >> 2) + thread; };
    float scale = float(0x1p-27 / double(window.count));
    bool is_simple = is_neutral(window.tone) && is_full_bytes(target.format);
    Words entering = fetch(top + window.radius_down), leaving = fetch(top - window.radius_down);
    ROLLED for (int y = top; y < bottom; y++) {
        each_column(entering, enter);
        // The prefix sums of the thread's own pixels, and what the team has before those.
        u64 sums[PIXELS][CHANNELS], before[CHANNELS];
        UNROLLED for (int index = 0; index < PIXELS * CHANNELS; index++) {
            int pixel = index / CHANNELS, channel = index % CHANNELS;
            before[channel] = sums[pixel][channel] = __double_as_longlong(columns[pixel][channel]) + (pixel ? before[channel] : 0);
        }
        each_column(leaving, leave);
        entering = fetch(y + 1 + window.radius_down), leaving = fetch(y + 1 - window.radius_down);
        UNROLLED for (int distance = 1; distance < 32; distance *= 2) {
            UNROLLED for (int channel = 0; channel < CHANNELS; channel++) {
                u64 earlier = __shfl_up_sync(~0u, before[channel], distance);
                if (thread % 32 >= distance) before[channel] += earlier;
            }
        }
        UNROLLED for (int channel = 0; channel < CHANNELS; channel++) {
            if (thread % 32 == 31) warp_totals[thread / 32][channel] = before[channel];
            before[channel] -= sums[PIXELS - 1][channel];
        }
        meet();
        _Pragma("unroll 2") for (int warp = 0; warp < member / 32; warp++) {
            UNROLLED for (int channel = 0; channel < CHANNELS; channel++) before[channel] += warp_totals[warp][channel];
        }
        UNROLLED for (int index = 0; index < PIXELS * CHANNELS; index++) {
            prefixes[index % CHANNELS][slot(index / CHANNELS)] = before[index % CHANNELS] + sums[index / CHANNELS][index % CHANNELS];
        }
        meet();
        if (!stores) continue;
        u32 bytes[4 * LANES] = {};
        UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
            Array<u64, CHANNELS> steps;
            bool is_sure = is_simple;
            UNROLLED for (int channel = 0; channel < CHANNELS; channel++) {
                steps[channel] = prefixes[channel][slot(pixel + window.radius_across)] - prefixes[channel][slot(pixel - window.radius_across - 1)];
                bytes[pixel * LANES + channel] = estimate_byte(float(steps[channel]) * scale, is_sure);
            }
            if (is_sure) continue;
            uint4 exact = exact_mean<LANES>(window.tone, target.format, steps, window.count);
            UNROLLED for (int channel = 0; channel < CHANNELS; channel++) bytes[pixel * LANES + channel] = word_of(exact, channel);
        }
        Words words;
        UNROLLED for (int word = 0; word < LANES; word++) words[word] = pack_bytes(bytes[4 * word], bytes[4 * word + 1], bytes[4 * word + 2], bytes[4 * word + 3]);
        ((Words*)(target.data + y * target.pitch))[x / PIXELS] = words;
    }
}

#undef MIN_BLOCKS
#define MIN_BLOCKS 2
KERNEL(running_1, THREADS, Running, running<1>)
KERNEL(running_4, THREADS, Running, running<4>)
