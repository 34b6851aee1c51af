// Scans and reduce.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "call.hpp"

namespace clprim::python {
namespace {

using detail::ScanKind;

// clprim.Operator, with what the outputs' dtype depends on.
struct PythonOperator {
  Operator op;
  std::optional<Type> result{};
  std::optional<std::size_t> element_bytes{};  // With a source.
};

struct NameOrOperator {
  static constexpr auto Name = Choices<Reduction>::Name + nb::detail::const_name(" | Operator");
};

PythonOperator operator_of(const Call& call, const char* name, const Parameter<NameOrOperator>& given) {
  if (nb::isinstance<PythonOperator>(given)) return nb::cast<PythonOperator>(given);
  return {call.choice(name, nb::borrow<Choice<Reduction>>(given))};
}

// The elements of x, not yet segmented. An operator with a source takes any dtype of its size.
Elements elements_for(Call& call, const PythonOperator& op, const Array& x, const Array& device_count) {
  if (!op.element_bytes) return call.elements(device_count);
  if (x.item_bytes() != *op.element_bytes) {
    call.raise(PyExc_TypeError, "x has dtype {} of {} bytes, but the operator's elements have {}", x.dtype(),
               x.item_bytes(), *op.element_bytes);
  }
  return {call.shape().elements(), {}, call.device_count(device_count)};
}

DType result_dtype(const PythonOperator& op, const Array& x) { return op.result ? dtype_of(*op.result) : x.dtype(); }

template <ScanKind kind>
Array scan_sums(SharedEngine& self, Array x, Array device_count, Array segments, Array segment_count, Array out,
                Waits wait_for) {
  Call call(self, kind == ScanKind::inclusive ? "inclusive_scan" : "exclusive_scan", "x", x, wait_for);
  call.require_shape(!call.shape().empty(), "at least one axis");
  const Elements elements = call.elements(device_count, segments, segment_count);
  const View input = call.input("x", x), output = call.output("out", out, x.dtype(), call.shape());
  if (input.buffer() == output.buffer() && input.offset() == output.offset()) {
    call.enqueue(OP(scan_in_place), kind, input, elements);
  } else {
    call.enqueue(OP(scan), kind, input, output, elements);
  }
  return out;
}

Array scan(SharedEngine& self, Array x, Parameter<NameOrOperator> given, Flag exclusive, Array total,
           Array device_count, Array segments, Array segment_count, Array out, Waits wait_for) {
  Call call(self, "scan", "x", x, wait_for);
  call.require_shape(!call.shape().empty(), "at least one axis");
  const PythonOperator op = operator_of(call, "op", given);
  Elements elements = elements_for(call, op, x, device_count);
  elements.segments = call.segments(segments, segment_count);
  const DType dtype = result_dtype(op, x);
  const Scan options{exclusive.is_set(), op.op, total.is_none() ? View() : call.output("total", total, dtype, Shape{})};
  call.enqueue(OP(scan), call.input("x", x), call.output("out", out, dtype, call.shape()), elements, options);
  return out;
}

Array reduce(SharedEngine& self, Array x, Parameter<NameOrOperator> given, std::optional<Py_ssize_t> axis,
             Array device_count, Array segments, Array segment_count, Array out, Waits wait_for) {
  Call call(self, "reduce", "x", x, wait_for);
  const auto axes = static_cast<Py_ssize_t>(call.shape().size());
  if (axis && (axes == 0 || (*axis != -1 && *axis != axes - 1))) {
    call.raise(PyExc_ValueError, "axis is {}, but must be None or the last of x's {} axes", *axis, axes);
  }
  const PythonOperator op = operator_of(call, "reduction", given);
  Elements elements = elements_for(call, op, x, device_count);
  Shape results{};
  if (axis || !segments.is_none()) {
    elements.segments = call.segments(segments, segment_count);
    results = segments.is_none() ? call.shape().without_last() : Shape{elements.segments.count};
  } else if (!segment_count.is_none()) {
    call.raise(PyExc_ValueError, "segment_count is given, but neither segments nor an axis");
  }
  call.enqueue(OP(reduce), call.input("x", x), call.output("out", out, result_dtype(op, x), results), elements, op.op);
  return out;
}

void from_source(PythonOperator* self, const std::string& source, std::size_t element_bytes) {
  new (self) PythonOperator{{source, element_bytes}, {}, element_bytes};
}

void from_reduction(PythonOperator* self, Choice<Reduction> name, DTypeLike dtype) {
  const Arguments arguments("Operator");
  const Reduction reduction = arguments.choice("reduction", name);
  std::optional<Type> result;
  if (!dtype.is_none()) result = arguments.type("the result", imported("numpy", "dtype")(dtype));
  new (self) PythonOperator{result ? Operator(reduction, *result) : Operator(reduction), result};
}

const Topic topic([](nb::module_& module, Methods& workspace) {
  nb::class_<PythonOperator>(module, "Operator",
                             "How `scan` and `reduce` combine two elements. A `source` is OpenCL C that defines "
                             "the type `element`, `element identity(void)` and an associative "
                             "`element combine(element left, element right)`. It takes arrays of any dtype of "
                             "`element_bytes`.")
      .def("__init__", from_source, "source"_a, "element_bytes"_a, "An operator in OpenCL C.")
      .def("__init__", from_reduction, "reduction"_a = "sum", or_none("dtype"),
           "The results of a `reduction` have `dtype`, which must hold every value of the elements.");

  const auto count = or_none("device_count"), segments = or_none("segments"), segment_count = or_none("segment_count");
  define(workspace, "inclusive_scan", scan_sums<ScanKind::inclusive>,
         "out[i] = x[0] + ... + x[i], along the last axis or within `segments`. `out` may be `x` itself.",  //
         "x"_a, nb::kw_only(), count, segments, segment_count);
  define(workspace, "exclusive_scan", scan_sums<ScanKind::exclusive>,
         "out[i] = x[0] + ... + x[i - 1], along the last axis or within `segments`. `out` may be `x` itself.",  //
         "x"_a, nb::kw_only(), count, segments, segment_count);
  define(workspace, "scan", scan,
         "A scan by any operator, along the last axis or within `segments`. `out` may be `x` itself. `total` is an "
         "array of one element, which gets the combination of all.",
         "x"_a, "op"_a = "sum", nb::kw_only(), "exclusive"_a = false, or_none("total"), count, segments, segment_count);
  define(workspace, "reduce", reduce,
         "The combination of all the elements, as an array of shape (); or of each row, with `axis=-1`; or of each of "
         "the `segments`.",
         "x"_a, "reduction"_a = "sum", nb::kw_only(), or_none("axis"), count, segments, segment_count);
});

}  // namespace
}  // namespace clprim::python
