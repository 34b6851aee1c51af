// A file of known size, from which the readers take bytes and numbers.
#pragma once

#include <istream>
#include <sstream>

#include "vector_search/files/progress.hpp"
#include "vector_search/files/vectors.hpp"

namespace example {

// How a file stores one number.
struct Element {
  char kind;  // As NumPy has it: 'i', 'u' or 'f'.
  std::size_t bytes;
  bool big_endian = false;
};

class Input {
 public:
  // A stream that cannot seek, such as a pipe, is first read into memory.
  Input(std::istream& stream, const std::string& name);

  const std::string& name() const { return name_; }
  std::size_t size() const { return size_; }
  std::size_t position() const { return position_; }
  std::size_t remaining() const { return size_ - position_; }
  [[noreturn]] void fail(const std::string& reason) const { throw FileError(name_, reason); }

  // The next `count` bytes or as many as there are, which stay unread.
  std::string peek(std::size_t count);
  // `what` names the part of the file, for the message if it ends there.
  std::string bytes(std::size_t count, const std::string& what);
  std::size_t unsigned_number(std::size_t width, const std::string& what);

  // Room for `rows` vectors, none of them read yet. Check first that the file can hold them.
  Vectors start_vectors(std::size_t rows, std::size_t dim, Element element) const;
  void append(Vectors& vectors, std::size_t count, Element element);
  // The rest of the file, which must be exactly what its header claims.
  Vectors rest_as_vectors(std::size_t rows, std::size_t dim, Element element);

 private:
  void read(void* target, std::size_t count);

  std::string name_;
  std::stringstream copy_;
  std::istream& stream_;
  std::size_t size_, position_ = 0;
  Progress progress_;
};

// The readers that have files of their own.
inline constexpr std::string_view npy_magic = "\x93NUMPY";
Vectors read_npy(Input& input);
Vectors read_text(Input& input, const TextOptions& options);

}  // namespace example
