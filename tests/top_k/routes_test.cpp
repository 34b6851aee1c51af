// Every route of top_k against the host, on rows that are hard for it.
#include <set>

#include "ops/top_k/plan.hpp"
#include "top_k/cases.hpp"

using namespace top_k_test;
namespace plans = clprim::detail::top_k;

namespace {

struct Route {
  std::string name;
  TopK shape;
  std::vector<std::pair<const char*, std::size_t>> tuning{};  // That leads the shape to the route.
};

// A shape for each route that this device has, and for each size of work-group.
std::vector<Route> routes() {
  if (test::family() == "cpu") {
    std::vector<Route> cpu{{"whole_rows", {5, 200, 8}}, {"whole_rows", {2, 9001, 400}}};
    if (!test::small()) cpu.push_back({"whole_rows", {test::facts().compute_units, 280001, 20}});  // Three stretches.
    if (test::facts().compute_units > 1) {
      cpu.push_back({"split_rows", {1, 30001, 50}, {{"top_k_cpu_least_part", 64}, {"top_k_cpu_least_part_per_k", 64}}});
    }
    return cpu;
  }
  const std::pair no_pyramid{"top_k_row_passes", 0}, pyramid{"top_k_row_passes", 1024};
  const std::pair merged{"top_k_most_merged", 1 << 20}, unmerged{"top_k_most_merged", 0};
  const std::pair no_filter{"top_k_least_blocks_per_k", 64};
  const std::size_t too_many = plans::select_groups(test::facts(), test::tuning()).back().capacity();
  std::vector<Route> gpu{
      {"short_rows", {11, 200, 8}, {{"top_k_most_sharers", 64}, {"top_k_usual_item_columns", 8}}},
      {"select", {3, 200, 70}, {no_pyramid}},
      {"select", {2, 901, 220}, {no_pyramid, {"top_k_crowded_bucket", 0}}},
      {"select", {1, too_many + 999, too_many / 2}, {no_pyramid}},
      {"pyramid", {2, 8001, 50}, {pyramid, {"top_k_rows_to_fill_unit", 0}}},
      {"two_pass_pyramid", {1, 30001, 50}, {pyramid, {"top_k_one_launch_bytes", 0}}},
      {"merge", {2, too_many + 999, too_many}, {merged}},
      {"merge", {1, 9 * too_many + 5, too_many + 7}, {merged, no_filter, {"top_k_crowded_bucket", 0}}},
      {"sort", {2, too_many + 999, too_many}, {unmerged}},
      {"threshold_sort", {2, 3 * too_many + 999, too_many}, {unmerged, {"top_k_most_sorted_columns", 0}, no_filter}},
      {"filter_merge",
       {test::small() ? 1U : 2U, (test::small() ? 17 : 70) * too_many + 3, too_many},
       {pyramid, {"top_k_least_blocks_per_k", 2}, {"top_k_filter_cost", 0}}}};
  if (test::family() == "nvidia") {
    gpu.push_back({"split_pyramid", {1, 70001, 50}, {pyramid}});
    gpu.push_back({"select", {test::facts().compute_units + 1, 2999, 1500}, {no_pyramid}});
  }
  return gpu;
}

test::Array<cl_uint> as_words(const Bits& rows) { return test::Array<cl_uint>(Words(rows.begin(), rows.end())); }

std::string planned(const TopK& shape) {
  const plans::Plan plan = plans::make_plan(shape, test::facts(), test::tuning());
  return plans::route_name(plan) + " " + std::to_string(plan.group.size) + " " + std::to_string(plan.group.items) +
         " " + std::to_string(plan.pyramid.levels);
}

// Runs the shapes on both sides of each place where the plan changes, as `side` goes from 1 to `last`.
void check_thresholds(TopK shape, std::size_t TopK::*side, std::size_t last) {
  std::set<std::string> seen;
  for (TopK next = shape; shape.*side < last; shape = next) {
    ++(next.*side);
    if (planned(next) == planned(shape) || !seen.insert(planned(shape) + planned(next)).second) continue;
    for (const TopK& near : {shape, next}) {
      check_pattern(near, Pattern::random, {}, 1);
      CHECK_EQ(test::route(),
               test::family() + "/" + plans::route_name(plans::make_plan(near, test::facts(), test::tuning())));
    }
  }
  check_pattern(shape, Pattern::random);
}

}  // namespace

TEST_CASE("top_k routes: hard rows, in both orders") {
  for (Route route : routes()) {
    const test::Tuned tuned(route.tuning);
    for (const Pattern pattern : all_patterns) {
      if (test::small() && pattern != Pattern::random && pattern != Pattern::three_values) continue;
      route.shape.order = static_cast<int>(pattern) % 2 == 0 ? Order::largest : Order::smallest;
      check_pattern(route.shape, pattern, {}, static_cast<std::size_t>(pattern));
      CHECK_EQ(test::route(), test::family() + "/" + route.name);
      if (test::small()) continue;
      route.shape.order = static_cast<int>(pattern) % 2 == 0 ? Order::smallest : Order::largest;
      check_pattern(route.shape, pattern);
    }
  }
}

TEST_CASE("top_k routes: types, strides and lengths") {
  if (test::small()) return test::skip("too slow for small runs");
  for (Route route : routes()) {
    const test::Tuned tuned(route.tuning);
    const auto columns = static_cast<cl_uint>(route.shape.columns), k = static_cast<cl_uint>(route.shape.k);
    route.shape.row_stride = columns + 2;
    for (const Type type : {Type::f16, Type::i32, Type::u8}) {
      route.shape.type = type;
      for (const Pattern pattern : {Pattern::random, Pattern::specials}) check_pattern(route.shape, pattern, {}, 3);
      for (const cl_uint length : {0U, 3U, k - 1, k + 1, columns / 3, columns + 1}) {
        Words lengths(route.shape.rows, length);
        if (route.shape.rows > 1) lengths[0] = columns - 1;
        check_pattern(route.shape, type == Type::i32 ? Pattern::ascending : Pattern::specials, lengths, 1);
      }
    }
  }
}

TEST_CASE("top_k routes: 64-bit keys") {
  const test::Tuned tuned({{"top_k_most_sorted_columns", 0}});
  for (const Pattern pattern : all_patterns) {
    if (test::small() && pattern != Pattern::narrow) continue;
    for (const Type type : {Type::f64, Type::i64}) {
      const Order order = type == Type::f64 ? Order::largest : Order::smallest;
      check_pattern({3, 5003, 70, order, 5005, type}, pattern, {5003, 69, 2100}, 1);
      CHECK_EQ(test::route(), test::family() + (test::family() == "cpu" ? "/whole_rows" : "/threshold_sort"));
    }
  }
  if (!test::small()) check_pattern({1, 300001, 50, Order::largest, 0, Type::u64}, Pattern::outliers);
}

TEST_CASE("top_k routes: the values may be left out") {
  for (const Route& route : routes()) {
    const test::Tuned tuned(route.tuning);
    const Bits rows = make_rows(route.shape, Pattern::narrow, 1);
    const Words lengths(route.shape.rows, 190);
    const test::Array<cl_uint> indices(route.shape.rows * route.shape.k);
    TopK shape = route.shape;
    shape.lengths = test::Array<cl_uint>(lengths);
    test::workspace().top_k(as_words(rows), clprim::View(), indices, shape);
    CHECK_SAME(indices.read(), host_top_k(rows, shape, lengths).indices);
  }
}

TEST_CASE("top_k routes: both sides of every threshold") {
  if (test::small()) return test::skip("too slow for small runs");
  check_thresholds({1, 1, 1}, &TopK::columns, 300000);
  check_thresholds({1, 400, 400}, &TopK::columns, 70000);
  check_thresholds({1, 300, 1}, &TopK::k, 300);
  check_thresholds({1, 30000, 1}, &TopK::k, 8000);
  check_thresholds({1, 15000, 5000}, &TopK::rows, 7);
  check_thresholds({6, 5000, 5000}, &TopK::columns, 15001);
  check_thresholds({1, 700, 5}, &TopK::rows, 1100);
  check_thresholds({1, 17000, 5}, &TopK::rows, std::min<std::size_t>(4 * test::facts().compute_units + 1, 100));
}

TEST_CASE("top_k routes: any k up to the columns") {
  if (test::small()) return test::skip("too slow for small runs");
  for (const std::size_t k : {1, 257, 2051, 4096, 9999, 18816}) {
    for (const Pattern pattern : {Pattern::random, Pattern::narrow}) check_pattern({2, 18816, k}, pattern);
  }
}

TEST_CASE("top_k routes: a row deep enough for several levels") {
  if (test::small()) return test::skip("too slow for small runs");
  for (const Pattern pattern : {Pattern::random, Pattern::ascending, Pattern::equal}) {
    for (const std::size_t k : {300, 5000}) check_pattern({1, 1500007, k}, pattern, {}, 1);
  }
}

TEST_CASE("top_k routes: rows in several batches keep the scratch bounded") {
  if (test::small()) return test::skip("too slow for small runs");
  const TopK shape{200, 4100, 4096};
  test::workspace().release_scratch();
  Words lengths(shape.rows);
  std::iota(lengths.begin(), lengths.end(), 4000);
  check_pattern(shape, Pattern::random, lengths);
  CHECK_LE(test::workspace().scratch_bytes(), shape.rows * shape.columns + (std::size_t{16} << 20));
}

TEST_CASE("top_k routes: the last group to arrive never sees an earlier call's pyramid") {
  if (test::family() != "nvidia" || test::small()) return test::skip("only NVIDIA's groups hand over within a launch");
  constexpr std::size_t calls = 1000;
  const TopK shape{8, 100000, 20};
  const std::size_t results = shape.rows * shape.k;
  const Bits rows[] = {make_rows(shape, Pattern::random, 1), make_rows(shape, Pattern::narrow, 2)};
  const Words best[] = {host_top_k(rows[0], shape, {}).indices, host_top_k(rows[1], shape, {}).indices};
  const test::Array<cl_uint> inputs[] = {as_words(rows[0]), as_words(rows[1])};
  const test::Array<cl_uint> indices(calls * results);
  Words expected;
  for (std::size_t call = 0; call < calls; ++call) {
    test::workspace().top_k(inputs[call % 2], {}, {indices.buffer(), call * results}, shape);
    expected.insert(expected.end(), best[call % 2].begin(), best[call % 2].end());
  }
  CHECK_EQ(test::route(), "nvidia/split_pyramid");
  CHECK_SAME(indices.read(), expected);
}

TEST_CASE("top_k routes: rows of 2^32 - 1 columns") {
  constexpr std::size_t columns = 0xFFFFFFFF, rows = 2, offset = 3, bytes = (rows * columns + offset) * 2;
  const bool on_gpu = test::device().getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_GPU && test::family() != "cpu";
  if (!on_gpu || test::facts().max_buffer_bytes < bytes) return test::skip("needs a GPU with a 16 GiB buffer");
  const cl::Buffer input(test::context(), CL_MEM_READ_ONLY, bytes);
  test::queue().enqueueFillBuffer(input, cl_ushort{0x3C00}, 0, bytes);
  const Words peaks{0xFFFFFFFE, 0x80000000, 0xFFFFFFF0, 0x7FFFFFFF};
  for (std::size_t i = 0; i < rows * peaks.size(); ++i) {
    const auto height = static_cast<cl_ushort>(0x5000 - i);
    const std::size_t place = offset + i / peaks.size() * columns + peaks[i % peaks.size()];
    test::queue().enqueueWriteBuffer(input, CL_TRUE, 2 * place, sizeof height, &height);
  }
  for (const std::size_t k : {10, 9999}) {
    Words expected;
    for (std::size_t row = 0; row < rows; ++row) {
      expected.insert(expected.end(), peaks.begin(), peaks.end());
      for (cl_uint column = 0; column < k - peaks.size(); ++column) expected.push_back(column);
    }
    const test::Array<cl_uint> indices(rows * k);
    test::workspace().top_k({input, offset}, {}, indices, {rows, columns, k, Order::largest, 0, Type::f16});
    CHECK_SAME(indices.read(), expected);
  }
  test::workspace().release_scratch();
}

TEST_CASE("top_k routes: random shapes") {
  std::mt19937 engine(7);
  const auto up_to = [&](std::size_t most) { return 1 + engine() % most; };
  const auto spread_up_to = [&](std::size_t most) { return up_to(std::max<std::size_t>(1, most >> engine() % 10)); };
  for (int trial = 0; trial < (test::small() ? 4 : 150); ++trial) {
    TopK shape{up_to(4), spread_up_to(test::small() ? 3000 : 60000)};
    shape.k = spread_up_to(shape.columns);
    shape.order = up_to(2) == 1 ? Order::largest : Order::smallest;
    shape.row_stride = shape.columns + up_to(9) - 1;
    shape.type = test::small() ? Type::i32 : all_types[up_to(std::size(all_types)) - 1];
    Words lengths(up_to(2) == 1 ? shape.rows : 0);
    for (cl_uint& length : lengths) length = static_cast<cl_uint>(up_to(shape.columns + 9) - 1);
    const Pattern pattern = all_patterns[up_to(std::size(all_patterns)) - 1];
    check_pattern(shape, pattern, lengths, up_to(8));
  }
}
