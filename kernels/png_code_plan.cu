// A thread block makes a strip's Huffman code, and finds its size and Adler-32.
#include "png_code.cuh"

// As `count_symbols` in src/format/png/huffman.rs.
INLINE void count_symbols(const Strip& strip, u32* counts) {
    const u32 MAX_FULLY_COUNTED = 64 << 10, SAMPLE_STEP = 17;
    const bool is_sampled = strip.filtered_len() > MAX_FULLY_COUNTED;
    const u32 step = is_sampled ? SAMPLE_STEP : 1, symbol = threadIdx.x;
    if (symbol < SYMBOLS) counts[symbol] = 0;
    __syncthreads();
    for_each_piece(strip, [&](const Piece& piece) {
        piece.for_each_match([&](u32 symbol, u32, u32) { atomicAdd(counts + symbol, 1); });
        if (is_sampled && piece.position / GROUP % SAMPLE_STEP) return;
        piece.for_each_literal([&](u32 literal, u32) { atomicAdd(counts + literal, 1); });
    });
    __syncthreads();
    if (symbol < SYMBOLS) counts[symbol] = counts[symbol] * (symbol < 256 ? step : 1) + (is_sampled || symbol == END_OF_BLOCK);
    __syncthreads();
}

// As src/format/code_lengths.rs. One thread joins the tree, and each symbol's thread climbs it.
INLINE void find_lengths(const u32* counts, u32* lengths) {
    __shared__ u32 weights[2 * SYMBOLS];
    __shared__ u16 parents[2 * SYMBOLS];
    const u32 symbol = threadIdx.x, count = symbol < SYMBOLS ? counts[symbol] : 0;
    const u32 leaves = __syncthreads_count(count), root = 2 * leaves - 2;
    u32 rank = 0, depth;
    if (count) {
        for (u32 other = 0; other < SYMBOLS; other++) rank += counts[other] && counts[other] < count + (other < symbol);
    }
    u32 floor = sum_over_threads<THREADS>(count).total >> MAX_CODE_BITS;
    do {
        if (count) weights[rank] = max(count, floor);
        __syncthreads();
        if (threadIdx.x == 0) {
            // The lightest leaf and inner node that have no parent yet. Where there is none, it weighs the most.
            u32 leaf = 0, inner = leaves, leaf_weight = weights[0], inner_weight = ~0u;
            ROLLED for (u32 parent = leaves; parent <= root; parent++) {
                u32 weight = 0;
                UNROLLED for (int child = 0; child < 2; child++) {
                    if (leaf_weight <= inner_weight) {
                        weight += leaf_weight, parents[leaf++] = parent;
                        leaf_weight = leaf < leaves ? weights[leaf] : ~0u;
                    } else {
                        weight += inner_weight, parents[inner++] = parent;
                        inner_weight = inner < parent ? weights[inner] : ~0u;
                    }
                }
                weights[parent] = weight;
                if (inner == parent) inner_weight = weight;
            }
        }
        __syncthreads();
        depth = 0;
        for (u32 node = count ? rank : root; node != root; node = parents[node]) depth++;
        floor += floor / 2 + 1;
    } while (__syncthreads_or(depth > MAX_CODE_BITS));
    if (symbol < SYMBOLS) lengths[symbol] = depth;
    __syncthreads();
}

// A symbol's canonical code is the share of all codes that those before it take.
INLINE u32 code_of(const u32* lengths, u32 symbol) {
    u32 length = lengths[symbol], taken = 0;
    for (u32 other = 0; other < SYMBOLS; other++) {
        if (lengths[other] && lengths[other] < length + (other < symbol)) taken += 1u << (32 - lengths[other]);
    }
    return __brev(taken) << 4 | length;
}

INLINE Outcome measure(const Strip& strip, const u32* lengths) {
    // The block's type and sizes, the code for lengths, and the lengths of the symbols and two distances.
    const u32 HEADER_BITS = 17 + 3 * 19 + 4 * (SYMBOLS + 2), ADLER_PRIME = 65521, len = strip.filtered_len();
    u32 bits = 0, sum = 0;
    u64 weighted = 0;
    for_each_piece(strip, [&](const Piece& piece) {
        piece.for_each_match([&](u32 symbol, u32, u32 extra_bits) { bits += lengths[symbol] + extra_bits; });
        // What is no literal is zero, and adds nothing to the sums.
        piece.for_each_literal([&](u32 literal, u32 position) {
            bits += lengths[literal], sum += literal, weighted += u64(literal) * (len - position);
        });
    });
    bits = HEADER_BITS + sum_over_threads<THREADS>(bits).total + lengths[END_OF_BLOCK] + STORED_TYPE_BITS;
    u32 low = (1 + sum_over_threads<THREADS>(sum).total) % ADLER_PRIME;
    u32 high = (len + sum_over_threads<THREADS>(weighted % ADLER_PRIME).total) % ADLER_PRIME;
    return {FRAMING_BYTES + (bits + 7) / 8 + STORED_LENGTH_BYTES, high << 16 | low};
}

INLINE void plan(const Strips& all) {
    __shared__ u32 counts[SYMBOLS], lengths[SYMBOLS];
    const Strip strip = all.strips[blockIdx.x];
    count_symbols(strip, counts);
    find_lengths(counts, lengths);
    if (threadIdx.x < SYMBOLS) all.codes[u64(blockIdx.x) * SYMBOLS + threadIdx.x] = code_of(lengths, threadIdx.x);
    Outcome outcome = measure(strip, lengths);
    if (threadIdx.x == 0) all.outcomes[blockIdx.x] = outcome;
}

ENTRY(png_plan, THREADS, 2, Strips, plan)
