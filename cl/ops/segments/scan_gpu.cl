// Scans segments on a GPU. Each work-group scans a piece, and looks back for what the earlier ones carry into it.
#include "ops/segments/tile.clh"

INLINE carry_t carry_of_run(Piece piece, const local value_t* run, uint ends) {
  if (run_follows(piece)) return identity_carry();
  value_t total = identity_value();
  UNROLLED(i, RUN) total = combine_value(restart_at(ends, i, total), run[i]);
  return make_carry(total, ends != 0);
}

// Scans each item's run on top of what is carried into it, and stores the piece. It has a barrier.
INLINE void finish_piece(const local uint* all_ends, value_t before, const SegmentsJob* job, Piece piece,
                         local value_t* values, global value_t* output) {
  const uint ends = all_ends[local_index()];  // Read again, or a compiler keeps each bit in a register meanwhile.
  local value_t* run = own_run(values);
  UNROLLED(i, RUN) {
    before = restart_at(ends, i, before);
    const value_t through = combine_value(before, run[i]);
    run[i] = job->exclusive ? before : through;
    before = through;
  }
  local_barrier();
  global value_t* own = output + job->output_offset + tile_origin(piece) + local_index();
  UNROLLED(i, RUN) {
    if (has_place_in_row(piece, i)) own[i * GROUP] = own_column(values)[i * SLOT(GROUP)];
  }
}

// A reduction, which writes little and waits for nothing, is slower with this.
INLINE void prefetch_later_piece(const SegmentsJob* job, const global input_t* input, Piece piece) {
  const uint ahead = PREFETCH_BYTES / sizeof(input_t);
  if (ahead == 0 || job->count - piece.end < ahead) return;
  prefetch_range(input + job->input_offset + piece.begin + ahead, (uint)(piece.end - piece.begin) * sizeof(input_t));
}

KERNEL(GROUP) scan_pieces(SEGMENTS_PARAMETERS, global uint* states) {
  local value_t values[TILE_SLOTS];
  local carry_t scratch[GROUP_SCRATCH];
  local uint all_ends[GROUP], missing;
  Grid grid = open_grid(job.grid, states, &missing);
  const Piece piece = piece_between(&job, splits, grid.own);
  if (piece.first == splits[job.splits_offset + job.pieces].y) return;  // Every segment has ended.
  prefetch_later_piece(&job, input, piece);

  carry_t before, total, prefix;
  do {
    const Piece current = piece_between(&job, splits, grid.tile);
    // A piece with no end has a whole step of elements, so this is the piece in which the open segment began.
    const index_t carried = sub_sat(current.begin, offset_of(&job, offsets, current.first));
    grid.earliest = sub_sat(grid.tile, (uint)carried / job.step + 1);
    const uint ends = load_piece(&job, offsets, input, current, values, all_ends);
    before = group_scan_carry(carry_of_run(current, own_run(values), ends), scratch, &total);
    publish_carry(&grid, total);
  } while (!look_back_carry(&grid, total, &prefix, scratch));

  if (!writes_results(&grid)) return;
  finish_piece(all_ends, value_of(combine_carry(prefix, before)), &job, piece, values, output);
}

KERNEL(GROUP) scan_whole_segments(SEGMENTS_PARAMETERS) {
  local value_t values[TILE_SLOTS];
  local carry_t scratch[GROUP_SCRATCH];
  local uint all_ends[GROUP];
  const Piece piece = WHOLE_PIECE(group_index(0));
  if (piece.begin == piece.end) return;
  prefetch_later_piece(&job, input, piece);

  carry_t total;
  const uint ends = load_piece(&job, offsets, input, piece, values, all_ends);
  const carry_t before = group_scan_carry(carry_of_run(piece, own_run(values), ends), scratch, &total);
  finish_piece(all_ends, value_of(before), &job, piece, values, output);
}
