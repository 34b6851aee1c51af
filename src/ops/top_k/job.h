// What every top-k kernel is told. Each argument adds to the cost of a launch, so the scalars travel as one.
#ifndef TOP_K_JOB_H
#define TOP_K_JOB_H

typedef struct {
  ulong input_offset, lengths_offset, values_offset, indices_offset, pyramids_offset, arrivals_offset;
  ulong rows, row_stride, chunk_length;
  ulong infinity, flip;  // See KeyOrder in cl/keys.clh.
  ulong padding;         // The value of a result that has no column.
  uint columns, k;

  uint pyramid_stride, levels, shifts, second_start, third_start;  // See Pyramid in pyramid.clh.
  uint row_bits;                                                   // 2^row_bits items share a short row.
  uint most;                                                       // Candidates that a level may keep.
  uint tiles, groups;  // A row's tiles that select.cl summarizes, and the groups that share them.
  uint crowded;        // Past this many entries in a bucket, select.cl merges.

  uint chunks;  // The groups that share a row.
  uint kept;    // For a large k, the entries of a row that are sorted.
} TopKJob;

#endif
