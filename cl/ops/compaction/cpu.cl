// Compaction on a CPU. Each work-item streams one chunk, 32 positions at a time.
#include "ops/compaction/selection.clh"

#define MASK_BITS 32

// The positions of the set bits of each nibble.
constant uint4 nibble_positions[16] = {
    (uint4)(0, 0, 0, 0), (uint4)(0, 0, 0, 0), (uint4)(1, 0, 0, 0), (uint4)(0, 1, 0, 0),
    (uint4)(2, 0, 0, 0), (uint4)(0, 2, 0, 0), (uint4)(1, 2, 0, 0), (uint4)(0, 1, 2, 0),
    (uint4)(3, 0, 0, 0), (uint4)(0, 3, 0, 0), (uint4)(1, 3, 0, 0), (uint4)(0, 1, 3, 0),
    (uint4)(2, 3, 0, 0), (uint4)(0, 2, 3, 0), (uint4)(1, 2, 3, 0), (uint4)(0, 1, 2, 3),
};

INLINE uint load_mask(const global input_t* input, Window window, index_t first) {
  // The very first key has none before it to compare with.
  if (covers(window, first, MASK_BITS) && (!RUNS || first != window.begin)) return mask_of_32(input + first);
  uint mask = 0;
  for (uint i = 0; i < MASK_BITS; i += PIECE_FLAGS) mask |= mask_of_edge_piece(input, window, first + i) << i;
  return mask;
}

// With no branch on the flags: each nibble stores four indices, and the next overwrites those that were not selected.
// So this may write anywhere in the 32 slots from `indices` on.
INLINE void expand_by_nibbles(uint mask, uint start, global uint* indices) {
#pragma unroll
  for (uint bit = 0; bit < MASK_BITS; bit += 4) {
    const uint nibble = mask >> bit & 15;
    vstore4(nibble_positions[nibble] + (start + bit), 0, indices);
    indices += popcount(nibble);
  }
}

// `start` is the element of the mask's lowest bit, and may have wrapped below 0.
INLINE void expand_exactly(uint mask, uint start, Outputs out, size_t slot) {
  for (; mask != 0; mask &= mask - 1, ++slot) {
    const uint element = start + lowest_bit(mask);
    if (out.has_positions) out.positions[slot] = element;
    if (out.has_records) out.moved[slot] = out.records[element];
  }
}

// The first of two passes. It may keep the masks, so that the second need not read the input again.
KERNEL(1) count_chunks(TILING_PARAMETERS(input_t, uint), RANGE(uint, kept)) {
  const Window window = open_window(&job, device_count), chunk = open_chunk(&job, device_count, backward_index(&job));
  SEEK_INPUT(input);
  SEEK(kept);

  uint total = 0;
  for (index_t first = chunk_origin(&job, backward_index(&job)); first < chunk.end; first += MASK_BITS) {
    const uint mask = load_mask(input, window, first);
    if (GIVEN(kept)) kept[first / MASK_BITS] = mask;
    total += popcount(mask);
  }
  output[job.output_offset + backward_index(&job)] = total;
}

// The second pass, or the only one for a single chunk.
KERNEL(1)
compact_chunks(TILING_PARAMETERS(input_t, uint), RANGE(const uint, totals), RANGE(const uint, kept),
               OUTPUT_PARAMETERS) {
  const Window window = open_window(&job, device_count), chunk = open_chunk(&job, device_count, group_index(0));
  const Outputs out = OUTPUTS;
  SEEK_INPUT(input);
  SEEK(totals);
  SEEK(kept);

  size_t slot = 0, rejected_slot = elements_before(window, chunk.begin);
  for (index_t earlier = 0; earlier < group_index(0); ++earlier) slot += totals[earlier];
  for (index_t later = group_index(0); PARTITION && later < job.grid.tiles; ++later) rejected_slot += totals[later];
  const size_t own_end = GIVEN(totals) ? slot + totals[group_index(0)] : chunk.end - chunk.begin;

  for (index_t first = chunk_origin(&job, group_index(0)); first < chunk.end; first += MASK_BITS) {
    const uint mask = GIVEN(kept) ? kept[first / MASK_BITS] : load_mask(input, window, first);
    const uint start = (uint)first - job.shift;
    if (RECORD_BYTES == 0 && mask != 0 && slot + MASK_BITS <= own_end) {
      expand_by_nibbles(mask, start, out.positions + slot);
    } else {
      expand_exactly(mask, start, out, slot);
    }
    slot += popcount(mask);
    if (PARTITION) {
      const uint rejected = rejected_mask(mask, window, first, MASK_BITS);
      expand_exactly(rejected, start, out, rejected_slot);
      rejected_slot += popcount(rejected);
    }
  }
  if (group_index(0) == job.grid.tiles - 1) {
    write_total(out, window, (uint)slot, selected_count + job.selected_count_offset);
  }
}
