// Launches the kernels that read the corpus.
#pragma once

#include "ops/knn/corpus.hpp"

namespace clprim::detail::knn {

// One batch of queries, on its way through the corpus. It keeps the packed queries in scratch.
struct Batch {
  // Comes first.
  void pack(const Range& queries);

  // The job's fields that are known, for these rows.
  SearchJob job_for(const Piece& piece) const;

  // Writes the greatest similarity of each of the piece's blocks, as [query][block], and pads to whole tiles. Where the
  // plan keeps octets, `octets` gets theirs.
  void score(const Piece& piece, const Range& maxima, std::size_t maxima_stride, const Range& octets) const;

  // Writes the similarities of the rows of those `chosen` blocks of each query that lie in the piece, which starts at
  // block `first_block`.
  void score_blocks(const Piece& piece, const Range& blocks, std::size_t chosen, std::size_t first_block,
                    const Range& similarities) const;

  // Launches a kernel whose parameters are SEARCH_PARAMETERS and then `rest`.
  template <class... Values>
  void launch(const Program& program, std::string_view kernel, const Grid& grid, const Piece& piece,
              const SearchJob& job, const Values&... rest) const {
    call.launch(program, kernel, grid, job, Pointer{piece.vectors}, Pointer{filter}, Pointer{operands}, rest...);
  }

  Call& call;
  const DeviceFacts& facts;
  const CorpusData& corpus;
  const SearchPlan& plan;
  std::size_t count, filter_stride;
  Range filter, packed{};
  Range operands{};  // What scoring reads: the packed queries, or a copy that is arranged for a CPU.
};

}  // namespace clprim::detail::knn
