// Turns a problem's own shape into NDRange launches. Every kernel is launched through here.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "runtime/device_facts.hpp"

namespace clprim::detail {

struct Extent {
  std::size_t x = 1, y = 1, z = 1;
};

struct Grid {
  // `count` work-groups of a size that the kernel was written for.
  static Grid groups(Extent count, Extent size) { return {count, size, true}; }
  // One work-item for each point, in groups that the planner chooses. The kernel masks the padding, and has no barrier.
  static Grid items(Extent count) { return {count, {}, false}; }
  // `count` work-items that each run alone, as the CPU shape wants.
  static Grid tasks(Extent count) { return groups(count, {}); }

  Extent count;
  Extent group;
  bool fixed_group = false;
};

// The arguments of one clEnqueueNDRangeKernel. The offset counts work-groups, not items: kernels add it to their
// group's id, in group_index().
struct Launch {
  std::array<std::size_t, 3> first_group{}, global{}, local{};
};

struct LaunchPlan {
  std::vector<Launch> launches;  // None for an empty grid; several, in order, for one past a grid limit.
  bool needs_index64 = false;    // A padded side of the grid is too long for 32-bit indices.
};

// Ranges up to here are indexed in 32 bits, which leaves room for padding and for signed differences.
inline constexpr std::size_t index32_limit = std::size_t{1} << 31;

// `group_limit` is what the built kernel can run. Throws Error for a grid whose size overflows.
LaunchPlan plan_launches(const Grid& grid, const DeviceFacts& facts, std::size_t group_limit);

}  // namespace clprim::detail
