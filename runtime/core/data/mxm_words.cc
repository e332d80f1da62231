#include "mxm_words.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

namespace mxm {
namespace {

constexpr size_t kMostBytes = 60, kMostItems = 6;

bool in_r = false;

// The length of the UTF-8 sequence at `at`; 0 if there is none.
size_t sequence_at(const std::string& bytes, size_t at) {
  const auto first = static_cast<unsigned char>(bytes[at]);
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  const size_t length = 2 + (first >= 0xe0) + (first >= 0xf0);
  for (size_t i = 1; i < length; ++i) {
    if (at + i >= bytes.size() || (bytes[at + i] & 0xc0) != 0x80) return 0;
  }
  const bool surrogate = first == 0xed && (bytes[at + 1] & 0x20);
  return surrogate ? 0 : length;
}

template <class Items>
std::string show_items(const Items& items) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(items.size(), kMostItems); ++i) parts.push_back(show(items[i]));
  if (items.size() > kMostItems) parts.emplace_back("...");
  return "[" + join(parts) + "]";
}

}  // namespace

void speak_r() { in_r = true; }
bool speaks_r() { return in_r; }

std::string show(double number, int digits) {
  if (std::isnan(number)) return "nan";
  char spelled[32];
  std::snprintf(spelled, sizeof spelled, "%.*g", digits, number);
  // A metric's name must not follow the locale's decimal mark.
  std::replace(spelled, spelled + std::strlen(spelled), ',', '.');
  return spelled;
}

std::string show(const Value& value) {
  switch (value.kind) {
    case MXM_NONE:
      return in_r ? "NULL" : "None";
    case MXM_FLAG:
      if (in_r) return value.number ? "TRUE" : "FALSE";
      return value.number ? "True" : "False";
    case MXM_TEXT:
      return "'" + printable(value.text.substr(0, kMostBytes)) +
             (value.text.size() > kMostBytes ? "...'" : "'");
    case MXM_ARRAY:
      return show_items(value.cells);
    case MXM_LIST:
      return show_items(value.items);
    case MXM_MAP:
      return in_r ? "a named list" : "a dict";
    case MXM_OTHER:
      return "a value of type " + printable(value.text);
    default:
      return show(value.number);
  }
}

std::string show_shape(const int64_t* dims, int ndim) {
  std::vector<std::string> parts(ndim);
  for (int i = 0; i < ndim; ++i) parts[i] = std::to_string(dims[in_r ? ndim - 1 - i : i]);
  return "(" + join(parts) + (ndim == 1 && !in_r ? ",)" : ")");
}

std::string printable(const std::string& bytes) {
  std::string shown;
  for (size_t at = 0; at < bytes.size();) {
    const auto byte = static_cast<unsigned char>(bytes[at]);
    const size_t length = byte < ' ' ? 0 : sequence_at(bytes, at);
    char escape[5];
    std::snprintf(escape, sizeof escape, "\\x%02x", byte);
    shown += length ? bytes.substr(at, length) : escape;
    at += std::max<size_t>(length, 1);
  }
  return shown;
}

std::string join(const std::vector<std::string>& parts, const char* between) {
  std::string joined;
  for (const std::string& part : parts) joined += (&part == parts.data() ? "" : between) + part;
  return joined;
}

}  // namespace mxm
