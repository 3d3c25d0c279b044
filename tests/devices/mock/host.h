// Lets kernels/*.cu compile as host C++, for the mock driver.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#define __device__
#define __constant__
#define __forceinline__ inline
#define __noinline__
// The mock runs one block at a time.
#define __shared__ static

#define ENTRY(name, threads, min_blocks, Arguments, ...) \
    extern "C" void kernel_##name(void** given) {        \
        if (blockDim.x > (threads)) abort();             \
        Arguments arguments;                             \
        memcpy(&arguments, given[0], sizeof arguments);  \
        __VA_ARGS__(arguments);                          \
    }

#define VECTORS(name, T)                                              \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };          \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }        \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(uchar, unsigned char)
VECTORS(short, short)
VECTORS(ushort, unsigned short)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(float, float)

struct Index { unsigned x, y, z; };
extern Index threadIdx, blockIdx, blockDim, gridDim;

using std::abs, std::max, std::min;

template <typename To, typename From> To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline long long __double_as_longlong(double value) { return same_bits<long long>(value); }
inline double __longlong_as_double(long long bits) { return same_bits<double>(bits); }
inline unsigned __float2uint_rz(float value) { return !(value > 0) ? 0 : value >= 4294967296.0f ? ~0u : unsigned(value); }
inline float __saturatef(float value) { return value > 0 ? min(value, 1.0f) : 0; }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __ffsll(unsigned long long bits) { return __builtin_ffsll(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(unsigned long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) { return ((unsigned long long)high << 32 | low) << min(shift, 32u) >> 32; }
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) { return ((unsigned long long)high << 32 | low) >> min(shift, 32u); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) { return __funnelshift_lc(low, high, shift & 31); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) { return __funnelshift_rc(low, high, shift & 31); }

inline unsigned __brev(unsigned bits) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++) reversed |= (bits >> bit & 1) << (31 - bit);
    return reversed;
}

// Exact where a double holds the sum, as it does for the kernels' small integers.
inline float __fmaf_rz(float a, float b, float c) {
    double exact = double(a) * b + c;
    float nearest = exact;
    return abs(nearest) > abs(exact) ? __uint_as_float(__float_as_uint(nearest) - 1) : nearest;
}

// A GPU faults on a load that is not aligned.
template <typename T> T __ldg(const T* place) { return size_t(place) % alignof(T) ? (abort(), T{}) : *place; }

// Only one thread runs at a time.
#define ATOMIC(name, result)                                      \
    template <typename T, typename V> T name(T* place, V given) { \
        T old = *place, value = given;                            \
        return *place = result, old;                              \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicAnd, old & value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicExch, value)
inline void __threadfence() {}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int index = 0; index < 4; index++) result |= (bytes >> 8 * (selector >> 4 * index & 7) & 255) << 8 * index;
    return result;
}

struct Votes { int cast, in_favour; };
Votes meet_block(bool vote);
inline void __syncthreads() { meet_block(false); }
inline int __syncthreads_count(int vote) { return meet_block(vote).in_favour; }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }

// The lanes of a warp that met, and what each brought.
struct Meeting { unsigned present; unsigned long long values[32]; };
const Meeting& meet_warp(unsigned mask, unsigned long long value);
inline void __syncwarp(unsigned mask = ~0u) { meet_warp(mask, 0); }

inline unsigned __ballot_sync(unsigned mask, int vote) {
    const Meeting& meeting = meet_warp(mask, vote != 0);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; lane++) votes |= unsigned(meeting.values[lane] & 1) << lane;
    return votes & meeting.present;
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }

template <typename T> T __shfl_sync(unsigned mask, T value, int lane, unsigned width = 32) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    return same_bits<T>(meet_warp(mask, bits).values[threadIdx.x % 32 / width * width + unsigned(lane) % width]);
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int lanes) { return __shfl_sync(mask, value, threadIdx.x ^ lanes); }

template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned distance, unsigned width = 32) {
    return __shfl_sync(mask, value, threadIdx.x - (threadIdx.x % width >= distance ? distance : 0), width);
}

template <typename T> T __shfl_down_sync(unsigned mask, T value, unsigned distance, unsigned width = 32) {
    return __shfl_sync(mask, value, threadIdx.x + (threadIdx.x % width + distance < width ? distance : 0), width);
}

uint4 fetch_texture(unsigned long long texture, float x, float y);
template <typename T> T tex2D(unsigned long long texture, float x, float y) { return same_bits<T>(fetch_texture(texture, x, y)); }
template <typename T> T tex1D(unsigned long long texture, float x) { return tex2D<T>(texture, x, 0.0f); }
