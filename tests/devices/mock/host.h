// Lets kernels/*.cu compile as host C++, for the mock driver.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstring>

#define __device__
#define __forceinline__ inline
#define __noinline__
// The mock runs one block at a time.
#define __shared__ static

#define KERNEL(name, threads, Arguments, ...)                                                  \
    extern "C" void kernel_##name(void** given) {                                              \
        if (blockDim.x > threads) abort();                                                     \
        __VA_ARGS__(*(Source*)given[0], *(Target*)given[1], *(Arguments*)given[2]);            \
    }

struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) float4 { float x, y, z, w; };
struct alignas(8) float2 { float x, y; };
struct Index { unsigned x, y; };
extern Index threadIdx, blockIdx, blockDim;

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

using std::max, std::min;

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
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int index = 0; index < 4; index++) result |= (bytes >> 8 * (selector >> 4 * index & 7) & 255) << 8 * index;
    return result;
}

void __syncthreads();
// The value that `thread` passes to the same call.
unsigned exchange(unsigned value, unsigned thread);
template <typename T> T __shfl_xor_sync(unsigned, T value, int mask) { return exchange(value, threadIdx.x ^ mask); }
template <typename T> T __shfl_up_sync(unsigned, T value, unsigned distance) {
    return exchange(value, threadIdx.x % 32 >= distance ? threadIdx.x - distance : threadIdx.x);
}

uint4 fetch_texture(unsigned long long texture, float x, float y);
template <typename T> T tex2D(unsigned long long texture, float x, float y) { return same_bits<T>(fetch_texture(texture, x, y)); }
template <typename T> T tex1D(unsigned long long texture, float x) { return tex2D<T>(texture, x, 0.0f); }
