#include "ops/knn/scoring.hpp"

#include "runtime/driver.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail::knn {
namespace {

std::size_t cpu_chunk_parts(const Batch& batch) {
  return multiplies_whole_bytes(batch.corpus.layout, batch.facts) ? 1 : 2;
}

const Program& scorer(const Batch& batch, std::string_view file, Defines defines = {},
                      Target target = Target::standard) {
  defines.emplace_back("TILE_QUERIES", batch.plan.scoring.group_queries);
  return program_for(batch.call, batch.corpus, file, std::move(defines), target);
}

// Whether packing would only copy one query. A buffer over the caller's memory may have any alignment.
bool is_packed_already(const Range& query, const CorpusData& corpus) {
  if (!query.given() || query.offset % chunk_bytes != 0) return false;
  if (corpus.shape.dim != corpus.layout.row_bytes() || corpus.encoding.query_flip != 0) return false;
  const auto flags = info<cl_mem_flags>(clGetMemObjectInfo, query.buffer, cl_mem_info{CL_MEM_FLAGS});
  return (flags & CL_MEM_USE_HOST_PTR) == 0;
}

}  // namespace

void Batch::pack(const Range& queries) {
  const std::size_t padded = round_up(count, plan.scoring.group_queries), chunks = padded * corpus.layout.chunks;
  if (plan.finish.group_size != 0 && padded == 1 && is_packed_already(queries, corpus)) {
    operands = packed = queries.as(chunk_bytes);
    return;
  }
  operands = packed = call.scratch(chunks, chunk_bytes);
  PackJob job = enqueue_pack(
      call, corpus, queries, packed,
      {0, 0, 0, u32(count), 0, u32(padded), 0, 0, u32(plan.scoring.query_panel), corpus.encoding.query_flip, {}});
  if (plan.scoring.scorer != Scorer::cpu) return;
  operands = call.scratch(chunks * cpu_chunk_parts(*this), chunk_bytes);
  const Pointer from = bind(packed, job.source), to = bind(operands, job.packed);
  call.launch(scorer(*this, "ops/knn/score_cpu.cl"), "arrange_queries", Grid::items({chunks}), from, to, job);
}

SearchJob Batch::job_for(const Piece& piece) const {
  SearchJob job{};
  job.vectors = piece.vectors.offset;
  job.terms = piece.terms.offset;
  job.filter = filter.from(piece.first_row / 32).argument_offset();
  job.filter_stride = filter_stride;
  job.queries = operands.offset;
  job.rows = u32(piece.rows);
  job.chunks = u32(corpus.layout.chunks);
  job.query_count = u32(count);
  job.query_panel = u32(plan.scoring.query_panel);
  job.weight = corpus.encoding.weight;
  job.block_shift = u32(log2_of(plan.block_rows));
  job.sign = corpus.encoding.sign;
  job.factors = corpus.encoding.query_factors;
  return job;
}

void Batch::score(const Piece& piece, const Range& maxima, std::size_t maxima_stride, const Range& octets) const {
  const Scoring& scoring = plan.scoring;
  const std::size_t row_bytes = corpus.layout.row_bytes(), tiles = ceil_div(piece.rows, tile_rows);
  Extent groups{ceil_div(count, scoring.group_queries), tiles};
  SearchJob job = job_for(piece);
  job.maxima = maxima.offset;
  job.maxima_stride = u32(maxima_stride);
  job.octets = octets.argument_offset();
  const double work = scoring_work(groups.x * scoring.group_queries, piece.rows, scoring.scorer, corpus.layout, facts);
  const auto run = [&](const Program& program, std::string_view kernel) {
    job.stripes = u32(groups.y);
    launch(program, kernel, Grid::groups(groups, {scoring.group_size}).with_work(work), piece, job, Pointer{maxima});
  };

  switch (scoring.scorer) {
    case Scorer::cpu: {
      const std::size_t tile_bytes = scoring.group_queries * row_bytes * cpu_chunk_parts(*this);
      const std::size_t bands = ceil_div(groups.x, ceil_div(call.tuning().knn_band_kib * kib, tile_bytes));
      job.band_queries = u32(ceil_div(groups.x, bands) * scoring.group_queries);
      groups = {bands, std::min(tiles, ceil_div(facts.compute_units * call.tuning().knn_core_tasks, bands))};
      return run(scorer(*this, "ops/knn/score_cpu.cl"), "score_cpu");
    }
    case Scorer::stream: {
      // Longer batches of loads would waste registers, or arithmetic on the padding of short rows.
      const bool cheap = scoring.group_queries == 1 && (corpus.layout.bits || has_dot_instruction(facts));
      const std::size_t batch = cheap ? call.tuning().knn_stream_batch : 4;
      const Defines defines{
          {"GROUP", scoring.group_size}, {"BATCH", batch}, {"WHOLE_BATCHES", job.chunks % batch == 0}};
      return run(scorer(*this, "ops/knn/score_stream.cl", defines), "score_stream");
    }
    case Scorer::tiled:
      return run(
          scorer(*this, "ops/knn/score_tiled.cl", {{"GROUP", scoring.group_size}, {"LONG_ROWS", row_bytes > 1024}}),
          "score_tiled");
    case Scorer::mma:
      return run(scorer(*this, "ops/knn/score_mma.cl", {{"BLOCK_ROWS", plan.block_rows}}), "score_mma");
    case Scorer::wgmma:
      groups.y = plan_stripes(tiles, groups.x, facts);
      job.stages = u32(scoring.stages);
      job.prefetching = !scoring.streams_queries &&
                        facts.local_memory_bytes - scoring.group_queries * row_bytes < call.tuning().knn_ring_kib * kib;
      return run(scorer(*this, "ops/knn/score_wgmma.cl",
                        {{"STAGE_CHUNKS", scoring.stage_chunks},
                         {"STREAMED_QUERIES", scoring.streams_queries},
                         {"LOCAL_BYTES", facts.local_memory_bytes},
                         {"BLOCK_ROWS", plan.block_rows}},
                        Target::sm_90a),
                 "score_wgmma");
  }
}

void Batch::score_blocks(const Piece& piece, const Range& blocks, std::size_t chosen, std::size_t first_block,
                         const Range& similarities) const {
  SearchJob job = job_for(piece);
  job.blocks = blocks.offset;
  job.maxima = similarities.offset;
  job.chosen_blocks = u32(chosen);
  job.first_block = u32(first_block);
  const bool cpu = plan.scoring.scorer == Scorer::cpu;
  const std::size_t rows = chosen * plan.block_rows;
  launch(cpu ? scorer(*this, "ops/knn/score_cpu.cl") : program_for(call, corpus, "ops/knn/steps.cl"), "score_blocks",
         cpu ? Grid::tasks({count}) : Grid::items({rows, count}).with_work(work_on(corpus, rows * count)), piece, job,
         Pointer{blocks}, Pointer{similarities});
}

}  // namespace clprim::detail::knn
