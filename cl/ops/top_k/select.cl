// Top-k for a k that fits in local memory. One work-group descends a row's pyramid, and sorts what it finds.
#define LIST_SPACE local
#define LIST_FENCE CLK_LOCAL_MEM_FENCE

#include "ops/top_k/bucket_sort.clh"
#include "ops/top_k/descend.clh"

INLINE void sort_and_write(local Shared* shared, Row row, Candidates candidates, Results results, const TopKJob* job) {
  const Scale scale = group_by_bucket(shared, row, candidates, job->crowded);
  for (uint slot = local_index(); slot < candidates.count; slot += GROUP) {
    const uint column = entry_index(shared->list.entries[slot]);
    const element_t value = row.elements[column];  // It arrives while the place is counted.
    const uint place = sorted_place(shared, scale, slot, job->k);
    if (place < job->k) store_result(results, place, column, value);
  }
  for (uint slot = candidates.count + local_index(); slot < job->k; slot += GROUP) {
    store_result(results, slot, NO_ROW, (element_t)results.padding);
  }
}

// The grid is [groups][rows]. A row's groups first share out its tiles, of which there are none if the pyramid is built
// already. More than one group a row needs NVIDIA, and `arrivals` zeroed: the last to finish goes on alone.
KERNEL(GROUP) select_rows(ROW_PARAMETERS, RESULT_PARAMETERS, global element_t* pyramids, global uint* arrivals) {
  local Shared shared;
  const index_t row_index = group_index(0);
  const Row row = open_row(job, input, lengths, row_index);
  const Level base = row_level(row);
  const Pyramid pyramid = open_pyramid(job, pyramids, row_index);

  reset_shared(&shared);
  uint tile = (uint)group_index(1);
  do {  // Every barrier that may be skipped doubles PoCL's time to compile.
    summarize_tile(pyramid, base, tile, tile < job.tiles, shared.list.indices);
    tile += job.groups;
  } while (tile < job.tiles);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#if PTX
  if (job.groups > 1) {
    if (get_local_id(0) == 0) shared.last = last_to_arrive(arrivals + job.arrivals_offset + row_index, job.groups);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!shared.last) return;
  }
#endif

  const List lists = {shared.list.indices, CAPACITY};
  const Candidates candidates = descend(&shared, pyramid, base, lists, job.k, job.most);
  sort_and_write(&shared, row, candidates, open_results(job, values, indices, row_index), &job);
}
