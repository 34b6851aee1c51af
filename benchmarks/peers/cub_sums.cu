// CUB's scans and reductions for the `sums` cases, as streams of calls with their temporary storage allocated once.
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/tabulate.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "harness/sums.hpp"
#include "peers/cub.hpp"

namespace {

using bench::SumsCase;
using bench::peer::check;
using bench::peer::cub_arm;
using Word = std::uint32_t;

// The inputs are the steps between random heights, so each sum is a difference of two heights, in any order.
__device__ int height(std::uint64_t x) {
  x = (x + 1) * 0x9E3779B97F4A7C15ULL;
  return static_cast<int>((x ^ x >> 31) * 0xBF58476D1CE4E5B9ULL >> 56);
}

template <class T>
bool time_sums(const bench::Case& problem, double seconds) {
  const SumsCase sums(problem);
  const thrust::device_vector<Word> offset_vector = sums.offsets();
  const int count = static_cast<int>(sums.count), segments = static_cast<int>(offset_vector.size()) - 1;
  const int results = sums.is_scan ? count : segments;
  thrust::device_vector<T> in_vector(count), out_vector(results);
  thrust::device_vector<Word> key_vector(count), unique_vector(segments + 1);
  const Word* offsets = offset_vector.data().get();
  T *in = in_vector.data().get(), *out = out_vector.data().get();
  Word *keys = key_vector.data().get(), *unique = unique_vector.data().get();

  const thrust::counting_iterator<int> first(0);
  thrust::tabulate(in_vector.begin(), in_vector.end(), [] __device__(int i) -> T { return height(i + 1) - height(i); });
  thrust::upper_bound(offset_vector.begin() + 1, offset_vector.end(), first, first + count, key_vector.begin());

  bench::Arm arm;
  if (sums.is_scan && sums.is_segmented()) {
    arm = cub_arm("DeviceScan::InclusiveSumByKey", [=](void* storage, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveSumByKey(storage, bytes, keys, in, out, count);
    });
  } else if (sums.is_scan) {
    arm = cub_arm("DeviceScan::InclusiveSum", [=](void* storage, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveSum(storage, bytes, in, out, count);
    });
  } else if (sums.lengths == SumsCase::Lengths::runs) {
    arm = cub_arm("DeviceReduce::ReduceByKey", [=](void* storage, std::size_t& bytes) {
      return cub::DeviceReduce::ReduceByKey(storage, bytes, keys, unique, in, out, unique + segments,
                                            cuda::std::plus<T>(), count);
    });
  } else if (sums.is_segmented()) {
    arm = cub_arm("DeviceSegmentedReduce::Sum", [=](void* storage, std::size_t& bytes) {
      return cub::DeviceSegmentedReduce::Sum(storage, bytes, in, out, segments, offsets, offsets + 1);
    });
  } else {
    arm = cub_arm("DeviceReduce::Sum", [=](void* storage, std::size_t& bytes) {
      return cub::DeviceReduce::Sum(storage, bytes, in, out, count);
    });
  }
  arm.spoil = [=] { check(cudaMemset(out, 0x7F, results * sizeof(T))); };
  const bool is_scan = sums.is_scan;
  const auto is_right = [=] __device__(int i) -> bool {
    return out[i] == static_cast<T>(is_scan ? height(i + 1) - height(offsets[keys[i]])
                                            : height(offsets[i + 1]) - height(offsets[i]));
  };
  arm.is_right = [=] { return thrust::count_if(thrust::device, first, first + results, is_right) == results; };
  return bench::peer::time_arm(arm, problem, seconds);
}

}  // namespace

int main(int argc, char** argv) {
  const decltype(&time_sums<float>) by_number[] = {time_sums<float>, time_sums<Word>, time_sums<std::uint64_t>,
                                                   time_sums<double>};
  return bench::peer::for_each_case(argc, argv, [&](const bench::Case& problem, double seconds) {
    return problem.operation() != "sums" || by_number[static_cast<int>(SumsCase(problem).number)](problem, seconds);
  });
}
