#include "ops/tiling/plan.hpp"

#include <algorithm>

#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t line_bytes = 128, piece_bytes = 16;
constexpr std::size_t most_cpu_chunks = 4096;  // Each reduces the totals of all before it.
constexpr std::size_t most_reduced_tiles = 8;  // An item adds them one by one, and a float sum drifts with each.

Tiling cut(Tiling plan, const TilingShape& shape, std::size_t chunk_length) {
  plan.shift = shape.offset % std::max<std::size_t>(1, line_bytes / shape.element_bytes);
  plan.chunk_length = chunk_length;
  plan.chunks = std::max<std::size_t>(1, ceil_div(plan.shift + shape.count, chunk_length));
  return plan;
}

// Chunks of whole steps: a single one for up to `alone` steps, and otherwise about `wanted`.
Tiling cut_in_steps(const Tiling& plan, const TilingShape& shape, std::size_t step, std::size_t alone,
                    std::size_t wanted, std::size_t most_steps) {
  const std::size_t steps = cut(plan, shape, step).chunks;
  return cut(plan, shape, step * (steps <= alone ? steps : std::min(ceil_div(steps, wanted), most_steps)));
}

Tiling plan_cpu(const TilingShape& shape, const Tuning& tuning) {
  return cut_in_steps({}, shape, tuning.cpu_chunk, tuning.cpu_chunks_alone, most_cpu_chunks, SIZE_MAX);
}

// Each item needs local memory for the total of each vector, and an element of scratch.
Tiling value_tile(const TilingShape& shape, std::size_t item_bytes, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t elements = item_bytes / shape.element_bytes;
  Tiling plan;
  plan.width = shape.has_vectors ? std::max<std::size_t>(1, tuning.scan_vector_bytes / shape.element_bytes) : 1;
  plan.vectors = std::clamp<std::size_t>(elements / plan.width, 1, 32);
  plan.group = fitting_group(tuning.scan_group, (plan.vectors + 1) * shape.element_bytes, facts);
  return plan;
}

std::size_t tile_length(const Tiling& plan) { return plan.group * plan.vectors * plan.width; }

}  // namespace

std::size_t fitting_group(std::size_t wanted, std::size_t item_bytes, const DeviceFacts& facts) {
  const std::size_t fitting = floor_pow2(local_room(facts.promised_local_memory_bytes) / item_bytes);
  return std::min({wanted, facts.max_group_size, std::max(fitting, min_gpu_group)});
}

Tiling plan_scan(const TilingShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  if (facts.shape == Shape::cpu) return plan_cpu(shape, tuning);
  std::size_t item_bytes = tuning.scan_item_bytes;
  if (shape.count <= tuning.scan_short_count) {
    item_bytes = std::min(item_bytes, tuning.scan_short_item_elements * shape.element_bytes);
  } else if (!facts.has(Capability::bulk_copy)) {
    item_bytes *= tuning.scan_unprefetched_factor;
  }
  const Tiling plan = value_tile(shape, item_bytes, facts, tuning);
  return cut(plan, shape, tile_length(plan));
}

Tiling plan_compaction(const TilingShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  if (facts.shape == Shape::cpu) return plan_cpu(shape, tuning);
  std::size_t flags = tuning.compaction_item_flags;
  if (shape.count <= tuning.scan_short_count) flags = std::min(flags, tuning.scan_short_item_elements);
  Tiling plan;
  plan.width = piece_bytes / shape.element_bytes;
  plan.vectors = ceil_div(flags, plan.width);
  const std::size_t item_bytes = plan.vectors * (plan.width + 1) * sizeof(cl_ushort) + sizeof(cl_uint);
  plan.group = fitting_group(tuning.compaction_group, item_bytes, facts);
  return cut(plan, shape, tile_length(plan));
}

Tiling plan_reduce(const TilingShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  if (facts.shape == Shape::cpu) return plan_cpu(shape, tuning);
  const Tiling plan = value_tile(shape, tuning.scan_item_bytes, facts, tuning);
  return cut_in_steps(plan, shape, tile_length(plan), tuning.reduce_tiles_alone, tuning.reduce_groups,
                      most_reduced_tiles);
}

std::size_t plan_wave(const Tiling& plan, std::size_t element_bytes, const DeviceFacts& facts, const Tuning& tuning) {
  return facts.compute_units * ceil_div(tuning.cpu_wave_bytes, plan.chunk_length * element_bytes);
}

}  // namespace clprim::detail
