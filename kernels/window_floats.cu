// The moving average of floats, where a window fits shared memory: src/pass/window.
//
// A window is the end of one block, summed backward, plus the start of the next, summed forward. Those two chains of
// additions have a fixed order, so each is walked once to leave a mark every few places. From the marks, many threads
// then walk it again side by side. No other sums pass through device memory.
#include "source.cuh"
#include "tone.cuh"

struct FloatWindow {
    Tone tone;
    double count, inverse_count;
    int radius_across, radius_down;
};

// A block takes TILE_ROWS rows of 1024 samples, ROWS at a time. Across, a thread takes a RUN: an odd number, so that
// threads meet on no memory bank.
constexpr int TILE_ROWS = 16, ROWS = 4, RUN = 17;

// The ends of windows (BACKWARD) and their starts, for one more centre. `phase` is its place in its block.
enum Direction { BACKWARD, FORWARD };

template <Direction DIRECTION> INLINE double walked(double sum, double value, int phase, int len) {
    if (DIRECTION == BACKWARD) return (phase == len - 1 ? 0.0 : sum) + value;
    return phase == 0 ? 0.0 : sum + value;
}

template <Direction DIRECTION> INLINE int next_phase(int phase, int len) {
    return DIRECTION == BACKWARD ? (phase == 0 ? len : phase) - 1 : phase + 1 == len ? 0 : phase + 1;
}

// A thread's four samples: 4 / LANES pixels, 256 apart.
template <int LANES> struct Columns {
    static constexpr int PIXELS = 4 / LANES;
    struct alignas(4 * LANES) Floats : Pixel<LANES> {};
    struct alignas(LANES == 1 ? 8 : 16) Doubles : Sums<LANES> {};
    using Four = Array<Doubles, PIXELS>;
    const Source& source;
    const Target& target;
    int radius;
    // Whether the held columns are 256 apart too.
    bool is_inside;
    int held[PIXELS];

    // Walks ROWS centres from the target's row `top` on, and shows each one's sums to `visit`.
    template <Direction DIRECTION, typename Visit> INLINE void walk(Four& sums, int top, Visit visit) const {
        int len = 2 * radius + 1, first = target.top + top + (DIRECTION == BACKWARD ? -radius : radius);
        Floats values[ROWS][PIXELS];
        if (is_inside && holds(source, source.left, first, source.left, first + ROWS)) {
            const u8* start = source.data + held[0] * int(sizeof(Floats));
            UNROLLED for (int index = 0; index < ROWS * PIXELS; index++) {
                values[index / PIXELS][index % PIXELS] = ((const Floats*)(start + row_offset(source, first - source.top + index / PIXELS)))[index % PIXELS * 256];
            }
        } else UNROLLED for (int row = 0; row < ROWS; row++) {
            int held_row = row_of(source, first + row);
            UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
                values[row][pixel] = {levels_of<LANES>({F32}, background(source))};
                if ((held_row | held[pixel]) >= 0) values[row][pixel] = ((const Floats*)(source.data + row_offset(source, held_row)))[held[pixel]];
            }
        }
        int phase = u32(target.top + top + (DIRECTION == BACKWARD ? ROWS - 1 : ROWS * len)) % u32(len);
        UNROLLED for (int step = 0; step < ROWS; step++) {
            int row = DIRECTION == BACKWARD ? ROWS - 1 - step : step;
            UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
                Pixel<LANES> working = weighed<LANES>(source.format, values[row][pixel]);
                UNROLLED for (int lane = 0; lane < LANES; lane++) sums[pixel][lane] = walked<DIRECTION>(sums[pixel][lane], working[lane], phase, len);
            }
            visit(row);
            phase = next_phase<DIRECTION>(phase, len);
        }
    }

    // The sums with which a walk enters a tile: from below or from above. Scratch memory has both for each tile, of the
    // held columns and one for the background.
    INLINE Doubles& mark(Direction direction, int tile, int pixel) const {
        return ((Doubles*)target.scratch)[i64(2 * tile + direction) * (source.held_width + 1) + (held[pixel] == OUTSIDE ? source.held_width : held[pixel])];
    }
};

// A thread walks one block of its columns, one way, as far as its last mark.
template <int LANES> INLINE void marks(const Source& source, const Target& target, const FloatWindow& window) {
    Columns<LANES> columns = {source, target, window.radius_down, (blockIdx.x + 1) * (1024 / LANES) <= source.held_width};
    UNROLLED for (int pixel = 0; pixel < columns.PIXELS; pixel++) {
        int column = (blockIdx.x * columns.PIXELS + pixel) * 256 + threadIdx.x;
        columns.held[pixel] = column < source.held_width ? column : OUTSIDE;
    }
    typename Columns<LANES>::Four sums = {};
    auto leave = [&](Direction direction, int tile) {
        UNROLLED for (int pixel = 0; pixel < columns.PIXELS; pixel++) {
            if ((blockIdx.x * columns.PIXELS + pixel) * 256 + threadIdx.x <= source.held_width) columns.mark(direction, tile, pixel) = sums[pixel];
        }
    };
    int len = 2 * window.radius_down + 1, first = (target.top / len + blockIdx.y / 2) * len - target.top, last = first + len - 1;
    int tiles = (target.height + TILE_ROWS - 1) / TILE_ROWS;
    // A mark is needed only where the rows on both sides of it lie in the block.
    if (blockIdx.y % 2 == BACKWARD) {
        ROLLED for (int top = last & -ROWS; top >= (max(first, 0) / TILE_ROWS + 1) * TILE_ROWS; top -= ROWS) {
            columns.template walk<BACKWARD>(sums, top, [](int) {});
            if (top % TILE_ROWS == 0 && top / TILE_ROWS <= tiles) leave(BACKWARD, top / TILE_ROWS - 1);
        }
    } else {
        ROLLED for (int top = first; top < min(last / TILE_ROWS, tiles - 1) * TILE_ROWS; top = (top & -ROWS) + ROWS) {
            int end = (top & -ROWS) + ROWS;
            columns.template walk<FORWARD>(sums, end - ROWS, [](int) {});
            if (end >= 0 && end % TILE_ROWS == 0) leave(FORWARD, end / TILE_ROWS);
        }
    }
}

// The vertical sums of a block's rows, from the first window's left end on. The last run reads past the end.
struct alignas(16) StagedSums : Array<double[1024 + 4 * RUN], ROWS> {};

// Turns the vertical sums into those of the windows round `count` centres from `left` on.
template <int LANES> INLINE void sum_across(StagedSums& staged, int radius, int left, int count) {
    constexpr int LINES = ROWS * LANES;
    __shared__ double marks[2][ROWS][64];
    int len = 2 * radius + 1, left_phase = u32(left) % u32(len);
    {
        // A thread walks along one block of one lane of one row. Warps take the two ways in turn.
        int row = threadIdx.x % LINES / LANES, lane = threadIdx.x % LANES;
        const double* line = staged[row] + lane;
        ROLLED for (int first = (threadIdx.x / 64 * 32 + threadIdx.x % 32) / LINES * len - left_phase; first < count; first += 128 / LINES * len) {
            // Runs before the first centre have negative numbers, and no marks.
            int last = first + len - 1, first_run = u32(first + 65 * RUN) / RUN - 64;
            double sum = 0.0;
            // As far as the next run's start. A whole run's loads are in flight together.
            auto add_up = [&](const double* from, int step, int places) {
                if (places == RUN) UNROLLED for (int index = 0; index < RUN; index++) sum += from[index * step];
                else _Pragma("unroll 4") for (int index = 0; index < places; index++) sum += from[index * step];
            };
            if (threadIdx.x / 32 % 2 == BACKWARD) ROLLED for (int centre = last, run = u32(last) / RUN; run >= max(first_run, 1); centre = run-- * RUN - 1) {
                add_up(line + centre * LANES, -LANES, centre + 1 - run * RUN);
                marks[BACKWARD][row][(run - 1) * LANES + lane] = sum;
            } else ROLLED for (int centre = first + 1, run = first_run; run * RUN <= min(last, count - 1); centre = run++ * RUN) {
                add_up(line + (centre + 2 * radius) * LANES, LANES, run * RUN - centre);
                if (run >= 0) marks[FORWARD][row][run * LANES + lane] = sum;
            }
        }
    }
    __syncthreads();
    int row = threadIdx.x / 64, own = threadIdx.x % 64, first = own / LANES * RUN;
    double *line = staged[row] + first * LANES + own % LANES, sums[RUN] = {};
    if (first < count) {
        int phase = u32(left_phase + first + RUN - 1) % u32(len);
        double sum = marks[BACKWARD][row][own];
        UNROLLED for (int index = RUN - 1; index >= 0; index--) {
            sums[index] = sum = walked<BACKWARD>(sum, line[index * LANES], phase, len);
            phase = next_phase<BACKWARD>(phase, len);
        }
        sum = marks[FORWARD][row][own];
        UNROLLED for (int index = 0; index < RUN; index++) {
            phase = next_phase<FORWARD>(phase, len);
            sums[index] += sum = walked<FORWARD>(sum, line[(index + 2 * radius) * LANES], phase, len);
        }
    }
    __syncthreads();
    if (first < count) UNROLLED for (int index = 0; index < RUN; index++) line[index * LANES] = sums[index];
    __syncthreads();
}

// One step corrects a product with the inverse to the rounded quotient, since the count is a small whole number.
template <int LANES> INLINE Pixel<LANES> plain_mean(const FloatWindow& window, Sums<LANES> sums) {
    Pixel<LANES> levels;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        double estimate = sums[lane] * window.inverse_count, rest = fma(-estimate, window.count, sums[lane]);
        // Infinities leave no rest.
        levels[lane] = float(rest == rest ? fma(rest, window.inverse_count, estimate) : estimate);
    }
    return levels;
}

template <int LANES> INLINE void means(const Source& source, const Target& target, const FloatWindow& window) {
    using Doubles = typename Columns<LANES>::Doubles;
    __shared__ StagedSums staged;
    int width = 1024 / LANES - 2 * window.radius_across, left = blockIdx.x * width, count = min(width, target.width - left);
    int tile_top = blockIdx.y * TILE_ROWS, len = 2 * window.radius_down + 1;
    int first_x = target.left + left - window.radius_across + threadIdx.x;
    Columns<LANES> columns = {source, target, window.radius_down, holds(source, first_x, source.top, first_x + 1024 / LANES - 255, source.top)};
    typename Columns<LANES>::Four starts, ends = {};
    auto each_pixel = [&](auto visit) { UNROLLED for (int pixel = 0; pixel < columns.PIXELS; pixel++) visit(pixel); };
    auto own = [&](int row, int pixel) -> Doubles& { return ((Doubles*)staged[row])[pixel * 256 + threadIdx.x]; };
    each_pixel([&](int pixel) {
        columns.held[pixel] = column_of(source, first_x + pixel * 256);
        starts[pixel] = columns.mark(FORWARD, blockIdx.y, pixel);
    });
    bool is_simple = is_neutral(window.tone) && !target.format.weighted;
    ROLLED for (int top = tile_top; top < min(tile_top + TILE_ROWS, target.height); top += ROWS) {
        // The last centre of the block in which these rows end.
        int last = top + ROWS - 1 + (len - 1 - u32(target.top + top + ROWS - 1) % u32(len));
        if (last >= tile_top + TILE_ROWS) each_pixel([&](int pixel) { ends[pixel] = columns.mark(BACKWARD, blockIdx.y, pixel); });
        ROLLED for (int later = min(last & -ROWS, tile_top + TILE_ROWS - ROWS); later >= top; later -= ROWS) {
            columns.template walk<BACKWARD>(ends, later, [&](int row) {
                if (later == top) each_pixel([&](int pixel) { own(row, pixel) = ends[pixel]; });
            });
        }
        columns.template walk<FORWARD>(starts, top, [&](int row) {
            each_pixel([&](int pixel) { own(row, pixel) = {add(Doubles(own(row, pixel)), starts[pixel])}; });
        });
        __syncthreads();
        sum_across<LANES>(staged, window.radius_across, target.left + left, count);
        // A thread reads only the places that it writes next.
        ROLLED for (int row = 0; row < min(ROWS, target.height - top); row++) {
            auto pixels = (typename Columns<LANES>::Floats*)(target.data + (top + row) * target.pitch) + left + threadIdx.x;
            if (is_simple) each_pixel([&](int pixel) {
                if (pixel * 256 + threadIdx.x < count) pixels[pixel * 256] = {plain_mean<LANES>(window, Doubles(own(row, pixel)))};
            });
            else ROLLED for (int pixel = 0; pixel * 256 + threadIdx.x < count; pixel++) {
                Format format = {F32, target.format.channels, 1.0f, target.format.weighted, 0, target.format.bands};
                pixels[pixel * 256] = {mean<LANES>(window.tone, format, Doubles(own(row, pixel)), window.count)};
            }
        }
    }
}

KERNEL_FOR_LANES(marks, 256, Shared<FloatWindow>, marks)
#undef MIN_BLOCKS
#define MIN_BLOCKS 3
KERNEL_FOR_LANES(float_means, 256, Shared<FloatWindow>, means)
