// The candidates on NVIDIA's tensor cores.
#include <cmath>

#include "matmul/candidates.hpp"
#include "runtime/element_types.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t warp = 32;
constexpr std::size_t feeding_warps = 4;
constexpr std::size_t row_padding = 8;  // Elements.

// A kernel, and the microseconds that a multiprocessor spends on one strip's block.
struct Variant {
  std::size_t rows, strips;
  double block_time;
};
constexpr Variant half_variants[] = {{8, 4, 0.014}, {16, 4, 0.017}, {32, 2, 0.030}};
constexpr Variant tf32_variants[] = {{8, 2, 0.034}, {16, 2, 0.058}};
constexpr Variant tiled_variants[] = {{32, 1, 0.029},  {32, 2, 0.023},  {64, 1, 0.036}, {64, 2, 0.029},
                                      {128, 1, 0.051}, {128, 2, 0.046}, {256, 1, 0.087}};

constexpr double bytes_per_microsecond = 40e3;  // From the L2 cache to one multiprocessor.
constexpr double group_start_time = 2.0;
constexpr double align_time = 3.0;
// From here on, aligning the rows first costs less than reading them skewed.
constexpr double least_time_to_align = 30;

struct Variants {
  const Variant *first, *last;
  const Variant* begin() const { return first; }
  const Variant* end() const { return last; }
  const Variant& back() const { return last[-1]; }
};

Variants few_row_variants(const MatmulShape& shape) {
  if (weights_as_halves(shape)) return {std::begin(half_variants), std::end(half_variants)};
  return {std::begin(tf32_variants), std::end(tf32_variants)};
}

cl_uint log2_of(std::size_t power) {
  cl_uint bits = 0;
  while (power >> bits > 1) ++bits;
  return bits;
}

MatmulPlan base_plan(const MatmulShape& shape, const Variant& variant) {
  MatmulPlan plan;
  plan.family = MatmulFamily::nvidia;
  plan.kernel_rows = variant.rows;
  plan.batch_rows = std::min(variant.rows, shape.slots);
  plan.strips = variant.strips;
  return plan;
}

double estimate(const MatmulShape& shape, const DeviceFacts& facts, const MatmulPlan& plan, const Variant& variant) {
  const std::size_t strips = plan.columns / strip_columns;
  const std::size_t row_bytes = block_k * bytes_of(shape.type);
  const auto bytes = static_cast<double>(strips * shape.format.block_bytes() + plan.batch_rows * row_bytes);
  const double block_time = std::max(static_cast<double>(strips) * variant.block_time, bytes / bytes_per_microsecond);
  const double waves = std::ceil(likely_groups(shape, plan) / static_cast<double>(facts.compute_units));
  return waves * (group_start_time + static_cast<double>(ceil_div(shape.k, block_k)) * block_time);
}

// The fewest strips for a group with which the groups fill whole waves of the device.
std::size_t balanced_strips(const MatmulShape& shape, const DeviceFacts& facts, std::size_t batch_rows,
                            std::size_t most) {
  const std::size_t strips = ceil_div(shape.n, strip_columns);
  const std::size_t batches = std::min(likely_batches(shape, batch_rows), 16 * facts.compute_units);
  const std::size_t waves = ceil_div(ceil_div(strips, most) * batches, facts.compute_units);
  return ceil_div(strips, waves * facts.compute_units / batches);
}

// `fixed_members` is 0 to let the shape choose.
MatmulPlan few_rows_plan(const MatmulShape& shape, const DeviceFacts& facts, const Variant& variant,
                         std::size_t batch_rows, std::size_t fixed_members) {
  constexpr std::size_t least_stages = 2, most_stages = 4, bytes_in_flight = 112 * kib;
  const bool roomy = facts.local_memory_bytes >= 224 * kib;
  const std::size_t warps = roomy ? 16 : 8;
  const std::size_t blocks = std::max<std::size_t>(1, ceil_div(shape.k, block_k));
  MatmulPlan plan = base_plan(shape, variant);
  plan.batch_rows = batch_rows;
  plan.group_size = (feeding_warps + warps) * warp;
  plan.pool_bytes = roomy ? 223 * kib : 47 * kib;

  const std::size_t most_teams = warps / (fixed_members != 0 ? fixed_members : 1);
  std::size_t strips = balanced_strips(shape, facts, batch_rows, std::min(most_teams * variant.strips, 2 * warps));
  const auto stage_bytes = [&](std::size_t members) {
    return members * strips * shape.format.block_bytes() +
           batch_rows * (members * block_k + row_padding) * bytes_of(shape.type);
  };
  const auto fits = [&](std::size_t members) {
    const std::size_t tiles = members * variant.rows * (strips * strip_columns + 4) * sizeof(float);
    return std::max(tiles, (blocks > members ? least_stages : 1) * stage_bytes(members)) <= plan.pool_bytes;
  };
  std::size_t members = fixed_members;
  if (members == 0) {
    members = std::min(warps / ceil_pow2(ceil_div(strips, variant.strips)), ceil_pow2(blocks));
    while (members > 1 && !fits(members)) members /= 2;
  }
  while (strips > 1 && !fits(members)) --strips;
  const std::size_t teams = std::min(warps / members, floor_pow2(strips));
  const std::size_t stages =
      std::min(ceil_div(blocks, members),
               std::max(least_stages, std::min(plan.pool_bytes, bytes_in_flight) / stage_bytes(members)));

  plan.columns = strips * strip_columns;
  plan.split = {static_cast<cl_uint>(strips),
                log2_of(teams),
                log2_of(members),
                static_cast<cl_uint>(std::min(most_stages, stages)),
                log2_of(warps * warp / ceil_pow2(batch_rows)),
                0};
  plan.microseconds = estimate(shape, facts, plan, variant);
  if (!shape.aligned) {
    plan.align_rows = shape.type == Type::f16 && plan.microseconds >= least_time_to_align;
    plan.split.skewed = plan.align_rows ? 0 : 1;
    plan.microseconds += std::min(align_time, 0.1 * plan.microseconds);
  }
  return plan;
}

// A team's size decides the order of a row's sum. This one suits the largest kernel, whatever m is.
std::size_t invariant_members(MatmulShape shape, const DeviceFacts& facts) {
  const Variant& largest = few_row_variants(shape).back();
  shape.slots = largest.rows;
  shape.routed_experts = 0;
  return std::size_t{1} << few_rows_plan(shape, facts, largest, largest.rows, 0).split.member_bits;
}

MatmulPlan tiled_plan(const MatmulShape& shape, const DeviceFacts& facts, const Variant& variant) {
  constexpr std::size_t warps = 8;
  MatmulPlan plan = base_plan(shape, variant);
  plan.tiled = true;
  plan.group_size = (feeding_warps + warps) * warp;
  plan.columns = warps * variant.strips * strip_columns;
  plan.align_rows = !shape.aligned;
  plan.microseconds = estimate(shape, facts, plan, variant) + (plan.align_rows ? align_time : 0);
  return plan;
}

}  // namespace

// Only the data-centre chips multiply tf32 much faster than plain floats.
bool suits_tensor_cores(const MatmulShape& shape, const DeviceFacts& facts) {
  return weights_as_halves(shape) ? facts.nvidia_sm >= 80 : facts.nvidia_sm == 80 || facts.nvidia_sm == 90;
}

MatmulCandidates nvidia_candidates(const MatmulShape& shape, const DeviceFacts& facts) {
  const std::size_t members = shape.batch_invariant ? invariant_members(shape, facts) : 0;
  std::optional<MatmulPlan> few_rows, tiled;
  for (const Variant& variant : few_row_variants(shape)) {
    if (variant.rows > 8 && variant.rows / 2 >= shape.slots) break;
    keep_quicker(few_rows, few_rows_plan(shape, facts, variant, std::min(variant.rows, shape.slots), members), shape);
    // A batch for each routed slot needs no sorting.
    if (shape.routed_experts != 0 && variant.rows == 8) {
      keep_quicker(few_rows, few_rows_plan(shape, facts, variant, 1, members), shape);
    }
  }
  if (!weights_as_halves(shape)) return {*few_rows, gpu_candidates(shape, facts).tiled};
  if (facts.wgmma) {
    for (const Variant& variant : tiled_variants) keep_quicker(tiled, tiled_plan(shape, facts, variant), shape);
  }
  return {*few_rows, tiled};
}

}  // namespace clprim::detail
