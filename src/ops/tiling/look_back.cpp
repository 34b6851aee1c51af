#include "ops/tiling/look_back.hpp"

#include <algorithm>

#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

constexpr cl_uint spins_before_abort = 1U << 26;

// The tree's levels for this radix.
std::size_t levels_for(std::size_t tiles, std::size_t radix_bits) {
  return std::max<std::size_t>(1, ceil_div(log2_of(ceil_pow2(tiles)), radix_bits));
}

}  // namespace

GridJob plan_look_back(const LookBackShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const bool waits = facts.has(Capability::ordered_groups);
  const bool one_pass = shape.tiles == 1 || (tuning.look_back != 0 && (waits || !shape.overwrites_input));
  // Between two passes each level costs a launch, so that tree is as flat as the group allows.
  std::size_t bits = log2_of(one_pass ? std::min(tuning.look_back_radix, shape.group) : shape.group);
  while (bits > 1 && levels_for(shape.tiles, bits) << bits > shape.group) --bits;

  GridJob job{};
  job.pass = !one_pass ? GRID_TOTALS : !waits && tuning.look_back_spins == 0 ? GRID_BACKWARDS : GRID_LOOK_BACK;
  job.tiles = u32(shape.tiles);
  job.levels = u32(levels_for(shape.tiles, bits));
  job.radix_bits = u32(bits);
  job.lag = one_pass ? u32(std::min(tuning.look_back_lag, shape.group - (std::size_t{job.levels} << bits))) : 0;
  job.stride = u32(std::max(2 * shape.total_bytes, one_pass ? tuning.look_back_state_bytes : 0) / sizeof(cl_uint));
  job.spins = !one_pass ? 0 : waits ? spins_before_abort : u32(tuning.look_back_spins);
  return job;
}

const char* look_back_route(const GridJob& plan) {
  return plan.tiles == 1 ? "one_tile" : plan.pass >= GRID_TOTALS ? "two_pass" : "look_back";
}

// The states may start at the pool's first word, since a fresh epoch makes all its earlier contents void.
void record_look_back(Call& call, GridJob& job, const Program& program, const char* total_nodes, std::size_t group,
                      const FunctionRef<void(const Pointer& states)>& launch) {
  if (job.tiles == 1) return launch({});
  const Call::ScratchScope scope(call);
  const std::size_t nodes = job.tiles + std::size_t{job.levels - 1} * (job.tiles >> job.radix_bits);
  const Pointer states{call.stamped(nodes * job.stride)};
  job.epoch = call.next_epoch();
  launch(states);
  if (job.pass != GRID_TOTALS) return;
  for (cl_uint level = 1; level < job.levels; ++level) {
    call.launch(program, total_nodes, Grid::groups({job.tiles >> level * job.radix_bits}, {group}), job, states, level);
  }
  job.pass = GRID_RESULTS;
  launch(states);
}

}  // namespace clprim::detail
