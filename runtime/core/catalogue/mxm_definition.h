// A metric with its arguments, and the layout and arithmetic of its state.
#ifndef MXM_DEFINITION_H_
#define MXM_DEFINITION_H_

#include "mxm_kernel.h"

#include <memory>
#include <vector>

#include "mxm_arguments.h"

namespace mxm {

// The cells before the first slot.
enum Header { kSamples, kNans, kHeaderSize };

// 1 GiB: a confusion matrix of 11,000 classes.
constexpr int64_t kMaxStateSize = int64_t(1) << 27;

bool use_avx2();

struct Definition : Settings {
  // Without `kernels`, the metric is on the ndarray back end whatever `given` says.
  Definition(std::shared_ptr<const Description> description, const mxm_kernels* kernels,
             const Value& given);

  // Refuses arguments that the spec rules out; `classes` is 0 while unknown.
  void check_requirements(int64_t classes) const;
  // Equal for two metrics exactly when one may use the other's state.
  std::string key() const;
  // Fills in the per_batch slots of one batch's state.
  void finish_batch(double* cells, const int64_t* offsets, int64_t classes) const;

  std::shared_ptr<const Description> info;
  // On the ndarray back end, these only check a batch, which is then staged for the language.
  bool staged;
  const Kernel* kernel;
  const KernelCode* code;
  const CudaKernel* cuda = nullptr;
  std::vector<double> kernel_params;
};

// The CUDA kernels report the first six by these numbers.
enum FaultKind {
  kNoFault, kBadLabel, kBadPred, kBadWeight, kOneHot, kUpstream, kOverwritten, kOutOfMemory
};

struct Fault {
  int kind = kNoFault;
  int64_t row = 0;
  double value = 0;
};

// The samples of a batch that count, whole sequences of them, along sample, step and class.
struct Staged {
  std::vector<double> label, pred, weight;
};

// What one batch, or a part of one, adds to a state.
struct Partial {
  bool journaled = false;  // Then `cells` lacks the scattered slots.
  std::vector<double> cells;
  std::vector<Entry> journal;
  Fault fault;
  std::shared_ptr<Staged> staged;  // If set, the slots are yet to be computed from it.
};

struct StatePlan {
  StatePlan(const Definition& definition, int64_t classes);

  int64_t size_of(int slot) const {
    return (slot + 1 < kernel->slot_count ? offsets[slot + 1] : size) - offsets[slot];
  }
  std::vector<double> blank() const;
  void clear(Partial& partial, bool journaled) const;
  const int64_t* offsets_in(const Partial& partial) const;
  void merge(double* into, const double* from) const;
  void merge(double* into, const Partial& from) const;
  void merge(Partial& into, const Partial& from) const;

  const Kernel* kernel;
  int64_t classes;  // 0 if the layout does not depend on it.
  int64_t size = kHeaderSize, compact_size = kHeaderSize, scattered_slots = 0;
  std::vector<int64_t> rows, cols, offsets;
  // For a journaled Partial: a scattered slot's place in the state, any other's in `cells`.
  std::vector<int64_t> compact_offsets;

 private:
  void merge(double* into, bool into_compact, const double* from, bool from_compact) const;
};

}  // namespace mxm

#endif  // MXM_DEFINITION_H_
