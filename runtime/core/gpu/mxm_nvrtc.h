// NVIDIA's run-time compiler, 11.2 to 13, as PyTorch and CuPy install it. It needs no GPU.
#ifndef MXM_NVRTC_H_
#define MXM_NVRTC_H_

#include <clocale>
#include <string>

#include "mxm_value.h"

namespace mxm::gpu {

// Machine code if NVRTC knows a card of that capability, else PTX for the driver to translate.
// A driver runs no code of a later major release than its own, `newest`.
std::string compile(const std::string& source, int capability, int newest);

// Libraries to try after those that the process has loaded, and before the system's.
void suggest_nvrtc(const Value& paths);

// NVRTC 11 leaves its thread in the C locale, in which Python opens text files as ASCII.
class KeptLocale {
 public:
  ~KeptLocale() { uselocale(before_); }

 private:
  locale_t before_ = uselocale(nullptr);
};

}  // namespace mxm::gpu

#endif  // MXM_NVRTC_H_
