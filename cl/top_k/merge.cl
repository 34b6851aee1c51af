// Top-k for a k too large for local memory: sort runs of candidates, then merge pairs of runs, keeping at most k of
// each. A long row goes through this twice, for the k best blocks of a one-level pyramid and then for their elements.
#include "common/merge_sort.clh"
#include "top_k/pyramid.clh"

#define RUN (GROUP * ITEMS)

// The nth candidate of the k blocks in `parents`. The row's ragged ends come after them.
INLINE ulong entry_under(Level base, global const ulong* parents, uint bits, uint k, index_t nth) {
  const index_t block = nth >> bits;
  if (block >= k) return ragged_entry(base, (uint)(nth - ((index_t)k << bits)));
  if (parents[block] == NO_ENTRY) return NO_ENTRY;
  const uint place = entry_index(parents[block]) << bits | ((uint)nth & ((1u << bits) - 1));
  return place < base.vectors * LANES ? level_entry(base, base.first + place) : NO_ENTRY;
}

// The grid is [rows][runs]. Sorts RUN candidates of `level` into each run: those under `parents` if given, else all.
KERNEL(GROUP)
sort_runs(ROW_PARAMETERS, global element_t* pyramids, uint level, RANGE(const ulong, parents), RANGE(ulong, runs),
          ulong runs_stride) {
  local ulong entries[RUN];
  const index_t row = group_index(1), start = group_index(0) * RUN;
  const Pyramid pyramid = open_pyramid(job, pyramids, row);
  const Level source = pyramid_level(pyramid, row_level(open_row(job, input, lengths, row)), level);
  for (uint slot = get_local_id(0); slot < RUN; slot += GROUP) {
    const index_t nth = start + slot;
    if (GIVEN(parents)) {
      entries[slot] =
          entry_under(source, parents + parents_offset + row * runs_stride, block_bits(pyramid, 1), job.k, nth);
    } else {
      entries[slot] = nth < source.length ? level_entry(source, (uint)nth) : NO_ENTRY;
    }
  }
  local_barrier();
  merge_sort(entries, RUN);
  global ulong* run = runs + runs_offset + row * runs_stride + start;
  for (uint slot = get_local_id(0); slot < RUN; slot += GROUP) run[slot] = entries[slot];
}

DEFINE_MERGE_SLICE(merge_global_slice, global)

// The grid is [rows][pairs][steps], and each item writes ITEMS entries. A row has `count` places, with a run every
// `spacing`; runs stay in place as they double, and only the first k of each count.
KERNEL(GROUP)
merge_runs(RANGE(const ulong, runs), RANGE(ulong, merged), ulong runs_stride, ulong count, ulong spacing, uint k) {
  const index_t start = group_index(1) * 2 * (index_t)spacing, rest = (index_t)count - start;
  const index_t kept = min((index_t)spacing, (index_t)k);
  const index_t left_length = min(kept, rest), right_length = min(kept, rest - min(rest, (index_t)spacing));
  const index_t first = (group_index(0) * GROUP + get_local_id(0)) * ITEMS;
  const index_t end = min(left_length + right_length, (index_t)k);
  if (first >= end) return;

  const ulong place = group_index(2) * runs_stride + start;
  global const ulong* left = runs + runs_offset + place;
  global const ulong* right = left + min(rest, (index_t)spacing);
  ulong entries[ITEMS];
  merge_global_slice(left, left_length, right, right_length, first, entries);
#pragma unroll
  for (int nth = 0; nth < ITEMS; ++nth) {
    if (first + nth < end) merged[merged_offset + place + first + nth] = entries[nth];
  }
}

// The grid is [rows][k / GROUP].
KERNEL(GROUP) write_run(ROW_PARAMETERS, RESULT_PARAMETERS, RANGE(const ulong, runs), ulong runs_stride) {
  const index_t row = group_index(1), slot = group_index(0) * GROUP + get_local_id(0);
  if (slot >= job.k) return;
  write_result(open_results(job, values, indices, row), open_row(job, input, lengths, row), (uint)slot,
               entry_index(runs[runs_offset + row * runs_stride + slot]));
}
