// Few rows on any GPU. A group owns a few strips and splits k among slices of 32 work-items; each item streams its own
// lane of the blocks straight from memory, against activations staged in local memory. The parts are then added in a
// fixed order, which is the same in every kernel here, so a row's bits do not depend on the batch.
//
// Set by the host: GROUP, STRIPS, TALL_STRIPS (for 8 rows), LONE_AHEAD (for one), and POOL_VECTORS, which holds a block
// of 8 rows for each slice.
#include "base.clh"
FUSE_MULTIPLY_ADDS

#define BLOCK_SPACE global
#include "ops/matmul/decode.clh"
#include "ops/matmul/epilogue.clh"
#if FP16
#include "ops/matmul/decode_halves.clh"
#endif

// The four lanes of a column add their sums by shuffles, unless that takes a fixed width, and with it registers.
#if SUBGROUP && !SUBGROUP_SIZE_ATTRIBUTE
#include "subgroup/lanes.clh"
#define SLICE_PARTS 1
#else
#define SLICE_PARTS 4
INLINE uint local_index(void) { return get_local_id(0); }
#endif

#define MAX_ROWS 8
#define MAX_AHEAD 2
#define LOADS_FIRST (BITS < 32)  // A block of f32 leaves no registers for the next until it is done.
#define SLICES (GROUP / LANES)
#define PARTS (SLICE_PARTS * SLICES)        // That make an output.
#define BLOCK_VECTORS (BLOCK_K / 4)         // A vector has the four activations that a lane meets in one step.
#define RUN_STEPS (SPANS == STEPS ? 1 : 2)  // Steps that are summed apart, under one scale.

// Constants, once a kernel's functions are inlined. A work-item has `ahead` blocks of weights on their way.
typedef struct {
  uint rows, strips, ahead;
} Tile;

typedef float2 Sums[MAX_ROWS][TALL_STRIPS];  // Of both sides.

// Fills the pool, which is [row][vector], from `first_block` on. A work-item takes one vector of every row at a time,
// or several of the only row.
INLINE void stage(const Batch* batch, local float4* pool, const local index_t* starts, uint first_block,
                  const Tile tile) {
  const uint rows = tile.rows, vectors = POOL_VECTORS / rows,
             used = min(vectors, (batch->blocks - first_block) * BLOCK_VECTORS);
  const uint whole = min(used, (batch->job->k / STEP_K - first_block * STEPS) * 4);
#define START_OF(vector) (first_block * BLOCK_K + (vector) / 4 * STEP_K + CODE_POSITION((vector) % 4, 0))
  const uint run = rows == 1 ? 2 * tile.ahead : 1;
#pragma unroll 1
  for (uint first = get_local_id(0); first < whole; first += run * GROUP) {
    UNROLLED_TO(i, run * rows, MAX_ROWS) {  // With no branch, so that the loads overlap.
      const uint vector = i < rows ? first : min(first + i * GROUP, whole - 1);
      const global element* from = batch->activations + starts[i % rows] + START_OF(vector);
      pool[i % rows * vectors + vector] =
          (float4)(load_element(from), load_element(from + 1), load_element(from + 8), load_element(from + 9));
    }
  }
#pragma unroll 1
  for (uint i = get_local_id(0); i < (used - whole) * 4 * rows; i += GROUP) {
    const uint row = i % rows, j = i / rows % 4, vector = whole + i / rows / 4;
    ((local float*)pool)[(row * vectors + vector) * 4 + j] =
        activation_at(batch, batch->activations + starts[row], START_OF(vector) + CODE_POSITION(0, j));
  }
}

INLINE float add_products(float sum, float4 a, float4 b) {
  sum = a.x * b.x + sum;
  sum = a.y * b.y + sum;
  sum = a.z * b.z + sum;
  return a.w * b.w + sum;
}

INLINE float2 add_step(float2 sums, float4 activations, float8 sides) {
  return (float2)(add_products(sums.x, activations, sides.lo), add_products(sums.y, activations, sides.hi));
}

// Halves take two codes out of their word at once, exactly, and many GPUs multiply a half by a float at no cost.
INLINE float8 codes_of(const Share* share, uint mask, uint step) {
#if FP16 && !HOLDS_FLOATS
#define TWO(side, upper) convert_float2(as_half2(code_halves(share, step, side, upper, false)))
  return (float8)(TWO(0, 0), TWO(0, 1), TWO(1, 0), TWO(1, 1));
#else
  return share_codes(share, mask, step);
#endif
}

// `staged` is the lane's first vector of this block in row 0. A scale multiplies the sum over a run of bare codes. With
// offsets it is cheaper to make the weights than to total each row's activations.
INLINE void add_block(Sums sums, const Tile tile, const Share shares[TALL_STRIPS], uint mask,
                      const local float4* staged) {
  const bool apart = !OFFSETS || ELEMENT_BYTES == 4;  // f32's bound needs short chains of additions.
  UNROLLED(run, STEPS / RUN_STEPS) {
    const uint first = run * RUN_STEPS;
    float8 factors[TALL_STRIPS][RUN_STEPS];
    float2 scales[TALL_STRIPS];
    UNROLLED_TO(strip, tile.strips, TALL_STRIPS) {
      scales[strip] = OFFSETS ? (float2)1.0f : share_scales(&shares[strip], first);
      UNROLLED(i, RUN_STEPS) {
        const float8 codes = codes_of(&shares[strip], mask, first + i);
        factors[strip][i] = OFFSETS ? weights_from(codes, &shares[strip], first + i) : codes;
      }
    }
    UNROLLED_TO(row, tile.rows, MAX_ROWS) {
      float4 a[RUN_STEPS];
      UNROLLED(i, RUN_STEPS) a[i] = staged[row * (POOL_VECTORS / tile.rows) + 4 * (first + i)];
      UNROLLED_TO(strip, tile.strips, TALL_STRIPS) {
        float2 sum = apart ? (float2)-0.0f : sums[row][strip];
        UNROLLED(i, RUN_STEPS) sum = add_step(sum, a[i], factors[strip][i]);
        sums[row][strip] = apart ? sum * scales[strip] + sums[row][strip] : sum;
      }
    }
  }
}

// Adds the parts of each output and finishes it, for as many rows at a time as the pool holds.
INLINE void reduce_parts(const Batch* batch, const Tile tile, Sums sums, local float4* pool) {
  const uint item = local_index(), lane = item % LANES, columns = tile.strips * STRIP_COLUMNS;
  const uint room = 4 * (POOL_VECTORS / PARTS < GROUP ? POOL_VECTORS / PARTS : GROUP) / columns,
             rows = room < tile.rows ? room : tile.rows;
  const uint pitch = rows * columns + 8;  // Padded, so that a slice's stores fall in different banks.
#if SLICE_PARTS == 1
  UNROLLED(i, 2) UNROLLED_TO(row, tile.rows, MAX_ROWS) UNROLLED_TO(strip, tile.strips, TALL_STRIPS) {
    const uint2 bits = as_uint2(sums[row][strip]);
    sums[row][strip] +=
        as_float2((uint2)(subgroup_shuffle_xor(bits.x, 1 << i, 0), subgroup_shuffle_xor(bits.y, 1 << i, 0)));
  }
#endif
  local float* own = (local float*)pool + (item / LANES * SLICE_PARTS + lane % SLICE_PARTS) * pitch + lane / 4;
#pragma unroll 1
  for (uint first = 0; first < tile.rows; first += rows) {
    if (first != 0) local_barrier();
    UNROLLED_TO(row, tile.rows, MAX_ROWS) if (row / rows * rows == first && lane % 4 < SLICE_PARTS) {
      UNROLLED_TO(strip, tile.strips, TALL_STRIPS) {
        own[row % rows * columns + strip * STRIP_COLUMNS] = sums[row][strip].x;
        own[row % rows * columns + strip * STRIP_COLUMNS + PAIRS] = sums[row][strip].y;
      }
    }
    local_barrier();
    if (4 * item < rows * columns) {
      float4 sum = 0.0f;
      UNROLLED(i, PARTS) sum += pool[i * (pitch / 4) + item];
      finish(batch, first + 4 * item / columns, group_index(1) * columns + 4 * item % columns, sum);
    }
  }
}

// Loads the block that `strips` point to, if there is one, and moves them on to the slice's next.
INLINE void load_shares(Share shares[TALL_STRIPS], const Batch* batch, const Tile tile,
                        const global uchar* strips[TALL_STRIPS], uint block) {
  if (block >= batch->blocks) return;
  UNROLLED_TO(strip, tile.strips, TALL_STRIPS) {
    shares[strip] = load_share(strips[strip], block, local_index() % LANES);
    strips[strip] += run_place(block, SLICES);
  }
}

INLINE void multiply(const Batch* batch, const Tile tile, local float4* pool, local index_t* starts) {
  const uint slice = local_index() / LANES, staged_blocks = POOL_VECTORS / tile.rows / BLOCK_VECTORS;
  Sums sums;
  const global uchar* strips[TALL_STRIPS];
  UNROLLED_TO(strip, tile.strips, TALL_STRIPS) {
    strips[strip] = weights_of(batch, group_index(1) * tile.strips + strip) + block_start(slice);
    UNROLLED_TO(row, tile.rows, MAX_ROWS) sums[row][strip] = 0.0f;
  }
  Share next[MAX_AHEAD][TALL_STRIPS];
  UNROLLED_TO(i, tile.ahead, MAX_AHEAD) load_shares(next[i], batch, tile, strips, slice + i * SLICES);
  // Where the rows start. In registers these would cost a quarter of the groups that a unit can run.
  if (get_local_id(0) < tile.rows) starts[get_local_id(0)] = row_start(batch, get_local_id(0));
  local_barrier();

  for (uint first = 0; first < batch->blocks; first += staged_blocks) {
    stage(batch, pool, starts, first, tile);
    local_barrier();
    const uint end = min(first + staged_blocks, batch->blocks);
#pragma unroll 1
    for (uint run = first + slice; run < end; run += tile.ahead * SLICES) {
      UNROLLED_TO(i, tile.ahead, MAX_AHEAD) {
        const uint block = run + i * SLICES;
        const uint later = block + tile.ahead * SLICES;
        Share shares[TALL_STRIPS];
        UNROLLED_TO(strip, tile.strips, TALL_STRIPS) shares[strip] = next[i][strip];
        if (LOADS_FIRST) load_shares(next[i], batch, tile, strips, later);
        const local float4* staged = pool + (block - first) * BLOCK_VECTORS + local_index() % 4;
        if (i == 0 || block < end) add_block(sums, tile, shares, batch->job->code_mask, staged);
        if (!LOADS_FIRST) load_shares(next[i], batch, tile, strips, later);
      }
    }
    local_barrier();
  }
  reduce_parts(batch, tile, sums, pool);
}

#define DEFINE_KERNEL(ROWS, STRIPS, AHEAD)                       \
  KERNEL(GROUP) rows_##ROWS(MATMUL_ARGUMENTS) {                  \
    local float4 pool[POOL_VECTORS + 2 * PARTS];                 \
    local index_t starts[ROWS];                                  \
    const Batch batch = OPEN_BATCH();                            \
    multiply(&batch, (Tile){ROWS, STRIPS, AHEAD}, pool, starts); \
  }
DEFINE_KERNEL(1, STRIPS, LONE_AHEAD)  // One row is too little work to hide a load behind, so it may have a second.
DEFINE_KERNEL(4, STRIPS, 1)
DEFINE_KERNEL(8, TALL_STRIPS, 1)
