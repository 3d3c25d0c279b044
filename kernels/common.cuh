// What the kernels of passes are given. The structs that come from the host mirror src/backend/cuda/arguments.rs.
#pragma once
#include "base.cuh"

enum Depth { U8, U16, F32 };
enum Edge { CLAMP, WRAP, MIRROR, MIRROR101, BORDER, EXTRAPOLATE };

struct Format {
    int depth;
    int channels;
    float maxval;
    int weighted;
    int linear;
    // The last lane is data, to be treated as colour is.
    int bands;
    // For bytes in linear light: each level's working value. Else null.
    const float* linear_levels;
};

// The part of a pass's input that is on the GPU. A pixel has 1, 2 or 4 lanes: RGB has a spare one.
struct Source {
    // Three views of `data`: stored samples by pixel, the same bytes in chunks of 16, and the linear filter.
    // All are 0 past the texture limits; the last also if this GPU's filter differs from the model.
    u64 texels, chunks, filtered;
    // They show other images too. This is their row where `data` starts.
    float first_row;
    const u8* data;
    i64 pitch;
    // The part that is held. Under WRAP it may run past the image's end and go on from 0.
    int left, top, held_width, held_height;
    // Of the whole image.
    int width, height;
    int edge;
    Format format;
    // Stored samples; for floats, their bits.
    u32 background[4];
};

// The part of the output to compute. `left` is a multiple of 16, and rows are padded to whole chunks.
struct Target {
    u8* data;
    i64 pitch;
    int left, top, width, height;
    Format format;
    // The image's own memory, as much as the pass asked for.
    u8* scratch;
};

// A launch serves many images, one for each layer of its grid. This is what they have in common.
struct LaunchHeader {
    // Null if the task is among the parameters.
    const void* tasks;
    Format input, output;
    int window_left, window_top, area_left, area_top;
    u32 background[4];
    int edge;
    int padding;
};

// How each image's task starts.
struct alignas(16) Placement {
    // The grid may be larger than this image needs.
    u32 blocks_across, blocks_down;
    int area_width, area_height, window_width, window_height, source_width, source_height;
    const u8* source;
    u8* target;
    int source_pitch, target_pitch;
    float first_row;
    int padding;
    u64 texels, chunks, filtered;
    u8* scratch;
};

// A kernel's arguments. What all images of a launch share lies in the constant bank, and so takes no registers.
// Each image's own follows its placement.
template <typename Shared_, typename Own_> struct Both : Shared_, Own_ {
    struct Task : Placement, Own_ {};
    struct Launch : LaunchHeader, Shared_ {
        Task only_task;
    };

    static INLINE Both of(const Launch& launch, const Task& task) { return {(const Shared_&)launch, (const Own_&)task}; }
};

struct Nothing {};
template <typename T> using Shared = Both<T, Nothing>;
template <typename T> using Own = Both<Nothing, T>;

// Says that a pointer which was read from memory is to global memory, as those among a kernel's parameters are known to be.
template <typename T> INLINE T* global(T* pointer) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

// The address of a table, in an image's own arguments.
template <typename T> struct Table {
    const T* start;
    INLINE operator const T*() const { return global(start); }
    INLINE bool is_null() const { return !start; }
};

// Whether the task is among the parameters, where it takes no registers. To load a kernel for such launches, the host
// turns this 0 into a 1 (src/backend/cuda/kernels.rs). The driver's compiler then drops the other branch.
INLINE bool is_alone(const LaunchHeader& launch) {
#ifdef __CUDA_ARCH__
    u32 alone;
    asm("mov.u32 %0, 0x00000000;" : "=r"(alone));
    return alone;
#else
    return !launch.tasks;
#endif
}

template <typename Task> INLINE Task load_task(const Task* place) {
    union {
        uint4 quads[sizeof(Task) / 16];
        Task task;
    } loaded;
    UNROLLED for (int quad = 0; quad < sizeof(Task) / 16; quad++) loaded.quads[quad] = __ldg((const uint4*)place + quad);
    return loaded.task;
}

template <typename Arguments, auto BODY> INLINE void run_task(const typename Arguments::Launch& launch) {
    auto task = launch.only_task;
    Format input = launch.input, output = launch.output;
    if (is_alone(launch)) {
        // Bands of data always come in a table, so that other images do not pay for their code.
        input.bands = output.bands = 0;
    } else {
        task = load_task((const decltype(task)*)launch.tasks + blockIdx.z);
        if (blockIdx.x >= task.blocks_across || blockIdx.y >= task.blocks_down) return;
    }
    const Source source = {task.texels, task.chunks, task.filtered, task.first_row, global(task.source), task.source_pitch,
                           launch.window_left, launch.window_top, task.window_width, task.window_height, task.source_width, task.source_height,
                           launch.edge, input, {launch.background[0], launch.background[1], launch.background[2], launch.background[3]}};
    const Target target = {global(task.target), task.target_pitch, launch.area_left, launch.area_top, task.area_width, task.area_height,
                           output, global(task.scratch)};
    BODY(source, target, Arguments::of(launch, task));
}

// How many blocks must fit a multiprocessor, which bounds a kernel's registers. Files redefine it where that measured faster.
#define MIN_BLOCKS 4

// The kernel of a pass. Its body takes the source, the target and the `Arguments`, which are some `Both`.
#define KERNEL(name, threads, Arguments, ...) ENTRY(name, threads, MIN_BLOCKS, Arguments::Launch, run_task<Arguments, __VA_ARGS__>)

#define KERNEL_FOR_LANES(name, threads, Arguments, body)  \
    KERNEL(name##_1, threads, Arguments, body<1>)         \
    KERNEL(name##_2, threads, Arguments, body<2>)         \
    KERNEL(name##_4, threads, Arguments, body<4>)

#define KERNEL_FOR_LANES_OF(name, threads, Arguments, body, variant)  \
    KERNEL(name##_1, threads, Arguments, body<1, variant>)            \
    KERNEL(name##_2, threads, Arguments, body<2, variant>)            \
    KERNEL(name##_4, threads, Arguments, body<4, variant>)

template <int LANES> using Pixel = Array<float, LANES>;

INLINE u32 word_of(uint4 words, int index) {
    return index == 0 ? words.x : index == 1 ? words.y : index == 2 ? words.z : words.w;
}

template <int LANES> INLINE Pixel<LANES> multiply_add(float weight, Pixel<LANES> pixel, Pixel<LANES> sum) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) sum[lane] = fmaf(weight, pixel[lane], sum[lane]);
    return sum;
}

// Adding this to a number from 0 to 2^23 leaves the nearest integer in the low bits, faster than a conversion.
constexpr float INTEGER_SHIFT = 8388608.0f;

// A sample of a chunk of T, as its bits.
template <typename T> INLINE u32 sample_of(uint4 chunk, int index) {
    u32 word = word_of(chunk, index * sizeof(T) / 4);
    if (sizeof(T) == 1) return __byte_perm(word, 0, 0x4440 + index % 4);
    return sizeof(T) == 2 ? __byte_perm(word, 0, index % 2 ? 0x4432 : 0x4410) : word;
}

INLINE float byte_as_float(u32 word, int index) {
    return __uint_as_float(__byte_perm(word, 0x4b000000, 0x7440 + index)) - INTEGER_SHIFT;
}

// An integer's bits, read as a float, are that integer times 2^-149. Weights scaled by SUBNORMAL_IN
// and sums by SUBNORMAL_OUT therefore give the usual result, bit for bit, without any conversion.
constexpr float SUBNORMAL_IN = 1.329227995784916e36f;  // 2^120
constexpr float SUBNORMAL_OUT = 536870912.0f;          // 2^29

// The byte of each that is `first` from the lowest.
INLINE u32 pack_bytes(u32 a, u32 b, u32 c, u32 d, int first = 0) {
    return __byte_perm(__byte_perm(a, b, 0x40 + 0x11 * first), __byte_perm(c, d, 0x40 + 0x11 * first), 0x5410);
}

// A chunk of T from its samples' words, in which they start at byte `first`.
template <typename T> INLINE uint4 pack_chunk(const Array<u32, 16 / sizeof(T)>& samples, int first = 0) {
    u32 words[4];
    UNROLLED for (int word = 0; word < 4; word++) {
        const u32* from = &samples[word * 4 / sizeof(T)];
        if constexpr (sizeof(T) == 1) words[word] = pack_bytes(from[0], from[1], from[2], from[3], first);
        else if constexpr (sizeof(T) == 2) words[word] = __byte_perm(from[0], from[1], 0x5410 + 0x1111 * first);
        else words[word] = from[0];
    }
    return make_uint4(words[0], words[1], words[2], words[3]);
}
