// Scales bytes with Pillow's and OpenCV's arithmetic: src/pass/replica.
#include "source.cuh"

struct alignas(8) Taps {
    int first, count;
};

struct AxisTable {
    Table<Taps> taps;
    // Tap by tap. Integers, or the bits of floats.
    Table<int> weights;
};

struct PillowAlpha {
    int multiplies, divides;
};

struct PillowTables {
    AxisTable axis;
    i64 offset;
};

enum Sums { QUARTERS, WHOLE, FLOATS };

struct OpencvSums {
    int sums;
};

struct OpencvTables {
    AxisTable across, down;
    float reciprocal_of_count;
    int padding;
};

constexpr int PILLOW_BITS = 22;
// The pixels of a thread of Pillow's filter. They share their weights.
constexpr int SHARE = 4;

template <int LANES> using Levels = Array<int, LANES>;

INLINE const u8* held_pixel(const Source& source, int lanes, int x, int y) {
    return source.data + (y - source.top) * source.pitch + (x - source.left) * lanes;
}

template <int LANES> INLINE Levels<LANES> load_levels(const u8* pixel) {
    u32 word = LANES == 4 ? __ldg((const u32*)pixel) : LANES == 2 ? __ldg((const u16*)pixel) : __ldg(pixel);
    Levels<LANES> levels;
    UNROLLED for (int lane = 0; lane < LANES; lane++) levels[lane] = __byte_perm(word, 0, 0x4440 + lane);
    return levels;
}

template <int LANES> INLINE void store_whole(const Target& target, int x, int y, Levels<LANES> levels) {
    store_as<LANES, u8>(target, x, y, make_uint4(levels[0], levels[1 % LANES], levels[2 % LANES], levels[3 % LANES]));
}

INLINE int saturated(int level) { return min(max(level, 0), 255); }

template <int LANES> INLINE void times_alpha(Levels<LANES>& levels) {
    UNROLLED for (int lane = 0; lane < LANES - 1; lane++) {
        int product = levels[lane] * levels[LANES - 1] + 128;
        levels[lane] = (product + (product >> 8)) >> 8;
    }
}

template <int LANES> INLINE void over_alpha(Levels<LANES>& levels) {
    u32 alpha = levels[LANES - 1];
    if (alpha == 0) return;
    UNROLLED for (int lane = 0; lane < LANES - 1; lane++) levels[lane] = min(255u * levels[lane] / alpha, 255u);
}

// Blocks of 32 x 32 pixels across, and of 128 x 8 down. A thread's pixels are spread along the axis that is not filtered.
template <int LANES, bool DOWN> INLINE void pillow(const Source& source, const Target& target, const Both<PillowAlpha, PillowTables>& filter) {
    constexpr int APART = DOWN ? 32 : 8;
    int x = blockIdx.x * (DOWN ? 32 * SHARE : 32) + threadIdx.x % 32, y = blockIdx.y * (DOWN ? 8 : 8 * SHARE) + threadIdx.x / 32;
    if (x >= target.width || y >= target.height) return;
    int output = DOWN ? y : x, outputs = DOWN ? target.height : target.width;
    int other = DOWN ? x : y, others = DOWN ? target.width : target.height;
    Taps taps = filter.axis.taps[output];
    const int* weight = (const int*)filter.axis.weights + output;
    const u8* pixels[SHARE];
    UNROLLED for (int own = 0; own < SHARE; own++) {
        int place = min(other + own * APART, others - 1) + int(filter.offset);
        pixels[own] = DOWN ? held_pixel(source, LANES, target.left + place, taps.first) : held_pixel(source, LANES, taps.first, target.top + place);
    }
    u32 sums[SHARE][LANES] = {};
    ROLLED for (int tap = 0; tap < taps.count; tap++, weight += outputs) {
        u32 factor = __ldg(weight);
        Levels<LANES> levels[SHARE];
        UNROLLED for (int own = 0; own < SHARE; own++) {
            levels[own] = load_levels<LANES>(pixels[own]);
            pixels[own] += DOWN ? source.pitch : LANES;
        }
        if (filter.multiplies) {
            UNROLLED for (int own = 0; own < SHARE; own++) times_alpha(levels[own]);
        }
        UNROLLED for (int own = 0; own < SHARE; own++) {
            UNROLLED for (int lane = 0; lane < LANES; lane++) sums[own][lane] += factor * levels[own][lane];
        }
    }
    UNROLLED for (int own = 0; own < SHARE; own++) {
        int place = other + own * APART;
        if (place >= others) return;
        Levels<LANES> levels;
        UNROLLED for (int lane = 0; lane < LANES; lane++) levels[lane] = saturated(int(sums[own][lane] + (1 << (PILLOW_BITS - 1))) >> PILLOW_BITS);
        if (filter.divides) over_alpha(levels);
        store_whole(target, DOWN ? place : x, DOWN ? y : place, levels);
    }
}

// Blocks of 32 x 8 pixels.
template <int LANES> INLINE void opencv(const Source& source, const Target& target, const Both<OpencvSums, OpencvTables>& resize) {
    int x = blockIdx.x * 32 + threadIdx.x % 32, y = blockIdx.y * 8 + threadIdx.x / 32;
    if (x >= target.width || y >= target.height) return;
    Taps columns = resize.across.taps[x], rows = resize.down.taps[y];
    // Only one of each pair is used.
    u32 whole[LANES] = {};
    float real[LANES] = {};
    ROLLED for (int row = 0; row < rows.count; row++) {
        const u8* pixel = held_pixel(source, LANES, columns.first, min(max(rows.first + row, 0), source.height - 1));
        u32 whole_row[LANES] = {};
        float real_row[LANES] = {};
        ROLLED for (int column = 0; column < columns.count; column++, pixel += LANES) {
            u32 weight = resize.across.weights[column * target.width + x];
            Levels<LANES> levels = load_levels<LANES>(pixel);
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                if (resize.sums == FLOATS) real_row[lane] += __uint_as_float(weight) * byte_as_float(levels[lane], 0);
                else whole_row[lane] += weight * levels[lane];
            }
        }
        u32 weight = resize.down.weights[row * target.height + y];
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            if (resize.sums == FLOATS) real[lane] += __uint_as_float(weight) * real_row[lane];
            else whole[lane] += resize.sums == QUARTERS ? weight * (whole_row[lane] >> 4) >> 16 : whole_row[lane];
        }
    }
    Levels<LANES> levels;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        float mean = resize.sums == FLOATS ? real[lane] : float(int(whole[lane])) * resize.reciprocal_of_count;
        levels[lane] = saturated(resize.sums == QUARTERS ? int(whole[lane] + 2) >> 2 : int(rintf(mean)));
    }
    store_whole(target, x, y, levels);
}

using PillowArguments = Both<PillowAlpha, PillowTables>;
using OpencvArguments = Both<OpencvSums, OpencvTables>;

KERNEL_FOR_LANES_OF(pillow_across, 256, PillowArguments, pillow, false)
KERNEL_FOR_LANES_OF(pillow_down, 256, PillowArguments, pillow, true)
KERNEL_FOR_LANES(opencv, 256, OpencvArguments, opencv)
