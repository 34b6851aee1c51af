// Many rows of f16 or bf16 on Hopper's wgmma.
//
// Producer warps copy tiles of activations and strips of weights through a ring in local memory. Each consumer warp
// dequantizes its own one or two strips in registers, while the tensor cores multiply the fragments before them by
// activations that they read from the ring themselves. Rows of activations start on 16-byte boundaries.
//
// Set by the host: GROUP.
#include "ops/matmul/fragments.clh"

#define MAX_ROWS 256
#define MAX_STRIPS 2
#define MAX_SUMS 128
#define MAX_WIDTH 128  // Rows of one wgmma.
#define STEPS_AT_ONCE 2

// A group starts with 168 registers for each work-item.
#define PRODUCER_REGISTERS 88
#define CONSUMER_REGISTERS 208

#define STAGES 5
#define STAGE_BYTES (44 * 1024)
#define MAX_DEPTH 4
#define SWIZZLE_BYTES 1024  // Activations start on a multiple of this.
#define ROW_PIECES (ROW_BYTES / PIECE_BYTES)
#define ROWS_PER_PASS (PRODUCERS / ROW_PIECES)  // Rows that the producers copy at once.
#define CACHE_LINE_BYTES 128

// A stage holds `depth` blocks along k: first a tile of activations for each, then `depth` blocks of each strip.
// For the consumers' loop all three are constants, once its functions are inlined.
typedef struct {
  uint rows, strips, depth;
} Tile;

#define EACH_STRIP(i) UNROLLED_TO(i, tile.strips, MAX_STRIPS)
#define EACH_BLOCK(i) UNROLLED_TO(i, tile.depth, MAX_DEPTH)
#define EACH_PASS(i) UNROLLED_TO(i, tile.rows / ROWS_PER_PASS, MAX_ROWS / ROWS_PER_PASS)
#define EACH_SUM(i) UNROLLED_TO(i, tile.strips* tile.rows / 2, MAX_SUMS)

INLINE Tile make_tile(const uint rows, const uint strips) {
  const uint depth = STAGE_BYTES / (rows * ROW_BYTES + CONSUMER_WARPS * strips * BLOCK_BYTES);
  return (Tile){rows, strips, depth < MAX_DEPTH ? depth : MAX_DEPTH};
}

INLINE uint columns_of(const Tile tile) { return CONSUMER_WARPS * tile.strips * STRIP_COLUMNS; }

// Where the blocks of one of the group's strips start in a stage.
INLINE uint strip_place(const Tile tile, uint strip) {
  return tile.depth * (tile.rows * ROW_BYTES + strip * BLOCK_BYTES);
}

// The producers are done some stages before the epilogue, which is time enough to bring its operands near.
INLINE void prefetch_operands(const Batch* batch, const Tile tile) {
  const uint line = CACHE_LINE_BYTES / RESULT_BYTES, lines = columns_of(tile) / line;
  if (!batch->has_multiplier && !batch->has_addend) return;
#pragma unroll 1
  for (uint i = get_local_id(0); i < batch->rows * lines; i += PRODUCERS) {
    const Place place = place_at(batch, i / lines, group_index(1) * columns_of(tile) + i % lines * line);
    if (place.count != 0 && batch->has_multiplier) prefetch_line(batch->multiplier + place.index);
    if (place.count != 0 && batch->has_addend) prefetch_line(batch->addend + place.index);
  }
}

// A producer copies the same piece of every ROWS_PER_PASS-th row. A test or padding for each copy would make it the
// slowest part, so only a row's last block is padded.
INLINE void copy_activations(uint to, const Batch* batch, const Tile tile, const global uchar* rows[], uint block) {
  const uint row = get_local_id(0) / ROW_PIECES, piece = get_local_id(0) % ROW_PIECES;
  const uint at = block * ROW_BYTES + piece * PIECE_BYTES, pitch = ROWS_PER_PASS * ROW_BYTES;
  to += row * ROW_BYTES + (piece ^ row % 8) * PIECE_BYTES;
  if ((block + 1) * BLOCK_K <= batch->job->k) {
    EACH_PASS(i) copy16_async(to + i * pitch, rows[i] + at);
  } else {
    EACH_PASS(i) copy_row_piece(to + i * pitch, rows[i], at, ELEMENT_BYTES * batch->job->k);
  }
}

// Weights go by bulk copies, a strip for each lane, and activations piece by piece, since they must be swizzled.
INLINE void copy_stages(const Batch* batch, const Tile tile, Ring* ring, uint pool) {
  const uint strips = CONSUMER_WARPS * tile.strips, strip = lane_index() * PRODUCER_WARPS + warp_index();
  const global uchar* weights = weights_of(batch, group_index(1) * strips + strip);

  // The sums of rows past the batch are dropped, so any bytes will do for them. All groups would queue for one row's,
  // but a strip is the group's own, and longer than a row.
  const uint row = get_local_id(0) / ROW_PIECES;
  const global uchar *rows[MAX_ROWS / ROWS_PER_PASS],
      *filler = weights_of(batch, group_index(1) * strips + row % CONSUMER_WARPS);
  EACH_PASS(i) {
    const global uchar* own = (const global uchar*)activations_of(batch, row + i * ROWS_PER_PASS);
    rows[i] = row + i * ROWS_PER_PASS < batch->rows ? own : filler;
  }

#pragma unroll 1
  for (uint first = 0; first < batch->blocks; first += tile.depth, advance(ring)) {
    const uint stage = pool + ring->stage * STAGE_BYTES, blocks = min(tile.depth, batch->blocks - first);
    wait_until_empty(ring);
    copy_runs_and_arrive(stage + strip_place(tile, strip), weights + block_start(first),
                         strip < strips ? run_bytes(first, blocks) : 0, false, full_mbarrier(ring));
#pragma unroll 1
    for (uint i = 0; i < blocks; ++i) copy_activations(stage + i * tile.rows * ROW_BYTES, batch, tile, rows, first + i);
    mbarrier_arrive_after_copies(full_mbarrier(ring));
  }
}

INLINE void produce(const Batch* batch, const Tile tile, Ring ring, uint pool) {
#define COPY_CASE(ROWS)                                                     \
  case ROWS:                                                                \
    copy_stages(batch, (Tile){ROWS, tile.strips, tile.depth}, &ring, pool); \
    break;
  switch (tile.rows) { COPY_CASE(32) COPY_CASE(64) COPY_CASE(128) COPY_CASE(256) }
  prefetch_operands(batch, tile);
  drain(ring);
}

// Starts the products of STEPS_AT_ONCE steps, and waits for those before them, whose fragments are then free.
INLINE void multiply_steps(float sums[MAX_SUMS], const Tile tile, const Share shares[MAX_STRIPS], const MatmulJob* job,
                           ulong activations, uint first_step) {
  uint4 fragments[STEPS_AT_ONCE][MAX_STRIPS];
  UNROLLED(i, STEPS_AT_ONCE) EACH_STRIP(strip) {
    fragments[i][strip] = pinned(weight_fragment(&shares[strip], job, first_step + i));
  }
  wgmma_fence();
  const uint width = tile.rows < MAX_WIDTH ? tile.rows : MAX_WIDTH;
  UNROLLED(i, STEPS_AT_ONCE) EACH_STRIP(strip) UNROLLED_TO(part, tile.rows / width, MAX_ROWS / MAX_WIDTH) {
    const uint from = part * width * ROW_BYTES + (first_step + i) * STEP_K * ELEMENT_BYTES;
    wgmma_halves(sums + (strip * tile.rows + part * width) / 2, fragments[i][strip], activations + from / PIECE_BYTES,
                 width);
  }
  wgmma_commit();
  WGMMA_WAIT(1);
}

INLINE void multiply_stages(float sums[MAX_SUMS], const Batch* batch, const Tile tile, Ring ring,
                            const local uchar* pool) {
  const uint first_strip = (warp_index() - PRODUCER_WARPS) * tile.strips;
  Ring previous = ring;
  EACH_SUM(i) PIN_FLOAT(sums[i]);
#pragma unroll 1
  for (uint first = 0; first < batch->blocks; first += tile.depth, previous = ring, advance(&ring)) {
    const local uchar* stage = pool + ring.stage * STAGE_BYTES;
    wait_until_full(&ring);
    fence_async_proxy();  // Between the activations and wgmma, and between the last stage's loads and its refill.
    EACH_BLOCK(block) if (block == 0 || first + block < batch->blocks) {
      Share shares[MAX_STRIPS];
      EACH_STRIP(strip) {
        const uint odd = tile.depth % 2 * first % 2;  // A constant, with an even depth.
        shares[strip] = load_share(stage + strip_place(tile, first_strip + strip) + run_place(odd, block), odd + block,
                                   lane_index());
      }
      const ulong activations = wgmma_swizzled_descriptor(local_address(stage) + block * tile.rows * ROW_BYTES);
      UNROLLED(i, STEPS / STEPS_AT_ONCE) {
        multiply_steps(sums, tile, shares, batch->job, activations, i * STEPS_AT_ONCE);
        if (block == 0 && i == 0 && first != 0) release_stage(&previous);  // Only now are its products done.
      }
    }
  }
  WGMMA_WAIT(0);
  EACH_SUM(i) PIN_FLOAT(sums[i]);
}

// Leaves the sums in the pool.
INLINE void multiply_tile(const Batch* batch, const Tile tile, Ring ring, local uchar* pool) {
  float sums[MAX_SUMS];
  EACH_SUM(i) sums[i] = 0.0f;
  multiply_stages(sums, batch, tile, ring, pool);

  // The sums turn round in local memory, so that neighbours write neighbouring columns.
  const uint pitch = SUMS_PITCH(columns_of(tile));
  local float* corner = (local float*)pool + (warp_index() - PRODUCER_WARPS) * tile.strips * STRIP_COLUMNS;
  consumers_barrier();
  EACH_STRIP(strip) UNROLLED_TO(i, tile.rows / 8, MAX_ROWS / 8) {
    const float* four = sums + strip * tile.rows / 2 + 4 * i;
    store_sums(corner + 8 * i * pitch + strip * STRIP_COLUMNS, pitch, lane_index(),
               (float4)(four[0], four[1], four[2], four[3]));
  }
}

// Every tile is in the one kernel, so that its long epilogue is built once.
INLINE void consume(const Batch* batch, const Tile tile, Ring ring, local uchar* pool) {
  // A stage has no room for blocks of plain floats beside the largest.
#define CASE(ROWS, STRIPS)                                                                                \
  case ROWS + STRIPS:                                                                                     \
    if (!HOLDS_FLOATS || ROWS * STRIPS <= 128) multiply_tile(batch, make_tile(ROWS, STRIPS), ring, pool); \
    break
  switch (tile.rows + tile.strips) {
    CASE(32, 1);
    CASE(32, 2);
    CASE(64, 1);
    CASE(64, 2);
    CASE(128, 1);
    CASE(128, 2);
    CASE(256, 1);
  }
  consumers_barrier();
  const SumsTile finished = {1, MAX_ROWS, columns_of(tile), CONSUMER_WARPS * WARP};
  const uint item = get_local_id(0) - PRODUCERS;
  if (!finish_plain_tile(batch, finished, (local float*)pool, 0, item))
    finish_tile(batch, finished, (local float*)pool, 0, item);
}

KERNEL(GROUP) tiles(MATMUL_ARGUMENTS) {
  local uint4 memory[(STAGES * STAGE_BYTES + SWIZZLE_BYTES) / sizeof(uint4)];
  local ulong mbarriers[RING_MBARRIERS(STAGES)];
  local uchar* pool = (local uchar*)memory + -local_address(memory) % SWIZZLE_BYTES;
  const Batch batch = OPEN_BATCH();
  const Tile tile = make_tile(job.split.rows, job.split.strips == CONSUMER_WARPS ? 1 : 2);
  const Ring ring = open_ring(mbarriers, STAGES, PRODUCER_WARPS + PRODUCERS, CONSUMER_WARPS, PRODUCER_WARPS);
  if (batch.rows == 0) return;
  if (uniform_warp_index() < PRODUCER_WARPS) {
    SHRINK_REGISTERS(PRODUCER_REGISTERS);
    produce(&batch, tile, ring, local_address(pool));
  } else {
    GROW_REGISTERS(CONSUMER_REGISTERS);
    consume(&batch, tile, ring, pool);
  }
}
