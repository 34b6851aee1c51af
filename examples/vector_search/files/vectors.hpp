// Files of vectors: .npy, the vecs and bin families, and delimited text.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace example {

struct Vectors;

// A file that cannot be used. The message starts with its name and, if there is one, the place in it.
struct FileError : std::runtime_error {
  FileError(const std::string& where, const std::string& reason) : std::runtime_error(where + ": " + reason) {}
  // About one value, such as "a.csv, line 7, column 3: the value 0.5 is not a whole number".
  FileError(const Vectors& vectors, std::size_t index, const std::string& reason);
};

// Row-major. Text, and integers wider than a byte, are held as doubles.
using Values =
    std::variant<std::vector<std::int8_t>, std::vector<std::uint8_t>, std::vector<float>, std::vector<double>>;

// The first or last column of a text file, where it may be an id or a label rather than part of the vectors.
struct DoubtfulColumn {
  std::size_t column;  // In the file, from 1.
  std::string reason;  // Such as "counts up like an id".
};

struct Vectors {
  std::string name;
  std::size_t rows = 0, dim = 0;
  Values values;

  // Of text alone.
  std::vector<std::size_t> lines, columns;  // Where each row and each of its values stands, from 1.
  std::vector<std::string> names;           // Of those columns, if there is a header.
  std::vector<std::string> labels;          // One a row, if there is a label column.
  std::vector<DoubtfulColumn> doubtful;
  std::vector<std::string> notes;  // What the reader left out, for the user to see.

  double at(std::size_t index) const;
  std::string text_at(std::size_t index) const;
  // Such as "a.csv, line 7, column 3" or "a.npy, element [6, 2]".
  std::string place(std::size_t index) const;
  // Of text alone. Keeps the values at these positions of each vector, in this order.
  void select(const std::vector<std::size_t>& positions);
  void drop_doubtful_columns();
};

// What a text file cannot say for itself. A column is "first", "last", a number from 1 or a name in the header.
struct TextOptions {
  std::vector<std::string> id_columns;  // Left out of the vectors. "none": every column of numbers is data.
  std::string label_column;
  std::optional<bool> numbered_header;  // Whether a first row of 0, 1, 2... names the columns.
  std::size_t known_dim = 0;            // A file that has this dim as it stands lacks the columns named above.
};

// The name's ending gives the format, and anything unknown is text. Every value is finite and within a float's range.
Vectors read_vectors(const std::string& path, const TextOptions& options = {});
Vectors read_vectors(std::istream& stream, const std::string& name, const TextOptions& options = {});

// Row numbers, a row of them for each query: any of the formats above, or a big-ann ground truth.
Vectors read_neighbours(const std::string& path);
Vectors read_neighbours(std::istream& stream, const std::string& name);

// The ending of a name in lower case, such as ".npy".
std::string extension_of(const std::string& name);

}  // namespace example
