// Changes depth and channels, and looks up a palette: src/pass/convert and src/pass/lookup.
#include "source.cuh"

struct Convert {
    double backdrop[3];
    int colors, has_alpha, truncates, padding;
};

struct Lookup {
    Table<u32> colors;
};

INLINE float rescale_exactly(const Format& from, const Format& to, double level) {
    double scaled = level * double(to.maxval) / double(from.maxval);
    return float(to.depth == F32 ? scaled : floor(scaled + 0.5));
}

INLINE float rescale(const Format& from, const Format& to, bool truncates, float level) {
    if (to.depth == F32) return level / from.maxval;
    if (from.depth == F32) return truncates ? floorf(level * to.maxval) : level * to.maxval;
    return rescale_exactly(from, to, level);
}

// Blocks of 64 x 4 pixels. LANES are the output's.
template <int LANES> INLINE void convert(const Source& source, const Target& target, const Convert& options) {
    int x = blockIdx.x * 64 + threadIdx.x % 64, y = blockIdx.y * 4 + threadIdx.x / 64;
    if (x >= target.width || y >= target.height) return;
    const Format &from = source.format, &to = target.format;
    int column = column_of(source, target.left + x), row = row_of(source, target.top + y);
    uint4 stored = from.channels == 1 ? texel<1>(source, column, row) : from.channels == 2 ? texel<2>(source, column, row) : texel<4>(source, column, row);
    Pixel<4> input = levels_of<4>(from, stored);
    Pixel<LANES> levels;
    float alpha = !options.has_alpha ? from.maxval : from.channels == 2 ? input[1] : input[3];
    levels[LANES - 1] = alpha;
    UNROLLED for (int lane = 0; lane < COLORS<LANES>; lane++) levels[lane] = options.colors == 1 ? input[0] : input[lane];
    bool makes_grey = options.colors > COLORS<LANES>, flattens = options.has_alpha && to.channels % 2;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (makes_grey || flattens) {
            double level = levels[lane];
            if (makes_grey && lane == 0) level = 0.299 * double(input[0]) + 0.587 * double(input[1]) + 0.114 * double(input[2]);
            if (flattens) {
                double cover = double(alpha) / double(from.maxval), backdrop = options.backdrop[lane % 3];
                level = backdrop == 0.0 ? level * cover : level * cover + backdrop * (1.0 - cover);
            }
            levels[lane] = rescale_exactly(from, to, level);
        } else {
            levels[lane] = rescale(from, to, options.truncates, levels[lane]);
        }
    }
    store_levels(target, x, y, levels);
}

// Blocks of 64 x 4 pixels.
INLINE void lookup(const Source& source, const Target& target, const Lookup& palette) {
    int x = blockIdx.x * 64 + threadIdx.x % 64, y = blockIdx.y * 4 + threadIdx.x / 64;
    if (x >= target.width || y >= target.height) return;
    u32 index = texel<1>(source, column_of(source, target.left + x), row_of(source, target.top + y)).x;
    ((u32*)(target.data + y * target.pitch))[x] = palette.colors[index];
}

KERNEL_FOR_LANES(convert, 256, Shared<Convert>, convert)
KERNEL(lookup_4, 256, Own<Lookup>, lookup)
