#include "mxm_device_state.h"

#include "mxm_rounding.h"

#include <algorithm>

namespace mxm::gpu {
namespace {

// The header of the memory, as in 4_members.cuh.
enum Cell {
  kLaunches,
  kLastUpdate,
  kFaults,
  kFaultKind,
  kFaultUpdate,
  kFaultRow,
  kFaultValue,
  kFaultClasses,
  kFaultSteps,
  kFaultOneHotWidth,
  kFaultForm,
  kHeader = 16
};

}  // namespace

DeviceState::DeviceState(std::shared_ptr<Queue> own, const CudaKernel& kernel, Ticket first)
    : queue(std::move(own)),
      ticket(std::move(first)),
      memory(queue->zeros(kHeader + 2 * ticket.plan->size + int64_t{kernel.parts} * kMaxBlocks)) {}

bool DeviceState::make_room() {
  if (!failure_.empty()) return false;
  if (unmarked_ < kMaxQueued / 2 && unmarked_bytes_ < kMaxQueuedBytes / 2) return true;
  if (marker_) failure_ = queue->wait(marker_);
  if (!failure_.empty()) return false;
  marker_ = queue->marker(memory);
  unmarked_ = unmarked_bytes_ = 0;
  return true;
}

void DeviceState::note_launch(const Ticket& launched) {
  recent_[launches_++ % recent_.size()] = last_update = launched.geometry.update;
  ++unmarked_;
  unmarked_bytes_ += launched.bytes;
}

// The next that came here, or simply the next if that is too long ago.
int64_t DeviceState::update_after(int64_t update) const {
  const int64_t oldest = std::max<int64_t>(0, launches_ - int64_t(recent_.size()));
  if (oldest == 0 || std::count(recent_.begin(), recent_.end(), update)) {
    for (int64_t i = oldest; i < launches_; ++i) {
      if (recent_[i % recent_.size()] > update) return recent_[i % recent_.size()];
    }
  }
  return update + 1;
}

DeviceState::Contents DeviceState::read() {
  if (std::string said = queue->wait(memory); failure_.empty()) failure_ = std::move(said);
  std::vector<double> cells(kHeader + ticket.plan->size);
  queue->read(memory, cells);
  const auto whole = [&](Cell cell) { return int64_t(cells[cell]); };

  Contents found;
  const int64_t left_out = whole(kFaults) + std::max<int64_t>(0, launches_ - whole(kLaunches));
  if (left_out > 0) {
    Report& report = found.report;
    const int kind = int(whole(kFaultKind));
    report.more = left_out - 1;
    report.fault = {kind ? kind : kUpstream, whole(kFaultRow), cells[kFaultValue]};
    Geometry& batch = report.geometry;
    batch.classes = whole(kFaultClasses), batch.steps = whole(kFaultSteps);
    batch.one_hot_width = whole(kFaultOneHotWidth), batch.form = PredForm(whole(kFaultForm));
    batch.update = whole(kind ? kFaultUpdate : kLastUpdate);
    if (report.fault.kind == kUpstream) {
      // MXNet skips a launch whose input failed, and later ones until that has been raised.
      batch.update = update_after(batch.update);
      if (!failure_.empty()) report.failure = Failure::of(failure_, memory.get());
    }
  }
  if (cells[kHeader + int{kSamples}] > 0) {
    cells.erase(cells.begin(), cells.begin() + kHeader);
    found.cells = std::move(cells);
  }
  return found;
}

void Launch::run(void* function, const std::vector<Memory>& inputs,
                 const std::vector<DeviceState*>& states) const {
  const Geometry& g = claims[0].ticket.geometry;
  const Options& options = claims[0].accumulator->definition.options;
  int64_t binned = 0;
  for (size_t i = 0; i < claims.size(); ++i) {
    if (program.kernels[i]->has_bins) binned = std::max(binned, claims[i].ticket.plan->size);
  }
  const Grid grid = grid_for(program, g, binned);

  // In the order of Program::parameters.
  std::vector<Argument> arguments;
  arguments.reserve(32);
  for (const Memory& input : inputs) arguments.emplace_back().array = input.get();
  for (const DeviceState* state : states) arguments.emplace_back().array = state->memory.get();
  const size_t phase = arguments.size();
  for (const int64_t integer : std::initializer_list<int64_t>{
           grid.commit_blocks ? kScore : kScoreAndCommit, g.scored, g.classes, g.inner, g.steps,
           g.weight_repeat, g.one_hot_width, grid.lanes, grid.crew, options.has_ignore_label}) {
    arguments.emplace_back().integer = integer;
  }
  arguments.emplace_back().real = as_stored(options.ignore_label, program.types[0]);
  for (size_t i = 0; i < claims.size(); ++i) {
    arguments.emplace_back().real = double(claims[i].ticket.geometry.update);
    arguments.emplace_back().real = double(states[i]->last_update);
    for (const double param : claims[i].accumulator->definition.kernel_params) {
      arguments.emplace_back().real = param;
    }
  }

  queue->launch(function, grid.blocks, arguments);
  if (grid.commit_blocks) {
    arguments[phase].integer = kCommitBins;
    queue->launch(function, grid.commit_blocks, arguments);
  }
  for (size_t i = 0; i < claims.size(); ++i) states[i]->note_launch(claims[i].ticket);
}

}  // namespace mxm::gpu
