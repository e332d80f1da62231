#include "mxm_accumulator.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>

#include "mxm_error.h"

namespace mxm {
namespace {

// The bound on run-ahead, for each device. Two updates are always allowed, however large.
constexpr int64_t kMaxQueued = 16, kMaxQueuedBytes = int64_t(256) << 20;
constexpr std::chrono::milliseconds kPatience{50};

struct Monitor {
  std::mutex mutex;
  std::condition_variable progress;
};

// Never freed, since the engine releases its functions while the process exits. A forked child
// gets a new one, as threads that it does not have may have been using the old.
Monitor* monitor = [] {
  pthread_atfork(nullptr, nullptr, [] { monitor = new Monitor; });
  return new Monitor;
}();

}  // namespace

Lock lock_accumulators() { return Lock(monitor->mutex); }

Accumulator::Accumulator(Definition given) : definition(std::move(given)) {
  const int64_t classes = definition.options.num_classes;
  if (classes || !definition.info->fixes_classes) {
    plan_ = std::make_shared<StatePlan>(definition, classes);
  }
}

bool Accumulator::idle() const {
  return std::all_of(lanes_.begin(), lanes_.end(),
                     [](auto& each) { return !each.second.queued(); });
}

bool Accumulator::empty() const {
  const auto bare = [](const std::vector<double>& state) {
    return state.empty() || !state[kSamples];
  };
  return idle() && bare(earlier_) && std::all_of(lanes_.begin(), lanes_.end(), [&](auto& each) {
           return bare(each.second.state);
         });
}

// Another thread may keep the queue from ever being empty.
bool Accumulator::wait(Lock& lock, bool again) {
  if (!again) {
    for (auto& each : lanes_) each.second.awaited = each.second.issued;
  }
  const auto done = [this] {
    const auto reached = [](auto& each) { return each.second.committed >= each.second.awaited; };
    return std::all_of(lanes_.begin(), lanes_.end(), reached);
  };
  return done() || monitor->progress.wait_for(lock, kPatience, done);
}

bool Accumulator::make_room(Lock& lock, mxm_device device, int64_t classes) {
  // Whether the number of classes may change depends on whether the queued batches count.
  if (classes && plan_ && plan_->classes && plan_->classes != classes) return wait(lock, false);
  const Lane& queue = lane(device);
  const auto within = [&](int64_t most) {
    return queue.queued() < 2 || (queue.queued() <= most && queue.queued_bytes < kMaxQueuedBytes);
  };
  // Letting half of the queue drain costs one wake-up for several updates.
  return within(kMaxQueued - 1) ||
         monitor->progress.wait_for(lock, kPatience, [&] { return within(kMaxQueued / 2); });
}

std::shared_ptr<const StatePlan> Accumulator::plan_for(int64_t classes) const {
  if (classes == 0) return plan_;
  if (classes != accepted_classes_) definition.check_requirements(classes);
  if (plan_ && (!plan_->classes || plan_->classes == classes)) return plan_;
  if (plan_ && (!empty() || definition.options.num_classes)) {
    refuse(definition.info->name, ": got ", classes, " classes, but its state is for ",
           plan_->classes, "; reset it or use another instance");
  }
  return std::make_shared<StatePlan>(definition, classes);
}

void Accumulator::adopt(const std::shared_ptr<const StatePlan>& plan) {
  if (plan == plan_) return;
  plan_ = plan;
  earlier_.clear();
  for (auto& each : lanes_) each.second.state.clear();
}

bool Accumulator::begin(Ticket& ticket) {
  adopt(ticket.plan);
  accepted_classes_ = ticket.geometry.classes;
  ticket.geometry.update = ++updates_;
  ticket.geometry.state_size = plan_ ? plan_->size : 0;
  return definition.options.sync && updates_ % definition.options.sync == 0;
}

void Accumulator::enqueue(Ticket& ticket) {
  Lane& queue = lane(ticket.device);
  queue.used = true;
  queue.queued_bytes += ticket.bytes;
  ticket.turn = queue.issued++;
  ticket.generation = generation_;
}

void Accumulator::commit(const Ticket& ticket, const Partial& result,
                         std::shared_ptr<Failure> failure) {
  Lane& queue = lane(ticket.device);
  if (ticket.turn != queue.committed) {
    queue.parked.emplace(ticket.turn, Parked{ticket, result, std::move(failure)});
    return;
  }
  const bool was_long = queue.queued() > kMaxQueued / 2;
  const bool was_heavy = queue.queued_bytes >= kMaxQueuedBytes;
  const bool was_awaited = queue.committed < queue.awaited;
  apply(queue, ticket, result, std::move(failure));
  while (!queue.parked.empty() && queue.parked.begin()->first == queue.committed) {
    Parked& next = queue.parked.begin()->second;
    apply(queue, next.ticket, next.result, std::move(next.failure));
    queue.parked.erase(queue.parked.begin());
  }
  if ((was_awaited && queue.committed >= queue.awaited) || !queue.queued() || was_heavy ||
      (was_long && queue.queued() <= kMaxQueued / 2)) {
    monitor->progress.notify_all();
  }
}

void Accumulator::apply(Lane& queue, const Ticket& ticket, const Partial& result,
                        std::shared_ptr<Failure> failure) {
  ++queue.committed;
  queue.queued_bytes -= ticket.bytes;
  if (ticket.generation != generation_) return;
  if (result.fault.kind) record(result.fault, ticket.geometry, std::move(failure));
  else plan_->merge(cells(queue.state), result);
}

double* Accumulator::cells(std::vector<double>& state) const {
  if (state.empty()) state = plan_->blank();
  return state.data();
}

void Accumulator::record(const Fault& fault, const mxm_geometry& geometry,
                         std::shared_ptr<Failure> failure) {
  const int64_t more = report_.fault.kind ? report_.more + 1 : 0;
  if (!more || geometry.update < report_.geometry.update)
    report_ = {fault, geometry, std::move(failure)};
  report_.more = more;
}

void Accumulator::add_batch(mxm_device device, std::vector<double> state, bool finish) {
  if (!plan_ || int64_t(state.size()) != plan_->size) {
    refuse(definition.info->name, ": a state of ", int64_t(state.size()), " numbers does not fit");
  }
  if (finish) definition.finish_batch(state.data(), plan_->offsets.data(), plan_->classes);
  lane(device).used = true;
  plan_->merge(cells(lane(device).state), state.data());
}

void Accumulator::add_state(int window, const double* state, int64_t size, int64_t classes) {
  if (size == 0) return;
  const bool sized = classes >= 0 && (classes > 0) == definition.info->fixes_classes;
  const auto plan = sized ? plan_for(classes) : nullptr;
  if (!plan || plan->size != size) {
    refuse(definition.info->name, ": a state of ", size, " numbers for ", classes,
           " classes does not fit this metric");
  }
  adopt(plan);
  if (window == MXM_EARLIER) plan_->merge(cells(earlier_), state);
  else plan_->merge(cells(lane({MXM_CPU, 0}).state), state);
}

std::vector<double> Accumulator::state(int window) const {
  if (!plan_) return {};
  std::vector<double> total = plan_->blank();
  if (window != MXM_LOCAL && !earlier_.empty()) total = earlier_;
  if (window == MXM_EARLIER) return total;
  for (const auto& each : lanes_) {
    if (!each.second.state.empty()) plan_->merge(total.data(), each.second.state.data());
  }
  return total;
}

std::vector<mxm_device> Accumulator::devices() const {
  std::vector<mxm_device> found;
  for (const auto& [device, queue] : lanes_) {
    if (queue.used) found.push_back({device.first, device.second});
  }
  return found;
}

void Accumulator::reset() {
  ++generation_;
  updates_ = 0;
  report_ = {};
  earlier_.clear();
  for (auto& each : lanes_) {
    each.second.state.clear();
    each.second.used = false;
  }
  if (plan_ && plan_->classes && !definition.options.num_classes) plan_ = nullptr;
}

void Accumulator::reset_local() {
  earlier_ = state(MXM_GLOBAL);
  for (auto& each : lanes_) each.second.state.clear();
}

}  // namespace mxm
