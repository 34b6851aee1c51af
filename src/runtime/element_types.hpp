// Sizes and names of the element types.
#pragma once

#include <array>
#include <cstddef>

#include "clprim/types.hpp"

namespace clprim::detail {

struct TypeTraits {
  const char* name;
  std::size_t bytes;
};

// A value outside the enum has no name and no size.
constexpr TypeTraits traits(Type type) {
  constexpr std::array<TypeTraits, 8> table{
      {{"f32", 4}, {"f16", 2}, {"i8", 1}, {"u8", 1}, {"i32", 4}, {"u32", 4}, {"i64", 8}, {"u64", 8}}};
  const auto index = static_cast<std::size_t>(type);
  return index < table.size() ? table[index] : TypeTraits{"unknown", 0};
}

constexpr std::size_t bytes_of(Type type) { return traits(type).bytes; }

}  // namespace clprim::detail
