#include "mxm_job.h"

#include <atomic>
#include <exception>

#include "mxm_error.h"
#include "mxm_geometry.h"
#include "mxm_guard.h"
#include "mxm_score.h"

namespace mxm {
namespace {

// Up to this many elements, scoring a ready batch costs less than handing it to another thread.
constexpr int64_t kInlineWork = 288 << 10;

class Job;
thread_local Job* being_pushed = nullptr;

class Job {
 public:
  explicit Job(const Batch& given) : batch(given) {}

  static void release(void* argument) {
    Job* job = static_cast<Job*>(argument);
    if (job->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete job;
  }

  // Every ticket is committed exactly once, whatever happens here.
  void start() {
    int64_t work = 0;
    for (const Claim& claim : claims) {
      work = std::max(work, work_of(claim.accumulator->definition, claim.ticket.geometry));
    }
    // A batch whose labels would have to be copied is as good as scored by the time they are.
    const int64_t label_bytes = batch.label.bytes();
    small_ = work <= kInlineWork || (label_bytes <= Guard::kAlwaysCopied && work <= label_bytes);
    // The caller's handles: a worker may release ours at any moment after the push.
    void* inputs[3];
    int count = 0;
    for (const Array* array : {&batch.label, &batch.weight, &batch.pred}) {
      if (array->ndarray) inputs[count++] = array->ndarray;
    }
    if (!batch.pred.ndarray) return run_now(inputs, count);

    being_pushed = this;
    push<&Job::run_queued, &Job::give_up>(inputs, count, small_);
    const bool ran_here = being_pushed == nullptr;
    being_pushed = nullptr;
    if (ran_here || !hold_inputs()) return;
    // These run here too, unless an operator has yet to write the array, which is then safe.
    if (batch.label.ndarray) witness<&Job::label_>(inputs);
    if (batch.weight.ndarray) witness<&Job::weight_>(inputs + count - 2);
    witness<&Job::pred_>(inputs + count - 1);
  }

  Batch batch;
  std::vector<Claim> claims;

 private:
  template <void (Job::*kRun)(), void (Job::*kLast)()>
  void push(void** inputs, int count, bool here_if_ready) {
    const auto run = [](void*, void* job) { (static_cast<Job*>(job)->*kRun)(); };
    const auto last = [](void* job) {
      (static_cast<Job*>(job)->*kLast)();
      release(job);
    };
    references_.fetch_add(1, std::memory_order_relaxed);
    mxnet::push(run, last, this, inputs, count, claims[0].ticket.device.id, here_if_ready);
  }

  // MXNet forgets a failure once it has raised it to anybody, which may be before the batch's turn.
  // A function that needs one input alone is skipped as soon as that input has failed.
  template <Guard Job::*kGuard>
  void witness(void** input) {
    push<&Job::look_at<kGuard>, &Job::miss<kGuard>>(input, 1, true);
  }
  template <Guard Job::*kGuard>
  void look_at() {
    (this->*kGuard).witnessed = true;
    if (kGuard != &Job::pred_) secure(this->*kGuard);
  }
  template <Guard Job::*kGuard>
  void miss() {
    if (!(this->*kGuard).witnessed) input_failed_ = true;
  }

  // The predictions are the caller's memory, so there is no later.
  void run_now(void** inputs, int count) {
    for (int i = 0; i < count; ++i) {
      const std::string error = mxnet::wait(inputs[i]);
      if (!error.empty()) return fail(error);
    }
    run(true);
  }

  void run_queued() {
    if (being_pushed == this) {
      being_pushed = nullptr;
      return run(!small_);
    }
    if (!hold_inputs()) return fail("out of memory");
    if (input_failed_) return give_up();
    secure(label_);
    secure(weight_);
    run(true);
  }

  // A batch that does not run at once needs inputs of its own. The caller and the worker both ask
  // for them. If the worker is first, the caller has not returned, so its arrays are still there.
  bool hold_inputs() {
    const std::lock_guard<std::mutex> lock(holding_);
    try {
      if (asked_to_hold_) return held_;
      asked_to_hold_ = true;
      for (Guard* guard : {&label_, &weight_, &pred_}) guard->hold();
      held_ = true;
    } catch (...) {
      // Out of memory, which the run reports.
    }
    return held_;
  }

  void secure(Guard& guard) {
    try {
      guard.secure(batch.pred.bytes());
    } catch (...) {
      // Out of memory: `run` reads the array where it is, or reports that it cannot.
    }
  }

  void run(bool may_use_threads) {
    const std::vector<const Partial*>* results;
    try {
      for (Guard* guard : {&label_, &weight_, &pred_}) guard->locate();
      results = &score(batch, claims, may_use_threads);
    } catch (const Error& error) {
      return fail(error.message);
    } catch (const std::exception& error) {
      return fail(error.what());
    }
    if (!label_.intact() || !weight_.intact()) return leave_out(MXM_FAULT_OVERWRITTEN, nullptr);
    conclude();
    const Lock lock = lock_accumulators();
    for (size_t i = 0; i < claims.size(); ++i) {
      claims[i].accumulator->commit(claims[i].ticket, *(*results)[i], nullptr);
    }
  }

  void fail(const std::string& message) {
    leave_out(MXM_FAULT_UPSTREAM, std::make_shared<Failure>(Failure{message, {}}));
  }

  // The engine drops a function without running it if an input's operator failed.
  void give_up() {
    if (committed_) return;
    hold_inputs();
    const auto failure = std::make_shared<Failure>();
    for (Guard* guard : {&pred_, &label_, &weight_}) {
      if (guard->handle) failure->inputs.push_back(mxnet::retain(guard->handle.get()));
    }
    leave_out(MXM_FAULT_UPSTREAM, failure);
  }

  void leave_out(int fault, const std::shared_ptr<Failure>& failure) {
    Partial nothing;
    nothing.fault.kind = fault;
    conclude();
    const Lock lock = lock_accumulators();
    for (const Claim& claim : claims) claim.accumulator->commit(claim.ticket, nothing, failure);
  }

  // Before anyone can see the result: freeing an array that Python lent takes the interpreter,
  // which may be exiting right after `get`.
  void conclude() {
    committed_ = true;
    if (!asked_to_hold_) return;
    for (Guard* guard : {&label_, &weight_, &pred_}) guard->release();
  }

  Guard label_{batch.label}, weight_{batch.weight}, pred_{batch.pred};
  std::mutex holding_;
  std::atomic<int> references_{1};
  std::atomic<bool> input_failed_{false};
  bool small_ = false, committed_ = false, asked_to_hold_ = false, held_ = false;
};

void describe(const mxm_input* input, const char* role, Array& out) {
  if (!input) return;
  if (input->ndarray) {
    mxnet::describe(input->ndarray, out);
  } else {
    if (input->ndim < 0 || input->ndim > MXM_MAX_DIMS) {
      refuse("the ", role, " have ", input->ndim, " dimensions; the most is ", MXM_MAX_DIMS);
    }
    out.present = true;
    out.data = input->data;
    out.dtype = input->dtype;
    out.shape.ndim = input->ndim;
    std::copy_n(input->shape, input->ndim, out.shape.dims);
  }
  if (!element_size(out.dtype))
    refuse("the ", role, " have a type that is not supported (flag ", out.dtype, ")");
  for (int i = 0; i < out.shape.ndim; ++i) {
    if (out.shape.dims[i] < 0) refuse("the shape of the ", role, " is not known yet");
  }
}

mxm_device device_for(const mxm_options& options, const Batch& batch) {
  if (options.compute >= 0) return {MXM_CPU, options.compute};
  return options.compute == MXM_ON_LABEL && batch.label.present ? batch.label.device
                                                                : batch.pred.device;
}

}  // namespace

Batch describe(const mxm_input* label, const mxm_input* pred, const mxm_input* weight,
               int64_t pad) {
  if (!pred) refuse("there are no predictions");
  Batch batch;
  describe(label, "labels", batch.label);
  describe(pred, "predictions", batch.pred);
  describe(weight, "weights", batch.weight);
  batch.pad = pad;
  return batch;
}

mxm_status update(mxm_metric* const* metrics, int count, const Batch& batch) {
  for (const Array* array : {&batch.label, &batch.pred, &batch.weight}) {
    if (array->sparse || array->device.type == MXM_GPU) return MXM_CONVERT;
  }
  const std::unique_ptr<Job, void (*)(void*)> job(new Job(batch), Job::release);
  std::vector<Claim>& claims = job->claims;
  claims.resize(count);
  const int64_t bytes = batch.label.bytes() + batch.pred.bytes();
  for (int i = 0; i < count; ++i) {
    claims[i].accumulator = metrics[i]->accumulator;
    const Definition& definition = claims[i].accumulator->definition;
    claims[i].ticket = {
        device_for(definition.options, batch), 0, 0, bytes, resolve(definition, batch), nullptr};
  }

  bool wait = false;
  {
    Lock lock = lock_accumulators();
    for (auto& [accumulator, ticket] : claims) {
      if (!accumulator->make_room(lock, ticket.device, ticket.geometry.classes)) return MXM_BUSY;
    }
    // Nothing changes until every metric has accepted the batch.
    for (auto& [accumulator, ticket] : claims)
      ticket.plan = accumulator->plan_for(ticket.geometry.classes);
    for (auto& [accumulator, ticket] : claims) {
      wait |= accumulator->begin(ticket);
      if (ticket.geometry.scored) accumulator->enqueue(ticket);
    }
  }
  const auto nothing_to_do = [](const Claim& claim) { return claim.ticket.geometry.scored == 0; };
  claims.erase(std::remove_if(claims.begin(), claims.end(), nothing_to_do), claims.end());
  if (!claims.empty()) job->start();
  return wait ? MXM_WAIT : MXM_OK;
}

}  // namespace mxm
