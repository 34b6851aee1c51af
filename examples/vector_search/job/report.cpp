// What the user sees of a search.
#include <algorithm>
#include <iomanip>
#include <iostream>
#include <set>
#include <sstream>

#include "vector_search/files/write.hpp"
#include "vector_search/job/problem.hpp"

namespace example {
namespace {

float cosine_of(std::int32_t score) { return static_cast<float>(score) / (127 * 127); }

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

double share(std::size_t part, std::size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

OutputFile format_scores(const std::string& path, const Problem& problem, const Neighbours& found) {
  if (problem.measure != Measure::cosine) return format_matrix(path, found.scores, problem.k);
  std::vector<float> cosines(found.scores.size());
  std::transform(found.scores.begin(), found.scores.end(), cosines.begin(), cosine_of);
  return format_matrix(path, cosines, problem.k);
}

void show_first_results(const Problem& problem, const Neighbours& found, std::ostream& log) {
  constexpr std::size_t most_queries = 5, most_neighbours = 10;
  for (std::size_t query = 0; query < std::min(problem.query_count, most_queries); ++query) {
    log << "Query " << query << ":";
    for (std::size_t rank = 0; rank < std::min(problem.k, most_neighbours); ++rank) {
      const std::int32_t score = found.scores[query * problem.k + rank];
      log << (rank == 0 ? " row " : ", ") << found.ids[query * problem.k + rank] << " ("
          << (problem.measure == Measure::cosine ? fixed(cosine_of(score), 3) : std::to_string(score)) << ')';
    }
    log << '\n';
  }
  if (problem.query_count > most_queries || problem.k > most_neighbours) {
    log << "--ids FILE and --scores FILE write all the results.\n";
  }
}

void show_accuracy(const Problem& problem, const Neighbours& found, std::ostream& log) {
  // Where the files share no label, their words are names, and there is nothing to get right.
  const std::set<std::string_view> asked(problem.query_labels.begin(), problem.query_labels.end());
  const auto is_asked = [&](const std::string& label) { return asked.count(label) != 0; };
  if (std::none_of(problem.corpus_labels.begin(), problem.corpus_labels.end(), is_asked)) return;
  std::size_t right = 0;
  for (std::size_t query = 0; query < problem.query_count; ++query) {
    if (problem.corpus_labels[found.ids[query * problem.k]] == problem.query_labels[query]) ++right;
  }
  log << "Labels of the nearest rows: " << right << " of " << problem.query_count << " right ("
      << fixed(100 * share(right, problem.query_count), 2) << "%)\n";
}

void show_recall(const Problem& problem, const Neighbours& found, std::ostream& log) {
  std::size_t hits = 0;
  for (std::size_t query = 0; query < problem.query_count; ++query) {
    const std::uint32_t* const first = &found.ids[query * problem.k];
    std::vector<std::uint32_t> ids(first, first + problem.k);
    std::sort(ids.begin(), ids.end());
    for (std::size_t rank = 0; rank < problem.truth_k; ++rank) {
      if (std::binary_search(ids.begin(), ids.end(), problem.truth[query * problem.truth_k + rank])) ++hits;
    }
  }
  log << "Recall of the true " << problem.truth_k << " nearest among the " << problem.k
      << " found: " << fixed(share(hits, problem.truth.size()), 4) << " (" << hits << " of " << problem.truth.size()
      << ")\n";
}

}  // namespace

std::ostream& log_for(const Options& options) {
  return is_standard_output(options.ids) || is_standard_output(options.scores) ? std::cerr : std::cout;
}

void report(const Options& options, const Problem& problem, const Neighbours& found, std::ostream& log) {
  std::vector<OutputFile> files;
  if (!options.ids.empty()) files.push_back(format_matrix(options.ids, found.ids, problem.k));
  if (!options.scores.empty()) files.push_back(format_scores(options.scores, problem, found));
  write_files(files);
  for (const OutputFile& file : files) {
    if (!is_standard_output(file.path))
      log << "Wrote " << file.path << ", " << problem.query_count << " x " << problem.k << '\n';
  }
  if (files.empty()) show_first_results(problem, found, log);
  show_accuracy(problem, found, log);
  if (!problem.truth.empty()) show_recall(problem, found, log);
}

}  // namespace example
