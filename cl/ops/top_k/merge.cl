// Sorts a row's candidates where they are too many for one work-group, and too few to repay a radix sort's passes.
// Groups sort runs. Then each launch merges every WAYS runs into one, of which only the first k count.
#include "ops/top_k/bucket_sort.clh"

#define MERGING_GROUP 64

// The grid is [rows][runs]. The candidates are those that filter.cl listed, or the whole row. They are padded to
// `job.kept`, in runs of `job.chunk_length`.
KERNEL(GROUP) sort_runs(ROW_PARAMETERS, RANGE(const uint, lists), RANGE(entry_t, runs)) {
  local Shared shared;
  const index_t row_index = group_index(1);
  const Row row = open_row(job, input, lengths, row_index);
  const uint start = group_index(0) * job.chunk_length, length = min((uint)job.chunk_length, job.kept - start);
  if (GIVEN(lists)) lists += lists_offset + row_index * 2 * job.kept;
  runs += runs_offset + row_index * job.kept + start;

  const Candidates candidates = {min(sub_sat(GIVEN(lists) ? lists[job.kept] : row.length, start), length), NO_ENTRY};
  reset_shared(&shared);
  UNROLLED(nth, ITEMS) {
    const uint slot = nth * GROUP + local_index();
    if (slot < candidates.count) shared.list.indices[slot] = GIVEN(lists) ? lists[start + slot] : start + slot;
  }
  local_barrier();
  const Scale scale = group_by_bucket(&shared, row, candidates, job.crowded);
  for (uint slot = local_index(); slot < length; slot += GROUP) {
    const bool real = slot < candidates.count;
    runs[real ? sorted_place(&shared, scale, slot, length) : slot] = real ? shared.list.entries[slot] : NO_ENTRY;
  }
}

// How many entries of the other runs from `first` on go before one of run `own`. The bisections keep in step, so that
// their loads overlap.
INLINE index_t rank_in_siblings(const global entry_t* runs, index_t first, uint own, entry_t entry, index_t spacing,
                                index_t length, index_t places) {
  index_t ends[WAYS], at[WAYS], rank = 0;
  UNROLLED(way, WAYS) {
    at[way] = min((ulong)first + way * (ulong)spacing, (ulong)places);
    ends[way] = at[way] + (way == own ? 0 : min(length, places - at[way]));
    rank -= at[way];
  }
  for (index_t step = (index_t)1 << (31 - clz((uint)length)); step != 0; step /= 2) {
    entry_t others[WAYS];
    UNROLLED(way, WAYS) others[way] = runs[step <= ends[way] - at[way] ? at[way] + step - 1 : first];
    UNROLLED(way, WAYS) {
      const bool before = others[way] < entry || (others[way] == entry && way < own);  // Padding is all equal.
      at[way] += before && step <= ends[way] - at[way] ? step : 0;
    }
  }
  UNROLLED(way, WAYS) rank += at[way];
  return rank;
}

// The grid is [rows][runs][steps], and each item moves one entry. A row has a run every `spacing` places, and runs stay
// in place as they grow. The last launch has no `merged`, and writes the results.
KERNEL(MERGING_GROUP)
merge_runs(ROW_PARAMETERS, RESULT_PARAMETERS, RANGE(const entry_t, runs), RANGE(entry_t, merged), uint spacing) {
  const index_t row = group_index(2), run = group_index(1), slot = item_index(0), length = min(spacing, job.k);
  if (slot >= min(length, job.kept - run * spacing)) return;
  runs += runs_offset + row * job.kept;
  const entry_t entry = runs[run * spacing + slot];
  const index_t first = (run - run % WAYS) * spacing;
  const index_t place = slot + rank_in_siblings(runs, first, run % WAYS, entry, spacing, length, job.kept);
  if (place >= job.k) return;
  if (GIVEN(merged)) {
    merged[merged_offset + row * job.kept + first + place] = entry;
  } else {
    write_result(open_results(job, values, indices, row), open_row(job, input, lengths, row), (uint)place,
                 entry_index(entry));
  }
}
