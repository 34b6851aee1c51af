// Few rows on NVIDIA's tensor cores, at the speed of memory.
//
// Producer warps stream the group's strips and rows through a ring in local memory. Each consumer warp multiplies a few
// of the strips over one slice of k: every so many blocks. The slices' sums are then added in order, so a row's bits
// depend on the number of slices and on nothing else.
//
// Set by the host: GROUP, POOL_BYTES, SCALE_SUMS, SKEWED_ROWS (whether there may be any) and SPAN_KERNEL.
#include "ops/matmul/stream_producer.clh"
#include "ops/matmul/warp_products.clh"

// This one needs the BLOCK_SPACE that those above set.
#include "ops/matmul/span_products.clh"

#define ZEROS_AT POOL_BYTES  // A piece of them follows the pool.

// What falls to one consumer warp. A warp that the grid leaves over has no strips.
typedef struct {
  uint slice, first_strip, strips;
} Part;

// The slices of the same strips are neighbouring warps, on different schedulers, so unequal shares even out.
INLINE Part find_part(const MatmulSplit* split) {
  const uint warp = uniform_warp_index() - PRODUCER_WARPS, across = warp >> split->log_slices;
  const uint first = min(split->strips, across * split->strips >> split->log_warps_across);
  const uint end = min(split->strips, (across + 1) * split->strips >> split->log_warps_across);
  return (Part){warp - (across << split->log_slices), first, end - first};
}

INLINE void multiply_slice(Sums sums, const Batch* batch, Ring ring, const local uchar* pool, const Part part,
                           const WarpTile tile) {
  const MatmulSplit split = batch->job->split;
  const uint weights_at = part.first_strip * split.strip_pitch + run_place(0, part.slice);
  const uint2 place = reading_place(tile.skewed);
  uint rows_at[MAX_FRAGMENTS];
  EACH_FRAGMENT(i) {
    const uint row = min(tile.by_span ? place.x % SPAN_ROWS : FRAGMENT_ROWS * i + place.x, batch->rows - 1);
    const uint skew = tile.skewed ? skew_of(activations_of(batch, row)) : 0;
    rows_at[i] = split.rows_at + row * split.row_pitch + part.slice * ROW_BYTES + place.y + skew;
  }

#pragma unroll 1
  for (uint block = part.slice; block < batch->blocks; block += 1 << split.log_slices, advance(&ring)) {
    const local uchar* stage = pool + ring.stage * split.stage_bytes;
    const local uchar* weights = stage + weights_at;
    Share shares[MAX_STRIPS];
    wait_until_full(&ring);
    if (tile.by_span) {
      const SpanRows rows = load_span_rows(local_address(stage + rows_at[0]), local_address(pool + ZEROS_AT));
      EACH_STRIP(strip) shares[strip] = load_span_share(weights + strip * split.strip_pitch, block);
      EACH_STRIP(strip) sums[strip][0] = add_span_block(sums[strip][0], &shares[strip], &rows);
    } else {
      const local element* rows[MAX_FRAGMENTS];
      EACH_STRIP(strip) shares[strip] = load_share(weights + strip * split.strip_pitch, block, lane_index());
      EACH_FRAGMENT(i) rows[i] = (const local element*)(stage + rows_at[i]);
      add_block(sums, shares, rows, batch->job, tile);
    }
    release_stage(&ring);
  }
}

// A loop of its own for each number of strips, since a test within it would cost a fifth of its speed.
INLINE void multiply_part(Sums sums, const Batch* batch, Ring ring, const local uchar* pool, const Part part,
                          const WarpTile most) {
#define CASE(n)                                                                                                \
  case n:                                                                                                      \
    if (n <= most.strips)                                                                                      \
      multiply_slice(sums, batch, ring, pool, part, (WarpTile){most.fragments, n, most.skewed, most.by_span}); \
    break;
  switch (part.strips) { CASE(1) CASE(2) CASE(3) CASE(4) }
}

// Adds the slices' sums, which are [slice][rows][pitch], and finishes the result. Spans count as more slices.
INLINE void reduce_slices(const Batch* batch, const local float* sums, uint pitch, const WarpTile tile) {
  const MatmulSplit split = batch->job->split;
  const uint spans = tile.by_span ? SPANS : 1, rows = FRAGMENT_ROWS * tile.fragments / spans;
  const uint item = get_local_id(0) - PRODUCERS, row = item >> split.log_row_writers;
  const uint writers = 1 << split.log_row_writers, columns = split.strips * STRIP_COLUMNS;
  if (row >= batch->rows) return;
#pragma unroll 1
  for (uint column = 4 * (item & (writers - 1)); column < columns; column += 4 * writers) {
    float4 sum = 0.0f;
#pragma unroll 4
    for (uint slice = 0; slice < spans << split.log_slices; ++slice) {
      sum += *(const local float4*)(sums + (slice * rows + row) * pitch + column);
    }
    finish(batch, row, group_index(1) * columns + column, SCALE_SUMS || tile.by_span ? sum : sum * batch->job->loss);
  }
}

// `tile` has the most strips that a warp may get.
INLINE void consume(const Batch* batch, Ring ring, local uchar* pool, const WarpTile tile) {
  const Part part = find_part(&batch->job->split);
  Sums sums;
  EACH_STRIP(strip) EACH_FRAGMENT(i) sums[strip][i] = 0.0f;
  if (SKEWED_ROWS && batch->job->split.skewed) {
    multiply_part(sums, batch, ring, pool, part, (WarpTile){tile.fragments, tile.strips, true, false});
  } else {
    multiply_part(sums, batch, ring, pool, part, tile);
  }

  // Every stage has landed and been read, so the pool can take the sums.
  const uint rows = FRAGMENT_ROWS * tile.fragments, pitch = SUMS_PITCH(batch->job->split.strips * STRIP_COLUMNS);
  local float* corner = (local float*)pool + part.slice * rows * pitch + part.first_strip * STRIP_COLUMNS;
  consumers_barrier();
  EACH_STRIP(strip) EACH_FRAGMENT(i) if (strip < part.strips) {
    store_sums(corner + FRAGMENT_ROWS * i * pitch + strip * STRIP_COLUMNS, pitch, lane_index(),
               tile.by_span ? true_sums(sums[strip][i]) : sums[strip][i]);
  }
  consumers_barrier();
  reduce_slices(batch, (local float*)pool, pitch, tile);
}

INLINE void multiply(const Batch* batch, local uchar* pool, local ulong* mbarriers, const WarpTile tile) {
  const MatmulSplit split = batch->job->split;
  prefetch_first_stage(batch);
  if (tile.by_span && get_local_id(0) == GROUP - 1) *(local uint4*)(pool + ZEROS_AT) = 0;
  const uint consumer_warps = 1 << (split.log_warps_across + split.log_slices);
  const Ring ring = open_ring(mbarriers, split.stages, PRODUCER_WARPS, consumer_warps, PRODUCER_WARPS);
  if (batch->rows == 0) return;
  if (uniform_warp_index() < PRODUCER_WARPS) {
    produce(batch, ring, local_address(pool));
  } else {
    consume(batch, ring, pool, tile);
  }
}

#define DEFINE_KERNEL(NAME, ROWS, STRIPS, BY_SPAN)                                                             \
  KERNEL(GROUP) NAME##_##ROWS##_by_##STRIPS(MATMUL_ARGUMENTS) {                                                \
    local uint4 pool[POOL_BYTES / sizeof(uint4) + 1];                                                          \
    local ulong mbarriers[RING_MBARRIERS(MAX_RING_STAGES)];                                                    \
    const Batch batch = OPEN_BATCH();                                                                          \
    multiply(&batch, (local uchar*)pool, mbarriers, (WarpTile){ROWS / FRAGMENT_ROWS, STRIPS, false, BY_SPAN}); \
  }
#if SCALE_SUMS
DEFINE_KERNEL(rows, 8, 2, false)
DEFINE_KERNEL(rows, 16, 2, false)
#else
DEFINE_KERNEL(rows, 8, 4, false)
DEFINE_KERNEL(rows, 16, 4, false)
DEFINE_KERNEL(rows, 32, 2, false)
#endif
#if SPAN_KERNEL && PTX_BULK_COPY
DEFINE_KERNEL(spans, 8, 4, true)
#endif
