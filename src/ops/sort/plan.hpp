// Which kernels sort, in how many passes, and how they divide the keys.
#pragma once

#include <cstddef>

#include "runtime/device_facts.hpp"

namespace clprim::detail::sorting {

inline constexpr std::size_t widest_carried_value = 8;

struct SortShape {
  std::size_t count = 0, key_bytes = 4;
  std::size_t value_bytes = 0;  // At most widest_carried_value.
  std::size_t bits = 32;
  bool in_place = false;
  std::size_t segments = 0;  // 0: the array is sorted whole.
  std::size_t longest = 0;   // What a segment's length cannot pass.
};

enum class Route {
  one_group,   // One launch, of one work-group.
  one_launch,  // A look_back whose launches are phases of one.
  look_back,   // A launch for the totals, and one for each pass.
  two_pass,    // Two launches for each pass.
  split,       // On a CPU: one such pass for the highest digit, whose runs are then sorted as segments.
  segments,    // One or two launches for the short segments, and then the passes if there may be long ones.
};

// The keys that a work-group holds at once.
struct Tile {
  std::size_t group = 1, items = 0;  // 1 and 0 for the CPU shape.
  std::size_t staged_words = 0, columns = 0;
  std::size_t registers = 0;  // An item's limit, if it has one.

  std::size_t length() const { return group * items; }
};

struct Plan {
  Route route = Route::one_group;
  std::size_t radix_bits = 8;
  std::size_t passes = 1, digit_bits = 8;
  Tile short_tile, tile;           // Of one group or the short segments, and of the passes over memory.
  Tile merge_tile;                 // Of the shortest segments. It is no longer than short_tile.
  std::size_t stripes = 1;         // Work-groups for the short segments.
  std::size_t cells = 0;           // Work-groups for a pass over memory.
  std::size_t drawing_groups = 0;  // If not 0, this many draw the cells of all passes in one launch.
  std::size_t step = 0;            // See SortJob.

  std::size_t radix() const { return std::size_t{1} << radix_bits; }
};

// The work of a launch, as Grid counts it: ranking a key takes about 60 instructions, and it is read and written.
inline double pass_work(const SortShape& shape) {
  return static_cast<double>(shape.count * (60 + 4 * (shape.key_bytes + shape.value_bytes)));
}
inline double segments_work(const SortShape& shape, const Plan& plan) {
  return pass_work(shape) * static_cast<double>(plan.passes + 1);
}

Plan plan_sort(const SortShape& shape, const DeviceFacts& facts, const Tuning& tuning);

// What follows the first pass of a split.
Plan plan_after_split(const Plan& split, const SortShape& shape, const DeviceFacts& facts, const Tuning& tuning);

}  // namespace clprim::detail::sorting
