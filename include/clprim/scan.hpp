// Options of scan, reduce, compaction and gather.
#pragma once

#include "clprim/types.hpp"

namespace clprim {

// Stands in for a plain count.
struct Elements {
  std::size_t count = unset;  // With a device count, its upper bound.
  Type type = Type::u32;
  View device_count{};  // One u32, read when the operation runs and clamped to `count`.
};

enum class Reduction { sum, min, max };

// output[i] = records[indices[i]]. The offsets of `records` and `output` count whole records.
struct Gather {
  std::size_t count = unset;    // Indices to follow. With a device count, its upper bound.
  std::size_t records = unset;  // An index at or past this gives a record of zero bytes.
  std::size_t record_bytes = 4;
  View device_count{};  // One u32, read when the operation runs and clamped to `count`.
};

}  // namespace clprim
