// Undoes a file's row filters, onto its surface. A thread takes a row, 16 bytes at a time, one step behind the row above.
#include "png_file.cuh"

constexpr int MOST_THREADS = 1024;
enum Filter { NONE, SUB, UP, AVERAGE, PAETH };

typedef Array<u32, 4> Chunk;

INLINE int byte_of(const Chunk& chunk, int index) { return __byte_perm(chunk[index / 4], 0, 0x4440 + index % 4); }

// The first `BYTES` from `place`, which need not be aligned.
template <int BYTES> INLINE Chunk load_residuals(const u8* place, u32 byte_order) {
    const u32* words = (const u32*)(u64(place) / 4 * 4);
    Chunk chunk = {};
    UNROLLED for (int index = 0; index < BYTES / 4; index++) {
        chunk[index] = __byte_perm(__funnelshift_r(__ldg(words + index), __ldg(words + index + 1), 8 * u32(u64(place))), 0, byte_order);
    }
    return chunk;
}

// With 0 for the neighbours that a filter does not use, Paeth's choice is that filter's too.
INLINE int predict(bool averages, int left, int up, int corner) {
    int to_left = abs(up - corner), to_up = abs(left - corner), to_corner = abs(left + up - 2 * corner);
    int nearest = to_left <= min(to_up, to_corner) ? left : to_up <= to_corner ? up : corner;
    return averages ? (left + up) >> 1 : nearest;
}

// Pixels have `STORED` bytes in the file and `PIXEL` on the surface, where the rest is alpha or spare.
template <int STORED, int PIXEL> INLINE void restore(const File& file) {
    constexpr int PIXELS = 16 / PIXEL;
    u32 threads = blockDim.x, chunks = (file.width + PIXELS - 1) / PIXELS, period = max(chunks, threads);
    u32 steps = (file.height - 1) / threads * period + (file.height - 1) % threads + chunks;
    u32 y = threadIdx.x, filter = NONE, largest = 0;
    int lefts[STORED], corners[STORED];
    // It counts up to 0 while the thread waits for its first row.
    u32 chunk = -threadIdx.x;
    ROLLED for (; steps; steps--) {
        if (chunk < chunks && y < file.height) {
            const u8* row = (const u8*)file.cells + y * (1 + file.width * STORED);
            if (chunk == 0) {
                filter = __ldg(row);
                UNROLLED for (int byte = 0; byte < STORED; byte++) lefts[byte] = corners[byte] = 0;
            }
            uint4* place = (uint4*)(file.pixels + u64(y) * file.pitch) + chunk;
            uint4 loaded = y && filter >= UP ? *(const uint4*)((const u8*)place - file.pitch) : make_uint4(0, 0, 0, 0);
            Chunk residuals = load_residuals<PIXELS * STORED>(row + 1 + chunk * (PIXELS * STORED), file.byte_order);
            Chunk above = {loaded.x, loaded.y, loaded.z, loaded.w}, made = {};
            int left_mask = filter == NONE || filter == UP ? 0 : 255, corner_mask = filter == PAETH ? 255 : 0;
            UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
                bool is_hidden = true;
                UNROLLED for (int byte = 0; byte < PIXEL; byte++) {
                    int at = pixel * PIXEL + byte, value = is_hidden ? 0 : 255;
                    if (byte < STORED) {
                        int up = byte_of(above, at), predicted = predict(filter == AVERAGE, lefts[byte], up, corners[byte]);
                        value = (byte_of(residuals, pixel * STORED + byte) + predicted) & 255;
                        lefts[byte] = value & left_mask, corners[byte] = up & corner_mask;
                        is_hidden &= value == file.key[byte];
                    }
                    if (PIXEL == 1 && chunk * PIXELS + pixel < file.width) largest = max(largest, u32(value));
                    made[at / 4] |= u32(value) << 8 * (at % 4);
                }
            }
            *place = make_uint4(made[0], made[1], made[2], made[3]);
            if (filter > PAETH || largest > file.largest_index) *file.doubt = 1;
        }
        if (++chunk == period) chunk = 0, y += threads;
        __syncthreads();
    }
}

INLINE void unfilter(const Files& group) {
    const File file = group.files[blockIdx.x];
    if (__syncthreads_or(*file.doubt)) return;
    switch (file.stored_bytes) {
    case 1: return file.pixel_bytes == 1 ? restore<1, 1>(file) : restore<1, 2>(file);
    case 2: return file.pixel_bytes == 2 ? restore<2, 2>(file) : restore<2, 4>(file);
    case 3: return restore<3, 4>(file);
    case 4: return restore<4, 4>(file);
    case 6: return restore<6, 8>(file);
    default: return restore<8, 8>(file);
    }
}

ENTRY(png_unfilter, MOST_THREADS, 1, Files, unfilter)
