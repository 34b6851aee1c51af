// What GPUs that are not at hand need of the host code, on mock devices.
#include <doctest/doctest.h>

#include <algorithm>

#include "mock/shapes.hpp"

using mock::Jobs;
using std::size_t;

namespace {

// Whether a program of an operation, not of a proof, was built with this among its options.
bool built_with(const Jobs& jobs, const std::string& option) {
  const auto& builds = jobs.driver.tally().builds;
  return std::any_of(builds.begin(), builds.end(), [&](const auto& build) {
    return build.first.find("\"proofs/") == std::string::npos && build.second.find(option) != std::string::npos;
  });
}

}  // namespace

TEST_CASE("a vendor's path proves itself once, when a program first needs it") {
  Jobs jobs(mock::amd("gfx1100"));
  CHECK(jobs.driver.tally().proofs == 0);
  jobs.scan(1000);
  CHECK(jobs.driver.tally().proofs == 1);
  CHECK(jobs.engine.last_route() == "gpu/one_tile");
  CHECK(built_with(jobs, "-DAMD_SUBGROUPS=1"));
  jobs.reduce(1 << 20);
  CHECK(jobs.driver.tally().proofs == 1);
}

TEST_CASE("a path that fails its proof is never used, and the others stay") {
  mock::Device device = mock::intel("bmg");
  device.wrong_macro = "KHR_SUBGROUPS";
  SUBCASE("by a wrong answer") { device.wrong_proof_fails = false; }
  SUBCASE("by not running") { device.wrong_proof_fails = true; }
  Jobs jobs(device);
  for (int call = 0; call < 2; ++call) {
    jobs.scan(1000);
    CHECK(jobs.engine.last_route() == "gpu/one_tile+fallback");
    CHECK(jobs.driver.tally().proofs == 2);
  }
  CHECK_FALSE(built_with(jobs, "-DKHR_SUBGROUPS=1"));
  CHECK(built_with(jobs, "-DINTEL_SUBGROUPS=1"));
  CHECK(built_with(jobs, "-DINTEL_DPAS=1"));
}

TEST_CASE("kNN takes a vendor's matrix unit or dot product, and the next best if that fails its proof") {
  const auto scorer = [](mock::Device device, const char* wrong_macro) {
    device.wrong_macro = wrong_macro;
    Jobs jobs(device);
    jobs.knn({100000, 768}, 1024, 10);
    const std::string route(jobs.engine.last_route());
    return route.substr(0, route.find('+'));
  };
  CHECK(scorer(mock::amd("gfx1200"), "") == "gpu/mma");
  CHECK(scorer(mock::amd("gfx1200"), "AMD_WMMA").find("gpu/tiled") == 0);
  CHECK(scorer(mock::amd("gfx1030"), "") == "gpu/tiled_dot");
  CHECK(scorer(mock::amd("gfx1030"), "AMD_DOT") == "gpu/tiled");
  CHECK(scorer(mock::intel("dg2"), "") == "gpu/mma");
  CHECK(scorer(mock::intel("bmg"), "INTEL_DPAS").find("gpu/tiled") == 0);
}

TEST_CASE("RDNA 3 and 4 keep their dot product, though the older cards' builtin does not build there") {
  for (const char* architecture : {"gfx1100", "gfx1200"}) {
    mock::Device device = mock::amd(architecture);
    device.wrong_macro = "AMD_DOT";
    Jobs jobs(device);
    jobs.knn({100000, 768}, 1, 10);
    CHECK(jobs.engine.last_route().find("gpu/stream_dot") == 0);
    CHECK(jobs.engine.last_route().find("fallback") == std::string::npos);
  }
}

TEST_CASE("matmul takes every vendor's matrix unit, and plain arithmetic if that fails its proof") {
  const auto route = [](mock::Device device, const char* wrong_macro) {
    device.wrong_macro = wrong_macro;
    Jobs jobs(device);
    jobs.matmul(mock::zero_weights(512, 256, 4), 4096);
    return std::string(jobs.engine.last_route());
  };
  for (const cl_uint sm : {75, 80, 86, 100, 120}) CHECK(route(mock::nvidia(sm), "") == "mma/tiled");
  CHECK(route(mock::amd("gfx1100"), "") == "mma/tiled");
  CHECK(route(mock::amd("gfx1200"), "AMD_WMMA") == "gpu/tiled+fallback");
  CHECK(route(mock::amd("gfx1030"), "") == "gpu/tiled");
  CHECK(route(mock::intel("dg2"), "") == "mma/tiled");
  CHECK(route(mock::intel("bmg"), "INTEL_DPAS") == "gpu/tiled+fallback");
}

TEST_CASE("an NVIDIA card that builds a large kernel but refuses its launch gets the next smaller one") {
  mock::Device device = mock::nvidia(90);
  device.refused_macro = "LARGE_LOCAL_MEMORY";
  Jobs jobs(device);
  const clprim::QuantMatrix matrix = mock::zero_weights(512, 256, 4);
  jobs.matmul(matrix, 4096);
  CHECK(jobs.engine.last_route() == "mma/tiled+fallback");
  const size_t builds = jobs.driver.tally().builds.size();
  jobs.matmul(matrix, 4096);
  CHECK(jobs.engine.last_route() == "mma/tiled+fallback");
  CHECK(jobs.driver.tally().builds.size() == builds);
}

TEST_CASE("an NVIDIA card that reports a low limit for a kernel is believed") {
  mock::Device device = mock::nvidia(90);
  device.kernel_group_limit = 128;
  Jobs jobs(device);
  run_everything(jobs);
  jobs.matmul(mock::zero_weights(512, 256, 4), 4096);
  CHECK(jobs.engine.last_route().find("+fallback") != std::string::npos);
}

TEST_CASE("a call whose later launch is refused starts again, unless it may have written over its input") {
  mock::Device device = mock::nvidia(90);
  device.refused_macro = "LARGE_LOCAL_MEMORY";
  device.launches_before_refusal = 1;
  Jobs jobs(device);
  const clprim::View keys = jobs.any();
  clprim::View sorted = jobs.any();
  const auto sort = [&] { clprim::detail::ops::sort(jobs.engine, keys, sorted, {1 << 24}, {}, {}); };
  SUBCASE("into another buffer") {}
  SUBCASE("in place") {
    sorted = keys;
    CHECK_THROWS_WITH_AS(sort(), "sort: enqueueing a kernel failed with CL_OUT_OF_RESOURCES (-5)", clprim::Error);
  }
  sort();
  CHECK(jobs.engine.last_route().find("+fallback") != std::string::npos);
}

TEST_CASE("a GPU with groups of 64 and 16 KiB of local memory keeps the GPU's kernels and the tiled routes") {
  mock::Device device;
  device.group_limit = device.kernel_group_limit = 64;
  device.local_bytes = 16 << 10;
  Jobs jobs(device);
  const auto route = [&] {
    const std::string name = jobs.engine.last_route();
    CHECK(name.find("+fallback") == std::string::npos);
    return name.substr(0, name.find('+'));
  };
  jobs.scan(1 << 20);
  CHECK(route() == "gpu/look_back");
  jobs.sort(1 << 20);
  CHECK(route() == "gpu/two_pass");
  jobs.top_k(16, 1 << 18, 50);
  CHECK(route().find("gpu/") == 0);
  jobs.knn({100000, 768}, 1024, 10);
  CHECK(route() == "gpu/tiled");
  jobs.matmul(mock::zero_weights(512, 256, 4), 4096);
  CHECK(route() == "gpu/tiled");
}

TEST_CASE("a histogram's counters and a search's tree leave some local memory to the driver") {
  for (const cl_ulong local_bytes : {16 << 10, 32 << 10}) {
    mock::Device device;
    device.local_bytes = local_bytes;
    Jobs jobs(device);
    jobs.histogram(1 << 26, clprim::Type::u32, {20000});
    jobs.search(1 << 24, 1 << 24);
    const auto macro = [&](const std::string& name) -> size_t {
      for (const auto& [source, options] : jobs.driver.tally().builds) {
        if (const size_t at = options.find(name); at != std::string::npos) {
          return std::stoul(options.substr(at + name.size()));
        }
      }
      return 0;
    };
    for (const size_t words : {macro("-DCOUNTERS="), size_t{1} << macro("-DLEVELS=")}) {
      CHECK(words > 1);
      CHECK(words * sizeof(cl_uint) < local_bytes);
    }
  }
}

TEST_CASE("a long product is many launches on a weak GPU, and one on a fast one") {
  const auto launches = [](const mock::Device& device) {
    Jobs jobs(device);
    const clprim::QuantMatrix matrix = mock::zero_weights(1024, 1024, 4);
    jobs.matmul(matrix, 1);
    const size_t before = jobs.driver.tally().commands;
    jobs.matmul(matrix, 1 << 18);
    return jobs.driver.tally().commands - before;
  };
  mock::Device weak;
  weak.compute_units = 2;
  CHECK(launches(weak) > 5);
  CHECK(launches(mock::nvidia(90)) == 2);  // The other command is make_weights'.
}

TEST_CASE("a long search is many launches on a weak GPU, and a few on a fast one") {
  const auto launches = [](const mock::Device& device) {
    Jobs jobs(device);
    jobs.knn({1 << 18, 4096}, 1024, 10);
    return jobs.driver.tally().commands;
  };
  mock::Device weak;
  weak.compute_units = 2;
  CHECK(launches(weak) > 500);
  CHECK(launches(mock::nvidia(90)) < 10);
}

TEST_CASE("a long pass is several launches on a weak GPU, and one on a fast one") {
  const auto launches = [](const mock::Device& device) {
    Jobs jobs(device);
    jobs.scan(size_t{1} << 30);
    const size_t before = jobs.driver.tally().commands;
    jobs.scan(size_t{1} << 30);
    return jobs.driver.tally().commands - before;
  };
  mock::Device weak;
  weak.compute_units = 2;
  CHECK(launches(weak) > 4);
  CHECK(launches(mock::nvidia(90)) == 1);
}

TEST_CASE("a long sort's passes are several launches each on a weak GPU") {
  const auto launches = [](const mock::Device& device, size_t segments) {
    Jobs jobs(device);
    jobs.sort(size_t{1} << 28, clprim::Type::u32, 4, segments);
    return jobs.driver.tally().commands;
  };
  mock::Device weak;
  weak.compute_units = 2;
  CHECK(launches(weak, 0) > 80);
  CHECK(launches(weak, 1000) > launches(weak, 0) + 50);
  CHECK(launches(mock::nvidia(90), 1000) == 3);
}

TEST_CASE("clvk gets no null buffer, and no launch of more than 65,535 groups") {
  mock::Device device;
  device.platform = "clvk";
  device.compute_units = 1024;
  Jobs jobs(device);  // It aborts on either.
  const auto launches = [&](size_t count) {
    const size_t before = jobs.driver.tally().commands;
    jobs.gather(count, 10);
    return jobs.driver.tally().commands - before;
  };
  CHECK(launches(size_t{65535} * 256) == 1);
  CHECK(launches(size_t{1} << 31) > 1);
  jobs.scan(size_t{1} << 31);
  jobs.compact(size_t{1} << 31);
  jobs.top_k(1 << 20, 256, 8);
  jobs.knn({1 << 26, 16}, 1, 10);
  jobs.matmul(mock::zero_weights(64, 64), 1 << 24);
}

TEST_CASE("Intel's flag for buffers over 4 GiB is set where there may be one, and only there") {
  const auto is_flagged = [](const mock::Device& device, size_t bytes) {
    Jobs jobs(device);
    clprim::detail::ops::scan_in_place(jobs.engine, clprim::detail::ScanKind::inclusive, {jobs.driver.buffer(bytes), 0},
                                       {1000}, {});
    return built_with(jobs, "-cl-intel-greater-than-4GB-buffer-required");
  };
  constexpr size_t limit = size_t{1} << 32;
  mock::Device intel = mock::intel("dg2");
  CHECK_FALSE(is_flagged(intel, limit));
  CHECK(is_flagged(intel, limit + 4));  // An application may ask for more than the device reports.
  CHECK_FALSE(is_flagged({}, limit + 4));
  intel.buffer_bytes = 2 * limit;
  CHECK(is_flagged(intel, 4000));
}

TEST_CASE("the dot extension is used only where the device says that it is accelerated") {
  mock::Device device = mock::intel("dg2");
  for (const cl_bool fast : {CL_TRUE, CL_FALSE}) {
    device.fast_dot = fast;
    Jobs jobs(device);
    jobs.knn({1000, 64}, 1, 10);
    CHECK(built_with(jobs, "-DINTEGER_DOT=1") == (fast == CL_TRUE));
  }
}
