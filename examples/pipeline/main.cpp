// Filter and rank with no read-back: the best-rated products within a budget. A kernel flags them, then compaction,
// gather and top-k pass their number along on the device. The host knows only an upper bound.
#define CL_HPP_ENABLE_EXCEPTIONS
#include <clprim/clprim.hpp>

#include <algorithm>
#include <iostream>
#include <random>
#include <vector>

#include "common/device_flag.hpp"
#include "common/failure.hpp"

namespace {

constexpr std::size_t count = 1000000, k = 10;
constexpr float budget = 25;

constexpr const char* source = R"(
kernel void flag_affordable(global const float* prices, float budget, global uchar* flags) {
  const size_t i = get_global_id(0);
  flags[i] = prices[i] <= budget;
}
)";

std::vector<cl_uint> rank_on_device(const cl::Device& device, std::vector<float>& host_prices,
                                    std::vector<float>& host_ratings) {
  const cl::Context context(device);
  cl::CommandQueue queue(context, device);
  const cl::Program program(context, source);
  program.build("-cl-std=CL1.2");
  cl::KernelFunctor<cl::Buffer, float, cl::Buffer> flag_affordable(program, "flag_affordable");

  const auto words = [&](std::size_t length) { return cl::Buffer(context, CL_MEM_READ_WRITE, 4 * length); };
  const cl::Buffer prices(queue, host_prices.begin(), host_prices.end(), /*readOnly=*/true);
  const cl::Buffer ratings(queue, host_ratings.begin(), host_ratings.end(), /*readOnly=*/true);
  const cl::Buffer flags(context, CL_MEM_READ_WRITE, count);
  const cl::Buffer kept = words(count), kept_count = words(1), kept_ratings = words(count);
  const cl::Buffer best_of_kept = words(k), best = words(k);

  clprim::Workspace workspace(queue);
  const cl::Event flagged = flag_affordable({queue, cl::NDRange(count)}, prices, budget, flags);

  // A workspace runs its operations in order, so only the first needs a wait.
  workspace.compact_indices(flags, kept, kept_count, clprim::Elements{count, clprim::Type::u8}, {flagged});
  workspace.gather(ratings, kept, kept_ratings, clprim::Gather{count, count, sizeof(float), kept_count});
  clprim::TopK top{1, count, k};
  top.lengths = kept_count;
  workspace.top_k(kept_ratings, {}, best_of_kept, top);
  // Top-k names places in the kept list. One more gather turns them into product numbers.
  const clprim::Waits ranked{workspace.gather(kept, best_of_kept, best, clprim::Gather{k, count})};

  std::vector<cl_uint> products(k);
  queue.enqueueReadBuffer(best, CL_TRUE, 0, k * sizeof(cl_uint), products.data(), &ranked);
  return products;
}

std::vector<cl_uint> rank_on_host(const std::vector<float>& prices, const std::vector<float>& ratings) {
  std::vector<cl_uint> products;
  for (cl_uint i = 0; i < count; ++i) {
    if (prices[i] <= budget) products.push_back(i);
  }
  std::stable_sort(products.begin(), products.end(), [&](cl_uint a, cl_uint b) { return ratings[a] > ratings[b]; });
  products.resize(k);
  return products;
}

}  // namespace

int main(int argc, char** argv) try {
  std::mt19937 engine(1);
  std::vector<float> prices(count), ratings(count);
  for (float& price : prices) price = std::uniform_real_distribution<float>(1, 100)(engine);
  for (float& rating : ratings) rating = std::normal_distribution<float>(50, 10)(engine);

  const std::vector<cl_uint> products = rank_on_device(example::device_from_command_line(argc, argv), prices, ratings);
  if (products != rank_on_host(prices, ratings)) throw std::runtime_error("the CPU disagrees");
  for (const cl_uint i : products) {
    std::cout << "Product " << i << ": rated " << ratings[i] << ", costs " << prices[i] << '\n';
  }
  std::cout << "The CPU agrees.\n";
} catch (const std::exception& error) {
  return example::report_failure("pipeline", error);
}
