// What the models of several operations share.
#pragma once

#include <algorithm>

#include "model/script.hpp"

namespace model {

// Now and then a count on the device, which may pass its bound.
struct Count {
  Count(Script& script, size_t most) : bound(most), live(most) {
    if (!script.one_in(4)) return;
    const size_t stored = script.below(most + most / 4 + 2);
    slot = script.place(std::vector<cl_uint>{static_cast<cl_uint>(stored)});
    live = std::min(stored, most);
  }
  clprim::Elements elements(clprim::Type type, const cl::Buffer& buffer) const {
    return {bound, type, slot.in(buffer)};
  }

  size_t bound, live;
  Slot slot;
};

// Small positive integers, whose sums are exact in any order.
inline Slot place_whole_floats(Script& script, size_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(1 + script.below(8));
  return script.place(values);
}

// The places of the k lowest keys, lowest first. A tie goes to the lower place.
using Ranked = std::pair<double, cl_uint>;
inline void keep_lowest(std::vector<Ranked>& entries, size_t k) {
  const auto end = entries.begin() + static_cast<std::ptrdiff_t>(std::min(k, entries.size()));
  std::partial_sort(entries.begin(), end, entries.end());
  entries.erase(end, entries.end());
}

}  // namespace model
