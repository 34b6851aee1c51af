// Up to four rows on NVIDIA's tensor cores, with the weights loaded straight into registers. This starts sooner than a
// ring of bulk copies, but needs a load for each part of a block, and so suits only the plainest formats.
//
// A group has one strip, and its warps take runs of blocks in turn. A warp keeps a run in flight: as it finishes a
// block, it asks for the one that takes its place. Warps share nothing until they add their sums.
//
// Set by the host: GROUP. Rows of activations are whole blocks, and start on 16-byte boundaries.
#define BLOCK_SPACE global
#include "ops/matmul/epilogue.clh"
#include "ops/matmul/span_products.clh"

#define WARPS (GROUP / WARP)
#define ROW_PIECES 8  // Of 16 bytes, in a block.

// A warp's local memory. A piece more in each row spreads them over the banks.
typedef struct {
  uint4 rows[DIRECT_RUN][MAX_DIRECT_ROWS][ROW_PIECES + 1], zeros;
  float4 sums[SPANS][SPAN_ROWS][STRIP_COLUMNS / 4];
} Staging;

// Where a run starts.
typedef struct {
  const global uchar* weights;
  const global uint4* piece;  // This lane's, of its row.
  int blocks;                 // From there to the end of k.
} Run;

INLINE Run skip_blocks(Run run, uint blocks) {
  return (Run){run.weights + block_start(blocks), run.piece + blocks * ROW_PIECES, run.blocks - blocks};
}

// Starts loading block i of a run, if there is one.
INLINE void fetch(Share* share, local Staging* staging, const Batch* batch, Run run, uint i) {
  const uint row = lane_index() / ROW_PIECES, piece = lane_index() % ROW_PIECES;
  if ((int)i < run.blocks) {
    *share = load_span_share(run.weights + run_place(0, i), i);
    if (row < batch->rows)
      copy16_async_cached(local_address(&staging->rows[i][row][piece]), run.piece + i * ROW_PIECES);
  }
  commit_copies();
}

INLINE float4 multiply_runs(const Batch* batch, local Staging* staging, uint warp) {
  const uint lane = lane_index(), row = min(lane % SPAN_ROWS, batch->last_row);
  const global uint4* piece = (const global uint4*)activations_of(batch, lane / ROW_PIECES) + lane % ROW_PIECES;
  Run next = skip_blocks((Run){weights_of(batch, group_index(1)), piece, batch->blocks}, warp * DIRECT_RUN);
  Share shares[DIRECT_RUN];
  UNROLLED(i, DIRECT_RUN) fetch(&shares[i], staging, batch, next, i);
  if (lane == 0) staging->zeros = 0;

  float4 sums = 0.0f;
#pragma unroll 1
  while (next.blocks > 0) {
    const int blocks = next.blocks;
    next = skip_blocks(next, WARPS * DIRECT_RUN);
    UNROLLED(i, DIRECT_RUN) if (i == 0 || (int)i < blocks) {
      WAIT_COPIES(DIRECT_RUN - 1);
      warp_barrier();
      const SpanRows rows =
          load_span_rows(local_address(&staging->rows[i][row][lane / 8]), local_address(&staging->zeros));
      warp_barrier();
      sums = add_span_block(sums, &shares[i], &rows);
      fetch(&shares[i], staging, batch, next, i);
    }
  }
  return true_sums(sums);
}

KERNEL(GROUP) direct(MATMUL_ARGUMENTS) {
  local Staging staging[WARPS];
  job.sorted = false;  // The host never sorts for this kernel, and every instruction before the first load counts.
  const Batch batch = OPEN_BATCH();
  const uint warp = uniform_warp_index(), row = get_local_id(0) / 4, four = get_local_id(0) % 4;
  store_sums((local float*)staging[warp].sums, STRIP_COLUMNS, lane_index(),
             multiply_runs(&batch, &staging[warp], warp));
  local_barrier();

  if (row >= batch.rows) return;
  float4 sum = 0.0f;
  UNROLLED(i, WARPS) UNROLLED(span, SPANS) sum += staging[i].sums[span][row][four];
  finish(&batch, row, group_index(1) * STRIP_COLUMNS + 4 * four, sum);
}
