// How a corpus is laid out and how a search is routed: pure functions of shape, device facts and tuning.
//
// A search never stores a score matrix. A scoring kernel leaves only the greatest similarity of each block of
// neighbouring rows. A query's k best rows lie in its k best blocks, ties included, so top-k picks those, their rows
// are scored again, and top-k picks among them. How much is scored does not depend on the data.
#pragma once

#include <string>
#include <vector>

#include "runtime/device_facts.hpp"
#include "runtime/range.hpp"

namespace clprim::detail::knn {

#include "ops/knn/job.h"

inline constexpr std::size_t chunk_bytes = 16, tile_rows = 128, octet_rows = 8;  // As in cl/ops/knn/layout.clh.
inline constexpr std::size_t word = sizeof(cl_uint);

struct Layout {
  std::size_t chunks = 0;      // Of one vector.
  std::size_t panel_rows = 0;  // Rows whose chunks are interleaved.
  bool has_terms = false;      // An i32 for each row, after all the vectors of a buffer.
  bool bits = false;           // The bytes are packed bits.

  std::size_t row_bytes() const { return chunks * chunk_bytes; }
  std::size_t stored_bytes() const { return row_bytes() + (has_terms ? word : 0); }
};

Layout plan_layout(std::size_t dim, bool has_terms, const DeviceFacts& facts);

// For rows that do not fit the last of a corpus's segments, each of which is a buffer. All but the last hold whole
// tiles.
struct AppendPlan {
  std::size_t shared_rows = 0;          // The old rows that stay where they are. The rest are copied.
  std::vector<std::size_t> capacities;  // Of the new segments, which take the copied rows and then the added ones.
};

// `branches` says that something has been appended to this corpus before.
AppendPlan plan_append(const std::vector<std::size_t>& segments, std::size_t added_rows, bool branches,
                       const Layout& layout, const DeviceFacts& facts, const Tuning& tuning);

// Whether a CPU has one instruction for these bytes. Without it they are multiplied in two parts.
inline bool multiplies_whole_bytes(const Layout& layout, const DeviceFacts& facts) {
  return facts.has(layout.bits ? Capability::vpopcnt : Capability::vnni);
}

// Whether a GPU has one instruction for four products of bytes.
bool has_dot_instruction(const DeviceFacts& facts);

enum class Scorer { cpu, stream, tiled, mma, wgmma };

struct Scoring {
  static constexpr std::size_t warpgroup_queries = 64, max_stages = 16;
  Scorer scorer = Scorer::cpu;
  std::size_t group_queries = 1;  // Scored together. Packed queries are padded to a multiple of this.
  std::size_t query_panel = 1;    // Queries whose chunks are interleaved.
  std::size_t group_size = 1;
  std::size_t stage_chunks = 0, stages = 0;  // The ring of score_wgmma.cl.
  bool streams_queries = false;
};

// The sizes of finish.cl, which does all that follows scoring in local memory.
struct Finish {
  static constexpr std::size_t max_chunks = 256, max_k = 128, max_pieces = LATER_PIECES + 1;
  std::size_t group_size = 0;  // 0: it is not used.
  std::size_t run_blocks = 0, max_candidates = 0, max_sorted = 0;
};

struct SearchShape {
  std::size_t rows = 0, queries = 0, k = 0;
  Layout layout;
  std::size_t segments = 1;
};

struct SearchPlan {
  Scoring scoring;
  std::size_t block_rows = 1;     // 1: every similarity is kept, and nothing is scored twice.
  std::size_t span_rows = 0;      // Searched at a time; the spans' results are merged.
  std::size_t batch_queries = 0;  // Searched at a time.
  bool keeps_octets = false;      // The scorer also leaves the maximum of each octet, and blocks are tiles.
  Finish finish{};
};

SearchPlan plan_search(const SearchShape& shape, const DeviceFacts& facts, const Tuning& tuning);

// The scratch that a plan is allowed for each query of a batch, top-k's included.
std::size_t scratch_per_query(const SearchShape& shape, std::size_t block_rows, std::size_t span_rows);

// The work, as a Grid counts it, of multiplying so many queries by so many rows, which are read once.
double scoring_work(std::size_t queries, std::size_t rows, Scorer scorer, const Layout& layout,
                    const DeviceFacts& facts);

// Into how many stripes `tiles` of rows are cut, if each stripe takes `groups` work-groups that fill a compute unit.
std::size_t plan_stripes(std::size_t tiles, std::size_t groups, const DeviceFacts& facts);

std::string route_name(const SearchShape& shape, const SearchPlan& plan, const DeviceFacts& facts);

}  // namespace clprim::detail::knn
