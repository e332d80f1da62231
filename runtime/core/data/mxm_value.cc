#include "mxm_value.h"

#include <algorithm>
#include <deque>
#include <memory>

namespace mxm {
namespace {

struct Published : mxm_value {
  Value value;
  std::deque<std::vector<mxm_value>> views;

  mxm_value view_of(const Value& of) {
    mxm_value view{};
    view.kind = of.kind;
    view.number = of.number;
    if (of.kind == MXM_TEXT) {
      view.data = of.text.c_str();
      view.size = int64_t(of.text.size());
    } else if (of.kind == MXM_ARRAY) {
      view.data = of.cells.data();
      view.size = int64_t(of.cells.size());
      view.ndim = int32_t(of.shape.size());
      std::copy(of.shape.begin(), of.shape.end(), view.shape);
    } else if (!of.items.empty()) {
      std::vector<mxm_value>& items = views.emplace_back(of.items.size());
      for (size_t i = 0; i < items.size(); ++i) {
        items[i] = view_of(of.items[i]);
        if (of.kind == MXM_MAP) items[i].key = of.keys[i].c_str();
      }
      view.data = items.data();
      view.size = int64_t(items.size());
    }
    return view;
  }
};

}  // namespace

Value::Value(const mxm_value* given) {
  if (!given) return;
  kind = mxm_kind(given->kind);
  number = given->number;
  if (kind == MXM_TEXT || kind == MXM_OTHER) {
    text.assign(static_cast<const char*>(given->data), given->size);
  } else if (kind == MXM_ARRAY) {
    const auto* first = static_cast<const double*>(given->data);
    cells.assign(first, first + given->size);
    shape.assign(given->shape, given->shape + std::min<int>(given->ndim, MXM_MAX_DIMS));
  } else if (kind == MXM_LIST || kind == MXM_MAP) {
    for (int64_t i = 0; i < given->size; ++i) {
      const mxm_value* item = static_cast<const mxm_value*>(given->data) + i;
      items.emplace_back(item);
      if (kind == MXM_MAP) keys.emplace_back(item->key);
    }
  }
}

Value Value::array(std::vector<double> cells, std::vector<int64_t> shape) {
  Value value;
  value.kind = MXM_ARRAY;
  value.cells = std::move(cells);
  value.shape = std::move(shape);
  return value;
}

Value Value::vector(std::vector<double> cells) {
  const auto size = int64_t(cells.size());
  return array(std::move(cells), {size});
}

Value Value::list() {
  Value value;
  value.kind = MXM_LIST;
  return value;
}

Value Value::map(std::initializer_list<std::pair<const char*, Value>> entries) {
  Value value;
  value.kind = MXM_MAP;
  for (const auto& [key, item] : entries) value.set(key, item);
  return value;
}

bool Value::has(std::string_view key) const {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

const Value& Value::operator[](std::string_view key) const {
  static const Value& none = *new Value;  // The engine's threads outlive static destructors.
  const auto found = std::find(keys.begin(), keys.end(), key);
  return found == keys.end() ? none : items[found - keys.begin()];
}

void Value::set(std::string key, Value value) {
  const size_t at = std::find(keys.begin(), keys.end(), key) - keys.begin();
  if (at == keys.size()) {
    keys.push_back(std::move(key));
    items.emplace_back();
  }
  items[at] = std::move(value);
}

Value Value::as_array() const {
  if (kind == MXM_ARRAY) return *this;
  if (is_number()) return array({number}, {});
  if (kind != MXM_LIST) return {};
  Value whole = array({}, {});
  for (const Value& item : items) {
    const Value part = item.as_array();
    if (&item == items.data()) whole.shape = part.shape;
    if (part.kind != MXM_ARRAY || part.shape != whole.shape) return {};
    whole.cells.insert(whole.cells.end(), part.cells.begin(), part.cells.end());
  }
  whole.shape.insert(whole.shape.begin(), int64_t(items.size()));
  return whole;
}

const mxm_value* publish(Value value) {
  auto published = std::make_unique<Published>();
  published->value = std::move(value);
  static_cast<mxm_value&>(*published) = published->view_of(published->value);
  return published.release();
}

}  // namespace mxm

void mxm_free_value(const mxm_value* value) { delete static_cast<const mxm::Published*>(value); }
