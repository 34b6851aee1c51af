// Top-k for a very large k, and for 64-bit keys. A row's work-groups find its kth key together, a digit in each launch.
// Then they list a little more than the k best in the order of their columns, and a stable sort does the rest.
//
// The grid is [rows][chunks]. `histograms` is [rows][PASSES][DIGITS], and starts at zero.
#include "group/sum.clh"
#include "ops/top_k/rows.clh"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)
#define PASSES ((KEY_BITS + DIGIT_BITS - 1) / DIGIT_BITS)
#define OWN_DIGITS (DIGITS / GROUP)

#if KEY_BITS == 8
#define TILE_TYPE uchar
#elif KEY_BITS == 16
#define TILE_TYPE ushort
#elif KEY_BITS == 32
#define TILE_TYPE uint
#else
#define TILE_TYPE ulong
#endif
#define WIDTH 4
#define VECTORS (ITEMS / WIDTH)
#define TILE_NAME element
#include "group/tile.clh"
#define OPERATOR sum
#include "group/tile_scan.clh"

// The keys below `low` are kept, and the first `quota` of those up to `high`.
typedef struct {
  key_t low, high;
  uint quota;
  uint count;  // Of all that are kept.
  uint is_final, unused;
} Threshold;

typedef struct {
  uint scratch[GROUP_SCRATCH];
  uint digit, before, within;  // That holds the kth key, and the keys before it and in it.
} Shared;

INLINE uint digit_shift(uint pass) { return (uint)max(KEY_BITS - DIGIT_BITS * ((int)pass + 1), 0); }

// Each group works the threshold out for itself, from the histograms of the first `passes`. It is final as soon as
// no more than `kept` keys are within it.
INLINE Threshold find_threshold(Row row, uint k, uint kept, global const uint* histograms, uint passes,
                                local Shared* shared) {
  Threshold threshold = {0, (element_t)WORST_KEY, k, row.length, row.length <= kept, 0};
  uint pass = 0;
  bool goes_on = passes != 0 && !threshold.is_final;
  while (goes_on) {
    uint counts[OWN_DIGITS], own = 0, total;
    UNROLLED(i, OWN_DIGITS) own += counts[i] = histograms[pass * DIGITS + local_index() * OWN_DIGITS + i];
    uint before = group_scan_sum(own, shared->scratch, &total);
    UNROLLED(i, OWN_DIGITS) {
      if (before < threshold.quota && threshold.quota - before <= counts[i]) {
        shared->digit = local_index() * OWN_DIGITS + i, shared->before = before, shared->within = counts[i];
      }
      before += counts[i];
    }
    local_barrier();
    threshold.low += (key_t)shared->digit << digit_shift(pass);
    threshold.high = threshold.low + (((key_t)1 << digit_shift(pass)) - 1);
    threshold.quota -= shared->before;
    threshold.count = k - threshold.quota + shared->within;
    threshold.is_final = threshold.count <= kept;
    goes_on = (++pass < passes) & !threshold.is_final;
    local_barrier();
  }
  threshold.count = min(threshold.count, kept);
  threshold.quota = threshold.count - (k - threshold.quota);
  return threshold;
}

// This group's part of the row.
INLINE Window open_chunk(const TopKJob job, Row row) {
  const index_t begin = group_index(0) * (index_t)job.chunk_length;
  const Window chunk = {0, begin, min(begin + (index_t)job.chunk_length, (index_t)row.length)};
  return chunk;
}

#define BETTER 1u        // Than the threshold.
#define TIED (1u << 16)  // With it. A tile's counts of the two share a word.

// Loads a tile's keys, and marks each as BETTER, TIED or neither.
INLINE void load_and_mark(key_t keys[VECTORS][WIDTH], uint marks[VECTORS][WIDTH], Row row, Window chunk, index_t first,
                          Threshold threshold) {
  element_t tile[VECTORS][WIDTH];
  load_tile_element(tile, row.elements, chunk, first, 0);
  UNROLLED(i, VECTORS) UNROLLED(j, WIDTH) {
    keys[i][j] = key_of(tile[i][j], row.order);
    marks[i][j] = keys[i][j] < threshold.low ? BETTER : keys[i][j] <= threshold.high ? TIED : 0;
  }
  if (covers(chunk, first, TILE)) return;
  UNROLLED(i, VECTORS) UNROLLED(j, WIDTH) if (first + vector_index(i) * WIDTH + j >= chunk.end) marks[i][j] = 0;
}

// Counts the next digit of the keys that are tied so far.
KERNEL(GROUP) count_digits(ROW_PARAMETERS, RANGE(uint, histograms), uint pass) {
  local Shared shared;
  local uint counts[DIGITS];
  const Row row = open_row(job, input, lengths, group_index(1));
  const Window chunk = open_chunk(job, row);
  histograms += histograms_offset + group_index(1) * PASSES * DIGITS;
  const Threshold threshold = find_threshold(row, job.k, job.kept, histograms, pass, &shared);

  UNROLLED(i, OWN_DIGITS) counts[vector_index(i)] = 0;
  local_barrier();
  for (index_t first = chunk.begin; first < chunk.end && !threshold.is_final; first += TILE) {
    key_t keys[VECTORS][WIDTH];
    uint marks[VECTORS][WIDTH];
    load_and_mark(keys, marks, row, chunk, first, threshold);
    UNROLLED(i, VECTORS) UNROLLED(j, WIDTH) {
      if (marks[i][j] == TIED) atomic_inc(counts + (uint)((keys[i][j] - threshold.low) >> digit_shift(pass)));
    }
  }
  local_barrier();
  UNROLLED(i, OWN_DIGITS) {
    const uint digit = vector_index(i);
    if (counts[digit] != 0) atomic_add(histograms + pass * DIGITS + digit, counts[digit]);
  }
}

// `totals` is [rows][chunks]: how many of a chunk's keys are better, and how many tied.
KERNEL(GROUP) count_kept(ROW_PARAMETERS, RANGE(const uint, histograms), RANGE(uint2, totals)) {
  local Shared shared;
  const Row row = open_row(job, input, lengths, group_index(1));
  const Window chunk = open_chunk(job, row);
  const Threshold threshold =
      find_threshold(row, job.k, job.kept, START(histograms) + group_index(1) * PASSES * DIGITS, PASSES, &shared);

  uint better = 0, tied = 0;
  for (index_t first = chunk.begin; first < chunk.end; first += TILE) {
    key_t keys[VECTORS][WIDTH];
    uint marks[VECTORS][WIDTH];
    load_and_mark(keys, marks, row, chunk, first, threshold);
    uint both = 0;
    UNROLLED(i, VECTORS) UNROLLED(j, WIDTH) both += marks[i][j];
    better += both % TIED, tied += both / TIED;
  }
  better = group_reduce_sum(better, shared.scratch);
  tied = group_reduce_sum(tied, shared.scratch);
  if (local_index() == 0) totals[totals_offset + group_index(1) * job.chunks + group_index(0)] = (uint2)(better, tied);
}

// The lists are [rows][kept]. They are padded with entries that sort last. If all columns are kept there are
// no histograms and no totals.
KERNEL(GROUP)
list_kept(ROW_PARAMETERS, RANGE(const uint, histograms), RANGE(const uint2, totals), RANGE(element_t, kept_keys),
          RANGE(uint, kept_columns)) {
  local Shared shared;
  local uint before_vector[TILE_SCRATCH];
  const index_t row_index = group_index(1);
  const Row row = open_row(job, input, lengths, row_index);
  const Window chunk = open_chunk(job, row);
  const Threshold threshold = find_threshold(
      row, job.k, job.kept, START(histograms) + (GIVEN(histograms) ? row_index * PASSES * DIGITS : 0), PASSES, &shared);
  kept_keys += kept_keys_offset + row_index * job.kept;
  kept_columns += kept_columns_offset + row_index * job.kept;

  uint2 earlier = (uint2)(0, !GIVEN(totals) && local_index() == 0 ? (uint)chunk.begin : 0);
  for (uint other = local_index(); GIVEN(totals) && other < group_index(0); other += GROUP) {
    earlier += totals[totals_offset + row_index * job.chunks + other];
  }
  uint better = group_reduce_sum(earlier.x, shared.scratch), tied = group_reduce_sum(earlier.y, shared.scratch);

  index_t first = chunk.begin;
  do {
    key_t keys[VECTORS][WIDTH];
    uint marks[VECTORS][WIDTH];
    load_and_mark(keys, marks, row, chunk, first, threshold);
    const uint total = total_tile_sum(marks, before_vector, shared.scratch);
    local_barrier();
    UNROLLED(i, VECTORS) if ((marks[i][0] | marks[i][1] | marks[i][2] | marks[i][3]) != 0) {
      uint before = before_vector[PADDED(vector_index(i))];
      UNROLLED(j, WIDTH) {
        const uint ties = tied + before / TIED, slot = better + before % TIED + min(ties, threshold.quota);
        if (marks[i][j] == BETTER || (marks[i][j] == TIED && ties < threshold.quota)) {
          kept_keys[slot] = (element_t)keys[i][j];
          kept_columns[slot] = (uint)first + vector_index(i) * WIDTH + j;
        }
        before += marks[i][j];
      }
    }
    better += total % TIED, tied += total / TIED;
    first += TILE;
    local_barrier();
  } while (first < chunk.end);

  for (index_t slot = threshold.count + item_index(0); slot < job.kept; slot += job.chunks * GROUP) {
    kept_keys[slot] = (element_t)WORST_KEY;
    kept_columns[slot] = NO_ROW;
  }
}

// After the sort. The grid is [rows][k / GROUP].
KERNEL(GROUP) write_sorted(ROW_PARAMETERS, RESULT_PARAMETERS, RANGE(const uint, kept_columns)) {
  const index_t row = group_index(1), slot = item_index(0);
  if (slot >= job.k) return;
  write_result(open_results(job, values, indices, row), open_row(job, input, lengths, row), (uint)slot,
               kept_columns[kept_columns_offset + row * job.kept + slot]);
}
