#include "mxm_json.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "mxm_error.h"
#include "mxm_words.h"

namespace mxm {
namespace {

// Far above what our files have, and far below what would overflow the stack.
constexpr int kMostNesting = 64;
constexpr std::string_view kEscapes = "\"\\bfnrt/", kEscaped = "\"\\\b\f\n\r\t/";

struct NotJson {};

class Parser {
 public:
  explicit Parser(std::string_view json) : rest_(json) {}

  Value whole() {
    Value value = read(0);
    skip_space();
    expect(rest_.empty());
    return value;
  }

 private:
  static void expect(bool holds) {
    if (!holds) throw NotJson{};
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_space() { take(rest_.find_first_not_of(" \t\r\n")); }

  bool next_is(std::string_view word) {
    return rest_.substr(0, word.size()) == word && !take(word.size()).empty();
  }

  bool token_is(std::string_view word) {
    skip_space();
    return next_is(word);
  }

  Value read(int depth) {
    expect(depth < kMostNesting);
    if (token_is("[")) return items(Value::list(), "]", depth);
    if (next_is("{")) return items(Value::map(), "}", depth);
    if (next_is("\"")) return string();
    if (next_is("null")) return {};
    if (next_is("true")) return true;
    if (next_is("false")) return false;
    if (next_is("NaN")) return std::nan("");
    const double sign = next_is("-") ? -1 : 1;
    return next_is("Infinity") ? Value(sign * HUGE_VAL) : number(sign);
  }

  Value items(Value all, std::string_view end, int depth) {
    if (token_is(end)) return all;
    do {
      if (all.kind == MXM_MAP) {
        expect(token_is("\""));
        all.keys.push_back(string());
        expect(token_is(":"));
      }
      all.items.push_back(read(depth + 1));
    } while (token_is(","));
    expect(token_is(end));
    return all;
  }

  std::string digits() {
    std::string found(take(rest_.find_first_not_of("0123456789")));
    expect(!found.empty());
    return found;
  }

  // strtod takes its decimal mark from the locale, so it is given none.
  Value number(double sign) {
    const std::string whole = digits(), fraction = next_is(".") ? digits() : "";
    double exponent = -double(fraction.size());
    if (next_is("e") || next_is("E")) {
      const double direction = !next_is("+") && next_is("-") ? -1 : 1;
      exponent += direction * std::min(std::strtod(digits().c_str(), nullptr), 1e9);
    }
    const std::string plain = whole + fraction + "e" + std::to_string(int64_t(exponent));
    Value value = sign * std::strtod(plain.c_str(), nullptr);
    if (fraction.empty() && exponent == 0 && std::isfinite(value.number)) value.kind = MXM_INTEGER;
    return value;
  }

  uint32_t code_unit() {
    const std::string hex(take(4));
    expect(hex.size() == 4 && hex.find_first_not_of("0123456789abcdefABCDEF") == hex.npos);
    return std::stoul(hex, nullptr, 16);
  }

  void add_code_point(std::string& text) {
    uint32_t point = code_unit();
    if (point >> 10 == 0x36 && next_is("\\u")) {
      point = 0x10000 + ((point & 0x3ff) << 10) + (code_unit() & 0x3ff);
    }
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text += char(more ? (0xff80 >> more) | (point >> (6 * more)) : point);
    for (int i = more - 1; i >= 0; --i) text += char(0x80 | ((point >> (6 * i)) & 0x3f));
  }

  std::string string() {
    const auto special = [](char each) { return each == '"' || each == '\\'; };
    for (std::string text;;) {
      text += take(std::find_if(rest_.begin(), rest_.end(), special) - rest_.begin());
      if (next_is("\"")) return text;
      expect(next_is("\\") && !rest_.empty());
      if (next_is("u")) {
        add_code_point(text);
      } else {
        const size_t which = kEscapes.find(take(1));
        expect(which != kEscapes.npos);
        text += kEscaped[which];
      }
    }
  }

  std::string_view rest_;
};

void write_string(const std::string& text, std::string& out) {
  out += '"';
  for (const char each : text) {
    if (static_cast<unsigned char>(each) >= ' ' && each != '"' && each != '\\') {
      out += each;
    } else if (const size_t which = kEscaped.find(each); which != kEscaped.npos) {
      out += {'\\', kEscapes[which]};
    } else {
      char escape[7];
      std::snprintf(escape, sizeof escape, "\\u%04x", static_cast<unsigned char>(each));
      out += escape;
    }
  }
  out += '"';
}

}  // namespace

std::optional<Value> parse_json(std::string_view json) {
  try {
    return Parser(json).whole();
  } catch (const NotJson&) {
    return std::nullopt;
  }
}

void write_json(const Value& value, std::string& out, int depth) {
  const bool is_map = value.kind == MXM_MAP;
  if (is_map || value.kind == MXM_LIST) {
    out += is_map ? '{' : '[';
    for (size_t i = 0; i < value.items.size(); ++i) {
      out.append(i ? ",\n" : "\n").append(depth + 1, ' ');
      if (is_map) {
        write_string(value.keys[i], out);
        out += ": ";
      }
      write_json(value.items[i], out, depth + 1);
    }
    if (!value.items.empty()) out.append("\n").append(depth, ' ');
    out += is_map ? '}' : ']';
  } else if (value.kind == MXM_TEXT) {
    write_string(value.text, out);
  } else if (value.kind == MXM_FLAG) {
    out += value.number ? "true" : "false";
  } else if (value.kind == MXM_ARRAY) {
    Value list = Value::list();
    list.items.assign(value.cells.begin(), value.cells.end());
    write_json(list, out, depth);
  } else if (value.kind == MXM_OTHER) {
    fail(MXM_WRONG_TYPE, "JSON cannot hold ", show(value));
  } else if (std::isfinite(value.number)) {
    out += value.kind ? show(value.number, 17) : "null";
  } else {
    out += std::isnan(value.number) ? "NaN" : value.number > 0 ? "Infinity" : "-Infinity";
  }
}

}  // namespace mxm
