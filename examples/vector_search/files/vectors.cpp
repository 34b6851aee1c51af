#include "vector_search/files/vectors.hpp"

#include <algorithm>
#include <sstream>

namespace example {

using std::to_string;

FileError::FileError(const Vectors& vectors, std::size_t index, const std::string& reason)
    : FileError(vectors.place(index), "the value " + vectors.text_at(index) + " " + reason) {}

double Vectors::at(std::size_t index) const {
  return std::visit([index](const auto& all) { return static_cast<double>(all[index]); }, values);
}

std::string Vectors::place(std::size_t index) const {
  const std::size_t row = index / dim, column = index % dim;
  if (lines.empty()) return name + ", element [" + to_string(row) + ", " + to_string(column) + "]";
  return name + ", line " + to_string(lines[row]) + ", column " + to_string(columns[column]);
}

std::string Vectors::text_at(std::size_t index) const {
  std::ostringstream text;
  text.precision(std::holds_alternative<std::vector<float>>(values) ? 8 : 15);
  text << at(index);
  return text.str();
}

void Vectors::drop_doubtful_columns() {
  for (const DoubtfulColumn& dropped : doubtful) {
    const auto found = std::find(columns.begin(), columns.end(), dropped.column);
    const std::size_t position = found - columns.begin();
    auto& all = std::get<std::vector<double>>(values);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (i % dim != position) all[kept++] = all[i];
    }
    all.resize(kept);
    columns.erase(found);
    --dim;
    notes.push_back("left out column " + to_string(dropped.column) + ", which " + dropped.reason);
  }
  doubtful.clear();
}

}  // namespace example
