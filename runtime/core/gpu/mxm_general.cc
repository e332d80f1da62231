#include "mxm_general.h"

#include <algorithm>
#include <cmath>

#include "mxm_geometry.h"
#include "mxm_rounding.h"

namespace mxm::gpu {
namespace {

enum Pass { kSurvey, kFirstPass, kMeans, kSpreads };

// Doubles: of all teams' memory unless one block needs more, and of any array.
constexpr double kUsualRoom = 1 << 24, kLargestArray = 1 << 28;
// With so many samples, a card is busy without sharing them out more finely.
constexpr int64_t kEnoughSamples = 16 << 10;
// The arguments of a launch have 4 kB.
constexpr size_t kMostFacts = 480;

}  // namespace

General::General(const Claim& claim, const Batch& batch, const Queue& queue)
    : definition_(claim.accumulator->definition),
      g_(claim.ticket.geometry),
      plan_(claim.ticket.plan->group ? *claim.ticket.plan->group : *claim.ticket.plan) {
  int mapped = 0, marked = 0;
  arrays.push_back(&batch["weights"]);
  for (const Description::Input& input : definition_.info->inputs) {
    const int bit = 1 << results.readings.size();
    const int dtype = arrays.emplace_back(&batch[input.name])->dtype;
    const Reading reading =
        results.readings.emplace_back(reading_of(definition_, input, dtype, g_));
    mapped |= reading == Reading::kAsIs ? 0 : bit;
    marked |= definition_.options.has_ignore_label && input.can_be_ignored() ? bit : 0;
  }
  program = {{definition_.general_cuda}, {}, g_.form, {g_.entry_weights, mapped, marked}};
  for (const Array* array : arrays) {
    program.types.push_back(array->present ? queue.placed_type(array->dtype) : kAbsent);
  }
  measure();
  arrange();
  tabulate(batch);
}

// The sizes of the axes, and the shape of the launch.
void General::measure() {
  const Description& info = *definition_.info;
  const Value& facts = info.entry["cuda"];
  results.samples = g_.scored / g_.steps;
  for (const Value& axis : facts["axes"].items) {
    const int sized = info.sized(axis.text);
    const bool is_step = info.checks.layout == Layout::kSequences && axis.is_text("step");
    sizes_.push_back(sizes_.empty() ? 1
                     : is_step      ? double(g_.steps)
                     : sized >= 0 ? double(g_.sizes[sized])
                                  : info.formulas->sizes(definition_, g_.sizes)[axis.text].number);
  }
  double room = 0, width = 1;
  for (const Value& term : facts["room"].items) {
    double entries = 1;
    for (const Value& axis : term.items[1].items)
      entries *= std::max(1.0, sizes_[size_t(axis.number)]);
    room += term.items[0].number * entries, width = std::max(width, entries);
  }
  for (const Array* array : arrays) {
    const int64_t each = array->present ? array->shape.size() / (g_.samples / g_.steps) : 0;
    width = std::max(width, double(each));
  }

  const bool has_enough = results.samples >= kEnoughSamples;
  // With the classes far apart, it is neighbouring samples that lie side by side.
  lanes_ = has_enough && g_.inner > 1 && g_.steps == 1 ? 1 : team(width / (has_enough ? 16 : 4));
  lanes_ = std::max(lanes_, team(room * kThreads / kUsualRoom * 64));
  const int teams = kThreads / lanes_;
  // A thread that has a few samples adds them up before it touches the results.
  const double rounds = width < 16 && has_enough ? 8 : 1;
  const double wanted = std::ceil(double(results.samples) / teams / rounds);
  results.blocks =
      int(std::clamp<double>(std::min(wanted, kUsualRoom / teams / room), 1, kMaxBlocks));
  can_run_ = std::max({room * teams, width, double(g_.widest)}) <= kLargestArray &&
             (g_.inner == 1 || g_.inner % g_.steps == 0);
  room_ = can_run_ ? int64_t(room) : 0;
}

void General::arrange() {
  Arrangement& r = results;
  r.columns = definition_.info->columns(g_.sizes);
  r.entry_size = g_.entry_size / g_.steps;
  r.groups = r.columns * (r.entry_size ? (r.samples + r.entry_size - 1) / r.entry_size : 1);
  r.weighs_entries = g_.weighs_entries();

  const Slot *const first = plan_.kernel->slots, *const last = first + plan_.kernel->slot_count;
  const bool has_moments =
      std::any_of(first, last, [](const Slot& slot) { return slot.kind == SlotKind::kMoments; });
  const bool surveys = std::count(r.readings.begin(), r.readings.end(), Reading::kAsDecisions);
  r.first_pass = surveys ? kSurvey : kFirstPass, r.last_pass = has_moments ? kSpreads : kFirstPass;

  // A group has its state, the origins of its moments in the same layout, and its entry's weight.
  r.first_group = kFirstFaults + 2 * int64_t{r.blocks};
  r.origins = has_moments ? plan_.size : 0;
  r.group_size = plan_.size + r.origins + 1;
  can_run_ &=
      double(r.groups) * double(r.group_size) + double(r.samples) * double(plan_.kept_width) <=
      kLargestArray;
  if (!can_run_) return;
  r.size = r.first_group + r.groups * r.group_size;
  r.slots = plan_.offsets;
  if (!plan_.kept_width) return;
  r.kept_weights = r.size;
  r.size += r.samples * (1 + (g_.entry_weights ? g_.classes : 0));
  for (size_t k = 0; k < r.slots.size(); ++k) {
    if (plan_.kept_widths[k]) r.slots[k] = r.size;
    r.size += r.samples * plan_.kept_widths[k];
  }
}

// In the order of 4_inputs.cuh.
void General::tabulate(const Batch& batch) {
  const Description& info = *definition_.info;
  const Options& options = definition_.options;
  Arrangement& r = results;
  const auto add = [&](auto... numbers) { facts_.insert(facts_.end(), {int64_t(numbers)...}); };
  const int64_t weight_repeat = g_.weight_repeat / g_.steps;
  add(r.samples, g_.steps, g_.inner, g_.classes, weight_repeat, r.entry_size, r.columns,
      r.weighs_entries, g_.one_hot_width, lanes_, room_,
      info.checks.layout != Layout::kRows || marks_entries(options.ignore_label), r.first_group,
      r.group_size, r.origins, r.kept_weights);
  for (const double size : sizes_) add(std::min(size, kLargestWhole));
  table.assign(arrays.size(), options.has_ignore_label ? options.ignore_label : kNaN);
  table.insert(table.end(), definition_.params.begin(), definition_.params.end());

  const Turned turned =
      options.time_major ? turn(definition_, options.time_major, batch) : Turned();
  for (size_t k = 0; k < arrays.size(); ++k) {
    const Array& array = *arrays[k];
    // Weights for each entry lie as the labels do.
    const Description::Input& input = info.inputs[k ? k - 1 : 0];
    const Reading reading = k ? r.readings[k - 1] : Reading::kAsIs;
    const int64_t steps =
        array.present && turned.samples ? turned.steps[&array - batch.inputs.data()] : 0;
    r.tokens = {g_.samples, turned.samples, std::max(r.tokens.steps, steps)};
    add(array.shape.size(), is_like_pred(info, input, g_), steps, turned.samples, reading,
        table.size());
    if (reading != Reading::kAsIs) {
      options.mapping->in(array.dtype).append_to(table, kFirstStray);
    } else if (k > 0) {
      table[k] = as_stored(table[k], array.dtype);
    }
  }
  for (size_t k = 0; k < r.slots.size(); ++k) add(r.slots[k], plan_.kept_widths[k]);
  program.facts = facts_.size();
  can_run_ &= facts_.size() <= kMostFacts;
}

Memory General::launch(Queue& queue, void* function, const std::vector<Memory>& placed) const {
  const Memory room = queue.room(std::max<int64_t>(1, room_ * results.blocks * kThreads / lanes_));
  Memory memory = queue.zeros(results.size);
  std::vector<Argument> arguments;
  arguments.reserve(placed.size() + 3 + facts_.size());
  for (const Memory& array : placed) arguments.emplace_back().array = array.get();
  arguments.emplace_back().array = room.get();
  arguments.emplace_back().array = memory.get();
  Argument& pass = arguments.emplace_back();
  for (const int64_t fact : facts_) arguments.emplace_back().integer = fact;
  for (pass.integer = results.first_pass; pass.integer <= results.last_pass; ++pass.integer) {
    queue.launch(function, results.blocks, arguments);
  }
  return memory;
}

}  // namespace mxm::gpu
