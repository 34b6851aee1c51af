// The candidates of cl/ops/matmul/mma.cl, which serves every vendor's matrix unit.
#include <cmath>

#include "ops/matmul/candidates.hpp"

namespace clprim::detail {
namespace {

// As in mma.cl and mma_stages.clh.
constexpr std::size_t piece_bytes = 16, row_pieces = 8, most_passes = 8, direct_rows = 8;

struct Planner {
  const MatmulShape& shape;
  const DeviceFacts& facts;
  const Tuning& tuning;
  MatmulPlan plan{};  // The program, which does not depend on m.

  Planner(const MatmulShape& of, const DeviceFacts& on, const Tuning& with, bool tiled)
      : shape(of), facts(on), tuning(with) {
    plan.family = MatmulFamily::mma;
    plan.tiled = tiled;
    plan.group_size = std::min(tiled ? tuning.matmul_mma_group : tuning.matmul_mma_few_group, facts.max_group_size);
    plan.pool_bytes = std::min(tuning.matmul_mma_local_kib * kib, facts.local_memory_bytes);
    plan.stages = facts.has(Capability::mma) ? tuning.matmul_mma_stages : 2;
    plan.align_rows = !shape.aligned || shape.k % (piece_bytes / sizeof(cl_half)) != 0;
  }

  std::size_t subgroups() const {
    return plan.group_size / (facts.has(Capability::intel_dpas_16) ? 16 : facts.has(Capability::intel_dpas) ? 8 : 32);
  }

  // Of the blocks that a sub-group holds at once. Wider codes leave registers for only two.
  std::size_t most_shares() const { return shape.format.bits <= 4 ? 4 : 2; }

  // Whether there is room for two stages, and for the sums of one product.
  bool fits(std::size_t rows, MmaKernel kernel) const {
    const std::size_t staged = rows == direct_rows ? 0 : rows * kernel.slices * plan.turns;
    const std::size_t sums =
        (facts.has(Capability::amd_wmma) ? 16 : 8) * subgroups() * (kernel.strips * strip_columns + 4);
    return kernel.slices <= subgroups() && staged * row_pieces <= most_passes * plan.group_size &&
           std::max(2 * staged * (row_pieces + 1) * piece_bytes, sums * sizeof(float)) <= plan.pool_bytes;
  }

  // Adds a kernel with as many of its slices as fit, if any do.
  void add(std::size_t rows, MmaKernel kernel) {
    while (kernel.slices > 0 && !fits(rows, kernel)) kernel.slices /= 2;
    plan.kernels.at(log2_of(rows / mma_rows[0])) = kernel;
  }

  // Adds a kernel that slices k until each unit has this many sub-groups, and takes fewer strips if that is not enough.
  void add_filling(std::size_t rows, std::size_t unit_subgroups) {
    const std::size_t wanted = unit_subgroups * facts.compute_units;
    const std::size_t strips = std::max<std::size_t>(1, ceil_div(shape.n, strip_columns));
    const std::size_t own = 2 * strips * subgroups() <= wanted ? 1 : std::min<std::size_t>(tuning.matmul_mma_strips, 2);
    add(rows, {own, ceil_pow2(std::max<std::size_t>(1, ceil_div(wanted * own, strips)))});
  }

  // A unit with few sub-groups cannot hide their latencies, and is no quicker than with matmul_mma_busy_subgroups.
  MatmulPlan timed(std::size_t rows, MmaKernel kernel) const {
    const std::size_t strips = subgroups() / kernel.slices * kernel.strips;
    MatmulPlan result = plan;
    result.kernel_rows = rows;
    result.batch_rows = std::min(rows, shape.slots);
    result.strips = kernel.strips;
    result.columns = strips * strip_columns;
    const std::size_t cost = strips * (tuning.matmul_mma_decode_cost + rows * tuning.matmul_mma_product_cost) +
                             rows * tuning.matmul_mma_load_cost;
    const double group_ps = real(ceil_div(shape.k, block_k)) * real(cost) +
                            real(result.batch_rows * result.columns * tuning.matmul_output_ps);
    const double waves = std::max(std::ceil(likely_groups(shape, result) / real(facts.compute_units)),
                                  real(tuning.matmul_mma_busy_subgroups) / real(subgroups()));
    result.nanoseconds = real(tuning.matmul_mma_start_ns) + waves * group_ps / 1000;
    if (result.align_rows) result.nanoseconds += real(tuning.matmul_launch_ns);
    return result;
  }

  // The slices decide the order of a row's sum, so batch_invariant keeps to those of the tallest kernel.
  void offer(MatmulCandidates& candidates) const {
    std::size_t slices = 0;
    for (std::size_t i = mma_rows.size(); i-- > 0;) {
      const MmaKernel kernel = plan.kernels.at(i);
      if (slices == 0) slices = kernel.slices;
      if (kernel.slices == 0 || (shape.batch_invariant && kernel.slices != slices)) continue;
      candidates.offer(timed(mma_rows.at(i), kernel), shape, tuning);
    }
  }
};

}  // namespace

void offer_mma_few_rows(MatmulCandidates& candidates, const MatmulShape& shape, const DeviceFacts& facts,
                        const Tuning& tuning) {
  Planner planner(shape, facts, tuning, false);
  planner.plan.turns = std::min(tuning.matmul_mma_few_turns, planner.most_shares() / 2);
  planner.add_filling(16, tuning.matmul_mma_few_subgroups);
  if (facts.has(Capability::turing_mma)) planner.add_filling(direct_rows, tuning.matmul_mma_direct_subgroups);
  planner.offer(candidates);
}

// A tile with half the rows has twice the slices, so that a small product still has many groups.
void offer_mma_tiles(MatmulCandidates& candidates, const MatmulShape& shape, const DeviceFacts& facts,
                     const Tuning& tuning) {
  Planner planner(shape, facts, tuning, true);
  // 128 rows take half the registers, and leave none for wide codes or for a stage to wait in.
  const bool tall = facts.has(Capability::mma) && shape.format.bits <= 8;
  std::size_t slices = 1;
  for (std::size_t rows = std::min<std::size_t>(tuning.matmul_mma_rows, tall ? 128 : 64); rows >= 32; rows /= 2) {
    const std::size_t strips = std::min({tuning.matmul_mma_strips, planner.most_shares(), (tall ? 256 : 128) / rows});
    if (!planner.fits(rows, {strips, 1})) continue;
    planner.add(rows, {strips, slices});
    slices *= 2;
  }
  planner.offer(candidates);
}

}  // namespace clprim::detail
