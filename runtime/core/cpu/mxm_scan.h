// Runs a pass over part of a batch, tile by tile. Each piece of the inputs is read from memory
// once, and every member of the pass uses it while it is in the cache.
#include "mxm_pass.h"
#include "mxm_rounding.h"
#include "mxm_transpose.h"
// After all library headers: from here on, code is for one instruction set.
#include "mxm_select.h"
#include "mxm_checks.h"
#include "mxm_rows.h"

namespace mxm {
namespace MXM_ISA {
namespace {

// Elements that several readers share at a time, and floats that a direct loop takes at a time.
constexpr int64_t kBlock = 4096;
// Reductions along rows take fewer, so that memory is read during the checks too. Terms that keep
// the class axis go to their cells once for each block, so theirs are larger.
constexpr int64_t kSweepBlock = kBlock / 4, kElementsBlock = 4 * kBlock;
// Rows of more bytes would push each other out of the cache, were the next fetched early.
constexpr int64_t kMostAhead = 1 << 19;

struct Workspace {
  Buffer arrays, label_rows, pred_rows, label_ranks, pred_ranks, sequence_weights, unturned;
  std::vector<double*> pointers;
  std::vector<Frame> frames;
  std::vector<char> due;
  RowSelector by_label, by_pred;
};

MXM_FN View view_of(const Array& array) { return {array.data, array.dtype}; }
MXM_FN View view_of(const Rows& rows) {
  return {rows.data, rows.doubles ? MXM_FLOAT64 : MXM_FLOAT32};
}

#define MXM_WITH_ROWS(rows, statement)                                \
  if ((rows).doubles) {                                               \
    const double* typed = static_cast<const double*>((rows).data);    \
    statement;                                                        \
  } else {                                                            \
    const float* typed = static_cast<const float*>((rows).data);      \
    statement;                                                        \
  }

class Scan {
 public:
  Scan(const Pass& pass, Workspace& space, Partial* partials)
      : pass_(pass), g_(pass.geometry), space_(space), partials_(partials),
        members_(int(pass.members.size())), kernel_(kernel(0)), label_(view_of(*pass.label)),
        pred_(view_of(*pass.pred)) {
    const Options& options = pass.members[0].definition->options;
    ignore_ = {options.has_ignore_label != 0, as_stored(options.ignore_label, label_.dtype)};
    const bool indexed = kernel_.layout == Layout::kClasses || kernel_.layout == Layout::kSequences;
    label_domain_ = indexed ? class_indices(g_.classes) : finite(kernel_.label);
    tile_size_ = g_.steps == 1 ? kTile : std::max<int64_t>(1, kTile / g_.steps) * g_.steps;
    stride_ = (tile_size_ + 2 * kPadding - 1) / kPadding * kPadding;
    plan_rows();
  }

  void run(int64_t begin, int64_t end) {
    set_up(end - begin);
    const bool direct = g_.form == kPredValues && !g_.weight_repeat && !ignore_.on &&
                        pred_.fits_float() && (!kernel_.has_label || label_.fits_float());
    while (direct && end - begin >= kPadding) {
      const int64_t count = std::min(kBlock, (end - begin) / kPadding * kPadding);
      if (!add_floats(begin, count)) add_tiles(begin, begin + count);
      begin += count;
    }
    for (int m = 0; m < members_; ++m) space_.due[m] = !partials_[m].fault.kind;
    add_tiles(begin, end);
    for (int m = 0; m < members_; ++m) {
      auto& journal = partials_[m].journal;
      if (partials_[m].journaled) journal.resize(space_.frames[m].journal - journal.data());
    }
  }

 private:
  const Kernel& kernel(int m) const { return *pass_.members[m].definition->kernel; }
  const KernelCode& code(int m) const { return *pass_.members[m].definition->code; }
  // The arrays of a tile: labels, predictions, weights, the columns, then each total's terms.
  double* array(int64_t number) const { return arrays_ + number * stride_; }
  double* labels() const { return array(0); }
  double* preds() const { return array(1); }
  double* weights() const { return array(2); }
  double* column(int64_t number) const { return array(3 + number); }

  // Decides whether rows are made contiguous, and how many are handled at a time.
  void plan_rows() {
    int64_t searches = 0, block = kBlock;
    for (const Pass::Shared& shared : pass_.columns) {
      searches +=
          shared.column.kind == ColumnKind::kArgmax || shared.column.kind == ColumnKind::kRank;
      contiguous_ |= shared.column.kind == ColumnKind::kScreen;
    }
    for (int m = 0; m < members_; ++m) {
      contiguous_ |= kernel(m).reads_rows;
      if (code(m).add_elements) block = kElementsBlock;
      label_ranks_ |= kernel(m).label_ranks;
      pred_ranks_ |= kernel(m).pred_ranks;
      totals_ = std::max(totals_, kernel(m).total_count);
    }
    contiguous_ |= kernel_.layout == Layout::kRows;
    contiguous_ |= searches && (!pred_.floating() || (g_.inner > 1 && g_.inner < kPadding));
    across_ = pass_.members[0].definition->reads_across && g_.classes <= kMostAcross &&
              g_.form == kPredRows && (contiguous_ || (searches && g_.inner == 1));
    contiguous_ |= across_;
    const auto sweeps = [](const Pass::Member& each) { return each.definition->reads_across; };
    if (block == kBlock && !across_ && g_.inner == 1 && std::all_of(pass_.members.begin(), pass_.members.end(), sweeps))
      block = kSweepBlock;
    const bool shared = contiguous_ || (searches > 1 && g_.inner == 1);
    block_rows_ = shared && g_.classes ? std::max<int64_t>(1, block / g_.classes) : tile_size_;
    // Whole registers of samples.
    if (shared && block_rows_ > kPadding) block_rows_ -= block_rows_ % kPadding;
  }

  void set_up(int64_t samples) {
    arrays_ = space_.arrays.get<double>((3 + int64_t(pass_.columns.size()) + totals_) * stride_);
    const size_t columns = pass_.column_numbers.size();
    space_.pointers.resize(2 * columns + totals_ + 1);
    for (size_t k = 0; k < columns; ++k) space_.pointers[k] = column(pass_.column_numbers[k]);
    space_.frames.resize(members_);
    space_.due.assign(members_, true);
    for (int m = 0; m < members_; ++m) {
      const Pass::Member& member = pass_.members[m];
      Partial& partial = partials_[m];
      if (partial.journaled) {
        const int64_t padded = samples + (samples / tile_size_ + 2) * kPadding;
        partial.journal.resize(padded * member.plan->scattered_slots);
      }
      space_.frames[m] = {member.definition->kernel_params.data(),
                          space_.pointers.data() + member.first_column,
                          member.plan->offsets_in(partial), partial.cells.data(),
                          partial.journaled ? partial.journal.data() : nullptr};
    }
  }

  // Leaves `due` set for the members that have to take a closer look. True if there are none.
  bool add_floats(int64_t first, int64_t count) {
    const float* pred = as_floats(pred_, first, count, space_.pred_rows);
    const float* label =
        kernel_.has_label ? as_floats(label_, first, count, space_.label_rows) : pred;
    bool done = true;
    for (int m = 0; m < members_; ++m) {
      const bool live = !partials_[m].fault.kind;
      space_.due[m] = live && !code(m).add_floats(label, pred, count, space_.frames[m]);
      if (space_.due[m]) done = false;
      else partials_[m].cells[kSamples] += double(count);
    }
    return done;
  }

  void add_tiles(int64_t begin, int64_t end) {
    for (first_ = begin; first_ < end; first_ += tile_size_) {
      if (std::find(space_.due.begin(), space_.due.end(), true) == space_.due.end()) return;
      add_tile(std::min(tile_size_, end - first_));
    }
  }

  // True if there was a fault.
  bool blame(int m, Fault fault) {
    if (!fault.kind || !space_.due[m]) return fault.kind;
    fault.row += first_;
    partials_[m].fault = fault;
    space_.due[m] = false;
    return true;
  }

  bool blame_all(const Fault& fault) {
    for (int m = 0; fault.kind && m < members_; ++m) blame(m, fault);
    return fault.kind;
  }

  void add_tile(int64_t count) {
    tile_ = {{}, &space_.by_label, &space_.by_pred};
    tile_.count = count;
    tile_.classes = g_.classes;
    tile_.label = labels();
    tile_.pred = preds();
    tile_.weight = weights();
    tile_.across = across_;
    tile_.weighted = g_.weight_repeat != 0;
    read_weights(count);
    double kept = 0;
    if (kernel_.layout != Layout::kRows) {
      if (kernel_.has_label) read(label_, first_, 1, count, labels());
      else std::fill_n(labels(), count, 0.0);
      if (blame_all(screen_labels(labels(), weights(), count, g_.weight_repeat, ignore_,
                                  label_domain_, kept)))
        return;
      if (kept == 0) return;
    }
    if (g_.form == kPredRows) {
      for (tile_.begin = 0; tile_.begin < count; tile_.begin = tile_.end) {
        tile_.end = std::min(tile_.begin + block_rows_, count);
        if (!read_rows(kept)) return;
      }
    } else {
      const bool second = has_two_columns(g_.form);
      read(pred_, second ? 2 * first_ + 1 : first_, second ? 2 : 1, count, preds());
      if (g_.form == kPredTwoLogits) {
        double* rivals = space_.pred_rows.get<double>(count);
        read(pred_, 2 * first_, 2, count, rivals);
        std::transform(rivals, rivals + count, preds(), preds(), margin);
      }
      if (g_.form == kPredIndices) columns_of_indices();
      stage(0, count);
    }
    for (int m = 0; kept > 0 && m < members_; ++m) {
      if (space_.due[m]) add_samples(m, kept);
    }
  }

  void read_weights(int64_t count) {
    double* out = weights();
    const View given = view_of(*pass_.weight);
    const int64_t repeat = g_.weight_repeat;
    if (repeat == 0) {
      for (int64_t i = 0; i < count; i += kLanes) store(out + i, 1.0);
    } else if (repeat == 1) {
      read(given, first_, 1, count, out);
    } else {
      for (int64_t i = 0, run; i < count; i += run) {
        run = std::min(count - i, repeat - (first_ + i) % repeat);
        read(given, (first_ + i) / repeat, 1, 1, out + i);
        std::fill_n(out + i + 1, run - 1, out[i]);
      }
    }
    std::fill_n(out + count, kPadding, 0.0);
  }

  // A prediction that is an index ranks the label first, or not first.
  void columns_of_indices() {
    for (size_t k = 0; k < pass_.columns.size(); ++k) {
      const bool rank = pass_.columns[k].column.kind == ColumnKind::kRank;
      for (int64_t i = 0; i < tile_.count; i += kLanes) {
        const Vec index = load(preds() + i);
        store(column(k) + i, rank ? indicator(index != load(labels() + i)) : index);
      }
    }
  }

  // The block's rows, of an array whose class axis is not last.
  template <class E>
  void copy_planes(View array, bool across, E* rows) const {
    const int64_t count = tile_.end - tile_.begin, first = first_ + tile_.begin;
    for (int64_t i = 0, run = 1; i < count; i += run) {
      const int64_t outer = (first + i) / g_.inner, at = (first + i) % g_.inner;
      const int64_t start = outer * g_.classes * g_.inner + at;
      if (!across) read(array, start, g_.inner, g_.classes, rows + i * g_.classes);
      if (across) run = std::min(count - i, g_.inner - at);
      for (int64_t c = 0; across && c < g_.classes; ++c)
        read(array, start + c * g_.inner, 1, run, rows + c * count + i);
    }
  }

  // The block's rows without gaps, and lying as the tile says.
  template <class E>
  Rows arranged(View array, Buffer& buffer, const char*& ahead) const {
    const int64_t count = tile_.end - tile_.begin, size = count * g_.classes;
    const bool come_across = std::min(g_.inner, block_rows_) >= kLanes && g_.inner > 1;
    Buffer& first_stop = come_across == across_ ? buffer : space_.unturned;
    const int64_t first = (first_ + tile_.begin) * g_.classes, bytes = element_size(array.dtype);
    const char* const source = static_cast<const char*>(array.data) + first * bytes;
    const void* rows = source;
    ahead = source + (size * bytes > kMostAhead ? kBlock : std::max(kBlock, size * bytes));
    if (g_.inner > 1 || (array.dtype != MXM_FLOAT32 && array.dtype != MXM_FLOAT64)) {
      E* const copy = first_stop.get<E>(size);
      g_.inner > 1 ? copy_planes(array, come_across, copy) : read(array, first, 1, size, copy);
      rows = copy;
      if (g_.inner > 1) ahead = reinterpret_cast<const char*>(copy);
    }
    if (come_across != across_) {
      const int64_t height = come_across ? g_.classes : count, width = size / height;
      E* const turned = buffer.get<E>(size);
      transpose({rows, height, width, width, sizeof(E)}, turned, height);
      rows = turned;
    }
    return {rows, std::is_same_v<E, double>};
  }

  Rows contiguous_rows(View array, Buffer& buffer, const char*& ahead) const {
    return array.fits_float() ? arranged<float>(array, buffer, ahead) : arranged<double>(array, buffer, ahead);
  }

  Rows ranks_of(const Rows& rows, RowSelector& selector, Buffer& buffer) const {
    const int64_t count = tile_.end - tile_.begin;
    double* ranks = buffer.get<double>(count * g_.classes);
    selector.rank(rows, count, g_.classes, ranks);
    return {ranks, true};
  }

  // Checks the block's rows of labels, and adds those that count to `kept`.
  bool read_label_rows(double& kept) {
    const int64_t count = tile_.end - tile_.begin;
    double *worst = labels() + tile_.begin, *weight = weights() + tile_.begin;
    tile_.label_rows = contiguous_rows(label_, space_.label_rows, tile_.label_ahead);
    if (ignore_.on) {
      MXM_WITH_ROWS(tile_.label_rows, ignore_rows(typed, tile_, ignore_, weight))
    }
    bool clean = !ignore_.on && !tile_.weighted;
    MXM_WITH_ROWS(tile_.label_rows, clean &= screen_rows(typed, tile_, label_domain_, worst))
    if (clean) kept += double(count);
    for (int64_t i = 0; !clean && i < count; ++i) {
      if (weight[i] == 0) continue;
      if (!inside(weight[i], kWeights))
        return !blame_all({kBadWeight, tile_.begin + i, weight[i]});
      if (!inside(worst[i], label_domain_))
        return !blame_all({kBadLabel, tile_.begin + i, worst[i]});
      ++kept;
    }
    if (label_ranks_)
      tile_.label_ranks = ranks_of(tile_.label_rows, space_.by_label, space_.label_ranks);
    return true;
  }

  // Makes every column, and adds the terms that keep the class axis, for one block of rows.
  bool read_rows(double& kept) {
    space_.by_label.forget(), space_.by_pred.forget();
    if (kernel_.layout == Layout::kRows && !read_label_rows(kept)) return false;
    const int64_t at = tile_.begin;
    View source = pred_;
    Span span{first_ + at,   tile_.end - at, g_.classes, g_.inner,
              labels() + at, weights() + at, nullptr};
    if (contiguous_) {
      tile_.pred_rows = contiguous_rows(pred_, space_.pred_rows, tile_.pred_ahead);
      if (pred_ranks_)
        tile_.pred_ranks = ranks_of(tile_.pred_rows, space_.by_pred, space_.pred_ranks);
      source = view_of(tile_.pred_rows);
      span.first = 0;
      span.inner = across_ ? span.count : 1;
      span.ahead = tile_.pred_ahead;
    }
    std::pair<int, RowReduction> last{};
    for (size_t k = 0; k < pass_.columns.size(); ++k) {
      const auto& [made, m, number] = pass_.columns[k];
      span.out = column(k) + at;
      switch (made.kind) {
        case ColumnKind::kArgmax: MXM_WITH_FLOATS(source, search<false>(typed, span)) break;
        case ColumnKind::kRank: MXM_WITH_FLOATS(source, search<true>(typed, span)) break;
        case ColumnKind::kPick: MXM_WITH_TYPE(source, pick(typed, span)) break;
        case ColumnKind::kScreen:
          MXM_WITH_ROWS(tile_.pred_rows, screen_rows(typed, tile_, kernel(m).pred, span.out))
          break;
        default:
          if (const std::pair next{m, code(m).reductions[number]}; std::exchange(last, next) != next)
            next.second(tile_, space_.frames[m], column(k));
      }
    }
    for (int m = 0; m < members_; ++m) {
      if (space_.due[m] && code(m).add_elements) code(m).add_elements(tile_, space_.frames[m]);
    }
    stage(tile_.begin, tile_.end);
    return true;
  }

  // Keeps the tile's samples from `begin` to `end` for the ndarray back end, if they count.
  void stage(int64_t begin, int64_t end) {
    Staged* const out = partials_[0].staged.get();
    for (int64_t i = begin, counts = 0; out && i < end; ++i) {
      const double* sequence = weights() + i / g_.steps * g_.steps;
      if (i == begin || i % g_.steps == 0)
        counts = std::any_of(sequence, sequence + g_.steps, [](double w) { return w != 0; });
      if (!counts) continue;
      const auto keep = [&](std::vector<double>& to, bool is_row, const Rows& rows, double value) {
        to.reserve(g_.scored * (is_row ? g_.classes : 1));
        if (!is_row) return to.push_back(value);
        const int64_t at = (i - begin) * g_.classes;
        MXM_WITH_ROWS(rows, to.insert(to.end(), typed + at, typed + at + g_.classes))
      };
      out->weight.push_back(weights()[i]);
      keep(out->label, kernel_.layout == Layout::kRows, tile_.label_rows, labels()[i]);
      keep(out->pred, g_.form == kPredRows, tile_.pred_rows, preds()[i]);
    }
  }

  void add_samples(int m, double kept) {
    const Kernel& own = kernel(m);
    Frame& frame = space_.frames[m];
    double** watched = space_.pointers.data() + pass_.column_numbers.size();
    int watching = 0;
    const double* checked = preds();
    if (g_.form == kPredRows) {
      checked = own.checked_column < 0 ? nullptr : frame.columns[own.checked_column];
      for (int k = 0; k < own.column_count; ++k) {
        if (own.columns[k].kind < ColumnKind::kSum) watched[watching++] = frame.columns[k];
      }
    } else {
      watched[watching++] = preds();
    }
    const Domain domain = g_.form == kPredIndices ? class_indices(g_.classes) : own.pred;
    if (checked && blame(m, screen_column(checked, weights(), tile_.count, domain))) return;
    frame.cells[kNans] += count_nans(watched, watching, weights(), tile_.count);
    if (kernel_.layout == Layout::kSequences) return add_sequences(m, watched);
    frame.cells[kSamples] += kept;
    code(m).add_samples(tile_, frame);
  }

  // Sums each total's terms over the steps that count, in place, and adds the sequences.
  void add_sequences(int m, double** totals) {
    Frame frame = space_.frames[m];
    double* terms = column(pass_.columns.size());
    double* weight = space_.sequence_weights.get<double>(stride_);
    const int64_t steps = g_.steps, count = tile_.count / steps;
    if (code(m).step_terms) code(m).step_terms(tile_, frame, terms, stride_);
    for (int k = 0; k < kernel(m).total_count; ++k, terms += stride_) {
      for (int64_t i = 0; i < count; ++i) {
        double sum = 0;
        for (int64_t at = i * steps; at < (i + 1) * steps; ++at)
          sum += weights()[at] > 0 ? terms[at] : 0;
        terms[i] = sum;
      }
      totals[k] = terms;
    }
    for (int64_t i = 0; i < count; ++i) {
      weight[i] = *std::max_element(weights() + i * steps, weights() + (i + 1) * steps);
      frame.cells[kSamples] += weight[i] > 0;
    }
    std::fill_n(weight + count, kPadding, 0.0);
    Tile sequences = tile_;
    sequences.count = count;
    sequences.weight = weight;
    frame.columns = totals;
    code(m).add_samples(sequences, frame);
    space_.frames[m].journal = frame.journal;
  }

  const Pass& pass_;
  const Geometry& g_;
  Workspace& space_;
  Partial* const partials_;
  const int members_;
  const Kernel& kernel_;  // The first member's: all have its layout and its kind of label.
  const View label_, pred_;
  Ignore ignore_;
  Domain label_domain_;
  bool contiguous_ = false, across_ = false, label_ranks_ = false, pred_ranks_ = false;
  int totals_ = 0;
  int64_t tile_size_, stride_, block_rows_, first_ = 0;
  double* arrays_ = nullptr;
  SelectingTile tile_;
};

}  // namespace

Selector& selector() {
  thread_local RowSelector own;
  own.forget();
  return own;
}

void scan(const Pass& pass, int64_t begin, int64_t end, Partial* partials) {
  thread_local Workspace space;
  Scan(pass, space, partials).run(begin, end);
}

}  // namespace MXM_ISA
}  // namespace mxm
