#include "mxm_names.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "mxm_accumulator.h"
#include "mxm_arguments.h"
#include "mxm_error.h"
#include "mxm_words.h"

namespace mxm {
namespace {

constexpr size_t kMostTypos = 3, kLongestName = 200;

// In the order in which they get a bare name: mxmetrics, then the latest. It needs the lock.
std::vector<const mxm_catalogue*>& registered() {
  static auto& catalogues = *new std::vector<const mxm_catalogue*>;
  return catalogues;
}

// Names are matched in any case, and R spells a package's underscores as dots.
std::string folded(std::string name) {
  for (char& each : name) {
    if (each >= 'A' && each <= 'Z') each += 'a' - 'A';
    if (each == '.') each = '_';
  }
  return name;
}

size_t edit_distance(const std::string& first, const std::string& second) {
  std::vector<size_t> row(second.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : first) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t least = std::min(diagonal + (letter != second[j - 1]), row[j - 1] + 1);
      diagonal = std::exchange(row[j], std::min(least, row[j] + 1));
    }
  }
  return row.back();
}

// The closest name or, failing that, the first that `wanted` is the start of.
std::string hint_for(const std::string& wanted, const std::vector<std::string>& known) {
  // Any short word is within three typos of some short name.
  const size_t allowed = std::min(kMostTypos, (wanted.size() + 1) / 3);
  size_t least = allowed + 2;
  std::string hint = std::string("see `") + (speaks_r() ? "mx.metric.list()" : "metricgen list") +
                     "`, or load the package that has it";
  for (const std::string& each : known) {
    size_t typos = edit_distance(wanted, folded(each));
    if (typos > allowed && (!allowed || folded(each).rfind(wanted, 0) != 0)) continue;
    typos = std::min(typos, allowed + 1);
    if (typos < least) {
      least = typos;
      hint = "did you mean " + show(each) + "?";
    }
  }
  return hint;
}

bool lists(const Value& names, const std::string& name) {
  return std::any_of(names.items.begin(), names.items.end(),
                     [&](const Value& each) { return each.is_text(name); });
}

}  // namespace

void register_names(const mxm_catalogue& catalogue) {
  const Lock lock = lock_accumulators();
  auto& all = registered();
  const std::string& package = catalogue.data["package"].text;
  const auto named = [](std::string name) {
    return [name = std::move(name)](auto* each) { return each->data["package"].text == name; };
  };
  all.reserve(all.size() + 1);
  all.erase(std::remove_if(all.begin(), all.end(), named(package)), all.end());
  all.insert(all.begin(), &catalogue);
  std::stable_partition(all.begin(), all.end(), named("mxmetrics"));
}

Value find_metric(const Value& name) {
  const std::string given = name.text.substr(0, kLongestName);
  const size_t start = given.find_last_of(".:") + 1;
  const std::string wanted = folded(given.substr(start));
  const std::string package = start ? given.substr(0, std::min(start - 1, given.find(':'))) : "";
  Lock lock = lock_accumulators();
  std::vector<const mxm_catalogue*> searched = registered();
  lock.unlock();
  const auto other = [&](auto* each) {
    return folded(each->data["package"].text) != folded(package);
  };
  if (start)
    searched.erase(std::remove_if(searched.begin(), searched.end(), other), searched.end());

  std::vector<std::string> known;
  // A class name, as MXNet's configs have it, comes after any package's name or alias, and the
  // metrics that give way come after both.
  for (const int round : {0, 1, 2, 3}) {
    const bool by_class = round % 2 == 1, gives_way = round >= 2;
    for (const mxm_catalogue* catalogue : searched) {
      for (const Value& entry : catalogue->data["metrics"].items) {
        if (entry.has("gives_way") != gives_way) continue;
        const size_t first = known.size();
        known.push_back(entry[by_class ? "class_name" : "name"].text);
        for (const Value& alias : entry["aliases"].items) known.push_back(alias.text);
        for (size_t i = first; i < known.size(); ++i) {
          if (folded(known[i]) != wanted || wanted.empty()) continue;
          return Value::map({{"package", catalogue->data["package"]}, {"metric", entry["name"]}});
        }
      }
    }
  }
  refuse("there is no metric named ", show(name), "; ", hint_for(wanted, known));
}

Value share_arguments(const Value& members, const Value& arguments) {
  Value shares = Value::list();
  shares.items.assign(members.items.size(), Value::list());
  for (const std::string& name : arguments.keys) {
    // These say how to read a batch, so a member without them would score something else. One of
    // another library has no arguments to show, and may well want logits.
    const bool binds_all = name == "ignore_label" || name == "classes" || name == "time_major";
    const bool binds = binds_all || name == "from_logits";
    bool taken = false, all_made = true;
    for (size_t i = 0; i < members.items.size(); ++i) {
      const Value& member = members.items[i];
      if (member.kind != MXM_MAP) {
        all_made = false;
        if (lists(member, name)) shares.items[i].items.emplace_back(name);
        taken |= lists(member, name);
      } else if (member.items.empty() ? binds_all : binds && member.has(name)) {
        if (!same_argument(member[name], arguments[name])) {
          fail(MXM_WRONG_TYPE, "a metric that is already made cannot take ", name);
        }
        taken = true;
      }
    }
    if (taken) continue;
    if (all_made)
      fail(MXM_WRONG_TYPE, "a metric that is already made cannot take ", printable(name));
    fail(MXM_WRONG_TYPE,
         members.items.size() > 1 ? "no metric in the list takes " : "the metric does not take ",
         printable(name));
  }
  return shares;
}

Value distinct_names(const Value& names, bool warns) {
  Value distinct = Value::list();
  std::set<std::string> taken, seen;
  for (const Value& name : names.items) taken.insert(name.text);
  for (const Value& name : names.items) {
    std::string chosen = name.text;
    const bool repeated = !seen.insert(chosen).second;
    for (int number = 2; repeated && !taken.insert(chosen).second; ++number) {
      chosen = name.text + "#" + text(number);
    }
    if (repeated && std::exchange(warns, false)) {
      warn("other", "two members are named " + show(name) + ", so the later is reported as " +
                        show(chosen) + "; name them yourself, as in " +
                        (speaks_r() ? "mx.metric.create(list(first = a, second = b))"
                                    : "create({'first': a, 'second': b})"));
    }
    distinct.items.emplace_back(chosen);
  }
  return distinct;
}

}  // namespace mxm
