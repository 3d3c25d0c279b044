// A thread block writes a planned strip as one IDAT chunk.
#include "png_checksums.cuh"
#include "png_code.cuh"

// A piece is at most a group of literals and two matches.
constexpr u32 STAGED_WORDS = 9 * THREADS + 1;

// Joins the threads' bits in shared memory, and moves whole bytes to the output.
struct BitWriter {
    u32* staged;
    u8* output;
    // Fewer than 8, at the start of `staged`. The rest of it is zero.
    u32 held;

    // Every thread calls it. `spell` is called twice, with a function that takes up to 32 bits and their number.
    template <typename Spell> INLINE void append(Spell spell) {
        u32 length = 0;
        spell([&](u32, u32 count) { length += count; });
        Sums bits = sum_over_threads<THREADS>(length);
        u32 word = (held + bits.before) / 32, filled = (held + bits.before) % 32;
        u64 pending = 0;
        spell([&](u32 value, u32 count) {
            pending |= u64(value) << filled, filled += count;
            if (filled >= 32) atomicOr(staged + word++, u32(pending)), pending >>= 32, filled -= 32;
        });
        if (pending) atomicOr(staged + word, u32(pending));
        __syncthreads();
        const u8* bytes = (const u8*)staged;
        const u32 whole = (held + bits.total) / 8, unfinished = bytes[whole];
        for (u32 byte = threadIdx.x; byte < whole; byte += THREADS) output[byte] = bytes[byte];
        __syncthreads();
        for (word = threadIdx.x; word <= whole / 4; word += THREADS) staged[word] = word ? 0 : unfinished;
        output += whole, held = (held + bits.total) % 8;
    }
};

INLINE void write_big_endian(u8* place, u32 value) {
    if (threadIdx.x < 4) place[threadIdx.x] = value >> (24 - 8 * threadIdx.x);
}

INLINE void write_chunk(const Strips& all) {
    __shared__ u32 codes[SYMBOLS], staged[STAGED_WORDS];
    const u32 chunk_bytes = all.outcomes[blockIdx.x].chunk_bytes, IDAT = 0x49444154;
    if (threadIdx.x < SYMBOLS) codes[threadIdx.x] = all.codes[u64(blockIdx.x) * SYMBOLS + threadIdx.x];
    for (u32 word = threadIdx.x; word < STAGED_WORDS; word += THREADS) staged[word] = 0;
    __syncthreads();
    u8* chunk = all.output + all.starts[blockIdx.x];
    write_big_endian(chunk, chunk_bytes - FRAMING_BYTES), write_big_endian(chunk + 4, IDAT);

    BitWriter writer = {staged, chunk + 8, 0};
    // As `write_header` in src/format/png/huffman.rs, a field for each thread.
    writer.append([&](auto put) {
        const u32 field = threadIdx.x, symbol = field - 20;
        if (field == 0) put(4 | (SYMBOLS - 257) << 3 | 1 << 8 | 15 << 13, 17);
        else if (field < 20) put(field < 4 ? 0 : 4, 3);
        else if (symbol < SYMBOLS + 2) put(__brev(symbol < SYMBOLS ? codes[symbol] : 1) >> 28, 4);
    });
    const Strip strip = all.strips[blockIdx.x];
    for_each_piece(strip, [&](const Piece& piece) {
        writer.append([&](auto put) {
            piece.for_each_match([&](u32 symbol, u32 extra, u32 extra_bits) {
                u32 length = codes[symbol] & 15;
                put(codes[symbol] >> 4 | extra << length, length + extra_bits);
            });
            piece.for_each_literal([&](u32 literal, u32) { put(codes[literal] >> 4, codes[literal] & 15); });
        });
    });
    const u32 last_bits = (codes[END_OF_BLOCK] & 15) + STORED_TYPE_BITS, padding = -(writer.held + last_bits) % 8;
    writer.append([&](auto put) {
        if (threadIdx.x == 0) put(codes[END_OF_BLOCK] >> 4, last_bits + padding), put(0xffff0000, 8 * STORED_LENGTH_BYTES);
    });
    write_big_endian(writer.output, crc_over_threads<THREADS>(chunk + 4, chunk_bytes - 8));
}

ENTRY(png_write, THREADS, 2, Strips, write_chunk)
