// All that follows scoring, in one launch, where a query's candidates fit in local memory. A group takes one query down
// three levels: runs of neighbouring blocks, blocks, and rows. At each it keeps the k best, and the parts of those are
// the next level's candidates. Only a candidate that is as good as the worst parent's best part is sorted, and on most
// data hardly more than k are. If the scorer has left the maxima of octets, those are a level above the rows.
#include "ops/knn/result.clh"

typedef ulong ranked_t;
INLINE bool precedes_ranked(ulong a, ulong b) { return a < b; }
#define ITEMS (MAX_SORTED / GROUP)
#define ORDER ranked
#include "group/sort.clh"

// A smaller key is better.
INLINE ulong key_of(int similarity, uint index) { return upsample(as_uint(similarity) ^ INT_MAX, index); }
INLINE int similarity_in(ulong key) { return as_int((uint)(key >> 32) ^ INT_MAX); }
#define WORST_REAL_KEY key_of(EXCLUDED + 1, NO_ROW)

typedef struct {
  uint4 query[MAX_CHUNKS];
  ulong keys[MAX_SORTED];  // Of the candidates that are kept. There is room for well over k.
  int similarities[MAX_CANDIDATES];
  uint parents[MAX_PARENTS];
  uint kept, query_term;
} Shared;

// The candidates of a level: each of `parents` has 2^shift.
typedef struct {
  uint parents, shift;
  ulong worst_key;
} Level;

INLINE uint candidate_count(Level level) { return level.parents << level.shift; }
INLINE uint candidate_index(const local Shared* shared, Level level, uint candidate) {
  return candidate_row(shared->parents[candidate >> level.shift], candidate, level.shift);
}

INLINE void fill_similarities(local Shared* shared, uint count, int similarity) {
  for (uint i = get_local_id(0); i < count; i += GROUP) shared->similarities[i] = similarity;
}

// Sorts the level's candidates and makes the k best the parents of the next. If too many are kept, the k best of those
// that fit set a stricter limit for another try. Has barriers at its start and its end.
INLINE Level descend(local Shared* shared, Level level, uint k, uint next_shift) {
  uint kept;
  bool overflows;
  do {
    if (get_local_id(0) == 0) shared->kept = 0;
    local_barrier();
    for (uint candidate = get_local_id(0); candidate < candidate_count(level); candidate += GROUP) {
      const ulong key = key_of(shared->similarities[candidate], candidate_index(shared, level, candidate));
      if (key > level.worst_key) continue;
      const uint slot = atomic_inc(&shared->kept);
      if (slot < MAX_SORTED) shared->keys[slot] = key;
    }
    local_barrier();
    kept = shared->kept;
    overflows = kept > MAX_SORTED;
    group_sort_ranked(shared->keys, min(kept, (uint)MAX_SORTED));
    if (kept >= k) level.worst_key = shared->keys[k - 1];
    local_barrier();
  } while (overflows);

  const ulong worst = level.worst_key;
  const Level next = {
      min(kept, k), next_shift,
      kept >= k ? key_of(similarity_in(worst), candidate_row((uint)worst, ~0u, next_shift)) : WORST_REAL_KEY};
  for (uint i = get_local_id(0); i < next.parents; i += GROUP) shared->parents[i] = (uint)shared->keys[i];
  local_barrier();
  return next;
}

// A run's maxima, four to a vector, are dealt out among as many work-items as gives each one batch.
INLINE void rate_runs(local Shared* shared, const global uint4* maxima, uint blocks, uint runs, uint run_shift) {
  const uint run_vectors = 1 << (run_shift - 2), lanes = max(run_vectors / BATCH, 1u), lane_shift = lowest_bit(lanes);
  for (uint piece = get_local_id(0); piece < runs * lanes; piece += GROUP) {
    const uint run = piece >> lane_shift, first = run * run_vectors + (piece & (lanes - 1));
    const uint end = min((run + 1) * run_vectors, blocks / 4);
    uint4 vectors[BATCH];
    load_batch(maxima + first, lanes, first < end ? (end - first + lanes - 1) >> lane_shift : 0, EXCLUDED, vectors);
    int4 best = EXCLUDED;
    UNROLLED(i, BATCH) best = max(best, as_int4(vectors[i]));
    atomic_max(shared->similarities + run, max(max(best.x, best.y), max(best.z, best.w)));
  }
  const uint last = blocks / 4 * 4 + get_local_id(0);  // Of those that fill no vector.
  if (last < blocks) atomic_max(shared->similarities + (last >> run_shift), ((const global int*)maxima)[last]);
}

// For candidates whose similarities the scorer has left: blocks and octets.
INLINE void read_similarities(local Shared* shared, Level level, const global int* similarities, uint length) {
  for (uint first = get_local_id(0); first < candidate_count(level); first += 4 * GROUP) {
    uint indices[4];
    int values[4];
    UNROLLED(i, 4) indices[i] = candidate_index(shared, level, min(first + i * GROUP, candidate_count(level) - 1));
    UNROLLED(i, 4) values[i] = similarities[min(indices[i], length - 1)];
    UNROLLED(i, 4) if (first + i * GROUP < candidate_count(level)) {
      shared->similarities[first + i * GROUP] = indices[i] < length ? values[i] : EXCLUDED;
    }
  }
}

// The buffers of a span's rows. With SEGMENTED there are up to four, and OF_ROW picks the field that serves a row.
typedef struct {
  const global uint4 *vectors0, *vectors1, *vectors2, *vectors3;
  const global int *terms0, *terms1, *terms2, *terms3;
  uint first0, first1, first2, first3;
} Pieces;
#define OF_ROW(p, field, row) \
  (!SEGMENTED || row < p.first1 ? p.field##0 : row < p.first2 ? p.field##1 : row < p.first3 ? p.field##2 : p.field##3)

// A row is cut into batches for different work-items, so that many loads are under way at once. Has barriers.
INLINE void rate_rows(local Shared* shared, Level level, uint candidates, Pieces pieces, uint chunks, Rows rows) {
  const uint batches = (chunks + BATCH - 1) / BATCH;
  fill_similarities(shared, candidates, 0);
  local_barrier();
  for (uint task = get_local_id(0); task < candidates * batches; task += GROUP) {
    const uint candidate = task % candidates, chunk = task / candidates * BATCH,
               row = candidate_index(shared, level, candidate);
    const global uint4* vector =
        OF_ROW(pieces, vectors, row) + first_chunk(row - OF_ROW(pieces, first, row), chunks, PANEL_ROWS);
    uint4 bytes[BATCH];
    load_batch(vector + chunk * PANEL_ROWS, PANEL_ROWS, chunks - chunk, 0, bytes);
    int dot = 0;
    UNROLLED(i, BATCH) dot = dot_chunk(shared->query[chunk + i], bytes[i], dot);
    atomic_add(shared->similarities + candidate, dot);
  }
  local_barrier();
  for (uint candidate = get_local_id(0); candidate < candidates; candidate += GROUP) {
    const uint row = candidate_index(shared, level, candidate);
    const int term = rows.weight ? OF_ROW(pieces, terms, row)[row - OF_ROW(pieces, first, row)] : 0;
    shared->similarities[candidate] = similarity_of(rows, group_index(0), row, shared->similarities[candidate], term);
  }
}

// `maxima` is [query][blocks]. Grid: queries.
KERNEL(GROUP)
finish_search(SEARCH_PARAMETERS, const global int* maxima, global int* scores, global uint* ids
#if SEGMENTED
              ,
              const global uint4* second, const global uint4* third, const global uint4* fourth, LaterPieces later
#endif
) {
  local Shared shared;
  const uint item = get_local_id(0), query = group_index(0), k = job.k, chunks = job.chunks;
  const uint blocks = ((job.rows - 1) / TILE_ROWS + 1) * (TILE_ROWS >> job.block_shift);
  const uint runs = ((blocks - 1) >> job.run_shift) + 1;
  const global uint4* query_chunks = queries + job.queries + first_chunk(query, chunks, job.query_panel);
  const Rows rows = rows_of(job, segment, filter);
  Pieces pieces;
  pieces.vectors0 = segment + job.vectors, pieces.terms0 = rows.terms, pieces.first0 = 0;
#if SEGMENTED
  pieces.vectors1 = second, pieces.terms1 = (const global int*)second + later.terms[0],
  pieces.first1 = later.first_rows[0];
  pieces.vectors2 = third, pieces.terms2 = (const global int*)third + later.terms[1],
  pieces.first2 = later.first_rows[1];
  pieces.vectors3 = fourth, pieces.terms3 = (const global int*)fourth + later.terms[2],
  pieces.first3 = later.first_rows[2];
#endif

  // The runs are the parts of one root.
  Level level = {1, 32 - clz(runs - 1), WORST_REAL_KEY};
  fill_similarities(&shared, candidate_count(level), EXCLUDED);
  if (item == 0) shared.parents[0] = 0, shared.query_term = job.factors.base;
  local_barrier();
  for (uint chunk = item; chunk < MAX_CHUNKS; chunk += GROUP) {
    shared.query[chunk] = chunk < chunks ? query_chunks[chunk * job.query_panel] : 0;
    if (chunk < chunks) atomic_add(&shared.query_term, term_share(shared.query[chunk], true, job.factors));
  }

  const global int* block_maxima = maxima + job.maxima + query * job.maxima_stride;
  const global int* octet_maxima =
      maxima + (job.octets != LEFT_OUT ? job.octets + query * job.maxima_stride * OCTETS : 0);
  rate_runs(&shared, (const global uint4*)block_maxima, blocks, runs, job.run_shift);

  // One loop takes every level, since after a long scoring each instruction here has to come from memory.
  uint shift = job.run_shift + job.block_shift;  // log2 of the rows under each of the level's candidates.
  bool rated_rows;
  do {
    const bool of_runs = shift > job.block_shift, of_blocks = shift == job.block_shift;
    const uint next_shift = of_runs ? job.block_shift : of_blocks && job.octets != LEFT_OUT ? OCTET_SHIFT : 0;
    rated_rows = shift == 0;
    if (!of_runs && !rated_rows) {
      read_similarities(&shared, level, of_blocks ? block_maxima : octet_maxima, of_blocks ? blocks : blocks * OCTETS);
    }
    rate_rows(&shared, level, rated_rows ? candidate_count(level) : 0, pieces, chunks, rows);
    level = descend(&shared, level, k, shift - next_shift);
    shift = next_shift;
  } while (!rated_rows);

  for (uint slot = item; slot < k; slot += GROUP) {
    const int similarity = slot < level.parents ? similarity_in(shared.keys[slot]) : EXCLUDED;
    scores[job.scores + query * k + slot] = score_of(similarity, job.sign, as_int(shared.query_term));
    ids[job.ids + query * k + slot] = slot < level.parents ? job.first_id + shared.parents[slot] : NO_ROW;
  }
}
