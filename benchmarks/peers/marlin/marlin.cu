// Marlin's product of f16 by int4 in groups of 128, from the headers in SGLang's package. Each of its tiles that fits a
// case is timed, and the quickest is reported.
#include <thrust/device_vector.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <tuple>

// These rely on the standard headers above.
#include <kernel.h>
#include <marlin_template.h>

#include "peers/peer.hpp"

namespace {

constexpr int group_size = 128, stages = 4, most_rows = 64;
constexpr std::size_t rotated_bytes = 128 << 20;  // As in clprim_bench.

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <int rows, int columns, int depth, int threads>
constexpr auto kernel = sglang::device::marlin::Marlin<half, sglang::host::kU4B8.id(), sglang::host::kFloat16.id(),
                                                       threads, div_ceil(rows, 16), columns / 16, depth / 16, rows == 8,
                                                       stages, group_size / 16, false>;

struct Tile {
  int rows, columns, depth, threads;
  std::remove_const_t<decltype(kernel<8, 128, 128, 256>)> run;
};
#define TILE(...) \
  Tile { __VA_ARGS__, kernel<__VA_ARGS__> }
const Tile tiles[] = {TILE(8, 128, 128, 256), TILE(8, 128, 64, 128),  TILE(16, 128, 128, 256), TILE(16, 128, 64, 128),
                      TILE(32, 256, 64, 256), TILE(64, 256, 64, 256), TILE(64, 128, 64, 128)};

template <class T, class Draw>
std::vector<T> random_values(std::size_t count, Draw draw) {
  constexpr std::size_t period = 65537;
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = i < period ? T(draw()) : values[i - period];
  return values;
}

template <class T>
int4* pieces(thrust::device_vector<T>& values, std::size_t first = 0) {
  return reinterpret_cast<int4*>(values.data().get() + first);
}

class Product {
 public:
  Product(int m, int k, int n) : m_(m), k_(k), n_(n), output_(std::size_t{1} * m * n) {
    check(cudaGetDeviceProperties(&device, 0));
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    activations_ = random_values<half>(std::size_t{1} * m * k, [&] { return normal(random); });
    codes_ = random_values<std::uint32_t>(std::size_t{1} * k * n / 8, random);
    scales_ = random_values<half>(std::size_t{1} * k / group_size * n, [&] { return normal(random) / 256; });
    copies_ = std::min<std::size_t>(512, rotated_bytes / (codes_.size() * sizeof codes_[0]) + 1);
    device_activations_ = activations_;
    device_codes_.resize(copies_ * codes_.size());
    device_scales_.resize(copies_ * scales_.size());
    for (std::size_t i = 0; i < copies_; ++i) {
      thrust::copy(codes_.begin(), codes_.end(), device_codes_.begin() + i * codes_.size());
      thrust::copy(scales_.begin(), scales_.end(), device_scales_.begin() + i * scales_.size());
    }
    partial_sums_.resize(device.multiProcessorCount * most_rows * 256);
    locks_.resize(device.multiProcessorCount);
  }

  // One launch takes whole tiles of rows, or a single tile.
  bool suits(const Tile& tile) const {
    const bool rows_fit = m_ > most_rows ? tile.rows == most_rows && m_ % most_rows == 0
                                         : m_ <= tile.rows && (tile.rows == 8 || 2 * m_ > tile.rows);
    return rows_fit && n_ % tile.columns == 0 && k_ % group_size == 0;
  }

  bench::Arm arm(const Tile& tile) {
    const int shared_bytes = static_cast<int>(device.sharedMemPerBlockOptin);
    check(cudaFuncSetAttribute(tile.run, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    bench::Arm arm;
    arm.record.words["route"] = std::to_string(tile.rows) + " x " + std::to_string(tile.columns) + ", groups of 128";
    arm.call = [this, tile, shared_bytes] {
      const std::size_t copy = turn_++ % copies_;
      tile.run<<<device.multiProcessorCount, tile.threads, shared_bytes>>>(
          pieces(device_activations_), pieces(device_codes_, copy * codes_.size()), pieces(output_),
          pieces(partial_sums_), pieces(device_scales_, copy * scales_.size()), nullptr, nullptr, nullptr,
          k_ / group_size, m_, n_, k_, k_, locks_.data().get(), false, true, shared_bytes);
    };
    arm.finish = [] { check(cudaDeviceSynchronize()); };
    arm.spoil = [this] { check(cudaMemset(pieces(output_), 0xFF, output_.size() * sizeof(half))); };
    arm.is_right = [this] {
      for (int i = 0; i < 128; ++i) {
        if (!is_right(i * (m_ - 1L) / 127, i * (n_ - 1L) / 127)) return false;
      }
      return true;
    };
    return arm;
  }

  cudaDeviceProp device{};

 private:
  // Codes lie in tiles of 16 along k by 64 columns, in the order of a warp's fragments.
  double weight(std::size_t column, std::size_t i) const {
    const std::size_t lane = column % 8 * 4 + i % 8 / 2, nibble = column % 16 / 8 * 2 + i % 16 / 8 + i % 2 * 4;
    const std::uint32_t word = codes_[i / 16 * 2 * n_ + column / 64 * 128 + lane * 4 + column % 64 / 16];
    const float scale = scales_[i / group_size * n_ + column / 64 * 64 + column % 8 * 8 + column % 64 / 8];
    return scale * (static_cast<int>(word >> 4 * nibble & 15) - 8.0);
  }

  bool is_right(std::size_t row, std::size_t column) const {
    double sum = 0, magnitude = 0;
    for (int i = 0; i < k_; ++i) {
      const double product = static_cast<float>(activations_[row * k_ + i]) * weight(column, i);
      sum += product;
      magnitude += std::abs(product);
    }
    const half output = output_[row * n_ + column];
    return std::abs(static_cast<float>(output) - sum) <= 2e-3 * magnitude;
  }

  int m_, k_, n_;
  std::size_t copies_ = 1, turn_ = 0;
  std::vector<half> activations_, scales_;
  std::vector<std::uint32_t> codes_;
  thrust::device_vector<half> output_, device_activations_, device_scales_;
  thrust::device_vector<std::uint32_t> device_codes_;
  thrust::device_vector<float> partial_sums_;
  thrust::device_vector<int> locks_;
};

// The product alone: the peer is spared the epilogue.
bool time_case(const bench::Case& problem, double seconds) {
  if (problem.operation() != "matmul" || problem.number("bits", 4) != 4) return true;
  Product product(problem.size("m"), problem.size("k"), problem.size("n"));
  std::vector<bench::Arm> arms;
  for (const Tile& tile : tiles) {
    if (product.suits(tile)) arms.push_back(product.arm(tile));
  }
  if (arms.empty()) return true;
  measure(arms, seconds);
  bench::Record& best = std::min_element(arms.begin(), arms.end(), [](const bench::Arm& a, const bench::Arm& b) {
                          return a.record.number("median_us") < b.record.number("median_us");
                        })->record;
  best.words.insert({{"arm", "Marlin"},
                     {"kind", "peer"},
                     {"case", problem.text()},
                     {"device", product.device.name},
                     {"driver", "Marlin from SGLang"}});
  best.numbers["bits"] = 4;
  std::cout << best.json() << std::endl;
  return best.word("check") == "right";
}

}  // namespace

int main(int argc, char** argv) { return bench::peer::for_each_case(argc, argv, time_case); }
