// Scan on a GPU. Each work-group totals one tile, looks back for the tiles before it, and finishes its own.
#include "ops/tiling/prefetch.clh"
#include "ops/tiling/value_tiles.clh"

#include "grid/look_back.clh"
#include "ops/scan/tile.clh"

KERNEL(GROUP) scan_tiles(TILING_PARAMETERS(input_t, value_t), global uint* states, global value_t* grand_total) {
  local value_t totals[SCAN_SCRATCH], scratch[GROUP_SCRATCH];
  local uint missing;
  const Window window = open_window(&job, device_count);
  Grid grid = open_grid(job.grid, states, &missing);
  const index_t first = (index_t)grid.own * TILE;
  if (first >= window.end && first != 0) return;
  SEEK_DATA(input);
  SEEK_DATA(output);

  value_t tile[VECTORS][WIDTH], total, prefix;
  do {
    load_values(tile, input, window, (index_t)grid.tile * TILE);
    const index_t later = ((index_t)grid.tile + PREFETCH_TILES) * TILE;
    if (PREFETCH_TILES && covers(window, later, TILE))
      prefetch_range(input + element_at(window, later), TILE * sizeof(input_t));
    total = begin_scan(tile, totals, scratch, job.exclusive);
    publish_value(&grid, total);
  } while (!look_back_value(&grid, total, &prefix, scratch));

  if (!writes_results(&grid)) return;
  finish_scan(tile, totals, prefix, job.exclusive);
  store_tile_value(tile, output, window, first);
  if (GIVEN(job.total) && window.end <= first + TILE && local_index() == 0) {
    grand_total[job.total_offset] = combine_value(prefix, total);
  }
}
