#include "mxm_deferred.h"

#include <cstring>

#include "mxm_groups.h"

namespace mxm::gpu {
namespace {

// The number that a cell has the key of, as in 1_arrays.cuh. It is `none` if nothing came.
double number_of(double cell, double none) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  uint64_t key = 0;
  std::memcpy(&key, &cell, sizeof key);
  if (key == 0) return none;
  key = key & kSignBit ? key ^ kSignBit : ~key;
  std::memcpy(&cell, &key, sizeof key);
  return cell;
}

class Reader {
 public:
  Reader(const Definition& definition, const Deferred& deferred, const std::vector<double>& cells)
      : definition_(definition),
        g_(deferred.ticket.geometry),
        whole_(*deferred.ticket.plan),
        plan_(whole_.group ? *whole_.group : whole_),
        at_(deferred.arrangement),
        cells_(cells.data()) {}

  Partial run() {
    Partial result;
    if (result.fault = first_fault(); result.fault.kind) return result;
    if (!whole_.group) {
      fill(0, result);
      definition_.finish_batch(result.cells.data(), plan_, plan_.offsets.data(), g_.sizes);
      return result;
    }
    whole_.clear(result, false);
    Collector collector(definition_, whole_, g_, result);
    Partial part;
    for (int64_t group = 0; group < at_.groups; ++group) {
      const int64_t entry = group / at_.columns;
      const double weight = at_.weighs_entries ? start_of(group + 1)[-1] : 1;
      if (start_of(group)[kSamples] == 0) continue;
      if (!(weight > 0 && weight < kInf)) {
        result.fault = {kBadWeight, entry * at_.entry_size, weight};
        return result;
      }
      fill(group, part);
      collector.add({entry, group % at_.columns, weight}, part);
    }
    collector.flush();
    return result;
  }

 private:
  [[nodiscard]] const double* start_of(int64_t group) const {
    return cells_ + at_.first_group + group * at_.group_size;
  }

  [[nodiscard]] Fault first_fault() const {
    if (cells_[kRanOutOfRoom] != 0) return {kOutOfMemory};
    const bool are_classes = cells_[kNotAllClasses] == 0 && cells_[kClassOutside] == 0;
    if (are_classes && cells_[kClassMoves] != 0) return {kAmbiguous};
    if (cells_[kLooksOneHot] != 0) return {kOneHot};
    // The blocks take the samples in order.
    const double* found = cells_ + kFirstFaults;
    while (found < start_of(0) && *found == 0) found += 2;
    if (found == start_of(0)) return {};

    const Description& info = *definition_.info;
    const auto order = int64_t(found[0]) - 1;
    Fault fault{kBadWeight, order / 64 / (info.program_for(g_) ? g_.steps : 1), found[1]};
    if (order % 64 > 0) {
      fault.input = int(order % 64) - 1;
      const Reading reading = at_.readings[fault.input];
      const bool holds_classes = reading == Reading::kAsClasses || reading == Reading::kAsLabels;
      fault.kind = holds_classes ? kStray : fault_in(info, info.inputs[fault.input]);
    }
    fault.row = given_row(definition_, info.inputs[fault.input].name, fault.row, at_.tokens, false);
    return fault;
  }

  void fill(int64_t group, Partial& result) const {
    result.cells.assign(start_of(group), start_of(group) + plan_.size);
    for (int k = 0; k < plan_.kernel->slot_count; ++k) {
      const SlotKind kind = plan_.kernel->slots[k].kind;
      double* const slot = result.cells.data() + plan_.offsets[k];
      const double* const origins = start_of(group) + at_.origins + plan_.offsets[k];
      for (int64_t i = 0; kind != SlotKind::kSum && i < plan_.size_of(k); ++i) {
        if (kind == SlotKind::kMax) slot[i] = number_of(slot[i], -kInf);
        if (kind == SlotKind::kMin) slot[i] = -number_of(slot[i], -kInf);
        const int64_t field = i % kMomentCells;
        if (kind != SlotKind::kMoments || (field != 1 && field != 2) || slot[i - field] == 0)
          continue;
        slot[i] = number_of(origins[i], 0) + slot[i] / slot[i - field];
      }
    }
    if (plan_.kept_width && result.cells[kSamples] > 0) result.kept = {kept_by(group)};
  }

  [[nodiscard]] std::shared_ptr<const Samples> kept_by(int64_t group) const {
    const int64_t span = at_.entry_size ? at_.entry_size : at_.samples;
    const int64_t begin = group / at_.columns * span, end = std::min(begin + span, at_.samples);
    const double* const weights = cells_ + at_.kept_weights;
    const auto kept = std::make_shared<Samples>();
    kept->slots.resize(at_.slots.size());
    // A run of samples at a time.
    for (int64_t first = begin + group % at_.columns; first < end;) {
      int64_t count = weights[first] != 0;
      while (count && at_.columns == 1 && first + count < end && weights[first + count] != 0)
        ++count;
      kept->count += count;
      for (size_t k = 0; k < at_.slots.size(); ++k) {
        const int64_t width = plan_.kept_widths[k];
        kept->slots[k].append(cells_ + at_.slots[k] + first * width, count * width);
      }
      const int64_t each = g_.entry_weights ? g_.classes : g_.weight_repeat && !at_.weighs_entries;
      const double* const own = weights + (g_.entry_weights ? at_.samples : 0) + first * each;
      kept->weights.insert(kept->weights.end(), own, own + count * each);
      first += std::max<int64_t>(count, 1) * at_.columns;
    }
    return kept;
  }

  const Definition& definition_;
  const Geometry& g_;
  const StatePlan &whole_, &plan_;  // The second is of one group.
  const Arrangement& at_;
  const double* cells_;
};

}  // namespace

Partial Deferred::read(const Definition& definition, std::shared_ptr<Failure>& failure) const {
  if (std::string said = queue->wait(memory); !said.empty()) {
    failure = Failure::of(std::move(said), memory.get());
  }
  std::vector<double> cells(arrangement.size);
  if (!failure) queue->read(memory, cells);
  if (cells[kPassesRun] == arrangement.last_pass - arrangement.first_pass + 1) {
    return Reader(definition, *this, cells).run();
  }
  Partial skipped;
  skipped.fault.kind = kUpstream;
  return skipped;
}

}  // namespace mxm::gpu
