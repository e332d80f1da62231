#include "mxm_definition.h"

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "mxm_encoding.h"
#include "mxm_error.h"

namespace mxm {
namespace {

const KernelCode kNoFormula{[](const Tile&, Frame&) {},
                            [](const float*, const float*, int64_t, Frame&) { return false; }};

}  // namespace

bool use_avx2() {
#if MXM_HAS_AVX2
  static const bool usable = [] {
    const char* forced = std::getenv("MXMETRICS_ISA");
    if (forced && std::strcmp(forced, "portable") == 0) return false;
    // Every processor with these two also has F16C, which older compilers cannot ask about.
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  }();
  return usable;
#else
  return false;
#endif
}

Definition::Definition(std::shared_ptr<const Description> description, const mxm_kernels* kernels,
                       const Value& given)
    : Settings(*description, given), info(std::move(description)),
      staged(!kernels || !options.fused), kernel(&info->checks), code(&kNoFormula) {
  check_requirements(options.num_classes);
  if (staged) return;
  if (kernels->abi_version != kKernelAbi) {
    refuse("the kernels of ", info->name, " were built for another version of mxmetrics; ",
           "generate and install their package again");
  }
  if (const Value& own = info->catalogue.data["fingerprint"]; own.text != kernels->fingerprint) {
    refuse("the native library was generated from another spec than these bindings (",
           kernels->fingerprint, ", not ", own.text, "); build and install the package again");
  }
  const auto number = int(info->entry["kernel"].number);
  kernel = kernels->kernels + number;
  code = (use_avx2() ? kernels->avx2 : kernels->portable) + number;
  if (kernels->cuda) cuda = kernels->cuda + number;
  for (const Value& name : info->entry["kernel_params"].items) {
    kernel_params.push_back(params[info->position("params", name.text)]);
  }
}

void Definition::check_requirements(int64_t classes) const {
  if (const char* message = info->formulas->unmet(*this, classes)) {
    if (classes == 0) refuse(info->name, ": ", message);
    refuse(info->name, ": ", message, " (the number of classes is ", classes, ")");
  }
}

std::string Definition::key() const {
  std::vector<double> numbers = params;
  numbers.insert(numbers.end(), {double(options.has_axis), double(options.axis),
                                 double(options.has_ignore_label), options.ignore_label,
                                 double(options.num_classes)});
  return text(info->name) + " " + info->entry["formula"].text + " " + md5(to_base64(numbers));
}

void Definition::finish_batch(double* cells, const int64_t* offsets, int64_t classes) const {
  Frame frame{kernel_params.data(), nullptr, offsets, cells, nullptr};
  if (code->finish_batch && cells[kSamples] > 0) code->finish_batch(frame, classes);
}

StatePlan::StatePlan(const Definition& definition, int64_t class_count)
    : kernel(definition.kernel), classes(definition.info->fixes_classes ? class_count : 0) {
  const Description& info = *definition.info;
  const std::vector<double> widths = info.formulas->widths(definition, classes);
  for (int k = 0; k < kernel->slot_count; ++k) {
    const Slot& slot = kernel->slots[k];
    if (!(widths[k] >= 1) || widths[k] != std::floor(widths[k])) {
      refuse(info.name, ": with these arguments the size of an axis is not a whole number above 0");
    }
    const int64_t height = slot.per_class ? classes : 1;
    const double cells = slot.kind == SlotKind::kMoments ? 6 : double(height) * widths[k];
    if (double(size) + cells > double(kMaxStateSize)) {
      refuse(info.name, ": the state would hold more than ", kMaxStateSize,
             " numbers; use fewer classes or bins");
    }
    rows.push_back(height);
    cols.push_back(int64_t(widths[k]));
    offsets.push_back(size);
    compact_offsets.push_back(slot.scattered ? size : compact_size);
    size += int64_t(cells);
    if (slot.scattered) ++scattered_slots;
    else compact_size += int64_t(cells);
  }
}

std::vector<double> StatePlan::blank() const {
  Partial partial;
  clear(partial, false);
  return std::move(partial.cells);
}

void StatePlan::clear(Partial& partial, bool journaled) const {
  partial.journaled = journaled;
  partial.cells.assign(journaled ? compact_size : size, 0);
  partial.journal.clear();
  partial.fault = {};
  partial.staged = nullptr;
  const int64_t* at = offsets_in(partial);
  for (int k = 0; k < kernel->slot_count; ++k) {
    if (kernel->slots[k].kind == SlotKind::kMax) partial.cells[at[k]] = -kInf;
    if (kernel->slots[k].kind == SlotKind::kMin) partial.cells[at[k]] = kInf;
  }
}

const int64_t* StatePlan::offsets_in(const Partial& partial) const {
  return (partial.journaled ? compact_offsets : offsets).data();
}

void StatePlan::merge(double* into, bool into_compact, const double* from,
                      bool from_compact) const {
  for (int i = 0; i < kHeaderSize; ++i) into[i] += from[i];
  for (int k = 0; k < kernel->slot_count; ++k) {
    const Slot& slot = kernel->slots[k];
    if (slot.scattered && from_compact) continue;
    double* a = into + (into_compact ? compact_offsets : offsets)[k];
    const double* b = from + (from_compact ? compact_offsets : offsets)[k];
    if (slot.kind == SlotKind::kMoments) merge_moments(a, b);
    else if (slot.kind == SlotKind::kMax) *a = larger(*a, *b);
    else if (slot.kind == SlotKind::kMin) *a = smaller(*a, *b);
    else for (int64_t i = 0, cells = rows[k] * cols[k]; i < cells; ++i) a[i] += b[i];
  }
}

void StatePlan::merge(double* into, const double* from) const { merge(into, false, from, false); }

void StatePlan::merge(double* into, const Partial& from) const {
  merge(into, false, from.cells.data(), from.journaled);
  for (const Entry& entry : from.journal) into[entry.cell] += entry.amount;
}

void StatePlan::merge(Partial& into, const Partial& from) const {
  if (!into.fault.kind) into.fault = from.fault;
  merge(into.cells.data(), into.journaled, from.cells.data(), from.journaled);
  into.journal.insert(into.journal.end(), from.journal.begin(), from.journal.end());
}

}  // namespace mxm
