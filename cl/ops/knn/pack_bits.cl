// A bit for each flag of FLAG_BYTES bytes, which is 1 or 4. Each row of flags starts a word. Grid: words.
#include "ops/compaction/flags.clh"
#include "ops/knn/job.h"

kernel void pack_bits(const global input_t* flags, const global uint* device_count, global uint* words, BitsJob job) {
  const index_t row_words = (job.count + 31) / 32, row = item_index(0) / row_words;
  const ulong first = (ulong)(item_index(0) % row_words) * 32;
  if (row >= job.rows) return;
  const ulong count = job.device_count == LEFT_OUT ? job.count : min(job.count, (ulong)device_count[job.device_count]);
  flags += job.flags + row * job.count + first;
  uint word = 0;
  if (first + 32 <= count && IS_ALIGNED(flags, 16)) {
    UNROLLED(i, 32 / PIECE_FLAGS) word |= mask_of_piece(load_piece(flags + i * PIECE_FLAGS, false)) << i * PIECE_FLAGS;
  } else {
    for (uint i = 0; i < 32 && first + i < count; ++i) word |= (uint)(flags[i] != 0) << i;
  }
  words[job.words + item_index(0)] = word;
}
