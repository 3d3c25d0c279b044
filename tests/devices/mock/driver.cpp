// A stand-in for libcuda that runs the kernels' source on the host, and fails on request:
//
//   MOCK_CUDA_VERSION, MOCK_CUDA_DEVICES  what the driver reports
//   MOCK_CUDA_FAIL="NAME N"               that call fails the Nth time, and every call after it
//   MOCK_CUDA_CODE                        the result of those calls
//   MOCK_CUDA_MEMORY                      bytes that can be allocated, whatever is reported as free
//   MOCK_CUDA_CORRUPT=N                   downloads of N bytes have one bit flipped
//   MOCK_CUDA_STUCK=KERNEL                compiling that kernel never ends
//   MOCK_CUDA_OTHER_FILTER                the linear filter rounds its weights differently
//   MOCK_CUDA_LOG                         a file that gets the name of each call
#include "host.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <string>
#include <unistd.h>

void run_grid(void (*function)(void**), void** given, Index blocks, unsigned threads);
void* create_texture(const void* description, const void* settings);
void destroy_texture(void* texture);

namespace {

enum { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_CONTEXT = 201, NOT_FOUND = 500, LAUNCH_FAILED = 719 };

std::mutex state;
std::map<char*, size_t>& allocations = *new std::map<char*, size_t>;
std::atomic<long> handles;
thread_local bool has_context;

long setting(const char* name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

// What a call that needs a context fails with, if anything.
int enter(const char* name) {
    std::lock_guard<std::mutex> lock(state);
    static FILE* log = getenv("MOCK_CUDA_LOG") ? fopen(getenv("MOCK_CUDA_LOG"), "w") : nullptr;
    if (log) fprintf(log, "%s\n", name), fflush(log);
    static long calls;
    static bool broken;
    const char* failing = getenv("MOCK_CUDA_FAIL");
    broken |= failing && strncmp(failing, name, strlen(name)) == 0 && ++calls >= atol(failing + strlen(name));
    return broken ? setting("MOCK_CUDA_CODE", LAUNCH_FAILED) : has_context ? SUCCESS : INVALID_CONTEXT;
}

bool is_allocated(char* address, size_t bytes) {
    std::lock_guard<std::mutex> lock(state);
    auto next = allocations.upper_bound(address);
    return next != allocations.begin() && address + bytes <= std::prev(next)->first + std::prev(next)->second;
}

template <typename T> int give(T* place, T value) { return *place = value, SUCCESS; }

}  // namespace

#define IN_CONTEXT \
    if (int failure = enter(__func__)) return failure
#define DOES_NOTHING(name) \
    int name() { return enter(__func__); }
#define GIVES_HANDLE(name) \
    int name(long* handle) { IN_CONTEXT; return give(handle, ++handles); }

extern "C" {

int cuDriverGetVersion(int* version) { return give<int>(version, setting("MOCK_CUDA_VERSION", 12000)); }
int cuGetErrorName(int code, const char** name) { return code == LAUNCH_FAILED ? give(name, "CUDA_ERROR_LAUNCH_FAILED") : INVALID_VALUE; }
int cuInit(unsigned) { return setting("MOCK_CUDA_DEVICES", 1) ? SUCCESS : NO_DEVICE; }
int cuDeviceGetCount(int* count) { return give<int>(count, setting("MOCK_CUDA_DEVICES", 1)); }
int cuDeviceGet(int* device, int index) { return give(device, index); }
int cuDeviceGetName(char* name, int room, int) { return snprintf(name, room, "Mock"), SUCCESS; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, size_t(8) << 30); }
int cuDevicePrimaryCtxRetain(long* context, int) { return give(context, 1L); }
int cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
int cuCtxSetCurrent(void* context) { return give(&has_context, context != nullptr); }

int cuDeviceGetAttribute(int* value, int attribute, int) {
    // Multiprocessors; pitch alignment; the limits of pitched textures; compute capability.
    const std::map<int, int> known = {{16, 2}, {51, 32}, {70, 131072}, {71, 65000}, {72, 2097120}, {75, 9}, {76, 0}};
    return known.count(attribute) ? give(value, known.at(attribute)) : INVALID_VALUE;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    IN_CONTEXT;
    return give(free, *total = size_t(8) << 30);
}

int cuMemAlloc_v2(char** address, size_t bytes) {
    IN_CONTEXT;
    std::lock_guard<std::mutex> lock(state);
    size_t used = bytes;
    for (auto& allocation : allocations) used += allocation.second;
    if (bytes == 0) return INVALID_VALUE;
    if (used > size_t(setting("MOCK_CUDA_MEMORY", 8L << 30)) || posix_memalign((void**)address, 512, bytes)) return OUT_OF_MEMORY;
    memset(*address, 0xcd, allocations[*address] = bytes);
    return SUCCESS;
}

int cuMemFree_v2(char* address) {
    IN_CONTEXT;
    std::lock_guard<std::mutex> lock(state);
    return allocations.erase(address) ? (free(address), SUCCESS) : INVALID_VALUE;
}

int cuMemHostAlloc(void** address, size_t bytes, unsigned) {
    IN_CONTEXT;
    return give(address, malloc(bytes));
}

int cuMemFreeHost(void* address) { return free(address), SUCCESS; }

int cuMemcpyHtoDAsync_v2(char* to, const void* from, size_t bytes, void*) {
    IN_CONTEXT;
    return is_allocated(to, bytes) ? (memcpy(to, from, bytes), SUCCESS) : INVALID_VALUE;
}

int cuMemcpyDtoHAsync_v2(char* to, char* from, size_t bytes, void*) {
    IN_CONTEXT;
    if (!is_allocated(from, bytes)) return INVALID_VALUE;
    memcpy(to, from, bytes);
    to[bytes / 2] ^= long(bytes) == setting("MOCK_CUDA_CORRUPT", 0);
    return SUCCESS;
}

int cuMemcpyDtoDAsync_v2(char* to, char* from, size_t bytes, void*) {
    IN_CONTEXT;
    return is_allocated(to, bytes) && is_allocated(from, bytes) ? (memcpy(to, from, bytes), SUCCESS) : INVALID_VALUE;
}

int cuMemsetD8Async(char* address, unsigned char value, size_t bytes, void*) {
    IN_CONTEXT;
    return is_allocated(address, bytes) ? (memset(address, value, bytes), SUCCESS) : INVALID_VALUE;
}

GIVES_HANDLE(cuStreamCreate)
GIVES_HANDLE(cuEventCreate)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cuEventDestroy_v2)

int cuEventElapsedTime(float* milliseconds, void*, void*) {
    IN_CONTEXT;
    return give(milliseconds, 0.001f);
}

int cuTexObjectCreate(void** texture, const void* description, const void* settings, const void*) {
    IN_CONTEXT;
    // Its address, height and pitch.
    auto resource = (const size_t*)description;
    if (!is_allocated((char*)resource[1], resource[4] * resource[5])) return INVALID_VALUE;
    return (*texture = create_texture(description, settings)) ? SUCCESS : INVALID_VALUE;
}

int cuTexObjectDestroy(void* texture) { return destroy_texture(texture), SUCCESS; }

int cuModuleLoadData(std::string** module, const char* ptx) {
    IN_CONTEXT;
    if (getenv("MOCK_CUDA_STUCK") && strstr(ptx, getenv("MOCK_CUDA_STUCK"))) enter("stuck"), sleep(-1);
    return give(module, new std::string(ptx));
}

int cuModuleUnload(std::string* module) { return delete module, SUCCESS; }

int cuModuleGetFunction(void** function, std::string* module, const char* name) {
    IN_CONTEXT;
    Dl_info library;
    dladdr((void*)destroy_texture, &library);
    *function = dlsym(dlopen(library.dli_fname, RTLD_NOW), ("kernel_" + std::string(name)).c_str());
    return *function && module->find(".entry " + std::string(name) + "(") != std::string::npos ? SUCCESS : NOT_FOUND;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void*, int, size_t) { return give(blocks, 2); }

int cuLaunchKernel(void (*function)(void**), unsigned columns, unsigned rows, unsigned layers, unsigned threads, unsigned, unsigned, unsigned, void*, void** arguments, void**) {
    IN_CONTEXT;
    if (columns == 0 || rows - 1 >= 65535 || layers - 1 >= 65535 || threads - 1 >= 1024) return INVALID_VALUE;
    return run_grid(function, arguments, {columns, rows, layers}, threads), SUCCESS;
}

}  // extern "C"
