// PNG's CRC-32, worked out by a whole thread block. A polynomial's constant term is its highest bit.
#pragma once
#include "base.cuh"

INLINE constexpr u32 times_x(u32 value) { return value >> 1 ^ (value & 1 ? 0xedb88320 : 0); }

INLINE constexpr u32 crc_product(u32 left, u32 right) {
    u32 product = 0;
    for (int term = 0; term < 32; term++, right = times_x(right)) product ^= left << term >> 31 ? right : 0;
    return product;
}

// What a CRC is multiplied by when 1, 2, 4 and so on bytes follow.
struct CrcPowers {
    u32 of_bit[32];
};

INLINE constexpr CrcPowers crc_powers() {
    CrcPowers powers = {{1u << (31 - 8)}};
    for (int bit = 1; bit < 32; bit++) powers.of_bit[bit] = crc_product(powers.of_bit[bit - 1], powers.of_bit[bit - 1]);
    return powers;
}

__constant__ const CrcPowers CRC_POWERS = crc_powers();

// Every thread calls it, and gets the CRC. It starts with a barrier, so the thread block may just have written the bytes.
template <int THREADS> INLINE u32 crc_over_threads(const u8* bytes, u32 len) {
    __shared__ u32 table[256], sum;
    __syncthreads();
    for (u32 byte = threadIdx.x; byte < 256; byte += THREADS) {
        u32 entry = byte;
        UNROLLED for (int bit = 0; bit < 8; bit++) entry = times_x(entry);
        table[byte] = entry;
    }
    if (threadIdx.x == 0) sum = ~0u;
    __syncthreads();
    // Shares meet at multiples of 16 in memory.
    u32 skew = u64(bytes) % 16, share = (len / (16 * THREADS) + 2) * 16;
    u32 next = max(threadIdx.x * share, skew) - skew, end = min((threadIdx.x + 1) * share - skew, len);
    u32 crc = threadIdx.x == 0 ? ~0u : 0;
    auto take = [&](u32 bits, int count) {
        crc ^= bits;
        UNROLLED for (int byte = 0; byte < count; byte++) crc = crc >> 8 ^ table[crc & 255];
    };
    ROLLED for (; next < end && (next + skew) % 16; next++) take(bytes[next], 1);
    ROLLED for (; next + 16 <= end; next += 16) {
        uint4 words = *(const uint4*)(bytes + next);
        take(words.x, 4), take(words.y, 4), take(words.z, 4), take(words.w, 4);
    }
    ROLLED for (; next < end; next++) take(bytes[next], 1);
    ROLLED for (u32 after = len - end; after; after &= after - 1) crc = crc_product(crc, CRC_POWERS.of_bit[__ffs(after) - 1]);
    atomicXor(&sum, crc);
    __syncthreads();
    return sum;
}
