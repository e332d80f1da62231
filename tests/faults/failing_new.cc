// An operator new, for LD_PRELOAD, that fails chosen allocations of one library.
#include <execinfo.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

struct Range {
  uintptr_t begin = 0, end = 0;
  bool holds(uintptr_t address) const { return begin <= address && address < end; }
};

Range library, standard_library;
std::atomic<int64_t> seen{0}, first_failing{0}, last_failing{0};

// The standard library allocates on its caller's behalf, as for a string.
bool is_for_library(uintptr_t caller) {
  if (!standard_library.holds(caller)) return library.holds(caller);
  std::array<void*, 8> frames{};
  backtrace(frames.data(), frames.size());
  bool is_past_caller = false;
  for (void* frame : frames) {
    const auto address = reinterpret_cast<uintptr_t>(frame);
    is_past_caller |= address == caller;
    if (is_past_caller && !standard_library.holds(address)) return library.holds(address);
  }
  return false;
}

}  // namespace

// Takes where the library's code begins and ends, and then the same for the standard library.
extern "C" void watch_library(const uintptr_t* bounds) {
  library = {bounds[0], bounds[1]};
  standard_library = {bounds[2], bounds[3]};
}

// Fails these of the next allocations, counted from 1. Returns how many there were since last time.
extern "C" int64_t fail_allocations(int64_t first, int64_t last) {
  last_failing = 0;
  const int64_t count = seen.exchange(0);
  first_failing = first;
  last_failing = last;
  return count;
}

// The standard operator delete frees what malloc gave.
void* operator new(size_t size) {  // NOLINT(misc-new-delete-overloads)
  if (last_failing && is_for_library(reinterpret_cast<uintptr_t>(__builtin_return_address(0)))) {
    const int64_t number = ++seen;
    if (first_failing <= number && number <= last_failing) throw std::bad_alloc();
  }
  void* memory = std::malloc(size ? size : 1);
  if (!memory) throw std::bad_alloc();
  return memory;
}
