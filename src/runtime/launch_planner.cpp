#include "runtime/launch_planner.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

#include "clprim/error.hpp"

namespace clprim::detail {
namespace {

using Triple = std::array<std::size_t, 3>;

// OpenCL has no query for a grid's limits. These are within those of all known devices.
constexpr std::size_t max_launch_items_x = std::size_t{1} << 30;
constexpr std::size_t max_launch_groups_yz = 65535;
constexpr std::size_t max_launch_groups = std::size_t{1} << 30;
constexpr std::size_t max_launches = std::size_t{1} << 16;

constexpr std::size_t chosen_group_size = 256;

// Unless a grid states its work: an item of a tile reads and writes 128 bytes, and one that stands for a point 16.
constexpr double tile_item_work = 512, point_work = 64;

Triple triple(Extent extent) { return {extent.x, extent.y, extent.z}; }

// Powers of two that hug the inner sides, with the rest of the group on the outermost side in use. Few distinct shapes
// come out, which matters because some drivers compile a kernel again for each.
Triple choose_group(const Triple& items, const DeviceFacts& facts, std::size_t group_limit) {
  std::size_t room = floor_pow2(std::min({chosen_group_size, facts.max_group_size, group_limit}));
  const std::size_t outermost = items[2] > 1 ? 2 : items[1] > 1 ? 1 : 0;
  Triple group{1, 1, 1};
  for (std::size_t side = 0; side <= outermost; ++side) {
    const std::size_t wanted = side == outermost ? room : ceil_pow2(std::min(items[side], room));
    group[side] = std::min(wanted, floor_pow2(facts.max_group_extent[side]));
    room /= group[side];
  }
  return group;
}

[[noreturn]] void refuse(const Triple& count) {
  throw Error(CL_INVALID_GLOBAL_WORK_SIZE, "a grid of " + std::to_string(count[0]) + " x " + std::to_string(count[1]) +
                                               " x " + std::to_string(count[2]) + " is too large to launch");
}

double volume(const Triple& sides) {
  return static_cast<double>(sides[0]) * static_cast<double>(sides[1]) * static_cast<double>(sides[2]);
}

// Fewer groups than units would not end a launch sooner, and the budget alone never makes too many launches.
std::size_t affordable_groups(const Grid& grid, const Triple& groups, const Triple& group, const DeviceFacts& facts,
                              double budget) {
  const double item_work = grid.fixed_group ? tile_item_work : point_work;
  const double work = grid.work > 0 ? grid.work : item_work * volume(group) * volume(groups);
  if (work <= budget) return max_launch_groups;
  const double wanted = std::max(
      {budget / (work / volume(groups)), static_cast<double>(facts.compute_units), 16 * volume(groups) / max_launches});
  return static_cast<std::size_t>(std::min(wanted, static_cast<double>(max_launch_groups)));
}

// How many work-groups one launch takes along each side.
Triple groups_per_launch(const Triple& groups, const Triple& group, std::size_t most, std::size_t most_x) {
  Triple step{};
  step[0] = std::min({groups[0], std::max<std::size_t>(1, max_launch_items_x / group[0]), most, most_x});
  step[1] = std::min({groups[1], max_launch_groups_yz, most / step[0]});
  step[2] = std::min({groups[2], max_launch_groups_yz, most / (step[0] * step[1])});
  return step;
}

}  // namespace

LaunchPlan plan_launches(const Grid& grid, const DeviceFacts& facts, std::size_t group_limit, double budget) {
  const Triple count = triple(grid.count);
  LaunchPlan plan;
  if (count[0] == 0 || count[1] == 0 || count[2] == 0) return plan;

  const Triple group = grid.fixed_group ? triple(grid.group) : choose_group(count, facts, group_limit);
  Triple groups = count;
  for (std::size_t side = 0; side < 3; ++side) {
    if (!grid.fixed_group) groups[side] = ceil_div(count[side], group[side]);
    if (groups[side] > SIZE_MAX / group[side]) refuse(count);
    plan.needs_index64 = plan.needs_index64 || groups[side] * group[side] > index32_limit;
  }

  const Triple step =
      groups_per_launch(groups, group, affordable_groups(grid, groups, group, facts, budget), facts.max_groups_x);
  if (step == groups) {
    plan.launches.push_back({{}, {groups[0] * group[0], groups[1] * group[1], groups[2] * group[2]}, group});
    return plan;
  }

  std::size_t launches = 1;
  for (std::size_t side = 0; side < 3; ++side) {
    const std::size_t folds = ceil_div(groups[side], step[side]);
    if (folds > max_launches / launches) refuse(count);
    launches *= folds;
  }

  for (std::size_t z = 0; z < groups[2]; z += step[2]) {
    for (std::size_t y = 0; y < groups[1]; y += step[1]) {
      for (std::size_t x = 0; x < groups[0]; x += step[0]) {
        Launch launch{{x, y, z}, {}, group};
        for (std::size_t side = 0; side < 3; ++side) {
          launch.global[side] = std::min(step[side], groups[side] - launch.first_group[side]) * group[side];
        }
        plan.launches.push_back(launch);
      }
    }
  }
  return plan;
}

}  // namespace clprim::detail
