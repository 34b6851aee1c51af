#include "vector_search/files/input.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace example {
namespace {

using std::to_string;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the readers and writers copy little-endian numbers");

constexpr std::size_t chunk_bytes = std::size_t{1} << 20;

std::istream& seekable(std::istream& stream, std::stringstream& copy) {
  if (stream.seekg(0, std::ios::end) && stream.tellg() >= 0) return stream;
  stream.clear();
  copy << stream.rdbuf();
  copy.clear();  // Copying nothing counts as a failure.
  return copy;
}

std::size_t size_of(std::istream& stream) {
  const std::streamoff size = stream.seekg(0, std::ios::end).tellg();
  stream.seekg(0);
  return static_cast<std::size_t>(std::max<std::streamoff>(size, 0));
}

double half_value(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class Number>
double value_as(std::uint64_t bits) {
  Number number;
  std::memcpy(&number, &bits, sizeof number);
  return static_cast<double>(number);
}

double decode(char* bytes, Element element) {
  if (element.big_endian) std::reverse(bytes, bytes + element.bytes);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, element.bytes);
  if (element.kind == 'u') return static_cast<double>(bits);
  const bool is_float = element.kind == 'f';
  if (element.bytes == 2) return is_float ? half_value(bits) : value_as<std::int16_t>(bits);
  if (element.bytes == 4) return is_float ? value_as<float>(bits) : value_as<std::int32_t>(bits);
  return is_float ? value_as<double>(bits) : value_as<std::int64_t>(bits);
}

// Whether Values holds this element just as the file does.
bool needs_no_decoding(Element element) {
  return element.bytes == 1 || (element.kind == 'f' && element.bytes >= 4 && !element.big_endian);
}

Values empty_values(Element element) {
  if (element.bytes == 1 && element.kind == 'i') return std::vector<std::int8_t>();
  if (element.bytes == 1) return std::vector<std::uint8_t>();
  if (element.kind == 'f' && element.bytes <= 4) return std::vector<float>();
  return std::vector<double>();
}

}  // namespace

Input::Input(std::istream& stream, const std::string& name)
    : name_(name), stream_(seekable(stream, copy_)), size_(size_of(stream_)), progress_("Reading " + name, size_) {
  if (size_ == 0) fail("is empty");
}

void Input::read(void* target, std::size_t count) {
  for (std::size_t done = 0; done < count; done += chunk_bytes) {
    const std::size_t part = std::min(chunk_bytes, count - done);
    if (!stream_.read(static_cast<char*>(target) + done, static_cast<std::streamsize>(part))) {
      fail("cannot be read past byte " + to_string(position_ + stream_.gcount()));
    }
    position_ += part;
    progress_.reach(position_);
  }
}

std::string Input::peek(std::size_t count) {
  std::string next = bytes(std::min(count, remaining()), "");
  position_ -= next.size();
  stream_.seekg(static_cast<std::streamoff>(position_));
  return next;
}

std::string Input::bytes(std::size_t count, const std::string& what) {
  if (count > remaining()) fail("is truncated: it ends at byte " + to_string(size_) + ", inside " + what);
  std::string result(count, '\0');
  read(result.data(), count);
  return result;
}

std::size_t Input::unsigned_number(std::size_t width, const std::string& what) {
  return static_cast<std::size_t>(decode(bytes(width, what).data(), {'u', width}));
}

Vectors Input::start_vectors(std::size_t rows, std::size_t dim, Element element) const {
  if (rows == 0 || dim == 0) fail("holds no vectors: its shape is " + to_string(rows) + " x " + to_string(dim));
  Vectors vectors;
  vectors.name = name_;
  vectors.rows = rows;
  vectors.dim = dim;
  vectors.values = empty_values(element);
  std::visit([&](auto& all) { all.reserve(rows * dim); }, vectors.values);
  return vectors;
}

void Input::append(Vectors& vectors, std::size_t count, Element element) {
  const auto append_to = [&](auto& all) {
    std::size_t next = all.size();
    all.resize(next + count);
    if (needs_no_decoding(element)) return read(&all[next], count * element.bytes);
    while (next < all.size()) {
      std::string chunk = bytes(std::min(chunk_bytes, (all.size() - next) * element.bytes), "its data");
      for (std::size_t at = 0; at < chunk.size(); at += element.bytes) {
        all[next++] = static_cast<std::decay_t<decltype(all[0])>>(decode(&chunk[at], element));
      }
    }
  };
  std::visit(append_to, vectors.values);
}

Vectors Input::rest_as_vectors(std::size_t rows, std::size_t dim, Element element) {
  const std::string claim = "its header claims " + to_string(rows) + " x " + to_string(dim) + " values of " +
                            to_string(8 * element.bytes) + " bits";
  if (dim != 0 && rows > remaining() / element.bytes / dim) {
    fail("is truncated or has a wrong header: " + claim + ", but it ends at byte " + to_string(size_) + ", after " +
         to_string(remaining() / element.bytes / dim) + " whole rows");
  }
  const std::size_t end = position_ + rows * dim * element.bytes;
  if (end != size_) {
    fail(claim + ", which end at byte " + to_string(end) + ", but it has " + to_string(size_) + " bytes");
  }
  Vectors vectors = start_vectors(rows, dim, element);
  append(vectors, rows * dim, element);
  return vectors;
}

}  // namespace example
