// NumPy's .npy: a magic string, a version, a Python dict that describes the array, then the array.
#include <algorithm>
#include <charconv>

#include "vector_search/files/input.hpp"

namespace example {
namespace {

// The dict, such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class Header {
 public:
  explicit Header(Input& input) : input_(input) {
    if (input.bytes(npy_magic.size(), "its header") != npy_magic) input.fail("does not start as a .npy file does");
    const std::size_t version = input.unsigned_number(2, "its header") & 0xFF;
    if (version < 1 || version > 3) input.fail("has the unknown .npy version " + std::to_string(version));
    text_ = input.bytes(input.unsigned_number(version == 1 ? 2 : 4, "its header"), "its header");
    text_.erase(std::remove(text_.begin(), text_.end(), ' '), text_.end());
    std::replace(text_.begin(), text_.end(), '"', '\'');
  }

  Element element() const {
    const std::string type = field("'descr':'", '\'', "plain element type");
    if (type.size() == 3 && std::string_view("<>|=").find(type[0]) != std::string_view::npos) {
      const Element found{type[1] == 'b' ? 'u' : type[1], static_cast<std::size_t>(type[2] - '0'), type[0] == '>'};
      const bool is_wide = found.bytes == 2 || found.bytes == 4 || found.bytes == 8;
      if (found.kind == 'f' && is_wide) return found;
      if ((found.kind == 'i' || found.kind == 'u') && (is_wide || found.bytes == 1)) return found;
    }
    input_.fail("has the element type '" + type.substr(0, 16) + "'; integers and floats of up to 64 bits can be read");
  }

  bool fortran_order() const {
    if (text_.find("'fortran_order':True") != std::string::npos) return true;
    if (text_.find("'fortran_order':False") == std::string::npos) input_.fail("its header has no fortran_order");
    return false;
  }

  std::vector<std::size_t> shape() const {
    const std::string tuple = field("'shape':(", ')', "shape");
    std::vector<std::size_t> lengths;
    for (const char *next = tuple.data(), *end = next + tuple.size(); next != end;) {
      const auto [after, error] = std::from_chars(next, end, lengths.emplace_back());
      if (error != std::errc()) input_.fail("its header has the impossible shape (" + tuple.substr(0, 64) + ")");
      next = after;
      if (next != end && *next == 'L') ++next;  // Python 2 marked its integers.
      if (next != end && *next == ',') ++next;
    }
    return lengths;
  }

 private:
  std::string field(std::string_view opening, char closing, const std::string& what) const {
    const std::size_t key = text_.find(opening), start = key + opening.size();
    const std::size_t end = key == std::string::npos ? key : text_.find(closing, start);
    if (end == std::string::npos) input_.fail("its header has no " + what);
    return text_.substr(start, end - start);
  }

  const Input& input_;
  std::string text_;
};

void columns_to_rows(Vectors& vectors) {
  const auto transpose = [&](auto& all) {
    const auto by_column = all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = by_column[i % vectors.dim * vectors.rows + i / vectors.dim];
  };
  std::visit(transpose, vectors.values);
}

}  // namespace

Vectors read_npy(Input& input) {
  const Header header(input);
  const Element element = header.element();
  const bool by_column = header.fortran_order();
  const std::vector<std::size_t> shape = header.shape();
  if (shape.empty() || shape.size() > 2) {
    input.fail("has " + std::to_string(shape.size()) + " axes; reshape it to (rows, dim)");
  }
  Vectors vectors = input.rest_as_vectors(shape.size() == 2 ? shape[0] : 1, shape.back(), element);
  if (by_column) columns_to_rows(vectors);
  return vectors;
}

}  // namespace example
