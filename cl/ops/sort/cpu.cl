// The sort on a CPU. One work-item sorts a short array or a stripe of segments by itself, mostly within its cache, and
// the work-items share what is long as cells.clh describes.
#include "ops/sort/cells.clh"
#include "ops/sort/cpu_scatter.clh"
#include "ops/sort/segments.clh"

// Up to this many keys, comparing each with all, LANES at a time, is quicker than a radix sort's tables.
#define COUNTED_LENGTH 128
#define LANES 16
#if KEY_BITS == 64
typedef ulong16 key_lanes;
typedef long16 place_lanes;
#else
typedef uint16 key_lanes;
typedef int16 place_lanes;
#endif

// Neighbours count apart, so that equal digits do not wait for each other.
INLINE void count_span(const global element_t* keys, Span span, Digit digit, uint totals[RADIX]) {
  uint counts[4][RADIX];
  for (uint d = 0; d < RADIX; ++d) counts[0][d] = counts[1][d] = counts[2][d] = counts[3][d] = 0;
  size_t at = span.begin;
  for (; at + 4 <= span.end; at += 4) UNROLLED(i, 4)++ counts[i][digit_in(keys[at + i], digit)];
  for (; at < span.end; ++at) ++counts[0][digit_in(keys[at], digit)];
  for (uint d = 0; d < RADIX; ++d) totals[d] = counts[0][d] + counts[1][d] + counts[2][d] + counts[3][d];
}

INLINE void totals_to_places(uint counts[RADIX], uint place) {
  for (uint d = 0; d < RADIX; ++d) {
    const uint total = counts[d];
    counts[d] = place, place += total;
  }
}

// For each of the keys from `first` on, how many go before it. A true comparison is -1.
INLINE uint16 count_earlier(const key_t* wholes, uint first, uint length) {
  const key_lanes own = vload16(0, wholes + first);
  place_lanes earlier = 0, lanes_on = (place_lanes)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  uint other = 0;
#pragma unroll 4
  for (; other < first; ++other) earlier -= wholes[other] <= own;
  for (; other < min(first + LANES, length); ++other, lanes_on -= 1) {
    earlier -= (wholes[other] < own) | ((wholes[other] == own) & (lanes_on > 0));
  }
#pragma unroll 4
  for (; other < length; ++other) earlier -= wholes[other] < own;
  return convert_uint16(earlier);
}

INLINE void sort_by_counting(Arrays arrays, Span span, SortJob job) {
  element_t keys[COUNTED_LENGTH];
  value_t values[COUNTED_LENGTH];
  key_t wholes[COUNTED_LENGTH + LANES];
  const uint length = span.end - span.begin;
  for (uint i = 0; i < length; ++i) {
    keys[i] = arrays.keys[span.begin + i], values[i] = value_at(arrays, span.begin + i);
    wholes[i] = whole_key(keys[i], job);
  }
  vstore16((key_lanes)0, 0, wholes + length);
  for (uint first = 0; first < length; first += LANES) {
    uint places[LANES];
    vstore16(span.begin + count_earlier(wholes, first, length), 0, places);
    for (uint i = first; i < min(first + LANES, length); ++i) store_pair(arrays, places[i - first], keys[i], values[i]);
  }
}

INLINE void sort_span(Arrays ends, Span span, SortJob job, Spares spares) {
  if (span.end - span.begin <= COUNTED_LENGTH) return sort_by_counting(ends, span, job);
  for (uint pass = 0; pass < job.passes; ++pass) {
    const Arrays arrays = arrays_of_pass(pass, job, ends, spares);
    const Digit digit = digit_of_pass(job, pass);
    uint places[RADIX];
    count_span(arrays.keys, span, digit, places);
    totals_to_places(places, span.begin);
    scatter_span(arrays, span, digit, places, span.end - 1);
  }
}

// A whole array is one row.
KERNEL(1) sort_segments(SORT_PARAMETERS, SEGMENT_PARAMETERS, SPARE_PARAMETERS) {
  const Segments segments = OPEN_SEGMENTS();
  const Spares spares = OPEN_SPARES();
  const uint group = (uint)group_index(0);
  prepare_cells(group, job.groups, job, segments, work);
  const uint last = find_segment(stripe_goal(group + 1, job, segments), 1, segments);
  for (uint segment = find_segment(stripe_goal(group, job, segments), 1, segments); segment < last; ++segment) {
    const Span span = span_of(start_of(segment, segments), start_of(segment + 1, segments));
    if (span.begin < span.end && span.end - span.begin <= job.step) sort_span(OPEN_ARRAYS(), span, job, spares);
  }
}

KERNEL(1) count_cells(SORT_PARAMETERS, global uint* work) {
  Cell cell = open_cell((uint)group_index(0), job, work, KEY_COUNT());
  for (Span segment; next_segment(&segment, true, job, &cell);) {
    uint totals[RADIX];
    count_span(keys + job.keys_offset, piece_of(segment, &cell), digit_of_pass(job, job.pass), totals);
    for (uint d = 0; d < RADIX; ++d) publish_count(totals[d], d, segment, job, &cell);
  }
}

// `starts` may ask for the offsets of a whole array's digits.
KERNEL(1) scatter_cells(SORT_PARAMETERS, global uint* work, RANGE(uint, starts)) {
  const Arrays arrays = OPEN_ARRAYS();
  const Digit digit = digit_of_pass(job, job.pass);
  Cell cell = open_cell((uint)group_index(0), job, work, KEY_COUNT());
  const bool writes_starts = GIVEN(starts) && cell.index == 0;
  for (uint d = 0; writes_starts && d <= RADIX; ++d) START(starts)[d] = cell.count;
  for (Span segment; next_segment(&segment, false, job, &cell);) {
    uint places[RADIX], before[RADIX] = {0};
    if (crosses(segment, &cell)) {
      for (uint d = 0; d < RADIX; ++d) places[d] = sum_counts(d, before + d, segment, job, &cell);
    } else {
      count_span(arrays.keys, segment, digit, places);
    }
    totals_to_places(places, segment.begin);
    for (uint d = 0; d < RADIX; ++d) places[d] += before[d];
    for (uint d = 0; writes_starts && d < RADIX; ++d) START(starts)[d] = places[d];
    scatter_span(arrays, piece_of(segment, &cell), digit, places, cell.count - 1);
  }
}
