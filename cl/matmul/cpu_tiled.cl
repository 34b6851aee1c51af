// Many rows on a CPU. A work-item owns up to 96 x 64 outputs. For each block it dequantizes its strips once, as vectors
// across their 16 columns, and sweeps the rows over them in small tiles whose sums stay in registers.
#include "matmul/cpu.clh"

#define TILE_ROWS 96
#define TILE_STRIPS 4
// Twelve vector registers of sums, with either width.
#define INNER_ROWS 6
#define INNER_STRIPS (X86_AVX512 ? 2 : 1)

#define EIGHT(at) at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)

INLINE float16 across_columns(const float parameters[PARAMETERS], uint span) {
#define SIDE_0(pair) parameters[parameter_index(pair, span, 0)]
#define SIDE_1(pair) parameters[parameter_index(pair, span, 1)]
  return (float16)(EIGHT(SIDE_0), EIGHT(SIDE_1));
}

// One side's words for all pairs, with that side's codes shifted to the bottom.
INLINE uint8 gather_words(const global uchar* block, uint quarter, uint step, uint side) {
  const global uint* words = (const global uint*)(block + SIDE_PLANE(side) * PLANE_BYTES) + quarter * STEPS + step;
#define WORD(pair) words[pair * 4 * STEPS]
  return (uint8)(EIGHT(WORD)) >> SIDE_SHIFT(side);
}

INLINE void dequantize(float16 weights[BLOCK_K], const global uchar* block) {
  float scales[PARAMETERS], offsets[PARAMETERS];
  load_all_parameters(scales, block + SCALES_AT);
  if (OFFSETS) load_all_parameters(offsets, block + OFFSETS_AT);
#pragma unroll 1
  for (uint step = 0; step < STEPS; ++step) {
    const float16 scale = across_columns(scales, step / STEPS_PER_SPAN);
    const float16 offset = OFFSETS ? across_columns(offsets, step / STEPS_PER_SPAN) : (float16)0.0f;
#pragma unroll 1
    for (uint quarter = 0; quarter < 4; ++quarter) {
      const uint16 words = (uint16)(gather_words(block, quarter, step, 0), gather_words(block, quarter, step, 1));
      UNROLLED(j, 4) {
        weights[step * STEP_K + CODE_POSITION(quarter, j)] =
            CODE_VALUE(as_float16, words, CODE_MASK, 0, j) * scale + offset;
      }
    }
  }
}

// A block's products are summed apart and then added, which keeps long sums accurate.
INLINE void add_inner_tile(float16 sums[][TILE_STRIPS], uint first_strip, float a[][BLOCK_K],
                           float16 weights[][BLOCK_K]) {
  float16 parts[INNER_ROWS][INNER_STRIPS];
  UNROLLED(i, INNER_ROWS * INNER_STRIPS) parts[i / INNER_STRIPS][i % INNER_STRIPS] = 0.0f;
#pragma unroll 4
  for (uint k = 0; k < BLOCK_K; ++k) {
    UNROLLED(i, INNER_ROWS * INNER_STRIPS) {
      const uint row = i / INNER_STRIPS, strip = i % INNER_STRIPS;
      parts[row][strip] = weights[first_strip + strip][k] * a[row][k] + parts[row][strip];
    }
  }
  UNROLLED(i, INNER_ROWS * INNER_STRIPS) {
    sums[i / INNER_STRIPS][first_strip + i % INNER_STRIPS] += parts[i / INNER_STRIPS][i % INNER_STRIPS];
  }
}

kernel void rows_96(MATMUL_ARGUMENTS) {
  const Batch batch = OPEN_BATCH();
  const uint first_strip = group_index(1) * TILE_STRIPS;
  float16 sums[TILE_ROWS][TILE_STRIPS];
  for (uint i = 0; i < TILE_ROWS * TILE_STRIPS; ++i) sums[i / TILE_STRIPS][i % TILE_STRIPS] = 0.0f;

  for (uint block = 0; block < batch.blocks; ++block) {
    float16 weights[TILE_STRIPS][BLOCK_K];
#pragma unroll 1
    for (uint strip = 0; strip < TILE_STRIPS; ++strip) {
      dequantize(weights[strip], weights_of(&batch, first_strip + strip) + (index_t)block * BLOCK_BYTES);
    }
    for (uint first_row = 0; first_row < batch.rows; first_row += INNER_ROWS) {
      float a[INNER_ROWS][BLOCK_K];
#pragma unroll 1
      for (uint row = 0; row < INNER_ROWS; ++row) {
        float16 steps[STEPS];
        load_activations(steps, &batch, activations_of(&batch, first_row + row), block);
        UNROLLED(step, STEPS) vstore16(steps[step], step, a[row]);
      }
#pragma unroll 1
      for (uint strip = 0; strip < TILE_STRIPS; strip += INNER_STRIPS) {
        add_inner_tile(sums + first_row, strip, a, weights);
      }
    }
  }

  for (uint row = 0; row < batch.rows; ++row) {
#pragma unroll 1
    for (uint column = 0; column < TILE_STRIPS * STRIP_COLUMNS; column += 4) {
      finish(&batch, row, first_strip * STRIP_COLUMNS + column, vload4(0, (const float*)sums[row] + column));
    }
  }
}
