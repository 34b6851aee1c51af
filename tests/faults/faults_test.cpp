// Every operation against a driver that fails, or has less to give than usual.
#include <algorithm>
#include <optional>
#include <set>

#include "faults/interposer.hpp"
#include "model/operations.hpp"
#include "support/support.hpp"

using clprim::Type;
using clprim::Workspace;
using interposer::Rules;
using interposer::Scope;
using model::Script;
using std::size_t;

namespace {

struct Scenario {
  std::string name;
  void (*write)(Script&);
};

// Long enough to be split among work-groups, and so to need scratch and more than one launch.
size_t long_run() { return test::family() == "cpu" ? 270000 : 34000; }

const Scenario scenarios[] = {
    {"scan", [](Script& script) { add_scan(script, Type::u32, long_run()); }},
    {"reduce", [](Script& script) { add_reduce(script, clprim::Reduction::sum, long_run()); }},
    {"scan of segments", [](Script& script) { add_segments(script, true, false, long_run()); }},
    {"reduce of segments", [](Script& script) { add_segments(script, false, true, long_run()); }},
    {"compact_indices", [](Script& script) { add_compaction(script, Type::u32, long_run()); }},
    {"compact", [](Script& script) { add_move(script, false, 100, 68); }},
    {"partition", [](Script& script) { add_move(script, true, 3000, 4); }},
    {"find_runs", [](Script& script) { add_find_runs(script, long_run()); }},
    {"scatter", [](Script& script) { add_scatter(script, 100, 4); }},
    {"histogram", [](Script& script) { add_histogram(script, long_run(), 50, false); }},
    {"search_sorted", [](Script& script) { add_search_sorted(script, 1000, 100); }},
    {"gather", [](Script& script) { add_gather(script, 100, 4); }},
    {"sort", [](Script& script) { add_sort(script, 34000); }},
    {"top_k", [](Script& script) { add_top_k(script, Type::f32, 1, long_run(), 20); }},
    {"knn_i8",
     [](Script& script) {
       const auto corpus = add_make_corpus(script, {700, 20, clprim::Metric::l2});
       add_knn(script, add_append(script, corpus, 50), 2, 3);
     }},
    {"read_rows",
     [](Script& script) {
       add_read_rows(script, add_make_corpus(script, {700, 20}));
     }},
    {"pack_bits", [](Script& script) { add_pack_bits(script, 100); }},
    {"rescore", [](Script& script) { add_rescore(script, 2, 50, 3); }},
    {"merge_knn", [](Script& script) { add_merge_knn(script, 3, 2, 5); }},
    {"quant_matmul",
     [](Script& script) {
       const auto weights = add_make_weights(script, {16, 2048});
       add_matmul(script, weights, Type::f16, 1);
       add_matmul(script, weights, Type::f16, 5);
     }},
    {"load_gguf", [](Script& script) { add_gather_rows(script, add_load_gguf(script, 20, 64), 3); }},
    {"sample", [](Script& script) { add_sample(script, 3, 10); }},
    {"routed experts",
     [](Script& script) {
       const auto weights = add_make_weights(script, {16, 64, 4, 32, 3});
       for (int i = 0; i < 3; ++i) add_matmul(script, weights, Type::f16, 40);
     }},
    {"empty work",
     [](Script& script) {
       add_scan(script, Type::u32, 0);
       add_compaction(script, Type::u32, 0);
     }},
};

// The shared queue, and one that is out of order if the device has that.
std::vector<cl::CommandQueue> queues() {
  constexpr cl_command_queue_properties out_of_order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  if ((test::device().getInfo<CL_DEVICE_QUEUE_PROPERTIES>() & out_of_order) == 0) return {test::queue()};
  return {test::queue(), cl::CommandQueue(test::context(), test::device(), out_of_order)};
}

// A script and its buffer.
class Trial {
 public:
  explicit Trial(const Scenario& scenario, const cl::CommandQueue& on = test::queue()) : queue(on) {
    scenario.write(script);
    buffer = cl::Buffer(test::context(), CL_MEM_READ_WRITE, script.bytes());
  }

  cl::Event start(Workspace& workspace) const { return script.start(workspace, queue, buffer); }
  std::string judge(const cl::Event& last) const { return script.judge(queue, buffer, last); }
  std::string run(Workspace& workspace) const {
    queue.finish();
    return judge(start(workspace));
  }

  Script script{1};
  cl::CommandQueue queue;
  cl::Buffer buffer;
};

// Checks that as many references are held at the end of its life as at the start.
class LeakCheck {
 public:
  ~LeakCheck() { CHECK(to_string(interposer::references()) == before_); }

 private:
  const cl::CommandQueue shared_ = test::queue();  // Its first use makes it, and it stays.
  std::string before_ = to_string(interposer::references());
};

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// Runs the script on a new workspace whose call number `doomed` fails. False if it makes fewer calls than that.
bool survives_failure_of_call(const Trial& trial, size_t doomed) {
  cl_int injected = doomed % 2 == 0 ? CL_OUT_OF_HOST_MEMORY : CL_OUT_OF_RESOURCES;
  std::string failed;
  size_t calls = 0;
  Rules rules;
  rules.dirty_memory = true;
  rules.on_call = [&](std::string_view function) {
    const bool routine = contains(function, "clGet") || function == "clSetKernelArg";
    if (function == "clEnqueueWriteBuffer" || (routine && test::small()) || calls++ != doomed) return CL_SUCCESS;
    failed = function;
    // The other status may lead to a fallback: from a launch, or from the read of a proof's answer.
    if (function == "clEnqueueNDRangeKernel" || function == "clEnqueueReadBuffer") injected = CL_OUT_OF_HOST_MEMORY;
    return injected;
  };

  std::optional<Workspace> workspace;
  std::optional<clprim::Error> error;
  cl::Event last;
  try {
    const Scope faulty(rules);
    last = trial.start(workspace.emplace(trial.queue));
  } catch (const clprim::Error& thrown) {
    error = thrown;
  }

  INFO("call ", doomed, ", ", failed, ": ", std::string(error ? error->what() : "no error"));
  if (error) {
    CHECK(error->status() == injected);
    CHECK(contains(error->what(), ": "));  // After the operation's name.
  } else {
    CHECK((failed.empty() || failed == "clBuildProgram"));  // A fast path that does not build has a fallback.
    CHECK(trial.judge(last) == "");
  }
  if (workspace) CHECK(trial.run(*workspace) == "");
  return !failed.empty();
}

bool has_fast_paths() {
  const auto& facts = test::facts();
  return facts.capabilities.any();
}

}  // namespace

TEST_CASE("each OpenCL call fails in turn: the caller gets an Error, nothing leaks, and the next call is right") {
  if (test::on_oclgrind()) return test::skip("too slow on a simulator");
  for (const cl::CommandQueue& queue : queues()) {
    for (const Scenario& scenario : scenarios) {
      INFO(scenario.name, std::string(queue() == test::queue()() ? "" : ", out of order"));
      const LeakCheck leaks;
      const Trial trial(scenario, queue);
      size_t doomed = 0;
      while (survives_failure_of_call(trial, doomed)) ++doomed;
      CHECK(doomed > 0);
    }
  }
}

TEST_CASE("a program that does not build gives its log, and builds once the compiler recovers") {
  const LeakCheck leaks;
  const Trial trial(scenarios[0]);
  Workspace workspace(test::queue());
  Rules rules;
  rules.spoils_build = [](const std::string&) { return true; };
  try {
    const Scope faulty(rules);
    trial.start(workspace);
    FAIL("nothing was thrown");
  } catch (const clprim::Error& error) {
    const std::string message = error.what();
    CAPTURE(message);
    CHECK(error.status() == CL_BUILD_PROGRAM_FAILURE);
    CHECK(contains(message, interposer::spoiler));
    CHECK(contains(message, "building ops/scan/"));
  }
  CHECK(trial.run(workspace) == "");
  CHECK(!contains(workspace.last_route(), "fallback"));
}

TEST_CASE("a fast path that does not build falls back, says so, and is not tried again") {
  if (!has_fast_paths()) return test::skip("these kernels have no fast paths");
  for (const Scenario& scenario : scenarios) {
    CAPTURE(scenario.name);
    const Trial trial(scenario);
    Workspace workspace(test::queue());
    size_t spoiled = 0;
    Rules rules;
    rules.spoils_build = [&](const std::string& options) {
      const auto features = {"-DPTX", "-DSUBGROUP", "-DINTEGER_DOT", "-DX86_"};
      const bool fast =
          std::any_of(features.begin(), features.end(), [&](auto name) { return contains(options, name); });
      spoiled += fast ? 1 : 0;
      return fast;
    };
    const Scope faulty(rules);
    CHECK(trial.run(workspace) == "");
    if (spoiled != 0) CHECK(contains(workspace.last_route(), "+fallback"));
    spoiled = 0;
    CHECK(trial.run(workspace) == "");
    CHECK(spoiled == 0);
  }
}

TEST_CASE("after a kernel dies with its scratch half written, the workspace says so once and recovers") {
  for (const Scenario& scenario : scenarios) {
    CAPTURE(scenario.name);
    const LeakCheck leaks;
    const Trial trial(scenario);
    Workspace workspace(test::queue());
    std::vector<cl::Buffer> allocated;
    Rules rules;
    rules.on_allocation = [&](cl_mem buffer) { allocated.emplace_back(buffer, true); };
    const Scope recording(rules);
    const cl::Event last = trial.start(workspace);
    // To a look-back these are finished states of the next call's epoch, and to a counter they are arrivals.
    for (const cl::Buffer& buffer : allocated) {
      test::queue().enqueueFillBuffer(buffer, cl_uint{0x00020003}, 0, buffer.getInfo<CL_MEM_SIZE>() / 4 * 4);
    }
    test::queue().finish();

    rules.failed_event = last();
    const Scope faulty(rules);
    test::check_refused([&] { trial.start(workspace); }, {"previous operation failed", "CL_OUT_OF_RESOURCES"});
    CHECK(workspace.scratch_bytes() == 0);
    CHECK(trial.run(workspace) == "");
  }
}

TEST_CASE("close releases everything even if its wait fails") {
  const Trial trial(scenarios[0]);
  for (const std::string_view doomed : {"clGetEventInfo", "clFlush", "clWaitForEvents"}) {
    const LeakCheck leaks;
    Workspace workspace(test::queue());
    trial.start(workspace);
    Rules rules;
    rules.on_call = [&](std::string_view function) { return function == doomed ? CL_OUT_OF_RESOURCES : CL_SUCCESS; };
    {
      const Scope faulty(rules);
      test::check_refused([&] { workspace.close(); }, {"close: ", "CL_OUT_OF_RESOURCES"});
    }
    test::check_refused([&] { trial.start(workspace); }, {"closed"});
    test::queue().finish();
  }
}

TEST_CASE("close waits for the commands that a failed call left behind, though they were flushed") {
  const test::Array<cl_uint> values(long_run()), sum(1);
  for (const bool marker_fails : {false, true}) {
    CAPTURE(marker_fails);
    const LeakCheck leaks;
    Workspace workspace(test::queue());
    size_t launches = 0;
    std::string waited_by;
    Rules rules;
    rules.on_call = [&](std::string_view function) {
      if (function == "clFinish" || function == "clWaitForEvents") waited_by = function;
      if (function == "clEnqueueReadBuffer") launches = 0;  // That launch was a proof's.
      const bool fails = (function == "clEnqueueNDRangeKernel" && ++launches == 2) ||
                         (function == "clEnqueueMarkerWithWaitList" && marker_fails);
      return fails ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
    };
    {
      const Scope faulty(rules);
      test::check_refused([&] { workspace.reduce(values, sum, {long_run()}, clprim::Reduction::sum); }, {"reduce: "});
    }
    cl::Event behind_them;
    test::queue().enqueueMarkerWithWaitList(nullptr, &behind_them);
    test::queue().flush();
    {
      const Scope faulty(rules);
      workspace.close();
    }
    CHECK(waited_by == (marker_fails ? "clFinish" : "clWaitForEvents"));
    if (!marker_fails) CHECK(behind_them.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() == CL_COMPLETE);
    behind_them.wait();
  }
}

TEST_CASE("a warm call builds nothing, allocates nothing, does not flush and never blocks") {
  const std::set<std::string_view> allowed{
      "clGetMemObjectInfo",         "clGetEventInfo",         "clSetKernelArg",
      "clEnqueueFillBuffer",        "clEnqueueNDRangeKernel", "clEnqueueCopyBuffer",
      "clEnqueueMarkerWithWaitList"};
  for (const cl::CommandQueue& queue : queues()) {
    for (const Scenario& scenario : scenarios) {
      CAPTURE(scenario.name);
      const Trial trial(scenario, queue);
      Workspace workspace(queue);
      REQUIRE(trial.run(workspace) == "");

      std::string others;
      Rules rules;
      rules.on_call = [&](std::string_view function) {
        if (allowed.count(function) == 0) others.append(function).push_back(' ');
        return CL_SUCCESS;
      };
      cl::UserEvent gate(test::context());  // A call that waited for the device in any way would never return.
      for (const Script::Step& step : trial.script.steps()) {
        const Scope watching(rules);
        if (!step.stores) step.enqueue(workspace, trial.buffer, {gate});
      }
      gate.setStatus(CL_COMPLETE);
      workspace.close();
      CHECK(others == "");
    }
  }
}

TEST_CASE("a kernel that runs only small groups gets a plan that fits") {
  if (test::family() != "gpu" || test::facts().misreports_kernels) {
    return test::skip("these kernels' limits are not consulted");
  }
  for (const size_t limit : {size_t{100}, size_t{16}}) {
    for (const Scenario& scenario : scenarios) {
      INFO(scenario.name, " in groups of at most ", limit);
      const Trial trial(scenario);
      Rules rules;
      rules.kernel_group_limit = limit;
      const Scope limited(rules);
      Workspace workspace(test::queue());
      try {
        CHECK(trial.run(workspace) == "");
      } catch (const clprim::Error& error) {
        // Groups this small leave only the CPU's kernels, and Zink cannot run them all.
        test::queue().finish();
        CHECK((limit == 16 && test::facts().identity.architecture() == "zink"));
        CHECK(error.what() == doctest::Contains("bytes of private memory"));
      }
    }
  }
}

TEST_CASE("a device with small buffers splits a corpus, and refuses weights that cannot be split") {
  const Trial search({"", [](Script& script) { add_knn(script, add_make_corpus(script, {5000, 128}), 2, 10); }});
  const Trial product({"", [](Script& script) { add_make_weights(script, {1024, 1024}); }});
  Rules rules;
  rules.max_buffer_bytes = 256 * 1024;
  const Scope limited(rules);
  Workspace workspace(test::queue());
  test::check_refused([&] { product.script.steps()[0].enqueue(workspace, {}, {}); }, {"make_weights", "262144"});
  CHECK(search.run(workspace) == "");
}
