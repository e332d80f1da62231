// A metric as its package's catalogue.json describes it: all but its arguments and its kernel.
#ifndef MXM_DESCRIPTION_H_
#define MXM_DESCRIPTION_H_

#include <functional>
#include <memory>

#include "mxm_array.h"
#include "mxm_graph.h"

namespace mxm {

constexpr int kCatalogueFormat = 1;

struct Definition;
struct Description;
struct State;
struct StatePlan;

// The formulas that do not run on samples.
class Formulas {
 public:
  virtual ~Formulas() = default;
  // The message of a requirement that fails, or null.
  virtual const char* unmet(const Definition& definition, const Sizes& sizes) const = 0;
  // For each slot, the product of its axes' lengths, but for the class axis of one that is
  // per_class.
  virtual std::vector<double> widths(const Definition& definition, const Sizes& sizes) const = 0;
  // The size of each axis, by name.
  virtual Value sizes(const Definition& definition, const Sizes& sizes) const = 0;
  // Fills in the per_batch slots of one batch's state.
  virtual void finish_batch(const Definition& definition, const StatePlan& plan, const Sizes& sizes,
                            double* state) const = 0;
  // An array for each output, then one for the condition of each warning.
  virtual std::vector<Value> value(const Definition& definition, const StatePlan& plan,
                                   const State& state) const = 0;
};

// What a parameter that selects a variant is unless it is given: false, or its first choice.
inline Value unselected(const Value& kind) {
  return kind.has("choices") ? kind["choices"].items.at(0) : Value(false);
}

// A file gives only the keys in which a variant differs from its metric, with null for one it
// lacks.
void complete_variants(Value& catalogue);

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
  // Of the variant that the flags among `arguments` select.
  Description(const mxm_catalogue& catalogue, const std::string& metric, const Value& arguments);
  Description(const Description&) = delete;

  // The position of the entry with that name in one of the lists, such as "params".
  int position(const char* list, const std::string& wanted) const;
  // Where Sizes has that axis; -1 if it is not the class axis or an input's.
  int sized(std::string_view axis) const;
  // Those of `sizes` that the state depends on, and whether it has them all.
  Sizes fixed(Sizes sizes) const;
  bool lays_out(const Sizes& sizes) const;
  // The outputs that `multioutput` keeps apart, or else 1.
  int64_t columns(const Sizes& sizes) const { return column_axis ? sizes[column_axis] : 1; }

  struct Input {
    std::string_view name;
    std::vector<Axis> axes;  // After the sample axis, as an array has them.
    Domain domain;
    bool is_index, is_predicted;

    // Whether `ignore_label` marks its entries as missing.
    bool can_be_ignored() const { return name == "label" || (is_index && !axes.empty()); }
  };

  struct Program {
    const Value& entry;
    Graph graph;
  };

  // What scores such a batch; null for the kernel.
  const Program* program_for(const Geometry& g) const {
    return g.masked && masked ? &*masked : program ? &*program : nullptr;
  }

  const mxm_catalogue& catalogue;
  const Value& entry;
  const char* name;
  bool accepts_indices, accepts_two_columns, needs_classes;
  std::vector<std::string> axes;  // The sample axis first.
  std::vector<std::string> sized_axes{"class"};
  std::array<bool, MXM_MAX_DIMS> fixes{};
  int column_axis = 0;  // Where Sizes has the number of outputs, if `multioutput` keeps them apart.
  std::vector<Input> inputs;
  // For a metric that its layout's own loops cannot run.
  std::optional<Program> program;
  // For rows of labels with entries that are missing or weighted. Older packages have none.
  std::optional<Program> masked;
  std::shared_ptr<const Formulas> formulas;
  // A kernel with the metric's inputs and state but no formula. It only checks a batch.
  Kernel checks{};

 private:
  std::vector<Slot> slots_;
  Column read_column_{};
};

}  // namespace mxm

#endif  // MXM_DESCRIPTION_H_
