// Scan and reduce by segments, against plain loops on the host.
#include "ops/segments/plan.hpp"
#include "scan/operators.hpp"
#include "tuning/tuning.hpp"

using clprim::Elements;
using clprim::Reduction;
using clprim::Type;
using std::size_t;
using test::Array;
using test::workspace;

namespace {

using Offsets = std::vector<cl_uint>;

const auto u32_sum = test::built_in<cl_uint>(Type::u32, Reduction::sum);

// Small pieces, so that short inputs have many. On a CPU they also build soonest.
test::Tuned small_pieces() {
  return test::Tuned({{"segments_group", 64}, {"segments_run_bytes", 32}, {"cpu_chunk", 1024}});
}

struct Layout {
  size_t count = 0;
  Offsets offsets;
  bool as_rows = false;  // The offsets are not passed.
  std::optional<size_t> live_count{}, live_segments{};

  size_t segments() const { return offsets.size() - 1; }

  Layout& add(size_t times, size_t length) {
    for (size_t i = 0; i < times; ++i) offsets.push_back(static_cast<cl_uint>(count += length));
    return *this;
  }
  Layout& add_random(size_t times, size_t longest) {
    for (const cl_uint bits : test::random_bits<cl_uint>(times, static_cast<unsigned>(count))) {
      add(1, bits % (longest + 1));
    }
    return *this;
  }

  Elements elements(Type type) const {
    Elements made{count, type, {}, {segments()}};
    if (!as_rows) made.segments.offsets = Array<cl_uint>(offsets, 1, CL_MEM_READ_ONLY);
    if (live_count) made.device_count = test::device_count(*live_count);
    if (live_segments) made.segments.device_count = test::device_count(*live_segments);
    return made;
  }
};

Layout starting_at(size_t first) { return {first, {static_cast<cl_uint>(first)}}; }

Layout rows(size_t count, size_t length) {
  Layout layout = starting_at(0).add(count, length);
  layout.as_rows = true;
  return layout;
}

// Tiny, empty and long ones, with elements before and after them all.
Layout mixed() {
  Layout layout = starting_at(45).add_random(400, 6).add(1, 3000).add(1500, 0).add_random(8, 500).add(3, 0);
  layout.count += 70;
  return layout;
}

// Reduces, scans, and scans exclusively, in place if the types allow. Each must take this route.
template <class In, class Out>
void check(const test::Monoid<In, Out>& monoid, const Layout& layout, const std::string& route) {
  const std::vector<In> inputs = monoid.inputs(layout.count);
  std::vector<Out> totals(layout.segments(), Array<Out>::untouched()), inclusive(layout.count, Array<Out>::untouched());
  std::vector<Out> exclusive = inclusive;
  if constexpr (std::is_same_v<In, Out>) exclusive = inputs;
  const Array<Out> data(exclusive, 2);
  const size_t count = std::min(layout.count, layout.live_count.value_or(SIZE_MAX));
  for (size_t i = 0; i < std::min(layout.segments(), layout.live_segments.value_or(SIZE_MAX)); ++i) {
    const size_t begin = layout.offsets[i], end = std::min<size_t>(layout.offsets[i + 1], count);
    totals[i] = monoid.scan(inputs, begin, end, false, inclusive);
    monoid.scan(inputs, begin, end, true, exclusive);
  }

  const Elements elements = layout.elements(monoid.type);
  const Array<In> input(inputs, 3, CL_MEM_READ_ONLY);
  const Array<Out> results(totals.size(), 1, CL_MEM_WRITE_ONLY), output(layout.count, 5, CL_MEM_WRITE_ONLY);
  workspace().reduce(input, results, elements, monoid.op);
  CHECK(test::route() == test::family() + "/" + route);
  CHECK_SAME(results.read(), totals);
  workspace().scan(input, output, elements, {false, monoid.op});
  CHECK(test::route() == (layout.count == 0 ? "empty" : test::family() + "/" + route));
  CHECK_SAME(output.read(), inclusive);
  workspace().scan(std::is_same_v<In, Out> ? clprim::View(data) : input, data, elements, {true, monoid.op});
  CHECK_SAME(data.read(), exclusive);
}

}  // namespace

TEST_CASE("segments: each of the four scans and reduce start again at every segment") {
  const test::Tuned tuned = small_pieces();
  const std::vector<cl_uint> digits{3, 1, 4, 1, 5, 9, 2, 6}, inclusive{3, 4, 8, 1, 6, 15, 17, 6},
      exclusive{0, 3, 4, 0, 1, 6, 15, 0};
  const Elements elements{8, Type::u32, {}, {4, Array<cl_uint>(Offsets{0, 3, 3, 7, 8})}};
  const Array<cl_uint> input(digits), output(8), first(digits), second(digits), totals(4);
  workspace().inclusive_scan(input, output, elements);
  CHECK_SAME(output.read(), inclusive);
  workspace().exclusive_scan(input, output, elements);
  CHECK_SAME(output.read(), exclusive);
  workspace().inclusive_scan_in_place(first, elements);
  CHECK_SAME(first.read(), inclusive);
  workspace().exclusive_scan_in_place(second, elements);
  CHECK_SAME(second.read(), exclusive);
  workspace().reduce(input, totals, elements, Reduction::sum);
  CHECK_SAME(totals.read(), std::vector<cl_uint>{8, 0, 17, 6});
}

TEST_CASE("segments: any lengths, on every way across work-groups") {
  const test::Tuned tuned = small_pieces();
  for (const test::Crossing& crossing : test::crossings()) {
    const test::Tuned way(crossing.tuning);
    check(u32_sum, mixed(), "merge_path");
    // More pieces than a group has items.
    if (!test::small()) check(u32_sum, starting_at(0).add(1, 70000).add_random(30, 5000).add(5000, 1), "merge_path");
  }
  check(u32_sum, starting_at(3).add_random(400, 34), "merge_path");  // On both sides of what a CPU takes by eights.
  check(u32_sum, starting_at(7).add_random(40, 9), "whole_segments");
  check(u32_sum, starting_at(0).add(3, 0), "whole_segments");
  check(u32_sum, starting_at(0).add(5000, 0), "merge_path");
}

TEST_CASE("segments: ends at and beside the edges of pieces") {
  if (test::small()) return test::skip("many layouts");
  const test::Tuned tuned = small_pieces();
  const size_t step = clprim::detail::plan_segments({1 << 20}, test::facts(), test::tuning()).step;
  for (size_t length = step - 3; length <= step + 1; ++length) {
    CAPTURE(length);
    check(u32_sum, starting_at(0).add(40, length), "merge_path");
    check(u32_sum, starting_at(0).add(12, 2 * step + length), "merge_path");
    check(u32_sum, starting_at(31).add(1, length).add(step, 0).add(4, length).add(2, 0), "merge_path");
  }
}

TEST_CASE("segments: one of half the elements, among millions of empty and tiny ones") {
  if (test::small()) return test::skip("a large size");
  const size_t tiny = test::large(400000);
  const Layout layout = starting_at(0).add_random(tiny, 3).add(4 * tiny, 0).add(1, 3 * tiny).add_random(tiny, 3);
  check(u32_sum, layout, "merge_path");
  const test::Tuned crowded({{"segments_spares_per_unit", 1}, {"segments_pieces_per_spare", 64}});
  check(u32_sum, layout, "merge_path");
}

TEST_CASE("segments: equal rows") {
  const test::Tuned tuned = small_pieces();
  check(u32_sum, rows(1100, 1), "whole_segments");
  check(u32_sum, rows(50, 101), "whole_segments");
  check(u32_sum, rows(3, 1777), "merge_path");
  check(u32_sum, rows(5, 0), "whole_segments");
}

TEST_CASE("segments: device counts of the elements and of the segments, and offsets past the end") {
  const test::Tuned tuned = small_pieces();
  for (Layout layout : {mixed(), rows(50, 101), rows(3, 1777)}) {
    const char* route = layout.segments() == 50 ? "whole_segments" : "merge_path";
    for (const auto& [count, segments] :
         {std::pair<size_t, size_t>{2000, 0xFFFFFFFF}, {0xFFFFFFFF, layout.segments() / 2}, {0, 2}, {9, 0}}) {
      layout.live_count = count, layout.live_segments = segments;
      check(u32_sum, layout, route);
      if (test::small()) break;
    }
  }
  Layout past = starting_at(0).add_random(60, 200);
  past.count /= 2;
  past.offsets.resize(2000, 0xFFFFFFFF);
  check(u32_sum, past, "merge_path");
}

TEST_CASE("segments: offsets that do not ascend touch nothing outside the ranges") {
  const test::Tuned tuned = small_pieces();
  for (const cl_uint count : {100, 4000}) {
    Offsets wild = test::random_bits<cl_uint>(count / 4, 1), shuffled = wild, descending = wild, jagged = wild;
    for (size_t i = 0; i < wild.size(); ++i) {
      shuffled[i] %= count;
      descending[i] = static_cast<cl_uint>(count - 4 * i);
      jagged[i] = i % 2 == 0 ? 0 : 0xFFFFFFFF;
    }
    shuffled.front() = wild.front() = 0, shuffled.back() = count;
    for (const Offsets& offsets : {wild, shuffled, descending, jagged}) {
      const Elements elements = Layout{count, offsets}.elements(Type::u32);
      const Array<cl_uint> ones(std::vector<cl_uint>(count, 1)), totals(offsets.size() - 1), sums(count);
      workspace().reduce(ones, totals, elements, Reduction::sum);
      workspace().inclusive_scan(ones, sums, elements);
      // Reading checks the guards. A sum that took in a guard would be far above the count.
      for (const cl_uint total : totals.read()) REQUIRE(total <= count);
      for (const cl_uint sum : sums.read()) REQUIRE((sum <= count || sum == Array<cl_uint>::untouched()));
    }
  }
}

TEST_CASE("segments: products of matrices keep their order") {
  const test::Tuned tuned = small_pieces();
  check(test::matrix_product<2>(), mixed(), "merge_path");
}

TEST_CASE("segments: other types and operators") {
  if (test::small()) return test::skip("several builds");
  const test::Tuned tuned = small_pieces();
  check(test::built_in<cl_short, cl_long>(Type::i16, Reduction::min, Type::i64), mixed(), "merge_path");
}

TEST_CASE("segments: every type and operator, in the usual tiles") {
  if (!test::builds_quickly()) return test::skip("many builds");
  const Layout layout = mixed().add(1, 0).add_random(3000, 200).add(1, 100000);
  check(test::built_in<cl_uchar, cl_uint>(Type::u8, Reduction::sum, Type::u32), layout, "merge_path");
  check(test::built_in<cl_int, cl_long>(Type::i32, Reduction::sum, Type::i64), layout, "merge_path");
  check(test::built_in<float>(Type::f32, Reduction::max), layout, "merge_path");
  check(test::built_in<double>(Type::f64, Reduction::min), layout, "merge_path");
  if (test::facts().has_f64) check(test::built_in<double>(Type::f64, Reduction::sum), layout, "merge_path");
  check(test::matrix_product<3>(), layout, "merge_path");
  check(test::matrix_product<4>(), layout, "merge_path");
}

TEST_CASE("segments: f32 sums are within 1e-5 at any length, and have the same bits at any offset") {
  if (test::small()) return test::skip("a large size");
  const test::Tuned tuned = small_pieces();
  const Layout layout = starting_at(0).add(1, 5).add(1, 262144).add_random(100, 3000).add(1, test::large(1 << 21));
  const std::vector<float> tenths(layout.count, 0.1F);
  const auto run = [&](size_t offset) {
    const Array<float> input(tenths, offset), sums(layout.count, offset), totals(layout.segments(), offset);
    workspace().inclusive_scan(input, sums, layout.elements(Type::f32));
    workspace().reduce(input, totals, layout.elements(Type::f32), Reduction::sum);
    return std::pair(sums.read(), totals.read());
  };
  const auto [sums, totals] = run(0);
  double worst = 0;
  const auto compare = [&](float sum, size_t terms) {
    worst = std::max(worst, std::abs(sum / (double{0.1F} * static_cast<double>(terms)) - 1));
  };
  for (size_t i = 0; i < layout.segments(); ++i) {
    const size_t begin = layout.offsets[i], end = layout.offsets[i + 1];
    for (size_t at = begin; at < end; ++at) compare(sums[at], at + 1 - begin);
    if (begin != end) compare(totals[i], end - begin);
  }
  CHECK(worst < 1e-5);
  CHECK(run(3) == std::pair(sums, totals));
}

TEST_CASE("segments: bad arguments are refused, and nothing is written") {
  const Array<cl_uint> input(12), output(12), offsets(4);
  const Elements by_offsets{12, Type::u32, {}, {3, offsets}};
  test::check_refused(
      [&] {
        workspace().scan(input, output, by_offsets, {false, {}, Array<cl_uint>(1)});
      },
      {"scan", "total", "segments"});
  test::check_refused(
      [&] {
        workspace().inclusive_scan(input, output, {12, Type::u32, {}, {5}});
      },
      {"12", "not a multiple", "5"});
  test::check_refused(
      [&] {
        workspace().reduce(input, output, {12, Type::u32, {}, {1000, offsets}}, Reduction::sum);
      },
      {"segments.offsets needs 1001"});
  const Array<cl_uint> many(1001);
  test::check_refused(
      [&] {
        workspace().reduce(input, output, {12, Type::u32, {}, {1000, many}}, Reduction::sum);
      },
      {"result needs 1000"});
  test::check_refused([&] { workspace().reduce(input, offsets, by_offsets, Reduction::sum); }, {"overlaps"});
  workspace().reduce(input, output, {12, Type::u32, {}, {0, offsets}}, Reduction::sum);
  CHECK(test::route() == "empty");
  CHECK_SAME(output.read(), std::vector<cl_uint>(12, Array<cl_uint>::untouched()));
}

TEST_CASE("segments: a plan's size follows the elements, not the bound on the segments") {
  using namespace clprim::detail;
  for (const Shape shape : {Shape::gpu, Shape::cpu}) {
    DeviceFacts facts;
    facts.shape = shape;
    for (const size_t count : {size_t{0}, size_t{1000}, 1024 * mib, max_indexed}) {
      const SegmentsPlan few = plan_segments({count, 1000 * kib}, facts, {});
      const SegmentsPlan many = plan_segments({count, max_indexed}, facts, {});
      CHECK(few.pieces * few.step > count);
      CHECK(many.pieces <= few.pieces * 5 / 4 + 16 * facts.compute_units + 1);
    }
  }
}
