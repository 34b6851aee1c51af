#include "ops/matmul/enqueue.hpp"

#include <algorithm>

#include "ops/matmul/candidates.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t piece_halves = 8;
constexpr std::size_t direct_registers = 64;  // With these, a unit runs all the 32 groups of one warp that it can hold.

const char* route_name(const MatmulPlan& plan) {
  if (plan.direct) return "nvidia/direct";
  constexpr const char* names[][2] = {{"cpu/few_rows", "cpu/tiled"},
                                      {"gpu/few_rows", "gpu/tiled"},
                                      {"nvidia/few_rows", "nvidia/tiled"},
                                      {"mma/few_rows", "mma/tiled"}};
  return names[static_cast<std::size_t>(plan.family)][plan.tiled ? 1 : 0];
}

const char* source_file(const MatmulPlan& plan) {
  if (plan.direct) return "ops/matmul/nvidia_direct.cl";
  constexpr const char* files[][2] = {{"ops/matmul/cpu_few_rows.cl", "ops/matmul/cpu_tiled.cl"},
                                      {"ops/matmul/gpu_few_rows.cl", "ops/matmul/gpu_tiled.cl"},
                                      {"ops/matmul/nvidia_few_rows.cl", "ops/matmul/nvidia_tiled.cl"},
                                      {"ops/matmul/mma.cl", "ops/matmul/mma.cl"}};
  return files[static_cast<std::size_t>(plan.family)][plan.tiled ? 1 : 0];
}

std::string kernel_name(const MatmulPlan& plan) {
  if (plan.direct) return "direct";
  if (plan.family == MatmulFamily::nvidia && plan.tiled) return "tiles";
  std::string name = (plan.by_span ? "spans_" : "rows_") + std::to_string(plan.kernel_rows);
  if (plan.family == MatmulFamily::nvidia) name.append("_by_").append(std::to_string(plan.strips));
  return name;
}

void add_mma_defines(Defines& defines, const MatmulPlan& plan) {
  constexpr std::array<const char*, mma_rows.size()> strips{"STRIPS_8", "STRIPS_16", "STRIPS_32", "STRIPS_64",
                                                            "STRIPS_128"};
  constexpr std::array<const char*, mma_rows.size()> slices{"SLICES_8", "SLICES_16", "SLICES_32", "SLICES_64",
                                                            "SLICES_128"};
  for (std::size_t i = 0; i < mma_rows.size(); ++i) {
    if (plan.kernels.at(i).slices == 0) continue;
    defines.emplace_back(strips.at(i), plan.kernels.at(i).strips);
    defines.emplace_back(slices.at(i), plan.kernels.at(i).slices);
  }
  defines.emplace_back("TURNS", plan.turns);
  defines.emplace_back("LOCAL_BYTES", plan.pool_bytes);
  defines.emplace_back("MAX_STAGES", plan.stages);
}

MatmulJob make_job(const MatmulShape& shape, const MatmulPlan& plan, const MatmulOperands& operands, std::size_t band) {
  MatmulJob job{};
  job.slots = shape.slots;
  job.activations_stride = operands.activations_stride;
  job.output_stride = operands.output_stride;
  job.n = u32(shape.n);
  job.k = u32(shape.k);
  job.experts = u32(std::max<std::size_t>(1, shape.routed_experts));
  job.slots_per_row = u32(operands.slots_per_row);
  job.activation = static_cast<cl_uint>(operands.activation);
  job.batch_rows = u32(plan.batch_rows);
  job.band = u32(band);
  job.sorted = sorts_slots(shape, plan.batch_rows) ? 1 : 0;
  job.code_mask = shape.format.code_mask();
  job.gain = shape.type == Type::f16 ? shape.format.gain : 1;
  job.loss = 1 / job.gain;
  job.split = plan.split;
  return job;
}

// As Grid counts it. Each batch reads and decodes all its weights, and multiplies them by a whole tile of rows.
double work_of(const MatmulShape& shape, const MatmulPlan& plan, std::size_t batches) {
  constexpr std::size_t decoding = 4, matrix_unit_gain = 16;
  const bool plain = plan.family == MatmulFamily::gpu;
  const std::size_t products = plain ? plan.kernel_rows : ceil_div(plan.kernel_rows, matrix_unit_gain);
  const std::size_t block_work = strip_columns * block_k * (decoding + products) + 2 * shape.format.block_bytes();
  return real(batches) * real(ceil_div(shape.n, strip_columns)) * real(ceil_div(shape.k, block_k)) * real(block_work);
}

void align_rows(Call& call, const MatmulShape& shape, MatmulOperands& operands) {
  const std::size_t rows = shape.slots / operands.slots_per_row;
  const std::size_t pieces = ceil_div(shape.k, piece_halves);
  const Range aligned = call.scratch(call.product("activations", {rows, pieces, piece_halves}), sizeof(cl_half));
  call.launch(arranging_program(call), "align_rows", Grid::items({pieces, rows}), operands.activations,
              aligned.as(piece_halves * sizeof(cl_half)), cl_ulong{rows}, cl_ulong{operands.activations_stride},
              u32(shape.k));
  operands.activations = aligned;
  operands.activations_stride = pieces * piece_halves;
}

void order_columns(Call& call, const MatmulShape& shape, MatmulOperands& operands) {
  const std::size_t rows = shape.slots / operands.slots_per_row, bytes = bytes_of(shape.type);
  const std::size_t stride = round_up(shape.k, piece_halves);
  const Range ordered = call.scratch(call.product("activations", {rows, stride}), bytes);
  call.launch(arranging_program(call), "order_columns", Grid::items({shape.k, rows}), operands.activations,
              operands.order, ordered, cl_ulong{rows}, cl_ulong{operands.activations_stride}, u32(shape.k), u32(stride),
              u32(bytes));
  operands.activations = ordered;
  operands.activations_stride = stride;
}

// Gives the table of `batches` entries.
Range sort_slots(Call& call, const Range& expert_ids, const MatmulJob& job, std::size_t batches) {
  const Program& program = arranging_program(call);
  const auto slots = static_cast<std::size_t>(job.slots);
  const std::size_t count_words = std::size_t{job.experts} + 2;
  const std::size_t words = count_words + batches * (ENTRY_SLOTS + job.batch_rows);
  const Range counts = call.scratch(words, sizeof(cl_uint));
  const Range entries = counts.from(count_words);
  const Range ranks = call.scratch(slots, sizeof(cl_uint));
  call.fill(counts, words, 0);
  call.launch(program, "rank_slots", Grid::items({slots}), expert_ids, counts, ranks, job);
  call.launch(program, "claim_entries", Grid::items({count_words - 1}), counts, job);
  call.launch(program, "fill_entries", Grid::items({slots}), expert_ids, counts, ranks, entries, job);
  return entries;
}

}  // namespace

// Nothing here depends on m or on the experts. Nor does a fallback, since any of the kernels causes it for all.
Program& product_program(Call& call, const MatmulShape& shape, const MatmulPlan& plan) {
  Defines defines = format_defines(shape.format);
  defines.emplace_back("ELEMENT_BYTES", bytes_of(shape.type));
  defines.emplace_back("RESULT_BYTES", bytes_of(shape.f32_output ? Type::f32 : shape.type));
  defines.emplace_back("BFLOAT", shape.type == Type::bf16);
  if (plan.family != MatmulFamily::cpu) defines.emplace_back("GROUP", plan.group_size);
  if (plan.family == MatmulFamily::mma) add_mma_defines(defines, plan);
  if (plan.family == MatmulFamily::gpu && plan.tiled) defines.emplace_back("MAX_ROWS", plan.most_rows);
  if (plan.family == MatmulFamily::gpu && !plan.tiled) {
    defines.emplace_back("STRIPS", plan.least_strips);
    defines.emplace_back("LONE_AHEAD", plan.lone_ahead);
    defines.emplace_back("TALL_STRIPS", plan.most_strips);
    defines.emplace_back("POOL_VECTORS", plan.pool_bytes / sizeof(cl_float4));
  }
  if (plan.family == MatmulFamily::nvidia && !plan.tiled && !plan.direct) {
    defines.emplace_back("POOL_BYTES", plan.pool_bytes);
    defines.emplace_back("SCALE_SUMS", !weights_as_halves(shape));
    defines.emplace_back("SKEWED_ROWS", may_be_skewed(shape));
    defines.emplace_back("SPAN_KERNEL", suits_spans(shape));
  }
  if (plan.direct) defines.emplace_back("MOST_REGISTERS", direct_registers);
  const bool wgmma = plan.family == MatmulFamily::nvidia && plan.tiled;
  Program& program = call.program(source_file(plan), defines, wgmma ? Target::sm_90a : Target::standard);
  call.require_fit(program, plan.group_size);
  return program;
}

Program& arranging_program(Call& call) { return call.program("ops/matmul/arrange.cl"); }

std::string enqueue_matmul(Call& call, const DeviceFacts& facts, const MatmulShape& shape, MatmulOperands operands) {
  const MatmulPlan plan = plan_matmul(shape, facts, call.tuning());
  // Another m may need this program even if this one does not, and should neither build it nor fall back alone.
  const bool copies_pieces = plan.family == MatmulFamily::nvidia || plan.family == MatmulFamily::mma;
  const bool skewable = copies_pieces && shape.type != Type::f32 && may_be_skewed(shape);
  if (skewable || shape.routed_experts != 0 || shape.batch_invariant) arranging_program(call);

  if (operands.order.given()) order_columns(call, shape, operands);
  if (plan.align_rows) align_rows(call, shape, operands);
  const std::size_t batches = most_batches(shape, plan.batch_rows);
  const std::size_t bands = ceil_div(batches, plan.band);
  const std::size_t band = ceil_div(batches, bands);
  MatmulJob job = make_job(shape, plan, operands, band);
  Range routes = operands.expert_ids;
  if (job.sorted != 0) routes = sort_slots(call, routes, job, bands * band);

  const Grid grid = Grid::groups({band, ceil_div(shape.n, plan.columns), bands}, {plan.group_size})
                        .with_work(work_of(shape, plan, batches));
  call.launch(product_program(call, shape, plan), kernel_name(plan), grid,
              bind(operands.activations, job.activations_offset), bind(operands.weights, job.weights_offset),
              bind(operands.bias, job.bias_offset), bind(operands.multiplier, job.multiplier_offset),
              bind(operands.addend, job.addend_offset), bind(operands.output, job.output_offset),
              bind(routes, job.routes_offset), job);
  return route_name(plan);
}

// The slots' products go to scratch in f32, for as many rows at a time as the tuning lets it hold.
std::string enqueue_mixture(Call& call, const DeviceFacts& facts, const MatmulShape& shape,
                            const MatmulOperands& operands) {
  const std::size_t experts = operands.experts_per_row, all_rows = shape.slots / experts;
  const std::size_t room = std::min(call.tuning().matmul_mixture_kib * kib, facts.max_buffer_bytes / 2);
  const std::size_t most_rows = std::max<std::size_t>(1, room / sizeof(float) / shape.n / experts);
  const auto type = static_cast<cl_uint>(shape.f32_output ? Type::f32 : shape.type);
  std::string route;
  for (std::size_t first = 0; first < all_rows; first += most_rows) {
    const Call::ScratchScope scope(call);
    const std::size_t rows = std::min(most_rows, all_rows - first);
    MatmulShape part = shape;
    part.slots = rows * experts;
    part.f32_output = true;
    MatmulOperands slots = operands;
    slots.activations = operands.activations.from(first * experts * operands.activations_stride);
    slots.expert_ids = operands.expert_ids.from(first * experts);
    slots.multiplier = slots.addend = {};
    slots.output = call.scratch(call.product("scratch", {part.slots, shape.n}), sizeof(float));
    slots.output_stride = shape.n;
    route = enqueue_matmul(call, facts, part, slots);

    const auto own_rows = [&](const Range& range) { return range.from(first * operands.output_stride).as(1); };
    call.launch(call.program("ops/matmul/mix.cl"), "mix_experts", Grid::items({shape.n, rows}), slots.output,
                operands.expert_weights.from(first * experts), own_rows(operands.multiplier), own_rows(operands.addend),
                own_rows(operands.output), cl_ulong{rows}, cl_ulong{operands.output_stride}, u32(shape.n), u32(experts),
                type);
  }
  return route + "+mix";
}

}  // namespace clprim::detail
