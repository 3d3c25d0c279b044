// A file that is being decoded, and how its bits are read. The structs mirror src/format/jpeg/cuda/decode.rs.
#pragma once
#include "jpeg_common.cuh"

// A state of the decoder between two symbols.
struct alignas(8) Place {
    u32 bit;
    // Which block of its MCU comes next, and which coefficient of that block.
    u16 slot, zigzag;
    INLINE bool operator!=(const Place& other) const { return bit != other.bit || slot != other.slot || zigzag != other.zigzag; }
};

// Where a block's code starts, which lets a thread decode that block alone.
struct alignas(8) BlockStart {
    u32 bit;
    // The component's DC differences, summed from the start of the share to this block.
    u16 dc_sum;
    u16 dc_length;
};

struct Plane {
    u8* samples;
    // In zigzag order: each coefficient's quantisation step << 16 | its place in the block.
    const u32* steps;
    u32 pitch;
    // The samples across and down that a block becomes.
    u32 side;
};

struct File {
    // The coded data without stuffing or markers, and 16 more bytes that may be read.
    const u32* words;
    // The bit at which each restart interval ends.
    const u32* interval_ends;
    // Each component's DC table, then its AC table.
    const u16* tables[6];
    // For each share of the bits: the states in which its decoding begins and ends.
    Place *entries, *exits;
    // Four rows of shares + 1 values: the blocks that a share finishes, then its sum of each component's
    // DC differences. Each row is later summed in place.
    u32* tallies;
    BlockStart* starts;
    // Not 0 if the CPU has to decode the file.
    u32* doubt;
    Plane planes[3];
    u8* pixels;
    u32 pitch, width, height;
    u32 components, shares, share_bits, intervals, interval_mcus, mcu_columns, mcus;
    // An MCU has this many luma blocks, then one block of each other component.
    u32 luma_across, luma_down;
    u32 chroma_width, chroma_height;
    // Whether chroma is doubled across and down, and whether by the triangle filter.
    u32 wide, tall, smooth;
    u32 padding;

    INLINE u32 luma_blocks() const { return luma_across * luma_down; }
    INLINE u32 mcu_blocks() const { return luma_blocks() + components - 1; }
    INLINE u32* dc_sums(u32 component) const { return tallies + (component + 1) * (shares + 1); }
};

struct Group {
    const File* files;
    Runs runs;
};

class Bits {
    const u32* words;
    // `ahead` is loaded a word before it is needed.
    u32 high, low, ahead;

    static INLINE u32 big_endian(u32 word) { return __byte_perm(word, 0, 0x0123); }

  public:
    u32 at;

    INLINE Bits(const u32* words, u32 bit) : words(words) { seek(bit); }

    INLINE void seek(u32 bit) {
        const u32* word = words + (at = bit) / 32;
        high = big_endian(__ldg(word)), low = big_endian(__ldg(word + 1)), ahead = __ldg(word + 2);
    }

    // The next 32 bits.
    INLINE u32 window() const { return __funnelshift_l(low, high, at); }

    // At most 32.
    INLINE void skip(u32 count) {
        u32 before = at;
        at += count;
        if ((at ^ before) & 32) high = low, low = big_endian(ahead), ahead = __ldg(words + at / 32 + 2);
    }
};

// An entry of a lookup table: src/format/jpeg/cuda/lookup.rs.
struct Symbol {
    u32 entry;

    // Of the code and the value together.
    INLINE u32 length() const { return entry & 31; }
    // Of the value.
    INLINE u32 size() const { return entry >> 5 & 15; }
    // The coefficients that it covers.
    INLINE u32 advance() const { return entry >> 9; }
    INLINE bool is_bad() const { return size() == 15; }
    INLINE bool ends_block() const { return advance() == 64; }

    INLINE int value(u32 window) const {
        u32 mask = (1u << size()) - 1, bits = window >> (32 - length()) & mask;
        return bits > mask / 2 ? bits : bits - mask;
    }
};

constexpr u32 QUICK_BITS = 10;

// The first level of a lookup table, for shared memory.
struct alignas(16) QuickTable {
    u16 entries[1 << QUICK_BITS];

    // All threads take part, and a barrier must follow.
    INLINE void load(const u16* table) {
        for (u32 chunk = threadIdx.x; chunk < sizeof entries / 16; chunk += blockDim.x) ((uint4*)entries)[chunk] = ((const uint4*)table)[chunk];
    }

    INLINE Symbol find(const u16* const& table, u32 window) const {
        Symbol symbol = {entries[window >> (32 - QUICK_BITS)]};
        if (symbol.length() == 0) symbol.entry = __ldg(table + 2 * symbol.entry + (window >> 16 & 63));
        return symbol;
    }
};
