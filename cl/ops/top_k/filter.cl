// Cuts a row down to a little more than a large k, so that merge.cl has less to sort. One work-group descends the row's
// pyramid, as in select.cl, but keeps its lists in global memory.
#define LIST_SPACE global
#define LIST_FENCE (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#include "ops/top_k/descend.clh"

// `lists` is [rows][2][capacity]. A row's first list ends up with its candidates' columns, and its second starts
// with their count.
KERNEL(GROUP) filter_rows(ROW_PARAMETERS, global element_t* pyramids, RANGE(uint, lists), uint capacity) {
  local Shared shared;
  const index_t row = group_index(0);
  const List own = {lists + lists_offset + row * 2 * capacity, capacity};
  reset_shared(&shared);
  local_barrier();

  const Level base = row_level(open_row(job, input, lengths, row));
  const uint count = descend(&shared, open_pyramid(job, pyramids, row), base, own, job.k, job.most).count;
  if (local_index() == 0) own.indices[capacity] = count;
}
