// Chooses top-k's kernels and their sizes from the shape and the device alone.
#pragma once

#include <array>
#include <string>

#include "clprim/top_k.hpp"
#include "runtime/device_facts.hpp"
#include "runtime/element_types.hpp"

namespace clprim::detail::top_k {

enum class Method {
  stream,        // The CPU shape: cpu.cl.
  short_rows,    // Short rows and a small k, several rows to a work-group: short_rows.cl.
  select,        // One work-group selects and sorts a row's k in local memory: select.cl.
  merge,         // For a k too large for that: merge.cl.
  filter_merge,  // The same after filter.cl, where k is a small part of the row.
  threshold,     // For a still larger k, and for 64-bit keys: threshold.cl, and then the sort.
  sort,          // The same with no threshold, where k is most of the row or the row is short.
};

// Who builds a row's pyramid.
enum class Builder {
  none,          // The row is short enough to read whole.
  own_group,     // The group that then selects.
  last_arrival,  // Several groups, of which the last to finish selects.
  own_launch,    // summarize.cl.
};

// The sizes that a program is built for.
struct GroupShape {
  std::size_t size = 0;
  std::size_t items = 0;       // Candidates that each work-item holds.
  std::size_t tile_loads = 0;  // 16-byte vectors that each work-item adds to a tile of the pyramid.

  std::size_t capacity() const { return size * items; }
};

// See pyramid.clh.
struct Pyramid {
  static constexpr std::size_t max_levels = 3;

  std::size_t levels = 0;
  std::array<std::size_t, max_levels + 1> shifts{}, starts{};  // By level, from 0.
  GroupShape group;                                            // That builds it.
  std::size_t tiles = 0;                                       // In a row.
  std::size_t stride = 0;                                      // Elements of scratch for a row.
};

struct StreamPlan {
  std::size_t workers = 0, rows_each = 0;  // A worker is `parts` work-items.
  std::size_t parts = 0, part_length = 0;
  std::size_t capacity = 0;     // Entries in a list before it is cut to k.
  std::size_t list_stride = 0;  // And its size.
};

struct Plan {
  Method method = Method::stream;
  StreamPlan stream;

  GroupShape group;
  GroupShape filter;
  Builder builder = Builder::none;
  Pyramid pyramid;
  std::size_t row_bits = 0;                  // short_rows: log2 of the items that share a row.
  std::size_t groups_per_row = 1;            // select
  std::size_t most = 0;                      // select, filter: candidates that a level may keep.
  std::size_t crowded = 0;                   // select: the most entries in a bucket that are sorted by counting.
  std::size_t places = 0;                    // For a large k: the entries that are sorted for a row.
  std::size_t chunks = 0, chunk_length = 0;  // And the parts, one for each work-group, of the row or of those.

  std::size_t batch_rows = 0;  // Rows are done this many at a time, to bound the scratch.
};

// The digits of threshold.cl.
constexpr std::size_t digit_bits = 11;
constexpr std::size_t digit_passes(Type type) { return ceil_div(8 * bytes_of(type), digit_bits); }

// Of what kernels call an entry: a key and an index.
constexpr std::size_t entry_bytes(Type type) { return bytes_of(type) == 8 ? 16 : 8; }

// `shape` has been checked, and has at least one row and k >= 1.
Plan make_plan(const TopK& shape, const DeviceFacts& facts, const Tuning& tuning);
// The route's name without its family.
std::string route_name(const Plan& plan);

// The groups of select.cl, smallest first; those of filter.cl and threshold.cl; and that of the other GPU kernels.
std::array<GroupShape, 4> select_groups(const DeviceFacts& facts, const Tuning& tuning);
GroupShape filter_group(const DeviceFacts& facts, const Tuning& tuning);
GroupShape threshold_group(const DeviceFacts& facts, const Tuning& tuning);
GroupShape plain_group(const DeviceFacts& facts, const Tuning& tuning);

}  // namespace clprim::detail::top_k
