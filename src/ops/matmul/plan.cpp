// The router, and the candidates of the two standard families.
#include <cmath>

#include "ops/matmul/candidates.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t cpu_tile_rows = 96, cpu_tile_strips = 4, cpu_inner_rows = 6;
constexpr std::size_t lanes = 32;                 // Work-items that share a block of one strip.
constexpr std::size_t most_doubled_bytes = 1280;  // Two larger blocks in flight would spill on Intel's GPUs.

// Makes the plan that of a standard kernel for `rows`, whose time follows `busy_rows` of them.
const MatmulPlan& timed(MatmulPlan& plan, std::size_t rows, std::size_t busy_rows, const MatmulShape& shape,
                        const DeviceFacts& facts, const Tuning& tuning) {
  plan.batch_rows = plan.kernel_rows = rows;
  plan.columns = plan.strips * strip_columns;
  const std::size_t cost =
      plan.tiled ? plan.strips * (tuning.matmul_tile_decode_cost + busy_rows * tuning.matmul_tile_product_cost)
                 : plan.strips * (tuning.matmul_few_decode_cost + busy_rows * tuning.matmul_few_product_cost) +
                       busy_rows * tuning.matmul_few_load_cost;
  const double waves = std::ceil(likely_groups(shape, plan) / real(facts.compute_units));
  const double block_ns = std::max(waves * real(cost) / 1000, plan.tiled ? real(tuning.matmul_tile_least_ns) : 0);
  plan.nanoseconds = real(ceil_div(shape.k, block_k)) * block_ns;
  return plan;
}

void offer_cpu(MatmulCandidates& candidates, const MatmulShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  MatmulPlan plan;
  // The more strips a work-item has, the less it costs to put the activations in order for them.
  const std::size_t items = tuning.matmul_cpu_items * facts.compute_units;
  plan.strips = std::clamp<std::size_t>(ceil_div(shape.n, strip_columns * items), 2, MAX_CPU_STRIPS);
  plan.split.strips = u32(plan.strips);
  for (const std::size_t rows : {1U, 2U, 4U}) {
    candidates.offer(timed(plan, rows, rows, shape, facts, tuning), shape, tuning);
  }
  plan.tiled = true;
  plan.strips = cpu_tile_strips;
  const std::size_t busy_rows = round_up(ceil_div(shape.slots, likely_batches(shape, cpu_tile_rows)), cpu_inner_rows);
  candidates.offer(timed(plan, cpu_tile_rows, busy_rows, shape, facts, tuning), shape, tuning);
}

// The group follows from n alone, so that m changes neither the program nor the order of a row's sum.
void offer_gpu_few_rows(MatmulCandidates& candidates, const MatmulShape& shape, const DeviceFacts& facts,
                        const Tuning& tuning) {
  const std::size_t unit_strips = ceil_div(shape.n, strip_columns) / facts.compute_units;
  const bool wide = unit_strips >= tuning.matmul_wide_strips, crowded = unit_strips >= tuning.matmul_crowded_strips;
  MatmulPlan plan;
  plan.family = MatmulFamily::gpu;
  plan.lone_ahead = shape.format.block_bytes() > most_doubled_bytes || (shape.format.bits == 8 && crowded) ? 1 : 2;
  plan.least_strips = wide && !shape.format.holds_floats() ? 2 : 1;
  plan.most_strips = plan.least_strips == 1 ? 1 : tuning.matmul_few_strips;
  plan.pool_bytes = (facts.local_memory_bytes >= 17 * kib ? 16 : 8) * kib;
  const std::size_t most_slices = plan.pool_bytes / (8 * block_k * sizeof(float));
  plan.group_size = std::min({tuning.matmul_few_group / plan.least_strips, facts.max_group_size, most_slices * lanes});
  for (const std::size_t rows : {1U, 4U, 8U}) {
    plan.strips = rows == 8 ? plan.most_strips : plan.least_strips;
    candidates.offer(timed(plan, rows, rows, shape, facts, tuning), shape, tuning);
    if (rows >= std::max(shape.slots, tuning.matmul_rows)) break;
  }
}

void offer_gpu_tiles(MatmulCandidates& candidates, const MatmulShape& shape, const DeviceFacts& facts,
                     const Tuning& tuning) {
  MatmulPlan plan;
  plan.family = MatmulFamily::gpu;
  plan.tiled = true;
  plan.group_size = std::min(tuning.matmul_tile_group, facts.max_group_size);
  plan.strips = plan.group_size / lanes;
  // f32's partial sums leave no registers for the tall tile.
  const bool tall = shape.type != Type::f32 && plan.group_size == 256 && facts.local_memory_bytes >= 17 * kib;
  plan.most_rows = tall ? tuning.matmul_tile_rows : 64;
  for (std::size_t rows = 64; rows <= plan.most_rows; rows *= 2) {
    candidates.offer(timed(plan, rows, rows, shape, facts, tuning), shape, tuning);
  }
}

bool takes_halves(const MatmulShape& shape, const DeviceFacts& facts) {
  if (shape.format.codes == Codes::f32) return false;
  if (shape.type == Type::bf16) return facts.has(Capability::mma);
  return weights_as_halves(shape) &&
         (facts.has(Capability::turing_mma) || facts.has(Capability::amd_wmma) || facts.has(Capability::intel_dpas));
}

// Each route goes to the best family that has a kernel for it.
MatmulCandidates candidates_for(const MatmulShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  MatmulCandidates candidates;
  const auto take = [&](Offer offer) { offer(candidates, shape, facts, tuning); };
  if (facts.shape == Shape::cpu) {
    take(offer_cpu);
    return candidates;
  }

  // The ring pays for halves only where bulk copies fill it. For the rest it has tf32, which only NVIDIA's data-centre
  // chips multiply much faster than plain floats. A single row leaves most of each product idle, which only NVIDIA's
  // narrow products make up for.
  const bool halves = takes_halves(shape, facts), bulk = facts.has(Capability::bulk_copy);
  const bool free_to_choose = shape.route == MatmulRoute::automatic && !shape.batch_invariant;
  const bool single = free_to_choose && shape.slots == 1;
  const bool tf32 = shape.format.codes != Codes::f32 && facts.has(Capability::fast_tf32) && (bulk || !single);
  if (halves ? bulk : tf32) take(offer_nvidia_few_rows);
  if (halves && !bulk && (!single || facts.has(Capability::turing_mma))) take(offer_mma_few_rows);
  if (!candidates.few_rows || (single && !halves)) take(offer_gpu_few_rows);

  const bool small = shape.slots <= (halves ? 16 : 8);  // Such calls are spared the search.
  if (shape.route != MatmulRoute::tiled && (!free_to_choose || small)) return candidates;
  if (halves && facts.has(Capability::wgmma) && facts.has(Capability::large_local_memory)) take(offer_nvidia_tiles);
  if (halves && !candidates.tiled) take(offer_mma_tiles);
  if (!candidates.tiled) take(offer_gpu_tiles);
  return candidates;
}

}  // namespace

void MatmulCandidates::offer(const MatmulPlan& plan, const MatmulShape& shape, const Tuning& tuning) {
  constexpr std::size_t launches_to_sort = 5;
  const std::size_t sorting = sorts_slots(shape, plan.batch_rows) ? launches_to_sort * tuning.matmul_launch_ns : 0;
  const double nanoseconds = plan.nanoseconds + real(sorting);
  const auto rank = [&](const MatmulPlan& of, double time) {
    return std::tuple(of.kernel_rows != tuning.matmul_rows, of.strips != tuning.matmul_strips, time);
  };
  std::optional<MatmulPlan>& best = plan.tiled ? tiled : few_rows;
  if (!best || rank(plan, nanoseconds) < rank(*best, best->nanoseconds)) best.emplace(plan).nanoseconds = nanoseconds;
}

MatmulPlan plan_matmul(const MatmulShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const auto [few_rows, tiled] = candidates_for(shape, facts, tuning);
  const bool quicker = tiled && !shape.batch_invariant && tiled->nanoseconds < few_rows.value().nanoseconds;
  const bool tiles = shape.route == MatmulRoute::automatic ? quicker : shape.route == MatmulRoute::tiled;
  MatmulPlan plan = tiles ? tiled.value() : few_rows.value();
  plan.band = tuning.matmul_band;
  return plan;
}

}  // namespace clprim::detail
