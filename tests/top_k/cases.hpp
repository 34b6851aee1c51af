// Rows to give top_k, and a stable sort on the host to compare it with. Elements of every type are held as their bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/support.hpp"

namespace top_k_test {

using clprim::Order;
using clprim::TopK;
using clprim::Type;
using Bits = std::vector<cl_uint>;

inline cl_uint bits_of(float value) {
  cl_uint bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline double number(cl_uint bits, Type type) {
  if (type == Type::u32) return bits;
  if (type == Type::i32) return static_cast<cl_int>(bits);
  if (type == Type::f32) {
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
  const cl_uint exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double magnitude = exponent == 31  ? (fraction == 0 ? HUGE_VAL : std::nan(""))
                           : exponent == 0 ? fraction / double{1 << 24}
                                           : (1024 + fraction) * double(1U << exponent) / double{1 << 25};
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

// The bits of the least and the greatest number of a type.
inline std::pair<cl_uint, cl_uint> ends_of(Type type) {
  if (type == Type::f32) return {bits_of(-HUGE_VALF), bits_of(HUGE_VALF)};
  if (type == Type::f16) return {0xFC00, 0x7C00};
  return type == Type::i32 ? std::pair{0x80000000U, 0x7FFFFFFFU} : std::pair{0U, 0xFFFFFFFFU};
}

enum class Pattern { random, ascending, descending, equal, narrow, three_values, outliers, periodic, specials };
inline constexpr Pattern all_patterns[] = {Pattern::random,   Pattern::ascending, Pattern::descending,
                                           Pattern::equal,    Pattern::narrow,    Pattern::three_values,
                                           Pattern::outliers, Pattern::periodic,  Pattern::specials};

inline std::size_t stride_of(const TopK& shape) { return shape.row_stride != 0 ? shape.row_stride : shape.columns; }

inline Bits make_rows(const TopK& shape, Pattern pattern, unsigned seed) {
  const cl_uint all = shape.type == Type::f16 ? 0xFFFF : 0xFFFFFFFF, sign = all / 2 + 1, middle = all / 4;
  const auto [least, greatest] = ends_of(shape.type);
  const cl_uint specials[] = {0, sign, 1, sign + 1, least, greatest, least + 1, greatest + 1, all, sign - 1};
  const std::size_t stride = stride_of(shape);
  Bits rows = test::random_bits<cl_uint>((shape.rows - 1) * stride + shape.columns, seed);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const cl_uint noise = rows[i];
    const auto column = static_cast<cl_uint>(i % stride);
    const auto slope = static_cast<cl_uint>(std::size_t{middle} * column / stride);
    const cl_uint by_pattern[] = {noise,
                                  slope,
                                  middle - slope,
                                  middle,
                                  middle + noise % 300,
                                  middle + noise % 3 * (all / 16),
                                  column % 1000 == 7 ? noise : middle + noise % 40,
                                  middle + column % 16 * 8 + noise % 2,
                                  specials[noise % std::size(specials)]};
    rows[i] = by_pattern[static_cast<int>(pattern)] & all;
  }
  return rows;
}

struct Results {
  Bits values, indices;
};

inline Results host_top_k(const Bits& rows, const TopK& shape, const Bits& lengths) {
  const bool largest = shape.order == Order::largest;
  const auto below = [](double a, double b) { return !std::isnan(a) && (std::isnan(b) || a < b); };
  Results results;
  for (std::size_t row = 0; row < shape.rows; ++row) {
    const cl_uint* bits = rows.data() + row * stride_of(shape);
    const std::size_t length = lengths.empty() ? shape.columns : std::min<std::size_t>(lengths[row], shape.columns);
    std::vector<double> numbers(length);
    std::transform(bits, bits + length, numbers.begin(), [&](cl_uint value) { return number(value, shape.type); });
    Bits order(length);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](cl_uint a, cl_uint b) {
      return largest ? below(numbers[b], numbers[a]) : below(numbers[a], numbers[b]);
    });
    order.resize(shape.k, clprim::no_row);
    const cl_uint padding = largest ? ends_of(shape.type).first : ends_of(shape.type).second;
    for (const cl_uint column : order) {
      results.indices.push_back(column);
      results.values.push_back(column == clprim::no_row ? padding : bits[column]);
    }
  }
  return results;
}

template <class Element>
Results device_top_k_of(const Bits& rows, TopK shape, const Bits& lengths, std::size_t offset) {
  const test::Array<Element> input(std::vector<Element>(rows.begin(), rows.end()), offset, CL_MEM_READ_ONLY);
  const test::Array<Element> values(shape.rows * shape.k, offset + 1, CL_MEM_WRITE_ONLY);
  const test::Array<cl_uint> indices(shape.rows * shape.k, offset + 2, CL_MEM_WRITE_ONLY);
  if (!lengths.empty()) shape.lengths = test::Array<cl_uint>(lengths, offset + 3, CL_MEM_READ_ONLY);
  test::workspace().top_k(input, values, indices, shape);
  const std::vector<Element> elements = values.read();
  return {{elements.begin(), elements.end()}, indices.read()};
}

inline Results device_top_k(const Bits& rows, const TopK& shape, const Bits& lengths = {}, std::size_t offset = 0) {
  return shape.type == Type::f16 ? device_top_k_of<cl_ushort>(rows, shape, lengths, offset)
                                 : device_top_k_of<cl_uint>(rows, shape, lengths, offset);
}

inline void check_rows(const Bits& rows, const TopK& shape, const Bits& lengths = {}, std::size_t offset = 0) {
  INFO(shape.rows, " x ", shape.columns, ", k ", shape.k, ", stride ", shape.row_stride, ", type ",
       static_cast<int>(shape.type), ", order ", static_cast<int>(shape.order), ", offset ", offset);
  const Results got = device_top_k(rows, shape, lengths, offset), expected = host_top_k(rows, shape, lengths);
  INFO(test::route());
  CHECK_SAME(got.indices, expected.indices);
  CHECK_SAME(got.values, expected.values);
}

inline void check_pattern(const TopK& shape, Pattern pattern, const Bits& lengths = {}, std::size_t offset = 0) {
  INFO("pattern ", static_cast<int>(pattern));
  check_rows(make_rows(shape, pattern, static_cast<unsigned>(shape.columns + shape.k)), shape, lengths, offset);
}

}  // namespace top_k_test
