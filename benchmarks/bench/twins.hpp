// The five operations as a careful programmer would write them for the host: plain C++ that the compiler vectorises,
// on as many threads as the work can pay for. Scan and compaction stay on one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "clprim/quant.hpp"

namespace bench::twins {

void scan(const std::uint32_t* input, std::size_t count, std::uint32_t* sums);

// Returns how many indices it wrote.
std::uint32_t compact(const std::uint32_t* flags, std::size_t count, std::uint32_t* indices);

// For rows without NaN and -0.
void top_k(const float* input, std::size_t rows, std::size_t columns, std::size_t k, float* values,
           std::uint32_t* indices);

struct KnnShape {
  std::size_t rows, dim, queries, k;
};

// By dot product.
void knn(const std::int8_t* corpus, const std::int8_t* queries, const KnnShape& shape, std::int32_t* scores,
         std::uint32_t* ids);

// Packed to their own number of bits.
class Weights {
 public:
  static bool can_hold(const clprim::QuantMatrix& matrix);
  explicit Weights(const clprim::QuantMatrix& matrix);

  void multiply(const float* activations, std::size_t m, float* output) const;

 private:
  std::size_t n_, k_;
  bool nibbles_;
  std::vector<std::int8_t> codes_;
  std::vector<float> scales_;
};

}  // namespace bench::twins
