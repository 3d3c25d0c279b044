// Reads a deflate stream (RFC 1951) on all threads of a block.
//
// Huffman codes fall into step by themselves. Each thread reads a share of the bits from a guessed start, and then
// again from where its left neighbour ended, until all agree up to the end of the deflate block.
#include "png_file.cuh"

constexpr int THREADS = 512;
// Odd, so that the threads of a warp read different banks.
constexpr u32 SHARE_WORDS = 9, SHARE_BITS = 32 * SHARE_WORDS;
// A token may reach past its share.
constexpr u32 STAGED_WORDS = THREADS * SHARE_WORDS + 4;
// More than the longest header of a block.
constexpr u32 HEADER_WORDS = 160;

constexpr u32 SYMBOLS = 288, GROUPS = SYMBOLS / 32, LONGEST_CODE = 15, QUICK_BITS = 11;

// A meaning has its code's length in 4 bits, then the number of bits that follow, these flags, and in its high half
// the value that those bits add to. Lengths of codes use the first two flags for their repeats.
constexpr u32 IS_LENGTH = 1 << 8, ENDS = 1 << 9, BROKEN = 1 << 10, STOPS = ENDS | BROKEN;
constexpr u32 REPEATS_LAST = IS_LENGTH, REPEATS_ZERO = ENDS;
// Where a share ends is a position, with the flags that stopped it shifted this far.
constexpr u32 STOP_SHIFT = 20, POSITION_MASK = (1 << STOP_SHIFT) - 1;

struct Code {
    // The meanings of short codes, by the next bits, or 0.
    u32 quick[1 << QUICK_BITS];
    // All meanings in the order of their codes.
    u32 sorted[SYMBOLS];
    // For each length: where its meanings start, the first code past them in 15 bits, and a bit for each symbol.
    u32 starts[LONGEST_CODE + 1], limits[LONGEST_CODE + 1], members[(LONGEST_CODE + 1) * GROUPS];
};

struct Shared {
    u32 words[STAGED_WORDS];
    // Of literals and lengths, and of distances.
    Code codes[2];
    u32 exits[THREADS], least_of_warp[THREADS / 32], header_end;
    u8 lengths[SYMBOLS + 32];
};

INLINE u32 meaning(u32 least, u32 extra_bits, u32 flags = 0) { return least << 16 | flags | extra_bits << 4; }

INLINE u32 literal_or_length(u32 symbol) {
    if (symbol < 256) return meaning(1 + symbol, 0);
    if (symbol == 256 || symbol > 285) return symbol == 256 ? ENDS : BROKEN;
    u32 index = symbol - 257, extra_bits = index < 8 || index == 28 ? 0 : index / 4 - 1;
    return meaning(index == 28 ? 258 : 3 + (index < 8 ? index : (4 + index % 4) << extra_bits), extra_bits, IS_LENGTH);
}

INLINE u32 distance(u32 symbol) {
    if (symbol >= 30) return BROKEN;
    u32 extra_bits = symbol < 4 ? 0 : symbol / 2 - 1;
    return meaning(MATCH + 1 + (symbol < 4 ? symbol : (2 + symbol % 2) << extra_bits), extra_bits);
}

INLINE u32 code_length(u32 symbol) {
    if (symbol < 16) return meaning(symbol, 0);
    return symbol == 16 ? meaning(3, 2, REPEATS_LAST) : symbol == 17 ? meaning(3, 3, REPEATS_ZERO) : meaning(11, 7, REPEATS_ZERO);
}

// The meaning of the code that `bits` start with, if it is of such a length.
INLINE u32 search(const Code& code, u32 bits, u32 shortest, u32 longest, u32 otherwise) {
    u32 highest_first = __brev(bits) >> (32 - LONGEST_CODE);
    ROLLED for (u32 length = shortest; length <= longest; length++) {
        if (highest_first >= code.limits[length]) continue;
        return code.sorted[code.starts[length] + ((highest_first - code.limits[length - 1]) >> (LONGEST_CODE - length))];
    }
    return otherwise;
}

INLINE u32 value_of(u32 meaning, u32 bits) { return (meaning >> 16) + (bits >> (meaning & 15) & ~(~0u << (meaning >> 4 & 15))); }
INLINE u32 bits_of(u32 meaning) { return (meaning & 15) + (meaning >> 4 & 15); }

// Each thread brings the length and the meaning of the symbol with its number. Says whether they make a code.
INLINE bool build(Code& code, u32 length, u32 meaning, u32 quick_bits) {
    u32 symbol = threadIdx.x, count = 0;
    if (symbol < (LONGEST_CODE + 1) * GROUPS) code.members[symbol] = 0;
    __syncthreads();
    if (length) atomicOr(&code.members[length * GROUPS + symbol / 32], 1u << symbol % 32);
    __syncthreads();
    // Here a thread stands for a length. One sum counts the symbols, in 9 bits, and the room that their codes take.
    bool is_length = threadIdx.x <= LONGEST_CODE;
    ROLLED for (u32 group = 0; is_length && group < GROUPS; group++) count += __popc(code.members[threadIdx.x * GROUPS + group]);
    u32 room = is_length ? count << (LONGEST_CODE - threadIdx.x) : 0;
    Sums sums = sum_over_threads<THREADS>(room << 9 | count);
    u32 used = sums.total & 511, taken = sums.total >> 9;
    // Only a code of one word, or none, may leave bits unused.
    if (taken != 1 << LONGEST_CODE && (used > 1 || taken != used << (LONGEST_CODE - 1))) return false;
    if (is_length) code.starts[threadIdx.x] = sums.before & 511, code.limits[threadIdx.x] = (sums.before >> 9) + room;
    __syncthreads();
    if (length) {
        const u32* members = code.members + length * GROUPS;
        u32 place = code.starts[length] + __popc(members[symbol / 32] & ~(~0u << symbol % 32));
        ROLLED for (u32 group = 0; group < symbol / 32; group++) place += __popc(members[group]);
        code.sorted[place] = meaning | length;
    }
    __syncthreads();
    ROLLED for (u32 bits = threadIdx.x; bits < 1u << quick_bits; bits += THREADS) code.quick[bits] = search(code, bits, 1, quick_bits, 0);
    __syncthreads();
    return true;
}

// What one thread found in its share.
struct Walk {
    u32 exit, made;
};

// Every thread holds the same. Each step says whether the file is still above doubt.
struct Stream {
    const File& file;
    Shared& shared;
    // In bits.
    u32 position;
    u32 made;
    int patience;

    // Copies words from the one that holds `position`. Positions in them count from that word's start.
    INLINE void stage(u32 count) {
        __syncthreads();
        for (u32 index = threadIdx.x, first = position / 32; index < count; index += THREADS) {
            shared.words[index] = 4 * (first + index) < file.stream_bytes ? __ldg(file.words + first + index) : 0;
        }
        __syncthreads();
    }

    INLINE u32 peek(u32 at) const { return __funnelshift_r(shared.words[at / 32], shared.words[at / 32 + 1], at); }

    INLINE bool read_stored() {
        const u8* bytes = (const u8*)file.words;
        u32 start = (position + 3 + 7) / 8 + 4;
        if (start > file.stream_bytes) return false;
        u32 count = bytes[start - 4] | bytes[start - 3] << 8, complement = bytes[start - 2] | bytes[start - 1] << 8;
        if ((count ^ complement) != 0xffff || count > min(file.stream_bytes - start, file.inflated_bytes - made)) return false;
        for (u32 index = threadIdx.x; index < count; index += THREADS) file.cells[made + index] = 1 + __ldg(bytes + start + index);
        position = 8 * (start + count), made += count;
        return true;
    }

    // For one thread: spells `count` lengths from `at`. Gives where they end, or 0.
    INLINE u32 read_lengths(u32 at, u32 count) {
        for (u32 filled = 0, length = 0; filled < count;) {
            u32 bits = peek(at), found = shared.codes[0].quick[bits % 128], repeats = value_of(found, bits);
            if (!found || (found & REPEATS_LAST && !filled)) return 0;
            if (found & REPEATS_ZERO) length = 0;
            else if (!(found & REPEATS_LAST)) length = repeats, repeats = 1;
            if (repeats > count - filled) return 0;
            ROLLED for (; repeats; repeats--) shared.lengths[filled++] = length;
            at += bits_of(found);
        }
        return at;
    }

    INLINE bool read_codes(bool is_fixed) {
        u32 symbol = threadIdx.x, at = position % 32;
        u32 lengths[2] = {symbol < 144 ? 8u : symbol < 256 ? 9u : symbol < 280 ? 7u : symbol < 288 ? 8u : 0u, symbol < 32 ? 5u : 0u};
        if (is_fixed) {
            position += 3;
        } else {
            u32 counts = peek(at + 3), literals = 257 + counts % 32, distances = 1 + counts / 32 % 32, spelled = 4 + counts / 1024 % 16;
            // The header lists 16, 17, 18 and 0, and then 8, 7, 9, 6 and so on outwards.
            u32 place = symbol >= 16 ? symbol - 16 : symbol == 0 ? 3 : symbol >= 8 ? 2 * symbol - 12 : 19 - 2 * symbol;
            u32 length = symbol < 19 && place < spelled ? peek(at + 17 + 3 * place) % 8 : 0;
            if (literals > 286 || distances > 30 || !build(shared.codes[0], length, code_length(symbol), 7)) return false;
            if (threadIdx.x == 0) shared.header_end = read_lengths(at + 17 + 3 * spelled, literals + distances);
            __syncthreads();
            if (!shared.header_end) return false;
            position += shared.header_end - at;
            lengths[0] = symbol < literals ? shared.lengths[symbol] : 0;
            lengths[1] = symbol < distances ? shared.lengths[literals + symbol] : 0;
        }
        ROLLED for (int second = 0; second < 2; second++) {
            u32 meant = second ? distance(symbol) : literal_or_length(symbol);
            if (!build(shared.codes[second], second ? lengths[1] : lengths[0], meant, QUICK_BITS)) return false;
        }
        return true;
    }

    // Reads the tokens that start from `at` and before `end`. A turn takes one symbol of either code, so that the
    // threads of a warp stay together.
    template <bool WRITES> INLINE Walk walk(u32 at, u32 end, u32 cell) const {
        for (u32 length = 0; at < end || length;) {
            const Code& code = shared.codes[length != 0];
            u32 bits = peek(at), found = code.quick[bits % (1 << QUICK_BITS)];
            if (!found) found = search(code, bits, QUICK_BITS + 1, LONGEST_CODE, BROKEN);
            at += bits_of(found);
            if (found & STOPS) return {at | (found & STOPS) << STOP_SHIFT, cell};
            u32 value = value_of(found, bits), next = found & IS_LENGTH ? cell : cell + max(length, 1u);
            if (WRITES && next > cell) {
                if (value > MATCH + cell) *file.doubt = 1;
                ROLLED for (; cell < next; cell = (cell | (WARP_CELLS - 1)) + 1) file.cells[cell] = value;
            }
            cell = next, length = found & IS_LENGTH ? value : 0;
        }
        return {at, cell};
    }

    // The value of the first thread that has one. Some thread must.
    INLINE u32 first_over_threads(bool has_value, u32 value) {
        u32 havers = __ballot_sync(~0u, has_value), first = ~0u;
        if (threadIdx.x % 32 == (havers ? __ffs(havers) - 1 : 0)) shared.least_of_warp[threadIdx.x / 32] = havers ? value : ~0u;
        __syncthreads();
        UNROLLED for (int warp = 0; warp < THREADS / 32; warp++) first = min(first, shared.least_of_warp[warp]);
        return first;
    }

    INLINE bool read_tokens() {
        for (u32 exit = 0; !(exit >> STOP_SHIFT);) {
            if (position >= 8 * file.stream_bytes) return false;
            stage(STAGED_WORDS);
            u32 thread = threadIdx.x, base = position / 32 * 32, limit = 8 * file.stream_bytes - base;
            u32 entry = thread ? thread * SHARE_BITS : position % 32, end = min((thread + 1) * SHARE_BITS, limit), last;
            Walk walked;
            // Each turn settles one share at the least.
            for (bool moved = true;;) {
                if (--patience < 0) return false;
                if (moved) walked = walk<false>(entry, end, 0);
                if (walked.exit >= limit && !(walked.exit >> STOP_SHIFT)) walked.exit |= BROKEN << STOP_SHIFT;
                shared.exits[thread] = walked.exit;
                __syncthreads();
                u32 left = thread ? shared.exits[thread - 1] : entry;
                moved = left != entry && !(left >> STOP_SHIFT);
                if (moved) entry = left;
                u32 first = first_over_threads(moved || walked.exit >> STOP_SHIFT || thread == THREADS - 1, 2 * thread + moved);
                last = first / 2;
                if (first % 2 == 0) break;
            }
            exit = shared.exits[last];
            Sums sums = sum_over_threads<THREADS>(thread <= last ? walked.made : 0);
            if (exit >> STOP_SHIFT & BROKEN || sums.total > file.inflated_bytes - made) return false;
            if (thread <= last) walk<true>(entry, end, made + sums.before);
            position = base + (exit & POSITION_MASK), made += sums.total;
        }
        return true;
    }

    INLINE bool read_blocks() {
        for (bool is_last = false; !is_last;) {
            if (--patience < 0 || position >= 8 * file.stream_bytes) return false;
            stage(HEADER_WORDS);
            u32 header = peek(position % 32), kind = header / 2 % 4;
            if (kind == 3 || !(kind == 0 ? read_stored() : read_codes(kind == 1) && read_tokens())) return false;
            is_last = header % 2;
        }
        return made == file.inflated_bytes && (position + 7) / 8 == file.stream_bytes;
    }
};

INLINE void tokens(const Files& group) {
    __shared__ Shared shared;
    const File file = group.files[blockIdx.x];
    for (u32 index = threadIdx.x; 8 * index < file.inflated_bytes; index += THREADS) ((uint4*)file.cells)[index] = make_uint4(0, 0, 0, 0);
    // The host has checked the two bytes of zlib's header.
    if (!Stream{file, shared, 16, 0, file.patience}.read_blocks()) *file.doubt = 1;
}

ENTRY(png_tokens, THREADS, 2, Files, tokens)
