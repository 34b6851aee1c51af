// The router, and the candidates of the two standard families.
#include <cmath>

#include "matmul/candidates.hpp"

namespace clprim::detail {
namespace {

// A kernel, and the microseconds that a compute unit spends on one work-group's 64 values of k.
struct Costed {
  std::size_t rows;
  double block_time;
};

MatmulPlan make_plan(const MatmulShape& shape, const DeviceFacts& facts, MatmulPlan plan, const Costed& kernel) {
  plan.batch_rows = plan.kernel_rows = kernel.rows;
  const double waves = std::ceil(likely_groups(shape, plan) / static_cast<double>(facts.compute_units));
  plan.microseconds = waves * static_cast<double>(ceil_div(shape.k, block_k)) * kernel.block_time;
  return plan;
}

MatmulCandidates candidates_for(const MatmulShape& shape, const DeviceFacts& facts) {
  if (facts.shape == Shape::cpu) return cpu_candidates(shape, facts);
  if (suits_tensor_cores(shape, facts)) return nvidia_candidates(shape, facts);
  return gpu_candidates(shape, facts);
}

}  // namespace

MatmulCandidates cpu_candidates(const MatmulShape& shape, const DeviceFacts& facts) {
  const auto filled = [&](std::size_t rows) {
    return static_cast<double>(shape.slots) / static_cast<double>(likely_batches(shape, rows));
  };
  std::optional<MatmulPlan> few_rows;
  MatmulPlan plan;
  // From n alone, so that m does not change the program.
  plan.strips = facts.max_loop_turns != 0 ? 1 : ceil_div(shape.n, strip_columns) >= 32 * facts.compute_units ? 8 : 2;
  plan.columns = plan.strips * strip_columns;
  for (Costed kernel : {Costed{1, 0.05}, {2, 0.07}, {4, 0.11}}) {
    kernel.block_time *= static_cast<double>(plan.strips);
    keep_quicker(few_rows, make_plan(shape, facts, plan, kernel), shape);
    if (facts.max_loop_turns != 0) return {*few_rows, std::nullopt};  // The others take many more turns.
  }

  MatmulPlan tiled;
  tiled.tiled = true;
  tiled.columns = 4 * strip_columns;
  return {*few_rows, make_plan(shape, facts, tiled, {96, 0.8 + 0.1 * filled(96)})};
}

MatmulCandidates gpu_candidates(const MatmulShape& shape, const DeviceFacts& facts) {
  constexpr std::size_t full_group = 256;
  MatmulPlan plan;
  plan.family = MatmulFamily::gpu;
  // From n alone, so that m changes neither the program nor the order of a row's sum.
  plan.strips = ceil_div(shape.n, strip_columns) >= 8 * facts.compute_units ? 2 : 1;
  plan.group_size = std::min(full_group / plan.strips, facts.max_group_size);
  plan.columns = plan.strips * strip_columns;
  std::optional<MatmulPlan> few_rows;
  for (Costed kernel : {Costed{1, 0.022}, {4, 0.045}, {8, 0.075}}) {
    kernel.block_time *= static_cast<double>(plan.strips);
    keep_quicker(few_rows, make_plan(shape, facts, plan, kernel), shape);
  }
  if (facts.max_group_size < full_group) return {*few_rows, std::nullopt};

  plan.tiled = true;
  plan.group_size = full_group;
  plan.columns = 128;
  return {*few_rows, make_plan(shape, facts, plan, {128, 7.0})};
}

MatmulPlan plan_matmul(const MatmulShape& shape, const DeviceFacts& facts) {
  const auto [few_rows, tiled] = candidates_for(shape, facts);
  if (!tiled || shape.route == MatmulRoute::few_rows) return few_rows;
  if (shape.route == MatmulRoute::tiled) return *tiled;
  return !shape.batch_invariant && tiled->microseconds < few_rows.microseconds ? *tiled : few_rows;
}

}  // namespace clprim::detail
