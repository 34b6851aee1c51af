// Each lane ends with the sums of the rows that it is said to have, and a second product adds to them.
#include "arch/matrix_unit_f16.clh"
#undef SUBGROUP
#define SUBGROUP MMA_LANES  // Which may be narrower than the device's other kernels have.
#include "proofs/proof.clh"

#define DEPTH_K (16 * MMA_DEPTH)
#define PITCH (DEPTH_K + 8)

// Small whole numbers, whose sums are exact. The right operand's rows follow the left one's 16.
INLINE float value_at(const global uint* words, uint row, uint k) { return (int)(words[row * DEPTH_K + k] % 31) - 15; }

INLINE bool is_right(const global uint* words, local uint* shared) {
  for (uint i = get_local_id(0); i < (16 + MMA_WIDTH) * DEPTH_K; i += GROUP) {
    vstore_half(value_at(words, i / DEPTH_K, i % DEPTH_K), i / DEPTH_K * PITCH + i % DEPTH_K, (local half*)shared);
  }
  local_barrier();

  MmaPiece pieces[MMA_PIECES];
  UNROLLED(i, MMA_PIECES) pieces[i] = 0.0f;
  MmaRight rows[MMA_DEPTH];
  mma_load_right(rows, (const local uchar*)shared, 16 * PITCH / 2 * sizeof shared[0], 2 * PITCH, mma_lane());
  UNROLLED(step, MMA_DEPTH) {
    uint left[MMA_LEFT_WORDS];
    UNROLLED(i, MMA_LEFT_WORDS) {
      const uint2 place = mma_left_place(mma_lane(), i);
      left[i] = shared[place.x * PITCH / 2 + 8 * step + place.y];
    }
    UNROLLED(turn, 2) mma(pieces, left, rows[step]);
  }

  float sums[MMA_SUMS];
  mma_read_sums(sums, pieces);
  bool right = true;
  UNROLLED(i, MMA_SUMS) {
    const uint2 place = mma_sum_place(mma_lane(), i);
    float expected = 0;
#pragma nounroll
    for (uint k = 0; k < DEPTH_K; ++k) expected += value_at(words, place.x, k) * value_at(words, 16 + place.y, k);
    right &= sums[i] == 2 * expected;
  }
  return right;
}
