// The warnings that a value may mislead. A metric gives each of them once.
#ifndef MXM_ADVICE_H_
#define MXM_ADVICE_H_

#include <atomic>
#include <mutex>
#include <set>

#include "mxm_definition.h"

namespace mxm {

class Advice {
 public:
  // Notes what the state will not tell about a batch in host memory.
  void watch(const Definition& definition, const Batch& batch, const Geometry& geometry);
  // `conditions` are those of the spec's warnings, or null.
  void give(const Definition& definition, const std::string& name, const Value* conditions);

 private:
  enum Seen { kZero = 1, kOne = 2, kIgnored = 4, kColumns = 8 };

  std::atomic<int> seen_{0};
  std::mutex telling_;
  std::set<std::string> told_;
};

// `text` with its flags as the language writes them.
std::string in_language(std::string text);

}  // namespace mxm

#endif  // MXM_ADVICE_H_
