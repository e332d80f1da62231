#include "mxm_scorer.h"

#include <numeric>

#include "mxm_geometry.h"
#include "mxm_labels.h"
#include "mxm_report.h"
#include "mxm_words.h"

namespace mxm {
namespace {

// Whether, with queries, it has a number for each item. If not, a query's rows must agree.
bool is_of_items(const Description& info, std::string_view name) {
  return std::any_of(info.inputs.begin(), info.inputs.end(),
                     [&](auto& input) { return input.name == name && input.axes.size() == 1; });
}

}  // namespace

Scorer::Scorer(const Definition& given, const Batch& all, bool has_queries) : given_(given) {
  const Description& info = *given_.info;
  if (given_.staged) {
    refuse(info.name, ": score and evaluate need compiled kernels, which the ndarray back end ",
           "lacks; use update and get");
  }
  for (const Description::Input& input : info.inputs) {
    if (!all[input.name].present) fail(MXM_WRONG_TYPE, info.name, ": ", input.name, " is missing");
    all_.inputs.push_back(all[input.name]);
  }
  if (all["weights"].present) all_.inputs.push_back(all["weights"]);
  Definition plain = given_;
  if (!has_queries) {
    if (is_second_of_two(given_, all_["label"], all_["pred"])) spell_out_first_class();
    geometry_ = resolve(given_, all_);
    if (geometry_.samples == 0) refuse(info.name, ": there are no rows to score");
    prepared_ = std::make_unique<Prepared>(given_, all_, geometry_);
    geometry_ = prepared_->geometry;
    plain.options.preparation.clear();
  } else if (!is_of_items(info, "pred") || !is_of_items(info, "label")) {
    refuse(info.name, " does not score lists of items, so it takes no query");
  }
  chosen_ = prepared_ ? prepared_->batch : all_;
  buffers_.resize(chosen_.inputs.size());
  claims_.push_back({std::make_shared<Accumulator>(std::move(plain)), {kHost}});
  if (!has_queries) plan_for(geometry_);
}

void Scorer::spell_out_first_class() {
  Array& pred = *all_.find("pred");
  both_classes_.resize(2 * pred.shape.size());
  each_number(pred, [&](int64_t i, double x) {
    both_classes_[2 * i] = 1 - x, both_classes_[2 * i + 1] = x;
    return true;
  });
  pred.data = both_classes_.data(), pred.dtype = MXM_FLOAT64;
  pred.shape = {2, {pred.shape.size(), 2}};
}

int64_t Scorer::most_rows() const {
  if (given_.options.time_major) return 1;
  int64_t rows = 0;
  for (const Array& array : all_.inputs) rows = std::gcd(rows, array.shape.dims[0]);
  if (!prepared_) return rows;
  const int64_t together = std::lcm(geometry_.inner, geometry_.steps);
  return geometry_.samples / together % rows == 0 ? rows : 1;
}

void Scorer::plan_for(Geometry& geometry) {
  Ticket& ticket = claims_[0].ticket;
  const auto plan = claims_[0].accumulator->plan_for(geometry);
  if (ticket.plan && ticket.plan->sizes != plan->sizes) {
    refuse(given_.info->name, " keeps a state for each position in a list, so its queries must ",
           "be equally long");
  }
  if (!ticket.plan) ticket.plan = plan;
  ticket.geometry = geometry;
}

void Scorer::gather(const int64_t* rows, int64_t count, int64_t length) {
  const Batch& source = prepared_ ? prepared_->batch : all_;
  for (size_t k = 0; k < buffers_.size(); ++k) {
    const Array& from = source.inputs[k];
    Array& to = chosen_.inputs[k];
    const int64_t bytes = from.bytes() / rows_, items = count * std::max<int64_t>(length, 1);
    buffers_[k].resize(std::max<size_t>(buffers_[k].size(), items * bytes));
    to.data = buffers_[k].data();
    if (length == 0 || is_of_items(*given_.info, from.name)) {
      gather_rows(from.data, bytes, rows, items, buffers_[k].data());
      to.shape.dims[0] = from.shape.dims[0] / rows_ * count;
      if (length) to.shape = {2, {count, length}};
      continue;
    }
    to.shape = {1, {count}};
    for (int64_t i = 0; i < items; ++i) {
      const int64_t* first = rows + i / length * length;
      if (i % length == 0) {
        gather_rows(from.data, bytes, first, 1, &buffers_[k][i / length * bytes]);
      } else if (number_at(from, rows[i]) != number_at(from, *first)) {
        refuse(from.name, " must be the same throughout a query, but differs between the rows ",
               *first + speaks_r(), " and ", rows[i] + speaks_r());
      }
    }
  }
}

// Rows line up as all of them do, which a few alone might not.
void Scorer::line_up(int64_t count, int64_t length) {
  Geometry& own = claims_[0].ticket.geometry;
  if (length == 0) {
    own.samples = own.scored = geometry_.samples / rows_ * count;
    own.one_hot_width = looks_for_one_hot_ ? geometry_.one_hot_width : 0;
  } else if (length != length_ || count != count_) {
    Geometry lists = resolve(given_, chosen_);
    plan_for(lists);
    length_ = length, count_ = count;
  }
}

Partial& Scorer::part(const int64_t* rows, int64_t count, int64_t length, bool is_large) {
  gather(rows, count, length);
  line_up(count, length);
  return *score(chosen_, claims_, is_large)[0];
}

// `rows` are those that were scored, or null for all.
void Scorer::check(Fault fault, const int64_t* rows, int64_t length) const {
  const Geometry& g = claims_[0].ticket.geometry;
  if (prepared_) fault = prepared_->as_given(*given_.info, fault);
  if (!fault.kind) return;
  if (length) {
    fault.row = rows[fault.row * length];
  } else if (rows) {
    const int64_t each = given_.info->program_for(g) ? row_size() : geometry_.samples / rows_;
    fault.row = rows[fault.row / each] * each + fault.row % each;
  }
  refuse(given_.info->name, ": ", cause_of(given_, {fault, g}),
         length ? " (a query is named by its first row)" : "");
}

State Scorer::whole() {
  claims_[0].ticket.geometry = geometry_;
  Partial& scored = *score(prepared_->batch, claims_, true)[0];
  check(scored.fault, nullptr, 0);
  State state{plan().blank(), std::move(scored.kept)};
  plan().merge(state.cells.data(), scored);
  return state;
}

State Scorer::state_of(const Units& units, bool is_first_look) {
  State state;
  const int64_t* rows = units.rows.data();
  const std::vector<int64_t>& lengths = units.lengths;
  for (int64_t first = 0, end = units.count(); first < units.count(); first = end) {
    const int64_t length = lengths.empty() ? 0 : lengths[first];
    if (length) end = std::upper_bound(lengths.begin(), lengths.end(), length) - lengths.begin();
    looks_for_one_hot_ = is_first_look;
    Partial& scored = part(rows, end - first, length, true);
    looks_for_one_hot_ = false;
    check(scored.fault, rows, length);
    if (state.cells.empty()) state.cells = plan().blank();
    plan().merge(state.cells.data(), scored);
    append(state.kept, std::exchange(scored.kept, {}));
    rows += (end - first) * length;
  }
  finish(state);
  return state;
}

void Scorer::finish(State& state) const {
  const StatePlan& own = plan();
  bool has_any = false;
  for (int k = 0; k < own.kernel->slot_count; ++k) {
    if (own.kernel->slots[k].kind != SlotKind::kPerBatch) continue;
    state.cells[own.offsets[k]] = 0, has_any = true;
  }
  if (!has_any) return;
  given_.finish_batch(state.cells.data(), own, own.offsets.data(),
                      claims_[0].ticket.geometry.sizes);
}

Value Scorer::result(State state, const Value& name) {
  Accumulator& metric = *claims_[0].accumulator;
  {
    const Lock lock = lock_accumulators();
    metric.reset();
    metric.open();
    metric.add_state(claims_[0].ticket.plan, std::move(state), {});
  }
  Value found = result_of(metric, MXM_LOCAL, name);
  const Lock lock = lock_accumulators();
  metric.reset();
  return found;
}

}  // namespace mxm
