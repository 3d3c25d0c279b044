// Runs a kernel's blocks one after another. A block's threads are fibers that take turns between barriers.
#undef _FORTIFY_SOURCE
#include "host.h"

#include <mutex>
#include <setjmp.h>
#include <ucontext.h>

Index threadIdx, blockIdx, blockDim;

namespace {

struct Fiber {
    jmp_buf resume;
    bool started, running;
    unsigned shared_value;
    char stack[32 << 10];
};

Fiber fibers[512];
jmp_buf scheduler;
void (*kernel)(void**);
void** arguments;

[[noreturn]] void run_fiber() {
    for (;;) {
        kernel(arguments);
        fibers[threadIdx.x].running = false;
        __syncthreads();
    }
}

// Contexts only start the fibers: unlike _longjmp, switching them takes a system call.
void resume(Fiber& fiber) {
    if (_setjmp(scheduler)) return;
    if (fiber.started) _longjmp(fiber.resume, 1);
    fiber.started = true;
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
    makecontext(&context, run_fiber, 0);
    setcontext(&context);
}

}  // namespace

void __syncthreads() {
    if (!_setjmp(fibers[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

unsigned exchange(unsigned value, unsigned thread) {
    fibers[threadIdx.x].shared_value = value;
    __syncthreads();
    value = fibers[thread].shared_value;
    __syncthreads();
    return value;
}

void run_grid(void (*function)(void**), void** given, Index blocks, unsigned threads) {
    static std::mutex one_at_a_time;
    std::lock_guard<std::mutex> lock(one_at_a_time);
    kernel = function, arguments = given, blockDim = {threads, 1};
    for (blockIdx.y = 0; blockIdx.y < blocks.y; blockIdx.y++) {
        for (blockIdx.x = 0; blockIdx.x < blocks.x; blockIdx.x++) {
            for (unsigned thread = 0; thread < threads; thread++) fibers[thread].running = true;
            for (unsigned left = threads; left > 0;) {
                for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) {
                    if (!fibers[threadIdx.x].running) continue;
                    resume(fibers[threadIdx.x]);
                    left -= !fibers[threadIdx.x].running;
                }
            }
        }
    }
}
