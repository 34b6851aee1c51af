// Opens a file and chooses its reader. The vecs and bin families, which need few words, are here too.
#include <algorithm>
#include <cerrno>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "vector_search/files/cells.hpp"
#include "vector_search/files/input.hpp"

namespace example {
namespace {

using std::to_string;

constexpr std::size_t count_bytes = 4;  // Of every rows, dim and k in these formats.
constexpr Element f32{'f', 4}, i32{'i', 4}, i8{'i', 1}, u8{'u', 1};

// Each row is its dim, then its values.
Vectors read_vecs(Input& input, Element element) {
  const std::size_t dim = input.unsigned_number(count_bytes, "the dim of row 0");
  const std::size_t row_bytes = count_bytes + dim * element.bytes, rows = input.size() / row_bytes;
  if (input.size() % row_bytes != 0) {
    input.fail("is truncated, or its rows differ in dim: row 0 claims " + to_string(dim) +
               " values, which makes rows " + to_string(row_bytes) + " bytes long, but the file ends at byte " +
               to_string(input.size()) + ", inside row " + to_string(rows));
  }
  Vectors vectors = input.start_vectors(rows, dim, element);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t start = input.position();
    const std::size_t own_dim = row == 0 ? dim : input.unsigned_number(count_bytes, "a dim");
    if (own_dim != dim) {
      input.fail("row " + to_string(row) + ", at byte " + to_string(start) + ", has the dim " + to_string(own_dim) +
                 ", but row 0 has " + to_string(dim));
    }
    input.append(vectors, dim, element);
  }
  return vectors;
}

// Rows, dim, then the values. In a big-ann ground truth as many distances follow, which recall does not need.
Vectors read_bin(Input& input, Element element, bool may_have_distances = false) {
  const std::size_t rows = input.unsigned_number(count_bytes, "its header");
  const std::size_t dim = input.unsigned_number(count_bytes, "its header");
  constexpr std::size_t pair_bytes = i32.bytes + f32.bytes;
  if (!may_have_distances || input.remaining() % pair_bytes != 0 || input.remaining() / pair_bytes != rows * dim) {
    return input.rest_as_vectors(rows, dim, element);
  }
  Vectors vectors = input.start_vectors(rows, dim, element);
  input.append(vectors, rows * dim, element);
  return vectors;
}

std::optional<Vectors> read_binary(Input& input) {
  const std::string ending = extension_of(input.name());
  if (ending == ".npy" || input.peek(npy_magic.size()) == npy_magic) return read_npy(input);
  if (ending == ".fvecs") return read_vecs(input, f32);
  if (ending == ".ivecs") return read_vecs(input, i32);
  if (ending == ".bvecs") return read_vecs(input, u8);
  if (ending == ".fbin") return read_bin(input, f32);
  if (ending == ".i8bin") return read_bin(input, i8);
  if (ending == ".u8bin") return read_bin(input, u8);
  return std::nullopt;
}

// Big-ann ground truths go by many names. Their k, unlike any text, has two zero bytes at its top.
bool looks_like_ground_truth(Input& input) {
  const std::string header = input.peek(2 * count_bytes);
  return header.size() == 2 * count_bytes && header[6] == 0 && header[7] == 0;
}

Vectors checked(Vectors vectors) {
  const auto first_unusable = [](const auto& all) -> std::size_t {
    const auto is_usable = [](double value) { return std::abs(value) <= FLT_MAX; };
    return std::find_if_not(all.begin(), all.end(), is_usable) - all.begin();
  };
  const std::size_t index = std::visit(first_unusable, vectors.values);
  if (index == vectors.rows * vectors.dim) return vectors;
  throw FileError(vectors, index, std::isfinite(vectors.at(index)) ? "is out of a float's range" : "is not finite");
}

std::ifstream open(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw FileError(path, "is a folder");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw FileError(path, std::string("cannot be opened: ") + std::strerror(errno));
  return stream;
}

}  // namespace

std::string extension_of(const std::string& name) {
  return lower_case(std::filesystem::path(name).extension().string());
}

Vectors read_vectors(std::istream& stream, const std::string& name, const TextOptions& options) {
  Input input(stream, name);
  if (extension_of(name) == ".ibin") return read_bin(input, i32);
  std::optional<Vectors> binary = read_binary(input);
  return checked(binary ? std::move(*binary) : read_text(input, options));
}

Vectors read_neighbours(std::istream& stream, const std::string& name) {
  Input input(stream, name);
  if (std::optional<Vectors> binary = read_binary(input)) return checked(std::move(*binary));
  if (extension_of(name) == ".ibin" || looks_like_ground_truth(input)) return read_bin(input, i32, true);
  TextOptions options;
  options.numbered_header = false;  // 0, 1, 2... is a likely list of neighbours.
  return checked(read_text(input, options));
}

Vectors read_vectors(const std::string& path, const TextOptions& options) {
  std::ifstream stream = open(path);
  return read_vectors(stream, path, options);
}

Vectors read_neighbours(const std::string& path) {
  std::ifstream stream = open(path);
  return read_neighbours(stream, path);
}

}  // namespace example
