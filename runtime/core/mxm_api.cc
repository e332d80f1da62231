// The C interface: no logic, only locking and the translation of exceptions.
#include "mxm_kernel.h"

#include <set>

#include "mxm_boundary.h"
#include "mxm_evaluator.h"
#include "mxm_gpu.h"
#include "mxm_json.h"
#include "mxm_labels.h"
#include "mxm_names.h"
#include "mxm_nvrtc.h"
#include "mxm_report.h"
#include "mxm_saved.h"
#include "mxm_score.h"
#include "mxm_staging.h"
#include "mxm_threads.h"
#include "mxm_update.h"
#include "mxm_words.h"

using namespace mxm;

namespace {

constexpr int kMostThreads = 4096;

std::string path_of(const mxm_value* given) {
  Value path(given);
  if (path.kind != MXM_TEXT) fail(MXM_WRONG_TYPE, "path must be text, not ", show(path));
  return std::move(path.text);
}

}  // namespace

int64_t mxm_abi_version(void) { return MXM_ABI_VERSION; }
int mxm_speak_r(void) { return guarded(speak_r); }
int mxm_note_fork(void) { return guarded(note_fork); }

int mxm_attach_mxnet(void* library) {
  return guarded([&] { mxnet::attach(library); });
}

int mxm_suggest_nvrtc(const mxm_value* paths) {
  return guarded([&] { gpu::suggest_nvrtc(Value(paths)); });
}

int mxm_set_threads(const mxm_value* threads) {
  return guarded([&] { set_threads(int(whole("threads", Value(threads), 0, kMostThreads))); });
}

int mxm_about(const mxm_value** out) {
  return answer(out, [] {
    return Value::map(
        {{"instruction_set", kIsaNames[isa()]}, {"state_bytes", state_bytes()}});
  });
}

int mxm_open_catalogue(const char* json, mxm_catalogue** out) {
  return guarded([&] {
    std::optional<Value> data = parse_json(json);
    if (!data || (*data)["format"].number != kCatalogueFormat) {
      refuse("a package's catalogue.json is damaged, or for a later release of mxmetrics; ",
             "generate and install the package again");
    }
    complete_variants(*data);
    *out = new mxm_catalogue{std::move(*data)};
  });
}

int mxm_describe(mxm_catalogue* catalogue, const char* name, const mxm_value** out) {
  return answer(out, [&] { return catalogue->entry(name); });
}

int mxm_register(mxm_catalogue* catalogue) {
  return guarded([&] { register_names(*catalogue); });
}

int mxm_find(const mxm_value* name, const mxm_value** out) {
  return answer(out, [&] { return find_metric(Value(name)); });
}

int mxm_share_arguments(const mxm_value* members, const mxm_value* arguments,
                        const mxm_value** out) {
  return answer(out, [&] { return share_arguments(Value(members), Value(arguments)); });
}

int mxm_distinct_names(const mxm_value* names, int64_t warn, const mxm_value** out) {
  return answer(out, [&] { return distinct_names(Value(names), warn); });
}

int mxm_create(mxm_catalogue* catalogue, const void* kernels, const char* name,
               const mxm_value* arguments, mxm_metric** out) {
  return guarded([&] {
    const auto* code = kernels ? static_cast<const mxm_kernels*>(kernels) : catalogue->kernels;
    const Value given(arguments);
    Definition definition(std::make_shared<Description>(*catalogue, name, given), code, given);
    *out = new mxm_metric{{std::make_shared<Accumulator>(std::move(definition))}};
  });
}

int mxm_compose(mxm_metric* const* members, int64_t count, mxm_metric** out) {
  return guarded([&] {
    mxm_metric composite{{}, {}, true};
    for (int64_t i = 0; i < count; ++i) {
      const auto& more = composite.members.emplace_back(*members[i]).singles;
      composite.singles.insert(composite.singles.end(), more.begin(), more.end());
    }
    *out = new mxm_metric(std::move(composite));
  });
}

void mxm_free(mxm_metric* metric) { delete metric; }

int mxm_settings(mxm_metric* metric, const mxm_value** out) {
  return answer(out, [&] {
    const Definition& definition = metric->only().definition;
    const auto& classes = definition.options.classes;
    return Value::map({{"name", definition.display_name},
                       {"backend", definition.staged ? "ndarray" : "fused"},
                       {"arguments", definition.arguments},
                       {"classes", classes ? classes->values : Value()},
                       {"key", definition.key()}});
  });
}

int mxm_update(mxm_metric* metric, const mxm_input* inputs, int64_t count, double pad) {
  const mxm_batch batch{metric, count, pad};
  return mxm_update_all(&batch, 1, inputs);
}

int mxm_update_pair(mxm_metric* metric, void* label, void* pred) {
  mxm_input inputs[2];
  inputs[0].name = "label", inputs[0].ndarray = label;
  inputs[1].name = "pred", inputs[1].ndarray = pred;
  return mxm_update(metric, inputs + !label, 2 - !label, 0);
}

int mxm_update_all(const mxm_batch* batches, int64_t count, const mxm_input* inputs) {
  return guarded([&] { return update(batches, count, inputs); });
}

int mxm_check(mxm_metric* metric, const mxm_input* inputs, int64_t count, double pad,
              const mxm_value** out) {
  return guarded([&] {
    *out = publish(check({metric, count, pad}, inputs));
    return (*out)->kind ? MXM_OK : MXM_BUSY;
  });
}

int mxm_next_batch(mxm_metric* metric, const mxm_value** out) {
  return answer(out, [&] { return next_batch(*metric); });
}

int mxm_add_scored(mxm_metric* metric, const mxm_value* ticket, const mxm_value* cells) {
  return guarded([&] { add_scored(*metric, Value(ticket), Value(cells)); });
}

int mxm_apply(const char* name, const mxm_value* arrays, const mxm_value* dimensions,
              const mxm_value** out) {
  return answer(out, [&] { return apply_operator(name, Value(arrays), Value(dimensions)); });
}

int mxm_wait(mxm_metric* metric, int64_t again) {
  return guarded([&] {
    for (const auto& single : metric->singles) {
      if (!again) gpu::collect(*single);
    }
    Lock lock = lock_accumulators();
    for (const auto& single : metric->singles) {
      if (!again) single->await_all();
    }
    for (const auto& single : metric->singles) {
      if (!single->wait(lock)) return MXM_BUSY;
    }
    return MXM_OK;
  });
}

int mxm_raise_faults(mxm_metric* metric) {
  return guarded([&] { raise_faults(*metric); });
}

int mxm_forget_faults(mxm_metric* metric) {
  return guarded([&] {
    const Lock lock = lock_accumulators();
    for (const auto& single : metric->singles) single->forget_told();
  });
}

int mxm_reset(mxm_metric* metric) {
  return guarded([&] {
    const Lock lock = lock_accumulators();
    for (const auto& single : metric->singles) single->reset();
  });
}

int mxm_reset_local(mxm_metric* metric) {
  return guarded([&] {
    const Lock lock = lock_accumulators();
    std::vector<SharedState::Snapshot> states;
    states.reserve(metric->singles.size());
    for (const auto& single : metric->singles) states.push_back(single->snapshot(MXM_GLOBAL));
    for (size_t i = 0; i < states.size(); ++i) {
      metric->singles[i]->reset_local(std::move(states[i]));
    }
  });
}

int mxm_devices(mxm_metric* metric, const mxm_value** out) {
  return answer(out, [&] {
    const Lock lock = lock_accumulators();
    std::set<Device> devices;
    for (const auto& single : metric->singles) {
      for (const Device device : single->devices()) devices.insert(device);
    }
    Value names = Value::list();
    for (const Device device : devices) names.items.emplace_back(name_of(device));
    return names;
  });
}

int mxm_samples(mxm_metric* metric, int64_t window, const mxm_value** out) {
  return answer(out, [&] {
    const Lock lock = lock_accumulators();
    return Value(int64_t(metric->only().count(int(window), kSamples)));
  });
}

int mxm_result(mxm_metric* metric, int64_t window, const mxm_value* name, const mxm_value** out) {
  return answer(out, [&] { return result_of(metric->only(), int(window), Value(name)); });
}

int mxm_slots(mxm_metric* metric, int64_t window, const mxm_value** out) {
  return answer(out, [&] { return slots_of(metric->only(), int(window)); });
}

int mxm_suggest_classes(mxm_metric* metric, const mxm_input* inputs, int64_t count,
                        const mxm_value** out) {
  return answer(
      out, [&] { return suggest_classes(metric->only().definition, host_batch(inputs, count)); });
}

int mxm_evaluate(mxm_metric* metric, const mxm_input* inputs, int64_t count,
                 const mxm_value* options) {
  return guarded([&] {
    metric->evaluator = start_evaluation(*metric, host_batch(inputs, count), Value(options));
  });
}

int mxm_proceed(mxm_metric* metric, const mxm_value** out) {
  return answer(out, [&] {
    std::shared_ptr<Evaluator> own = std::move(metric->evaluator);
    if (!own) refuse("no evaluation is under way");
    Value found = proceed(*own);
    if (found.is_number()) metric->evaluator = std::move(own);
    return found;
  });
}

int mxm_state(mxm_metric* metric, const mxm_value** out) {
  return answer(out, [&] { return state_of(*metric); });
}

int mxm_restore(mxm_metric* metric, const mxm_value* state, int64_t replace) {
  return guarded([&] { restore(*metric, Value(state), replace); });
}

int mxm_save(const mxm_value* state, const mxm_value* path) {
  return guarded([&] { save(Value(state), path_of(path)); });
}

int mxm_read(const mxm_value* path, const mxm_value** out) {
  return answer(out, [&] {
    Value state;
    load(path_of(path), [&](Value found) { state = std::move(found); });
    return state;
  });
}

int mxm_load(mxm_metric* metric, const mxm_value* path) {
  return guarded([&] {
    load(path_of(path), [&](const Value& state) { restore(*metric, state, true); });
  });
}

int mxm_refuse(int64_t cause, const mxm_value* what) {
  return guarded([&] { refuse_for(int(cause), Value(what)); });
}
