// A short Gaussian of plain bytes: src/pass/gaussian. Each kernel serves radii up to its RADIUS, with zeros for the
// weights that are lacking, so that windows lie in registers.
//
// Floats are faster here than integers. An integer's bits, read as a float, are a subnormal, whose last place is that
// integer's. So a fused step that rounds toward zero adds a truncated product, as the CPU does.
#include "source.cuh"

constexpr int MAX_RADIUS = 32, FRACTION_BITS = 7;
// A block holds the vertical sums of ROWS rows, CAPACITY samples wide. A thread sums RUN neighbours at a time.
constexpr int ROWS = 8, CAPACITY = 1024, RUN = 8;

struct Bell {
    // For the centre, and then for the pair at each distance.
    float weights[MAX_RADIUS + 1];
    u32 allowance;
};

struct Bells {
    Bell across, down;
};

// A staged row has its lanes one after another. Its even quads come first and its odd ones ODD_QUADS later,
// so that threads which each read a RUN meet on no memory bank.
constexpr int ODD_QUADS = 140;

INLINE int staged_quad(int quad) { return quad % 2 * ODD_QUADS + quad / 2; }

template <int RADIUS, typename Value> INLINE Array<float, RUN> filter_run(const Bell& bell, Value value) {
    Array<float, RUN> sums;
    UNROLLED for (int index = 0; index < RUN; index++) sums[index] = __fmaf_rz(bell.weights[0], value(RADIUS + index), __uint_as_float(bell.allowance));
    UNROLLED for (int tap = 1; tap <= RADIUS; tap++) {
        UNROLLED for (int index = 0; index < RUN; index++) sums[index] = __fmaf_rz(bell.weights[tap], value(RADIUS + index - tap) + value(RADIUS + index + tap), sums[index]);
    }
    return sums;
}

// Four samples of the extended source from pixel `x` on, for each of `count` rows from `top` on.
template <int LANES> INLINE void gather_words(const Source& source, int x, int top, int count, u32* words) {
    int columns[4 / LANES];
    UNROLLED for (int pixel = 0; pixel < 4 / LANES; pixel++) columns[pixel] = column_of(source, x + pixel);
    ROLLED for (int first = 0; first < count; first += 4) {
        int rows[4];
        UNROLLED for (int row = 0; row < 4; row++) rows[row] = row_of(source, top + first + row);
        UNROLLED for (int row = 0; row < 4; row++) {
            u32 bytes[4];
            UNROLLED for (int byte = 0; byte < 4; byte++) {
                int column = columns[byte / LANES];
                bytes[byte] = (column | rows[row]) < 0 ? source.background[byte % LANES] : __ldg(source.data + rows[row] * source.pitch + column * LANES + byte % LANES);
            }
            words[first + row] = pack_bytes(bytes[0], bytes[1], bytes[2], bytes[3]);
        }
    }
}

// Stages the vertical sums of the four samples from pixel `x` on.
template <int LANES, int RADIUS> INLINE void filter_down(const Source& source, const Bells& bells, int x, int top, float* staged) {
    constexpr int COUNT = ROWS + 2 * RADIUS;
    u32 words[COUNT];
    if (holds(source, x, top, x + 4 / LANES, top + COUNT)) {
        const u8* first = source.data + (top - source.top) * source.pitch + (x - source.left) * LANES;
        UNROLLED for (int row = 0; row < COUNT; row++) words[row] = __ldg((const u32*)(first + i64(row) * int(source.pitch)));
    } else {
        // Apart from `words`, since what a loop indexes cannot lie in registers.
        u32 gathered[COUNT];
        gather_words<LANES>(source, x, top, COUNT, gathered);
        UNROLLED for (int row = 0; row < COUNT; row++) words[row] = gathered[row];
    }
    ROLLED for (int turn = 0; turn < (source.format.channels == 3 ? 3 : 4); turn++) {
        // Threads whose bytes would meet on a memory bank take them in different orders.
        u32 byte = LANES == 4 ? turn : (turn + threadIdx.x / 8) % 4;
        auto sums = filter_run<RADIUS>(bells.down, [&](int row) { return __uint_as_float(__byte_perm(words[row], 0, 0x4440 + byte)); });
        u32 sample = byte % LANES * (CAPACITY / LANES) + threadIdx.x * (4 / LANES) + byte / LANES;
        UNROLLED for (int row = 0; row < ROWS; row++) staged[4 * (row * 2 * ODD_QUADS + staged_quad(sample / 4)) + sample % 4] = sums[row];
    }
}

// A warp filters a staged row in place, as far as `width` pixels need.
template <int LANES, int RADIUS> INLINE void filter_across(const Bells& bells, int channels, int width, float4* row) {
    ROLLED for (int first = 0; first < channels * (CAPACITY / LANES); first += 32 * RUN) {
        if (first % (CAPACITY / LANES) >= width) continue;
        float4* own = row + first / RUN + threadIdx.x % 32;
        float values[RUN + 2 * RADIUS];
        UNROLLED for (int index = 0; index < RUN + 2 * RADIUS; index += 4) {
            float4 quad = own[staged_quad(index / 4)];
            values[index] = quad.x, values[index + 1] = quad.y, values[index + 2] = quad.z, values[index + 3] = quad.w;
        }
        auto sums = filter_run<RADIUS>(bells.across, [&](int index) { return values[index]; });
        __syncwarp();
        own[0] = make_float4(sums[0], sums[1], sums[2], sums[3]);
        own[ODD_QUADS] = make_float4(sums[4], sums[5], sums[6], sums[7]);
    }
    __syncwarp();
}

// A warp stores `width` pixels of a staged row, four to a thread.
template <int LANES> INLINE void store_row(const float4* row, int width, u8* pixels) {
    struct alignas(4 * LANES) Four { u32 words[LANES]; } four;
    const float4* own = row + staged_quad(threadIdx.x % 32);
    ROLLED for (int quad = threadIdx.x % 32; 4 * quad < width; quad += 32, own += 16) {
        // The rounded levels, in the second byte of each.
        u32 levels[4 * LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            uint4 sums = *(const uint4*)(own + lane * (CAPACITY / LANES / RUN));
            UNROLLED for (int pixel = 0; pixel < 4; pixel++) levels[pixel * LANES + lane] = (word_of(sums, pixel) << (8 - FRACTION_BITS)) + 128;
        }
        UNROLLED for (int word = 0; word < LANES; word++) four.words[word] = pack_bytes(levels[4 * word], levels[4 * word + 1], levels[4 * word + 2], levels[4 * word + 3], 1);
        ((Four*)pixels)[quad] = four;
    }
}

// A thread sums a word's samples down, and then a warp takes a row.
template <int LANES, int RADIUS> INLINE void gaussian(const Source& source, const Target& target, const Bells& bells) {
    constexpr int WIDTH = CAPACITY / LANES - 2 * RADIUS;
    __shared__ float4 staged[ROWS * 2 * ODD_QUADS];
    int left = blockIdx.x * WIDTH, top = blockIdx.y * ROWS, width = min(WIDTH, target.width - left), x = threadIdx.x * (4 / LANES);
    if (x < width + 2 * RADIUS) filter_down<LANES, RADIUS>(source, bells, target.left + left + x - RADIUS, target.top + top - RADIUS, (float*)staged);
    __syncthreads();
    int y = top + threadIdx.x / 32;
    if (y >= target.height) return;
    float4* row = staged + threadIdx.x / 32 * 2 * ODD_QUADS;
    filter_across<LANES, RADIUS>(bells, source.format.channels, width, row);
    store_row<LANES>(row, width, target.data + y * target.pitch + left * LANES);
}

#undef MIN_BLOCKS
#define MIN_BLOCKS 6
KERNEL_FOR_LANES_OF(within_4, 256, Shared<Bells>, gaussian, 4)
#undef MIN_BLOCKS
#define MIN_BLOCKS 4
KERNEL_FOR_LANES_OF(within_12, 256, Shared<Bells>, gaussian, 12)
#undef MIN_BLOCKS
#define MIN_BLOCKS 3
KERNEL_FOR_LANES_OF(within_20, 256, Shared<Bells>, gaussian, 20)
#undef MIN_BLOCKS
#define MIN_BLOCKS 2
KERNEL_FOR_LANES_OF(within_32, 256, Shared<Bells>, gaussian, 32)
