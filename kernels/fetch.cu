// Plain fetches, to hold the texture unit against its model.
#include "base.cuh"

struct Fetches {
    u64 texture;
    const float2* points;
    float4* results;
    int count;
    int one_dimensional;
};

INLINE void fetch_points(const Fetches& fetches) {
    int index = blockIdx.x * 256 + threadIdx.x;
    if (index >= fetches.count) return;
    float2 point = fetches.points[index];
    fetches.results[index] = fetches.one_dimensional ? tex1D<float4>(fetches.texture, point.x) : tex2D<float4>(fetches.texture, point.x, point.y);
}

ENTRY(fetch, 256, 4, Fetches, fetch_points)
