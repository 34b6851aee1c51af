// Few rows on NVIDIA's tensor cores, at the speed of memory.
//
// Two feeding warps, one for the weights and one for the activations, keep a ring of stages in local memory full. The
// other warps form teams: a team owns one or two strips, and its members take the blocks in turn. Their sums are added
// in a fixed order, so a row's bits depend on the size of a team and on nothing else.
//
// Set by the host: GROUP, POOL_BYTES and SCALE_SUMS.
#include "matmul/ring.clh"
#include "matmul/warp_products.clh"

// Where in a stage this lane starts reading an octet's activations.
INLINE uint reading_place(const Batch* batch, const Ring* ring, uint octet, const bool skewed) {
  const uint lane = get_local_id(0) % LANES;
  const bool as_matrices = !SCALE_SUMS && !skewed;
  const uint row = min(8 * octet + (as_matrices ? lane % 8 : lane / 4), batch->rows - 1);
  const uint within = as_matrices ? lane / 8 * PIECE_BYTES : CODE_POSITION(lane % 4, 0) * ELEMENT_BYTES;
  return ring->rows_at + row * ring->row_pitch + within + (skewed ? skew_of(activations_of(batch, row)) : 0);
}

// Adds the products of every block that falls to this member of this team.
INLINE void add_blocks(float4 sums[MAX_STRIPS][MAX_OCTETS], const Batch* batch, const Split* split, const Ring* ring,
                       uint team, uint member, const uint octets, const uint strips, const bool skewed) {
  const uint lane = get_local_id(0) % LANES;
  uint places[MAX_OCTETS];
  EACH_OCTET(octet) places[octet] = reading_place(batch, ring, octet, skewed);

  Cursor cursor = {0, 0};
#pragma unroll 1
  for (uint first = 0; first < batch->blocks; first += split->depth, cursor = next_stage(cursor, split)) {
    const local uchar* stage = ring->pool + cursor.stage * ring->stage_bytes;
    const uint blocks = min(split->depth, batch->blocks - first);
    mbarrier_wait(ring->filled + cursor.stage * MBARRIER_BYTES, cursor.lap);
#pragma unroll 1
    for (uint block = member; block < blocks; block += split->members) {
      Share shares[MAX_STRIPS];
      EACH_STRIP(strip) {
        shares[strip] = load_share(stage + (team * strips + strip) * ring->strip_bytes + block * BLOCK_BYTES, lane);
      }
      add_block(sums, shares, stage + block * ROW_BYTES, places, &batch->job, octets, strips, skewed);
    }
    warp_barrier();
    if (lane == 0) mbarrier_arrive(ring->used + cursor.stage * MBARRIER_BYTES);
  }
}

// Adds the members' tiles, each [rows][SUMS_PITCH(columns)], along one row. `operands` are those of its first column.
INLINE void write_row(const Batch* batch, const Split* split, const local float* tiles, uint tile_floats, uint columns,
                      uint row, uint column, Operands operands) {
  const uint first_column = group_index(1) * columns, stride = 1 << split->row_bits;
#pragma unroll 1
  for (; column < columns && in_output(batch, row, first_column + column); column += stride) {
    const Operands current = operands;
    if (column + stride < columns) operands = load_operands(batch, row, first_column + column + stride);
    float sum = 0.0f;
#pragma unroll 4
    for (uint member = 0; member < split->members; ++member) {
      sum += tiles[member * tile_floats + row * SUMS_PITCH(columns) + column];
    }
    finish_with(batch, row, first_column + column, SCALE_SUMS ? sum : sum * batch->job.loss, current);
  }
}

INLINE void multiply(const Batch* batch, const Split* split, const Ring* ring, const uint octets, const uint strips) {
  if (get_local_id(0) < FEEDERS) {
    feed(batch, split, ring, split->teams * strips);
    return;
  }
  const uint item = get_local_id(0) - FEEDERS;
  const uint team = item / LANES % split->teams, member = item / LANES / split->teams;
  const uint columns = split->teams * strips * STRIP_COLUMNS;
  const uint row = item >> split->row_bits, column = item - (row << split->row_bits);
  const Operands operands = load_operands(batch, row, column < columns ? group_index(1) * columns + column : UINT_MAX);

  float4 sums[MAX_STRIPS][MAX_OCTETS];
  EACH_STRIP(strip) EACH_OCTET(octet) sums[strip][octet] = 0.0f;
  const bool working = member < split->members;
  if (working && split->skewed) {
    add_blocks(sums, batch, split, ring, team, member, octets, strips, true);
  } else if (working) {
    add_blocks(sums, batch, split, ring, team, member, octets, strips, false);
  }

  // The pool becomes one tile of sums for each member.
  local float* tiles = (local float*)ring->pool;
  const uint pitch = SUMS_PITCH(columns), tile_floats = 8 * octets * pitch;
  named_barrier(1, GROUP - FEEDERS);
  EACH_STRIP(strip) EACH_OCTET(octet) {
    local float* corner = tiles + member * tile_floats + 8 * octet * pitch + (team * strips + strip) * STRIP_COLUMNS;
    if (working) store_sums(corner, pitch, item % LANES, sums[strip][octet]);
  }
  named_barrier(1, GROUP - FEEDERS);
  write_row(batch, split, tiles, tile_floats, columns, row, column, operands);
}

#define DEFINE_KERNEL(ROWS, STRIPS)                                                     \
  KERNEL(GROUP) rows_##ROWS##_by_##STRIPS(MATMUL_ARGUMENTS, Split split) {              \
    local uint4 pool[POOL_BYTES / sizeof(uint4)];                                       \
    local ulong mbarriers[2 * MAX_STAGES];                                              \
    const Batch batch = OPEN_BATCH();                                                   \
    const Ring ring = open_ring(&batch, &split, (local uchar*)pool, mbarriers, STRIPS); \
    if (batch.rows != 0) multiply(&batch, &split, &ring, ROWS / 8, STRIPS);             \
  }
DEFINE_KERNEL(8, 1)
DEFINE_KERNEL(8, 2)
DEFINE_KERNEL(16, 1)
DEFINE_KERNEL(16, 2)
#if SCALE_SUMS
DEFINE_KERNEL(32, 1)
#else
DEFINE_KERNEL(32, 2)
#endif
