// The candidates on NVIDIA's tensor cores.
#include <cmath>

#include "matmul/candidates.hpp"
#include "runtime/element_types.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t warp = 32;
constexpr std::size_t row_padding = 8;  // Elements.

// A kernel, and the microseconds that a multiprocessor spends on one strip's block.
struct Variant {
  std::size_t rows, strips;
  double block_time;
};
using FewRowVariants = std::array<Variant, 5>;
constexpr FewRowVariants half_variants{
    {{8, 1, 0.0110}, {8, 2, 0.0100}, {16, 1, 0.0130}, {16, 2, 0.0115}, {32, 2, 0.017}}};
constexpr FewRowVariants tf32_variants{{{8, 1, 0.022}, {8, 2, 0.020}, {16, 1, 0.036}, {16, 2, 0.033}, {32, 1, 0.066}}};
constexpr Variant tiled_variants[] = {{32, 1, 0.018}, {32, 2, 0.015},  {64, 1, 0.026},
                                      {64, 2, 0.022}, {128, 1, 0.044}, {128, 2, 0.040}};

constexpr double bytes_per_microsecond = 40e3;  // From the L2 cache to one multiprocessor.
constexpr double group_start_time = 2.0;
constexpr double align_time = 3.0;
// From here on, aligning the rows first costs less than reading them skewed.
constexpr double least_time_to_align = 30;

const FewRowVariants& few_row_variants(const MatmulShape& shape) {
  return weights_as_halves(shape) ? half_variants : tf32_variants;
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

// The fewest teams with which the groups fill whole waves of the device.
std::size_t balanced_teams(const MatmulShape& shape, const DeviceFacts& facts, const MatmulPlan& plan,
                           std::size_t most_teams) {
  const std::size_t units = ceil_div(shape.n, plan.strips * strip_columns);
  const std::size_t batches = std::min(likely_batches(shape, plan.batch_rows), 16 * facts.compute_units);
  const std::size_t waves = ceil_div(ceil_div(units, most_teams) * batches, facts.compute_units);
  return ceil_div(units, waves * facts.compute_units / batches);
}

// `fixed_members` is 0 to let the shape choose.
MatmulPlan few_rows_plan(const MatmulShape& shape, const DeviceFacts& facts, const Variant& variant,
                         std::size_t batch_rows, std::size_t fixed_members) {
  constexpr std::size_t feeding_warps = 2, least_stages = 3, most_stages = 16, blocks_per_turn = 2;
  const bool roomy = facts.local_memory_bytes >= 224 * kib;
  const std::size_t warps = roomy ? 16 : 8;
  const std::size_t blocks = std::max<std::size_t>(1, ceil_div(shape.k, block_k));
  MatmulPlan plan = base_plan(shape, variant);
  plan.batch_rows = batch_rows;
  plan.group_size = (feeding_warps + warps) * warp;
  plan.pool_bytes = roomy ? 223 * kib : 47 * kib;

  std::size_t teams = balanced_teams(shape, facts, plan, warps / std::max<std::size_t>(1, fixed_members));
  const auto stages = [&](std::size_t depth) {
    const std::size_t weights = depth * teams * plan.strips * shape.format.block_bytes();
    return plan.pool_bytes / (weights + batch_rows * (depth * block_k + row_padding) * bytes_of(shape.type));
  };
  const auto fits = [&](std::size_t depth) { return stages(depth) >= std::min(least_stages, ceil_div(blocks, depth)); };
  std::size_t members = fixed_members;
  if (members == 0) {
    members = std::min(warps / teams, blocks);
    while (members > 1 && !fits(members)) --members;
  }
  while (teams > 1 && !fits(members)) --teams;
  const std::size_t depth = fits(blocks_per_turn * members) ? blocks_per_turn * members : members;

  plan.columns = teams * plan.strips * strip_columns;
  plan.split = {static_cast<cl_uint>(teams),
                static_cast<cl_uint>(members),
                static_cast<cl_uint>(depth),
                static_cast<cl_uint>(std::min(most_stages, stages(depth))),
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
  return few_rows_plan(shape, facts, largest, largest.rows, 0).split.members;
}

MatmulPlan tiled_plan(const MatmulShape& shape, const DeviceFacts& facts, const Variant& variant) {
  constexpr std::size_t warps = 8;
  MatmulPlan plan = base_plan(shape, variant);
  plan.tiled = true;
  plan.group_size = warps * warp;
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
