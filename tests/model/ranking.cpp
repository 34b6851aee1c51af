// Sorts and top-k.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/operations.hpp"
#include "model/shared.hpp"
#include "runtime/half.hpp"

namespace model {
namespace {

using clprim::no_row;
using clprim::Type;
using clprim::Waits;
using clprim::Workspace;

// Orders as top_k does: every NaN is equal, and above infinity.
double top_k_key(Type type, cl_uint bits) {
  if (type == Type::i32) return static_cast<cl_int>(bits);
  float value = clprim::detail::half_to_float(static_cast<cl_ushort>(bits));
  if (type == Type::f32) std::memcpy(&value, &bits, sizeof value);
  return std::isnan(value) ? 2e300 : std::clamp<double>(value, -1e300, 1e300);
}

cl_uint top_k_padding(Type type, bool largest) {
  if (type == Type::i32) return largest ? 0x80000000 : 0x7FFFFFFF;
  if (type == Type::f32) return largest ? 0xFF800000 : 0x7F800000;
  return largest ? 0xFC00 : 0x7C00;
}

template <class Bits>
void expect_top_k(Script& script, const clprim::TopK& shape, const Slot& input, const std::vector<cl_uint>& lengths,
                  const Slot& values, const Slot& indices) {
  const bool largest = shape.order == clprim::Order::largest;
  const std::vector<Bits> bits = script.load<Bits>(input);
  std::vector<Bits> best(shape.rows * shape.k, static_cast<Bits>(top_k_padding(shape.type, largest)));
  std::vector<cl_uint> columns(best.size(), no_row);
  for (size_t row = 0; row < shape.rows; ++row) {
    const Bits* first = bits.data() + row * shape.row_stride;
    std::vector<Ranked> ranked(lengths.empty() ? shape.columns : std::min<size_t>(lengths[row], shape.columns));
    for (cl_uint i = 0; i < ranked.size(); ++i) ranked[i] = {(largest ? -1 : 1) * top_k_key(shape.type, first[i]), i};
    keep_lowest(ranked, shape.k);
    for (size_t i = 0; i < ranked.size(); ++i) {
      best[row * shape.k + i] = first[ranked[i].second];
      columns[row * shape.k + i] = ranked[i].second;
    }
  }
  if (values.element_bytes != 0) script.expect(values, best);
  script.expect(indices, columns);
}

}  // namespace

void add_sort(Script& script, size_t count, size_t longest) {
  const Count length(script, count);
  const bool pairs = script.one_in(2), in_place = script.one_in(3);
  const clprim::Sort options{script.one_of({clprim::Order::smallest, clprim::Order::largest}), 0,
                             script.one_of({32U, 32U, 18U, 5U})};
  std::vector<cl_uint> borders{0};
  while (borders.back() < count) {
    borders.push_back(borders.back() + static_cast<cl_uint>(longest != 0 ? script.up_to(longest) : count));
  }
  const Slot offsets = longest != 0 ? script.place(borders) : Slot();
  const Slot keys = script.any_bits(count, 4), sorted_keys = in_place ? keys : script.place(count, 4);
  const Slot values = pairs ? script.place(count, 4) : Slot(), sorted_values = script.place(count, 4);

  const std::vector<cl_uint> bits = script.load<cl_uint>(keys), carried = script.load<cl_uint>(values);
  const cl_uint flip = options.order == clprim::Order::largest ? UINT32_MAX : 0;
  std::vector<std::uint64_t> ranked(length.live);  // A key above its position.
  for (size_t i = 0; i < length.live; ++i) ranked[i] = std::uint64_t{bits[i] ^ flip} << (64 - options.end_bit) | i;
  const auto at = [&](size_t border) { return ranked.data() + std::min<size_t>(borders[border], length.live); };
  for (size_t i = 1; i < borders.size(); ++i) std::sort(at(i - 1), at(i));
  std::vector<cl_uint> expected_keys, expected_values;
  for (const std::uint64_t entry : ranked) {
    const auto position = static_cast<cl_uint>(entry);
    expected_keys.push_back(bits[position]);
    expected_values.push_back(pairs ? carried[position] : position);
  }
  script.expect(sorted_keys, expected_keys);
  script.expect(sorted_values, expected_values);
  script.add(describe(pairs ? "sort_pairs" : "sort_indices", {count, length.live, longest, options.end_bit}),
             [=, segments = borders.size() - 1](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               clprim::Elements elements = length.elements(Type::u32, all);
               if (longest != 0) elements.segments = {segments, offsets.in(all)};
               const clprim::View from = keys.in(all), to = sorted_keys.in(all);
               return pairs ? ws.sort_pairs(from, values.in(all), to, sorted_values.in(all), elements, options, waits)
                            : ws.sort_indices(from, to, sorted_values.in(all), elements, options, waits);
             });
}

void add_top_k(Script& script, Type type, size_t rows, size_t columns, size_t k) {
  const auto order = script.one_of({clprim::Order::largest, clprim::Order::smallest});
  const clprim::TopK shape{rows, columns, k, order, columns + script.one_of<size_t>({0, 0, 1, 6}), type};
  const size_t bytes = type == Type::f16 ? 2 : 4;
  std::vector<cl_uint> lengths(script.one_in(4) ? rows : 0);
  for (cl_uint& length : lengths) length = static_cast<cl_uint>(script.below(columns + columns / 4 + 2));
  const Slot on_device = lengths.empty() ? Slot() : script.place(lengths);
  const Slot input = script.any_bits(rows * shape.row_stride, bytes);
  const Slot values = script.one_in(4) ? Slot() : script.place(rows * k, bytes), indices = script.place(rows * k, 4);
  (bytes == 2 ? expect_top_k<cl_ushort> : expect_top_k<cl_uint>)(script, shape, input, lengths, values, indices);
  script.add(describe("top_k", {rows, columns, k, bytes}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               clprim::TopK options = shape;
               options.lengths = on_device.in(all);
               return ws.top_k(input.in(all), values.in(all), indices.in(all), options, waits);
             });
}

}  // namespace model
