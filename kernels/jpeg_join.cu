// Joins the coded pieces of JPEGs, stuffs a zero after each 0xff, and lays the files end to end.
#include "jpeg_picture.cuh"

constexpr int THREADS = 64;

struct Series {
    u32* values;
    u64 count;
};

INLINE void sum_series(const Series& series) { sum_in_place(series.values, series.count); }

// A thread block measures or writes the bytes that start in one piece.
template <bool WRITES> INLINE void join(const Album& album) {
    Turn turn = turn_of(album.runs);
    const u32 piece = blockIdx.x, *starts = album.piece_bits + piece;
    if (album.report[0] > album.pool_words) return;
    bool is_last = piece + 1 == album.runs.firsts[turn.file + 1];
    u32 written = WRITES ? album.piece_bytes[piece] : 0;
    if (WRITES) {
        u32 end = album.piece_bytes[piece + 1];
        if (is_last && threadIdx.x == 0) album.report[1 + turn.file] = end;
        if (end > album.output_bytes) return;
    }
    // The piece before takes the bits that finish its last byte. Ones pad the file's.
    u32 taken = (album.piece_bits[piece - turn.part] - starts[0]) % 8, following = ~0u;
    if (!is_last) following = album.pool[album.piece_words[piece + 1]] | (starts[2] - starts[1] < 8 ? ~0u >> (starts[2] - starts[1]) : 0);
    const u32* words = album.pool + album.piece_words[piece];
    const int bits = starts[1] - starts[0] - taken;
    for (int first = 0; 32 * first < bits; first += THREADS) {
        int index = first + threadIdx.x, bits_left = bits - 32 * index;
        u32 word = 0, bytes = min(max(bits_left + 7, 0) / 8, 4), stuffed = bytes;
        if (bytes) word = __funnelshift_l(words[index + 1], words[index], taken) | (bits_left < 32 ? following >> bits_left : 0);
        auto byte_at = [&](u32 byte) { return u8(word >> (24 - 8 * byte)); };
        UNROLLED for (u32 byte = 0; byte < 4; byte++) stuffed += byte < bytes && byte_at(byte) == 0xff;
        Sums sums = sum_over_threads<THREADS>(stuffed);
        if (WRITES) {
            u8* output = album.output + written + sums.before;
            for (u32 byte = 0; byte < bytes; byte++) {
                *output++ = byte_at(byte);
                if (byte_at(byte) == 0xff) *output++ = 0;
            }
        }
        written += sums.total;
    }
    if (!WRITES && threadIdx.x == 0) album.piece_bytes[piece] = written;
}

ENTRY(jpeg_sum, SUM_THREADS, 1, Series, sum_series)
ENTRY(jpeg_measure, THREADS, 1, Album, join<false>)
ENTRY(jpeg_write, THREADS, 1, Album, join<true>)
