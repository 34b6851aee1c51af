#include "ops/top_k/plan.hpp"

#include <algorithm>
#include <tuple>

#include "tuning/tuning.hpp"

namespace clprim::detail::top_k {
namespace {

constexpr std::size_t vector_bytes = 16, most_lanes = 8;
constexpr std::size_t max_ragged = 16;  // A row's elements outside its aligned vectors.

// Scratch stays under a quarter of the input plus 16 MiB up to this k. The budget leaves room for rounding.
constexpr std::size_t bounded_k = 4096;
constexpr std::size_t scratch_input_share = 5;
constexpr std::size_t scratch_allowance = 12 * mib;
constexpr std::size_t large_k_allowance = 256 * mib;

constexpr std::size_t stream_step = 64;         // Columns that cpu.cl appends between two looks at a list's size.
constexpr std::size_t list_alignment = 8;       // Entries in a vector of 16 keys, as which its lists also serve.
constexpr std::size_t filter_turns_per_k = 8;   // A generous bound on one item's loops in filter.cl.
constexpr std::size_t threshold_launches = 12;  // With those of the sort.

// The levels share the bits evenly, and the lower ones take the remainder.
std::size_t level_shift(std::size_t level, std::size_t levels, std::size_t total_bits) {
  return (u32(total_bits * level + levels) - 1) / u32(levels);
}

struct Planner {
  const TopK& shape;
  const DeviceFacts& facts;
  const Tuning& tuning;
  GroupShape plain = plain_group(facts, tuning);

  std::size_t lanes() const { return std::min(vector_bytes / bytes_of(shape.type), most_lanes); }
  std::size_t input_bytes() const { return shape.rows * shape.columns * bytes_of(shape.type); }
  std::size_t unit_elements() const { return ceil_div(shape.rows * shape.columns, facts.compute_units); }
  bool suits_one_launch() const { return unit_elements() * bytes_of(shape.type) <= tuning.top_k_one_launch_bytes; }
  std::size_t tile_elements(const GroupShape& group) const { return group.size * group.tile_loads * lanes(); }
  bool rows_fill_device() const { return shape.rows >= tuning.top_k_rows_to_fill_unit * facts.compute_units; }

  // How many of `wanted` things, each needing `bytes` of scratch, to have at once.
  std::size_t affordable(std::size_t wanted, std::size_t bytes) const {
    const std::size_t allowance = shape.k <= bounded_k ? scratch_allowance : large_k_allowance;
    const std::size_t budget = std::min(input_bytes() / scratch_input_share + allowance, facts.max_buffer_bytes / 2);
    return std::clamp<std::size_t>(budget / std::max<std::size_t>(bytes, 1), 1, wanted);
  }

  Plan stream() const {
    Plan plan;
    StreamPlan& stream = plan.stream;
    const std::size_t least_part = std::max(tuning.top_k_cpu_least_part, tuning.top_k_cpu_least_part_per_k * shape.k);
    stream.parts = std::clamp<std::size_t>(shape.columns / least_part, 1, ceil_div(facts.compute_units, shape.rows));
    stream.part_length = ceil_div(shape.columns, stream.parts);
    stream.capacity = std::min(stream.part_length, 2 * shape.k + stream_step);
    stream.list_stride = round_up(stream.capacity + stream_step + 1, list_alignment);

    const std::size_t tasks = std::min(shape.rows, facts.compute_units * tuning.top_k_cpu_tasks_per_core);
    const std::size_t worker_bytes = stream.parts * 2 * stream.list_stride * entry_bytes(shape.type);
    stream.rows_each = ceil_div(shape.rows, affordable(tasks, 2 * worker_bytes));
    stream.workers = ceil_div(shape.rows, stream.rows_each);
    plan.batch_rows = shape.rows;
    return plan;
  }

  // Twice k items keep a short row's limit tight. Counting costs the square of their number, so they stay few.
  std::size_t sharers() const {
    const std::size_t to_read =
        std::min(ceil_div(shape.columns, tuning.top_k_usual_item_columns), tuning.top_k_usual_sharers);
    return ceil_pow2(std::max(to_read, std::min(2 * shape.k, shape.columns)));
  }

  bool suits_short_rows() const {
    const std::size_t items = sharers(), columns = ceil_div(shape.columns, items);
    return items <= tuning.top_k_most_sharers && shape.k * columns <= items * plain.items &&
           columns <= (rows_fill_device() ? tuning.top_k_most_item_columns : tuning.top_k_usual_item_columns);
  }

  Plan short_rows() const {
    Plan plan;
    plan.method = Method::short_rows;
    plan.group = plain;
    plan.row_bits = log2_of(sharers());
    return plan;
  }

  // A tenth more than k leaves room for what a limit lets through on random rows.
  bool holds_k(const GroupShape& group) const { return shape.k + shape.k / 10 + max_ragged <= group.capacity(); }

  // Whether any group builds the row's pyramid sooner than it could be shared out.
  bool has_few_tiles() const { return shape.columns <= 2 * tile_elements(plain); }

  // A selection is mostly steps that wait on one another. Small groups overlap them best, if they have little to read.
  // A large one takes each step soonest, if it has a unit to itself.
  GroupShape choose_group() const {
    const auto [small, usual, roomy, large] = select_groups(facts, tuning);
    const bool reads_little = has_few_tiles() || !suits_one_launch();
    const bool suits_small = shape.columns <= small.capacity() || (reads_little && rows_fill_device());
    if (suits_small && holds_k(small)) return small;
    if (shape.rows > facts.compute_units) return holds_k(usual) ? usual : roomy;
    const bool suits_large = large.size > usual.size && shape.k > tuning.top_k_most_usual_k && !has_few_tiles();
    return holds_k(usual) && !suits_large ? usual : large;
  }

  Builder choose_builder() const {
    if (has_few_tiles()) return Builder::own_group;
    if (!suits_one_launch()) return Builder::own_launch;
    if (rows_fill_device()) return Builder::own_group;
    if (facts.has(Capability::ptx)) return Builder::last_arrival;
    return shape.columns <= tuning.top_k_launch_cost ? Builder::own_group : Builder::own_launch;
  }

  // `total_bits` is log2 of the elements under an entry of the top level.
  std::size_t descent_cost(const GroupShape& group, std::size_t levels, std::size_t total_bits) const {
    std::size_t cost = tuning.top_k_top_level_passes * (shape.columns >> total_bits);
    for (std::size_t level = 1, below = 0; level <= levels; ++level) {
      const std::size_t shift = level_shift(level, levels, total_bits);
      cost += 2 * (shape.k << (shift - below)) + tuning.top_k_level_item_cost * group.size;
      below = shift;
    }
    return cost;
  }

  Pyramid lay_out_pyramid(const GroupShape& builder, std::size_t levels, std::size_t total_bits) const {
    Pyramid pyramid;
    pyramid.levels = levels;
    pyramid.group = builder;
    const std::size_t tile = tile_elements(builder);
    pyramid.tiles = ceil_div(shape.columns, tile);
    for (std::size_t level = 1; level <= levels; ++level) {
      pyramid.shifts[level] = level_shift(level, levels, total_bits);
      pyramid.starts[level] = pyramid.stride;
      pyramid.stride += round_up(pyramid.tiles * (tile >> pyramid.shifts[level]), lanes());
    }
    return pyramid;
  }

  // The pyramid that is cheapest to build and descend, which may be none.
  Pyramid choose_pyramid(const GroupShape& group, Builder builder) const {
    const GroupShape building = builder == Builder::own_launch ? plain : group;
    const std::size_t build_cost = tuning.top_k_level_item_cost * group.size +
                                   (builder == Builder::own_group ? shape.columns : tuning.top_k_handover_cost);
    const std::size_t most_bits =
        log2_of(std::min(tile_elements(building), shape.columns / (tuning.top_k_least_blocks_per_k * shape.k)));
    const std::size_t least_block_bits = log2_of(2 * lanes());
    // Each compute unit writes level 1 for this many elements before a descent can start.
    const std::size_t summarized = std::min(shape.columns, unit_elements());

    std::size_t best_levels = 0, best_bits = 0, best_cost = tuning.top_k_row_passes * shape.columns;
    for (std::size_t levels = 1; levels <= Pyramid::max_levels; ++levels) {
      for (std::size_t bits = levels * least_block_bits; bits <= most_bits; ++bits) {
        const std::size_t write_cost = summarized >> level_shift(1, levels, bits);
        const std::size_t cost = build_cost + write_cost + descent_cost(group, levels, bits);
        if (cost < best_cost) std::tie(best_levels, best_bits, best_cost) = std::tuple(levels, bits, cost);
      }
    }
    return best_levels == 0 ? Pyramid{} : lay_out_pyramid(building, best_levels, best_bits);
  }

  Plan select() const {
    Plan plan;
    plan.method = Method::select;
    plan.group = choose_group();
    plan.most = std::min(plan.group.capacity() - max_ragged, 2 * shape.k + 32);
    plan.crowded = tuning.top_k_crowded_bucket;
    const Builder builder = choose_builder();
    plan.pyramid = choose_pyramid(plan.group, builder);
    plan.builder = plan.pyramid.levels == 0 ? Builder::none : builder;
    if (plan.builder == Builder::last_arrival) {
      const std::size_t resident = facts.compute_units * tuning.top_k_resident_items / plan.group.size;
      const std::size_t tiles = plan.pyramid.tiles, waves = ceil_div(shape.rows * tiles, resident);
      plan.groups_per_row =
          waves <= 2 ? tiles : ceil_div(tiles, waves);  // A second wave costs less than a second tile.
    }
    return plan;
  }

  Plan merge(std::size_t places) const {
    Plan plan;
    plan.method = Method::merge;
    plan.group = select_groups(facts, tuning).back();
    plan.crowded = tuning.top_k_crowded_bucket;
    plan.places = places;
    plan.chunk_length = std::min(ceil_div(places, tuning.top_k_merge_ways), plan.group.capacity());
    plan.chunks = ceil_div(places, plan.chunk_length);
    return plan;
  }

  Plan filter() const {
    const std::size_t most = shape.k + shape.k / 4;
    Plan plan = merge(most + max_ragged);
    plan.method = Method::filter_merge;
    plan.most = most;
    plan.filter = filter_group(facts, tuning);
    plan.pyramid = choose_pyramid(plan.filter, Builder::own_launch);
    plan.builder = plan.pyramid.levels == 0 ? Builder::none : Builder::own_launch;
    return plan;
  }

  // Keeping a little more than k saves the last digits on most data.
  Plan threshold() const {
    Plan plan;
    const bool keeps_all = shape.columns <= std::max(2 * shape.k, tuning.top_k_most_sorted_columns);
    plan.method = keeps_all ? Method::sort : Method::threshold;
    plan.group = threshold_group(facts, tuning);
    plan.places = keeps_all ? shape.columns : std::min(shape.columns, shape.k + shape.k / 32 + 32);
    const std::size_t wanted = ceil_div(tuning.top_k_chunks_per_unit * facts.compute_units, shape.rows);
    plan.chunk_length = round_up(ceil_div(shape.columns, wanted), plan.group.capacity());
    plan.chunks = ceil_div(shape.columns, plan.chunk_length);
    return plan;
  }

  // One group filters a row, in a time that grows with k. That pays where it reads little of the row, or has other rows
  // beside it. A threshold takes all groups, several launches, and as many reads of the row.
  bool suits_filter() const {
    if (shape.columns < tuning.top_k_least_blocks_per_k * shape.k) return false;
    if (facts.max_loop_turns != 0 && shape.k > facts.max_loop_turns / filter_turns_per_k) return false;
    if (filter().pyramid.levels == 0 && shape.rows < tuning.top_k_rows_to_filter_whole) return false;
    const std::size_t filter_cost = tuning.top_k_filter_cost * shape.k * ceil_div(shape.rows, facts.compute_units);
    const std::size_t read_cost = (digit_passes(shape.type) + 1) * unit_elements() / tuning.top_k_chunks_per_unit;
    return filter_cost <= read_cost + threshold_launches * tuning.top_k_launch_cost;
  }

  // Merging moves every entry once in each of its launches.
  bool suits_merging_all() const {
    std::size_t moved = unit_elements();
    for (std::size_t runs = merge(shape.columns).chunks; runs > tuning.top_k_merge_ways;) {
      runs = ceil_div(runs, tuning.top_k_merge_ways);
      moved += unit_elements();
    }
    return moved <= tuning.top_k_most_merged;
  }

  Plan on_gpu() const {
    if (bytes_of(shape.type) == 8) return threshold();
    if (suits_short_rows()) return short_rows();
    if (holds_k(select_groups(facts, tuning).back())) return select();
    return suits_filter() ? filter() : suits_merging_all() ? merge(shape.columns) : threshold();
  }

  // Either sort takes a second copy of what it sorts.
  std::size_t scratch_for_row(const Plan& plan) const {
    const std::size_t key_bytes = bytes_of(shape.type), index_bytes = sizeof(cl_uint);
    if (plan.method == Method::threshold || plan.method == Method::sort) {
      const std::size_t counts =
          plan.method == Method::sort ? 0 : (digit_passes(shape.type) << digit_bits) + 2 * plan.chunks;
      return counts * sizeof(cl_uint) + 2 * plan.places * (key_bytes + index_bytes);
    }
    const std::size_t place_bytes = entry_bytes(shape.type) + (plan.method == Method::filter_merge ? index_bytes : 0);
    return plan.pyramid.stride * key_bytes + 2 * plan.places * place_bytes;
  }
};

}  // namespace

GroupShape plain_group(const DeviceFacts& facts, const Tuning& tuning) {
  constexpr std::size_t item_bytes = 84;  // Of local memory in short_rows.cl, which takes the most.
  return {std::min({tuning.top_k_group, facts.max_group_size, floor_pow2(facts.local_memory_bytes / item_bytes)}), 8,
          4};
}

std::array<GroupShape, 4> select_groups(const DeviceFacts& facts, const Tuning& tuning) {
  // Beside the candidates, local memory holds five words for each item, and a few more.
  const auto fitting_items = [&](std::size_t size) {
    return (facts.local_memory_bytes - std::min(384 + 20 * size, facts.local_memory_bytes)) / (sizeof(cl_ulong) * size);
  };
  const std::size_t plain = plain_group(facts, tuning).size;
  std::size_t size = std::max(plain, std::min(tuning.top_k_large_group, facts.max_group_size));
  while (fitting_items(size) < 4) size /= 2;
  const std::size_t wanted = std::min(tuning.top_k_most_item_candidates, tuning.top_k_most_candidates / size);
  const std::size_t items = std::clamp<std::size_t>(wanted, 4, fitting_items(size));
  // As many candidates, in a group that leaves room on its unit for another.
  const std::size_t halves = size >= tuning.top_k_resident_items ? 2 : 1;
  return {{{min_gpu_group, 4, 4}, {plain, 4, 4}, {size / halves, items * halves, 4}, {size, items, 4}}};
}

GroupShape filter_group(const DeviceFacts& facts, const Tuning& tuning) {
  return {select_groups(facts, tuning).back().size, 1, 1};
}

GroupShape threshold_group(const DeviceFacts& facts, const Tuning& tuning) {
  return {plain_group(facts, tuning).size, tuning.top_k_threshold_items, 1};
}

Plan make_plan(const TopK& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const Planner planner{shape, facts, tuning};
  if (facts.shape == Shape::cpu) return planner.stream();
  Plan plan = planner.on_gpu();
  const std::size_t row_bytes = planner.scratch_for_row(plan);
  plan.batch_rows = row_bytes == 0 ? shape.rows : planner.affordable(shape.rows, row_bytes);
  return plan;
}

std::string route_name(const Plan& plan) {
  if (plan.method == Method::stream) return plan.stream.parts > 1 ? "split_rows" : "whole_rows";
  if (plan.method == Method::short_rows) return "short_rows";
  if (plan.method == Method::merge) return "merge";
  if (plan.method == Method::filter_merge) return "filter_merge";
  if (plan.method == Method::threshold) return "threshold_sort";
  if (plan.method == Method::sort) return "sort";
  constexpr std::array<const char*, 4> names{"select", "pyramid", "split_pyramid", "two_pass_pyramid"};
  return names[static_cast<std::size_t>(plan.builder)];
}

}  // namespace clprim::detail::top_k
