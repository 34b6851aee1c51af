// Delimited text as people save it: finds the separator, the header and the rows of data.
#pragma once

#include "vector_search/files/cells.hpp"
#include "vector_search/files/input.hpp"

namespace example {

class Table {
 public:
  // `numbered_header` says whether a first row of 0, 1, 2... is a header, where nothing else does.
  Table(Input& input, std::optional<bool> numbered_header);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  std::size_t rows() const { return lines_.size(); }
  std::size_t width() const { return width_; }
  std::size_t line_number(std::size_t row) const { return lines_[row].number; }
  // Exactly width() cells, or a FileError.
  Cells row(std::size_t index) const;
  // Some rows from all over the file, enough to tell what a column holds.
  const std::vector<Cells>& sample() const { return sample_; }
  // width() names, or none.
  const Cells& header() const { return header_; }
  // The numbers of the lines that were neither blank nor data: titles, headers and comments.
  const std::vector<std::size_t>& skipped() const { return skipped_; }

  // Such as "a.csv, line 7".
  std::string place(std::size_t row) const { return name_ + ", line " + std::to_string(line_number(row)); }

 private:
  struct Line {
    std::string_view text;
    std::size_t number;
  };

  void find_lines();
  std::vector<Cells> split_sample(char separator) const;
  void find_separator_and_width();
  bool is_numbered_header(std::size_t line, const Cells& cells, std::optional<bool> numbered_header) const;
  void take_out_headings(std::optional<bool> numbered_header);

  std::string name_, text_;
  std::vector<Line> lines_;
  char separator_ = ',';
  std::size_t width_ = 0, numbers_in_a_row_ = 0;
  std::vector<Cells> sample_;
  Cells header_;
  std::vector<std::size_t> skipped_;
};

// Whether a header calls a column something like "id", or something like "label".
bool is_id_name(std::string_view name);
bool is_label_name(std::string_view name);

}  // namespace example
