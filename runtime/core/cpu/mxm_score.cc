#include "mxm_score.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "mxm_parts.h"
#include "mxm_prepare.h"
#include "mxm_rounding.h"
#include "mxm_threads.h"
#include "mxm_tiles.h"

namespace mxm {
namespace {

// A batch is cut into chunks by its shape alone, and their results are merged in order. That is
// why the number of threads cannot change a bit.
constexpr int64_t kChunkWork = 1 << 16, kMaxChunks = 64;
// A second thread is worth a second copy of a state with fewer cells, if the batch is larger still.
constexpr int64_t kMostHalvedCells = 1 << 23;
// To start on an entry and work out its value takes about as long as to read so many elements.
constexpr int64_t kEntryWork = 512;

bool same_bits(double a, double b) { return std::memcmp(&a, &b, sizeof a) == 0; }

bool share_a_pass(const Claim& first, const Claim& second) {
  const Definition &a = first.accumulator->definition, &b = second.accumulator->definition;
  const Domain &x = a.kernel->label, &y = b.kernel->label;
  const Geometry &g = first.ticket.geometry, &h = second.ticket.geometry;
  return !a.staged && !b.staged && !a.info->program_for(g) && !b.info->program_for(h) &&
         !a.options.has_groups() && !b.options.has_groups() &&
         a.kernel->layout == b.kernel->layout && a.kernel->has_label == b.kernel->has_label &&
         x.low == y.low && x.high == y.high && x.low_open == y.low_open && x.whole == y.whole &&
         (a.reads_across == b.reads_across || g.classes > kMostAcross) &&
         a.options.preparation == b.options.preparation &&
         a.options.has_ignore_label == b.options.has_ignore_label &&
         (!a.options.has_ignore_label ||
          same_bits(a.options.ignore_label, b.options.ignore_label)) &&
         g.samples == h.samples && g.scored == h.scored && g.classes == h.classes &&
         g.inner == h.inner && g.form == h.form && g.one_hot_width == h.one_hot_width;
}

// Adds a metric to a pass, unless a member already does its work. Returns the member's number.
int join(Pass& pass, const Claim& claim) {
  const Definition& definition = claim.accumulator->definition;
  const int count = int(pass.members.size());
  for (int m = 0; m < count; ++m) {
    const Definition& other = *pass.members[m].definition;
    if (other.kernel == definition.kernel && other.kernel_params == definition.kernel_params)
      return m;
  }
  pass.members.push_back({&definition, claim.ticket.plan.get(), int(pass.column_numbers.size())});
  for (int k = 0; k < definition.kernel->column_count; ++k) {
    const Column& column = definition.kernel->columns[k];
    const auto found = std::find_if(pass.columns.begin(), pass.columns.end(), [&](auto& shared) {
      return column.key && shared.column.key == column.key;
    });
    pass.column_numbers.push_back(int(found - pass.columns.begin()));
    if (found == pass.columns.end()) pass.columns.push_back({column, count, k});
  }
  return count;
}

bool journaled(const StatePlan& plan, const Geometry& g) {
  return !g.masked && plan.size - plan.compact_size > plan.scattered_slots * (g.scored + 64);
}

// The samples in a chunk: whole sequences, and whole vectors where rows are short.
int64_t chunk_size(const Pass& pass) {
  const Geometry& g = pass.geometry;
  int64_t work = 0, cells = 0;
  for (const Pass::Member& member : pass.members) {
    work = std::max(work, work_of(*member.definition, g));
    cells += journaled(*member.plan, g) ? member.plan->compact_size : member.plan->size;
  }
  if (work < 2 * kChunkWork || pass.members[0].definition->staged) return g.scored;
  // Keep the chunks' states within about 1 % of the input.
  const bool may_halve = cells < std::min(work / 2, kMostHalvedCells);
  const int64_t affordable = std::max<int64_t>(1 + may_halve, work / (200 * cells));
  const int64_t chunks = std::min({work / kChunkWork, kMaxChunks, affordable});
  const int64_t unit = g.entry_size ? g.entry_size : g.steps * (std::max(g.classes, g.width) > kTile ? 1 : kPadding);
  return ((g.scored + chunks - 1) / chunks + unit - 1) / unit * unit;
}

// Leaves each member's result at the front of `partials`.
void run(const Pass& pass, bool may_use_threads, std::vector<Partial>& partials) {
  const Geometry& g = pass.geometry;
  const auto scan = pass.members[0].definition->info->program_for(g) ? scan_tiles : chosen_scan();
  const int64_t size = chunk_size(pass), chunks = (g.scored + size - 1) / size;
  const int64_t members = int64_t(pass.members.size());
  if (int64_t(partials.size()) < chunks * members) partials.resize(chunks * members);
  const auto run_chunk = [&](int64_t chunk) {
    Partial* own = partials.data() + chunk * members;
    for (int64_t m = 0; m < members; ++m) {
      pass.members[m].plan->clear(own[m], journaled(*pass.members[m].plan, g));
      if (pass.members[m].definition->staged) own[m].staged = std::make_shared<Staged>();
    }
    const int64_t begin = chunk * size, end = std::min(begin + size, g.scored);
    if (pass.members[0].plan->group) scan_parts(pass, begin, end, *own);
    else scan(pass, begin, end, own);
  };

  if (may_use_threads) each_task(chunks, run_chunk);
  for (int64_t chunk = 0; !may_use_threads && chunk < chunks; ++chunk) run_chunk(chunk);

  const bool one_hot = g.one_hot_width && portable::looks_one_hot(pass);
  for (int64_t m = 0; m < members; ++m) {
    const auto& [definition, plan, first_column] = pass.members[m];
    Partial& result = partials[m];
    for (int64_t chunk = 1; chunk < chunks; ++chunk) {
      plan->merge(result, partials[chunk * members + m]);
      partials[chunk * members + m].kept.clear();
    }
    if (one_hot) result.fault = {kOneHot, 0, 0};
    definition->finish_batch(result.cells.data(), *plan, plan->offsets_in(result), g.sizes);
  }
}

// Makes `pass` one over `batch`, as `claim` lines it up, with no members yet.
void aim(Pass& pass, const Batch& batch, const Geometry& geometry) {
  pass.batch = &batch;
  pass.label = &batch["label"], pass.pred = &batch["pred"], pass.weight = &batch["weights"];
  pass.geometry = geometry;
  pass.members.clear();
  pass.columns.clear();
  pass.column_numbers.clear();
}

struct Scratch {
  Pass pass;
  std::deque<std::vector<Partial>> partials;  // For each pass.
  std::vector<int> member_of;
  std::vector<Partial*> results;
};

// Only a pointer: out here, a lack of memory for the object itself would end the process.
thread_local Scratch* scratch_in_use = nullptr;

int64_t elements_read(const Definition& definition, const Geometry& g) {
  const Kernel& kernel = *definition.kernel;
  if (definition.info->program_for(g)) return g.scored / g.steps * (std::max(g.width, g.widest) + 2);
  if (g.form != kPredRows) return 2 * g.scored;
  if (kernel.layout == Layout::kRows) return 2 * g.scored * g.classes;
  bool whole_rows = kernel.reads_rows;
  for (int k = 0; k < kernel.column_count; ++k)
    whole_rows |= kernel.columns[k].kind != ColumnKind::kPick;
  return g.scored * (4 + (whole_rows ? g.classes : std::min<int64_t>(g.classes, 16)));
}

}  // namespace

int64_t work_of(const Definition& definition, const Geometry& g) {
  return elements_read(definition, g) + (g.entry_size ? g.scored / g.entry_size * kEntryWork : 0);
}

const std::vector<Partial*>& score(const Batch& given, const std::vector<Claim>& claims,
                                         bool may_use_threads) {
  thread_local Scratch owned;
  scratch_in_use = &owned;
  auto& [pass, partials, member_of, results] = owned;
  results.assign(claims.size(), nullptr);
  size_t passes = 0;
  for (size_t first = 0; first < claims.size(); ++first) {
    if (results[first]) continue;
    const Definition& leader = claims[first].accumulator->definition;
    std::unique_ptr<Prepared> prepared;
    if (!leader.options.preparation.empty()) {
      prepared = std::make_unique<Prepared>(leader, given, claims[first].ticket.geometry);
    }
    const Batch& batch = prepared ? prepared->batch : given;
    const auto geometry_of = [&](size_t i) -> const Geometry& {
      return prepared ? prepared->geometry : claims[i].ticket.geometry;
    };
    aim(pass, batch, geometry_of(first));
    member_of.assign(claims.size(), -1);
    for (size_t i = first; i < claims.size(); ++i) {
      if (i == first || (!results[i] && share_a_pass(claims[first], claims[i])))
        member_of[i] = join(pass, claims[i]);
    }
    if (partials.size() == passes) partials.emplace_back();
    run(pass, may_use_threads, partials[passes]);
    std::vector<Partial>& scored = partials[passes++];
    for (size_t i = first; i < claims.size(); ++i) {
      if (member_of[i] < 0) continue;
      results[i] = &scored[member_of[i]];
      Accumulator& metric = *claims[i].accumulator;
      const Definition& definition = metric.definition;
      const Geometry& geometry = geometry_of(i);
      // The loops stay as fast as they are, and the rare batch that needs it is scored again.
      if (results[i]->fault.kind && Clamped::mends(results[i]->fault, definition, batch, geometry)) {
        const Clamped clamped(definition, batch, geometry);
        aim(pass, clamped.batch, geometry);
        join(pass, claims[i]);
        if (partials.size() == passes) partials.emplace_back();
        run(pass, may_use_threads, partials[passes]);
        results[i] = partials[passes++].data();
      }
      if (!results[i]->fault.kind) metric.advice.watch(definition, batch, geometry);
    }
    for (size_t i = first; prepared && i < claims.size(); ++i) {
      // Members that do the same work have one result.
      if (member_of[i] < 0 || std::count(&results[first], &results[i], results[i])) continue;
      results[i]->fault = prepared->as_given(*claims[i].accumulator->definition.info, results[i]->fault);
    }
  }
  return results;
}

void free_results() noexcept {
  if (scratch_in_use) scratch_in_use->partials.clear();
}

}  // namespace mxm
