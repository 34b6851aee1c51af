// The C++ arm of overhead.py, which takes turns with it. For each line "<operation> <calls>" on standard input, it
// prints the microseconds a call that time_enqueue and time_stream measure there, on the same shapes.
#include <chrono>
#include <functional>
#include <iostream>
#include <map>
#include <random>

#include "common/pick_device.hpp"

namespace {

constexpr std::size_t count = 256, side = 64, k = 8;

using Calls = std::map<std::string, std::function<void()>>;

template <class T>
std::vector<T> random_values(std::size_t length) {
  std::minstd_rand engine;
  std::vector<T> values(length);
  for (T& value : values) value = static_cast<T>(engine() % 100);
  return values;
}

template <class T>
cl::Buffer random_buffer(const cl::Context& context, std::size_t length) {
  return {context, CL_MEM_COPY_HOST_PTR, length * sizeof(T), random_values<T>(length).data()};
}

Calls make_calls(const cl::Context& context, clprim::Workspace& ws) {
  const cl::Buffer integers = random_buffer<cl_uint>(context, count), floats = random_buffer<float>(context, count);
  const cl::Buffer bytes = random_buffer<cl_char>(context, count * side);
  const cl::Buffer first = random_buffer<cl_uint>(context, count), second = random_buffer<cl_uint>(context, count);
  const cl::Buffer bias = random_buffer<float>(context, side), addend = random_buffer<float>(context, side);
  const clprim::Corpus corpus = ws.make_corpus(bytes, {count, side});
  const clprim::QuantWeights weights =
      ws.make_weights(clprim::quantize(random_values<float>(side * side).data(), side, side, 4, 32));
  return {
      {"inclusive_scan", [=, &ws] { ws.inclusive_scan(integers, first, count); }},
      {"reduce", [=, &ws] { ws.reduce(integers, first, {count}, clprim::Reduction::sum); }},
      {"compact_indices", [=, &ws] { ws.compact_indices(integers, first, second, count); }},
      {"gather",
       [=, &ws] {
         ws.gather(floats, integers, first, {count, count});
       }},
      {"top_k",
       [=, &ws] {
         ws.top_k(floats, first, second, {1, count, k});
       }},
      {"knn_i8",
       [=, &ws] {
         ws.knn_i8(corpus, bytes, first, second, {1, k});
       }},
      {"quant_matmul",
       [=, &ws] {
         ws.quant_matmul(floats, weights, first, {1, clprim::Type::f32, bias, clprim::Activation::gelu, addend});
       }},
  };
}

double microseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) try {
  const cl::Device device = example::pick_device(argc > 1 ? argv[1] : "");
  const cl::Context context(device);
  const cl::CommandQueue queue(context, device);
  clprim::Workspace workspace(queue);
  const Calls calls = make_calls(context, workspace);

  std::string operation;
  for (int repeats = 0; std::cin >> operation >> repeats;) {
    const std::function<void()>& call = calls.at(operation);
    const auto enqueue_all = [&] {
      for (int i = 0; i < repeats; ++i) call();
    };
    cl::UserEvent gate(context);
    const clprim::Waits held{gate};
    queue.enqueueMarkerWithWaitList(&held);
    const double enqueue = microseconds(enqueue_all);
    gate.setStatus(CL_COMPLETE);
    queue.finish();
    const double stream = microseconds([&] {
      enqueue_all();
      queue.finish();
    });
    std::cout << enqueue / repeats << ' ' << stream / repeats << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << "call_cost: " << error.what() << '\n';
  return 1;
}
