// Few rows on a CPU. A work-item streams one strip. Sixteen consecutive words hold all of a block for one pair of
// columns, so they are decoded as one vector, against activations shuffled into the same order. Each column keeps a
// vector of sums, which is folded at the end. Every row is summed alike, so its bits do not depend on the batch.
#include "matmul/cpu.clh"

#define MAX_ROWS 8

// ordered[j] has, at 4 * quarter + step, the activation that code j of that word meets.
INLINE void order_activations(float16 ordered[4], const float16 steps[STEPS]) {
#define ACROSS_STEPS(position) steps[0].s##position, steps[1].s##position, steps[2].s##position, steps[3].s##position
  ordered[0] = (float16)(ACROSS_STEPS(0), ACROSS_STEPS(2), ACROSS_STEPS(4), ACROSS_STEPS(6));
  ordered[1] = (float16)(ACROSS_STEPS(1), ACROSS_STEPS(3), ACROSS_STEPS(5), ACROSS_STEPS(7));
  ordered[2] = (float16)(ACROSS_STEPS(8), ACROSS_STEPS(a), ACROSS_STEPS(c), ACROSS_STEPS(e));
  ordered[3] = (float16)(ACROSS_STEPS(9), ACROSS_STEPS(b), ACROSS_STEPS(d), ACROSS_STEPS(f));
}

// A column's scales or offsets in that order too.
INLINE float16 order_parameters(const float parameters[PARAMETERS], uint pair, uint side) {
#define OF_STEP(step) parameters[parameter_index(pair, step / STEPS_PER_SPAN, side)]
  const float4 steps = (float4)(OF_STEP(0), OF_STEP(1), OF_STEP(2), OF_STEP(3));
  return (float16)(steps, steps, steps, steps);
}

INLINE float fold(float16 sums) {
  const float8 eight = sums.lo + sums.hi;
  const float4 four = eight.lo + eight.hi;
  return (four.x + four.z) + (four.y + four.w);
}

INLINE void multiply(const Batch* batch, const uint rows) {
  const uint strip = group_index(1);
  const global uchar* block = weights_of(batch, strip);
  const global element* from[MAX_ROWS];
  float16 sums[MAX_ROWS][STRIP_COLUMNS];
  for (uint row = 0; row < rows; ++row) {
    from[row] = activations_of(batch, row);
    for (uint column = 0; column < STRIP_COLUMNS; ++column) sums[row][column] = 0.0f;
  }

  for (uint b = 0; b < batch->blocks; ++b, block += BLOCK_BYTES) {
    float16 a[MAX_ROWS][4], totals[MAX_ROWS];
    for (uint row = 0; row < rows; ++row) {
      float16 steps[STEPS];
      load_activations(steps, batch, from[row], b);
      order_activations(a[row], steps);
      totals[row] = (a[row][0] + a[row][1]) + (a[row][2] + a[row][3]);
    }
    float scales[PARAMETERS], offsets[PARAMETERS];
    load_all_parameters(scales, block + SCALES_AT);
    if (OFFSETS) load_all_parameters(offsets, block + OFFSETS_AT);

#pragma unroll 1
    for (uint pair = 0; pair < PAIRS; ++pair) {
      UNROLLED(side, 2) {
        const uint16 words = vload16(pair, (const global uint*)(block + SIDE_PLANE(side) * PLANE_BYTES));
        const float16 scale = order_parameters(scales, pair, side);
        const float16 offset = OFFSETS ? order_parameters(offsets, pair, side) : (float16)0.0f;
        float16 codes[4];
        UNROLLED(j, 4) codes[j] = CODE_VALUE(as_float16, words, CODE_MASK, SIDE_SHIFT(side), j);
        for (uint row = 0; row < rows; ++row) {
          float16 product = codes[0] * a[row][0];
#pragma unroll
          for (uint j = 1; j < 4; ++j) product = codes[j] * a[row][j] + product;
          const float16 sum = product * scale + sums[row][side * PAIRS + pair];
          sums[row][side * PAIRS + pair] = OFFSETS ? totals[row] * offset + sum : sum;
        }
      }
    }
  }

#pragma unroll 1
  for (uint i = 0; i < rows * STRIP_COLUMNS; ++i) {
    const uint row = i / STRIP_COLUMNS, column = i % STRIP_COLUMNS;
    finish(batch, row, strip * STRIP_COLUMNS + column, fold(sums[row][column]));
  }
}

kernel void rows_1(MATMUL_ARGUMENTS) {
  const Batch batch = OPEN_BATCH();
  multiply(&batch, 1);
}

kernel void rows_8(MATMUL_ARGUMENTS) {
  const Batch batch = OPEN_BATCH();
  multiply(&batch, batch.rows);
}
