// A metric's state: one accumulator for each device, fed in the order of the updates.
//
// The engine knows nothing of it. Were it an array that each update writes, one failed input would
// make the engine skip every later update, and a ready batch would queue behind a slow one. Instead
// each update draws a ticket, and results that arrive early are parked until their turn.
#ifndef MXM_ACCUMULATOR_H_
#define MXM_ACCUMULATOR_H_

#include "mxm_definition.h"

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "mxm_mxnet.h"

namespace mxm {

// Guards every accumulator. It is held only to count and to merge, never while a batch is scored.
using Lock = std::unique_lock<std::mutex>;
Lock lock_accumulators();

// Why a batch could not be read at all.
struct Failure {
  std::string message;
  std::vector<mxnet::Handle> inputs;  // MXNet keeps an operator's error with its output.
};

struct Ticket {
  mxm_device device;
  int64_t turn, generation, bytes;
  mxm_geometry geometry;
  std::shared_ptr<const StatePlan> plan;
};

// A batch that was left out, and how many more were after it.
struct Report {
  Fault fault;
  mxm_geometry geometry{};
  std::shared_ptr<Failure> failure;
  int64_t more = 0;
};

// Every member function needs the lock.
class Accumulator {
 public:
  explicit Accumulator(Definition given);

  // These wait for up to 50 ms, and return false if that was not enough.
  // `wait` is for the updates queued before the call or, if `again`, before the last call without.
  bool wait(Lock& lock, bool again);
  bool make_room(Lock& lock, mxm_device device, int64_t classes);

  // The plan for a batch with that many classes. Refuses, but changes nothing.
  std::shared_ptr<const StatePlan> plan_for(int64_t classes) const;
  // Counts an update, and completes `ticket.geometry`. True if `sync` now asks for a wait.
  bool begin(Ticket& ticket);
  void enqueue(Ticket& ticket);
  void commit(const Ticket& ticket, const Partial& result, std::shared_ptr<Failure> failure);

  void add_batch(mxm_device device, std::vector<double> state, bool finish);
  void add_state(int window, const double* state, int64_t size, int64_t classes);
  void record(const Fault& fault, const mxm_geometry& geometry, std::shared_ptr<Failure> failure);
  Report take_report() { return std::exchange(report_, {}); }

  std::vector<double> state(int window) const;
  std::vector<mxm_device> devices() const;
  const std::shared_ptr<const StatePlan>& plan() const { return plan_; }
  void reset();
  void reset_local();

  const Definition definition;

 private:
  struct Parked {
    Ticket ticket;
    Partial result;
    std::shared_ptr<Failure> failure;
  };

  struct Lane {
    std::vector<double> state;  // Empty until it has a batch.
    int64_t issued = 0, awaited = 0, committed = 0, queued_bytes = 0;
    std::map<int64_t, Parked> parked;
    bool used = false;
    int64_t queued() const { return issued - committed; }
  };

  Lane& lane(mxm_device device) { return lanes_[{device.type, device.id}]; }
  double* cells(std::vector<double>& state) const;
  void apply(Lane& lane, const Ticket& ticket, const Partial& result,
             std::shared_ptr<Failure> failure);
  void adopt(const std::shared_ptr<const StatePlan>& plan);
  bool idle() const;
  bool empty() const;

  std::shared_ptr<const StatePlan> plan_;  // Null while it awaits the number of classes.
  std::map<std::pair<int, int>, Lane> lanes_;
  std::vector<double> earlier_;
  Report report_;
  int64_t updates_ = 0, generation_ = 0, accepted_classes_ = 0;
};

}  // namespace mxm

struct mxm_metric {
  std::shared_ptr<mxm::Accumulator> accumulator;  // Queued updates share it.
};

#endif  // MXM_ACCUMULATOR_H_
