// Delimited text as people save it: which of its lines are the header and the rows of data.
#pragma once

#include "vector_search/files/records.hpp"

namespace example {

class Table {
 public:
  // `numbered_header` says whether a first row of 0, 1, 2... is a header, where nothing else does.
  // `starts_with_ids` says that the user has left the first column out of the vectors.
  Table(const std::string& file, std::string_view text, std::optional<bool> numbered_header, bool starts_with_ids);

  // Exactly `width` cells, or a FileError.
  Cells row(std::size_t index) const;
  // Such as "a.csv, line 7".
  std::string place(std::size_t row) const { return name + ", line " + std::to_string(records[row].line); }

  std::string name;
  std::vector<Record> records;  // The rows of data.
  std::size_t width = 0;
  Cells header;                // `width` names, or none.
  std::size_t stated_dim = 0;  // From a first line "rows dim", as word-vector files have.
  std::vector<Cells> sample;   // Rows from all over the file, enough to tell what a column holds.
  std::vector<std::string>
      notes;  // For the user: the lines that were skipped, or that may not have been meant as rows.

 private:
  void find_width();
  bool is_heading(const Cells& cells) const;
  bool is_numbered_header(std::size_t index, const Cells& cells, std::optional<bool> numbered_header) const;
  bool has_vectors() const;
  bool is_text_alone(std::string_view line) const;
  bool is_row_despite_hash(std::string_view line, bool is_in_table, bool starts_with_ids) const;
  void take_out_counts();
  void take_out_headings(std::optional<bool> numbered_header, bool starts_with_ids);
  void refuse_totals(std::string_view text) const;
  void take_sample();
  void note(const std::vector<std::size_t>& lines, std::size_t after, std::size_t before, std::string form);

  char separator_;
  bool ends_its_line_;
  Cells typical_;                     // The row with the most values, less its blank cells at the end.
  std::size_t room_ = 0;              // How many cells such rows have with those.
  bool starts_with_text_ = false;     // Whether most rows do.
  std::vector<std::size_t> skipped_;  // The lines of titles, headers and comments.
};

}  // namespace example
