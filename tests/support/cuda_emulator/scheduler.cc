// A warp runs as far ahead of the others as the barriers let it, and blocks, warps and lanes take
// their turns in an order that changes. So a missing barrier gives a wrong result.
#include "scheduler.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>

extern "C" {
struct dim3 {
  unsigned x;
} threadIdx, blockIdx, gridDim;
}

namespace {

constexpr unsigned kWarp = 32, kMaxThreads = 1024, kStack = 64 << 10;

enum Stop { kNone, kShuffle, kBarrier, kExit };

struct Fiber {
  jmp_buf place;
  std::unique_ptr<char[]> stack;
  Stop stop;
  unsigned long long bits;
  int source;
} fibers[kMaxThreads];

std::mutex one_grid;
std::minstd_rand turns;
jmp_buf scheduler;
const Kernel* kernel;
void** arguments;
const std::vector<Range>* ranges;
std::string problem;

void stop(Stop why) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.stop = why;
  if (!_setjmp(fiber.place)) _longjmp(scheduler, 1);
}

void live() {
  for (;;) {
    stop(kExit);
    kernel->run(arguments);
  }
}

// ucontext only makes the stack, as each of its switches is a system call.
void resume(unsigned thread) {
  Fiber& fiber = fibers[thread];
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return;
  if (fiber.stack) _longjmp(fiber.place, 1);
  fiber.stack.reset(new char[kStack]);
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {fiber.stack.get(), 0, kStack};
  makecontext(&start, live, 0);
  setcontext(&start);
}

std::vector<unsigned> shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), turns);
  return order;
}

// Returns where all its lanes stopped, or kNone if they parted ways.
Stop run_warp(unsigned first) {
  Fiber* const lanes = fibers + first;
  for (;;) {
    const unsigned flip = turns() % kWarp;
    for (unsigned lane = 0; lane < kWarp; ++lane) resume(first + (lane ^ flip));
    unsigned long long offered[kWarp];
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      if (lanes[lane].stop != lanes[0].stop) return kNone;
      offered[lane] = lanes[lane].bits;
    }
    if (lanes[0].stop != kShuffle) return lanes[0].stop;
    for (unsigned lane = 0; lane < kWarp; ++lane) lanes[lane].bits = offered[lanes[lane].source];
  }
}

bool run_block(unsigned threads) {
  std::fill(kernel->shared_begin, kernel->shared_end, char(0x7f));
  for (;;) {
    Stop common = kNone;
    for (const unsigned warp : shuffled(threads / kWarp)) {
      const Stop reached = run_warp(warp * kWarp);
      if (reached == kNone || (common != kNone && reached != common)) return false;
      common = reached;
    }
    if (common == kExit) return true;
    const bool any = std::any_of(fibers, fibers + threads, [](Fiber& f) { return f.bits != 0; });
    for (unsigned thread = 0; thread < threads; ++thread) fibers[thread].bits = any;
  }
}

}  // namespace

extern "C" int emulator_barrier(int predicate) {
  fibers[threadIdx.x].bits = predicate;
  stop(kBarrier);
  return int(fibers[threadIdx.x].bits);
}

extern "C" unsigned long long emulator_shuffle(unsigned long long bits, int source_lane) {
  fibers[threadIdx.x].bits = bits;
  fibers[threadIdx.x].source = source_lane;
  stop(kShuffle);
  return fibers[threadIdx.x].bits;
}

extern "C" bool emulator_check_load(const void* address, unsigned long size) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  if (at % size) problem = "a misaligned load";
  for (const auto& [begin, end] : *ranges) {
    if (begin <= at && at + size <= end) return true;
  }
  problem = "a load outside the inputs";
  return false;
}

const Kernel* load_kernel(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  return library ? static_cast<const Kernel*>(dlsym(library, "emulator_kernel")) : nullptr;
}

std::string run_grid(const Kernel& given, unsigned blocks, unsigned threads, void** addresses,
                     const std::vector<Range>& readable) {
  const std::lock_guard<std::mutex> lock(one_grid);
  if (!blocks || !threads || threads % kWarp || threads > kMaxThreads) return "a bad launch shape";
  kernel = &given, arguments = addresses, ranges = &readable, gridDim.x = blocks;
  problem.clear();
  for (unsigned thread = 0; thread < threads; ++thread) {
    if (!fibers[thread].stack) resume(thread);
  }
  for (const unsigned block : shuffled(blocks)) {
    blockIdx.x = block;
    if (run_block(threads)) continue;
    for (Fiber& fiber : fibers) fiber.stack.reset();
    return "threads of a block do not all reach the same barrier or shuffle";
  }
  return problem;
}
