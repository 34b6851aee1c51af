// Few rows on a CPU. A work-item streams several strips, a chunk of k at a time. Sixteen consecutive words hold all of
// a block for one pair of columns, so they are decoded as vectors, against activations shuffled into the same order.
// Every row is summed alike, so its bits do not depend on the batch.
#if X86_AVX512
#define WIDTH 16
#else
#define WIDTH 8
#endif
#include "arch/x86_prefetch.clh"
#include "ops/matmul/cpu.clh"

#define MAX_ROWS 4
#define CHUNK_BLOCKS 32
#define PAIR_STEPS 16  // Of four lanes, a word each.

#if X86_AVX512
#define HALVE(sums) (sums.lo + sums.hi)
#else
#define HALVE(sums) (sums)
#endif
#define PARTS (PAIR_STEPS / WIDTH)
#define BLOCK_LINES ((BLOCK_BYTES + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES)

// A row's activations for one block. ordered[j] has, at 4 * quarter + step, the one that code j of that word meets.
typedef struct {
  floats ordered[4][PARTS];
  float16 totals;  // Of the span that each lane of a vector of offsets belongs to.
} Ordered;

typedef struct {
  floats codes[STRIP_COLUMNS];
  float16 offsets[SPANS];  // In the order [pair][span][side].
} Sums;

INLINE void order_activations(Ordered* to, const Batch* batch, uint row, uint block) {
  float16 steps[STEPS];
  load_activations(steps, batch, activations_of(batch, row), block);
#define AT(position) steps[0].s##position, steps[1].s##position, steps[2].s##position, steps[3].s##position
  const float16 ordered[4] = {(float16)(AT(0), AT(2), AT(4), AT(6)), (float16)(AT(1), AT(3), AT(5), AT(7)),
                              (float16)(AT(8), AT(a), AT(c), AT(e)), (float16)(AT(9), AT(b), AT(d), AT(f))};
  UNROLLED(j, 4) UNROLLED(part, PARTS) to->ordered[j][part] = PASTE(vload, WIDTH)(part, (const float*)&ordered[j]);
  if (!OFFSETS) return;
  const float16 words = (ordered[0] + ordered[1]) + (ordered[2] + ordered[3]);
  float4 totals = (words.s0123 + words.s4567) + (words.s89ab + words.scdef);
  if (SPANS < 4) totals = totals.s0202 + totals.s1313;
  if (SPANS < 2) totals += totals.s1010;
  to->totals = totals.s0011223300112233;
}

// `later` is a block to fetch meanwhile. One pair at a time leaves AVX2 just enough registers for the masks.
INLINE void add_block(Sums sums[MAX_ROWS], const global uchar* block, uint number, const global uchar* later,
                      const Ordered rows[MAX_ROWS], uint mask, const uint row_count) {
  float16 scales[SPANS], offsets[SPANS];
  load_all_parameters(scales, offsets, block, number);
  if (OFFSETS) UNROLLED_TO(row, row_count, MAX_ROWS) UNROLLED(i, SPANS) {
      sums[row].offsets[i] = offsets[i] * rows[row].totals + sums[row].offsets[i];
    }
  UNROLLED(line, BLOCK_LINES % PAIRS) prefetch_to_second_level(later, line * CACHE_LINE_BYTES);
#pragma unroll 1
  for (size_t pair = 0; pair < PAIRS; ++pair) {
    UNROLLED(line, BLOCK_LINES / PAIRS) {
      prefetch_to_second_level(later, (BLOCK_LINES % PAIRS + pair * (BLOCK_LINES / PAIRS) + line) * CACHE_LINE_BYTES);
    }
    floats products[MAX_ROWS][2];
    UNROLLED(part, PARTS) UNROLLED(j, 4) UNROLLED(side, 2) {
      const floats codes = load_codes(block, number, pair * PAIR_STEPS + part * WIDTH, mask, side, j);
      UNROLLED_TO(row, row_count, MAX_ROWS) {
        const floats a = rows[row].ordered[j][part];
        products[row][side] = part == 0 && j == 0 ? codes * a : codes * a + products[row][side];
      }
    }
    UNROLLED(side, 2) UNROLLED_TO(row, row_count, MAX_ROWS) {
      floats* sum = &sums[row].codes[side * PAIRS + pair];
      *sum = products[row][side] * order_parameters(scales, pair, side) + *sum;
    }
  }
}

INLINE float fold(const Sums* sums, uint column) {
  const float8 eight = HALVE(sums->codes[column]);
  const float4 four = eight.lo + eight.hi;
  float sum = (four.x + four.z) + (four.y + four.w);
  const float* offsets = (const float*)sums->offsets + column % PAIRS * SPANS * 2 + column / PAIRS;
  if (OFFSETS) UNROLLED(span, SPANS) sum += offsets[2 * span];
  return sum;
}

INLINE void multiply(const Batch* batch, const uint row_count) {
  const uint first_strip = group_index(1) * batch->job->split.strips;
  const uint strips = min(batch->job->split.strips, strips_in(batch->job->n) - first_strip);
  float16 totals[MAX_CPU_STRIPS][MAX_ROWS];
  for (uint i = 0; i < strips * MAX_ROWS; ++i) totals[i / MAX_ROWS][i % MAX_ROWS] = 0.0f;
  for (uint first = 0; first < batch->blocks; first += CHUNK_BLOCKS) {
    const uint blocks = min(batch->blocks - first, (uint)CHUNK_BLOCKS);
    Ordered rows[CHUNK_BLOCKS][MAX_ROWS];
#pragma unroll 1
    for (uint i = 0; i < blocks * row_count; ++i) {
      order_activations(&rows[i / row_count][i % row_count], batch, i % row_count, first + i / row_count);
    }
#pragma unroll 1
    for (uint strip = 0; strip < strips; ++strip) {
      const global uchar* from = weights_of(batch, first_strip + strip) + block_start(first);
      const global uchar* next = strip + 1 < strips ? from + block_start(batch->blocks)
                                                    : weights_of(batch, first_strip) + block_start(first + blocks);
      Sums sums[MAX_ROWS];
      for (uint row = 0; row < row_count; ++row) sums[row] = (Sums){{0.0f}, {0.0f}};
      for (uint block = 0; block < blocks; ++block) {
        add_block(sums, from + run_place(0, block), block, next + run_place(0, block), rows[block],
                  batch->job->code_mask, row_count);
      }
      for (uint i = 0; i < row_count * STRIP_COLUMNS; ++i) {
        ((float*)totals[strip])[i] += fold(&sums[i / STRIP_COLUMNS], i % STRIP_COLUMNS);
      }
    }
  }

  for (uint row = 0; row < batch->rows; ++row) {
#pragma unroll 1
    for (uint column = 0; column < strips * STRIP_COLUMNS; column += 4) {
      const float* four = (const float*)&totals[column / STRIP_COLUMNS][row] + column % STRIP_COLUMNS;
      finish(batch, row, first_strip * STRIP_COLUMNS + column, vload4(0, four));
    }
  }
}

#define DEFINE_KERNEL(ROWS)                   \
  kernel void rows_##ROWS(MATMUL_ARGUMENTS) { \
    const Batch batch = OPEN_BATCH();         \
    multiply(&batch, ROWS);                   \
  }
DEFINE_KERNEL(1)
DEFINE_KERNEL(2)
DEFINE_KERNEL(4)
