#include "vector_search/files/cells.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

namespace example {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view white_space = " \t";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool separates(char c, char separator) { return c == separator || (separator == blanks && c == '\t'); }

std::size_t skip_padding(std::string_view line, std::size_t at, char separator) {
  while (at < line.size() && (line[at] == ' ' || (line[at] == '\t' && separator != '\t'))) ++at;
  return at;
}

// Where the quote that opens a cell at `start` closes, if it does so at the end of a cell.
std::size_t closing_quote(std::string_view line, std::size_t start, char separator) {
  if (line[start] != '"' && line[start] != '\'') return npos;
  const std::size_t close = matching_quote(line, start);
  if (close == npos) return npos;
  const std::size_t after = separator == blanks ? close + 1 : skip_padding(line, close + 1, separator);
  return after == line.size() || separates(line[after], separator) ? close : npos;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(white_space);
  return first == npos ? std::string_view() : text.substr(first, text.find_last_not_of(white_space) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string quoted(std::string_view cell) {
  constexpr std::size_t longest = 40;
  return '"' + std::string(cell.substr(0, longest)) + (cell.size() > longest ? "...\"" : "\"");
}

std::size_t matching_quote(std::string_view text, std::size_t opening) {
  const char quote = text[opening];
  std::size_t close = text.find(quote, opening + 1);
  while (close != npos && close + 1 < text.size() && text[close + 1] == quote) close = text.find(quote, close + 2);
  return close;
}

Cells split(std::string_view line, char separator) {
  Cells cells;
  for (std::size_t start = skip_padding(line, 0, separator); start < line.size();) {
    const std::size_t close = closing_quote(line, start, separator);
    std::size_t end = close == npos ? start : close;
    while (end < line.size() && !separates(line[end], separator)) ++end;
    cells.push_back(
        trimmed(close == npos ? line.substr(start, end - start) : line.substr(start + 1, close - start - 1)));
    start = skip_padding(line, end + 1, separator);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> number_in(std::string_view cell) {
  if (cell.empty()) return std::nullopt;
  const char* const end = cell.data() + cell.size();
  int whole = 0;
  if (const auto [after, error] = std::from_chars(cell.data(), end, whole); after == end && error == std::errc()) {
    return whole;
  }
  // strtod would also take hexadecimal, "nan" and "inf".
  if (cell.find_first_not_of("0123456789+-.,eE") != npos || cell.back() == ',') return std::nullopt;
  std::string text(cell);
  std::replace(text.begin(), text.end(), ',', '.');
  char* after = nullptr;
  const double value = std::strtod(text.c_str(), &after);
  return after == text.c_str() + text.size() ? std::optional(value) : std::nullopt;
}

bool may_have_thousands_comma(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("+-"), comma = cell.find(',');
  return comma != npos && comma > first && comma - first <= 3 && cell[first] != '0' && cell.size() == comma + 4 &&
         std::all_of(cell.begin() + comma + 1, cell.end(), is_digit);
}

bool is_missing_number(std::string_view cell) {
  const std::string word = lower_case(cell.substr(std::min(cell.find_first_not_of("+-#"), cell.size())));
  for (const char* marker : {"nan", "inf", "infinity", "na", "n/a", "null", "none"}) {
    if (word == marker) return true;
  }
  return false;
}

std::size_t count_numbers(const Cells& cells) {
  return std::count_if(cells.begin(), cells.end(), [](std::string_view cell) { return number_in(cell).has_value(); });
}

bool is_word(std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; };
  // Numbers in brackets, or parted by another separator than the file's, must not pass for a name and be left out.
  const std::size_t first = cell.find_first_not_of("[({"), last = cell.find_last_not_of("])}");
  const std::string_view inside = first == npos || last == npos ? "" : cell.substr(first, last + 1 - first);
  for (const char separator : separators) {
    const Cells parts = split(inside, separator);
    const std::size_t numbers = count_numbers(parts);
    if (numbers > 0 && numbers + (separator == blanks ? 0 : 1) >= parts.size()) return false;
  }
  return std::any_of(inside.begin(), inside.end(), is_letter) && !is_missing_number(inside);
}

}  // namespace example
