#include "mxm_staging.h"

#include <algorithm>

namespace mxm {
namespace {

Value name_of(int64_t member, const Ticket& ticket) {
  return Value::vector(
      {double(member), double(ticket.device.type), double(ticket.device.id), double(ticket.turn)});
}

Value arrays_of(const Staged& staged, int64_t steps, const Description& info) {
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
    const Queued* due = single.due();
    if (!due) continue;
    const Ticket ticket = due->ticket;
    const std::shared_ptr<const Staged> staged = due->result.staged;
    const auto failures = single.failures();
    lock.unlock();
    // Before the language's operators run into the same errors, after which MXNet forgets them.
    for (const auto& failure : failures) failure->cause();

    const Definition& definition = single.definition;
    const Geometry& g = ticket.geometry;
    Value sizes = definition.info->formulas->sizes(definition, g.classes);
    sizes.set("class", g.classes);
    Value batch = Value::map({{"member", int64_t(member)},
                              {"ticket", name_of(int64_t(member), ticket)},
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
  if (!due || name_of(member, due->ticket).cells != ticket.cells) return;
  if (cells.kind == MXM_TEXT) {
    auto failure = std::make_shared<Failure>();
    failure->message = cells.text;
    due->failure = std::move(failure);
    due->result.fault.kind = kUpstream;
  } else {
    const StatePlan& plan = *due->ticket.plan;
    const std::vector<double> slots = cells.as_array().cells;
    if (kHeaderSize + int64_t(slots.size()) != plan.size) {
      refuse(definition.info->name, ": ", int64_t(slots.size()), " numbers do not fit its slots");
    }
    double* const state = due->result.cells.data();
    std::copy(slots.begin(), slots.end(), state + kHeaderSize);
    definition.info->formulas->finish_batch(definition, plan, due->ticket.geometry.classes, state);
  }
  due->result.staged = nullptr;
  single.advance();
}

}  // namespace mxm
