// sort, sort_pairs and sort_indices, on every route.
#include "ops/sort/plan.hpp"
#include "runtime/access.hpp"
#include "runtime/runtime.hpp"
#include "sort/trial.hpp"
#include "tuning/tuning.hpp"

using namespace test;
using clprim::Order;
using clprim::Type;
using clprim::detail::Capability;

namespace {

using Settings = std::vector<std::pair<const char*, std::size_t>>;

bool on_a_gpu() { return !small() && (device().getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) == 0; }

// Tiles of a few hundred keys, so that a few thousand reach every route, and a CPU's driver builds them quickly.
Settings tiny(Settings more = {}) {
  more.insert(more.begin(), {{"sort_group", 64},
                             {"sort_items", 3},
                             {"sort_short_count", 0},
                             {"sort_one_launch_count", 0},
                             {"sort_one_group_count", 192},
                             {"sort_one_group_items", 3},
                             {"sort_segment_group", 64},
                             {"sort_segment_items", 3},
                             {"sort_merge_items", 2},
                             {"sort_cells_per_unit", 20},
                             {"sort_cpu_alone", 192}});
  return more;
}

// A workspace of its own, with tiny tiles.
clprim::detail::Runtime& make_tiny(clprim::Workspace& own) {
  clprim::detail::Runtime& runtime = *clprim::detail::Access::runtime(clprim::detail::Access::engine(own));
  for (const auto& [name, value] : tiny()) clprim::detail::set_tunable(*runtime.tuning, name, value);
  return runtime;
}

struct Way {
  const char* route;
  std::size_t count;
  Settings settings;
};

// The routes of a whole array.
std::vector<Way> ways() {
  const std::size_t many = small() ? 1000 : 9001;
  std::vector<Way> found{{"one_group", 190, tiny()},
                         {"two_pass", many, tiny({{"sort_look_back", 0}, {"sort_cpu_split", 0}})}};
  if (family() == "cpu") found.push_back({"split", many, tiny()});
  if (facts().has(Capability::ordered_groups)) {
    found.push_back({"look_back", many, tiny()});
    found.push_back({"one_launch", many, tiny({{"sort_one_launch_count", many}})});
  }
  return found;
}

// Calls `change` on a trial of each route, and checks that.
template <class Change>
void on_every_route(Type type, Change change, const std::string& suffix = "") {
  for (const Way& way : ways()) {
    const Tuned tuned(way.settings);
    Trial trial{mixed_keys(way.count, type), type};
    change(trial);
    const std::string taken = check_sort(trial);
    // A single digit leaves nothing to split.
    if (way.route != std::string("split") || taken.find("two_pass") != 0) CHECK_EQ(taken, way.route + suffix);
  }
}

std::vector<cl_uint> offsets_of(const std::vector<std::size_t>& lengths, cl_uint first = 0) {
  std::vector<cl_uint> offsets{first};
  for (const std::size_t length : lengths) offsets.push_back(offsets.back() + static_cast<cl_uint>(length));
  return offsets;
}

// Empty, tiny, short and long segments in turn, with a few elements before and after them all.
Trial segmented(Type type, std::size_t segments, std::size_t longest, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<std::size_t> lengths(segments);
  for (std::size_t& length : lengths) length = engine() % (longest + 1) >> engine() % 10;
  Trial trial{{}, type};
  trial.offsets = offsets_of(lengths, 7);
  trial.keys = mixed_keys(trial.offsets.back() + 5, type, seed);
  return trial;
}

}  // namespace

TEST_CASE("every type sorts stably in both orders, and keeps its bits") {
  for (const Type type : types_to_try({Type::u32, Type::i32, Type::f64}, {Type::i32})) {
    for (const Order order : {Order::smallest, Order::largest}) {
      on_every_route(type, [&](Trial& trial) { trial.options.order = order; });
    }
  }
}

TEST_CASE("the cases that have broken other sorts") {
  const Tuned tuned(tiny());
  const Array<cl_uint> keys(std::vector<cl_uint>{1, 1, 2}), values(std::vector<cl_uint>{'a', 'b', 'c'});
  workspace().sort_pairs(keys, values, keys, values, {3}, {Order::largest});
  CHECK_SAME(values.read(), {'c', 'a', 'b'});
  if (small()) return;

  const Array<cl_ulong> zeros(std::vector<cl_ulong>{0, 1ULL << 63, 0});
  workspace().sort_pairs(zeros, values, zeros, values, {3, Type::f64});
  CHECK_SAME(zeros.read(), {0, 1ULL << 63, 0});
  CHECK_SAME(values.read(), {'c', 'a', 'b'});
}

TEST_CASE("keys alone, and indices with and without their keys") {
  for (const Carried carried : {Carried::indices, Carried::only_indices}) {
    on_every_route(Type::u32, [&](Trial& trial) { trial.carried = carried; });
  }
  for (const Type type : types_to_try({Type::f16}, {})) {
    on_every_route(type, [&](Trial& trial) { trial.carried = Carried::nothing; });
  }
}

TEST_CASE("a range of bits sorts by those alone, in place or not, and an empty one copies") {
  for (const auto& range : {std::pair{5U, 23U}, {0U, 1U}, {9U, 9U}, {11U, 64U}, {40U, 50U}}) {
    for (const bool in_place : {false, true}) {
      on_every_route(Type::u32, [&](Trial& trial) {
        trial.options = {in_place ? Order::largest : Order::smallest, range.first, range.second};
        trial.keys_in_place = in_place && range.first % 2 != 0;
        trial.values_in_place = in_place && range.second != 64;
      });
    }
    if (small()) break;
  }
}

TEST_CASE("outputs may be write-only") {
  on_every_route(Type::u32, [](Trial& trial) { trial.output_flags = CL_MEM_WRITE_ONLY; });
}

TEST_CASE("values have any size") {
  for (const std::size_t bytes : on_a_gpu() ? std::vector<std::size_t>{1, 2, 3, 6, 8} : std::vector<std::size_t>{7}) {
    if (!small()) on_every_route(Type::i8, [&](Trial& trial) { trial.options.value_bytes = bytes; });
  }
  for (const std::size_t bytes : {12, 13}) {
    const auto widen = [&](Trial& trial) {
      trial.options.value_bytes = bytes;
      trial.values_in_place = bytes == 12;
      trial.live = trial.keys.size() - 9;
    };
    on_every_route(Type::u32, widen, "+gather");
  }
}

TEST_CASE("wide values sort in place by short keys, in one copy's scratch") {
  if (small()) return skip("this needs a long input");
  for (const std::size_t bytes : {12, 13}) {
    clprim::Workspace fresh(queue());
    make_tiny(fresh);
    Trial trial{mixed_keys(50000, Type::i8), Type::i8};
    trial.options.value_bytes = bytes;
    trial.values_in_place = true;
    check_sort(trial, fresh);
    CHECK_LE(fresh.scratch_bytes(), trial.keys.size() * (1 + bytes) * 21 / 20);
  }
}

TEST_CASE("a device count limits the keys, and the rest are not written") {
  for (const std::size_t live : {0, 1, 193, 777, 1 << 30}) {
    on_every_route(Type::u32, [&](Trial& trial) { trial.live = live; });
  }
}

TEST_CASE("sorted, reversed, equal and few-valued keys") {
  for (const Bits step : {Bits{1}, ~Bits{0}, Bits{0}, Bits{1} << 30}) {
    on_every_route(Type::u32, [&](Trial& trial) {
      for (std::size_t i = 0; i < trial.keys.size(); ++i) trial.keys[i] = cut_to(~Bits{0} + i * step, Type::u32);
    });
  }
}

TEST_CASE("consecutive ids, which a CPU scatters a line at a time") {
  if (small() || family() != "cpu") return skip("needs the CPU's kernels, and many keys");
  const auto ids = [](Type type, Carried carried, std::size_t value_bytes = 4) {
    Trial trial{std::vector<Bits>(1 << 16), type, carried};
    std::iota(trial.keys.begin(), trial.keys.end(), 0);
    std::shuffle(trial.keys.begin(), trial.keys.end(), std::mt19937(1));
    trial.options.value_bytes = value_bytes;
    trial.keys.insert(trial.keys.begin(), 7, 0);  // So that each digit starts and ends within a line.
    trial.offsets = offsets_of({1 << 16}, 7);
    return trial;
  };
  const Tuned tuned(Settings{{"sort_cpu_alone", 1 << 17}});
  check_sort(ids(Type::f16, Carried::nothing));
  check_sort(ids(Type::u32, Carried::only_indices));
  check_sort(ids(Type::u32, Carried::values, 3));
  check_sort(ids(Type::f64, Carried::values));
}

TEST_CASE("lengths around a tile and a cell") {
  const Tuned tuned(tiny());
  for (const std::size_t count : {1, 2, 16, 17, 128, 129, 191, 192, 193, 383, 384, 385}) {
    check_sort({mixed_keys(count, Type::u32)});
  }
}

TEST_CASE("a weak GPU's plan, whose launches may do little") {
  const Tuned tuned(tiny({{"launch_kilowork", 1}, {"sort_cells_per_unit", 1}, {"sort_stripes_per_unit", 1}}));
  check_sort({mixed_keys(small() ? 1500 : 100000, Type::u32)});
  check_sort(segmented(Type::u32, small() ? 12 : 900, 900, 4));
}

TEST_CASE("the device's own tiles sort") {
  if (small() || (family() != "cpu" && !on_a_gpu())) return skip("a CPU's driver is slow to build large tiles");
  for (const Type type : {Type::u32, Type::f64}) {
    for (const std::size_t count : {1000, 4096, 8192, 8193, 70001, 300001}) check_sort({mixed_keys(count, type), type});
    for (const std::size_t longest : {60, 320, 3000, 100000}) {
      check_sort(segmented(type, 2000000 / longest, longest, 3));
    }
    if (!facts().has(Capability::ordered_groups)) continue;
    for (const std::size_t long_bytes : {0, 1 << 30}) {
      const Tuned tuned({{"sort_one_launch_count", 0}, {"sort_long_bytes", long_bytes}});
      CHECK_EQ(check_sort({mixed_keys(300001, type), type}), "look_back");
    }
  }
}

TEST_CASE("segments of mixed lengths, by offsets") {
  const Tuned tuned(tiny());
  for (const Type type : types_to_try({Type::u32}, {Type::u32})) {
    for (const std::size_t longest : {40, 192, 2500}) {
      Trial trial = segmented(type, (small() ? 5000 : 60000) / longest + 4, longest, 5);
      CHECK_EQ(check_sort(trial), "segments");
      if (small()) continue;
      trial.options.order = Order::largest;
      trial.keys_in_place = trial.values_in_place = true;
      trial.live = trial.keys.size() * 3 / 4;
      CHECK_EQ(check_sort(trial), "segments");
    }
  }
}

TEST_CASE("segments take indices, ranges of bits, wide values and a count on the device") {
  const Tuned tuned(tiny());
  Trial trial = segmented(Type::u32, small() ? 12 : 80, 900, 6);
  trial.live_segments = trial.offsets.size() - 4;
  trial.carried = Carried::only_indices;
  CHECK_EQ(check_sort(trial), "segments");
  trial.carried = Carried::values;
  trial.options = {Order::smallest, 3, 8, 12};
  trial.values_in_place = true;
  CHECK_EQ(check_sort(trial), "segments+gather");
  trial.live_segments = 0;
  CHECK_EQ(check_sort(trial), "segments+gather");
}

TEST_CASE("rows of equal length") {
  const Tuned tuned(tiny());
  for (const std::size_t length : {1, 5, 41, 64, 65, 192, 193, 700}) {
    Trial trial{mixed_keys((1000 / length + 2) * length, Type::u32)};
    trial.rows = trial.keys.size() / length;
    trial.carried = Carried::indices;
    CHECK_EQ(check_sort(trial), length <= 192 ? "short_segments" : "segments");
  }
}

TEST_CASE("one segment of half the elements, among many empty and tiny ones") {
  const Tuned tuned(tiny());
  const std::size_t half = small() ? 600 : 20000;
  std::vector<std::size_t> lengths(6 * half);
  for (std::size_t i = 0; i < 2 * half; i += 4) lengths[i] = 2;
  lengths[half + 1] = half;
  Trial trial{mixed_keys(2 * half, Type::u32)};
  trial.offsets = offsets_of(lengths);
  CHECK_EQ(check_sort(trial), "segments");
}

TEST_CASE("offsets that do not ascend stay within the arrays") {
  if (small()) return skip("overlapping segments race, which the checking drivers report");
  const Tuned tuned(tiny());
  constexpr std::size_t count = 5000;
  const Array<cl_uint> keys(random_bits<cl_uint>(count, 1), 1), sorted(count, 1), indices(count, 1);
  for (const cl_uint range : {300U, 6000U, ~0U}) {
    std::vector<cl_uint> offsets = random_bits<cl_uint>(100, range);
    for (cl_uint& offset : offsets) offset %= range;
    workspace().sort_indices(keys, sorted, indices, {count, Type::u32, {}, {99, Array<cl_uint>(offsets)}});
    CHECK_EQ(sorted.read().size(), count);  // Reading checks the guards.
    CHECK_EQ(indices.read().size(), count);
  }
  CHECK_EQ(check_sort(segmented(Type::u32, 30, 900, 8)), "segments");
}

// PoCL hands work-groups to its threads in order and runs each to its end, which is all that a look-back needs.
TEST_CASE("the kernels whose work-groups wait for each other sort on PoCL's threads too") {
  const bool is_pocl =
      cl::Platform(device().getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>() == "Portable Computing Language";
  if (!is_pocl || family() == "cpu") return skip("this needs the GPU kernels on PoCL");
  clprim::Workspace ordered(queue());
  clprim::detail::Runtime& runtime = make_tiny(ordered);
  runtime.facts.add(Capability::ordered_groups);
  for (const std::string taken : {"look_back", "one_launch"}) {
    for (const unsigned end_bit : {32U, 17U, 32U}) {
      Trial trial{mixed_keys(9001, Type::u32, end_bit)};
      trial.options.end_bit = end_bit;
      trial.live = 8000 + 30 * end_bit;
      CHECK_EQ(check_sort(trial, ordered), taken);
    }
    runtime.tuning->sort_one_launch_count = 9001;
  }
  for (const std::size_t longest : {40, 2500}) {
    CHECK_EQ(check_sort(segmented(Type::u32, 80, longest, 9), ordered), "segments");
  }
}

TEST_CASE("nothing to sort launches nothing") {
  const Array<cl_uint> keys(4), sorted(4);
  workspace().sort(keys, sorted, {0});
  CHECK_EQ(route(), "empty");
  workspace().sort(keys, sorted, {4, Type::u32, {}, {0, Array<cl_uint>(std::vector<cl_uint>{0})}});
  CHECK_EQ(route(), "empty");
}

TEST_CASE("bad arguments are refused, and nothing is written") {
  const std::vector<cl_uint> numbers = random_bits<cl_uint>(100, 1);
  const Array<cl_uint> keys(numbers), values(numbers), sorted(100), more(100), fixed(numbers, 0, CL_MEM_READ_ONLY);
  const cl::Buffer exact(context(), CL_MEM_READ_WRITE, 400);
  clprim::Workspace& on = workspace();
  check_refused([&] { on.sort(keys, sorted, {}); }, {"sort", "count"});
  check_refused([&] { on.sort(exact, sorted, {101}); }, {"keys", "101", "100"});
  check_refused([&] { on.sort(exact, sorted, {51, Type::u64}); }, {"keys", "51", "50"});
  check_refused([&] { on.sort(keys, sorted, {std::size_t{1} << 32}); }, {"count", "4294967295"});
  check_refused([&] { on.sort(keys, {}, {100}); }, {"sorted_keys", "required"});
  check_refused([&] { on.sort(keys, {keys.buffer(), 1}, {99}); }, {"sorted_keys", "overlaps"});
  check_refused([&] { on.sort(fixed, fixed, {100}); }, {"sorted_keys", "READ_ONLY"});
  check_refused([&] { on.sort(keys, sorted, {100, static_cast<Type>(12)}); }, {"type", "12"});
  check_refused([&] { on.sort(keys, sorted, {100}, {static_cast<Order>(2)}); }, {"order", "2"});
  check_refused([&] { on.sort(keys, sorted, {100}, {Order::smallest, 9, 8}); }, {"begin_bit", "9", "8"});
  check_refused([&] { on.sort(keys, sorted, {100, Type::f32}, {Order::smallest, 0, 31}); }, {"unsigned", "f32"});
  check_refused([&] { on.sort(keys, sorted, {100, Type::u32, {}, {7}}); }, {"multiple", "7"});
  check_refused([&] { on.sort(keys, sorted, {100, Type::u32, {}, {100, exact}}); }, {"segments.offsets", "101"});
  check_refused([&] { on.sort(keys, sorted, {100, Type::u32, sorted}); }, {"overlaps", "device_count"});
  check_refused([&] { on.sort_pairs(keys, {}, sorted, more, {100}); }, {"sort_pairs", "values", "required"});
  check_refused([&] { on.sort_pairs(keys, values, sorted, sorted, {100}); }, {"sorted_values", "overlaps"});
  check_refused([&] { on.sort_pairs(keys, values, values, keys, {100}); }, {"overlaps"});
  check_refused(
      [&] {
        on.sort_pairs(keys, values, sorted, more, {100}, {Order::smallest, 0, 64, 0});
      },
      {"value_bytes"});
  check_refused(
      [&] {
        on.sort_pairs(keys, exact, sorted, more, {100}, {Order::smallest, 0, 64, 5});
      },
      {"values", "80"});
  check_refused([&] { on.sort_indices(keys, {}, keys, {100}); }, {"sort_indices", "indices", "overlaps"});
  check_refused([&] { on.sort_indices(keys, sorted, {}, {100}); }, {"indices", "required"});
  CHECK_SAME(keys.read(), numbers);
  CHECK_SAME(sorted.read(), std::vector(100, Array<cl_uint>::untouched()));
  CHECK_SAME(more.read(), std::vector(100, Array<cl_uint>::untouched()));
}

TEST_CASE("the examples of docs/sort.md") {
  const Tuned tuned(tiny());
  const cl::CommandQueue& queue = test::queue();
  clprim::Workspace& workspace = test::workspace();
  const auto read = [&](const cl::Buffer& buffer) {
    std::vector<cl_uint> words(4);
    cl::copy(queue, buffer, words.begin(), words.end());
    return words;
  };

  const auto upload = [&](std::vector<cl_uint> words) { return cl::Buffer(queue, words.begin(), words.end(), false); };
  const cl::Buffer keys = upload({30, 10, 20, 10}), values = upload({1, 2, 3, 4});
  const cl::Buffer sorted = upload({0, 0, 0, 0}), indices = upload({0, 0, 0, 0});
  workspace.sort(keys, sorted, {4});                                         // sorted: 10 10 20 30
  workspace.sort_pairs(keys, values, sorted, values, {4});                   // values, in place: 2 4 3 1
  workspace.sort_indices(keys, {}, indices, {4}, {clprim::Order::largest});  // indices: 0 2 1 3

  CHECK_SAME(read(sorted), {10, 10, 20, 30});
  CHECK_SAME(read(values), {2, 4, 3, 1});
  CHECK_SAME(read(indices), {0, 2, 1, 3});

  clprim::Elements elements{4};
  elements.segments = {2, upload({0, 3, 4})};               // Two segments: keys 0 to 2, and key 3.
  workspace.sort_indices(keys, sorted, indices, elements);  // sorted: 10 20 30, 10
  elements.segments = {2};                                  // Two rows of equal length.
  workspace.sort_indices(keys, {}, indices, elements);      // indices: 1 0, 3 2

  CHECK_SAME(read(sorted), {10, 20, 30, 10});
  CHECK_SAME(read(indices), {1, 0, 3, 2});
}
