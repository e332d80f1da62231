// A metric as its package's catalogue.json describes it: all but its arguments and its kernel.
#ifndef MXM_DESCRIPTION_H_
#define MXM_DESCRIPTION_H_

#include <functional>
#include <memory>

#include "mxm_kernel.h"
#include "mxm_value.h"

namespace mxm {

constexpr int kCatalogueFormat = 1;

struct Definition;
struct Description;
struct StatePlan;

// The formulas that do not run on samples. `classes` is 0 while it is unknown.
class Formulas {
 public:
  virtual ~Formulas() = default;
  // The message of a requirement that fails, or null.
  virtual const char* unmet(const Definition& definition, int64_t classes) const = 0;
  // For each slot, the size of its declared axis, or 1.
  virtual std::vector<double> widths(const Definition& definition, int64_t classes) const = 0;
  // The size of each declared axis, by name.
  virtual Value sizes(const Definition& definition, int64_t classes) const = 0;
  // Fills in the per_batch slots of one batch's state.
  virtual void finish_batch(const Definition& definition, const StatePlan& plan, int64_t classes,
                            double* state) const = 0;
  // An array for each output.
  virtual std::vector<Value> value(const Definition& definition, const StatePlan& plan,
                                   const double* state) const = 0;
};

}  // namespace mxm

struct mxm_catalogue {
  mxm::Value data;
  // For a catalogue that brings its own kernels, and formulas that are not among its data.
  const mxm_kernels* kernels = nullptr;
  std::function<std::shared_ptr<const mxm::Formulas>(const std::string& metric)> formulas;

  // Refuses a name that it lacks.
  const mxm::Value& entry(const std::string& metric) const;
};

namespace mxm {

// It points into its catalogue, which is never freed, and into itself.
struct Description {
  Description(const mxm_catalogue& catalogue, const std::string& metric);
  Description(const Description&) = delete;

  // The position of the entry with that name in one of the lists, such as "params".
  int position(const char* list, const std::string& wanted) const;

  const mxm_catalogue& catalogue;
  const Value &entry, &inputs;
  const char* name;
  bool accepts_indices, accepts_two_columns, needs_classes, fixes_classes;
  std::shared_ptr<const Formulas> formulas;
  // A kernel with the metric's inputs and state but no formula. It only checks a batch.
  Kernel checks{};

 private:
  std::vector<Slot> slots_;
  Column read_column_{};
};

}  // namespace mxm

#endif  // MXM_DESCRIPTION_H_
