// NVIDIA's own way through a folder of JPEGs: nvJPEG's batched decoder, NPP's area resize to a 224x224 cover, and
// nvJPEG's encoder at quality 85. Each thread has its own stream and takes a batch at a time.
//
//     nvcc -O2 -std=c++17 nvjpeg.cu -lnvjpeg -lnppig -lnppc -o nvjpeg && ./nvjpeg IN OUT hardware|hybrid THREADS BATCH
//
// It prints the seconds that it worked for once the libraries had started.
#include "npp_context.h"

#include <nvjpeg.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

using Path = std::filesystem::path;
using Bytes = std::vector<unsigned char>;

constexpr int SIDE = 224, QUALITY = 85;

void check(int status, const char* what) {
    if (status == 0) return;
    std::fprintf(stderr, "%s: status %d\n", what, status);
    std::_Exit(1);
}

// Device memory that only grows.
struct DeviceBytes {
    unsigned char* data = nullptr;
    size_t size = 0;

    unsigned char* at_least(size_t wanted) {
        if (wanted > size) {
            cudaFree(data);
            check(cudaMalloc(&data, size = wanted + wanted / 2), "cudaMalloc");
        }
        return data;
    }
};

class Pipeline {
  public:
    Pipeline(nvjpegHandle_t decoding, nvjpegHandle_t encoding, const cudaDeviceProp& card, int batch)
        : decoding(decoding), encoding(encoding), files(batch) {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "stream");
        context = npp_context(card, stream);
        check(nvjpegJpegStateCreate(decoding, &decoder), "decoder");
        check(nvjpegDecodeBatchedInitialize(decoding, decoder, batch, 1, NVJPEG_OUTPUT_RGBI), "batch");
        check(nvjpegEncoderStateCreate(encoding, &encoder, stream), "encoder");
        check(nvjpegEncoderParamsCreate(encoding, &settings, stream), "settings");
        check(nvjpegEncoderParamsSetQuality(settings, QUALITY, stream), "quality");
        check(nvjpegEncoderParamsSetSamplingFactors(settings, NVJPEG_CSS_420, stream), "subsampling");
    }

    // `paths` has a whole batch.
    void run(const Path* paths, const Path& folder) {
        std::vector<NppiSize> sizes(files.size());
        std::vector<nvjpegImage_t> images = decode(paths, sizes);
        for (size_t index = 0; index < images.size(); index++) {
            encode(shrink(images[index], sizes[index]), folder / paths[index].filename());
        }
    }

  private:
    std::vector<nvjpegImage_t> decode(const Path* paths, std::vector<NppiSize>& sizes) {
        std::vector<const unsigned char*> starts;
        std::vector<size_t> lengths, places{0};
        for (size_t index = 0; index < files.size(); index++) {
            Bytes& file = files[index];
            file.resize(std::filesystem::file_size(paths[index]));
            std::ifstream(paths[index], std::ios::binary).read(reinterpret_cast<char*>(file.data()), file.size());
            int components, widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
            nvjpegChromaSubsampling_t subsampling;
            check(nvjpegGetImageInfo(decoding, file.data(), file.size(), &components, &subsampling, widths, heights), "header");
            sizes[index] = {widths[0], heights[0]};
            starts.push_back(file.data());
            lengths.push_back(file.size());
            places.push_back((places.back() + size_t(3) * widths[0] * heights[0] + 511) & ~size_t(511));
        }
        unsigned char* pixels = decoded.at_least(places.back());
        std::vector<nvjpegImage_t> images;
        for (size_t index = 0; index < files.size(); index++) {
            images.push_back({{pixels + places[index]}, {size_t(3) * sizes[index].width}});
        }
        check(nvjpegDecodeBatched(decoding, decoder, starts.data(), lengths.data(), images.data(), stream), "decoding");
        return images;
    }

    nvjpegImage_t shrink(const nvjpegImage_t& image, NppiSize size) {
        int square = std::min(size.width, size.height);
        NppiRect centre{(size.width - square) / 2, (size.height - square) / 2, square, square};
        nvjpegImage_t result{{thumbnail.at_least(3 * SIDE * SIDE)}, {3 * SIDE}};
        check(nppiResize_8u_C3R_Ctx(image.channel[0], image.pitch[0], size, centre, result.channel[0], result.pitch[0],
                                    {SIDE, SIDE}, {0, 0, SIDE, SIDE}, NPPI_INTER_SUPER, context),
              "resizing");
        return result;
    }

    void encode(const nvjpegImage_t& image, const Path& path) {
        size_t length = coded.size();
        check(nvjpegEncodeImage(encoding, encoder, settings, &image, NVJPEG_INPUT_RGBI, SIDE, SIDE, stream), "encoding");
        check(nvjpegEncodeRetrieveBitstream(encoding, encoder, coded.data(), &length, stream), "retrieving");
        check(cudaStreamSynchronize(stream), "waiting");
        std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(coded.data()), length);
    }

    nvjpegHandle_t decoding, encoding;
    cudaStream_t stream;
    NppStreamContext context{};
    nvjpegJpegState_t decoder;
    nvjpegEncoderState_t encoder;
    nvjpegEncoderParams_t settings;
    DeviceBytes decoded, thumbnail;
    std::vector<Bytes> files;
    Bytes coded = Bytes(6 * SIDE * SIDE);
};

}  // namespace

int main(int count, char** arguments) {
    check(count != 6, "usage: nvjpeg IN OUT hardware|hybrid THREADS BATCH");
    const std::vector<Path> paths(std::filesystem::directory_iterator(arguments[1]), {});
    const int batch = std::stoi(arguments[5]);
    check(paths.size() % batch, "the files must fill whole batches");
    const auto backend = std::string(arguments[3]) == "hardware" ? NVJPEG_BACKEND_HARDWARE : NVJPEG_BACKEND_GPU_HYBRID;
    nvjpegHandle_t decoding, encoding;
    cudaDeviceProp card;
    check(nvjpegCreateEx(backend, nullptr, nullptr, 0, &decoding), "nvJPEG");
    check(nvjpegCreateSimple(&encoding), "nvJPEG");
    check(cudaGetDeviceProperties(&card, 0), "the GPU");

    const auto started = std::chrono::steady_clock::now();
    std::atomic<size_t> taken{0};
    std::vector<std::thread> threads(std::stoi(arguments[4]));
    for (auto& thread : threads) {
        thread = std::thread([&] {
            Pipeline pipeline(decoding, encoding, card, batch);
            for (size_t first = taken.fetch_add(batch); first < paths.size(); first = taken.fetch_add(batch)) {
                pipeline.run(&paths[first], arguments[2]);
            }
        });
    }
    for (auto& thread : threads) thread.join();
    std::printf("%.3f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
    std::fflush(stdout);
    std::_Exit(0);
}
