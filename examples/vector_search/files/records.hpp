// From bytes to records and cells: ICU decodes, and libcsv splits.
#pragma once

#include "vector_search/files/cells.hpp"

namespace example {

// As a separator, this stands for any run of spaces and tabs.
inline constexpr char blanks = ' ';

// UTF-8, or the bytes as they are if no byte-order mark names their encoding.
std::string decode_text(const std::string& name, std::string bytes);

// A line, or several where a quoted cell holds line breaks.
struct Record {
  std::string_view text;
  std::size_t line;  // Its first, from 1.
};

// Those that start in the first `limit` bytes, less those of spaces alone.
std::vector<Record> find_records(std::string_view text, char separator, std::size_t limit = std::string::npos);
// Cells lose their quotes and the space around them.
Cells split(std::string_view record, char separator);

}  // namespace example
