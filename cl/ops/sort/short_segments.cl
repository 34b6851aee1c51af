// Sorts the segments that fit a tile. A work-group takes as many of its stripe's segments at a time as fill one, and
// sorts that batch: with MERGES in a small tile, and otherwise by digits in a large one.
//
// Where segments may have any length, both run. The merges go through each stripe until a segment is longer than half
// their tile, and leave the rest of it to the digits.
#include "ops/sort/segments.clh"
#if MERGES
#include "ops/sort/batch_by_merges.clh"
#else
#include "ops/sort/batch_by_digits.clh"
#endif

// This item's segment of those from `first` on, if it is before `last`.
INLINE Span own_segment(uint first, uint last, Segments segments) {
  const uint segment = first + min(local_index(), last - first);
  return span_of(start_of(segment, segments), start_of(segment + (segment < last), segments));
}

// Marks the segments from `first` on that fit the tile, and start at `begin`. `own` is the own_segment of those.
INLINE void mark_batch(Span own, uint first, uint last, uint begin, Segments segments, local Batch* batch) {
  const uint room = min((uint)TILE, segments.elements - begin);
  uint after = 0, longest = 0;
  bool fits = local_index() < last - first;
  while (fits) {
    const Span span = span_of(own.begin - begin, own.end - begin);
    fits = span.begin <= span.end && span.end <= room;
    if (fits) after = first + local_index() + 1, longest = max(longest, span.end - span.begin);
    if (fits && span.begin < span.end) mark_segment(span, batch);
    fits &= last - first - local_index() > GROUP;
    first += GROUP;
    if (fits) own = own_segment(first, last, segments);
  }
  if (after != 0) atomic_max(&batch->after, after), atomic_max(&batch->longest, longest);
}

TILE_KERNEL sort_segments(SORT_PARAMETERS, SEGMENT_PARAMETERS) {
  DECLARE_STAGING(staging);
  local Batch batch;
  local uint stripe[2];
  const Arrays arrays = OPEN_ARRAYS();
  const Segments segments = OPEN_SEGMENTS();
  const uint group = (uint)group_index(0);
  const uint rest_at = job.long_at - 2 * (job.groups - group);  // The first and the end of what the merges leave.
  const bool both_run = segments.has_offsets && job.cells != 0;
  if (both_run && !MERGES) {
    if (local_index() < 2) stripe[local_index()] = work[job.work_offset + rest_at + local_index()];
  } else if (local_index() < 2) {  // The searches run side by side, in different sub-groups.
    stripe[local_index()] = find_segment(stripe_goal(group + local_index(), job, segments), 1, segments);
  } else if (local_index() >= GROUP / 2) {
    prepare_cells((local_index() - GROUP / 2) * job.groups + group, GROUP / 2 * job.groups, job, segments, work);
  }
  local_barrier();

  uint first = stripe[0];
  const uint last = stripe[1];
  if (MERGES && both_run && local_index() < 2) work[job.work_offset + rest_at + local_index()] = last;
  bool more = first < last;
  if (!more) return;
  uint begin = start_of(first, segments);
  Span own = own_segment(first, last, segments);
  do {
    clear_batch(&batch);
    local_barrier();
    mark_batch(own, first, last, begin, segments, &batch);
    local_barrier();

    const uint after = MERGES && batch.longest > TILE / 2 ? 0 : batch.after;
    const bool stops = MERGES && both_run && after == 0;
    if (stops && local_index() == 0) work[job.work_offset + rest_at] = first;
    first = max(after, first + 1);  // A long segment is passed over.
    const uint end = start_of(first, segments), count = after != 0 ? end - begin : 0;

    // The next batch is fetched while this one is sorted. It is likely as long.
    own = own_segment(first, last, segments);
    prefetch_keys(arrays, end, min(count, segments.elements - end));
    prefetch_values(arrays, end, min(count, segments.elements - end));
    sort_batch(arrays, begin, count, job, &batch, staging);
    begin = end;
    more = first < last && !stops;
    local_barrier();
  } while (more);
}
