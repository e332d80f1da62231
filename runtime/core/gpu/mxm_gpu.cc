#include "mxm_gpu.h"

#include <cmath>

#include "mxm_job.h"
#include "mxm_member.h"
#include "mxm_trial.h"

namespace mxm::gpu {
namespace {

// More metrics in one launch would cost registers, and time to compile.
constexpr size_t kMostMembers = 8;

// MXNet's for its own predictions. Otherwise a stream that has an input, or else the default one.
std::shared_ptr<Queue> queue_for(const Batch& batch, Device device) {
  const Array &pred = batch["pred"], &label = batch["label"];
  const bool follows_label = pred.device.type == kCpu && label.ndarray && label.device.type == kGpu;
  if (pred.ndarray || follows_label) return engine_queue(device.id);
  const auto is_there = [&](const Array& x) {
    return x.present && !x.ndarray && x.device == device;
  };
  const auto first = std::find_if(batch.inputs.begin(), batch.inputs.end(), is_there);
  void* const stream = is_there(pred)                ? pred.stream
                       : first != batch.inputs.end() ? first->stream
                                                     : nullptr;
  return or_unusable([&] { return stream_queue(device.id, stream); });
}

bool is_fused(const Claim& claim) {
  return claim.accumulator->definition.cuda && !claim.ticket.geometry.masked;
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
  if (claim.ticket.device.type != kGpu || !metric.definition.general_cuda) return false;
  const Lock lock = lock_accumulators();
  if (!metric.gpu) metric.gpu = std::make_shared<Member>();
  return metric.gpu->has_kernels;
}

// One batch on its way. A claim leaves `claims` when it is committed.
class Dispatch {
 public:
  Dispatch(Batch& batch, std::vector<Claim>& claims) : batch_(batch), claims_(claims) {}

  void run() {
    // Those before `first` are for the host.
    for (size_t first = 0; first < claims_.size();) first += !launch(first);
    if (claims_.empty()) return;
    // Kept samples stay in the order of their updates.
    for (const Claim& claim : claims_) {
      if (claim.ticket.plan->kept_width) collect(*claim.accumulator);
    }
    // The job copies NDArrays itself, without waiting.
    std::vector<std::vector<char>> copies;
    for (Array& input : batch_.inputs) {
      if (!input.ndarray && input.device.type == kGpu) copies.push_back(bring_to_host(input));
    }
    start_job(std::move(batch_), std::exchange(claims_, {}));
  }

 private:
  // Commits that claim and any that can share its launch, or returns false.
  bool launch(size_t first) {
    if (!has_kernels(claims_[first])) return false;
    std::vector<Claim> group{claims_[first]};
    for (size_t i = first + 1; is_fused(group[0]) && i < claims_.size(); ++i) {
      const Claim& claim = claims_[i];
      if (is_fused(claim) && has_kernels(claim) && can_join(group, claim)) group.push_back(claim);
    }
    try {
      const std::shared_ptr<Queue> queue = queue_for(batch_, group[0].ticket.device);
      if (is_fused(group[0])) {
        launch_fused({queue, {}, group});
      } else if (!launch_general(queue, group[0])) {
        return false;
      }
    } catch (const Unusable& unusable) {
      give_up(group, unusable.why);
      return false;
    } catch (const Error& error) {
      if (!is_out_of_memory(error)) throw;
      return false;
    }
    commit_fault(group, kNoFault, nullptr);
    for (const Claim& done : group) {
      claims_.erase(std::find_if(claims_.begin(), claims_.end(), [&](const Claim& claim) {
        return claim.accumulator == done.accumulator && claim.ticket.turn == done.ticket.turn;
      }));
    }
    return true;
  }

  void launch_fused(Launch launch) {
    Program& program = launch.program;
    std::vector<Member*> members;
    for (const auto& [metric, ticket] : launch.claims) {
      program.kernels.push_back(metric->definition.cuda);
      program.form = ticket.geometry.form;
      members.push_back(metric->gpu.get());
    }
    const bool has_label = launch.claims[0].accumulator->definition.kernel->has_label;
    program.types.reserve(kInputs.size());
    for (const char* name : kInputs) {
      const Array& input = batch_[name];
      const bool is_read = input.present && (has_label || input.name != "label");
      program.types.push_back(is_read ? launch.queue->placed_type(input.dtype) : kAbsent);
    }

    Trial& trial = Trial::of(*launch.queue, launch.claims[0].ticket.device.id, program);
    void* function = trial.passed();
    if (!function) {
      function = trial.run(*launch.queue, program,
                           [&](void* built) { return rehearse(launch, built), true; });
    }
    std::vector<Memory> inputs(kInputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (program.types[i] != kAbsent) inputs[i] = place(launch.queue, batch_[kInputs[i]]);
    }

    std::sort(members.begin(), members.end(), std::less<>());  // One order for all threads.
    std::array<std::unique_lock<std::mutex>, kMostMembers> locks;
    for (size_t i = 0; i < members.size(); ++i) locks[i] = std::unique_lock(members[i]->mutex);
    std::vector<DeviceState*> states;
    states.reserve(launch.claims.size());
    for (const Claim& claim : launch.claims) {
      states.push_back(&claim.accumulator->gpu->state_for(claim, launch.queue));
    }
    launch.run(function, inputs, states);
  }

  bool launch_general(const std::shared_ptr<Queue>& queue, const Claim& claim) {
    const General general(claim, batch_, *queue);
    if (!general.can_run()) return false;
    Member& member = *claim.accumulator->gpu;
    const std::lock_guard<std::mutex> lock(member.mutex);
    std::vector<Memory> placed;
    const auto place_all = [&] {
      placed.clear();
      for (const Array* array : general.arrays) {
        placed.push_back(array->present ? place(queue, *array) : nullptr);
      }
      placed.push_back(member.table_for(general.table, queue));
    };

    Trial& trial = Trial::of(*queue, claim.ticket.device.id, general.program);
    void* function = trial.passed();
    if (!function) {
      // No made-up batch would suit every metric, so the trial is on this one.
      Batch host = batch_;
      std::vector<std::vector<char>> copies;
      for (Array& input : host.inputs) {
        if (input.ndarray || input.device.type == kGpu) copies.push_back(bring_to_host(input));
      }
      const Partial cpu = *score(host, {claim}, true)[0];
      free_results();
      function = trial.run(*queue, general.program, [&](void* built) {
        place_all();
        const Deferred deferred{queue, claim.ticket, general.results,
                                general.launch(*queue, built, placed)};
        std::shared_ptr<Failure> failure;
        const Partial gpu = deferred.read(claim.accumulator->definition, failure);
        compare(claim, gpu, failure, cpu, Tried::kOnUsersBatch);
        return !cpu.fault.kind && cpu.cells[kSamples] > 0 && cpu.cells[kNans] == 0;
      });
    }
    place_all();
    member.defer(claim, queue, general, function, placed);
    return true;
  }

  // The launches of a batch share its copies.
  Memory place(const std::shared_ptr<Queue>& queue, const Array& input) {
    for (const Placed& each : placed_) {
      if (each.queue == queue && each.input == &input) return each.memory;
    }
    placed_.reserve(batch_.inputs.size());
    return placed_.emplace_back(Placed{queue, &input, queue->place(input)}).memory;
  }

  static void give_up(const std::vector<Claim>& claims, const std::string& why) {
    for (const Claim& claim : claims) {
      if (!claim.accumulator->gpu->has_kernels.exchange(false)) continue;
      warn("other", text(claim.accumulator->definition.info->name) +
                        " cannot use its CUDA kernel, so it copies batches to the CPU: " +
                        why.substr(0, why.find("\nStack trace")));
    }
  }

  struct Placed {
    std::shared_ptr<Queue> queue;
    const Array* input;
    Memory memory;
  };

  Batch& batch_;
  std::vector<Claim>& claims_;
  std::vector<Placed> placed_;
};

}  // namespace

void start(Batch batch, std::vector<Claim> claims) noexcept {
  attempt([&] { Dispatch(batch, claims).run(); },
          [&](int fault, const auto& failure) { commit_fault(claims, fault, failure); });
}

void collect(Accumulator& metric) {
  if (const Lock lock = lock_accumulators(); !metric.gpu) return;
  const std::lock_guard<std::mutex> lock(metric.gpu->mutex);
  metric.gpu->collect(metric);
}

}  // namespace mxm::gpu
