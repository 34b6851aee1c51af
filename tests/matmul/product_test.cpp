// quant_matmul's values on every route, against float64 and within the documented bound.
#include "matmul/product.hpp"

#include <set>

using clprim::Activation;
using clprim::MatmulRoute;
using clprim::Type;
using test::Kind;
using test::Product;

namespace {

constexpr MatmulRoute routes[] = {MatmulRoute::few_rows, MatmulRoute::tiled};

// Each kind costs a CPU driver seconds to compile, so these few cover every value of every option between them.
constexpr Kind halves{Type::f16, 4, 32, false, false};
constexpr Kind floats{Type::f32, 8, 512, true, true};
constexpr Kind more_halves{Type::f16, 8, 48, true, true};
constexpr Kind more_floats{Type::f32, 4, 32, false, true};

std::vector<Kind> kinds() {
  if (test::small()) return {halves};
  return {halves, floats};
}

std::vector<Kind> every_kind() {
  if (test::small()) return {halves};
  std::vector<Kind> all{halves, floats, more_halves, more_floats};
  if (test::facts().has(clprim::detail::Capability::ptx)) {
    all.push_back({Type::f16, 8, 32, false, false});
    all.push_back({Type::f16, 4, 0, false, true});
    all.push_back({Type::f16, 4, 48, true, true});
  }
  return all;
}

// A slow driver spends a tenth of a second on each 16 values of k in a tile.
std::size_t length(std::size_t k, std::size_t small_k = 20) { return test::small() ? small_k : k; }

std::vector<float> rows_of(const std::vector<float>& values, std::size_t first, std::size_t count, std::size_t length) {
  const float* begin = values.data() + first * length;
  return {begin, begin + count * length};
}

}  // namespace

TEST_CASE("types, bits, group sizes, scales and offsets") {
  for (const Kind& kind : every_kind()) {
    for (const MatmulRoute route : routes) Product(kind, 7, length(1111, 70), 37, route).check();
  }
}

TEST_CASE("every size of batch, with partial tiles") {
  const std::vector<std::size_t> sizes = test::small()
                                             ? std::vector<std::size_t>{1, 3, 19}
                                             : std::vector<std::size_t>{1, 2, 4, 5, 8, 9, 16, 17, 33, 65, 97, 129};
  for (const Kind& kind : kinds()) {
    for (const MatmulRoute route : routes) {
      for (const std::size_t m : sizes) Product(kind, m, length(200), test::small() ? 20 : 131, route).check();
    }
  }
}

TEST_CASE("a k that no block, group or split divides") {
  const std::vector<std::size_t> lengths =
      test::small() ? std::vector<std::size_t>{33, 48} : std::vector<std::size_t>{33, 48, 63, 64, 65, 601, 4304, 9001};
  for (const MatmulRoute route : routes) {
    for (const std::size_t k : lengths) Product(halves, 5, k, 2, route).check();
    if (test::small()) continue;
    for (const std::size_t k : {1, 7, 129, 2048}) Product(floats, 5, k, 4, route).check();
  }
  Product(halves, 8, 530, 2, MatmulRoute::few_rows).check();  // Its activations are staged twice.
}

TEST_CASE("every kernel of every route") {
  if (test::small()) return test::skip("the shapes are large");
  for (const Kind& kind : kinds()) {
    for (const MatmulRoute route : routes) {
      std::set<std::pair<std::size_t, std::size_t>> seen;
      for (const std::size_t rows : {1, 2, 4, 8, 16, 32, 64, 96, 128, 256}) {
        for (const std::size_t strips : {1, 2, 4, 8}) {
          const test::Tuned kernel({{"matmul_rows", rows}, {"matmul_strips", strips}});
          Product product(kind, 2 * rows - 1, 460, 275, route);
          const clprim::detail::MatmulPlan plan = product.plan();
          if (plan.kernel_rows == rows && seen.emplace(rows, plan.strips).second) product.check();
        }
      }
      CHECK_FALSE(seen.empty());
    }
  }
}

TEST_CASE("a matrix unit's tiles with any number of stages and size of group") {
  if (Product(halves, 130, 40, 17, MatmulRoute::tiled).plan().family != clprim::detail::MatmulFamily::mma) {
    return test::skip("the device has other kernels");
  }
  for (const auto& [stages, group] : {std::pair{2, 64}, {3, 256}, {4, 128}, {6, 128}}) {
    const test::Tuned ring({{"matmul_mma_stages", stages}, {"matmul_mma_group", group}, {"matmul_mma_local_kib", 99}});
    for (const std::size_t rows : {32, 64, 128}) {
      const test::Tuned tile({{"matmul_rows", rows}});
      for (const std::size_t k : {40, 1800}) Product(halves, 130, k, 150, MatmulRoute::tiled).check();
    }
  }
}

TEST_CASE("rows so few that each span has its own columns of a fragment") {
  if (!test::facts().has(clprim::detail::Capability::bulk_copy))
    return test::skip("only NVIDIA's from 9.0 on have that");
  for (const Kind& kind : every_kind()) {
    if (kind.type != Type::f16) continue;
    for (std::size_t m = 1; m <= (kind.group_size == 48 ? 2 : kind.group_size == 32 ? 4 : 8); ++m) {
      const Product product(kind, m, 2216, 37, MatmulRoute::few_rows);
      CHECK(product.plan().by_span == (kind.bits < 8));
      product.check();
    }
  }
}

TEST_CASE("the direct route: every number of rows and of blocks in a run, with an epilogue and with experts") {
  if (!test::facts().has(clprim::detail::Capability::bulk_copy)) return test::skip("only NVIDIA's from 9.0 on have it");
  const test::Tuned few_warps({{"matmul_direct_warps", 1}});
  const auto check = [](const Product& product) {
    product.check();
    CHECK(test::route() == "nvidia/direct");
  };
  const std::size_t n = 2 * test::facts().compute_units + 5;
  const auto product = [&](const Kind& kind, std::size_t m, std::size_t blocks, std::size_t experts = 1) {
    return Product(kind, m, 64 * blocks, n, MatmulRoute::automatic, experts);
  };
  for (const std::size_t blocks : {0, 1, 3, 9, 70, 151}) {
    for (const std::size_t m : {1, 2, 3, 4}) check(product(halves, m, blocks).with_epilogue(Activation::silu));
  }
  check(product({Type::f16, 4, 128}, 4, 70).with_multiplier());
  check(product({Type::bf16, 4, 16, true}, 2, 70));

  Product routed = product(halves, 2, 70, 3);
  routed.options.experts_per_row = 2;
  routed.ids = {2, 7, 0, 2};
  check(routed.with_epilogue(Activation::relu));

  Product zeros = product(halves, 2, 70);
  std::fill(zeros.matrix.codes.begin(), zeros.matrix.codes.end(), std::int8_t{0});
  zeros.activations[5] = NAN;
  const std::vector<float> output = zeros.run();
  for (std::size_t i = 0; i < output.size(); ++i) CHECK((i < n ? std::isnan(output[i]) : output[i] == 0));
}

TEST_CASE("shapes that fill the device") {
  if (test::small()) return test::skip("the shapes are large");
  const std::size_t units = test::facts().compute_units;
  const test::Tuned wide({{"matmul_wide_strips", 0}, {"matmul_cpu_items", 1}});
  for (const Kind& kind : kinds()) {
    for (const std::size_t m : {1, 16, 32}) Product(kind, m, 320, 256 * units - 5, MatmulRoute::few_rows).check();
  }
  // Warps with unequal numbers of strips, and rings that go round several times.
  for (const std::size_t strips : {3, 7, 14})
    Product(halves, 2, 1500, 16 * strips * units, MatmulRoute::few_rows).check();
  for (const MatmulRoute route : routes) Product(halves, 2200, 40, 17, route).check();  // Several bands of batches.
}

TEST_CASE("one row gives the same bits with one block in flight as with two") {
  // Staged twice, and ending where only some slices have a block.
  const Product product({Type::f16, 8, 32, false, false}, 1, length(4500, 400), 37, MatmulRoute::few_rows);
  if (product.plan().family != clprim::detail::MatmulFamily::gpu) return test::skip("the device has other kernels");
  const auto run = [&](std::size_t crowded_strips, std::size_t ahead) {
    const test::Tuned depth({{"matmul_crowded_strips", crowded_strips}});
    REQUIRE(product.plan().lone_ahead == ahead);
    product.check();
    return product.run();
  };
  CHECK_SAME(run(0, 1), run(1024, 2));
}

TEST_CASE("a product that is split into many launches") {
  const test::Tuned short_launches({{"launch_kilowork", 1}});
  for (const MatmulRoute route : routes) Product(halves, test::small() ? 19 : 300, length(200), 150, route).check();
}

TEST_CASE("the automatic route is the one that the tuning makes quicker") {
  for (const MatmulRoute route : routes) {
    const bool tiled = route == MatmulRoute::tiled;
    const test::Tuned dear({{tiled ? "matmul_few_decode_cost" : "matmul_tile_decode_cost", 100000000},
                            {tiled ? "matmul_ring_group_ns" : "matmul_wgmma_group_ns", 1000000},
                            {"matmul_mma_start_ns", tiled ? 0 : 1000000}});
    Product product(halves, 19, length(256), 20, route);
    if (product.expected_route() == "mma/few_rows") return test::skip("both routes have the same costs here");
    product.options.route = MatmulRoute::automatic;
    product.check();
    product.options.route = route;
    CHECK(test::route() == product.expected_route());
  }
}

TEST_CASE("every epilogue") {
  for (const Kind& kind : kinds()) {
    for (const MatmulRoute route : routes) {
      for (int activation = 0; activation <= static_cast<int>(Activation::tanh); ++activation) {
        CAPTURE(activation);
        Product product(kind, 6, length(40, 8), 21, route);
        product.with_epilogue(static_cast<Activation>(activation));
        product.in_place = activation % 2 == 0;
        if (activation == 1) product.addend.clear();
        if (activation == 3) product.bias.clear();
        product.check();
      }
    }
  }
}

TEST_CASE("a multiplier, apart or in place") {
  for (const Kind& kind : kinds()) {
    for (const MatmulRoute route : routes) {
      for (const std::size_t n : {21, 24}) {
        Product product(kind, 6, length(40, 8), n, route);
        product.with_multiplier().check();
        product.in_place = true;
        product.with_epilogue(Activation::silu).check();
      }
    }
  }
}

TEST_CASE("bf16, with weights and activations that f16 cannot hold") {
  if (test::small()) return test::skip("it needs more programs");
  for (const MatmulRoute route : routes) {
    Product product({Type::bf16, 4, 32, true, true}, 37, 203, 44, route);
    product.with_epilogue(Activation::relu).with_multiplier().check();
    product.activations[300] = 0x1p60F;
    product.matrix.scales[5] = 1e12F;
    product.check();
    product.activations[0] = std::numeric_limits<float>::quiet_NaN();
    CHECK(std::isnan(product.run()[0]));
  }
}

TEST_CASE("an f32 output holds what f16 cannot") {
  if (test::small()) return test::skip("it needs more programs");
  for (const MatmulRoute route : routes) {
    Product product(halves, 19, 200, 36, route);
    product.options.output_type = Type::f32;
    product.offset = route == MatmulRoute::tiled ? 1 : 0;
    product.with_epilogue(Activation::none).with_multiplier();
    product.multiplier[3] = 1e20F;
    product.in_place = true;
    product.check();
  }
}

TEST_CASE("activations stay finite far from zero") {
  const std::vector<float> extremes{-1e4F, -100, -13.242188F, -0.0F, 13.242188F, 100, 1e4F};
  for (const Kind& kind : kinds()) {
    for (const MatmulRoute route : routes) {
      for (int activation = 1; activation <= static_cast<int>(Activation::tanh); ++activation) {
        CAPTURE(activation);
        Product product(kind, 5, 8, extremes.size(), route);
        product.options.activation = static_cast<Activation>(activation);
        std::fill(product.activations.begin(), product.activations.end(), 0.0F);
        product.bias = extremes;
        product.check();
      }
    }
  }
}

TEST_CASE("offsets and row strides, with NaN in the gaps") {
  for (const Kind& kind : kinds()) {
    for (const MatmulRoute route : routes) {
      for (const std::size_t offset : {1, 4, 8}) {
        Product product(kind, 11, length(131, 11), 19, route);
        product.with_epilogue(Activation::relu);
        product.offset = offset;
        product.options.activations_stride = 128 + 8 + offset % 8;
        product.options.output_stride = 19 + offset;
        product.in_place = offset == 4;
        product.check();
      }
    }
  }
}

TEST_CASE("a NaN stays in its own row") {
  for (const MatmulRoute route : routes) {
    Product product(halves, 5, 20, 3, route);
    const std::vector<float> clean = product.run();
    product.activations[2 * 20] = std::numeric_limits<float>::quiet_NaN();
    const std::vector<float> output = product.run();
    CHECK_SAME(rows_of(output, 0, 2, 3), rows_of(clean, 0, 2, 3));
    CHECK_SAME(rows_of(output, 3, 2, 3), rows_of(clean, 3, 2, 3));
    for (const float value : rows_of(output, 2, 1, 3)) CHECK(std::isnan(value));
  }
}

TEST_CASE("f32 activations keep their range") {
  if (test::small()) return test::skip("it needs more programs");
  for (const MatmulRoute route : routes) {
    Product product(floats, 64, 96, 9, route);
    product.activations[100] = 70000;
    product.activations[300] = 1e30F;
    product.check();
  }
}

TEST_CASE("long sums of equal terms keep the bound") {
  if (test::small()) return test::skip("k is large");
  for (const Kind& kind : every_kind()) {
    for (const MatmulRoute route : routes) {
      Product product(kind, 5, 16384, 3, route);
      std::fill(product.activations.begin(), product.activations.end(), test::to_half_precision(0.7F));
      std::fill(product.matrix.codes.begin(), product.matrix.codes.end(), std::int8_t{7});
      std::fill(product.matrix.scales.begin(), product.matrix.scales.end(), product.matrix.scales[0]);
      product.check();
    }
  }
}

TEST_CASE("a zero code adds exactly nothing") {
  for (const MatmulRoute route : routes) {
    Product product(halves, 5, length(100), 3, route);
    std::fill(product.matrix.codes.begin(), product.matrix.codes.end(), std::int8_t{0});
    for (const float value : product.run()) CHECK(value == 0);
  }
}

TEST_CASE("scales beyond f16") {
  if (test::small()) return test::skip("it needs more programs");
  const auto scaled = [](MatmulRoute route, float weights, float activations) {
    Product product(more_halves, 5, 100, 18, route);
    for (float& scale : product.matrix.scales) scale *= weights;
    for (float& offset : product.matrix.offsets) offset *= weights;
    for (float& value : product.activations) value = test::to_half_precision(value * activations);
    return product;
  };
  for (const MatmulRoute route : routes) {
    scaled(route, 1e-6F, 6e4F).check();  // The weights would be subnormal.
    scaled(route, 1e6F, 1e-3F).check();  // They would overflow.
    Product both = scaled(route, 1e-9F, 6e4F);
    both.matrix.scales[0] = 1e-3F;
    both.wide_scales = true;
    both.check();
  }
}

TEST_CASE("k = 0 gives the epilogue of zero") {
  if (test::small()) return test::skip("it needs more programs");
  for (const MatmulRoute route : routes) Product(halves, 5, 0, 19, route).with_epilogue(Activation::silu).check();
}

TEST_CASE("expert views") {
  for (const MatmulRoute route : routes) {
    for (const std::size_t expert : {0, 2}) {
      Product product(halves, 5, length(70), 19, route, 3);
      product.expert = expert;
      product.with_epilogue(Activation::none).check();
    }
  }
}

TEST_CASE("routed experts, with ids out of range") {
  constexpr std::size_t experts = 3;
  for (const MatmulRoute route : routes) {
    for (const std::size_t m : {std::size_t{2}, std::size_t{test::small() ? 9U : 300U}}) {
      Product product(halves, m, length(1030), 19, route, experts);
      product.options.experts_per_row = 2;
      product.ids = test::random_bits<cl_uint>(2 * m, 7);
      for (cl_uint& id : product.ids) id %= experts + 1;
      product.ids[1] = 0xFFFFFFFF;
      product.offset = m % 2;
      product.with_epilogue(Activation::gelu).check();
    }
  }
}

TEST_CASE("expert_weights sums a row's products, in little scratch too") {
  constexpr std::size_t experts = 3, per_row = 2, k = 44;
  const std::size_t m = test::small() ? 3 : 21;
  for (const MatmulRoute route : routes) {
    Product product(halves, m * per_row, k, 19, route, experts);
    product.options.m = m;
    product.options.experts_per_row = per_row;
    product.options.batch_invariant = true;
    product.options.output_stride = 22;
    product.offset = 1;
    product.ids = test::random_bits<cl_uint>(m * per_row, 7);
    for (cl_uint& id : product.ids) id %= experts + 1;
    product.expert_weights = test::random_values(m * per_row, 1, Type::f32, 8);
    product.with_epilogue(Activation::gelu).in_place = true;
    product.check();
    product.with_multiplier().check();
    if (test::small()) return;
    const std::vector<float> at_once = product.run();
    const test::Tuned little({{"matmul_mixture_kib", 1}});
    CHECK_SAME(product.run(), at_once);
  }
}

TEST_CASE("batch_invariant gives a row the same bits whatever m is") {
  const std::size_t most = test::small() ? 9 : 150, k = length(3000), n = test::small() ? 17 : 100;
  std::vector<std::pair<Kind, MatmulRoute>> choices{{halves, MatmulRoute::automatic}, {halves, MatmulRoute::tiled}};
  if (!test::small()) choices.emplace_back(more_halves, MatmulRoute::automatic);
  for (const auto& [kind, route] : choices) {
    Product all(kind, most, k, n, route);
    all.options.batch_invariant = true;
    all.with_epilogue(Activation::gelu_tanh).check();
    const std::vector<float> expected = all.run();
    for (const std::size_t m : {1, 3, 8, 13, 40}) {
      if (m > most) break;
      Product last = all;
      last.options.m = m;
      last.activations = rows_of(all.activations, most - m, m, k);
      last.addend = rows_of(all.addend, most - m, m, n);
      CHECK_SAME(last.run(), rows_of(expected, most - m, m, n));
    }
  }
}

TEST_CASE("the same call gives the same bits") {
  for (const MatmulRoute route : routes) {
    const Product product(halves, 5, length(5000), 33, route);
    CHECK_SAME(product.run(), product.run());
  }
}

TEST_CASE("the example of docs/matmul.md") {
  clprim::Workspace& workspace = test::workspace();
  Product product(halves, 3, 20, 5, MatmulRoute::automatic);
  product.with_epilogue(Activation::gelu);
  const clprim::QuantMatrix& matrix = product.matrix;
  const std::size_t tokens = product.options.m;
  const test::Numbers activations(product.activations, Type::f16, 0, CL_MEM_READ_ONLY);
  const test::Numbers bias(product.bias, Type::f16, 0, CL_MEM_READ_ONLY);
  const test::Numbers hidden(product.addend, Type::f16, 0, CL_MEM_READ_WRITE);

  const clprim::QuantWeights weights = workspace.make_weights(matrix);  // Once.

  clprim::Matmul layer;
  layer.m = tokens;
  layer.type = clprim::Type::f16;
  layer.bias = bias;
  layer.activation = clprim::Activation::gelu;
  layer.addend = hidden;  // hidden += gelu(activations * weights^T + bias)
  const cl::Event done = workspace.quant_matmul(activations, weights, hidden, layer);

  done.wait();
  CHECK_SAME(hidden.read(), product.run());
}
