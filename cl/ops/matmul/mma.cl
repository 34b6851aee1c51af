// Halves on any matrix unit: NVIDIA's from Turing on, AMD's and Intel's.
//
// A group's sub-groups form a grid. Those across it own a few strips each, and those down it slice k, taking blocks in
// turn. Each loads its own weights straight into registers, dequantizes them there, and multiplies them by all the
// tile's rows. The slices' sums are added in order, so a row's bits depend on the number of slices alone. Rows of
// activations are whole, aligned pieces of 16 bytes.
//
// Set by the host: GROUP, TURNS (a slice's blocks in a stage), LOCAL_BYTES, MAX_STAGES, and for each kernel that it
// wants, SLICES_8 to SLICES_128 and STRIPS_8 to STRIPS_128.
#define ROWS_AT_ONCE (PTX ? 4 : 1)  // In the epilogue, while later rounds of sums are still in registers.
#include "ops/matmul/mma_products.clh"
#include "ops/matmul/tile_epilogue.clh"

#define SUBGROUPS (GROUP / MMA_LANES)
#define IS_DIRECT(rows) ((rows) == 8)

// Sizes are in pieces of 16 bytes.
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define STAGE_SIZE(rows, slices) ((rows) * (slices)*TURNS * ROW_PITCH)
#define STAGES(rows, slices) \
  (IS_DIRECT(rows) ? 0 : SMALLER(MAX_STAGES, LOCAL_BYTES / PIECE_BYTES / STAGE_SIZE(rows, slices)))
#define SUMS_SIZE(strips, slices) (MMA_WIDTH * (SUBGROUPS * (strips)*STRIP_COLUMNS / 4 + (slices)))  // Of a product.
#define POOL_SIZE(rows, strips, slices) \
  LARGER(STAGES(rows, slices) * STAGE_SIZE(rows, slices), SUMS_SIZE(strips, slices))

INLINE uint columns_of(const Tile tile) { return SUBGROUPS / tile.slices * tile.strips * STRIP_COLUMNS; }

INLINE void add_staged(Sums sums, const Batch* batch, const Tile tile, Strips strips, local uint4* pool) {
  const uint size = STAGE_SIZE(tile.rows, tile.slices), slice = slice_of(tile);
  Shares next[TURNS];
  if (LOADS_AHEAD) UNROLLED(turn, TURNS) load_shares(&next[turn], batch, tile, strips, turn * tile.slices + slice, 0);
  Copier copier;
  open_copier(&copier, batch, tile);
  UNROLLED_TO(i, tile.stages - 1, MAX_STAGES) fetch_stage(&copier, batch, tile, pool + i * size, i * tile.blocks);

  uint stage = 0, previous = (tile.stages - 1) * size;
#pragma unroll 1
  for (uint first = 0; first < batch->blocks; first += tile.blocks) {
    Shares shares[TURNS];
    UNROLLED(turn, LOADS_AHEAD * TURNS) {  // Before the barrier, or compilers would put the loads off.
      shares[turn] = next[turn];
      load_shares(&next[turn], batch, tile, strips, first + tile.blocks + turn * tile.slices + slice, 0);
    }
    await_stage(&copier, batch, tile, pool + stage);
    // The products start sooner if the fetch comes after them, but then it needs a third stage to arrive in time.
    const uint later = first + (tile.stages - 1) * tile.blocks;
    if (tile.stages == 2) fetch_stage(&copier, batch, tile, pool + previous, later);
    UNROLLED(turn, TURNS) {
      const uint block = turn * tile.slices + slice;
      const local uint4* rows = pool + stage + block * tile.rows * ROW_PITCH;
#pragma unroll STEPS_HELD
      for (uint step = 0; step < STEPS; step += MMA_DEPTH) {
        if (!LOADS_AHEAD) load_shares(&shares[turn], batch, tile, strips, first + block, step);
        multiply_steps(sums, tile, &shares[turn], batch->job, rows, step, false, 0);
      }
    }
    if (tile.stages > 2) fetch_stage(&copier, batch, tile, pool + previous, later);
    previous = stage;
    stage = stage + size == tile.stages * size ? 0 : stage + size;
  }
}

// A large tile on NVIDIA, whose few warps cannot fill each other's gaps. A stage's last step waits in registers, and is
// multiplied after the barrier, while the next operands load. Its registers are those that would hold the next weights,
// so these are only prefetched. The loop has no branch, which lets the assembler mix all the rest with the products.
// On an H200 this is about a tenth faster than add_staged, but 5 to 9% slower for a tile of 32 rows.
#if PTX_MMA && (SLICES_64 || SLICES_128) && (TURNS != 1 || !LOADS_AHEAD || STEPS != 2 * MMA_DEPTH)
#error "add_pipelined takes one whole block from each stage, in two halves"
#endif
INLINE void add_pipelined(Sums sums, const Batch* batch, const Tile tile, Strips strips, local uint4* pool) {
#if PTX_MMA
  const uint size = STAGE_SIZE(tile.rows, tile.slices), slice = slice_of(tile);
  Shares shares;
  Copier copier;
  open_copier(&copier, batch, tile);
  UNROLLED_TO(i, tile.stages - 1, MAX_STAGES) fetch_stage(&copier, batch, tile, pool + i * size, i * tile.blocks);
  load_shares(&shares, batch, tile, strips, slice, 0);
  prefetch_shares(batch, tile, strips, tile.blocks + slice);
  await_stage(&copier, batch, tile, pool);

  Step last = {0};
  uint stage = 0, previous = (tile.stages - 1) * size;
#pragma unroll 1
  for (uint first = 0; first < batch->blocks; first += tile.blocks) {
    fetch_stage(&copier, batch, tile, pool + previous, first + (tile.stages - 1) * tile.blocks);
    multiply_deferred(sums, tile, &last);
    const local uint4* rows = pool + stage + slice * tile.rows * ROW_PITCH;
    multiply_steps(sums, tile, &shares, batch->job, rows, 0, false, 0);
    multiply_steps(sums, tile, &shares, batch->job, rows, MMA_DEPTH, true, &last);
    previous = stage;
    stage = stage + size == tile.stages * size ? 0 : stage + size;
    load_shares(&shares, batch, tile, strips, first + tile.blocks + slice, 0);
    prefetch_shares(batch, tile, strips, first + 2 * tile.blocks + slice);
    await_stage(&copier, batch, tile, pool + stage);
  }
  multiply_deferred(sums, tile, &last);
  wait_copies(0);  // Zeros are still on their way to the pool, which the sums take next.
#endif
}

// Eight rows on NVIDIA's unit are so few that each lane reads its own activations, through the cache. Warps then never
// wait for each other, and need so few registers that many of them hide the memory's latency.
INLINE void add_direct(Sums sums, const Batch* batch, const Tile tile, Strips strips) {
#if PTX_TURING_MMA
  const global uint* row = (const global uint*)activations_of(batch, mma_lane() / 4) + mma_lane() % 4;
  const uint pieces = (batch->job->k + PIECE_HALVES - 1) / PIECE_HALVES;
#pragma unroll 1
  for (uint block = slice_of(tile); block < batch->blocks; block += tile.slices) {
    Shares shares;
    load_shares(&shares, batch, tile, strips, block, 0);
    const global uint* from = row + block * (BLOCK_K / 2);
    uint right[ROW_PIECES];
    if (block < pieces / ROW_PIECES) {
      UNROLLED(i, ROW_PIECES) right[i] = from[4 * i];
    } else {
      UNROLLED(i, ROW_PIECES) right[i] = i < pieces % ROW_PIECES ? from[4 * i] : 0;
    }
    UNROLLED(step, STEPS) EACH_STRIP(strip) {
      uint left[MMA_LEFT_WORDS];
      make_left(left, shares.of[strip], batch->job, step);
      mma(sums[strip][0], left, (uint2)(right[2 * step], right[2 * step + 1]));
    }
  }
#endif
}

// The sums turn round in local memory, so that neighbours write neighbouring columns: in rounds, of as many rows as
// fit.
INLINE void finish_sums(const Batch* batch, const Tile tile, Sums sums, local float* pool) {
  const uint room = POOL_SIZE(tile.rows, tile.strips, tile.slices) / SUMS_SIZE(tile.strips, tile.slices);
  const uint products = SMALLER(room, tile.rows / MMA_WIDTH);
  const SumsTile round = {tile.slices, products * MMA_WIDTH, columns_of(tile), GROUP};
  const uint pitch = SUMS_PITCH(round.columns);
  const uint2 corner = mma_sum_place(mma_lane(), 0);
  local float* own =
      pool + (slice_of(tile) * round.rows + corner.y) * pitch + first_strip_of(tile) * STRIP_COLUMNS + corner.x;
#pragma unroll 1
  for (uint first = 0; first < batch->rows; first += round.rows) {
    local_barrier();
    EACH_PRODUCT(product) if (product / products * round.rows == first) EACH_STRIP(strip) {
      float values[MMA_SUMS];
      mma_read_sums(values, sums[strip][product]);
      UNROLLED(i, MMA_SUMS) {
        const uint2 place = mma_sum_place(0, i);
        own[(product % products * MMA_WIDTH + place.y) * pitch + strip * STRIP_COLUMNS + place.x] = values[i];
      }
    }
    local_barrier();
    if (!finish_plain_tile(batch, round, pool, first, get_local_id(0))) {
      finish_tile(batch, round, pool, first, get_local_id(0));
    }
  }
}

INLINE void multiply(const Batch* batch, const Tile tile, local uint4* pool) {
  const uint first_strip = group_index(1) * (columns_of(tile) / STRIP_COLUMNS) + first_strip_of(tile);
  Strips strips;
  Sums sums;
  EACH_STRIP(strip) {
    strips[strip] = open_strip(batch, first_strip + strip);
    EACH_PRODUCT(product) UNROLLED(i, MMA_PIECES) sums[strip][product][i] = 0.0f;
  }
  if (IS_DIRECT(tile.rows)) add_direct(sums, batch, tile, strips);
  if (IS_PIPELINED(tile.rows) && batch->blocks != 0) add_pipelined(sums, batch, tile, strips, pool);
  if (!IS_DIRECT(tile.rows) && !IS_PIPELINED(tile.rows) && batch->blocks != 0) {
    add_staged(sums, batch, tile, strips, pool);
  }
  finish_sums(batch, tile, sums, (local float*)pool);
}

#define DEFINE_KERNEL(ROWS, STRIPS, SLICES)                                                     \
  MMA_KERNEL(GROUP) rows_##ROWS(MATMUL_ARGUMENTS) {                                             \
    local uint4 pool[POOL_SIZE(ROWS, STRIPS, SLICES)];                                          \
    const Batch batch = OPEN_BATCH();                                                           \
    multiply(&batch, (Tile){ROWS, STRIPS, SLICES, SLICES * TURNS, STAGES(ROWS, SLICES)}, pool); \
  }
#if SLICES_8
DEFINE_KERNEL(8, STRIPS_8, SLICES_8)
#endif
#if SLICES_16
DEFINE_KERNEL(16, STRIPS_16, SLICES_16)
#endif
#if SLICES_32
DEFINE_KERNEL(32, STRIPS_32, SLICES_32)
#endif
#if SLICES_64
DEFINE_KERNEL(64, STRIPS_64, SLICES_64)
#endif
#if SLICES_128
DEFINE_KERNEL(128, STRIPS_128, SLICES_128)
#endif
