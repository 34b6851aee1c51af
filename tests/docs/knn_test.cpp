// The fragments of docs/knn.md.
#include "support/support.hpp"

TEST_CASE("the manual's filters, and saving, reloading, updating and deleting") {
  const cl::Context& context = test::context();
  const cl::CommandQueue& queue = test::queue();
  const auto read = [&](const cl::Buffer& buffer) {
    std::vector<cl_uint> words(buffer.getInfo<CL_MEM_SIZE>() / sizeof(cl_uint));
    cl::copy(queue, buffer, words.begin(), words.end());
    return words;
  };

  const std::size_t row_count = 3, dim = 2, query_count = 2, k = 2;
  std::vector<std::int8_t> row_bytes{1, 2, -3, 4, 5, 6}, query_bytes{1, 10, -1, 0};
  const cl::Buffer rows(queue, row_bytes.begin(), row_bytes.end(), /*readOnly=*/true);
  const cl::Buffer queries(queue, query_bytes.begin(), query_bytes.end(), /*readOnly=*/true);
  const cl::Buffer scores(context, CL_MEM_READ_WRITE, query_count * k * sizeof(cl_int));
  const cl::Buffer ids(context, CL_MEM_READ_WRITE, query_count * k * sizeof(cl_uint));

  clprim::Workspace workspace(queue);
  clprim::Corpus corpus = workspace.make_corpus(rows, {row_count, dim, clprim::Metric::dot});

  const cl::Buffer filters(context, CL_MEM_READ_WRITE, query_count * sizeof(cl_uint));
  std::vector<std::uint8_t> visible(64);
  visible[0] = visible[34] = 1;
  const cl::Buffer flags(queue, visible.begin(), visible.end(), /*readOnly=*/true);

  const std::size_t words = (row_count + 31) / 32;  // `flags` is u8 [query_count][32 * words].
  workspace.pack_bits(flags, filters, {query_count * words * 32, clprim::Type::u8});
  workspace.knn_i8(corpus, queries, scores, ids, {query_count, k, filters, words});

  CHECK_SAME(read(ids), {0, clprim::no_row, 2, clprim::no_row});

  const clprim::CorpusShape shape = corpus.shape();
  std::vector<std::int8_t> saved(shape.rows * shape.dim);
  const cl::Buffer copy(context, CL_MEM_READ_WRITE, saved.size());
  const clprim::Waits copied{workspace.read_rows(corpus, copy, 0, shape.rows)};
  queue.enqueueReadBuffer(copy, CL_TRUE, 0, saved.size(), saved.data(), &copied);

  corpus = workspace.make_corpus(cl::Buffer(queue, saved.begin(), saved.end(), /*readOnly=*/true), shape);

  CHECK_SAME(saved, row_bytes);
  std::vector<std::int8_t> new_bytes{-9, 0};
  const cl::Buffer new_row(queue, new_bytes.begin(), new_bytes.end(), /*readOnly=*/true);
  const cl::Buffer filter(context, CL_MEM_READ_WRITE, sizeof(cl_uint)), kept(context, CL_MEM_READ_WRITE, 3 * dim);
  const cl::Buffer old_rows(context, CL_MEM_READ_WRITE, 4 * sizeof(cl_uint));
  const cl::Buffer kept_count(context, CL_MEM_READ_WRITE, sizeof(cl_uint)), all(context, CL_MEM_READ_WRITE, 4 * dim);

  corpus = workspace.append(corpus, new_row, 1);  // Row 3 replaces row 1.
  std::vector<std::uint8_t> is_live{1, 0, 1, 1};
  const cl::Buffer live(queue, is_live.begin(), is_live.end(), /*readOnly=*/true);
  const clprim::Elements each_row{is_live.size(), clprim::Type::u8};
  workspace.pack_bits(live, filter, each_row);
  workspace.knn_i8(corpus, queries, scores, ids, {query_count, k, filter});

  CHECK_SAME(read(ids), {2, 0, 3, 0});

  const std::size_t live_count = 3;
  workspace.read_rows(corpus, all, 0, each_row.count);
  workspace.compact_indices(live, old_rows, kept_count, each_row);
  workspace.gather(all, old_rows, kept, {live_count, each_row.count, dim});
  corpus = workspace.make_corpus(kept, {live_count, dim, clprim::Metric::dot});

  workspace.knn_i8(corpus, queries, scores, ids, {query_count, k});
  CHECK_SAME(read(ids), {1, 0, 2, 0});
}

TEST_CASE("the manual's search of floats") {
  const std::size_t row_count = 3, dim = 2, query_count = 1, k = 1;
  const std::vector<float> row_floats{0.6F, 0.8F, 1, 0, 0, 1}, query_floats{0, 1};
  const test::Array<float> vectors(row_floats), queries(query_floats), cosines(k);
  const test::Array<cl_int> scores(40);
  const test::Array<cl_uint> candidates(40), ids(k);
  const auto upload = [](const std::vector<std::int8_t>& codes) { return test::Array<std::int8_t>(codes); };
  clprim::Workspace& workspace = test::workspace();

  const float length = clprim::fit_length(row_floats.data(), row_count, dim);
  const auto row_codes = clprim::quantize_vectors(row_floats.data(), row_count, dim, length);
  const auto query_codes = clprim::quantize_vectors(query_floats.data(), query_count, dim, length);

  const clprim::Corpus corpus = workspace.make_corpus(upload(row_codes), {row_count, dim});
  workspace.knn_i8(corpus, upload(query_codes), scores, candidates, {query_count, 40});
  workspace.rescore(vectors, queries, candidates, cosines, ids, {row_count, dim, query_count, 40, k});

  CHECK_SAME(ids.read(), {2});
  CHECK_SAME(cosines.read(), {1});
}
