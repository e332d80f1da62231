#include "mxm_definition.h"

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "mxm_error.h"

namespace mxm {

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

Definition::Definition(const mxm_catalogue* catalogue, const char* fingerprint, const char* name,
                       const double* values, int64_t count, const mxm_options& given)
    : params(values, values + count), options(given) {
  if (catalogue->abi_version != MXM_ABI_VERSION) {
    refuse("the kernels of ", name, " were built for another version of mxmetrics; ",
           "generate and install their package again");
  }
  if (std::strcmp(catalogue->fingerprint, fingerprint) != 0) {
    refuse("the native library was generated from another spec than these bindings (",
           catalogue->fingerprint, ", not ", fingerprint, "); build and install the package again");
  }
  for (info = catalogue->metrics; info->name && std::strcmp(info->name, name) != 0;) ++info;
  if (!info->name) refuse("the native library has no metric named ", name);
  kernel = catalogue->kernels + info->kernel;
  code = (use_avx2() ? catalogue->avx2 : catalogue->portable) + info->kernel;

  double expected = info->param_count;
  for (const int* at = info->array_params; *at >= 0 && *at < count; ++at) expected += params[*at];
  if (expected != double(count)) refuse(name, ": got ", count, " parameter values, a wrong number");
  for (const int* at = info->kernel_params; *at >= 0; ++at) kernel_params.push_back(params[*at]);

  if (kernel->layout == Layout::kValues) options.num_classes = options.has_axis = 0;
  if (options.num_classes < 0) refuse(name, ": num_classes must be above 0");
  if (options.sync < 0) refuse(name, ": sync must be \"lazy\", \"eager\" or a number above 0");
  if (options.compute < MXM_ON_LABEL) refuse(name, ": the context is not valid");
  if (options.has_ignore_label && !kernel->has_label) refuse(name, " has no label to ignore");
  check_requirements(options.num_classes);
}

void Definition::check_requirements(int64_t classes) const {
  Reading reading{};
  reading.classes = classes;
  const char* message = info->unmet ? info->unmet(reading, params.data()) : nullptr;
  if (!message) return;
  if (classes == 0) refuse(info->name, ": ", message);
  refuse(info->name, ": ", message, " (the number of classes is ", classes, ")");
}

void Definition::finish_batch(double* cells, const int64_t* offsets, int64_t classes) const {
  Frame frame{kernel_params.data(), nullptr, offsets, cells, nullptr};
  if (code->finish_batch && cells[kSamples] > 0) code->finish_batch(frame, classes);
}

StatePlan::StatePlan(const Definition& definition, int64_t class_count)
    : kernel(definition.kernel), classes(definition.info->fixes_classes ? class_count : 0) {
  const MetricInfo& info = *definition.info;
  std::vector<double> widths(kernel->slot_count, 1);
  Reading reading{};
  reading.classes = classes;
  if (info.measure) info.measure(reading, definition.params.data(), widths.data());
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
