// Turns a fuzzer's bytes into choices. Once they run out, every byte is zero.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

namespace fuzz {

using std::size_t;

class Input {
 public:
  Input(const std::uint8_t* data, size_t size) : rest_(reinterpret_cast<const char*>(data), size) {}

  size_t byte() {
    if (rest_.empty()) return 0;
    const auto first = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return first;
  }
  bool flag() { return byte() % 2 != 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[byte() % choices.size()];
  }

  // A number below 2^bits: small, next to a power of two, or a few bits shifted up.
  size_t number(size_t bits = 64) {
    const size_t form = byte(), shift = form / 4 % bits;
    const size_t value = form % 4 < 2    ? byte()
                         : form % 4 == 2 ? (size_t{1} << shift) + byte() % 5 - 2
                                         : pair() << shift;
    return value & SIZE_MAX >> (64 - bits);
  }

  std::string_view rest() const { return rest_; }

 private:
  size_t pair() {
    const size_t low = byte();
    return low | byte() << 8;
  }

  std::string_view rest_;
};

// A property that the fuzzer should try to break.
inline void require(bool holds, const std::string& property) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", property.c_str());
  std::abort();
}

}  // namespace fuzz
