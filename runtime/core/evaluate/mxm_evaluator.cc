#include "mxm_evaluator.h"

#include <atomic>
#include <chrono>

#include "mxm_resampler.h"
#include "mxm_subsets.h"
#include "mxm_table.h"
#include "mxm_threads.h"
#include "mxm_words.h"

namespace mxm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kMoment{100};
constexpr int64_t kMostReplicates = 1000000;
// Below this many draws in all, threads cost more than they save.
constexpr int64_t kParallelDraws = 1 << 20;

double level_of(const Value& given) {
  if (!given.kind || (given.kind == MXM_FLAG && given.number == 0)) return 0;
  if (given.is_number() && given.number > 0 && given.number < 1) return given.number;
  refuse("intervals must be a level between 0 and 1, such as 0.95, not ", show(given));
}

bool drops_missing(const Value& given) {
  if (given.is_text("drop") || given.is_text("refuse")) return given.is_text("drop");
  refuse("missing must be 'refuse' or 'drop', not ", show(given));
}

// For each member, its scorer of the predictions and then any of the baseline.
std::deque<Scorer> scorers_of(const mxm_metric& metric, const Batch& batch) {
  const bool has_queries = !inputs_named(batch, ":query").empty();
  Batch other = batch;
  if (Array* baseline = other.find(":baseline")) {
    if (Array* pred = other.find("pred")) pred->name = ":pred";
    baseline->name = "pred";
  }
  std::deque<Scorer> scorers;
  for (const auto& single : metric.singles) {
    scorers.emplace_back(single->definition, batch, has_queries);
    if (!batch[":baseline"].present) continue;
    naming("baseline", [&] { scorers.emplace_back(single->definition, other, has_queries); });
  }
  if (scorers.empty()) refuse("there is no metric to evaluate");
  return scorers;
}

}  // namespace

class Evaluator {
 public:
  Evaluator(const mxm_metric& metric, const Batch& batch, const Value& options)
      : names_(options["names"].items),
        makes_table_(options["table"].number != 0),
        level_(level_of(options["intervals"])),
        replicates_(level_ ? whole("replicates", options["replicates"], 2, kMostReplicates) : 0),
        seed_(level_ ? whole("seed", options["seed"], 0) : 0),
        models_(batch[":baseline"].present ? 2 : 1),
        scorers_(scorers_of(metric, batch)),
        subsets_(batch, scorers_, drops_missing(options["missing"]), level_ != 0),
        groups_(std::max<size_t>(1, subsets_.units.size())) {
    for (const Units& units : subsets_.units) work_ += double(units.count() * names_.size());
  }

  Value proceed() {
    for (until_ = Clock::now() + kMoment; task_ < names_.size() * groups_;) {
      if (resamplers_.empty()) estimate();
      if (!resamplers_.empty() && collect()) resample();
      if (resamplers_.empty()) next_task();
      if (Clock::now() > until_) return share_done();
    }
    free_results();
    return Value::map({{"values", values_}, {"table", table_.columns()}});
  }

 private:
  [[nodiscard]] size_t member() const { return task_ / groups_; }
  [[nodiscard]] size_t group() const { return task_ % groups_; }
  [[nodiscard]] const Units& units() const { return subsets_.units[group()]; }
  [[nodiscard]] size_t numbers() const { return table_.rows.size() - first_row_; }

  [[nodiscard]] double share_done() const {
    if (resamplers_.empty()) return work_done_ / work_;
    return (work_done_ + double(units().count() * replicate_) / double(replicates_)) / work_;
  }

  // Adds the task's rows to the table.
  void estimate() {
    first_row_ = table_.rows.size();
    for (size_t model = 0; model < models_; ++model) {
      const auto step = [&] { estimate(scorers_.at(member() * models_ + model), model); };
      model ? naming("baseline", step) : step();
    }
    if (double(numbers()) * double(replicates_) > double(kMaxStateSize)) {
      refuse(names_[member()].text, " has ", int64_t(numbers()), " numbers, too many for ",
             replicates_, " replicates of each");
    }
    replicated_.resize(numbers() * replicates_), replicate_ = 0;
  }

  void estimate(Scorer& scorer, bool is_baseline) {
    const bool is_all = group() == 0;
    State state = is_all && subsets_.is_whole ? scorer.whole() : scorer.state_of(units(), is_all);
    if (replicates_) resamplers_.emplace_back(scorer, units(), state);
    const double samples = state.cells[kSamples];
    const Value& name = names_[member()];
    // Among many small groups, some would meet any condition of a warning.
    Value result = scorer.result(std::move(state), is_all ? name : Value());
    if (!makes_table_) return values_.items.push_back(std::move(result));
    Table other;
    const double first = is_all ? -1 : double(units().rows[0]);
    (is_baseline ? other : table_).add(scorer.definition(), result, {name.text, first, samples});
    if (is_all && (replicates_ || models_ > 1)) check_fixed_shape(scorer, numbers());
    if (!is_baseline) return;
    if (other.rows.size() != numbers()) refuse(name.text, " has a value of another shape");
    for (size_t i = 0; i < numbers(); ++i) {
      table_.rows[first_row_ + i].value -= other.rows[i].value;
      table_.rows[first_row_ + i].metric += " - baseline";
    }
  }

  // False if time ran out.
  bool collect() {
    for (Resampler& resampler : resamplers_) {
      for (int64_t i = 1; resampler.collect(); ++i) {
        if (i % 16 == 0 && Clock::now() > until_) return false;
      }
    }
    return true;
  }

  // Both models get the same draws, which pairs them.
  void replicate(int64_t number, Counts& counts) {
    draw(seed_, number, counts);
    for (size_t model = 0; model < models_; ++model) {
      const std::vector<double> value = resamplers_[model].value(counts);
      if (value.size() != numbers()) refuse(names_[member()].text, " has no value of one shape");
      for (size_t i = 0; i < value.size(); ++i) {
        double& own = replicated_[i * replicates_ + number];
        own = model ? own - value[i] : value[i];
      }
    }
  }

  void resample() {
    const int64_t work = (units().count() + scorers_[member() * models_].plan().size) * replicates_;
    std::atomic<int64_t> next = replicate_;
    // Each task takes replicates for as long as there are any, and time for them.
    each_task(work < kParallelDraws ? 1 : replicates_, [&](int64_t task) {
      Counts counts;
      for (bool is_due = task == 0; next < replicates_ && (is_due || Clock::now() < until_);) {
        counts.resize(units().count()), is_due = false;
        if (const int64_t number = next++; number < replicates_) replicate(number, counts);
      }
    });
    replicate_ = next;
    if (replicate_ < replicates_) return;
    for (size_t i = 0; i < numbers(); ++i) {
      const double* first = &replicated_[i * replicates_];
      Table::Row& row = table_.rows[first_row_ + i];
      row.set_interval({first, first + replicates_}, level_);
      most_undefined_ = std::max(most_undefined_, int64_t(row.undefined));
      rows_undefined_ += row.undefined > 0;
    }
    resamplers_.clear();
  }

  void next_task() {
    if (!subsets_.units.empty()) work_done_ += double(units().count());
    if (group() + 1 == groups_ && rows_undefined_) {
      const bool several = rows_undefined_ > 1;
      warn("misleading",
           names_[member()].text + (several ? ": up to " : ": ") + text(most_undefined_) + " of " +
               text(replicates_) + " replicates had no value, in " + text(rows_undefined_) +
               (several ? " rows" : " row") + " of the table, and take no part in the interval");
      most_undefined_ = rows_undefined_ = 0;
    }
    ++task_;
  }

  const std::vector<Value> names_;
  const bool makes_table_;
  const double level_;  // 0 without intervals.
  const int64_t replicates_;
  const uint64_t seed_;
  const size_t models_;
  std::deque<Scorer> scorers_;
  const Subsets subsets_;
  const size_t groups_;  // All rows count as one.

  Value values_ = Value::list();
  Table table_;
  Clock::time_point until_;
  double work_ = 1, work_done_ = 0;
  int64_t most_undefined_ = 0, rows_undefined_ = 0;

  // A task is one member on one group.
  size_t task_ = 0, first_row_ = 0;
  std::deque<Resampler> resamplers_;
  int64_t replicate_ = 0;
  std::vector<double> replicated_;  // For each of the task's rows, every replicate.
};

std::shared_ptr<Evaluator> start_evaluation(const mxm_metric& metric, const Batch& batch,
                                            const Value& options) {
  return std::make_shared<Evaluator>(metric, batch, options);
}

Value proceed(Evaluator& evaluator) { return evaluator.proceed(); }

}  // namespace mxm
