// Routing and memory bounds, with no device.
#include "ops/knn/plan.hpp"
#include "support/devices.hpp"
#include "tuning/tuning.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

namespace clprim::detail::knn {
namespace {

DeviceFacts nvidia(int sm) {
  DeviceFacts facts;
  facts.compute_units = 132;
  facts.max_group_size = 1024;
  test::add_nvidia(facts, sm);
  facts.local_memory_bytes = (sm == 90 ? 224 : 48) * kib;
  return facts;
}

DeviceFacts cpu() {
  DeviceFacts facts;
  facts.shape = Shape::cpu;
  return facts;
}

SearchShape shape_of(std::size_t rows, std::size_t dim, std::size_t queries, std::size_t k, const DeviceFacts& facts) {
  return {rows, queries, k, plan_layout(dim, false, facts)};
}

SearchPlan plan_search(const SearchShape& shape, const DeviceFacts& facts) { return plan_search(shape, facts, {}); }

std::string route(const DeviceFacts& facts, std::size_t queries, std::size_t dim = 768) {
  const SearchShape shape = shape_of(1000000, dim, queries, 10, facts);
  const std::string name = route_name(shape, plan_search(shape, facts), facts);
  return name.substr(0, name.find('+'));
}

// The sizes of a corpus's segments, as appends of 768-wide rows change them.
struct Growth {
  // Returns how many old rows that copied.
  std::size_t append(std::size_t added, bool branches = false) {
    const std::size_t old_rows = rows;
    rows += added;
    if (!branches && added <= room) {
      segments.back() += added;
      room -= added;
      return 0;
    }
    const AppendPlan plan = plan_append(segments, added, branches, plan_layout(768, true, facts), facts, {});
    std::size_t left = plan.shared_rows;
    for (std::size_t& segment : segments) left -= segment = std::min(segment, left);
    segments.erase(std::remove(segments.begin(), segments.end(), 0), segments.end());
    left = rows - plan.shared_rows;
    for (const std::size_t capacity : plan.capacities) {
      CHECK_LE(capacity * 772, facts.max_buffer_bytes);
      left -= segments.emplace_back(std::min(left, capacity));
      room = capacity - segments.back();
      allocated += capacity;
    }
    CHECK_EQ(left, 0);
    return old_rows - plan.shared_rows;
  }

  DeviceFacts facts;
  std::vector<std::size_t> segments;
  std::size_t rows = 0, room = 0, allocated = 0;
};

TEST_CASE("knn plan: one query streams, and many take the best multiplier that the device has") {
  CHECK_EQ(route(nvidia(90), 1), "nvidia/stream");
  CHECK_EQ(route(nvidia(90), 1024), "nvidia/wgmma");
  CHECK_EQ(route(nvidia(80), 1024), "nvidia/mma");
  CHECK_EQ(route(nvidia(90), 1024, 4096), "nvidia/wgmma_streamed");
  CHECK_EQ(route(nvidia(75), 1024), "nvidia/mma");
  CHECK_EQ(route(nvidia(70), 1024), "nvidia/tiled");

  DeviceFacts gpu;
  CHECK_EQ(route(gpu, 1024), "gpu/tiled");
  gpu.add(Capability::integer_dot);
  CHECK_EQ(route(gpu, 1024), "gpu/tiled_dot");
  gpu.max_group_size = 64;
  gpu.add(Capability::amd_wmma);
  CHECK_EQ(route(gpu, 1024), "gpu/tiled_dot");
  gpu.max_group_size = 128;
  CHECK_EQ(route(gpu, 1024), "gpu/mma");

  DeviceFacts x86 = cpu();
  CHECK_EQ(route(x86, 9), "cpu/plain");
  x86.add(Capability::avx2);
  CHECK_EQ(route(x86, 9), "cpu/avx2");
  x86.add(Capability::vnni);
  CHECK_EQ(route(x86, 9), "cpu/vnni");
}

TEST_CASE("knn plan: tensor cores are not given a corpus that was laid out for a CPU") {
  const SearchShape shape = shape_of(1000, 768, 100, 10, cpu());
  CHECK(plan_search(shape, nvidia(90)).scoring.scorer == Scorer::tiled);
}

TEST_CASE("knn plan: blocks shrink as k grows") {
  const DeviceFacts facts = nvidia(90);
  std::size_t last = tile_rows;
  for (std::size_t k = 1; k <= 65536; k *= 2) {
    const std::size_t block_rows = plan_search(shape_of(1000000, 768, 1024, k, facts), facts).block_rows;
    CHECK_LE(block_rows, last);
    last = block_rows;
  }
  CHECK_EQ(last, 1);
}

TEST_CASE("knn plan: the queries and the ring fit local memory at every dim") {
  const DeviceFacts facts = nvidia(90);
  for (std::size_t dim = 32; dim <= 8192; dim += 32) {
    for (const std::size_t queries : {17, 65, 200, 1024}) {
      const SearchShape shape = shape_of(100000, dim, queries, 10, facts);
      const Scoring scoring = plan_search(shape, facts).scoring;
      REQUIRE(scoring.scorer == Scorer::wgmma);
      CHECK_EQ(shape.layout.chunks % scoring.stage_chunks, 0);
      const std::size_t staying = scoring.streams_queries ? 0 : scoring.group_queries;
      const std::size_t stage_vectors = tile_rows + scoring.group_queries - staying;
      CHECK_LE(staying * dim + scoring.stages * scoring.stage_chunks * stage_vectors * chunk_bytes,
               facts.local_memory_bytes);
    }
  }
}

TEST_CASE("knn plan: every level of a fused finish fits a small local memory") {
  DeviceFacts facts;
  facts.local_memory_bytes = 16 * kib;
  for (std::size_t k = 1; k <= Finish::max_k; ++k) {
    const SearchPlan plan = plan_search(shape_of(300000, 128, 1, k, facts), facts);
    if (plan.finish.group_size == 0) continue;
    CHECK_LE(k * plan.finish.run_blocks, plan.finish.max_candidates);
    CHECK_LE(k * plan.block_rows / (plan.keeps_octets ? octet_rows : 1), plan.finish.max_candidates);
  }
}

TEST_CASE("knn plan: stripes fill the compute units in whole waves") {
  CHECK_EQ(plan_stripes(7813, 1, nvidia(90)), 132);
  CHECK_EQ(plan_stripes(7813, 4, nvidia(90)), 33);
  CHECK_EQ(plan_stripes(3, 4, nvidia(90)), 3);
  CHECK_EQ(plan_stripes(7813, 88, nvidia(90)), 3);
}

TEST_CASE("knn plan: scratch is bounded for any number of rows and queries") {
  for (const DeviceFacts& facts : {nvidia(90), DeviceFacts{}, cpu()}) {
    for (const std::size_t rows : std::vector<std::size_t>{0, 1, 5000, 1000000, 123456789, max_indexed}) {
      for (const std::size_t queries : std::vector<std::size_t>{1, 7, 1024, 1000000000}) {
        for (const std::size_t k : {1, 100, 2048, 50000}) {
          for (const std::size_t dim : {1, 768, 65536}) {
            const SearchShape shape = shape_of(rows, dim, queries, k, facts);
            const SearchPlan plan = plan_search(shape, facts);
            REQUIRE_EQ(plan.span_rows % tile_rows, 0);
            REQUIRE_GE(plan.batch_queries, 1);
            REQUIRE_LE(plan.batch_queries * scratch_per_query(shape, plan.block_rows, plan.span_rows), 200 * mib);
          }
        }
      }
    }
  }
}

TEST_CASE("append plan: a large corpus is shared, but for its last part of a tile") {
  Growth growth;
  growth.append(100000);
  CHECK_EQ(growth.append(100000), 100000 % tile_rows);
  CHECK_EQ(growth.segments.size(), 2);
}

TEST_CASE("append plan: appends of any size leave few segments, and allocate a small multiple of the rows in all") {
  for (const std::size_t step : {1, 100, 1000, 20000}) {
    Growth growth;
    std::size_t most_segments = 0, most_multiple = 0;
    while (growth.rows < 1000000) {
      growth.append(step);
      most_segments = std::max(most_segments, growth.segments.size());
      most_multiple = std::max(most_multiple, growth.allocated / (growth.rows + 2 * tile_rows));
    }
    CHECK_LE(most_segments, Tuning().knn_segments + 1);  // One is too large to grow further.
    CHECK_LT(most_multiple, 6);
  }
}

TEST_CASE("append plan: a branch of any corpus allocates no more than the tiles that it changes") {
  for (Growth trunk; trunk.rows < 100000;) {
    trunk.append(333);
    Growth branch = trunk;
    branch.append(1, true);
    REQUIRE_EQ(branch.allocated - trunk.allocated, tile_rows);
  }
}

TEST_CASE("append plan: no segment passes the device's limit, and all but the last hold whole tiles") {
  Growth growth;
  growth.facts.max_buffer_bytes = 128 * mib;
  for (const std::size_t rows : {500001, 3, 170000, 99999, 99999, 1}) {
    growth.append(rows);
    for (std::size_t i = 0; i + 1 < growth.segments.size(); ++i) CHECK_EQ(growth.segments[i] % tile_rows, 0);
  }
}

}  // namespace
}  // namespace clprim::detail::knn
