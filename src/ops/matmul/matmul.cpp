// quant_matmul: its checks.
#include "clprim/matmul.hpp"
#include "ops/matmul/enqueue.hpp"
#include "ops/matmul/weights.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t piece_bytes = 16;

MatmulShape shape_of(const WeightsData& weights, Type type) {
  MatmulShape shape;
  shape.n = weights.n;
  shape.k = weights.stored_k;
  shape.format = weights.format;
  shape.type = type;
  return shape;
}

MatmulShape check_options(const Checks& checks, const WeightsData& weights, const Matmul& options) {
  checks.require_type(options.type, {Type::f32, Type::f16, Type::bf16});
  const Type output_type = options.output_type.value_or(options.type);
  if (output_type != Type::f32 && output_type != options.type) {
    checks.refuse(std::string("output_type is ") + traits(output_type).name +
                  ", but must be f32 or the same as type (" + traits(options.type).name + ")");
  }
  checks.require_known("activation", options.activation, Activation::tanh);
  checks.require_known("route", options.route, MatmulRoute::tiled);
  MatmulShape shape = shape_of(weights, options.type);
  shape.slots = checks.product("output", {options.m, options.experts_per_row});
  shape.batch_invariant = options.batch_invariant;
  shape.route = options.route;
  shape.f32_output = output_type == Type::f32;
  if (options.expert_ids.given()) {
    checks.require_at_most("m * experts_per_row", shape.slots, max_indexed);
    if (options.expert_weights.given()) checks.require_at_least("experts_per_row", options.experts_per_row, 1);
    shape.routed_experts = weights.experts;
  } else if (options.expert_weights.given()) {
    checks.refuse("expert_weights is given, but expert_ids is not");
  } else if (weights.experts != 1) {
    checks.refuse("weights has " + std::to_string(weights.experts) +
                  " experts, but one product takes 1: choose it with expert(), or give expert_ids");
  } else if (options.experts_per_row != 1) {
    checks.refuse("experts_per_row is " + std::to_string(options.experts_per_row) +
                  ", but must be 1 without expert_ids");
  }
  return shape;
}

std::size_t check_stride(const Checks& checks, const char* name, std::size_t stride, std::size_t row_length,
                         const char* length_name) {
  if (stride == 0) return row_length;
  checks.require_at_least(name, stride, row_length, length_name);
  return stride;
}

// The output, and the two arrays of its shape, each of which may be the output itself.
void check_results(Call& call, const View& output, const Matmul& options, std::size_t length,
                   MatmulOperands& operands) {
  const std::size_t bytes = bytes_of(options.output_type.value_or(options.type));
  std::vector<Range*> in_place;
  const auto check = [&](const char* name, const View& view, Range& range) {
    if (call.same_place(view, output, bytes)) {
      Arguments(call).input(name, view, length, bytes);  // Checked on a copy, so it claims nothing.
      in_place.push_back(&range);
    } else {
      range = call.optional_input(name, view, length, bytes);
    }
  };
  check("multiplier", options.multiplier, operands.multiplier);
  check("addend", options.addend, operands.addend);
  operands.output =
      in_place.empty() ? call.output("output", output, length, bytes) : call.in_out("output", output, length, bytes);
  for (Range* range : in_place) *range = operands.output;
}

MatmulOperands check_operands(Call& call, const View& activations, const WeightsData& weights, const View& output,
                              const Matmul& options, const MatmulShape& shape) {
  const std::size_t bytes = bytes_of(options.type);
  MatmulOperands operands;
  operands.activations_stride = check_stride(call, "activations_stride", options.activations_stride, weights.k, "k");
  operands.output_stride = check_stride(call, "output_stride", options.output_stride, shape.n, "n");
  const bool mixed = options.expert_weights.given();
  operands.experts_per_row = options.experts_per_row;
  operands.slots_per_row = mixed ? 1 : options.experts_per_row;
  operands.activation = options.activation;

  const std::size_t inputs =
      call.strided_length("activations", mixed ? shape.slots : options.m, weights.k, operands.activations_stride);
  const std::size_t outputs =
      call.strided_length("output", mixed ? options.m : shape.slots, shape.n, operands.output_stride);
  operands.activations = call.input("activations", activations, inputs, bytes);
  operands.bias = call.optional_input("bias", options.bias, call.product("bias", {weights.experts, shape.n}), bytes);
  operands.expert_ids = call.optional_input("expert_ids", options.expert_ids, shape.slots, sizeof(cl_uint));
  operands.expert_weights = call.optional_input("expert_weights", options.expert_weights, shape.slots, sizeof(float));
  check_results(call, output, options, outputs, operands);

  operands.weights = use_weights(call, weights);
  operands.order = Range::of(weights.order, sizeof(cl_uint));
  return operands;
}

// Reordered columns are copied to aligned scratch.
void note_alignment(MatmulShape& shape, const MatmulOperands& operands) {
  if (shape.k == 0 || operands.order.given()) return;
  shape.odd_stride = operands.activations_stride * bytes_of(shape.type) % piece_bytes != 0;
  const bool several = shape.slots > operands.slots_per_row;
  shape.aligned = operands.activations.byte_offset() % piece_bytes == 0 && !(several && shape.odd_stride);
}

}  // namespace

Event ops::quant_matmul(Engine& engine, const View& activations, const QuantWeights& weights, const View& output,
                        const Matmul& options, EventList waits) {
  Call call(engine, "quant_matmul", waits);
  const WeightsData& data = weights_data(call, weights);
  MatmulShape shape = check_options(call, data, options);
  const MatmulOperands operands = check_operands(call, activations, data, output, options, shape);
  if (shape.slots == 0 || shape.n == 0) return call.run_empty();

  note_alignment(shape, operands);
  return call.run([&](const DeviceFacts& facts) {
    return options.expert_weights.given() ? enqueue_mixture(call, facts, shape, operands)
                                          : enqueue_matmul(call, facts, shape, operands);
  });
}

void ops::prepare(Engine& engine, const QuantWeights& weights, Type type) {
  Call call(engine, "prepare");
  const WeightsData& data = weights_data(call, weights);
  call.require_type(type, {Type::f32, Type::f16, Type::bf16});
  use_weights(call, data);
  if (data.n == 0) return;
  MatmulShape shape = shape_of(data, type);
  call.prepare([&](const DeviceFacts& facts) {
    for (const MatmulRoute route : {MatmulRoute::automatic, MatmulRoute::few_rows, MatmulRoute::tiled}) {
      shape.route = route;
      for (const bool odd_stride : {false, true}) {
        shape.odd_stride = odd_stride;
        product_program(call, shape, plan_matmul(shape, facts, call.tuning()));
      }
    }
    arranging_program(call);
  });
}

}  // namespace clprim::detail
