// 3x3 neighbourhoods: Sobel (src/pass/sobel), and the moving average of radius 1 on plain bytes.
#include "quads.cuh"
#include "tone.cuh"

enum Measure { L1, L2, ONLY_X, ONLY_Y };

struct Stencil {
    Tone tone;
    int measure;
    // Whether the chunked kernels' threads run on from one row of chunks into the next, rather than in tiles.
    int is_narrow;
};

INLINE float measure_of(const Stencil& stencil, float gx, float gy) { return stencil.measure == L1 ? fabsf(gx) + fabsf(gy) : stencil.measure == ONLY_X ? gx : gy; }

// The stored sample for two gradients, whatever the options.
OUTLINED u32 finish(Stencil stencil, Format format, float gx, float gy) {
    float measure = stencil.measure == L2 ? float(sqrt(double(gx) * double(gx) + double(gy) * double(gy))) : measure_of(stencil, gx, gy);
    float magnitude = format.linear ? delinearize(fabsf(measure), format.maxval) : fabsf(measure);
    float level = apply(stencil.tone, format, format.depth == F32 ? copysignf(magnitude, measure) : magnitude);
    return format.depth == F32 ? __float_as_uint(level) : u32(level);
}

// Any format. A block takes 32 quads of 64 rows; a thread slides down eight rows of one quad.
template <int LANES, bool SHARED> INLINE void sobel(const Source& source, const Target& target, const Stencil& stencil) {
    constexpr int PIXELS = 4 / LANES, WIDTH = 32 * PIXELS, ROWS = 8;
    __shared__ Quad tile[SHARED ? 8 * ROWS + 2 : 1][34];
    int left = blockIdx.x * WIDTH, top = blockIdx.y * 8 * ROWS;
    if (SHARED) {
        Box box = {target.left + left - 1, target.top + top - 1, target.left + min(left + WIDTH, target.width) + 1, target.top + min(top + 8 * ROWS, target.height) + 1};
        stage<FloatCell<LANES>, 34>(source, box, 34 * PIXELS, (FloatCell<LANES>*)tile);
        __syncthreads();
    }
    int quad = threadIdx.x % 32, x = left + quad * PIXELS, first = top + threadIdx.x / 32 * ROWS, columns[PIXELS + 2];
    if (x >= target.width) return;
    if (!SHARED) UNROLLED for (int pixel = 0; pixel < PIXELS + 2; pixel++) columns[pixel] = column_of(source, target.left + x + pixel - 1);
    bool is_inside = !SHARED && source.texels && needs_no_curve(source.format) && (columns[0] | columns[PIXELS + 1]) >= 0;
    bool is_simple = is_neutral(stencil.tone) && stencil.measure != L2 && (!target.format.linear || is_full_bytes(target.format));
    // Of finite gradients, without a choice for each.
    float keep_x = stencil.measure != ONLY_Y, keep_y = stencil.measure != ONLY_X;
    auto magnitude = [&](float gx, float gy) { return fmaf(fabsf(gx), keep_x, fabsf(gy) * keep_y); };
    float differences[2][4] = {}, sums[2][4] = {}, centre[4] = {};
    auto slide = [&](const Target& target, int y) {
        const Format& format = target.format;
        // The quad in the row below, with a pixel on each side.
        float values[4 + 2 * LANES], gx[4], gy[4];
        if (SHARED) {
            const Quad* own = &tile[y + 2 - top][quad + 1];
            Quad middle = *own;
            FloatCell<LANES> before = ((const FloatCell<LANES>*)own)[-1], after = ((const FloatCell<LANES>*)own)[PIXELS];
            UNROLLED for (int index = 0; index < 4; index++) values[LANES + index] = middle[index];
            UNROLLED for (int lane = 0; lane < LANES; lane++) values[lane] = before.working[lane], values[LANES + 4 + lane] = after.working[lane];
        } else {
            int row = row_of(source, target.top + y + 1);
            uint4 stored[PIXELS + 2];
            Array<Pixel<LANES>, PIXELS + 2> working;
            if (is_inside && row != OUTSIDE) {
                UNROLLED for (int pixel = 0; pixel < PIXELS + 2; pixel++) stored[pixel] = held_texel(source, columns[pixel], row);
                working = working_of<LANES>(source.format, stored);
            } else UNROLLED for (int pixel = 0; pixel < PIXELS + 2; pixel++) working[pixel] = working_texel<LANES>(source, columns[pixel], row);
            UNROLLED for (int index = 0; index < 4 + 2 * LANES; index++) values[index] = working[index / LANES][index % LANES];
        }
        Array<u32, 4> stored;
        UNROLLED for (int index = 0; index < 4; index++) {
            float difference = values[index + 2 * LANES] - values[index], sum = fmaf(values[index + LANES], 2.0f, values[index] + values[index + 2 * LANES]);
            gx[index] = fmaf(differences[1][index], 2.0f, differences[0][index] + difference), gy[index] = sum - sums[0][index];
            differences[0][index] = differences[1][index], differences[1][index] = difference;
            sums[0][index] = sums[1][index], sums[1][index] = sum;
            stored[index] = __float_as_uint(format.depth == F32 ? centre[index] : centre[index] + INTEGER_SHIFT);
            centre[index] = values[index + LANES];
        }
        if (y < first || y >= target.height) return;
        auto each_color = [&](auto sample) {
            UNROLLED for (int index = 0; index < 4; index++) {
                if (is_color<LANES>(format, index % LANES)) stored[index] = sample(gx[index], gy[index]);
            }
        };
        bool is_sure = is_simple;
        if (format.linear) each_color([&](float gx, float gy) { return estimate_byte(magnitude(gx, gy), is_sure); });
        else if (format.depth == F32) each_color([&](float gx, float gy) { return __float_as_uint(measure_of(stencil, gx, gy)); });
        else each_color([&](float gx, float gy) { return __float_as_uint(fminf(magnitude(gx, gy), format.maxval) + INTEGER_SHIFT); });
        if (!is_sure) each_color([&](float gx, float gy) { return finish(stencil, format, gx, gy); });
        store_stored<4>(target, x / PIXELS, y, make_uint4(stored[0], stored[1], stored[2], stored[3]));
    };
    if (SHARED && is_simple && target.format.depth == U8 && !target.format.linear) {
        // With the format as a constant, this loop has no choices.
        Target bytes = target;
        bytes.format.depth = U8, bytes.format.linear = 0, is_simple = true;
        _Pragma("unroll 2") for (int row = -2; row < ROWS; row++) slide(bytes, first + row);
    } else ROLLED for (int y = first - 2; y < min(first + ROWS, target.height); y++) slide(target, y);
}

// The 16 rows of one chunk that a thread of the chunked kernels takes. Their Sobel copies the last of 2 or 4 lanes.
struct ChunkColumn {
    static constexpr int ROWS = 16;
    // In the target.
    int chunk, top;
    // Those that lie in the image.
    int pixels;
    // In the held source: the chunk, and the located pixel on each side.
    int held, left, right;
};

// Says whether the thread has any.
template <int PIXELS> INLINE bool find_own(const Source& source, const Target& target, const Stencil& stencil, ChunkColumn& own) {
    own.chunk = blockIdx.x * 32 + threadIdx.x % 32, own.top = (blockIdx.y * 4 + threadIdx.x / 32) * ChunkColumn::ROWS;
    if (stencil.is_narrow) {
        u32 chunks = (target.width + PIXELS - 1) / PIXELS, index = blockIdx.x * 128 + threadIdx.x;
        own.chunk = index % chunks, own.top = index / chunks * ChunkColumn::ROWS;
    }
    if (own.chunk * PIXELS >= target.width || own.top >= target.height) return false;
    int x = target.left + own.chunk * PIXELS;
    own.pixels = min(PIXELS, source.width - x), own.held = u32(x - source.left) / PIXELS;
    own.left = column_of(source, x - 1), own.right = column_of(source, x + own.pixels);
    return true;
}

// A chunk of one row, with the pixel on each side of it.
struct Wide {
    uint4 chunk;
    u32 left, right;
};

// Plain bytes with a gain of 1: Sobel without L2, or the mean. Bytes are read as subnormal floats, whose
// sums are exact and whose bits are the integer again.
template <int LANES, bool MEAN> INLINE void on_bytes(const Source& source, const Target& target, const Stencil& stencil) {
    constexpr int PIXELS = 16 / LANES;
    ChunkColumn own;
    if (!find_own<PIXELS>(source, target, stencil, own)) return;
    auto fetch = [&](int y) -> Wide {
        int row = row_of(source, target.top + y);
        uint4 outside = background_chunk<LANES, u8>(source);
        if (row == OUTSIDE) return {outside, outside.x, outside.x};
        // Plain loads, which hit the cache lines of the neighbours' chunks.
        auto side = [&](int column) -> u32 {
            const u8* pixel = source.data + row * source.pitch + column * LANES;
            return column == OUTSIDE ? outside.x : LANES == 1 ? *pixel : LANES == 2 ? *(const u16*)pixel : *(const u32*)pixel;
        };
        return {held_chunk(source, own.held, row), side(own.left), side(own.right)};
    };
    auto byte = [](u32 word, int index) { return __uint_as_float(__byte_perm(word, 0, 0x4440 + index)); };
    float keep_x = stencil.measure != ONLY_Y, keep_y = stencil.measure != ONLY_X;
    u32 maxval = u32(target.format.maxval);
    int threshold = int(fmax(fmin(floor(stencil.tone.threshold), 255.0), -1.0));

    float differences[2][16] = {}, sums[2][16] = {};
    Wide ahead[2] = {fetch(own.top - 1), fetch(own.top)};
    uint4 centre = {};
    int bottom = min(own.top + own.ROWS, target.height);
    // Two rows at a time, so that the older and newer sums swap roles without being moved.
    ROLLED for (int pair = own.top - 2; pair < bottom; pair += 2) {
        UNROLLED for (int older = 0; older < 2; older++) {
            Wide row = ahead[older];
            if (pair + 2 < bottom) ahead[older] = fetch(pair + older + 3);
            float values[16 + 2 * LANES];
            UNROLLED for (int lane = 0; lane < LANES; lane++) values[lane] = byte(row.left, lane), values[16 + LANES + lane] = byte(row.right, lane);
            UNROLLED for (int index = 0; index < 16; index++) values[LANES + index] = __uint_as_float(sample_of<u8>(row.chunk, index));
            if (own.pixels < PIXELS) UNROLLED for (int index = LANES; index < 16; index++) {
                if (index / LANES == own.pixels) values[LANES + index] = values[16 + LANES + index % LANES];
            }
            Array<u32, 16> levels;
            UNROLLED for (int index = 0; index < 16; index++) {
                float sides = values[index] + values[index + 2 * LANES], middle = values[index + LANES];
                if (MEAN) {
                    float sum = sides + middle;
                    // Subnormal results round to whole numbers, and a ninth is never halfway between two.
                    levels[index] = __float_as_uint((sums[0][index] + sums[1][index] + sum) * (1.0f / 9.0f));
                    sums[older][index] = sum;
                } else if (index % LANES < COLORS<LANES>) {
                    float difference = values[index + 2 * LANES] - values[index], sum = fmaf(middle, 2.0f, sides);
                    float gx = fmaf(differences[1 - older][index], 2.0f, differences[older][index] + difference), gy = sum - sums[older][index];
                    levels[index] = min(__float_as_uint(fmaf(fabsf(gx), keep_x, fabsf(gy) * keep_y)), maxval);
                    differences[older][index] = difference, sums[older][index] = sum;
                } else {
                    levels[index] = sample_of<u8>(centre, index);
                }
            }
            if (!MEAN && stencil.tone.has_threshold) UNROLLED for (int index = 0; index < 16; index++) {
                if (index % LANES < COLORS<LANES>) levels[index] = int(levels[index]) > threshold ? maxval : 0;
            }
            if (pair >= own.top && pair + older < bottom) store_chunk(target, own.chunk, pair + older, pack_chunk<u8>(levels));
            centre = row.chunk;
        }
    }
}

// Sobel on plain 16-bit samples or floats, with no gain, threshold or L2. Integers are read as subnormal floats
// here too.
template <int LANES, typename T> INLINE void on_words(const Source& source, const Target& target, const Stencil& stencil) {
    constexpr int SAMPLES = 16 / sizeof(T), PIXELS = SAMPLES / LANES;
    ChunkColumn own;
    if (!find_own<PIXELS>(source, target, stencil, own)) return;
    auto fetch = [&](int y) -> Array<uint4, 3> {
        int row = row_of(source, target.top + y);
        return {texel<LANES>(source, own.left, row), row == OUTSIDE ? background_chunk<LANES, T>(source) : held_chunk(source, own.held, row), texel<LANES>(source, own.right, row)};
    };
    float differences[2][SAMPLES] = {}, sums[2][SAMPLES] = {};
    Array<uint4, 3> ahead = fetch(own.top - 1);
    uint4 centre = {};
    ROLLED for (int y = own.top - 2; y < min(own.top + own.ROWS, target.height); y++) {
        Array<uint4, 3> row = ahead;
        ahead = fetch(y + 2);
        Array<u32, SAMPLES> levels;
        UNROLLED for (int index = 0; index < SAMPLES; index++) {
            int lane = index % LANES;
            float before = __uint_as_float(index < LANES ? word_of(row[0], lane) : sample_of<T>(row[1], index - LANES));
            float after = __uint_as_float(index / LANES >= own.pixels - 1 ? word_of(row[2], lane) : sample_of<T>(row[1], (index + LANES) % SAMPLES));
            float difference = after - before, sum = fmaf(__uint_as_float(sample_of<T>(row[1], index)), 2.0f, before + after);
            float gx = fmaf(differences[1][index], 2.0f, differences[0][index] + difference), gy = sum - sums[0][index];
            float measure = measure_of(stencil, gx, gy);
            levels[index] = lane >= COLORS<LANES> ? sample_of<T>(centre, index)
                            : sizeof(T) == 4      ? __float_as_uint(measure) : min(__float_as_uint(fabsf(measure)), u32(target.format.maxval));
            differences[0][index] = differences[1][index], differences[1][index] = difference;
            sums[0][index] = sums[1][index], sums[1][index] = sum;
        }
        if (y >= own.top) store_chunk(target, own.chunk, y, pack_chunk<T>(levels));
        centre = row[1];
    }
}

KERNEL_FOR_LANES_OF(sobel_texture, 256, Shared<Stencil>, sobel, false)
KERNEL_FOR_LANES_OF(sobel_shared, 256, Shared<Stencil>, sobel, true)
KERNEL_FOR_LANES_OF(sobel_bytes, 128, Shared<Stencil>, on_bytes, false)
KERNEL_FOR_LANES_OF(sobel_u16, 128, Shared<Stencil>, on_words, u16)
KERNEL_FOR_LANES_OF(sobel_f32, 128, Shared<Stencil>, on_words, u32)
KERNEL_FOR_LANES_OF(mean_bytes, 128, Shared<Stencil>, on_bytes, true)
