// What NPP's calls are told of the GPU, for npp.cpp and nvjpeg.cu.
#pragma once
#include <cuda_runtime.h>
#include <npp.h>

inline NppStreamContext npp_context(const cudaDeviceProp& card, cudaStream_t stream) {
    NppStreamContext context = {};
    context.hStream = stream;
    cudaStreamGetFlags(stream, &context.nStreamFlags);
    context.nMultiProcessorCount = card.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = card.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = card.maxThreadsPerBlock;
    context.nSharedMemPerBlock = card.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = card.major;
    context.nCudaDevAttrComputeCapabilityMinor = card.minor;
    return context;
}
