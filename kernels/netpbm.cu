// Moves pixels between surfaces and Netpbm's raw rows, which have no padding and put a sample's high byte first.
#include "runs.cuh"

constexpr int THREADS = 256;
constexpr u32 BLOCK_PIXELS = 16 * THREADS;

// `src/format/netpbm/cuda.rs` mirrors these.
struct File {
    u8* rows;
    u8* pixels;
    u32* doubt;
    u32 pitch, width, pixel_count, channels, lanes, sample_bytes, maxval, padding;
};

struct Files {
    const File* files;
    Runs runs;
};

template <bool READS> INLINE void move_pixels(const Files& group) {
    Turn turn = turn_of(group.runs);
    const File file = group.files[turn.file];
    u32 end = min(file.pixel_count, (turn.part + 1) * BLOCK_PIXELS), largest = 0;
    for (u32 pixel = turn.part * BLOCK_PIXELS + threadIdx.x; pixel < end; pixel += THREADS) {
        u8* stored = file.rows + pixel * file.channels * file.sample_bytes;
        u8* held = file.pixels + u64(pixel / file.width) * file.pitch + pixel % file.width * file.lanes * file.sample_bytes;
        for (u32 channel = 0; channel < file.channels; channel++) {
            u32 value = 0;
            for (u32 byte = 0; byte < file.sample_bytes; byte++) {
                u32 at = channel * file.sample_bytes + byte, swapped = at ^ (file.sample_bytes - 1);
                if (READS) value = value << 8 | (held[swapped] = stored[at]);
                else stored[at] = held[swapped];
            }
            largest = max(largest, value);
        }
    }
    if (largest > file.maxval) *file.doubt = 1;
}

ENTRY(netpbm_read, THREADS, 1, Files, move_pixels<true>)
ENTRY(netpbm_write, THREADS, 1, Files, move_pixels<false>)
