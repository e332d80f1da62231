#include "mxm_parts.h"

#include <cstring>

#include "mxm_groups.h"
#include "mxm_tiles.h"
#include "mxm_transpose.h"

namespace mxm {
namespace {

// Columns are copied out of a few rows at a time, so that the copies stay in the cache.
constexpr int64_t kSlabElements = 32 << 10, kSlabColumns = 64;

// `count` samples, `stride` apart.
struct Selection {
  int64_t first, stride, count;
};

struct Buffer {
  std::shared_ptr<void> memory;
  int64_t bytes = 0;

  [[nodiscard]] char* at(int64_t byte) const { return static_cast<char*>(memory.get()) + byte; }
};

// Of an array with one entry for `repeat` samples.
template <size_t kSize>
void gather(const char* from, const Selection& chosen, int64_t repeat, char* to) {
  const auto [first, stride, count] = chosen;
  const auto copy = [&](int64_t i, int64_t at) {
    std::memcpy(to + i * kSize, from + at * kSize, kSize);
  };
  if (repeat == stride) {
    for (int64_t i = 0, start = first / repeat; i < count; ++i) copy(i, start + i);
  } else {
    for (int64_t i = 0; i < count; ++i) copy(i, (first + i * stride) / repeat);
  }
}

Scanner scanner_for(const Pass& pass) {
  if (pass.members[0].definition->info->program_for(pass.geometry)) return tile_scanner(pass);
  return [&pass, scan = chosen_scan()](auto... rest) { scan(pass, rest...); };
}

class Cutter {
 public:
  Cutter(const Pass& pass, Partial& out)
      : batch_(*pass.batch),
        g_(pass.geometry),
        definition_(*pass.members[0].definition),
        plan_(*pass.members[0].plan->group),
        out_(out),
        collector_(definition_, *pass.members[0].plan, g_, out),
        pass_(pass),
        scan_(scanner_for(pass_)) {
    pass_.members[0].plan = &plan_;
    weighs_entries_ = g_.weighs_entries();
    weight_repeat_ = pass_.geometry.weight_repeat = weighs_entries_ ? 0 : g_.weight_repeat;
    columns_ = definition_.info->columns(g_.sizes);
    if (columns_ == 1) return;
    for (const Description::Input& input : definition_.info->inputs) {
      copy_.inputs.push_back(batch_[input.name]);
    }
    if (weight_repeat_) copy_.inputs.push_back(batch_["weights"]);
    buffers_.resize(copy_.inputs.size());
    pass_.batch = &copy_;
    pass_.label = &copy_["label"], pass_.pred = &copy_["pred"], pass_.weight = &copy_["weights"];
    pass_.geometry.weight_repeat = weight_repeat_ != 0;
  }

  void run(int64_t begin, int64_t end) {
    const int64_t size = g_.entry_size ? g_.entry_size : end - begin;
    for (int64_t first = begin; first < end && !out_.fault.kind; first += size) {
      const double weight = weighs_entries_ ? weight_of(first) : 1;
      if (weight != 0) add_entry({first / size, 0, weight}, first, std::min(first + size, end));
    }
    collector_.flush();
  }

 private:
  [[nodiscard]] double weight_of(int64_t sample) const {
    const Array& weights = batch_["weights"];
    double weight = 0;
    lanes().read(weights.element(sample / g_.weight_repeat), weights.dtype, 1, 1, &weight, false);
    return weight;
  }

  void add_entry(Place place, int64_t begin, int64_t end) {
    if (columns_ == 1) return add(place, {begin, 1, end - begin});
    const int64_t together = std::min(columns_, kSlabColumns);
    const int64_t rows = kSlabElements / together / kPadding * kPadding;
    const int64_t slab = definition_.staged ? end - begin : rows * columns_;
    for (; begin < end; begin += slab) {
      const int64_t stop = std::min(begin + slab, end), last = std::min(stop, begin + columns_);
      for (int64_t first = begin; first < last; ++first) {
        const int64_t copied = (first - begin) % together;
        const Selection chosen{first, columns_, (stop - first + columns_ - 1) / columns_};
        if (copied == 0) copy_columns(chosen, std::min(together, last - first), stop);
        use_column(copied, chosen);
        place.column = first % columns_;
        add(place, chosen);
        if (out_.fault.kind) return;
      }
    }
  }

  void add(const Place& place, const Selection& chosen) {
    plan_.clear(scored_, false);
    if (definition_.staged) scored_.staged = std::make_shared<Staged>();
    const int64_t first = columns_ == 1 ? chosen.first : 0;
    pass_.geometry.scored = chosen.count;
    scan_(first, first + chosen.count, &scored_);
    if (scored_.fault.kind) {
      out_.fault = scored_.fault;
      if (columns_ > 1) out_.fault.row = chosen.first + out_.fault.row * chosen.stride;
    } else if (scored_.cells[kSamples] == 0) {
      return;
    } else if (!(place.weight > 0 && place.weight < kInf)) {
      out_.fault = {kBadWeight, chosen.first / g_.steps, place.weight};
    } else if (definition_.staged) {
      out_.staged->parts.push_back({place, std::move(scored_)});
    } else {
      collector_.add(place, scored_);
    }
  }

  [[nodiscard]] bool is_repeated(const Array& array) const {
    return weight_repeat_ > 1 && array.name == "weights";
  }

  // `count` columns from `chosen` on, up to the sample `stop`. Each input keeps its type, on which
  // the checks and `ignore_label` depend.
  void copy_columns(const Selection& chosen, int64_t count, int64_t stop) {
    // A pitch that is a power of two would crowd all columns into the same sets of the cache.
    pitch_ = ((chosen.count + 15) / 16 | 1) * 16;
    const int64_t full = chosen.count - 1, last_row = chosen.first + full * columns_;
    for (size_t k = 0; k < buffers_.size(); ++k) {
      const Array& given = batch_[copy_.inputs[k].name];
      const int64_t size = element_size(given.dtype);
      Buffer& buffer = buffers_[k];
      if (const int64_t bytes = count * pitch_ * size; bytes > buffer.bytes) {
        buffer = {allocate(bytes), bytes};
      }
      if (is_repeated(given)) continue;
      // The last row may be cut short.
      const int64_t rows = full + (last_row + count <= stop);
      transpose({given.element(chosen.first), rows, count, columns_, size}, buffer.at(0), pitch_);
      if (rows > full) continue;
      transpose({given.element(last_row), 1, stop - last_row, columns_, size},
                buffer.at(full * size), pitch_);
    }
  }

  void use_column(int64_t copied, const Selection& chosen) {
    for (size_t k = 0; k < buffers_.size(); ++k) {
      Array& own = copy_.inputs[k];
      const int size = element_size(own.dtype);
      char* const cells = buffers_[k].at(copied * pitch_ * size);
      own.data = cells, own.shape = {1, {chosen.count}};
      if (!is_repeated(own)) continue;
      const auto by_size = size == 8   ? gather<8>
                           : size == 4 ? gather<4>
                           : size == 2 ? gather<2>
                                       : gather<1>;
      by_size(static_cast<const char*>(batch_[own.name].data), chosen, weight_repeat_, cells);
    }
  }

  const Batch& batch_;
  const Geometry& g_;
  const Definition& definition_;
  const StatePlan& plan_;  // Of one group.
  Partial& out_;
  Collector collector_;
  bool weighs_entries_;
  int64_t weight_repeat_, columns_;
  // What the loops see of one part, and make of it.
  Pass pass_;
  const Scanner scan_;
  Batch copy_;
  std::vector<Buffer> buffers_;
  int64_t pitch_ = 0;
  Partial scored_;
};

}  // namespace

void scan_parts(const Pass& pass, int64_t begin, int64_t end, Partial& out) {
  Cutter(pass, out).run(begin, end);
}

}  // namespace mxm
