// Scoring for a few queries on any GPU, at the speed of memory. A group takes one tile of rows and TILE_QUERIES
// queries. Each work-item reads ITEM_ROWS rows from end to end, and its neighbours read the neighbouring chunks.
#include "ops/knn/layout.clh"

#define ITEM_ROWS (TILE_ROWS / GROUP)

// Grid: tiles of queries x tiles of rows.
KERNEL(GROUP) score_stream(SEARCH_PARAMETERS, global int* maxima) {
  local int similarities[TILE_QUERIES * TILE_ROWS], octets[TILE_QUERIES * OCTETS];
  const Rows rows = rows_of(job, segment, filter);
  const uint item = get_local_id(0), first_query = group_index(0) * TILE_QUERIES, tile = group_index(1),
             chunks = job.chunks;
  const global uint4* row_chunks = segment + job.vectors + first_chunk(tile * TILE_ROWS + item, chunks, PANEL_ROWS);
  const global uint4* query_chunks = queries + job.queries + first_chunk(first_query, chunks, TILE_QUERIES);

  int dots[TILE_QUERIES][ITEM_ROWS], terms[ITEM_ROWS];
  UNROLLED(r, ITEM_ROWS) {
    terms[r] = rows.weight ? rows.terms[tile * TILE_ROWS + r * GROUP + item] : 0;
    UNROLLED(q, TILE_QUERIES) dots[q][r] = 0;
  }
  for (uint chunk = 0; chunk < chunks; chunk += BATCH) {
    uint4 row_bytes[ITEM_ROWS][BATCH];
    UNROLLED(r, ITEM_ROWS) {
      load_batch(row_chunks + first_chunk(r * GROUP, chunks, PANEL_ROWS) + chunk * PANEL_ROWS, PANEL_ROWS,
                 chunks - chunk, 0, row_bytes[r]);
    }
    UNROLLED(q, TILE_QUERIES) {
      uint4 query_bytes[BATCH];
      load_batch(query_chunks + chunk * TILE_QUERIES + q, TILE_QUERIES, chunks - chunk, 0, query_bytes);
      UNROLLED(i, BATCH) UNROLLED(r, ITEM_ROWS) dots[q][r] = dot_chunk(query_bytes[i], row_bytes[r][i], dots[q][r]);
    }
  }

  UNROLLED(r, ITEM_ROWS) UNROLLED(q, TILE_QUERIES) {
    const uint row = r * GROUP + item;
    similarities[q * TILE_ROWS + row] =
        similarity_of(rows, first_query + q, tile * TILE_ROWS + row, dots[q][r], terms[r]);
  }
  local_barrier();

  // A block's maximum is that of its octets'.
  const uint own_queries = min((uint)TILE_QUERIES, job.query_count - first_query), shift = job.block_shift;
  for (uint i = item; i < own_queries * OCTETS; i += GROUP) {
    octets[i] = greatest_of(similarities + (i << OCTET_SHIFT), 1 << OCTET_SHIFT);
    const uint first_tile = (first_query + i / OCTETS) * job.maxima_stride;
    if (job.octets != LEFT_OUT) maxima[job.octets + (first_tile + tile) * OCTETS + i % OCTETS] = octets[i];
  }
  local_barrier();
  maxima += job.maxima + first_query * job.maxima_stride + tile * (TILE_ROWS >> shift);
  if (shift == 0) store_maxima(similarities, TILE_ROWS, 1, own_queries, GROUP, maxima, job.maxima_stride);
  if (shift != 0)
    store_maxima(octets, OCTETS, 1 << (shift - OCTET_SHIFT), own_queries, GROUP, maxima, job.maxima_stride);
}
