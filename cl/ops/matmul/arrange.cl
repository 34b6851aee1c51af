// Kernels that put a call's inputs in order before the product.
#include "base.clh"
#include "ops/matmul/job.h"

// The eight halves from number `skew` on, of the sixteen in two pieces.
INLINE uint4 shift_halves(uint4 first, uint4 second, uint skew) {
  uint8 words = (uint8)(first, second);
  if (skew & 4) words = words.s23456777;
  if (skew & 2) words = words.s12345677;
  return skew & 1 ? as_uint4(as_ushort16(words).s12345678) : words.s0123;
}

// Copies rows of halves to a stride of whole 16-byte pieces, with zeros past k. The grid is [row][piece].
kernel void align_rows(RANGE(const ushort, rows), RANGE(uint4, aligned), ulong count, ulong stride, uint k) {
  const uint pieces = (k + 7) / 8;
  const index_t piece = item_index(0), row = item_index(1);
  if (piece >= pieces || row >= count) return;
  const global ushort* from = rows + rows_offset + row * (index_t)stride + 8 * piece;
  global uint4* to = aligned + aligned_offset + row * pieces + piece;
  if (piece != 0 && 8 * piece + 16 <= k) {
    const uint skew = (uintptr_t)from % sizeof(uint4) / sizeof(ushort);
    const global uint4* around = (const global uint4*)(from - skew);
    *to = shift_halves(around[0], around[1], skew);
    return;
  }
  ushort8 halves = 0;
#pragma unroll
  for (uint i = 0; i < 8; ++i) halves = (ushort8)(halves.s1234, halves.s567, (ushort)(8 * piece + i < k ? from[i] : 0));
  *to = as_uint4(halves);
}

// Three steps sort routed slots into batches of one expert each, so that its weights are read once for each batch. The
// order within a batch may vary from call to call; no result depends on it. Ids out of range count as one more expert.
// `counts` has a word for each of those, then the number of entries in use; it and `entries` start as zeros.

kernel void rank_slots(RANGE(const uint, ids), RANGE(uint, counts), RANGE(uint, ranks), MatmulJob job) {
  const index_t slot = item_index(0);
  if (slot >= job.slots) return;
  ranks[ranks_offset + slot] = atomic_inc(counts + counts_offset + min(ids[ids_offset + slot], job.experts));
}

// Turns each expert's count into the number of its first entry.
kernel void claim_entries(RANGE(uint, counts), MatmulJob job) {
  const index_t expert = item_index(0);
  if (expert > job.experts) return;
  counts += counts_offset;
  const uint batches = counts[expert] / job.batch_rows + (counts[expert] % job.batch_rows != 0);
  counts[expert] = atomic_add(counts + job.experts + 1, batches);
}

kernel void fill_entries(RANGE(const uint, ids), RANGE(const uint, counts), RANGE(const uint, ranks),
                         RANGE(uint, entries), MatmulJob job) {
  const index_t slot = item_index(0);
  if (slot >= job.slots) return;
  const uint expert = min(ids[ids_offset + slot], job.experts), rank = ranks[ranks_offset + slot];
  const index_t number = counts[counts_offset + expert] + rank / job.batch_rows;
  global uint* entry = entries + entries_offset + number * (ENTRY_SLOTS + job.batch_rows);
  entry[ENTRY_SLOTS + rank % job.batch_rows] = slot;
  atomic_inc(entry + ENTRY_ROWS);
  if (rank % job.batch_rows == 0) entry[ENTRY_EXPERT] = expert;
}

// Copies rows of `element_bytes` each into the order in which the weights' columns are stored, with zeros for padding.
// The grid is [row][stored position].
kernel void order_columns(RANGE(const uchar, rows), RANGE(const uint, order), RANGE(uchar, ordered), ulong count,
                          ulong stride, uint stored_k, uint ordered_stride, uint element_bytes) {
  const ulong position = item_index(0), row = item_index(1);
  if (position >= stored_k || row >= count) return;
  const uint column = order[order_offset + position];
  const ulong from = rows_offset + row * stride + column, to = ordered_offset + row * ordered_stride + position;
#define COPY(type) ((global type*)ordered)[to] = column == UINT_MAX ? 0 : ((const global type*)rows)[from]
  if (element_bytes == 2) COPY(ushort);
  if (element_bytes == 4) COPY(uint);
}
