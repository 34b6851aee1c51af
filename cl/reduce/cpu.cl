// Reduces each chunk to one value on a CPU.
#include "common/values.clh"

// Independent running values, which the compiler keeps in vector registers.
#define LANES 32

KERNEL(1) reduce_chunks(SWEEP_PARAMETERS(value_t, value_t)) {
  const Chunk chunk = find_chunk(&job, device_count, backward_index(&job));
  SEEK_SHIFTED(input);

  value_t lanes[LANES];
#pragma unroll
  for (uint lane = 0; lane < LANES; ++lane) lanes[lane] = IDENTITY;
  size_t at = chunk.begin;
  for (; at + LANES <= chunk.end; at += LANES) {
#pragma unroll
    for (uint lane = 0; lane < LANES; ++lane) lanes[lane] = combine(lanes[lane], input[at + lane]);
  }

  value_t total = IDENTITY;
  for (; at < chunk.end; ++at) total = combine(total, input[at]);
#pragma unroll
  for (uint lane = 0; lane < LANES; ++lane) total = combine(total, lanes[lane]);
  output[job.output_offset + backward_index(&job)] = total;
}
