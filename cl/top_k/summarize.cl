// Builds the pyramids of long rows, one work-group a tile. This is the only pass over the whole input.
#include "top_k/pyramid.clh"

KERNEL(GROUP) summarize(ROW_PARAMETERS, PYRAMID_PARAMETERS) {
  local uint words[TILE_WORDS];
  const index_t row = group_index(1);
  summarize_tile(OPEN_PYRAMID(row), row_level(OPEN_ROW(row)), (uint)group_index(0), true, words);
}
