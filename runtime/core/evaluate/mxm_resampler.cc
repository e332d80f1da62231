#include "mxm_resampler.h"

#include <cmath>

#include "mxm_error.h"
#include "mxm_groups.h"
#include "mxm_words.h"

namespace mxm {
namespace {

constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;

// SplitMix64's output function (Steele, Lea and Flood).
uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

std::vector<double> numbers_of(const Definition& definition, const StatePlan& plan,
                               const State& state) {
  std::vector<Value> outputs = plan.group
                                   ? grouped_value(definition, plan, state)
                                   : definition.info->formulas->value(definition, plan, state);
  outputs.resize(definition.info->entry["outputs"].items.size());
  std::vector<double> numbers;
  for (const Value& each : outputs) {
    numbers.insert(numbers.end(), each.cells.begin(), each.cells.end());
  }
  if (state.cells[kSamples] == 0 || (state.cells[kNans] > 0 && !plan.group)) {
    std::fill(numbers.begin(), numbers.end(), kNaN);
  }
  return numbers;
}

}  // namespace

void draw(uint64_t seed, uint64_t replicate, Counts& counts) {
  std::fill(counts.begin(), counts.end(), 0);
  const uint64_t size = counts.size(), key = mix(mix(seed + kGolden) + replicate * kGolden);
  uint8_t* const drawn = counts.data();
  // What is left of 64 random bits after one draw still serves for another.
  for (uint64_t i = 0; i < size; i += 2) {
    const __uint128_t first = __uint128_t(mix(key + i / 2 * kGolden)) * size;
    ++drawn[uint64_t(first >> 64)];
    drawn[uint64_t(__uint128_t(uint64_t(first)) * size >> 64)] += i + 1 < size;
  }
}

Resampler::Resampler(Scorer& scorer, const Units& units, const State& all)
    : scorer_(scorer),
      units_(units),
      plan_(scorer.plan()),
      terms_of_(plan_.size, -1),
      kept_(scorer.definition(), plan_, weights_in(all.kept)) {
  // If samples are all that it keeps, and none was left out, the state at hand has every term.
  const int64_t each = units.lengths.empty() ? scorer.row_size() : 1;
  if (plan_.size > kHeaderSize || all.cells[kSamples] != double(units.count() * each)) return;
  kept_.add(all.kept, 0, done_ = units.count());
}

void Resampler::note(int64_t cell, SlotKind kind, const double* amounts) {
  if (*amounts == identity(fold_of(kind))) return;
  if (terms_of_[cell] < 0) terms_of_[cell] = int32_t(terms_.size()), terms_.push_back({cell, kind});
  Terms& terms = terms_[terms_of_[cell]];
  terms.units.push_back(uint32_t(done_));
  terms.amounts.insert(terms.amounts.end(), amounts,
                       amounts + (kind == SlotKind::kMoments ? kMomentCells : 1));
}

void Resampler::note_slots(const StatePlan& plan, int64_t start, const double* cells,
                           bool is_journaled) {
  for (int64_t i = 0; i < kHeaderSize; ++i) note(start + i, SlotKind::kSum, cells + i);
  for (int64_t g = 0; g < plan.copies; ++g) {
    note_slots(*plan.group, start + plan.start_of(g), cells + plan.start_of(g), false);
  }
  for (int k = 0; k < plan.kernel->slot_count; ++k) {
    const Slot& slot = plan.kernel->slots[k];
    if (slot.kind == SlotKind::kPerBatch || (slot.scattered && is_journaled)) continue;
    const double* own = cells + (is_journaled ? plan.compact_offsets : plan.offsets)[k];
    const int64_t step = slot.kind == SlotKind::kMoments ? kMomentCells : 1;
    for (int64_t i = 0, size = plan.size_of(k); i < size; i += step) {
      note(start + plan.offsets[k] + i, slot.kind, own + i);
    }
  }
}

bool Resampler::collect() {
  if (done_ == units_.count()) return kept_.sort(), false;
  const int64_t length = units_.lengths.empty() ? 0 : units_.lengths[done_];
  const Partial& scored = scorer_.part(&units_.rows[rows_done_], 1, length, false);
  note_slots(plan_, 0, scored.cells.data(), scored.journaled);
  for (const Entry& entry : scored.journal) note(entry.cell, SlotKind::kSum, &entry.amount);
  if (!scored.kept.empty()) kept_.add(scored.kept, done_, 1);
  rows_done_ += std::max<int64_t>(length, 1), ++done_;
  return true;
}

void Resampler::Terms::add_to(double* state, const uint8_t* counts) const {
  const size_t size = units.size();
  double* const into = state + cell;
  if (kind == SlotKind::kSum) {
    // Four sums, as one would wait for each addition.
    double a = 0, b = 0, c = 0, d = 0;
    const auto term = [&](size_t i) { return counts[units[i]] * amounts[i]; };
    size_t i = 0;
    for (; i + 4 <= size; i += 4)
      a += term(i), b += term(i + 1), c += term(i + 2), d += term(i + 3);
    for (; i < size; ++i) a += term(i);
    *into = (a + b) + (c + d);
    // An infinite term that was not drawn has made it NaN.
    if (!std::isnan(*into)) return;
    *into = 0;
  }
  for (size_t i = 0; i < size; ++i) {
    const double count = counts[units[i]];
    if (count == 0) continue;
    if (kind != SlotKind::kMoments) {
      *into =
          combine(fold_of(kind), *into, kind == SlotKind::kSum ? count * amounts[i] : amounts[i]);
      continue;
    }
    const double* x = &amounts[i * kMomentCells];
    const std::array copies{count * x[0], x[1], x[2], count * x[3], count * x[4], count * x[5]};
    merge_moments(into, copies.data());
  }
}

std::vector<double> Resampler::value(const Counts& counts) const {
  State state{plan_.blank()};
  for (const Terms& terms : terms_) terms.add_to(state.cells.data(), counts.data());
  if (plan_.kept_width) kept_.draw_into(state, counts);
  scorer_.finish(state);
  return numbers_of(scorer_.definition(), plan_, state);
}

void check_fixed_shape(const Scorer& scorer, size_t numbers) {
  const Definition& definition = scorer.definition();
  const StatePlan& plan = scorer.plan();
  if (!plan.kept_width || numbers_of(definition, plan, {plan.blank()}).size() == numbers) return;
  refuse(definition.info->name, ": the data decides the shape of its value, so it has no ",
         "intervals and no difference",
         definition.arguments.has("exact") ? "; pass exact=" + show(Value(false)) : "");
}

}  // namespace mxm
