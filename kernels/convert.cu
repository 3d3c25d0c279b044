// Changes depth and adds channels: src/pass/convert.
#include "source.cuh"

struct Convert {
    int truncates;
};

INLINE float rescale(const Format& from, const Format& to, bool truncates, float level) {
    if (to.depth == F32) return level / from.maxval;
    if (from.depth == F32) return truncates ? floorf(level * to.maxval) : level * to.maxval;
    return float(floor(double(level) * double(to.maxval) / double(from.maxval) + 0.5));
}

// Blocks of 64 x 4 pixels. LANES are the output's.
template <int LANES> INLINE void convert(const Source& source, const Target& target, const Convert& options) {
    int x = blockIdx.x * 64 + threadIdx.x % 64, y = blockIdx.y * 4 + threadIdx.x / 64;
    if (x >= target.width || y >= target.height) return;
    const Format& from = source.format;
    int column = column_of(source, target.left + x), row = row_of(source, target.top + y);
    uint4 stored = from.channels == 1 ? texel<1>(source, column, row) : from.channels == 2 ? texel<2>(source, column, row) : texel<4>(source, column, row);
    Pixel<4> input = levels_of<4>(from, stored);
    Pixel<LANES> levels;
    levels[LANES - 1] = from.channels == 2 ? input[1] : from.channels == 4 ? input[3] : from.maxval;
    UNROLLED for (int lane = 0; lane < COLORS<LANES>; lane++) levels[lane] = from.channels < 3 ? input[0] : input[lane];
    UNROLLED for (int lane = 0; lane < LANES; lane++) levels[lane] = rescale(from, target.format, options.truncates, levels[lane]);
    store_levels(target, x, y, levels);
}

KERNEL_FOR_LANES(convert, 256, Convert, convert)
