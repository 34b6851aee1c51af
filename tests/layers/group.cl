#define OPERATOR product
#define TILE_NAME product
#define TILE_TYPE product_t
#include "group/scan.clh"
#include "group/tile.clh"
#include "group/tile_scan.clh"

KERNEL(GROUP)
test_tile(const global product_t* input, global product_t* output, uint shift, uint count, uint exclusive) {
  local product_t before_vector[TILE_SCRATCH], scratch[GROUP_SCRATCH];
  const Window window = {shift, shift, shift + count};
  product_t tile[VECTORS][WIDTH];
  load_tile_product(tile, input, window, 0, identity_product());
  const product_t total = total_tile_product(tile, before_vector, scratch);
  local_barrier();
  finish_tile_product(tile, before_vector, total, exclusive);
  store_tile_product(tile, output, window, 0);
}

// Only the upper half counts, so the lower half shows whether equal keys kept their order.
typedef uint upper_t;
INLINE bool precedes_upper(uint a, uint b) { return a >> 16 < b >> 16; }
#define ORDER upper
#include "group/sort.clh"

// `ranks` gets how many of the sorted keys come before each key, and then how many do not come after it.
KERNEL(GROUP) test_sort(global uint* keys, uint count, global uint* ranks) {
  local uint sorted[GROUP * ITEMS];
  for (uint slot = local_index(); slot < count; slot += GROUP) sorted[slot] = keys[slot];
  local_barrier();
  group_sort_upper(sorted, count);
  for (uint slot = local_index(); slot < count; slot += GROUP) keys[slot] = sorted[slot];
  for (uint slot = local_index(); slot < count; slot += GROUP) {
    ranks[2 * slot] = rank_in_local_run_upper(sorted, count, sorted[slot], false);
    ranks[2 * slot + 1] = rank_in_local_run_upper(sorted, count, sorted[slot], true);
  }
}
