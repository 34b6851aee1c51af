#include "vector_search/files/table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "vector_search/files/vectors.hpp"

namespace example {
namespace {

using std::size_t;
using std::to_string;

constexpr size_t sampled_rows = 64, sampled_bytes = 1 << 20;

bool looks_like_comment(std::string_view line) {
  line = trimmed(line);
  return line[0] == '#' && (line.size() == 1 || line[1] == ' ' || line[1] == '#');
}

Cells without_blank_end(Cells cells) {
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool has_value_from(const Cells& cells, size_t first) {
  return first < cells.size() && count_values({cells.begin() + static_cast<std::ptrdiff_t>(first), cells.end()}) > 0;
}

bool is_vector(const std::string& cell) { return values_in(cell) > 1; }

// The one that yields the most values. Comments decide only where every row looks like one.
char find_separator(const std::string& name, std::string_view text) {
  std::pair<double, char> best{0, ','};
  for (const char separator : {'\t', ';', '|', blanks, ','}) {
    double total = 0;
    for (const Record& record : find_records(text, separator, sampled_bytes)) {
      const Cells cells = without_blank_end(split(record.text, separator));
      // Blanks and commas also occur inside cells, so they count for less, unless they leave a vector whole.
      double weight = cells.size() > 1 && separator != blanks && separator != ',' ? 2 : 1;
      if (std::any_of(cells.begin(), cells.end(), is_vector)) weight = separator == blanks ? 2 : 4;
      if (looks_like_comment(record.text)) weight = 1e-9;
      total += weight * static_cast<double>(count_values(cells));
    }
    if (total > best.first) best = {total, separator};
  }
  if (best.first == 0) throw FileError(name, "holds no rows of numbers");
  return best.second;
}

}  // namespace

Table::Table(const std::string& file, std::string_view text, std::optional<bool> numbered_header, bool starts_with_ids)
    : name(file), separator_(find_separator(file, text)), ends_its_line_(text.back() == '\n' || text.back() == '\r') {
  records = find_records(text, separator_);
  // A spreadsheet saves an empty row as its separators, and so does pandas a row that is all NaN.
  std::vector<size_t> empty;
  const auto is_empty = [&](const Record& record) {
    return record.text.find_first_not_of(" \t,;|\"") == text.npos && empty.emplace_back(record.line) != 0;
  };
  records.erase(std::remove_if(records.begin(), records.end(), is_empty), records.end());
  find_width();
  take_out_counts();
  take_out_headings(numbered_header, starts_with_ids);
  if (records.empty()) throw FileError(name, "holds no rows of numbers");
  note(skipped_, 0, SIZE_MAX, "skipped %s as a title, header or comment");
  note(skipped_, records.front().line, records.back().line, "skipped %s between rows. Ids do not count comments");
  note(empty, 0, SIZE_MAX, "skipped %s with no values, such as a row of NaN from pandas. Ids do not count empty rows");
  refuse_totals(text);
  take_sample();
}

// Nobody adds up a word list, or vectors that stand in one cell.
void Table::refuse_totals(std::string_view text) const {
  if (has_vectors()) return;
  for (const std::string& cell : split(records.back().text, separator_)) {
    const bool is_in_a_word_list = separator_ == blanks && (stated_dim != 0 || cell == lower_case(cell));
    if (!is_in_a_word_list && is_one_of(cell, {"total", "total:", "totals", "grand total", "sum", "average"}) &&
        text.data() + text.find(cell) >= records.back().text.data()) {
      throw FileError(place(records.size() - 1),
                      excerpt(cell) + " looks like a row of totals. Remove the row, or rename it");
    }
  }
}

// Evenly spaced rows, and the first that fills each column in which those are all blank.
void Table::take_sample() {
  std::vector<size_t> blank(width);
  std::iota(blank.begin(), blank.end(), 0);
  const auto fills_a_column = [&](const Cells& cells) {
    const size_t before = blank.size();
    blank.erase(std::remove_if(blank.begin(), blank.end(), [&](size_t i) { return !cells[i].empty(); }), blank.end());
    return blank.size() < before;
  };
  for (size_t i = 0, count = std::min(sampled_rows, records.size()); i < count; ++i) {
    fills_a_column(sample.emplace_back(row(i * records.size() / count)));
  }
  for (size_t i = 0; i < records.size() && !blank.empty(); ++i) {
    if (Cells cells = row(i); fills_a_column(cells)) sample.push_back(std::move(cells));
  }
}

// Names those of the ascending `lines` that lie between `after` and `before`, if there are any.
void Table::note(const std::vector<size_t>& lines, size_t after, size_t before, std::string form) {
  const auto first = std::upper_bound(lines.begin(), lines.end(), after);
  const auto count = std::lower_bound(first, lines.end(), before) - first;
  if (count == 0) return;
  const std::string more = count > 1 ? " and " + to_string(count - 1) + " more" : "";
  notes.push_back(form.replace(form.find("%s"), 2, "line " + to_string(*first) + more));
}

// The width is that of the rows that hold the most values, and then of any notes that only some rows have.
void Table::find_width() {
  std::vector<std::pair<Cells, size_t>> rows;  // With their room.
  std::map<size_t, size_t> weights;
  size_t most = 0;
  for (const bool comments : {false, true}) {
    if (most > 0) break;
    for (size_t i = 0, count = std::min(sampled_rows, records.size()); i < count; ++i) {
      const Record& record = records[records.size() - 1 - i * records.size() / count];
      if (looks_like_comment(record.text) != comments) continue;
      const Cells all = split(record.text, separator_), cells = without_blank_end(all);
      if (count_values(cells) > 0) rows.emplace_back(cells, all.size());
      if ((weights[cells.size()] += count_values(cells)) <= most) continue;
      width = cells.size();
      most = weights[width];
    }
  }
  if (most == 0) throw FileError(name, "holds no rows of numbers");
  room_ = SIZE_MAX;
  for (const auto& [cells, room] : rows) {
    if (cells.size() != width) continue;
    if (count_values(cells) > count_values(typical_)) typical_ = cells;
    room_ = std::min(room_, room);
  }
  for (const auto& [cells, room] : rows) {
    if (2 * count_values(cells) <= count_values(typical_)) continue;
    const bool adds_notes = values_in(typical_.back()) > 0 && !has_value_from(cells, typical_.size());
    if (cells.size() <= room_ || adds_notes) width = std::max(width, cells.size());
  }
  const auto has_text_first = [](const auto& row) { return values_in(row.first[0]) == 0; };
  starts_with_text_ = 2 * static_cast<size_t>(std::count_if(rows.begin(), rows.end(), has_text_first)) >= rows.size();
}

// word2vec and fastText start with a line "rows dim".
void Table::take_out_counts() {
  const Cells cells = without_blank_end(split(records[0].text, separator_));
  if (cells.size() != 2 || (cells[0] + cells[1]).find_first_not_of("0123456789") != std::string::npos) return;
  const bool has_words = cells[1] == to_string(width - 1), is_plain = cells[1] == to_string(width);
  if (cells[0].empty() || (!has_words && !is_plain) || (width <= 2 && (is_plain || !starts_with_text_))) return;
  if (cells[0] != to_string(records.size() - 1)) {
    if (separator_ != blanks) return;
    throw FileError(place(0), "claims " + cells[0] + " rows, but " + to_string(records.size() - 1) +
                                  " follow. If the file was changed on purpose, remove this line");
  }
  stated_dim = has_words ? width - 1 : width;
  starts_with_text_ = starts_with_text_ || has_words;
  skipped_.push_back(records[0].line);
  records.erase(records.begin());
}

bool Table::has_vectors() const { return std::any_of(typical_.begin(), typical_.end(), is_vector); }

// A title or a header has few values. A row of data with a typing error or a gap must be refused, not skipped.
bool Table::is_heading(const Cells& cells) const {
  size_t values = 0, texts = 0, misplaced = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    const size_t own = is_missing_number(cells[i]) ? 1 : values_in(cells[i]);
    values += own;
    if (own > 0 || cells[i].empty()) continue;
    ++texts;
    if (i >= typical_.size() || values_in(typical_[i]) > 0 || is_id_name(cells[i])) ++misplaced;
  }
  // Text only where rows have text is a row that lacks its values, unless it may be a title.
  if (misplaced == 0 && (!header.empty() || (has_vectors() && cells.size() > 1))) return false;
  return texts > 0 && 2 * values < count_values(typical_);
}

// pandas names columns 0, 1, 2... unless told otherwise.
bool Table::is_numbered_header(size_t index, const Cells& cells, std::optional<bool> numbered_header) const {
  std::vector<double> numbers;
  bool has_known_name = false;
  for (const std::string& cell : cells) {
    const std::optional<double> number = number_in(cell);
    if (is_vector(cell) || (number && !numbers.empty() && *number != numbers.back() + 1)) return false;
    if (number) numbers.push_back(*number);
    has_known_name = has_known_name || (!cell.empty() && is_id_name(cell)) || is_label_name(cell);
  }
  if (numbers.empty() || (numbers[0] != 0 && numbers[0] != 1)) return false;
  // A lone 0 above vectors in one cell names their column.
  if (cells.size() == typical_.size() && is_vector(typical_.back()) && cells.back() == "0") return true;
  // The index has an empty name, which proves nothing if the whole column is empty.
  const Cells last = split(records.back().text, separator_);
  if (has_known_name || (cells[0].empty() && numbers[0] == 0 && !last[0].empty())) return true;
  if (numbered_header) return *numbered_header;
  // A short run is more likely a small vector.
  if (numbers.size() < (numbers[0] == 0 ? 3U : 8U) || index + 1 == records.size()) return false;
  const auto is_fraction = [](const std::string& cell) { return std::fmod(number_in(cell).value_or(0), 1) != 0; };
  if (std::any_of(last.begin(), last.end(), is_fraction)) return true;
  throw FileError(place(index), "counts up from " + to_string(static_cast<int>(numbers[0])) +
                                    ", so it may number the columns or be a vector. Pass --header yes or --header no");
}

// Such as "Intro,,", in a table whose rows start with text: a row that lacks its values, or a spreadsheet's title.
bool Table::is_text_alone(std::string_view line) const {
  const Cells cells = split(line, separator_);
  return starts_with_text_ && cells.size() >= std::max<size_t>(width, 2) && without_blank_end(cells).size() == 1;
}

// A Markdown heading or a word piece in the first column starts like a comment, but has a row's values after it.
// In a column of ids or labels any text will do, so only a column of data can make a comment of "# 1".
bool Table::is_row_despite_hash(std::string_view line, bool is_in_table, bool starts_with_ids) const {
  Cells cells = without_blank_end(split(line, separator_));
  const bool is_markdown = cells[0].rfind("##", 0) == 0;
  if (is_in_table && (is_markdown || has_vectors()) && is_text_alone(line)) return true;
  if (is_markdown && separator_ == blanks && starts_with_text_ && cells.size() > width) {
    cells.erase(cells.begin() + 1, cells.end() - static_cast<std::ptrdiff_t>(width - 1));  // The heading's words.
  }
  if (!has_value_from(cells, 1) || is_heading(cells)) return false;
  // Between blanks, a "#" that is a cell too many puts a whole row out of use.
  if (separator_ == blanks ? cells.size() != width : has_value_from(typical_, cells.size())) return false;
  // There a sentence may also have a row's width by chance, but it has words in place of values.
  for (size_t i = 1; separator_ == blanks && i < typical_.size(); ++i) {
    if (values_in(typical_[i]) > 0 && values_in(cells[i]) == 0 && is_word(cells[i])) return false;
  }
  if (starts_with_text_) return true;
  cells[0] = std::string(trimmed(cells[0], "# "));
  // At the top, "# 0,1,2" is a header as NumPy's savetxt writes it.
  if (!is_in_table) return starts_with_ids && !is_numbered_header(0, cells, true);
  const bool is_named = !header.empty() && (is_id_name(header[0]) || is_label_name(header[0]));
  return starts_with_ids || is_named || is_word(cells[0]) || (has_vectors() && !is_vector(typical_[0]));
}

void Table::take_out_headings(std::optional<bool> numbered_header, bool starts_with_ids) {
  std::vector<Record> data;
  std::vector<size_t> hashed;
  bool may_repeat = false;  // Joined files repeat their header.
  for (size_t i = 0; i < records.size(); ++i) {
    const std::string_view text = records[i].text;
    const auto cells_from = [&](size_t start) { return without_blank_end(split(text.substr(start), separator_)); };
    const bool is_at_top = data.empty() && stated_dim == 0;
    bool skip = looks_like_comment(text) && stated_dim == 0;
    const bool is_hashed_row = skip && is_row_despite_hash(text, !is_at_top || !header.empty(), starts_with_ids);
    if (is_hashed_row) hashed.push_back(records[i].line);
    skip = skip && !is_hashed_row;
    // Straight above the rows, with no header between, text alone has more likely lost its vector than is a title.
    const bool lacks_vector = is_at_top && !skip && has_vectors() && is_text_alone(text) && i + 1 < records.size() &&
                              !is_heading(without_blank_end(split(records[i + 1].text, separator_)));
    if (is_at_top && !is_hashed_row && !lacks_vector) {
      const Cells cells = cells_from(skip ? text.find('#') + 1 : 0);
      const bool names_columns =
          is_heading(cells) || (!skip && header.empty() && is_numbered_header(i, cells, numbered_header));
      if (names_columns && header.empty() && cells.size() >= width && cells.size() <= std::max(width, room_)) {
        header = cells;
        width = cells.size();
        may_repeat = is_word(header.back());
      }
      skip = skip || names_columns;
    } else if (!skip) {
      skip = (may_repeat && text.find(header.back()) != text.npos && cells_from(0) == header) ||
             (i + 1 == records.size() &&
              is_one_of(text, {"(1 row)", "(" + to_string(data.size()) + " rows)"}));  // psql's.
    }
    if (skip) {
      skipped_.push_back(records[i].line);
    } else {
      data.push_back(records[i]);
    }
  }
  records = std::move(data);
  note(hashed, 0, SIZE_MAX, "read %s as data, despite the # at the start");
}

Cells Table::row(size_t index) const {
  const std::string_view text = records[index].text;
  Cells cells = split(text, separator_);
  const size_t room = cells.size();
  cells = without_blank_end(std::move(cells));
  // A word list's word may have spaces in it, or be one.
  if (separator_ == blanks && starts_with_text_ && values_in(typical_.back()) > 0 && !cells.empty()) {
    while (cells.size() > width && values_in(cells[cells.size() - width]) == 0 &&
           has_value_from(cells, cells.size() - 1)) {
      const auto last_part = cells.begin() + static_cast<std::ptrdiff_t>(cells.size() - width);
      for (auto part = cells.begin() + 1; part <= last_part; ++part) cells[0] += ' ' + *part;
      cells.erase(cells.begin() + 1, last_part + 1);
    }
    if (cells.size() + 1 == width && text[0] == ' ' && number_in(cells[0])) cells.emplace(cells.begin());
  }
  // Only notes may be left off a row, or added to it. A first line may be a title, and a last one cut short.
  const bool is_last = index + 1 == records.size();
  const bool lacks_only_notes = !has_value_from(typical_, cells.size()) &&
                                (index > 0 || !header.empty() || !starts_with_text_) && (ends_its_line_ || !is_last);
  const bool fits = cells.size() > width ? cells.size() <= room_ && !has_value_from(cells, width)
                                         : room >= width || cells.size() == width || lacks_only_notes;
  if (!fits) {
    throw FileError(place(index), excerpt(text) + " has " + to_string(room) + " columns, but other rows have " +
                                      to_string(std::max(width, room_)) +
                                      (is_last && room < width ? ". The file is truncated, or has a footer" : ""));
  }
  cells.resize(width);
  return cells;
}

}  // namespace example
