// What every kernel file starts from. It knows no pass and no format.
#pragma once

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

#define INLINE __device__ __forceinline__
// For long, rarely run code that would otherwise be copied into every unrolled loop.
#define OUTLINED static __device__ __noinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// A kernel that calls the function given last with its one struct of arguments. Blocks are one-dimensional, of at
// most `threads`. That `min_blocks` of them must fit a multiprocessor bounds the registers. The mock driver has its own.
#ifndef ENTRY
#define ENTRY(name, threads, min_blocks, Arguments, ...) \
    extern "C" __global__ void __launch_bounds__(threads, min_blocks) name(const Arguments arguments) { __VA_ARGS__(arguments); }
#endif

template <typename T, int N> struct Array {
    T items[N];
    INLINE T& operator[](int index) { return items[index]; }
    INLINE const T& operator[](int index) const { return items[index]; }
};
