// Scoring on a matrix unit. A group takes one tile of rows and TILE_QUERIES queries, and a work-item ends with the sums
// of a run of rows for a few queries, whose block maxima it finds alone. Two chunks of each vector make a step. They
// reach local memory by asynchronous copies several steps ahead, or else through registers one step ahead.
#include "arch/matrix_unit_i8.clh"
#include "ops/knn/layout.clh"

#define GROUP TILE_ROWS
#define ROW_UNITS (TILE_ROWS / UNIT_ROWS)
#define FRAGMENTS (TILE_QUERIES * ROW_UNITS / (GROUP / UNIT_LANES) / UNIT_QUERIES)  // Of queries, in a sub-group.
#define STAGES (PTX_MMA ? 5 : 2)
#define STEP_LOADS (2 + 2 * TILE_QUERIES / GROUP)  // A work-item's: two chunks of a row, and then of the queries.
#define STAGE_CHUNKS (STEP_LOADS * GROUP)

// `rows` and `queries` point to this work-item's part of the first step.
INLINE const global uint4* load_source(const global uint4* rows, const global uint4* queries, uint step, uint load) {
  return load < 2 ? rows + (2 * step + load) * TILE_ROWS : queries + 2 * step * TILE_QUERIES + (load - 2) * GROUP;
}
INLINE uint load_slot(uint load) { return load * GROUP + (load < 2 ? row_slot(get_local_id(0)) : get_local_id(0)); }

#if PTX_MMA
// Starts copying step `step`, if there is one.
INLINE void start_step(const global uint4* rows, const global uint4* queries, uint step, uint steps,
                       local uint4* stage) {
  if (step < steps) {
    UNROLLED(i, STEP_LOADS) {
      const uint to = local_address(stage) + load_slot(i) * CHUNK_BYTES;
      if (i < 2) copy16_async(to, load_source(rows, queries, step, i));
      if (i >= 2) copy16_async_cached(to, load_source(rows, queries, step, i));
    }
  }
  commit_copies();
}
#endif

INLINE void multiply_step(const local uint4* rows, const local uint4* queries,
                          unit_sums_t sums[FRAGMENTS][LANE_QUERIES][RUN_PIECES]) {
  unit_queries_t fragments[FRAGMENTS];
  UNROLLED(f, FRAGMENTS) fragments[f] = load_queries(queries + f * UNIT_QUERIES, TILE_QUERIES);
  UNROLLED(part, UNIT_PARTS) {
    const unit_rows_t operand = load_rows(rows, TILE_ROWS, part);
    UNROLLED(f, FRAGMENTS) multiply_part(sums[f], part, fragments[f], operand);
  }
}

// `maxima` is the query's own.
INLINE void store_run(Rows rows, uint query, uint first_row, int sums[RUN_ROWS], global int* maxima) {
  const uint allowed = allowed_rows(rows, query, first_row / 32);
  if (rows.weight) {
    UNROLLED(i, RUN_ROWS / 4) {
      const int4 terms = ((const global int4*)(rows.terms + first_row))[i];
      UNROLLED(j, 4) sums[4 * i + j] = weighted(sums[4 * i + j], rows.weight, ELEMENT_OF(terms, j));
    }
  }
  if (allowed != ~0u) {
    UNROLLED(i, RUN_ROWS) sums[i] = allowed >> i & 1 ? sums[i] : EXCLUDED;
  }
  int best[RUN_ROWS / BLOCK_ROWS];
  UNROLLED(i, RUN_ROWS) best[i / BLOCK_ROWS] = i % BLOCK_ROWS ? max(best[i / BLOCK_ROWS], sums[i]) : sums[i];
  maxima += first_row / BLOCK_ROWS;
#if BLOCK_ROWS <= 8
  UNROLLED(i, 8 / BLOCK_ROWS)
  ((global int4*)maxima)[i] = (int4)(best[4 * i], best[4 * i + 1], best[4 * i + 2], best[4 * i + 3]);
#else
  UNROLLED(i, RUN_ROWS / BLOCK_ROWS) maxima[i] = best[i];
#endif
}

// Grid: tiles of queries x tiles of rows.
UNIT_KERNEL(GROUP) score_mma(SEARCH_PARAMETERS, global int* maxima) {
  local uint4 stages[STAGES * STAGE_CHUNKS];
  const Rows rows = rows_of(job, segment, filter);
  const uint item = get_local_id(0), unit = item / UNIT_LANES, steps = job.chunks / 2;
  const uint tile_query = group_index(0) * TILE_QUERIES, tile_row = group_index(1) * TILE_ROWS;
  const uint unit_row = unit % ROW_UNITS * UNIT_ROWS, unit_queries = unit / ROW_UNITS * FRAGMENTS * UNIT_QUERIES;
  segment += job.vectors + first_chunk(tile_row, job.chunks, TILE_ROWS) + item;
  queries += job.queries + first_chunk(tile_query, job.chunks, TILE_QUERIES) + item;

  unit_sums_t sums[FRAGMENTS][LANE_QUERIES][RUN_PIECES];
  UNROLLED(f, FRAGMENTS) UNROLLED(q, LANE_QUERIES) UNROLLED(i, RUN_PIECES) sums[f][q][i] = 0;
#if PTX_MMA
  for (uint step = 0; step < STAGES - 1; ++step)
    start_step(segment, queries, step, steps, stages + step * STAGE_CHUNKS);
  if (rows.weight) prefetch_line(rows.terms + tile_row + item);
  uint free_stage = (STAGES - 1) * STAGE_CHUNKS;
#else
  uint4 next[STEP_LOADS];
  UNROLLED(i, STEP_LOADS) next[i] = *load_source(segment, queries, 0, i);
#endif
  for (uint step = 0, stage = 0; step < steps; ++step) {
#if PTX_MMA
    WAIT_COPIES(STAGES - 2);  // In the last step, the batches that are left are empty.
    local_barrier();
    start_step(segment, queries, step + STAGES - 1, steps, stages + free_stage);
    free_stage = stage;
#else
    UNROLLED(i, STEP_LOADS) stages[stage + load_slot(i)] = next[i];
    UNROLLED(i, STEP_LOADS) next[i] = *load_source(segment, queries, min(step + 1, steps - 1), i);
    local_barrier();
#endif
    multiply_step(stages + stage + unit_row, stages + stage + 2 * TILE_ROWS + unit_queries, sums);
    stage = stage == (STAGES - 1) * STAGE_CHUNKS ? 0 : stage + STAGE_CHUNKS;
  }

  UNROLLED(f, FRAGMENTS) UNROLLED(q, LANE_QUERIES) {
    const uint query = tile_query + unit_queries + f * UNIT_QUERIES + unit_query(q);
    if (query >= job.query_count) continue;
    int run[RUN_ROWS];
    read_run(sums[f][q], run);
    store_run(rows, query, tile_row + unit_row + unit_first_row(), run,
              maxima + job.maxima + query * job.maxima_stride);
  }
}
