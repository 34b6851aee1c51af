// A search problem on the host, its answer by brute force, and its answer from the device.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <numeric>

#include "support/support.hpp"

namespace knn_test {

using Bytes = std::vector<std::uint8_t>;

struct Answer {
  std::vector<cl_int> scores;
  std::vector<cl_uint> ids;
};

struct Problem {
  // Random vectors, and no filter.
  Problem(const clprim::CorpusShape& corpus_shape, std::size_t queries_wanted, std::size_t results, unsigned seed = 1)
      : shape(corpus_shape),
        query_count(queries_wanted),
        k(results),
        rows(test::random_bits<std::uint8_t>(shape.rows * shape.dim, seed)),
        queries(test::random_bits<std::uint8_t>(query_count * shape.dim, seed + 1000)) {}

  void filter_at_random(unsigned seed) { filter = test::random_bits<cl_uint>((shape.rows + 31) / 32, seed); }
  // With `gap` words between the filters, and none after the last.
  void filter_each_at_random(std::size_t gap) {
    filter_stride = (shape.rows + 31) / 32 + gap;
    filter = test::random_bits<cl_uint>(query_count * filter_stride - gap, 5);
  }

  std::int64_t score(std::size_t query, std::size_t row) const {
    const int flip = shape.type == clprim::Type::i8 ? 128 : 0;
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < shape.dim; ++i) {
      const int a = (queries[query * shape.dim + i] ^ flip) - flip, b = (rows[row * shape.dim + i] ^ flip) - flip;
      if (shape.metric == clprim::Metric::hamming) {
        sum += static_cast<int>(std::bitset<8>(a ^ b).count());
      } else {
        sum += shape.metric == clprim::Metric::dot ? a * b : (a - b) * (a - b);
      }
    }
    return sum;
  }

  // The right answer to one query.
  Answer expected(std::size_t query) const {
    const int sign = shape.metric == clprim::Metric::dot ? -1 : 1;
    std::vector<std::pair<std::int64_t, std::size_t>> ranked;
    for (std::size_t row = 0; row < shape.rows; ++row) {
      if (filter.empty() || (filter[query * filter_stride + row / 32] >> row % 32 & 1) != 0)
        ranked.emplace_back(sign * score(query, row), row);
    }
    const std::size_t found = std::min(k, ranked.size());
    std::partial_sort(ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(found), ranked.end());
    Answer answer{std::vector<cl_int>(k, sign < 0 ? INT32_MIN : INT32_MAX), std::vector<cl_uint>(k, clprim::no_row)};
    for (std::size_t slot = 0; slot < found; ++slot) {
      answer.scores[slot] = static_cast<cl_int>(sign * ranked[slot].first);
      answer.ids[slot] = static_cast<cl_uint>(shape.first_id + ranked[slot].second);
    }
    return answer;
  }

  // Every argument starts at an odd offset, and the kernels may only read or only write it.
  clprim::Corpus make_corpus() const {
    return test::workspace().make_corpus(test::Array<std::uint8_t>(rows, 3, CL_MEM_READ_ONLY), shape);
  }

  Answer search(const clprim::Corpus& corpus) const {
    const test::Array<cl_int> scores(query_count * k, 1, CL_MEM_WRITE_ONLY);
    const test::Array<cl_uint> ids(query_count * k, 3, CL_MEM_WRITE_ONLY);
    clprim::Knn options{query_count, k, {}, filter_stride};
    if (!filter.empty()) options.filter = test::Array<cl_uint>(filter, 1, CL_MEM_READ_ONLY);
    test::workspace().knn_i8(corpus, test::Array<std::uint8_t>(queries, 5, CL_MEM_READ_ONLY), scores, ids, options);
    return {scores.read(), ids.read()};
  }

  // Compares the answers to every `step`-th query, counted from the last.
  void check(const Answer& got, std::size_t step = 1) const {
    INFO(shape.rows << " x " << shape.dim << ", " << query_count << " queries, k = " << k << ", " << test::route());
    for (std::size_t query = (query_count - 1) % step; query < query_count; query += step) {
      CAPTURE(query);
      const Answer right = expected(query);
      REQUIRE_EQ(test::difference({got.ids.data() + query * k, got.ids.data() + (query + 1) * k}, right.ids), "");
      REQUIRE_EQ(test::difference({got.scores.data() + query * k, got.scores.data() + (query + 1) * k}, right.scores),
                 "");
    }
  }
  void check_search(std::size_t step = 1) const { check(search(make_corpus()), step); }

  clprim::CorpusShape shape;
  std::size_t query_count, k, filter_stride = 0;
  Bytes rows, queries;
  std::vector<cl_uint> filter;
};

// The problem's corpus, made in runs of these sizes.
inline clprim::Corpus append_runs(const Problem& problem, const std::vector<std::size_t>& runs) {
  const test::Array<std::uint8_t> rows(problem.rows);
  clprim::CorpusShape none = problem.shape;
  none.rows = 0;
  clprim::Corpus corpus = test::workspace().make_corpus(cl::Buffer(), none);
  for (const std::size_t run : runs)
    corpus = test::workspace().append(corpus, {rows.buffer(), corpus.shape().rows * none.dim}, run);
  REQUIRE_EQ(corpus.shape().rows, problem.shape.rows);
  return corpus;
}

inline bool route_has(const char* part) { return test::route().find(part) != std::string::npos; }

inline bool has(clprim::detail::Capability capability) { return test::facts().has(capability); }

using Tunings = std::vector<std::pair<const char*, std::size_t>>;

// A scoring kernel, with the tuning that forces it and a number of queries that leaves its last tile part empty.
struct Scorer {
  std::string route;
  std::size_t queries;
  Tunings tuning{};
};

// Those that this device has. Slow drivers get one of each kernel, and the others one of each tile.
inline std::vector<Scorer> scorers(bool bits) {
  using clprim::detail::Capability;
  if (test::family() == "cpu") {
    const char* name = has(Capability::avx2) ? "cpu/avx2" : "cpu/plain";
    if (has(bits ? Capability::vpopcnt : Capability::vnni)) name = bits ? "cpu/vpopcnt" : "cpu/vnni";
    return {{name, 1}, {name, 13, {{"knn_band_kib", 1}}}};
  }
  const bool dot = has(Capability::integer_dot) || has(Capability::amd_dot) || has(Capability::amd_mixed_dot) ||
                   has(Capability::arm_dot) || has(Capability::qcom_dot);
  const std::string stream = test::family() + (dot && !bits ? "/stream_dot" : "/stream");
  const std::string tiled = test::family() + (dot && !bits ? "/tiled_dot" : "/tiled");
  constexpr std::size_t never = 65536;
  const auto from = [](std::size_t tiled_queries, std::size_t mma_queries, Tunings more = {}) {
    more.insert(more.begin(), {{"knn_tiled_queries", tiled_queries},
                               {"knn_mma_queries", mma_queries},
                               {"knn_narrow_queries", 65536},
                               {"knn_warpgroups", 0}});
    return more;
  };
  std::vector<Scorer> all{{stream, 1, from(never, never)}, {tiled, test::small() ? 9U : 35U, from(1, never)}};
  if (!test::small()) {
    all.push_back({stream, 7, from(never, never, {{"knn_stream_group", 32}})});
    all.push_back({tiled, 131, from(1, never, {{"knn_narrow_queries", 0}})});
    all.push_back({tiled, 35, from(1, never, {{"knn_narrow_queries", 0}, {"knn_tiled_group", 64}})});
  }
  if (bits ? has(Capability::mma)
           : has(Capability::turing_mma) || has(Capability::amd_wmma) || has(Capability::intel_dpas)) {
    all.push_back({test::family() + "/mma", 70, from(1, 1)});
    all.push_back({test::family() + "/mma", 131, from(1, 1, {{"knn_narrow_queries", 0}})});
  }
  if (has(Capability::wgmma)) {
    all.push_back({"nvidia/wgmma", 9, from(1, 1, {{"knn_warpgroups", 4}, {"knn_resident_warpgroups", 1}})});
    all.push_back({"nvidia/wgmma", 450, from(1, 1, {{"knn_warpgroups", 4}, {"knn_resident_warpgroups", 1}})});
    all.push_back({"nvidia/wgmma_streamed", 300, from(1, 1, {{"knn_warpgroups", 4}, {"knn_resident_warpgroups", 5}})});
  }
  return all;
}

// Runs `check` once with each scorer forced, and checks that the last search took it.
template <class Check>
void with_each_scorer(Check check, bool bits = false) {
  for (const Scorer& scorer : scorers(bits)) {
    INFO(scorer.route << " with " << scorer.queries << " queries");
    const test::Tuned tuned(scorer.tuning);
    check(scorer);
    CHECK_EQ(test::route().substr(0, test::route().find('+')), scorer.route);
  }
}

// A way to select, for a small k: how its route ends, and the tuning that forces it.
struct Selection {
  std::string suffix;
  Tunings tuning;
};

inline std::vector<Selection> selections(std::size_t block_rows = 16) {
  std::vector<Selection> all{{"", {{"knn_block_rows", 1}}},
                             {"+blocks", {{"knn_block_rows", block_rows}, {"knn_fused_kib", 0}}}};
  if (test::family() != "cpu")
    all.push_back({"+blocks+fused",
                   {{"knn_block_rows", block_rows}, {"knn_fused_kib", 65536}, {"knn_octet_row_bytes", 1 << 20}}});
  return all;
}

// Runs `check(queries)` on every pair of a scorer and a selection, and checks that the last search took them.
template <class Check>
void on_each_route(Check check, bool bits = false) {
  with_each_scorer(
      [&](const Scorer& scorer) {
        for (const Selection& selection : selections()) {
          const test::Tuned tuned(selection.tuning);
          check(scorer.queries);
          CHECK_EQ(test::route(), scorer.route + selection.suffix);
        }
      },
      bits);
}

}  // namespace knn_test
