// Stored samples and working values, as in src/sampling/side.rs and transfer.rs, and stores of them.
#pragma once
#include "common.cuh"

INLINE float power(float base, float exponent) {
    const float ROUNDER = 12582912.0f;
    int octave = int(__float_as_uint(base) - 0x3f3504f3u) >> 23;
    float mantissa = __uint_as_float(__float_as_uint(base) - (u32(octave) << 23));
    float t = (mantissa - 1.0f) / (mantissa + 1.0f);
    float square = t * t;
    float atanh = fmaf(fmaf(fmaf(fmaf(square, 1.0f / 9.0f, 1.0f / 7.0f), square, 1.0f / 5.0f), square, 1.0f / 3.0f), square, 1.0f) * t;
    float fine = atanh * (2.0f * 1.44269504088896341f) * exponent;

    float rounded = fmaf(float(octave), exponent, fine) + ROUNDER;
    float x = (fmaf(float(octave), exponent, ROUNDER - rounded) + fine) * 0.693147180559945309f;
    float tail = fmaf(fmaf(fmaf(x, 1.0f / 5040.0f, 1.0f / 720.0f), x, 1.0f / 120.0f), x, 1.0f / 24.0f);
    float series = fmaf(fmaf(fmaf(fmaf(tail, x, 1.0f / 6.0f), x, 0.5f), x, 1.0f), x, 1.0f);
    int whole = min(int(__float_as_uint(rounded) - __float_as_uint(ROUNDER)), 128);
    return base < __uint_as_float(0x7f800000) ? series * __uint_as_float(u32(whole + 127) << 23) : base;
}

OUTLINED float linearize(float level, float maxval) {
    float stored = level * (1.0f / maxval);
    return maxval * (stored <= 0.04045f ? stored * (1.0f / 12.92f) : power(fmaf(stored, 1.0f / 1.055f, 0.055f / 1.055f), 2.4f));
}

OUTLINED float delinearize(float level, float maxval) {
    float linear = level * (1.0f / maxval);
    return maxval * (linear <= 0.0031308f ? linear * 12.92f : fmaf(power(linear, 1.0f / 2.4f), 1.055f, -0.055f));
}

template <int LANES> constexpr int COLORS = LANES == 4 ? 3 : 1;

template <int LANES> INLINE bool is_color(const Format& format, int lane) { return lane < COLORS<LANES> || format.bands; }

INLINE bool is_plain(const Format& format) { return !(format.weighted | format.linear); }

template <int LANES> INLINE Pixel<LANES> levels_of(const Format& format, uint4 stored) {
    Pixel<LANES> pixel;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        u32 bits = word_of(stored, lane);
        pixel[lane] = format.depth == F32 ? __uint_as_float(bits) : __uint_as_float(bits | 0x4b000000) - INTEGER_SHIFT;
    }
    return pixel;
}

// The floats of one or more pixels, with colours times alpha if the format says so.
template <int LANES, typename Samples> INLINE Samples weighed(const Format& format, Samples samples) {
    if (LANES > 1 && format.weighted) UNROLLED for (int index = 0; index < sizeof samples / 4; index++) {
        if (index % LANES < LANES - 1) samples[index] *= samples[index | (LANES - 1)];
    }
    return samples;
}

template <int LANES> INLINE Pixel<LANES> decode(const Format& format, Pixel<LANES> pixel) {
    if (format.linear) UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (!is_color<LANES>(format, lane)) break;
        pixel[lane] = format.linear_levels ? format.linear_levels[u8(__float_as_uint(pixel[lane] + INTEGER_SHIFT))] : linearize(pixel[lane], format.maxval);
    }
    return weighed<LANES>(format, pixel);
}

// A format that has `linear_levels`, with all that follows from that as constants.
INLINE Format as_linear_bytes(Format format) { return format.depth = U8, format.linear = 1, format; }

// Whether `working_of` serves the format.
INLINE bool needs_no_curve(const Format& format) { return !format.linear || format.linear_levels; }

// `decode`, straight from stored samples and without the code for the curve.
template <int LANES> INLINE Pixel<LANES> working_of(const Format& format, uint4 stored) {
    Pixel<LANES> pixel = levels_of<LANES>(format, stored);
    if (format.linear) UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (is_color<LANES>(format, lane)) pixel[lane] = __ldg(format.linear_levels + word_of(stored, lane));
    }
    return weighed<LANES>(format, pixel);
}

// The same for several pixels, with one choice of format for all.
template <int LANES, int COUNT> INLINE Array<Pixel<LANES>, COUNT> working_of(const Format& format, const uint4 (&stored)[COUNT]) {
    Array<Pixel<LANES>, COUNT> working;
    if (format.linear) UNROLLED for (int index = 0; index < COUNT; index++) working[index] = working_of<LANES>(as_linear_bytes(format), stored[index]);
    else UNROLLED for (int index = 0; index < COUNT; index++) working[index] = working_of<LANES>(format, stored[index]);
    return working;
}

template <int LANES> INLINE Pixel<LANES> encode(const Format& format, Pixel<LANES> pixel) {
    float alpha = pixel[LANES - 1];
    if (LANES > 1 && format.weighted) UNROLLED for (int lane = 0; lane < COLORS<LANES>; lane++) pixel[lane] = alpha <= 0.0f ? 0.0f : pixel[lane] / alpha;
    if (format.linear) UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (is_color<LANES>(format, lane)) pixel[lane] = delinearize(pixel[lane], format.maxval);
    }
    return pixel;
}

// Half up and saturated. The conversion takes negative values and NaN to 0.
INLINE u32 round_level(float level, float maxval) { return min(__float2uint_rz(level + 0.5f), __float2uint_rz(maxval)); }

// The same for a maxval of 255, where the conversion saturates at both ends.
INLINE u32 round_byte(float level) {
#ifdef __CUDA_ARCH__
    u32 byte;
    asm("cvt.rzi.u8.f32 %0, %1;" : "=r"(byte) : "f"(level + 0.5f));
    return byte;
#else
    return round_level(level, 255.0f);
#endif
}

INLINE bool is_full_bytes(const Format& format) { return format.depth == U8 && format.maxval == 255.0f; }

// The hardware's own functions, which are good to about two units in the last place.
#ifdef __CUDA_ARCH__
#define APPROXIMATE(name, instruction, on_host)                          \
    INLINE float name(float x) {                                         \
        asm(instruction ".approx.ftz.f32 %0, %0;" : "+f"(x));            \
        return x;                                                        \
    }
#else
#define APPROXIMATE(name, instruction, on_host) INLINE float name(float x) { return on_host; }
#endif
APPROXIMATE(rough_log2, "lg2", log2f(x))
APPROXIMATE(rough_exp2, "ex2", exp2f(x))
APPROXIMATE(rough_reciprocal, "rcp", 1.0f / x)

// A word whose low byte is `delinearize(level, 255)`, rounded, for a fifth of the work. The estimate is within
// DOUBT of that function, so where it lies any nearer to halfway between two bytes, this clears `is_sure`.
INLINE u32 estimate_byte(float level, bool& is_sure) {
    constexpr float DOUBT = 1.0f / 4096;
    float linear = __saturatef(level * (1.0f / 255.0f));
    float curved = fmaf(rough_exp2(rough_log2(linear) * (1.0f / 2.4f)), 255.0f * 1.055f, 255.0f * -0.055f);
    float estimate = linear <= 0.0031308f ? linear * (255.0f * 12.92f) : curved, shifted = estimate + INTEGER_SHIFT;
    is_sure &= fabsf(estimate - (shifted - INTEGER_SHIFT)) < 0.5f - DOUBT;
    return __float_as_uint(shifted);
}

// Colours over alpha, by the steps of the GPU's own division but with one reciprocal for all. They need an alpha
// that is not tiny, or this clears `is_sure`.
template <int LANES> INLINE Pixel<LANES> unweighted(Pixel<LANES> pixel, bool& is_sure) {
    float alpha = pixel[LANES - 1], rough = rough_reciprocal(alpha);
    float reciprocal = alpha <= 0.0f ? 0.0f : fmaf(rough, fmaf(-alpha, rough, 1.0f), rough);
    is_sure &= alpha <= 0.0f || alpha > 1e-10f;
    UNROLLED for (int lane = 0; lane < COLORS<LANES>; lane++) {
        float quotient = pixel[lane] * reciprocal;
        pixel[lane] = fmaf(reciprocal, fmaf(-alpha, quotient, pixel[lane]), quotient);
    }
    return pixel;
}

// Stores one pixel of T. `x` and `y` count from the target's corner, as in all stores.
template <int LANES, typename T> INLINE void store_as(const Target& target, int x, int y, uint4 stored) {
    struct alignas(LANES * sizeof(T)) Packed { T lanes[LANES]; } packed;
    u8* place = target.data + y * target.pitch + x * int(sizeof(Packed));
    if (sizeof(T) == 1 && LANES == 4) {
        *(u32*)place = pack_bytes(stored.x, stored.y, stored.z, stored.w);
    } else {
        UNROLLED for (int lane = 0; lane < LANES; lane++) packed.lanes[lane] = word_of(stored, lane);
        *(Packed*)place = packed;
    }
}

template <int LANES> INLINE void store_stored(const Target& target, int x, int y, uint4 stored) {
    if (target.format.depth == U8) store_as<LANES, u8>(target, x, y, stored);
    else if (target.format.depth == U16) store_as<LANES, u16>(target, x, y, stored);
    else store_as<LANES, u32>(target, x, y, stored);
}

template <int LANES> INLINE uint4 rounded(const Format& format, Pixel<LANES> levels) {
    u32 words[4] = {};
    UNROLLED for (int lane = 0; lane < LANES; lane++) words[lane] = round_level(levels[lane], format.maxval);
    return make_uint4(words[0], words[1], words[2], words[3]);
}

// For a target that `is_full_bytes`.
template <int LANES> INLINE void store_bytes(const Target& target, int x, int y, Pixel<LANES> levels) {
    u32 bytes[4] = {};
    UNROLLED for (int lane = 0; lane < LANES; lane++) bytes[lane] = round_byte(levels[lane]);
    store_as<LANES, u8>(target, x, y, make_uint4(bytes[0], bytes[1], bytes[2], bytes[3]));
}

template <int LANES> INLINE void store_levels(const Target& target, int x, int y, Pixel<LANES> levels) {
    if (target.format.depth == U8) return store_as<LANES, u8>(target, x, y, rounded(target.format, levels));
    if (target.format.depth == U16) return store_as<LANES, u16>(target, x, y, rounded(target.format, levels));
    auto bits = [&](int lane) { return __float_as_uint(levels[lane % LANES]); };
    store_as<LANES, u32>(target, x, y, make_uint4(bits(0), bits(1), bits(2), bits(3)));
}

template <int LANES> INLINE void store_working(const Target& target, int x, int y, Pixel<LANES> working) {
    const Format& format = target.format;
    if (is_full_bytes(format)) {
        if (is_plain(format)) return store_bytes(target, x, y, working);
        bool is_sure = true;
        Pixel<LANES> levels = LANES > 1 && format.weighted ? unweighted(working, is_sure) : working;
        u32 bytes[4] = {};
        if (format.linear) UNROLLED for (int lane = 0; lane < LANES; lane++) {
            bytes[lane] = is_color<LANES>(format, lane) ? estimate_byte(levels[lane], is_sure) : round_byte(levels[lane]);
        } else UNROLLED for (int lane = 0; lane < LANES; lane++) bytes[lane] = round_byte(levels[lane]);
        if (is_sure) return store_as<LANES, u8>(target, x, y, make_uint4(bytes[0], bytes[1], bytes[2], bytes[3]));
    }
    store_levels(target, x, y, encode(format, working));
}

// Hides the sum from the compiler, which would work each row's address out afresh in five instructions.
INLINE u8* advanced(u8* pointer, i64 bytes) {
#ifdef __CUDA_ARCH__
    asm("add.s64 %0, %0, %1;" : "+l"(pointer) : "l"(bytes));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
#else
    return pointer + bytes;
#endif
}

INLINE void store_chunk(const Target& target, int chunk, int y, uint4 bytes) {
    ((uint4*)(target.data + y * target.pitch))[chunk] = bytes;
}
