// Turns rows of a GGUF tensor into strips. The grid is [strip][run of blocks][lane].
//
// Set by the host, beside the format: READ, which is a function of gguf_blocks.h, FILE_BLOCK_WEIGHTS and
// FILE_BLOCK_BYTES.
#define BLOCK_SPACE global
#include "ops/matmul/decode.clh"
#include "ops/quant/gguf_blocks.h"

#define RUN_BLOCKS 16
#define FILE_BLOCK_STEPS (HOLDS_FLOATS ? 1 : FILE_BLOCK_WEIGHTS / STEP_K)
#define FILE_STEP_BYTES (HOLDS_FLOATS ? STEP_K * FILE_BLOCK_BYTES : FILE_BLOCK_BYTES)  // Of that many steps.

// The file's rows for a lane's two sides. One that only pads the strip has no weights.
typedef struct {
  const global uchar* rows[2];
  uint lengths[2];
} Source;

// Weight j of a step, which counts from the start of the row.
INLINE GgufWeight weight_at(const Source* source, uint side, uint step, uint j) {
  if (step * STEP_K + (HOLDS_FLOATS ? j : 0) >= source->lengths[side]) return gguf_weight(0, 0, 0, 0, 0);
  return READ(source->rows[side] + (size_t)(step / FILE_BLOCK_STEPS) * FILE_STEP_BYTES, step % FILE_BLOCK_STEPS, j);
}

INLINE void write_codes(global uchar* own, const Source* source, uint block, uint lane) {
  uint twos = 0, ones = 0;
#pragma unroll 1
  for (uint step = 0; step < STEPS; ++step) {
    global uint* wide = (global uint*)own + lane * STEPS + step;
#define CODE_OF(side, j) weight_at(source, side, block* STEPS + step, CODE_POSITION(lane % 4, j)).code
#if HOLDS_FLOATS
    UNROLLED(plane, PLANES) {
      const uint j = plane / 2 * (32 / BITS);
      wide[plane * LANES * STEPS] = CODE_OF(plane % 2, j) | (BITS == 16 ? CODE_OF(plane % 2, j + 1) << 16 : 0);
    }
#else
    uint2 sides = 0;
    UNROLLED(j, 4) sides |= (uint2)(CODE_OF(0, j), CODE_OF(1, j)) << 8 * CODE_BYTE(j);
    const PackedStep packed = pack_step(BITS, step, sides.x, sides.y);
    if (WIDE_PLANES >= 1) wide[0] = packed.first;
    if (WIDE_PLANES == 2) wide[LANES * STEPS] = packed.second;
    twos = (step % 2 == 0 ? 0 : twos) | packed.twos;
    ones |= packed.ones;
    if (HAS_TWOS) ((global uint*)(own + TWOS_AT))[lane * 2 + step / 2] = twos;
#endif
  }
  if (HAS_ONES) ((global uint*)(own + ONES_AT))[lane] = ones;
}

INLINE void write_parameters(global uchar* to, const Source* source, uint block, uint pair) {
  uint2 words = 0, units = 0;  // Of the scales, and of the offsets.
#pragma unroll 1
  for (uint span = 0; span < SPANS; ++span) {
    const uint step = block * STEPS + span * STEPS_PER_SPAN, at = span * SCALE_BITS % 16;
    const GgufWeight first = weight_at(source, 0, step, 0), second = weight_at(source, 1, step, 0);
    words = (at == 0 ? (uint2)0 : words) | (uint2)(first.scale | second.scale << 16, first.offset | second.offset << 16)
                                               << at;
    units = (uint2)(first.scale_unit | second.scale_unit << 16, first.offset_unit | second.offset_unit << 16);
    global uint* scales = (global uint*)(to + own_at(block) + SCALES_AT) + pair * PAIR_WORDS + span * SCALE_BITS / 16;
    scales[0] = words.x;
    if (OFFSETS) scales[PAIRS * PAIR_WORDS] = words.y;
  }
  if (HAS_UNITS) ((global uint*)(to + units_at(block)))[pair] = units.x;
  if (HAS_UNITS * OFFSETS) ((global uint*)(to + units_at(block)))[PAIRS + pair] = units.y;
}

// A magnitude's bits order as it does, with NaN above infinity. The least is kept complemented, so that all three
// start at zero and only rise.
typedef struct {
  uint largest_scale, largest_offset, least_scale;
} Extremes;

INLINE uint magnitude(float value) { return as_uint(value) & 0x7FFFFFFF; }

INLINE void note_scales(Extremes* extremes, float2 scales) {
  UNROLLED(side, 2) {
    const uint bits = magnitude(side == 0 ? scales.x : scales.y);
    extremes->largest_scale = max(extremes->largest_scale, bits);
    if (bits >= as_uint(FLT_MIN)) extremes->least_scale = max(extremes->least_scale, ~bits);
  }
}

// Reads back what this work-item has written. Plain floats count as scales.
INLINE void note_block(Extremes* extremes, const global uchar* from, uint block, uint lane) {
  const Share share = load_share(from, block, lane);
  UNROLLED(step, STEPS) {
    const float8 codes = share_codes(&share, CODE_MASK, step);
    const float2 offsets = OFFSETS ? share_offsets(&share, step) : (float2)0.0f;
    if (!HOLDS_FLOATS) note_scales(extremes, share_scales(&share, step));
    if (HOLDS_FLOATS)
      note_scales(extremes, codes.s01), note_scales(extremes, codes.s23), note_scales(extremes, codes.s45),
          note_scales(extremes, codes.s67);
    extremes->largest_offset = max(extremes->largest_offset, max(magnitude(offsets.x), magnitude(offsets.y)));
  }
}

#if INTEL_DPAS_16  // For these cards Intel's compiler would choose 32 lanes, and spill.
#define REPACK_KERNEL kernel __attribute__((intel_reqd_sub_group_size(16))) void
#else
#define REPACK_KERNEL kernel void
#endif

// `found` has each of the extremes for each lane.
REPACK_KERNEL repack(RANGE(const uchar, file), RANGE(uchar, packed), RANGE(uint, found), uint rows, uint k) {
  const uint lane = item_index(0), first = item_index(1) * RUN_BLOCKS, strip = item_index(2), blocks = blocks_in(k);
  if (lane >= LANES || first >= blocks || strip >= strips_in(rows)) return;
  Source source;
  UNROLLED(side, 2) {
    const uint row = strip * STRIP_COLUMNS + side * PAIRS + lane / 4;
    source.rows[side] = file + file_offset + (size_t)min(row, rows - 1) * (k / FILE_BLOCK_WEIGHTS) * FILE_BLOCK_BYTES;
    source.lengths[side] = row < rows ? k : 0;
  }

  Extremes extremes = {0, 0, 0};
#pragma unroll 1
  for (uint block = first; block < min(first + RUN_BLOCKS, blocks); ++block) {
    global uchar* to = packed + packed_offset + strip * block_start(blocks) + block_start(block);
    write_codes(to + own_at(block), &source, block, lane);
    if (!HOLDS_FLOATS && lane % 4 != 0) continue;
    if (!HOLDS_FLOATS) write_parameters(to, &source, block, lane / 4);
    note_block(&extremes, to, block, lane);
  }
  if (extremes.largest_scale == 0 && extremes.largest_offset == 0) return;
  atomic_max(found + found_offset + lane, extremes.largest_scale);
  atomic_max(found + found_offset + LANES + lane, extremes.largest_offset);
  atomic_max(found + found_offset + 2 * LANES + lane, extremes.least_scale);
}
