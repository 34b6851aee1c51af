// out[z][y][x] = by_z[z][x] + by_y[y][x], on the two grids that the launch planner's benchmark compares.

// The planner passes a launch's first work-group as its offset.
#define POSITION(type, side) \
  (((type)get_global_offset(side) + (type)get_group_id(side)) * (type)get_local_size(side) + (type)get_local_id(side))

kernel void broadcast_on_own_grid(global const uint* by_z, global const uint* by_y, global uint* out, uint nx, uint ny,
                                  uint nz) {
  const uint x = POSITION(uint, 0), y = POSITION(uint, 1), z = POSITION(uint, 2);
  if (x < nx && y < ny && z < nz) out[(z * ny + y) * nx + x] = by_z[z * nx + x] + by_y[y * nx + x];
}

kernel void broadcast_on_linear_grid(global const uint* by_z, global const uint* by_y, global uint* out, ulong nx,
                                     ulong ny, ulong nz) {
  const ulong i = POSITION(ulong, 0);
  const ulong x = i % nx, y = i / nx % ny, z = i / nx / ny;
  if (z < nz) out[i] = by_z[z * nx + x] + by_y[y * nx + x];
}
