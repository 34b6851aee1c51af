#include "vector_search/files/table.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace example {
namespace {

using std::to_string;

constexpr std::size_t sampled_lines = 64;

// Excel's "Unicode text" and PowerShell's redirection write UTF-16. Labels need only compare equal, so each half of a
// surrogate pair is encoded by itself.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const unsigned first = static_cast<unsigned char>(bytes[i]), second = static_cast<unsigned char>(bytes[i + 1]);
    const unsigned unit = big_endian ? first << 8 | second : second << 8 | first;
    if (unit >= 0x800) text += static_cast<char>(0xE0 | unit >> 12);
    if (unit >= 0x80) text += static_cast<char>((unit >= 0x800 ? 0x80 : 0xC0) | (unit >> 6 & 0x3F));
    text += static_cast<char>(unit >= 0x80 ? 0x80 | (unit & 0x3F) : unit);
  }
  return text;
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  std::size_t next = text.find(old);
  if (next == std::string::npos) return;
  std::string result;
  std::size_t done = 0;
  for (; next != std::string::npos; next = text.find(old, done)) {
    result.append(text, done, next - done).append(with);
    done = next + old.size();
  }
  text = std::move(result.append(text, done));
}

std::string read_plain_text(Input& input) {
  const std::string mark = input.peek(2);
  const bool is_utf16 = mark == "\xFF\xFE" || mark == "\xFE\xFF";
  const auto refuse_zero_in = [&](const std::string& text) {
    if (text.find('\0') == std::string::npos) return;
    input.fail("is not text: it has a zero byte on line " +
               to_string(1 + std::count(text.c_str(), text.c_str() + text.find('\0'), '\n')) +
               ". A binary file must be named .npy, .fvecs, .ivecs, .bvecs, .fbin, .ibin, .i8bin or .u8bin");
  };
  if (!is_utf16) refuse_zero_in(input.peek(4096));  // Before a huge file is read in vain.
  if (is_utf16 && input.size() % 2 != 0) input.fail("is truncated: it ends inside a UTF-16 character");
  std::string text = input.bytes(input.size(), "its text");
  if (is_utf16) text = from_utf16(text, mark[0] == '\xFE');
  refuse_zero_in(text);
  replace_all(text, "\xEF\xBB\xBF", "");                        // Byte-order marks, also those inside joined files.
  replace_all(text, "\xC2\xA0", " ");                           // No-break spaces.
  replace_all(text, "\xE2\x88\x92", "-");                       // Typographic minus signs.
  if (!text.empty() && text.back() == '\x1A') text.pop_back();  // DOS's end of file.
  return text;
}

bool is_comment(std::string_view line) {
  line = trimmed(line);
  return line[0] == '#' && (line.size() == 1 || line[1] == ' ' || line[1] == '#');
}

// Where the line that starts here ends. A cell in double quotes may hold line breaks.
std::size_t end_of_line(std::string_view text, std::size_t start) {
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  const auto ends_cell = [&](char c) {
    return ends_line(c) || std::string_view(",;|\t").find(c) != std::string_view::npos;
  };
  std::size_t at = start;
  for (; at < text.size() && !ends_line(text[at]); ++at) {
    if (text[at] != '"' || (at != start && !ends_cell(text[at - 1]))) continue;
    const std::size_t close = matching_quote(text, at);
    if (close != std::string_view::npos && (close + 1 == text.size() || ends_cell(text[close + 1]))) at = close;
  }
  return at;
}

std::size_t count_line_breaks(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < text.size(); ++i)
    count += text[i] == '\n' || (text[i] == '\r' && text.substr(i + 1, 1) != "\n") ? 1 : 0;
  return count;
}

// A title or a header has few numbers. A row of data with a typing error or a gap has many, and must be refused.
bool is_heading(const Cells& cells, std::size_t numbers_in_a_row) {
  const std::size_t numbers = count_numbers(cells) + std::count_if(cells.begin(), cells.end(), is_missing_number);
  const std::size_t gaps = std::count(cells.begin(), cells.end(), std::string_view());
  return numbers + gaps < cells.size() && 2 * numbers < numbers_in_a_row;
}

bool has_fraction(const Cells& cells) {
  return std::any_of(cells.begin(), cells.end(), [](std::string_view cell) {
    const double value = number_in(cell).value_or(0);
    return value != std::floor(value);
  });
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), lower_case(name)) != names.end();
}

}  // namespace

bool is_id_name(std::string_view name) {
  const std::string_view ending = name.substr(name.size() - std::min<std::size_t>(name.size(), 3));
  return is_one_of(name, {"", "#", "id", "idx", "index", "key", "name", "row", "unnamed: 0"}) ||
         is_one_of(ending, {"_id", " id"});
}

bool is_label_name(std::string_view name) {
  return is_one_of(name, {"label", "labels", "class", "category", "target"});
}

Table::Table(Input& input, std::optional<bool> numbered_header) : name_(input.name()), text_(read_plain_text(input)) {
  find_lines();
  find_separator_and_width();
  take_out_headings(numbered_header);
  if (lines_.empty()) input.fail("holds no rows of numbers");
  for (const std::string_view cell : split(lines_.back().text, separator_)) {
    const bool says_total = is_one_of(cell, {"total", "total:", "totals", "grand total", "sum", "average"});
    if (says_total && text_.find(cell) == static_cast<std::size_t>(cell.data() - text_.data())) {
      throw FileError(place(rows() - 1), quoted(cell) + " looks like a row of totals. Remove the row, or rename it");
    }
  }
  for (std::size_t i = 0, count = std::min(sampled_lines, rows()); i < count; ++i) {
    sample_.push_back(row(i * rows() / count));
  }
}

void Table::find_lines() {
  const std::string_view text = text_;
  for (std::size_t start = 0, number = 1; start < text.size();) {
    const std::size_t end = end_of_line(text, start);
    const std::string_view line = text.substr(start, end - start);
    // A spreadsheet saves an empty row as its separators.
    if (line.find_first_not_of(" \t,;|\"") != std::string_view::npos) lines_.push_back({line, number});
    number += 1 + count_line_breaks(line);
    start = end + (text.substr(end, 2) == "\r\n" ? 2 : 1);
  }
}

std::vector<Cells> Table::split_sample(char separator) const {
  std::vector<Cells> lines;
  for (std::size_t i = 0, count = std::min(sampled_lines, rows()); i < count; ++i) {
    const std::string_view line = lines_[rows() - 1 - i * rows() / count].text;
    if (!is_comment(line)) lines.push_back(split(line, separator));
  }
  return lines;
}

// The separator is the one that yields the most numbers, and the width is the one whose rows hold the most.
void Table::find_separator_and_width() {
  std::size_t most = 0;
  for (const char candidate : separators) {
    const std::size_t weight = candidate == blanks || candidate == ',' ? 1 : 2;  // These two also occur inside cells.
    std::size_t numbers = 0;
    for (const Cells& cells : split_sample(candidate))
      numbers += (cells.size() > 1 ? weight : 1) * count_numbers(cells);
    if (numbers > most) separator_ = candidate;
    most = std::max(most, numbers);
  }
  if (most == 0) throw FileError(name_, "holds no rows of numbers");

  std::map<std::size_t, std::size_t> numbers_at_width;
  most = 0;
  for (const Cells& cells : split_sample(separator_)) {
    const std::size_t numbers = count_numbers(cells), total = numbers_at_width[cells.size()] += numbers;
    if (total > most) width_ = cells.size();
    most = std::max(most, total);
  }
  for (const Cells& cells : split_sample(separator_)) {
    if (cells.size() == width_) numbers_in_a_row_ = std::max(numbers_in_a_row_, count_numbers(cells));
  }
}

// pandas names columns 0, 1, 2... unless told otherwise.
bool Table::is_numbered_header(std::size_t line, const Cells& cells, std::optional<bool> numbered_header) const {
  std::vector<double> numbers;
  bool has_known_name = false;
  for (const std::string_view cell : cells) {
    const std::optional<double> number = number_in(cell);
    if (number && !numbers.empty() && *number != numbers.back() + 1) return false;
    if (number) numbers.push_back(*number);
    has_known_name = has_known_name || (!cell.empty() && is_id_name(cell)) || is_label_name(cell);
  }
  if (numbers.empty() || (numbers[0] != 0 && numbers[0] != 1)) return false;
  // Its index has an empty name, which proves nothing if the whole column is empty.
  const Cells last = split(lines_.back().text, separator_);
  if (has_known_name || (cells[0].empty() && numbers[0] == 0 && !last.empty() && !last[0].empty())) return true;
  if (numbered_header) return *numbered_header;
  // A short run is more likely a small vector.
  if (numbers.size() < (numbers[0] == 0 ? 3U : 8U) || line + 1 == rows()) return false;
  if (has_fraction(last)) return true;
  throw FileError(place(line), "counts up from " + to_string(static_cast<int>(numbers[0])) +
                                   ", so it may number the columns or be a vector. Pass --header yes or --header no");
}

void Table::take_out_headings(std::optional<bool> numbered_header) {
  std::vector<Line> data;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const std::string_view text = lines_[i].text;
    bool skip = is_comment(text);
    if (data.empty()) {
      const Cells cells = split(skip ? text.substr(text.find('#') + 1) : text, separator_);
      const bool names_columns = is_heading(cells, numbers_in_a_row_) ||
                                 (!skip && header_.empty() && is_numbered_header(i, cells, numbered_header));
      if (names_columns && header_.empty() && cells.size() == width_) header_ = cells;
      skip = skip || names_columns;
    } else if (!skip && !header_.empty() && is_word(header_.back()) && text.find(header_.back()) != text.npos) {
      skip = split(text, separator_) == header_;  // Joined files repeat it.
    }
    if (skip) {
      skipped_.push_back(lines_[i].number);
    } else {
      data.push_back(lines_[i]);
    }
  }
  lines_ = std::move(data);
}

Cells Table::row(std::size_t index) const {
  Cells cells = split(lines_[index].text, separator_);
  if (cells.size() == width_) return cells;
  const bool may_be_cut = index + 1 == rows() && cells.size() < width_;
  throw FileError(place(index), quoted(lines_[index].text) + " has " + to_string(cells.size()) +
                                    " columns, but other rows have " + to_string(width_) +
                                    (may_be_cut ? ". The file is truncated, or has a footer" : ""));
}

}  // namespace example
