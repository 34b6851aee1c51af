// Scoring with mma.sync. A panel's chunks are already the instruction's operands, so a warp loads them straight from
// global memory, 128 contiguous bytes at a time. It takes one tile of rows and TILE_QUERIES queries. The warps of a
// group take the same rows for different queries, and share them through the first-level cache.
#include "knn/fragment.clh"

#define FRAGMENTS (TILE_QUERIES / WARP_QUERIES)
#define CHUNK_WORDS 4

// Grid: one warp for each tile of queries x tiles of rows.
KERNEL(32 * WARPS) score_mma(SEARCH_PARAMETERS, MAXIMA_PARAMETERS) {
  const Search search = SEARCH_ARGUMENTS;
  const uint lane = lane_index(), first_query = item_index(0) / 32 * TILE_QUERIES, tile = group_index(1);
  if (first_query >= query_count) return;
  const global uint* row_words =
      (const global uint*)(search.vectors + first_chunk(tile * TILE_ROWS, chunks, TILE_ROWS)) + lane;
  const global uint* query_words =
      (const global uint*)(search.queries + first_chunk(first_query, chunks, TILE_QUERIES)) + lane;

  int sums[FRAGMENTS][FRAGMENT_SUMS] = {{0}};
  for (uint chunk = 0; chunk < chunks; chunk += 2) {
    uint2 row_operands[OCTETS];
#pragma unroll
    for (int octet = 0; octet < OCTETS; ++octet) {
      row_operands[octet] = (uint2)(row_words[32 * octet], row_words[32 * octet + TILE_ROWS * CHUNK_WORDS]);
    }
#pragma unroll
    for (int f = 0; f < FRAGMENTS; ++f) {
      const global uint* first = query_words + f * WARP_QUERIES * CHUNK_WORDS;
      const global uint* second = first + TILE_QUERIES * CHUNK_WORDS;
      const uint4 query_operand = (uint4)(first[0], first[32], second[0], second[32]);
#pragma unroll
      for (int octet = 0; octet < OCTETS; ++octet) mma_bytes(sums[f] + 4 * octet, query_operand, row_operands[octet]);
    }
    row_words += 2 * TILE_ROWS * CHUNK_WORDS;
    query_words += 2 * TILE_QUERIES * CHUNK_WORDS;
  }
#pragma unroll
  for (int f = 0; f < FRAGMENTS; ++f) {
    store_fragment(&search, tile, first_query + f * WARP_QUERIES, sums[f], maxima + maxima_offset, maxima_stride);
  }
}
