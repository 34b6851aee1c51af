// Scans and reduces segments on a CPU. Each work-item streams one piece: a long segment by itself, and short ones many
// at a time, so that there is no loop over each one's last elements to mispredict.
#include "ops/scan/stream.clh"
#include "ops/segments/pieces.clh"

#define SCAN_BLOCK 256
#define TINY 32

#if !REDUCTION_IS_CUSTOM
#if VALUE_BYTES == 8
#define MASK8 long8
#else
#define MASK8 int8
#endif

INLINE value8_t drop_lanes(value8_t v, MASK8 dropped) { return dropped ? (value8_t)(identity_value()) : v; }

// Combines neighbouring lanes, within each half.
INLINE value8_t fold_pairs(value8_t a, value8_t b) {
  return COMBINE(8, (value8_t)(a.s02, b.s02, a.s46, b.s46), (value8_t)(a.s13, b.s13, a.s57, b.s57));
}
#endif

// Scans a block in which `starts` is -1 at each segment's first element, and gives the last segment's total so far.
INLINE value_t scan_marked(const global input_t* input, global value_t* output, const char* starts, size_t count,
                           value_t total, bool exclusive) {
  size_t at = 0;
#if !REDUCTION_IS_CUSTOM
  value8_t totals = (value8_t)(total);
  for (; at + 8 <= count; at += 8) {
    // The steps of scan_lanes, in which nothing is taken from before a start.
    const MASK8 own = PASTE(convert_, MASK8)(*(const char8*)(starts + at)), lane = (MASK8)(0, 1, 2, 3, 4, 5, 6, 7);
    const MASK8 in_pair = own | own.s00124456, in_half = in_pair | in_pair.s01014545;
    const MASK8 in_all = in_half | (in_half.s33333333 & (lane >= 4));
    value8_t v = load_values8(input + at);
    v = COMBINE(8, drop_lanes(v.s00124456, own | (lane % 4 < 1)), v);
    v = COMBINE(8, drop_lanes(v.s01014545, in_pair | (lane % 4 < 2)), v);
    v = COMBINE(8, drop_lanes(v.s33333333, in_half | (lane < 4)), v);
    const value8_t through = COMBINE(8, drop_lanes(totals, in_all), v);
    vstore8(exclusive ? drop_lanes(lane == 0 ? totals : through.s00123456, own) : through, 0, output + at);
    totals = COMBINE(8, drop_lanes(totals, in_all.s77777777), v.s77777777);
  }
  total = totals.s0;
#endif
  for (; at < count; ++at) {
    if (starts[at]) total = identity_value();
    const value_t through = combine_value(total, widen_input(input[at]));
    output[at] = exclusive ? total : through;
    total = through;
  }
  return total;
}

// Reduces the eight segments from `first` on, if all are tiny and their whole vectors lie in the piece.
INLINE bool reduce_eight(const SegmentsJob* job, const global uint* offsets, Piece piece, index_t first,
                         const global input_t* input, global value_t* output) {
#if REDUCTION_IS_CUSTOM
  return false;
#else
  uint8 begins = ((uint)first + (uint8)(0, 1, 2, 3, 4, 5, 6, 7)) * job->row_length, lengths = job->row_length;
  if (GIVEN(job->offsets)) {
    begins = vload8(0, offsets + job->offsets_offset + first);
    lengths = vload8(0, offsets + job->offsets_offset + first + 1) - begins;
  }
  if (any((lengths > TINY) | (begins >= sub_sat((uint)piece.end, (uint)TINY)))) return false;

  uint begin[8], length[8], at = 0;
  vstore8(begins, 0, begin), vstore8(lengths, 0, length);
  value8_t lanes[8];
  UNROLLED(i, 8) lanes[i] = (value8_t)(identity_value());
  do {
    const int8 place = (int)at + (int8)(0, 1, 2, 3, 4, 5, 6, 7);
    UNROLLED(i, 8) {
      const MASK8 past = PASTE(convert_, MASK8)(place >= (int)length[i]);
      lanes[i] = COMBINE(8, lanes[i], drop_lanes(load_values8(input + begin[i] + at), past));
    }
  } while (any(lengths > (at += 8)));
  const value8_t low = fold_pairs(fold_pairs(lanes[0], lanes[1]), fold_pairs(lanes[2], lanes[3]));
  const value8_t high = fold_pairs(fold_pairs(lanes[4], lanes[5]), fold_pairs(lanes[6], lanes[7]));
  vstore8(COMBINE(8, (value8_t)(low.lo, high.lo), (value8_t)(low.hi, high.hi)), 0, output + first);
  return true;
#endif
}

INLINE index_t end_of(const SegmentsJob* job, const global uint* offsets, Piece piece, index_t segment, index_t begin) {
  return clamp(offset_of(job, offsets, segment + 1), begin, piece.end);
}

// The total of the segment that is open where this piece begins.
INLINE value_t carried_into(const SegmentsJob* job, const global uint2* splits, const global value_t* parts,
                            index_t index) {
  if (!GIVEN(job->parts) || index == 0) return identity_value();
  splits += job->splits_offset;
  index_t from = index - 1;
  while (from != 0 && splits[from].y == splits[index].y) --from;
  return reduce_values(parts + job->parts_offset + from, index - from);
}

// Before a scan.
KERNEL(1) total_tails(SEGMENTS_PARAMETERS, global value_t* parts) {
  const Piece piece = piece_between(&job, splits, group_index(0));
  const index_t begin = clamp(offset_of(&job, offsets, piece.last), piece.begin, piece.end);
  TAIL(group_index(0)) = reduce_inputs(input + job.input_offset + begin, piece.end - begin);
}

KERNEL(1) scan_pieces(SEGMENTS_PARAMETERS, const global value_t* parts) {
  const Piece piece = OPEN_PIECE(group_index(0));
  if (piece.begin == piece.end) return;
  SEEK_DATA(input);
  SEEK_DATA(output);

  value_t prefix = carried_into(&job, splits, parts, group_index(0));
  for (index_t segment = piece.first, begin = piece.begin, end; begin < piece.end; begin = end) {
    end = segment < piece.last ? end_of(&job, offsets, piece, segment, begin) : piece.end;
    if (end - begin >= SCAN_BLOCK) {
      const Window window = {0, begin, end};
      prefix = scan_window(input, output, window, prefix, job.exclusive);
      continue;
    }
    end = min(begin + SCAN_BLOCK, piece.end);
    char starts[SCAN_BLOCK] __attribute__((aligned(8))) = {0};
    for (index_t start; segment < piece.last; ++segment) {
      start = max(offset_of(&job, offsets, segment + 1), begin);
      if (start >= end) break;
      starts[start - begin] = -1;
    }
    prefix = scan_marked(input + begin, output + begin, starts, end - begin, prefix, job.exclusive);
  }
}

KERNEL(1) reduce_pieces(SEGMENTS_PARAMETERS, global value_t* parts) {
  const Piece piece = OPEN_PIECE(group_index(0));
  SEEK_DATA(input);
  SEEK_DATA(output);

  index_t begin = piece.begin;
  for (index_t segment = piece.first; segment < piece.last;) {
    const index_t end = end_of(&job, offsets, piece, segment, begin);
    global value_t* result = GIVEN(job.parts) && segment == piece.first ? &HEAD(group_index(0)) : output + segment;
    *result = reduce_inputs(input + begin, end - begin);
    for (++segment; piece.last - segment >= 8 && reduce_eight(&job, offsets, piece, segment, input, output);) {
      segment += 8;
    }
    begin = end_of(&job, offsets, piece, segment - 1, end);
  }
  if (GIVEN(job.parts)) TAIL(group_index(0)) = reduce_inputs(input + begin, piece.end - begin);
}

// Finishes the first segment that ends in each piece.
KERNEL(1) join_pieces(SEGMENTS_PARAMETERS, const global value_t* parts) {
  const Piece piece = piece_between(&job, splits, group_index(0));
  if (piece.first == piece.last) return;
  const value_t carried = carried_into(&job, splits, parts, group_index(0));
  output[job.output_offset + piece.first] = combine_value(carried, HEAD(group_index(0)));
}
