// The CUDA source for a list of metrics, and the shape of its launch.
#ifndef MXM_PROGRAM_H_
#define MXM_PROGRAM_H_

#include "mxm_array.h"

#include <array>
#include <string>
#include <tuple>
#include <vector>

namespace mxm::gpu {

// The files of runtime/cuda and of its folder `general`, joined. They are generated with the core's
// own kernels.
extern const char kRuntimeSource[], kGeneralSource[];

// These are also in that source.
constexpr int kThreads = 256, kMaxBlocks = 1024;
enum Phase { kScoreAndCommit, kScore, kCommitBins };

constexpr const char* kEntry = "mxm_update";
// A fused multiply-add could move a value across the edge of a bin that the CPU keeps it in.
constexpr std::array kOptions{"--std=c++14", "--device-as-default-execution-space", "--fmad=false"};

// The arrays that a kernel reads, and the type flag of one that is not there.
constexpr std::array kInputs{"label", "pred", "weights"};
constexpr int kAbsent = -1;

// One of the entry's arguments, each of which takes eight bytes.
struct Parameter {
  enum Kind { kInput, kState, kScalar } kind;
  int dtype;
  std::string name;
};

// All that a build depends on. Shapes and parameters are arguments, so they need no new one.
struct Program {
  std::vector<const CudaKernel*> kernels;
  std::vector<int> types;  // Of the arrays that it reads.
  PredForm form;
  // Only for a general kernel: the further arguments of its `Known`, and the number of its facts.
  std::vector<int> known;
  size_t facts = 0;

  std::vector<Parameter> parameters() const;
  std::string source(int capability) const;

  bool operator<(const Program& other) const {
    return std::tie(kernels, types, form, known) <
           std::tie(other.kernels, other.types, other.form, other.known);
  }
};

// The least power of two that is enough, up to a block.
int team(double threads);

struct Grid {
  int blocks;
  // The threads that read one row, and those that share the steps of one sequence.
  int lanes, crew;
  // The blocks of a second launch that commits the bins; 0 if there is none.
  int commit_blocks;
};

// `binned` is the size of the largest state with bins. The grid depends on no card, so neither
// does the order in which sums are taken.
Grid grid_for(const Program& program, const Geometry& batch, int64_t binned);

}  // namespace mxm::gpu

#endif  // MXM_PROGRAM_H_
