#include "mxm_job.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "mxm_error.h"
#include "mxm_guard.h"

namespace mxm {
namespace {

// Up to this many elements, scoring a ready batch costs less than handing it to another thread.
constexpr int64_t kInlineWork = 288 << 10;
// A thread keeps no room for a state with more cells, as that would outlive the metric.
constexpr int64_t kMostSpareCells = 1 << 20;

class Job;
thread_local Job* being_pushed = nullptr;

class Job {
 public:
  // It takes `batch` and `claims` only once it has its memory.
  Job(Batch& batch, std::vector<Claim>& claims)
      : inputs_(batch.inputs.size()), batch_(std::move(batch)), claims_(std::move(claims)) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i].job = this;
      inputs_[i].array = &batch_.inputs[i];
      inputs_[i].watch(batch_.inputs[i]);
    }
  }

  void release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  // Whatever `step` throws leaves the batch out.
  template <class Step>
  void attempt(Step step) noexcept {
    mxm::attempt(step, [this](int fault, const auto& failure) { leave_out(fault, failure); });
  }

  void start() {
    int64_t work = 0;
    for (const Claim& claim : claims_) {
      work = std::max(work, work_of(claim.accumulator->definition, claim.ticket.geometry));
    }
    // A batch whose labels would have to be copied is as good as scored by the time they are.
    const int64_t label_bytes = batch_["label"].bytes();
    small_ = work <= kInlineWork || (label_bytes <= Guard::kAlwaysCopied && work <= label_bytes);
    // The caller's handles: a worker may release ours at any moment after the push.
    void* handles[kMostInputs];
    int count = 0;
    std::vector<mxnet::Handle> copies;
    for (Array& array : batch_.inputs) {
      if (array.sparse || array.device.type == kGpu) {
        array.ndarray = copies.emplace_back(mxnet::copy_to(array, {kCpu, worker()})).get();
      }
      if (array.ndarray) handles[count++] = array.ndarray;
    }
    if (!pred().ndarray) return run_now(handles, count);

    being_pushed = this;
    attempt([&] { push<Job>(this, handles, count, small_); });
    const bool ran_here = being_pushed == nullptr;
    being_pushed = nullptr;
    if (ran_here || !hold_inputs()) return;
    // These run here too, unless an operator has yet to write the array, which is then safe.
    for (Input& input : inputs_) {
      try {
        if (input.array->ndarray) push(&input, &input.array->ndarray, 1, true);
      } catch (...) {
        input_exposed_ = true;  // The batch is queued, so this is for its run to report.
      }
    }
  }

 private:
  // MXNet forgets a failure once it has raised it to anybody, which may be before the batch's turn.
  // A function that needs one input alone is skipped as soon as that input has failed.
  struct Input : Guard {
    Job* job;
    Array* array;

    void on_run() {
      witnessed = true;
      job->secure(*this);
    }
    void on_end() {
      if (!witnessed) job->input_failed_ = true;
      job->release();
    }
  };

  struct Scoring {
    bool is_large;
    ~Scoring() {
      if (is_large) free_results();
    }
  };

  const Array& pred() const { return batch_["pred"]; }
  int worker() const {
    const Device device = claims_[0].ticket.device;
    return device.type == kCpu ? device.id : 0;
  }

  // If the push itself fails, the engine may or may not call `on_end`. The job is then kept for
  // good rather than freed twice.
  template <class Task>
  void push(Task* task, void** inputs, int count, bool here_if_ready) {
    const auto run = [](void*, void* pushed) { static_cast<Task*>(pushed)->on_run(); };
    const auto end = [](void* pushed) { static_cast<Task*>(pushed)->on_end(); };
    references_.fetch_add(1, std::memory_order_relaxed);
    mxnet::push(run, end, task, inputs, count, worker(), here_if_ready);
  }

  // The predictions are the caller's memory, so there is no later.
  void run_now(void* const* handles, int count) {
    for (int i = 0; i < count; ++i) {
      const std::string error = mxnet::wait(handles[i]);
      if (!error.empty()) fail(MXM_FAILED, error);
    }
    run(true);
  }

  void on_run() {
    attempt([this] {
      if (being_pushed == this) {
        being_pushed = nullptr;
        return run(!small_);
      }
      if (!hold_inputs()) throw std::bad_alloc();
      if (input_failed_) return;
      for (Input& input : inputs_) secure(input);
      run(true);
    });
  }

  // The engine drops a function without running it if an input's operator failed.
  void on_end() {
    attempt([this] {
      if (committed_) return;
      hold_inputs();
      const auto failure = std::make_shared<Failure>();
      for (Input& input : inputs_) {
        if (input.handle) failure->inputs.push_back(mxnet::retain(input.handle.get()));
      }
      leave_out(kUpstream, failure);
    });
    release();
  }

  // A batch that does not run at once needs inputs of its own. The caller and the worker both ask
  // for them. If the worker is first, the caller has not returned, so its arrays are still there.
  bool hold_inputs() {
    const std::lock_guard<std::mutex> lock(holding_);
    try {
      if (asked_to_hold_ || committed_) return held_;
      asked_to_hold_ = true;
      for (Input& input : inputs_) input.hold();
      held_ = true;
    } catch (...) {
      // Out of memory, which the run reports.
    }
    return held_;
  }

  void secure(Input& input) {
    try {
      if (input.array != &pred()) input.secure(pred().bytes());
    } catch (...) {
      input_exposed_ = true;
    }
  }

  void run(bool may_use_threads) {
    if (input_exposed_) throw std::bad_alloc();
    for (Input& input : inputs_) input.locate();
    Lock lock;  // It outlasts `scoring`, so the memory is back when a wait returns.
    const auto is_large = [](const Claim& each) { return each.ticket.plan->size > kMostSpareCells; };
    const Scoring scoring{std::any_of(claims_.begin(), claims_.end(), is_large)};
    const std::vector<Partial*>& results = score(batch_, claims_, may_use_threads);
    for (const Input& input : inputs_) {
      if (!input.intact()) return leave_out(kOverwritten, nullptr);
    }
    if (!conclude()) return;
    lock = lock_accumulators();
    for (size_t i = 0; i < claims_.size(); ++i) {
      claims_[i].accumulator->commit(claims_[i].ticket, *results[i], nullptr);
      results[i]->staged = nullptr;
      results[i]->kept.clear();
    }
  }

  void leave_out(int fault, const std::shared_ptr<Failure>& failure) noexcept {
    if (conclude()) commit_fault(claims_, fault, failure);
  }

  // True once. It comes before anyone can see the result: freeing an array that Python lent takes
  // the interpreter, which may be exiting right after `get`.
  bool conclude() noexcept {
    if (committed_.exchange(true)) return false;
    if (!asked_to_hold_) return true;
    for (Input& input : inputs_) input.release();
    return true;
  }

  std::vector<Input> inputs_;
  Batch batch_;
  std::vector<Claim> claims_;
  std::mutex holding_;
  std::atomic<int> references_{1};
  std::atomic<bool> input_failed_{false}, input_exposed_{false}, committed_{false};
  bool small_ = false, asked_to_hold_ = false, held_ = false;
};

}  // namespace

void commit_fault(const std::vector<Claim>& claims, int fault,
                  const std::shared_ptr<Failure>& failure) noexcept {
  Partial nothing;
  nothing.fault.kind = fault;
  const Lock lock = lock_accumulators();
  for (const Claim& claim : claims) claim.accumulator->commit(claim.ticket, nothing, failure);
}

void start_job(Batch batch, std::vector<Claim> claims) noexcept {
  try {
    Job* const job = new Job(batch, claims);
    job->attempt([job] { job->start(); });
    job->release();
  } catch (const std::bad_alloc&) {
    commit_fault(claims, kOutOfMemory, nullptr);
  }
}

}  // namespace mxm
