// Scoring with Hopper's wgmma. A group keeps 64 queries for each of its WARPGROUPS in local memory, and a stripe of the
// corpus flows past them through a ring of stages. One extra warp fills the ring with bulk copies: a stage is
// STAGE_CHUNKS chunks of a tile, which are contiguous and already in the order that the instruction reads.
// Queries that are too long to stay, which STREAMED_QUERIES says, flow with the rows: a stage has their chunks too.
#include "arch/nvidia_ring.clh"
#include "ops/knn/fragment.clh"

#define WARPGROUP_QUERIES 64
#define WARPGROUPS (TILE_QUERIES / WARPGROUP_QUERIES)
#define MAX_STAGES 16
#define WARPGROUP (4 * WARP)
#define CONSUMERS (WARPGROUPS * WARPGROUP)
#define STAGE_ROW_BYTES (STAGE_CHUNKS * TILE_ROWS * CHUNK_BYTES)
#define STAGE_QUERY_BYTES (STAGE_CHUNKS * WARPGROUP_QUERIES * CHUNK_BYTES)  // Of one warpgroup.
#define STAGE_BYTES (STAGE_ROW_BYTES + (STREAMED_QUERIES ? WARPGROUPS * STAGE_QUERY_BYTES : 0))
#define CORE_MATRIX_BYTES (8 * CHUNK_BYTES)

// The tiles of rows that one group takes.
typedef struct {
  uint first, end, step;
} Stripe;

// Interleaved stripes read memory a little faster, but split each sector of the maxima between groups.
INLINE Stripe stripe_of(uint index, uint stripes, uint tiles, uint interleaved) {
  const Stripe woven = {index, tiles, stripes}, solid = {tiles * index / stripes, tiles * (index + 1) / stripes, 1};
  return interleaved ? woven : solid;
}

// A short ring cannot cover the latency of memory, so the next tile is then fetched into the L2 cache meanwhile.
INLINE void fill_ring(Ring ring, uint stages, const global uint4* vectors, const global uint4* queries, uint chunks,
                      Stripe stripe, uint prefetching) {
  const size_t next_tile = (size_t)stripe.step * TILE_ROWS * chunks;
  for (uint tile = stripe.first; tile < stripe.end; tile += stripe.step) {
    const global uint4* from = vectors + first_chunk(tile * TILE_ROWS, chunks, TILE_ROWS);
    for (uint chunk = 0; chunk < chunks; chunk += STAGE_CHUNKS, from += STAGE_CHUNKS * TILE_ROWS, advance(&ring)) {
      if (prefetching && tile + stripe.step < stripe.end) prefetch_bulk(from + next_tile, STAGE_ROW_BYTES);
      const uint to = stages + ring.stage * STAGE_BYTES;
      wait_until_empty(&ring);
      mbarrier_arrive_expecting(full_mbarrier(&ring), STAGE_BYTES);
      copy_bulk(to, from, STAGE_ROW_BYTES, full_mbarrier(&ring));
#if STREAMED_QUERIES
      UNROLLED(i, WARPGROUPS) {
        copy_bulk(to + STAGE_ROW_BYTES + i * STAGE_QUERY_BYTES, queries + (i * chunks + chunk) * WARPGROUP_QUERIES,
                  STAGE_QUERY_BYTES, full_mbarrier(&ring));
      }
#endif
    }
  }
  drain(ring);
}

// Takes one tile from the ring. While this warpgroup waits for its sums, the others keep the tensor cores busy.
// `queries` is the address of its own, which are in the first stage if they are streamed.
INLINE void multiply_tile(Ring* ring, uint stages, uint queries, uint chunks, int sums[FRAGMENT_SUMS]) {
  for (uint chunk = 0; chunk < chunks; chunk += STAGE_CHUNKS, advance(ring)) {
    const uint stage = ring->stage * STAGE_BYTES,
               query_offset = STREAMED_QUERIES ? stage : chunk * WARPGROUP_QUERIES * CHUNK_BYTES;
    const ulong a = wgmma_descriptor(queries + query_offset, WARPGROUP_QUERIES * CHUNK_BYTES, CORE_MATRIX_BYTES);
    const ulong b = wgmma_descriptor(stages + stage, TILE_ROWS * CHUNK_BYTES, CORE_MATRIX_BYTES);
    wait_until_full(ring);
    wgmma_fence();
    // A descriptor counts its address in chunks.
    UNROLLED(i, STAGE_CHUNKS / 2) wgmma_bytes(sums, a + 2 * i * WARPGROUP_QUERIES, b + 2 * i * TILE_ROWS, chunk + i);
    wgmma_commit();
    WGMMA_WAIT(0);
    UNROLLED(i, FRAGMENT_SUMS) PIN_INT(sums[i]);
    release_stage(ring);
  }
}

// Grid: tiles of queries x stripes of rows. The queries and the stages (at most MAX_STAGES) fit in LOCAL_BYTES.
KERNEL(CONSUMERS + WARP) score_wgmma(SEARCH_PARAMETERS, global int* maxima) {
  local uint4 operands[LOCAL_BYTES / CHUNK_BYTES] __attribute__((aligned(128)));
  local ulong mbarriers[RING_MBARRIERS(MAX_STAGES)], queries_mbarrier;
  const Rows rows = rows_of(job, segment, filter);
  const uint item = get_local_id(0), first_query = group_index(0) * TILE_QUERIES, chunks = job.chunks;
  const Stripe stripe =
      stripe_of(group_index(1), job.stripes, (job.rows - 1) / TILE_ROWS + 1, job.query_count <= WARPGROUP_QUERIES);
  const uint warpgroup_bytes = STREAMED_QUERIES ? 0 : WARPGROUP_QUERIES * CHUNK_BYTES * chunks;
  const uint stages = local_address(operands) + WARPGROUPS * warpgroup_bytes,
             queries_full = local_address(&queries_mbarrier);
  if (item == CONSUMERS) {
    mbarrier_init(queries_full, 1);
    fence_async_proxy();
  }
  Ring ring = open_ring(mbarriers, job.stages, 1, CONSUMERS / WARP, 4);

  const uint warpgroup = uniform_warp_index() / 4;
  if (warpgroup < WARPGROUPS) {
    const uint own_queries = STREAMED_QUERIES ? stages + STAGE_ROW_BYTES + warpgroup * STAGE_QUERY_BYTES
                                              : local_address(operands) + warpgroup * warpgroup_bytes;
    const uint warp_query = first_query + warp_index() * WARP_QUERIES;
    int sums[FRAGMENT_SUMS] = {0};
    mbarrier_wait(queries_full, 0);
    for (uint tile = stripe.first; tile < stripe.end; tile += stripe.step) {
      const uint2 filter_words = fetch_filter_and_terms(rows, tile, warp_query);
      multiply_tile(&ring, stages, own_queries, chunks, sums);
      store_fragment(rows, tile, warp_query, filter_words, sums, maxima + job.maxima, job.maxima_stride);
    }
  } else if (item == CONSUMERS) {
    queries += job.queries + first_chunk(first_query, chunks, WARPGROUP_QUERIES);
    mbarrier_arrive_expecting(queries_full, WARPGROUPS * warpgroup_bytes);
    if (!STREAMED_QUERIES) copy_bulk(local_address(operands), queries, WARPGROUPS * warpgroup_bytes, queries_full);
    fill_ring(ring, stages, segment + job.vectors, queries, chunks, stripe, job.prefetching);
    mbarrier_wait(queries_full, 0);
  }
}
