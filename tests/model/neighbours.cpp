// Corpora, and searches of them.
#include <algorithm>

#include "model/operations.hpp"
#include "model/shared.hpp"

namespace model {
namespace {

using clprim::Metric;
using clprim::no_row;
using clprim::Type;
using clprim::Waits;
using clprim::Workspace;

template <class Element>
cl_int score(const std::uint8_t* query, const std::uint8_t* row, size_t dim, Metric metric) {
  cl_uint dot = 0, distance = 0;  // The one that is not asked for may wrap.
  for (size_t i = 0; i < dim; ++i) {
    const int a = static_cast<Element>(query[i]), b = static_cast<Element>(row[i]);
    dot += a * b;
    distance += (a - b) * (a - b);
  }
  return static_cast<cl_int>(metric == Metric::dot ? dot : distance);
}

// Lists of k neighbours, padded as knn_i8 pads them.
struct Neighbours {
  // The keys are distances, or negated dot products.
  void add(std::vector<Ranked> ranked, size_t k, Metric metric) {
    keep_lowest(ranked, k);
    for (const auto& [key, id] : ranked) {
      scores.push_back(static_cast<cl_int>(metric == Metric::dot ? -key : key));
      ids.push_back(id);
    }
    scores.insert(scores.end(), k - ranked.size(), metric == Metric::dot ? INT32_MIN : INT32_MAX);
    ids.insert(ids.end(), k - ranked.size(), no_row);
  }

  std::vector<cl_int> scores;
  std::vector<cl_uint> ids;
};

}  // namespace

SharedVectors add_make_corpus(Script& script, const clprim::CorpusShape& shape) {
  const Slot rows = script.any_bits(shape.rows * shape.dim, 1);
  const auto made = std::make_shared<Vectors>(Vectors{shape, script.load<std::uint8_t>(rows), {}});
  const auto enqueue = [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
    made->corpus = ws.make_corpus(rows.in(all), shape, waits);
    return made->corpus.ready();
  };
  script.add(describe("make_corpus", {shape.rows, shape.dim}), enqueue, true);
  return made;
}

SharedVectors add_append(Script& script, const SharedVectors& old, size_t rows) {
  const Slot added = script.any_bits(rows * old->shape.dim, 1);
  const auto made = std::make_shared<Vectors>(Vectors{old->shape, old->bytes, {}});
  const std::vector<std::uint8_t> bytes = script.load<std::uint8_t>(added);
  made->bytes.insert(made->bytes.end(), bytes.begin(), bytes.end());
  made->shape.rows += rows;
  const auto enqueue = [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
    made->corpus = ws.append(old->corpus, added.in(all), rows, waits);
    return made->corpus.ready();
  };
  script.add(describe("append", {old->shape.rows, rows, old->shape.dim}), enqueue, true);
  return made;
}

void add_knn(Script& script, const SharedVectors& vectors, size_t queries, size_t k) {
  const clprim::CorpusShape& shape = vectors->shape;
  const Slot asked = script.any_bits(queries * shape.dim, 1);
  const size_t words = shape.rows / 32 + 1, stride = script.one_in(6) ? words : 0;
  const Slot filter = stride != 0 || script.one_in(4) ? script.any_bits(words + queries * stride, 4) : Slot();
  const Slot scores = script.place(queries * k, 4), ids = script.place(queries * k, 4);
  const std::vector<std::uint8_t> bytes = script.load<std::uint8_t>(asked);
  const std::vector<cl_uint> allowed = script.load<cl_uint>(filter);
  const auto score_of = shape.type == Type::i8 ? score<std::int8_t> : score<std::uint8_t>;

  Neighbours found;
  for (size_t query = 0; query < queries; ++query) {
    std::vector<Ranked> ranked;
    for (size_t row = 0; row < shape.rows; ++row) {
      if (!allowed.empty() && (allowed[query * stride + row / 32] >> row % 32 & 1) == 0) continue;
      const double value =
          score_of(&bytes[query * shape.dim], &vectors->bytes[row * shape.dim], shape.dim, shape.metric);
      ranked.emplace_back(shape.metric == Metric::dot ? -value : value, static_cast<cl_uint>(shape.first_id + row));
    }
    found.add(std::move(ranked), k, shape.metric);
  }
  script.expect(scores, found.scores);
  script.expect(ids, found.ids);
  script.add(describe("knn_i8", {shape.rows, shape.dim, queries, k, filter.count}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.knn_i8(vectors->corpus, asked.in(all), scores.in(all), ids.in(all),
                                {queries, k, filter.in(all), stride}, waits);
             });
}

void add_read_rows(Script& script, const SharedVectors& vectors) {
  const size_t dim = vectors->shape.dim, first = script.below(vectors->shape.rows);
  const size_t count = script.below(vectors->shape.rows - first + 1);
  const Slot output = script.place(count * dim, 1);
  const std::uint8_t* const bytes = vectors->bytes.data() + first * dim;
  script.expect(output, std::vector<std::uint8_t>(bytes, bytes + count * dim));
  script.add(describe("read_rows", {first, count, dim}), [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
    return ws.read_rows(vectors->corpus, output.in(all), first, count, waits);
  });
}

void add_pack_bits(Script& script, size_t count) {
  const Count length(script, count);
  std::vector<cl_uchar> drawn(count);
  std::vector<cl_uint> bits((count + 31) / 32);
  for (size_t i = 0; i < count; ++i) {
    drawn[i] = static_cast<cl_uchar>(script.below(3));
    if (drawn[i] != 0 && i < length.live) bits[i / 32] |= 1U << i % 32;
  }
  const Slot flags = script.place(drawn), words = script.place(bits.size(), 4);
  script.expect(words, bits);
  script.add(describe("pack_bits", {count}), [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
    return ws.pack_bits(flags.in(all), words.in(all), length.elements(Type::u8, all), waits);
  });
}

void add_rescore(Script& script, size_t queries, size_t candidates, size_t k) {
  const size_t rows = script.up_to(200), dim = script.up_to(40);
  const Slot vectors = place_whole_floats(script, rows * dim), asked = place_whole_floats(script, queries * dim);
  const std::vector<float> stored = script.load<float>(vectors), wanted = script.load<float>(asked);
  std::vector<cl_uint> listed(queries * candidates), best_ids(queries * k, no_row);
  std::vector<float> best_scores(queries * k, -INFINITY);
  for (size_t query = 0; query < queries; ++query) {
    std::vector<Ranked> ranked;
    for (size_t i = 0; i < candidates; ++i) {
      const cl_uint id = listed[query * candidates + i] = static_cast<cl_uint>(script.below(rows + 1));
      const float* const own = &wanted[query * dim];
      if (id < rows) ranked.emplace_back(-std::inner_product(own, own + dim, &stored[id * dim], 0.0), id);
    }
    keep_lowest(ranked, k);
    for (size_t i = 0; i < ranked.size(); ++i) {
      best_scores[query * k + i] = static_cast<float>(-ranked[i].first);
      best_ids[query * k + i] = ranked[i].second;
    }
  }
  const Slot given = script.place(listed), scores = script.place(queries * k, 4), ids = script.place(queries * k, 4);
  script.expect(scores, best_scores);
  script.expect(ids, best_ids);
  script.add(describe("rescore", {rows, dim, queries, candidates, k}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.rescore(vectors.in(all), asked.in(all), given.in(all), scores.in(all), ids.in(all),
                                 {rows, dim, queries, candidates, k}, waits);
             });
}

void add_merge_knn(Script& script, size_t shards, size_t queries, size_t k) {
  const Metric metric = script.one_of({Metric::dot, Metric::l2});
  std::vector<std::vector<Ranked>> together(queries);
  Neighbours parts, merged;
  for (size_t list = 0; list < shards * queries; ++list) {
    std::vector<Ranked> ranked(script.below(k + k / 2 + 1));
    for (size_t i = 0; i < ranked.size(); ++i) {
      ranked[i] = {static_cast<double>(script.below(k)), static_cast<cl_uint>(i * shards + list / queries)};
      together[list % queries].push_back(ranked[i]);
    }
    parts.add(std::move(ranked), k, metric);
  }
  for (const std::vector<Ranked>& ranked : together) merged.add(ranked, k, metric);

  const Slot shard_scores = script.place(parts.scores), shard_ids = script.place(parts.ids);
  const Slot scores = script.place(queries * k, 4), ids = script.place(queries * k, 4);
  script.expect(scores, merged.scores);
  script.expect(ids, merged.ids);
  script.add(describe("merge_knn", {shards, queries, k}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.merge_knn(shard_scores.in(all), shard_ids.in(all), scores.in(all), ids.in(all),
                                   {shards, queries, k, metric}, waits);
             });
}

}  // namespace model
