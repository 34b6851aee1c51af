// Times each operation at a benchmark's size and at ten times that. It needs a GPU to itself, so it runs only when
// asked for: test_scale --no-skip -tc='time grows*'
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "scale/patterns.hpp"

using std::size_t;
using test::allocate;
using test::workspace;

namespace {

// The smaller job may partly fit the cache.
constexpr double most_growth = 13;

// The best of a few runs, after one that warms up.
double microseconds(const std::function<void()>& call) {
  double best = 1e300;
  for (int run = 0; run < 6; ++run) {
    const auto start = std::chrono::steady_clock::now();
    call();
    test::queue().finish();
    best = std::min(best, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

// `prepare` makes what a size needs, and gives the call to time.
template <class Prepare>
void check_growth(const char* name, size_t size, const Prepare& prepare) {
  double time[2] = {}, scratch[2] = {};
  for (const size_t tenfold : {0, 1}) {
    workspace().release_scratch();
    time[tenfold] = microseconds(prepare(size * (1 + 9 * tenfold)));
    scratch[tenfold] = static_cast<double>(workspace().scratch_bytes()) / (1 << 20);
  }
  std::printf("%-42s %9.0f us -> %9.0f us (%4.1f x)   scratch %6.1f -> %6.1f MiB\n", name, time[0], time[1],
              time[1] / time[0], scratch[0], scratch[1]);
  std::fflush(stdout);
  CHECK_MESSAGE(time[1] <= most_growth * time[0], std::string(name));
}

}  // namespace

TEST_CASE("time grows no faster than the job" * doctest::skip()) {
  constexpr size_t words = size_t{10} << 28, bytes = 4 * words;
  if (!test::has_room(bytes, 3 * bytes)) return;
  const cl::Buffer in = allocate(bytes), out = allocate(bytes), extra = allocate(1 << 24);
  clprim::Workspace& ws = workspace();

  test::pattern("random_floats", words, in);
  check_growth("scan, 2^28", 1 << 28, [&](size_t count) { return [&, count] { ws.inclusive_scan(in, out, count); }; });
  check_growth("compaction, 2^28", 1 << 28,
               [&](size_t count) { return [&, count] { ws.compact_indices(in, out, extra, count); }; });
  const auto top_k = [&](const clprim::TopK& shape) { return [&, shape] { ws.top_k(in, out, extra, shape); }; };
  check_growth("top-k, 1 x 2^26: columns", 1 << 26, [&](size_t columns) { return top_k({1, columns, 1024}); });
  check_growth("top-k, 64 x 128,256: rows", 64, [&](size_t rows) { return top_k({rows, 128256, 50}); });

  test::pattern("random_words", words, in);
  const auto knn = [&](size_t rows, size_t dim, size_t queries, size_t k) {
    return [&, queries, k, corpus = ws.make_corpus(in, {rows, dim})] {
      ws.knn_i8(corpus, {in, bytes - (1 << 24)}, out, extra, {queries, k});
    };
  };
  check_growth("kNN, 1M x 768, 1,024 queries: rows", 1000000, [&](size_t rows) { return knn(rows, 768, 1024, 10); });
  check_growth("kNN, 1M x 128, 1,024 queries: queries", 1024,
               [&](size_t queries) { return knn(1000000, 128, queries, 100); });

  constexpr size_t k = 4096;
  test::pattern("small_halves", 20480 * k, in);
  const auto matmul = [&](size_t m, size_t n) {
    clprim::QuantMatrix matrix{n, k, 4, 32, 1, std::vector<std::int8_t>(n * k), std::vector<float>(n * k / 32, 0.25F),
                               {}};
    for (size_t i = 0; i < n * k; ++i) matrix.codes[i] = static_cast<std::int8_t>((i * 0x9E3779B1 >> 20 & 15) - 8);
    return [&, m, weights = ws.make_weights(matrix)] { ws.quant_matmul(in, weights, out, {m, clprim::Type::f16}); };
  };
  check_growth("matmul, 2048 x 4096 x 4096: m", 2048, [&](size_t m) { return matmul(m, 4096); });
  check_growth("matmul, 4 x 4096 x 14336: n", 14336, [&](size_t n) { return matmul(4, n); });
}
