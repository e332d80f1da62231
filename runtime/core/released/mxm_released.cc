// Libraries of kernels that release 52ff666 generated. Nothing else in the core knows of them.
#include "mxm_kernel.h"

#include <array>

#include "mxm_boundary.h"
#include "mxm_definition.h"

namespace mxm {
namespace {

static_assert(kKernelAbi == 2, "Kernel and KernelCode below must be as that release has them");

// These four are that release's structs, field for field.

struct Output {
  const char* name;
  const double* data;
  int64_t ndim;
  std::array<int64_t, 2> shape;
};

struct Reading {
  int64_t classes = 0;
  const double* cells = nullptr;
  const int64_t *offsets = nullptr, *rows = nullptr, *cols = nullptr;
  void (*emit)(void* sink, const Output&) = nullptr;
  void* sink = nullptr;
};

struct MetricInfo {
  const char* name;
  int kernel, param_count;
  const int *kernel_params, *array_params;  // Positions among the parameters, up to a -1.
  bool accepts_indices, accepts_two_columns, needs_classes, fixes_classes;
  const char* (*unmet)(const Reading&, const double* params);
  void (*measure)(const Reading&, const double* params, double* widths);
  void (*value)(const Reading&, const double* params);
};

struct Library {
  int abi_version;
  const char* fingerprint;
  const MetricInfo* metrics;  // Up to one without a name.
  const Kernel* kernels;
  const KernelCode *portable, *avx2;
};

// Such a library has compiled what a catalogue now has as nodes.
class CompiledFormulas final : public Formulas {
 public:
  CompiledFormulas(const Library& library, const std::string& metric) : info_(library.metrics) {
    while (info_->name && info_->name != metric) ++info_;
    if (!info_->name) refuse("the native library has no metric named ", metric);
    code_ = library.portable + info_->kernel;
  }

  [[nodiscard]] const char* unmet(const Definition& definition, const Sizes& sizes) const override {
    return info_->unmet ? info_->unmet({sizes[0]}, definition.params.data()) : nullptr;
  }

  [[nodiscard]] std::vector<double> widths(const Definition& definition,
                                           const Sizes& sizes) const override {
    std::vector<double> found(definition.kernel->slot_count, 1);
    if (info_->measure) info_->measure({sizes[0]}, definition.params.data(), found.data());
    return found;
  }

  // The R formulas of that release work out these sizes themselves.
  [[nodiscard]] Value sizes(const Definition& /*definition*/,
                            const Sizes& /*sizes*/) const override {
    return Value::map();
  }

  void finish_batch(const Definition& definition, const StatePlan& plan, const Sizes& sizes,
                    double* state) const override {
    std::vector<double> params;
    for (const int* at = info_->kernel_params; *at >= 0; ++at) {
      params.push_back(definition.params[*at]);
    }
    Frame frame{params.data(), nullptr, plan.offsets.data(), state, nullptr};
    if (code_->finish_batch) code_->finish_batch(frame, sizes[0]);
  }

  std::vector<Value> value(const Definition& definition, const StatePlan& plan,
                           const State& state) const override {
    std::vector<Value> outputs;
    info_->value({plan.sizes[0], state.cells.data(), plan.offsets.data(), plan.rows.data(),
                  plan.cols.data(), keep, &outputs},
                 definition.params.data());
    return outputs;
  }

 private:
  static void keep(void* outputs, const Output& output) {
    const std::vector<int64_t> shape(output.shape.begin(), output.shape.begin() + output.ndim);
    int64_t size = 1;
    for (const int64_t each : shape) size *= each;
    static_cast<std::vector<Value>*>(outputs)->push_back(
        Value::array({output.data, output.data + size}, shape));
  }

  const MetricInfo* info_;
  const KernelCode* code_ = nullptr;
};

// What an R package leaves to its library. Slots have no names there.
void add_layout(const MetricInfo& info, const Kernel& kernel, Value& entry) {
  constexpr std::array kLayouts{"values", "classes", "rows", "sequences"};
  constexpr std::array kKinds{"sum", "max", "min", "moments", "per_batch"};
  entry.set("layout", kLayouts.at(size_t(kernel.layout)));
  entry.set("accepts_two_columns", info.accepts_two_columns);
  entry.set("fixes_classes", info.fixes_classes);
  Value inputs = entry["inputs"], slots = Value::map();
  for (size_t i = 0; i < inputs.keys.size(); ++i) {
    inputs.items[i].set("text", (inputs.keys[i] == "label" ? kernel.label : kernel.pred).text);
  }
  for (int k = 0; k < kernel.slot_count; ++k) {
    Value axes = Value::list();
    if (kernel.slots[k].per_class) axes.items.emplace_back("class");
    slots.set(text(k),
              Value::map({{"kind", kKinds.at(size_t(kernel.slots[k].kind))}, {"axes", axes}}));
  }
  const char* reads = inputs["pred"]["picked"].number != 0 ? "label" : "rows";
  entry.set("reads", kernel.layout == Layout::kValues ? Value() : Value(reads));
  entry.set("inputs", std::move(inputs));
  entry.set("slots", std::move(slots));
}

void add_kernels(const Library& library, mxm_catalogue& catalogue) {
  catalogue.kernels = new mxm_kernels{library.abi_version == 1 ? kKernelAbi : 0,
                                      library.fingerprint,
                                      library.kernels,
                                      {library.portable, library.avx2, library.avx2}};
  // Each metric then refuses these kernels, and says why.
  if (!catalogue.data["fingerprint"].is_text(library.fingerprint)) return;
  Value metrics = Value::map();
  for (const MetricInfo* info = library.metrics; info->name; ++info) {
    Value entry = catalogue.entry(info->name), params = Value::list();
    for (const int* at = info->kernel_params; *at >= 0; ++at) {
      params.items.emplace_back(entry["params"].keys.at(*at));
    }
    entry.set("kernel", int64_t{info->kernel});
    entry.set("kernel_params", std::move(params));
    if (!entry.has("nodes")) {
      add_layout(*info, library.kernels[info->kernel], entry);
      catalogue.formulas = [&library](const std::string& metric) {
        return std::make_shared<CompiledFormulas>(library, metric);
      };
    }
    metrics.set(info->name, std::move(entry));
  }
  catalogue.data.set("metrics", std::move(metrics));
}

}  // namespace
}  // namespace mxm

int mxm_open_released(const mxm_value* data, const void* library, mxm_catalogue** out) {
  return mxm::guarded([&] {
    auto catalogue = std::make_unique<mxm_catalogue>();
    catalogue->data = mxm::Value(data);
    if (library) mxm::add_kernels(*static_cast<const mxm::Library*>(library), *catalogue);
    *out = catalogue.release();
  });
}
