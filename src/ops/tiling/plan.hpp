// How scan, reduce and compaction divide their elements among work-groups. See cl/ops/tiling/chunks.clh.
#pragma once

#include <cstddef>

#include "runtime/device_facts.hpp"

namespace clprim::detail {

struct TilingShape {
  std::size_t count = 0;
  std::size_t element_bytes = 4;
  std::size_t offset = 0;   // Of the range whose addresses the chunks align to.
  bool has_vectors = true;  // OpenCL C has vectors of the elements' type.
};

struct Tiling {
  std::size_t group = 1;               // 1 for the CPU shape.
  std::size_t vectors = 0, width = 0;  // Each item holds this many vectors of a tile, of this many elements.
  std::size_t shift = 0;               // Chunks start this many elements before the data.
  std::size_t chunk_length = 0;
  std::size_t chunks = 1;

  bool on_cpu() const { return group == 1; }
};

// On a GPU, the chunk of a scan or a compaction is one tile.
Tiling plan_scan(const TilingShape& shape, const DeviceFacts& facts, const Tuning& tuning);
Tiling plan_compaction(const TilingShape& shape, const DeviceFacts& facts, const Tuning& tuning);
// Of one launch. If that leaves several chunks, their totals are reduced in turn.
Tiling plan_reduce(const TilingShape& shape, const DeviceFacts& facts, const Tuning& tuning);

// What a kernel's arrays may take of this much local memory. A driver adds some bytes of its own.
inline std::size_t local_room(std::size_t local_bytes) { return local_bytes * 15 / 16; }

// Halves a GPU's group until its local memory fits.
std::size_t fitting_group(std::size_t wanted, std::size_t item_bytes, const DeviceFacts& facts);

// How many chunks a CPU totals and then scans before it goes on, so that the second pass finds them in the cache.
std::size_t plan_wave(const Tiling& plan, std::size_t element_bytes, const DeviceFacts& facts, const Tuning& tuning);

}  // namespace clprim::detail
