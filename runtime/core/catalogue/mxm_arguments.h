// A metric's arguments: which are valid, and what they mean.
#ifndef MXM_ARGUMENTS_H_
#define MXM_ARGUMENTS_H_

#include "mxm_array.h"
#include "mxm_classes.h"
#include "mxm_description.h"

namespace mxm {

// Whole numbers travel as float64.
constexpr double kLargestWhole = 0x1p53;

enum class Compute { kOnPred, kOnLabel, kOnDevice };

// kUnset pools as kPooled does, but nobody has said that this is meant.
enum class Multioutput { kUnset, kPooled, kRawValues, kUniformAverage, kVarianceWeighted };

// Which inputs have the step before the sample.
struct TimeMajor {
  bool label = false, pred = false;

  explicit operator bool() const { return label || pred; }
};

struct Options {
  double ignore_label = 0;  // NaN ignores the labels that are NaN. With classes, a position.
  int64_t num_classes = 0;  // 0: take it from the predictions.
  int64_t sync = 0;         // Wait after this many updates; 0 never does.
  int64_t max_kept = int64_t(1) << 27;  // Numbers: 1 GiB.
  int axis = 0;
  bool has_ignore_label = false, has_axis = false;
  Compute compute = Compute::kOnPred;
  Device device{kCpu, 0};
  bool fused = true;
  TimeMajor time_major;
  std::shared_ptr<const Classes> classes;
  // The same, if numbers have to be turned into positions; and whether that goes for what a binary
  // metric is given in place of probabilities.
  const Classes* mapping = nullptr;
  bool maps_decisions = false;
  // Equal for metrics that prepare a batch alike, and empty for those that read it as it is.
  std::string preparation;
  Multioutput multioutput = Multioutput::kUnset;
  bool samplewise = false;

  bool has_groups() const { return samplewise || multioutput > Multioutput::kPooled; }
};

struct Settings {
  // Refuses what does not fit the description.
  Settings(const Description& description, const Value& given);

  std::string display_name;
  // A map of all arguments but `name`, each in its own type.
  Value arguments = Value::map();
  // One number for each parameter: a flag as 0 or 1, a choice as its position, an array as its
  // size. The values of the arrays follow.
  std::vector<double> params;
  Options options;
};

int64_t whole(const std::string& name, const Value& value, double low, double high = kLargestWhole);

std::string name_of(Device device);

// Whether two arguments mean the same. NaN does as NaN.
bool same_argument(const Value& first, const Value& second);

}  // namespace mxm

#endif  // MXM_ARGUMENTS_H_
