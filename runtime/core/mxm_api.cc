// The C interface: no logic, only locking and the translation of exceptions.
#include "mxm_kernel.h"

#include <algorithm>
#include <exception>

#include "mxm_error.h"
#include "mxm_geometry.h"
#include "mxm_job.h"
#include "mxm_report.h"
#include "mxm_score.h"

using namespace mxm;

namespace {

thread_local std::string last_error;

template <class Body>
int guarded(Body body) noexcept {
  try {
    return body();
  } catch (const Error& error) {
    last_error = error.message;
    return error.status;
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  } catch (const std::exception& error) {
    last_error = error.what();
  }
  return MXM_FAILED;
}

// Runs `body(accumulator)` under the lock.
template <class Body>
int locked(mxm_metric* metric, Body body) noexcept {
  return guarded([&] {
    const Lock lock = lock_accumulators();
    body(*metric->accumulator);
    return MXM_OK;
  });
}

}  // namespace

int mxm_abi_version(void) { return MXM_ABI_VERSION; }
const char* mxm_last_error(void) { return last_error.c_str(); }
void mxm_set_threads(int threads) { set_threads(threads); }
const char* mxm_instruction_set(void) { return use_avx2() ? "avx2" : "portable"; }

int mxm_attach_mxnet(void* library) {
  return guarded([&] {
    mxnet::attach(library);
    return MXM_OK;
  });
}

int mxm_create(const mxm_catalogue* catalogue, const char* fingerprint, const char* name,
               const double* params, int64_t param_count, const mxm_options* options,
               mxm_metric** out) {
  return guarded([&] {
    Definition definition(catalogue, fingerprint, name, params, param_count, *options);
    *out = new mxm_metric{std::make_shared<Accumulator>(std::move(definition))};
    return MXM_OK;
  });
}

void mxm_free(mxm_metric* metric) { delete metric; }

int mxm_update(mxm_metric* const* metrics, int32_t count, const mxm_input* label,
               const mxm_input* pred, const mxm_input* weight, int64_t pad) {
  return guarded([&] { return update(metrics, count, describe(label, pred, weight, pad)); });
}

int mxm_update_ndarrays(mxm_metric* const* metrics, int32_t count, void* label, void* pred) {
  mxm_input labels, preds;
  labels.ndarray = label;
  preds.ndarray = pred;
  return mxm_update(metrics, count, label ? &labels : nullptr, pred ? &preds : nullptr, nullptr, 0);
}

int mxm_wait(mxm_metric* metric, int again) {
  return guarded([&] {
    Lock lock = lock_accumulators();
    return metric->accumulator->wait(lock, again) ? MXM_OK : MXM_BUSY;
  });
}

int mxm_take_fault(mxm_metric* metric) {
  return guarded([&] {
    Lock lock = lock_accumulators();
    const Report report = metric->accumulator->take_report();
    lock.unlock();
    if (!report.fault.kind) return MXM_OK;
    last_error = describe(metric->accumulator->definition, report);
    return MXM_BAD_BATCH;
  });
}

int mxm_reset(mxm_metric* metric) {
  return locked(metric, [](Accumulator& it) { it.reset(); });
}

int mxm_reset_local(mxm_metric* metric) {
  return locked(metric, [](Accumulator& it) { it.reset_local(); });
}

int mxm_value(mxm_metric* metric, int window, mxm_result* out) {
  return guarded([&] {
    Lock lock = lock_accumulators();
    const auto plan = metric->accumulator->plan();
    auto state = metric->accumulator->state(window);
    lock.unlock();
    *out = evaluate(metric->accumulator->definition, plan.get(), std::move(state));
    return MXM_OK;
  });
}

int mxm_read_state(mxm_metric* metric, int window, mxm_result* out) {
  return locked(metric, [&](Accumulator& it) { *out = publish(it.state(window)); });
}

int mxm_add_state(mxm_metric* metric, int window, const double* state, int64_t size,
                  int64_t classes) {
  return locked(metric, [&](Accumulator& it) { it.add_state(window, state, size, classes); });
}

int64_t mxm_classes(mxm_metric* metric) {
  const Lock lock = lock_accumulators();
  return metric->accumulator->plan() ? metric->accumulator->plan()->classes : 0;
}

int32_t mxm_devices(mxm_metric* metric, mxm_device* out, int32_t capacity) {
  int32_t count = 0;
  locked(metric, [&](Accumulator& it) {
    const std::vector<mxm_device> devices = it.devices();
    count = int32_t(devices.size());
    std::copy_n(devices.begin(), std::min(count, capacity), out);
  });
  return count;
}

int mxm_begin_batch(mxm_metric* metric, const mxm_input* label, const mxm_input* pred,
                    const mxm_input* weight, int64_t pad, mxm_geometry* out) {
  return guarded([&] {
    Accumulator& it = *metric->accumulator;
    Ticket ticket{};
    ticket.geometry = resolve(it.definition, describe(label, pred, weight, pad));
    const Lock lock = lock_accumulators();
    ticket.plan = it.plan_for(ticket.geometry.classes);
    const bool wait = it.begin(ticket);
    *out = ticket.geometry;
    return wait ? MXM_WAIT : MXM_OK;
  });
}

int mxm_add_batch(mxm_metric* metric, mxm_device device, const double* state, int64_t size,
                  int one_batch) {
  return locked(metric, [&](Accumulator& it) {
    it.add_batch(device, {state, state + size}, one_batch);
  });
}

int mxm_add_fault(mxm_metric* metric, const mxm_geometry* batch, int fault, int64_t row,
                  double value) {
  return locked(metric, [&](Accumulator& it) { it.record({fault, row, value}, *batch, nullptr); });
}
