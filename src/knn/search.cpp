// knn_i8. plan.hpp gives the idea.
#include <algorithm>
#include <array>

#include "clprim/detail/engine.hpp"
#include "knn/merge.hpp"
#include "knn/scoring.hpp"
#include "top_k/top_k.hpp"

namespace clprim::detail {
namespace knn {
namespace {

constexpr std::size_t word = sizeof(cl_uint);

// Each query's best rows of one span, best first.
struct Best {
  std::size_t count = 0;
  Range merits;
  Range places;  // Rows of the span, or, if there are blocks, places among those blocks' rows.
  Range blocks;
  std::size_t chosen_blocks = 0;
};

cl_uint shift_of(std::size_t power_of_two) {
  cl_uint shift = 0;
  while (power_of_two >> shift > 1) ++shift;
  return shift;
}

// The places of the k first of each row of i32 values, and the values themselves if `kept` is given.
void select(const Search& search, const Range& values, const Range& kept, const Range& places, TopK shape) {
  shape.type = Type::i32;
  record_top_k(search.call, search.facts, {values, {}, kept, places}, shape);
}

Best find_best(const Search& search, const PackedQueries& queries, std::size_t first_row, std::size_t rows,
               std::size_t k) {
  Call& call = search.call;
  const std::size_t block_rows = search.plan.block_rows, stride = round_up(rows, tile_rows) / block_rows;
  const std::size_t blocks = ceil_div(rows, block_rows), count = std::min(k, blocks);
  const std::vector<Piece> pieces = pieces_of(search.corpus, first_row, first_row + rows);
  const auto first_block = [&](const Piece& piece) { return (piece.first_row - first_row) / block_rows; };

  const Range maxima = call.scratch(queries.count * stride, word);
  for (const Piece& piece : pieces) search.score(piece, queries, maxima.from(first_block(piece)), stride);

  const std::size_t candidates = count * block_rows, found = std::min(k, block_rows == 1 ? rows : candidates);
  Best best{found, call.scratch(queries.count * found, word), call.scratch(queries.count * found, word), {}};
  if (block_rows == 1) {
    select(search, maxima, best.merits, best.places, {queries.count, blocks, found, Order::largest, stride});
    return best;
  }

  // The chosen blocks go in ascending order, so that a tie among their rows goes to the lower row.
  best.blocks = call.scratch(queries.count * count, word);
  select(search, maxima, {}, best.places, {queries.count, blocks, count, Order::largest, stride});
  select(search, best.places, best.blocks, best.merits, {queries.count, count, count, Order::smallest});

  const Range merits = call.scratch(queries.count * candidates, word);
  for (const Piece& piece : pieces) {
    search.launch(steps_program(call, search.corpus.layout), "rescore_blocks", Grid::items({candidates, queries.count}),
                  piece, queries.bytes, queries.count, best.blocks, merits, u32(count), shift_of(block_rows),
                  u32(first_block(piece)), u32(search.plan.scoring.query_panel));
  }
  select(search, merits, best.merits, best.places, {queries.count, candidates, found});
  best.chosen_blocks = count;
  return best;
}

// Searches the rows of one span, from `first_row` on.
void search_span(const Search& search, const PackedQueries& queries, std::size_t first_row, std::size_t k,
                 const Results& results) {
  const Call::ScratchScope scope(search.call);
  const CorpusData& corpus = search.corpus;
  const std::size_t rows = std::min(search.plan.span_rows, corpus.shape.rows - first_row);
  const Best best = rows == 0 ? Best{} : find_best(search, queries, first_row, rows, k);

  // Each lane works out the query's term for itself, so a CPU has few.
  constexpr std::size_t gpu_lanes = 32, most_lane_slots = 1024;
  const std::size_t lanes = std::max(search.facts.shape == Shape::cpu ? 1 : gpu_lanes, ceil_div(k, most_lane_slots));
  search.call.launch(steps_program(search.call, corpus.layout), "write_results", Grid::items({lanes, queries.count}),
                     best.merits, best.places, best.blocks, queries.bytes, results.scores, results.ids,
                     u32(queries.count), u32(corpus.layout.chunks), u32(search.plan.scoring.query_panel),
                     corpus.encoding.query_factors, corpus.encoding.sign, u32(best.count), u32(k),
                     u32(best.chosen_blocks), shift_of(search.plan.block_rows), u32(corpus.shape.first_id + first_row),
                     u32(lanes));
}

void search_batch(const Search& search, const Range& raw_queries, std::size_t count, std::size_t k,
                  const Results& results) {
  const Call::ScratchScope scope(search.call);
  const PackedQueries queries = search.pack_queries(raw_queries, count);
  const std::size_t rows = search.corpus.shape.rows, span_rows = search.plan.span_rows;
  if (rows <= span_rows) return search_span(search, queries, 0, k, results);

  // Two pairs of lists take turns. A pair holds the best so far and the newest span's, and is merged into the other.
  const std::size_t list = count * k;
  Results pair{search.call.scratch(4 * list, word), search.call.scratch(4 * list, word)};
  Results other = pair.from(2 * list);
  search_span(search, queries, 0, k, pair);
  for (std::size_t row = span_rows; row < rows; row += span_rows) {
    search_span(search, queries, row, k, pair.from(list));
    enqueue_merge(search.call, pair, row + span_rows < rows ? other : results,
                  {2, count, k, search.corpus.shape.metric});
    std::swap(pair, other);
  }
}

struct Request {
  Range queries, filter;
  Results results;
  std::size_t count = 0, k = 0;
};

std::string enqueue_search(Call& call, const DeviceFacts& facts, const CorpusData& corpus, const Request& request) {
  const SearchShape shape{corpus.shape.rows, request.count, request.k, corpus.layout};
  const Search search{call, facts, corpus, plan_search(shape, facts), request.filter};
  for (std::size_t first = 0; first < request.count; first += search.plan.batch_queries) {
    search_batch(search, request.queries.from(first * corpus.shape.dim),
                 std::min(search.plan.batch_queries, request.count - first), request.k,
                 request.results.from(first * request.k));
  }
  return route_name(shape, search.plan, facts);
}

}  // namespace
}  // namespace knn

Event Engine::knn_i8(const Corpus& corpus, const View& queries, const View& scores, const View& ids, const Knn& shape,
                     EventList waits) {
  Call call(runtime_.get(), "knn_i8", waits);
  const CorpusData& data = knn::use_corpus(call, corpus.data_);
  call.require_set("k", shape.k);
  call.require_at_most("k", shape.k, max_indexed);
  const std::size_t results = call.product("scores", {shape.queries, shape.k});
  const knn::Request request{
      call.input("queries", queries, call.product("queries", {shape.queries, data.shape.dim}), 1),
      call.optional_input("filter", shape.filter, ceil_div(data.shape.rows, 32), knn::word),
      {call.output("scores", scores, results, knn::word), call.output("ids", ids, results, knn::word)},
      shape.queries,
      shape.k};
  if (results == 0) return call.run_empty();
  return call.run([&](const DeviceFacts& facts) { return knn::enqueue_search(call, facts, data, request); });
}

// Records, without running them, searches that between them take the usual routes.
void Engine::prepare(const Corpus& corpus) {
  Call call(runtime_.get(), "prepare");
  const CorpusData& data = knn::use_corpus(call, corpus.data_);
  constexpr std::array<std::size_t, 4> query_counts{1, 4, 32, 1024};
  constexpr std::array<std::size_t, 2> result_counts{10, 100};
  call.prepare([&](const DeviceFacts& facts) {
    build_top_k(call, facts, Type::i32);
    for (const std::size_t count : query_counts) {
      for (const std::size_t k : result_counts) knn::enqueue_search(call, facts, data, {{}, {}, {}, count, k});
    }
  });
}

}  // namespace clprim::detail
