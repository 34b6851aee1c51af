// Sizes and names of the element types.
#pragma once

#include <array>
#include <cstddef>

#include "clprim/types.hpp"

namespace clprim::detail {

struct TypeTraits {
  const char* name;
  std::size_t bytes;
  bool is_signed;
  cl_ulong infinity;  // The bits of +inf. 0 for an integer.

  constexpr bool is_float() const { return infinity != 0; }
  // Those that a float stores. 0 for an integer.
  constexpr std::size_t mantissa_bits() const {
    std::size_t bits = 0;
    while (is_float() && (infinity >> bits & 1) == 0) ++bits;
    return bits;
  }
};

// In the order of Type.
inline constexpr std::array<TypeTraits, 12> type_traits{{
    {"f32", 4, true, 0x7F800000},
    {"f16", 2, true, 0x7C00},
    {"i8", 1, true, 0},
    {"u8", 1, false, 0},
    {"i32", 4, true, 0},
    {"u32", 4, false, 0},
    {"i64", 8, true, 0},
    {"u64", 8, false, 0},
    {"f64", 8, true, 0x7FF0000000000000},
    {"bf16", 2, true, 0x7F80},
    {"i16", 2, true, 0},
    {"u16", 2, false, 0},
}};

// A value outside the enum has no name and no size.
constexpr TypeTraits traits(Type type) {
  const auto index = static_cast<std::size_t>(type);
  return index < type_traits.size() ? type_traits[index] : TypeTraits{"unknown", 0, false, 0};
}

constexpr std::size_t bytes_of(Type type) { return traits(type).bytes; }

}  // namespace clprim::detail
