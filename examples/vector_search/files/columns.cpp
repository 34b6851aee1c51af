// Turns a table into vectors: tells data from ids and labels, and reads the numbers.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <tuple>

#include "vector_search/files/progress.hpp"
#include "vector_search/files/table.hpp"
#include "vector_search/files/vectors.hpp"

namespace example {
namespace {

using std::size_t;
using std::to_string;

enum class Holds { nothing, numbers, booleans, vectors, words, dates };
enum class Role { data, empty, id, label };

struct Column {
  Holds holds;
  size_t dim = 1;  // Values in each cell.
  Role role = Role::data;
};
using Columns = std::vector<Column>;

// PostgreSQL writes t and f.
bool is_true(std::string_view cell) { return cell == "t" || is_one_of(cell, {"true"}); }
bool is_false(std::string_view cell) { return cell == "f" || is_one_of(cell, {"false"}); }

bool has_digit(std::string_view text) { return text.find_first_of("0123456789") != text.npos; }
// Such as 2024-03-05 or 5/3/24, with anything after it.
bool is_date(const std::string& cell) {
  char year_or_day[5];
  return std::sscanf(cell.c_str(), "%*4[0-9]%*1[-/.]%*2[0-9]%*1[-/.]%4[0-9]", year_or_day) == 1;
}

// "pixel" for "pixel12".
std::string_view stem(std::string_view name) { return name.substr(0, name.find_last_not_of("0123456789") + 1); }

// Blank cells, marks of a missing value and punctuation have no say.
Column look_at(const Table& table, size_t column) {
  const auto count = [&](auto test) {
    return std::count_if(table.sample.begin(), table.sample.end(), [&](const Cells& row) { return test(row[column]); });
  };
  const auto filled = count([](auto& cell) { return !cell.empty(); });
  if (filled == 0) return {Holds::nothing};
  std::vector<size_t> dims;
  for (const Cells& row : table.sample) {
    if (const size_t dim = values_in(row[column]); dim > 1) dims.push_back(dim);
  }
  std::sort(dims.begin(), dims.end());
  if (2 * static_cast<std::ptrdiff_t>(dims.size()) > filled) return {Holds::vectors, dims[dims.size() / 2]};
  if (2 * count(is_date) > filled) return {Holds::dates};
  const auto words = count(is_word);
  if (words > 0 && words == count(is_true) + count(is_false)) return {Holds::booleans};
  return {words > count([](auto& cell) { return has_digit(cell) && !is_word(cell); }) ? Holds::words : Holds::numbers};
}

size_t dim_of(const Columns& columns) {
  size_t dim = 0;
  for (const Column& column : columns) dim += column.role == Role::data ? column.dim : 0;
  return dim;
}

void set_label(Columns& columns, size_t label) {
  for (Column& column : columns) column.role = column.role == Role::label ? Role::id : column.role;
  columns[label].role = Role::label;
}

bool says_all_numbers_are_data(const ReadOptions& options) {
  return std::find(options.id_columns.begin(), options.id_columns.end(), "none") != options.id_columns.end();
}

// Queries that only inherit the options may lack that column.
bool leaves_out_first_column(const ReadOptions& options) {
  const auto is_first = [](const std::string& column) { return column == "first" || column == "1"; };
  const std::vector<std::string>& ids = options.id_columns;
  return options.known_dim == 0 && (is_first(options.label_column) || std::any_of(ids.begin(), ids.end(), is_first));
}

// What the file itself shows. The label is the column that the header calls so, or else the last one of words.
Columns evident_columns(const Table& table, const ReadOptions& options) {
  Columns columns;
  std::optional<size_t> named_label;
  std::vector<size_t> booleans;
  const bool all_are_data = says_all_numbers_are_data(options);
  for (size_t i = 0; i < table.width; ++i) {
    Column& column = columns.emplace_back(look_at(table, i));
    if (i == 0 && table.stated_dim == table.width - 1 && table.stated_dim != 0) column = {Holds::words};
    const bool is_text = column.holds == Holds::words;
    const bool is_named = !table.header.empty() && column.holds != Holds::vectors && (!all_are_data || is_text);
    if (is_named && is_label_name(table.header[i])) named_label = i;
    if (column.holds == Holds::nothing && named_label != i) {
      column.role = Role::empty;
    } else if (column.holds == Holds::dates || (is_named && is_id_name(table.header[i]))) {
      column.role = Role::id;
    } else if (is_text || named_label == i) {
      set_label(columns, i);
    } else if (column.holds == Holds::booleans) {
      booleans.push_back(i);
    }
  }
  if (named_label) set_label(columns, *named_label);
  // The only True and False of a table, at its edge, are more likely the label, unless the header numbers them too.
  if (booleans.size() == 1 && !named_label && options.label_column.empty() && !all_are_data && table.width > 1) {
    const size_t i = booleans[0], beside = i == 0 ? 1 : i - 1;
    const bool has_label = std::any_of(columns.begin(), columns.end(), [](auto& c) { return c.role == Role::label; });
    const bool is_in_series = !table.header.empty() && stem(table.header[i]) == stem(table.header[beside]);
    if ((i + 1 == table.width || (i == 0 && !has_label)) && !is_in_series) set_label(columns, i);
  }
  // A few queries may show only "f" of a column of letters, which the corpus's dim reveals.
  for (const size_t i : booleans) {
    const bool is_all_f =
        std::all_of(table.sample.begin(), table.sample.end(), [&](auto& row) { return row[i] == "f"; });
    if (is_all_f && options.known_dim != 0 && dim_of(columns) > options.known_dim) columns[i].role = Role::id;
  }
  // An empty column between numbers is a missing value.
  for (size_t i = 1; i + 1 < table.width; ++i) {
    const auto is_number = [&](size_t at) { return columns[at].role == Role::data && columns[at].dim == 1; };
    size_t next = i;
    while (next + 1 < table.width && columns[next].role == Role::empty) ++next;
    if (next > i && is_number(i - 1) && is_number(next)) columns[i].role = Role::data;
  }
  return columns;
}

std::optional<size_t> find_column(const Table& table, const std::string& wanted) {
  if (wanted == "first") return 0;
  if (wanted == "last") return table.width - 1;
  size_t number = 0;
  const char* const end = wanted.data() + wanted.size();
  if (std::from_chars(wanted.data(), end, number).ptr != end) {
    const auto is_wanted = [&](std::string_view name) { return lower_case(name) == lower_case(wanted); };
    const auto named = std::find_if(table.header.begin(), table.header.end(), is_wanted);
    if (named != table.header.end()) return named - table.header.begin();
  } else if (number >= 1 && number <= table.width) {
    return number - 1;
  }
  return std::nullopt;
}

// A column of whole vectors is the data, and a few numbers beside it are not. Gives that column if it has rivals.
std::optional<size_t> single_out_vectors(Columns& columns) {
  const auto is_vectors = [](const Column& column) { return column.role == Role::data && column.dim > 1; };
  const auto found = std::find_if(columns.begin(), columns.end(), is_vectors);
  if (found == columns.end()) return std::nullopt;
  if (std::any_of(found + 1, columns.end(), is_vectors) || dim_of(columns) > 2 * found->dim)
    return found - columns.begin();
  for (Column& column : columns) column.role = column.role == Role::data && column.dim == 1 ? Role::id : column.role;
  return std::nullopt;
}

Columns choose_columns(const Table& table, const ReadOptions& options) {
  Columns columns = evident_columns(table, options), evident = columns;
  const bool all_are_data = says_all_numbers_are_data(options);
  if (!all_are_data) single_out_vectors(evident);
  if (dim_of(evident) == options.known_dim) {
    const std::optional<size_t> label = find_column(table, options.label_column);
    if (label && evident[*label].role != Role::data) set_label(evident, *label);
    return evident;
  }
  const auto named = [&](const std::string& wanted) {
    if (const std::optional<size_t> column = find_column(table, wanted)) return *column;
    throw FileError(table.name, "has no column " + excerpt(wanted) + ". Give first, last, a number from 1 to " +
                                    to_string(table.width) + " or a name in its header");
  };
  for (const std::string& column : options.id_columns) {
    if (column != "none") columns[named(column)].role = Role::id;
  }
  if (!options.label_column.empty()) set_label(columns, named(options.label_column));
  if (const std::optional<size_t> rivalled = all_are_data ? std::nullopt : single_out_vectors(columns)) {
    throw FileError(table.name,
                    "column " + to_string(*rivalled + 1) + " holds vectors, but other columns may be the " +
                        "data. Leave out those that are not with --id-column, or join all with --id-column none");
  }
  return columns;
}

// Such as "1,234", whose comma may as well separate thousands.
bool may_have_thousands_comma(std::string_view cell) {
  cell = trimmed(cell, "+-");
  const size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell[0] != '0' && cell.size() == comma + 4 &&
         cell.find_first_of("eE") == cell.npos;
}

std::string why_not_a_number(const Table& table, size_t column, const std::string& cell) {
  const std::string reason = cell.empty() ? "the value is missing" : excerpt(cell) + " is not a number";
  if (cell.find_first_of("[]") != cell.npos)
    return reason + ". A vector in brackets must be one cell, in double quotes";
  const auto has_values = [&](const Cells& row) { return values_in(row[column]) > 0; };
  const size_t with_values = std::count_if(table.sample.begin(), table.sample.end(), has_values);
  const bool may_be_text =
      2 * with_values < table.sample.size() || (is_word(cell) && (column == 0 || column + 1 == table.width));
  return may_be_text ? reason + ". If this column is not data, pass --id-column " + to_string(column + 1) : reason;
}

// Reads the rows, and makes sure that the file uses one decimal mark, and that a comma is one.
void read_rows(const Table& table, const Columns& columns, Vectors& vectors) {
  std::vector<double> values;
  std::string first_point, first_comma, comma_place;
  bool comma_is_decimal = false;
  size_t row = 0, column = 0;
  const auto place = [&] { return table.place(row) + ", column " + to_string(column + 1); };
  const auto read = [&](const std::string& cell) {
    const std::optional<double> number = number_in(cell);
    if (!number && columns[column].holds == Holds::booleans && (is_true(cell) || is_false(cell))) {
      return values.push_back(is_true(cell) ? 1 : 0);
    }
    if (!number) throw FileError(place(), why_not_a_number(table, column, cell));
    if (first_point.empty() && cell.find('.') != cell.npos) {
      first_point = excerpt(cell) + " on line " + to_string(table.records[row].line);
    }
    if (cell.find(',') != cell.npos) {
      if (first_comma.empty()) std::tie(first_comma, comma_place) = std::pair(excerpt(cell), place());
      comma_is_decimal = comma_is_decimal || !may_have_thousands_comma(cell);
    }
    values.push_back(*number);
  };
  const auto read_vector = [&](const std::string& cell) {
    const Cells elements = elements_in(cell);
    if (std::find(elements.begin(), elements.end(), "...") != elements.end()) {
      throw FileError(place(),
                      "the vector was cut short with \"...\" when it was saved. Save it as a list, by tolist()");
    }
    if (elements.size() != columns[column].dim) {
      throw FileError(place(), cell.empty() || is_missing_number(cell)
                                   ? "the vector is missing"
                                   : excerpt(cell) + " is not a vector of " + to_string(columns[column].dim) +
                                         " numbers, as other rows have");
    }
    std::for_each(elements.begin(), elements.end(), read);
  };

  for (Progress progress{"Parsing " + table.name, vectors.rows}; row < vectors.rows; progress.reach(++row)) {
    const Cells cells = table.row(row);
    for (column = 0; column < cells.size(); ++column) {
      if (columns[column].role == Role::label) vectors.labels.push_back(cells[column]);
      if (columns[column].role == Role::data)
        columns[column].dim > 1 ? read_vector(cells[column]) : read(cells[column]);
    }
    vectors.lines.push_back(table.records[row].line);
  }
  if (!first_comma.empty() && !first_point.empty()) {
    throw FileError(comma_place, first_comma + " has a comma, but " + first_point +
                                     " has a point. Use one decimal mark, and no thousands separator");
  }
  if (!first_comma.empty() && !comma_is_decimal) {
    throw FileError(comma_place, first_comma + " may have a decimal comma or a thousands separator. " +
                                     "Use a decimal point, or no separator");
  }
  vectors.values = std::move(values);
}

bool is_whole(double value) { return value == std::floor(value); }

// Whether the header names this edge column unlike the numbered series that the others form.
bool is_named_apart(const Vectors& vectors, size_t position) {
  if (vectors.names.size() < 4) return false;
  const auto stem_at = [&](size_t at) { return stem(vectors.names[at]); };
  for (size_t inner = 2; inner + 1 < vectors.dim; ++inner) {
    if (stem_at(inner) != stem_at(1)) return false;
  }
  return stem_at(position) != stem_at(1);
}

// Why the values at this position of each vector may not belong to it; empty if nothing suggests that.
std::string doubt_about(const Vectors& vectors, size_t position) {
  constexpr size_t rows_to_show_steps = 3, rows_to_show_a_rise = 8;
  if (is_named_apart(vectors, position)) return "is named unlike the others";
  if (vectors.rows < rows_to_show_steps) return "";
  const auto& values = std::get<std::vector<double>>(vectors.values);
  bool steps = true, rises = vectors.rows >= rows_to_show_a_rise, varies = false;
  for (size_t i = position; i < values.size(); i += vectors.dim) {
    if (!is_whole(values[i])) return "";
    if (i == position) continue;
    const double step = values[i] - values[i - vectors.dim];
    steps = steps && step == 1;
    rises = rises && step > 0;
    varies = varies || step != 0;
  }
  if (steps || rises) return "counts up like an id";
  const size_t fractions = values.size() - std::count_if(values.begin(), values.end(), is_whole);
  return varies && 2 * fractions > values.size() - vectors.rows ? "has whole numbers among fractions" : "";
}

}  // namespace

Vectors parse_text(const std::string& name, std::string bytes, const ReadOptions& options) try {
  const std::string text = decode_text(name, std::move(bytes));
  // In a ground truth, 0, 1, 2... is a likely list of neighbours.
  const Table table(name, text, options.is_ground_truth ? false : options.numbered_header,
                    leaves_out_first_column(options));
  const Columns columns = choose_columns(table, options);
  Vectors vectors{name, table.records.size(), dim_of(columns)};
  if (vectors.dim == 0) throw FileError(name, "has no columns of numbers besides its ids and labels");
  vectors.notes = table.notes;
  bool has_whole_vectors = false;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto [holds, dim, role] = columns[i];
    const std::string column = "column " + to_string(i + 1);
    if (role == Role::empty) vectors.notes.push_back("left out " + column + " as empty");
    if (role == Role::id) vectors.notes.push_back("left out " + column + " as an id");
    if (role == Role::label) {
      vectors.notes.push_back("took " + column + " as the label" +
                              (holds == Holds::booleans ? "; --id-column none makes it data" : ""));
    }
    if (role != Role::data) continue;
    if (dim > 1) vectors.notes.push_back("took the vectors in " + column);
    has_whole_vectors = has_whole_vectors || dim > 1;
    vectors.columns.insert(vectors.columns.end(), dim, i + 1);
    if (!table.header.empty()) vectors.names.push_back(table.header[i]);
  }
  if (has_whole_vectors) vectors.names.clear();
  read_rows(table, columns, vectors);

  if (vectors.dim == 1 || has_whole_vectors || table.stated_dim != 0 || says_all_numbers_are_data(options))
    return vectors;
  for (const size_t position : {size_t{0}, vectors.dim - 1}) {
    if (columns[vectors.columns[position] - 1].holds == Holds::booleans) continue;
    std::string reason = doubt_about(vectors, position);
    if (!reason.empty()) vectors.doubtful.push_back({vectors.columns[position], std::move(reason)});
  }
  return vectors;
} catch (const FileError&) {
  if (!is_one_of(extension_of(name), {".json", ".jsonl", ".ndjson"})) throw;
  throw FileError(name, "JSON can be read only as one array of numbers on each line. Save the vectors as CSV or .npy");
}

}  // namespace example
