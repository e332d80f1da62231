// A metric's state: one accumulator for each device, fed in the order of the updates.
//
// The engine knows nothing of it. Were it an array that each update writes, one failed input would
// make the engine skip every later update, and a ready batch would queue behind a slow one. Instead
// each update draws a ticket, and results that arrive early are parked until their turn.
#ifndef MXM_ACCUMULATOR_H_
#define MXM_ACCUMULATOR_H_

#include "mxm_definition.h"

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "mxm_advice.h"
#include "mxm_mxnet.h"

namespace mxm {

namespace gpu {
struct Member;
}

// Guards every accumulator. It is held only to count and to merge, never while a batch is scored.
using Lock = std::unique_lock<std::mutex>;
Lock lock_accumulators();

// The bound on run-ahead, for each device. Two updates are always allowed, however large.
constexpr int64_t kMaxQueued = 16, kMaxQueuedBytes = int64_t(256) << 20;

// What the states of all metrics hold, once each has a batch.
int64_t state_bytes();

// Why a batch could not be read at all.
struct Failure {
  static std::shared_ptr<Failure> of(std::string message);
  static std::shared_ptr<Failure> of(std::string message, void* ndarray);

  // MXNet tells an operator's error once, so the answer is kept. Call it without the lock.
  std::string cause();

  std::string message;
  std::vector<mxnet::Handle> inputs;  // MXNet keeps an operator's error with its output.
  std::mutex asking;
};

struct Ticket {
  Device device;
  int64_t turn, generation, bytes;
  Geometry geometry;
  std::shared_ptr<const StatePlan> plan;
};

// A batch that was left out, and how many more were after it.
struct Report {
  Fault fault;
  Geometry geometry{};
  std::shared_ptr<Failure> failure;
  int64_t more = 0;
};

[[noreturn]] void refuse_sizes(const Definition& definition, const Sizes& got, const StatePlan& held);

// A state that readers share instead of copying it. It is copied if it has to change meanwhile.
class SharedState {
 public:
  using Snapshot = std::shared_ptr<const State>;

  const State* operator->() const;
  const Snapshot& snapshot() const { return state_; }
  // After this, neither it nor `clear` allocates until the next snapshot.
  State& own();
  void clear() noexcept;
  void replace(Snapshot state) noexcept { state_ = std::move(state); }

 private:
  Snapshot state_;  // Null stands for an empty one.
};

// An update that is not yet part of the state.
struct Queued {
  Ticket ticket;
  bool arrived = false;
  int attempts = 0;  // To score it, if it is staged.
  Partial result;
  std::shared_ptr<Failure> failure;
};

// Every member function needs the lock. Those that are noexcept are so even without memory: a
// batch that was accepted is either counted or reported.
class Accumulator {
 public:
  explicit Accumulator(Definition given);
  ~Accumulator();

  // Makes `wait` wait for the updates queued so far.
  void await_all();
  // These wait for up to 50 ms, and return false if that was not enough or a batch is `due`.
  bool wait(Lock& lock);
  bool make_room(Lock& lock, Device device, const Sizes& sizes);

  // The plan for such a batch. It fills in `widest`. Refuses, but changes no metric.
  std::shared_ptr<const StatePlan> plan_for(Geometry& geometry) const;
  // Whether it cannot leave the sizes of its plan.
  bool is_bound() const;
  // Whether so many more samples would be more than it may keep.
  bool overflows(const StatePlan& plan, double samples) const;
  // Allocates what `add_state` needs, and what the next `begin` on that device needs.
  void open();
  void reserve(Device device);
  void cancel(Device device) noexcept { --lane(device).places; }
  // Counts an update that has a place reserved, and completes its ticket. True if `sync` now asks
  // for a wait. The ticket must then be committed, exactly once.
  bool begin(Ticket& ticket) noexcept;
  void commit(const Ticket& ticket, const Partial& result,
              const std::shared_ptr<Failure>& failure) noexcept;

  // The staged batch that holds up a wait, or null.
  Queued* due();
  // Goes on once that batch has its slots or a fault.
  void advance() noexcept;
  std::vector<std::shared_ptr<Failure>> failures() const;

  void add_state(const std::shared_ptr<const StatePlan>& plan, State local, State earlier) noexcept;
  // A state on a GPU is named by its first batch's ticket, and binds the classes until it is back.
  bool is_current(const Ticket& ticket) const { return ticket.generation == generation_; }
  void lend(const Ticket& ticket) noexcept { lent_ += is_current(ticket); }
  void take_back(const Ticket& ticket, const std::vector<double>& cells, const Report& report);
  // The same for the result of that one batch.
  void take_back(const Ticket& ticket, const Partial& result,
                 const std::shared_ptr<Failure>& failure) noexcept;
  void record(const Report& report) noexcept;
  // What is to be told. It is so again next time, unless `forget_told` comes between.
  Report tell() noexcept;
  void forget_told() noexcept { told_ = {}; }
  // What is waiting to be told, the first time that it is asked for; otherwise null.
  const Report* news() noexcept {
    return report_.fault.kind && !std::exchange(announced_, true) ? &report_ : nullptr;
  }

  double count(int window, Header which) const;
  State state(int window) const;
  // The same, with no copy unless several states make it up. It may be read without the lock.
  SharedState::Snapshot snapshot(int window) const;
  std::vector<Device> devices() const;
  const std::shared_ptr<const StatePlan>& plan() const { return plan_; }
  void reset() noexcept;
  // Takes snapshot(MXM_GLOBAL), so that a composite can allocate for every member first.
  void reset_local(SharedState::Snapshot global) noexcept;

  const Definition definition;
  mutable Advice advice;  // It needs no lock.
  std::shared_ptr<gpu::Member> gpu;  // Set at its first batch there.

 private:
  struct Lane {
    SharedState state;  // Empty until it has a batch.
    int64_t issued = 0, awaited = 0, committed = 0, queued_bytes = 0;
    std::deque<Queued> queue;  // From the turn `committed` on. Those past `places` are spare.
    size_t places = 0;
    bool used = false;
    int64_t queued() const { return issued - committed; }
  };

  Lane& lane(Device device) { return lanes_.find(device)->second; }
  // Calls `visit` with each of the window's states that has a batch, in the order of merging.
  template <class Visit>
  void each_state(int window, Visit visit) const;
  bool is_staged(const Queued& queued) const;
  void add(Lane& lane, const Ticket& ticket, const Partial& result,
           const std::shared_ptr<Failure>& failure) noexcept;
  void apply(Lane& lane, const Ticket& ticket, const Partial& result,
             const std::shared_ptr<Failure>& failure) noexcept;
  void adopt(const std::shared_ptr<const StatePlan>& plan) noexcept;
  bool idle() const;

  std::shared_ptr<const StatePlan> plan_;  // Null while it awaits the sizes of a batch.
  std::map<Device, Lane> lanes_;
  SharedState earlier_;
  Geometry accepted_{};  // Of the last batch. One of its form and sizes needs no second check.
  Report report_, told_;
  bool announced_ = false;
  int64_t updates_ = 0, generation_ = 0, lent_ = 0;
};

}  // namespace mxm

#endif  // MXM_ACCUMULATOR_H_
