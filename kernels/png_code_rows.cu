// From a strip's pixels to its filtered bytes, or to its plain rows for the host. A row of the grid shares a strip.
#include "png_code.cuh"

constexpr int ROW_THREADS = 256;
constexpr u8 PAETH = 4;

INLINE int paeth(int left, int up, int corner) {
    int threshold = 3 * corner - up - left, low = min(left, up), high = max(left, up);
    return threshold <= low ? high : high <= threshold ? low : corner;
}

template <typename Pixel> INLINE void filter_pixels(const Strip& strip) {
    ROLLED for (u32 index = blockIdx.y * ROW_THREADS + threadIdx.x; index < strip.rows * strip.width; index += gridDim.y * ROW_THREADS) {
        u32 y = index / strip.width, x = index - y * strip.width;
        const Pixel* own = (const Pixel*)(strip.pixels + u64(y) * strip.pitch) + x;
        const Pixel* above = (const Pixel*)((const u8*)own - strip.pitch);
        bool has_above = y || strip.has_row_above;
        Pixel value = __ldg(own), left = x ? __ldg(own - 1) : 0;
        Pixel up = has_above ? __ldg(above) : 0, corner = has_above && x ? __ldg(above - 1) : 0;
        u8* residuals = strip.filtered + index * strip.pixel_bytes + y + 1;
        if (x == 0) residuals[-1] = PAETH;
        UNROLLED for (u32 byte = 0; byte < sizeof(Pixel); byte++) {
            auto of = [&](Pixel pixel) { return int(pixel >> 8 * byte & 255); };
            if (byte < strip.pixel_bytes) residuals[byte ^ strip.is_16_bit] = of(value) - paeth(of(left), of(up), of(corner));
        }
    }
}

INLINE void filter(const Strips& all) {
    const Strip strip = all.strips[blockIdx.x];
    if (strip.stored_bytes == 1) filter_pixels<u8>(strip);
    else if (strip.stored_bytes == 2) filter_pixels<u16>(strip);
    else if (strip.stored_bytes == 4) filter_pixels<u32>(strip);
    else filter_pixels<u64>(strip);
}

// The row above the strip, or zeros, and then its own rows, as the host keeps them.
INLINE void pack_rows(const Strips& all) {
    const Strip strip = all.strips[blockIdx.x];
    u8* output = all.output + all.starts[blockIdx.x];
    ROLLED for (u32 index = blockIdx.y * ROW_THREADS + threadIdx.x; index < (strip.rows + 1) * strip.width; index += gridDim.y * ROW_THREADS) {
        u32 y = index / strip.width, x = index - y * strip.width;
        const u8* pixel = strip.pixels + (i64(y) - 1) * strip.pitch + x * strip.stored_bytes;
        ROLLED for (u32 byte = 0; byte < strip.pixel_bytes; byte++) {
            output[index * strip.pixel_bytes + byte] = y || strip.has_row_above ? __ldg(pixel + byte) : 0;
        }
    }
}

ENTRY(png_filter, ROW_THREADS, 4, Strips, filter)
ENTRY(png_pack_rows, ROW_THREADS, 4, Strips, pack_rows)
