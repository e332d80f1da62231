#include "mxm_program.h"

#include <algorithm>
#include <set>

#include "mxm_error.h"
#include "mxm_words.h"

namespace mxm::gpu {
namespace {

// Above this many cells, a second launch commits the bins.
constexpr int64_t kLargeState = 4096;
// What a thread reads of a row before more threads share it.
constexpr double kPerThread = 16;
// Threads that keep a card busy.
constexpr int64_t kBusy = 65536;

int blocks(int64_t threads) {
  return int(std::clamp<int64_t>((threads + kThreads - 1) / kThreads, 1, kMaxBlocks));
}

std::vector<Parameter> general_parameters(const std::vector<int>& types, size_t facts) {
  std::vector<Parameter> all;
  all.reserve(types.size());
  for (const int type : types) {
    all.push_back({Parameter::kInput, type, "array" + text(int64_t(all.size()))});
  }
  all.insert(all.end(), {{Parameter::kInput, MXM_FLOAT64, "table"},
                         {Parameter::kState, MXM_FLOAT64, "room"},
                         {Parameter::kState, MXM_FLOAT64, "results"},
                         {Parameter::kScalar, MXM_INT64, "pass"}});
  for (size_t i = 0; i < facts; ++i) {
    all.push_back({Parameter::kScalar, MXM_INT64, "fact" + text(int64_t(i))});
  }
  return all;
}

std::string spelled(const std::vector<int>& numbers) {
  std::vector<std::string> words(numbers.size());
  std::transform(numbers.begin(), numbers.end(), words.begin(), [](int x) { return text(x); });
  return join(words);
}

// The statements of the entry.
std::string general_body(const Program& program, const std::vector<Parameter>& parameters) {
  std::vector<std::string> arrays, facts;
  for (const Parameter& each : parameters) {
    if (each.name.rfind("array", 0) == 0) arrays.push_back(each.name);
    if (each.name.rfind("fact", 0) == 0) facts.push_back(each.name);
  }
  return "  const void* const arrays[] = {" + join(arrays) + "};\n" +
         "  const long long facts[] = {" + join(facts) + "};\n" +
         "  mxm::general::update<mxm::general::Known<" + text(int{program.form}) + ", " +
         spelled(program.known) + ", " + spelled(program.types) + ">, " + program.kernels[0]->name +
         ">(\n      arrays, facts, table, room, results, pass);\n";
}

std::string fused_body(const Program& program, const std::vector<Parameter>& parameters) {
  std::vector<std::string> states, numbers, others, names;
  for (const auto& [kind, dtype, name] : parameters) {
    const bool is_number = name.rfind("number", 0) == 0;
    (kind == Parameter::kState ? states : is_number ? numbers : others).push_back(name);
  }
  names.reserve(program.kernels.size());
  for (const CudaKernel* kernel : program.kernels) names.emplace_back(kernel->name);
  return "  double* const states[] = {" + join(states) + "};\n" + "  const double numbers[] = {" +
         join(numbers) + "};\n" + "  mxm::update<mxm::Batch<" + spelled(program.types) + ", " +
         text(int{program.form}) + ">, " + join(names) + ">(\n      {" + join(others) +
         "}, states, numbers);\n";
}

}  // namespace

int team(double threads) {
  int size = 1;
  while (size < std::min<double>(threads, kThreads)) size *= 2;
  return size;
}

std::vector<Parameter> Program::parameters() const {
  if (!known.empty()) return general_parameters(types, facts);
  std::vector<Parameter> all;
  all.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i)
    all.push_back({Parameter::kInput, types[i], kInputs[i]});
  int64_t numbers = 0;
  for (size_t i = 0; i < kernels.size(); ++i) {
    all.push_back({Parameter::kState, MXM_FLOAT64, "state" + text(int64_t(i))});
    // This update's number, the previous one's, and the parameters.
    numbers += 2 + kernels[i]->param_count;
  }
  for (const char* name : {"phase", "scored", "classes", "inner", "steps", "weight_repeat",
                           "one_hot_width", "lanes", "crew", "has_ignore_label"}) {
    all.push_back({Parameter::kScalar, MXM_INT64, name});
  }
  all.push_back({Parameter::kScalar, MXM_FLOAT64, "ignore_label"});
  for (int64_t i = 0; i < numbers; ++i) {
    all.push_back({Parameter::kScalar, MXM_FLOAT64, "number" + text(i)});
  }
  return all;
}

std::string Program::source(int capability) const {
  std::string code = "#define MXM_CARD " + text(capability) + "\n" + kRuntimeSource +
                     (known.empty() ? "" : kGeneralSource);
  // Two packages may have the same kernel.
  std::set<std::string> included;
  for (const CudaKernel* kernel : kernels) {
    if (included.insert(kernel->name).second) code += kernel->source;
  }
  const std::vector<Parameter> all = parameters();
  std::vector<std::string> declared;
  for (const auto& [kind, dtype, name] : all) {
    const char* type = kind == Parameter::kInput   ? "const void* "
                       : kind == Parameter::kState ? "double* "
                       : dtype == MXM_INT64        ? "long long "
                                                   : "double ";
    declared.push_back(type + name);
  }
  code += text("extern \"C\" __global__ void __launch_bounds__(mxm::kThreads) ") + kEntry;
  code += "(" + join(declared) + ") {\n";
  return code + (known.empty() ? fused_body : general_body)(*this, all) + "}\n";
}

Grid grid_for(const Program& program, const Geometry& g, int64_t binned) {
  const auto reads_rows = [](const CudaKernel* kernel) { return kernel->whole_rows; };
  int lanes = 1;
  if (g.form == kPredRows &&
      std::any_of(program.kernels.begin(), program.kernels.end(), reads_rows)) {
    lanes = team(double(g.classes) / kPerThread);
    if (g.inner > 1) {
      // Neighbouring samples lie side by side, so sharing a row pays only while they are few.
      const double wanted = std::max(64.0 * kThreads / double(g.scored), 32 / double(g.inner));
      lanes = std::min(lanes, team(wanted));
    } else if ((lanes == 64 || lanes == 128) && g.scored >= kMaxBlocks) {
      // Enough rows to fill the card with teams that need no barrier.
      lanes = 32;
    }
  }
  const int crew = team(double(lanes * g.steps));
  const bool has_rows = g.form == kPredRows || g.form == kPredIndices;
  // A thread ends with sums in float64, so once the card is busy each takes more values.
  const int64_t for_values = std::clamp(kBusy, g.scored / 32, g.scored / 8);
  const int64_t threads = has_rows ? g.scored / g.steps * crew : for_values;
  return {blocks(threads), lanes, crew, binned > kLargeState ? blocks(binned / 4) : 0};
}

}  // namespace mxm::gpu
