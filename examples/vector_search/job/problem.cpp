#include "vector_search/job/problem.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>

#include "vector_search/files/write.hpp"

namespace example {
namespace {

using std::to_string;

// The index of the first value for which `test` holds.
template <class Test>
std::optional<std::size_t> find_value(const Vectors& vectors, Test test) {
  const auto find = [&](const auto& all) -> std::size_t {
    return std::find_if(all.begin(), all.end(), test) - all.begin();
  };
  const std::size_t index = std::visit(find, vectors.values);
  return index < vectors.rows * vectors.dim ? std::optional(index) : std::nullopt;
}

bool is_fraction(double value) { return value != std::floor(value); }

// Queries with no options of their own take the corpus's, if they have columns to spare.
TextOptions query_options(const Options& options, const Vectors& corpus) {
  if (!options.query_text.id_columns.empty() || !options.query_text.label_column.empty()) return options.query_text;
  TextOptions inherited = options.corpus_text;
  inherited.known_dim = corpus.dim;
  return inherited;
}

// A doubtful column is settled if the other file lacks it.
void drop_unshared_columns(Vectors& corpus, Vectors& queries) {
  if (corpus.dim == queries.dim + corpus.doubtful.size()) corpus.drop_doubtful_columns();
  if (queries.dim == corpus.dim + queries.doubtful.size()) queries.drop_doubtful_columns();
}

void refuse_doubtful_column(const Vectors& vectors, const std::string& flag) {
  if (vectors.doubtful.empty()) return;
  const std::string column = to_string(vectors.doubtful[0].column);
  throw FileError(vectors.name, "column " + column + " " + vectors.doubtful[0].reason + ". Pass " + flag +
                                    "id-column " + column + " or " + flag + "label-column " + column +
                                    " to leave it out, or " + flag + "id-column none if it is data");
}

void check_columns(const Vectors& corpus, const Vectors& queries) {
  if (corpus.dim != queries.dim) {
    const bool corpus_is_wider = corpus.dim > queries.dim;
    const Vectors& wide = corpus_is_wider ? corpus : queries;
    const std::string flag = corpus_is_wider ? "--" : "--query-";
    const std::string hint = ". If " + wide.name + " has an id or a label column, name it with " + flag +
                             "id-column or " + flag + "label-column";
    throw FileError(queries.name + (queries.lines.empty() ? "" : ", line " + to_string(queries.lines[0])),
                    "the dim is " + to_string(queries.dim) + ", but that of " + corpus.name + " is " +
                        to_string(corpus.dim) + (wide.lines.empty() ? "" : hint));
  }
  refuse_doubtful_column(corpus, "--");
  // A few queries may look doubtful by chance, and a binary corpus vouches for the dim.
  constexpr std::size_t telling_rows = 8;
  if (queries.rows >= telling_rows && !corpus.lines.empty()) refuse_doubtful_column(queries, "--query-");
}

// Where both headers name the same columns, the names count and not their order.
void match_order(const Vectors& corpus, Vectors& queries) {
  if (corpus.names == queries.names) return;
  std::map<std::string, std::size_t> unmatched;
  for (std::size_t position = 0; position < queries.names.size(); ++position)
    unmatched[queries.names[position]] = position;
  std::vector<std::size_t> positions;
  for (const std::string& name : corpus.names) {
    if (const auto found = unmatched.extract(name)) positions.push_back(found.mapped());
  }
  if (positions.size() != queries.dim) return;
  queries.select(positions);
  queries.notes.emplace_back("put the columns in the order of the corpus's header");
}

void describe(const char* role, const Vectors& vectors, std::ostream& log) {
  log << role << ": " << vectors.name << ", " << vectors.rows << " x " << vectors.dim << '\n';
  for (const std::string& note : vectors.notes) log << "  " << note << '\n';
  log.flush();
}

// Nothing in a file of small whole numbers marks a label. An odd width is the one sign, and too weak to stop for.
void warn_of_unseen_label(const Options& options, Vectors& corpus) {
  constexpr std::size_t least_dim = 9;
  if (corpus.lines.empty() || corpus.dim < least_dim || corpus.dim % 2 == 0) return;
  if (!corpus.labels.empty() || !options.corpus_text.id_columns.empty()) return;
  corpus.notes.push_back("all " + to_string(corpus.dim) +
                         " columns of numbers are searched; if one is a label or an id, " +
                         "name it with --label-column or --id-column");
}

Measure default_measure(const Vectors& corpus, const Vectors& queries, std::ostream& log) {
  for (const Vectors* vectors : {&corpus, &queries}) {
    if (const auto index = find_value(*vectors, is_fraction)) {
      log << "Searching by cosine, since the values are not whole numbers (" << vectors->place(*index) << " is "
          << vectors->text_at(*index) << ").\n";
      return Measure::cosine;
    }
  }
  return Measure::l2;
}

// int8 or uint8, whichever holds both files exactly.
clprim::Type byte_type(const Vectors& corpus, const Vectors& queries) {
  std::string hint = "; --metric cosine takes any floats";
  std::string negative;
  for (const Vectors* vectors : {&corpus, &queries}) {
    if (const auto index = find_value(*vectors, is_fraction)) {
      throw FileError(*vectors, *index, "is not a whole number, which l2 and dot need" + hint);
    }
    if (const auto index = find_value(*vectors, [](double value) { return value < INT8_MIN || value > UINT8_MAX; })) {
      if (!vectors->lines.empty()) hint += ", and --id-column leaves out a column of ids";
      throw FileError(*vectors, *index, "is out of range: l2 and dot take -128..127 or 0..255" + hint);
    }
    const auto index = find_value(*vectors, [](double value) { return value < 0; });
    if (index && negative.empty()) negative = vectors->place(*index);
  }
  for (const Vectors* vectors : {&corpus, &queries}) {
    const auto index = find_value(*vectors, [](double value) { return value > INT8_MAX; });
    if (index && negative.empty()) return clprim::Type::u8;
    if (!index) continue;
    std::string reason = "is out of range for int8, and a negative value (";
    throw FileError(*vectors, *index, reason.append(negative).append(") rules out uint8").append(hint));
  }
  return clprim::Type::i8;
}

// Takes the values, so that a large corpus is not held twice for long.
std::vector<std::int8_t> exact_bytes(Values values) {
  if (auto* bytes = std::get_if<std::vector<std::int8_t>>(&values)) return std::move(*bytes);
  const auto narrow = [](const auto& all) {
    std::vector<std::int8_t> bytes(all.size());
    const auto low_byte = [](auto value) { return static_cast<std::int8_t>(static_cast<int>(value)); };
    std::transform(all.begin(), all.end(), bytes.begin(), low_byte);
    return bytes;
  };
  return std::visit(narrow, values);
}

std::vector<std::int8_t> quantized_bytes(Values values, std::size_t rows, std::size_t dim) {
  if (!std::holds_alternative<std::vector<float>>(values)) {
    values = std::visit([](const auto& all) { return std::vector<float>(all.begin(), all.end()); }, values);
  }
  return clprim::quantize_vectors(std::get<std::vector<float>>(values).data(), rows, dim);
}

void load_truth(const std::string& path, Problem& problem) {
  Vectors truth = read_neighbours(path);
  // A flat array has one neighbour for each query.
  if (truth.lines.empty() && truth.rows == 1 && truth.dim == problem.query_count) std::swap(truth.rows, truth.dim);
  if (truth.rows != problem.query_count) {
    throw FileError(
        path, "has " + to_string(truth.rows) + " rows, but there are " + to_string(problem.query_count) + " queries");
  }
  problem.truth_k = std::min(problem.k, truth.dim);
  for (std::size_t query = 0; query < truth.rows; ++query) {
    for (std::size_t index = query * truth.dim; index < query * truth.dim + problem.truth_k; ++index) {
      const double id = truth.at(index);
      if (is_fraction(id) || id < 0 || id >= static_cast<double>(problem.shape.rows)) {
        throw FileError(truth, index, "is not a row of the corpus, 0.." + to_string(problem.shape.rows - 1));
      }
      problem.truth.push_back(static_cast<std::uint32_t>(id));
    }
  }
}

}  // namespace

Problem load_problem(const Options& options, std::ostream& log) {
  check_outputs({options.ids, options.scores}, {options.corpus, options.queries, options.ground_truth});
  Vectors corpus = read_vectors(options.corpus, options.corpus_text);
  Vectors queries = read_vectors(options.queries, query_options(options, corpus));
  drop_unshared_columns(corpus, queries);
  if (corpus.dim == queries.dim) {
    match_order(corpus, queries);
    warn_of_unseen_label(options, corpus);
  }
  describe("Corpus", corpus, log);
  describe("Queries", queries, log);
  check_columns(corpus, queries);

  Problem problem;
  problem.measure = options.measure ? *options.measure : default_measure(corpus, queries, log);
  problem.shape = {corpus.rows, corpus.dim, problem.measure == Measure::l2 ? clprim::Metric::l2 : clprim::Metric::dot};
  problem.query_count = queries.rows;
  problem.k = std::min(options.k, corpus.rows);
  if (problem.k < options.k) log << "k is lowered to " << problem.k << ", the number of rows in the corpus.\n";
  if (!options.ground_truth.empty()) load_truth(options.ground_truth, problem);

  if (problem.measure == Measure::cosine) {
    problem.corpus = quantized_bytes(std::move(corpus.values), corpus.rows, corpus.dim);
    problem.queries = quantized_bytes(std::move(queries.values), queries.rows, queries.dim);
    log << "Quantized the vectors to int8, each scaled to a length of 127: scores approximate the cosine.\n";
  } else {
    problem.shape.type = byte_type(corpus, queries);
    problem.corpus = exact_bytes(std::move(corpus.values));
    problem.queries = exact_bytes(std::move(queries.values));
    log << "Searching " << (problem.shape.type == clprim::Type::u8 ? "uint8" : "int8") << " values: scores are exact "
        << (problem.measure == Measure::l2 ? "squared l2 distances" : "dot products") << ".\n";
  }
  problem.corpus_labels = std::move(corpus.labels);
  problem.query_labels = std::move(queries.labels);
  log.flush();
  return problem;
}

}  // namespace example
