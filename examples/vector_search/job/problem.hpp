// From the files that the user names to the bytes that knn_i8 takes, and from its answer to what the user sees.
#pragma once

#include <clprim/knn.hpp>
#include <iosfwd>

#include "vector_search/job/options.hpp"

namespace example {

struct Problem {
  clprim::CorpusShape shape;
  std::size_t query_count = 0, k = 0;
  std::vector<std::int8_t> corpus, queries;  // Bytes of the shape's type.
  Measure measure = Measure::l2;

  std::vector<std::string> corpus_labels, query_labels;  // Empty, or one a row.
  std::vector<std::uint32_t> truth;                      // Empty, or [query_count][truth_k].
  std::size_t truth_k = 0;                               // At most k.
};

// Both are [queries][k], best first.
struct Neighbours {
  explicit Neighbours(std::size_t count) : scores(count), ids(count) {}

  std::vector<std::int32_t> scores;
  std::vector<std::uint32_t> ids;
};

// Reads and checks every input, and that the outputs can be written. Tells `log` what it made of the files.
Problem load_problem(const Options& options, std::ostream& log);

// Where messages go: stdout, unless results do.
std::ostream& log_for(const Options& options);

// Writes the output files or, with none, shows the first results. Then gives the labels' accuracy and the recall.
void report(const Options& options, const Problem& problem, const Neighbours& found, std::ostream& log);

}  // namespace example
