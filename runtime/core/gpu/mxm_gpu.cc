#include "mxm_gpu.h"

#include <atomic>
#include <cmath>
#include <list>
#include <set>

#include "mxm_error.h"
#include "mxm_job.h"
#include "mxm_trial.h"

namespace mxm::gpu {

// What one metric has on GPUs. Its mutex comes before the accumulators' lock.
struct Member {
  std::mutex mutex;
  std::list<DeviceState> states;
  std::atomic<bool> has_kernels{true};  // False once one could not be built or was wrong.
  // Kept, with their spare memory, from one `get` to the next: to end one waits for the GPU.
  std::set<std::shared_ptr<Queue>> queues;
};

namespace {

// More metrics in one launch would cost registers, and time to compile.
constexpr size_t kMostMembers = 8;
// A program that makes a stream for each batch would otherwise collect queues.
constexpr size_t kMostQueues = 64;

// A state stays until the metric has it, so a failure here loses nothing.
void collect_states(Accumulator& metric, std::list<DeviceState>& states) {
  for (; !states.empty(); states.pop_front()) {
    DeviceState& state = states.front();
    if (const Lock lock = lock_accumulators(); !metric.is_current(state.ticket)) continue;
    const DeviceState::Contents contents = state.read();
    const Lock lock = lock_accumulators();
    metric.take_back(state.ticket, contents.cells, contents.report);
  }
}

// With room for another launch.
DeviceState& state_for(const Claim& claim, const std::shared_ptr<Queue>& queue) {
  Accumulator& metric = *claim.accumulator;
  const int64_t generation = claim.ticket.generation;
  std::list<DeviceState>& states = metric.gpu->states;
  states.remove_if([&](const DeviceState& state) { return state.ticket.generation < generation; });
  const auto found = std::find_if(states.begin(), states.end(), [&](const DeviceState& state) {
    return state.queue == queue && state.ticket.generation == generation;
  });
  if (found != states.end() && found->make_room()) return *found;
  std::set<std::shared_ptr<Queue>>& queues = metric.gpu->queues;
  const bool too_many = queues.size() >= kMostQueues && !queues.count(queue);
  if (found != states.end() || too_many) collect_states(metric, states);
  if (too_many) queues.clear();
  queues.insert(queue);
  DeviceState& state = states.emplace_back(queue, *metric.definition.cuda, claim.ticket);
  const Lock lock = lock_accumulators();
  metric.lend(claim.ticket);
  return state;
}

// That of the predictions' library or, if they are in host memory, of the labels' or MXNet.
std::shared_ptr<Queue> queue_for(const Batch& batch, Device device) {
  const Array& pred = batch["pred"];
  const Array& lead = pred.ndarray || pred.device.type == kGpu ? pred : batch["label"];
  if (lead.ndarray || lead.device.type != kGpu) return engine_queue(device.id);
  for (const Array* input : {&lead, &batch["label"]}) {
    if (!input->ndarray && input->device == device) return stream_queue(device.id, input->stream);
  }
  return stream_queue(device.id, nullptr);
}

bool can_join(const std::vector<Claim>& group, const Claim& claim) {
  const auto facts = [](const Claim& each) {
    const Definition& own = each.accumulator->definition;
    const Geometry& g = each.ticket.geometry;
    const double ignored = own.options.has_ignore_label ? own.options.ignore_label : 0;
    return std::tuple(each.ticket.device, own.kernel->layout, own.kernel->has_label,
                      own.options.has_ignore_label, std::isnan(ignored),
                      std::isnan(ignored) ? 0 : ignored, g.scored, g.classes, g.inner, g.steps,
                      g.weight_repeat, g.one_hot_width, g.form);
  };
  // One launch cannot add to a state twice.
  const auto is_same = [&](const Claim& other) { return other.accumulator == claim.accumulator; };
  return group.size() < kMostMembers && facts(group[0]) == facts(claim) &&
         std::none_of(group.begin(), group.end(), is_same);
}

bool has_kernels(const Claim& claim) {
  Accumulator& metric = *claim.accumulator;
  if (claim.ticket.device.type != kGpu || !metric.definition.cuda) return false;
  if (claim.ticket.geometry.masked) return false;
  const Lock lock = lock_accumulators();
  if (!metric.gpu) metric.gpu = std::make_shared<Member>();
  return metric.gpu->has_kernels;
}

// One batch on its way. A claim leaves `claims` when it is committed.
class Dispatch {
 public:
  Dispatch(Batch& batch, std::vector<Claim>& claims) : batch_(batch), claims_(claims) {}

  void run() {
    for (size_t first = 0; first < claims_.size();) {
      if (!has_kernels(claims_[first])) {
        ++first;
        continue;
      }
      std::vector<Claim> group{claims_[first]};
      for (size_t i = first + 1; i < claims_.size(); ++i) {
        if (has_kernels(claims_[i]) && can_join(group, claims_[i])) group.push_back(claims_[i]);
      }
      launch(std::move(group));
    }
    if (claims_.empty()) return;
    // The job copies NDArrays itself, without waiting.
    std::vector<std::vector<char>> copies;
    for (Array& input : batch_.inputs) {
      if (!input.ndarray && input.device.type == kGpu) copies.push_back(bring_to_host(input));
    }
    start_job(std::move(batch_), std::exchange(claims_, {}));
  }

 private:
  // Commits the claims, or finds that their metrics have no kernels.
  void launch(std::vector<Claim> group) {
    Launch launch{queue_for(batch_, group[0].ticket.device), {}, std::move(group)};
    Program& program = launch.program;
    std::set<Member*> members;  // In one order for all threads.
    for (const auto& [metric, ticket] : launch.claims) {
      program.kernels.push_back(metric->definition.cuda);
      program.form = ticket.geometry.form;
      members.insert(metric->gpu.get());
    }
    const bool has_label = launch.claims[0].accumulator->definition.kernel->has_label;
    for (size_t i = 0; i < kInputs.size(); ++i) {
      const Array& input = batch_[kInputs[i]];
      const bool is_read = input.present && (has_label || input.name != "label");
      program.types[i] = is_read ? launch.queue->placed_type(input.dtype) : kAbsent;
    }

    std::array<Memory, kInputs.size()> inputs;
    const Tried& outcome = tried(launch);
    if (!outcome.function) return give_up(launch.claims, outcome.why_not);
    for (size_t i = 0; i < kInputs.size(); ++i) {
      if (program.types[i] == kAbsent) continue;
      Memory& placed = placed_[{launch.queue, i}];
      if (!placed) placed = launch.queue->place(batch_[kInputs[i]]);
      inputs[i] = placed;
    }

    std::vector<std::unique_lock<std::mutex>> locks;
    locks.reserve(members.size());
    for (Member* member : members) locks.emplace_back(member->mutex);
    std::vector<DeviceState*> states;
    states.reserve(launch.claims.size());
    for (const Claim& claim : launch.claims) states.push_back(&state_for(claim, launch.queue));
    launch.run(outcome.function, inputs, states);
    commit_fault(launch.claims, kNoFault, nullptr);
    for (const Claim& done : launch.claims) {
      claims_.erase(std::find_if(claims_.begin(), claims_.end(), [&](const Claim& claim) {
        return claim.accumulator == done.accumulator && claim.ticket.turn == done.ticket.turn;
      }));
    }
  }

  static void give_up(const std::vector<Claim>& claims, const std::string& why) {
    for (const Claim& claim : claims) {
      if (!claim.accumulator->gpu->has_kernels.exchange(false)) continue;
      warn("other", text(claim.accumulator->definition.info->name) +
                        " cannot use its CUDA kernel, so it copies batches to the CPU: " +
                        why.substr(0, why.find("\nStack trace")));
    }
  }

  Batch& batch_;
  std::vector<Claim>& claims_;
  std::map<std::pair<std::shared_ptr<Queue>, size_t>, Memory> placed_;
};

}  // namespace

void start(Batch batch, std::vector<Claim> claims) noexcept {
  try {
    try {
      Dispatch(batch, claims).run();
    } catch (const Error& error) {
      const auto failure = std::make_shared<Failure>();
      failure->message = error.message;
      commit_fault(claims, kUpstream, failure);
    }
  } catch (...) {
    commit_fault(claims, kOutOfMemory, nullptr);
  }
}

void collect(Accumulator& metric) {
  if (const Lock lock = lock_accumulators(); !metric.gpu) return;
  const std::lock_guard<std::mutex> lock(metric.gpu->mutex);
  collect_states(metric, metric.gpu->states);
}

}  // namespace mxm::gpu
