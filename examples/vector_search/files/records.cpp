#include "vector_search/files/records.hpp"

#include <csv.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "vector_search/files/vectors.hpp"

namespace example {
namespace {

constexpr std::size_t npos = std::string::npos;
constexpr char no_quote = '\0';

std::size_t end_of_line(std::string_view text, std::size_t start) {
  return std::find_if(text.begin() + start, text.end(), [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
}

struct Parsed {
  Cells cells;
  std::size_t last_line = 0, end = 0;  // Where that line starts and ends.
  bool keeps_empty = false, has_ended = false;
};

// The first record, or nothing if its quotes are not those of CSV. libcsv cannot be stopped, so it is fed by lines.
std::optional<Parsed> parse(std::string_view text, char separator, char quote, int strictness = CSV_STRICT) {
  Parsed found;
  found.keeps_empty = separator != blanks;
  const auto add = [](void* cell, std::size_t size, void* state) {
    Parsed& so_far = *static_cast<Parsed*>(state);
    if (cell != nullptr || so_far.keeps_empty) so_far.cells.emplace_back(trimmed({static_cast<char*>(cell), size}));
  };
  const auto end = [](int, void* state) { static_cast<Parsed*>(state)->has_ended = true; };
  csv_parser parser;
  csv_init(&parser, static_cast<unsigned char>(strictness | CSV_REPALL_NL | CSV_EMPTY_IS_NULL));
  csv_set_delim(&parser, separator);
  csv_set_quote(&parser, quote);
  for (std::size_t at = 0; at <= text.size() && !found.has_ended && csv_error(&parser) == 0; at = found.end + 1) {
    found.last_line = at;
    found.end = end_of_line(text, at);
    const std::string line =
        std::string(text.substr(at, found.end - at)) + (found.end < text.size() ? text[found.end] : '\n');
    csv_parse(&parser, line.data(), line.size(), add, end, &found);
  }
  csv_free(&parser);
  return found.has_ended ? std::optional(std::move(found)) : std::nullopt;
}

// Lines of full width with numbers in the same columns are rows, though the first opens a quote and the last closes it.
bool are_rows(std::string_view first, std::string_view last, std::size_t width) {
  const Cells a = split(first, '\t'), b = split(last, '\t');
  const auto agree = [](const std::string& x, const std::string& y) {
    return (values_in(x) > 0) == (values_in(y) > 0);
  };
  return a.size() == width && count_values(a) > 0 && std::equal(a.begin(), a.end(), b.begin(), b.end(), agree);
}

// Valid CSV is taken at its word, but for tabs: most programs that write them quote nothing, and text seldom has one.
std::string_view first_record(std::string_view text, char separator) {
  const std::string_view line = text.substr(0, end_of_line(text, 0));
  if (separator == blanks || line.find('"') == npos) return line;
  const std::optional<Parsed> parsed = parse(text, separator, '"');
  if (!parsed || parsed->last_line == 0) return line;
  const std::string_view whole = text.substr(0, parsed->end);
  return separator == '\t' && are_rows(line, whole.substr(parsed->last_line), parsed->cells.size()) ? line : whole;
}

}  // namespace

std::string decode_text(const std::string& name, std::string bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const auto size = static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), INT32_MAX));
  const char* const encoding = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  if (encoding != nullptr && encoding != std::string_view("UTF-8")) {
    if (size == INT32_MAX) throw FileError(name, std::string("is too large for ") + encoding + ". Save it as UTF-8");
    const icu::UnicodeString text(bytes.data(), size, encoding);
    text.toUTF8String(bytes.erase());
  }
  if (bytes.find('\0') != npos) {
    throw FileError(name,
                    "is not text: it has a zero byte. Unpack an archive, and save a workbook as CSV. Binary files "
                    "are .npy, .fvecs, .ivecs, .bvecs, .fbin, .ibin, .i8bin, .u8bin or word2vec's .bin");
  }
  // Byte-order marks, also inside joined files; no-break spaces; typographic minus signs; DOS's end of file.
  for (const auto& [from, to] : {std::pair{"\uFEFF", ""}, {"\u00A0", " "}, {"\u2212", "-"}, {"\x1A", ""}}) {
    if (bytes.find(from) != npos) boost::replace_all(bytes, from, to);
  }
  return bytes;
}

std::vector<Record> find_records(std::string_view text, char separator, std::size_t limit) {
  std::vector<Record> records;
  const char line_break = text.find('\n') == npos ? '\r' : '\n';
  for (std::size_t start = 0, line = 1; start < std::min(text.size(), limit);) {
    const std::string_view record = first_record(text.substr(start), separator);
    const std::size_t end = start + record.size();
    if (record.find_first_not_of(separator == '\t' ? " " : " \t") != npos) records.push_back({record, line});
    line += 1 + std::count(record.begin(), record.end(), line_break);
    start = end + (text.substr(end, 2) == "\r\n" ? 2 : 1);
  }
  return records;
}

Cells split(std::string_view record, char separator) {
  std::string text(record);
  if (separator == blanks) std::replace(text.begin(), text.end(), '\t', ' ');
  const char quote = text.find('"') == npos ? '\'' : '"';
  if (std::optional<Parsed> strict = parse(text, separator, quote)) return std::move(strict->cells);
  // Word lists and tab-separated files quote nothing, and people quote only some cells. Text must not swallow values.
  const std::optional<Parsed> loose = parse(text, separator, quote, 0);
  const Cells unquoted = parse(text, separator, no_quote).value().cells;
  return loose && count_values(loose->cells) >= count_values(unquoted) ? loose->cells : unquoted;
}

}  // namespace example
