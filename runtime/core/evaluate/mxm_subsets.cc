#include "mxm_subsets.h"

#include <map>
#include <numeric>

#include "mxm_error.h"
#include "mxm_words.h"

namespace mxm {
namespace {

bool is_named(const Array& array, std::string_view start) {
  return array.name.substr(0, start.size()) == start;
}

// As the user knows it.
std::string name_of(const Array& array) {
  const std::string_view name = array.name;
  return text(name[0] == ':' ? name.substr(1, name.find(' ') - 1) : name);
}

void check_column(const Array& column, int64_t rows) {
  if (column.shape.size() == rows) return;
  refuse(name_of(column), " needs one value for each of the ", rows, " rows, not ",
         column.shape.size());
}

// A NaN is not missing where the metrics do not read it, as in a sample of weight 0.
bool is_read(int64_t row, std::deque<Scorer>& scorers) {
  return std::any_of(scorers.begin(), scorers.end(), [&](Scorer& scorer) {
    const Partial& scored = scorer.part(&row, 1, 0, false);
    return scored.fault.kind || scored.cells[kNans] > 0;
  });
}

// Each with the first input that lacks a value there.
std::map<int64_t, const Array*> missing_rows(const Batch& batch, int64_t rows,
                                             std::deque<Scorer>& scorers, bool has_queries) {
  std::map<int64_t, const Array*> missing;
  for (const Array& array : batch.inputs) {
    if (array.shape.size() == 0 || array.shape.size() % rows) continue;  // No metric reads it.
    const bool always_counts = has_queries || is_named(array, ":by");
    for (const int64_t row : rows_with_nan(array, rows)) {
      if (!missing.count(row) && (always_counts || is_read(row, scorers))) missing[row] = &array;
    }
  }
  return missing;
}

Units units_of(RowList rows, const std::vector<Array>& query) {
  if (query.empty()) return {std::move(rows)};
  std::vector<RowList> lists = equal_rows(query, rows);
  std::stable_sort(lists.begin(), lists.end(),
                   [](auto& a, auto& b) { return a.size() < b.size(); });
  Units units{std::move(rows)};
  auto next = units.rows.begin();
  for (const RowList& list : lists) {
    next = std::copy(list.begin(), list.end(), next);
    units.lengths.push_back(int64_t(list.size()));
  }
  return units;
}

std::vector<RowList> groups_of(const RowList& rows, const std::vector<Array>& by) {
  std::vector<RowList> groups = equal_rows(by, rows);
  std::stable_sort(groups.begin(), groups.end(), [&](const RowList& a, const RowList& b) {
    for (const Array& column : by) {
      const double x = number_at(column, a[0]), y = number_at(column, b[0]);
      if (x != y) return x < y;
    }
    return false;
  });
  return groups;
}

}  // namespace

std::vector<Array> inputs_named(const Batch& batch, std::string_view start) {
  std::vector<Array> found;
  for (const Array& array : batch.inputs) {
    if (is_named(array, start)) found.push_back(array);
  }
  return found;
}

Subsets::Subsets(const Batch& batch, std::deque<Scorer>& scorers, bool drops_missing,
                 bool resamples) {
  const std::vector<Array> by = inputs_named(batch, ":by"), query = inputs_named(batch, ":query");
  int64_t rows = query.empty() ? 0 : batch["pred"].shape.size();
  for (const Scorer& scorer : scorers) {
    if (query.empty()) rows = std::gcd(rows, scorer.most_rows());
  }
  if (rows == 0) refuse("there are no rows to score");
  if (rows >> 32) refuse("there are ", rows, " rows, and the most is ", (int64_t{1} << 32) - 1);
  const bool is_uncut = query.empty() && rows == 1 && batch["pred"].shape.dims[0] > 1;
  if (is_uncut && (resamples || !by.empty())) {
    refuse("by and intervals need the samples along the ", speaks_r() ? "last" : "first",
           " dimension of every input; transpose them or, for flat lists, pass query");
  }
  if (is_uncut) return;
  for (const Array& array : batch.inputs) {
    if (!query.empty() || is_named(array, ":by")) check_column(array, rows);
  }
  for (Scorer& scorer : scorers) scorer.cut_into(rows);

  const auto missing = missing_rows(batch, rows, scorers, !query.empty());
  if (!missing.empty() && !drops_missing) {
    const auto [row, array] = *missing.begin();
    const auto more = int64_t(missing.size()) - 1;
    refuse(name_of(*array), " is missing in row ", row + speaks_r(),
           more ? ", and values are in " + text(more) + " more" : "",
           "; pass missing=\"drop\" to leave such rows out");
  }
  if (int64_t(missing.size()) == rows) refuse("every row has a missing value");
  is_whole = missing.empty() && query.empty();
  if (is_whole && by.empty() && !resamples) return;
  RowList all(rows);
  std::iota(all.begin(), all.end(), 0);
  for (const auto& [row, array] : missing) all[row] = -1;
  all.erase(std::remove(all.begin(), all.end(), -1), all.end());
  std::vector<RowList> groups = by.empty() ? std::vector<RowList>() : groups_of(all, by);
  units.push_back(units_of(std::move(all), query));
  for (RowList& group : groups) units.push_back(units_of(std::move(group), query));
}

}  // namespace mxm
