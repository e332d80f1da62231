#include "mxm_accumulator.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>

#include "mxm_error.h"
#include "mxm_tiles.h"

namespace mxm {
namespace {

std::atomic<int64_t> planned_cells{0};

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

const State* const no_state = new State;  // Likewise never freed.

}  // namespace

Lock lock_accumulators() { return Lock(monitor->mutex); }

int64_t state_bytes() { return planned_cells * int64_t(sizeof(double)); }

std::shared_ptr<Failure> Failure::of(std::string message) {
  auto failure = std::make_shared<Failure>();
  failure->message = std::move(message);
  return failure;
}

std::shared_ptr<Failure> Failure::of(std::string message, void* ndarray) {
  auto failure = of(std::move(message));
  failure->inputs.push_back(mxnet::retain(ndarray));
  return failure;
}

std::string Failure::cause() {
  const std::lock_guard<std::mutex> lock(asking);
  for (size_t i = 0; i < inputs.size() && message.empty(); ++i) {
    message = mxnet::wait(inputs[i].get());
  }
  return message;
}

const State* SharedState::operator->() const {
  return state_ ? state_.get() : no_state;
}

State& SharedState::own() {
  if (state_.use_count() != 1) state_ = std::make_shared<State>(*operator->());
  // A reader lets go of its snapshot without the lock.
  std::atomic_thread_fence(std::memory_order_acquire);
  return const_cast<State&>(*state_);
}

void SharedState::clear() noexcept {
  if (state_.use_count() == 1) own() = {};
  else state_ = nullptr;
}

Accumulator::Accumulator(Definition given) : definition(std::move(given)) {
  const Sizes sizes = definition.given_sizes();
  if (definition.info->lays_out(sizes)) adopt(std::make_shared<StatePlan>(definition, sizes));
}

Accumulator::~Accumulator() { adopt(nullptr); }

bool Accumulator::idle() const {
  return !lent_ && std::all_of(lanes_.begin(), lanes_.end(),
                               [](auto& each) { return !each.second.queued(); });
}

bool Accumulator::is_bound() const {
  return plan_ && (definition.info->lays_out(definition.given_sizes()) || !idle() ||
                   count(MXM_GLOBAL, kSamples) > 0);
}

bool Accumulator::overflows(const StatePlan& plan, double samples) const {
  return plan.kept_width && (count(MXM_GLOBAL, kSamples) + samples) * double(plan.kept_width) >
                                double(definition.options.max_kept);
}

// Another thread may keep the queue from ever being empty.
void Accumulator::await_all() {
  for (auto& each : lanes_) each.second.awaited = each.second.issued;
}

bool Accumulator::wait(Lock& lock) {
  const auto done = [this] {
    const auto reached = [](auto& each) { return each.second.committed >= each.second.awaited; };
    return std::all_of(lanes_.begin(), lanes_.end(), reached);
  };
  if (!done()) monitor->progress.wait_for(lock, kPatience, [&] { return done() || due(); });
  return done();
}

bool Accumulator::make_room(Lock& lock, Device device, const Sizes& sizes) {
  const Lane& queue = lanes_[device];
  const auto within = [&](int64_t most) {
    return queue.queued() < 2 || (queue.queued() <= most && queue.queued_bytes < kMaxQueuedBytes);
  };
  // Whether the sizes may change depends on whether the queued batches count.
  const bool changes = plan_ && !plan_->fits(sizes);
  if (!changes && within(kMaxQueued - 1)) return true;
  if (changes || definition.staged) return await_all(), wait(lock) && !lent_;
  // Letting half of the queue drain costs one wake-up for several updates.
  return monitor->progress.wait_for(lock, kPatience, [&] { return within(kMaxQueued / 2); });
}

std::shared_ptr<const StatePlan> Accumulator::plan_for(Geometry& geometry) const {
  if (geometry.samples == 0) return plan_;
  geometry.widest = accepted_.widest;
  if (!accepted_.samples || geometry.sizes != accepted_.sizes || geometry.form != accepted_.form ||
      geometry.masked != accepted_.masked) {
    definition.check_requirements(geometry.sizes);
    if (definition.info->program_for(geometry)) geometry.widest = rehearse(definition, geometry);
  }
  if (plan_ && plan_->fits(geometry.sizes)) return plan_;
  if (is_bound()) refuse_sizes(definition, geometry.sizes, *plan_);
  return std::make_shared<StatePlan>(definition, geometry.sizes);
}

void refuse_sizes(const Definition& definition, const Sizes& got, const StatePlan& held) {
  refuse(definition.info->name, ": got ", held.misfit(*definition.info, got, ", but its state is for "),
         "; reset it or use another instance");
}

void Accumulator::adopt(const std::shared_ptr<const StatePlan>& plan) noexcept {
  if (plan == plan_) return;
  planned_cells += (plan ? plan->size : 0) - (plan_ ? plan_->size : 0);
  plan_ = plan;
  earlier_.clear();
  for (auto& each : lanes_) each.second.state.clear();
}

void Accumulator::open() {
  for (Kept* kept : {&lanes_[kHost].state.own().kept, &earlier_.own().kept}) {
    kept->reserve(kept->size() + 1);
  }
}

void Accumulator::reserve(Device device) {
  Lane& queue = lanes_[device];
  if (queue.places == queue.queue.size()) queue.queue.emplace_back();
  ++queue.places;
}

bool Accumulator::begin(Ticket& ticket) noexcept {
  adopt(ticket.plan);
  if (ticket.geometry.samples) accepted_ = ticket.geometry;
  ticket.geometry.update = ++updates_;
  if (ticket.geometry.scored) {
    Lane& queue = lane(ticket.device);
    queue.used = true;
    queue.queued_bytes += ticket.bytes;
    ticket.turn = queue.issued++;
    ticket.generation = generation_;
  }
  return definition.options.sync && updates_ % definition.options.sync == 0;
}

void Accumulator::commit(const Ticket& ticket, const Partial& result,
                         const std::shared_ptr<Failure>& failure) noexcept {
  Lane& queue = lane(ticket.device);
  if (ticket.turn == queue.committed && !result.staged) {
    apply(queue, ticket, result, failure);
  } else {
    Queued& parked = queue.queue[ticket.turn - queue.committed];
    parked.ticket = ticket;
    parked.arrived = true;
    parked.failure = failure;
    try {
      parked.result = result;
    } catch (const std::bad_alloc&) {
      parked.result.fault.kind = kOutOfMemory;
    }
    if (definition.staged) monitor->progress.notify_all();
  }
  advance();
}

bool Accumulator::is_staged(const Queued& queued) const {
  const Staged* staged = queued.result.staged.get();
  return staged && !(staged->weight.empty() && staged->parts.empty()) &&
         !queued.result.fault.kind && queued.ticket.generation == generation_;
}

Queued* Accumulator::due() {
  // Scoring one may clear the failure of another's input, so all must have been looked at.
  Queued* found = nullptr;
  for (auto& [device, queue] : lanes_) {
    for (int64_t i = 0; i < queue.awaited - queue.committed; ++i) {
      if (!queue.queue[i].arrived) return nullptr;
      if (!found) found = &queue.queue[i];
    }
  }
  return found;
}

void Accumulator::advance() noexcept {
  for (auto& [device, queue] : lanes_) {
    while (queue.queued() && queue.queue[0].arrived && !is_staged(queue.queue[0])) {
      const Queued& next = queue.queue[0];
      apply(queue, next.ticket, next.result, next.failure);
    }
  }
}

std::vector<std::shared_ptr<Failure>> Accumulator::failures() const {
  std::vector<std::shared_ptr<Failure>> found{report_.failure};
  for (const auto& each : lanes_) {
    for (const Queued& queued : each.second.queue) found.push_back(queued.failure);
  }
  found.erase(std::remove(found.begin(), found.end(), nullptr), found.end());
  return found;
}

void Accumulator::add(Lane& queue, const Ticket& ticket, const Partial& result,
                      const std::shared_ptr<Failure>& failure) noexcept {
  if (ticket.generation != generation_ || (!result.fault.kind && result.cells.empty())) return;
  Fault fault = result.fault;
  if (!fault.kind && overflows(*plan_, result.cells[kSamples])) fault.kind = kTooMany;
  try {
    if (!fault.kind) {
      State& state = queue.state.own();
      if (state.cells.empty()) state.cells = plan_->blank();
      if (!result.kept.empty()) append(state.kept, result.kept);
      plan_->merge(state.cells.data(), result);
    }
  } catch (const std::bad_alloc&) {
    fault.kind = kOutOfMemory;
  }
  if (fault.kind) record({fault, ticket.geometry, failure});
}

void Accumulator::apply(Lane& queue, const Ticket& ticket, const Partial& result,
                        const std::shared_ptr<Failure>& failure) noexcept {
  add(queue, ticket, result, failure);
  const bool was_heavy = queue.queued_bytes >= kMaxQueuedBytes;
  ++queue.committed;
  queue.queued_bytes -= ticket.bytes;
  // The arguments may be its members. The last place, if it was not needed, serves the next update.
  if (--queue.places || queue.queue[0].arrived) queue.queue.pop_front();
  if (queue.committed == queue.awaited || !queue.queued() || was_heavy ||
      queue.queued() == kMaxQueued / 2) {
    monitor->progress.notify_all();
  }
}

void Accumulator::take_back(const Ticket& ticket, const std::vector<double>& cells,
                            const Report& report) {
  if (!is_current(ticket)) return;
  if (!cells.empty()) {
    std::vector<double>& state = lane(ticket.device).state.own().cells;
    if (state.empty()) state = plan_->blank();
    plan_->merge(state.data(), cells.data());
  }
  if (report.fault.kind) record(report);
  --lent_;
}

void Accumulator::take_back(const Ticket& ticket, const Partial& result,
                            const std::shared_ptr<Failure>& failure) noexcept {
  add(lane(ticket.device), ticket, result, failure);
  lent_ -= is_current(ticket);
}

Report Accumulator::tell() noexcept {
  if (told_.fault.kind) record(told_);
  return told_ = std::exchange(report_, {});
}

void Accumulator::record(const Report& report) noexcept {
  const int64_t more = report.more + (report_.fault.kind ? report_.more + 1 : 0);
  announced_ &= report_.fault.kind != kNoFault;
  if (!report_.fault.kind || report.geometry.update < report_.geometry.update) report_ = report;
  report_.more = more;
}

void Accumulator::add_state(const std::shared_ptr<const StatePlan>& plan, State local,
                            State earlier) noexcept {
  adopt(plan);
  const auto add = [&](State& own, State& given) {
    if (own.cells.empty()) return std::swap(own, given);
    plan_->merge(own.cells.data(), given.cells.data());
    own.kept.insert(own.kept.end(), given.kept.begin(), given.kept.end());
  };
  add(lane(kHost).state.own(), local);
  add(earlier_.own(), earlier);
}

template <class Visit>
void Accumulator::each_state(int window, Visit visit) const {
  if (window != MXM_LOCAL && !earlier_->cells.empty()) visit(earlier_.snapshot());
  for (const auto& [device, queue] : lanes_) {
    if (window != MXM_EARLIER && !queue.state->cells.empty()) visit(queue.state.snapshot());
  }
}

double Accumulator::count(int window, Header which) const {
  double total = 0;
  each_state(window, [&](const auto& own) { total += own->cells[which]; });
  return total;
}

State Accumulator::state(int window) const {
  if (!plan_) return {};
  State total{plan_->blank()};
  each_state(window, [&](const auto& own) {
    plan_->merge(total.cells.data(), own->cells.data());
    append(total.kept, own->kept);
  });
  return total;
}

SharedState::Snapshot Accumulator::snapshot(int window) const {
  SharedState::Snapshot last;
  int parts = 0;
  each_state(window, [&](const auto& own) { last = own, ++parts; });
  return parts == 1 ? last : std::make_shared<State>(state(window));
}

std::vector<Device> Accumulator::devices() const {
  std::vector<Device> found;
  for (const auto& [device, queue] : lanes_) {
    if (queue.used) found.push_back(device);
  }
  return found;
}

void Accumulator::reset() noexcept {
  ++generation_;
  updates_ = lent_ = 0;
  report_ = told_ = {};
  earlier_.clear();
  for (auto& each : lanes_) {
    each.second.state.clear();
    each.second.used = false;
  }
  if (!definition.info->lays_out(definition.given_sizes())) adopt(nullptr);
  advance();
}

void Accumulator::reset_local(SharedState::Snapshot global) noexcept {
  earlier_.replace(std::move(global));
  for (auto& each : lanes_) each.second.state.clear();
}

}  // namespace mxm
