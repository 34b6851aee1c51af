// What the sort's kernels are told.
#ifndef SORT_JOB_H
#define SORT_JOB_H

// The cells whose counts are also summed into one row. See cl/ops/sort/cells.clh.
enum { SORT_BLOCK_CELLS = 32 };

typedef struct {
  ulong infinity, flip;  // The KeyOrder.
  ulong keys_offset, values_offset, to_keys_offset, to_values_offset, work_offset;
  ulong device_count_offset, offsets_offset, segment_count_offset;
  uint count, segments, row_length;
  uint begin_bit, end_bit;
  uint digit_bits, passes, pass;
  uint groups;                       // Of this launch.
  uint cells;                        // Or, for a look-back, the tiles.
  uint step;                         // A cell is a whole number of steps. A longer segment is a long one.
  uint heads_at, tails_at, long_at;  // Where these tables start in `work`.
} SortJob;

#endif
