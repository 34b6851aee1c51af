// CUB's run-length encoding, selection, partition and histogram, and Thrust's search, as streams of calls with their
// temporary storage allocated once. Each result is checked on the device.
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/device_ptr.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

#include <map>
#include <stdexcept>
#include <type_traits>

#include "peers/cub.hpp"

namespace {

using bench::Case;
using bench::peer::check;
using Word = std::uint32_t;

__device__ Word random_word(std::uint64_t x) {
  x = (x + 1) * 0x9E3779B97F4A7C15ULL;
  x = (x ^ x >> 31) * 0xBF58476D1CE4E5B9ULL;
  return static_cast<Word>((x ^ x >> 29) * 0x94D049BB133111EBULL >> 32);
}

template <class T = Word>
struct Array {
  explicit Array(std::size_t count) : bytes(count * sizeof(T)) { check(cudaMalloc(&data, bytes)); }
  Array(const Array&) = delete;
  ~Array() { cudaFree(data); }
  void set_bytes(int byte) const { check(cudaMemset(data, byte, bytes)); }
  T first() const { return *thrust::device_pointer_cast(data); }

  T* data = nullptr;
  std::size_t bytes;
};

template <class Function>
void each(int count, Function function) {
  thrust::for_each_n(thrust::device, thrust::counting_iterator<int>(0), count, function);
}

template <class Predicate>
int how_many(int count, Predicate predicate) {
  const thrust::counting_iterator<int> first(0);
  return static_cast<int>(thrust::count_if(thrust::device, first, first + count, predicate));
}

int size(const Case& problem, const char* key) {
  if (problem.size(key) > INT32_MAX) throw std::runtime_error("this peer counts in 32 bits");
  return static_cast<int>(problem.size(key));
}

class Timer {
 public:
  Timer(const Case& problem, double seconds) : problem_(problem), seconds_(seconds) {}

  // Prints the record.
  bool operator()(const char* arm_name, const char* route, const bench::peer::CubCall& run, const Array<>& output,
                  const std::function<bool()>& is_right) const {
    bench::Arm arm = bench::peer::cub_arm(route, run, arm_name);
    arm.spoil = [&] { output.set_bytes(0xFF); };
    arm.is_right = is_right;
    return bench::peer::time_arm(arm, problem_, seconds_);
  }

 private:
  const Case& problem_;
  double seconds_;
};

bool runs(const Case& problem, const Timer& time) {
  problem.allow_only({"n", "length"});
  const int count = size(problem, "n"), length = static_cast<int>(problem.number("length", 16));
  const Array<> keys(count), unique(count), lengths(count), found(1);
  Word *in = keys.data, *heads = unique.data, *sizes = lengths.data;
  each(count, [=] __device__(int i) { in[i] = i / length * 0x9E3779B1U; });
  const auto is_run = [=] __device__(int i) -> bool {
    return heads[i] == in[i * length] && sizes[i] == min(length, count - i * length);
  };
  const int expected = (count - 1) / length + 1;
  return time(
      "CUB", "DeviceRunLengthEncode::Encode",
      [&](void* storage, std::size_t& bytes) {
        return cub::DeviceRunLengthEncode::Encode(storage, bytes, in, heads, sizes, found.data, count);
      },
      unique, [&] { return found.first() == expected && how_many(expected, is_run) == expected; });
}

// CUB's partition leaves the rejected records in reverse, and so needs no count first.
bool selection(const Case& problem, const Timer& time) {
  problem.allow_only({"n"});
  const int count = size(problem, "n");
  const bool partitions = problem.operation() == "partition";
  const Array<> records(count), output(count), selected(1);
  const Array<unsigned char> flag_array(count);
  Word *in = records.data, *out = output.data;
  unsigned char* flags = flag_array.data;
  each(count, [=] __device__(int i) { in[i] = i, flags[i] = random_word(i) % 2; });
  const int kept = how_many(count, [=] __device__(int i) -> bool { return flags[i] != 0; });
  const auto is_placed = [=] __device__(int i) -> bool {
    return out[i] < count && flags[out[i]] == (i < kept) &&
           (i == 0 || i == kept || (out[i - 1] < out[i]) == (i < kept));
  };
  const int written = partitions ? count : kept;
  return time(
      "CUB", partitions ? "DevicePartition::Flagged" : "DeviceSelect::Flagged",
      [&](void* storage, std::size_t& bytes) {
        return partitions ? cub::DevicePartition::Flagged(storage, bytes, in, flags, out, selected.data, count)
                          : cub::DeviceSelect::Flagged(storage, bytes, in, flags, out, selected.data, count);
      },
      output, [&] { return selected.first() == kept && how_many(written, is_placed) == written; });
}

// Whole numbers below `range`, times `unit`. CUB finds a float's bin by a product that rounds, and is held to that.
template <class Sample, class Level>
bool histogram(const Case& problem, const Timer& time, Word range, Level unit) {
  const int count = size(problem, "n"), bins = size(problem, "bins");
  const Array<Sample> samples(count);
  const Array<> counts(bins), expected(bins);
  Sample* in = samples.data;
  Word *got = counts.data, *wanted = expected.data;
  expected.set_bytes(0);
  each(count, [=] __device__(int i) {
    const Word sample = random_word(i) % range;
    in[i] = static_cast<Sample>(sample * unit);
    const std::uint64_t exact = std::uint64_t{sample} * bins / range;
    atomicAdd(wanted + (std::is_floating_point_v<Sample> ? static_cast<std::uint64_t>(in[i] * bins) : exact), 1);
  });
  const auto is_same = [=] __device__(int i) -> bool { return got[i] == wanted[i]; };
  return time(
      "CUB", "DeviceHistogram::HistogramEven",
      [&](void* storage, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(storage, bytes, in, got, bins + 1, Level{0},
                                                   static_cast<Level>(range * unit), count);
      },
      counts, [&] { return how_many(bins, is_same) == bins; });
}

bool any_histogram(const Case& problem, const Timer& time) {
  problem.allow_only({"n", "type", "bins"});
  switch (problem.choice("type", {"u8", "u32", "f32"})) {
    case 0:
      return histogram<unsigned char>(problem, time, 256, 1);
    case 1:
      return histogram<Word>(problem, time, size(problem, "bins"), Word{1});
    default:
      return histogram<float>(problem, time, 1 << 24, 0x1p-24F);
  }
}

bool search(const Case& problem, const Timer& time) {
  problem.allow_only({"n", "queries"});
  const int count = size(problem, "n"), query_count = size(problem, "queries");
  const Array<> sorted(count), query_array(query_count), positions(query_count);
  Word *keys = sorted.data, *queries = query_array.data, *places = positions.data;
  const Word step = UINT32_MAX / count;
  each(count, [=] __device__(int i) { keys[i] = i * step + random_word(i) % step; });
  each(query_count, [=] __device__(int i) { queries[i] = random_word(i + (1ULL << 40)); });
  const auto is_placed = [=] __device__(int i) -> bool {
    const Word at = places[i];
    return at <= count && (at == count || keys[at] >= queries[i]) && (at == 0 || keys[at - 1] < queries[i]);
  };
  return time(
      "Thrust", "lower_bound",
      [&](void*, std::size_t&) {
        thrust::lower_bound(thrust::cuda::par_nosync, keys, keys + count, queries, queries + query_count, places);
        return cudaSuccess;
      },
      positions, [&] { return how_many(query_count, is_placed) == query_count; });
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, decltype(&runs)> peers = {{"runs", runs},
                                                        {"compact", selection},
                                                        {"partition", selection},
                                                        {"histogram", any_histogram},
                                                        {"search", search}};
  return bench::peer::for_each_case(argc, argv, [&](const Case& problem, double seconds) {
    const auto peer = peers.find(problem.operation());
    return peer == peers.end() || peer->second(problem, Timer(problem, seconds));
  });
}
