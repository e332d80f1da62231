#include "mxm_encoding.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bytes are read as they lie in memory");

namespace mxm {
namespace {

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr size_t kBlock = 64;

// RFC 1321.
class Md5 {
 public:
  Md5() {
    for (int i = 0; i < 64; ++i) sines_[i] = uint32_t(std::fabs(std::sin(i + 1.0)) * 0x1p32);
  }

  void add(std::string_view blocks) {
    for (size_t at = 0; at < blocks.size(); at += kBlock) add_block(blocks.data() + at);
  }

  std::string hex() const {
    std::string digits;
    for (int i = 0; i < 32; ++i) digits += "0123456789abcdef"[sums_[i / 8] >> 4 * (i % 8 ^ 1) & 15];
    return digits;
  }

 private:
  void add_block(const char* block) {
    constexpr int kTurns[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    constexpr int kFirstWord[] = {0, 1, 5, 0}, kWordStep[] = {1, 5, 3, 7};
    uint32_t words[16];
    std::memcpy(words, block, kBlock);
    auto [a, b, c, d] = sums_;
#pragma GCC unroll 64
    for (int i = 0; i < 64; ++i) {
      const int round = i / 16, turn = kTurns[round][i % 4];
      const uint32_t mixed[] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
      const uint32_t word = words[(kFirstWord[round] + kWordStep[round] * i) % 16];
      const uint32_t sum = a + mixed[round] + sines_[i] + word;
      a = d;
      d = c;
      c = b;
      b += sum << turn | sum >> (32 - turn);
    }
    sums_ = {sums_[0] + a, sums_[1] + b, sums_[2] + c, sums_[3] + d};
  }

  std::array<uint32_t, 64> sines_{};
  std::array<uint32_t, 4> sums_{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
};

}  // namespace

std::string md5(std::string_view bytes) {
  const size_t whole = bytes.size() / kBlock * kBlock;
  const uint64_t bits = 8 * bytes.size();
  std::string last = std::string(bytes.substr(whole)) + '\x80';
  last.resize((last.size() + sizeof bits + kBlock - 1) / kBlock * kBlock);
  std::memcpy(&last[last.size() - sizeof bits], &bits, sizeof bits);
  Md5 digest;
  digest.add(bytes.substr(0, whole));
  digest.add(last);
  return digest.hex();
}

std::string to_base64(const std::vector<double>& numbers) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(numbers.data());
  const size_t size = numbers.size() * sizeof(double);
  std::string text((size + 2) / 3 * 4, '=');
  size_t written = 0;
  uint32_t held = 0, bits = 0;
  for (size_t i = 0; i < size; ++i) {
    held = held << 8 | bytes[i];
    for (bits += 8; bits >= 6; bits -= 6) text[written++] = kAlphabet[held >> (bits - 6) & 63];
  }
  if (bits) text[written] = kAlphabet[held << (6 - bits) & 63];
  return text;
}

std::optional<std::vector<double>> from_base64(std::string_view text) {
  const std::string_view letters = text.substr(0, text.find_last_not_of('=') + 1);
  const size_t size = letters.size() * 6 / 8;
  if (size % sizeof(double) || text.size() != (size + 2) / 3 * 4) return std::nullopt;
  std::array<size_t, 256> values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = kAlphabet.find(char(i));
  std::vector<double> numbers(size / sizeof(double));
  auto* bytes = reinterpret_cast<unsigned char*>(numbers.data());
  size_t held = 0, bits = 0;
  for (const unsigned char letter : letters) {
    if (values[letter] == kAlphabet.npos) return std::nullopt;
    held = held << 6 | values[letter];
    for (bits += 6; bits >= 8; bits -= 8) *bytes++ = held >> (bits - 8);
  }
  return numbers;
}

}  // namespace mxm
