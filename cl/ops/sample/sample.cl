// Draws one entry of each row of sorted values. A group has a row, and each of its GROUP work-items a chunk of that.
//
// Masses are integers, so their running sum is exact and never falls. Both the end of the prefix and the entry drawn
// are then the first whose running mass reaches some target, and just one work-item has it.
#include "floats.clh"
#include "ops/sample/job.h"

#if GROUP > 1
typedef ulong mass_t;
INLINE ulong identity_mass(void) { return 0; }
INLINE ulong combine_mass(ulong left, ulong right) { return left + right; }
#define OPERATOR mass
#include "group/scan.clh"
#else
#define local_index() 0
#endif

typedef struct {
  const global uchar* values;
  const global uint* indices;
  ulong first;  // Of the values.
  const SampleJob* job;
} Row;

// Nothing in a row has any, unless its first value is finite.
INLINE ulong mass_of(const Row* row, ulong entry) {
  const float top = load_float(row->values, row->first, row->job->type);
  const float value = load_float(row->values, row->first + entry, row->job->type);
  const bool counts = isfinite(top) & isfinite(value) & (row->indices[entry] != UINT_MAX);
  return counts ? row->job->first_mass * (value >= top ? 1.0f : exp((value - top) / row->job->temperature)) : 0;
}

// A work-item's entries, and the running masses before and after them.
typedef struct {
  ulong start, end, before, after;
} Chunk;

INLINE bool reaches(Chunk chunk, ulong target) { return chunk.before < target && target <= chunk.after; }

// Gives the chunk's entry with which the running mass reaches `target`, and that mass.
INLINE ulong first_reaching(const Row* row, Chunk chunk, ulong target, ulong* running) {
  *running = chunk.before;
#pragma unroll 1
  for (ulong entry = chunk.start; entry + 1 < chunk.end; ++entry) {
    *running += mass_of(row, entry);
    if (*running >= target) return entry;
  }
  *running = chunk.after;
  return chunk.end - 1;
}

// mass * fraction, rounded down or up.
INLINE ulong part_of(ulong mass, float fraction, bool up) {
  const ulong fixed = fraction > 0 ? min(fraction, 1.0f) * 0x1p63f : 0;
  return mul_hi(2 * mass, fixed) + (up && 2 * mass * fixed != 0);
}

KERNEL(GROUP)
sample(const global uchar* values, const global uint* indices, const global float* uniforms, global uint* tokens,
       SampleJob job) {
  const ulong number = group_index(0), start = local_index() * job.chunk;
  const Row row = {values, indices + job.indices_offset + number * job.k, job.values_offset + number * job.k, &job};
  const float uniform = uniforms[job.uniforms_offset + number];

  const ulong end = min(start + job.chunk, job.k);
  ulong own = 0;
#pragma unroll 1
  for (ulong entry = start; entry < end; ++entry) own += mass_of(&row, entry);
  ulong before = 0, total = own;
#if GROUP > 1
  local ulong scratch[GROUP_SCRATCH];
  before = group_scan_mass(own, scratch, &total);
#endif

  const Chunk chunk = {start, end, before, before + own};
  const ulong needed = max(part_of(total, job.top_p, true), 1UL);
  ulong kept = 0;
  if (reaches(chunk, needed)) first_reaching(&row, chunk, needed, &kept);
#if GROUP > 1
  kept = group_reduce_mass(kept, scratch);
#endif

  const ulong target = min(part_of(kept, uniform, false) + 1, kept);
  global uint* token = tokens + job.tokens_offset + number;
  if (reaches(chunk, target)) *token = row.indices[first_reaching(&row, chunk, target, &kept)];
  if (total == 0 && local_index() == 0) *token = row.indices[0];
}
