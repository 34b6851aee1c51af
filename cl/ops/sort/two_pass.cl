// The two launches of cells.clh on a GPU. A work-group walks through its pieces a tile at a time, and each item keeps
// the next place for one digit.
#include "ops/sort/cells.clh"
#include "ops/sort/histogram.clh"
#include "ops/sort/phases.clh"
#include "ops/sort/tile.clh"

INLINE void count_cell(Cell cell, Arrays arrays, SortJob job, local uint* histogram) {
  Span segment;
  bool more = next_segment(&segment, true, job, &cell);
  if (!more) return;
  do {
    const Span piece = piece_of(segment, &cell);
    if (ONE_LAUNCH) prefetch_keys(arrays, piece.begin, min(piece.end - piece.begin, 2U * TILE));
    count_span(job, 1, arrays.keys, piece, histogram);
    if (local_index() < RADIX)
      publish_count(counted(histogram, local_index(), 0, 1), local_index(), segment, job, &cell);
    more = next_segment(&segment, true, job, &cell);
    local_barrier();
  } while (more);
}

// Where the piece's first key of this item's digit goes. A segment that lies within the cell is counted here.
INLINE uint first_place(Span segment, Arrays arrays, SortJob job, const Cell* cell, local uint* histogram,
                        local uint* scratch) {
  const bool is_counted = crosses(segment, cell);
  count_span(job, 1, arrays.keys, is_counted ? span_of(0, 0) : segment, histogram);
  uint total = 0, before = 0, all;
  if (local_index() < RADIX) {
    total =
        is_counted ? sum_counts(local_index(), &before, segment, job, cell) : counted(histogram, local_index(), 0, 1);
  }
  return segment.begin + group_scan_sum(total, scratch, &all) + before;
}

INLINE void scatter_cell(Cell cell, Arrays arrays, SortJob job, local uint* staging, local uint* shifts,
                         local uint* scratch) {
  Span segment;
  bool more = next_segment(&segment, false, job, &cell);
  if (!more) return;
  const Digit digit = digit_of_pass(job, job.pass);
  do {
    Span rest = piece_of(segment, &cell);
    prefetch_keys(arrays, rest.begin, min(rest.end - rest.begin, (uint)TILE));
    uint place = first_place(segment, arrays, job, &cell, staging, scratch), length;
    do {
      key_t own_keys[ITEMS];
      value_t own_values[ITEMS];
      uint ranks[ITEMS];
      length = min(rest.end - rest.begin, (uint)TILE);
      load_keys(own_keys, arrays, rest.begin, length);
      prefetch_values(arrays, rest.begin, length);
      UNROLLED(i, ITEMS) ranks[i] = digit_in(own_keys[i], digit);
      const uint total = count_digits(ranks, length, staging);
      const uint first_rank = rank_digits(ranks, length, total, staging, scratch);
      local_barrier();

      stage_keys(own_keys, ranks, length, staging);
      load_values(own_values, arrays, rest.begin, length);
      prefetch_keys(arrays, rest.begin + length, min(rest.end - rest.begin - length, (uint)TILE));
      if (local_index() < RADIX) shifts[local_index()] = place - first_rank;
      if (VALUE_BYTES != 0) stage_values(own_values, ranks, length, staging);
      local_barrier();
      write_tile(length, arrays, digit, shifts, cell.count - 1, staging);
      place += total, rest.begin += length;
      length = rest.end - rest.begin;
      local_barrier();
    } while (length != 0);
    more = SEGMENTED && next_segment(&segment, false, job, &cell);
    local_barrier();
  } while (more);
}

#if ONE_LAUNCH

// Segments are seldom long, and then launches that find nothing to do would cost more than sorting the short ones. So
// here they are phases of one launch, whose work-groups draw cells until none is left.
TILE_KERNEL sort_cells(SORT_PARAMETERS, global uint* work, SPARE_PARAMETERS) {
  DECLARE_STAGING(staging);
  local uint shifts[RADIX], scratch[GROUP_SCRATCH], ticket;
  const uint count = KEY_COUNT();
  const Cell whole = open_cell(0, job, work, count);
  uint found = 0;
#pragma unroll 8
  for (uint step = local_index(); step < steps_up_to(count, job); step += GROUP) {
    found |= long_segment_at(step, job, &whole).end;
  }
  if (group_reduce_sum(found != 0, scratch) == 0) return;

  const Spares spares = OPEN_SPARES();
  global uint *drawn = whole.work + job.heads_at - 2, *done = drawn + 1;  // Cleared with the sums before them.
  uint phase = 0, own_cells = 0;
  do {
    if (local_index() == 0) {
      const uint next = ticket = atomic_inc(drawn);
      if (next / job.cells != phase) {
        count_in(done, own_cells), own_cells = 0;
        if (next < 2 * job.passes * job.cells) await_parts(done, next - next % job.cells);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    phase = ticket / job.cells, job.pass = phase / 2, ++own_cells;
    const Cell cell = open_cell(ticket % job.cells, job, work, job.pass < job.passes ? count : 0);
    const Arrays arrays = arrays_of_pass(job.pass, job, OPEN_ARRAYS(), spares);
    if (phase % 2 == 0) {
      count_cell(cell, arrays, job, staging);
    } else {
      scatter_cell(cell, arrays, job, staging, shifts, scratch);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  } while (job.pass < job.passes);
}

#else

KERNEL(GROUP) count_cells(SORT_PARAMETERS, global uint* work) {
  local uint histogram[RADIX * COLUMNS];
  count_cell(open_cell((uint)group_index(0), job, work, KEY_COUNT()), OPEN_ARRAYS(), job, histogram);
}

TILE_KERNEL scatter_cells(SORT_PARAMETERS, global uint* work) {
  DECLARE_STAGING(staging);
  local uint shifts[RADIX], scratch[GROUP_SCRATCH];
  scatter_cell(open_cell((uint)group_index(0), job, work, KEY_COUNT()), OPEN_ARRAYS(), job, staging, shifts, scratch);
}

#endif
