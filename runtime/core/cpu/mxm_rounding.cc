#include "mxm_rounding.h"

#include <cmath>

namespace mxm {
namespace {

// Every type may be this far above 1 as it is.
constexpr double kLeastStep = 0x1p-20;

double step_of(int dtype) {
  return dtype == MXM_FLOAT16 ? 0x1p-10 : dtype == MXM_BFLOAT16 ? 0x1p-7 : kLeastStep;
}

bool holds_probabilities(const Description::Input& input, const Geometry& geometry) {
  return (input.domain.low == 0 && input.domain.high == 1 + kLeastStep) ||
         (input.name == "pred" && geometry.form == kPredSecondColumn);
}

template <class E>
E clamped(E x, double step) {
  return x < 0 && x >= -step ? 0 : x > 1 + kLeastStep && x <= 1 + step ? 1 : x;
}

}  // namespace

double as_stored(double x, int dtype) {
  if (dtype == MXM_FLOAT32) return float(x);
  if ((dtype != MXM_FLOAT16 && dtype != MXM_BFLOAT16) || !std::isfinite(x) || x == 0) return x;
  const bool is_half = dtype == MXM_FLOAT16;
  const double unit = std::ldexp(step_of(dtype), std::max(std::ilogb(x), is_half ? -14 : -126));
  const double nearest = std::nearbyint(x / unit) * unit;
  return std::abs(nearest) < (is_half ? 0x1p16 : 0x1p128) ? nearest : x * kInf;
}

bool Clamped::mends(const Fault& fault, const Definition& definition, const Batch& batch,
                    const Geometry& geometry) {
  if (fault.kind != kBadLabel && fault.kind != kBadPred && fault.kind != kBadInput) return false;
  const Description& info = *definition.info;
  const Description::Input& input =
      info.inputs[fault.kind == kBadPred ? info.checks.has_label : fault.input];
  const double mended = clamped(fault.value, step_of(batch[input.name].dtype));
  return holds_probabilities(input, geometry) && (mended == 0 || mended == 1);
}

Clamped::Clamped(const Definition& definition, const Batch& given, const Geometry& geometry)
    : batch(given) {
  for (const Description::Input& input : definition.info->inputs) {
    if (!holds_probabilities(input, geometry)) continue;
    Array& array = *batch.find(input.name);
    const int64_t count = array.shape.size();
    const bool floats = array.dtype == MXM_FLOAT32 || element_size(array.dtype) < 4;
    const Tensor& copy = copies_.emplace_back(Dims(), count, floats);
    lanes().read(array.data, array.dtype, 1, count, copy.cells(), floats);
    // The copy may be of a wider type, in which the ignored label has another value.
    const double ignored = definition.options.ignore_label,
                 stored = as_stored(ignored, array.dtype);
    const bool ignores = definition.options.has_ignore_label && input.name == "label";
    const auto clamp = [&, step = step_of(array.dtype)](auto* cells) {
      for (int64_t i = 0; i < count; ++i) {
        cells[i] = ignores && cells[i] == stored ? ignored : clamped(cells[i], step);
      }
    };
    floats ? clamp(reinterpret_cast<float*>(copy.cells())) : clamp(copy.cells());
    array.data = copy.data, array.dtype = floats ? MXM_FLOAT32 : MXM_FLOAT64;
  }
}

}  // namespace mxm
