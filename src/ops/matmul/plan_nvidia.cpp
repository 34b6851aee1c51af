// The candidates on NVIDIA's tensor cores, whose groups are producer and consumer warps around a ring of stages.
#include <cmath>
#include <initializer_list>

#include "ops/matmul/candidates.hpp"
#include "runtime/element_types.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t warp = 32, schedulers = 4;
constexpr std::size_t wgmma_warps = 8;
constexpr std::size_t row_padding = 8;   // Elements. It spreads the rows over the banks, and has room for a skew.
constexpr std::size_t most_strips = 32;  // In a few-row group.
constexpr std::size_t most_direct_warps = 8;
constexpr std::size_t least_stages = 2;

// A kernel: its rows, and a warp's strips.
struct Variant {
  std::size_t rows, strips;
  std::size_t Tuning::*cost;
  bool by_span = false;
};
using Variants = std::initializer_list<Variant>;
constexpr Variants f16_variants{{8, 4, &Tuning::matmul_f16_8x4_cost},
                                {16, 4, &Tuning::matmul_f16_16x4_cost},
                                {32, 2, &Tuning::matmul_f16_32x2_cost}};
constexpr Variant span_variant{8, 4, &Tuning::matmul_f16_spans_cost, true};
constexpr Variants tf32_variants{{8, 2, &Tuning::matmul_tf32_8x2_cost}, {16, 2, &Tuning::matmul_tf32_16x2_cost}};
constexpr Variants wgmma_variants{
    {32, 1, &Tuning::matmul_wgmma_32x1_cost},   {32, 2, &Tuning::matmul_wgmma_32x2_cost},
    {64, 1, &Tuning::matmul_wgmma_64x1_cost},   {64, 2, &Tuning::matmul_wgmma_64x2_cost},
    {128, 1, &Tuning::matmul_wgmma_128x1_cost}, {128, 2, &Tuning::matmul_wgmma_128x2_cost},
    {256, 1, &Tuning::matmul_wgmma_256x1_cost}};

struct Planner {
  MatmulShape shape;
  const DeviceFacts& facts;
  const Tuning& tuning;

  // A few-row group's consumer warps, and the local memory that is left beside its mbarriers.
  std::size_t warps() const { return facts.has(Capability::extended_local_memory) ? 16 : 8; }
  std::size_t pool_bytes() const { return facts.local_memory_bytes - kib; }
  Variants few_row_variants() const { return weights_as_halves(shape) ? f16_variants : tf32_variants; }

  static MatmulPlan base_plan(const Variant& variant, std::size_t batch_rows, std::size_t warps, std::size_t strips) {
    MatmulPlan plan;
    plan.family = MatmulFamily::nvidia;
    plan.kernel_rows = variant.rows;
    plan.batch_rows = batch_rows;
    plan.strips = variant.strips;
    plan.by_span = variant.by_span;
    plan.group_size = (PRODUCER_WARPS + warps) * warp;
    plan.columns = strips * strip_columns;
    return plan;
  }

  // The slowest of arithmetic, one unit's loads and the whole device's. `cost` is for one block of a group's strips.
  double estimate(const MatmulPlan& plan, std::size_t group_ns, std::size_t cost) const {
    const double units = real(facts.compute_units), groups = likely_groups(shape, plan);
    const double waves = std::ceil(groups / units);
    const double strip_bytes = real(shape.format.block_bytes());
    const double group_bytes =
        real(plan.columns / strip_columns) * strip_bytes + real(plan.batch_rows * block_k * bytes_of(shape.type));
    const double fresh_bytes = real(ceil_div(shape.n, strip_columns) * likely_experts(shape)) * strip_bytes;
    const double cache_rate = real(plan.tiled ? tuning.matmul_cache_rate : tuning.matmul_few_cache_rate);
    const double traffic =
        fresh_bytes / real(tuning.matmul_memory_rate) + (groups * group_bytes - fresh_bytes) / cache_rate;
    const double block_ns =
        std::max({waves * real(cost) / 1000, waves * group_bytes / real(tuning.matmul_cache_rate), traffic / units});
    const double ends_ns = real(group_ns) + real(plan.batch_rows * plan.columns * tuning.matmul_output_ps) / 1000;
    return waves * ends_ns + real(ceil_div(shape.k, block_k)) * block_ns;
  }

  // The fewest strips for a group with which the groups fill whole waves of the device.
  std::size_t balanced_strips(std::size_t batch_rows, std::size_t most) const {
    const std::size_t strips = ceil_div(shape.n, strip_columns);
    const std::size_t batches = std::min(likely_batches(shape, batch_rows), 16 * facts.compute_units);
    const std::size_t waves = ceil_div(ceil_div(strips, most) * batches, facts.compute_units);
    return ceil_div(strips, waves * facts.compute_units / batches);
  }

  MatmulSplit lay_out(std::size_t batch_rows, std::size_t strips, std::size_t slices) const {
    MatmulSplit split{};
    split.strips = u32(strips);
    split.log_warps_across = u32(log2_of(std::min(warps() / slices, strips)));
    split.log_slices = u32(log2_of(slices));
    split.strip_pitch = u32(slices * shape.format.block_bytes());
    split.rows_at = split.strips * split.strip_pitch;
    split.row_pitch = u32((slices * block_k + row_padding) * bytes_of(shape.type));
    split.stage_bytes = split.rows_at + u32(batch_rows) * split.row_pitch;
    split.log_row_writers = u32(log2_of(warps() * warp / ceil_pow2(batch_rows)));
    return split;
  }

  // With `slices` of 0 the shape chooses them.
  MatmulSplit choose_split(const Variant& variant, std::size_t batch_rows, std::size_t slices) const {
    const std::size_t blocks = std::max<std::size_t>(1, ceil_div(shape.k, block_k));
    const std::size_t most_across = slices != 0 ? warps() / slices : warps();
    std::size_t strips = balanced_strips(batch_rows, std::min(most_across * variant.strips, most_strips));
    const auto fits = [&] {
      const std::size_t sums = slices * variant.rows * (strips * strip_columns + 4) * sizeof(float);
      const std::size_t ring = (blocks > slices ? least_stages : 1) * lay_out(batch_rows, strips, slices).stage_bytes;
      return std::max(sums, ring) <= pool_bytes();
    };
    if (slices == 0) {
      // Fewer slices make smaller stages, so that a short job starts sooner.
      const std::size_t warp_strips = variant.rows == 8 && strips <= tuning.matmul_narrow_strips ? 2 : variant.strips;
      slices = std::min(warps() / ceil_pow2(ceil_div(strips, warp_strips)), ceil_pow2(blocks));
      while (slices > 1 && !fits()) slices /= 2;
    }
    while (strips > 1 && !fits()) --strips;

    MatmulSplit split = lay_out(batch_rows, strips, slices);
    const std::size_t in_flight =
        kib * (variant.rows == 8 ? tuning.matmul_in_flight_8_kib : tuning.matmul_in_flight_kib);
    const std::size_t wanted = std::clamp(ceil_div(in_flight, split.rows_at), least_stages, tuning.matmul_stages);
    split.stages = u32(std::min({wanted, ceil_div(blocks, slices), pool_bytes() / split.stage_bytes}));
    return split;
  }

  MatmulPlan few_rows_plan(const Variant& variant, std::size_t batch_rows, std::size_t slices) const {
    const MatmulSplit split = choose_split(variant, batch_rows, slices);
    MatmulPlan plan = base_plan(variant, batch_rows, warps(), split.strips);
    plan.pool_bytes = pool_bytes();
    plan.split = split;
    // Unequal shares of the strips even out only if each has a warp on every scheduler.
    const bool even = std::size_t{1} << split.log_slices >= schedulers;
    const std::size_t load = even ? split.strips : round_up(split.strips, std::size_t{1} << split.log_warps_across);
    plan.nanoseconds = estimate(plan, tuning.matmul_ring_group_ns, load * tuning.*variant.cost);
    if (!shape.aligned) {
      const double with_launch = plan.nanoseconds + real(tuning.matmul_launch_ns);
      plan.align_rows = shape.type != Type::f32 && variant.rows > 8 && with_launch >= real(tuning.matmul_align_from_ns);
      plan.split.skewed = plan.align_rows ? 0 : 1;
      plan.nanoseconds += std::min(real(tuning.matmul_launch_ns), with_launch / 10);
    }
    return plan;
  }

  // The slices decide the order of a row's sum. These suit the largest kernel, whatever m is.
  std::size_t invariant_slices() const {
    const Variant& largest = *std::prev(few_row_variants().end());
    Planner alone = *this;
    alone.shape.slots = largest.rows;
    alone.shape.routed_experts = 0;
    return std::size_t{1} << alone.choose_split(largest, largest.rows, 0).log_slices;
  }

  // Before Hopper, tensor cores keep too few bits of products with subnormal codes.
  bool has_room_for_spans(std::size_t rows) const {
    return suits_spans(shape) && facts.has(Capability::bulk_copy) && rows * shape.format.spans <= span_variant.rows;
  }

  // The warps of a group of nvidia_direct.cl, or 0 where the ring is quicker: for all but the plainest weights, and
  // where too few warps would be left to wait for too many runs. Its program depends on this, so m has no part in it.
  std::size_t direct_warps() const {
    const WeightFormat& format = shape.format;
    const bool plain = format.bits == 4 && format.codes == Codes::centred && !format.offsets && !format.has_units();
    if (!plain || shape.k % block_k != 0 || shape.route != MatmulRoute::automatic) return 0;
    const std::size_t runs = std::max<std::size_t>(1, ceil_div(shape.k / block_k, DIRECT_RUN));
    const std::size_t wanted =
        ceil_div(tuning.matmul_direct_warps * facts.compute_units, ceil_div(shape.n, strip_columns));
    if (wanted > 2 * most_direct_warps && runs > most_direct_warps) return 0;
    return ceil_pow2(std::min({wanted, runs, most_direct_warps}));
  }

  MatmulPlan span_plan(std::size_t rows) const {
    MatmulPlan plan = few_rows_plan(span_variant, rows, 0);
    if (rows > tuning.matmul_direct_rows || direct_warps() == 0) return plan;
    plan.direct = true;
    plan.group_size = direct_warps() * warp;
    plan.columns = strip_columns;
    return plan;
  }

  void offer_few_rows(MatmulCandidates& candidates) const {
    const std::size_t slices = shape.batch_invariant ? invariant_slices() : 0;
    if (shape.routed_experts != 0) {  // A batch for each routed slot needs no sorting.
      candidates.offer(has_room_for_spans(1) ? span_plan(1) : few_rows_plan(*few_row_variants().begin(), 1, slices),
                       shape, tuning);
    } else if (has_room_for_spans(shape.slots)) {
      candidates.offer(span_plan(shape.slots), shape, tuning);
    }
    for (const Variant& variant : few_row_variants()) {
      candidates.offer(few_rows_plan(variant, std::min(variant.rows, shape.slots), slices), shape, tuning);
      if (variant.rows >= std::max(shape.slots, tuning.matmul_rows)) break;
    }
  }

  void offer_wgmma(MatmulCandidates& candidates) const {
    for (const Variant& variant : wgmma_variants) {
      if (variant.rows / 2 >= std::max({shape.slots, tuning.matmul_rows, wgmma_variants.begin()->rows})) break;
      if (shape.format.holds_floats() && variant.rows * variant.strips > 128) continue;  // Too large for a stage.
      const std::size_t strips = wgmma_warps * variant.strips;
      MatmulPlan plan = base_plan(variant, std::min(variant.rows, shape.slots), wgmma_warps, strips);
      plan.tiled = true;
      plan.split.rows = u32(variant.rows);
      plan.split.strips = u32(strips);
      plan.align_rows = !shape.aligned;
      plan.nanoseconds = estimate(plan, tuning.matmul_wgmma_group_ns, strips * tuning.*variant.cost);
      if (plan.align_rows) plan.nanoseconds += real(tuning.matmul_launch_ns);
      candidates.offer(plan, shape, tuning);
    }
  }
};

}  // namespace

void offer_nvidia_few_rows(MatmulCandidates& candidates, const MatmulShape& shape, const DeviceFacts& facts,
                           const Tuning& tuning) {
  Planner{shape, facts, tuning}.offer_few_rows(candidates);
}

void offer_nvidia_tiles(MatmulCandidates& candidates, const MatmulShape& shape, const DeviceFacts& facts,
                        const Tuning& tuning) {
  Planner{shape, facts, tuning}.offer_wgmma(candidates);
}

}  // namespace clprim::detail
