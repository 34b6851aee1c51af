// knn_i8. plan.hpp gives the idea.
#include <algorithm>
#include <array>

#include "clprim/knn.hpp"
#include "ops/knn/merge.hpp"
#include "ops/knn/scoring.hpp"
#include "ops/top_k/top_k.hpp"

namespace clprim::detail {
namespace knn {
namespace {

// The search of one batch of queries through one span of rows. Its scratch is free again when it goes.
class SpanSearch {
 public:
  SpanSearch(const Batch& batch, std::size_t first_row, std::size_t k)
      : batch_(batch),
        scope_(batch.call),
        first_row_(first_row),
        rows_(std::min(batch.plan.span_rows, batch.corpus.shape.rows - first_row)),
        block_rows_(batch.plan.block_rows),
        padded_blocks_(round_up(round_up(rows_, tile_rows) / block_rows_, chunk_bytes / word)),
        k_(k),
        pieces_(pieces_of(batch.corpus, first_row, first_row + rows_)) {}

  void run(const Results& results) const {
    if (rows_ == 0) return write_results({}, {}, results);
    const Range maxima = scratch_per_query(padded_blocks_);
    const Range octets =
        batch_.plan.keeps_octets ? scratch_per_query(padded_blocks_ * block_rows_ / octet_rows) : Range{};
    for (const Piece& piece : pieces_) {
      batch_.score(piece, maxima.from(first_block(piece)), padded_blocks_,
                   octets.from((piece.first_row - first_row_) / octet_rows));
    }
    if (batch_.plan.finish.group_size != 0) return finish(maxima, octets, results);
    const Ranked blocks = select(maxima, ceil_div(rows_, block_rows_), padded_blocks_);
    if (block_rows_ == 1) return write_results(blocks, {}, results);

    // In ascending order, so that a tie among the blocks' rows goes to the lower row.
    const Ranked ordered = select(blocks.places, blocks.count, blocks.count, Order::smallest);
    const Range similarities = scratch_per_query(ordered.count * block_rows_);
    for (const Piece& piece : pieces_) {
      batch_.score_blocks(piece, ordered.values, ordered.count, first_block(piece), similarities);
    }
    write_results(select(similarities, ordered.count * block_rows_), ordered, results);
  }

 private:
  // For each query, `count` i32 values in order, and where they stood.
  struct Ranked {
    Range values, places;
    std::size_t count = 0;
  };

  Range scratch_per_query(std::size_t words) const { return batch_.call.scratch(batch_.count * words, word); }
  std::size_t first_block(const Piece& piece) const { return (piece.first_row - first_row_) / block_rows_; }

  Ranked select(const Range& values, std::size_t columns, std::size_t stride = 0, Order order = Order::largest) const {
    const std::size_t count = std::min(k_, columns);
    const Ranked ranked{scratch_per_query(count), scratch_per_query(count), count};
    record_top_k(batch_.call, batch_.facts, {values, {}, ranked.values, ranked.places},
                 {batch_.count, columns, count, order, stride, Type::i32});
    return ranked;
  }

  SearchJob last_job(const Piece& piece, const Range& maxima, const Results& results) const {
    SearchJob job = batch_.job_for(piece);
    job.queries = batch_.packed.offset;
    job.maxima = maxima.offset;
    job.scores = results.scores.offset;
    job.ids = results.ids.offset;
    job.k = u32(k_);
    job.first_id = u32(batch_.corpus.shape.first_id + first_row_);
    return job;
  }

  void write_results(const Ranked& best, const Ranked& blocks, const Results& results) const {
    SearchJob job = last_job({}, best.values, results);
    job.places = best.places.offset;
    job.found = u32(best.count);
    job.blocks = blocks.values.offset;
    job.chosen_blocks = u32(blocks.count);
    // Each lane works out the query's term for itself, so a CPU has few.
    job.lanes = u32(batch_.facts.shape == Shape::cpu ? ceil_div(k_, 1024) : std::max<std::size_t>(32, k_ / 4));
    const Grid grid =
        Grid::items({job.lanes, batch_.count}).with_work(work_on(batch_.corpus, job.lanes * batch_.count));
    batch_.call.launch(program_for(batch_.call, batch_.corpus, "ops/knn/steps.cl"), "write_results", grid, job,
                       Pointer{batch_.packed}, Pointer{results.scores}, Pointer{results.ids});
  }

  void finish(const Range& maxima, const Range& octets, const Results& results) const {
    const Finish& plan = batch_.plan.finish;
    SearchJob job = last_job(pieces_.front(), maxima, results);
    job.rows = u32(rows_);
    job.maxima_stride = u32(padded_blocks_);
    job.octets = octets.argument_offset();
    job.run_shift = u32(log2_of(plan.run_blocks));
    const Defines defines{{"GROUP", plan.group_size},      {"MAX_CHUNKS", Finish::max_chunks},
                          {"MAX_PARENTS", Finish::max_k},  {"MAX_CANDIDATES", plan.max_candidates},
                          {"MAX_SORTED", plan.max_sorted}, {"SEGMENTED", pieces_.size() > 1}};
    const double work = work_on(batch_.corpus, batch_.count * k_ * (octets.given() ? octet_rows : block_rows_)) +
                        2.0 * word * static_cast<double>(batch_.count * padded_blocks_);
    const auto launch = [&](const auto&... later) {
      batch_.launch(program_for(batch_.call, batch_.corpus, "ops/knn/finish.cl", defines), "finish_search",
                    Grid::groups({batch_.count}, {plan.group_size}).with_work(work), pieces_.front(), job,
                    Pointer{maxima}, Pointer{results.scores}, Pointer{results.ids}, later...);
    };
    if (pieces_.size() == 1) return launch();

    LaterPieces later{};
    std::array<Pointer, LATER_PIECES> buffers{};
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Piece& piece = pieces_[std::min(i + 1, pieces_.size() - 1)];
      buffers[i] = bind(piece.terms, later.terms[i]);
      later.first_rows[i] = u32(piece.first_row - first_row_);
    }
    launch(buffers[0], buffers[1], buffers[2], later);
  }

  const Batch& batch_;
  Call::ScratchScope scope_;
  std::size_t first_row_, rows_, block_rows_, padded_blocks_, k_;
  std::vector<Piece> pieces_;
};

void search_spans(const Batch& batch, std::size_t k, const Results& results) {
  const std::size_t rows = batch.corpus.shape.rows, span_rows = batch.plan.span_rows;
  if (rows <= span_rows) return SpanSearch(batch, 0, k).run(results);

  // Two pairs of lists take turns. A pair holds the best so far and the newest span's, and is merged into the other.
  const std::size_t list = batch.count * k;
  Results pair = Results::in_scratch(batch.call, 4 * list), other = pair.from(2 * list);
  SpanSearch(batch, 0, k).run(pair);
  for (std::size_t row = span_rows; row < rows; row += span_rows) {
    SpanSearch(batch, row, k).run(pair.from(list));
    enqueue_merge(batch.call, {pair, 2, k, list, batch.corpus.shape.metric}, batch.count, k,
                  row + span_rows < rows ? other : results);
    std::swap(pair, other);
  }
}

struct Request {
  Range queries, filter;
  Results results;
  std::size_t count = 0, k = 0, filter_stride = 0;
};

std::string enqueue_search(Call& call, const DeviceFacts& facts, const CorpusData& corpus, const Request& request) {
  const SearchShape shape{corpus.shape.rows, request.count, request.k, corpus.layout, corpus.segments.size()};
  const SearchPlan plan = plan_search(shape, facts, call.tuning());
  for (std::size_t first = 0; first < request.count; first += plan.batch_queries) {
    const Call::ScratchScope scope(call);
    Batch batch{call,
                facts,
                corpus,
                plan,
                std::min(plan.batch_queries, request.count - first),
                request.filter_stride,
                request.filter.from(first * request.filter_stride)};
    batch.pack(request.queries.from(first * corpus.shape.dim));
    search_spans(batch, request.k, request.results.from(first * request.k));
  }
  return route_name(shape, plan, facts);
}

}  // namespace
}  // namespace knn

Event ops::knn_i8(Engine& engine, const Corpus& corpus, const View& queries, const View& scores, const View& ids,
                  const Knn& shape, EventList waits) {
  Call call(engine, "knn_i8", waits);
  const CorpusData& data = knn::use_corpus(call, Access::data(corpus));
  call.require_set("k", shape.k);
  call.require_at_most("k", shape.k, max_indexed);
  const std::size_t results = call.product("scores", {shape.queries, shape.k});
  const std::size_t words = ceil_div(data.shape.rows, 32);
  std::size_t filter_words = words;
  if (shape.filter_stride != 0) {
    if (!shape.filter.given() && words != 0 && shape.queries != 0)
      call.refuse("filter_stride is set, but there is no filter");
    call.require_at_least("filter_stride", shape.filter_stride, words, "the words of one filter");
    filter_words = call.strided_length("filter", shape.queries, words, shape.filter_stride);
  }
  const knn::Request request{
      call.input("queries", queries, call.product("queries", {shape.queries, data.shape.dim}), 1),
      call.optional_input("filter", shape.filter, filter_words, knn::word),
      {call.output("scores", scores, results, knn::word), call.output("ids", ids, results, knn::word)},
      shape.queries,
      shape.k,
      shape.filter_stride};
  if (results == 0) return call.run_empty();
  return call.run([&](const DeviceFacts& facts) { return knn::enqueue_search(call, facts, data, request); });
}

// Records, without running them, searches that between them take the usual routes.
void ops::prepare(Engine& engine, const Corpus& corpus) {
  Call call(engine, "prepare");
  const CorpusData& data = knn::use_corpus(call, Access::data(corpus));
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
