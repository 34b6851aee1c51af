// The fragments of docs/weights.md, and the routed layer of docs/matmul.md.
#include <cmath>

#include "runtime/half.hpp"
#include "support/support.hpp"

using test::Array;

TEST_CASE("weights.md: from floats") {
  const std::size_t n = 8, k = 64;
  std::vector<float> weights(n * k);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = std::sin(static_cast<float>(i));

  const clprim::QuantMatrix matrix = clprim::quantize(weights.data(), n, k, /*bits=*/4, /*group_size=*/32);
  const std::vector<float> restored = clprim::dequantize(matrix);  // What the device will multiply by.

  for (std::size_t i = 0; i < weights.size(); ++i) CHECK(std::abs(restored[i] - weights[i]) < 0.08F);
}

TEST_CASE("weights.md: from GPTQ") {
  clprim::Workspace& workspace = test::workspace();
  const std::size_t n = 8, k = 128;
  const std::vector<cl_uint> sevens(128, 0x77777777), zeros(k);
  const std::vector<cl_half> ones(n, 0x3C00);
  const clprim::Bytes qweight{sevens.data(), 512}, qzeros{sevens.data(), 4}, scales{ones.data(), 16},
      g_idx{zeros.data(), 512};

  clprim::Gptq layer{qweight, qzeros, scales, g_idx, n, k};  // Each array is a clprim::Bytes.
  layer.bits = 4;
  layer.group_size = 128;
  const clprim::QuantWeights from_gptq = workspace.make_weights(clprim::import_gptq(layer));

  CHECK((from_gptq.n() == n && from_gptq.k() == k));
  CHECK_SAME(dequantize(import_gptq(layer)), std::vector<float>(n * k, -1));
}

TEST_CASE("weights.md: from MatMulNBits") {
  const std::size_t n = 2, k = 32;
  const std::vector<std::uint8_t> b(32);
  const std::vector<float> scales(2, 1);

  clprim::MatMulNBits node{{b.data(), b.size()}, {scales.data(), scales.size() * sizeof(float)}, {}, n, k};
  node.bits = 4;
  node.block_size = 32;
  const clprim::QuantMatrix from_onnx = clprim::import_matmul_nbits(node);

  CHECK_SAME(from_onnx.codes, std::vector<std::int8_t>(n * k, -8));
}

TEST_CASE("matmul.md: a gated layer with routed experts") {
  clprim::Workspace& workspace = test::workspace();
  const std::size_t tokens = 2, width = 32, experts = 3;
  // Expert e multiplies a constant row by e + 1.
  clprim::QuantMatrix matrix{width, width, 4, width, experts, {}, std::vector<float>(experts * width, 1.0F / width),
                             {}};
  for (std::int8_t code = 1; code <= 3; ++code) matrix.codes.insert(matrix.codes.end(), width * width, code);
  const clprim::QuantWeights up = workspace.make_weights(matrix), &gate = up, &down = up;
  const Array<cl_half> x(std::vector<cl_half>(tokens * width, 0x3C00)), hidden(tokens * 2 * width);  // x is all ones.
  const Array<cl_uint> ids(std::vector<cl_uint>{0, 1, 2, 0});
  const Array<float> shares(std::vector<float>{0.75F, 0.25F, 0.5F, 0.5F});

  clprim::Matmul routed{tokens, clprim::Type::f16};
  routed.expert_ids = ids;
  routed.experts_per_row = 2;
  workspace.quant_matmul(x, up, hidden, routed);

  clprim::Matmul gated = routed;
  gated.activation = clprim::Activation::silu;
  gated.multiplier = hidden;
  workspace.quant_matmul(x, gate, hidden, gated);  // hidden = silu(x * gate^T) * hidden

  clprim::Matmul mixed = routed;
  mixed.expert_weights = shares;
  mixed.addend = x;
  workspace.quant_matmul(hidden, down, x, mixed);  // x += the sum of share * (hidden * down^T)

  const auto through = [](double factor) { return factor * factor * factor / (1 + std::exp(-factor)); };
  const double exact[] = {1 + 0.75 * through(1) + 0.25 * through(2), 1 + 0.5 * through(3) + 0.5 * through(1)};
  const std::vector<cl_half> got = x.read();
  for (std::size_t i = 0; i < got.size(); ++i) {
    CHECK(clprim::detail::half_to_float(got[i]) == doctest::Approx(exact[i / width]).epsilon(2e-3));
  }
}
