// Each family's ways to run a matmul, with an estimate of their time. The router takes the quickest.
#pragma once

#include <algorithm>
#include <optional>

#include "ops/matmul/plan.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail {

struct MatmulCandidates {
  std::optional<MatmulPlan> few_rows, tiled;

  // Keeps the plan if the tuning asks for its kernel, or else if it is the quickest of its route.
  void offer(const MatmulPlan& plan, const MatmulShape& shape, const Tuning& tuning);
};

// Each offers the kernels of one route, if the device has room for any.
using Offer = void(MatmulCandidates&, const MatmulShape&, const DeviceFacts&, const Tuning&);
Offer offer_nvidia_few_rows, offer_nvidia_tiles, offer_mma_few_rows, offer_mma_tiles;

// Estimates are real numbers, since a product may pass any integer type before its launch is refused.
constexpr double real(std::size_t count) { return static_cast<double>(count); }

// The experts, batches and work-groups to expect, if routed slots spread evenly.
inline std::size_t likely_experts(const MatmulShape& shape) {
  return std::clamp<std::size_t>(shape.routed_experts, 1, shape.slots);
}

inline std::size_t likely_batches(const MatmulShape& shape, std::size_t batch_rows) {
  if (!sorts_slots(shape, batch_rows)) return ceil_div(shape.slots, batch_rows);
  const std::size_t used = likely_experts(shape);
  return used * ceil_div(ceil_div(shape.slots, used), batch_rows);
}

inline double likely_groups(const MatmulShape& shape, const MatmulPlan& plan) {
  return real(likely_batches(shape, plan.batch_rows)) * real(ceil_div(shape.n, plan.columns));
}

}  // namespace clprim::detail
