// Runs a kernel's blocks one after another. A block's threads are fibers. Each warp runs alone as far as the block's
// next barrier, so a missing barrier shows, and one that a thread never reaches stops the process.
#undef _FORTIFY_SOURCE
#include "host.h"

#include <cstdio>
#include <mutex>
#include <setjmp.h>
#include <ucontext.h>

Index threadIdx, blockIdx, blockDim, gridDim;

namespace {

enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, DONE };

struct Fiber {
    jmp_buf resume;
    bool started;
    State state;
    unsigned mask;
    unsigned long long offered;
    char stack[32 << 10];
};

Fiber fibers[1024];
// Of the running warp.
Meeting meeting;
// At the block's last barrier.
Votes votes;
jmp_buf scheduler;
void (*kernel)(void**);
void** arguments;

void pause(State state, unsigned long long offered) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.state = state, fiber.offered = offered;
    if (!_setjmp(fiber.resume)) _longjmp(scheduler, 1);
}

[[noreturn]] void run_fiber() {
    for (;;) kernel(arguments), pause(DONE, 0);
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

// Lets the threads that wait with `mask` go on, if all of it that have not ended are there.
bool release(Fiber* warp, unsigned lanes, unsigned mask) {
    unsigned present = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        if (!(mask >> lane & 1) || warp[lane].state == DONE) continue;
        if (warp[lane].state != AT_WARP_BARRIER || warp[lane].mask != mask) return false;
        present |= 1u << lane;
    }
    meeting.present = present;
    for (unsigned lane = 0; lane < 32; lane++) {
        meeting.values[lane] = present >> lane & 1 ? (warp[lane].state = READY, warp[lane].offered) : 0xdeaddeaddeaddead;
    }
    return present;
}

void run_warp(unsigned first, unsigned lanes) {
    Fiber* warp = fibers + first;
    for (;;) {
        for (unsigned lane = 0; lane < lanes; lane++) {
            if (warp[lane].state == READY) threadIdx.x = first + lane, resume(warp[lane]);
        }
        bool waiting = false, released = false;
        for (unsigned lane = 0; lane < lanes && !released; lane++) {
            if (warp[lane].state == AT_WARP_BARRIER) waiting = true, released = release(warp, lanes, warp[lane].mask);
        }
        if (!waiting) return;
        if (!released) fprintf(stderr, "a warp waits for a thread that never comes\n"), abort();
    }
}

void run_block(unsigned threads) {
    for (unsigned thread = 0; thread < threads; thread++) fibers[thread].state = READY;
    do {
        for (unsigned first = 0; first < threads; first += 32) run_warp(first, min(32u, threads - first));
        votes = {};
        for (Fiber* fiber = fibers; fiber < fibers + threads; fiber++) {
            if (fiber->state == AT_BLOCK_BARRIER) fiber->state = READY, votes.cast++, votes.in_favour += fiber->offered;
        }
    } while (votes.cast);
}

}  // namespace

Votes meet_block(bool vote) { return pause(AT_BLOCK_BARRIER, vote), votes; }

const Meeting& meet_warp(unsigned mask, unsigned long long value) {
    fibers[threadIdx.x].mask = mask;
    return pause(AT_WARP_BARRIER, value), meeting;
}

void run_grid(void (*function)(void**), void** given, Index blocks, unsigned threads) {
    static std::mutex one_at_a_time;
    std::lock_guard<std::mutex> lock(one_at_a_time);
    kernel = function, arguments = given, blockDim = {threads, 1, 1}, gridDim = blocks;
    for (blockIdx.z = 0; blockIdx.z < blocks.z; blockIdx.z++) {
        for (blockIdx.y = 0; blockIdx.y < blocks.y; blockIdx.y++) {
            for (blockIdx.x = 0; blockIdx.x < blocks.x; blockIdx.x++) run_block(threads);
        }
    }
}
