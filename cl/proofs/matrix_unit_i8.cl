// Each lane ends with the sums of the query and the rows that it is said to have, and a second product adds to them.
#include "arch/matrix_unit_i8.clh"
#undef SUBGROUP
#define SUBGROUP UNIT_LANES  // Which may be narrower than the device's other kernels have.
#include "proofs/proof.clh"

#define VECTORS (UNIT_ROWS + UNIT_QUERIES)

// `words` is [vector][32 bytes], with the queries after the rows.
INLINE bool is_right(const global uint* words, local uint* shared) {
  local uint4* chunks = (local uint4*)shared;
  for (uint vector = get_local_id(0); vector < VECTORS; vector += GROUP) {
    const uint slot = vector < UNIT_ROWS ? row_slot(vector) : vector;
    UNROLLED(chunk, 2) chunks[chunk * VECTORS + slot] = vload4(2 * vector + chunk, words);
  }
  local_barrier();

  unit_sums_t pieces[LANE_QUERIES][RUN_PIECES];
  UNROLLED(q, LANE_QUERIES) UNROLLED(i, RUN_PIECES) pieces[q][i] = 0;
  const unit_queries_t queries = load_queries(chunks + UNIT_ROWS, VECTORS);
  UNROLLED(turn, 2) UNROLLED(part, UNIT_PARTS) multiply_part(pieces, part, queries, load_rows(chunks, VECTORS, part));

  int sums[LANE_QUERIES][RUN_ROWS];
  UNROLLED(q, LANE_QUERIES) read_run(pieces[q], sums[q]);
  bool right = true;
  UNROLLED(q, LANE_QUERIES) UNROLLED(r, RUN_ROWS) {
    const global char* query = (const global char*)words + 32 * (UNIT_ROWS + unit_query(q));
    const global uchar* row = (const global uchar*)words + 32 * (unit_first_row() + r);
    int expected = 0;
#pragma nounroll
    for (uint i = 0; i < 32; ++i) expected += query[i] * row[i];
    right &= sums[q][r] == 2 * expected;
  }
  return right;
}
