// Scans and reductions.
#include <algorithm>
#include <numeric>

#include "model/operations.hpp"
#include "model/shared.hpp"

namespace model {
namespace {

using clprim::Type;
using clprim::Waits;
using clprim::Workspace;

template <class T>
void expect_sums(Script& script, const Slot& input, const Slot& output, size_t count, bool exclusive) {
  std::vector<T> values = script.load<T>(input);
  values.resize(count);
  T sum = 0;
  for (T& value : values) {
    const T before = sum;
    sum += value;
    value = exclusive ? before : sum;
  }
  script.expect(output, values);
}

}  // namespace

void add_scan(Script& script, Type type, size_t count) {
  const bool exclusive = script.one_in(2), in_place = script.one_in(3);
  const size_t bytes = type == Type::u64 ? 8 : 4;
  const Count length(script, count);
  const Slot input = type == Type::f32 ? place_whole_floats(script, count) : script.any_bits(count, bytes);
  const Slot output = in_place ? input : script.place(count, bytes);
  const auto expect = type == Type::f32 ? expect_sums<float>
                      : bytes == 8      ? expect_sums<cl_ulong>
                                        : expect_sums<cl_uint>;
  expect(script, input, output, length.live, exclusive);
  script.add(describe("scan", {count, bytes, length.live}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               const clprim::Elements elements = length.elements(type, all);
               if (in_place) {
                 return exclusive ? ws.exclusive_scan_in_place(input.in(all), elements, waits)
                                  : ws.inclusive_scan_in_place(input.in(all), elements, waits);
               }
               return exclusive ? ws.exclusive_scan(input.in(all), output.in(all), elements, waits)
                                : ws.inclusive_scan(input.in(all), output.in(all), elements, waits);
             });
}

void add_reduce(Script& script, clprim::Reduction reduction, size_t count) {
  const Count length(script, count);
  const Slot input = script.any_bits(count, 4), result = script.place(1, 4);
  const std::vector<cl_uint> values = script.load<cl_uint>(input);
  cl_uint total = reduction == clprim::Reduction::min ? UINT32_MAX : 0;
  for (size_t i = 0; i < length.live; ++i) {
    total = reduction == clprim::Reduction::sum   ? total + values[i]
            : reduction == clprim::Reduction::min ? std::min(total, values[i])
                                                  : std::max(total, values[i]);
  }
  script.expect(result, std::vector<cl_uint>{total});
  script.add(describe("reduce", {count, length.live}), [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
    return ws.reduce(input.in(all), result.in(all), length.elements(Type::u32, all), reduction, waits);
  });
}

void add_segments(Script& script, bool is_scan, bool from_source, size_t count) {
  std::vector<cl_uint> ends(1 + script.up_to(count + 1));
  for (cl_uint& end : ends) end = static_cast<cl_uint>(script.below(count + count / 8 + 1));
  std::sort(ends.begin(), ends.end());
  const Count length(script, count), segments(script, ends.size() - 1);
  const Slot offsets = script.place(ends), input = script.any_bits(count, from_source ? 8 : 4);
  const Slot output = script.place(is_scan ? count : segments.bound, 8);

  const std::vector<cl_int> narrow = script.load<cl_int>(input);
  const std::vector<cl_long> wide =
      from_source ? script.load<cl_long>(input) : std::vector<cl_long>(narrow.begin(), narrow.end());
  std::vector<cl_ulong> results = script.load<cl_ulong>(output);
  for (size_t segment = 0; segment < segments.live; ++segment) {
    cl_ulong total = 0;
    for (size_t i = ends[segment]; i < std::min<size_t>(ends[segment + 1], length.live); ++i) {
      total = from_source ? total ^ wide[i] : total + wide[i];
      if (is_scan) results[i] = total;
    }
    if (!is_scan) results[segment] = total;
  }
  script.expect(output, results);

  const char* source = R"(
    typedef ulong element;
    element identity(void) { return 0; }
    element combine(element left, element right) { return left ^ right; })";
  const auto op = from_source ? clprim::Operator(source, 8) : clprim::Operator(clprim::Reduction::sum, Type::i64);
  script.add(describe(is_scan ? "scan of segments" : "reduce of segments", {count, segments.bound}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               clprim::Elements elements = length.elements(Type::i32, all);
               elements.segments = {segments.bound, offsets.in(all), segments.slot.in(all)};
               return is_scan ? ws.scan(input.in(all), output.in(all), elements, {false, op}, waits)
                              : ws.reduce(input.in(all), output.in(all), elements, op, waits);
             });
}

}  // namespace model
