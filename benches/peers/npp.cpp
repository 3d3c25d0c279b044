// Times NPP on the images that kernels_gpu.py and warps.py give texresample, and in the same way.
// Usage: npp kernels CHANNELS SAMPLES SMALL_SAMPLES, for raw 8-bit images of 8192 and 4096 pixels a side,
//     or npp warps CHANNELS SAMPLES MAP, for a map of 8192 x 8192 x 2 floats.
#include "npp_context.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

template <typename T> static T* upload(const std::vector<T>& values) {
    T* copy = (T*)allocate(values.size() * sizeof(T));
    cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return copy;
}

template <typename T> static std::vector<T> last_values(const char* path, size_t count) {
    std::vector<T> values(count);
    FILE* file = fopen(path, "rb");
    require(file && fseek(file, -long(count * sizeof(T)), SEEK_END) == 0 && fread(values.data(), sizeof(T), count, file) == count, path);
    fclose(file);
    return values;
}

// One coordinate of a map's points. NPP's pixel centres lie at integers.
static float* upload_axis(const std::vector<float>& points, int axis) {
    std::vector<float> plane(points.size() / 2);
    for (size_t index = 0; index < plane.size(); index++) plane[index] = points[2 * index + axis] - 0.5f;
    return upload(plane);
}

static float* upload_gaussian(int sigma) {
    std::vector<float> taps;
    float sum = 0;
    for (int offset = -4 * sigma; offset <= 4 * sigma; offset++) taps.push_back(exp(-0.5 * offset * offset / (sigma * sigma))), sum += taps.back();
    for (float& tap : taps) tap /= sum;
    return upload(taps);
}

int main(int count, char** arguments) {
    require(count == 5, "reading the arguments");
    const int channels = atoi(arguments[2]);
    const bool grey = channels == 1;
    const size_t bytes = size_t(SIDE) * SIDE * channels;
    Npp8u* large = upload(last_values<Npp8u>(arguments[3], bytes));
    Npp8u *output = allocate(2 * bytes), *spare = allocate(2 * bytes);
    cudaDeviceProp card;
    cudaGetDeviceProperties(&card, 0);
    const NppStreamContext stream = npp_context(card, nullptr);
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

    if (!strcmp(arguments[1], "warps")) {
        const int step = SIDE * channels;
        const double affine[2][3] = {{1.05, 0.2, -1000}, {-0.15, 0.95, 800}};
        const double perspective[3][3] = {{0.9, -0.12, 500}, {0.03, 0.75, 300}, {4e-6, -2.5e-5, 1}};
        const std::vector<float> points = last_values<float>(arguments[4], size_t(2) * SIDE * SIDE);
        const float *xs = upload_axis(points, 0), *ys = upload_axis(points, 1);
        report("warp, affine", [&] {
            return (grey ? nppiWarpAffineBack_8u_C1R_Ctx : nppiWarpAffineBack_8u_C4R_Ctx)(large, {SIDE, SIDE}, step, square(SIDE), output, step,
                square(SIDE), affine, NPPI_INTER_LINEAR, stream);
        });
        report("warp, perspective", [&] {
            return (grey ? nppiWarpPerspectiveBack_8u_C1R_Ctx : nppiWarpPerspectiveBack_8u_C4R_Ctx)(large, {SIDE, SIDE}, step, square(SIDE), output, step,
                square(SIDE), perspective, NPPI_INTER_LINEAR, stream);
        });
        report("warp, map", [&] {
            return (grey ? nppiRemap_8u_C1R_Ctx : nppiRemap_8u_C4R_Ctx)(large, {SIDE, SIDE}, step, square(SIDE), xs, 4 * SIDE, ys, 4 * SIDE, output, step,
                {SIDE, SIDE}, NPPI_INTER_LINEAR, stream);
        });
        for (int sigma : {1, 5}) {
            const float* taps = upload_gaussian(sigma);
            report(sigma == 1 ? "Gaussian 1" : "Gaussian 5", [&] {
                return (grey ? nppiFilterGaussAdvancedBorder_8u_C1R_Ctx : nppiFilterGaussAdvancedBorder_8u_C4R_Ctx)(large, step, {SIDE, SIDE}, {0, 0},
                    output, step, {SIDE, SIDE}, 8 * sigma + 1, taps, NPP_BORDER_REPLICATE, stream);
            });
        }
        return 0;
    }
    const Npp8u* small = upload(last_values<Npp8u>(arguments[4], bytes / 4));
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
