// top_k's plans for devices that need not be here.
#include "ops/top_k/plan.hpp"

#include <doctest/doctest.h>

#include <vector>

#include "runtime/element_types.hpp"
#include "support/devices.hpp"
#include "tuning/tuning.hpp"

using namespace clprim::detail;
using namespace clprim::detail::top_k;
using clprim::Order;
using clprim::TopK;
using clprim::Type;

namespace {

DeviceFacts device(Shape shape, std::size_t compute_units, std::size_t max_group_size) {
  DeviceFacts facts;
  facts.shape = shape;
  facts.compute_units = compute_units;
  facts.max_group_size = max_group_size;
  facts.max_buffer_bytes = 20000 * mib;
  return facts;
}

DeviceFacts nvidia(int sm, std::size_t local_memory_bytes) {
  DeviceFacts facts = device(Shape::gpu, 132, 1024);
  test::add_nvidia(facts, sm);
  facts.local_memory_bytes = local_memory_bytes;
  return facts;
}

const DeviceFacts hopper = nvidia(90, 224 * kib), portable = device(Shape::gpu, 132, 256);
const std::vector<DeviceFacts> gpus{hopper, nvidia(75, 48 * kib), portable, device(Shape::gpu, 2, 64),
                                    nvidia(75, 16 * kib)};

std::vector<TopK> many_shapes() {
  std::vector<TopK> shapes;
  for (const std::size_t rows : std::vector<std::size_t>{1, 3, 15, 64, 600, 100000}) {
    for (std::size_t columns = 1; columns <= max_indexed && rows * columns < 4096 * mib; columns = 2 * columns + 1) {
      for (const std::size_t k : std::vector<std::size_t>{1, 50, 210, 900, 2051, 4096, 9999, columns}) {
        if (k > columns) continue;
        for (const Type type : {Type::f32, Type::f16, Type::i8, Type::f64})
          shapes.push_back({rows, columns, k, Order::largest, 0, type});
      }
    }
  }
  return shapes;
}

// What pyramid.clh takes for granted.
bool is_sound(const Plan& plan, const TopK& shape) {
  const GroupShape& builder = plan.pyramid.group;
  const std::size_t lanes = std::min<std::size_t>(16 / bytes_of(shape.type), 8),
                    tile = builder.size * builder.tile_loads * lanes;
  const Pyramid& pyramid = plan.pyramid;
  bool sound = pyramid.stride % lanes == 0 && pyramid.stride <= max_indexed;
  for (std::size_t level = 1, below = 1; level <= pyramid.levels; ++level) {
    const std::size_t block = std::size_t{1} << pyramid.shifts[level];
    sound = sound && block >= 2 * lanes * below && block <= tile && pyramid.starts[level] % lanes == 0 &&
            pyramid.tiles * tile >= shape.columns && shape.columns / block >= shape.k;
    below = block;
  }
  return sound;
}

}  // namespace

TEST_CASE("top_k plans: a GPU's plan keeps what its kernels assume") {
  for (const TopK& shape : many_shapes()) {
    for (const DeviceFacts& facts : gpus) {
      INFO(shape.rows, " x ", shape.columns, ", k ", shape.k, ", groups of ", facts.max_group_size);
      const Plan plan = make_plan(shape, facts, {});
      REQUIRE(is_sound(plan, shape));
      REQUIRE_LE(plan.group.size, facts.max_group_size);
      REQUIRE_GE(plan.batch_rows, 1);
      if (plan.method == Method::short_rows) REQUIRE_LE(84 * plan.group.size, facts.local_memory_bytes);
      REQUIRE((plan.groups_per_row == 1 || facts.has(Capability::ptx)));
      if (plan.method == Method::select || plan.method == Method::filter_merge) REQUIRE_GE(plan.most, shape.k + 8);
      if (plan.method == Method::select) REQUIRE_LE(plan.most + 16, plan.group.capacity());
      const bool merges = plan.method == Method::merge || plan.method == Method::filter_merge;
      if (merges) REQUIRE_LE(plan.chunk_length, plan.group.capacity());
      if (plan.method != Method::select && !merges) continue;
      REQUIRE_LE(plan.group.tile_loads, plan.group.items);
      REQUIRE_LE(8 * plan.group.capacity() + 20 * plan.group.size + 384, facts.local_memory_bytes);
    }
  }
}
