// From an ICC profile's colours to sRGB: src/pass/profile.
#include "source.cuh"

enum StageKind { CURVES, GRID, AFFINE, CUBES };

struct Stage {
    u32 kind, start, sizes[4];
};

struct Profile {
    Table<Stage> stages;
    Table<float> values;
    u32 stage_count, colors;
};

struct Cell {
    u32 index;
    float fraction;
};

INLINE float clipped(float value) { return value > 0.0f ? (value < 1.0f ? value : 1.0f) : 0.0f; }

INLINE Cell cell(float value, u32 points) {
    float place = clipped(value) * float(points - 1);
    u32 index = min(__float2uint_rz(place), max(points, 2u) - 2);
    return {index, place - float(index)};
}

INLINE void sort_descending(Cell& first, Cell& second) {
    if (first.fraction >= second.fraction) return;
    Cell larger = second;
    second = first;
    first = larger;
}

INLINE Pixel<4> in_grid(const float* nodes, const Stage& stage, Pixel<4> color) {
    // Each index here is the step to the next node on its axis.
    Cell axes[4];
    u32 corner = 0, stride = 3;
    UNROLLED for (int axis = 3; axis >= 0; axis--) {
        Cell at = cell(color[axis], stage.sizes[axis]);
        corner += at.index * stride;
        axes[axis] = {stage.sizes[axis] > 1 ? stride : 0, at.fraction};
        stride *= stage.sizes[axis];
    }
    Cell outer = axes[3], a = axes[0], b = axes[1], c = axes[2];
    if (stage.sizes[3] > 1) outer = axes[0], a = axes[1], b = axes[2], c = axes[3];
    sort_descending(a, b);
    sort_descending(b, c);
    sort_descending(a, b);
    auto tetrahedral = [&](const float* node) {
        float p = node[0], q = node[a.index], r = node[a.index + b.index], s = node[a.index + b.index + c.index];
        return p + a.fraction * (q - p) + b.fraction * (r - q) + c.fraction * (s - r);
    };
    Pixel<4> result = {};
    UNROLLED for (int lane = 0; lane < 3; lane++) {
        float near = tetrahedral(nodes + corner + lane), far = tetrahedral(nodes + corner + outer.index + lane);
        result[lane] = near + outer.fraction * (far - near);
    }
    return result;
}

INLINE Pixel<4> through(const Stage& stage, const float* values, Pixel<4> color) {
    if (stage.kind == GRID) return in_grid(values, stage, color);
    Pixel<4> result = color;
    UNROLLED for (int lane = 0; lane < 4; lane++) {
        float value = color[lane];
        if (stage.kind == CURVES && lane < stage.sizes[0]) {
            Cell at = cell(value, stage.sizes[1]);
            const float* point = values + lane * stage.sizes[1] + at.index;
            result[lane] = point[0] + at.fraction * (point[1] - point[0]);
        } else if (stage.kind == AFFINE && lane < 3) {
            const float* row = values + 4 * lane;
            result[lane] = row[0] * color[0] + row[1] * color[1] + row[2] * color[2] + row[3];
        } else if (stage.kind == CUBES) {
            result[lane] = value > 6.0f / 29.0f ? value * value * value : (value - 4.0f / 29.0f) * (108.0f / 841.0f);
        }
    }
    return result;
}

// Blocks of 64 x 4 pixels.
template <int LANES> INLINE void to_srgb(const Source& source, const Target& target, const Profile& profile) {
    int x = blockIdx.x * 64 + threadIdx.x % 64, y = blockIdx.y * 4 + threadIdx.x / 64;
    if (x >= target.width || y >= target.height) return;
    float maxval = source.format.maxval;
    int column = column_of(source, target.left + x), row = row_of(source, target.top + y);
    Pixel<LANES> levels = levels_of<LANES>(source.format, texel<LANES>(source, column, row));
    Pixel<4> color = {};
    UNROLLED for (int lane = 0; lane < LANES; lane++) color[lane] = lane < profile.colors ? levels[lane] / maxval : 0.0f;
    const Stage* stages = profile.stages;
    const float* values = profile.values;
    ROLLED for (int index = 0; index < profile.stage_count; index++) color = through(stages[index], values + stages[index].start, color);
    UNROLLED for (int lane = 0; lane < COLORS<LANES>; lane++) {
        if (lane < profile.colors) levels[lane] = maxval * delinearize(clipped(color[lane]), 1.0f);
    }
    store_levels(target, x, y, levels);
}

KERNEL_FOR_LANES(to_srgb, 256, Own<Profile>, to_srgb)
