// clprim._core: the Engine and the host functions, on integers and NumPy arrays. The package's Python files turn
// PyOpenCL arrays into these arguments.
//
// PyOpenCL's wheels bundle their own ICD loader, and this module links the system's. That is sound because a loader
// finds the driver through the handle that it is given, and every handle here descends from PyOpenCL's queue.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <functional>
#include <mutex>

#include "clprim/detail/engine.hpp"

namespace nb = nanobind;
using namespace clprim;
using detail::Engine;
using detail::EventList;
using std::size_t;

namespace {

// A buffer's handle and an offset in elements, or None for an argument left out.
using Place = std::optional<std::pair<std::uintptr_t, size_t>>;

template <class T>
using HostArray = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class Handle>
Handle handle_at(std::uintptr_t address) {
  return reinterpret_cast<Handle>(address);  // NOLINT(performance-no-int-to-ptr)
}

View view(const Place& place) {
  return place ? View(detail::Buffer::share(handle_at<cl_mem>(place->first)), place->second) : View();
}

// The reference goes to the caller.
std::uintptr_t address_of(detail::Event event) { return reinterpret_cast<std::uintptr_t>(event.detach()); }

// Other Python threads run while the engine builds a program or waits, and take turns if they share it.
class SharedEngine {
 public:
  explicit SharedEngine(std::uintptr_t queue) : engine_(handle_at<cl_command_queue>(queue)) {}

  template <class Body>
  auto use(Body body) {
    const nb::gil_scoped_release release;
    const std::lock_guard<std::mutex> lock(mutex_);
    return body(engine_);
  }

  // `waits` holds pyopencl.Events. Arrays often share one, and the driver is asked about each that is passed on.
  template <class Body>
  auto after(const nb::list& waits, Body body) {
    std::vector<cl_event> events;
    for (const nb::handle wait : waits) {
      const auto event = handle_at<cl_event>(nb::cast<std::uintptr_t>(wait.attr("int_ptr")));
      if (std::find(events.begin(), events.end(), event) == events.end()) events.push_back(event);
    }
    return use([&](Engine& engine) { return body(engine, EventList{events.data(), events.size()}); });
  }

  template <class Body>
  std::uintptr_t enqueue(const nb::list& waits, Body body) {
    return address_of(after(waits, body));
  }

 private:
  Engine engine_;
  std::mutex mutex_;
};

template <class Body>
auto without_gil(Body body) {
  const nb::gil_scoped_release release;
  return body();
}

// A flat NumPy array that takes over the vector.
template <class T>
nb::ndarray<nb::numpy, T> to_numpy(std::vector<T> values) {
  values.reserve(1);  // NumPy wants an address even for no elements.
  auto held = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(held.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  std::vector<T>& vector = *held.release();
  return {vector.data(), {vector.size()}, owner};
}

template <class T>
std::vector<T> to_vector(const HostArray<T>& array) {
  return {array.data(), array.data() + array.size()};
}

Bytes bytes_of(const HostArray<std::uint8_t>& array) { return {array.data(), array.size()}; }

void translate_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    // A driver's build log need not be UTF-8.
    const std::string text = error.what();
    const nb::object message = nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
    const nb::object raised = nb::module_::import_("clprim._errors").attr("error_for")(message, error.status());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

// `names` lists an enum whose values count from 0.
template <class Enum>
void bind_enum(nb::module_& module, const char* name, std::initializer_list<const char*> names) {
  nb::enum_<Enum> bound(module, name);
  int value = 0;
  for (const char* each : names) bound.value(each, static_cast<Enum>(value++));
}

void bind_enums(nb::module_& module) {
  bind_enum<Type>(module, "Type", {"f32", "f16", "i8", "u8", "i32", "u32", "i64", "u64"});
  bind_enum<Operation>(module, "Operation", {"scan", "reduce", "compact_indices", "gather", "top_k", "merge_knn"});
  bind_enum<detail::ScanKind>(module, "ScanKind", {"inclusive", "exclusive"});
  bind_enum<Reduction>(module, "Reduction", {"sum", "min", "max"});
  bind_enum<Order>(module, "Order", {"largest", "smallest"});
  bind_enum<Metric>(module, "Metric", {"dot", "l2"});
  bind_enum<Layout>(module, "Layout", {"n_by_k", "k_by_n"});
  bind_enum<Activation>(module, "Activation", {"none", "relu", "gelu", "gelu_tanh", "silu", "tanh"});
  bind_enum<MatmulRoute>(module, "MatmulRoute", {"automatic", "few_rows", "tiled"});
}

void bind_host(nb::module_& module) {
  nb::class_<QuantMatrix>(module, "Matrix")
      .def("__init__",
           [](QuantMatrix* self, size_t experts, size_t n, size_t k, int bits, size_t group_size,
              const HostArray<std::int8_t>& codes, const HostArray<float>& scales, const HostArray<float>& offsets) {
             new (self)
                 QuantMatrix{n, k, bits, group_size, experts, to_vector(codes), to_vector(scales), to_vector(offsets)};
           })
      .def_ro("bits", &QuantMatrix::bits)
      .def_ro("group_size", &QuantMatrix::group_size)
      .def("take_arrays", [](QuantMatrix& self) {
        return nb::make_tuple(to_numpy(std::move(self.codes)), to_numpy(std::move(self.scales)),
                              to_numpy(std::move(self.offsets)));
      });

  module.def("quantize", [](const HostArray<float>& weights, size_t experts, size_t n, size_t k, int bits,
                            size_t group_size, Layout layout) {
    return without_gil([&] { return quantize(weights.data(), {n, k, bits, group_size, experts, layout}); });
  });
  module.def("dequantize",
             [](const QuantMatrix& matrix) { return to_numpy(without_gil([&] { return dequantize(matrix); })); });
  module.def("quantize_vectors", [](const HostArray<float>& vectors, size_t rows, size_t dim) {
    return to_numpy(without_gil([&] { return quantize_vectors(vectors.data(), rows, dim); }));
  });
  module.def("import_gguf", [](const HostArray<std::uint8_t>& data, int type, size_t experts, size_t n, size_t k) {
    return without_gil([&] { return import_gguf({bytes_of(data), static_cast<GgufType>(type), n, k, experts}); });
  });
  module.def("import_matmul_nbits", [](const HostArray<std::uint8_t>& b, const HostArray<std::uint8_t>& scales,
                                       const std::optional<HostArray<std::uint8_t>>& zero_points, size_t n, size_t k,
                                       int bits, size_t block_size, Type scale_type, Type zero_point_type) {
    const MatMulNBits node{
        bytes_of(b), bytes_of(scales), zero_points ? bytes_of(*zero_points) : Bytes{}, n, k, bits, block_size,
        scale_type,  zero_point_type};
    return without_gil([&] { return import_matmul_nbits(node); });
  });
}

void bind_handles(nb::module_& module) {
  nb::class_<Corpus>(module, "Corpus")
      .def("shape",
           [](const Corpus& self) {
             const CorpusShape shape = self.shape();
             return nb::make_tuple(shape.rows, shape.dim, shape.metric, shape.type, shape.first_id);
           })
      .def("device_bytes", &Corpus::device_bytes)
      .def("ready", [](const Corpus& self) { return address_of(Engine::ready(self)); });

  nb::class_<QuantWeights>(module, "Weights")
      .def("shape", [](const QuantWeights& self) { return nb::make_tuple(self.experts(), self.n(), self.k()); })
      .def("expert", &QuantWeights::expert)
      .def("device_bytes", &QuantWeights::device_bytes)
      .def("ready", [](const QuantWeights& self) { return address_of(Engine::ready(self)); });
}

using Bound = nb::class_<SharedEngine>;
using Waits = const nb::list&;

void bind_upkeep(Bound& bound) {
  bound.def(nb::init<std::uintptr_t>());
  bound.def("prepare", [](SharedEngine& self, Operation operation, std::optional<Type> type) {
    self.use([&](Engine& engine) { type ? engine.prepare(operation, *type) : engine.prepare(operation); });
  });
  bound.def("prepare_corpus", [](SharedEngine& self, const Corpus& corpus) {
    self.use([&](Engine& engine) { engine.prepare(corpus); });
  });
  bound.def("prepare_weights", [](SharedEngine& self, const QuantWeights& weights, Type type) {
    self.use([&](Engine& engine) { engine.prepare(weights, type); });
  });
  bound.def("last_route", [](SharedEngine& self) { return self.use(std::mem_fn(&Engine::last_route)); });
  bound.def("scratch_bytes", [](SharedEngine& self) { return self.use(std::mem_fn(&Engine::scratch_bytes)); });
  bound.def("release_scratch", [](SharedEngine& self) { self.use(std::mem_fn(&Engine::release_scratch)); });
  bound.def("close", [](SharedEngine& self) { self.use(std::mem_fn(&Engine::close)); });
}

void bind_pipeline(Bound& bound) {
  bound.def("scan", [](SharedEngine& self, Waits waits, detail::ScanKind kind, Place input, Place output, size_t count,
                       Type type, Place device_count) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      const Elements elements{count, type, view(device_count)};
      return input == output ? engine.scan_in_place(kind, view(input), elements, events)
                             : engine.scan(kind, view(input), view(output), elements, events);
    });
  });
  bound.def("reduce", [](SharedEngine& self, Waits waits, Place input, Place result, size_t count, Type type,
                         Place device_count, Reduction reduction) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      return engine.reduce(view(input), view(result), {count, type, view(device_count)}, reduction, events);
    });
  });
  bound.def("compact_indices", [](SharedEngine& self, Waits waits, Place flags, Place indices, Place selected_count,
                                  size_t count, Type type, Place device_count) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      return engine.compact_indices(view(flags), view(indices), view(selected_count), {count, type, view(device_count)},
                                    events);
    });
  });
  bound.def("gather", [](SharedEngine& self, Waits waits, Place records, Place indices, Place output, size_t count,
                         size_t record_count, size_t record_bytes, Place device_count) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      return engine.gather(view(records), view(indices), view(output),
                           {count, record_count, record_bytes, view(device_count)}, events);
    });
  });
  bound.def("top_k", [](SharedEngine& self, Waits waits, Place input, Place values, Place indices, size_t rows,
                        size_t columns, size_t k, Order order, size_t row_stride, Type type, Place lengths) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      return engine.top_k(view(input), view(values), view(indices),
                          {rows, columns, k, order, row_stride, type, view(lengths)}, events);
    });
  });
}

void bind_search(Bound& bound) {
  bound.def("make_corpus", [](SharedEngine& self, Waits waits, Place rows, size_t count, size_t dim, Metric metric,
                              Type type, size_t first_id) {
    return self.after(waits, [&](Engine& engine, EventList events) {
      return engine.make_corpus(view(rows), {count, dim, metric, type, first_id}, events);
    });
  });
  bound.def("append", [](SharedEngine& self, Waits waits, const Corpus& corpus, Place rows, size_t count) {
    return self.after(
        waits, [&](Engine& engine, EventList events) { return engine.append(corpus, view(rows), count, events); });
  });
  bound.def("knn_i8", [](SharedEngine& self, Waits waits, const Corpus& corpus, Place queries, Place scores, Place ids,
                         size_t count, size_t k, Place filter) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      return engine.knn_i8(corpus, view(queries), view(scores), view(ids), {count, k, view(filter)}, events);
    });
  });
  bound.def("merge_knn", [](SharedEngine& self, Waits waits, Place shard_scores, Place shard_ids, Place scores,
                            Place ids, size_t shards, size_t queries, size_t k, Metric metric) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      return engine.merge_knn(view(shard_scores), view(shard_ids), view(scores), view(ids),
                              {shards, queries, k, metric}, events);
    });
  });
}

void bind_matmul(Bound& bound) {
  bound.def("make_weights", [](SharedEngine& self, const QuantMatrix& matrix) {
    return self.use([&](Engine& engine) { return engine.make_weights(matrix); });
  });
  bound.def("quant_matmul", [](SharedEngine& self, Waits waits, Place activations, const QuantWeights& weights,
                               Place output, size_t m, Type type, Place bias, Activation activation, Place addend,
                               size_t activations_stride, size_t output_stride, bool batch_invariant, Place expert_ids,
                               size_t experts_per_row, MatmulRoute route) {
    return self.enqueue(waits, [&](Engine& engine, EventList events) {
      const Matmul options{m,
                           type,
                           view(bias),
                           activation,
                           view(addend),
                           activations_stride,
                           output_stride,
                           batch_invariant,
                           view(expert_ids),
                           experts_per_row,
                           route};
      return engine.quant_matmul(view(activations), weights, view(output), options, events);
    });
  });
}

}  // namespace

NB_MODULE(_core, module) {
  nb::register_exception_translator(translate_error);
  module.attr("NO_ROW") = no_row;
  bind_enums(module);
  bind_host(module);
  bind_handles(module);
  Bound engine(module, "Engine");
  bind_upkeep(engine);
  bind_pipeline(engine);
  bind_search(engine);
  bind_matmul(engine);
}
