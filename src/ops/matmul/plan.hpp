// Chooses a matmul's route and its division of the work, from the shape, the device and the tuning alone.
#pragma once

#include <array>

#include "clprim/matmul.hpp"
#include "ops/matmul/format.hpp"
#include "runtime/device_facts.hpp"
#include "runtime/range.hpp"

namespace clprim::detail {

#include "ops/matmul/job.h"

struct MatmulShape {
  std::size_t slots = 1;  // Rows of the output: m * experts_per_row.
  std::size_t n = 1, k = 1;
  WeightFormat format{};
  Type type = Type::f16;
  std::size_t routed_experts = 0;  // How many experts the slots choose among. 0: all use the same.
  bool aligned = true;             // Whether every row of activations starts on a 16-byte boundary.
  bool batch_invariant = false;
  MatmulRoute route = MatmulRoute::automatic;
  bool f32_output = false;  // Whatever `type` is.
  bool odd_stride = false;  // Whether the rows would not be aligned if there were more.
};

// Whether a matrix unit can take the weights in the activations' own type. If not, NVIDIA's take the bare codes, and
// the scales apply to the sums.
constexpr bool weights_as_halves(const MatmulShape& shape) {
  return shape.type == Type::bf16 || (shape.type == Type::f16 && shape.format.fits_half);
}

// Whether nvidia/few_rows takes its longer program, which reads skewed rows too. That must not depend on m, and a
// batch-invariant row must meet one program wherever it lies.
constexpr bool may_be_skewed(const MatmulShape& shape) {
  return !shape.aligned || shape.odd_stride || shape.batch_invariant;
}

// Whether span_products.clh can multiply these weights. It needs their codes to be exact in the activations' type.
// Codes of 8 bits wait for memory either way, and are a little quicker without it.
inline bool suits_spans(const MatmulShape& shape) {
  const bool exact = shape.type == Type::f16 || (shape.type == Type::bf16 && shape.format.code_mask() < 128);
  return exact && shape.format.fits_half && shape.format.bits < 8 && !may_be_skewed(shape);
}

enum class MatmulFamily { cpu, gpu, nvidia, mma };

inline constexpr std::array<std::size_t, 5> mma_rows{8, 16, 32, 64, 128};

struct MmaKernel {
  std::size_t strips = 0, slices = 0;  // A sub-group's strips, and the slices of k. 0: the program lacks the kernel.
};

struct MatmulPlan {
  MatmulFamily family = MatmulFamily::cpu;
  bool tiled = false;
  bool direct = false;          // In the nvidia family, in place of few_rows.
  bool by_span = false;         // Whether nvidia/few_rows takes its kernel for span_products.clh.
  std::size_t batch_rows = 1;   // Slots for each work-group.
  std::size_t kernel_rows = 1;  // The most that the chosen kernel takes.
  std::size_t strips = 1;       // For each work-item or warp, where the route has a choice.
  // Of the kernels in its program, for the gpu family: the most rows of a tile, and the least and most strips for few
  // rows.
  std::size_t most_rows = 1, least_strips = 1, most_strips = 1;
  std::size_t lone_ahead = 1;  // The blocks that a work-item of its kernel for one row has in flight.
  std::size_t columns = strip_columns;
  std::size_t group_size = 1;
  std::size_t band = 1;        // The most batches that run side by side.
  bool align_rows = false;     // Copy the activations to aligned scratch first.
  std::size_t pool_bytes = 0;  // Local memory for stages.
  MatmulSplit split{};         // For the nvidia family.
  // For the mma family: the most stages, a slice's blocks in each, and the program's kernels, in the order of mma_rows.
  std::size_t stages = 2, turns = 1;
  std::array<MmaKernel, mma_rows.size()> kernels{};
  // Estimated, for comparing plans on one device.
  double nanoseconds = 0;
};

// Where a driver cuts long loops short, this leaves the kernels two turns for each value of k. They use up to 1.3.
constexpr std::size_t longest_k(const DeviceFacts& facts) {
  return facts.max_loop_turns != 0 ? facts.max_loop_turns / 2 : SIZE_MAX;
}

MatmulPlan plan_matmul(const MatmulShape& shape, const DeviceFacts& facts, const Tuning& tuning);

constexpr bool sorts_slots(const MatmulShape& shape, std::size_t batch_rows) {
  return shape.routed_experts != 0 && batch_rows > 1;
}

// The most batches that the slots can make. Routed slots may leave one partly filled for each expert, and for the ids
// that are out of range.
constexpr std::size_t most_batches(const MatmulShape& shape, std::size_t batch_rows) {
  if (!sorts_slots(shape, batch_rows)) return ceil_div(shape.slots, batch_rows);
  const std::size_t partial = shape.routed_experts < shape.slots ? shape.routed_experts + 1 : shape.slots;
  return partial + (shape.slots - partial) / batch_rows;
}

}  // namespace clprim::detail
