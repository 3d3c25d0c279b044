// Mean, gain, rounding and threshold, as in src/pass/tone.rs.
#pragma once
#include "format.cuh"

struct Tone {
    double gain;
    double threshold;
    int has_threshold;
    int truncates;
};

template <int LANES> using Sums = Array<double, LANES>;

template <int LANES, typename T> INLINE Sums<LANES> add(Sums<LANES> sums, Array<T, LANES> values) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) sums[lane] += double(values[lane]);
    return sums;
}

INLINE Tone neutral_tone() { return {1.0, 0.0, 0, 0}; }

INLINE bool is_neutral(const Tone& tone) { return tone.gain == 1.0 && !tone.has_threshold && !tone.truncates; }

INLINE float apply(const Tone& tone, const Format& format, double value) {
    double level;
    if (format.depth == F32) {
        level = float(value * tone.gain);
    } else {
        double product = tone.truncates ? double(float(floor(value)) * float(tone.gain)) : value * tone.gain + 0.5;
        level = fmin(product > 0.0 ? floor(product) : 0.0, double(format.maxval));
    }
    return !tone.has_threshold ? float(level) : level > tone.threshold ? format.maxval : 0.0f;
}

template <int LANES> INLINE Pixel<LANES> mean(const Tone& tone, const Format& format, Sums<LANES> sums, double count) {
    Pixel<LANES> levels = {};
    double divisor = format.weighted ? sums[LANES - 1] : count;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (!is_color<LANES>(format, lane)) break;
        double value = divisor <= 0.0 ? 0.0 : sums[lane] / divisor;
        levels[lane] = apply(tone, format, format.linear ? double(delinearize(float(value), format.maxval)) : value);
    }
    if (LANES > 1 && format.channels == LANES && !format.bands) levels[LANES - 1] = apply(neutral_tone(), format, sums[LANES - 1] / count);
    return levels;
}

// The working values of a chunk of integers that are not in linear light.
template <int LANES, typename T> INLINE Array<u32, 16 / sizeof(T)> whole_values(const Format& format, uint4 chunk) {
    Array<u32, 16 / sizeof(T)> values;
    UNROLLED for (int index = 0; index < 16 / sizeof(T); index++) values[index] = sample_of<T>(chunk, index);
    if (LANES > 1 && sizeof(T) == 1 && format.weighted) {
        UNROLLED for (int index = 0; index < 16 / sizeof(T); index++) {
            if (index % LANES < LANES - 1) values[index] *= values[index | (LANES - 1)];
        }
    }
    return values;
}
