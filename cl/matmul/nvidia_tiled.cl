// Many rows of f16 on Hopper's wgmma. Each of eight warps dequantizes its own one or two strips in registers, while the
// tensor cores multiply the fragments before them by activations that they read from local memory themselves. Rows of
// activations start on 16-byte boundaries.
#include "matmul/fragments.clh"

#define WARPS (GROUP / LANES)
#define MAX_ROWS 128
#define MAX_STRIPS 2
#define ROW_PIECES (ROW_BYTES / PIECE_BYTES)
#define ROWS_PER_PASS (GROUP / ROW_PIECES)  // Rows that the group copies at once.
#define SWIZZLE_BYTES 1024                  // Activations start on a multiple of this.

// Products of the stage before may still be running at a barrier, so copies run two stages short of the whole ring.
#define STAGES 5
#define LEAD (STAGES - 2)
#define STAGE_BYTES (44 * 1024)
#define MAX_DEPTH 4

#define EACH_STRIP(i) UNROLLED_TO(i, tile.strips, MAX_STRIPS)
#define EACH_BLOCK(i) UNROLLED_TO(i, tile.depth, MAX_DEPTH)
#define EACH_PASS(i) UNROLLED_TO(i, tile.rows / ROWS_PER_PASS, MAX_ROWS / ROWS_PER_PASS)
#define EACH_SUM(i) UNROLLED_TO(i, tile.rows / 2, MAX_ROWS / 2)

#ifndef STEPS_AT_ONCE
#define STEPS_AT_ONCE 2
#endif
#ifndef FENCE
#define FENCE 1
#endif

// A stage holds `depth` blocks along k: first a tile of activations for each, then `depth` blocks of each strip.
typedef struct {
  uint rows, strips, depth;
} Tile;

INLINE Tile make_tile(const uint rows, const uint strips) {
  const uint depth = STAGE_BYTES / (rows * ROW_BYTES + WARPS * strips * BLOCK_BYTES);
  return (Tile){rows, strips, depth < MAX_DEPTH ? depth : MAX_DEPTH};
}

// Where the blocks of one of this warp's strips start in a stage.
INLINE uint strip_place(const Tile tile, uint strip) {
  return tile.depth * (tile.rows * ROW_BYTES + (get_local_id(0) / LANES * tile.strips + strip) * BLOCK_BYTES);
}

typedef struct {
  const global uchar* rows[MAX_ROWS / ROWS_PER_PASS];
  const global uchar* strips[MAX_STRIPS];
} Sources;

INLINE void copy_stage(const Batch* batch, const Tile tile, const Sources* sources, uint to, uint first_block) {
  const uint item = get_local_id(0), lane = item % LANES, row = item / ROW_PIECES, piece = item % ROW_PIECES;
  const uint swizzled = to + row * ROW_BYTES + (piece ^ row % 8) * PIECE_BYTES;
  const uint blocks = min(tile.depth, sub_sat(batch->blocks, first_block));
  EACH_BLOCK(block) {
    EACH_PASS(pass) {
      if (block >= blocks) continue;
      copy_row_piece(swizzled + (block * tile.rows + pass * ROWS_PER_PASS) * ROW_BYTES, sources->rows[pass],
                     (first_block + block) * ROW_BYTES + piece * PIECE_BYTES, 2 * batch->job.k);
    }
  }
  EACH_STRIP(strip) {
    const global uchar* from = sources->strips[strip] + (index_t)first_block * BLOCK_BYTES + lane * PIECE_BYTES;
    UNROLLED_TO(turn, (tile.depth * BLOCK_PIECES + LANES - 1) / LANES, MAX_DEPTH * BLOCK_PIECES / LANES + 1) {
      if (turn * LANES + lane >= blocks * BLOCK_PIECES) continue;
      copy16_async(to + strip_place(tile, strip) + (turn * LANES + lane) * PIECE_BYTES,
                   from + turn * LANES * PIECE_BYTES);
    }
  }
  commit_copies();
}

// Starts the products of STEPS_AT_ONCE steps, and waits for those before them, whose fragments are then free.
INLINE void add_steps(float sums[MAX_STRIPS][MAX_ROWS / 2], const Tile tile, const Share shares[MAX_STRIPS], float gain,
                      ulong activations, uint first_step) {
  uint4 fragments[STEPS_AT_ONCE][MAX_STRIPS];
  UNROLLED(i, STEPS_AT_ONCE) EACH_STRIP(strip) {
    fragments[i][strip] = pinned(weight_fragment(&shares[strip], first_step + i, gain));
  }
  wgmma_fence();
  UNROLLED(i, STEPS_AT_ONCE) EACH_STRIP(strip) {
    wgmma_halves(sums[strip], fragments[i][strip], activations + (first_step + i) * STEP_K * 2 / PIECE_BYTES,
                 tile.rows);
  }
  wgmma_commit();
  WGMMA_WAIT(1);
}

// The sums turn round in local memory, so that neighbours write neighbouring columns.
INLINE void write_tile(const Batch* batch, const Tile tile, float sums[MAX_STRIPS][MAX_ROWS / 2], local float* pool) {
  const uint item = get_local_id(0);
  const uint columns = WARPS * tile.strips * STRIP_COLUMNS, pitch = SUMS_PITCH(columns);
  local_barrier();
  EACH_STRIP(strip) {
    UNROLLED_TO(octet, tile.rows / 8, MAX_ROWS / 8) {
      const float* four = &sums[strip][4 * octet];
      local float* corner = pool + 8 * octet * pitch + (item / LANES * tile.strips + strip) * STRIP_COLUMNS;
      store_sums(corner, pitch, item % LANES, (float4)(four[0], four[1], four[2], four[3]));
    }
  }
  local_barrier();
#pragma unroll 1
  for (uint row = item / columns * 8; row < batch->rows; row += GROUP / columns * 8) {
    const local float* from = pool + row * pitch + item % columns;
    const float8 eight = (float8)(from[0], from[pitch], from[2 * pitch], from[3 * pitch], from[4 * pitch],
                                  from[5 * pitch], from[6 * pitch], from[7 * pitch]);
    finish_rows(batch, row, group_index(1) * columns + item % columns, eight * batch->job.loss);
  }
}

INLINE void pin_sums(float sums[MAX_STRIPS][MAX_ROWS / 2], const Tile tile) {
  EACH_STRIP(strip) EACH_SUM(i) PIN_FLOAT(sums[strip][i]);
}

INLINE void multiply(const Batch* batch, const Tile tile, local uchar* pool) {
  const uint item = get_local_id(0);
  Sources sources;
  EACH_PASS(pass) {
    sources.rows[pass] = (const global uchar*)activations_of(batch, item / ROW_PIECES + pass * ROWS_PER_PASS);
  }
  EACH_STRIP(strip) {
    sources.strips[strip] = weights_of(batch, (group_index(1) * WARPS + item / LANES) * tile.strips + strip);
  }
#pragma unroll 1
  for (uint slot = 0; slot < LEAD; ++slot) {
    copy_stage(batch, tile, &sources, local_address(pool) + slot * STAGE_BYTES, slot * tile.depth);
  }
  float sums[MAX_STRIPS][MAX_ROWS / 2];
  EACH_STRIP(strip) EACH_SUM(i) sums[strip][i] = 0.0f;
  pin_sums(sums, tile);

  uint slot = 0;
#pragma unroll 1
  for (uint first = 0; first < batch->blocks; first += tile.depth) {
    WAIT_COPIES(LEAD - 1);
    if (FENCE) fence_async_proxy();
    local_barrier();
    const local uchar* landed = pool + slot * STAGE_BYTES;
    const uint free_slot = slot + LEAD < STAGES ? slot + LEAD : slot + LEAD - STAGES;
    EACH_BLOCK(block) {
      if (block != 0 && first + block >= batch->blocks) continue;
      Share shares[MAX_STRIPS];
      EACH_STRIP(strip) {
        const uint at = strip_place(tile, strip) + block * BLOCK_BYTES;
        shares[strip] = load_share(landed + at, item % LANES);
      }
      const ulong activations = wgmma_swizzled_descriptor(local_address(landed) + block * tile.rows * ROW_BYTES);
#pragma unroll
      for (uint step = 0; step < STEPS; step += STEPS_AT_ONCE) {
        add_steps(sums, tile, shares, batch->job.gain, activations, step);
        if (block != 0 || step != 0) continue;
        copy_stage(batch, tile, &sources, local_address(pool) + free_slot * STAGE_BYTES, first + LEAD * tile.depth);
      }
    }
    slot = slot == STAGES - 1 ? 0 : slot + 1;
  }
  WGMMA_WAIT(0);
  pin_sums(sums, tile);
  write_tile(batch, tile, sums, (local float*)pool);
}

#define DEFINE_KERNEL(ROWS, STRIPS)                                                   \
  KERNEL(GROUP) rows_##ROWS##_by_##STRIPS(MATMUL_ARGUMENTS) {                         \
    local uint4 pool[(STAGES * STAGE_BYTES + SWIZZLE_BYTES) / sizeof(uint4)];         \
    const Batch batch = OPEN_BATCH();                                                 \
    local uchar* aligned = (local uchar*)pool + -local_address(pool) % SWIZZLE_BYTES; \
    if (batch.rows != 0) multiply(&batch, make_tile(ROWS, STRIPS), aligned);          \
  }
DEFINE_KERNEL(32, 1)
DEFINE_KERNEL(32, 2)
DEFINE_KERNEL(64, 1)
DEFINE_KERNEL(64, 2)
DEFINE_KERNEL(128, 1)
DEFINE_KERNEL(128, 2)
