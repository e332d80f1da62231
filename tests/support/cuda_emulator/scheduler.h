// Runs a kernel's grid on the calling thread, with one fiber for each thread of a block.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

// What a program that was compiled with device.h exports.
struct Kernel {
  void (*run)(void** addresses);
  char *shared_begin, *shared_end;
  int parameters;
};

// The kernel in that shared library, or null.
const Kernel* load_kernel(const char* path);

// Null if it does not compile. The text in EMULATOR_REPLACE first becomes that in EMULATOR_WITH.
const Kernel* build_kernel(std::string source);

using Range = std::pair<uintptr_t, uintptr_t>;

// Returns what went wrong, or nothing. Inputs may be loaded from `readable` alone.
std::string run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, void** addresses,
                     const std::vector<Range>& readable);
