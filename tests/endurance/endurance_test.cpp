// Random operations from four threads, each with a workspace and a queue of its own, against the host's model.
//
//   CLPRIM_TEST_OPERATIONS  how many (default 2,000); from 100,000, another queue keeps the device busy meanwhile
//   CLPRIM_TEST_SEED        default 1
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <iostream>

#include "faults/interposer.hpp"
#include "model/operations.hpp"
#include "support/support.hpp"

using clprim::Metric;
using clprim::Type;
using model::Script;
using std::size_t;

namespace {

constexpr size_t threads = 4, laps = 10;
constexpr size_t long_form = 100000;
// A script ends at either. Oclgrind's time for each kernel grows with the buffer.
const size_t script_steps = 100, script_bytes = test::small() ? 512 << 10 : 8 << 20;
const size_t buffer_bytes = 4 * script_bytes;
constexpr size_t scratch_bound = 32 << 20;
constexpr long scratch_buffers = 3 + 8;       // Its pools and its tables.
constexpr long heap_per_program = 256 << 10;  // Rare shapes go on adding programs to the caches for a long time.

size_t setting(const char* name, size_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

// Corpora and weights that all the threads use at once. The workspace that made them is gone.
struct Stock {
  Stock() {
    Script script(0);
    corpora = {add_make_corpus(script, {test::small() ? 600U : 6000U, 24}),
               add_make_corpus(script, {300, 200, Metric::l2}),
               add_make_corpus(script, {1000, 57, Metric::dot, Type::u8, 4000000000})};
    weights = {add_make_weights(script, {48, 512}), add_make_weights(script, {37, 80, 4, 32, 3}),
               add_make_weights(script, {130, 100, 8, 16, 1, true})};
    const cl::Buffer buffer(test::context(), CL_MEM_READ_WRITE, script.bytes());
    clprim::Workspace maker(test::queue());
    script.start(maker, test::queue(), buffer).wait();  // Not finish(), which rusticl cuts short after a flush.
  }

  std::vector<model::SharedVectors> corpora;
  std::vector<model::SharedWeights> weights;
};

void add_random_search(Script& script, const Stock& stock, size_t work) {
  model::SharedVectors corpus = stock.corpora[script.below(stock.corpora.size())];
  if (script.one_in(40)) corpus = add_make_corpus(script, {script.up_to(500) - 1, 24});
  if (script.one_in(40)) corpus = add_append(script, corpus, script.up_to(300) - 1);
  if (script.one_in(10)) return add_read_rows(script, corpus);
  if (script.one_in(10)) return add_pack_bits(script, script.up_to(work));
  if (script.one_in(10)) return add_rescore(script, script.up_to(20), script.up_to(100), script.up_to(20));
  const size_t queries = script.up_to(std::min<size_t>(150, 24 * work / (corpus->bytes.size() + 1000) + 1));
  add_knn(script, corpus, queries, script.up_to(script.one_in(10) ? 1000 : 30));
}

// Each format and type is another program to build, so a format keeps to one type.
void add_random_product(Script& script, const Stock& stock, size_t work) {
  model::SharedWeights weights = stock.weights[script.below(stock.weights.size())];
  if (script.one_in(40)) weights = add_make_weights(script, {script.up_to(100), script.up_to(300)});
  if (script.one_in(20)) {
    weights = add_load_gguf(script, script.up_to(100), 32 * script.up_to(9));
    add_gather_rows(script, weights, script.up_to(10));
  }
  if (script.one_in(10)) return add_sample(script, script.up_to(20), script.up_to(200));
  add_matmul(script, weights, weights->matrix.bits == 4 ? Type::f16 : Type::f32, script.up_to(work / 2000 + 1));
}

void add_random_records(Script& script, size_t count) {
  if (script.one_in(5)) return add_find_runs(script, count);
  if (script.one_in(4)) return add_histogram(script, count, script.one_of<size_t>({3, 255, 20000}), !script.one_in(4));
  if (script.one_in(3)) return add_search_sorted(script, count / 8, script.up_to(count / 8 + 1) - 1);
  if (script.one_in(3)) return add_scatter(script, count / 16, script.one_of<size_t>({3, 4, 48}));
  add_move(script, script.one_in(2), count, 4);
}

// Most steps are small, so that many are in flight; one in sixteen is large enough for the other routes.
void add_random_step(Script& script, const Stock& stock) {
  const size_t work = (script.one_in(16) ? 600000 : 20000) / (test::small() ? 10 : 1);
  const size_t count = script.one_in(2) ? script.below(work) : script.up_to(work) - 1;
  switch (script.below(12)) {
    case 0:
    case 1:
      if (script.one_in(3)) return add_sort(script, count / 4, script.one_of<size_t>({0, 0, 30, 100000}));
      return add_scan(script, script.one_of({Type::u32, Type::u32, Type::u64, Type::f32}), count);
    case 2:
      if (script.one_in(3)) return add_segments(script, true, false, count / 2);
      if (script.one_in(2)) return add_segments(script, false, true, count / 2);
      return add_reduce(script, script.one_of({clprim::Reduction::sum, clprim::Reduction::max}), count);
    case 3:
      return add_compaction(script, script.one_of({Type::u32, Type::u8}), count);
    case 4:
      return add_random_records(script, count);
    case 5:
      if (script.one_in(4)) return add_merge_knn(script, 3, 2, script.one_of<size_t>({1, 10, 300}));
      return add_gather(script, count / 16, script.one_of<size_t>({3, 4, 48}));
    case 6:
    case 7: {
      const size_t rows = script.up_to(std::min<size_t>(count + 1, 300)), columns = count / rows;
      const size_t k = std::min(columns, script.up_to(script.one_in(8) ? 10000 : 100));
      return add_top_k(script, script.one_of({Type::f32, Type::i32}), rows, columns, k);
    }
    case 8:
    case 9:
      return add_random_search(script, stock, work);
    default:
      return add_random_product(script, stock, work);
  }
}

struct Worker {
  explicit Worker(cl_command_queue_properties properties)
      : queue(test::context(), test::device(), properties),
        buffer(test::context(), CL_MEM_READ_WRITE, buffer_bytes),
        workspace(queue) {}

  // Gives "", or the first wrong result.
  std::string run(const Stock& stock, size_t operations, std::uint64_t seed) {
    interposer::Rules rules;
    rules.dirty_memory = true;
    const interposer::Scope dirty(rules);
    for (size_t issued = 0; issued < operations; ++seed) {
      Script script(seed);
      while (script.steps().size() < std::min(script_steps, operations - issued) && script.bytes() < script_bytes) {
        add_random_step(script, stock);
      }
      const cl::Event last = script.start(workspace, queue, buffer);
      most_scratch = std::max(most_scratch, workspace.scratch_bytes());
      if (script.one_in(8)) workspace.release_scratch();  // With work in flight.
      const std::string difference = script.judge(queue, buffer, last);
      if (!difference.empty()) return "script " + std::to_string(seed) + ", " + difference;
      issued += script.steps().size();
    }
    queue.finish();  // After a blocking read, NVIDIA's driver may still report earlier commands as submitted.
    workspace.inclusive_scan({}, {}, 0).wait();  // A call is what lets go of the events that have completed.
    return "";
  }

  cl::CommandQueue queue;
  cl::Buffer buffer;
  clprim::Workspace workspace;
  size_t most_scratch = 0;
};

// Keeps every compute unit busy from a queue of its own, for as long as it lives.
class Rival {
 public:
  Rival() : done_(std::async(std::launch::async, [this] { spin(); })) { started_.get_future().wait(); }
  ~Rival() { stop_ = true; }
  size_t launches() const { return launches_; }

 private:
  void spin() {
    const cl::Program program(test::context(), R"(
        kernel void spin(global uint* out) {
          uint x = get_global_id(0);
          for (int i = 0; i < 10000; ++i) x = x * x + 12345;
          out[get_global_id(0)] = x;
        })");
    program.build("-cl-std=CL1.2");
    const size_t items = test::facts().compute_units * 512;
    const cl::CommandQueue queue(test::context(), test::device());
    const cl::Buffer out(test::context(), CL_MEM_WRITE_ONLY, items * sizeof(cl_uint));
    std::vector<cl::Kernel> kernels;
    cl::Program(program).createKernels(&kernels);
    kernels[0].setArg(0, out);
    started_.set_value();
    while (!stop_) {
      for (int i = 0; i < 32; ++i, ++launches_) queue.enqueueNDRangeKernel(kernels[0], cl::NullRange, items);
      queue.finish();
    }
  }

  std::atomic<bool> stop_{false};
  std::atomic<size_t> launches_{0};
  std::promise<void> started_;
  std::future<void> done_;
};

// The driver's allocations included.
long heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd);
}

}  // namespace

TEST_CASE("random operations give the model's results, and hold no more at the end than at the start") {
  const size_t operations = setting("CLPRIM_TEST_OPERATIONS", test::small() ? 200 : 2000);
  const size_t each = (operations + threads * laps - 1) / (threads * laps), seed = setting("CLPRIM_TEST_SEED", 1);
  const auto out_of_order =
      test::device().getInfo<CL_DEVICE_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  if (out_of_order == 0) test::skip("the device has no out-of-order queues; all four are in order");
  const bool thread_safe = !test::on_oclgrind();
  if (!thread_safe) test::skip("Oclgrind is not thread-safe; the workers take turns");

  const Stock stock;
  const auto rival = operations >= long_form ? std::make_unique<Rival>() : nullptr;
  std::vector<Worker> workers;
  workers.reserve(threads);
  for (size_t i = 0; i < threads; ++i) workers.emplace_back(i % 2 == 0 ? 0 : out_of_order);
  const interposer::References start = interposer::references();

  std::vector<long> growth;
  for (size_t lap = 0; lap < laps; ++lap) {
    const long heap = heap_bytes(), programs = interposer::references().programs;
    std::vector<std::future<std::string>> results;
    for (Worker& worker : workers) {
      const std::uint64_t first_seed = ((seed * laps + lap) * threads + results.size()) * 1000000;
      results.push_back(std::async(thread_safe ? std::launch::async : std::launch::deferred,
                                   [&, first_seed] { return worker.run(stock, each, first_seed); }));
    }
    for (auto& result : results) REQUIRE(result.get() == "");

    // At rest a workspace holds its last event and its scratch.
    const interposer::References held = interposer::references();
    CHECK(held.events <= start.events + long{threads});
    CHECK(held.buffers <= start.buffers + long{threads} * scratch_buffers);
    growth.push_back(heap_bytes() - heap - (held.programs - programs) * heap_per_program);
    if (rival) {
      std::cout << (lap + 1) * each * threads << " operations beside " << rival->launches() << " rival kernels; heap "
                << heap_bytes() / 1024 << " KiB; " << to_string(held) << std::endl;
    }
  }
  for (const Worker& worker : workers) CHECK(worker.most_scratch <= scratch_bound);

  // A compiler may take more than that, so look at the median lap. Only long laps rise above the noise.
  std::sort(growth.begin(), growth.end());
  if (rival) CHECK(growth[laps / 2 - 1] < static_cast<long>(16 * each * threads));
}
