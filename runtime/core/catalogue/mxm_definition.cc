#include "mxm_definition.h"

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "mxm_encoding.h"
#include "mxm_error.h"
#include "mxm_groups.h"
#include "mxm_words.h"

namespace mxm {
namespace {

const KernelCode kNoFormula{[](const Tile&, Frame&) {},
                            [](const float*, const float*, int64_t, Frame&) { return false; }};

}  // namespace

Isa isa() {
  static const Isa chosen = [] {
    Isa best = kPortable;
#if MXM_HAS_AVX2
    // Every processor with these two also has F16C, which older compilers cannot ask about.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) best = kAvx2;
    // And every one with this has the other parts of AVX-512 that we use.
    if (best == kAvx2 && __builtin_cpu_supports("avx512dq")) best = kAvx512;
#endif
    const char* forced = std::getenv("MXMETRICS_ISA");
    for (int k = 0; forced && k < best; ++k) {
      if (std::strcmp(forced, kIsaNames[k]) == 0) return Isa(k);
    }
    return best;
  }();
  return chosen;
}

Definition::Definition(std::shared_ptr<const Description> description, const mxm_kernels* kernels,
                       const Value& given)
    : Settings(*description, given), info(std::move(description)),
      staged(!kernels || !options.fused), kernel(&info->checks), code(&kNoFormula) {
  check_requirements(given_sizes());
  if (staged) return;
  if (kernels->abi_version != kKernelAbi) {
    refuse("the kernels of ", info->name, " were built for another version of mxmetrics; ",
           "generate and install their package again");
  }
  if (const Value& own = info->catalogue.data["fingerprint"]; own.text != kernels->fingerprint) {
    refuse("the native library was generated from another spec than these bindings (",
           kernels->fingerprint, ", not ", own.text, "); build and install the package again");
  }
  loops = kernels->loops[isa()];
  if (kernels->cuda) general_cuda = kernels->cuda + int(info->entry["cuda"]["kernel"].number);
  if (info->program) return;
  const auto number = int(info->entry["kernel"].number);
  kernel = kernels->kernels + number;
  code = kernels->code[isa()] + number;
  reads_across = kernels->reads_across && kernels->reads_across[number];
  if (kernels->cuda && !options.has_groups() && options.preparation.empty()) {
    cuda = kernels->cuda + number;
  }
  for (const Value& name : info->entry["kernel_params"].items) {
    kernel_params.push_back(params[info->position("params", name.text)]);
  }
}

void Definition::check_requirements(const Sizes& sizes) const {
  const char* message = info->formulas->unmet(*this, sizes);
  if (!message) return;
  std::vector<std::string> known;
  for (size_t k = 0; k < sizes.size(); ++k) {
    if (!sizes[k]) continue;
    known.push_back((k ? "the size of " + info->sized_axes[k] : "the number of classes") + " is " +
                    text(sizes[k]));
  }
  refuse(info->name, ": ", message, known.empty() ? "" : " (" + join(known) + ")");
}

std::string Definition::key() const {
  std::vector<double> numbers = params;
  // The formula tells variants apart, and a key that was stored before there were any must hold.
  const std::vector<Value>& kinds = info->entry["params"].items;
  for (size_t k = kinds.size(); k-- > 0;) {
    if (kinds[k].has("selects")) numbers.erase(numbers.begin() + int64_t(k));
  }
  numbers.insert(numbers.end(), {double(options.has_axis), double(options.axis),
                                 double(options.has_ignore_label), options.ignore_label,
                                 double(options.num_classes)});
  if (options.samplewise) numbers.push_back(-1);
  if (info->column_axis) numbers.push_back(double(options.multioutput));
  std::string more = options.preparation;
  if (options.classes) more += options.classes->digest() + arguments["ignore_label"].text;
  return text(info->name) + " " + info->entry["formula"].text + " " + md5(to_base64(numbers) + more);
}

void Definition::finish_batch(double* cells, const StatePlan& plan, const int64_t* offsets,
                              const Sizes& sizes) const {
  if (cells[kSamples] == 0) return;
  if (loops && info->program) return info->formulas->finish_batch(*this, plan, sizes, cells);
  Frame frame{kernel_params.data(), nullptr, offsets, cells, nullptr};
  if (code->finish_batch) code->finish_batch(frame, sizes[0]);
}

StatePlan::StatePlan(const Definition& definition, const Sizes& all)
    : kernel(definition.kernel), sizes(definition.info->fixed(all)) {
  const Description& info = *definition.info;
  const std::vector<double> widths = info.formulas->widths(definition, sizes);
  for (int k = 0; k < kernel->slot_count; ++k) {
    const Slot& slot = kernel->slots[k];
    if (!(widths[k] >= 1) || widths[k] != std::floor(widths[k])) {
      refuse(info.name, ": with these arguments the size of an axis is not a whole number above 0");
    }
    const int64_t height = slot.per_class ? sizes[0] : 1;
    const bool keeps = slot.kind == SlotKind::kKeep;
    const double cells = double(height * (slot.kind == SlotKind::kMoments ? kMomentCells : !keeps)) * widths[k];
    if (double(size) + std::max(cells, widths[k]) > double(kMaxStateSize)) {
      refuse(info.name, ": the state would hold more than ", kMaxStateSize,
             " numbers; use fewer classes or bins");
    }
    rows.push_back(height);
    cols.push_back(int64_t(widths[k]));
    kept_width += kept_widths.emplace_back(keeps ? cols.back() : 0);
    offsets.push_back(size);
    compact_offsets.push_back(slot.scattered ? size : compact_size);
    size += int64_t(cells);
    if (slot.scattered) ++scattered_slots;
    else compact_size += int64_t(cells);
  }
  if (definition.options.has_groups()) lay_out_groups(definition, *this);
}

bool StatePlan::fits(const Sizes& other) const {
  return std::equal(sizes.begin(), sizes.end(), other.begin(),
                    [](int64_t own, int64_t size) { return !own || !size || own == size; });
}

std::string StatePlan::misfit(const Description& info, const Sizes& other, const char* between) const {
  size_t k = 0;
  while (!sizes.at(k) || !other[k] || sizes[k] == other[k]) ++k;
  if (k && int(k) == info.column_axis) return text(other[k]) + " outputs" + between + text(sizes[k]);
  return text(other[k]) + (k ? " entries along the axis " + info.sized_axes[k] : " classes") + between + text(sizes[k]);
}

std::vector<double> StatePlan::blank() const {
  Partial partial;
  clear(partial, false);
  return std::move(partial.cells);
}

void StatePlan::clear(Partial& partial, bool journaled) const {
  partial.journaled = journaled;
  const size_t count = journaled ? compact_size : size;
  partial.cells.clear();
  if (partial.cells.capacity() < count) {
    partial.cells.reserve(count);
    prefer_huge_pages(partial.cells.data(), count * sizeof(double));
  }
  partial.cells.resize(count);
  partial.journal.clear();
  partial.kept.clear();
  partial.fault = {};
  partial.staged = nullptr;
  clear_extremes(partial.cells.data(), offsets_in(partial));
}

void StatePlan::clear_extremes(double* cells, const int64_t* at) const {
  for (int64_t g = 0; g < copies; ++g) group->clear_extremes(cells + start_of(g), group->offsets.data());
  for (int k = 0; k < kernel->slot_count; ++k) {
    const SlotKind kind = kernel->slots[k].kind;
    if (kind != SlotKind::kMax && kind != SlotKind::kMin) continue;
    std::fill_n(cells + at[k], size_of(k), kind == SlotKind::kMax ? -kInf : kInf);
  }
}

const int64_t* StatePlan::offsets_in(const Partial& partial) const {
  return (partial.journaled ? compact_offsets : offsets).data();
}

void StatePlan::merge(double* into, bool into_compact, const double* from,
                      bool from_compact) const {
  for (int i = 0; i < kHeaderSize; ++i) into[i] += from[i];
  for (int64_t g = 0; g < copies; ++g) group->merge(into + start_of(g), from + start_of(g));
  for (int k = 0; k < kernel->slot_count; ++k) {
    const Slot& slot = kernel->slots[k];
    if (slot.scattered && from_compact) continue;
    double* a = into + (into_compact ? compact_offsets : offsets)[k];
    const double* b = from + (from_compact ? compact_offsets : offsets)[k];
    const int64_t cells = size_of(k);
    if (slot.kind == SlotKind::kMoments) {
      for (int64_t i = 0; i < cells; i += kMomentCells) merge_moments(a + i, b + i);
    } else if (cells == 1) {
      *a = combine(fold_of(slot.kind), *a, *b);
    } else {
      lanes().fold_into(fold_of(slot.kind), b, cells, a);
    }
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
  append(into.kept, from.kept);
}

}  // namespace mxm
