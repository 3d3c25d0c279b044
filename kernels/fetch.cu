// Plain fetches, to hold the texture unit against its model.
#include "common.cuh"

struct Fetches {
    u64 texture;
    const float2* points;
    float4* results;
    int count;
    int one_dimensional;
};

INLINE void fetch_points(const Source&, const Target&, const Fetches& fetches) {
    int index = blockIdx.x * 256 + threadIdx.x;
    if (index >= fetches.count) return;
    float2 point = fetches.points[index];
    fetches.results[index] = fetches.one_dimensional ? tex1D<float4>(fetches.texture, point.x) : tex2D<float4>(fetches.texture, point.x, point.y);
}

KERNEL(fetch, 256, Fetches, fetch_points)
