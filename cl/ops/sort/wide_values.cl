// Moves values that are too wide to travel with their keys, once the positions are sorted. The grid is [count][units of
// a value]. Unlike a gather, it leaves what is outside all segments alone.
#include "ops/sort/segments.clh"

// It moves `units` of each value. With no `positions` it copies.
kernel void move_values(SortJob job, const global uint* device_count, SEGMENT_PARAMETERS, ulong units,
                        RANGE(const uint, positions), RANGE(const unit_t, from), ulong from_stride, RANGE(unit_t, to),
                        ulong to_stride) {
  const Segments segments = OPEN_SEGMENTS();
  const index_t unit = item_index(0), place = item_index(1);
  if (unit >= units || place < start_of(0, segments) || place >= start_of(segments.count, segments)) return;
  const index_t position = GIVEN(positions) ? min(START(positions)[place], job.count - 1) : place;
  START(to)[place * (index_t)to_stride + unit] = START(from)[position * (index_t)from_stride + unit];
}
