// CUB's radix sort and stable segmented sort, as a stream of calls with their temporary storage allocated once.
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform_reduce.h>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include <memory>

#include "harness/sort_case.hpp"
#include "peers/cub.hpp"

namespace {

using bench::SortCase;
using bench::peer::check;
using Word = std::uint32_t;

__device__ std::uint64_t mixed(std::uint64_t x) {
  x *= 0x9E3779B97F4A7C15;
  x = (x ^ x >> 31) * 0xBF58476D1CE4E5B9;
  return (x ^ x >> 29) * 0x94D049BB133111EB;
}

template <class Key>
__global__ void fill(SortCase sort, Key* keys, Word* positions) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= sort.count) return;
  const std::size_t drawn = sort.data == SortCase::few ? mixed(i) >> 60 : sort.data == SortCase::equal ? 0 : i;
  std::uint64_t key = mixed(drawn + 1);
  if (sort.data == SortCase::sorted) key = i * (UINT64_MAX / sort.count);
  if (sort.data == SortCase::reversed) key = (sort.count - 1 - i) * (UINT64_MAX / sort.count);
  keys[i] = static_cast<Key>(key >> (64 - sort.bits));
  positions[i] = static_cast<Word>(i);
}

// Counts the keys that are below the one before them, or are not the key that their position names.
template <class Key>
struct Faults {
  const Key *in, *out;
  const Word* positions;
  std::size_t count;

  __device__ std::size_t operator()(std::size_t i) const {
    if (positions != nullptr && (positions[i] >= count || in[positions[i]] != out[i])) return count;
    return i != 0 && out[i] < out[i - 1] ? 1 : 0;
  }
};

template <class Key>
struct Buffers {
  Buffers(std::size_t count, const std::vector<Word>& starts)
      : keys(count), sorted_keys(count), values(count), sorted_values(count), offsets(starts) {}
  thrust::device_vector<Key> keys, sorted_keys;
  thrust::device_vector<Word> values, sorted_values, offsets;
};

template <class Key>
bench::Arm make_arm(const SortCase& sort) {
  const bool pairs = sort.values != SortCase::none, segmented = sort.length != 0;
  const auto data = std::make_shared<Buffers<Key>>(sort.count, sort.offsets());
  Key *keys = data->keys.data().get(), *sorted_keys = data->sorted_keys.data().get();
  Word *values = data->values.data().get(), *sorted_values = data->sorted_values.data().get();
  const Word* offsets = data->offsets.data().get();
  const auto count = static_cast<Word>(sort.count), segments = static_cast<Word>(data->offsets.size() - 1);
  const auto bits = static_cast<int>(sort.bits);
  fill<<<count / 256 + 1, 256>>>(sort, keys, values);

  const auto run = [=, keep_alive = data](void* storage, std::size_t& bytes) {
    if constexpr (sizeof(Key) == sizeof(Word)) {
      if (!pairs) return cub::DeviceRadixSort::SortKeys(storage, bytes, keys, sorted_keys, count, 0, bits);
      if (segmented) {
        return cub::DeviceSegmentedSort::StableSortPairs(storage, bytes, keys, sorted_keys, values, sorted_values,
                                                         count, segments, offsets, offsets + 1);
      }
    }
    return cub::DeviceRadixSort::SortPairs(storage, bytes, keys, sorted_keys, values, sorted_values, count, 0, bits);
  };
  bench::Arm arm = bench::peer::cub_arm(segmented ? "DeviceSegmentedSort" : "DeviceRadixSort", run);
  arm.spoil = [=] { check(cudaMemcpy(sorted_keys, keys, count * sizeof(Key), cudaMemcpyDefault)); };
  arm.is_right = [=] {  // Only a segment's first key may be below the one before it.
    const thrust::counting_iterator<std::size_t> first(0);
    const Faults<Key> faults{keys, sorted_keys, pairs ? sorted_values : nullptr, count};
    return thrust::transform_reduce(first, first + count, faults, std::size_t{0}, cuda::std::plus<>()) < segments;
  };
  return arm;
}

}  // namespace

int main(int argc, char** argv) {
  return bench::peer::run_cases(argc, argv, [](const bench::Case& problem) -> std::optional<bench::Arm> {
    if (problem.operation() != "sort") return {};
    const SortCase sort(problem);
    if (sort.type == SortCase::u32 && (sort.values != SortCase::none || sort.length == 0)) return make_arm<Word>(sort);
    if (sort.type == SortCase::u64 && sort.values != SortCase::none && sort.length == 0) {
      return make_arm<std::uint64_t>(sort);
    }
    return {};
  });
}
