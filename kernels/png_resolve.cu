// Turns a file's cells into its inflated bytes, a stretch at a time, and checks their Adler-32.
//
// A byte that repeats one in its own stretch links to it. Each turn replaces a link by what it leads to, so the
// longest run takes as many turns as the logarithm of its length.
#include "png_file.cuh"

constexpr int THREADS = 1024;
constexpr u32 EACH = WARP_CELLS / 32, STRETCH = THREADS * EACH;
// Below this a state is a byte, and from it on a link.
constexpr u32 LINK = 256;
constexpr u32 ADLER_MODULUS = 65521;

typedef Array<u32, EACH> States;

// Gives the cells inside a token that token's value.
INLINE States filled(uint4 packed) {
    u32 words[4] = {packed.x, packed.y, packed.z, packed.w}, last = 0;
    States cells;
    UNROLLED for (u32 index = 0; index < EACH; index++) {
        u32 cell = words[index / 2] >> 16 * (index % 2) & 0xffff;
        cells[index] = last = cell ? cell : last;
    }
    u32 earlier = __ballot_sync(~0u, last != 0) & ~(~0u << threadIdx.x % 32);
    u32 carried = __shfl_sync(~0u, last, 31 - __clz(earlier | 1));
    UNROLLED for (u32 index = 0; index < EACH; index++) cells[index] = cells[index] ? cells[index] : carried;
    return cells;
}

INLINE void follow_links(States& states) {
    __shared__ uint4 seen[2][THREADS];
    for (u32 turn = 0;; turn ^= 1) {
        uint4 packed = make_uint4(states[0] | states[1] << 16, states[2] | states[3] << 16, states[4] | states[5] << 16, states[6] | states[7] << 16);
        seen[turn][threadIdx.x] = packed;
        if (!__syncthreads_or((packed.x | packed.y | packed.z | packed.w) & 0xff00ff00)) return;
        UNROLLED for (u32 index = 0; index < EACH; index++) {
            if (states[index] >= LINK) states[index] = ((const u16*)seen[turn])[states[index] - LINK];
        }
    }
}

INLINE void resolve(const Files& group) {
    const File file = group.files[blockIdx.x];
    if (__syncthreads_or(*file.doubt)) return;
    u8* bytes = (u8*)file.cells;
    u32 count = file.inflated_bytes, own = EACH * threadIdx.x, sum = 0;
    u64 weighted = 0;
    // Bytes are half the size of cells, so they only overwrite those that have been loaded.
    auto load = [&](u32 first) { return first < count ? *(const uint4*)(file.cells + first) : make_uint4(0, 0, 0, 0); };
    uint4 next = load(own);
    for (u32 start = 0; start < count; start += STRETCH) {
        u32 first = start + own;
        States states = filled(next);
        next = load(first + STRETCH);
        UNROLLED for (u32 index = 0; index < EACH; index++) {
            int source = int(own + index) - int(states[index] - MATCH);
            if (first + index >= count) states[index] = 0;
            else if (states[index] <= MATCH) states[index] -= 1;
            else states[index] = source >= 0 ? LINK + source : bytes[start + source];
        }
        follow_links(states);
        if (first < count) {
            u32 words[2] = {}, total = 0, moment = 0;
            UNROLLED for (u32 index = 0; index < EACH; index++) {
                words[index / 4] |= states[index] << 8 * (index % 4), total += states[index], moment += index * states[index];
            }
            *(uint2*)(bytes + first) = make_uint2(words[0], words[1]);
            sum += total, weighted += u64(count - first) * total - moment;
        }
        __syncthreads();
    }
    u32 low = (1 + sum_over_threads<THREADS>(sum % ADLER_MODULUS).total) % ADLER_MODULUS;
    u32 high = (count + sum_over_threads<THREADS>(weighted % ADLER_MODULUS).total) % ADLER_MODULUS;
    if (threadIdx.x == 0 && (high << 16 | low) != file.checksum) *file.doubt = 1;
}

ENTRY(png_resolve, THREADS, 1, Files, resolve)
