// Copies all of an image but a region: src/pass/patch.
#include "source.cuh"

// The chunks, one below another, that a thread has in flight.
constexpr int ROWS = 4;

// It counts from the target's corner.
struct Spared {
    int left, top, right, bottom;
};

// A block takes 64 chunks of 4 ROWS rows.
template <int LANES> INLINE void copy_round(const Source& source, const Target& target, const Spared& region) {
    int pixels = 16 / LANES >> source.format.depth, chunk = blockIdx.x * 64 + threadIdx.x % 64;
    int left = chunk * pixels, top = (blockIdx.y * 4 + threadIdx.x / 64) * ROWS;
    int right = min(left + pixels, target.width), bottom = min(top + ROWS, target.height);
    if (left >= right || top >= bottom) return;
    if (left >= region.left && right <= region.right && top >= region.top && bottom <= region.bottom) return;
    bool is_clear = right <= region.left || left >= region.right || bottom <= region.top || top >= region.bottom;
    if (is_clear && holds(source, target.left + left, target.top + top, target.left + right, target.top + top + ROWS)) {
        const u8* first = source.data + (target.top + top - source.top) * source.pitch + (target.left + left - source.left) * (LANES << source.format.depth);
        uint4 chunks[ROWS];
        UNROLLED for (int row = 0; row < ROWS; row++) chunks[row] = __ldg((const uint4*)(first + row * source.pitch));
        UNROLLED for (int row = 0; row < ROWS; row++) {
            if (top + row < bottom) store_chunk(target, chunk, top + row, chunks[row]);
        }
        return;
    }
    ROLLED for (int y = top; y < bottom; y++) {
        ROLLED for (int x = left; x < right; x++) {
            if (x >= region.left && x < region.right && y >= region.top && y < region.bottom) continue;
            store_stored<LANES>(target, x, y, texel<LANES>(source, column_of(source, target.left + x), row_of(source, target.top + y)));
        }
    }
}

KERNEL_FOR_LANES(copy_round, 256, Own<Spared>, copy_round)
