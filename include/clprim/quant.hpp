// Quantized weights on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "clprim/detail/export.h"

namespace clprim {

// weight = scale * code + offset, in groups along k.
struct QuantMatrix {
  std::size_t n = 0, k = 0;
  int bits = 8;
  std::size_t group_size = 32, experts = 1;
  std::vector<std::int8_t> codes;      // [experts][n][k], one byte each; -8..7 for 4 bits.
  std::vector<float> scales, offsets;  // [experts][n][ceil(k / group_size)]; offsets may be empty.
};

}  // namespace clprim
