// A metric with its arguments, and the layout and arithmetic of its state.
#ifndef MXM_DEFINITION_H_
#define MXM_DEFINITION_H_

#include "mxm_kernel.h"

#include <memory>
#include <vector>

#include "mxm_arguments.h"
#include "mxm_kept.h"

namespace mxm {

// The cells before the first slot.
enum Header { kSamples, kNans, kHeaderSize };

// 1 GiB: a confusion matrix of 11,000 classes.
constexpr int64_t kMaxStateSize = int64_t(1) << 27;

constexpr int64_t kMomentCells = 6;

inline Fold fold_of(SlotKind kind) {
  return kind == SlotKind::kMax ? Fold::kMax : kind == SlotKind::kMin ? Fold::kMin : Fold::kSum;
}

struct Definition : Settings {
  // Without `kernels`, the metric is on the ndarray back end whatever `given` says.
  Definition(std::shared_ptr<const Description> description, const mxm_kernels* kernels,
             const Value& given);

  // Refuses arguments that the spec rules out, as far as the sizes that are known tell.
  void check_requirements(const Sizes& sizes) const;
  // Those that the arguments give.
  Sizes given_sizes() const { return {options.num_classes}; }
  // Equal for two metrics exactly when one may use the other's state.
  std::string key() const;
  // Fills in the per_batch slots of one batch's state.
  void finish_batch(double* cells, const StatePlan& plan, const int64_t* offsets, const Sizes& sizes) const;

  std::shared_ptr<const Description> info;
  // On the ndarray back end, these only check a batch, which is then staged for the language.
  bool staged;
  const Kernel* kernel;
  const KernelCode* code;
  bool reads_across = false;
  // The first is for its layout's own loops, and the second suits any batch.
  const CudaKernel *cuda = nullptr, *general_cuda = nullptr;
  std::vector<double> kernel_params;
  const Loop* loops = nullptr;  // Of the package's programs.
};

// The CUDA kernels report the first six by these numbers.
enum FaultKind {
  kNoFault, kBadLabel, kBadPred, kBadWeight, kOneHot, kUpstream, kOverwritten, kOutOfMemory,
  kBadInput, kTooMany, kStray, kAmbiguous
};

// For an entry outside its domain.
inline FaultKind fault_in(const Description& info, const Description::Input& input) {
  if (input.name == "label") return kBadLabel;
  return input.name == "pred" && info.checks.layout != Layout::kAxes ? kBadPred : kBadInput;
}

struct Fault {
  int kind = kNoFault;
  int64_t row = 0;
  double value = 0;
  int input = 0;  // For kBadInput and kStray, its position in the description.
};

struct State {
  std::vector<double> cells;
  Kept kept;

  void clear() { cells.clear(), kept.clear(); }
};

// The group that a part of a batch belongs to: an entry for `samplewise`, a column for `multioutput`.
struct Place {
  int64_t entry, column;
  double weight;  // Of the entry.
};

struct StagedPart;

// The samples of a batch that count, whole sequences of them, along sample, step and class.
struct Staged {
  std::vector<double> label, pred, weight;
  std::vector<double> entry_weight;  // Empty unless the batch has them.
  Value arrays;  // For a program: all but `weight` is here instead, as mxm_next_batch gives it.
  // For a metric with groups, these take the place of all above. `done` of them have their slots.
  std::vector<StagedPart> parts;
  size_t done = 0;
};

// What one batch, or a part of one, adds to a state.
struct Partial {
  bool journaled = false;  // Then `cells` lacks the scattered slots.
  std::vector<double> cells;
  std::vector<Entry> journal;
  Kept kept;
  Fault fault;
  std::shared_ptr<Staged> staged;  // If set, the slots are yet to be computed from it.
};

struct StagedPart {
  Place place;
  Partial result;
};

struct StatePlan {
  StatePlan(const Definition& definition, const Sizes& sizes);

  // Whether the state stays as it is for a batch of these sizes.
  bool fits(const Sizes& other) const;
  // Says how it does not.
  std::string misfit(const Description& info, const Sizes& other, const char* between) const;

  int64_t size_of(int slot) const {
    return (slot + 1 < kernel->slot_count ? offsets[slot + 1] : size) - offsets[slot];
  }
  int64_t start_of(int64_t copy) const { return kHeaderSize + copy * group->size; }
  std::vector<double> blank() const;
  void clear(Partial& partial, bool journaled) const;
  const int64_t* offsets_in(const Partial& partial) const;
  void merge(double* into, const double* from) const;
  void merge(double* into, const Partial& from) const;
  void merge(Partial& into, const Partial& from) const;

  const Kernel* kernel;
  Sizes sizes;  // 0 where the layout does not depend on it.
  int64_t size = kHeaderSize, compact_size = kHeaderSize, scattered_slots = 0;
  std::vector<int64_t> rows, cols, offsets;
  // The numbers that each slot keeps of a sample, and that all do.
  std::vector<int64_t> kept_widths;
  int64_t kept_width = 0;
  // For a journaled Partial: a scattered slot's place in the state, any other's in `cells`.
  std::vector<int64_t> compact_offsets;

  // For a metric with groups: the plan of one, how many of those the state holds and, with
  // `samplewise`, the shape of each output.
  std::shared_ptr<const StatePlan> group;
  int64_t copies = 0;
  std::vector<std::vector<int64_t>> value_shapes;

 private:
  void clear_extremes(double* cells, const int64_t* at) const;
  void merge(double* into, bool into_compact, const double* from, bool from_compact) const;
};

}  // namespace mxm

#endif  // MXM_DEFINITION_H_
