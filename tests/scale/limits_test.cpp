// Each stated limit, and the growth of scratch and launches. The devices are mocks, so memory is never what refuses.
#include <doctest/doctest.h>

#include <functional>

#include "mock/jobs.hpp"

using clprim::Metric;
using clprim::Type;
using mock::Jobs;
using std::size_t;

namespace {

constexpr size_t mib = 1 << 20;
constexpr size_t most_indexed = 0xFFFFFFFF;

const mock::Device devices[] = {mock::nvidia(90), {}, mock::cpu()};

using Job = std::function<void(Jobs&, size_t)>;

void check_limit(const std::string& argument, size_t limit, const Job& job) {
  for (const mock::Device& device : devices) {
    INFO(argument, " on ", device.name);
    Jobs jobs(device);
    std::string message;
    try {
      job(jobs, limit + 1);
    } catch (const clprim::Error& error) {
      message = error.what();
    }
    for (const std::string& part : {argument, std::to_string(limit), std::to_string(limit + 1)}) {
      CHECK_MESSAGE(message.find(part) != std::string::npos, "no \"", part, "\" in: ", message);
    }
    CHECK(jobs.driver.tally().commands == 0);
    CHECK(jobs.driver.tally().builds.empty());
    CHECK_NOTHROW(job(jobs, limit));
  }
}

struct Cost {
  double scratch, commands;
};

Cost cost_of(const mock::Device& device, const Job& job, size_t size) {
  Jobs jobs(device);
  job(jobs, size);
  const mock::Tally& tally = jobs.driver.tally();
  return {static_cast<double>(jobs.engine.scratch_bytes()), static_cast<double>(tally.commands)};
}

// `most_scratch` is the operation's own promise at the larger size.
void check_growth(const std::string& name, size_t size, size_t most_scratch, const Job& job) {
  constexpr double rounding = 1.15, fixed_scratch = 16 * mib, fixed_commands = 4;
  for (const mock::Device& device : devices) {
    INFO(name, " on ", device.name);
    const Cost once = cost_of(device, job, size), tenfold = cost_of(device, job, 10 * size);
    CHECK(tenfold.scratch <= 10 * rounding * once.scratch + fixed_scratch);
    CHECK(tenfold.scratch <= static_cast<double>(most_scratch));
    CHECK(tenfold.commands <= 10 * (once.commands + fixed_commands));
  }
}

}  // namespace

TEST_CASE("each limit is accepted, and one past it is refused before anything is built or enqueued") {
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.compact(count); });
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.segments(count, 5); });
  check_limit("segments.count", most_indexed, [](Jobs& jobs, size_t segments) { jobs.segments(5, segments); });
  check_limit("records", most_indexed, [](Jobs& jobs, size_t records) { jobs.gather(5, records); });
  check_limit("records", most_indexed, [](Jobs& jobs, size_t records) { jobs.scatter(5, records); });
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.find_runs(count); });
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.move(count, 4, false); });
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.move(count, 4, true); });
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.histogram(count, Type::u8, {256}); });
  check_limit("bins.count", size_t{1} << 31, [](Jobs& jobs, size_t bins) { jobs.histogram(5, Type::u32, {bins}); });
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.search(count, 5); });
  check_limit("count", most_indexed, [](Jobs& jobs, size_t count) { jobs.sort(count); });
  check_limit("segments.count", most_indexed, [](Jobs& jobs, size_t count) { jobs.sort(99999, Type::u8, 0, count); });
  check_limit("columns", most_indexed, [](Jobs& jobs, size_t columns) { jobs.top_k(1, columns, 10); });
  check_limit("k", 5000, [](Jobs& jobs, size_t k) { jobs.top_k(1, 5000, k); });
  check_limit("rows", most_indexed, [](Jobs& jobs, size_t rows) { jobs.knn({rows, 4}, 1, 10); });
  check_limit("first_id", most_indexed - 7, [](Jobs& jobs, size_t id) {
    jobs.knn({7, 4, Metric::dot, Type::i8, id}, 1, 1);
  });
  check_limit("dim", 65536, [](Jobs& jobs, size_t dim) { jobs.knn({100, dim}, 100, 10); });
  check_limit("dim", 32768, [](Jobs& jobs, size_t dim) { jobs.knn({100, dim, Metric::l2}, 100, 10); });
  check_limit("dim", 32768, [](Jobs& jobs, size_t dim) { jobs.knn({100, dim, Metric::dot, Type::u8}, 100, 10); });
  check_limit("shards", most_indexed, [](Jobs& jobs, size_t shards) { jobs.merge(shards, 1); });
}

TEST_CASE("weights one past a limit are refused before they are read") {
  const auto make = [](Jobs& jobs, size_t n, size_t k, size_t experts) {
    clprim::detail::ops::make_weights(jobs.engine, {n, k, 4, 32, experts, {}, {}, {}});
  };
  check_limit("n", 1 << 30, [&](Jobs& jobs, size_t n) { make(jobs, n, 0, 1); });
  check_limit("k", 1 << 30, [&](Jobs& jobs, size_t k) { make(jobs, 0, k, 1); });
  check_limit("experts", 1 << 30, [&](Jobs& jobs, size_t experts) { make(jobs, 0, 0, experts); });
}

TEST_CASE("an append past the last id is refused") {
  Jobs jobs({});
  const clprim::Corpus corpus = jobs.corpus({most_indexed - 5, 4});
  const size_t commands = jobs.driver.tally().commands;
  CHECK_THROWS_AS(clprim::detail::ops::append(jobs.engine, corpus, jobs.any(), 6, {}), clprim::Error);
  CHECK(jobs.driver.tally().commands == commands);
  CHECK(clprim::detail::ops::append(jobs.engine, corpus, jobs.any(), 5, {}).shape().rows == most_indexed);
}

TEST_CASE("a device without f64 refuses sums in it, and takes its minimum") {
  Jobs jobs({});
  const auto no_f64 = doctest::Contains("no f64 arithmetic");
  CHECK_THROWS_WITH_AS(jobs.scan(5, Type::f64), no_f64, clprim::Error);
  CHECK_THROWS_WITH_AS(jobs.segments(5, 1, Type::f32, {clprim::Reduction::max, Type::f64}), no_f64, clprim::Error);
  CHECK(jobs.driver.tally().commands == 0);
  CHECK_NOTHROW(jobs.reduce(5, Type::f64, clprim::Reduction::min));
}

TEST_CASE("a device that would give wrong answers is refused") {
  mock::Device big_endian, short_loops;
  big_endian.little_endian = CL_FALSE;
  CHECK_THROWS_WITH_AS(Jobs{big_endian}, doctest::Contains("big-endian"), clprim::Error);
  short_loops.name = "llvmpipe";
  short_loops.group_limit = 1;
  CHECK_THROWS_WITH_AS(Jobs{short_loops}, doctest::Contains("ends long loops early"), clprim::Error);
}

TEST_CASE("a kernel whose private memory would crash Zink is refused there, and only there") {
  mock::Device device;
  device.platform = "rusticl";
  device.kernel_private_bytes = 16384;
  CHECK_NOTHROW(Jobs(device).scan(1000));
  device.name = "zink Vulkan 1.4";
  {
    Jobs jobs(device);
    CHECK_THROWS_WITH_AS(jobs.scan(1000), doctest::Contains("16384 bytes of private memory"), clprim::Error);
    CHECK(jobs.driver.tally().commands == 0);
  }
  --device.kernel_private_bytes;
  CHECK_NOTHROW(Jobs(device).scan(1000));
}

TEST_CASE("scratch and launches grow no faster than the job, at ten times the benchmark's sizes") {
  const auto sweep_scratch = [](size_t count) { return 10 * count * 4 / 20 + mib; };
  check_growth("scan", 1 << 28, sweep_scratch(1 << 28), [](Jobs& jobs, size_t count) { jobs.scan(count); });
  check_growth("segments", 1 << 28, sweep_scratch(1 << 28), [](Jobs& jobs, size_t n) { jobs.segments(n, n); });
  check_growth("segments' bound", 1 << 28, mib, [](Jobs& jobs, size_t bound) { jobs.segments(1000, bound); });
  check_growth("compaction", 1 << 28, sweep_scratch(1 << 28), [](Jobs& jobs, size_t count) { jobs.compact(count); });
  check_growth("runs", 1 << 26, sweep_scratch(1 << 26), [](Jobs& jobs, size_t count) { jobs.find_runs(count); });
  check_growth("partition", 1 << 26, sweep_scratch(1 << 26), [](Jobs& jobs, size_t n) { jobs.move(n, 4, true); });
  check_growth("histogram", 1 << 26, 16 * mib, [](Jobs& jobs, size_t n) { jobs.histogram(n, Type::u32, {65536}); });
  check_growth("search", 1 << 24, 0, [](Jobs& jobs, size_t count) { jobs.search(count, count); });

  const auto top_k_scratch = [](size_t values) { return 10 * values + 16 * mib; };
  check_growth("top_k, columns", 1 << 26, top_k_scratch(1 << 26), [](Jobs& jobs, size_t n) { jobs.top_k(1, n, 1024); });
  check_growth("top_k, k", 100000, top_k_scratch(1 << 26), [](Jobs& jobs, size_t k) { jobs.top_k(1, 1 << 26, k); });
  check_growth("top_k, rows", 64, top_k_scratch(64 * 128256), [](Jobs& jobs, size_t n) { jobs.top_k(n, 128256, 50); });
  check_growth("top_k, short rows", 4096, top_k_scratch(4096 * 256),
               [](Jobs& jobs, size_t n) { jobs.top_k(n, 256, 8); });

  check_growth("kNN, rows", 1000000, 256 * mib, [](Jobs& jobs, size_t n) { jobs.knn({n, 768}, 1024, 10); });
  check_growth("kNN, queries", 1024, 256 * mib, [](Jobs& jobs, size_t n) { jobs.knn({1000000, 128}, n, 100); });
  check_growth("kNN, k of 2,048", 1000000, 256 * mib, [](Jobs& jobs, size_t n) { jobs.knn({n, 768}, 1024, 2048); });

  const clprim::QuantMatrix weights = mock::zero_weights(1024, 4096);
  check_growth("matmul, m", 2048, SIZE_MAX, [&](Jobs& jobs, size_t m) { jobs.matmul(weights, m); });
}

TEST_CASE("a sort's scratch is one copy of its keys and values, and tables of at most 5% or a fixed size") {
  for (const mock::Device& device : devices) {
    Jobs jobs(device);
    for (size_t count = 1000; count <= most_indexed; count = count * 5 / 2) {
      for (const Type type : {Type::u16, Type::u32, Type::f64}) {
        const size_t key_bytes = type == Type::u16 ? 2 : type == Type::u32 ? 4 : 8;
        for (const size_t value_bytes : {0, 4, 8, 12}) {
          for (const size_t segments : {0, 100}) {
            INFO(count, " pairs of ", key_bytes, " and ", value_bytes, " bytes, ", segments, " segments, ",
                 device.name);
            jobs.engine.release_scratch();
            jobs.sort(count, type, value_bytes, segments);
            const size_t copy = count * (key_bytes + value_bytes);
            CHECK(jobs.engine.scratch_bytes() <= copy + std::max<size_t>(copy / 20, copy / 64 + 160 * 1024));
          }
        }
      }
    }
  }
}

TEST_CASE("a sort whose scratch passes the largest buffer is refused before anything is enqueued") {
  for (mock::Device device : devices) {
    device.buffer_bytes = 64 * mib;
    Jobs jobs(device);
    CHECK_THROWS_WITH_AS(jobs.sort(10 * mib), doctest::Contains("largest buffer (67108864)"), clprim::Error);
    CHECK(jobs.driver.tally().commands == 0);
    CHECK_NOTHROW(jobs.sort(7 * mib));
  }
}
