// Compaction on a GPU. A tile's input is loaded in coalesced pieces and regrouped so that each item has a mask of
// neighbouring positions. The selected ones are lined up in local memory, and leave in coalesced stores.
#include "group/sum.clh"
#include "ops/compaction/selection.clh"
#include "ops/tiling/prefetch.clh"

#define OPERATOR sum
#include "grid/look_back.clh"

#define PIECES VECTORS
#define ITEM_FLAGS (PIECES * PIECE_FLAGS)  // At most 32.
#define TILE (GROUP * ITEM_FLAGS)
#define LINE 32  // Words in a cache line.

// Leaves a mask of each piece of the tile in `pieces`.
INLINE void load_pieces(const global input_t* input, Window window, index_t first, local ushort* pieces) {
  const index_t own = first + local_index() * PIECE_FLAGS;
  pieces += local_index();
  if (covers(window, first, TILE) && IS_ALIGNED(input, sizeof(uint4))) {
    Piece loaded[PIECES];
    UNROLLED(i, PIECES) loaded[i] = load_piece(input + own + i * GROUP * PIECE_FLAGS, i == 0 && own == window.begin);
    UNROLLED(i, PIECES) pieces[i * GROUP] = (ushort)mask_of_piece(loaded[i]);
  } else {
    // Unrolled, this would take registers from the usual case.
#pragma unroll 1
    for (uint i = 0; i < PIECES; ++i) {
      pieces[i * GROUP] = (ushort)mask_of_edge_piece(input, window, own + i * GROUP * PIECE_FLAGS);
    }
  }
}

// Joins this item's neighbouring pieces into its mask.
INLINE uint regroup_pieces(const local ushort* pieces) {
  uint mask = 0;
  UNROLLED(i, PIECES) mask |= (uint)pieces[local_index() * PIECES + i] << (i * PIECE_FLAGS);
  return mask;
}

// Writes the positions in the tile of this item's mask to `lineup`, from `slot` on.
INLINE void line_up(uint mask, uint slot, local ushort* lineup) {
  local ushort* next = lineup + slot + popcount(mask);
  while (mask != 0) {
    const uint highest = 31 - clz(mask);
    *--next = (ushort)(local_index() * ITEM_FLAGS + highest);
    mask ^= 1U << highest;
  }
}

// This item's first slot of a lineup that goes to `to`. The first items sit out, so that the others' stores fill whole
// cache lines.
#define FIRST_SLOT(to) ((int)local_index() - (int)((uintptr_t)(to) / sizeof(*(to)) % LINE))

// `start` is the element at the tile's first position, and may have wrapped below 0.
INLINE void store_positions(const local ushort* lineup, int length, uint start, Outputs out, uint first_slot) {
  if (!out.has_positions) return;
  global uint* to = out.positions + first_slot;
  for (int slot = FIRST_SLOT(to); slot < length; slot += GROUP) {
    if (slot >= 0) to[slot] = start + lineup[slot];
  }
}

INLINE void load_batch(record_t batch[BATCH], const local ushort* lineup, uint slot, uint length, uint start,
                       Outputs out) {
  UNROLLED(i, BATCH) {
    if (out.has_records && slot + i * GROUP < length) batch[i] = out.records[start + lineup[slot + i * GROUP]];
  }
}

INLINE void store_batch(record_t batch[BATCH], uint slot, uint length, Outputs out, uint first_slot) {
  UNROLLED(i, BATCH) {
    if (out.has_records && slot + i * GROUP < length) (out.moved + first_slot)[slot + i * GROUP] = batch[i];
  }
}

INLINE void move_records(const local ushort* lineup, int length, uint start, Outputs out, uint first_slot) {
  if (!out.has_records) return;
  for (int slot = FIRST_SLOT(out.moved + first_slot); slot < length; slot += BATCH * GROUP) {
    record_t batch[BATCH];
    load_batch(batch, lineup, slot, length, start, out);
    store_batch(batch, slot, length, out, first_slot);
  }
}

INLINE void store_lineup(const local ushort* lineup, uint length, uint start, Outputs out, uint first_slot) {
  store_positions(lineup, length, start, out, first_slot);
  move_records(lineup, length, start, out, first_slot);
}

#if !PARTITION

// One pass, with a group for each tile.
KERNEL(GROUP) compact_tiles(TILING_PARAMETERS(input_t, uint), global uint* states, OUTPUT_PARAMETERS) {
  local ushort pieces[GROUP * PIECES] __attribute__((aligned(16)));
  local ushort lineup[TILE];
  local uint scratch[GROUP_SCRATCH], missing;
  const Window window = open_window(&job, device_count);
  Grid grid = open_grid(job.grid, states, &missing);
  const index_t first = (index_t)grid.own * TILE;
  if (first >= window.end && first != 0) return;
  const Outputs out = OUTPUTS;
  SEEK_INPUT(input);

  uint selected, prefix, start;
  record_t early[BATCH];
  do {
    load_pieces(input, window, (index_t)grid.tile * TILE, pieces);
    local_barrier();
    const uint mask = regroup_pieces(pieces), slot = group_scan_sum(popcount(mask), scratch, &selected);
    publish_sum(&grid, selected);
    line_up(mask, slot, lineup);
    // The first records arrive during the wait. After it, the keys of runs might have left the cache.
    if (RECORD_BYTES) local_barrier();
    start = grid.tile * TILE - job.shift;
    load_batch(early, lineup, local_index(), selected, start, out);
  } while (!look_back_sum(&grid, selected, &prefix, scratch));

  if (!writes_results(&grid)) return;
  store_batch(early, local_index(), selected, out, prefix);
  store_positions(lineup, selected, start, out, prefix);
  const uint moved_early = min(selected, (uint)BATCH * GROUP);
  move_records(lineup + moved_early, selected - moved_early, start, out, prefix + moved_early);
  if (window.end <= first + TILE && local_index() == 0) {
    write_total(out, window, prefix + selected, selected_count + job.selected_count_offset);
  }
}

#endif

// The first of two passes, with a group for each chunk of tiles. It may keep the masks, so that the second need not
// read the input again.
KERNEL(GROUP) count_chunks(TILING_PARAMETERS(input_t, uint), RANGE(uint, kept)) {
  local ushort pieces[GROUP * PIECES] __attribute__((aligned(16)));
  local uint scratch[GROUP_SCRATCH];
  const Window window = open_window(&job, device_count), chunk = open_chunk(&job, device_count, backward_index(&job));
  SEEK_INPUT(input);
  SEEK(kept);

  uint own = 0;
  for (index_t first = chunk_origin(&job, backward_index(&job)); first < chunk.end; first += TILE) {
    load_pieces(input, window, first, pieces);
    local_barrier();
    const uint mask = regroup_pieces(pieces);
    if (GIVEN(kept)) kept[first / ITEM_FLAGS + local_index()] = mask;
    own += popcount(mask);
    local_barrier();
  }
  const uint total = group_reduce_sum(own, scratch);
  if (local_index() == 0) output[job.output_offset + backward_index(&job)] = total;
}

// A partition moves every record, so they can be on their way to the cache while the flags are lined up.
INLINE void prefetch_records(Outputs out, Window window, index_t first) {
  if (PARTITION && covers(window, first, TILE))
    prefetch_range(out.records + element_at(window, first), TILE * RECORD_BYTES);
}

INLINE uint sum_totals(const global uint* totals, uint begin, uint end, local uint* scratch) {
  uint own = 0;
  for (uint first = begin + local_index(); first < end; first += 8 * GROUP) {
    UNROLLED(i, 8) own += first + i * GROUP < end ? totals[first + i * GROUP] : 0;
  }
  return group_reduce_sum(own, scratch);
}

KERNEL(GROUP)
compact_chunks(TILING_PARAMETERS(input_t, uint), RANGE(const uint, totals), RANGE(const uint, kept),
               OUTPUT_PARAMETERS) {
  local ushort pieces[GROUP * PIECES] __attribute__((aligned(16)));
  local ushort lineup[TILE];
  local uint scratch[GROUP_SCRATCH];
  const uint index = (uint)group_index(0);
  const Window window = open_window(&job, device_count), chunk = open_chunk(&job, device_count, index);
  const bool is_last = index == job.grid.tiles - 1;
  if (chunk.begin == chunk.end && !is_last) return;
  const Outputs out = OUTPUTS;
  SEEK_INPUT(input);
  SEEK(totals);
  SEEK(kept);

  uint prefix = sum_totals(totals, 0, index, scratch), total = prefix;
  if (PARTITION) total += sum_totals(totals, index, job.grid.tiles, scratch);
  for (index_t first = chunk_origin(&job, index); first < chunk.end; first += TILE) {
    prefetch_records(out, window, first);
    if (!GIVEN(kept)) load_pieces(input, window, first, pieces);
    local_barrier();
    uint selected;
    const uint mask = GIVEN(kept) ? kept[first / ITEM_FLAGS + local_index()] : regroup_pieces(pieces);
    const uint slot = group_scan_sum(popcount(mask), scratch, &selected);
    const uint start = (uint)first - job.shift, before = elements_before(window, first);
    line_up(mask, slot, lineup);
    if (PARTITION) {
      const index_t own = first + local_index() * ITEM_FLAGS;
      line_up(rejected_mask(mask, window, own, ITEM_FLAGS), selected + elements_before(window, own) - before - slot,
              lineup);
    }
    local_barrier();
    store_lineup(lineup, selected, start, out, prefix);
    if (PARTITION) {
      const uint rejected = elements_before(window, first + TILE) - before - selected;
      store_lineup(lineup + selected, rejected, start, out, total + before - prefix);
    }
    prefix += selected;
  }
  if (is_last && local_index() == 0) write_total(out, window, prefix, selected_count + job.selected_count_offset);
}
