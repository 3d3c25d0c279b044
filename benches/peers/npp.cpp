// Times NPP on the images that kernels_gpu.py gives texresample, and in the same way.
// Usage: npp SAMPLES SMALL_SAMPLES CHANNELS, for raw 8-bit images of 8192 and 4096 pixels a side.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <npp.h>
#include <vector>

constexpr int SIDE = 8192, REPEATS = 11;

static void require(bool holds, const char* what) {
    if (!holds) fprintf(stderr, "npp: %s failed\n", what), exit(1);
}

static Npp8u* allocate(size_t bytes) {
    void* address;
    require(cudaMalloc(&address, bytes) == cudaSuccess, "cudaMalloc");
    return (Npp8u*)address;
}

static Npp8u* load(const char* path, size_t bytes) {
    std::vector<char> samples(bytes);
    FILE* file = fopen(path, "rb");
    require(file && fseek(file, -long(bytes), SEEK_END) == 0 && fread(samples.data(), 1, bytes, file) == bytes, path);
    fclose(file);
    Npp8u* image = allocate(bytes);
    cudaMemcpy(image, samples.data(), bytes, cudaMemcpyHostToDevice);
    return image;
}

static NppStreamContext default_stream() {
    cudaDeviceProp card;
    cudaGetDeviceProperties(&card, 0);
    NppStreamContext context = {};
    context.nMultiProcessorCount = card.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = card.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = card.maxThreadsPerBlock;
    context.nSharedMemPerBlock = card.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = card.major;
    context.nCudaDevAttrComputeCapabilityMinor = card.minor;
    return context;
}

int main(int count, char** arguments) {
    require(count == 4, "reading the arguments");
    const int channels = atoi(arguments[3]);
    const bool grey = channels == 1;
    const size_t bytes = size_t(SIDE) * SIDE * channels;
    Npp8u *large = load(arguments[1], bytes), *small = load(arguments[2], bytes / 4);
    Npp8u *output = allocate(2 * bytes), *spare = allocate(2 * bytes);
    const NppStreamContext stream = default_stream();
    cudaEvent_t start, end;
    cudaEventCreate(&start), cudaEventCreate(&end);

    auto report = [&](const char* name, auto work, int repeats = REPEATS) {
        std::vector<float> times(repeats);
        for (float& milliseconds : times) {
            cudaMemcpyAsync(spare, spare + bytes, bytes, cudaMemcpyDeviceToDevice);
            cudaEventRecord(start);
            require(work() >= NPP_SUCCESS, name);
            cudaEventRecord(end);
            require(cudaEventSynchronize(end) == cudaSuccess, name);
            cudaEventElapsedTime(&milliseconds, start, end);
        }
        std::sort(times.begin(), times.end());
        printf("%s\t%f\n", name, times[repeats / 2]);
    };
    auto square = [](int side) { return NppiRect{0, 0, side, side}; };
    auto rotate = [&](int filter) {
        const double angle = 0.5, centre = (SIDE - 1) / 2.0;
        double shift_x = centre * (1 - cos(angle) - sin(angle)), shift_y = centre * (1 + sin(angle) - cos(angle));
        return (grey ? nppiRotate_8u_C1R_Ctx : nppiRotate_8u_C4R_Ctx)(large, {SIDE, SIDE}, SIDE * channels, square(SIDE), output, SIDE * channels,
                                                                      square(SIDE), angle * 180 / M_PI, shift_x, shift_y, filter, stream);
    };
    auto resize = [&](const Npp8u* from, int from_side, Npp8u* to, int to_side, int filter) {
        return (grey ? nppiResize_8u_C1R_Ctx : nppiResize_8u_C4R_Ctx)(from, from_side * channels, {from_side, from_side}, square(from_side), to,
                                                                      to_side * channels, {to_side, to_side}, square(to_side), filter, stream);
    };
    auto box = [&](int radius) {
        return (grey ? nppiFilterBoxBorder_8u_C1R_Ctx : nppiFilterBoxBorder_8u_C4R_Ctx)(large, SIDE * channels, {SIDE, SIDE}, {0, 0}, output, SIDE * channels,
            {SIDE, SIDE}, {2 * radius + 1, 2 * radius + 1}, {radius, radius}, NPP_BORDER_REPLICATE, stream);
    };

    report("rotate, linear", [&] { return rotate(NPPI_INTER_LINEAR); });
    report("rotate, cubic", [&] { return rotate(NPPI_INTER_CUBIC); });
    report("enlarge 2x, linear", [&] { return resize(small, SIDE / 2, output, SIDE, NPPI_INTER_LINEAR); });
    report("enlarge 2x, cubic", [&] { return resize(small, SIDE / 2, output, SIDE, NPPI_INTER_CUBIC); });
    report("enlarge 2x, Lanczos", [&] { return resize(small, SIDE / 2, output, SIDE, NPPI_INTER_LANCZOS); });
    report("shrink to 2500, area", [&] { return resize(large, SIDE, output, 2500, NPPI_INTER_SUPER); });
    report("pixelize 16", [&] {
        NppStatus shrunk = resize(large, SIDE, spare, SIDE / 16, NPPI_INTER_SUPER);
        return std::min(shrunk, resize(spare, SIDE / 16, output, SIDE, NPPI_INTER_NN));
    });
    report("moving average 1", [&] { return box(1); });
    report("moving average 13", [&] { return box(13); }, 3);
    if (grey) report("Sobel", [&] {
        return nppiGradientVectorSobelBorder_8u16s_C1R_Ctx(large, SIDE, {SIDE, SIDE}, {0, 0}, nullptr, 0, nullptr, 0, (Npp16s*)output, 2 * SIDE, nullptr, 0,
                                                           {SIDE, SIDE}, NPP_MASK_SIZE_3_X_3, nppiNormL1, NPP_BORDER_REPLICATE, stream);
    });
}
