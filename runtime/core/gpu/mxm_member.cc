#include "mxm_member.h"

#include <cstring>

namespace mxm::gpu {
namespace {

// A program that makes a stream for each batch would otherwise collect queues.
constexpr size_t kMostQueues = 64;
// Where only the results take memory, a wait for the GPU can be rare.
constexpr size_t kMostDeferred = 1024;
constexpr int64_t kMostDeferredBytes = 64 << 20;

bool is_current(Accumulator& metric, const Ticket& ticket) {
  const Lock lock = lock_accumulators();
  return metric.is_current(ticket);
}

}  // namespace

void Member::hold(Accumulator& metric, const std::shared_ptr<Queue>& queue) {
  if (queues_.size() >= kMostQueues && !queues_.count(queue)) collect(metric), queues_.clear();
  queues_.insert(queue);
}

DeviceState& Member::state_for(const Claim& claim, const std::shared_ptr<Queue>& queue) {
  Accumulator& metric = *claim.accumulator;
  const int64_t generation = claim.ticket.generation;
  states_.remove_if([&](const DeviceState& state) { return state.ticket.generation < generation; });
  const auto found = std::find_if(states_.begin(), states_.end(), [&](const DeviceState& state) {
    return state.queue == queue && state.ticket.generation == generation;
  });
  if (found != states_.end() && found->make_room()) return *found;
  if (found != states_.end()) collect(metric);
  hold(metric, queue);
  DeviceState& state = states_.emplace_back(queue, *metric.definition.cuda, claim.ticket);
  const Lock lock = lock_accumulators();
  metric.lend(claim.ticket);
  return state;
}

Memory Member::table_for(const std::vector<double>& table, const std::shared_ptr<Queue>& queue) {
  Array array = doubles(int64_t(table.size()), kHost);
  array.data = table.data();
  if (table_.queue != queue || table_.cells.size() != table.size() ||
      std::memcmp(table_.cells.data(), array.data, array.bytes()) != 0) {
    table_ = {queue, table, queue->place(array)};
  }
  return table_.memory;
}

void Member::defer(const Claim& claim, const std::shared_ptr<Queue>& queue, const General& general,
                   void* function, const std::vector<Memory>& placed) {
  Accumulator& metric = *claim.accumulator;
  hold(metric, queue);
  while (!deferred_.empty() && deferred_.front().ticket.generation < claim.ticket.generation) {
    collect_oldest(metric);
  }
  // The bound on run-ahead. Half are collected at once, as each time may be a wait for the GPU.
  const size_t most = queue->holds_inputs() ? kMaxQueued : kMostDeferred;
  const int64_t most_bytes = queue->holds_inputs() ? kMaxQueuedBytes : kMostDeferredBytes;
  const auto reaches = [&](int share) {
    return deferred_.size() >= most / share ||
           (deferred_.size() >= 2 && deferred_bytes_ >= most_bytes / share);
  };
  for (const bool is_full = reaches(1); is_full && reaches(2);) collect_oldest(metric);

  deferred_.push_back(
      {queue, claim.ticket, general.results, general.launch(*queue, function, placed)});
  deferred_bytes_ += deferred_.back().bytes();
  const Lock lock = lock_accumulators();
  metric.lend(claim.ticket);
}

void Member::collect_oldest(Accumulator& metric) {
  const Deferred& oldest = deferred_.front();
  if (is_current(metric, oldest.ticket)) {
    Partial result;
    std::shared_ptr<Failure> failure;
    // Without the memory it throws, and the results stay for another try.
    try {
      result = oldest.read(metric.definition, failure);
    } catch (const Error& error) {
      result.fault.kind = kUpstream, failure = Failure::of(error.message);
    }
    const Lock lock = lock_accumulators();
    metric.take_back(oldest.ticket, result, failure);
  }
  deferred_bytes_ -= oldest.bytes();
  deferred_.pop_front();
}

// A state stays until the metric has it, so a failure here loses nothing.
void Member::collect(Accumulator& metric) {
  for (; !states_.empty(); states_.pop_front()) {
    DeviceState& state = states_.front();
    if (!is_current(metric, state.ticket)) continue;
    const DeviceState::Contents contents = state.read();
    const Lock lock = lock_accumulators();
    metric.take_back(state.ticket, contents.cells, contents.report);
  }
  while (!deferred_.empty()) collect_oldest(metric);
  for (const auto& queue : queues_) queue->trim();
}

}  // namespace mxm::gpu
