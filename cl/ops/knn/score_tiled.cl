// Scoring for many queries on any GPU: a matrix product through local memory. A group takes one tile of rows and
// TILE_QUERIES queries; a work-item keeps the sums of 8 neighbouring rows for ITEM_QUERIES queries.
//
// With a dot instruction, or on bits, the operands stay packed in words. Otherwise they become floats, which GPUs
// multiply fastest. A float holds the sum of 1,024 products of signed bytes exactly, and longer sums carry out of it.
#include "base.clh"
FUSE_MULTIPLY_ADDS

#include "ops/knn/layout.clh"

#define ITEM_ROWS 8
#define ROW_ITEMS (TILE_ROWS / ITEM_ROWS)
#define ITEM_QUERIES (TILE_QUERIES * ROW_ITEMS / GROUP)

// Where both operands must be signed, rows lose 128, and 128 times the sum of a query's bytes makes that good.
#define SIGNED_ROWS (!HAMMING && !MIXED_DOT4)
#define PACKED (!SIGNED_ROWS || SIGNED_DOT4)

#if PACKED
typedef uint operand_t;
typedef uint4 operand4_t;
typedef int sum_t;
#define STEP_CHUNKS 2  // Chunks in local memory at a time.
#define CHUNK_OPERANDS 4
#if SIGNED_ROWS
#define MULTIPLY_ADD signed_dot4
#else
#define MULTIPLY_ADD dot_word
#endif
#else
typedef float operand_t;
typedef float4 operand4_t;
typedef float sum_t;
#define STEP_CHUNKS 1
#define CHUNK_OPERANDS 16
#define MULTIPLY_ADD(query, row, sum) ((query) * (row) + (sum))
#endif

// Local memory is [operand][column], with a column for each row and then for each query.
#define STEP_OPERANDS (STEP_CHUNKS * CHUNK_OPERANDS)
#define COLUMNS (TILE_ROWS + TILE_QUERIES)
#define ITEM_COLUMNS ((COLUMNS + GROUP - 1) / GROUP)

// Writes a chunk down a column. Returns the sum of its signed bytes, if the rows are signed.
INLINE int stage_chunk(uint4 bytes, local operand_t* column) {
  int sum = 0;
  UNROLLED(i, CHUNK_OPERANDS) {
#if PACKED
    column[i * COLUMNS] = ELEMENT_OF(bytes, i);
    if (SIGNED_ROWS) sum = MULTIPLY_ADD(ELEMENT_OF(bytes, i), 0x01010101u, sum);
#else
    const int value = (char)(ELEMENT_OF(bytes, i / 4) >> i % 4 * 8);
    column[i * COLUMNS] = value;
    sum += value;
#endif
  }
  return sum;
}

INLINE void multiply_operand(uint i, const local operand4_t* row_operands, const local operand_t* query_operands,
                             sum_t sums[ITEM_QUERIES][ITEM_ROWS]) {
  const operand4_t low = row_operands[i * COLUMNS / 4], high = row_operands[i * COLUMNS / 4 + ROW_ITEMS];
  operand_t queries[ITEM_QUERIES];
  UNROLLED(q, ITEM_QUERIES) queries[q] = query_operands[i * COLUMNS + q];
  UNROLLED(q, ITEM_QUERIES) {
    UNROLLED(r, ITEM_ROWS) sums[q][r] = MULTIPLY_ADD(queries[q], ELEMENT_OF(r < 4 ? low : high, r % 4), sums[q][r]);
  }
}

INLINE void multiply_step(const local operand4_t* row_operands, const local operand_t* query_operands,
                          sum_t sums[ITEM_QUERIES][ITEM_ROWS]) {
#if HAMMING && INTEL_SUBGROUPS  // Intel's compiler spills if this is unrolled.
#pragma nounroll
  for (uint i = 0; i < STEP_OPERANDS; ++i) multiply_operand(i, row_operands, query_operands, sums);
#else
  UNROLLED(i, STEP_OPERANDS) multiply_operand(i, row_operands, query_operands, sums);
#endif
}

// A sum that has given up its multiples of 2^CARRY_BITS has room for 512 more products. The longest rows carry
// from -127 to 128 of them, which fits a byte. Words would leave a compute unit registers for only one group.
#define CARRIES (LONG_ROWS && !PACKED)
#define CARRY_BITS 23
#define CARRY_CHUNKS (512 / CHUNK_BYTES)
#define CARRY_BIAS 127u

INLINE void carry(sum_t sums[ITEM_ROWS], uint carries[ITEM_ROWS / 4]) {
  UNROLLED(r, ITEM_ROWS) {
    const int whole = (int)sums[r];
    sums[r] = whole & ((1 << CARRY_BITS) - 1);
    carries[r / 4] += (uint)(whole >> CARRY_BITS) << r % 4 * 8;
  }
}

INLINE int carried(const uint carries[ITEM_ROWS / 4], uint r) {
  return as_int(((carries[r / 4] >> r % 4 * 8 & 0xFF) - CARRY_BIAS) << CARRY_BITS);
}

// The rows' columns are in an order that lets neighbouring work-items read neighbouring fours of them.
INLINE uint row_in_column(uint column) {
  return column / 4 % ROW_ITEMS * ITEM_ROWS + column / (4 * ROW_ITEMS) * 4 + column % 4;
}

// Grid: tiles of queries x tiles of rows. LONG_ROWS is 1 if there may be more than 1,024 products.
KERNEL(GROUP) score_tiled(SEARCH_PARAMETERS, global int* maxima) {
  local operand4_t operands[STEP_OPERANDS * COLUMNS / 4];  // And at the end, the maxima of each work-item's rows.
  local int byte_sums[COLUMNS];
  const Rows rows = rows_of(job, segment, filter);
  const uint item = get_local_id(0), chunks = job.chunks, tile = group_index(1);
  const uint first_query = group_index(0) * TILE_QUERIES,
             tile_queries = min((uint)TILE_QUERIES, job.query_count - first_query);
  const uint row_item = item % ROW_ITEMS, item_query = item / ROW_ITEMS * ITEM_QUERIES;
  segment += job.vectors + first_chunk(tile * TILE_ROWS, chunks, PANEL_ROWS);
  queries += job.queries + first_chunk(first_query, chunks, TILE_QUERIES);

  const global uint4* sources[ITEM_COLUMNS];
  uint4 next[ITEM_COLUMNS][STEP_CHUNKS];
  int byte_sum[ITEM_COLUMNS];
  UNROLLED(i, ITEM_COLUMNS) {
    const uint column = i * GROUP + item, stride = column < TILE_ROWS ? PANEL_ROWS : TILE_QUERIES;
    sources[i] = column < TILE_ROWS ? segment + first_chunk(row_in_column(column), chunks, PANEL_ROWS)
                                    : queries + column % TILE_QUERIES;
    UNROLLED(c, STEP_CHUNKS) next[i][c] = sources[i][c * stride];
    byte_sum[i] = 0;
  }
  sum_t sums[ITEM_QUERIES][ITEM_ROWS];
  uint carries[ITEM_QUERIES][ITEM_ROWS / 4];
  UNROLLED(q, ITEM_QUERIES) UNROLLED(r, ITEM_ROWS) sums[q][r] = 0, carries[q][r / 4] = CARRY_BIAS * 0x01010101u;

  for (uint done = STEP_CHUNKS; done <= chunks; done += STEP_CHUNKS) {
    UNROLLED(i, ITEM_COLUMNS) {
      const uint column = i * GROUP + item, stride = column < TILE_ROWS ? PANEL_ROWS : TILE_QUERIES;
      if (COLUMNS % GROUP != 0 && column >= COLUMNS) continue;
      if (done < chunks) sources[i] += STEP_CHUNKS * stride;
      UNROLLED(c, STEP_CHUNKS) {
        byte_sum[i] += stage_chunk(next[i][c] ^ (SIGNED_ROWS && column < TILE_ROWS ? 0x80808080u : 0),
                                   (local operand_t*)operands + c * CHUNK_OPERANDS * COLUMNS + column);
        next[i][c] = sources[i][c * stride];
      }
      if (SIGNED_ROWS) byte_sums[column] = byte_sum[i];
    }
    local_barrier();
    multiply_step(operands + row_item, (local operand_t*)operands + TILE_ROWS + item_query, sums);
    local_barrier();
    if (CARRIES && done % CARRY_CHUNKS == 0) UNROLLED(q, ITEM_QUERIES) carry(sums[q], carries[q]);
  }

  const uint first_row = tile * TILE_ROWS + row_item * ITEM_ROWS;
  int terms[ITEM_ROWS];
  UNROLLED(r, ITEM_ROWS) terms[r] = rows.weight ? rows.terms[first_row + r] : 0;
  local int* item_maxima = (local int*)operands;
  maxima += job.maxima + first_query * job.maxima_stride;
  UNROLLED(q, ITEM_QUERIES) {
    const uint query = item_query + q;
    const uint allowed = allowed_rows(rows, first_query + query, first_row / 32) >> first_row % 32;
    const int made_good = SIGNED_ROWS ? 128 * byte_sums[TILE_ROWS + query] : 0;
    int best = EXCLUDED;
    UNROLLED(r, ITEM_ROWS) {
      const int dot = carried(carries[q], r) + (int)sums[q][r] + made_good;
      const int similarity = allowed >> r & 1 ? weighted(dot, max(rows.weight, 1u), terms[r]) : EXCLUDED;
      if (job.block_shift == 0 && query < tile_queries) maxima[query * job.maxima_stride + first_row + r] = similarity;
      best = max(best, similarity);
    }
    item_maxima[query * ROW_ITEMS + row_item] = best;
  }
  local_barrier();
  if (job.block_shift != 0) {
    store_maxima(item_maxima, ROW_ITEMS, (1 << job.block_shift) / ITEM_ROWS, tile_queries, GROUP,
                 maxima + tile * (TILE_ROWS >> job.block_shift), job.maxima_stride);
  }
}
