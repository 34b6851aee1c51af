// The numbers of one call, for host and device. They travel as one argument, since each argument slows a launch.
#ifndef MATMUL_JOB_H
#define MATMUL_JOB_H

// How a group of nvidia_few_rows.cl divides its work. Its consumer warps form a grid: the warps across it share out
// the strips, and those down it slice k. A stage holds one block of each strip for each slice, and then the rows.
typedef struct {
  uint rows, strips;  // Of the group's tile. nvidia_tiled.cl takes only these two.
  uint log_warps_across, log_slices;
  uint stages, stage_bytes;
  uint strip_pitch, rows_at, row_pitch;  // In bytes, within a stage.
  uint log_row_writers;                  // Work-items that write each row of the output.
  uint skewed;                           // Whether rows of activations may start off a 16-byte boundary.
} MatmulSplit;

typedef struct {
  ulong activations_offset, weights_offset, bias_offset, multiplier_offset, addend_offset, output_offset, routes_offset;
  ulong slots;
  ulong activations_stride, output_stride;
  uint n, k;
  uint experts;
  uint slots_per_row;  // That share a row of activations.
  uint activation;
  uint batch_rows;
  uint band;    // Batches along the grid's first side.
  uint sorted;  // Whether the routes are the entries that arrange.cl makes, and not the caller's expert ids.
  // CODE_MASK. As a variable it keeps compilers from splitting a mask and an exponent into two instructions.
  uint code_mask;
  // Powers of two: f32 scales times `gain` fit f16, and a sum made with those is multiplied by `loss`.
  float gain, loss;
  MatmulSplit split;
} MatmulJob;

// An entry describes one batch, in words: its expert, its number of rows, and then room for batch_rows slots.
enum { ENTRY_EXPERT, ENTRY_ROWS, ENTRY_SLOTS };

#define MAX_CPU_STRIPS 32  // For a work-item of cpu_few_rows.cl, which takes its number from `split`.

// On NVIDIA. A warp takes about 70 cycles to start one bulk copy, so one producer would not keep up.
#define PRODUCER_WARPS 4
#define MAX_RING_STAGES 8

// In nvidia_direct.cl, a warp copies a block of so many rows at once, and has so many blocks in flight.
#define MAX_DIRECT_ROWS 4
#define DIRECT_RUN 4

#endif
