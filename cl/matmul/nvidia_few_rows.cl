// Few rows of f16 on NVIDIA's tensor cores, at the speed of memory.
//
// Two feeding warps, one for the weights and one for the activations, keep a ring of stages in local memory full. The
// other warps form teams: a team owns one or two strips, and its members take the blocks in turn. Their sums are added
// in a fixed order, so a row's bits depend on the size of a team and on nothing else.
//
// Set by the host: GROUP and POOL_BYTES.
#include "matmul/fragments.clh"

#define FEEDERS (2 * LANES)
#define MAX_STAGES 16
#define MBARRIER_BYTES 8
#define MAX_OCTETS 4  // An octet is the eight rows of one mma.
#define MAX_STRIPS 2
#define EACH_OCTET(i) UNROLLED_TO(i, octets, MAX_OCTETS)
#define EACH_STRIP(i) UNROLLED_TO(i, strips, MAX_STRIPS)

// How a group divides its work. src/matmul/job.hpp has the host's copy.
typedef struct {
  uint teams, members;
  uint depth;     // Blocks along k in a stage; a multiple of `members`.
  uint stages;    // In the ring.
  uint row_bits;  // 1 << row_bits work-items write each row of the output.
  uint skewed;    // Whether rows of activations may start off a 16-byte boundary.
} Split;

// A stage holds `depth` blocks of each strip, and then the rows. A row has one more piece than it needs, which spreads
// the rows over the banks and has room for a skew. Each stage has two mbarriers: one says that it has been filled, and
// one that it has been used.
typedef struct {
  local uchar* pool;
  uint filled, used;
  uint strip_bytes, rows_at, row_pitch, stage_bytes;
} Ring;

typedef struct {
  uint stage, lap;
} Cursor;

INLINE Cursor next_stage(Cursor cursor, const Split* split) {
  return cursor.stage + 1 == split->stages ? (Cursor){0, cursor.lap ^ 1} : (Cursor){cursor.stage + 1, cursor.lap};
}

// What one feeding lane copies: a strip or a row. A skewed row is copied from the boundary before it, and so arrives
// with the same skew.
typedef struct {
  const global uchar* from;
  uint to;           // Within a stage.
  uint block_bytes;  // 0 for a lane with nothing to copy.
  uint extra;        // A skewed row needs a piece beyond its blocks.
  uint missing;      // Bytes at the end that must be zeros, since the row stops short of them.
} Stream;

INLINE uint skew_of(const global element* row) { return (ulong)row % PIECE_BYTES; }

INLINE Stream open_stream(const Batch* batch, const Ring* ring, uint group_strips) {
  const uint lane = get_local_id(0) % LANES;
  if (get_local_id(0) < LANES) {
    const global uchar* strip = weights_of(batch, group_index(1) * group_strips + lane);
    return (Stream){strip, lane * ring->strip_bytes, lane < group_strips ? BLOCK_BYTES : 0, 0, 0};
  }
  if (lane >= batch->rows) return (Stream){batch->weights, 0, 0, 0, 0};
  const global element* row = activations_of(batch, lane);
  const uint skew = skew_of(row), extra = skew != 0 ? PIECE_BYTES : 0;
  return (Stream){(const global uchar*)row - skew, ring->rows_at + lane * ring->row_pitch, ROW_BYTES, extra,
                  batch->blocks * ROW_BYTES + extra - skew - 2 * batch->job.k};
}

INLINE void feed(const Batch* batch, const Split* split, const Ring* ring, uint group_strips) {
  const Stream stream = open_stream(batch, ring, group_strips);
  Cursor cursor = {0, 0};
#pragma unroll 1
  for (uint first = 0; first < batch->blocks; first += split->depth, cursor = next_stage(cursor, split)) {
    const uint blocks = min(split->depth, batch->blocks - first);
    const uint wanted = blocks * stream.block_bytes + stream.extra;
    const uint beyond = min(batch->blocks - first - blocks, 2u) * stream.block_bytes;
    const uint present = wanted - sub_sat(stream.missing, beyond), whole = present / PIECE_BYTES * PIECE_BYTES;
    const global uchar* from = stream.from + (index_t)first * stream.block_bytes;
    const uint to = local_address(ring->pool) + cursor.stage * ring->stage_bytes + stream.to;
    const uint filled = ring->filled + cursor.stage * MBARRIER_BYTES;

    if (first >= split->stages * split->depth)
      mbarrier_wait(ring->used + cursor.stage * MBARRIER_BYTES, cursor.lap ^ 1);
    if (whole != wanted) {
#pragma unroll 1
      for (uint at = whole; at < wanted; at += PIECE_BYTES) copy_row_piece(to + at, from, at, present);
      mbarrier_await_copies(filled);
    }
    copy_runs_and_arrive(to, from, whole, filled);
  }
}

// An octet's fragments for two steps. `from` is where the lane starts reading: see reading_place.
INLINE uint4 load_row_fragments(const local uchar* from, const bool skewed) {
  if (!skewed) return load_matrices(local_address(from));
  const local ushort* halves = (const local ushort*)from;
#define PAIR_AT(i) (halves[i] | (uint)halves[i + 1] << 16)
  return (uint4)(PAIR_AT(0), PAIR_AT(8), PAIR_AT(16), PAIR_AT(24));
}

INLINE uint reading_place(const Batch* batch, const Ring* ring, uint octet, const bool skewed) {
  const uint lane = get_local_id(0) % LANES;
  const uint row = min(8 * octet + (skewed ? lane / 4 : lane % 8), batch->rows - 1);
  const uint within = skewed ? skew_of(activations_of(batch, row)) + lane % 4 * 4 : lane / 8 * PIECE_BYTES;
  return ring->rows_at + row * ring->row_pitch + within;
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
      UNROLLED(two, STEPS / 2) {
        uint4 rows[MAX_OCTETS];
        EACH_OCTET(octet) {
          rows[octet] = load_row_fragments(stage + places[octet] + block * ROW_BYTES + two * ROW_BYTES / 2, skewed);
        }
        UNROLLED(i, 2) EACH_STRIP(strip) {
          const uint4 weights = weight_fragment(&shares[strip], 2 * two + i, batch->job.gain);
          EACH_OCTET(octet) {
            sums[strip][octet] = mma_halves(weights, i == 0 ? rows[octet].lo : rows[octet].hi, sums[strip][octet]);
          }
        }
      }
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
    finish_with(batch, row, first_column + column, sum * batch->job.loss, current);
  }
}

INLINE Ring open_ring(const Batch* batch, const Split* split, local uchar* pool, local ulong* mbarriers, uint strips) {
  Ring ring;
  ring.pool = pool;
  ring.filled = local_address(mbarriers);
  ring.used = ring.filled + MAX_STAGES * MBARRIER_BYTES;
  ring.strip_bytes = split->depth * BLOCK_BYTES;
  ring.rows_at = split->teams * strips * ring.strip_bytes;
  ring.row_pitch = split->depth * ROW_BYTES + PIECE_BYTES;
  ring.stage_bytes = ring.rows_at + batch->job.batch_rows * ring.row_pitch;
  const uint item = get_local_id(0);
  if (item < 2 * MAX_STAGES) {
    mbarrier_init(ring.filled + item * MBARRIER_BYTES, item < MAX_STAGES ? FEEDERS : split->teams * split->members);
    publish_mbarriers();
  }
  local_barrier();
  return ring;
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
DEFINE_KERNEL(32, 2)
