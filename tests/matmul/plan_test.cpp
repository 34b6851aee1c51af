// The router and the packed format, with no device.
#include "ops/matmul/plan.hpp"

#include "matmul/product.hpp"
#include "support/devices.hpp"
#include "tuning/tuning.hpp"

using namespace clprim::detail;
using clprim::MatmulRoute;
using clprim::Type;

namespace {

DeviceFacts gpu() {
  DeviceFacts facts;
  facts.compute_units = 132;
  return facts;
}

DeviceFacts cpu() {
  DeviceFacts facts;
  facts.shape = Shape::cpu;
  facts.identity = {"cpu", "", ""};
  facts.compute_units = 8;
  return facts;
}

DeviceFacts ampere() {
  DeviceFacts facts = gpu();
  test::add_nvidia(facts, 80);
  facts.identity = {"nvidia", "sm_80", ""};
  facts.max_group_size = 1024;
  facts.local_memory_bytes = 99 * kib;
  return facts;
}

DeviceFacts hopper() {
  DeviceFacts facts = ampere();
  test::add_nvidia(facts, 90);
  facts.local_memory_bytes = 224 * kib;
  return facts;
}

// An Ampere card whose driver refused the larger local arrays.
DeviceFacts cramped_ampere() {
  DeviceFacts facts = ampere();
  facts.promised_local_memory_bytes = 48 * kib;
  REQUIRE(fall_back(facts));
  return facts;
}

MatmulPlan plan_matmul(const MatmulShape& shape, const DeviceFacts& facts) {
  return clprim::detail::plan_matmul(shape, facts, built_in_tuning(facts.identity));
}

MatmulShape shape_of(std::size_t m, std::size_t k, std::size_t n) { return {m, n, k}; }

std::size_t slices_of(const MatmulPlan& plan) {
  return plan.family == MatmulFamily::mma ? plan.kernels.at(log2_of(plan.kernel_rows / mma_rows[0])).slices
                                          : std::size_t{1} << plan.split.log_slices;
}

// Shapes from tiny to huge, in the smallest and the largest format.
std::vector<MatmulShape> many_shapes() {
  std::vector<MatmulShape> shapes;
  for (const WeightFormat& format :
       {WeightFormat{4, Codes::centred, 1}, WeightFormat{8, Codes::centred, 4, Scales::f32, true},
        WeightFormat{16, Codes::f16, 1, Scales::none}}) {
    for (const std::size_t m : {1, 2, 8, 9, 17, 32, 33, 500, 1 << 30}) {
      for (const std::size_t k : {0, 1, 64, 385, 4096, 1 << 30}) {
        for (const std::size_t n : {1, 17, 384, 4096, 14336, 28672, 65537, 1 << 30}) {
          shapes.push_back(shape_of(m, k, n));
          shapes.back().format = format;
          shapes.push_back(shapes.back());
          shapes.back().type = Type::f32;
        }
      }
    }
  }
  return shapes;
}

}  // namespace

TEST_CASE("the tuning's costs choose the route") {
  const MatmulShape shape = shape_of(64, 4096, 4096);
  for (const DeviceFacts& facts : {cpu(), gpu(), hopper()}) {
    Tuning dear_few_rows, dear_tiles;
    dear_few_rows.matmul_few_decode_cost = dear_tiles.matmul_tile_decode_cost = 100000000;
    dear_few_rows.matmul_ring_group_ns = dear_tiles.matmul_wgmma_group_ns = 1000000;
    CHECK(plan_matmul(shape, facts, dear_few_rows).tiled);
    CHECK_FALSE(plan_matmul(shape, facts, dear_tiles).tiled);
  }
}

TEST_CASE("the tuning may name a kernel, where the device has it") {
  MatmulShape shape = shape_of(1, 4096, 4096);
  shape.route = MatmulRoute::tiled;
  Tuning tuning;
  tuning.matmul_rows = 128;
  tuning.matmul_strips = 2;
  CHECK(plan_matmul(shape, gpu(), tuning).kernel_rows == 128);
  CHECK(plan_matmul(shape, hopper(), tuning).kernel_rows == 128);
  CHECK(plan_matmul(shape, hopper(), tuning).strips == 2);
  CHECK(plan_matmul(shape, cpu(), tuning).kernel_rows == 96);
}

TEST_CASE("tensor cores take f16 from Turing on, bf16 from Ampere on, and tf32 where it is fast") {
  using Families = std::pair<MatmulFamily, MatmulFamily>;
  const auto families = [](int sm, Type type, bool fits_half = true) {
    DeviceFacts facts = sm == 90 ? hopper() : ampere();
    test::add_nvidia(facts, sm);
    MatmulShape few = shape_of(8, 4096, 4096);
    few.type = type;
    few.format.fits_half = fits_half;
    MatmulShape many = few;
    few.route = MatmulRoute::few_rows;
    many.route = MatmulRoute::tiled;
    return Families(plan_matmul(few, facts).family, plan_matmul(many, facts).family);
  };
  constexpr MatmulFamily nvidia = MatmulFamily::nvidia, mma = MatmulFamily::mma, plain = MatmulFamily::gpu;
  CHECK(families(90, Type::f16) == Families(nvidia, nvidia));
  CHECK(families(90, Type::bf16, false) == Families(nvidia, nvidia));
  CHECK(families(90, Type::f16, false) == Families(nvidia, plain));
  for (const int sm : {100, 120}) CHECK(families(sm, Type::bf16) == Families(nvidia, mma));
  for (const int sm : {80, 86}) CHECK(families(sm, Type::bf16) == Families(mma, mma));
  CHECK(families(80, Type::f32) == Families(nvidia, plain));
  CHECK(families(86, Type::f32) == Families(plain, plain));
  CHECK(families(75, Type::f16) == Families(mma, mma));
  CHECK(families(75, Type::bf16) == Families(plain, plain));
  CHECK(families(61, Type::f16) == Families(plain, plain));
}

TEST_CASE("a driver that refuses the large local arrays leaves the smaller tensor-core kernels") {
  DeviceFacts facts = hopper();
  facts.promised_local_memory_bytes = 48 * kib;
  MatmulShape many = shape_of(2048, 4096, 4096);
  many.route = MatmulRoute::tiled;
  for (const std::size_t left : {99 * kib, 48 * kib}) {
    REQUIRE(fall_back(facts));
    CHECK(facts.local_memory_bytes == left);
    CHECK(plan_matmul(many, facts).family == MatmulFamily::mma);
    const MatmulFamily few = facts.has(Capability::bulk_copy) ? MatmulFamily::nvidia : MatmulFamily::mma;
    CHECK(plan_matmul(shape_of(8, 4096, 4096), facts).family == few);
  }
}

TEST_CASE("a matrix unit's tile has room for two stages, in as little as 16 KiB") {
  DeviceFacts small = cramped_ampere();
  small.local_memory_bytes = 16 * kib;
  for (const DeviceFacts& facts : {small, cramped_ampere(), ampere()}) {
    for (MatmulShape shape : many_shapes()) {
      for (const MatmulRoute route : {MatmulRoute::few_rows, MatmulRoute::tiled}) {
        shape.route = route;
        const MatmulPlan plan = plan_matmul(shape, facts);
        REQUIRE((plan.family == MatmulFamily::mma) == weights_as_halves(shape));
        if (plan.family != MatmulFamily::mma || plan.kernel_rows == 8) continue;
        const std::size_t stage = plan.kernel_rows * slices_of(plan) * plan.turns * (block_k + 8) * sizeof(cl_half);
        REQUIRE(stage != 0);
        REQUIRE(2 * stage <= facts.local_memory_bytes);
      }
    }
  }
}

TEST_CASE("a small work-group limit keeps the tiled route") {
  DeviceFacts facts = gpu();
  facts.max_group_size = 64;
  MatmulShape shape = shape_of(2048, 4096, 4096);
  shape.route = MatmulRoute::tiled;
  const MatmulPlan plan = plan_matmul(shape, facts);
  CHECK(plan.tiled);
  CHECK(plan.group_size == 64);
}

TEST_CASE("a driver that cuts loops short limits k") {
  DeviceFacts facts = gpu();
  CHECK(longest_k(facts) == SIZE_MAX);
  facts.max_loop_turns = 65000;
  CHECK(longest_k(facts) == 32500);
}

TEST_CASE("the tuning says from when skewed rows are copied first") {
  MatmulShape shape = shape_of(16, 1537, 384);
  shape.aligned = false;
  Tuning tuning;
  tuning.matmul_rows = 16;
  tuning.matmul_align_from_ns = 1000000000;
  CHECK_FALSE(plan_matmul(shape, hopper(), tuning).align_rows);
  tuning.matmul_align_from_ns = 0;
  CHECK(plan_matmul(shape, hopper(), tuning).align_rows);
}

TEST_CASE("the kernels that keep spans apart take only what they can") {
  MatmulShape shape = shape_of(2, 4096, 14336);
  shape.format.spans = 4;
  CHECK(plan_matmul(shape, hopper()).direct);
  CHECK_FALSE(plan_matmul(shape, ampere()).by_span);
  bool by_span = false;
  SUBCASE("too many rows for the spans") { shape.slots = 3; }
  SUBCASE("batch_invariant") { shape.batch_invariant = true; }
  SUBCASE("skewed rows") { shape.aligned = false; }
  SUBCASE("codes of 8 bits") { shape.format.bits = 8; }
  SUBCASE("a table's values, which are too long to become bf16 by a mask") {
    shape.type = Type::bf16;
    static const CodeTable table{};
    shape.format.codes = Codes::table;
    shape.format.table = &table;
  }
  SUBCASE("part of a block") {
    shape.k += 32;
    by_span = true;
  }
  CHECK_FALSE(plan_matmul(shape, hopper()).direct);
  CHECK(plan_matmul(shape, hopper()).by_span == by_span);
}

TEST_CASE("the few-row ring fits local memory for every shape") {
  for (const DeviceFacts& facts : {cramped_ampere(), ampere(), hopper()}) {
    for (MatmulShape shape : many_shapes()) {
      for (const bool invariant : {false, true}) {
        shape.route = MatmulRoute::few_rows;
        shape.batch_invariant = invariant;
        const MatmulPlan plan = plan_matmul(shape, facts);
        if (plan.family != MatmulFamily::nvidia) continue;
        const MatmulSplit& split = plan.split;
        const std::size_t slices = std::size_t{1} << split.log_slices,
                          across = std::size_t{1} << split.log_warps_across;
        const std::size_t stage = slices * split.strips * shape.format.block_bytes() +
                                  plan.batch_rows * (slices * block_k + 8) * (shape.type == Type::f16 ? 2 : 4);
        REQUIRE(split.stages >= (slices < ceil_div(shape.k, block_k) ? 2 : 1));
        REQUIRE(split.stage_bytes == stage);
        REQUIRE(split.stages * stage <= plan.pool_bytes);
        REQUIRE(slices * plan.kernel_rows * (plan.columns + 4) * sizeof(float) <= plan.pool_bytes);
        REQUIRE(plan.pool_bytes < facts.local_memory_bytes);
        REQUIRE(across * slices + 4 <= plan.group_size / 32);
        REQUIRE(across <= split.strips);
        REQUIRE(across * plan.strips >= split.strips);
      }
    }
  }
}

TEST_CASE("with batch_invariant, m changes nothing that orders a sum") {
  DeviceFacts turing = ampere();
  test::add_nvidia(turing, 75);
  for (const DeviceFacts& facts : {cpu(), gpu(), turing, ampere(), hopper()}) {
    for (MatmulShape shape : many_shapes())
      for (const MatmulRoute route : {MatmulRoute::automatic, MatmulRoute::tiled}) {
        shape.batch_invariant = true;
        shape.route = route;
        MatmulShape one = shape;
        one.slots = 1;
        const MatmulPlan plan = plan_matmul(shape, facts), single = plan_matmul(one, facts);
        REQUIRE(plan.tiled == (route == MatmulRoute::tiled));
        REQUIRE(plan.family == single.family);
        REQUIRE(plan.group_size == single.group_size);
        REQUIRE(slices_of(plan) == slices_of(single));
      }
  }
}

TEST_CASE("routed slots are sorted only when that saves more than its launches cost") {
  MatmulShape shape = shape_of(2, 4096, 14336);
  shape.routed_experts = 8;
  for (const DeviceFacts& facts : {cpu(), gpu(), hopper()}) {
    shape.slots = 64;
    Tuning tuning = built_in_tuning(facts.identity);
    tuning.matmul_launch_ns = 0;
    CHECK(plan_matmul(shape, facts, tuning).batch_rows > 1);
    shape.k = 64;
    tuning.matmul_launch_ns = 1000000;
    CHECK(plan_matmul(shape, facts, tuning).batch_rows == 1);
    shape.k = 4096;
  }
  shape.slots = 20;  // Nine batches of one slot, and the other eleven slots in one of them.
  CHECK(most_batches(shape, 8) == 10);
}

TEST_CASE("the format is the smallest that is exact") {
  clprim::QuantMatrix matrix = test::random_matrix({}, 4, 256);
  CHECK(choose_format(matrix).block_bytes() == 576);
  for (const auto& [group_size, spans] : {std::pair{16U, 4U}, {48, 4}, {96, 2}, {128, 1}, {0, 1}}) {
    CHECK(choose_format(test::random_matrix({Type::f16, 4, group_size}, 4, 250)).spans == spans);
  }
  SUBCASE("offsets that are all zero are dropped") {
    matrix.offsets.assign(matrix.scales.size(), 0);
    CHECK_FALSE(choose_format(matrix).offsets);
  }
  SUBCASE("a subnormal half stays one") {
    matrix.scales[0] = 0x3p-24F;
    CHECK(choose_format(matrix).scale_bits() == 16);
  }
  SUBCASE("a half whose weights overflow does not") {
    matrix.scales.assign(matrix.scales.size(), 8188);
    CHECK(choose_format(matrix).scale_bits() == 16);
    matrix.scales[0] = 8192;
    CHECK(choose_format(matrix).scale_bits() == 32);
    CHECK(choose_format(matrix).fits_half);
  }
  SUBCASE("scales too far apart for any gain") {
    matrix.scales[0] = 1e-7F;
    CHECK(choose_format(matrix).fits_half);
    matrix.scales[0] = 1e-12F;
    CHECK_FALSE(choose_format(matrix).fits_half);
  }
}
