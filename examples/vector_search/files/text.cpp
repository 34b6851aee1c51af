// Turns a table into vectors: tells data from ids and labels, and reads the numbers.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "vector_search/files/table.hpp"

namespace example {
namespace {

using std::to_string;

enum class Role { data, empty, id, label };
using Roles = std::vector<Role>;

bool says_all_numbers_are_data(const TextOptions& options) {
  return std::find(options.id_columns.begin(), options.id_columns.end(), "none") != options.id_columns.end();
}

std::size_t find_column(const Table& table, const std::string& file, const std::string& wanted) {
  if (wanted == "first") return 0;
  if (wanted == "last") return table.width() - 1;
  std::size_t number = 0;
  const char* const end = wanted.data() + wanted.size();
  if (std::from_chars(wanted.data(), end, number).ptr != end) {
    const auto is_wanted = [&](std::string_view name) { return lower_case(name) == lower_case(wanted); };
    const auto named = std::find_if(table.header().begin(), table.header().end(), is_wanted);
    if (named != table.header().end()) return named - table.header().begin();
  } else if (number >= 1 && number <= table.width()) {
    return number - 1;
  }
  throw FileError(file, "has no column " + quoted(wanted) + ". Give first, last, a number from 1 to " +
                            to_string(table.width()) + " or a name in its header");
}

// What the file itself shows: columns of words, and those that the header calls an id or a label.
Roles evident_roles(const Table& table, bool trust_names) {
  Roles roles(table.width(), Role::data);
  for (std::size_t column = 0; column < table.width(); ++column) {
    std::size_t words = 0, gaps = 0;
    for (const Cells& cells : table.sample()) {
      words += is_word(cells[column]) ? 1 : 0;
      gaps += cells[column].empty() ? 1 : 0;
    }
    const bool has_words = 2 * words > table.sample().size() - gaps;
    const bool is_named = !table.header().empty() && (trust_names || has_words);
    // Only a margin may be empty. An empty column between numbers is a missing value.
    if (gaps == table.sample().size() && (column == 0 || roles[column - 1] == Role::empty)) {
      roles[column] = Role::empty;
    } else if (is_named && is_id_name(table.header()[column])) {
      roles[column] = Role::id;
    } else if (has_words || (is_named && is_label_name(table.header()[column]))) {
      std::replace(roles.begin(), roles.end(), Role::label, Role::id);  // Of several, the last is the label.
      roles[column] = Role::label;
    }
  }
  return roles;
}

Roles choose_roles(const Table& table, const std::string& file, const TextOptions& options) {
  Roles roles = evident_roles(table, !says_all_numbers_are_data(options));
  const std::size_t dim = std::count(roles.begin(), roles.end(), Role::data);
  if (dim == options.known_dim) return roles;
  for (const std::string& column : options.id_columns) {
    if (column != "none") roles[find_column(table, file, column)] = Role::id;
  }
  if (!options.label_column.empty()) {
    std::replace(roles.begin(), roles.end(), Role::label, Role::id);
    roles[find_column(table, file, options.label_column)] = Role::label;
  }
  return roles;
}

// Reads cells as numbers, and makes sure that the file uses one decimal mark, and that a comma is one.
class NumberReader {
 public:
  explicit NumberReader(const Table& table) : table_(table) {}

  double read(std::string_view cell, std::size_t row, std::size_t column) {
    const Cell found{cell, row, column};
    const std::optional<double> number = number_in(cell);
    if (cell.empty()) throw FileError(place(found), "the value is missing");
    if (!number) {
      const bool at_edge = !is_missing_number(cell) && (column == 0 || column + 1 == table_.width());
      refuse(found, "is not a number" +
                        (at_edge ? ". If this column holds ids, pass --id-column " + to_string(column + 1) : ""));
    }
    if (!first_point_ && cell.find('.') != std::string_view::npos) first_point_ = found;
    if (cell.find(',') != std::string_view::npos) {
      if (!first_comma_) first_comma_ = found;
      comma_is_decimal_ = comma_is_decimal_ || !may_have_thousands_comma(cell);
    }
    return *number;
  }

  void finish() const {
    if (first_comma_ && first_point_) {
      refuse(*first_comma_, "has a comma, but " + quoted(first_point_->text) + " on line " +
                                to_string(table_.line_number(first_point_->row)) +
                                " has a point. Use one decimal mark, and no thousands separator");
    }
    if (first_comma_ && !comma_is_decimal_) {
      refuse(*first_comma_, "may have a decimal comma or a thousands separator. Use a decimal point, or no separator");
    }
  }

 private:
  struct Cell {
    std::string_view text;
    std::size_t row, column;
  };

  std::string place(const Cell& cell) const {
    return table_.place(cell.row) + ", column " + to_string(cell.column + 1);
  }
  [[noreturn]] void refuse(const Cell& cell, const std::string& reason) const {
    throw FileError(place(cell), quoted(cell.text) + " " + reason);
  }

  const Table& table_;
  std::optional<Cell> first_point_, first_comma_;
  bool comma_is_decimal_ = false;
};

void read_rows(const Table& table, const Roles& roles, Vectors& vectors) {
  NumberReader numbers(table);
  Progress progress("Parsing " + vectors.name, table.rows());
  std::vector<double> values;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const Cells cells = table.row(row);
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (roles[column] == Role::data) values.push_back(numbers.read(cells[column], row, column));
      if (roles[column] == Role::label) vectors.labels.emplace_back(cells[column]);
    }
    vectors.lines.push_back(table.line_number(row));
    progress.reach(row + 1);
  }
  numbers.finish();
  vectors.values = std::move(values);
}

bool is_whole(double value) { return value == std::floor(value); }

// "pixel" for "pixel12".
std::string_view stem(std::string_view name) { return name.substr(0, name.find_last_not_of("0123456789") + 1); }

// Whether the header names this edge column unlike the numbered series that the others form.
bool is_named_apart(const Vectors& vectors, std::size_t position) {
  if (vectors.names.size() < 4) return false;
  const auto stem_at = [&](std::size_t at) { return stem(vectors.names[at]); };
  for (std::size_t inner = 2; inner + 1 < vectors.dim; ++inner) {
    if (stem_at(inner) != stem_at(1)) return false;
  }
  return stem_at(position) != stem_at(1);
}

// Why the values at this position of each vector may not belong to it; empty if nothing suggests that.
std::string doubt_about(const Vectors& vectors, std::size_t position) {
  constexpr std::size_t rows_to_show_steps = 3, rows_to_show_a_rise = 8;
  if (is_named_apart(vectors, position)) return "is named unlike the others";
  if (vectors.rows < rows_to_show_steps) return "";
  const auto& values = std::get<std::vector<double>>(vectors.values);
  bool steps = true, rises = vectors.rows >= rows_to_show_a_rise, varies = false;
  for (std::size_t i = position; i < values.size(); i += vectors.dim) {
    if (!is_whole(values[i])) return "";
    if (i == position) continue;
    const double step = values[i] - values[i - vectors.dim];
    steps = steps && step == 1;
    rises = rises && step > 0;
    varies = varies || step != 0;
  }
  if (steps || rises) return "counts up like an id";
  const std::size_t fractions = values.size() - std::count_if(values.begin(), values.end(), is_whole);
  return varies && 2 * fractions > values.size() - vectors.rows ? "has whole numbers among fractions" : "";
}

void add_notes(const Table& table, const Roles& roles, Vectors& vectors) {
  if (const std::size_t more = table.skipped().size(); more > 0) {
    vectors.notes.push_back("skipped line " + to_string(table.skipped()[0]) +
                            (more > 1 ? " and " + to_string(more - 1) + " more" : "") +
                            " as a title, header or comment");
  }
  for (std::size_t column = 0; column < roles.size(); ++column) {
    if (roles[column] == Role::empty) vectors.notes.push_back("left out column " + to_string(column + 1) + " as empty");
    if (roles[column] == Role::id) vectors.notes.push_back("left out column " + to_string(column + 1) + " as an id");
    if (roles[column] == Role::label) vectors.notes.push_back("took column " + to_string(column + 1) + " as the label");
  }
}

}  // namespace

Vectors read_text(Input& input, const TextOptions& options) {
  const Table table(input, options.numbered_header);
  const Roles roles = choose_roles(table, input.name(), options);
  Vectors vectors;
  vectors.name = input.name();
  for (std::size_t column = 0; column < roles.size(); ++column) {
    if (roles[column] != Role::data) continue;
    vectors.columns.push_back(column + 1);
    if (!table.header().empty()) vectors.names.emplace_back(table.header()[column]);
  }
  vectors.rows = table.rows();
  vectors.dim = vectors.columns.size();
  if (vectors.dim == 0) input.fail("has no columns of numbers besides its ids and labels");
  read_rows(table, roles, vectors);
  add_notes(table, roles, vectors);

  if (vectors.dim > 1 && !says_all_numbers_are_data(options)) {
    for (const std::size_t position : {std::size_t{0}, vectors.dim - 1}) {
      std::string reason = doubt_about(vectors, position);
      if (!reason.empty()) vectors.doubtful.push_back({vectors.columns[position], std::move(reason)});
    }
  }
  return vectors;
}

}  // namespace example
