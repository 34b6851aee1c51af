#include <cfloat>
#include <cmath>

#include "support/support.hpp"

namespace {

using Codes = std::vector<std::int8_t>;

Codes quantized(const std::vector<float>& vectors, std::size_t dim) {
  return clprim::quantize_vectors(vectors.data(), vectors.size() / dim, dim);
}

}  // namespace

TEST_CASE("quantize_vectors scales each row to a length of 127, and leaves a zero row") {
  CHECK_SAME(quantized({3, -4, 0, 0, 0, -0.5F, 1, 1}, 2), Codes{76, -102, 0, 0, 0, -127, 90, 90});
  CHECK_SAME(quantized({1, -1, 1, -1}, 4), Codes{64, -64, 64, -64});  // 63.5 goes away from zero.
}

TEST_CASE("quantize_vectors takes the largest and the smallest floats") {
  CHECK_SAME(quantized({FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, 0, FLT_MAX, FLT_TRUE_MIN}, 2), Codes{90, -90, 127, 0, 127, 0});
}

TEST_CASE("quantize_vectors makes dot products approximate cosines") {
  constexpr std::size_t rows = 40, dim = 57;
  std::mt19937 engine(1);
  std::vector<float> vectors(rows * dim);
  for (float& value : vectors) value = std::normal_distribution<float>(1, 3)(engine);
  const Codes codes = quantized(vectors, dim);
  const auto dot = [](const auto& all, std::size_t a, std::size_t b) {
    double sum = 0;
    for (std::size_t i = 0; i < dim; ++i) sum += static_cast<double>(all[a * dim + i]) * all[b * dim + i];
    return sum;
  };
  for (std::size_t row = 0; row < rows; ++row) {
    const double cosine = dot(vectors, 0, row) / std::sqrt(dot(vectors, 0, 0) * dot(vectors, row, row));
    CHECK_LT(std::abs(dot(codes, 0, row) / (127 * 127) - cosine), 0.015);  // The error's deviation is about 0.003.
  }
}

TEST_CASE("quantize_vectors takes nothing, and refuses bad input by its place") {
  CHECK(clprim::quantize_vectors(nullptr, 0, 5).empty());
  CHECK(clprim::quantize_vectors(nullptr, SIZE_MAX, 0).empty());
  test::check_refused([] { quantized({1, 2, 3, NAN}, 2); }, {"quantize_vectors", "vectors[1][1]", "not finite"});
  test::check_refused([] { quantized({-INFINITY, 2}, 2); }, {"vectors[0][0]"});
  test::check_refused([] { clprim::quantize_vectors(nullptr, 2, 3); }, {"null", "6"});
  const float one = 1;
  test::check_refused([&] { clprim::quantize_vectors(&one, SIZE_MAX, 2); }, {"vectors"});
  test::check_refused([&] { clprim::quantize_vectors(&one, SIZE_MAX, 1); }, {"rows * dim"});
}
