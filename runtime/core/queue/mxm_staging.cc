#include "mxm_staging.h"

#include <algorithm>

#include "mxm_groups.h"

namespace mxm {
namespace {

// Each of MXNet's scratch memories, four by default, can spoil one.
constexpr int kMostAttempts = 6;

// The cells of per_batch slots are not among `cells`.
void fill_slots(const Definition& definition, const StatePlan& plan,
                const std::vector<double>& cells, Partial& result) {
  const Kernel& kernel = *definition.kernel;
  const std::vector<double>& weights = result.staged->weight;
  Samples kept{int64_t(weights.size())};
  auto next = cells.begin();
  for (int k = 0; k < kernel.slot_count; ++k) {
    const int64_t size = kernel.slots[k].kind == SlotKind::kPerBatch ? 0 : plan.size_of(k);
    const int64_t more = plan.kept_widths[k] * kept.count;
    if (size + more > cells.end() - next) {
      refuse(definition.info->name, ": its formula gave too few numbers for its slots");
    }
    std::copy_n(next, size, result.cells.begin() + plan.offsets[k]);
    kept.slots.emplace_back().append(cells.data() + (next - cells.begin()), more);
    next += size + more;
  }
  if (!plan.kept_width) return;
  if (std::count(weights.begin(), weights.end(), 1) < kept.count) kept.weights = weights;
  if (!result.staged->entry_weight.empty()) kept.weights = result.staged->entry_weight;
  result.kept = {std::make_shared<Samples>(std::move(kept))};
}

Value name_of(int64_t member, const Queued& queued) {
  const Ticket& ticket = queued.ticket;
  return Value::vector({double(member), double(ticket.device.type), double(ticket.device.id),
                        double(ticket.turn), double(queued.result.staged->done)});
}

// What the language scores next: the batch or, if the metric has groups, one of its parts.
Partial& next_of(Partial& batch) {
  Staged& staged = *batch.staged;
  return staged.parts.empty() ? batch : staged.parts[staged.done].result;
}

void give_up(Queued& queued, const std::string& why) {
  queued.failure = Failure::of(why);
  queued.result.fault.kind = kUpstream;
}

// Once every part has its slots. Without the memory, it changes nothing.
void collect_parts(const Definition& definition, Queued& queued) {
  Partial whole;
  queued.ticket.plan->clear(whole, false);
  Collector collector(definition, *queued.ticket.plan, queued.ticket.geometry, whole);
  try {
    for (const auto& [place, result] : queued.result.staged->parts) collector.add(place, result);
    collector.flush();
    queued.result = std::move(whole);
  } catch (const Error& error) {
    give_up(queued, error.message);
  }
}

Value arrays_of(const Staged& staged, int64_t steps, const Description& info) {
  if (staged.arrays.kind) return staged.arrays;
  const auto all = int64_t(staged.weight.size());
  const auto arranged = [&](std::vector<double> cells) {
    const int64_t width = int64_t(cells.size()) / all;
    return Value::array(std::move(cells), {all / steps, steps, width});
  };
  std::vector<double> weight(all / steps), counted(all);
  for (int64_t i = 0; i < all; ++i) {
    weight[i / steps] = std::max(weight[i / steps], staged.weight[i]);
    counted[i] = staged.weight[i] > 0;
  }
  Value arrays = Value::map();
  if (info.checks.has_label) arrays.set("label", arranged(staged.label));
  arrays.set("pred", arranged(staged.pred));
  arrays.set("weight", Value::array(std::move(weight), {all / steps, 1, 1}));
  arrays.set("counted", arranged(std::move(counted)));
  return arrays;
}

}  // namespace

Value next_batch(const mxm_metric& metric) {
  for (size_t member = 0; member < metric.singles.size(); ++member) {
    Accumulator& single = *metric.singles[member];
    Lock lock = lock_accumulators();
    Queued* due = single.due();
    if (!due) continue;
    const Ticket ticket = due->ticket;
    const std::shared_ptr<const Staged> staged = next_of(due->result).staged;
    const Value name = name_of(int64_t(member), *due);
    const auto failures = single.failures();
    lock.unlock();
    // Before the language's operators run into the same errors, after which MXNet forgets them.
    for (const auto& failure : failures) failure->cause();

    const Definition& definition = single.definition;
    const Geometry& g = ticket.geometry;
    Value sizes = definition.info->formulas->sizes(definition, g.sizes);
    const std::vector<std::string>& axes = definition.info->sized_axes;
    for (size_t k = 0; k < axes.size(); ++k) sizes.set(axes[k], g.sizes[k]);
    Value batch = Value::map({{"member", int64_t(member)},
                              {"ticket", name},
                              {"device", name_of(ticket.device)},
                              {"arguments", definition.arguments},
                              {"indices", g.form == kPredIndices},
                              {"sizes", sizes}});
    batch.set("arrays", arrays_of(*staged, g.steps, *definition.info));
    return batch;
  }
  return {};
}

void add_scored(const mxm_metric& metric, const Value& ticket, const Value& cells) {
  const auto member = int64_t(ticket.cells.at(0));
  Accumulator& single = *metric.singles.at(member);
  const Definition& definition = single.definition;
  const Lock lock = lock_accumulators();
  Queued* due = single.due();
  if (!due || name_of(member, *due).cells != ticket.cells) return;
  if (cells.kind == MXM_TEXT) {
    // After any operator has failed, MXNet skips those that share its scratch memory until it has
    // raised the error to somebody, as it has now done to us.
    if (++due->attempts < kMostAttempts) {
      return warn("other", text(definition.info->name) + " ran into the failure of an earlier " +
                               "operator, and scored its batch again: " + cells.text);
    }
    give_up(*due, cells.text);
  } else if (const auto& group = due->ticket.plan->group) {
    Staged& staged = *due->result.staged;
    Partial& part = next_of(due->result);
    fill_slots(definition, *group, cells.as_array().cells, part);
    if (staged.done + 1 < staged.parts.size()) {
      part.staged = nullptr, ++staged.done, due->attempts = 0;
      return;
    }
    collect_parts(definition, *due);
  } else {
    const StatePlan& plan = *due->ticket.plan;
    double* const state = due->result.cells.data();
    fill_slots(definition, plan, cells.as_array().cells, due->result);
    definition.info->formulas->finish_batch(definition, plan, due->ticket.geometry.sizes, state);
  }
  due->result.staged = nullptr;
  single.advance();
}

}  // namespace mxm
