#include "ops/sort/plan.hpp"

#include <algorithm>

#include "runtime/range.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail::sorting {
namespace {

#include "ops/sort/job.h"

constexpr std::size_t word = sizeof(cl_uint), most_radix_bits = 8, banks = 32;
constexpr std::size_t lanes_in_local_memory = 16;                     // As in cl/subgroup/lanes.clh.
constexpr std::size_t most_looked_back = (std::size_t{1} << 30) - 1;  // A state has two flags.
constexpr std::size_t longest_tile = 32768;                           // Ranks have 16 bits.
constexpr std::size_t most_tiles_a_group = 16;                        // Where a driver ends long loops.
constexpr std::size_t cpu_stripes_per_cell = 4;

std::size_t lanes_of(const DeviceFacts& facts) {
  return facts.subgroup_width() != 0 ? facts.subgroup_width() : lanes_in_local_memory;
}

// The largest group whose counters, and the small arrays beside them, fit local memory. It has an item for each digit.
std::size_t fitting_group(std::size_t wanted, const DeviceFacts& facts) {
  const std::size_t fitting = facts.local_memory_bytes * 3 / 4 / (word << most_radix_bits) * lanes_of(facts);
  return std::min({wanted, facts.max_group_size, fitting}) / min_gpu_group * min_gpu_group;
}

std::size_t radix_bits_for(const DeviceFacts& facts, const Tuning& tuning) {
  if (facts.shape == Shape::cpu) return most_radix_bits;
  return std::min(most_radix_bits,
                  log2_of(fitting_group(std::min(tuning.sort_group, tuning.sort_segment_group), facts)));
}

// `pair_bytes` is what is staged of a key and its value. With no `radix` the tile is not ranked by digits.
Tile fit_tile(std::size_t group, std::size_t items, std::size_t most_bytes, std::size_t pair_bytes, std::size_t radix,
              const DeviceFacts& facts) {
  Tile tile;
  tile.group = fitting_group(std::max(group, radix), facts);
  const std::size_t room = facts.local_memory_bytes - (radix + 3 * tile.group + 64) * word;
  const std::size_t unpadded = room / (banks + 1) * banks;
  const std::size_t length = std::min(std::min(unpadded, most_bytes) / pair_bytes, longest_tile);
  tile.items = std::clamp<std::size_t>(length / tile.group, 1, items);
  tile.staged_words = tile.length() / banks * (banks + 1) * pair_bytes / word;
  if (radix == 0) return tile;
  tile.staged_words = std::max(tile.staged_words, tile.group / lanes_of(facts) * radix);
  tile.columns = std::min(banks, floor_pow2(tile.staged_words / radix));
  return tile;
}

std::size_t staged_bytes(std::size_t key_bytes, std::size_t value_bytes) {
  return round_up(key_bytes, word) + round_up(value_bytes, word);
}

// A limit that a work-group can run with.
void limit_registers(Tile& tile, std::size_t wanted, const DeviceFacts& facts) {
  constexpr std::size_t fewest = 32, in_a_unit = 65536, granule = 8;
  if (wanted == 0 || !facts.has(Capability::ptx)) return;
  tile.registers = std::clamp(wanted, fewest, in_a_unit / tile.group / granule * granule);
}

// How many rows of counts the scratch may hold.
std::size_t table_rows(const SortShape& shape, const Plan& plan, const Tuning& tuning) {
  const std::size_t share = shape.count * (shape.key_bytes + shape.value_bytes) / tuning.sort_table_divisor;
  return std::max(share, tuning.sort_least_table_bytes) / (plan.radix() * word);
}

// A weak GPU needs several launches for much work.
std::size_t launches_for(double work, const DeviceFacts& facts, const Tuning& tuning) {
  const double budget = 1000 * static_cast<double>(tuning.launch_kilowork * facts.compute_units);
  return facts.shape == Shape::cpu ? 1 : 1 + static_cast<std::size_t>(work / budget);
}

// Enough long-lived work-groups to fill each of those.
std::size_t groups_for(double work, std::size_t per_unit, const DeviceFacts& facts, const Tuning& tuning) {
  return launches_for(work, facts, tuning) * facts.compute_units * per_unit;
}

std::size_t count_cells(const SortShape& shape, const Plan& plan, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t steps = ceil_div(shape.count, plan.step);
  const std::size_t per_unit = plan.drawing_groups != 0 ? tuning.sort_drawn_per_unit : tuning.sort_cells_per_unit;
  const std::size_t rows_a_block =
      (shape.segments != 0 ? 2 : 1) * SORT_BLOCK_CELLS + plan.passes;  // Heads, tails and sums.
  std::size_t cells =
      std::min(groups_for(pass_work(shape), per_unit, facts, tuning),
               std::max<std::size_t>(1, table_rows(shape, plan, tuning) * SORT_BLOCK_CELLS / rows_a_block));
  if (facts.max_loop_turns != 0) cells = std::max(cells, steps / most_tiles_a_group);
  return ceil_div(steps, ceil_div(steps, cells));
}

Plan plan_cpu(Plan plan, const SortShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t wanted_cells = facts.compute_units * tuning.sort_cells_per_unit;
  plan.step = std::max(tuning.sort_cpu_alone, ceil_div(shape.count, wanted_cells));
  if (shape.segments != 0) {
    plan.route = Route::segments;
    const std::size_t work = ceil_div(shape.count + shape.segments, tuning.sort_cpu_alone);
    plan.stripes = std::min({work, shape.segments, wanted_cells * cpu_stripes_per_cell});
  } else if (shape.count > plan.step) {
    plan.route = plan.passes > 1 && tuning.sort_cpu_split != 0 ? Route::split : Route::two_pass;
  }
  if (shape.longest > plan.step) plan.cells = count_cells(shape, plan, facts, tuning);
  return plan;
}

bool may_wait(const DeviceFacts& facts, const Tuning& tuning) {
  return facts.has(Capability::ordered_groups) && tuning.sort_look_back != 0;
}

Plan plan_segments(Plan plan, const SortShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t bytes = tuning.sort_tile_bytes, pair_bytes = staged_bytes(shape.key_bytes, shape.value_bytes);
  plan.route = Route::segments;
  plan.short_tile = fit_tile(tuning.sort_segment_group, tuning.sort_segment_items, bytes,
                             staged_bytes(shape.key_bytes, std::max(shape.value_bytes, word)), plan.radix(), facts);
  plan.merge_tile =
      fit_tile(std::min(tuning.sort_merge_group, plan.short_tile.group),
               std::min(tuning.sort_merge_items, plan.short_tile.items), tuning.sort_merge_bytes, pair_bytes, 0, facts);
  plan.merge_tile.staged_words += banks;  // A run is read past its end.
  limit_registers(plan.short_tile, tuning.sort_segment_registers, facts);
  plan.step = plan.short_tile.length();
  const std::size_t batches = ceil_div(shape.count + shape.segments, plan.merge_tile.length());
  const double work = segments_work(shape, plan);
  plan.stripes = std::min({batches, shape.segments, groups_for(work, tuning.sort_stripes_per_unit, facts, tuning)});
  if (facts.max_loop_turns != 0) plan.stripes = std::max(plan.stripes, batches / 2);
  if (shape.longest <= plan.step) return plan;

  plan.tile = fit_tile(tuning.sort_group, tuning.sort_items, bytes, pair_bytes, plan.radix(), facts);
  limit_registers(plan.tile, tuning.sort_cell_registers, facts);
  if (may_wait(facts, tuning) && launches_for(work, facts, tuning) == 1) {
    plan.drawing_groups = facts.compute_units * tuning.sort_drawing_per_unit;
  }
  plan.cells = count_cells(shape, plan, facts, tuning);
  plan.drawing_groups = std::min(plan.drawing_groups, plan.cells);
  return plan;
}

Plan plan_array(Plan plan, const SortShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t pair_bytes = staged_bytes(shape.key_bytes, shape.value_bytes);
  const auto tile_of = [&](std::size_t group, std::size_t items) {
    return fit_tile(group, items, tuning.sort_tile_bytes, pair_bytes, plan.radix(), facts);
  };
  const std::size_t items = tuning.sort_one_group_items;
  plan.short_tile = tile_of(ceil_pow2(ceil_div(shape.count, items)), items);
  if (shape.count > plan.short_tile.length()) {  // The device's groups are small.
    plan.short_tile = tile_of(plan.short_tile.group, 2 * items);
  }
  if (shape.count <= std::min(plan.short_tile.length(), tuning.sort_one_group_count)) return plan;

  const auto has_states = [&](const Tile& tile) {
    return ceil_div(shape.count, tile.length()) <= table_rows(shape, plan, tuning);
  };
  plan.tile = tile_of(tuning.sort_group, tuning.sort_short_items);
  if (shape.count > tuning.sort_short_count || !has_states(plan.tile)) {
    plan.tile = tile_of(tuning.sort_group, tuning.sort_items);
  }
  plan.step = plan.tile.length();
  if (!may_wait(facts, tuning) || shape.count > most_looked_back || !has_states(plan.tile)) {
    plan.route = Route::two_pass;
    limit_registers(plan.tile, tuning.sort_cell_registers, facts);
    plan.cells = count_cells(shape, plan, facts, tuning);
    return plan;
  }

  const bool is_short = shape.count <= tuning.sort_one_launch_count;
  plan.route = is_short ? Route::one_launch : Route::look_back;
  if (shape.value_bytes != 0 && shape.count * pair_bytes >= tuning.sort_long_bytes) {
    const Tile wide = fit_tile(2 * tuning.sort_group, tuning.sort_items, tuning.sort_long_tile_bytes, pair_bytes,
                               plan.radix(), facts);
    if (wide.length() > plan.tile.length()) plan.tile = wide;
  }
  plan.cells = ceil_div(shape.count, plan.tile.length());
  plan.stripes = std::min(plan.cells, groups_for(pass_work(shape), tuning.sort_totals_per_unit, facts, tuning));
  plan.tile.columns = !is_short && facts.local_memory_bytes > banks * plan.radix() * word ? banks : banks / 2;
  if (is_short) plan.tile.staged_words = std::max(plan.tile.staged_words, plan.tile.columns * plan.radix());
  return plan;
}

}  // namespace

Plan plan_sort(const SortShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  Plan plan;
  plan.radix_bits = radix_bits_for(facts, tuning);
  plan.passes = std::max<std::size_t>(1, ceil_div(shape.bits, plan.radix_bits));
  if (shape.in_place) plan.passes = round_up(plan.passes, 2);  // The first must not write what it reads.
  plan.digit_bits = ceil_div(shape.bits, plan.passes);
  return (facts.shape == Shape::cpu ? plan_cpu
          : shape.segments != 0     ? plan_segments
                                    : plan_array)(plan, shape, facts, tuning);
}

Plan plan_after_split(const Plan& split, const SortShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  SortShape runs = shape;
  runs.segments = split.radix();
  Plan plan = split;
  --plan.passes;
  return plan_cpu(plan, runs, facts, tuning);
}

}  // namespace clprim::detail::sorting
