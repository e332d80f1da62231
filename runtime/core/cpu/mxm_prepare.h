// The step before a batch is scored that applies `classes` and `time_major`. Kernels, programs and
// the ndarray back end then see only positions, and arrays that are in one order.
#ifndef MXM_PREPARE_H_
#define MXM_PREPARE_H_

#include "mxm_time_major.h"

namespace mxm {

// A value that is no class becomes this or less.
constexpr double kFirstStray = -2;

// What `classes` makes of an input. Labels are classes among which `ignore_label` may be, and
// decisions are classes or probabilities, as all of them together tell.
enum class Reading { kAsIs, kAsClasses, kAsLabels, kAsDecisions };
Reading reading_of(const Definition& definition, const Description::Input& input, int dtype,
                   const Geometry& geometry);

// Refuses an input whose type cannot tell the classes apart.
void check_class_types(const Definition& definition, const Batch& batch, const Geometry& geometry);

class Prepared {
 public:
  Prepared(const Definition& definition, const Batch& given, const Geometry& lined_up);

  // The fault of a metric that scored this batch, in terms of what the caller gave.
  [[nodiscard]] Fault as_given(const Description& info, Fault fault) const;

  Batch batch;
  Geometry geometry;

 private:
  // It lasts as long as this does, and is not cleared.
  void* reserve(int64_t bytes);
  void map_classes(Array& array, bool can_be_ignored, bool keeps_others);
  void map_decisions(Array& pred);
  void put_in_order();
  void transpose(Array& array, int64_t rows, int64_t columns);
  void spell_out_weights();

  const Definition& definition_;
  const Batch& given_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<std::string_view> mapped_;
  int64_t steps_ = 0, samples_ = 0;
  bool steps_first_ = false, is_ambiguous_ = false;
};

}  // namespace mxm

#endif  // MXM_PREPARE_H_
