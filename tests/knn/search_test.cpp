#include "knn/problem.hpp"

namespace knn_test {
namespace {

using clprim::Metric;
using clprim::Type;

constexpr std::size_t few_rows = 380;

// Whether GPU kernels are running on a CPU, where large problems take minutes.
bool emulated() { return test::family() != "cpu" && test::device().getInfo<CL_DEVICE_TYPE>() != CL_DEVICE_TYPE_GPU; }

TEST_CASE("knn: query counts around each tile, as the device's own tuning routes them") {
  std::vector<std::size_t> counts{1, 2, 4, 5, 8, 9, 16, 17, 64, 65, 128, 129, 193, 256, 257};
  if (test::small()) counts = {2, 65};
  for (const std::size_t queries : counts) Problem({few_rows, 20}, queries, 2).check_search();
}

TEST_CASE("knn: every metric and type, with and without a filter, on each route") {
  unsigned turn = 0;
  on_each_route([&](std::size_t queries) {
    for (unsigned i = 0; i < (test::small() ? 1U : 8U); ++i) {
      const unsigned choice = turn++ * 3 % 8;
      CAPTURE(choice);
      Problem problem(
          {few_rows, 20, choice % 2 == 0 ? Metric::dot : Metric::l2, choice / 2 % 2 == 0 ? Type::i8 : Type::u8, 77},
          queries, 5, choice);
      if (choice >= 4) problem.filter_at_random(choice);
      problem.check_search();
    }
  });
}

TEST_CASE("knn: a few queries descend from tiles through octets") {
  if (test::family() == "cpu") return test::skip("a CPU has one size of block");
  const test::Tuned tuned({{"knn_octet_row_bytes", 0},
                           {"knn_tiled_queries", 9},
                           {"knn_mma_queries", 9},
                           {"knn_block_rows", 32},
                           {"knn_small_corpus_kib", 0}});
  for (const std::size_t rows : {130, 1300, 9000, 50001}) {
    if (test::small() && rows != 1300) continue;
    for (const std::size_t queries : {1, 7}) {
      Problem problem({rows, 32, queries == 1 ? Metric::dot : Metric::l2}, queries, 2);
      std::copy_n(problem.queries.begin(), 32, problem.rows.end() - 32);  // The last block holds a result.
      problem.check_search();
      CHECK_EQ(test::route().substr(test::route().find('+')), "+octets+fused");
      problem.filter_at_random(1);
      problem.check_search(3);
      if (queries == 1) problem.check(problem.search(append_runs(problem, {rows - 129, 129})));
    }
  }
}

TEST_CASE("knn: one query is right wherever it lies, though some need no packing") {
  const test::Tuned tuned(selections().back().tuning);
  for (const Type type : {Type::i8, Type::u8}) {
    const Problem problem({few_rows, 64, Metric::l2, type}, 1, 3);
    const clprim::Corpus corpus = problem.make_corpus();
    const auto check = [&](const clprim::View& query) {
      const test::Array<cl_int> scores(problem.k);
      const test::Array<cl_uint> ids(problem.k);
      test::workspace().knn_i8(corpus, query, scores, ids, {1, problem.k});
      problem.check({scores.read(), ids.read()});
    };
    for (const std::size_t offset : {0, 8, 16}) check(test::Array<std::uint8_t>(problem.queries, offset));
    Bytes memory = problem.queries;
    memory.insert(memory.begin(), 0);
    check(cl::Buffer(test::context(), CL_MEM_USE_HOST_PTR, problem.queries.size(), memory.data() + 1));
  }
}

TEST_CASE("knn: no byte of a vector is dropped") {
  std::vector<std::size_t> dims{1, 3, 5, 16, 32, 33, 57, 96, 768, 1024, 1025, 3328};
  if (emulated()) dims = {1, 3, 5, 16, 32, 33, 57, 96, 1025};
  if (test::small()) dims = {3, 57};
  const test::Tuned every_score({{"knn_block_rows", 1}});
  with_each_scorer([&](const Scorer& scorer) {
    for (const std::size_t dim : dims) Problem({130, dim, Metric::l2}, scorer.queries, 90).check_search(4);
  });
}

TEST_CASE("knn: row counts around a tile, and slots with no row") {
  for (const std::size_t rows : {0, 1, 20, 127, 128, 129}) {
    for (const Metric metric : {Metric::dot, Metric::l2})
      Problem({rows, 7, metric}, test::small() ? 1 : 9, 50).check_search();
  }
}

TEST_CASE("knn: extreme bytes at the largest dim are exact") {
  if (test::small()) return test::skip("the largest dim is too slow here");
  for (const clprim::CorpusShape& shape : {clprim::CorpusShape{4, 65536},
                                           {4, 32768, Metric::l2},
                                           {4, 32768, Metric::dot, Type::u8},
                                           {4, 32768, Metric::l2, Type::u8}}) {
    for (const std::size_t queries : {4, 17}) {
      if (emulated() && queries == 17 && shape.dim != 65536) continue;
      Problem problem(shape, queries, 4);
      const Bytes extremes{0x80, 0xFF, 0x7F, 0x00};
      for (std::size_t i = 0; i < problem.rows.size(); ++i) problem.rows[i] = extremes[i / shape.dim];
      for (std::size_t i = 0; i < problem.queries.size(); ++i) problem.queries[i] = extremes[i / shape.dim % 4];
      problem.check_search();
    }
  }
}

TEST_CASE("knn: ties go to the lower row, within blocks and across them") {
  on_each_route([](std::size_t queries) {
    for (const std::uint8_t bits : Bytes{0, 1}) {  // Identical rows, then rows with a handful of scores among them.
      if (test::small() && bits == 0) continue;
      Problem problem({test::small() ? few_rows : 5000, 3}, queries, test::small() ? 2 : 9);
      for (std::uint8_t& byte : problem.rows) byte &= bits;
      problem.check_search(3);
    }
  });
}

TEST_CASE("knn: a tie goes to the lower row although the higher one's block is better") {
  Problem problem({few_rows, 1}, 1, 2);
  problem.queries = {1};
  std::fill(problem.rows.begin(), problem.rows.end(), 0);
  problem.rows[100] = problem.rows[300] = 5;
  problem.rows[301] = 9;
  for (const Selection& selection : selections()) {
    const test::Tuned tuned(selection.tuning);
    CHECK_SAME(problem.search(problem.make_corpus()).ids, {301, 100});
  }
}

TEST_CASE("knn: a corpus in which every row beats the last") {
  with_each_scorer([](const Scorer& scorer) {
    Problem problem({few_rows, 3, Metric::dot, Type::u8}, scorer.queries, 2);
    std::fill(problem.queries.begin(), problem.queries.end(), 1);
    for (std::size_t i = 0; i < problem.rows.size(); ++i)
      problem.rows[i] = static_cast<std::uint8_t>((i / 3 + i % 3) / 3);
    const Answer answer = problem.search(problem.make_corpus());
    problem.check(answer);
    CHECK_EQ(answer.ids[0], few_rows - 1);
  });
}

TEST_CASE("knn: a filter that excludes the best row, all rows but one, or all rows") {
  with_each_scorer([](const Scorer& scorer) {
    Problem problem({few_rows, 20}, scorer.queries, 2);
    const clprim::Corpus corpus = problem.make_corpus();
    const Answer unfiltered = problem.expected(0);
    problem.filter.assign((few_rows + 31) / 32, ~0U);
    problem.filter[unfiltered.ids[0] / 32] ^= 1U << unfiltered.ids[0] % 32;
    CHECK_EQ(problem.search(corpus).ids[0], unfiltered.ids[1]);

    std::fill(problem.filter.begin(), problem.filter.end(), 0);
    problem.check(problem.search(corpus));
    problem.filter.back() = ~0U << (few_rows - 1) % 32;  // The last row, and bits that belong to no row.
    problem.check(problem.search(corpus));
  });
}

TEST_CASE("knn: the smallest and the largest blocks") {
  if (test::small()) return test::skip("these take too long here");
  with_each_scorer([](const Scorer& scorer) {
    for (const std::size_t block_rows : {8, 32}) {
      const test::Tuned tuned({{"knn_block_rows", block_rows}, {"knn_octet_row_bytes", 1 << 20}});
      Problem problem({2501, 20, Metric::l2}, scorer.queries, 3);
      problem.filter_at_random(1);
      problem.check_search(3);
      CHECK(route_has("+blocks"));
    }
  });
}

TEST_CASE("knn: both sides of what one group can finish") {
  if (test::small() || test::family() == "cpu")
    return test::skip("only GPU kernels finish in one launch, on many rows");
  const test::Tuned fused(selections(8).back().tuning);
  for (const std::size_t k : {128, 129}) {
    Problem problem({40000, 3}, 1, k);
    problem.filter_at_random(1);
    problem.check_search();
    CHECK_EQ(route_has("+fused"), k == 128);
  }
  for (const std::size_t dim : {4096, 4097}) {
    Problem({400, dim, Metric::l2}, 1, 1).check_search();
    CHECK_EQ(route_has("+fused"), dim == 4096);
  }
}

TEST_CASE("knn: one group finishes although more candidates tie than it can sort at once") {
  if (test::family() == "cpu") return test::skip("only GPU kernels finish in one launch");
  const test::Tuned fused(selections(32).back().tuning);
  Problem problem({4000, 1}, 1, 40);
  problem.queries = {1};
  for (std::size_t row = 0; row < problem.rows.size(); ++row) problem.rows[row] = row % 61 == 60 ? 2 : row % 7 != 0;
  problem.check_search();
  std::fill(problem.rows.begin(), problem.rows.end(), 1);
  problem.check_search();
  CHECK(route_has("+fused"));
}

TEST_CASE("knn: k up to 50,000") {
  if (test::small()) return test::skip("a large k is too slow here");
  for (const std::size_t k : {257, 2048, 2051, 50000}) Problem({60000, 5}, 2, k).check_search();
  const test::Tuned blocks({{"knn_block_rows", 16}});
  Problem({400000, 5, Metric::l2}, 1, 2048).check_search();
  CHECK(route_has("+blocks"));
}

TEST_CASE("knn: queries in several batches") {
  if (test::small()) return test::skip("several batches need too many queries");
  Problem({40, 3}, emulated() ? 32769 : 70001, 2).check_search(101);
}

TEST_CASE("knn: rows in several spans and queries in several batches, with each selection") {
  const test::Tuned little({{"knn_span_rows", 128}, {"knn_scratch_kib", 16}});
  for (const Selection& selection : selections()) {
    const test::Tuned tuned(selection.tuning);
    Problem problem({few_rows, 2, Metric::l2, Type::i8, 9}, test::small() ? 1 : 37, 5);
    problem.filter_at_random(2);
    problem.check_search();
    CHECK(route_has((selection.suffix + "+spans").c_str()));
  }
}

TEST_CASE("knn: each route gives the same when its launches are cut short") {
  if (test::family() == "cpu") return test::skip("a CPU's launches are never cut");
  const test::Tuned brief({{"launch_kilowork", 1}});
  const std::size_t tiles = test::small() ? 3 : test::facts().compute_units + 3;
  on_each_route([&](std::size_t queries) { Problem({128 * tiles - 4, 20}, queries, 3).check_search(7); });
}

TEST_CASE("knn: many rows stay within the scratch bound") {
  if (test::small() || emulated()) return test::skip("the bound needs too many rows");
  test::workspace().release_scratch();
  for (const Problem& problem : {Problem({260000, 2}, 256, 20000), Problem({8000000, 2, Metric::l2}, 256, 10)}) {
    problem.check_search(85);
    CHECK_LT(test::workspace().scratch_bytes(), 256 << 20);
  }
}

TEST_CASE("knn: random problems") {
  std::mt19937 random(4);
  for (unsigned seed = 0; seed < (test::small() ? 3U : 40U); ++seed) {
    CAPTURE(seed);
    const auto up_to = [&](std::size_t most) { return 1 + random() % (test::small() ? most / 8 : most); };
    Problem problem({up_to(3000), up_to(64), seed % 2 == 0 ? Metric::dot : Metric::l2,
                     seed % 3 == 0 ? Type::u8 : Type::i8, random() / 2},
                    up_to(40), up_to(seed % 4 == 0 ? 400 : 12), seed);
    if (seed % 5 < 2) problem.filter_at_random(seed);
    problem.check_search();
  }
}

}  // namespace
}  // namespace knn_test
